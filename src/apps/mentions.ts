import fs from "node:fs";
import os from "node:os";
import { UsageError } from "../core/errors.ts";
import { attempt } from "../lib/files.ts";
import { absolute } from "../lib/paths.ts";
import { correctName } from "../workspace/files/names.ts";

/** A file that a prompt names with `@`. `lines` count from 1, and include the last. */
export interface FileMention {
  name: string;
  lines?: { from: number; to: number };
}

/** `:10-20`, `#L10-20` or `#L10-L20`, or one line in the same ways. A compiler's `:10:5` means line 10. */
const LINES = /(?::|#L?)(\d+)(?:-L?(\d+)|:\d+)?$/;

/** Chinese and Japanese put no space after a name. */
const RUN_ON = /(?<=\w)[\u3000-\u9fff\uff00-\uffef].*/;

/** An `@word` without the punctuation of the sentence around it. */
export const bareName = (word: string): string => word.replace(/[.,;:!?)'"]+$|[，。；：！？、].*/, "");

/** How a prompt names this file. */
export const toMention = (name: string): string =>
  /\s/.test(name) || bareName(name) !== name ? `@"${name}"` : `@${name}`;

const stat = (cwd: string, name: string): fs.Stats | undefined =>
  attempt(() => fs.statSync(absolute(cwd, name, os.homedir())));

export const isFile = (cwd: string, name: string): boolean => stat(cwd, name)?.isFile() ?? false;

/** It gives the real name of a look-alike, so that rules and the check for secrets see the file that is read. */
function toFile(cwd: string, word: string): FileMention | undefined {
  const correct = (typed: string): string => correctName(typed, (name) => absolute(cwd, name, os.homedir()));
  // A file's own name may end as a range does.
  const whole = correct(word);
  if (isFile(cwd, whole)) return { name: whole };
  const range = LINES.exec(word);
  const name = correct(word.slice(0, range?.index));
  if (!range || !isFile(cwd, name)) return undefined;
  const lines = { from: Number(range[1]), to: Number(range[2] ?? range[1]) };
  if (lines.from < 1 || lines.to < lines.from)
    throw new UsageError(`@${word} names no lines. Count from 1 and put the first line first, as in @${name}:10-20.`);
  return { name, lines };
}

/** What is named with `@`: the files, the folders, and the words that name neither. Throws for a range that holds no line. */
export function findMentions(
  text: string,
  cwd: string,
): { files: FileMention[]; folders: FileMention[]; others: string[] } {
  const files = new Map<string, FileMention>();
  const folders = new Set<string>();
  const others = new Set<string>();
  for (const [, quoted, after = "", word = ""] of text.matchAll(
    /(?<=^|[\s(，。；：！？、（「])@(?:"([^"\n]+)"(\S*)|(\S+))/g,
  )) {
    const name = quoted ?? bareName(word);
    const file =
      toFile(cwd, quoted ? quoted + bareName(after) : word) ??
      toFile(cwd, name) ??
      toFile(cwd, name.replace(RUN_ON, ""));
    if (file) files.set(JSON.stringify(file), file);
    else if (name && stat(cwd, name)?.isDirectory()) folders.add(name);
    else others.add(name);
  }
  return { files: [...files.values()], folders: [...folders].map((name) => ({ name })), others: [...others] };
}
