import path from "node:path";
import type { ClaudeHook } from "../config/importers/claude-hooks.ts";
import { listStandingNotes } from "../context/session-notes.ts";
import { extractCalls, extractText } from "../core/messages.ts";
import { isLimit, type Limit, type Result, type RunOutcome } from "../core/result.ts";
import { literalPattern } from "../guardrails/rules.ts";
import { firstFew, plural, shellWord } from "../lib/text/format.ts";
import { oneLine } from "../lib/text/strings.ts";
import { openSteps } from "../planning/plan.ts";
import { passes, rankCandidates } from "../planning/ranking.ts";
import { waitingCalls } from "../state/calls.ts";
import { changedFiles, checkedOutFiles, otherChanges } from "../state/changes.ts";
import type { Conversation } from "../state/conversation.ts";
import { restsOnChange } from "../state/evidence.ts";
import { findTmpFiles } from "../workspace/commands/tmp.ts";
import type { Agent } from "./agent.ts";
import { givenChecks } from "./checks/run.ts";
import { buildReceipt, foldWorktrees, listStandingRefusals } from "./receipt.ts";

const MAX_NAMED = 10;
const BUDGETS: Record<Limit, string> = { steps: "step", tokens: "token", cost: "cost", time: "time" };

export function costSoFar({ journal, models }: Pick<Agent, "journal" | "models">): number | null {
  const { cost, unpriced, steps } = journal.state.ledger;
  return unpriced || (steps.length === 0 && !models.current().info.price) ? null : Number(cost.toFixed(8));
}

/** `checkFiles` are the checks' own files that the run changed. */
export function buildResult(
  agent: Pick<Agent, "settings" | "journal" | "models" | "workspace" | "guard" | "hooks">,
  ending: RunOutcome,
  checkFiles: string[] = [],
): Result {
  const { ledger, conversation } = agent.journal.state;
  const { workspace, schema, unattended } = agent.journal.options;
  const given = givenChecks(agent);
  // A resume may have replaced the checks.
  const checks = [...conversation.evidence.checks].filter(
    ([command]) => given.includes(command) || (unattended && given.length === 0),
  );
  const { lastTest, refused } = conversation.evidence;
  const isRunning =
    lastTest?.exit === null && agent.workspace.shell.jobs().some(({ id, running }) => running && id === lastTest.job);
  const evidence = {
    ...conversation.evidence,
    checks: new Map(checks),
    lastTest: lastTest && { ...lastTest, isRunning },
  };
  const listChanged = (from?: number): string[] =>
    changedFiles(ledger, from).map((file) => path.relative(workspace, path.resolve(workspace, file)));
  const changed = listChanged();
  const { lastPrompt } = ledger;
  const latest = new Set(listChanged(lastPrompt?.seq));
  const [checkedOut, checkedOutLately] = [checkedOutFiles(ledger), checkedOutFiles(ledger, lastPrompt?.seq)];
  const written = changed.filter((file) => !checkedOut.has(file));
  const isLate = (file: string): boolean => latest.has(file) && !checkedOutLately.has(file);
  const { inTerminal } = agent.guard.policy();
  // There a prompt that deletes the file of an earlier one has changed it, though the session as a whole has not.
  const writtenLately = (inTerminal ? [...latest] : written).filter(isLate);
  const { plan } = conversation.work;
  const candidates = rankCandidates(conversation.work.candidates);
  const hasStopHooks = ending.status === "completed" && agent.hooks.list().some(isUsersStopHook);
  return {
    type: "result",
    session: agent.journal.id,
    status: ending.status,
    reason: ending.reason ?? null,
    answer: conversation.answer,
    steps: ledger.steps.length,
    usage: { ...ledger.usage },
    cost_usd: costSoFar(agent),
    changed_files: changed,
    checks: conversation.gaveUp
      ? (candidates[0]?.checks ?? []).map(({ command, passed }) => ({ command, passed }))
      : checks.map(([command, record]) => ({ command, passed: record.passed && !restsOnChange(record) })),
    changed_check_files: checkFiles,
    refused: refused.map(({ tool, input, why }) => ({ tool, input, why })),
    pending: waitingCalls(conversation.open).map(({ pending }) => pending),
    summary: [
      buildSummary(ending, { ...conversation, evidence }, ledger.steps.length, written, hasStopHooks),
      failedTest(evidence),
    ]
      .filter(Boolean)
      .join("\n"),
    receipt: buildReceipt({
      // Only the first few are named. The terminal session has shown the earlier ones.
      changed: foldWorktrees(agent.journal.options.workspace, [
        ...writtenLately,
        ...(inTerminal ? [] : written.filter((file) => !isLate(file))),
      ]),
      checkedOut: [...latest].filter((file) => checkedOutLately.has(file)).length,
      isFresh:
        evidence.unchecked ||
        lastPrompt?.steer === true ||
        // A commit alone leaves the files as they were tested.
        ledger.changes.some(
          ({ seq, files, uncovered }) =>
            seq > (lastPrompt?.seq ?? 0) && (files.some((file) => !file.checkedOut) || !!uncovered?.length),
        ),
      uncovered: otherChanges(ledger, inTerminal ? lastPrompt?.seq : 0).uncovered,
      checkFiles,
      evidence: { ...evidence, refused: refused.length ? listStandingRefusals(refused, agent.journal.entries()) : [] },
      answer: conversation.answer,
      tmpFiles: findTmpFiles(conversation.answer, agent.guard.policy().sandbox.tmp),
      hasStopHooks,
    }),
    ...(lastTest && { last_test: { command: lastTest.command, exit: lastTest.exit } }),
    ...(plan.length > 0 && { plan, open_steps: openSteps(plan).map(({ id }) => id) }),
    ...(candidates.length > 0 && {
      candidates: candidates.map((each) => ({
        number: each.number,
        rounds: each.round,
        passed: passes(each),
        lines: each.lines,
        files: each.files.map((file) => file.path),
      })),
    }),
    ...(ending.error !== undefined && { error: ending.error }),
    ...(schema !== undefined && ending.status === "completed" && { output: conversation.output }),
  };
}

/** A plugin's is seldom a check of this project. */
const isUsersStopHook = (hook: ClaudeHook): boolean => hook.event === "Stop" && !("variables" in hook);

/** A weak model reports success all the same. */
function lastWriteFailed({ recent }: Conversation): boolean {
  const results = recent.flatMap(({ blocks, results }) =>
    extractCalls(blocks).flatMap(({ id, name }) =>
      ["write", "edit", "apply_patch"].includes(name) ? [results.get(id)] : [],
    ),
  );
  return results.at(-1)?.isError === true && !results.at(-1)?.summary?.startsWith("refused");
}

function failedTest({ lastTest }: Conversation["evidence"]): string {
  if (!lastTest || lastTest.exit === 0) return "";
  if (lastTest.isRunning) return `The model answered before its last test command had finished: ${lastTest.command}`;
  const how = lastTest.exit === null ? "did not finish" : `failed (exit ${lastTest.exit})`;
  return `The last test command that the model ran ${how}${lastTest.stale ? ", before the last change" : ""}: ${lastTest.command}`;
}

/** Built from the journal, since a spent budget leaves no request in which the model could sum up. */
function buildSummary(
  { status, reason }: RunOutcome,
  conversation: Conversation,
  steps: number,
  changed: string[],
  hasStopHooks: boolean,
): string {
  const open = openSteps(conversation.work.plan).map(({ id, title }) => `${id}: ${oneLine(title, 100)}`);
  const stillOpen = open.length ? `Steps of the plan that are left: ${firstFew(open, MAX_NAMED)}.` : "";
  if (status === "completed") {
    const unchecked = conversation.evidence.unchecked && changed.length > 0;
    const failedWrite =
      changed.length === 0 && lastWriteFailed(conversation) && "No file changed, and the model's last edit failed.";
    return [
      stillOpen,
      failedWrite,
      unchecked &&
        (hasStopHooks
          ? "Files changed and only your Stop hooks ran since, so the changes are not verified beyond what those check."
          : "Files changed and nothing was run since, so the changes are not verified."),
    ]
      .filter(Boolean)
      .join("\n");
  }
  // The error says why.
  if (reason === "goal") return "";
  if (status === "unverified" && conversation.gaveUp) return "No candidate passed, so nothing was applied.";
  const checks = [...conversation.evidence.checks];
  const [unrun] = checks.find(([, { where }]) => where === "nowhere") ?? [];
  if (status === "unverified" && unrun)
    return `\`${unrun}\` was not run, since there is no sandbox. "agent doctor" says how to get one. Or allow it to run without: --allow ${shellWord(`unsandboxed(${unrun})`)}`;
  if (reason === "check_changed") {
    const files = [
      ...new Set(checks.flatMap(([, record]) => (restsOnChange(record) ? (record.trial?.files ?? []) : []))),
    ];
    const rules = files.slice(0, MAX_NAMED).map((file) => `--allow ${shellWord(`edit(./${literalPattern(file)})`)}`);
    return `The checks pass only with the changes to their own files: ${firstFew(files, MAX_NAMED)}. If those are right, resume with ${rules.join(" ")}`;
  }
  if (reason === "plan") return stillOpen;
  if (status === "unverified" && conversation.rejections === 0)
    return `The plan was blocked ${conversation.work.replans} times. ${stillOpen}`;
  if (status === "unverified") {
    const failing = checks.flatMap(([command, { passed }]) => (passed ? [] : [`\`${command}\` still fails`]));
    return `Not verified after ${conversation.rejections} answers: ${failing.join("; ") || "the answer does not fit the schema"}.`;
  }
  if (!reason) return "";
  const why = isLimit(reason)
    ? `the ${BUDGETS[reason]} budget is spent`
    : "the model kept repeating the same calls with the same results";
  const noted = (section: string): string[] =>
    listStandingNotes(conversation.pinned.notes).flatMap((note) =>
      note.section === section ? [oneLine(note.text, 200)] : [],
    );
  const done = [
    plural(steps, "step"),
    changed.length ? `changed ${firstFew(changed, MAX_NAMED)}` : "no files changed",
    ...noted("progress").slice(-3),
  ];
  const calls = [...conversation.open.values()].map(({ call }) => call.name);
  const left = [
    ...(calls.length ? [`calls not run (${firstFew(calls, MAX_NAMED)})`] : []),
    ...open.slice(0, MAX_NAMED),
    ...noted("todo").slice(-MAX_NAMED),
    "an accepted answer",
  ];
  const replies = conversation.messages.filter((message) => message.role === "assistant");
  // What it said to an earlier prompt would read as news of this one.
  const said = replies
    .slice(Math.max(0, replies.length - conversation.stepsSincePrompt))
    .map(({ blocks }) => extractText(blocks).trim())
    .findLast(Boolean);
  return [
    `Stopped: ${why}.`,
    `Done: ${done.join("; ")}.`,
    `Left: ${left.join("; ")}.`,
    said && `The model last said: ${oneLine(said, 300)}`,
  ]
    .filter(Boolean)
    .join("\n");
}
