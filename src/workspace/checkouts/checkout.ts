// A second checkout of a workspace, for a candidate or a task to work in.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import type { Variables } from "../../core/environment.ts";
import { isInside } from "../../lib/paths.ts";
import { openGit, splitNames } from "./git.ts";

const run = promisify(execFile);

export interface Checkout {
  from: string;
  to: string;
  variables: Variables;
}

/** The commit of a linked worktree, and the ignored files that match `patterns` or the project's .worktreeinclude. */
export interface NamedFiles {
  /** The git folder of the worktree, which has been added at `to` without its files. */
  gitDir: string;
  patterns: string[];
}

/** With `all`, it is the workspace as it stands, with its uncommitted and ignored files, and needs no repository. */
export const makeCheckout = (checkout: Checkout, files: "all" | NamedFiles, signal: AbortSignal): Promise<void> =>
  files === "all" ? copyWhole(checkout, signal) : fillWorktree(checkout, files, signal);

export async function removeCheckout(folder: string): Promise<void> {
  const remove = (): Promise<void> => fs.promises.rm(folder, { recursive: true, force: true });
  // Some tools, such as Go's, make folders that are read-only.
  await remove().catch(() => run("chmod", ["-R", "u+rwX", folder]).then(remove, remove));
}

async function fillWorktree({ from, to, variables }: Checkout, files: NamedFiles, signal: AbortSignal): Promise<void> {
  await openGit(to, variables, { GIT_DIR: files.gitDir, GIT_WORK_TREE: to }).run(["reset", "--hard", "--quiet"]);
  const listed = path.join(from, ".worktreeinclude");
  const wanted = [
    ...files.patterns.map((pattern) => `--exclude=${pattern}`),
    ...(fs.existsSync(listed) ? [`--exclude-from=${listed}`] : []),
  ];
  if (wanted.length === 0) return;
  const origin = openGit(from, variables);
  const input = await origin.run(["ls-files", "-z", "--others", "--ignored", "--directory", ...wanted]);
  // Any other file would become part of the worktree's change.
  const { stdout } = await origin.attempt(["check-ignore", "-z", "--stdin"], { input });
  const names = new Set(splitNames(stdout));
  for (const name of names) {
    // A lockfile or a `vendor` folder may lie in a virtual environment, and a piece of one stops uv from making its own.
    const mark = findVenvMark(from, name);
    if (mark && !names.has(mark)) continue;
    await removeCheckout(path.resolve(to, name));
    await copyFiles(path.resolve(from, name), path.resolve(to, name), signal);
  }
}

/** The `pyvenv.cfg` of the virtual environment that a path lies in. */
function findVenvMark(root: string, name: string): string | undefined {
  const folder = path.dirname(name);
  if (folder === ".") return undefined;
  const mark = `${folder}/pyvenv.cfg`;
  return fs.existsSync(path.join(root, mark)) ? mark : findVenvMark(root, folder);
}

/** Copies a file or a folder of one checkout into another, with its links, modes and times. */
async function copyFiles(from: string, to: string, signal: AbortSignal): Promise<void> {
  fs.mkdirSync(path.dirname(to), { recursive: true });
  // Where the file system can share blocks, a copy costs next to nothing.
  await run("cp", [process.platform === "linux" ? "--reflink=auto" : "-c", "-a", from, to], { signal });
}

async function copyWhole({ from, to, variables }: Checkout, signal: AbortSignal): Promise<void> {
  await copyFiles(from, to, signal);
  await mendLinks(from, to, signal);
  const git = path.join(to, ".git");
  if (!fs.existsSync(git) || fs.lstatSync(git).isDirectory()) return;

  // In a linked worktree, .git only points at the user's repository, where a commit would move their branch.
  const clone = `${to}.clone`;
  await openGit(from, variables).run(["clone", "--quiet", "--shared", "--no-checkout", from, clone]);
  fs.rmSync(git);
  fs.renameSync(path.join(clone, ".git"), git);
  await openGit(to, variables).run(["reset", "--quiet"]);
}

/** Makes each link lead where it did: to the copy's own file if that was in the workspace, or else to the same place. */
async function mendLinks(from: string, to: string, signal: AbortSignal): Promise<void> {
  const { stdout } = await run("find", [to, "-type", "l", "-print0"], { signal, maxBuffer: Infinity });
  for (const link of stdout.split("\0").filter(Boolean)) {
    const target = fs.readlinkSync(link);
    const meant = path.resolve(from, path.relative(to, path.dirname(link)), target);
    const wanted = isInside(from, meant) ? path.join(to, path.relative(from, meant)) : meant;
    if (path.resolve(path.dirname(link), target) === wanted) continue;
    fs.unlinkSync(link);
    fs.symlinkSync(wanted, link);
  }
  // Node also looks in the folders above, which the copy has left behind.
  for (let folder = from; folder !== "/" && !fs.lstatSync(path.join(to, "node_modules"), { throwIfNoEntry: false }); ) {
    folder = path.dirname(folder);
    if (fs.existsSync(path.join(folder, "node_modules")))
      fs.symlinkSync(path.join(folder, "node_modules"), path.join(to, "node_modules"));
  }
}
