import type { ReactNode } from "react";
import type { Dialog } from "./dialog/dialog.ts";
import { type OpenDialog, runDialog } from "./dialog/open.ts";
import type { Editor } from "./editor/editor.ts";
import type { Key } from "./terminal/keys.ts";
import { openTerminal, type Terminal } from "./terminal/terminal.ts";
import { TICK_MS } from "./views/activity.tsx";
import { DialogView } from "./views/dialog.tsx";
import { renderFrame } from "./views/frame.tsx";

/** What has the live region and the keyboard whenever no dialog does. */
export interface Scene {
  editor: Editor;
  view(rows: number, notice: string | undefined): ReactNode;
  press(key: Key): void;
  isAnimated(): boolean;
}

/** The screen and the keyboard: finished lines above, and below them a scene or a dialog. */
export interface Stage {
  /** The columns to fill. The last one stays empty, since terminals disagree about a line that reaches it. */
  width(): number;
  print(lines: string[]): void;
  /** Asks for a new frame, soon. */
  redraw(): void;
  show(scene: Scene): void;
  /** Gives nothing when the dialog is cancelled or the signal aborts. Dialogs take their turns. */
  ask<Value>(dialog: Dialog<Value>, signal?: AbortSignal): Promise<Value | undefined>;
  /** Lets another program have the terminal. What is printed meanwhile waits. */
  handOver<Value>(work: () => Promise<Value>): Promise<Value>;
  isHandedOver(): boolean;
  notify(message: string): void;
  copy: Terminal["copy"];
  setTitle: Terminal["setTitle"];
  /** Scrolls all that is finished off the screen. */
  clear(): void;
  close(): void;
}

const FRAME_MS = 16;
const SECOND_PRESS_MS = 2000;

/** Raw mode turns Ctrl+Z into a plain key. The whole group stops, or a parent such as npm would block the shell. */
async function suspend(): Promise<void> {
  process.kill(0, "SIGTSTP");
}

/** Ctrl+C twice aborts `leaving`. Once that has aborted, for any reason, every dialog is cancelled. */
export function openStage(leaving: AbortController): Stage {
  const terminal = openTerminal(press, redraw);
  const dialogs: OpenDialog[] = [];
  /** Keys that were typed before there was a scene to take them. */
  const typedAhead: Key[] = [];
  let scene: Scene | undefined;
  let finished: string[] = [];
  let onScreen: OpenDialog | undefined;
  let quitTimer: NodeJS.Timeout | undefined;
  let nextFrame: { at: number; timer: NodeJS.Timeout } | undefined;
  let drawnAt = 0;
  let isClosed = false;

  function view(): ReactNode {
    const size = terminal.size();
    const notice = quitTimer && "Press Ctrl+C again to leave";
    const [open] = dialogs;
    if (!open) return scene?.view(size.rows, notice);
    const draft = scene?.editor.buffer().text ?? "";
    return <DialogView dialog={open.dialog} state={open.state()} draft={draft} notice={notice} size={size} />;
  }

  function draw(): void {
    cancelFrame();
    if (!terminal.isTaken()) return;
    drawnAt = performance.now();
    terminal.paint(finished, renderFrame(view(), terminal.size().columns));
    finished = [];
    if (onScreen !== dialogs[0]) dialogs[0]?.shown();
    onScreen = dialogs[0];
    if (onScreen ? onScreen.dialog.live : scene?.isAnimated()) drawBy(drawnAt + TICK_MS);
  }

  function cancelFrame(): void {
    clearTimeout(nextFrame?.timer);
    nextFrame = undefined;
  }

  /** Never puts a frame off, or a flood of output could hold it back for good. */
  function drawBy(at: number): void {
    if (nextFrame && nextFrame.at <= at) return;
    cancelFrame();
    nextFrame = { at, timer: setTimeout(draw, Math.max(0, at - performance.now())) };
  }

  function redraw(): void {
    if (!isClosed) drawBy(drawnAt + FRAME_MS);
  }

  function awaitSecondPress(waits: boolean): void {
    clearTimeout(quitTimer);
    quitTimer = waits ? setTimeout(awaitSecondPress, SECOND_PRESS_MS, false).unref() : undefined;
    redraw();
  }

  function press(key: Key): void {
    const quits = key.name === "ctrl+c" && (quitTimer || !scene);
    awaitSecondPress(key.name === "ctrl+c");
    const taker = dialogs[0] ?? scene;
    if (quits || leaving.signal.aborted) leaving.abort();
    else if (key.name === "ctrl+z") void handOver(suspend);
    else if (key.name === "ctrl+l") terminal.clear();
    else if (taker) taker.press(key);
    else typedAhead.push(key);
  }

  function release(): void {
    terminal.release(finished);
    finished = [];
    onScreen = undefined;
  }

  async function handOver<Value>(work: () => Promise<Value>): Promise<Value> {
    release();
    try {
      return await work();
    } finally {
      if (!isClosed) terminal.take();
      redraw();
    }
  }

  function ask<Value>(dialog: Dialog<Value>, own?: AbortSignal): Promise<Value | undefined> {
    const signal = AbortSignal.any(own ? [own, leaving.signal] : [leaving.signal]);
    return new Promise((resolve) => {
      const cancel = (): void => answer(undefined);
      const open = runDialog(dialog, { size: terminal.size, spill: (key) => scene?.editor.press(key), answer });
      function answer(value: Value | undefined): void {
        if (dialogs.includes(open)) dialogs.splice(dialogs.indexOf(open), 1);
        signal.removeEventListener("abort", cancel);
        redraw();
        resolve(value);
      }

      signal.addEventListener("abort", cancel);
      dialogs.push(open);
      if (signal.aborted) cancel();
      redraw();
    });
  }

  terminal.take();
  return {
    redraw,
    ask,
    handOver,
    isHandedOver: () => !terminal.isTaken(),
    notify: terminal.notify,
    copy: terminal.copy,
    setTitle: terminal.setTitle,
    clear: terminal.clear,
    width: () => terminal.size().columns - 1,
    print(lines) {
      for (const line of lines) finished.push(line);
      redraw();
    },
    show(next) {
      scene = next;
      for (const key of typedAhead.splice(0)) press(key);
      draw();
    },
    close() {
      isClosed = true;
      cancelFrame();
      release();
    },
  };
}
