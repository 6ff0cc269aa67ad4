import type { Prompt } from "../core/entries.ts";
import { errorMessage } from "../core/errors.ts";
import { extractText } from "../core/messages.ts";
import type { Pending } from "../core/permissions.ts";
import type { Result, RunOutcome } from "../core/result.ts";
import { waitingCalls } from "../state/calls.ts";
import type { Journal } from "../state/journal.ts";
import { addNotice, updateNotice } from "../state/notices.ts";
import { currentBranch } from "../workspace/root.ts";
import type { Agent, Run } from "./agent.ts";
import { runEndHooks } from "./calls/hooks.ts";
import { CANCELLED, closeOpenCalls } from "./calls/record.ts";
import { collectFromJobs } from "./calls/tracking.ts";
import { changedCheckFiles } from "./checks/verify.ts";
import { loop } from "./loop.ts";
import { recover } from "./recover.ts";
import { restoreModel } from "./request/command-model.ts";
import { addOpeningNotices, revisitPackages } from "./request/opening.ts";
import { recordPrefix } from "./request/prefix.ts";
import { addPrompt } from "./request/prompt.ts";
import { buildResult } from "./result.ts";

/** One run, from `begin` to `end`. Whatever goes wrong in between becomes a `failed` result. */
export async function runOnce(agent: Agent, run: Run, prompt: Prompt | undefined): Promise<Result> {
  const { journal } = agent;
  const isRoot = agent.role.depth === 0;
  let ending: RunOutcome;
  let checkFiles: string[] = [];
  try {
    journal.append({ type: "begin" });
    if (isRoot) announce(agent);
    await recover(agent);
    if (prompt && !findQuestion(journal)) restoreModel(journal);
    await Promise.all([agent.tools.ready(run.signal), agent.window.learnFromServer(run.signal)]);
    await revisitPackages(agent);
    await recordPrefix(agent, true);
    if (prompt) await takePrompt(agent, run, prompt);
    else if (!journal.state.conversation.answered) await addOpeningNotices(agent, run);
    ending = await loop(agent, run).finally(run.background?.stop);
    await collectFromJobs(agent, run);
    checkFiles = await changedCheckFiles(agent);
  } catch (error) {
    ending = { status: "failed", error: agent.redact(errorMessage(error)) };
  }

  ending = run.review?.(ending) ?? ending;
  if (isRoot) agent.workspace.activity.setRunning(false);
  let result = buildResult(agent, ending, checkFiles);
  try {
    if (ending.status !== "paused") restoreModel(journal);
    const branch = isRoot && agent.guard.policy().inTerminal ? currentBranch(journal.options.workspace) : undefined;
    journal.append({ type: "end", ...ending, branch });
    journal.flush();
  } catch (error) {
    result = buildResult(agent, { status: "failed", error: ending.error ?? errorMessage(error) });
  }
  if (!isRoot) return result;
  if (agent.journal.options.keepJobs)
    result.jobs = result.status === "completed" ? await agent.workspace.keepJobs() : [];
  // An interrupt has stopped the run already, and the hooks should hear of that too.
  await runEndHooks(agent, result, run.signal.aborted ? new AbortController().signal : run.signal);
  return result;
}

/** Tells the other sessions in this checkout of the run, and the user and the model of them. */
function announce(agent: Pick<Agent, "journal" | "redact" | "workspace">): void {
  const others = agent.workspace.activity.setRunning(true);
  if (others.length === 0) return;
  const text = `Another session is running in this checkout (${others.join(", ")}). Each keeps its own changes, but they see each other's files.`;
  agent.journal.emit({ type: "warning", text });
  updateNotice(
    agent,
    "neighbours",
    "Another agent is working in this checkout. Leave the changes that are not yours alone.",
  );
}

const findQuestion = ({ state }: Journal): Pending | undefined =>
  waitingCalls(state.conversation.open).find(({ pending }) => pending.question)?.pending;

/** Open calls say so in their results. Without any, the earlier prompt would read as an order that still stands. */
function wasCancelled({ journal, guard, role }: Agent): boolean {
  const { ledger, conversation } = journal.state;
  const seq = ledger.lastPrompt?.seq;
  if (!seq || role.depth > 0 || !guard.policy().inTerminal || conversation.open.size > 0) return false;
  const since = journal.entries(seq);
  const last = since.findLast(({ type }) => type === "end" || type === "rewind");
  return last?.type === "end" && last.status === "interrupted";
}

/** A prompt answers the question that waits, if one does. Otherwise it takes the place of the calls not yet run. */
async function takePrompt(agent: Agent, run: Run, prompt: Prompt): Promise<void> {
  const { journal } = agent;
  const question = findQuestion(journal);
  if (question) {
    const text = [prompt.text, extractText(prompt.attachments ?? [])].join("\n").trim();
    journal.append({ type: "answer", call: question.id, answer: { kind: "reply", text } });
    return;
  }
  if (wasCancelled(agent)) addNotice(agent, "interrupted", CANCELLED);
  closeOpenCalls(agent, "the user sent a new message instead");
  await addOpeningNotices(agent, run);
  await addPrompt(agent, run, prompt);
}
