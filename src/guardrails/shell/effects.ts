import type { Environment } from "../../core/environment.ts";
import type { Budget } from "./budget.ts";
import type { Hazard, Use, WorkingFolders } from "./types.ts";

/** One argument as a program receives it. */
export interface Arg {
  /** Where it is not `known`, the computed pieces stand as they were written. */
  value: string;
  known: boolean;
  /** As a rule sees it: unquoted, with `~` and globs left alone. Absent for a glob's later matches. */
  written?: string;
  /** It may turn into any number of arguments. */
  splits?: boolean;
  /** A glob found it. Bash may order the matches otherwise, so its position cannot be trusted. */
  matched?: boolean;
}

/** What the shell starts with. */
export type ShellEnvironment = Pick<Environment, "variables" | "home">;

/** Where and how a command runs. */
export interface Setting {
  place: WorkingFolders;
  budget: Budget;
  environment: ShellEnvironment;
  /** Its standard input is a pipe or a redirect. */
  fed: boolean;
  /** The here-document or here-string on its standard input. */
  input?: Arg;
}

export interface Invocation extends Setting {
  /** The program's base name. */
  name: string;
  args: Arg[];
}

/** What one program does with its arguments. The empty object is a program of which nothing is known. */
export interface CommandEffects {
  readOnly?: boolean;
  /** It changes the files in `uses`, and does nothing else. */
  editsOnly?: boolean;
  uses?: Use[];
  hazards?: Hazard[];
  webHosts?: string[];
  opaque?: string;
  /** One more spelling for deny rules. */
  spelling?: Arg[];
  /** The shell variables that it fills with text. */
  assigns?: string[];
  /** Where the shell is once it has succeeded. */
  moves?: WorkingFolders;
  wraps?: Wrapped;
  /** Further commands and shell text that it runs. Each is described in parts of its own. */
  commands?: { words: Arg[]; place: WorkingFolders }[];
  script?: { text: Arg; place: WorkingFolders; sameShell?: boolean };
}

/** The command that a wrapper hands over to. */
export interface Wrapped {
  words: Arg[];
  /** `NAME=value` for its environment. */
  variables?: Arg[];
  place?: WorkingFolders;
  /** An allow rule for the command holds through this wrapper. */
  transparent: boolean;
}

export type Program = (invocation: Invocation) => CommandEffects;

export const literal = (value: string): Arg => ({ value, known: true, written: value });

/** Arguments that arrive only at run time, as those of `xargs` do. */
export const UNSEEN: Arg = { value: "", known: false, splits: true };

export const allKnown = (args: Arg[]): boolean => args.every((arg) => arg.known);

export const splitWords = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** A look-up table whose keys may each hold several names, parted by spaces. */
export function byName<Row>(rows: Record<string, Row>): Map<string, Row> {
  return new Map(Object.entries(rows).flatMap(([names, row]) => splitWords(names).map((name) => [name, row] as const)));
}
