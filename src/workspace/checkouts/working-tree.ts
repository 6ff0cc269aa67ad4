import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { Variables } from "../../core/environment.ts";
import { UsageError } from "../../core/errors.ts";
import { type Repository, repositoryAt } from "../root.ts";
import { findCommit, type Git, openGit, splitNames, toRawPath } from "./git.ts";

/**
 * Lets `use` look at a checkout through an index and an object store of its own, so that it can stage files and write
 * trees while the repository stays byte for byte as it is.
 */
export async function withScratchIndex<Value>(
  workspace: string,
  { gitDir, commonDir }: Pick<Repository, "gitDir" | "commonDir">,
  variables: Variables,
  use: (git: Git) => Promise<Value>,
): Promise<Value> {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "agent-index-"));
  try {
    const [index, objects] = [path.join(scratch, "index"), path.join(scratch, "objects")];
    // Its time tells git which of the entries it may trust.
    if (fs.existsSync(`${gitDir}/index`)) fs.cpSync(`${gitDir}/index`, index, { preserveTimestamps: true });
    fs.mkdirSync(`${objects}/info`, { recursive: true });
    fs.writeFileSync(`${objects}/info/alternates`, `${commonDir}/objects\n`);
    const fixed = { GIT_DIR: gitDir, GIT_WORK_TREE: workspace, GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: objects };
    return await use(openGit(workspace, variables, fixed));
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * Stages every file that git does not ignore, and gives the tree's id. An untracked repository is staged as its files,
 * where git would record only the id of a commit that exists nowhere else. Those in `leftOut` end in a slash.
 */
export async function stageAll(git: Git, leftOut: string[] = []): Promise<string> {
  const opened = new Set(leftOut);
  for (;;) {
    const untracked = splitNames(await git.run(["ls-files", "-z", "--others", "--exclude-standard"], { raw: true }));
    const nested = untracked.filter((name) => name.endsWith("/") && !opened.has(name));
    if (nested.length === 0) break;
    for (const name of nested) opened.add(name);
    // Git enters any folder that has an entry in the index. There is no such file, so `add` removes the entry again.
    const empty = await git.run(["hash-object", "-w", "--stdin"]);
    const input = nested.map((name) => `100644 ${empty}\t${name}.agent-placeholder\0`).join("");
    await git.run(["update-index", "-z", "--replace", "--index-info"], { input, raw: true });
  }
  await git.run(["add", "--all", "--", ".", ...leftOut.map((name) => `:(exclude,literal)${name}`)]);
  return git.run(["write-tree"]);
}

/** The same, without the repository's other worktrees that lie inside this one, whose work is on their own branches. */
export async function stageOwn(git: Git): Promise<string> {
  const root = await git.run(["rev-parse", "--show-toplevel"]);
  const listed = (await git.run(["worktree", "list", "--porcelain"])).match(/(?<=^worktree ).*/gm) ?? [];
  const inside = listed
    .filter((folder) => folder.startsWith(`${root}/`))
    .map((folder) => folder.slice(root.length + 1));
  // Git refuses a pathspec for a folder that it ignores.
  const untracked = inside.length > 0 ? await git.run(["ls-files", "-z", "--others", "--exclude-standard"]) : "";
  return stageAll(
    git,
    splitNames(untracked).filter((name) => inside.includes(name.slice(0, -1))),
  );
}

/** Makes the repositories that were added since `base` untracked again, so that `stageAll` takes their files. */
export async function unstageRepositories(git: Git, workspace: string, base: string): Promise<void> {
  const args = ["diff-index", "--cached", "--ignore-submodules=none", "--diff-filter=AT", "-z", base, "--"];
  const fields = splitNames(await git.run(args, { raw: true }));
  const added = fields.filter(
    (name, at) =>
      at % 2 === 1 && fields[at - 1]?.split(" ")[1] === "160000" && fs.existsSync(toRawPath(workspace, `${name}/.git`)),
  );
  if (added.length > 0)
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input: added.join("\0"), raw: true });
}

/** What committing everything would record, new files included. */
export async function diffUncommitted(workspace: string, variables: Variables): Promise<string> {
  const repository = repositoryAt(workspace);
  if (!repository) throw new UsageError(`${workspace} is not a git repository. /diff shows what the agent changed.`);
  return withScratchIndex(workspace, repository, variables, async (git) => {
    const head = (await findCommit(git, "HEAD")) ?? (await git.run(["mktree"]));
    const args = ["diff", ...PLAIN_DIFF, "--submodule=short", head, await stageOwn(git), "--"];
    return git.run(["-c", "core.quotePath=false", ...args]);
  });
}

/** Flags for a diff that is git's plain one, whatever the user's settings say. */
export const PLAIN_DIFF = ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
