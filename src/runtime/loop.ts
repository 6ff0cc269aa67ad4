import type { RunOutcome } from "../core/result.ts";
import { chooseOwnCall, remindOfOpenSteps } from "../planning/strategy.ts";
import type { Agent, Run } from "./agent.ts";
import { checkBudgetForRequest } from "./budget.ts";
import { runCalls } from "./calls/batch.ts";
import { verifyAnswer } from "./checks/verify.ts";
import { checkGoal } from "./goal.ts";
import { refusesStop } from "./hooks/events.ts";
import { checkProgress } from "./progress.ts";
import { compactIfNeeded } from "./request/compaction.ts";
import { addPrompt } from "./request/prompt.ts";
import { addReminders, reportLateErrors } from "./request/reminders.ts";
import { requestReply } from "./request/reply.ts";
import { askForRealCall, spelledTool } from "./request/written-calls.ts";

/**
 * Each pass takes the one step that the journal says is next. Nothing else is remembered between passes,
 * so going on after a pause or a crash is the same as never having stopped.
 */
export async function loop(agent: Agent, run: Run): Promise<RunOutcome> {
  for (;;) {
    if (run.signal.aborted && !(await run.waiting?.waitForPrompt())) return { status: "interrupted" };
    if (run.stoppedByHook)
      return { status: "failed", error: agent.redact(`A hook ended the run: ${run.stoppedByHook}`) };
    const ending = await step(agent, run);
    if (ending && !(ending.status === "interrupted" && run.signal.aborted)) return ending;
  }
}

async function step(agent: Agent, run: Run): Promise<RunOutcome | undefined> {
  const { journal } = agent;
  const { conversation } = journal.state;

  if (conversation.open.size > 0) return runCalls(agent, run);

  if (run.steering.length > 0) {
    for (const prompt of run.steering.splice(0)) await addPrompt(agent, run, prompt, true);
    return undefined;
  }

  run.background?.update();
  if (conversation.answered) {
    if (run.background?.areWorking()) return void (await run.waiting?.waitForOne());
    const tool = spelledTool(journal);
    if (tool) return askForRealCall(agent, tool);
    if (await reportLateErrors(agent, run)) return undefined;
    if (remindOfOpenSteps(agent, agent.guard.policy().inTerminal) || (await refusesStop(agent, run))) return undefined;
    const verified = await verifyAnswer(agent, run);
    return verified?.status === "completed" ? checkGoal(agent, run) : verified;
  }

  const ending = checkProgress(conversation, agent.guard.policy().inTerminal) ?? checkBudgetForRequest(journal, run);
  if (ending) return ending;

  const call = chooseOwnCall(journal);
  if (call) return void journal.append({ type: "task", call });

  addReminders(agent, run);
  return (await compactIfNeeded(agent, run.signal)) ?? requestReply(agent, run);
}
