import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { cut, dotted, GUTTER, windowStart } from "../lines.ts";
import { displayWidth } from "../render/cells.ts";
import { style } from "../render/style.ts";
import { wrapExactly } from "../render/wrap.ts";
import type { Size } from "../terminal/painter.ts";
import { type Choice, type Dialog, type DialogState, listChoices } from "./dialog.ts";

export interface DialogLayout {
  /** The columns beside the dialog's bar. */
  width: number;
  /** One page of the body: its lines from `first`, out of `total`. */
  body: { lines: string[]; first: number; total: number };
  pages: number;
  choices: string[];
  /** How many choices there are, shown or not. */
  matches: number;
  /** The rows that name its shortcuts. */
  shortcuts: string[];
}

const MAX_CHOICES = 10;
/** The gap above, the title, a line on each side of the body, the draft, the hints and the row below the frame. */
const CHROME_ROWS = 7;

/** A long diff is too slow to render again for each key. */
const bodies = new WeakMap<Dialog<unknown>, { width: number; lines: string[] }>();

function choiceText({ label, detail }: Choice<unknown>): string {
  return escapeControls(label) + (detail ? `  ${style.dim(escapeControls(detail))}` : "");
}

function wholeBody(dialog: Dialog<unknown>, width: number): string[] {
  const known = bodies.get(dialog);
  if (known?.width === width && !dialog.live) return known.lines;
  // A choice gets one row. Nobody should pick what they could not read, so a longer one is spelled out here.
  const spelledOut = (dialog.guarded ? (dialog.choices ?? []) : [])
    .filter((choice) => choiceText(choice).includes("\n") || displayWidth(choiceText(choice)) > width - 2 * GUTTER)
    .flatMap((choice) => ["", ...wrapExactly(`${style.dim(choice.hotkey ?? "·")} ${choiceText(choice)}`, width)]);
  const lines = [...(dialog.body?.(width) ?? []), ...spelledOut];
  bodies.set(dialog, { width, lines });
  return lines;
}

/** In a list the details stand in a column, which gives way to the labels on a narrow screen. */
function labelColumn(choices: Choice<unknown>[], width: number, share = 0.6): number {
  const widest = (texts: string[]): number => Math.max(0, ...texts.map((text) => displayWidth(oneLine(text, width))));
  const besideDetails = width - widest(choices.map(({ detail = "" }) => detail)) - 2;
  return Math.min(widest(choices.map(({ label }) => label)), Math.max(besideDetails, Math.floor(share * width)));
}

function choiceRows(dialog: Dialog<unknown>, choices: Choice<unknown>[], selected: number, width: number): string[] {
  const column = dialog.guarded ? undefined : labelColumn(choices, width - GUTTER, dialog.labelShare);
  const noHotkey = dialog.choices?.some(({ hotkey }) => hotkey) ? "  " : "";
  return choices.map(({ hotkey, label, detail = "" }, row) => {
    const text = cut(escapeControls(oneLine(label, width)), column ?? width);
    const name = hotkey ? `${style.bold(hotkey)} ${text}` : noHotkey + text;
    const gap = " ".repeat(column ? column - displayWidth(text) + 2 : 2);
    const lead = row === selected ? style.accent(`› ${name}`) : `  ${name}`;
    return cut(detail ? lead + gap + style.dim(escapeControls(detail)) : lead, width);
  });
}

/** No key is parted from its label. */
function shortcutRows({ shortcuts = [] }: Dialog<unknown>, width: number): string[] {
  const rows: string[] = [];
  for (const { key, label } of shortcuts) {
    const joined = dotted([rows.at(-1), `${key} ${label}`]);
    if (rows.length && displayWidth(joined) <= width) rows[rows.length - 1] = joined;
    else rows.push(`${key} ${label}`);
  }
  return rows;
}

/** Shares out the screen so that the dialog is always shorter than it. */
export function layOutDialog(dialog: Dialog<unknown>, state: DialogState, size: Size): DialogLayout {
  const width = size.columns - GUTTER - 1;
  const whole = wholeBody(dialog, width);
  const matches = listChoices(dialog, state);

  const shortcuts = shortcutRows(dialog, width);
  const room = size.rows - CHROME_ROWS - shortcuts.length - (dialog.field ? 1 : 0);
  const listRows = Math.min(matches.length, MAX_CHOICES, Math.max(1, room - Math.min(whole.length, 3)));
  const bodyRows = Math.max(1, room - listRows);

  const first = Math.max(0, Math.min(state.page * bodyRows, whole.length - bodyRows));
  const start = windowStart(state.selected ?? 0, matches.length, listRows);
  return {
    width,
    body: { lines: whole.slice(first, first + bodyRows), first, total: whole.length },
    pages: Math.max(1, Math.ceil(whole.length / bodyRows)),
    choices: choiceRows(dialog, matches.slice(start, start + listRows), (state.selected ?? -1) - start, width),
    matches: matches.length,
    shortcuts,
  };
}
