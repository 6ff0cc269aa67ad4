// The change that a review reads, in parts that each fit a request.
import { UsageError } from "../../core/errors.ts";
import { findCommit, type Git, splitNames } from "../../workspace/checkouts/git.ts";
import { PLAIN_DIFF, stageOwn } from "../../workspace/checkouts/working-tree.ts";

const CONTEXT_LINES = 15;

export interface Scope {
  /** Review the commits since this one's branch was left. */
  base?: string;
  /** With `base`, what is uncommitted too. */
  uncommitted?: boolean;
  staged?: boolean;
}

export interface FileDiff {
  path: string;
  /** With the new line numbers, which a model cannot count for itself. Absent for a binary file. */
  lines?: string[];
}

export interface Change {
  /** The files as the change leaves them. */
  tree: string;
  files: FileDiff[];
}

/** `git` must have an index of its own. */
export async function readChange(git: Git, { base, uncommitted, staged }: Scope): Promise<Change> {
  const head = await findCommit(git, "HEAD");
  const from = base === undefined ? (head ?? (await git.run(["mktree"]))) : await findFork(git, base, head);
  const isCommitted = base !== undefined && !uncommitted;
  const tree = isCommitted ? `${head}^{tree}` : await (staged ? git.run(["write-tree"]) : stageOwn(git));
  const diff = ["diff", ...PLAIN_DIFF, "--find-renames", "--submodule=short", "--no-relative"];
  const names = splitNames(await git.run([...diff, "--name-only", "-z", from, tree]));
  const patches = (await git.run([...diff, `--unified=${CONTEXT_LINES}`, from, tree])).split(/^(?=diff --git )/m);
  const byFile: string[] = [];
  // A file that changes its type has two patches under one heading.
  const heading = (patch = ""): string => patch.slice(0, patch.indexOf("\n"));
  for (const patch of patches)
    byFile.push((heading(byFile.at(-1)) === heading(patch) ? (byFile.pop() ?? "") : "") + patch);
  return { tree, files: names.map((path, at) => ({ path, lines: numberLines(byFile[at] ?? "") })) };
}

const BASES = ["@{upstream}", "origin/HEAD", "origin/main", "origin/master", "main", "master"];

/** The first of the usual branches that HEAD has commits beyond. With newer work to review, pushed ones are left out. */
export async function findBase(git: Git, hasUncommitted: boolean): Promise<string | undefined> {
  for (const base of BASES) {
    const ahead = await git.attempt(["rev-list", "--count", `${base}..HEAD`]);
    if (Number(ahead.stdout) > 0) return git.run(["rev-parse", "--abbrev-ref", base]);
    // A branch that is all pushed may still be ahead of the main one.
    if (ahead.code === 0 && (hasUncommitted || base !== "@{upstream}")) break;
  }
  return undefined;
}

async function findFork(git: Git, base: string, head: string | undefined): Promise<string> {
  const commit = await findCommit(git, base);
  if (!commit)
    throw new UsageError(
      `There is no commit "${base}". Name a branch, tag or commit with --base, and in CI fetch it first.`,
    );
  const { code, stdout } = await git.attempt(["merge-base", commit, head ?? "HEAD"]);
  if (code !== 0)
    throw new UsageError(
      `HEAD and "${base}" have no commit in common. In a shallow clone, run "git fetch --unshallow".`,
    );
  return stdout;
}

function numberLines(patch: string): string[] | undefined {
  if (/^Binary files .* differ$/m.test(patch)) return undefined;
  let next: number | undefined;
  return patch
    .replace(/\n$/, "")
    .split("\n")
    .flatMap((line) => {
      const start = /^@@ -\S+ \+(\d+)/.exec(line)?.[1];
      if (start) next = Number(start);
      if (start) return ["…"];
      if (next === undefined) return /^(diff --git|index|---|\+\+\+) /.test(line) ? [] : [line];
      return [/^[+ ]|^$/.test(line) ? `${next++} ${line}` : `${" ".repeat(String(next).length)} ${line}`];
    });
}

/** Packs whole files into parts of at most `bytes`. One that is larger by itself goes on in the next part. */
export function splitIntoParts(files: Required<FileDiff>[], bytes: number): string[] {
  const parts: string[] = [];
  let [part, size] = ["", 0];
  const add = (text: string): void => {
    part += text;
    size += Buffer.byteLength(text);
  };
  const close = (): void => {
    if (part) parts.push(part);
    [part, size] = ["", 0];
  };
  // Half a part, at four bytes a character.
  const piece = new RegExp(`.{1,${Math.max(1, Math.floor(bytes / 8))}}`, "gsu");
  for (const { path, lines } of files) {
    if (size + Buffer.byteLength(`\n## ${path}\n${lines.join("\n")}\n`) > bytes) close();
    add(`\n## ${path}\n`);
    for (const line of lines.flatMap((whole) => whole.match(piece) ?? [])) {
      if (size + Buffer.byteLength(line) + 1 > bytes) {
        close();
        add(`\n## ${path} (continued)\n`);
      }
      add(`${line}\n`);
    }
  }
  close();
  return parts;
}
