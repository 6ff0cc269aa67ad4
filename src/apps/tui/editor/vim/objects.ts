import {
  indentEnd,
  isBlank,
  isLineEnd,
  lineEnd,
  lineStart,
  runAt,
  type Span,
  skipBlanks,
  type Units,
} from "./units.ts";

/** The opening and the closing bracket, and then any other key that names the pair. */
const BRACKETS = ["()b", "[]", "{}B"];

/** With the blanks after it, or if there are none, those before it. */
function withBlanks(units: Units, { from, to }: Span, takesIndent: boolean): Span {
  if (isBlank(units[to])) return { from, to: skipBlanks(units, to) };
  const before = isBlank(units[from - 1]) ? runAt(units, from - 1, true).from : from;
  return { from: takesIndent || before > lineStart(units, from) ? before : from, to };
}

function findWords(units: Units, at: number, isAround: boolean, isBig: boolean, count: number): Span | undefined {
  const { from } = runAt(units, at, isBig);
  let to = from;
  for (let left = count; left > 0; left--) {
    // Inside, the blanks between words count as words.
    if (isAround) to = skipBlanks(units, to);
    if (isLineEnd(units, to)) return count === 1 && !isAround ? { from, to } : undefined;
    to = runAt(units, to, isBig).to;
  }
  return isAround && !isBlank(units[at]) ? withBlanks(units, { from, to }, false) : { from, to };
}

function findQuoted(units: Units, at: number, isAround: boolean, quote: string): Span | undefined {
  const marks: number[] = [];
  for (let place = lineStart(units, at), end = lineEnd(units, at); place < end; place++) {
    if (units[place] === "\\") place++;
    else if (units[place] === quote) marks.push(place);
  }
  // On a quotation mark, only counting from the line's start tells whether it opens or closes.
  const on = marks.indexOf(at);
  const first = on >= 0 ? on - (on % 2) : Math.max(0, marks.filter((place) => place < at).length - 1);
  const [open, close] = [marks[first], marks[first + 1]];
  if (open === undefined || close === undefined) return undefined;
  return isAround ? withBlanks(units, { from: open, to: close + 1 }, true) : { from: open + 1, to: close };
}

/** The nearest `wanted` beyond `from` that no `other` on the way pairs with. */
function findUnpaired(units: Units, from: number, step: number, wanted: string, other: string): number | undefined {
  let depth = 0;
  for (let at = from + step; at >= 0 && at < units.length; at += step) {
    if (units[at] === other) depth++;
    else if (units[at] === wanted && depth-- === 0) return at;
  }
  return undefined;
}

function findBracketed(units: Units, at: number, isAround: boolean, pair: string, count: number): Span | undefined {
  const [opening, closing] = [pair.charAt(0), pair.charAt(1)];
  const outward = (from: number): number | undefined => findUnpaired(units, from, -1, opening, closing);
  // Outside any pair, the next one is meant.
  let open = units[at] === opening ? at : (outward(at) ?? findUnpaired(units, at, 1, opening, closing));
  for (let left = count - 1; left > 0 && open !== undefined; left--) open = outward(open);
  const close = open === undefined ? undefined : findUnpaired(units, open, 1, closing, opening);
  if (open === undefined || close === undefined) return undefined;
  if (isAround) return { from: open, to: close + 1 };
  // The brackets of a block keep their own lines.
  const endsLine = units[open + 1] === "\n";
  const from = open + (endsLine ? 2 : 1);
  if (indentEnd(units, close) < close) return { from, to: close };
  const to = lineStart(units, close) - 1;
  return to < from ? { from, to: from } : { from, to, isLines: endsLine };
}

/** `name` is such as `iw` or `a(`. Gives nothing if there is none at `at`. */
export function findObject(units: Units, at: number, name: string, count = 1): Span | undefined {
  const [isAround, key] = [name.startsWith("a"), name.charAt(1)];
  if (key === "w" || key === "W") return findWords(units, at, isAround, key === "W", count);
  const pair = BRACKETS.find((keys) => keys.includes(key));
  return pair ? findBracketed(units, at, isAround, pair, count) : findQuoted(units, at, isAround, key);
}
