// Apart from the other task commands, so that listing loads no session code.

import stringWidth from "string-width";
import { readEnvironment } from "../../config/home.ts";
import { UsageError } from "../../core/errors.ts";
import type { Status } from "../../core/result.ts";
import { isLimit } from "../../core/result.ts";
import { formatCost } from "../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../lib/text/strings.ts";
import { findProjectPaths } from "../../session/paths.ts";
import { followMove } from "../../tasks/repair.ts";
import { listTasks, type TaskSummary } from "../../tasks/status.ts";
import { repositoryAt } from "../../workspace/root.ts";
import type { DataFlags } from "./flags.ts";
import { EXIT, inform, print, table } from "./print.ts";

const PIPE_COLUMNS = 140;
const MIN_TEXT_WIDTH = 10;
const MIN_BESIDE_WIDTH = 28;
/** Leads a second line in to the state's column. */
const UNDER = `${" ".repeat(14)}└ `;

export function requireRepository(cwd: string | undefined): string {
  const { workspace } = findProjectPaths(cwd);
  if (repositoryAt(workspace)) return workspace;
  throw new UsageError(`${workspace} is not a git repository, so it has no tasks. Go to one, or name it with -C.`);
}

/** So that the tasks of a repository that has been moved are found from its new place. */
export const noticeMove = (cwd: string | undefined): Promise<void> =>
  followMove(readEnvironment().agentHome, findProjectPaths(cwd).workspace);

export async function list(flags: DataFlags): Promise<number> {
  await noticeMove(flags.cwd);
  const tasks = listTasks(readEnvironment().agentHome, requireRepository(flags.cwd), inform);
  return print(flags, tasks, () => tabulate(tasks));
}

/** No line is wider than `columns`. Where the last column has no room, it goes under its task. */
export function tabulate(tasks: TaskSummary[], columns = process.stdout.columns || PIPE_COLUMNS): string {
  if (tasks.length === 0) return 'No tasks here. Start one with: agent task start "<prompt>"';
  const figures = table([
    ["ID", "STATE", "AGE", "FILES", "CHECKS", "COST", "|"],
    ...tasks.map(({ id, status, created_at, changed_files, checks, cost_usd }) => [
      id,
      status,
      formatAge(Date.now() - Date.parse(created_at)),
      String(changed_files.length),
      checks.map(({ passed }) => (passed ? "✓" : "✗")).join("") || "-",
      cost_usd === null ? "?" : formatCost(cost_usd),
      "|",
    ]),
  ])
    .split("\n")
    .map((line) => line.slice(0, -1));
  const room = Math.max(columns - (figures[0]?.length ?? 0), MIN_TEXT_WIDTH);
  const prompts = ["PROMPT", ...tasks.map(({ prompt }) => prompt.trim().split("\n")[0] ?? "")];
  const notes = ["NOW", ...tasks.map(({ activity, error, reason }) => activity || error || reason || "")];
  const isBeside = room >= 2 * MIN_BESIDE_WIDTH && notes.slice(1).some(Boolean);
  const noteWidth = Math.max(...notes.map((note) => stringWidth(clip(note, room))));
  const promptWidth = isBeside ? Math.max((room >> 1) - 1, room - noteWidth - 2) : room;
  const cells = prompts.map((prompt) => clip(prompt, promptWidth));
  const widest = Math.max(...cells.map((cell) => stringWidth(cell)));
  const lines = cells.map((cell, at) => {
    const [start, note = ""] = [figures[at] + cell, notes[at]];
    if (isBeside)
      return `${start}${" ".repeat(widest - stringWidth(cell))}  ${clip(note, room - widest - 2)}`.trimEnd();
    return at > 0 && note ? `${start}\n${UNDER}${clip(note, columns - UNDER.length)}` : start;
  });
  return lines.join("\n");
}

function clip(text: string, width: number): string {
  const safe = escapeControls(text);
  let length = Math.max(width, 1);
  while (length > 1 && stringWidth(oneLine(safe, length)) > width) length--;
  return oneLine(safe, length);
}

function formatAge(ms: number): string {
  const units = { d: 86_400_000, h: 3_600_000, m: 60_000 };
  const [unit, size] = Object.entries(units).find(([, each]) => ms >= each) ?? ["s", 1000];
  return `${Math.floor(ms / size)}${unit}`;
}

export function exitCode({ status }: TaskSummary): number {
  if (status === "merged") return 0;
  return status in EXIT ? EXIT[status as Status] : EXIT.failed;
}

/** How a task stands that is not running, and the command that comes next. */
export function describeEnding({ id, status, reason, error, activity }: TaskSummary): string {
  if (status === "merged") return `Task ${id} is merged.`;
  if (status === "completed" && activity)
    return `Task ${id} is completed, but ${activity}. To go on: agent task send ${id}`;
  if (status === "completed") return `Task ${id} is completed. To bring it in: agent task merge ${id}`;
  const why = error ? `: ${error}\n` : reason ? ` (${reason}). ` : ". ";
  const raise = isLimit(reason) ? ` --max-${reason} <more>` : "";
  const next =
    status === "paused" ? `To see what it asks: agent task attach ${id}` : `To go on: agent task send ${id}${raise}`;
  return `Task ${id} ${status === "failed" || status === "crashed" ? "has" : "is"} ${status}${why}${next}`;
}
