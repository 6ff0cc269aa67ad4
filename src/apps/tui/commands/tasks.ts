import { UsageError } from "../../../core/errors.ts";
import { formatCost, plural } from "../../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { isActive, type TaskSummary } from "../../../tasks/status.ts";
import type { Choice, Shortcut } from "../dialog/dialog.ts";
import { dotted, GUTTER } from "../lines.ts";
import { readDiff } from "../render/diff.ts";
import { wrap } from "../render/wrap.ts";
import type { Command, CommandContext } from "./command.ts";
import { describeDiff } from "./diff.ts";
import { attach } from "./task-attach.ts";
import { merge } from "./task-merge.ts";

/** A prompt may hold a whole log. Lists and titles cut what is left to the screen's width. */
const MAX_NAME_LENGTH = 300;
const MIN_NAME_LENGTH = 32;
/** Leaves the state, the checks and the cost whole on 80 columns. */
const NAME_SHARE = 0.45;
const KEYS = { d: "diff", m: "merge", s: "stop", x: "drop" } as const;

interface Picked {
  task: TaskSummary;
  action: "attach" | (typeof KEYS)[keyof typeof KEYS];
}

export const nameTask = ({ id, prompt }: TaskSummary, length = MAX_NAME_LENGTH): string =>
  oneLine(prompt, length) || id;

/** A note that names a task, and takes one line unless the screen is very narrow. */
export const noteOnTask = (task: TaskSummary, width: number, before: string, after = ""): string =>
  before + nameTask(task, Math.max(MIN_NAME_LENGTH, width - GUTTER - before.length - after.length - 1)) + after;

export const task: Command = {
  name: "task",
  description: "Hand a prompt to a task in the background",
  argumentHint: "<prompt>",
  async run({ host, note, tasks }, prompt) {
    if (!prompt) throw new UsageError("Say what to do, as in: /task fix the failing test");
    // So that a task which ends at once is still news.
    await tasks.refresh();
    const { id, base, warnings } = await (await host.tasks()).start(prompt);
    for (const warning of warnings) note("warning", warning);
    note(
      "success",
      `Task ${id} starts from commit ${base.slice(0, 7)}, without this conversation or your uncommitted changes. /tasks shows it.`,
    );
    await tasks.refresh();
  },
};

function toChoice(task: TaskSummary): Choice<Picked> {
  const { status, reason, activity, changed_files, checks, cost_usd } = task;
  const facts = [
    plural(changed_files.length, "file"),
    checks.map(({ passed }) => (passed ? "✓" : "✗")).join(""),
    cost_usd !== null && formatCost(cost_usd),
  ];
  const detail = dotted([status, reason ?? "", activity, ...facts]);
  return { label: nameTask(task), detail, value: { task, action: "attach" } };
}

const toShortcut = ([key, action]: [string, Picked["action"]]): Shortcut<Picked> => ({
  key,
  label: action,
  press: (selected) => selected && { ...selected, action },
});

/** Says whether the user wants to merge it. */
async function showDiff({ ask, host }: CommandContext, task: TaskSummary): Promise<boolean> {
  const changes = await (await host.tasks()).diff(task.id);
  const merges = await ask({
    title: nameTask(task),
    body: (width) => (changes.trim() ? describeDiff(readDiff(changes), width) : ["It has changed nothing."]),
    shortcuts: [{ key: "m", label: "merge", press: () => true }],
    escape: "back",
  });
  return merges === true;
}

async function drop({ ask, host, note, width }: CommandContext, task: TaskSummary): Promise<void> {
  const force = task.status !== "merged";
  const loss = `${nameTask(task)}\n\nIt is ${task.status}, and not merged. Its worktree and branch go, with all the work in them.`;
  const isSure =
    !force ||
    (await ask({
      title: "Drop this task?",
      tone: "danger",
      body: (width) => wrap(escapeControls(loss), width),
      choices: [
        { label: "Keep it", value: false },
        { label: "Drop it", value: true },
      ],
    }));
  if (!isSure) return;
  await (await host.tasks()).drop(task.id, force);
  note("success", noteOnTask(task, width(), "Dropped: "));
}

/** Says whether to go back to the list. */
async function act(context: CommandContext, { task, action }: Picked): Promise<boolean> {
  if (action === "attach") await attach(context, task);
  else if (action === "drop") await drop(context, task);
  else if (action === "stop") {
    if (!(await (await context.host.tasks()).stop(task.id))) context.note("accent", "That task is not running.");
  } else if (action === "merge" || (await showDiff(context, task))) {
    if (isActive(task)) context.note("accent", "That task is still running. Wait for it, or stop it first.");
    else {
      // It changes the files that the agent may be working on.
      context.whenIdle("/tasks", () => merge(context, task, nameTask(task)));
      return false;
    }
  }
  return true;
}

export const tasks: Command = {
  name: "tasks",
  description: "Watch, merge or drop the tasks",
  async run(context) {
    const watch = context.tasks;
    await watch.refresh();
    if (!watch.list().length)
      return context.note(
        "accent",
        "There are no tasks. Start one with /task <prompt>. /jobs shows commands in the background.",
      );
    for (let last: Picked | undefined; watch.list().length > 0; await watch.refresh()) {
      const lastId = last?.task.id;
      const at = watch.list().findIndex(({ id, status }) => (lastId ? id === lastId : status !== "merged"));
      last = await context.ask<Picked>({
        title: "Tasks",
        live: true,
        labelShare: NAME_SHARE,
        get choices() {
          return watch.list().map(toChoice);
        },
        initial: Math.max(0, at),
        shortcuts: Object.entries(KEYS).map(toShortcut),
        enter: "attach",
        escape: "close",
      });
      if (!last || !(await act(context, last))) return;
    }
  },
};
