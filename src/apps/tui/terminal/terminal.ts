import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { copyText } from "./clipboard.ts";
import { createKeyReader, type Key } from "./keys.ts";
import { createPainter, type Frame, SHOW_CURSOR, type Size } from "./painter.ts";

export interface Terminal {
  size(): Size;
  paint(finished: string[], frame: Frame): void;
  /** Starts reading keys. */
  take(): void;
  /** Prints `finished`, erases the live region and leaves the terminal as it was found. */
  release(finished: string[]): void;
  isTaken(): boolean;
  clear(): void;
  notify(message: string): void;
  /** Names the window or tab, for as long as the terminal is taken. */
  setTitle(text: string): void;
  /** Puts text on the clipboard, and says whether that is known to have worked. */
  copy(text: string): Promise<boolean>;
}

const BRACKET_PASTES = "\x1b[?2004h";
const PLAIN_PASTES = "\x1b[?2004l";
const SAVE_TITLE = "\x1b[22;2t";
const RESTORE_TITLE = "\x1b[23;2t";
const TITLE_LENGTH = 40;

/** Others give this sequence another meaning, or print it. */
const SHOWS_NOTIFICATIONS = ["iTerm.app", "WezTerm", "ghostty"];

export function openTerminal(onKey: (key: Key) => void, onResize: () => void): Terminal {
  const { stdin, stdout, env } = process;
  const painter = createPainter(env.TERM_PROGRAM !== "vscode");
  const read = createKeyReader(onKey);
  const size = (): Size => ({ columns: stdout.columns || 80, rows: stdout.rows || 24 });
  let taken = false;
  let titleCodes = "";

  // Once the terminal has gone, every use of it fails, and SIGHUP is on its way to end the session.
  stdin.on("error", () => {});
  stdout.on("error", () => {});
  stdout.on("resize", onResize);

  return {
    size,
    isTaken: () => taken,
    paint(finished, frame) {
      stdout.write(painter(finished, frame, size()));
    },
    take() {
      taken = true;
      stdin.setRawMode(true).setEncoding("utf8").on("data", read).resume();
      stdout.write(BRACKET_PASTES + SAVE_TITLE + titleCodes);
    },
    setTitle(text) {
      titleCodes = `\x1b]2;${escapeControls(oneLine(text, TITLE_LENGTH))} · agent\x1b\\`;
      if (taken) stdout.write(titleCodes);
    },
    release(finished) {
      if (!taken) return;
      taken = false;
      stdout.write(painter(finished, { lines: [] }, size()) + PLAIN_PASTES + RESTORE_TITLE + SHOW_CURSOR);
      stdin.setRawMode(false).off("data", read).pause();
    },
    clear() {
      // Scrolling, unlike erasing, keeps what was on the screen in the scrollback.
      stdout.write(`${painter([], { lines: [] }, size())}${"\n".repeat(size().rows - 1)}\x1b[H`);
    },
    copy: (text) => copyText(text, env, (codes) => stdout.write(codes)),
    notify(message) {
      stdout.write(SHOWS_NOTIFICATIONS.includes(env.TERM_PROGRAM ?? "") ? `\x1b]9;${message}\x07` : "\x07");
    },
  };
}
