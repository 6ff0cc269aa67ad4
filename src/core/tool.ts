import type * as z from "zod/mini";
import type { ToolLoading } from "./options.ts";
import type { Outcome } from "./outcome.ts";
import type { ApprovalHandler } from "./permissions.ts";
import type { Strategy } from "./plan.ts";
import type { RunOutcome } from "./result.ts";

/** One file of a change to several. `before` is absent for a new file, and `after` for a deleted one. */
export interface FileWrite {
  path: string;
  before?: Buffer;
  after?: Buffer;
}

export interface CommandEffect {
  kind: "command";
  command: string;
  leaveSandbox: boolean;
  /** Absent for the working directory. */
  cwd?: string;
  /** What it must reach from inside the sandbox. */
  hosts?: string[];
}

/** All that the gate needs to know about a call. Paths are absolute; the gate resolves their links. */
export type Effect =
  /** The agent's own bookkeeping. */
  | { kind: "none" }
  /** A file, or a folder and what is under it. */
  | { kind: "read"; path: string }
  /** `before` is absent for a new file. */
  | { kind: "write"; path: string; before?: Buffer; after: Buffer }
  /** Several files, all or none. */
  | { kind: "writes"; files: FileWrite[] }
  /** Several files, whose versions are in the snapshot store already. */
  | { kind: "patch"; paths: string[] }
  /** A plan whose scope needs a person's approval. */
  | { kind: "plan" }
  /** A change to long-term memory. */
  | { kind: "memory" }
  | CommandEffect
  /** Text for a running job. */
  | { kind: "input"; text: string; sandboxed: boolean }
  | { kind: "network"; url: string }
  /** A request to the MCP server at `address`. `readOnly` only where the server's entry says to trust its hints. */
  | { kind: "mcp"; address: string; readOnly: boolean }
  /** A tool that the embedding program brought. Only its own word says that it is `readOnly`. */
  | { kind: "custom"; readOnly: boolean }
  /** A person's answer is the call's result, so `run` is never reached. */
  | { kind: "question"; text: string; options: string[]; multiple?: boolean };

export interface PrepareContext {
  cwd: string;
  workspace: string;
  /** What `~` stands for. */
  home: string;
  /** The absolute path that a name from the model stands for. A name under /tmp leads where commands find it. */
  locate(name: string): string;
  /** The hash of this real path's bytes when the model last read or wrote it. */
  seen(path: string): string | undefined;
  /** Whether the model has read that file only in part. */
  isPartlyRead(path: string): boolean;
  /** The bytes that an earlier call of the same reply will have put at this real path, if it has yet to run. */
  planned(path: string): Buffer | undefined;
}

export interface RunContext {
  callId: string;
  /** When the call first started, which a resume does not change. */
  startedAt: number;
  /** The bytes that a result may have before it is clipped. Infinite for a script, which is given `data`. */
  room: number;
  /** Aborts on an interrupt, at the time budget and at the action's timeout. */
  signal: AbortSignal;
  /** Whether a command is to run inside the sandbox. */
  sandboxed: boolean;
  /** For a command's environment. */
  variables?: Record<string, string>;
  /** Nobody will be asked about anything. */
  unattended: boolean;
  /** Decides on a host that is not open to the sandbox, by asking if someone is there. */
  allowHost(address: string): Promise<boolean>;
  /** Whether a search must leave out this absolute path: a secret file, or one that a rule denies. */
  hidden(path: string): boolean;
  /** Live output for the screen. It is not stored. */
  progress(text: string): void;
  /** Calls another tool through the gate. Gives its structured content or text, or throws a `ToolError`. */
  call(name: string, input: Record<string, unknown>): Promise<unknown>;
  /** For the questions of a sub-agent. Absent when nobody is there. */
  approver?: ApprovalHandler;
  /** Puts a question to the person who is present; undefined is a refusal. Absent when nobody is there. */
  ask?(question: string, options: string[]): Promise<string | undefined>;
  /** Runs a sub-agent's work. Gives undefined if the user moves it to the background, where it goes on. */
  detachable?(work: DetachableWork): Promise<Outcome | undefined>;
}

export type DetachableWork = (signal: AbortSignal) => Promise<Outcome>;

export interface Action {
  effect: Effect;
  /** The path, pattern, command or address, as a person should see it. */
  target: string;
  /** A unified diff for a write. Without one, an effect is shown by its target. */
  preview?: string;
  /** Whether running it twice is as harmless as running it once. */
  repeatable: boolean;
  /** A file that it writes as bookkeeping, which no session's undo is to take back. */
  writesUntracked?: string;
  /** It only makes other calls of the same tool, so hooks run for those and not for it. */
  hasSteps?: boolean;
  /** It may run beside its neighbours, as a read does. */
  parallel?: boolean;
  /** Null when the action keeps its own time, so that it can report partial output. */
  timeoutMs: number | null;
  /** May throw a `ToolError`. */
  run(context: RunContext): Promise<Outcome>;
  /** What a language server now says of the files that it wrote, if something else has since rewritten them. */
  recheck?(signal: AbortSignal): Promise<string[]>;
}

/** What decides whether a tool's definition is worth its place in a request. */
export interface OfferContext {
  /** `provider/id`. */
  model: string;
  /** The window is small, so every token counts. */
  isSmall: boolean;
  unattended: boolean;
  strategy: Strategy;
  loading: Exclude<ToolLoading, "auto">;
  /** There are MCP tools whose definitions are not sent. */
  searchesTools: boolean;
  /** `many` are more than their list can describe. */
  skills: "none" | "few" | "many";
  remembers: boolean;
  inTerminal: boolean;
}

/** What the runtime needs to know about a tool before any call of it. It never goes by a tool's name. */
export interface Traits {
  /** Only the runtime calls it, and no model is told of it. */
  internal?: boolean;
  /** It is offered even in a small window. */
  essential?: boolean;
  /** Decides whether it is offered, in place of `essential`. */
  isUseful?(situation: OfferContext): boolean;
  /** It speaks to the user or for the whole session, so no sub-agent has it. */
  rootOnly?: boolean;
  /** Every call of it changes or sends something, so a sub-agent that only reads does not have it. */
  hasEffects?: boolean;
  /** It acts where a copy of the workspace cannot hold it, so no candidate has it either. */
  actsElsewhere?: boolean;
  /** A sub-agent has it whatever its list of tools says. */
  unrestricted?: boolean;
  /** A list of tools that names this other one includes it. */
  partOf?: string;
  startsSubAgent?: boolean;
  /** It runs the model's own code, which calls other tools. */
  runsScript?: boolean;
  /** A result that the context still holds word for word is not sent again. */
  shortensRepeats?: boolean;
}

export interface Tool<Input = unknown> extends Traits {
  name: string;
  description: string;
  schema: z.ZodMiniType<Input>;
  /** Sent in place of `schema`, for a tool that brings its own JSON Schema and checks its own arguments. */
  jsonSchema?: Record<string, unknown>;
  /** Optional arguments of `schema` that are accepted, but left out of the definition that the model is sent. */
  unlisted?: string[];
  /** Turns other agents' spellings of the arguments into the schema's. What it leaves unknown is named to the model. */
  normalize?(input: Record<string, unknown>): Record<string, unknown>;
  /** Describes the call without changing anything. May run more than once, and may throw a `ToolError`. */
  prepare(input: Input, context: PrepareContext): Action | Promise<Action>;
}

/** Unwinds a call that works through others, when one of those cannot go on. It stays open, and is run again later. */
export class Suspended extends Error {
  /** Without an ending, the run has been interrupted or is out of time, which the loop sees for itself. */
  constructor(readonly ending?: RunOutcome) {
    super("suspended");
  }
}

/** Infers a tool's input type from its schema. */
export const defineTool = <Input>(tool: Tool<Input>): Tool<Input> => tool;
