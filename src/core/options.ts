import type { Effort } from "./model.ts";
import type { Mode } from "./permissions.ts";
import type { Strategy } from "./plan.ts";

export const TOOL_LOADINGS = ["auto", "all", "search", "code"] as const;
export type ToolLoading = (typeof TOOL_LOADINGS)[number];

export interface Budget {
  steps?: number;
  tokens?: number;
  /** USD. */
  cost?: number;
  /** Seconds. */
  time?: number;
}

export interface Check {
  command: string;
  /** Relative to the workspace. Absent for the working directory. */
  folder?: string;
}

/** The run flags, in camel case. What is left out comes from the stored session or the settings. */
export interface Flags {
  cwd?: string;
  /** `provider/id`. */
  model?: string;
  baseUrl?: string;
  mode?: Mode;
  allow?: string[];
  deny?: string[];
  maxSteps?: number;
  maxTokens?: number;
  /** USD. */
  maxCost?: number;
  /** Seconds. */
  maxTime?: number;
  verify?: string[];
  /** A JSON Schema, or the name of a file that holds one. */
  schema?: string | object;
  contextWindow?: number;
  toolLoading?: ToolLoading;
  effort?: Effort;
  strategy?: Strategy;
  candidates?: number;
  trust?: boolean;
  unattended?: boolean;
  sandbox?: "builtin" | "external";
  keepJobs?: boolean;
  addDir?: string[];
  instructions?: string[];
}

/** What a session keeps across resumes until a flag replaces it. Settings files are read afresh each time. */
export interface Options {
  cwd: string;
  workspace: string;
  /** `provider/id`. */
  model: string;
  baseUrl?: string;
  mode: Mode;
  allow: string[];
  deny: string[];
  budget: Budget;
  /** Absent when the settings decide. */
  verify?: string[];
  schema?: unknown;
  contextWindow?: number;
  toolLoading?: ToolLoading;
  effort?: Effort;
  /** What the session goes back to, while a slash command has its own model or effort. */
  beforeCommand?: Pick<Options, "model" | "baseUrl" | "contextWindow" | "effort">;
  strategy?: Strategy;
  candidates?: number;
  unattended?: boolean;
  /** The machine is disposable, so commands need no sandbox of the agent's. */
  sandbox?: "external";
  keepJobs?: boolean;
  /** Real paths. */
  addedDirs?: string[];
  /** Those of `addedDirs` that only the settings name. They go when the settings, or the trust in them, do. */
  configuredDirs?: string[];
  /** Added to the system prompt. */
  instructions?: string[];
  /** How the project stood when the session became unattended, before the model could change that. */
  atStart?: { test?: Check; remotes: Record<string, string> };
  /** The workspace is the one that was there, so the changes recorded so far hold for it. */
  movedFrom?: string;
  /** The workspace is a task's worktree. The settings are those of `origin`, and git may move only `branch`. */
  task?: { origin: string; branch: string };
  /** The session is a review's, and no conversation that a user would go on with. */
  review?: true;
  /** Only in the terminal session: whether plan mode asks about a call that shows no change, where it would refuse. */
  askInPlanMode?: boolean;
  /** The digest of the project settings that `--trust` accepted. */
  trusted?: string;
  /** The checks are the project's, and so hold only while it is trusted. */
  projectChecks?: true;
}
