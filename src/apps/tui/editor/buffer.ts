import { placeholderAround } from "./pastes.ts";

/** Text being edited. `caret` is an offset that never falls inside a grapheme or a folded paste. */
export interface TextBuffer {
  text: string;
  caret: number;
  /** What a yank inserts. */
  killed: string;
  /** Earlier states, oldest first. */
  past: { text: string; caret: number }[];
}

export type Motion = "left" | "right" | "wordLeft" | "wordRight" | "spaceLeft" | "lineStart" | "lineEnd";

export type Edit =
  | { type: "insert"; text: string }
  | { type: "replace"; from: number; to: number; text: string }
  | { type: "place"; at: number }
  | { type: "move" | "delete" | "kill"; motion: Motion }
  | { type: "yank" | "transpose" | "undo" };

export const EMPTY: TextBuffer = { text: "", caret: 0, killed: "", past: [] };

/** Laying out more than this for each key would be felt. */
export const LONGEST_DRAFT = 20_000;

const UNDO_DEPTH = 100;
const WORD = /[\p{L}\p{N}\p{M}_]/u;

export const graphemes = new Intl.Segmenter();

/** The grapheme or folded paste that holds offset `at`. */
function unitAt(text: string, at: number): { from: number; to: number } {
  const found = graphemes.segment(text).containing(at);
  if (!found) return { from: at, to: at };
  return placeholderAround(text, at) ?? { from: found.index, to: found.index + found.segment.length };
}

function boundaryFrom(text: string, at: number): number {
  const unit = unitAt(text, at);
  return unit.from === at ? at : unit.to;
}

function skipLeft(text: string, from: number, skips: (unit: string) => boolean): number {
  let at = from;
  while (at > 0) {
    const previous = unitAt(text, at - 1).from;
    if (!skips(text.slice(previous, at))) break;
    at = previous;
  }
  return at;
}

function skipRight(text: string, from: number, skips: (unit: string) => boolean): number {
  let at = from;
  while (at < text.length) {
    const next = unitAt(text, at).to;
    if (!skips(text.slice(at, next))) break;
    at = next;
  }
  return at;
}

export const isWord = (unit: string): boolean => WORD.test(unit);
const isGap = (unit: string): boolean => !isWord(unit);
const isSpace = (unit: string): boolean => !unit.trim();

function target({ text, caret }: TextBuffer, motion: Motion): number {
  switch (motion) {
    case "left":
      return caret > 0 ? unitAt(text, caret - 1).from : 0;
    case "right":
      return unitAt(text, caret).to;
    case "wordLeft":
      return skipLeft(text, skipLeft(text, caret, isGap), isWord);
    case "wordRight":
      return skipRight(text, skipRight(text, caret, isGap), isWord);
    case "spaceLeft":
      return skipLeft(text, skipLeft(text, caret, isSpace), (unit) => !isSpace(unit));
    case "lineStart":
      return text.slice(0, caret).lastIndexOf("\n") + 1;
    case "lineEnd":
      return `${text}\n`.indexOf("\n", caret);
  }
}

/** The earlier states, once this one is among them. */
export const remember = ({ text, caret, past }: TextBuffer): TextBuffer["past"] =>
  [...past, { text, caret }].slice(-UNDO_DEPTH);

function replace(buffer: TextBuffer, from: number, to: number, inserted: string): TextBuffer {
  const text = buffer.text.slice(0, from) + inserted + buffer.text.slice(to);
  if (from === to && !inserted) return buffer;
  // The letters of a word are undone together.
  const continuesWord = from === to && /^\w$/.test(inserted) && /\w/.test(text.charAt(from - 1));
  const past = continuesWord ? buffer.past : remember(buffer);
  // The new text may have joined what follows it into one grapheme.
  return { ...buffer, text, caret: boundaryFrom(text, from + inserted.length), past };
}

function remove(buffer: TextBuffer, motion: Motion): { rest: TextBuffer; removed: string } {
  // At the end of a line, deleting to its end joins the next one.
  const joins = motion === "lineEnd" && buffer.text[buffer.caret] === "\n";
  const end = target(buffer, joins ? "right" : motion);
  const [from, to] = [Math.min(buffer.caret, end), Math.max(buffer.caret, end)];
  return { rest: replace(buffer, from, to, ""), removed: buffer.text.slice(from, to) };
}

/** Swaps the two characters around the caret, or at the end of the text the last two. */
function transpose(buffer: TextBuffer): TextBuffer {
  const to = target(buffer, "right");
  const middle = target({ ...buffer, caret: to }, "left");
  const from = target({ ...buffer, caret: middle }, "left");
  if (from === middle) return buffer;
  return replace(buffer, from, to, buffer.text.slice(middle, to) + buffer.text.slice(from, middle));
}

export function applyEdit(buffer: TextBuffer, edit: Edit): TextBuffer {
  switch (edit.type) {
    case "insert":
      return replace(buffer, buffer.caret, buffer.caret, edit.text);
    case "replace":
      return replace(buffer, edit.from, edit.to, edit.text);
    case "place":
      return { ...buffer, caret: boundaryFrom(buffer.text, Math.max(0, Math.min(edit.at, buffer.text.length))) };
    case "move":
      return { ...buffer, caret: target(buffer, edit.motion) };
    case "delete":
      return remove(buffer, edit.motion).rest;
    case "kill": {
      const { rest, removed } = remove(buffer, edit.motion);
      return { ...rest, killed: removed || buffer.killed };
    }
    case "yank":
      return replace(buffer, buffer.caret, buffer.caret, buffer.killed);
    case "transpose":
      return transpose(buffer);
    case "undo":
      return { ...buffer, ...buffer.past.at(-1), past: buffer.past.slice(0, -1) };
  }
}
