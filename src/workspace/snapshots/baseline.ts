import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { FileChange, FileVersion } from "../../core/changes.ts";
import { errorMessage } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { OBJECT_DAMAGED } from "./damage.ts";
import { git, joinZ, splitZ } from "./git.ts";
import { createListing, type Listing } from "./listing.ts";
import { type Store, setAsideObjects } from "./store.ts";
import type { FoundFile } from "./walk.ts";

/**
 * A recent state of the workspace, which snapshots are recorded against. The index lets git tell quickly what
 * differs from it. Each process works on a copy of its own, so no lock is shared and none can go stale.
 */
export interface Baseline {
  index: string;
  tree: string;
  unknown: Listing;
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const ABANDONED_MS = 60 * 60 * 1000;
/** Git's time for one pack grows with the square of its objects. */
const FILES_PER_PACK = 4000;
/** The kernel stamps files from a clock that runs a tick behind. */
const CLOCK_LAG_MS = 20;

const sharedIndex = (store: Store): string => path.join(store.dir, "index");

/** The baseline that any process last published. */
export async function loadBaseline(store: Store): Promise<Baseline> {
  for (const folder of [".", "objects", "objects/pack"]) removeAbandoned(path.join(store.dir, folder));
  const index = path.join(store.dir, `tmp_${randomUUID()}`, "index");
  fs.mkdirSync(path.dirname(index), 0o700);
  try {
    copyIndex(sharedIndex(store), index);
    return await ensureBaseline(store, index);
  } catch {
    // It is only a cache, so one that is missing or damaged costs nothing but time.
    fs.rmSync(index, { force: true });
    return { index, tree: EMPTY_TREE, unknown: createListing(store.workspace, []) };
  }
}

async function ensureBaseline(store: Store, index: string): Promise<Baseline> {
  const [tree, files] = await Promise.all([
    git(store, ["write-tree"], { index }),
    git(store, ["ls-files", "-z"], { index }),
  ]);
  return { index, tree: tree.trim(), unknown: createListing(store.workspace, splitZ(files)) };
}

export const isEmpty = ({ tree }: Baseline): boolean => tree === EMPTY_TREE;

/** False once its copy of the index has been removed, which git would take for an empty one. */
export const isIntact = ({ index, tree }: Baseline): boolean =>
  fs.existsSync(tree === EMPTY_TREE ? path.dirname(index) : index);

export function discardBaseline(baseline: Baseline): void {
  fs.rmSync(path.dirname(baseline.index), { recursive: true, force: true });
}

/** Takes `removed` out and the present content of `added` in, and publishes the result. */
export async function advanceBaseline(
  store: Store,
  { index }: Baseline,
  removed: string[],
  added: FoundFile[],
): Promise<Baseline> {
  const update = (flags: string[], names: string[]): Promise<string> =>
    git(store, ["update-index", ...flags, "-z", "--stdin"], { index, input: joinZ(names) });
  if (removed.length > 0) await update(["--force-remove"], removed);
  await outwaitBackdating(added);
  // In the index's own order, each entry is appended and none has to be moved.
  const sorted = added.map((file) => file.name).sort();
  for (let at = 0; at < sorted.length; at += FILES_PER_PACK) {
    await update(["--add", "--remove", "--replace"], sorted.slice(at, at + FILES_PER_PACK));
  }
  return publishBaseline(store, index);
}

/** A baseline of the index that `seed` writes. Undefined if it writes none or fails, as on a damaged repository. */
export async function seedBaseline(
  store: Store,
  { index }: Baseline,
  seed: (index: string) => Promise<boolean>,
): Promise<Baseline | undefined> {
  const fresh = path.join(path.dirname(index), `seeded-${randomUUID()}`);
  try {
    return (await seed(fresh)) ? await publishBaseline(store, fresh) : undefined;
  } catch {
    // The files are then read one by one, which reports whatever is wrong with the store.
    return undefined;
  }
}

async function publishBaseline(store: Store, index: string): Promise<Baseline> {
  const baseline = await ensureBaseline(store, index);
  await packLoose(store, baseline.tree);
  copyIndex(index, `${index}.new`);
  fs.renameSync(`${index}.new`, sharedIndex(store));
  return baseline;
}

/** Packs can be checked for damage at a stat each, so a baseline rests on nothing else. */
async function packLoose(store: Store, tree: string): Promise<void> {
  const flags = ["--revs", "--incremental", "--non-empty", "--window=0", "--quiet"];
  await git(store, ["pack-objects", ...flags, path.join(store.dir, "objects/pack/pack")], { input: `${tree}\n` });
}

/**
 * Git compares times in whole seconds, and rereads a file only if its modification time is recent. So a file that
 * was just given an old time, as by `cp -p`, could change again unseen until that second is over.
 */
async function outwaitBackdating(files: FoundFile[]): Promise<void> {
  const second = (ms: number): number => Math.floor(ms / 1000);
  const now = Date.now();
  if (files.some((file) => second(file.ctimeMs) === second(now) && second(file.mtimeMs) < second(now))) {
    await sleep(1000 - (now % 1000) + CLOCK_LAG_MS);
  }
}

/** How the disk may differ from a baseline. */
export interface Differences {
  /** The baseline's version of each of its files that may have changed or gone. */
  touched: Map<string, FileVersion | null>;
  /** The paths that it lacks. */
  unknown: string[];
}

/** Git looks at the files while this process looks at the folders. */
export async function differencesFrom(store: Store, { index, tree, unknown }: Baseline): Promise<Differences> {
  if (tree === EMPTY_TREE) return { touched: new Map(), unknown: unknown() };
  let onStart = (): void => {};
  const started = new Promise<void>((resolve) => {
    onStart = resolve;
  });
  const diff = git(store, ["diff-files", "--raw", "-z"], { index, onStart });
  const [output, names] = await Promise.all([diff, Promise.race([started, diff]).then(unknown)]);
  return { touched: new Map(parseDiff(output).map((change) => [change.path, change.before])), unknown: names };
}

/** Undefined if the store has lost a part of either tree. */
export async function compareTrees(store: Store, before: string, after: string): Promise<FileChange[] | undefined> {
  if (before === after) return [];
  const options = { alternates: setAsideObjects(store) };
  return git(store, ["diff-tree", "-r", "--raw", "-z", before, after], options).then(parseDiff, (error) => {
    if (OBJECT_DAMAGED.test(errorMessage(error))) return undefined;
    throw error;
  });
}

export function parseDiff(output: string): FileChange[] {
  const version = (mode = "", blob = ""): FileVersion | null => (mode === "000000" ? null : { blob, mode });
  return Array.from(output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g), (match) => {
    const [, oldMode, newMode, oldBlob, newBlob, name = ""] = match;
    return { path: name, before: version(oldMode, oldBlob), after: version(newMode, newBlob) };
  });
}

/** Git rereads a file that is as new as the index. A later time on the copy would hide an edit in that second. */
function copyIndex(from: string, to: string): void {
  const seconds = Math.floor(fs.statSync(from).mtimeMs / 1000);
  fs.copyFileSync(from, to);
  fs.utimesSync(to, seconds, seconds);
}

/** Clears what killed processes left behind. Git's temporary names start with `tmp_` too. */
function removeAbandoned(folder: string): void {
  for (const name of attempt(() => fs.readdirSync(folder)) ?? []) {
    const stats = name.startsWith("tmp_") && fs.statSync(path.join(folder, name), { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) {
      fs.rmSync(path.join(folder, name), { recursive: true, force: true });
    }
  }
}
