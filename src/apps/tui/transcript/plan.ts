import type { EntryOf } from "../../../core/entries.ts";
import type { PlanStep } from "../../../core/plan.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { cut, indent, marked, windowStart } from "../lines.ts";
import { style } from "../render/style.ts";

const ROWS: Record<PlanStep["status"], (title: string) => string> = {
  pending: (title) => `${style.dim("☐")} ${title}`,
  active: (title) => `${style.accent("▶")} ${style.bold(title)}`,
  done: (title) => `${style.success("☑")} ${style.dim(title)}`,
  blocked: (title) => `${style.danger("☒")} ${title} ${style.danger("blocked")}`,
};

const MAX_RECALLED = 5;

/** At most `rows` lines, round the first step that is not done. */
export function checklistLines(steps: PlanStep[], width: number, rows = steps.length): string[] {
  const start = windowStart(
    steps.findIndex(({ status }) => status !== "done"),
    steps.length,
    rows,
  );
  return steps
    .slice(start, start + rows)
    .map(({ status, title }) => cut(`  ${ROWS[status](escapeControls(oneLine(title, width)))}`, width));
}

/** A new or revised plan goes into the scrollback. Progress on it shows in the live region. */
export function describePlan({ steps, reason }: EntryOf<"plan">, previous: PlanStep[], width: number): string[] {
  if (previous.length > 0 && reason === undefined) return [];
  const title =
    reason === undefined ? style.bold("Plan") : `${style.bold("Plan revised")} ${style.dim(escapeControls(reason))}`;
  return [...marked(style.accent("◇"), title, width), ...checklistLines(steps, width)];
}

export function describeRecalled(recalled: { text: string }[], width: number): string[] {
  const texts = recalled.slice(0, MAX_RECALLED).map(({ text }) => oneLine(text, width));
  if (recalled.length > MAX_RECALLED) texts.push(`… and ${recalled.length - MAX_RECALLED} more · see /memory`);
  const lines = texts.map((text) => cut(style.dim(escapeControls(text)), width - 2));
  return [style.dim("↳ From memory"), ...indent(lines)];
}
