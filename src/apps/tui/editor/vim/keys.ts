import type { Key } from "../../terminal/keys.ts";
import { graphemes } from "../buffer.ts";
import { isAtRest, isVisual, settle, toNormalMode, typeInVim, type VimState } from "./vim.ts";

/** `left` is what Vim has no use for, and leaves to the plain editor. */
export type VimStep = VimState & { left?: Key };

const LETTERS: Record<string, string> = { left: "h", backspace: "h", right: "l", home: "0", end: "$", delete: "x" };
const ARROWS: Record<string, string> = { j: "down", k: "up" };

/** Keys that are typed fast arrive as one text, and the mode may change within it. */
function typeAll(first: VimState, text: string): VimStep {
  let state = first;
  for (const { segment, index } of graphemes.segment(text)) {
    if (state.vim.mode === "insert") return { ...state, left: { name: "text", text: text.slice(index) } };
    const next = typeInVim(state, segment);
    const arrow = ARROWS[segment];
    // Past the first or the last line, the arrows go on through wrapped rows and earlier prompts.
    if (arrow && isAtRest(state.vim) && next.buffer.caret === state.buffer.caret)
      return { ...state, left: { name: arrow, text: "" } };
    state = next;
  }
  return state;
}

export function pressInVim(state: VimState, key: Key): VimStep {
  const { name, text } = key;
  // Esc and a quick letter after it cannot be told from Alt with that letter. Alt+P stays the way to the models.
  const [, afterEscape] = /^alt\+([^p])$/u.exec(name) ?? [];
  if (afterEscape) return typeAll(toNormalMode(state), afterEscape);
  if (name === "escape" && !isAtRest(state.vim)) return toNormalMode(state);
  if (state.vim.mode === "insert") return { ...state, left: key };
  if (name === "text") return typeAll(state, text);
  const letter = LETTERS[name] ?? (isVisual(state.vim) ? { down: "j", up: "k" }[name] : undefined);
  // After `f` or `r`, the letter would be taken for the character.
  if (letter && !/[fFtTr]$/.test(state.vim.pending)) return typeInVim(state, letter);
  return { ...settle(state), left: key };
}
