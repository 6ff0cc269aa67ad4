import type { Changes, FileChange, Undone } from "./changes.ts";
import type { Block, Call, Part } from "./messages.ts";
import type { Model, ModelRequest, Purpose, Stop, ToolDefinition, Usage } from "./model.ts";
import type { Options } from "./options.ts";
import type { CommandEnd, Note, Outcome, PartExit } from "./outcome.ts";
import type { Answer, Pending, Risk } from "./permissions.ts";
import type { Candidate, PlanStep } from "./plan.ts";
import type { Refusal, RunOutcome } from "./result.ts";

/** Raise it whenever an older release would misread a new journal, and keep a fixture of the old one. */
export const JOURNAL_VERSION = 2;

export interface Prompt {
  /** As the user typed it. */
  text: string;
  /** What comes with it: standard input, attached files, a skill's body. */
  attachments?: Part[];
  /** Some of that came from an MCP server. */
  outside?: boolean;
}

/** What a journal records. A `call` field holds a call's id. */
export type NewEntry =
  | { type: "session"; version: number; id: string }
  | { type: "options"; options: Options }
  /** What the user calls the session. The last one holds, even if it was rewound. */
  | { type: "name"; name: string }
  /** The start of every request from here on. */
  | { type: "prefix"; profile: "full" | "small"; system: string; tools: ToolDefinition[]; instructions?: string }
  /** The loop starts. Time counts from here until `end`. */
  | { type: "begin" }
  /** `steer` marks a prompt that arrived while the agent worked. `commandFile` is that of the `/command` in it. */
  | ({ type: "prompt"; steer?: boolean; commandFile?: string } & Prompt)
  /** Text that the runtime adds for the model. `digest` identifies what was last said on `topic`; `recalled` lists the memories in it. */
  | {
      type: "notice";
      topic: string;
      text: string;
      digest?: string;
      /** Where `text` only says what has changed: all that now holds on the topic. */
      whole?: string;
      recalled?: { id: string; text: string }[];
      /** How the job that it tells of ended. */
      command?: CommandEnd;
    }
  | ({ type: "reply"; blocks: Block[]; stop: Stop; stopReason?: string } & Spent)
  /** A request that gave no reply. With `retry` it is tried again, and what it streamed is void. */
  | { type: "fault"; message: string; usage?: Usage; cost?: number | null; retry?: Retry; requestId?: string }
  /** From here on, earlier messages are sent without this kind of content, but for the newest `keep` images. */
  | { type: "strip"; what: "thinking" | "images"; keep?: number }
  /** The window that a model turned out to have. `overflow` marks a request that did not fit. */
  | { type: "window"; model: string; tokens: number; overflow?: boolean }
  /** What a summariser wrote, empty if it was of no use, and the decisions found in it. */
  | ({ type: "summary"; level: Summary["level"]; text: string; notes: Note[] } & Spent)
  /** Results before entry `clearBefore` become references. With `cut`, `head` stands for all before `before`. With `most`, no text that stays is longer than that. */
  | {
      type: "compaction";
      tokens: number;
      clearBefore: number;
      most?: number;
      cut?: { before: number; head: string[]; summaries: Summary[] };
    }
  | ({ type: "retract" } & Correction)
  /** `reason` marks a change to the steps themselves. `approved` is set when a person has agreed to them. */
  | { type: "plan"; by: "model" | "runtime"; steps: PlanStep[]; reason?: string; approved?: boolean }
  /** A call that the runtime makes, for a milestone or for candidates. The model hears of its outcome as a notice. */
  | { type: "task"; call: Call }
  /** What a sub-agent's journal has added, up to its entry `upTo`, that counts for this one too. */
  | ({
      type: "child";
      child: string;
      upTo: number;
      step?: boolean;
      usage?: Usage;
      cost?: number | null;
      outside?: boolean;
      refusal?: Refusal & { target: string };
      test?: PartExit & { stale?: boolean };
    } & Changes)
  | { type: "candidate"; candidate: Candidate }
  /** The reply to a request outside the conversation. Nothing is spent on one that failed. */
  | ({ type: "aside"; purpose: Purpose; text: string } & Partial<Spent>)
  /** A call that the script `parent` makes. From here on it is like any other. */
  | { type: "inner"; parent: string; call: Call }
  /** A refusal has the call's `input`, so that it can be listed by itself. */
  | ({ type: "decision"; call: string; tool: string; target: string; input?: Call["input"] } & Decision)
  /** `fingerprint` identifies exactly what was shown. With `via`, it is a sub-agent of that call that asks. */
  | { type: "pending"; pending: Pending; fingerprint: string; via?: string }
  | { type: "answer"; call: string; answer: Answer }
  /** For the rest of the session: rules that a person granted, and files with a secret's name that hold none. */
  | { type: "grant"; rules?: string[]; generated?: { path: string; hash: string }[] }
  /** On disk before a side effect runs. `write`, `writes` and `snapshot` let a crash be settled. */
  | { type: "start"; call: string; repeatable: boolean; write?: FileChange; writes?: FileChange[]; snapshot?: string }
  /** An install was kept from these hosts. Its call is open again, and now asks for them. */
  | ({ type: "blocked"; call: string; hosts: string[] } & Changes)
  /** Something other than a call is about to change files. Until its entry follows, that is to be found from `snapshot`. */
  | { type: "tracking"; snapshot: string }
  /** A call's result. The name `result` is kept for the object that ends a run. `repeats` is an entry with the same text. */
  | ({ type: "outcome"; call: string; ms?: number; repeats?: number } & Outcome)
  /** One of the user's checks, run on an answer. */
  | ({ type: "check"; command: string; passed: boolean; exit: number | null; output: string; where?: Where } & Changes)
  /** A check, run in a copy with `files` as they were: its own files, or all. `passed` is null if that showed nothing. */
  | {
      type: "trial";
      command: string;
      of: "check files" | "start";
      files: string[];
      passed: boolean | null;
      output: string;
    }
  /** The runtime's verdict on an answer. `problem` goes back to the model. `snapshot` is of the files that it judged. */
  | {
      type: "verdict";
      problem?: string;
      output?: unknown;
      snapshot?: string;
      /** It is on the user's goal, which thereby ends. */
      goal?: "met" | "impossible";
    }
  /** A command that the user ran with `!`. The model sees its output. */
  | { type: "shell"; command: string; output: string; exit: number | null; job?: number }
  /** On disk before an undo touches a file: what it means to change. */
  | { type: "undoing"; to: number; planned: FileChange[] }
  /** Files were put back as they were before entry `to`. */
  | ({ type: "undo"; to: number } & Undone)
  /** The conversation goes on from just before entry `to`. */
  | { type: "rewind"; to: number; clears?: true }
  /** The process before this one died without recording an `end`. */
  | { type: "crash"; diedAt?: number }
  /** What changed while a background job ran, or what could not be recorded at the time. */
  | ({ type: "background"; changes: FileChange[] } & Changes)
  /** What came before was recorded elsewhere, so its grants and answers are void. A branch is from this machine. */
  | { type: "import"; isBranch?: true }
  | ({ type: "end"; branch?: string } & RunOutcome);

/** Where a check ran. `nowhere` is for one that needed the sandbox when there was none. */
export type Where = "sandbox" | "host" | "nowhere";

/** What one request took. `cost` is null when the model has no known price. */
export interface Spent {
  model: string;
  usage: Usage;
  cost: number | null;
  ms: number;
  requestId?: string;
}

/** A request outside the conversation, such as for a summary. */
export interface SideRequest {
  purpose: Purpose;
  model: Model;
  system: string;
  prompt: string;
  /** The most that the reply's text needs. */
  tokens: number;
  searchesWeb?: boolean;
  /** The conversation that the prompt follows, as its own requests have it. */
  after?: Pick<ModelRequest, "tools" | "messages" | "effort" | "cacheKey">;
}

/** Makes a side request within the budget. The caller records `spent`. */
export type AskModel = (
  signal: AbortSignal,
  request: SideRequest,
) => Promise<{ text: string; spent: Spent } | { problem: string }>;

/** Of the entries `from` to `to`. A step summary covers one compaction, a phase several, and a task all. */
export interface Summary {
  level: "step" | "phase" | "task";
  from: number;
  to: number;
  text: string;
}

export interface Correction {
  claim: string;
  correction: string;
  by: "user" | "model";
}

export interface Retry {
  attempt: number;
  /** Absent when only time limits the tries. */
  of?: number;
  waitMs: number;
}

export interface Decision {
  verdict: "run" | "ask" | "refuse";
  risk: Risk;
  by: "mode" | "rule" | "person" | "hook";
  /** The rules that decided, when `by` is `rule`. */
  rules?: string[];
  why: string;
  /** Plan mode refused it, and would ask with the setting `ask_in_plan_mode`. */
  askable?: true;
}

/** `seq` counts from 1; `at` is milliseconds since the epoch. */
export type Entry = NewEntry & { seq: number; at: number };

export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
