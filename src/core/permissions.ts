export const MODES = ["plan", "ask", "edit", "auto", "full"] as const;
export type Mode = (typeof MODES)[number];

/** From least to most. */
export const RISKS = ["read", "reversible", "high", "critical"] as const;
export type Risk = (typeof RISKS)[number];

/** A call that waits for a person: an approval, or with `question` an answer. */
export interface Pending {
  /** The call's id. */
  id: string;
  tool: string;
  input: Record<string, unknown>;
  risk: Risk;
  /** The path, command or address. */
  target: string;
  /** The whole of what would happen: a unified diff, a command, an address or the question. */
  preview: string;
  format: "diff" | "command" | "plan" | "host" | "text";
  /** Why it asks, as a sentence. */
  why: string;
  /** The narrow rules that would spare this question in future. Empty when there are none, as for most of `critical`. */
  rules: string[];
  /** With `multiple`, the answer may be several of the options, one a line. */
  question?: { text: string; options: string[]; multiple?: boolean };
}

/** Whether allowing it takes a typed word, not a key. */
export const needsConfirmation = ({ risk, rules }: Pending): boolean => risk === "critical" && rules.length === 0;

/** What a typed answer stands for: the options that it numbers, or else itself. */
export function readTypedAnswer({ options, multiple }: NonNullable<Pending["question"]>, text: string): string {
  // Where the options are numbers themselves, a number means the option that it spells.
  if (options.includes(text)) return text;
  const picked = (multiple ? text.split(/[\s,]+/) : [text]).map((word) => options[Number(word) - 1]);
  return picked.includes(undefined) ? text : [...new Set(picked)].join("\n");
}

export type Answer =
  /** `session` and `always` grant the pending call's `rules`; `always` saves them in the user's settings too. */
  | { kind: "allow"; scope: "once" | "session" | "always" }
  /** Approves a plan as the person has rewritten it. */
  | { kind: "edit"; input: Record<string, unknown> }
  | { kind: "refuse"; message?: string }
  | { kind: "reply"; text: string };

/** Asks someone who is present. Rejects when the signal aborts. */
export type ApprovalHandler = (pending: Pending, signal: AbortSignal) => Promise<Answer>;

/** The rule under which `edit` mode takes `mkdir`, `cp`, a redirect and the like for edits. */
export const FILE_COMMANDS = "file_commands";
