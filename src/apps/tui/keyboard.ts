import type { Conversation } from "./conversation.ts";
import type { Editor } from "./editor/editor.ts";
import { isAtRest } from "./editor/vim/vim.ts";
import type { Key } from "./terminal/keys.ts";

export interface Actions {
  /** Sends the draft; with `later`, for when the agent has finished. */
  submit(later: boolean): void;
  cycleMode(): void;
  expand(): void;
  searchHistory(): void;
  editExternally(): void;
  pasteImage(): void;
  chooseModel(): void;
  detach(): void;
  showKeys(): void;
  rewind(): void;
  quit(): void;
}

const SECOND_ESCAPE_MS = 800;

/** What each key does while no dialog is open. */
export function createKeyboard(editor: Editor, conversation: Conversation, actions: Actions): (key: Key) => void {
  /** When the last key was pressed, if it was an Esc with nothing else to do. */
  let escapedAt = -Infinity;
  let stashed = "";
  let lastKey = "";

  /** A swap, so that a second draft cannot lose the first. */
  function stash(): void {
    const { text } = editor.buffer();
    editor.setText(stashed);
    stashed = text;
  }

  return (pressed) => {
    // Readline's way to the external editor.
    const key = lastKey === "ctrl+x" && pressed.name === "ctrl+e" ? { name: "ctrl+g", text: "" } : pressed;
    const { name } = key;
    lastKey = name;
    const isEmpty = !editor.buffer().text;
    const isBusy = conversation.busySince() !== undefined;
    const vim = editor.vim();
    const isSecond = performance.now() - escapedAt < SECOND_ESCAPE_MS;
    escapedAt = -Infinity;

    function pressEscape(): void {
      if (!isSecond) escapedAt = performance.now();
      else if (isEmpty) actions.rewind();
      // Into the history, where ↑ finds it.
      else editor.take();
    }

    const leftByEditor: Record<string, () => void> = {
      enter: () => actions.submit(false),
      tab: () => isBusy && actions.submit(true),
      escape: pressEscape,
      "shift+tab": actions.cycleMode,
      "ctrl+c": () => editor.setText(""),
      "ctrl+g": actions.editExternally,
      "ctrl+o": actions.expand,
      "ctrl+r": actions.searchHistory,
      "ctrl+s": stash,
      "ctrl+v": actions.pasteImage,
      "alt+p": actions.chooseModel,
    };
    if (vim && !isAtRest(vim) && name === "escape") {
      editor.press(key);
      // It counts towards a rewind, but a spare Esc from habit must not clear a draft.
      if (isEmpty && !isBusy) escapedAt = performance.now();
    } else if (vim && isAtRest(vim) && name === "text" && key.text.startsWith("/")) actions.searchHistory();
    else if (vim && isAtRest(vim) && key.text === "?") actions.showKeys();
    // Stopping the agent is more urgent than anything else that the editor would do with the key.
    else if (isBusy && (name === "escape" || name === "ctrl+c")) conversation.interruptTurn();
    else if (isEmpty && name === "up" && conversation.waiting().length) editor.setText(conversation.takeBack() ?? "");
    else if (isEmpty && name === "ctrl+b") actions.detach();
    else if (isEmpty && name === "ctrl+d") actions.quit();
    else if (isEmpty && key.text === "?") actions.showKeys();
    else if (!editor.press(key)) leftByEditor[name]?.();
  };
}
