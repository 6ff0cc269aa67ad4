// `/goal <condition>`: a check in words, which another model judges. It is a notice, so a rewind takes it back.
import type { RunOutcome } from "../core/result.ts";
import { oneLine } from "../lib/text/strings.ts";
import { addNotice, type Log } from "../state/notices.ts";
import { GOAL_TOPIC } from "../state/pinned.ts";
import type { State } from "../state/state.ts";
import type { Agent, Run } from "./agent.ts";
import { checkBudgetForRequest } from "./budget.ts";

const NOT_MET = "goal-not-met";
const TIMEOUT = 120;
/** Answers in a row with no call between them. */
const MAX_IDLE_ANSWERS = 3;

export const findGoal = ({ conversation }: State): string | undefined =>
  conversation.pinned.notices.get(GOAL_TOPIC)?.digest || undefined;

/** What a prompt says after `/goal`. Empty for a word that ends the goal. */
export const readGoal = (prompt: string): string | undefined =>
  /^\/goal\s+(\S.*)$/s.exec(prompt.trim())?.[1]?.replace(/^(clear|stop|off|reset|none|cancel)$/i, "");

/** An empty condition ends the goal. */
export function setGoal(log: Log, condition: string): void {
  const text = condition
    ? `The user has set a goal. Work until it holds, and show that it does: another model checks that when you answer.\n${condition}`
    : "The user has withdrawn the goal.";
  addNotice(log, GOAL_TOPIC, text, log.redact(condition));
}

/** For an answer that has passed the other checks. Sends it back if the goal does not hold yet. */
export async function checkGoal(agent: Agent, run: Run): Promise<RunOutcome | undefined> {
  const { journal } = agent;
  const { ledger, conversation } = journal.state;
  const goal = findGoal(journal.state);
  if (!goal || journal.options.mode === "plan") return { status: "completed" };
  const spent = checkBudgetForRequest(journal, run);
  if (spent) return spent;

  const rule = `The rule is this goal. It is met only if the results in the transcript show that, not if the agent merely says so.\n${goal}`;
  const { judgeRule } = await import("./request/judge.ts");
  const verdict = await judgeRule(agent, run.signal, { rule, timeout: TIMEOUT, withTranscript: true });
  if (run.signal.aborted || run.steering.length > 0) return undefined;
  const unmet = (error: string): RunOutcome => ({ status: "unverified", reason: "goal", error });
  if ("problem" in verdict) return unmet(`The goal could not be checked. ${verdict.problem}`);
  const reason = oneLine(verdict.reason, 2000) || "No reason was given.";
  if (verdict.isMet || verdict.isImpossible) {
    journal.append({ type: "verdict", output: conversation.output, goal: verdict.isMet ? "met" : "impossible" });
    return verdict.isMet ? { status: "completed" } : unmet(`The goal cannot be met, so it has ended. ${reason}`);
  }

  const [prompt, step, count] = conversation.pinned.notices.get(NOT_MET)?.digest.split(" ").map(Number) ?? [];
  const isIdle = prompt === ledger.lastPrompt?.seq && step === ledger.steps.length - 1;
  const answers = isIdle ? (count ?? 0) + 1 : 1;
  if (answers > MAX_IDLE_ANSWERS)
    return unmet(`The goal is not met, and the model has stopped working on it. ${reason}`);
  journal.emit({ type: "warning", text: `The goal is not met yet: ${reason}` });
  const digest = `${ledger.lastPrompt?.seq} ${ledger.steps.length} ${answers}`;
  addNotice(agent, NOT_MET, `The goal is not met yet, so go on. The model that checks it says: ${reason}`, digest);
  return undefined;
}
