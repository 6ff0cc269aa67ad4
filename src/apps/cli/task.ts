import { once } from "node:events";
import { readEnvironment } from "../../config/home.ts";
import { UsageError } from "../../core/errors.ts";
import { extractText } from "../../core/messages.ts";
import type { Flags } from "../../core/options.ts";
import { findProjectPaths } from "../../session/paths.ts";
import { findTask } from "../../state/tasks.ts";
import { type Merge, mergeTask } from "../../tasks/merge.ts";
import { runTask } from "../../tasks/runner.ts";
import { startTask } from "../../tasks/start.ts";
import { listTasks, summariseTask, type TaskSummary } from "../../tasks/status.ts";
import { diffTask, dropTask, sendToTask, stopTask, waitForTask } from "../../tasks/tasks.ts";
import type { DataFlags } from "./flags.ts";
import { inform, print, printJson, printText } from "./print.ts";
import { interruption } from "./signals.ts";
import { promptFrom } from "./stdin.ts";
import { describeEnding, exitCode, noticeMove, requireRepository, tabulate } from "./task-list.ts";

const MERGE_EXIT: Record<Merge["status"], number> = { merged: 0, conflict: 1, blocked: 1, unverified: 5 };

interface PromptFlags extends Flags {
  output: string;
  stdin: boolean;
}

async function readPrompt(words: string[], readsStdin: boolean): Promise<string> {
  const { text = "", attachments = [] } = (await promptFrom(words, readsStdin)) ?? {};
  if (attachments.some(({ type }) => type === "image"))
    throw new UsageError("A task takes no image from standard input. Name a committed file in the prompt.");
  return [text, extractText(attachments)].join("\n\n").trim();
}

export async function start(
  words: string[],
  given: PromptFlags & { base?: string; review?: boolean },
): Promise<number> {
  const { output, stdin, base, review, ...flags } = given;
  const prompt = await readPrompt(words, stdin);
  if (!prompt) throw new UsageError('There is no prompt. Give one, as in: agent task start "fix the failing test"');
  const { task, warnings } = await startTask({ prompt, flags, base, review }, readEnvironment());
  const { id, branch, worktree } = task;
  for (const warning of warnings) inform(`Warning: ${warning}`);
  print({ output }, { id, branch, worktree }, () => `Task ${id}\n  branch    ${branch}\n  worktree  ${worktree}`);
  inform(`It starts from commit ${task.base.slice(0, 7)}, and does not see your uncommitted changes.`);
  return 0;
}

export async function send(id: string, words: string[], { output, stdin, ...flags }: PromptFlags): Promise<number> {
  if (flags.cwd !== undefined) throw new UsageError("A task stays in its own worktree. Leave out -C.");
  const environment = readEnvironment();
  const prompt = await readPrompt(words, stdin);
  await noticeMove(undefined);
  const started = await sendToTask(id, prompt, flags, environment);
  const task = findTask(environment.agentHome, id);
  const state = started ? "goes on" : prompt ? "gets it at its next step" : "is running already";
  return print({ output }, { id: task.id, started }, () => `Task ${task.id} ${state}.`);
}

export async function wait(ids: string[], flags: DataFlags): Promise<number> {
  const { agentHome } = readEnvironment();
  await noticeMove(flags.cwd);
  const wanted =
    ids.length > 0
      ? ids.map((id) => findTask(agentHome, id))
      : listTasks(agentHome, requireRepository(flags.cwd), inform);
  const ended: TaskSummary[] = [];
  for (const { id } of wanted) ended.push(await waitForTask(id, agentHome));
  print(flags, ended, () => tabulate(ended));
  for (const task of ended.filter((each) => exitCode(each) !== 0)) inform(describeEnding(task));
  return ended.map(exitCode).find((code) => code !== 0) ?? 0;
}

export async function diff(id: string, flags: DataFlags): Promise<number> {
  const environment = readEnvironment();
  await noticeMove(flags.cwd);
  // A pipe gets the exact bytes, for `git apply`.
  const exact = flags.output !== "json" && !process.stdout.isTTY;
  const text = await diffTask(id, environment, exact);
  if (flags.output === "json") printJson({ id: findTask(environment.agentHome, id).id, diff: text });
  else if (!text) inform("It has changed nothing.");
  else if (exact) process.stdout.write(`${text}\n`, "latin1");
  else printText(text);
  return 0;
}

export async function stop(id: string, flags: DataFlags): Promise<number> {
  const { agentHome } = readEnvironment();
  const stopped = await stopTask(id, agentHome);
  const task = summariseTask(agentHome, findTask(agentHome, id));
  return print(flags, task, () =>
    stopped ? describeEnding(task) : `Task ${task.id} was not running. It is ${task.status}.`,
  );
}

export async function merge(
  id: string,
  flags: DataFlags & { force?: boolean; message?: string[]; hooks?: boolean },
): Promise<number> {
  const { workspace } = findProjectPaths(flags.cwd);
  await noticeMove(flags.cwd);
  const given = { force: flags.force, message: flags.message?.join("\n\n"), skipHooks: !flags.hooks };
  const request = { id, workspace, ...given, signal: interruption(), progress: inform };
  const merged = await mergeTask(request, readEnvironment()).catch((error: unknown) => {
    if (!request.signal.aborted) throw error;
  });
  if (!merged) {
    inform("The merge was interrupted, and nothing was merged. To try again, run the same command.");
    return request.signal.reason;
  }
  const tidy = `To remove its worktree and branch: agent task drop ${merged.id}`;
  if (merged.status === "merged" || flags.output === "json") print(flags, merged, () => `${merged.message}\n${tidy}`);
  if (merged.status !== "merged") inform(merged.message);
  return MERGE_EXIT[merged.status];
}

export async function drop(id: string, flags: DataFlags & { force?: boolean }): Promise<number> {
  await noticeMove(flags.cwd);
  const task = await dropTask(id, flags.force === true, readEnvironment());
  return print(flags, { id: task.id }, () => `Removed the worktree and the branch of task ${task.id}.`);
}

/** The task's own process. Whoever started it closes its input once the lock is handed over. */
export async function run(id: string): Promise<number> {
  const signal = interruption();
  await once(process.stdin.resume(), "end");
  await runTask(id, readEnvironment(), signal, (text) => inform(`Warning: ${text}`));
  return 0;
}
