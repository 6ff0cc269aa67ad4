import path from "node:path";
import { findNestedWorktree } from "../config/main-checkout.ts";
import { WHOLE_WORKSPACE } from "../core/changes.ts";
import type { Entry, EntryOf } from "../core/entries.ts";
import { firstFew, plural } from "../lib/text/format.ts";
import { oneLine } from "../lib/text/strings.ts";
import { type CheckRecord, type Evidence, restsOnChange } from "../state/evidence.ts";
import { PLACES } from "./checks/verify.ts";

const MAX_NAMED = 10;
const MAX_LINES = 5;

export interface Facts {
  changed: string[];
  /** Whether any of that was done for the current prompt, or has had nothing run on it. */
  isFresh: boolean;
  /** How many files a pull, merge or switch has brought for the current prompt. */
  checkedOut: number;
  /** Changed, and beyond undo. */
  uncovered: string[];
  checkFiles: string[];
  evidence: Evidence;
  answer: string;
  /** The files in the session's /tmp that the answer names, and where they really are. */
  tmpFiles: [name: string, real: string][];
  hasStopHooks: boolean;
}

/** What a reviewer needs to know of a run. All but the lines that quote the model comes from what the runtime saw. */
export function buildReceipt(facts: Facts): string {
  const { changed, isFresh, checkedOut, uncovered, checkFiles, evidence, answer, tmpFiles, hasStopHooks } = facts;
  const unchecked = `nothing${hasStopHooks ? " beyond what your Stop hooks do" : ""}: no check or known test command ran`;
  const { checks, lastTest, successes, sinceTest, refused, blockedHosts, assumed, atStart } = evidence;
  const stated = [...answer.matchAll(/^[\s*_-]*Assumed\W+(.+)$/gim)].map(
    ([, words = ""]) => `the model says: ${words}`,
  );
  const isUnchecked = isFresh && changed.length + uncovered.length > 0 && checks.size === 0;
  const ran = isUnchecked && (!lastTest || lastTest.stale) ? successes : [];
  const failedEarlier = [...evidence.failedInChildren.values()]
    .filter(({ command }) => command !== lastTest?.command)
    .map((test) => `${describeTest({ ...test, stale: false })} earlier, as a sub-agent ran it`);
  const lost = uncovered.map((name) => (name === WHOLE_WORKSPACE ? "what commands changed (no snapshot)" : name));
  const rows: [string, string[]][] = [
    ["Changed", changed.length > 0 ? [firstFew(changed, MAX_NAMED)] : []],
    ["Git", checkedOut > 0 ? [`changed ${plural(checkedOut, "file")} in a pull, merge or switch`] : []],
    ["Saved", tmpFiles.map(([name, real]) => `${name} as ${real}`)],
    ["No undo", lost.length > 0 ? [firstFew(lost, MAX_NAMED)] : []],
    ["Checked", [...checks].map(([command, record]) => describeCheck(command, record, atStart.get(command)))],
    // A linter or a build that passed is a check to whoever reads this.
    [ran.length > 0 ? "Tested" : "Checked", isUnchecked && !lastTest ? [unchecked] : []],
    ["Tested", lastTest ? [`${describeTest(lastTest)}, as the model ran it`, ...failedEarlier] : []],
    ["Since", lastTest?.stale && sinceTest.size > 0 ? [`changed ${firstFew([...sinceTest], MAX_NAMED)}`] : []],
    ["Ran", ran.map((command) => `${oneLine(command, 100)} (exit 0, on the final files; not a known test)`)],
    ["Touched", checkFiles.length > 0 ? [`the checks' own ${firstFew(checkFiles, MAX_NAMED)}`] : []],
    ["Refused", [...new Set(refused.map(({ tool, target }) => `${tool} ${oneLine(target, 100)}`))]],
    ["Blocked", blockedHosts.size > 0 ? [firstFew([...blockedHosts], MAX_NAMED)] : []],
    [
      "Assumed",
      [...assumed.map((question) => `its own answer to: ${question}`), ...stated].map((line) => oneLine(line, 240)),
    ],
  ];
  return rows
    .flatMap(([label, lines]) => {
      const shown =
        lines.length > MAX_LINES + 1 && label !== "Checked"
          ? [...lines.slice(0, MAX_LINES), `and ${lines.length - MAX_LINES} more`]
          : lines;
      return shown.map((line, at) => `${(at === 0 ? label : "").padEnd(9)}${line}`);
    })
    .join("\n");
}

/** A new worktree brings every file of the project, which would crowd out those that were edited. */
export function foldWorktrees(workspace: string, files: string[]): string[] {
  if (files.length <= MAX_NAMED) return files;
  const folders = [...new Set(files.map((file) => path.dirname(file)))];
  const roots = new Map(folders.map((folder) => [folder, findNestedWorktree(workspace, path.join(workspace, folder))]));
  const names = files.map((file) => {
    const root = roots.get(path.dirname(file));
    return root ? `the worktree ${path.relative(workspace, root)}` : file;
  });
  return [...new Set(names)];
}

/** The refusals that still stand: a call that worked on a later try leaves nothing undone. */
export function listStandingRefusals(refused: Evidence["refused"], entries: Entry[]): Evidence["refused"] {
  const toKey = ({ tool, target }: { tool: string; target: string }): string => `${tool} ${target}`;
  const [keys, worked] = [new Map<string, string>(), new Set<string | undefined>()];
  for (const entry of entries) {
    if (entry.type === "decision") keys.set(entry.call, toKey(entry));
    if (entry.type === "decision" && entry.verdict === "refuse") worked.delete(toKey(entry));
    else if (entry.type === "child" && entry.refusal) worked.delete(toKey(entry.refusal));
    else if (entry.type === "outcome" && !entry.isError) worked.add(keys.get(entry.call));
  }
  return refused.filter((refusal) => !worked.has(toKey(refusal)));
}

function describeCheck(command: string, record: CheckRecord, atStart: boolean | null | undefined): string {
  const { passed, where, stale, trial } = record;
  const withOld =
    trial && { true: "also passes", false: "fails", null: "could not be tried" }[`${trial.passed}` as const];
  const remarks = [
    PLACES[where],
    where !== "nowhere" && (stale ? "before the last change" : "on the final files"),
    withOld && `${withOld} with its own files as they were`,
    atStart !== undefined && atStart !== null && `${atStart ? "passed" : "failed"} at the start`,
  ];
  return `${passed && !restsOnChange(record) ? "✓" : "✗"} ${oneLine(command, 100)} (${remarks.filter(Boolean).join("; ")})`;
}

function describeTest({ command, exit, stale, job, isRunning, ranNone }: NonNullable<Evidence["lastTest"]>): string {
  if (isRunning) return `… ${oneLine(command, 100)} was still running, as job ${job}`;
  if (ranNone) return `✗ ${oneLine(command, 100)} exited with 0 but ran no test`;
  const how = exit === 0 ? "passed" : exit === null ? "did not finish" : `failed with exit ${exit}`;
  return `${exit === 0 ? "✓" : "✗"} ${oneLine(command, 100)} ${how}${stale ? " before the last change" : ""}`;
}

export function describeTrial({ command, of, files, passed }: EntryOf<"trial">): string | undefined {
  if (of === "start") return undefined;
  return `${passed ? "✓" : "✗"} check ${command}, with ${firstFew(files, MAX_NAMED)} as before${passed === null ? " (could not be tried)" : ""}`;
}

export const describeServer = ({ port, url }: { port: number; url: string }): string =>
  `The server on port ${port} in the sandbox is open at ${url}`;
