import type { Key } from "../terminal/keys.ts";
import { editFor } from "./bindings.ts";
import { applyEdit, type Edit, EMPTY, LONGEST_DRAFT, type TextBuffer } from "./buffer.ts";
import {
  listOutside,
  type Mention,
  type Suggestion,
  suggestCommands,
  suggestMentions,
  suggestPaths,
  type Word,
  wordAt,
} from "./completion.ts";
import { mentionDroppedImages } from "./dropped.ts";
import type { History } from "./history.ts";
import { layOut, toOffset, toPoint } from "./layout.ts";
import type { Pastes } from "./pastes.ts";
import { pressInVim } from "./vim/keys.ts";
import { INSERTING, settle, type Vim } from "./vim/vim.ts";

export interface Completion {
  word: Word;
  suggestions: Suggestion[];
  selected: number;
}

/** The prompt being written: a buffer, with history and completion around it. */
export interface Editor {
  buffer(): TextBuffer;
  completion(): Completion | undefined;
  /** Absent unless Vim's keys are on. */
  vim(): Vim | undefined;
  /** What a command takes, while only its name has been typed. */
  usage(): string | undefined;
  /** Says whether the key was used. Enter, Tab and Esc are left to the caller unless they have work to do here. */
  press(key: Key): boolean;
  setText(text: string): void;
  /** Empties the editor into the history, and gives what it held, with pastes still folded. */
  take(): string;
}

export interface EditorSources {
  history: History;
  pastes: Pastes;
  commands(): { name: string; description: string; argumentHint?: string }[];
  skills(): { name: string; description: string }[];
  cwd(): string;
  usesVim?(): boolean;
  /** Called when a command is begun. `commands` may give more afterwards. */
  reloadCommands?(): Promise<void>;
  /** Each list is shown as it arrives, so that a slow one holds up no other. */
  mentions(): Promise<Mention[]>[];
  /** The columns that the text is wrapped to. */
  width(): number;
  /** Called when suggestions arrive between keys. */
  onChange(): void;
}

const NEWLINE_KEYS = ["ctrl+j", "alt+enter", "shift+enter", "ctrl+enter"];
const STEPS: Record<string, number> = { up: -1, "ctrl+p": -1, down: 1, "ctrl+n": 1 };

export function createEditor(sources: EditorSources): Editor {
  const { history, pastes } = sources;
  let buffer = EMPTY;
  let vim = INSERTING;
  let completion: Completion | undefined;
  const mentions: Mention[][] = [];
  /** Set while an earlier prompt is shown in place of the draft. */
  let recalled: { index: number; draft: string } | undefined;

  function listSuggestions({ sigil, from, query }: Word): Suggestion[] {
    // Within a sentence it is the model that acts on the name, and it knows only skills.
    if (sigil === "/") return suggestCommands(query, from > 0 ? sources.skills() : sources.commands());
    const known = listOutside(query, sources.cwd()) ?? mentions.flat();
    return sigil === "@" ? suggestMentions(query, known) : suggestPaths(query, known);
  }

  const suggest = (word: Word): Completion => ({ word, suggestions: listSuggestions(word), selected: 0 });

  async function refresh(list: Promise<Mention[]>, index: number): Promise<void> {
    mentions[index] = await list.catch(() => []);
    suggestAgain();
  }

  function suggestAgain(): void {
    if (completion) {
      const [next, chosen] = [
        suggest(completion.word),
        completion.selected && completion.suggestions[completion.selected],
      ];
      // The user may have moved down the list meanwhile.
      const selected = chosen ? next.suggestions.findIndex(({ text }) => text === chosen.text) : 0;
      completion = { ...next, selected: Math.max(0, selected) };
    }
    sources.onChange();
  }

  function edit(change: Edit): void {
    buffer = applyEdit(buffer, change);
    const word = wordAt(buffer.text, buffer.caret);
    if (word && word.sigil !== "/" && word.sigil !== completion?.word.sigil) sources.mentions().forEach(refresh);
    if (word?.sigil === "/" && completion?.word.sigil !== "/") sources.reloadCommands?.().then(suggestAgain, () => {});
    completion = word && suggest(word);
  }

  function show(whole: string): void {
    const text = whole.length > LONGEST_DRAFT ? pastes.fold(pastes.expand(whole)) : whole;
    buffer = applyEdit(buffer, { type: "replace", from: 0, to: buffer.text.length, text });
    completion = undefined;
    if (sources.usesVim?.()) ({ vim, buffer } = settle({ vim: { ...vim, opening: undefined }, buffer }));
  }

  function recall(step: number): void {
    const index = (recalled?.index ?? -1) + step;
    const draft = recalled?.draft ?? buffer.text;
    const text = index === -1 ? draft : history.prompts()[index];
    if (text === undefined) return;
    recalled = index === -1 ? undefined : { index, draft };
    show(text);
  }

  function moveVertically(step: number): void {
    const rows = layOut(buffer.text, sources.width());
    const { x, y } = toPoint(rows, buffer.caret);
    const at = toOffset(rows, { x, y: y + step });
    if (at === undefined) recall(-step);
    else edit({ type: "place", at });
  }

  function pressInCompletion(key: Key, open: Completion): boolean {
    const { word, suggestions, selected } = open;
    const chosen = suggestions[selected];
    const step = STEPS[key.name];
    // A shell command runs as it was typed, and the `/tmp` of a sentence is no attempt at a skill.
    const needsTab = word.sigil === "!" || (word.sigil === "/" && word.from > 0);
    if (!chosen || (needsTab && key.name === "enter")) return false;
    if (step) completion = { ...open, selected: (selected + step + suggestions.length) % suggestions.length };
    else if (key.name === "escape") completion = undefined;
    else if (key.name === "tab" || key.name === "enter") {
      // Enter goes on to send a command, or a file's name that was already typed in full.
      const sends =
        key.name === "enter" && (word.sigil === "/" || [`@${word.query}`, `@${word.query}/`].includes(chosen.text));
      const goesOn = sends || (chosen.text.endsWith("/") && chosen.text !== `@${word.query}`);
      edit({ type: "replace", from: word.from, to: buffer.caret, text: goesOn ? chosen.text : `${chosen.text} ` });
      return !sends;
    } else return false;
    return true;
  }

  function toInserted(text: string): string {
    const before = buffer.text.slice(0, buffer.caret);
    // A command takes a path as it is, and so does a mention that has been begun.
    const images = /^!|@"?$/.test(before) ? undefined : mentionDroppedImages(text);
    return images ? `${/\S$/.test(before) ? " " : ""}${images} ` : pastes.fold(text);
  }

  function toEdit(key: Key): Edit | undefined {
    if (key.text) return { type: "insert", text: toInserted(key.text) };
    if (NEWLINE_KEYS.includes(key.name)) return { type: "insert", text: "\n" };
    if (key.name === "enter" && buffer.text[buffer.caret - 1] === "\\") {
      return { type: "replace", from: buffer.caret - 1, to: buffer.caret, text: "\n" };
    }
    return editFor(key);
  }

  function pressPlain(key: Key): boolean {
    if (completion && pressInCompletion(key, completion)) return true;
    const step = STEPS[key.name];
    const change = toEdit(key);
    if (step) moveVertically(step);
    if (change) edit(change);
    return Boolean(step || change);
  }

  function pressWithVim(key: Key): boolean {
    const { left, ...next } = pressInVim({ vim, buffer }, key);
    ({ vim, buffer } = next);
    if (vim.mode === "insert") return !left || pressPlain(left);
    completion = undefined;
    if (!left) return true;
    // Enter sends, even with the cursor after a backslash.
    const isUsed = left.name !== "enter" && pressPlain(left);
    completion = undefined;
    ({ vim, buffer } = settle({ vim, buffer }));
    return isUsed;
  }

  function setText(text: string): void {
    recalled = undefined;
    show(text);
  }

  return {
    buffer: () => buffer,
    vim: () => (sources.usesVim?.() ? vim : undefined),
    completion: () => (completion?.suggestions.length ? completion : undefined),
    usage() {
      const [, typed] = /^\/(\S+) $/.exec(buffer.text) ?? [];
      const hint = typed && sources.commands().find(({ name }) => name === typed)?.argumentHint;
      return hint && `/${typed} ${hint}`;
    },
    setText,
    press: (key) => (sources.usesVim?.() ? pressWithVim(key) : pressPlain(key)),
    take() {
      const { text } = buffer;
      if (text.trim()) history.add(pastes.expand(text));
      vim = { ...vim, mode: "insert", pending: "" };
      setText("");
      return text;
    },
  };
}
