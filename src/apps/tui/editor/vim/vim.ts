// Vim's modes as a pure reducer. What is typed in insert mode is left to the plain editor.
import { applyEdit, LONGEST_DRAFT, remember, type TextBuffer } from "../buffer.ts";
import { type Change, changeAt, changeSpan, type Register } from "./changes.ts";
import { type Command, isTextObject, parseCommand } from "./grammar.ts";
import { move, type Trail } from "./motions.ts";
import { findObject } from "./objects.ts";
import { type Extent, measure, selectAgain, selectBetween } from "./selection.ts";
import { isEmptyLine, isLineEnd, lineStart, placeOf, type Span, textOf, toUnits, type Units } from "./units.ts";

/** A change as `.` repeats it. */
interface Repeatable {
  command: Command;
  extent?: Extent;
  typed?: string;
}

export interface Vim extends Trail {
  mode: "insert" | "normal" | "visual" | "visual line";
  /** The keys of a command that is not whole yet. */
  pending: string;
  /** The place of the selection's other end. */
  anchor: number;
  register?: Register;
  last?: Repeatable;
  /** The command that began insert mode, the buffer before it, and the text as it left it. */
  opening?: Repeatable & { before: TextBuffer; change: Change };
}

export interface VimState {
  vim: Vim;
  buffer: TextBuffer;
}

export const INSERTING: Vim = { mode: "insert", pending: "", anchor: 0 };

export const isVisual = ({ mode }: Vim): boolean => mode === "visual" || mode === "visual line";

/** In normal mode with no command begun, where Esc has nothing to leave. */
export const isAtRest = ({ mode, pending }: Vim): boolean => mode === "normal" && !pending;

/** Only a selection can end on the line end after some text. */
function rest(vim: Vim, buffer: TextBuffer, units: Units, at: number): VimState {
  const isPast = !isVisual(vim) && isLineEnd(units, at) && !isEmptyLine(units, at);
  return { vim, buffer: { ...buffer, caret: textOf(units, 0, isPast ? at - 1 : at).length } };
}

/** Drops any selection and unfinished command, and outside insert mode puts the cursor on a character. */
export function settle({ vim, buffer }: VimState): VimState {
  if (vim.mode === "insert") return { vim, buffer };
  const units = toUnits(buffer.text);
  return rest({ ...vim, mode: "normal", pending: "", column: undefined }, buffer, units, placeOf(units, buffer.caret));
}

const select = ({ mode, anchor }: Vim, units: Units, at: number): Span =>
  selectBetween(units, anchor, at, mode === "visual line");

/** The selection, as offsets. */
export function findSelection({ vim, buffer }: VimState): { from: number; to: number } | undefined {
  if (!isVisual(vim)) return undefined;
  const units = toUnits(buffer.text);
  const { from, to, isLines } = select(vim, units, placeOf(units, buffer.caret));
  return { from: textOf(units, 0, from).length, to: textOf(units, 0, to).length + (isLines ? 1 : 0) };
}

/** One step of undo. */
function rewrite(before: TextBuffer, head: string, tail: string): TextBuffer {
  const text = head + tail;
  return { ...before, text, caret: head.length, past: text === before.text ? before.past : remember(before) };
}

/** A count must not make a draft that is too long to draw. */
const outgrows = (buffer: TextBuffer, added: number): boolean =>
  added > 0 && buffer.text.length + added > LONGEST_DRAFT;

/** The command and all that was typed after it become one change, to undo and to repeat. */
function closeInsertion({ vim: { opening, ...vim }, buffer }: VimState): VimState {
  if (!opening) return { vim, buffer };
  const { command, extent, before, change } = opening;
  const typed = buffer.text.slice(change.head.length, buffer.text.length - change.tail.length);
  // An edit elsewhere in the text cannot be told as something typed.
  const isTyped = change.head + typed + change.tail === buffer.text;
  const times = isTyped && command.verb !== "c" ? (command.count ?? 1) - 1 : 0;
  const again = /[oO]/.test(command.verb) ? `\n${typed}` : typed;
  const more = outgrows(buffer, again.length * times) ? "" : again.repeat(times);
  const caret = more ? change.head.length + typed.length : buffer.caret;
  const rewritten = rewrite(before, buffer.text.slice(0, caret) + more, buffer.text.slice(caret));
  const isNothing = !typed && /[iIaA]/.test(command.verb);
  return {
    vim: { ...vim, last: !isTyped ? undefined : isNothing ? vim.last : { command, extent, typed } },
    buffer: { ...rewritten, killed: buffer.killed },
  };
}

/** What Esc does. */
export function toNormalMode(state: VimState): VimState {
  if (state.vim.mode !== "insert")
    return state.vim.pending ? { ...state, vim: { ...state.vim, pending: "" } } : settle(state);
  const { vim, buffer } = closeInsertion(state);
  const back = /[^\n]/.test(buffer.text.charAt(buffer.caret - 1)) ? 1 : 0;
  return settle({ vim: { ...vim, mode: "normal" }, buffer: { ...buffer, caret: buffer.caret - back } });
}

function carryOut({ vim, buffer }: VimState, done: Repeatable, change: Change | undefined): VimState {
  if (!change || outgrows(buffer, change.head.length + change.tail.length - buffer.text.length))
    return settle({ vim, buffer });
  const next = { ...vim, register: change.register ?? vim.register };
  const changed = rewrite(buffer, change.head, change.tail);
  if (!change.inserts)
    return settle({ vim: done.command.verb === "y" ? next : { ...next, last: done }, buffer: changed });
  return {
    vim: { ...next, mode: "insert", opening: { ...done, before: buffer, change } },
    buffer: applyEdit(changed, { type: "place", at: changed.caret }),
  };
}

function repeatLast(state: VimState, units: Units, at: number, count: number | undefined): VimState {
  const { last, register } = state.vim;
  if (!last) return state;
  const { extent, typed = "" } = last;
  const command = extent ? last.command : { ...last.command, count: count ?? last.command.count };
  const change = extent
    ? changeSpan(units, selectAgain(units, at, extent), at, command, register)
    : changeAt(units, at, command, state.vim, register);
  const { vim, buffer } = carryOut(state, { ...last, command }, change);
  if (vim.mode !== "insert") return { vim, buffer };
  return toNormalMode({ vim, buffer: applyEdit(buffer, { type: "insert", text: typed }) });
}

function moveCursor({ vim, buffer }: VimState, units: Units, at: number, command: Command): VimState {
  const { target, count } = command;
  if (isTextObject(target)) {
    const span = findObject(units, at, target, count);
    if (!span || span.from === span.to) return { vim, buffer };
    const last = span.isLines ? span.to : span.to - 1;
    return rest({ ...vim, mode: "visual", anchor: span.from, column: undefined }, buffer, units, last);
  }
  const landing = move(units, at, command, vim);
  if (!landing) return { vim, buffer };
  const kept = /^[jk]$/.test(target) ? (vim.column ?? at - lineStart(units, at)) : undefined;
  return rest({ ...vim, column: target === "$" ? Infinity : kept }, buffer, units, landing.at);
}

function undo(buffer: TextBuffer, times: number): TextBuffer {
  return times > 0 ? undo(applyEdit(buffer, { type: "undo" }), times - 1) : buffer;
}

function run(state: VimState, command: Command): VimState {
  const { vim, buffer } = state;
  const { verb, count } = command;
  const units = toUnits(buffer.text);
  const at = placeOf(units, buffer.caret);
  if (!verb) return moveCursor(state, units, at, command);
  if (verb === "v" || verb === "V") {
    const mode = verb === "v" ? "visual" : "visual line";
    return mode === vim.mode
      ? settle(state)
      : { buffer, vim: { ...vim, mode, anchor: isVisual(vim) ? vim.anchor : at } };
  }
  if (isVisual(vim)) {
    if (verb === "o") return rest({ ...vim, anchor: at, column: undefined }, buffer, units, vim.anchor);
    const span = select(vim, units, at);
    const change = changeSpan(units, span, span.from, command, vim.register);
    return carryOut(state, { command, extent: measure(units, span) }, change);
  }
  if (verb === ".") return repeatLast(state, units, at, count);
  if (verb === "u") return settle({ vim, buffer: undo(buffer, count ?? 1) });
  return carryOut(state, { command }, changeAt(units, at, command, vim, vim.register));
}

/** One character, typed outside insert mode. */
export function typeInVim({ vim, buffer }: VimState, character: string): VimState {
  const keys = vim.pending + character;
  const command = parseCommand(keys, isVisual(vim));
  if (command === "unfinished") return { vim: { ...vim, pending: keys }, buffer };
  if (!command) return { vim: { ...vim, pending: "" }, buffer };
  const find = command.verb !== "r" && /^[fFtT]/.test(command.target) ? command.target : vim.find;
  return run({ vim: { ...vim, pending: "", find }, buffer }, command);
}
