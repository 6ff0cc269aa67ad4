import { setMaxListeners } from "node:events";
import type { ApprovalHandler } from "../../core/permissions.ts";
import type { Result } from "../../core/result.ts";
import type { Assignment, SubAgentRun } from "../../core/role.ts";
import type { RunContext } from "../../core/tool.ts";
import { Suspended } from "../../core/tool.ts";
import { createQueues } from "../../lib/async.ts";
import { waitingCalls } from "../../state/calls.ts";
import type { Journal } from "../../state/journal.ts";
import { type Agent, newRun } from "../agent.ts";
import { runOnce } from "../run.ts";
import { reserveBudget } from "./budget-share.ts";

/** Runs a sub-agent until it ends. If it has to wait for a person, or is stopped, so is the call that it works for. */
export async function runChild(
  parent: Agent,
  child: Agent,
  assignment: Assignment,
  { prompts, images, share }: SubAgentRun,
  context: Pick<RunContext, "signal" | "approver">,
): Promise<Result> {
  const { journal } = child;
  passOnAnswers(parent.journal, journal, assignment);
  const release = await reserveBudget(parent, child, share, context.approver);
  const text = journal.state.conversation.pinned.userMessages.length < prompts.length ? prompts.at(-1) : undefined;
  const approver = context.approver && relay(parent, assignment, context.approver);
  const run = newRun(context.signal, approver);
  // Its hooks all listen at once.
  setMaxListeners(Infinity, run.signal);
  const result = await runOnce(
    child,
    run,
    text === undefined ? undefined : { text, attachments: prompts.length === 1 ? images : undefined },
  ).finally(release);

  if (result.status === "interrupted") throw new Suspended();
  if (result.status !== "paused") return result;
  for (const { pending, fingerprint } of waitingCalls(journal.state.conversation.open)) {
    parent.journal.append({
      type: "pending",
      via: assignment.call,
      fingerprint,
      pending: { ...pending, why: `${assignment.label} asks. ${pending.why}` },
    });
  }
  throw new Suspended({ status: "paused" });
}

/** An answer counts only if what the parent showed is what the child had asked. */
function passOnAnswers(journal: Journal, child: Journal, { call }: Assignment): void {
  const relayed = journal.state.conversation.open.get(call)?.relayed;
  for (const { pending } of waitingCalls(child.state.conversation.open)) {
    const { asked, answer } = relayed?.get(pending.id) ?? {};
    const same = JSON.stringify({ ...asked?.pending, why: "" }) === JSON.stringify({ ...pending, why: "" });
    if (answer && same) child.append({ type: "answer", call: pending.id, answer });
  }
}

const inTurn = createQueues<Agent>();

/** Puts a child's questions to the parent's person, one at a time, and records them where grants and the clock are kept. */
function relay(parent: Agent, { call, label }: Assignment, approver: ApprovalHandler): ApprovalHandler {
  return (pending, signal) => {
    const ask = async (): ReturnType<ApprovalHandler> => {
      signal.throwIfAborted();
      const shown = { ...pending, why: `${label} asks. ${pending.why}` };
      parent.journal.append({ type: "pending", via: call, fingerprint: "", pending: shown });
      const answer = await approver(shown, signal);
      parent.journal.append({
        type: "answer",
        call: pending.id,
        answer: answer.kind === "reply" ? { kind: "reply", text: "" } : answer,
      });
      return answer;
    };
    return inTurn(parent, ask);
  };
}
