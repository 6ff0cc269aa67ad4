import { isLineEnd, lineAway, lineEnd, lineStart, type Span, type Units, wholeLines } from "./units.ts";

/** A selection's size, for `.` to take as much again: the lines below its first, and how far it goes in its last. */
export interface Extent {
  down: number;
  along: number;
  isLines?: boolean;
}

/** Both ends belong to it. */
export function selectBetween(units: Units, one: number, other: number, isLines?: boolean): Span {
  const [from, last] = [Math.min(one, other), Math.max(one, other)];
  return isLines ? wholeLines(units, from, last) : { from, to: Math.min(units.length, last + 1) };
}

export function measure(units: Units, { from, to, isLines }: Span): Extent {
  const last = isLines ? to : Math.max(from, to - 1);
  const down = units.slice(from, last).filter((unit) => unit === "\n").length;
  // One that reaches the end of its line does so in a longer line too.
  const along = isLineEnd(units, last) ? Infinity : last - (down ? lineStart(units, last) : from);
  return { down, along, isLines };
}

export function selectAgain(units: Units, at: number, { down, along, isLines }: Extent): Span {
  const base = down ? lineAway(units, at, down) : at;
  return selectBetween(units, at, Math.min(base + along, lineEnd(units, base)), isLines);
}
