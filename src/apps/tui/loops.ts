import type { RepeatedPrompt } from "../../core/session.ts";
import { oneLine } from "../../lib/text/strings.ts";

/** What `/loop` sends again and again. */
export interface Loop {
  /** As it was typed. */
  text: string;
  ms: number;
  /** The interval as it is shown, such as `5m`. */
  every: string;
}

export interface Loops {
  list(): Loop[];
  /** As the model gets them. */
  share(): RepeatedPrompt[];
  /** It is due at once. */
  start(loop: Loop): void;
  stop(loop: Loop, why?: string): void;
  stopAll(why?: string): void;
  /** Sends a loop that is due. Call it whenever `isIdle` may have changed. */
  follow(): void;
  /** The work under way did not finish. A loop that sent it stops, and those that waited for it skip their turn. */
  breakOff(why: string): void;
}

export interface LoopHooks {
  isIdle(): boolean;
  send(text: string): void;
  onStop(message: string): void;
}

/** The interval starts when a turn has ended, so turns neither overlap nor pile up. */
export function createLoops({ isIdle, send, onStop }: LoopHooks): Loops {
  const timers = new Map<Loop, NodeJS.Timeout | undefined>();
  /** The longest waiting first, so that a quick loop cannot starve a slow one. */
  const due = new Set<Loop>();
  /** With those that have ended, so that no id comes to mean another loop. */
  const started: Loop[] = [];
  let running: Loop | undefined;

  function wait(loop: Loop): void {
    due.delete(loop);
    const timer = setTimeout(() => {
      due.add(loop);
      follow();
    }, loop.ms);
    timers.set(loop, timer.unref());
  }

  function stop(loop: Loop, why?: string): void {
    clearTimeout(timers.get(loop));
    due.delete(loop);
    if (running === loop) running = undefined;
    if (timers.delete(loop)) onStop(`Stopped the loop${why ? `, since ${why}` : ""}: ${oneLine(loop.text, 60)}`);
  }

  function follow(): void {
    if (!isIdle()) return;
    if (running) wait(running);
    [running] = due;
    if (!running) return;
    due.delete(running);
    send(running.text);
    // Its skill may have been removed.
    if (running && isIdle()) stop(running, "it could not be sent");
  }

  return {
    stop,
    follow,
    list: () => [...timers.keys()],
    share: () =>
      [...timers.keys()].map((loop) => ({
        ...loop,
        id: `loop-${started.indexOf(loop) + 1}`,
        stop: () => stop(loop, "the model ended it"),
      })),
    start(loop) {
      started.push(loop);
      timers.set(loop, undefined);
      due.add(loop);
    },
    stopAll(why) {
      for (const loop of timers.keys()) stop(loop, why);
    },
    breakOff(why) {
      if (running) stop(running, why);
      for (const loop of due) wait(loop);
    },
  };
}

/** For the status line. Empty when there is none. */
export function describeLoops([first, ...others]: Loop[]): string {
  if (!first) return "";
  return others.length ? `${others.length + 1} loops` : `loop every ${first.every}`;
}
