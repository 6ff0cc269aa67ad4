import fs from "node:fs";
import path from "node:path";
import { isMeantAs } from "../../config/settings/misnamed.ts";
import { errorCode, errorMessage } from "../../core/errors.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { skillFileAmong } from "./skill-file.ts";

export interface Skipped {
  path: string;
  reason: string;
  /** It is no fault, so only `agent doctor` and `agent skills` speak of it. */
  harmless?: true;
}

export interface FoundSkill {
  /** By the path that leads to it. */
  file: string;
  /** The real folder. */
  dir: string;
  isLink: boolean;
}

const MAX_DEPTH = 5;
const MAX_FOLDERS = 2000;
const MAX_LISTED = 50;
const LOOSE_FILE = /^(?!(readme|agents|claude)\.).*\.md$/i;
const LOOSE = "A skill has to be a folder. Move this file into one, as SKILL.md.";
const CODEX_OWN = "Codex keeps the skills that only it can use in .system. To use one here, move it out.";
const UNSEARCHED = new Set([".git", ".venv", "node_modules", "__pycache__"]);

/**
 * The SKILL.md files under `root`, nearest first, by the paths that lead to them.
 * A skill's folder is read without approval, so one that holds any of the `guarded` paths is refused.
 */
export function findSkillFiles(
  root: string,
  guarded: string[],
  codexOwn?: string,
  mayBeSkill = false,
): { files: FoundSkill[]; skipped: Skipped[] } {
  const files: FoundSkill[] = [];
  const skipped: Skipped[] = [];
  const visited = new Set<string>();
  const queue = fs.existsSync(root) ? [{ folder: root, real: realPath(root), depth: 0 }] : [];

  for (const { folder, real, depth } of queue) {
    if (visited.has(real)) continue;
    if (visited.add(real).size > MAX_FOLDERS) {
      skipped.push({ path: root, reason: `Only its first ${MAX_FOLDERS} folders were searched. Move the rest away.` });
      break;
    }
    if (folder === codexOwn) {
      skipped.push({ path: folder, reason: CODEX_OWN, harmless: true });
      continue;
    }
    if (guarded.some((each) => isInside(real, each))) {
      skipped.push({ path: folder, reason: `It leads to ${real}, which holds far more than a skill. Relink it.` });
      continue;
    }
    try {
      const entries = listEntries(folder);
      const name = skillFileAmong(entries.map((entry) => entry.name));
      if (name && (depth > 0 || mayBeSkill)) {
        const isLink = entries.some((entry) => entry.name === name && entry.isSymbolicLink());
        files.push({ file: `${folder}/${name}`, dir: real, isLink });
      } else if (depth < MAX_DEPTH) {
        if (name) skipped.push({ path: path.join(folder, name), reason: "Move it into a folder named for the skill." });
        const stray = name ? undefined : entries.find((entry) => isMeantAs(entry.name, "SKILL.md"));
        if (stray) skipped.push({ path: path.join(folder, stray.name), reason: "Rename it to SKILL.md." });
        const isAgentsRoot = depth === 0 && path.basename(path.dirname(root)).startsWith(".");
        for (const entry of isAgentsRoot && !name && !stray ? entries : [])
          if (LOOSE_FILE.test(entry.name))
            skipped.push({ path: path.join(folder, entry.name), reason: LOOSE, harmless: true });
        const inner = entries.filter((entry) => entry.isDirectory() || entry.isSymbolicLink());
        for (const entry of inner) {
          const child = `${real}/${entry.name}`;
          queue.push({
            folder: `${folder}/${entry.name}`,
            real: entry.isDirectory() ? child : realPath(child),
            depth: depth + 1,
          });
        }
      }
    } catch (error) {
      if (errorCode(error) === "ENOTDIR") continue;
      const reason =
        errorCode(error) === "ENOENT" ? "It is a link to nothing. Mend it, or remove it." : errorMessage(error);
      skipped.push({ path: folder, reason });
    }
  }
  return { files, skipped };
}

/** The files in a skill's folder, relative to it, nearest first. Links are named but not followed. */
export function listSkillFolder(dir: string): { names: string[]; more: boolean } {
  const names: string[] = [];
  const queue = [""];
  for (const [visits, folder] of queue.entries()) {
    if (names.length > MAX_LISTED || visits > MAX_FOLDERS) return { names: names.slice(0, MAX_LISTED), more: true };
    try {
      for (const entry of listEntries(path.join(dir, folder))) {
        if (!entry.name.startsWith(".")) (entry.isDirectory() ? queue : names).push(path.join(folder, entry.name));
      }
    } catch {
      // The model could not read what is in such a folder either.
    }
  }
  return { names: names.slice(0, MAX_LISTED), more: names.length > MAX_LISTED };
}

/** Sorted, so that requests do not vary with the file system. */
function listEntries(folder: string): fs.Dirent[] {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !UNSEARCHED.has(entry.name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
