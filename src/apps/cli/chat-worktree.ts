import path from "node:path";
import type { Environment } from "../../core/environment.ts";
import type { Flags } from "../../core/options.ts";
import { attempt } from "../../lib/files.ts";
import { shellWord } from "../../lib/text/format.ts";
import { findProjectPaths, isDirectory } from "../../session/paths.ts";
import { readSession, sessionDir } from "../../state/sessions.ts";
import { addNamedWorktree, findNamedWorktree } from "../../tasks/named-worktree.ts";
import { startWorktree } from "../../tasks/start.ts";
import { dropTask } from "../../tasks/tasks.ts";
import { askForKey } from "./ask.ts";
import { inform } from "./print.ts";

/** Makes a task's worktree, runs `use` in it, and then says how to bring the work back. */
export async function inWorktree(
  flags: Flags,
  environment: Environment,
  use: (cwd: string) => Promise<number>,
): Promise<number> {
  inform("Making a worktree from HEAD. Your uncommitted changes stay here, and it does not have them.");
  inform('Git keeps to one branch there. For a branch of your own, use "agent -w <name>".');
  const { task, cwd } = await startWorktree(flags, environment, new AbortController().signal).then((created) => {
    for (const warning of created.warnings) inform(`Warning: ${warning}`);
    return created;
  });
  try {
    return await use(cwd);
  } finally {
    const wasUsed = attempt(() => readSession(sessionDir(environment.agentHome, task.id))) !== undefined;
    // Without force, so that a worktree which was changed by hand stays.
    const isDropped = !wasUsed && (await dropTask(task.id, false, environment).catch(() => undefined));
    inform(
      isDropped
        ? "Nothing was done in the worktree, so it was removed."
        : `\nThe work is in ${task.worktree}. To bring it in:\nagent task merge ${task.id}`,
    );
  }
}

/** Claude Code's `-w` takes a name, and ours a prompt. A lone word of letters could be either. Undefined for "leave". */
export async function isWorktreeName(
  words: string[],
  flags: Flags,
  environment: Environment,
): Promise<boolean | undefined> {
  const [word = ""] = words;
  if (words.length !== 1 || !/^\w[\w./-]*$/.test(word)) return false;
  const { workspace } = findProjectPaths(flags.cwd, environment.home);
  if (/[^a-z]/i.test(word) || (await findNamedWorktree(word, workspace, environment))) return true;
  const key = await askForKey(`Is "${word}" the worktree's name? y: yes, p: send it as a prompt, n: leave `, "ypn");
  return key === "n" ? undefined : key === "y";
}

/** Runs `use` in the worktree of this name, which is made if there is none. */
export async function inNamedWorktree(
  name: string,
  flags: Flags,
  environment: Environment,
  use: (cwd: string) => Promise<number>,
): Promise<number> {
  const { cwd, workspace } = findProjectPaths(flags.cwd, environment.home);
  const found = await findNamedWorktree(name, workspace, environment);
  if (!found) inform(`Making a worktree for the branch ${name}. Your uncommitted changes stay here.`);
  const { worktree, base, warning } = found ? { worktree: found } : await addNamedWorktree(name, flags, environment);
  if (base) inform(`The branch is new, and starts at ${base}${base === "HEAD" ? "" : " as it was last fetched"}.`);
  if (warning) inform(`Warning: ${warning}`);
  const folder = path.join(worktree, path.relative(workspace, cwd));
  try {
    return await use(isDirectory(folder) ? folder : worktree);
  } finally {
    inform(
      `\nThe worktree stays, and "agent -w ${name}" goes back to it. To remove it:\ngit worktree remove ${shellWord(worktree)}`,
    );
  }
}
