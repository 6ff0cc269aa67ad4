import type { Entry, EntryOf, Where } from "../core/entries.ts";
import type { CommandEnd, PartExit } from "../core/outcome.ts";
import type { Refusal } from "../core/result.ts";

export interface CheckRecord {
  passed: boolean;
  where: Where;
  /** Files have changed since it ran. */
  stale: boolean;
  /** How it did with its own files as they were. */
  trial?: Pick<EntryOf<"trial">, "files" | "passed">;
}

/** What speaks for and against the work on the current prompt. */
export interface Evidence {
  /** The latest result of each check. */
  checks: Map<string, CheckRecord>;
  /** Whether each check passed before the first change, where that was tried. Null if it could not be told. */
  atStart: Map<string, boolean | null>;
  /** The last verdict, while nothing has run since that could change what a check finds. */
  judged?: { snapshot?: string };
  lastTest?: PartExit & { stale: boolean; job?: number; isRunning?: boolean };
  /** Sub-agents work side by side, so one's passing test says nothing of another's failing one. By command. */
  failedInChildren: Map<string, PartExit>;
  /** The last command that was let run, other than a read or git's. */
  lastProgram?: { call: string; command: string };
  /** The last few of those that succeeded on the files as they now are. One may be a test by a name that we do not know. */
  successes: string[];
  /** The files that have changed since a test last ran on fresh ones. */
  sinceTest: Set<string>;
  /** The jobs that began after the last change. A test in any other ran on older files, whenever it ends. */
  freshJobs: Set<number>;
  /** Files have changed and no command has run since. */
  unchecked: boolean;
  refused: (Refusal & { target: string })[];
  blockedHosts: Set<string>;
  /** The questions that the model was left to settle. */
  assumed: string[];
}

export const emptyEvidence = (): Evidence => ({
  checks: new Map(),
  atStart: new Map(),
  failedInChildren: new Map(),
  successes: [],
  sinceTest: new Set(),
  freshJobs: new Set(),
  unchecked: false,
  refused: [],
  blockedHosts: new Set(),
  assumed: [],
});

/** It passes only because its own files changed, or nothing shows otherwise. */
export const restsOnChange = ({ passed, trial }: CheckRecord): boolean =>
  passed && trial !== undefined && trial.passed !== true;

const isFresh = ({ freshJobs }: Evidence, { ofJob, outdated }: CommandEnd): boolean =>
  !outdated && (ofJob === undefined || freshJobs.has(ofJob));

const MAX_SUCCESSES = 3;

const hasSucceeded = ({ exit, failedPart, outdated }: CommandEnd): boolean => exit === 0 && !failedPart && !outdated;

function foldCommand(evidence: Evidence, command: CommandEnd): void {
  const { test, ofJob, job = ofJob } = command;
  const stale = !isFresh(evidence, command);
  if (job !== undefined && ofJob === undefined && !stale) evidence.freshJobs.add(job);
  // An old job's result does not take the place of a test that ran since.
  const isOutdated = stale && ofJob !== undefined && evidence.lastTest !== undefined && evidence.lastTest.job !== job;
  if (test && !isOutdated) evidence.lastTest = { ...test, stale, job };
  if (!test || stale || ofJob !== undefined) return;
  evidence.sinceTest.clear();
  evidence.failedInChildren.clear();
}

export function foldEvidence(evidence: Evidence, entry: Entry): void {
  const changes = ("changes" in entry && entry.changes?.filter(({ unsure, ignored }) => !unsure && !ignored)) || [];
  const changed = changes.some(({ checkedOut }) => !checkedOut);
  // What a check or a test writes beside itself, such as a report, does not outdate it or the others.
  const rewrote =
    entry.type === "check"
      ? entry.changes?.some(({ before, ignored }) => before && !ignored)
      : changes.length > 0 || (entry.type !== "undo" && "uncovered" in entry && entry.uncovered?.length);
  if (rewrote) {
    for (const record of [...evidence.checks.values(), evidence.lastTest ?? { stale: true }]) record.stale = true;
    evidence.freshJobs.clear();
    evidence.successes = [];
    for (const { path } of changes) evidence.sinceTest.add(path);
  }
  const { unchecked, freshJobs } = evidence;
  switch (entry.type) {
    case "prompt":
      if (entry.steer) evidence.checks.clear();
      else Object.assign(evidence, emptyEvidence(), { unchecked, freshJobs, lastTest: undefined });
      evidence.judged = undefined;
      break;
    case "begin":
      evidence.judged = undefined;
      break;
    case "start":
      if (!entry.repeatable) evidence.judged = undefined;
      break;
    case "decision":
      if (entry.verdict === "refuse")
        evidence.refused.push({ tool: entry.tool, input: entry.input ?? {}, why: entry.why, target: entry.target });
      else if (entry.tool === "bash" && entry.risk !== "read" && !/^(git|gh) /.test(entry.target))
        evidence.lastProgram = { call: entry.call, command: entry.target };
      break;
    case "child":
      evidence.judged = undefined;
      evidence.unchecked ||= changed;
      if (entry.refusal) evidence.refused.push(entry.refusal);
      if (entry.test) evidence.lastTest = { ...entry.test, stale: entry.test.stale === true };
      if (entry.test && !entry.test.stale) evidence.sinceTest.clear();
      if (entry.test?.exit === 0) evidence.failedInChildren.delete(entry.test.command);
      else if (entry.test?.exit) evidence.failedInChildren.set(entry.test.command, entry.test);
      if (entry.test?.exit != null && !entry.test.stale && !changed) evidence.unchecked = false;
      break;
    case "outcome":
      if (changed && !entry.command?.endsWithTest) evidence.unchecked = true;
      else if (entry.command?.exit != null && isFresh(evidence, entry.command)) evidence.unchecked = false;
      if (entry.command) foldCommand(evidence, entry.command);
      if (entry.call === evidence.lastProgram?.call && !rewrote && entry.command && hasSucceeded(entry.command))
        evidence.successes = [...new Set([...evidence.successes, evidence.lastProgram.command])].slice(-MAX_SUCCESSES);
      if (entry.assumed) evidence.assumed.push(entry.assumed);
      for (const host of entry.blocked ?? []) evidence.blockedHosts.add(host);
      break;
    case "notice":
      if (entry.command?.test && isFresh(evidence, entry.command)) evidence.unchecked = false;
      if (entry.command) foldCommand(evidence, entry.command);
      break;
    case "background":
      evidence.unchecked ||= changed;
      break;
    case "check":
      evidence.checks.set(entry.command, { passed: entry.passed, where: entry.where ?? "host", stale: false });
      evidence.unchecked = false;
      evidence.failedInChildren.clear();
      if (evidence.lastTest?.command.includes(entry.command)) evidence.lastTest = undefined;
      break;
    case "trial":
      if (entry.of === "start") evidence.atStart.set(entry.command, entry.passed);
      else
        Object.assign(evidence.checks.get(entry.command) ?? {}, {
          trial: { files: entry.files, passed: entry.passed },
        });
      break;
    case "verdict":
      evidence.judged = { snapshot: entry.snapshot };
      break;
  }
}
