// What was read from a large folder of skills, so that a start need not read each file again.
import fs from "node:fs";
import path from "node:path";
import { isSettled } from "../../config/document.ts";
import { readWhole } from "../../config/regular-file.ts";
import { attempt, sha256, writeAtomic } from "../../lib/files.ts";
import type { SkillFile } from "./skill-file.ts";

export type SkillHeader = Omit<SkillFile, "body" | "argumentNames">;

export interface SkillCache {
  read(file: string, parse: () => Promise<SkillHeader>): Promise<SkillHeader>;
  /** Stores what has been read, if that differs from what was stored. */
  save(): void;
}

/** Raise it when a file comes to be read differently. A cache of any other version is made anew. */
const CACHE_VERSION = 5;
/** Fewer are read as quickly as a cache is. */
const LEAST_FILES = 12;
const MAX_BYTES = 16 * 1024 ** 2;

type Entries = Record<string, [stamp: string, header: SkillHeader]>;

export function openSkillCache(agentHome: string, folder: string, files: number): SkillCache {
  if (files < LEAST_FILES) return { read: (_file, parse) => parse(), save() {} };
  const cacheFile = path.join(agentHome, "skills-cache", sha256(folder));
  const stored = attempt(() => load(cacheFile)) ?? {};
  const current: Entries = {};
  let changed = false;
  return {
    async read(file, parse) {
      const stats = attempt(() => fs.statSync(file));
      const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
      const isKnown = stored[file]?.[0] === stamp;
      const isKept = isKnown || (stats && isSettled(stats));
      const header = (isKnown && stored[file]?.[1]) || (await parse());
      if (isKept) {
        current[file] = [stamp, header];
        changed ||= !isKnown;
      }
      return header;
    },
    save() {
      if (!changed) return;
      const json = JSON.stringify(current);
      // Without it the next start is only slower.
      attempt(() => writeAtomic(cacheFile, `${CACHE_VERSION} ${sha256(json)}\n${json}`, 0o600));
    },
  };
}

/** The first line has the version and a checksum of the rest. */
function load(cacheFile: string): Entries | undefined {
  const bytes = readWhole(cacheFile, MAX_BYTES);
  const end = bytes?.indexOf("\n") ?? 0;
  const json = bytes?.subarray(end + 1);
  return json && bytes?.toString("utf8", 0, end) === `${CACHE_VERSION} ${sha256(json)}`
    ? JSON.parse(json.toString())
    : undefined;
}
