import type { ClaudeHook } from "../config/importers/claude-hooks.ts";
import type { Settings } from "../config/settings/settings.ts";
import type { AgentKind } from "../context/agents.ts";
import type { Extensions } from "../context/extensions.ts";
import type { Notes } from "../context/session-notes.ts";
import type { Skill } from "../context/skills/skills.ts";
import type { ContextWindow } from "../context/window.ts";
import type { EntryOf, Prompt } from "../core/entries.ts";
import type { Variables } from "../core/environment.ts";
import type { Model, Models } from "../core/model.ts";
import type { Options } from "../core/options.ts";
import type { Outcome } from "../core/outcome.ts";
import type { ApprovalHandler } from "../core/permissions.ts";
import type { KeptJob, RunOutcome } from "../core/result.ts";
import type { Role } from "../core/role.ts";
import type { RepeatedPrompt } from "../core/session.ts";
import type { DetachableWork, Tool } from "../core/tool.ts";
import type { Policy } from "../guardrails/policy.ts";
import type { Memories } from "../memory/memory.ts";
import type { Activity } from "../state/activity.ts";
import type { Journal } from "../state/journal.ts";
import type { Ledger } from "../state/ledger.ts";
import type { McpHost } from "../tools/mcp/host.ts";
import type { Shell } from "../workspace/commands/shell-types.ts";
import type { Snapshots } from "../workspace/snapshots/snapshots.ts";

/** What one agent is made of. It is built once: what changes is in the journal, but for rules and hooks. */
export interface Agent {
  readonly role: Role;
  /** Its rules and hooks may be replaced, so look them up when they are needed. */
  readonly settings: Settings;
  readonly journal: Journal;
  readonly redact: (text: string) => string;
  readonly models: AgentModels;
  readonly window: ContextWindow;
  readonly notes: Notes;
  readonly memories: Memories;
  readonly tools: Toolbox;
  readonly workspace: Workspace;
  readonly guard: Guard;
  readonly hooks: Hooks;
  readonly loops: () => RepeatedPrompt[];
  /** Builds a sub-agent on this journal, whose options say where it works. */
  readonly spawn: (journal: Journal, role: Role) => OpenAgent;
}

export interface OpenAgent {
  agent: Agent;
  /** Ends every process that it has started. */
  close(): Promise<void>;
}

export type ModelUser = Pick<AgentKind, "name" | "model" | "source"> | Skill;

export interface AgentModels extends Models {
  /** What takes over when the current model fails, if there is one that can. */
  fallback(): { model: Model; options: Options } | undefined;
  /** What decides a hook of type `prompt`, which may name a model. */
  forHook(name: string | undefined): Model;
  /** How the options of a kind of sub-agent, or of a slash command, differ from this agent's. */
  optionsFor(user: ModelUser): Partial<Options>;
}

export interface Toolbox {
  /** Ours, and those that an embedding program brought. */
  readonly builtIn: readonly Tool[];
  readonly extensions: Extensions;
  readonly mcp: McpHost;
  fromMcp(): Tool[];
  /** Any tool can be called by its name, whether or not its definition was sent. */
  find(name: string): Tool | undefined;
  /** Waits for the MCP servers to come up, the first time that it is called. */
  ready(signal: AbortSignal): Promise<void>;
  /** The errors that edits have brought, and that a language server found too late for any result. */
  reportLateErrors(signal: AbortSignal): Promise<string[]>;
}

/** The means to work in a folder. Sub-agents share their parent's; a candidate has its own. */
export interface Workspace {
  readonly shell: Shell;
  readonly snapshots: Snapshots;
  readonly activity: Activity;
  /** The changes that all the agents which share it have recorded, in order. */
  recorded(): Ledger["changes"];
  /** What commands inherit. */
  readonly variables: Variables;
  /** Sets more of them, for as long as the session is open. */
  addVariables(variables: Record<string, string>): void;
  /** Where output that is too long for the model is saved. */
  readonly outputDir: string;
  /** Lets the background jobs outlive the agent. */
  keepJobs(): Promise<KeptJob[]>;
}

export interface Guard {
  /** What may run just now. */
  policy(): Policy;
  /** Records a grant where it holds for the whole session, sub-agents included. */
  grant(granted: Pick<EntryOf<"grant">, "rules" | "generated">): void;
  /** Keeps rules for later sessions in this workspace. */
  saveRules(rules: string[]): Promise<void>;
  /** Takes up what other sessions have saved since, and says whether there was any. */
  readNewRules(): Promise<boolean>;
}

export interface Investigation {
  system: string;
  prompt: string;
  model?: string;
}

/** The hooks that were written for Claude Code. */
export interface Hooks {
  /** Those that hold just now. */
  list(): ClaudeHook[];
  /** The session's id, for a sub-agent too. */
  readonly session: string;
  /** The session began with `/clear`. */
  readonly afterClear?: boolean;
  /** Those that run once, and have since the session was opened. */
  readonly spent: Set<ClaudeHook>;
  /** What async hooks have said, and the session's model has yet to hear. */
  readonly late: string[];
  /** Has a sub-agent answer a hook's question. */
  investigate(signal: AbortSignal, question: Investigation): Promise<{ text: string } | { problem: string }>;
}

/** Of those that the model waits for, and again of those in the background. */
export const AGENTS_AT_ONCE = 12;

/** The sub-agents that work while the model goes on, during one run. */
export interface BackgroundAgents {
  /** Starts the sub-agents that are due. */
  start(): void;
  /** The same, and gives the model the reports that are ready. */
  update(): void;
  areWorking(): boolean;
  /** Resolves when one has ended or been stopped, or on `wake`. */
  waitForOne(): Promise<void>;
  wake(): void;
  /** Gives the work's outcome, or undefined on `detach`. From then on it is one of these, and outlives `turn`. */
  runDetachable(callId: string, turn: AbortSignal, work: DetachableWork): Promise<Outcome | undefined>;
  /** Says whether the model was waiting for any. */
  detach(): boolean;
  /** For good. Its report says so. */
  stopOne(callId: string): Promise<void>;
  stop(): Promise<void>;
}

/** What the session's own agent does about them. */
export interface Waiting {
  /** Resolves when one has ended or a prompt has come, and the user's own command is over. */
  waitForOne(): Promise<void>;
  /** Stops the user's command, or else the model's turn if sub-agents work beside it. Says whether it did. */
  interruptTurn(): boolean;
  /** After an interrupt. Says whether a prompt came, and so a new turn began, while they were still working. */
  waitForPrompt(): Promise<boolean>;
  /** Whether nothing works but the sub-agents. */
  isIdle(): boolean;
  /** Only while `isIdle`. The loop takes no step until the work is done. */
  meanwhile(work: (signal: AbortSignal) => Promise<void>): Promise<void>;
}

/** One run of the loop. */
export interface Run {
  signal: AbortSignal;
  /** Absent when nobody is there to ask, so that a question pauses the run. */
  approver: ApprovalHandler | undefined;
  /** Prompts that wait for the next step. */
  steering: Prompt[];
  /** Paths that calls have used, whose folders may hold instructions that the model has yet to see. */
  touched: Set<string>;
  /** The hash of each watched file, as of its size and times. */
  stamps: Map<string, { stamp: string; hash: string }>;
  /** Why a hook has told the run to end. */
  stoppedByHook?: string;
  /** Only the session's own agent has them. */
  background?: BackgroundAgents;
  waiting?: Waiting;
  /** Has the last word on how the run ends, before that is recorded. */
  review?(ending: RunOutcome): RunOutcome;
}

export const newRun = (signal: AbortSignal, approver: ApprovalHandler | undefined, steering: Prompt[] = []): Run => ({
  signal,
  approver,
  steering,
  touched: new Set(),
  stamps: new Map(),
});
