import path from "node:path";
import type { Settings } from "../config/settings/settings.ts";
import type { Environment } from "../core/environment.ts";
import type { Check } from "../core/options.ts";
import { attempt } from "../lib/files.ts";
import { bothEnds } from "../lib/text/strings.ts";
import { openSession } from "../session/open.ts";
import type { OpenSession } from "../session/open-session.ts";
import { resolveOptions } from "../session/options.ts";
import { readSession, sessionDir } from "../state/sessions.ts";
import { type Task, updateTask } from "../state/tasks.ts";
import { makeCheckout } from "../workspace/checkouts/checkout.ts";
import { findOrigin, repairTask } from "./repair.ts";
import { addWorktree, hasWorktree } from "./worktree.ts";

export const OUTPUT_BYTES = 4000;
/** What a project's checks need and git may ignore. Not a virtual environment, whose paths lead back to the original. */
const INSTALLED = ["node_modules/", "vendor/", "*.lock", "package-lock.json", "pnpm-lock.yaml"];

export const workingDirectory = (task: Task): string => path.join(task.worktree, task.folder);

/** Makes the worktree ready to work in. It goes on from wherever a crash, or a hand that deleted the folder, left it. */
export async function prepareTask(given: Task, environment: Environment, signal: AbortSignal): Promise<Task> {
  let task = await repairTask(given, environment);
  const update = (change: Partial<Task>): Task => updateTask(environment.agentHome, task.id, change);
  if (findOrigin(task) !== task.origin) task = update({ origin: findOrigin(task) });
  if (!hasWorktree(task)) {
    task = update({ prepared: undefined });
    task = update({ gitDir: await addWorktree(task, environment) });
  }
  if (!task.prepared) {
    const { settings } = await resolveOptions({ cwd: task.origin, trust: task.flags.trust }, environment);
    const checkout = { from: task.origin, to: task.worktree, variables: environment.variables };
    await makeCheckout(checkout, { gitDir: task.gitDir, patterns: listCopied(settings) }, signal);
    task = update({ prepared: "files" });
  }
  if (task.prepared === "all") return task;
  const failure = await withChecker(task, environment, signal, (session) => runAll(session, listSetup(session)));
  if (failure) throw new Error(`The set-up command ${failure}`);
  return update({ prepared: "all" });
}

export const listCopied = ({ worktree: { copy, setup } }: Settings): string[] =>
  setup === undefined ? [...INSTALLED, ...copy] : copy;

export function listSetup({ settings }: Pick<OpenSession, "settings">): Check[] {
  const { setup } = settings.worktree;
  return setup === undefined ? [] : [{ command: setup, folder: "" }];
}

/** Opens a session that leaves no trace and has the task's rules, to run commands in the worktree as its checks are run. */
export async function withChecker<Value>(
  task: Task,
  environment: Environment,
  signal: AbortSignal,
  use: (session: OpenSession) => Promise<Value>,
): Promise<Value> {
  const like = attempt(() => readSession(sessionDir(environment.agentHome, task.id)).state.ledger.options);
  const flags = { ...task.flags, cwd: workingDirectory(task), unattended: true, keepJobs: false };
  const session = await openSession({ flags, like, environment, use: "inspect" });
  signal.addEventListener("abort", session.interrupt);
  try {
    return await use(session);
  } finally {
    signal.removeEventListener("abort", session.interrupt);
    await session.close();
  }
}

/** Stops at the first that fails, and names it with its output. */
export async function runAll(session: OpenSession, checks: Check[]): Promise<string | undefined> {
  for (const check of checks) {
    const { passed, output } = await session.runCheck(check);
    if (!passed) return `\`${check.command}\` failed:\n${bothEnds(output.trim(), OUTPUT_BYTES) || "(no output)"}`;
  }
  return undefined;
}
