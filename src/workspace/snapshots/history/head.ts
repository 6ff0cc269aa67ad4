// Where a command has moved HEAD, and which files came with that.

import path from "node:path";
import { type FileChange, type GitChange, sameVersion } from "../../../core/changes.ts";
import { parseDiff } from "../baseline.ts";
import { git } from "../git.ts";
import { readBlobs } from "../objects.ts";
import type { Store } from "../store.ts";
import { type GitState, readState } from "./state.ts";

/** Marks each change that leads from the file in the old HEAD to the file in the new one. */
export async function markCheckedOut(store: Store, changes: FileChange[], moves: GitChange[]): Promise<FileChange[]> {
  const brought = new Map<string, FileChange>();
  for (const move of moves) {
    for (const change of await compareHeads(store, move)) brought.set(path.join(move.repository, change.path), change);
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

async function compareHeads(store: Store, move: GitChange): Promise<FileChange[]> {
  const { from, to, folder } = await readMove(store, move);
  if (!from || !to || from === to || typeof folder !== "string") return [];
  // Read through the store, so that none of the repository's own settings has a say.
  const alternates = [path.resolve(store.workspace, folder, "objects")];
  // Without the mark a file counts as the agent's, which is the safe side.
  return git(store, ["diff-tree", "-r", "--raw", "-z", from, to], { alternates }).then(parseDiff, () => []);
}

async function findHead(store: Store, { parts, own }: GitState): Promise<string | undefined> {
  const blob = parts[`${own}HEAD`]?.split(" ")[1];
  const head = blob && (await readBlobs(store, [blob])).get(blob)?.toString().trim();
  const commit = head?.startsWith("ref: ") ? parts[head.slice("ref: ".length)] : head;
  return commit && /^[\da-f]{40}$/.test(commit) ? commit : undefined;
}
