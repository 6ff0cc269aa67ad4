// Whether the model waits for a sub-agent, or goes on beside it.
import { type AgentKind, worksBesideOthers } from "../../context/agents.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { RunContext } from "../../core/tool.ts";
import type { Delegation } from "../../tools/delegate.ts";
import type { Agent } from "../agent.ts";
import { mayAsk } from "./background.ts";
import { checkResumable, delegate } from "./delegate.ts";

const IN_BACKGROUND =
  "It runs in the background, and its report will come as a message. Go on meanwhile, or end your turn to wait for it.";

/** Why a sub-agent cannot work beside the model. Completes "since …". */
function findObstacle(agent: Agent, kind: AgentKind): string | false {
  const { mode, budget } = agent.journal.options;
  const { steps, tokens, cost } = budget;
  return (
    (!worksBesideOthers(kind) &&
      "it may write, and you could undo each other's work. For tasks that share no file, agent general-purpose runs beside others") ||
    (!kind.readOnly &&
      !mayAsk(agent) &&
      ["ask", "edit"].includes(mode) &&
      `in ${mode} mode it may need the user's approval`) ||
    (agent.role.depth > 0 && "you are a sub-agent yourself") ||
    // The two could each spend what the other counts on.
    ((steps ?? tokens ?? cost) !== undefined && "the session has a budget")
  );
}

function leftInBackground({ kind, task, resume }: Delegation, { startedAt }: RunContext, text: string): Outcome {
  const { name, model, isClaudes } = kind;
  return { text, summary: "in the background", background: { kind: name, task, model, isClaudes, resume, startedAt } };
}

/** Leaves the task for `BackgroundAgents`. Where that would not be safe it is done now, and the model is told why. */
export async function delegateInBackground(
  agent: Agent,
  delegation: Delegation,
  context: RunContext,
): Promise<Outcome> {
  if (delegation.resume) checkResumable(agent.journal, delegation.resume, context.callId);
  const obstacle = findObstacle(agent, delegation.kind);
  if (!obstacle) return leftInBackground(delegation, context, IN_BACKGROUND);
  const outcome = await delegateInForeground(agent, delegation, context);
  if (outcome.background) return outcome;
  return { ...outcome, text: `${outcome.text}\n\n[It did not run in the background, since ${obstacle}.]` };
}

/** Waits for the sub-agent, unless the user moves it to the background. They may do that with one that writes, too. */
export async function delegateInForeground(
  agent: Agent,
  delegation: Delegation,
  context: RunContext,
): Promise<Outcome> {
  const kind = { ...delegation.kind, isClaudes: true };
  if (!context.detachable || !mayAsk(agent) || findObstacle(agent, kind)) return delegate(agent, delegation, context);
  const outcome = await context.detachable((signal) => delegate(agent, delegation, { ...context, signal }));
  const caution = kind.readOnly ? "" : " Leave the files of its task to it.";
  return outcome ?? leftInBackground({ ...delegation, kind }, context, `The user moved it. ${IN_BACKGROUND}${caution}`);
}
