import { Box } from "ink";
import type { ReactNode } from "react";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { cut, dotted, GUTTER, indent, marked } from "../lines.ts";
import { displayWidth } from "../render/cells.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import { callTitle, lastLines } from "../transcript/calls.ts";
import { checklistLines } from "../transcript/plan.ts";
import type { RunningItem } from "../transcript/running.ts";
import type { Activity } from "../transcript/transcript.ts";
import { Lines } from "./frame.tsx";
import { formatSeconds } from "./status.tsx";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const TICK_MS = 100;

const OUTPUT_ROWS = 5;
const THINKING_ROWS = 2;
const MAX_TASKS = 8;
const PLAN_ROWS = 6;
const LONG_COMMAND_MS = 3000;

interface ActivityProps {
  activity: Activity;
  /** When the work began. */
  since: number;
  now: number;
  /** In Vim mode, the first Esc may only leave insert mode. */
  needsTwoEscapes?: boolean;
  width: number;
  height: number;
}

/** What the agent is doing at this moment: the unsettled end of its answer, its calls, and a line that turns. */
export function ActivityView({ activity, since, now, needsTwoEscapes, width, height }: ActivityProps): ReactNode {
  const { text, thinking, tasks, plan, retry, isExpanded } = activity;
  const spinner = style.accent(SPINNER.charAt(Math.floor(now / TICK_MS) % SPINNER.length));
  const outputRows = isExpanded ? Math.max(1, height - tasks.length - 4) : OUTPUT_ROWS;
  const blocks = [
    thinking ? thinkingLines(thinking, isExpanded ? outputRows : THINKING_ROWS, width) : [],
    tasks.slice(0, MAX_TASKS).flatMap((task) => taskLines(task, now, outputRows, width)),
    checklistLines(plan, width, Math.min(PLAN_ROWS, Math.floor(height / 3))),
    retry ? marked(style.warning("↻"), escapeControls(oneLine(retry.message, 2 * width)), width) : [],
  ];
  const canExpand = Boolean(thinking) || tasks.some((task) => task.output);
  const hints = dotted([
    formatSeconds(now - since),
    needsTwoEscapes ? "esc twice interrupt" : "esc interrupt",
    canExpand && `ctrl+o ${isExpanded ? "fold" : "expand"}`,
    tasks.some(
      ({ name, parent, startedAt = now }) =>
        ["bash", "delegate"].includes(name) && !parent && now - startedAt > LONG_COMMAND_MS,
    ) && "ctrl+b background",
  ]);
  const lines = [
    // A resize can push a tall live region into the scrollback, where it would stay.
    ...text.slice(-Math.ceil(height / 2)),
    ...blocks.flatMap((block) => (block.length ? ["", ...block] : [])),
    "",
    cut(`${spinner} ${doing(activity, now)}  ${style.dim(hints)}`, width),
  ];
  return (
    <Box flexDirection="column">
      <Lines lines={lines.slice(-Math.max(1, height))} />
    </Box>
  );
}

function doing({ retry, thinking, text, tasks, preparing, isCompacting }: Activity, now: number): string {
  if (retry) {
    const seconds = Math.ceil((retry.at - now) / 1000);
    return `Retry ${retry.attempt}${retry.of === undefined ? "" : ` of ${retry.of}`}${seconds > 0 ? ` in ${formatSeconds(seconds * 1000)}` : ""}`;
  }
  if (preparing) return `Preparing ${escapeControls(preparing)}`;
  if (thinking) return "Thinking";
  if (tasks.length) return "Running";
  if (isCompacting) return "Compacting";
  return text.length ? "Writing" : "Working";
}

function thinkingLines(thinking: string, rows: number, width: number): string[] {
  const recent = escapeControls(thinking.slice(-(rows + 1) * width).trim());
  return indent(wrap(style.dim(style.italic(recent)), width - GUTTER).slice(-rows));
}

function taskLines(task: RunningItem, now: number, rows: number, width: number): string[] {
  const { name, target, parent, startedAt, output = "" } = task;
  const state = style.dim(` · ${startedAt === undefined ? "waiting" : formatSeconds(now - startedAt)}`);
  const mark = startedAt === undefined ? style.dim("○") : style.accent("●");
  const title = cut(`${mark} ${callTitle(name, oneLine(target, width), parent)}`, width - displayWidth(state));
  return [title + state, ...lastLines(output, rows, width).lines];
}
