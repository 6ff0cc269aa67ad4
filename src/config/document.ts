import fs from "node:fs";
import path from "node:path";
import { UsageError } from "../core/errors.ts";
import { attempt, listEntries } from "../lib/files.ts";
import { isInside, realPath } from "../lib/paths.ts";
import { decodeDocument, utf16Order } from "../lib/text/decode.ts";
import { formatBytes } from "../lib/text/format.ts";
import { readStart } from "./regular-file.ts";

export const MARKDOWN = /\.(md|markdown|mdc|mdx)$/i;

export interface Document {
  /** When it was cut, it ends by saying so. */
  text: string;
  cut: boolean;
}

/** A text file for the model, up to `limit` bytes of it. Throws a `UsageError` for what cannot be read. */
export function readDocument(file: string, limit: number): Document {
  const start = readStart(file, limit);
  if (!start) throw new UsageError(`Cannot read ${file}: it is gone, or a link to nothing. Mend it, or remove it.`);
  const cut = start.size > limit;
  const bytes = cut ? withoutBrokenEnd(start.bytes) : start.bytes;
  const text = documentText(file, bytes);
  if (!cut) return { text, cut };

  const [rest, line] = [formatBytes(start.size - bytes.length), text.split("\n").length];
  return { text: `${text}\n[The last ${rest} were left out. Read ${file} from line ${line} for them.]`, cut };
}

const MAX_DEPTH = 5;
const MAX_FOLDERS = 500;

/** Whether a further change would show in the time stamp. Some file systems keep it only to a second or two. */
export const isSettled = ({ ctimeMs }: fs.Stats): boolean => Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 3000 : 100);

/** Remembers what `read` made of a path until that changes. Every step asks about the same files and folders. */
export function whileUnchanged<Value>(read: (name: string) => Value): (name: string) => Value {
  const known = new Map<string, { stamp: string; value: Value }>();
  return (name) => {
    const stats = attempt(() => fs.statSync(name, { throwIfNoEntry: false }));
    const stamp = stats ? `${stats.ino} ${stats.ctimeMs}` : "missing";
    const last = known.get(name);
    if (last?.stamp === stamp) return last.value;
    const settled = !stats || isSettled(stats);
    const value = read(name);
    if (settled) known.set(name, { stamp, value });
    return value;
  };
}

/** Sorted, so that requests do not vary with the file system. Empty for what cannot be listed. */
export const listFolder = whileUnchanged((folder) =>
  fs.existsSync(folder) ? listEntries(folder).sort((a, b) => (a.name < b.name ? -1 : 1)) : [],
);

/** The files under `root` whose names fit, nearest first, by the paths that lead to them. Links are followed once. */
export function findDocuments(root: string, names: RegExp): string[] {
  const found: string[] = [];
  const visited = new Set<string>();
  const queue = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of queue) {
    const entries = listFolder(folder);
    if (entries.length === 0 || visited.has(realPath(folder))) continue;
    if (visited.add(realPath(folder)).size > MAX_FOLDERS) break;
    for (const entry of entries) {
      const name = path.join(folder, entry.name);
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      if (!entry.isDirectory() && names.test(entry.name)) found.push(name);
      else if (!entry.isFile() && depth < MAX_DEPTH) queue.push({ folder: name, depth: depth + 1 });
    }
  }
  return found;
}

/** The same for a place that may be one such file, as those in a plugin's manifest may. */
export const findInPlace = (place: string, names: RegExp): string[] =>
  names.test(path.basename(place)) ? [place] : findDocuments(place, names);

/** A stray NUL is dropped, since it is no reason to lose a whole document. */
export function documentText(file: string, bytes: Buffer): string {
  const decoded = decodeDocument(bytes);
  const text = decoded.replaceAll("\0", "");
  if (text.length < decoded.length * 0.95)
    throw new UsageError(`Cannot read ${file}: it is not text. Save it as UTF-8.`);
  return text;
}

/** Half a character at the end would make UTF-8 look like a legacy encoding. */
function withoutBrokenEnd(bytes: Buffer): Buffer {
  if (utf16Order(bytes)) return bytes;
  const lineEnd = bytes.lastIndexOf("\n") + 1;
  const lastCharacter = bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
  return bytes.subarray(0, lineEnd > bytes.length / 2 ? lineEnd : lastCharacter);
}

/** What Claude Code's users share between projects by linking it. */
const MAY_LEAD_OUTSIDE = /^(CLAUDE(\.local)?\.md$|\.claude\/(CLAUDE\.md$|(rules|commands|agents)\/))/;

/**
 * A project's documents are read without approval, so a link among them must not fetch a secret.
 * Throws a `UsageError` unless `file` leads to a file whose name fits `names`, in the workspace or among `trusted`.
 */
export function checkLink(workspace: string, file: string, names: RegExp, trusted?: string[]): void {
  const real = realPath(file);
  if (!isInside(realPath(workspace), real) && !trusted?.includes(real)) {
    const isTrustable = trusted && MARKDOWN.test(real) && MAY_LEAD_OUTSIDE.test(path.relative(workspace, file));
    const advice = isTrustable ? 'Run "agent trust", or put' : "Put";
    throw new UsageError(`${file} is a link that leads outside the workspace. ${advice} a copy in its place.`);
  }
  if (!names.test(path.basename(real))) {
    throw new UsageError(`${file} is a link to another kind of file. Point it at a Markdown file.`);
  }
}
