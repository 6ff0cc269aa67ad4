import fs from "node:fs";
import path from "node:path";
import { type FileChange, type FileVersion, sameVersion } from "../../core/changes.ts";
import { errorMessage } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import {
  advanceBaseline,
  type Baseline,
  differencesFrom,
  discardBaseline,
  isEmpty,
  isIntact,
  loadBaseline,
  seedBaseline,
} from "./baseline.ts";
import { createCopier } from "./copies.ts";
import type { KnownGaps } from "./covers.ts";
import { OBJECT_DAMAGED } from "./damage.ts";
import { readDiskFile, statExact } from "./files.ts";
import type { Health } from "./health.ts";
import type { History } from "./history/record.ts";
import { type ChosenFiles, chooseIgnored } from "./ignored-files.ts";
import { SnapshotsOff } from "./limits.ts";
import { type IgnoredFiles, writeJson } from "./manifest.ts";
import { writeBlob } from "./objects.ts";
import type { PrivateModes } from "./permissions.ts";
import { sampleStamp } from "./sample.ts";
import { seedIndex } from "./seed.ts";
import type { Store } from "./store.ts";
import { type FoundFile, type Scope, TooMuch, type Walk, walk } from "./walk.ts";

/** Takes snapshots, one call at a time. `record` and `check` throw `SnapshotsOff` where there can be none. */
export interface Recorder {
  record(): Promise<string>;
  /** Finds out whether a snapshot could be taken, without reading any file. */
  check(): Promise<void>;
  /** What the latest `record` or `check` found of the whole workspace. */
  known(): KnownGaps;
  close(): void;
}

/** How the disk differs from the baseline. */
interface Survey extends Walk {
  touched: Map<string, FileVersion | null>;
}

/**
 * Moving the baseline rewrites the whole index, while what differs from it is reread for every snapshot.
 * It moves when the rereading would cost more.
 */
const MAX_DRIFT = { files: 64, bytes: 1024 ** 2 };
/** How git says that a file shrank or was rewritten while it read it. */
export const FILE_MOVED = /failed to read \d+ bytes|short read|unstable object source/;
const MAX_TRIES_WHILE_FILES_MOVE = 8;

export function createRecorder(
  store: Store,
  scope: Scope,
  modes: PrivateModes,
  health: Health,
  history: History,
): Recorder {
  const copy = createCopier(store);
  let baseline: Baseline | undefined;
  let crowdedOut: string[] = [];
  let roots: string[] = [];

  async function ready(): Promise<Baseline> {
    checkWorkspace(scope);
    await health.prepare();
    if (baseline && isIntact(baseline)) return baseline;
    baseline = await loadBaseline(store);
    return (isEmpty(baseline) && (await startFromGit(baseline))) || baseline;
  }

  async function startFromGit(old: Baseline): Promise<Baseline | undefined> {
    const seeded = await seedBaseline(store, old, (index) => seedIndex(store, scope, modes, index));
    if (!seeded) return undefined;
    baseline = seeded;
    await health.check();
    return seeded;
  }

  /** After a large checkout or pull, git holds what would be too much to read. */
  async function surveyLatest(): Promise<[Baseline, Survey]> {
    const against = await ready();
    try {
      return [against, await survey(against)];
    } catch (error) {
      const seeded = error instanceof TooMuch && !isEmpty(against) && (await startFromGit(against));
      if (!seeded) throw error;
      return [seeded, await survey(seeded)];
    }
  }

  async function survey(against: Baseline): Promise<Survey> {
    const { touched, unknown } = await differencesFrom(store, against);
    const remaining = [...touched.keys()].filter((name) => !isGone(path.join(store.workspace, name)));
    return { touched, ...(await walk(scope, [...new Set([...remaining, ...unknown])].sort())) };
  }

  function choose(found: Walk): ChosenFiles {
    const chosen = chooseIgnored(scope, found.ignored);
    crowdedOut = chosen.crowdedOut;
    roots = [...found.repositories, ...chosen.repositories];
    return chosen;
  }

  const noteModes = ({ files, folders }: Walk): void =>
    modes.note([...files, ...folders].map(({ name, mode }) => ({ file: path.join(store.workspace, name), mode })));

  /** Ignored files never enter the baseline, where git would read them. */
  function storeIgnored(files: FoundFile[]): { ignored: string | undefined; unread: string[] } {
    const stored: IgnoredFiles = [];
    const unread: string[] = [];
    for (const { name } of files) {
      const made = copy(path.join(store.workspace, name));
      if (made) stored.push([name, made.version]);
      else unread.push(name);
      if (made && made.storedBytes > scope.limits.rewrittenBytes) scope.givenUp.add(name);
    }
    return { ignored: stored.length > 0 ? writeJson(store, stored) : undefined, unread };
  }

  async function recordOnce(): Promise<string> {
    let found: Survey;
    [baseline, found] = await surveyLatest();
    noteModes(found);
    if (hasDrifted(found)) {
      baseline = await advanceBaseline(store, baseline, [...found.touched.keys()], found.files);
      // The new packs go on the list now, so that one which vanishes is missed.
      await health.check();
      found = await survey(baseline);
    }
    if (!isIntact(baseline)) throw new Error("the store was removed while in use");
    const chosen = choose(found);
    noteModes(chosen);
    const { changes, leftOut } = storeDrift(store, found);
    const { ignored, unread } = storeIgnored(chosen.files);
    const { repositories, leftOut: unkept } = history.record(roots);
    const lost = [...leftOut, ...chosen.leftOut, ...unread, ...unkept];
    const stamps = lost.flatMap((name): [string, string][] => {
      const stamp = sampleStamp(scope, name);
      return stamp ? [[name, stamp]] : [];
    });
    return writeJson(store, {
      tree: baseline.tree,
      changes,
      leftOut: [...lost, ...chosen.rebuildable],
      ignored,
      stamps,
      repositories,
    });
  }

  function close(): void {
    if (baseline) discardBaseline(baseline);
    baseline = undefined;
  }

  async function record(): Promise<string> {
    // A running program can change a file under git's hands, so a failure gets another try on a fresh baseline.
    for (let tries = 1; ; tries++) {
      try {
        return await recordOnce();
      } catch (error) {
        close();
        const isMoving = FILE_MOVED.test(errorMessage(error));
        // Once may be a file that went while git read it. Twice is the store.
        if (tries === 2 && !isMoving && OBJECT_DAMAGED.test(errorMessage(error))) {
          await health.startAfresh("an object in it cannot be read");
        } else if (tries >= (isMoving ? MAX_TRIES_WHILE_FILES_MOVE : 2) || error instanceof SnapshotsOff) {
          throw error;
        }
      }
    }
  }

  return {
    record,
    check: async () => void choose((await surveyLatest())[1]),
    known: () => ({ crowdedOut, holdsRepository: (root) => history.holds(root, roots) }),
    close,
  };
}

function checkWorkspace({ workspace, home }: Scope): void {
  if (workspace === "/") throw new SnapshotsOff("the workspace is the whole disk");
  if (workspace === realPath(home)) throw new SnapshotsOff("the workspace is the home folder");
  if (!fs.existsSync(workspace)) throw new SnapshotsOff(`${workspace} no longer exists`);
}

/** What cannot be looked at may well be there. */
const isGone = (file: string): boolean => attempt(() => statExact(file) === undefined) ?? false;

function hasDrifted({ touched, files }: Survey): boolean {
  const count = Math.max(touched.size, files.length);
  return count > MAX_DRIFT.files || files.reduce((sum, file) => sum + file.size, 0) > MAX_DRIFT.bytes;
}

/** Stores the content of the files that differ from the baseline. */
function storeDrift(store: Store, { touched, files, leftOut }: Survey): { changes: FileChange[]; leftOut: string[] } {
  const changes = new Map<string, FileChange>();
  const unread: string[] = [];
  for (const [name, before] of touched) changes.set(name, { path: name, before, after: null });
  for (const { name } of files) {
    const file = attempt(() => readDiskFile(path.join(store.workspace, name)));
    const before = touched.get(name) ?? null;
    if (!file) {
      unread.push(name);
    } else if (sameVersion(before, file.version)) {
      changes.delete(name);
    } else {
      writeBlob(store, file.content);
      changes.set(name, { path: name, before, after: file.version });
    }
  }
  return { changes: [...changes.values()], leftOut: [...leftOut, ...unread] };
}
