import type { Guards, Settings } from "../config/settings/settings.ts";
import type { AgentKind } from "../context/agents.ts";
import type { Skill } from "../context/skills/skills.ts";
import type { FileVersion } from "../core/changes.ts";
import type { Decision } from "../core/entries.ts";
import type { Check, Options } from "../core/options.ts";
import type { Answer, Pending } from "../core/permissions.ts";
import type { Session } from "../core/session.ts";
import type { FileWrite } from "../core/tool.ts";
import type { Memories } from "../memory/memory.ts";
import type { McpHost } from "../tools/mcp/host.ts";
import type { JobSpec } from "../workspace/commands/shell-types.ts";

/** A session, with what only our own front ends need of it. */
export interface OpenSession extends Session {
  readonly settings: Settings;
  /** They hold from the next call, for sub-agents too. */
  replaceGuards(guards: Guards): void;
  skills(): Skill[];
  subAgents(): AgentKind[];
  reloadSkills(): Promise<void>;
  /** Holds for this session, as the setting of that name does. */
  askInPlanMode(): void;
  /** Saves an allow rule for this project, as an "always" does. */
  allowAlways(rule: string): Promise<void>;
  listRunningJobs(): JobSpec[];
  /** Starts another session's job here, as it was started there. */
  restartJob(spec: JobSpec): Promise<void>;
  /** Moves what the model waits for to the background: sub-agents, or else commands. */
  detach(): void;
  /** The sub-agents in the background that have yet to report. */
  listBackgroundAgents(): { id: string; kind: string; task: string }[];
  stopBackgroundAgent(id: string): Promise<void>;
  /** Tells a model that has answered of the jobs that have ended since. Says whether a run now has that to go on from. */
  reportEndedJobs(): boolean;
  /** Gives the function that stops the watching. */
  onJobEnd(watcher: () => void): () => void;
  /** Writes the conversation as Claude Code's scripts read it, and gives the file. */
  updateTranscript(): Promise<string>;
  /** Lets the model know, with its next request, what a review outside this conversation has found. */
  reportReview(findings: string[]): void;
  /** Tells the Notification hooks that the session waits for a prompt. */
  notifyIdle(): void;
  /** Asks the model about the session, which does not hear of it. It may be called during a run. */
  askAside(question: string, signal: AbortSignal): Promise<string>;
  readonly mcp: McpHost;
  readonly memories: Memories;
  options(): Options;
  /** Whether a run without a prompt would have one to go on from. */
  hasPrompt(): boolean;
  /** Whether a call has yet to end, or a sub-agent to report. */
  hasOpenWork(): boolean;
  redact(text: string): string;
  /** The calls that wait for a person. */
  pending(): Pending[];
  /** Records an answer to one of them, for the next run to act on. */
  answer(call: string, answer: Answer): void;
  /** Those of these tools that the session lacks, once its MCP servers are up. */
  missingTools(names: string[]): Promise<string[]>;
  /** What the gate would do with a shell command. */
  judgeCommand(command: string): Promise<Decision>;
  /** What the gate would do if the model read this file, named by its absolute path. */
  judgeRead(file: string): Promise<Decision>;
  /** The checks that the user named, or else the project's usual test command. */
  checks(): Check[];
  /** Runs a command where a check would run, and records nothing. */
  runCheck(check: Check): Promise<{ passed: boolean; output: string }>;
  /** What this open call would write, if it writes one file. */
  plannedWrite(call: string): Promise<FileWrite | undefined>;
  content(version: FileVersion): Promise<Buffer>;
  /** The entry before which to undo, to get back to how the files were after this step. */
  entryAfterStep(step: number): number;
}
