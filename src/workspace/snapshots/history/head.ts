// Where a command has moved HEAD, and which files came with that.

import path from "node:path";
import { type FileChange, type GitChange, sameVersion } from "../../../core/changes.ts";
import { parseDiff } from "../baseline.ts";
import { git } from "../git.ts";
import { readBlobs } from "../objects.ts";
import type { Store } from "../store.ts";
import { type GitState, readState } from "./state.ts";

const MAX_NEW_COMMITS = 20;

/** Marks each change that leads from the file in the old HEAD to that in the new one, less any commits written `since`. */
export async function markCheckedOut(
  store: Store,
  changes: FileChange[],
  moves: GitChange[],
  since?: number,
): Promise<FileChange[]> {
  const brought = new Map<string, FileChange>();
  for (const move of moves) {
    for (const change of await compareHeads(store, move, since))
      brought.set(path.join(move.repository, change.path), change);
  }
  return changes.map((change) => {
    const { before, after } = brought.get(change.path) ?? { before: null, after: null };
    return sameVersion(before, change.before) && sameVersion(after, change.after)
      ? { ...change, checkedOut: true }
      : change;
  });
}

/** True also where that cannot be told. */
export async function movesHead(store: Store, moves: GitChange[]): Promise<boolean> {
  for (const move of moves) {
    const { from, to } = await readMove(store, move);
    if (!from || from !== to) return true;
  }
  return false;
}

/** The commits of the two HEADs, and where the repository's own folder now is. */
async function readMove(
  store: Store,
  { before, after }: GitChange,
): Promise<{ from?: string; to?: string; folder?: string | null }> {
  const [was, is] = [before && readState(store, before), after && readState(store, after)];
  return was && is ? { from: await findHead(store, was), to: await findHead(store, is), folder: is.folder } : {};
}

async function compareHeads(store: Store, move: GitChange, since = Infinity): Promise<FileChange[]> {
  const { from, to, folder } = await readMove(store, move);
  if (!from || !to || from === to || typeof folder !== "string") return [];
  // Read through the store, so that none of the repository's own settings has a say.
  const alternates = [path.resolve(store.workspace, folder, "objects")];
  async function compare(commit: string, skipped: number): Promise<FileChange[]> {
    const text = since === Infinity ? "" : await git(store, ["cat-file", "commit", commit], { alternates });
    const [, parent, written] = /^parent (\w+)$.*?^committer [^\n]* (\d+) \S+$/ms.exec(text.toString()) ?? [];
    if (parent && Number(written) >= Math.floor(since / 1000))
      return skipped < MAX_NEW_COMMITS ? compare(parent, skipped + 1) : [];
    return parseDiff(await git(store, ["diff-tree", "-r", "--raw", "-z", `${from}`, commit], { alternates }));
  }
  // Without the mark a file counts as the agent's, which is the safe side.
  return compare(to, 0).catch(() => []);
}

async function findHead(store: Store, { parts, own }: GitState): Promise<string | undefined> {
  const blob = parts[`${own}HEAD`]?.split(" ")[1];
  const head = blob && (await readBlobs(store, [blob])).get(blob)?.toString().trim();
  const commit = head?.startsWith("ref: ") ? parts[head.slice("ref: ".length)] : head;
  return commit && /^[\da-f]{40}$/.test(commit) ? commit : undefined;
}
