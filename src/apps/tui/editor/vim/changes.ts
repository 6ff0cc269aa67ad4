import { placeholderAround } from "../pastes.ts";
import { type Command, isTextObject } from "./grammar.ts";
import { move, spanTo, type Trail, widenDeletion } from "./motions.ts";
import { findObject } from "./objects.ts";
import { indentEnd, lineAway, lineEnd, lineStart, type Span, textOf, type Units, wholeLines } from "./units.ts";

/** What was last deleted or yanked. Whole lines are kept without the last line end. */
export interface Register {
  text: string;
  isLines?: boolean;
}

/** The text after a command, in two parts that meet at the cursor. */
export interface Change {
  head: string;
  tail: string;
  register?: Register;
  /** Whether insert mode follows. */
  inserts?: boolean;
}

const INDENT = "  ";

const CASES: Record<string, (unit: string) => string> = {
  u: (unit) => unit.toLowerCase(),
  U: (unit) => unit.toUpperCase(),
  "~": (unit) => (unit === unit.toLowerCase() ? unit.toUpperCase() : unit.toLowerCase()),
};

/** With the cursor before `text`. */
const replace = (units: Units, { from, to }: Span, text = ""): Change => ({
  head: textOf(units, 0, from),
  tail: text + textOf(units, to),
});

function advance({ head, tail }: Change, by: number): Change {
  const whole = head + tail;
  return { head: whole.slice(0, head.length + by), tail: whole.slice(head.length + by) };
}

const pastIndent = (change: Change): Change => advance(change, change.tail.search(/[^ \t]|$/));

function deleteLines(units: Units, { from, to }: Span): Change {
  if (to < units.length || from === 0) return pastIndent(replace(units, { from, to: to + 1 }));
  const above = indentEnd(units, from - 1);
  return { head: textOf(units, 0, above), tail: textOf(units, above, from - 1) };
}

function shift(units: Units, span: Span, isInward: boolean, times: number): Change {
  const lines = span.isLines ? span : wholeLines(units, span.from, Math.max(span.from, span.to - 1));
  const outermost = new RegExp(`^(\\t| {1,${INDENT.length}}){1,${times}}`);
  const shifted = textOf(units, lines.from, lines.to)
    .split("\n")
    .map((line) => (isInward ? line && INDENT.repeat(times) + line : line.replace(outermost, "")));
  return pastIndent(replace(units, lines, shifted.join("\n")));
}

/** Joins the lines from that of `from` to that of `last`, and at least two. */
function join(units: Units, from: number, last: number): Change | undefined {
  const end = lineEnd(units, from);
  if (end === units.length) return undefined;
  const span = wholeLines(units, from, Math.max(last, end + 1));
  const [first = "", ...others] = textOf(units, span.from, span.to).split("\n");
  let [joined, seam] = [first, 0];
  for (const line of others) {
    const next = line.replace(/^[ \t]+/, "");
    seam = joined.length;
    joined += /[^ \t]$/.test(joined) && /^[^)]/.test(next) ? ` ${next}` : next;
  }
  return advance(replace(units, span, joined), seam);
}

/** A folded paste whose placeholder changed would be lost. */
function mapUnits(units: Units, { from, to }: Span, map: (unit: string) => string): string {
  const mapped = units.slice(from, to).map((unit) => (unit === "\n" || placeholderAround(unit, 0) ? unit : map(unit)));
  return mapped.join("");
}

/** Puts the register in the place of `span`. Lines get lines of their own. */
function put(units: Units, span: Span, { text, isLines }: Register, times: number): Change {
  if (span.isLines) return pastIndent(replace(units, span, Array(times).fill(text).join("\n")));
  if (isLines) return pastIndent(advance(replace(units, span, `\n${`${text}\n`.repeat(times)}`), 1));
  return advance(replace(units, span, text.repeat(times)), text.includes("\n") ? 0 : text.length * times - 1);
}

function putBeside(units: Units, at: number, isAfter: boolean, register: Register, times: number): Change {
  const [start, end] = [lineStart(units, at), lineEnd(units, at)];
  const place = register.isLines ? (isAfter ? end : start) : Math.min(end, isAfter ? at + 1 : at);
  const span = { from: place, to: place };
  if (!register.isLines) return put(units, span, register, times);
  if (isAfter) return pastIndent(advance(replace(units, span, `\n${register.text}`.repeat(times)), 1));
  return pastIndent(replace(units, span, `${register.text}\n`.repeat(times)));
}

/** Acts on a selection, or on what an operator's target covers. A yank leaves the cursor at `at`. */
export function changeSpan(
  units: Units,
  span: Span,
  at: number,
  command: Command,
  held?: Register,
): Change | undefined {
  const { verb, target, count = 1 } = command;
  const text = textOf(units, span.from, span.to);
  const register = text || span.isLines ? { text, isLines: span.isLines } : undefined;
  switch (verb) {
    case "d":
      return register && { ...(span.isLines ? deleteLines(units, span) : replace(units, span)), register };
    case "c":
      return { ...replace(units, span), register, inserts: true };
    case "y":
      return { ...replace(units, { from: at, to: at }), register };
    case ">":
    case "<":
      return shift(units, span, verb === ">", count);
    case "J":
      return join(units, span.from, span.isLines ? span.to : span.to - 1);
    case "p":
    case "P":
      return held && { ...put(units, span, held, count), register: verb === "p" ? register : undefined };
    default:
      return replace(units, span, mapUnits(units, span, CASES[verb] ?? (() => target)));
  }
}

function operate(units: Units, at: number, command: Command, trail: Trail): Change | undefined {
  const { verb, target, count } = command;
  const landing = isTextObject(target) ? undefined : move(units, at, command, trail);
  const span = isTextObject(target) ? findObject(units, at, target, count) : landing && spanTo(units, at, landing);
  if (!span) return undefined;
  const rests = target === "_" ? at : landing ? Math.min(at, landing.at) : span.from;
  return changeSpan(units, verb === "d" ? widenDeletion(units, span) : span, rests, { verb, target });
}

/** A command of normal mode. Gives nothing for one that cannot be carried out. */
export function changeAt(
  units: Units,
  at: number,
  command: Command,
  trail: Trail,
  held?: Register,
): Change | undefined {
  const { verb, target, count = 1 } = command;
  const [start, end] = [lineStart(units, at), lineEnd(units, at)];
  const insertAt = (place: number, text = "", skipped = 0): Change => ({
    ...advance(replace(units, { from: place, to: place }, text), skipped),
    inserts: true,
  });
  const ahead = { from: at, to: Math.min(end, at + count) };
  switch (verb) {
    case "i":
      return insertAt(at);
    case "a":
      return insertAt(Math.min(end, at + 1));
    case "I":
      return insertAt(indentEnd(units, at));
    case "A":
      return insertAt(end);
    case "o":
      return insertAt(end, "\n", 1);
    case "O":
      return insertAt(start, "\n");
    case "p":
    case "P":
      return held && putBeside(units, at, verb === "p", held, count);
    case "J":
      return join(units, at, lineAway(units, at, count - 1));
    case "r":
    case "~": {
      if (verb === "r" && at + count > end) return undefined;
      const text = mapUnits(units, ahead, CASES[verb] ?? (() => target));
      return advance(replace(units, ahead, text), text.length - (verb === "r" ? 1 : 0));
    }
    default:
      return operate(units, at, command, trail);
  }
}
