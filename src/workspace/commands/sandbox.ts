import type { Launch } from "./process.ts";

/** One command, made ready to run inside the sandbox. */
export interface Confined {
  launch: Launch;
  /**
   * Call it at each look at the command, with the new output. It takes back what the command should not have
   * created, and gives what the model should know about the sandbox's part in the result.
   */
  review(output: string, exit: number | null): string[];
  /** Whether this is all the output of a sandbox that never got to run the command, and is worth another try. */
  isFalseStart(output: string): boolean;
  /** The addresses that the proxy has refused since the last look, in the form of `hosts` entries. */
  refusedHosts(): string[];
}

export interface Sandbox {
  /** Why no sandbox works here, with the way out; undefined when one does. Probes once, lazily. */
  problem(): Promise<string | undefined>;
  /** Whether one works, as far as is known without a probe. */
  isLikely(): boolean;
  /** Throws a `ToolError` when there is a problem. */
  confine(launch: Launch): Promise<Confined>;
  /** Call it before a command outside that may fetch, while nothing runs inside, and what it gives after that. */
  watchFetch(): Promise<(() => void) | undefined>;
  /** Makes the servers that listen inside reachable on the host's loopback, and forgets those that have gone. */
  exposeServers(): Promise<void>;
  /** With `keepJobs`, what still runs inside outlives the agent. */
  close(options?: { keepJobs?: boolean }): Promise<void>;
}
