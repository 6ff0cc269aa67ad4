// A worktree on a branch of the user's own. It is no task: git is free there, and nothing merges or drops it.
import fs from "node:fs";
import path from "node:path";
import { findMainCheckout } from "../config/main-checkout.ts";
import type { Settings } from "../config/settings/settings.ts";
import type { Environment } from "../core/environment.ts";
import { UsageError } from "../core/errors.ts";
import type { Flags } from "../core/options.ts";
import { attempt, sha256 } from "../lib/files.ts";
import { openSession } from "../session/open.ts";
import { resolveOptions } from "../session/options.ts";
import { findProjectPaths } from "../session/paths.ts";
import { makeCheckout } from "../workspace/checkouts/checkout.ts";
import { findCommit, type Git, openGit } from "../workspace/checkouts/git.ts";
import { repositoryAt } from "../workspace/root.ts";
import { listCopied, listSetup, runAll } from "./prepare.ts";
import { worktreePath } from "./worktree.ts";

/** Git ignores it, and a session there should be set up as one here is. */
const LOCAL_INSTRUCTIONS = "/CLAUDE.local.md";

const NODE_LOCKFILES = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];

function placeFor(name: string, workspace: string, environment: Environment): string {
  const main = findMainCheckout(workspace);
  return worktreePath(environment, `${name.replaceAll("/", "-")}-${sha256(main + name).slice(0, 6)}`, main);
}

/** The linked worktree that has this branch or Claude Code's for the name, or else the one that was made for the name. */
export async function findNamedWorktree(
  name: string,
  workspace: string,
  environment: Environment,
): Promise<string | undefined> {
  const { stdout } = await openGit(workspace, environment.variables).attempt(["worktree", "list", "--porcelain"]);
  const branches = [name, `worktree-${name}`].map((branch) => `branch refs/heads/${branch}`);
  const made = placeFor(name, workspace, environment);
  return stdout
    .split("\n\n")
    .slice(1)
    .map((record) => record.split("\n"))
    .filter((lines) => lines.some((line) => branches.includes(line)))
    .map(([first = ""]) => first.slice("worktree ".length))
    .concat(stdout.split("\n").includes(`worktree ${made}`) ? made : [])
    .find((folder) => fs.existsSync(folder));
}

/** As in Claude Code, new work starts from the remote's default branch, so that it holds none of the current one's commits. */
async function chooseBase(git: Git, { worktreeFromHead }: Settings): Promise<string> {
  const { stdout: named } = await git.attempt(["symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"]);
  for (const name of worktreeFromHead ? [] : [named, "origin/main", "origin/master"])
    if (name && (await findCommit(git, name))) return name;
  return "HEAD";
}

/** Tests would pass or fail on versions that the branch does not have. */
function warnOfOtherPackages(from: string, to: string): string | undefined {
  const read = (folder: string, name: string): string | undefined =>
    attempt(() => fs.readFileSync(path.join(folder, name), "utf8"));
  const other =
    fs.existsSync(path.join(to, "node_modules")) && NODE_LOCKFILES.find((name) => read(from, name) !== read(to, name));
  return other ? `node_modules is a copy of this checkout's, whose ${other} differs. Install there first.` : undefined;
}

/** Makes one for the branch. `base` is where that starts, if neither the repository nor a remote had it. */
export async function addNamedWorktree(
  name: string,
  flags: Flags,
  environment: Environment,
): Promise<{ worktree: string; base?: string; warning?: string }> {
  const { workspace } = findProjectPaths(flags.cwd, environment.home);
  const { variables } = environment;
  const git = openGit(workspace, variables);
  if (!repositoryAt(workspace) || !(await findCommit(git, "HEAD")))
    throw new UsageError(`A worktree needs a git repository with a commit, and ${workspace} is none. Commit first.`);
  const { settings } = await resolveOptions(flags, environment);
  const worktree = placeFor(name, workspace, environment);
  const known = await git.run(["for-each-ref", `refs/heads/${name}`, `refs/remotes/*/${name}`]);
  const base = known ? undefined : await chooseBase(git, settings);
  const added = await git.attempt([
    "worktree",
    "add",
    "--quiet",
    ...(base ? ["--no-track", "-b", name, worktree, base] : [worktree, name]),
  ]);
  if (added.code !== 0)
    throw new UsageError(`Git made no worktree for ${name}. Choose another name, or mend this: ${added.stderr.trim()}`);

  // Husky's are ignored, and without them every commit there would skip the hooks.
  const { stdout: hooks } = await git.attempt(["config", "--local", "core.hooksPath"]);
  const localHooks = /^[\w.]/.test(hooks) ? [`/${path.normalize(`${hooks}/`)}`] : [];
  const files = {
    gitDir: repositoryAt(worktree)?.gitDir as string,
    patterns: [...listCopied(settings), LOCAL_INSTRUCTIONS, ...localHooks],
  };
  await makeCheckout({ from: workspace, to: worktree, variables }, files, new AbortController().signal);
  if (settings.worktree.setup === undefined)
    return { worktree, base, warning: warnOfOtherPackages(workspace, worktree) };
  const session = await openSession({
    flags: { ...flags, cwd: worktree, unattended: true },
    environment,
    use: "inspect",
  });
  const failure = await runAll(session, listSetup({ settings })).finally(session.close);
  return { worktree, base, warning: failure && `The set-up command ${failure}` };
}
