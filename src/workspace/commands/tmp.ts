// Sandboxed commands have a /tmp of the session's own. These make it the same place for the rest of the session.

import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { shellWord } from "../../lib/text/format.ts";
import { MAX_EDITABLE_BYTES } from "../files/files.ts";

const tryStat = (name: string): fs.Stats | undefined => attempt(() => fs.lstatSync(name));

/**
 * Where a file tool finds an absolute name. What the session has in its /tmp, or would add to it, is there. What only
 * the machine's /tmp has is the user's, as is all around the folders in `shared`, which commands see as they are.
 */
export function inSessionTmp(name: string, tmp: string, shared: string[]): string {
  const normal = path.resolve(name);
  if (!isInside("/tmp", normal)) return name;
  const top = normal.split("/", 3).join("/");
  const own = (file: string): string => tmp + file.slice("/tmp".length);
  const isShared = shared.some((folder) => isInside(folder, normal) || (top !== "/tmp" && isInside(top, folder)));
  if (isShared || (top !== "/tmp" && !tryStat(own(top)) && tryStat(top))) return name;
  fs.mkdirSync(tmp, { recursive: true, mode: 0o700 });
  return own(normal);
}

/**
 * A command outside the sandbox has the machine's /tmp. The session's files that it names are copied there while it
 * runs, and the function that comes back brings in what it wrote under those names. Only plain files cross over.
 */
export function lendTmpFiles(command: string, tmp: string): () => void {
  const names = [...new Set(command.match(/(?<![\w./-])\/tmp\/\w[\w.@%+,-]*(?![\w./-])/g))].filter(
    (name) => !tryStat(name),
  );
  const own = (name: string): string => path.join(tmp, path.basename(name));
  const lent = names.filter((name) => copy(own(name), name));
  return () => {
    for (const name of names) if (copy(name, own(name)) && lent.includes(name)) fs.rmSync(name, { force: true });
  };
}

/** Whether a command outside the sandbox would find the session's own file under this name. */
export const isLent = (name: string, tmp: string): boolean =>
  path.dirname(name) === "/tmp" && !tryStat(name) && tryStat(path.join(tmp, path.basename(name)))?.isFile() === true;

/** Follows no link on either side, since commands can make links. */
function copy(from: string, to: string): boolean {
  const stats = tryStat(from);
  if (!stats?.isFile() || stats.size > MAX_EDITABLE_BYTES) return false;
  const copied = attempt(() => {
    const fd = fs.openSync(from, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    const bytes = fs.readFileSync(fd);
    fs.closeSync(fd);
    fs.mkdirSync(path.dirname(to), { recursive: true, mode: 0o700 });
    fs.rmSync(to, { force: true });
    fs.writeFileSync(to, bytes, { flag: "wx", mode: stats.mode & 0o700 });
    return true;
  });
  return copied === true;
}

const TMP_NAME = /(?<![\w./-])\/tmp\/[\w.@%+/-]*\w/g;

export const findTmpNames = (text: string): string[] => [...new Set(text.match(TMP_NAME))];

/** What a text names in the session's /tmp, and where that really is. Nobody else finds it under its name. */
export function findTmpFiles(text: string, tmp: string): [name: string, real: string][] {
  return findTmpNames(text).flatMap((name): [string, string][] => {
    const real = path.join(tmp, name.slice("/tmp".length));
    return real !== name && isInside(tmp, real) && tryStat(real) ? [[name, real]] : [];
  });
}

/** Folders and the files in them cannot be lent, so the user's own command gets their real names. */
export function withRealTmpNames(command: string, tmp: string): string {
  // The name may stand inside quotes or outside, so only one that needs none will do.
  if (shellWord(tmp) !== tmp) return command;
  return command.replace(TMP_NAME, (name) => {
    const real = path.join(tmp, name.slice("/tmp".length));
    return !isLent(name, tmp) && !tryStat(name) && tryStat(real) && isInside(tmp, realPath(real)) ? real : name;
  });
}
