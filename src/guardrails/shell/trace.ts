import type { SyntaxNode } from "unbash";
import { type Budget, newBudget } from "./budget.ts";
import type { ShellEnvironment } from "./effects.ts";
import type { CommandPart } from "./types.ts";
import { holdsCode } from "./variables.ts";

/** What a walk has gathered so far. */
export interface Trace {
  parts: CommandPart[];
  opaque?: string;
  budget: Budget;
  environment: ShellEnvironment;
  /** A `cd` to a folder that exists, or that the line has made, is taken to succeed. */
  trustsCd: boolean;
  functions: Map<string, SyntaxNode>;
  /** The variables that the line may fill with something other than a number. */
  texts: Set<string>;
  /** The variables that it evaluates as arithmetic. */
  evaluated: Set<string>;
  /** Things that are harmless alone but not together, in whatever order they come. */
  signs: Set<"glob" | "input as output" | "reopens output">;
}

export const newTrace = (environment: ShellEnvironment, trustsCd: boolean): Trace => ({
  parts: [],
  budget: newBudget(),
  environment,
  trustsCd,
  functions: new Map(),
  texts: new Set(),
  evaluated: new Set(),
  signs: new Set(),
});

/** The one reason that hides no command. */
export const COMPUTED_REDIRECT = "redirects to a path that is decided as it runs";

/** Keeps the first reason why the line cannot be seen through, or the first that may hide a command. */
export function obscure(trace: Trace, why: string | undefined): void {
  if (trace.opaque === undefined || trace.opaque === COMPUTED_REDIRECT) trace.opaque = why ?? trace.opaque;
}

/** Adds a part for something that bash does without a program. */
export function addBare(trace: Trace, part: Partial<CommandPart>): void {
  trace.parts.push({ text: "", spellings: [], readOnly: true, paths: [], hazards: [], ...part });
}

export function noteText(trace: Trace, variable: string): void {
  trace.texts.add(variable);
  if (holdsCode(variable)) obscure(trace, `sets ${variable}, whose text bash runs`);
}
