import type { Undone } from "./changes.ts";
import type { Entry, Prompt } from "./entries.ts";
import type { Delta, Effort, Usage } from "./model.ts";
import type { ApprovalHandler, Mode } from "./permissions.ts";
import type { PlanStep, Strategy } from "./plan.ts";
import type { Result, Status } from "./result.ts";

/** Travels beside the journal and is not stored. */
export type LiveEvent =
  | ({ type: "delta" } & Delta)
  /** Output of a running call, or with the id `user` of a check or a `!` command. `nested` is a line on a sub-agent. */
  | { type: "progress"; call: string; text: string; nested?: boolean }
  | { type: "checking"; command: string }
  | { type: "compacting" }
  /** A hook of Claude Code's has held up the run for a while, or has then ended. */
  | { type: "hook"; id: string; event: string; command: string; message?: string; running: boolean }
  /** A server that listens on `port` in the sandbox can be opened at `url`. */
  | { type: "server"; port: number; url: string }
  | { type: "warning"; text: string };

export type Event = Entry | LiveEvent;

export interface Overview {
  model: string;
  mode: Mode;
  strategy: Strategy;
  /** Absent when the model's own default holds. */
  effort?: Effort;
  plan: PlanStep[];
  cwd: string;
  workspace: string;
  context: Omit<ContextUse, "parts">;
  steps: number;
  usage: Usage;
  cost: number | null;
  /** Working time, without the waits for a person. */
  elapsedMs: number;
  /** Whether a run without a prompt has something to go on with: a pause, a crash, an interrupt. */
  unfinished: boolean;
  /** The condition that `/goal` has set, until it is met. */
  goal?: string;
}

/** In tokens. */
export interface ContextUse {
  used: number;
  window: number;
  compactAt: number;
  parts: { label: string; tokens: number }[];
}

/** A memory that the model suggests keeping. */
export interface Proposal {
  text: string;
  kind: "semantic" | "episodic" | "procedural";
  evidence?: string;
  source: string;
  /** The session had read content from outside. */
  outside: boolean;
}

export interface Permissions {
  allow: string[];
  deny: string[];
  /** Why commands run without a sandbox. Absent when they have one. */
  noSandbox?: string;
}

/** A command that the model left running in the background. */
export interface BackgroundJob {
  id: number;
  command: string;
  running: boolean;
  /** Once it has ended, though a daemon that it started may keep it `running`. Null if it was stopped. */
  exit?: number | null;
  /** It exited with 0, though a part of its pipeline failed. */
  hidesFailure?: boolean;
  /** The end of its output, redacted. */
  recentOutput: string;
}

/** What a front end sends again and again, until the user or the model ends that. */
export interface RepeatedPrompt {
  /** The `job` tool takes it. */
  id: string;
  text: string;
  /** The interval, such as `5m`. */
  every: string;
  stop(): void;
}

/** What a front end drives. Methods other than `run` throw a `UsageError` for what cannot be done. */
export interface Session {
  id: string;
  /** The entries of the conversation as it stands, without those that were rewound. */
  history(): readonly Entry[];
  overview(): Overview;
  permissions(): Promise<Permissions>;
  subscribe(listener: (event: Event) => void): () => void;
  /** Works until the model answers or something stops it. Without a person, what needs one pauses the run. */
  run(prompt: Prompt | undefined, approver: ApprovalHandler | undefined, signal?: AbortSignal): Promise<Result>;
  /** Hands a prompt to the current run, for its next step. It shows up as a `prompt` entry. */
  steer(prompt: Prompt): void;
  /** Takes back the steering prompts that no step has used. */
  unsteer(): Prompt[];
  /** Stops the current run or `shell` command. */
  interrupt(): void;
  /** The same, but only if sub-agents work in the background and can go on without that. Says whether it did. */
  interruptTurn(): boolean;
  /** Whether the run only waits for such sub-agents, so that `shell` may be called. */
  onlyWaits(): boolean;
  /** These four may be called during a run, and hold from the next call or request. */
  setEffort(effort: Effort): void;
  setMode(mode: Mode): void;
  setStrategy(strategy: Strategy): void;
  setModel(model: string): Promise<void>;
  clearGoal(): void;
  /** Gives the session a name to be listed and found by. */
  rename(name: string): void;
  /** Those that were started since the session was opened. */
  jobs(): BackgroundJob[];
  stopJob(id: number): Promise<void>;
  /** Runs the user's own command, outside the gate. It shows up as a `shell` entry. */
  shell(command: string): Promise<void>;
  /** Puts back the files changed since entry `to`; by default, by the last prompt, or by an undo after it. */
  undo(options?: {
    to?: number;
    force?: boolean;
    git?: boolean;
    paths?: string[];
    keepCheckedOut?: boolean;
  }): Promise<Undone>;
  /** Drops the conversation from the prompt entry `to` onward. Files are left alone. `clears` drops its name too. */
  rewind(to: number, clears?: true): void;
  context(): ContextUse;
  /** Summarises all but the last step now, giving most room to `focus`. */
  compact(focus?: string): Promise<void>;
  /** Takes a wrong claim out of the context and the notes, and says what came of that. */
  retract(claim: string, correction: string): Promise<string>;
  reflect(): Promise<Proposal[]>;
  /**
   * A unified diff of all that the agent has changed. `written` leaves out what only a pull, merge or switch did.
   * `last` does too, and starts at the last prompt that changed a file.
   */
  diff(only?: "written" | "last"): Promise<string>;
  notes(): string;
  /** Ends background jobs and gives up the lock. A session that never had a prompt leaves nothing behind. */
  close(): Promise<void>;
}

export interface SessionSummary {
  id: string;
  /** The start of the first prompt. */
  title: string;
  /** What the user has named it. */
  name?: string;
  /** The git branch on which its last run in the terminal ended. */
  branch?: string;
  /** It is a review's, so `--continue` and the picker pass over it. */
  review?: true;
  cwd: string;
  workspace: string;
  model: string;
  /** `running` or `idle` while a live process holds it; `crashed` when it stopped without recording an end. */
  status: Status | "running" | "idle" | "crashed" | "damaged";
  steps: number;
  cost_usd: number | null;
  created_at: string;
  updated_at: string;
}
