import type { Command } from "./grammar.ts";
import {
  indentEnd,
  isEmptyLine,
  isLineEnd,
  kindOf,
  lineAway,
  lineEnd,
  lineStart,
  runAt,
  type Span,
  skipBlanks,
  type Units,
  wholeLines,
} from "./units.ts";

/** Where a motion ends, and whether an operator takes the text up to there, that character too, or whole lines. */
export interface Landing {
  at: number;
  takes: "before" | "through" | "lines";
}

/** What earlier motions leave for later ones. */
export interface Trail {
  /** The last `f`, `F`, `t` or `T`, with its character. */
  find?: string;
  /** The column that `j` and `k` return to after a shorter line. */
  column?: number;
}

const REVERSED: Record<string, string> = { f: "F", F: "f", t: "T", T: "t" };

function nextWord(units: Units, from: number, isBig: boolean): number {
  let at = Math.max(from + 1, runAt(units, from, isBig).to);
  while (at < units.length && kindOf(units[at], isBig) === "space" && !isEmptyLine(units, at)) at++;
  return Math.min(at, units.length);
}

function wordEnd(units: Units, from: number, isBig: boolean): number {
  let at = from + 1;
  while (at < units.length && kindOf(units[at], isBig) === "space") at++;
  return at < units.length ? runAt(units, at, isBig).to - 1 : Math.max(from, units.length - 1);
}

function previousWord(units: Units, from: number, isBig: boolean): number {
  let at = Math.max(0, from - 1);
  while (at > 0 && kindOf(units[at], isBig) === "space" && !isEmptyLine(units, at)) at--;
  return runAt(units, at, isBig).from;
}

function repeat(times: number, from: number, step: (at: number) => number): number {
  let [at, last] = [from, -1];
  for (let left = times; left > 0 && at !== last; left--) [at, last] = [step(at), at];
  return at;
}

/** A repeated `t` looks past the character that it stopped at, or it would never move. */
function find(units: Units, from: number, keys: string, times: number, isRepeated: boolean): Landing | undefined {
  const step = /^[ft]/.test(keys) ? 1 : -1;
  const short = /^[tT]/.test(keys) ? step : 0;
  const wanted = keys.slice(1).normalize();
  const [start, end] = [lineStart(units, from), lineEnd(units, from)];
  let left = times;
  for (let at = from + step + (isRepeated && times === 1 ? short : 0); at >= start && at < end; at += step)
    if (units[at]?.normalize() === wanted && --left === 0)
      return { at: at - short, takes: step > 0 ? "through" : "before" };
  return undefined;
}

function forwardByWords(units: Units, from: number, { verb, target, count = 1 }: Command): Landing {
  const isBig = target === "W";
  // `cw` leaves the space after the word.
  if (verb === "c" && kindOf(units[from], isBig) !== "space") {
    const first = runAt(units, from, isBig).to - 1;
    return { at: repeat(count - 1, first, (at) => wordEnd(units, at, isBig)), takes: "through" };
  }
  const last = repeat(count - 1, from, (at) => nextWord(units, at, isBig));
  // An operator does not follow the last word of a line on to the next.
  const limit = !verb ? units.length : isLineEnd(units, last) ? last + 1 : lineEnd(units, last);
  return { at: Math.min(nextWord(units, last, isBig), limit), takes: "before" };
}

/** Gives nothing for a motion that cannot be made, which cancels its operator. */
export function move(units: Units, from: number, command: Command, trail: Trail): Landing | undefined {
  const { target, count = 1 } = command;
  const start = lineStart(units, from);
  const isBig = /^[EB]$/.test(target);
  const toLine = (line: number): Landing => ({ at: indentEnd(units, line), takes: "lines" });
  const below = lineAway(units, from, count - 1);
  const lacksLines = count > 1 && below === start;
  switch (target) {
    case "h":
      return { at: Math.max(start, from - count), takes: "before" };
    case "l":
    case " ":
      return { at: Math.min(lineEnd(units, from), from + count), takes: "before" };
    case "j":
    case "k": {
      const line = lineAway(units, from, target === "j" ? count : -count);
      if (line === start) return undefined;
      return { at: Math.min(line + (trail.column ?? from - start), lineEnd(units, line)), takes: "lines" };
    }
    case "w":
    case "W":
      return forwardByWords(units, from, command);
    case "e":
    case "E":
      return { at: repeat(count, from, (at) => wordEnd(units, at, isBig)), takes: "through" };
    case "b":
    case "B":
      return from ? { at: repeat(count, from, (at) => previousWord(units, at, isBig)), takes: "before" } : undefined;
    case "0":
      return { at: start, takes: "before" };
    case "^":
      return { at: indentEnd(units, from), takes: "before" };
    case "$":
      return lacksLines ? undefined : { at: lineEnd(units, below), takes: "through" };
    case "_":
      return lacksLines ? undefined : toLine(below);
    case "gg":
    case "G":
      return toLine(target === "G" && !command.count ? units.length : lineAway(units, 0, count - 1));
    case ";":
    case ",": {
      const keys = target === ";" ? trail.find : trail.find?.replace(/^./, (key) => REVERSED[key] ?? key);
      return keys ? find(units, from, keys, count, true) : undefined;
    }
    default:
      return find(units, from, target, count, false);
  }
}

/** What an operator acts on when its motion goes from `at` to `landing`. */
export function spanTo(units: Units, at: number, { at: other, takes }: Landing): Span {
  const [from, to] = [Math.min(at, other), Math.max(at, other)];
  if (takes === "lines") return wholeLines(units, from, to);
  if (takes === "through") return { from, to: isLineEnd(units, to) ? to : to + 1 };
  if (to === from || units[to - 1] !== "\n") return { from, to };
  // A motion that only just reaches a line leaves that line alone.
  return from <= indentEnd(units, from) ? wholeLines(units, from, to - 1) : { from, to: to - 1 };
}

/** Deleting all that several lines say leaves no blank one behind. */
export function widenDeletion(units: Units, span: Span): Span {
  const { from, to } = span;
  const isAll = from <= indentEnd(units, from) && isLineEnd(units, skipBlanks(units, to));
  return isAll && to > lineEnd(units, from) ? wholeLines(units, from, to) : span;
}
