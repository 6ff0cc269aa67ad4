import type { Entry } from "../../core/entries.ts";
import type { Part } from "../../core/messages.ts";
import type { Effort, Price } from "../../core/model.ts";
import type { RepeatedPrompt, Session, SessionSummary } from "../../core/session.ts";
import type { Memories, Memory } from "../../memory/memory.ts";
import type { Merge, MergeRequest } from "../../tasks/merge.ts";
import type { Review, ReviewRequest } from "../../tasks/review/review.ts";
import type { TaskSummary } from "../../tasks/status.ts";
import type { McpHost } from "../../tools/mcp/host.ts";
import type { FileMention } from "../mentions.ts";
import type { StatusCommand } from "./status-line.ts";

/** All that the terminal needs from the rest of the program, apart from the session itself. */
export interface Host {
  cwd: string;
  version: string;
  /** `$AGENT_HOME`, where the prompt history is kept. */
  home: string;
  redact(text: string): string;
  /** Present when the project's settings await trust. It is decided before a session opens. */
  trust?: TrustQuestion;
  /** The same for the session that `open` would give, if it is where the program started and the settings have changed. */
  findNewTrust(id?: string): Promise<TrustQuestion | undefined>;
  /** A stored session, or a new one that is set up like the last. Throws a `UsageError` for one that is locked or unknown. */
  open(id?: string): Promise<Session>;
  /** How to open the open session again, once it is closed, with one more folder. Throws for one that cannot be added. */
  withFolder(name: string): Promise<{ folder: string; open(): Promise<Session> }>;
  /** The same, with the settings as they are now, and with what they need trust for. */
  withNewSettings(): Promise<{ trust?: TrustQuestion; open(): Promise<Session> }>;
  /** Hands the open session the rules and hooks that are on disk now. `ask` gets what they need trust for. */
  updateSettings(ask?: (question: TrustQuestion) => Promise<void>): Promise<SettingsChange>;
  /** Whether a call of the open session waits for a person. */
  isWaiting(): boolean;
  /** Whether it has calls with no result, or sub-agents that have yet to report. */
  hasOpenWork(): boolean;
  /** Stores a copy of the open session under this name, and gives its id. */
  branchSession(name: string): string;
  /** The user's and the project's instruction files that exist, without the rules. */
  instructionFiles(): string[];
  /** This workspace's, newest first. */
  sessions(): Promise<SessionSummary[]>;
  /** Whether this is the id of a stored session, in any workspace, or the start of one. */
  hasSession(id: string): boolean;
  /** All that the user and the model said in a stored session. */
  readSaid(id: string): string;
  /** What the user has named a stored session. */
  readName(id: string): string | undefined;
  tasks(): Promise<Tasks>;
  /** The models as seen by the open session. */
  models(): Models;
  /** Present when the session, new or stored, would start with a model that lacks its key. */
  firstRun(id?: string): Promise<FirstRun | undefined>;
  /** These three are valid once a session is open. */
  mcp(): McpHost;
  memories(): Memories;
  skills(): { name: string; description: string; argumentHint?: string; source: string }[];
  /** Looks again for skills and commands, which may have been added since the session opened. */
  reloadSkills(): Promise<void>;
  /** Starts, in the open session, the jobs that were running in the one before it. */
  restartJobs(): Promise<void>;
  /** Turns on the setting `ask_in_plan_mode`, now and for later sessions. */
  askInPlanMode(): Promise<void>;
  /** Makes the session's model or effort that of new ones, and gives it. */
  saveDefault(name: "model" | "effort"): Promise<string>;
  /** Moves what the model waits for to the background: sub-agents, or else commands. */
  detach(): void;
  /** The sub-agents in the background that have yet to report. */
  listBackgroundAgents(): { id: string; kind: string; task: string }[];
  stopBackgroundAgent(id: string): Promise<void>;
  /** Tells a model that has answered of the jobs that have ended since, and says whether there were any. */
  reportEndedJobs(): boolean;
  /** Watches the open session's jobs, and gives the function that stops that. */
  onJobEnd(watcher: () => void): () => void;
  /** Lets the model of this and later sessions see and end the loops. */
  shareLoops(list: () => RepeatedPrompt[]): void;
  /** Lets the model know what a review has found. */
  reportReview(findings: string[]): void;
  /** Tells the Notification hooks that the session waits for a prompt. */
  notifyIdle(): void;
  /** Asks the model about the session, outside its conversation. */
  askAside(question: string, signal: AbortSignal): Promise<string>;
  subAgents(): { name: string; description: string }[];
  /** Turns a procedure into a skill of the project, and gives its file. */
  saveSkill(memory: Memory): Promise<string>;
  /** The paths that `@` completes. */
  files(): Promise<string[]>;
  /** A file or image named with `@`. Throws with a readable message. */
  attach(file: FileMention): Promise<Part[]>;
  /** Drafts AGENTS.md, unless the project has instructions already. */
  init(): Promise<{ path: string; created: boolean; message: string }>;
  /** The rows of `agent doctor`. */
  doctor(): Promise<[name: string, text: string][]>;
  /** Saves an allow rule for this project, as an "always" does. */
  allowAlways(rule: string): Promise<void>;
  /** The rules that always ask. */
  askRules(): string[];
  statusCommand(): StatusCommand | undefined;
  branch(): string | undefined;
  /** All that is uncommitted in the workspace, whoever changed it. */
  diffUncommitted(): Promise<string>;
  /** Whether to ring when the session waits for a person. */
  notify(): boolean;
  /** Whether the settings ask for Vim's keys. */
  prefersVim(): boolean;
}

export interface TrustQuestion {
  enables: string[];
  /** How many more there are, which the user has trusted before. */
  unchanged: number;
  decide(trusted: boolean): void;
}

/** Each thing is given once. */
export interface SettingsChange {
  /** Other deny rules, ask rules or hooks hold now. */
  isTaken?: boolean;
  /** The deny and ask rules that no longer do. */
  lifted?: string[];
  /** What the rest of the change waits for. */
  left?: "trust" | "reload";
  warnings: string[];
}

/** The background tasks of the open session's repository, and its review. New ones are set up like that session. */
export interface Tasks {
  /** The oldest first. A task that has not changed is the same object as last time. */
  list(): TaskSummary[];
  start(prompt: string): Promise<{ id: string; base: string; warnings: string[] }>;
  /** Steers a task, or sets it going again. */
  send(id: string, prompt: string): Promise<void>;
  /** Says whether it was running. */
  stop(id: string): Promise<boolean>;
  diff(id: string): Promise<string>;
  /** The commit message that a merge would use. */
  draftMessage(id: string): Promise<string>;
  merge(request: Omit<MergeRequest, "workspace">): Promise<Merge>;
  drop(id: string, force: boolean): Promise<void>;
  /** Gives a function that reads what its journal has gained. */
  follow(id: string): () => Entry[];
  review(request: Omit<ReviewRequest, "flags">): Promise<Review & { summary: string }>;
}

/** A provider that takes a key. */
export interface Account {
  provider: string;
  variable: string;
  hasKey: boolean;
}

/** `name` is `provider/id`. What is not known is absent. */
export interface ListedModel {
  name: string;
  window?: number;
  price?: Price;
}

export interface Models {
  /** Those that can be named without asking a server. */
  known(): ListedModel[];
  /** The providers in use whose models only their servers know. */
  unlisted(): string[];
  /** Throws if the server cannot be reached or refuses the key. */
  served(provider: string): Promise<ListedModel[]>;
  /** The level that the session's model gets when this one is wanted. */
  chooseEffort(wanted: Effort): Effort | undefined;
  accounts(): Account[];
  saveKey(provider: string, key: string): void;
}

export interface FirstRun {
  /** The model that was asked for, and the variable that its key is missing from. */
  wanted: { model: string; variable: string };
  models: Models;
  /** Where the servers that people run on their own machine would be, by provider. */
  localAddresses(): Record<string, string>;
  /** Makes it the model of this process's sessions, and says whether it was saved for later ones too. */
  choose(model: string): Promise<boolean>;
}

export interface Start {
  prompt?: string;
  /** A session's id, or what the picker starts by searching for. */
  resume?: string | { search: string };
}
