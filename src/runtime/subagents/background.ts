// Sub-agents that work while the model goes on. The journal says which have yet to report, so a resume starts them
// again from where their own journals end.

import path from "node:path";
import { withModel, worksBesideOthers } from "../../context/agents.ts";
import { errorMessage } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { RunContext } from "../../core/tool.ts";
import { markUntrusted } from "../../guardrails/untrusted.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { addNotice } from "../../state/notices.ts";
import { REPORT } from "../../state/work.ts";
import type { Delegation } from "../../tools/delegate.ts";
import { boundText } from "../../workspace/commands/output.ts";
import type { Agent, BackgroundAgents, Run } from "../agent.ts";
import { checkResumable, delegate } from "./delegate.ts";

const SIDE_BY_SIDE = 4;

/** Elsewhere a question would pause the whole run. It also stops the clock, which a time budget needs. */
const mayAsk = ({ guard, journal }: Agent): boolean =>
  guard.policy().inTerminal === true && journal.options.budget.time === undefined;

/** Leaves the task for `BackgroundAgents`. Where that would not be safe it is done now, and the model is told why. */
export async function delegateInBackground(
  agent: Agent,
  delegation: Delegation,
  context: RunContext,
): Promise<Outcome> {
  const { kind, task, resume } = delegation;
  if (resume) checkResumable(agent.journal, resume, context.callId);
  const { mode, budget } = agent.journal.options;
  const { steps, tokens, cost } = budget;
  const obstacle =
    (!worksBesideOthers(kind) &&
      "it may write, and you could undo each other's work. For tasks that share no file, agent general-purpose runs beside others") ||
    (!kind.readOnly &&
      !mayAsk(agent) &&
      ["ask", "edit"].includes(mode) &&
      `in ${mode} mode it may need the user's approval`) ||
    (agent.role.depth > 0 && "you are a sub-agent yourself") ||
    // The two could each spend what the other counts on.
    ((steps ?? tokens ?? cost) !== undefined && "the session has a budget");
  if (!obstacle) {
    const text =
      "It runs in the background, and its report will come as a message. Go on meanwhile, or end your turn to wait for it.";
    const { name, model, isClaudes } = kind;
    const background = { kind: name, task, model, isClaudes, resume, startedAt: context.startedAt };
    return { text, summary: "in the background", background };
  }
  const outcome = await delegate(agent, delegation, context);
  return { ...outcome, text: `${outcome.text}\n\n[It did not run in the background, since ${obstacle}.]` };
}

export function openBackgroundAgents(agent: Agent, run: Pick<Run, "signal" | "approver">): BackgroundAgents {
  const { journal } = agent;
  const controller = new AbortController();
  const signal = AbortSignal.any([run.signal, controller.signal]);
  const running = new Map<string, Promise<void>>();
  const reports = new Map<string, Outcome>();
  let wake = (): void => {};

  async function work(callId: string, job: NonNullable<Outcome["background"]>): Promise<void> {
    // Older journals lack the flag. There `work` got here only as `general-purpose`.
    const { kind: name, task, model, isClaudes = name === "work", resume, startedAt = 0 } = job;
    const approver = mayAsk(agent) ? run.approver : undefined;
    try {
      const kind = agent.tools.extensions.kinds().find((each) => each.name === name);
      if (!kind || !(isClaudes || worksBesideOthers(kind)))
        throw new Error(`There is no longer an agent "${name}" that can work in the background.`);
      const context = { callId, signal, approver, startedAt, cannotAsk: !approver };
      reports.set(callId, await delegate(agent, { kind: withModel(kind, model), task, resume }, context));
    } catch (error) {
      if (!signal.aborted) reports.set(callId, { text: `It failed: ${errorMessage(error)}` });
    }
  }

  function report(callId: string, task: string, { text, outside }: Outcome): void {
    const file = path.join(agent.workspace.outputDir, `${callId}.report.txt`);
    const bounded = boundText(agent.redact(text), file, agent.window.resultBytes());
    const body = outside ? markUntrusted("delegate", bounded) : bounded;
    addNotice(agent, REPORT + callId, `The sub-agent for "${oneLine(task, 100)}" reports:\n${body}`);
    running.delete(callId);
  }

  return {
    update() {
      for (const [callId, { task }] of [...journal.state.conversation.work.background]) {
        const outcome = reports.get(callId);
        if (outcome) report(callId, task, outcome);
      }
      for (const [callId, job] of journal.state.conversation.work.background)
        if (!running.has(callId) && running.size < SIDE_BY_SIDE) running.set(callId, work(callId, job));
    },
    areWorking: () => running.size > 0,
    waitForOne: () =>
      Promise.race([
        ...running.values(),
        new Promise<void>((resolve) => {
          wake = resolve;
        }),
      ]),
    wake: () => wake(),
    async stop() {
      controller.abort();
      await Promise.all(running.values());
    },
  };
}
