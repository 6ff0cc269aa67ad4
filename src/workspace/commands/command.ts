import { setTimeout as sleep } from "node:timers/promises";
import { createOutput, type OutputOptions } from "./output.ts";
import { type Launch, type ProcessTree, startProcess } from "./process.ts";

/** How long children may outlive their shell before they count as left behind: `kill $!` is not instant. */
const LINGER_MS = 200;
const MAX_POLL_MS = 500;
/** A timer set for longer than this fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A running command and its output. */
export interface Command extends Pick<ProcessTree, "write" | "statuses" | "release"> {
  /** Settles when its shell exits, which children left in the background may outlive. */
  exited: Promise<number | null>;
  /** Settles when nothing of it runs any more, with the shell's status, or null if it was stopped. */
  ended: Promise<number | null>;
  /** Once its shell has exited: whether children go on. If not, it has ended. */
  leftChildren(): Promise<boolean>;
  /** The output since the last call. */
  take(): string;
  /** The file that holds all of its output, if one does. */
  saved(): string | undefined;
  /** For how long its output has stood at an unfinished line, as at a prompt. */
  msAtPrompt(): number;
  stop(): Promise<void>;
}

export async function startCommand(launch: Launch, options: OutputOptions): Promise<Command> {
  const output = createOutput(options);
  let promptedAt: number | undefined;
  const tree = await startProcess(launch, (chunk) => {
    if (chunk.length > 0) promptedAt = chunk.at(-1) === 0x0a ? undefined : Date.now();
    output.write(chunk);
  });
  const stopping = new AbortController();

  async function follow(): Promise<number | null> {
    const { signal } = stopping;
    await waitFor(tree.exited, Infinity, signal);
    // Nothing tells a process when its grandchildren end.
    for (let pause = 5; !signal.aborted && tree.isAlive(); pause = Math.min(2 * pause, MAX_POLL_MS)) {
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
    const exit = signal.aborted ? null : await tree.exited;
    await tree.end();
    output.end();
    return exit;
  }

  const ended = follow();
  return {
    exited: tree.exited,
    ended,
    take: output.take,
    saved: output.saved,
    write: tree.write,
    statuses: tree.statuses,
    msAtPrompt: () => Date.now() - (promptedAt ?? Date.now()),
    async release(): Promise<number | undefined> {
      const group = await tree.release();
      stopping.abort();
      return group;
    },
    async leftChildren(): Promise<boolean> {
      if ((await waitFor(ended, LINGER_MS)) === "timeout" && !stopping.signal.aborted && tree.isAlive()) return true;
      await ended;
      return false;
    },
    async stop(): Promise<void> {
      stopping.abort();
      await ended;
    },
  };
}

/** Waits for a promise, but not past a time or an abort. */
export function waitFor(
  promise: Promise<unknown>,
  ms: number,
  signal?: AbortSignal,
): Promise<"done" | "timeout" | "aborted"> {
  if (signal?.aborted) return Promise.resolve("aborted");
  return new Promise((resolve) => {
    const timer = setTimeout(() => settle("timeout"), Math.min(ms, MAX_TIMER_MS));
    const onAbort = (): void => settle("aborted");
    function settle(how: "done" | "timeout" | "aborted"): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      resolve(how);
    }
    signal?.addEventListener("abort", onAbort);
    void promise.then(() => settle("done"));
  });
}
