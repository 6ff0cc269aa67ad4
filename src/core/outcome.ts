import type { Changes } from "./changes.ts";
import type { CallResult } from "./messages.ts";

/** How a command ended. `exit` is null when it timed out, was stopped or still runs. */
export interface CommandEnd {
  exit: number | null;
  timedOut?: boolean;
  /** A part that failed, though the line as a whole did not. */
  failedPart?: PartExit;
  /** The last test command in it. */
  test?: PartExit;
  /** Nothing but its own pipe follows that test, so it saw what the line changed. */
  endsWithTest?: boolean;
  /** Git stopped half-way in it, at a file that is read-only in the sandbox. */
  halfWay?: boolean;
  /** Another agent changed files while it ran. */
  outdated?: boolean;
  /** It goes on as this job. */
  job?: number;
  /** It is news of this job, which began earlier. */
  ofJob?: number;
}

export interface PartExit {
  command: string;
  exit: number | null;
  /** It is a test command whose output says that no test ran. */
  ranNone?: true;
}

export const NOTE_SECTIONS = ["progress", "facts", "decisions", "todo", "failed"] as const;

export interface Note {
  section: (typeof NOTE_SECTIONS)[number];
  text: string;
  replace?: boolean;
}

/** What came of a call. The model reads the `CallResult` part; the rest is for the screen and the folds. */
export interface Outcome extends CallResult, Changes {
  /** A few words for a person: "42 lines", "exit 1". */
  summary?: string;
  /** A unified diff of what a write changed. */
  diff?: string;
  /** What a language server found, which the text holds too. */
  diagnostics?: string;
  /** The file that the model now knows, by real path, and the hash of its bytes. */
  seen?: { path: string; hash: string };
  /** The lines of that file that were shown, unless they were all of it. `to` is absent if they reach its end. */
  page?: { from: number; to?: number };
  /** The same as `seen`, for a call that wrote several. */
  seenFiles?: { path: string; hash: string }[];
  command?: CommandEnd;
  /** The hosts that the sandbox kept a command from. */
  blocked?: string[];
  note?: Note;
  /** The name of the skill whose body this is. */
  skill?: string;
  /** The text came from the web or another outside party. */
  outside?: boolean;
  /** The snapshot to find its changes from, when they could not be recorded. */
  unrecorded?: string;
  /** The question that the model was left to settle. */
  assumed?: string;
  /** Text for the user to read in full, such as a table. */
  report?: string;
  /** For a call of the runtime's own: the run's answer, or that there is none to be had. */
  concludes?: { answer: string } | { status: "unverified" };
  /** A sub-agent of this kind has yet to do this task, while the model goes on. */
  background?: { kind: string; task: string; model?: string; isClaudes?: boolean; resume?: string; startedAt?: number };
  /** It may or may not have taken effect. */
  unknown?: boolean;
  /** Structured content, which a script gets in place of the text. */
  data?: unknown;
}
