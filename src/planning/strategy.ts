import { randomBytes } from "node:crypto";
import type { ContextWindow } from "../context/window.ts";
import { BYTES_A_TOKEN } from "../context/window.ts";
import { type Call, extractText, type Part } from "../core/messages.ts";
import type { Options } from "../core/options.ts";
import type { Strategy } from "../core/plan.ts";
import { abridge, fitItems } from "../lib/text/fit.ts";
import type { Journal } from "../state/journal.ts";
import { addNotice, type Log } from "../state/notices.ts";
import { checklist, nextStep, openSteps } from "./plan.ts";

const GOAL_SHARE = 0.4;
const ANSWER_BYTES = 6000;

export const STRATEGY_NOTICES: Record<Strategy, string> = {
  react: "",
  plan: "Plan first. Only reads will run until the user has approved a plan: investigate, then propose one with the plan tool. After that, do its steps in order and keep their status up to date. A change to the steps needs approval again.",
  hybrid:
    "You are the planner. Only reads will run until there is a plan: investigate, then call plan with a few milestones, all pending, each with a check where one is possible. Each call of plan sets the runtime going: it runs every milestone in a fresh context, and comes back to you when all are done or one is blocked.",
};

export const chooseStrategy = ({ strategy = "react" }: Options): Strategy => strategy;

/** Why only reads may run for now, if the strategy says so. */
export function awaitedPlan(journal: Journal): string | undefined {
  const { plan, approved } = journal.state.conversation.work;
  if (chooseStrategy(journal.options) === "plan" && !approved)
    return "only reads run until the user has approved a plan, which the plan tool proposes";
  return chooseStrategy(journal.options) === "hybrid" && plan.length === 0
    ? "only reads run until you have made a plan with the plan tool"
    : undefined;
}

export const newCallId = (): string => `call_${randomBytes(10).toString("hex")}`;

/** The call that the runtime itself makes next, in place of asking the model. */
export function chooseOwnCall(journal: Journal): Call | undefined {
  const { work, stepsSincePrompt } = journal.state.conversation;
  const call = (name: string, input: Call["input"]): Call => ({ type: "call", id: newCallId(), name, input });
  const { candidates = 1, mode } = journal.options;
  if (candidates > 1 && mode !== "plan" && !work.searched && stepsSincePrompt === 0)
    return call("candidates", { count: candidates });

  const mayRun =
    chooseStrategy(journal.options) === "hybrid" &&
    mode !== "plan" &&
    work.released &&
    !work.plan.some(({ status }) => status === "blocked");
  const step = mayRun ? nextStep(work.plan) : undefined;
  return step && call("milestone", { id: step.id });
}

/** Sends an answer back, once, if the plan has open steps. Says whether it did. */
export function remindOfOpenSteps(log: Log, inTerminal = false): boolean {
  const { journal } = log;
  const { plan, reminded } = journal.state.conversation.work;
  // In plan mode the plan is the answer.
  if (reminded || openSteps(plan).length === 0 || journal.options.mode === "plan") return false;
  // The steps wait for the user's reply.
  if (inTerminal && /\?[*_\s]*$/m.test(journal.state.conversation.answer)) return false;
  addNotice(
    log,
    "open-steps",
    `You answered with steps of the plan still open:\n${checklist(openSteps(plan))}\nFinish them and mark them done, or answer again and say why they are left.`,
  );
  return true;
}

/** What the user has asked for, in their own words, for an agent that has not seen the conversation. */
export function findGoal(journal: Journal, window: ContextWindow): string {
  const { userMessages } = journal.state.conversation.pinned;
  const items = userMessages.map(({ text }) => ({ text, where: "the files that it names" }));
  const words = fitItems(items, window.usable() * GOAL_SHARE * BYTES_A_TOKEN, 1000, (all, count) => all.slice(-count));
  const asked = `## What the user asked${userMessages.length > 1 ? ", the latest last" : ""}\n${words}`;
  // "Do the second one" means nothing without the answer that it replies to.
  const { ledger, conversation } = journal.state;
  const before = conversation.messages.findLast(
    ({ role, seq }) => role === "assistant" && seq < (ledger.lastPrompt?.seq ?? 0),
  );
  const answer = before?.role === "assistant" ? extractText(before.blocks).trim() : "";
  return answer
    ? `${asked}\n\n## The answer that the latest replies to\n${abridge(answer, ANSWER_BYTES, "nothing more")}`
    : asked;
}

export const listImages = (journal: Journal): Part[] =>
  journal.state.ledger.lastPrompt?.attachments?.filter(({ type }) => type === "image") ?? [];
