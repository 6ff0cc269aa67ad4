import fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { listEntries } from "../../lib/files.ts";
import { plainText, tryStat } from "./files.ts";

/** Bounds the first walk in a workspace as large as a home folder. The deepest folders are left out. */
const MAX_FOLDERS = 20_000;
/** Each look checks this many of the shallowest folders and as many others in turn, for what no watch reports. */
const SHARE = process.platform === "linux" ? 25 : 400;
/** A folder changed this recently may change again without its time stamp moving. */
const SETTLE_MS = 50;
/** Other people's code: huge, and its key files are test data or certificates that it needs. */
const SKIPPED_NAMES = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

export interface Findings {
  /** Files, and folders that are hidden with all in them. */
  hidden: string[];
  /** Files, and folders that are read-only with all in them. */
  frozen: string[];
  /** Folders that hold a `.git`. */
  repositories: string[];
}

/** Walks the workspace at the first look. Later looks list only the folders that have changed. */
export interface Survey {
  /** With other `rules` than at the last look, every folder is listed again. */
  look(rules?: string): Promise<Findings>;
  close(): void;
}

interface Folder {
  path: string;
  /** Its change time when it was listed. */
  stamp?: number;
  watcher?: fs.FSWatcher;
  hidden: string[];
  frozen: string[];
  isRepository: boolean;
}

export function createSurvey(
  root: string,
  isHidden: (path: string) => boolean,
  skipped: string[],
  isFrozen: (path: string) => boolean = () => false,
): Survey {
  const folders = new Map<string, Folder>();
  const notable = new Set<Folder>();
  const due = new Set<Folder>();
  // Three quarters of the user's watches stay free for editors and dev servers. Only Linux has cheap ones.
  const maxWatched = Number(plainText("/proc/sys/fs/inotify/max_user_watches") ?? 0) / 4;
  const watched = new Set<Folder>();
  let turn = 0;
  let lastRules: string | undefined;

  function visit(path: string): void {
    if (!folders.has(path) && folders.size < MAX_FOLDERS && !skipped.includes(path)) {
      folders.set(path, { path, hidden: [], frozen: [], isRepository: false });
    }
    const folder = folders.get(path);
    if (folder) due.add(folder);
  }

  /** Anew at each listing, since the path may have come to name another folder. */
  function watch(folder: Folder, exists: boolean): void {
    const old = folder.watcher;
    watched.delete(folder);
    folder.watcher = exists && watched.size < maxWatched ? watchEntries(folder.path, () => due.add(folder)) : undefined;
    if (folder.watcher) watched.add(folder);
    old?.close();
  }

  /** A rule such as `src/*` leaves out the folder's own name, and yet nothing may be made in it. */
  const isAllFrozen = (folder: string): boolean => isFrozen(folder) || isFrozen(`${folder}/anything`);

  function refresh(folder: Folder): void {
    const stat = tryStat(folder.path);
    if (stat && stat.ctimeMs === folder.stamp) return;
    folder.stamp = stat && Math.abs(Date.now() - stat.ctimeMs) > SETTLE_MS ? stat.ctimeMs : undefined;
    const exists = stat?.isDirectory() === true;
    watch(folder, exists);
    const entries = exists ? listEntries(folder.path) : [];
    const isCovered = exists && isAllFrozen(folder.path);
    folder.hidden = [];
    folder.frozen = isCovered && folder.path === root ? [root] : [];
    folder.isRepository = entries.some(({ name }) => name === ".git");
    for (const entry of entries) {
      const path = `${folder.path === "/" ? "" : folder.path}/${entry.name}`;
      if (!isCovered && (entry.isDirectory() ? isAllFrozen(path) : isFrozen(path))) folder.frozen.push(path);
      // A folder's own name says too little: `.env` may be a Python environment.
      if (isHidden(entry.isDirectory() ? `${path}/any/thing` : path)) folder.hidden.push(path);
      else if (entry.isDirectory() && !SKIPPED_NAMES.has(entry.name)) visit(path);
    }
    if (folder.isRepository || folder.hidden.length + folder.frozen.length > 0) notable.add(folder);
    else notable.delete(folder);
  }

  return {
    async look(rules): Promise<Findings> {
      // Between two turns the event loop reads what the watches have to report.
      await nextTurn();
      await nextTurn();
      visit(root);
      const all = [...folders.values()];
      for (const folder of rules === lastRules ? [] : all) due.add(Object.assign(folder, { stamp: undefined }));
      lastRules = rules;
      turn = turn + SHARE < all.length ? turn + SHARE : SHARE;
      for (const folder of [...all.slice(0, SHARE), ...all.slice(turn, turn + SHARE), ...notable]) due.add(folder);
      // Listing a folder makes its subfolders due, so this is a breadth-first walk.
      for (const folder of due) refresh(folder);
      due.clear();
      return {
        hidden: [...notable].flatMap((folder) => folder.hidden),
        frozen: [...notable].flatMap((folder) => folder.frozen),
        repositories: [...notable].filter((folder) => folder.isRepository).map((folder) => folder.path),
      };
    },
    close(): void {
      for (const folder of watched) folder.watcher?.close();
    },
  };
}

function watchEntries(folder: string, onChange: () => void): fs.FSWatcher | undefined {
  try {
    return fs.watch(folder, { persistent: false }, onChange).on("error", onChange);
  } catch {
    return undefined;
  }
}
