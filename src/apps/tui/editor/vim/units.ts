import { graphemes, isWord } from "../buffer.ts";
import { splitAtPlaceholders } from "../pastes.ts";

/** Text as the steps that the cursor takes: graphemes, line ends and folded pastes. A place is an index into it. */
export type Units = string[];

/** From one place up to another. With `isLines`, from the start of a line to the end of one, before its line end. */
export interface Span {
  from: number;
  to: number;
  isLines?: boolean;
}

/** Segmenting is slow enough to feel in a long draft, so plain ASCII is spared it. */
const segment = (line: string): Units =>
  /^[ -~]*$/.test(line) ? [...line] : Array.from(graphemes.segment(line), (each) => each.segment);

export function toUnits(text: string): Units {
  return splitAtPlaceholders(text).flatMap((part, index, parts) => {
    if (index % 2) return [];
    // Segmented behind the placeholder's bracket, which an accent after it joins.
    const placeholder = parts[index - 1] ?? "";
    const units = (placeholder.slice(-1) + part).split(/(\n)/).flatMap(segment);
    return placeholder ? units.with(0, placeholder.slice(0, -1) + units[0]) : units;
  });
}

export const textOf = (units: Units, from: number, to?: number): string => units.slice(from, to).join("");

/** The place of the unit that holds an offset. */
export function placeOf(units: Units, offset: number): number {
  let end = 0;
  for (const [at, unit] of units.entries()) {
    end += unit.length;
    if (end > offset) return at;
  }
  return units.length;
}

export const isLineEnd = (units: Units, at: number): boolean => (units[at] ?? "\n") === "\n";

export const isEmptyLine = (units: Units, at: number): boolean => isLineEnd(units, at) && isLineEnd(units, at - 1);

export const lineStart = (units: Units, at: number): number => (at > 0 ? units.lastIndexOf("\n", at - 1) + 1 : 0);

export function lineEnd(units: Units, at: number): number {
  const end = units.indexOf("\n", at);
  return end < 0 ? units.length : end;
}

/** The start of the line `by` lines down, or up. It stops at the last or the first. */
export function lineAway(units: Units, at: number, by: number): number {
  let start = lineStart(units, at);
  for (let left = by; left > 0 && lineEnd(units, start) < units.length; left--) start = lineEnd(units, start) + 1;
  for (let left = -by; left > 0 && start > 0; left--) start = lineStart(units, start - 1);
  return start;
}

export const wholeLines = (units: Units, from: number, to: number): Span => ({
  from: lineStart(units, from),
  to: lineEnd(units, to),
  isLines: true,
});

export const isBlank = (unit: string | undefined): boolean => unit === " " || unit === "\t";

export function skipBlanks(units: Units, from: number): number {
  let at = from;
  while (isBlank(units[at])) at++;
  return at;
}

export const indentEnd = (units: Units, at: number): number => skipBlanks(units, lineStart(units, at));

/** A word is a run of one kind. A big word, as of `W`, ends only at a space. */
export function kindOf(unit: string | undefined, isBig: boolean): "space" | "word" | "mark" {
  if (!unit?.trim()) return "space";
  return isBig || isWord(unit) ? "word" : "mark";
}

/** The word or the blanks around a place, within its line. */
export function runAt(units: Units, at: number, isBig: boolean): Span {
  const kind = kindOf(units[at], isBig);
  const belongs = (place: number): boolean => !isLineEnd(units, place) && kindOf(units[place], isBig) === kind;
  let [from, to] = [at, at];
  while (belongs(from - 1)) from--;
  while (belongs(to)) to++;
  return { from, to };
}
