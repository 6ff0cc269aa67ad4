// What is stored about a background task beside its session.
import path from "node:path";
import { readStored, writeStored } from "../config/stored.ts";
import { UsageError } from "../core/errors.ts";
import type { Flags } from "../core/options.ts";
import type { RunOutcome } from "../core/result.ts";
import { listEntries } from "../lib/files.ts";

const TASK_VERSION = 1;
const ID = /^[0-9a-f]{12}$/;

/** Only the process that holds the task's lock changes it. */
export interface Task {
  /** Also its session's. */
  id: string;
  /** The start of its first prompt. */
  prompt: string;
  /** The checkout that it was started from. Its settings and trust hold for the task. */
  origin: string;
  /** The git folder that all of the repository's worktrees share. */
  repository: string;
  branch: string;
  worktree: string;
  /** The worktree's own git folder, or empty until there is one. The `.git` file in the worktree is not relied on. */
  gitDir: string;
  /** The working directory, relative to the worktree. */
  folder: string;
  /** The commit against which its change is taken. */
  base: string;
  /** The branch's last known commit, from which a deleted branch is made again. */
  tip?: string;
  createdAt: number;
  flags: Flags;
  /** The files are checked out, and then the set-up command has passed. */
  prepared?: "files" | "all";
  /** What its process is doing. One that ends in order leaves none. */
  phase?: "queued" | "setting up" | "working" | "reviewing";
  launchedAt?: number;
  /** Its own process. A merge or a drop holds the lock too. */
  pid?: number;
  /** How it last ended. A later entry in the session's journal overrules it. */
  ending?: RunOutcome & { at: number };
  review?: "due" | "done";
  /** In USD. */
  reviewCost?: number;
  /** The files in which the last merge left conflicts. */
  conflicts?: string[];
  /** A merge is using the worktree, and will leave it at `commit`, with this new base. */
  merging?: { commit: string; base: string; at: number };
  /** The base before an unfinished merge moved it. The commits after it are those whose messages are not merged. */
  workBase?: string;
  /** The commit message that the user gave, kept until a merge has used it. */
  message?: string;
  /** When a merge last made a commit. The next one's message tells only of the work since then. */
  mergedAt?: number;
  /** There is no commit if the branch had all of its change already. */
  merged?: { commit?: string };
}

export const tasksDir = (agentHome: string): string => path.join(agentHome, "tasks");
export const taskDir = (agentHome: string, id: string): string => path.join(tasksDir(agentHome), id);
const taskFile = (agentHome: string, id: string): string => path.join(taskDir(agentHome, id), "task.json");

export function saveTask(agentHome: string, task: Task): Task {
  writeStored(taskFile(agentHome, task.id), TASK_VERSION, { ...task });
  return task;
}

export const updateTask = (agentHome: string, id: string, change: Partial<Task>): Task =>
  saveTask(agentHome, { ...findTask(agentHome, id), ...change });

/** Undefined if there is none. */
export function readTask(agentHome: string, id: string): Task | undefined {
  const { version: _, ...fields } = readStored(taskFile(agentHome, id), TASK_VERSION) ?? { missing: true };
  if (fields.missing) return undefined;
  const names = ["id", "prompt", "origin", "repository", "branch", "worktree", "gitDir", "base"];
  if (names.every((name) => typeof fields[name] === "string")) return fields as unknown as Task;
  throw new UsageError(
    `${taskFile(agentHome, id)} is damaged. The task's work is on the branch agent/${id}/work. Remove that file's folder to forget the task.`,
  );
}

export const listTaskIds = (agentHome: string): string[] =>
  listEntries(tasksDir(agentHome)).flatMap(({ name }) => (ID.test(name) ? [name] : []));

/** The task with this id, or with an id that only it starts with. */
export function findTask(agentHome: string, id: string): Task {
  const [match, another] = id ? listTaskIds(agentHome).filter((each) => each.startsWith(id)) : [];
  if (another) throw new UsageError(`Several tasks start with "${id}". Give more of the id.`);
  const task = match && readTask(agentHome, match);
  if (!task) throw new UsageError(`There is no task "${id}". "agent task list" shows this repository's.`);
  return task;
}

/** The task whose worktree this is. A worktree lies in a folder that is named after its task. */
export function findTaskAt(agentHome: string, workspace: string): Task | undefined {
  const id = path.basename(path.dirname(workspace));
  const task = ID.test(id) ? readTask(agentHome, id) : undefined;
  return task?.worktree === workspace ? task : undefined;
}
