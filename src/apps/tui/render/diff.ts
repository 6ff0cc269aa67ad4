import { type Change, diffWordsWithSpace } from "diff";
import { escapeControls } from "../../../lib/text/strings.ts";
import { type DiffLine, type DiffRow, type FileDiff, parseDiff } from "./patch.ts";
import { hasColor, type Paint, style } from "./style.ts";
import { wrap, wrapExactly } from "./wrap.ts";

const LOOKS: Record<DiffLine["kind"], { sign: string; paint: Paint }> = {
  added: { sign: "+", paint: style.success },
  removed: { sign: "-", paint: style.danger },
  context: { sign: " ", paint: (text: string): string => text },
};

// Lines that differ by more than this were rewritten, and marking most of their words would help nobody.
const MOST_WORD_EDITS = 40;
const LEAST_SHARED = 0.4;

/** People approve what they see here, so every character of every line is shown. */
export const renderDiff = (unifiedDiff: string, width: number): string[] => renderFiles(readDiff(unifiedDiff), width);

export const readDiff = (unifiedDiff: string): FileDiff[] => parseDiff(escapeControls(unifiedDiff));

/** Only a diff of several files names each of them. */
export function renderFiles(files: FileDiff[], width: number): string[] {
  return files.flatMap(({ name, rows }, index) => [
    ...(index > 0 ? [""] : []),
    ...(name && (files.length > 1 || rows.length === 0) ? wrap(style.bold(name), width) : []),
    ...renderRows(rows, width),
  ]);
}

export function diffStat(files: FileDiff[]): { added: number; removed: number } {
  const rows = files.flatMap((file) => file.rows);
  const count = (kind: DiffRow["kind"]): number => rows.filter((row) => row.kind === kind).length;
  return { added: count("added"), removed: count("removed") };
}

export function formatStat(files: FileDiff[]): string {
  const { added, removed } = diffStat(files);
  return [added && style.success(`+${added}`), removed && style.danger(`−${removed}`)].filter(Boolean).join(" ");
}

function renderRows(rows: DiffRow[], width: number): string[] {
  const digits = rows.reduce((most, row) => ("number" in row ? Math.max(most, `${row.number}`.length) : most), 1);
  const emphasised = new Map(hasColor() ? pairLines(rows).flatMap(emphasise) : []);
  return rows.flatMap((row) => {
    if (row.kind === "break") return style.dim("…".padStart(digits));
    if (row.kind === "note") return wrapExactly(row.text.startsWith("\\") ? style.dim(row.text) : row.text, width);
    const { sign, paint } = LOOKS[row.kind];
    // Each row repeats the sign, so that the tail of a long line cannot pass for context.
    return wrapExactly(paint(emphasised.get(row) ?? row.text), width - digits - 3).map((text, index) => {
      const number = index === 0 ? `${row.number}` : "";
      return `${style.dim(number.padStart(digits))} ${paint(sign)} ${text}`;
    });
  });
}

/** Pairs each run of removed lines, in order, with the added lines that follow it. */
function pairLines(rows: DiffRow[]): [DiffLine, DiffLine][] {
  const pairs: [DiffLine, DiffLine][] = [];
  let removed: DiffLine[] = [];
  let added = 0;
  for (const row of rows) {
    if (row.kind === "added") {
      const partner = removed[added++];
      if (partner) pairs.push([partner, row]);
    } else if (row.kind !== "note") {
      if (row.kind !== "removed" || added > 0) [removed, added] = [[], 0];
      if (row.kind === "removed") removed.push(row);
    }
  }
  return pairs;
}

/** Both lines with their changed words in reverse video, or neither if they have too little in common. */
function emphasise([before, after]: [DiffLine, DiffLine]): [DiffLine, string][] {
  const changes = diffWordsWithSpace(before.text, after.text, { maxEditLength: MOST_WORD_EDITS });
  if (!changes) return [];
  const isShared = (change: Change): boolean => !change.added && !change.removed;
  const shared = changes.filter(isShared).reduce((sum, change) => sum + change.value.trim().length, 0);
  if (shared < LEAST_SHARED * Math.min(before.text.trim().length, after.text.trim().length)) return [];
  const mark = (side: Change[]): string =>
    side.map((change) => (isShared(change) ? change.value : style.inverse(change.value))).join("");
  return [
    [before, mark(changes.filter((change) => !change.added))],
    [after, mark(changes.filter((change) => !change.removed))],
  ];
}
