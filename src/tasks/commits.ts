// The commits on a task's own branch. The one that merges it is the user's.
import type { Environment } from "../core/environment.ts";
import { oneLine } from "../lib/text/strings.ts";
import { type Task, taskDir, updateTask } from "../state/tasks.ts";
import type { Git } from "../workspace/checkouts/git.ts";
import { stageAll, unstageRepositories } from "../workspace/checkouts/working-tree.ts";
import { saveChangedFiles } from "./changed-files.ts";
import { gitFor, gitIn, hasWorktree } from "./worktree.ts";

export const SUBJECT_LENGTH = 72;

const OWN_EMAIL = "agent@localhost";
const OWN_IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((part) => [
    [`GIT_${part}_NAME`, "agent"],
    [`GIT_${part}_EMAIL`, OWN_EMAIL],
  ]),
);

export const commitTree = (git: Git, tree: string, parents: string[], message: string): Promise<string> =>
  git.run(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], {
    input: message.replaceAll("\0", ""),
    variables: OWN_IDENTITY,
  });

/** The commits up to `tip` that none of `bases` has, the oldest first. Ours only save what a run left uncommitted. */
export async function listCommits(
  git: Git,
  bases: string[],
  tip: string,
): Promise<{ message: string; isOurs: boolean }[]> {
  const format = ["-z", "--format=%ae%n%B", "--no-show-signature"];
  const range = [tip, ...bases.map((base) => `^${base}`), "--"];
  const log = await git.run(["log", ...format, "--reverse", "--first-parent", "--no-merges", ...range]);
  return log
    .split("\0")
    .filter((entry) => entry.trim())
    .map((entry) => ({
      message: entry.slice(entry.indexOf("\n") + 1).trim(),
      isOurs: entry.startsWith(`${OWN_EMAIL}\n`),
    }));
}

/** Commits whatever is uncommitted to the task's branch, so that it outlasts the worktree. Gives the branch's tip. */
export async function commitWork(task: Task, environment: Environment): Promise<string> {
  const ref = `refs/heads/${task.branch}`;
  const tip = await gitFor(task, environment).run(["rev-parse", "--verify", ref]);
  // In a worktree that was never filled, every file would look deleted.
  if (!task.prepared || !hasWorktree(task)) return tip;
  const git = gitIn(task, environment);
  await unstageRepositories(git, task.worktree, task.base);
  const tree = await stageAll(git);
  const isSame = tree === (await git.run(["rev-parse", `${tip}^{tree}`]));
  const subject = oneLine(task.prompt.trim().split("\n")[0] ?? "", SUBJECT_LENGTH) || "Work in progress";
  const commit = isSame ? tip : await commitTree(git, tree, [tip], subject);
  // A branch that the model made a pointer to another must not move that one.
  await git.run(["update-ref", "--no-deref", ref, commit, tip]);
  // The model may have moved HEAD, or left a merge unfinished.
  await git.run(["symbolic-ref", "HEAD", ref]);
  await git.run(["reset", "--quiet"]);
  if (commit !== task.tip) await recordTip(task, environment, commit);
  else if (!task.merged) await recordFiles(task, environment, commit);
  return commit;
}

/** Leaves the worktree at the commit that a merge made for it, without what the checks or a crash left behind. */
export async function settleMerge(task: Task, environment: Environment): Promise<Task> {
  if (!task.merging) return task;
  const { commit, base } = task.merging;
  const git = gitIn(task, environment);
  await git.run(["reset", "--hard", "--quiet", commit]);
  await git.run(["clean", "-d", "--force", "--force", "--quiet"]);
  return recordTip({ ...task, base }, environment, commit, { base, merging: undefined });
}

async function recordTip(task: Task, environment: Environment, tip: string, more: Partial<Task> = {}): Promise<Task> {
  await recordFiles(task, environment, tip);
  return updateTask(environment.agentHome, task.id, { ...more, tip });
}

async function recordFiles(task: Task, environment: Environment, tip: string): Promise<void> {
  const git = gitFor(task, environment);
  const base = await findBase(git, task, tip, "HEAD");
  const names = await git.run(["diff-tree", "-r", "--name-only", "-z", base, tip]);
  saveChangedFiles(taskDir(environment.agentHome, task.id), names);
}

/** Where the task's own change begins. That moves when the task has taken in later commits of `target`. */
export async function findBase(git: Git, task: Task, tip: string, target: string): Promise<string> {
  const { code, stdout: common } = await git.attempt(["merge-base", tip, target]);
  if (code !== 0 || common === task.base) return task.base;
  return (await git.attempt(["merge-base", "--is-ancestor", task.base, common])).code === 0 ? common : task.base;
}
