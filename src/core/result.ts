import type { Usage } from "./model.ts";
import type { Pending } from "./permissions.ts";
import type { PlanStep } from "./plan.ts";

export type Status = "completed" | "failed" | "paused" | "incomplete" | "unverified" | "interrupted";

export type Limit = "steps" | "tokens" | "cost" | "time";

export type Reason = Limit | "loop" | "plan" | "check_changed" | "goal";

export const isLimit = (reason: Reason | null | undefined): reason is Limit =>
  ["steps", "tokens", "cost", "time"].includes(reason ?? "");

export interface Refusal {
  tool: string;
  input: Record<string, unknown>;
  why: string;
}

/** A background job that has outlived the agent. `pid` leads its process group, and `log` gets its further output. */
export interface KeptJob {
  id: number;
  command: string;
  pid: number | null;
  log: string;
}

/** How one run of the loop ended. */
export interface RunOutcome {
  status: Status;
  reason?: Reason;
  /** What went wrong, for `failed` and for a goal that is not met. */
  error?: string;
}

/** A call of a replay whose result differs from the recorded one. */
export interface Divergence {
  step: string;
  tool: string;
  diff: string;
}

/** The object that scripts read, hence its snake_case. */
export interface Result {
  type: "result";
  session: string;
  status: Status;
  reason: Reason | null;
  answer: string;
  steps: number;
  usage: Usage;
  cost_usd: number | null;
  changed_files: string[];
  checks: { command: string; passed: boolean }[];
  /** Those of the checks' own files that the run changed or removed. */
  changed_check_files: string[];
  refused: Refusal[];
  pending: Pending[];
  /** For a reviewer, from the journal alone: what changed, what was checked, refused and assumed. */
  receipt: string;
  /** The last test command that the model ran. `exit` is null if it did not finish. */
  last_test?: { command: string; exit: number | null };
  /** With `--keep-jobs`. */
  jobs?: KeptJob[];
  /** For a person: why it stopped, what was done, what is left or unchecked. Empty when there is nothing to add. */
  summary: string;
  error?: string;
  output?: unknown;
  /** When there is a plan: all of it, and the ids of the steps that are not done. */
  plan?: PlanStep[];
  open_steps?: string[];
  /** In a replay. */
  divergences?: Divergence[];
  /** When there were several, the best first. */
  candidates?: { number: number; rounds: number; passed: boolean; lines: number; files: string[] }[];
}
