// Sub-agents that work while the model goes on. The journal says which have yet to report, so a resume starts them
// again from where their own journals end.

import path from "node:path";
import { withModel, worksBesideOthers } from "../../context/agents.ts";
import { errorMessage } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { DetachableWork } from "../../core/tool.ts";
import { markUntrusted } from "../../guardrails/untrusted.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { addNotice } from "../../state/notices.ts";
import { REPORT } from "../../state/work.ts";
import { boundText } from "../../workspace/commands/output.ts";
import { AGENTS_AT_ONCE, type Agent, type BackgroundAgents, type Run } from "../agent.ts";
import { delegate } from "./delegate.ts";

/** Elsewhere a question would pause the whole run. It also stops the clock, which a time budget needs. */
export const mayAsk = ({ guard, journal }: Agent): boolean =>
  guard.policy().inTerminal === true && journal.options.budget.time === undefined;

export const STOPPED: Outcome = {
  text: "The user stopped it before it finished. What it had changed stays. Do not start it again unasked.",
};

export function addReport(agent: Agent, callId: string, { text, outside }: Outcome): void {
  const task = agent.journal.state.conversation.work.background.get(callId)?.task ?? "";
  const file = path.join(agent.workspace.outputDir, `${callId}.report.txt`);
  const bounded = boundText(agent.redact(text), file, agent.window.resultBytes());
  const body = outside ? markUntrusted("delegate", bounded) : bounded;
  addNotice(agent, REPORT + callId, `The sub-agent for "${oneLine(task, 100)}" reports:\n${body}`);
}

export function openBackgroundAgents(agent: Agent, run: Pick<Run, "signal" | "approver">): BackgroundAgents {
  const { journal } = agent;
  const controller = new AbortController();
  const signal = AbortSignal.any([run.signal, controller.signal]);
  const running = new Map<string, { done: Promise<void>; own: AbortController }>();
  const reports = new Map<string, Outcome>();
  const detachers = new Set<() => void>();
  let wake = (): void => {};

  async function work(callId: string, job: NonNullable<Outcome["background"]>, signal: AbortSignal): Promise<Outcome> {
    // Older journals lack the flag. There `work` got here only as `general-purpose`.
    const { kind: name, task, model, isClaudes = name === "work", resume, startedAt = 0 } = job;
    const approver = mayAsk(agent) ? run.approver : undefined;
    const kind = agent.tools.extensions.kinds().find((each) => each.name === name);
    if (!kind || !(isClaudes || worksBesideOthers(kind)))
      throw new Error(`There is no longer an agent "${name}" that can work in the background.`);
    const context = { callId, signal, approver, startedAt, cannotAsk: !approver };
    return delegate(agent, { kind: withModel(kind, model), task, resume }, context);
  }

  /** One that ends with the run has no report, and so is started again by the next. */
  function follow(callId: string, working: Promise<Outcome>, own: AbortController): void {
    const done = working.then(
      (outcome) => void reports.set(callId, outcome),
      (error) => {
        if (own.signal.aborted) reports.set(callId, STOPPED);
        else if (!signal.aborted) reports.set(callId, { text: `It failed: ${errorMessage(error)}` });
      },
    );
    // The next need not wait for the model to take this one's report.
    running.set(callId, { done: done.then(start), own });
  }

  async function runDetachable(callId: string, turn: AbortSignal, begin: DetachableWork): Promise<Outcome | undefined> {
    const own = new AbortController();
    const abort = (): void => own.abort();
    if (turn.aborted) abort();
    turn.addEventListener("abort", abort);
    const working = begin(AbortSignal.any([signal, own.signal]));
    let detach = (): void => {};
    try {
      const detached = new Promise<undefined>((resolve) => {
        detach = () => resolve(undefined);
      });
      detachers.add(detach);
      const outcome = await Promise.race([working, detached]);
      if (!outcome) follow(callId, working, own);
      return outcome;
    } finally {
      detachers.delete(detach);
      turn.removeEventListener("abort", abort);
    }
  }

  function start(): void {
    for (const [callId, job] of journal.state.conversation.work.background) {
      const working = [...running.keys()].filter((id) => !reports.has(id));
      if (signal.aborted || running.has(callId) || reports.has(callId) || working.length >= AGENTS_AT_ONCE) continue;
      const own = new AbortController();
      follow(callId, work(callId, job, AbortSignal.any([signal, own.signal])), own);
    }
  }

  const listEnds = (): Promise<void>[] => [...running.values()].map(({ done }) => done);

  return {
    update() {
      for (const callId of [...journal.state.conversation.work.background.keys()]) {
        const outcome = reports.get(callId);
        if (!outcome) continue;
        addReport(agent, callId, outcome);
        running.delete(callId);
      }
      start();
    },
    start,
    areWorking: () => running.size > 0,
    waitForOne: () =>
      Promise.race([
        ...listEnds(),
        new Promise<void>((resolve) => {
          wake = resolve;
        }),
      ]),
    wake: () => wake(),
    runDetachable,
    detach() {
      for (const detach of detachers) detach();
      return detachers.size > 0;
    },
    async stopOne(callId) {
      const found = running.get(callId);
      if (!found) reports.set(callId, STOPPED);
      found?.own.abort();
      await found?.done;
      wake();
    },
    async stop() {
      controller.abort();
      await Promise.all(listEnds());
    },
  };
}
