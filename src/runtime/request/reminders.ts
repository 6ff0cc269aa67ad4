import fs from "node:fs";
import { listStandingNotes } from "../../context/session-notes.ts";
import { contextTokens } from "../../context/window.ts";
import { extractCalls } from "../../core/messages.ts";
import type { Stop } from "../../core/model.ts";
import { sha256 } from "../../lib/files.ts";
import { shownPath } from "../../lib/paths.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { computeCost } from "../../model/catalogue.ts";
import { checklist, openSteps } from "../../planning/plan.ts";
import type { Journal } from "../../state/journal.ts";
import { noUsage } from "../../state/ledger.ts";
import type { Log } from "../../state/notices.ts";
import { addNotice, updateNotice } from "../../state/notices.ts";
import { MAX_EDITABLE_BYTES, statIfExists } from "../../workspace/files/files.ts";
import { describeBranch } from "../../workspace/overview.ts";
import type { Agent, Run } from "../agent.ts";
import { gauges } from "../budget.ts";
import { reportAsyncHooks } from "../hooks/events.ts";
import { isPolling, STOP_POLLING_AFTER, staleSteps, WARN_AFTER } from "../progress.ts";
import { reportEndedJobs, reportLoops, reportLostJobs } from "./job-notices.ts";
import { addInstructions, addRunTerms } from "./opening.ts";

const NEAR_LIMIT = 0.8;
const STEPS_OF_NOTICE = 2;
const REMIND_EVERY = 25;
const WATCHED_FILES = 40;

const CUT_OFF = "Your reply was cut off at the output limit. Go on from exactly where it stopped.";
const GO_ON: Record<Stop, string> = {
  end: "Your reply was empty. Go on with the task, or give your answer.",
  cut: CUT_OFF,
  full: CUT_OFF,
  pause: "Go on.",
  refusal: "Go on.",
};

const LOOPING =
  "You are repeating the same calls with the same results, which is a loop. " +
  "Try something different, or stop and say what is in the way. If this goes on, the run will be ended.";

const POLLING =
  `Nothing has changed, and ${STOP_POLLING_AFTER - WARN_AFTER} more such steps will end the run. ` +
  "Use a command that waits, such as gh run watch, or sleep for a minute or more between looks.";

/** What has changed since the last request. It is appended, so that what the model has seen stays as it was. */
export function addReminders(agent: Agent, run: Run): void {
  const { conversation, ledger } = agent.journal.state;
  const last = conversation.messages.at(-1);
  if (last?.role === "assistant" && extractCalls(last.blocks).length === 0)
    addNotice(agent, "continue", GO_ON[conversation.lastStop ?? "end"]);
  addInstructions(agent, run);
  addRunTerms(agent);
  reportBranch(agent);
  reportLostJobs(agent);
  reportEndedJobs(agent);
  reportLoops(agent);
  reportStartingServers(agent);
  reportAsyncHooks(agent);
  reportChangedFiles(agent, run);
  warnOfLimits(agent, run);

  // The step is the digest, so that a retry or a resume does not say these twice.
  const step = String(ledger.steps.length);
  const onceAStep = (topic: string, text: string): void => {
    if (conversation.pinned.notices.get(topic)?.digest !== step) addNotice(agent, topic, text, step);
  };
  if (staleSteps(conversation) === WARN_AFTER)
    onceAStep("loop", agent.guard.policy().inTerminal && isPolling(conversation) ? POLLING : LOOPING);
  if (conversation.stepsSincePrompt > 0 && conversation.stepsSincePrompt % REMIND_EVERY === 0)
    onceAStep("reminder", reminder(agent.journal));
}

function reminder(journal: Journal): string {
  const { userMessages, notes } = journal.state.conversation.pinned;
  const steps = openSteps(journal.state.conversation.work.plan);
  const goal = userMessages[0];
  const latest = userMessages.find(({ seq }) => seq === userMessages.at(-1)?.seq);
  const open = listStandingNotes(notes).filter(({ section }) => section === "todo");
  return [
    `A reminder of the goal: ${oneLine(goal?.text ?? "", 500)}`,
    latest !== goal && `The user's latest words, which outrank it: ${oneLine(latest?.text ?? "", 500)}`,
    steps.length > 0 && `The open steps of the plan:\n${checklist(steps.slice(0, 10))}`,
    open.length > 0 && `Still to do, by your notes: ${oneLine(open.map(({ text }) => text).join("; "), 600)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Between two prompts, or before a resume, the user may have switched to other work. */
function reportBranch(agent: Pick<Agent, "journal" | "redact" | "guard" | "role">): void {
  const { conversation, ledger } = agent.journal.state;
  if (conversation.stepsSincePrompt > 0 || agent.role.depth > 0 || !agent.guard.policy().inTerminal) return;
  const line = describeBranch(agent.journal.options.workspace);
  const first = /^Git branch: .*/m.exec(ledger.prefix?.system ?? "")?.[0];
  if (first && (first !== line || conversation.pinned.notices.has("branch")))
    updateNotice(agent, "branch", `The checkout is on another branch than before. ${line}`);
}

/** Their tools are not on offer yet, and the model would say that there are none. */
function reportStartingServers(agent: Pick<Agent, "journal" | "redact" | "tools" | "role">): void {
  if (agent.role.depth > 0) return;
  const names = agent.tools.mcp
    .servers()
    .flatMap(({ id, state, tools }) => (state === "connecting" && tools.length === 0 ? id : []));
  const text = `These MCP servers are still starting: ${names.join(", ")}. Their tools come with a later step, so if you need one, first run sleep 3.`;
  updateNotice(agent, "starting-servers", names.length > 0 ? text : "", "No MCP server is still starting.");
}

function warnOfLimits(agent: Pick<Agent, "journal" | "redact" | "models">, run: Run): void {
  // The next request has to fit whole, so a large context ends a run long before the gauge is full.
  const input = contextTokens(agent.journal.state) * 1.5;
  const aStep = {
    steps: 1,
    time: 0,
    tokens: input,
    cost: computeCost({ ...noUsage(), cache_write: input }, agent.models.current().info) ?? 0,
  };
  for (const { limit, used, of } of gauges(agent.journal, run)) {
    const topic = `budget:${limit}`;
    const near = used >= of * NEAR_LIMIT || (used > 0 && of - used <= STEPS_OF_NOTICE * aStep[limit]);
    const left =
      limit === "steps" ? `${of - used} of ${of} steps are left` : `${Math.floor(100 * (1 - used / of))}% is left`;
    const advice = "Finish what matters most, note what remains, and give your answer before the limit ends the run.";
    if (!near) updateNotice(agent, topic, "", `The ${limit} budget has been renewed.`);
    else if (agent.journal.state.conversation.pinned.notices.get(topic)?.digest !== String(of)) {
      addNotice(agent, topic, `The ${limit} budget is nearly spent: ${left}. ${advice}`, String(of));
    }
  }
}

/** Tells the model, once for each time it read the file, when what it read is no longer what is there. */
function reportChangedFiles(agent: Log, run: Run): void {
  const { seen, pinned } = agent.journal.state.conversation;
  for (const [file, hash] of [...seen].slice(-WATCHED_FILES)) {
    const name = shownPath(agent.journal.options.cwd, file);
    if (pinned.notices.get(`changed:${name}`)?.digest === hash) continue;
    const now = currentHash(file, run.stamps);
    if (now === hash) continue;
    addNotice(
      agent,
      `changed:${name}`,
      now
        ? `${name} has changed since you read it. Read it again before you rely on it.`
        : `${name} has gone since you read it.`,
      hash,
    );
  }
}

/** Hashes a file only when its size or times have moved. */
function currentHash(file: string, stamps: Run["stamps"]): string | undefined {
  try {
    const stats = statIfExists(file);
    if (!stats?.isFile()) return undefined;
    const stamp = `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    if (stamps.get(file)?.stamp !== stamp)
      stamps.set(file, { stamp, hash: sha256(stats.size > MAX_EDITABLE_BYTES ? stamp : fs.readFileSync(file)) });
    return stamps.get(file)?.hash;
  } catch {
    return undefined;
  }
}

/** Sends an answer back with the errors that the model has yet to hear of. Says whether the answer must wait. */
export async function reportLateErrors(agent: Agent, { signal }: Run): Promise<boolean> {
  const errors = await agent.tools.reportLateErrors(signal);
  const advice = "Mend them, or say in your answer why they stay.";
  if (errors.length > 0)
    addNotice(agent, "late-errors", ["The language server has now checked your edits.", ...errors, advice].join("\n"));
  return errors.length > 0 || signal.aborted;
}
