// A command that the shell has started, and what callers are told of it.

import type { Command } from "./command.ts";
import { ranNoTests } from "./no-tests.ts";
import type { Confined } from "./sandbox.ts";
import type { CommandResult, CommandSpec, Job } from "./shell-types.ts";
import type { Watched } from "./statuses.ts";

export interface Run {
  spec: CommandSpec;
  command: Command;
  confined?: Confined;
  watched?: Watched;
  condense?(output: string, saved: string | undefined, succeeded: boolean): string;
  log: string;
  progress?(text: string): void;
  timedOut: boolean;
  /** Undefined until all of it has ended. */
  exit?: number | null;
  /** A job's status, once its shell has exited and left something behind, such as a build tool's daemon. */
  shellExit?: number;
  /** Settles when there is a status that the model has yet to see. */
  finished?: Promise<unknown>;
  job?: number;
  recentOutput?: string;
}

export const describe = ({ job = 0, spec, exit, shellExit, recentOutput = "", watched, command }: Run): Job => ({
  readParts: () => watched?.read(command.statuses(), shellExit ?? exit ?? null),
  exit: shellExit ?? exit,
  recentOutput,
  id: job,
  command: spec.command,
  sandboxed: spec.sandboxed,
  spec,
  running: exit === undefined,
});

export function report(run: Run, exit: number | null = run.exit ?? null): CommandResult {
  const taken = run.command.take();
  const output = run.spec.tty ? taken.replace(/\r+\n/g, "\n") : taken;
  const [parts, saved] = [run.watched?.read(run.command.statuses(), exit), run.command.saved()];
  // A job's output comes in pieces.
  if (parts?.test?.exit === 0 && run.job === undefined && ranNoTests(output, !run.spec.command.includes("|")))
    parts.test.ranNone = true;
  return {
    ...parts,
    output: run.condense?.(output, exit === null ? undefined : saved, exit === 0 && !parts?.failedPart) ?? output,
    saved,
    exit,
    timedOut: run.timedOut,
    job: run.job,
    running: run.exit === undefined,
    notes: run.confined?.review(output, exit === 0 ? (parts?.failedPart?.exit ?? 0) : exit) ?? [],
    blocked: run.confined?.refusedHosts() ?? [],
  };
}
