import { oneLine, regexFor } from "../../../lib/text/strings.ts";
import { editFor } from "../editor/bindings.ts";
import { applyEdit, EMPTY, type TextBuffer } from "../editor/buffer.ts";
import type { Tone } from "../lines.ts";
import type { Key } from "../terminal/keys.ts";

export interface Choice<Value> {
  label: string;
  detail?: string;
  /** Picks it at once, in a guarded dialog. */
  hotkey?: string;
  /** More text for a search to look in. A row that is found by it shows where. */
  contents?: string;
  /** Takes the place of answering, so the dialog stays open. */
  toggle?(): void;
  value: Value;
}

export interface Field<Value> {
  hint: string;
  /** What it holds at first. */
  text?: string;
  masked?: boolean;
  /** The answer that the typed text stands for, if any. Without this, the text searches the choices. */
  accept?(text: string): Value | undefined;
  /** In a search, a last choice that is made from the text itself. */
  other?(text: string): Choice<Value> | undefined;
}

/** A key that the line of hints names. */
export interface Shortcut<Value> {
  /** A letter, in a dialog without a field, or a key's name. */
  key: string;
  label: string;
  /** Gives the dialog's answer, or nothing to leave it open. `text` is what its field holds. */
  press(selected: Value | undefined, text: string): Value | undefined;
}

/** A question that takes the editor's place: something to read, then choices, a text field, or both. */
export interface Dialog<Value> {
  title: string;
  tag?: string;
  tone?: Tone;
  /** Styled lines, shown a page at a time. */
  body?(width: number): string[];
  choices?: Choice<Value>[];
  /** The part of a row that long labels keep when the details are long too. */
  labelShare?: number;
  field?: Field<Value>;
  /** The choice that is selected at first. Null for none, so that Enter alone answers nothing. */
  initial?: number | null;
  /** Set when it appears unasked, perhaps under the user's fingers. */
  guarded?: boolean;
  /** Set when its body or choices change while it is open. */
  live?: boolean;
  /** Set when its body grows, and the last page is the one to stay on. */
  showsEnd?: boolean;
  shortcuts?: Shortcut<Value>[];
  /** What Enter does, when that is not to confirm. */
  enter?: string;
  /** What Esc does, when that is not to cancel. */
  escape?: string;
}

export interface DialogState {
  selected: number | null;
  page: number;
  buffer: TextBuffer;
}

export type Step<Value> = { state: DialogState } | { answer: Value | undefined };

const EXCERPT = 36;
const EXCERPT_LEAD = 14;
const STEPS: Record<string, number> = { up: -1, "ctrl+p": -1, down: 1, "ctrl+n": 1 };
const TURNS: Record<string, number> = { pageup: -1, left: -1, pagedown: 1, right: 1, home: -Infinity, end: Infinity };

export const initialState = ({ initial = 0, field, showsEnd }: Dialog<unknown>): DialogState => ({
  selected: initial,
  page: showsEnd ? Infinity : 0,
  buffer: applyEdit(EMPTY, { type: "insert", text: field?.text ?? "" }),
});

export const isSearch = ({ field }: Dialog<unknown>): boolean => field !== undefined && !field.accept;

/** The choice, if its contents hold the words that its label lacks, with the place of the first as its detail. */
function findInContents<Value>(choice: Choice<Value>, words: RegExp[]): Choice<Value>[] {
  const { label, contents = "" } = choice;
  const places = words.filter((word) => !word.test(label)).map((word) => contents.search(word));
  const [at = -1] = places;
  if (at < 0 || places.includes(-1)) return [];
  const before = /(?<=^|\s)\S[^\n]*$/.exec(contents.slice(Math.max(0, at - EXCERPT_LEAD), at).replace(/^\S*/, ""));
  return [{ ...choice, detail: `…${oneLine((before?.[0] ?? "") + contents.slice(at, at + 200), EXCERPT)}` }];
}

/** The choices that hold every word of the search, with one that is named in full at the top. */
export function listChoices<Value>(dialog: Dialog<Value>, state: DialogState): Choice<Value>[] {
  const { choices = [], field } = dialog;
  const text = state.buffer.text.trim();
  if (!isSearch(dialog) || !text) return choices;
  const words = text.toLowerCase().split(/\s+/);
  const found = choices.filter(({ label, detail = "" }) =>
    words.every((word) => `${label} ${detail}`.toLowerCase().includes(word)),
  );
  const patterns = words.map((word) => new RegExp(regexFor(word), "i"));
  const shown = new Set(found);
  found.push(
    ...choices.flatMap((choice) => (choice.contents && !shown.has(choice) ? findInContents(choice, patterns) : [])),
  );
  const named = found.find(({ label }) => label === text);
  if (named) return [named, ...found.filter((choice) => choice !== named)];
  const other = field?.other?.(text);
  return other ? [...found, other] : found;
}

/** Once the field holds text, every key is more of it. */
export function hotkeyChoice<Value>(dialog: Dialog<Value>, state: DialogState, key: Key): Choice<Value> | undefined {
  if (key.name !== "text" || state.buffer.text) return undefined;
  return dialog.choices?.find(({ hotkey }) => hotkey === key.text.toLowerCase());
}

function submit<Value>(dialog: Dialog<Value>, state: DialogState): Step<Value> {
  const choice = state.selected === null ? undefined : listChoices(dialog, state)[state.selected];
  choice?.toggle?.();
  if (choice?.toggle) return { state };
  const answer = choice ? choice.value : dialog.field?.accept?.(state.buffer.text.trim());
  return answer === undefined ? { state } : { answer };
}

/** What a key does, or nothing if the dialog has no use for it. */
export function pressInDialog<Value>(
  dialog: Dialog<Value>,
  state: DialogState,
  key: Key,
  pages: number,
): Step<Value> | undefined {
  if (key.name === "escape" || key.name === "ctrl+c") return { answer: undefined };
  if (key.name === "enter") return submit(dialog, state);

  const shortcut = dialog.shortcuts?.find((each) => each.key === (key.name === "text" ? key.text : key.name));
  if (shortcut) {
    const answer = shortcut.press(listChoices(dialog, state)[state.selected ?? -1]?.value, state.buffer.text);
    return answer === undefined ? { state } : { answer };
  }
  const step = STEPS[key.name];
  if (step) {
    const count = listChoices(dialog, state).length;
    const from = state.selected ?? (step > 0 ? -1 : 0);
    return { state: { ...state, selected: count ? (from + step + count) % count : null } };
  }

  const edit = dialog.field && editFor(key);
  const turn = TURNS[key.name];
  if (turn && !(edit && state.buffer.text)) {
    const page = Math.min(state.page, pages - 1) + turn;
    const last = dialog.showsEnd ? Infinity : pages - 1;
    return { state: { ...state, page: page < pages - 1 ? Math.max(0, page) : last } };
  }
  return edit && { state: { ...state, buffer: applyEdit(state.buffer, edit), selected: isSearch(dialog) ? 0 : null } };
}
