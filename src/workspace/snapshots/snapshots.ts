import fs from "node:fs";
import path from "node:path";
import {
  type FileChange,
  type FileVersion,
  type GitChange,
  type GitRestored,
  type Restored,
  WHOLE_WORKSPACE,
} from "../../core/changes.ts";
import type { Environment } from "../../core/environment.ts";
import { errorMessage, StorageError, UsageError } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { type Coverage, toCoverage, UNCOVERED } from "./covers.ts";
import { PLAIN, readDiskFile, statExact, toMode } from "./files.ts";
import { requireGit } from "./git.ts";
import { noteShared } from "./hard-links.ts";
import { storeHealth } from "./health.ts";
import { createHistory, type HistoryOptions } from "./history/record.ts";
import { compareRepositories } from "./history/state.ts";
import { ignoreRules } from "./ignored.ts";
import { LIMITS, type Limits, SnapshotsOff } from "./limits.ts";
import { compareManifests, compareStamps, type Manifest, readManifest } from "./manifest.ts";
import { markMovedIn } from "./moved-in.ts";
import { readBlobs, writeBlob } from "./objects.ts";
import { privateModes } from "./permissions.ts";
import { createRecorder, FILE_MOVED } from "./recorder.ts";
import { requireWorkspace, restore } from "./restore.ts";
import { type Store, storeFor } from "./store.ts";
import type { Scope } from "./walk.ts";

/** A failure of the store is a `StorageError`; a store from a newer release, a `UsageError`. */
export interface Snapshots {
  /** Records the workspace and gives the snapshot's id; undefined when snapshots are off. */
  take(): Promise<string | undefined>;
  /** In path order. A path that either snapshot left out is not among them. */
  changes(before: string, after: string): Promise<FileChange[]>;
  /**
   * What is not recorded, cannot be rebuilt, and visibly appeared, changed or vanished between two snapshots. In path
   * order; a folder's name ends in a slash. It is the whole workspace once the store is found to have lost `before`.
   */
  uncovered(before: string, after: string): Promise<string[]>;
  /** The repositories that were made or deleted, lost objects, or had HEAD, a ref, the index or the stash changed. */
  gitChanges(before: string, after: string): Promise<GitChange[]>;
  /** The same changes, with `checkedOut` on those that only follow HEAD to a commit older than `commitsSince`. */
  markCheckedOut(changes: FileChange[], moves: GitChange[], commitsSince?: number): Promise<FileChange[]>;
  /** Whether one of these leaves HEAD at another commit. */
  movesHead(moves: GitChange[]): Promise<boolean>;
  /**
   * Stores these bytes, durably, as a version of the file at this absolute path, with the mode of the file on disk.
   * It needs no git, and works for any file, also while snapshots are off.
   */
  keep(path: string, content: Buffer): Promise<FileVersion>;
  /** The file as it is on disk now, for the path of a `FileChange`; null if absent. Nothing is stored. */
  current(path: string): Promise<FileVersion | null>;
  content(version: FileVersion): Promise<Buffer>;
  /**
   * Puts each file back to `before` if it now is as `after`. One that is neither is skipped with a reason, unless
   * forced. What is overwritten is stored first, so the changes that come back can be restored in turn.
   * A workspace that is gone is a `UsageError`.
   */
  restore(changes: FileChange[], force: boolean): Promise<Restored>;
  /**
   * Undoes these changes, given oldest first. It puts back missing or damaged objects, and then each ref, HEAD, index or
   * stash that they touched, if it is as they left it or if forced. It touches no working file.
   */
  restoreGit(changes: GitChange[], force: boolean): Promise<GitRestored>;
  /** Whether deleting this absolute path would lose nothing: all under it is recorded or can be rebuilt, or absent. */
  covers(path: string): Promise<boolean>;
  /** Whether a snapshot holds all under this absolute path. Unlike `covers`, false for what can only be rebuilt. */
  records(path: string): Promise<boolean>;
  close(): Promise<void>;
}

export interface SnapshotOptions {
  /** The store lies in its `agentHome`. */
  environment: Environment;
  workspace: string;
  warn(text: string): void;
  limits?: Partial<Limits>;
}

const SNAPSHOT_MISSING =
  "A snapshot is missing from the store, so what a command changed is unknown and cannot be undone.";

/** Does nothing until it is used. */
export function openSnapshots({ environment, workspace, warn, limits }: SnapshotOptions): Snapshots {
  const { agentHome, home, variables } = environment;
  const said = new Set<string>();
  function warnOnce(text: string): void {
    if (!said.has(text)) warn(text);
    said.add(text);
  }
  const store: Store = {
    ...storeFor(agentHome, workspace),
    searchPath: variables.PATH,
    onMend: () =>
      warnOnce(`A damaged copy in the snapshot store in ${store.dir} was made again. Undo will name any that is lost.`),
  };
  const health = storeHealth(store, warn);
  const scope: Scope = {
    workspace: store.workspace,
    home,
    // The second matters when the agent's home is itself the workspace.
    own: [realPath(agentHome), path.dirname(store.dir)],
    limits: { ...LIMITS, ...limits },
    ignored: ignoreRules(store),
    givenUp: new Set(),
  };
  const modes = privateModes(store);
  const historyOptions: HistoryOptions = { store, modes, limitBytes: scope.limits.historyBytes, warn: warnOnce };
  const history = createHistory(historyOptions);
  const recorder = createRecorder(store, scope, modes, health, history);
  /** When this process last began each snapshot. */
  const takenAt = new Map<string, number>();
  let state: "unknown" | "on" | "off" = "unknown";
  let queue: Promise<unknown> = Promise.resolve();

  function inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = queue.then(work);
    queue = result.catch(() => {});
    return result;
  }

  async function unlessOff<Value>(work: () => Promise<Value>): Promise<Value | undefined> {
    if (state === "off") return undefined;
    try {
      const value = await work();
      state = "on";
      return value;
    } catch (error) {
      if (!(error instanceof SnapshotsOff)) throw error;
      state = "off";
      warn(`Snapshots are off, because ${error.message}. Undo covers write and edit, but not what commands change.`);
      return undefined;
    }
  }

  async function orStorageError<Value>(action: string, work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const advice = FILE_MOVED.test(errorMessage(error))
        ? "A program keeps rewriting that file. Stop it, or list the file in .gitignore, and resume."
        : `Check that ${store.dir} is writable and that its disk has room.`;
      throw new StorageError(`Could not ${action}: ${errorMessage(error)}. ${advice}`, { cause: error });
    }
  }

  async function take(): Promise<string | undefined> {
    const now = Date.now();
    const id = await unlessOff(recorder.record);
    if (id) takenAt.set(id, now);
    return id;
  }

  /** `work` gives undefined if the store has lost a part of the snapshots. */
  function compare<Item>(
    before: string,
    after: string,
    work: (from: Manifest, to: Manifest) => Promise<Item[] | undefined>,
  ): Promise<Item[]> {
    return orStorageError("compare snapshots", async () => {
      if (before === after) return [];
      await health.check();
      const [from, to] = [await readManifest(store, before), await readManifest(store, after)];
      const items = from && to && (await work(from, to));
      if (items) return items;
      // Each kind of comparison comes here for the same step.
      if (!said.has(before)) warn(SNAPSHOT_MISSING);
      said.add(before);
      return [];
    });
  }

  async function coverage(name: string): Promise<Coverage> {
    // Deleting a link takes only the link, unless a trailing slash leads through it.
    const file = name.endsWith("/") ? realPath(name) : path.join(realPath(path.dirname(name)), path.basename(name));
    try {
      if (!statExact(file)) return { recorded: true, safe: true };
      return await inTurn(async () => {
        if (state === "unknown") await unlessOff(() => requireGit(store).then(recorder.check));
        if (state !== "on") return UNCOVERED;
        await health.prepare();
        return toCoverage(scope, file, recorder.known());
      });
    } catch {
      // What cannot be looked at cannot be promised.
      return UNCOVERED;
    }
  }

  function restoring<Value>(action: string, work: () => Promise<Value>): Promise<Value> {
    return orStorageError(action, () =>
      inTurn(async () => {
        requireWorkspace(store.workspace);
        await health.prepare();
        return work();
      }),
    );
  }

  return {
    take: () => orStorageError("take a snapshot", () => inTurn(take)),

    changes: (before, after) =>
      compare(before, after, async (from, to) => {
        const changes = await compareManifests(store, from, to);
        const beganAt = takenAt.get(before);
        const isDoubtful = changes && beganAt && compareStamps(from, to).length > 0;
        return isDoubtful ? markMovedIn(store.workspace, changes, beganAt) : changes;
      }),

    async uncovered(before, after) {
      const names = await compare(before, after, async (from, to) => compareStamps(from, to));
      return said.has(before) ? [WHOLE_WORKSPACE] : names;
    },

    gitChanges: (before, after) => compare(before, after, async (from, to) => compareRepositories(store, from, to)),

    markCheckedOut: (changes, moves, commitsSince) =>
      orStorageError("compare snapshots", async () =>
        (await import("./history/head.ts")).markCheckedOut(store, changes, moves, commitsSince),
      ),

    movesHead: (moves) =>
      orStorageError("compare snapshots", async () => (await import("./history/head.ts")).movesHead(store, moves)),

    keep: (file, content) =>
      orStorageError(`keep a copy of ${file}`, async () => {
        await health.prepare();
        const stats = attempt(() => fs.statSync(file));
        if (stats) modes.note([{ file: realPath(file), mode: stats.mode }]);
        const blob = writeBlob(store, content);
        if (stats) noteShared(store, realPath(file), stats, blob);
        return { blob, mode: stats?.isFile() ? toMode(stats) : PLAIN };
      }),

    current: async (name) => readDiskFile(path.resolve(store.workspace, name))?.version ?? null,

    async content({ blob }) {
      await health.check();
      const content = (await readBlobs(store, [blob])).get(blob);
      if (!content) throw new StorageError(`The snapshot store in ${store.dir} does not hold ${blob}.`);
      return content;
    },

    restore: (changes, force) => restoring("restore files", () => restore(store, modes, changes, force)),

    restoreGit: (changes, force) =>
      restoring("restore git's state", async () => {
        const { restoreGit } = await import("./history/restore.ts");
        return restoreGit(historyOptions, changes, force);
      }),

    covers: async (name) => (await coverage(name)).safe,

    records: async (name) => (await coverage(name)).recorded,

    close: () => inTurn(async () => recorder.close()),
  };
}
