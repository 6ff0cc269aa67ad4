import os from "node:os";
import { listEntries } from "../../../lib/files.ts";
import { absolute, withFolders } from "../../../lib/paths.ts";
import { shellWord } from "../../../lib/text/format.ts";
import { toMention } from "../../mentions.ts";

export interface Suggestion {
  /** What takes the place of the word being typed. */
  text: string;
  detail?: string;
}

/** A file, a folder with its closing slash, or with `detail` a server's resource. */
export interface Mention {
  name: string;
  detail?: string;
}

/** The `/command`, `@file` or argument of a `!command` that ends at the caret. */
export interface Word {
  sigil: "/" | "@" | "!";
  from: number;
  query: string;
}

const MAX_SUGGESTIONS = 50;

export function wordAt(text: string, caret: number): Word | undefined {
  const before = text.slice(0, caret);
  if (/^\S/.test(text.slice(caret))) return undefined;
  if (/^\/[^\s/]*$/.test(before)) return { sigil: "/", from: 0, query: before.slice(1) };
  if (text.startsWith("!")) {
    const path = /(?<=\s)\S+$|(?<=^!)\S*\/\S*$/.exec(before);
    return path ? { sigil: "!", from: path.index, query: path[0] } : undefined;
  }
  const named = /(?<=\s)\/([\w:-]+)$/.exec(before);
  if (named) return { sigil: "/", from: named.index, query: named[1] ?? "" };
  const mention = /(?<=^|[\s，。；：！？、（「])@(\S*)$/.exec(before);
  return mention ? { sigil: "@", from: mention.index, query: mention[1] ?? "" } : undefined;
}

/** Only by the start of the name or of a part after a colon, so that Enter never turns a word into a command that it barely resembles. */
export function suggestCommands(
  query: string,
  commands: { name: string; description: string; argumentHint?: string }[],
): Suggestion[] {
  const place = (name: string): number =>
    [name === query, name.endsWith(`:${query}`), name.startsWith(query), true].indexOf(true);
  return commands
    .filter(({ name }) => `:${name}`.includes(`:${query}`))
    .filter(({ name }, index, all) => all.findIndex((first) => first.name === name) === index)
    .sort((a, b) => place(a.name) - place(b.name))
    .map(({ name, description, argumentHint }) => ({
      text: `/${name}`,
      detail: argumentHint ? `${argumentHint} · ${description}` : description,
    }));
}

/** The files, and each folder that holds one. */
export const listPaths = (files: string[]): Mention[] => [...withFolders(files)].map((name) => ({ name }));

/** What lies in the folder that a path outside the session's own has reached. Nothing for any other path. */
export function listOutside(query: string, cwd: string): Mention[] | undefined {
  const folder = /^(\.\.|~|)\/(.*\/)?/.exec(query)?.[0];
  if (folder === undefined) return undefined;
  return listEntries(absolute(cwd, folder, os.homedir()))
    .filter(({ name }) => !name.startsWith(".") || query[folder.length] === ".")
    .map((entry) => ({ name: folder + entry.name + (entry.isDirectory() ? "/" : "") }));
}

/** Quotes would keep the shell from expanding `~`. */
const toShellPath = (name: string): string =>
  name.startsWith("~/") ? `~/${shellWord(name.slice(2))}` : shellWord(name);

/** Where the last part of a path starts. */
const nameStart = (path: string): number => path.lastIndexOf("/", path.length - 2) + 1;

/** As a shell does: by the start of the path, a folder at a time. */
export function suggestPaths(query: string, mentions: Mention[]): Suggestion[] {
  const lead = query.startsWith("./") ? "./" : "";
  const typed = query.slice(lead.length);
  return mentions
    .filter(({ name, detail }) => detail === undefined && name !== typed && name.startsWith(typed))
    .filter(({ name }) => nameStart(name) <= typed.length)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name }) => ({ text: toShellPath(lead + name) }));
}

/** Lower is better; nothing for a path that does not match. */
function rank(file: string, query: string, pieces: string[]): number | undefined {
  if (file === query) return 0;
  if (file.startsWith(query, nameStart(file))) return 1;
  if (file.includes(query)) return 2;
  if (holdsInOrder(file, pieces)) return 3;
  return holdsInOrder(file.slice(file.lastIndexOf("/") + 1), query) ? 4 : undefined;
}

function holdsInOrder(text: string, pieces: Iterable<string>): boolean {
  let at = 0;
  for (const piece of pieces) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return true;
}

/**
 * A query's pieces between slashes may lie anywhere in the path, in order: `tui/keys` finds `src/tui/a/keys.ts`.
 * Last come the files whose own name has its letters in order: `msgpars` finds `message_parser.py`.
 */
export function suggestMentions(query: string, mentions: Mention[]): Suggestion[] {
  const wanted = query.toLowerCase().replace(/^"|^\.\//, "");
  const pieces = wanted.split("/");
  return mentions
    .flatMap((mention) => {
      const place = rank(mention.name.toLowerCase(), wanted, pieces);
      return place === undefined ? [] : [{ ...mention, place }];
    })
    .sort((a, b) => a.place - b.place || a.name.length - b.name.length)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name, detail }) => ({ text: toMention(name), detail }));
}
