import path from "node:path";
import { attempt } from "../lib/files.ts";
import { realPath } from "../lib/paths.ts";
import { foldersDownTo } from "./home.ts";
import { readWhole } from "./regular-file.ts";

const MAX_POINTER_BYTES = 4096;

/** The linked worktree inside the workspace that this path lies in, if any. Claude Code keeps its own there. */
export function findNestedWorktree(workspace: string, file: string): string | undefined {
  return foldersDownTo(workspace, file).find((folder) => folder !== workspace && findMainCheckout(folder) !== folder);
}

/** For a linked worktree, the checkout that it belongs to. That must name it in turn, since anyone can write a `.git` file. */
export function findMainCheckout(workspace: string): string {
  const read = (file: string): string => attempt(() => readWhole(file, MAX_POINTER_BYTES)?.toString().trim()) ?? "";
  const dotGit = path.join(workspace, ".git");
  const gitDir = path.resolve(workspace, read(dotGit).replace(/^gitdir: /, ""));
  const main = /^(.+)\/\.git\/worktrees\/[^/]+$/.exec(realPath(gitDir))?.[1];
  return main && realPath(path.resolve(gitDir, read(`${gitDir}/gitdir`))) === path.join(realPath(workspace), ".git")
    ? main
    : workspace;
}
