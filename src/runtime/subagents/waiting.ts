// A run lasts until its sub-agents in the background have reported. Meanwhile the user can stop the model's own turn,
// or run a command, and they go on.

import { setMaxListeners } from "node:events";
import { addNotice } from "../../state/notices.ts";
import type { Agent, BackgroundAgents, Run, Waiting } from "../agent.ts";
import { CANCELLED, closeOpenCalls } from "../calls/record.ts";

/** From here on `run.signal` stands for the current turn. `background` must have been opened before. */
export function openWaiting(agent: Agent, run: Run, background: BackgroundAgents): Waiting {
  const whole = run.signal;
  let turn: AbortController;
  let isIdle = false;
  let aside: { controller: AbortController; done: Promise<void> } | undefined;

  function beginTurn(): void {
    turn = new AbortController();
    run.signal = AbortSignal.any([whole, turn.signal]);
    // Each hook listens to it, and Node's warning about more than ten would land in the terminal's live region.
    setMaxListeners(Infinity, run.signal);
  }

  async function waitForOne(): Promise<void> {
    isIdle = true;
    await background.waitForOne();
    isIdle = false;
    await aside?.done.catch(() => {});
  }

  beginTurn();
  return {
    waitForOne,
    interruptTurn() {
      if (!aside && (isIdle || run.signal.aborted || !background.areWorking())) return false;
      (aside?.controller ?? turn).abort();
      return true;
    },
    async waitForPrompt() {
      if (whole.aborted) return false;
      closeOpenCalls(agent, "the user interrupted");
      for (background.update(); run.steering.length === 0; background.update()) {
        if (!background.areWorking()) return false;
        await waitForOne();
        if (whole.aborted) return false;
      }
      addNotice(agent, "interrupted", CANCELLED);
      beginTurn();
      return true;
    },
    isIdle: () => isIdle && !aside,
    async meanwhile(work) {
      const controller = new AbortController();
      aside = { controller, done: work(AbortSignal.any([whole, controller.signal])) };
      await aside.done.finally(() => {
        aside = undefined;
      });
    },
  };
}
