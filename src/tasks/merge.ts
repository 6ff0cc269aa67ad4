// The merge is made and checked in the task's own worktree, which has its dependencies and its sandbox. The user's
// checkout then only moves forward by one commit, or not at all.
import path from "node:path";
import type { Environment } from "../core/environment.ts";
import { UsageError } from "../core/errors.ts";
import { sha256 } from "../lib/files.ts";
import { realPath } from "../lib/paths.ts";
import { firstFew } from "../lib/text/format.ts";
import { inTurn, isLocked } from "../state/lock.ts";
import { sessionDir } from "../state/sessions.ts";
import { findTask, type Task, taskDir, tasksDir, updateTask } from "../state/tasks.ts";
import { type Git, IN_ENGLISH, openGit, splitNames } from "../workspace/checkouts/git.ts";
import { repositoryAt } from "../workspace/root.ts";
import { commitTree, commitWork, findBase, settleMerge } from "./commits.ts";
import { discard, listInbox, MERGE_NOTE, NOTE_OPENINGS, post } from "./inbox.ts";
import { withTask } from "./launch.ts";
import { type CommitHook, findHooks } from "./merge-hooks.ts";
import { describeWork } from "./merge-message.ts";
import { fastForward, findTarget } from "./merge-target.ts";
import { MAX_NAMED, tryMerged } from "./merge-trial.ts";
import { prepareTask } from "./prepare.ts";
import { requireRepository } from "./repair.ts";
import { summariseTask } from "./status.ts";
import { gitIn } from "./worktree.ts";

const CONFLICT_MARKER = "^(<{7}|>{7}) [0-9a-f]{40}";
const RESOLVE =
  "Between the markers, your side comes first. Resolve each conflict in the files, keeping what both sides meant, and remove the markers. You need not commit.";

/** What is kept only from one try of a merge to the next. */
const SPENT = { message: undefined, workBase: undefined };

export interface MergeRequest {
  id: string;
  /** The checkout whose current branch gets the change. */
  workspace: string;
  /** Also merge a task that did not complete. The checks must pass all the same. */
  force?: boolean;
  /** The whole commit message, in place of the one that is written for the task. */
  message?: string;
  /** Run none of the user's git hooks. */
  skipHooks?: boolean;
  signal: AbortSignal;
  progress?(text: string): void;
}

export interface Merge {
  id: string;
  /** With any but `merged`, the user's tree and branch are as they were. `blocked` is by something in their checkout. */
  status: "merged" | "conflict" | "unverified" | "blocked";
  /** For a person: what happened, and what to do next. */
  message: string;
  commit?: string;
  conflicts?: string[];
  /** The git hook that refused. */
  hook?: CommitHook;
}

export async function mergeTask(request: MergeRequest, environment: Environment): Promise<Merge> {
  const { agentHome } = environment;
  const known = findTask(agentHome, request.id);
  const { id } = known;
  requireRepository(known);
  if (
    realPath(repositoryAt(request.workspace)?.commonDir ?? "/") !== known.repository ||
    request.workspace === known.worktree
  )
    throw new UsageError(
      `Task ${id} is merged from a checkout of its repository, such as ${known.origin}. Go there, or name it with -C.`,
    );
  // Each merge is checked on top of the one before.
  return inTurn(path.join(tasksDir(agentHome), `merge-${sha256(known.repository)}`), Infinity, () => {
    const summary = summariseTask(agentHome, known);
    return withTask(agentHome, id, async (held) => {
      if (isLocked(sessionDir(agentHome, id)))
        throw new UsageError(`Task ${id} is open in another process. Close it first.`);
      const task = request.message ? updateTask(agentHome, id, { message: request.message.trim() }) : held;
      if (request.force || summary.status === "completed" || summary.status === "merged")
        return merge(await prepareTask(task, environment, request.signal), request, environment);
      const message = `Task ${id} is ${summary.status}, not completed. Go on with "agent task send ${id}", or if you have read its diff, add --force.`;
      return { id, status: "unverified", message };
    });
  });
}

async function merge(given: Task, request: MergeRequest, environment: Environment): Promise<Merge> {
  let task = given;
  const { id } = task;
  const { workspace, signal } = request;
  const dir = taskDir(environment.agentHome, id);
  const update = (change: Partial<Task>): Task => updateTask(environment.agentHome, id, change);
  const [user, git] = [openGit(workspace, environment.variables), gitIn(task, environment)];
  const { branch, head } = await findTarget(user, workspace);
  const mend = `Nothing was merged. To have the task mend it: agent task send ${id}`;
  const tellTask = (text: string): void => post(dir, `${NOTE_OPENINGS.merge} ${text}`, MERGE_NOTE);
  const conflict = (conflicts: string[]): Merge => {
    const message = `It conflicts with ${branch} in ${firstFew(conflicts, MAX_NAMED)}. ${mend}`;
    return { id, status: "conflict", conflicts, message };
  };

  const tip = await commitWork(task, environment);
  const base = await findBase(git, task, tip, head);
  if (task.conflicts) {
    const isUntold = !request.force && listInbox(dir).includes(MERGE_NOTE);
    const unresolved = isUntold ? task.conflicts : await findMarkers(git, base, tip);
    if (unresolved.length > 0) {
      if (!isUntold) tellTask(`Conflict markers are left in:${bullets(unresolved)}\n${RESOLVE}`);
      return conflict(unresolved);
    }
  }

  const { tree, conflicts, notes } = await mergeTrees(git, base, tip, head, branch);
  if (conflicts.length === 0 && tree === (await git.run(["rev-parse", `${head}^{tree}`]))) {
    discard(dir, MERGE_NOTE);
    update({ ...SPENT, base: tip, merged: task.merged ?? {}, conflicts: undefined });
    return { id, status: "merged", message: `There is nothing to merge: ${branch} has all of the task's change.` };
  }
  const isUpToDate = tree === (await git.run(["rev-parse", `${tip}^{tree}`]));
  const merged = isUpToDate ? tip : await commitTree(git, tree, [tip, head], `Merge ${branch}`);
  // Recorded first, so that whatever a crash or a full disk leaves in the worktree is not taken for the task's work.
  task = update({
    merging: { commit: merged, base: isUpToDate ? base : head, at: Date.now() },
    conflicts: conflicts.length > 0 ? conflicts : undefined,
    merged: undefined,
    workBase: task.workBase ?? base,
  });
  if (conflicts.length > 0) {
    const opening = `The branch ${branch} has moved on, and has been merged into yours, with conflicts in:`;
    tellTask([opening + bullets(conflicts), ...notes, RESOLVE].join("\n"));
    await settleMerge(task, environment);
    return conflict(conflicts);
  }
  await git.run(["reset", "--hard", "--quiet", merged]);

  const hooks = request.skipHooks ? undefined : await findHooks(user, workspace, task.repository);
  const tried = await tryMerged(task, environment, {
    ...{ branch, head, merged, isUpToDate, signal, progress: request.progress },
    message: await describeWork(git, environment.agentHome, task, base, tip),
    hooks: hooks?.names.length ? hooks : undefined,
  });
  await settleMerge(findTask(environment.agentHome, id), environment);
  signal.throwIfAborted();
  if ("failure" in tried) {
    const { failure, hook } = tried;
    const skip = hook ? "\nTo merge without the git hooks, leave out --hooks." : "";
    if (hook && hook !== "pre-commit") {
      const reword = `Nothing was merged. To give another message: agent task merge ${id} --hooks -m "<message>"`;
      return { id, status: "unverified", hook, message: `On the commit message, ${failure}\n${reword}${skip}` };
    }
    tellTask(
      `Your branch is now up to date with ${branch}. On the merged files, ${failure}\nMend the cause, without weakening a check.`,
    );
    return { id, status: "unverified", hook, message: `On the merged tree, ${failure}\n${mend}${skip}` };
  }

  const { checks, remark } = tried;
  const signs = (await user.attempt(["config", "--bool", "commit.gpgSign"])).stdout === "true";
  const commit = await user.run(["commit-tree", `${tried.merged}^{tree}`, "-p", head, ...(signs ? ["-S"] : [])], {
    input: tried.message,
  });
  const problem = await fastForward(user, workspace, { branch, head }, commit);
  if (problem) return { id, status: "blocked", message: `Nothing was merged. ${problem}` };
  discard(dir, MERGE_NOTE);
  update({ ...SPENT, base: tried.merged, merged: { commit }, mergedAt: Date.now() });
  const proof =
    checks.length > 0 ? `Passed on the merged tree: ${checks.join(", ")}.` : "No check ran, since it has none.";
  return {
    id,
    status: "merged",
    commit,
    message: `Merged into ${branch} as ${commit.slice(0, 7)}. ${proof}${remark ? `\n${remark}` : ""}`,
  };
}

const bullets = (names: string[]): string => names.map((name) => `\n- ${name}`).join("");

/** The files in which the task's change has markers of ours, wherever it has moved them. */
const findMarkers = async (git: Git, base: string, tip: string): Promise<string[]> =>
  splitNames(await git.run(["diff", "--name-only", "-z", "--no-textconv", `-G${CONFLICT_MARKER}`, base, tip, "--"]));

interface MergedTrees {
  tree: string;
  conflicts: string[];
  /** Git's account of the conflicts that leave no markers, such as a file that one side deleted. */
  notes: string[];
}

/** Brings what changed from `base` to `ours` onto `theirs`, and no other commit of the branch that the task began on. */
async function mergeTrees(git: Git, base: string, ours: string, theirs: string, branch: string): Promise<MergedTrees> {
  const left = await commitTree(git, `${ours}^{tree}`, [base], "The task");
  const right = await commitTree(git, `${theirs}^{tree}`, [base], "The branch");
  const args = ["merge-tree", "--write-tree", "--name-only", "-z", left, right];
  const { code, stdout, stderr } = await git.attempt(args, { variables: IN_ENGLISH });
  if (code === 129)
    throw new UsageError("Merging a task needs git 2.38 or newer. Upgrade git, or merge the task's branch yourself.");
  const [names = "", messages = ""] = stdout.split("\0\0");
  const [tree, ...conflicts] = splitNames(names);
  if (code > 1 || !tree) throw new Error(`git merge-tree failed: ${stderr}`);
  const notes = splitNames(messages)
    .filter((text) => /^(CONFLICT \((?!content\)|add\/add\)).+?\): |warning: )/.test(text))
    .map((text) =>
      text
        .trim()
        .replace(new RegExp(` (${left}|${right})`, "g"), (id) => ` ${id.endsWith(left) ? "your branch" : branch}`),
    );
  // Git names no file for some conflicts between folders.
  return { tree, notes, conflicts: code === 1 && conflicts.length === 0 ? ["a renamed folder"] : conflicts };
}
