// `@path` in a file of instructions, which stands for that file.
import fs from "node:fs";
import path from "node:path";
import { attempt, listEntries } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { decodeDocument } from "../../lib/text/decode.ts";
import { findDocuments, MARKDOWN } from "../document.ts";
import type { Locations } from "../home.ts";
import { readStart } from "../regular-file.ts";

export const MAX_INSTRUCTION_BYTES = 128 * 1024;

const FENCE = /^[\s>]*(`{3,}|~{3,})/;
const MENTION = /(?<=^|[\s(*])@((?:\\ |[^\s`])+)/g;

/** The names after each `@` that starts a word, outside code and comments. Few of them need be files. */
export function findMentions(text: string): string[] {
  if (!text.includes("@")) return [];
  let fence: string | undefined;
  const prose = text.split("\n").filter((line) => {
    const [before, mark] = [fence, FENCE.exec(line)?.[1]];
    if (mark && (!fence || mark.startsWith(fence))) fence = fence ? undefined : mark;
    return !before && !mark;
  });
  const bare = prose.join("\n").replace(/<!--[\s\S]*?(-->|$)|``.*?``|`[^`\n]*`/g, " ");
  return [...new Set([...bare.matchAll(MENTION)].map(([, name = ""]) => name.replaceAll("\\ ", " ")))];
}

/** A mention without the part of a page that it names, and the marks that end its sentence. */
export const mentionedName = (mention: string): string =>
  mention.replace(/#.*/, "").replace(/(?<![.,;:!?)*"'])[.,;:!?)*"']+$/, "");

/** The file that a mention in `from` names, if there is one. */
export function resolveMention(mention: string, from: string, home: string): string | undefined {
  return [mention, mentionedName(mention)]
    .map((name) => (name.startsWith("~/") ? path.join(home, name.slice(2)) : path.resolve(path.dirname(from), name)))
    .find((file) => attempt(() => fs.statSync(file, { throwIfNoEntry: false })?.isFile()));
}

/** The real Markdown files outside the workspace that Claude Code's files at its root are links to. These wait for trust. */
export function findOutsideLinks({ workspace }: Locations): string[] {
  const files = [
    ...["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"].map((name) => path.join(workspace, name)),
    ...["rules", "commands", "agents"].flatMap((name) =>
      findDocuments(path.join(workspace, ".claude", name), MARKDOWN),
    ),
  ];
  const outside = files.map((file) => realPath(file)).filter((file) => !isInside(workspace, file));
  return [...new Set(outside)].filter((file) => MARKDOWN.test(file) && fs.existsSync(file)).sort();
}

/** The real files outside the workspace that the instructions at its root import. These wait for trust. */
export function findOutsideImports({ workspace, home }: Locations): string[] {
  const files = listEntries(workspace)
    .flatMap(({ name }) => (name === ".claude" ? ".claude/CLAUDE.md" : name))
    .filter((name) => /^(\.claude\/)?(agents|claude|gemini)(\.local|\.override)?\.md$/i.test(name))
    .map((name) => realPath(path.join(workspace, name)))
    .filter((file) => isInside(workspace, file));
  const imported = files.flatMap((file) => {
    const text = attempt(() => decodeDocument(readStart(file, MAX_INSTRUCTION_BYTES)?.bytes ?? Buffer.alloc(0)));
    return findMentions(text ?? "").flatMap((mention) => resolveMention(mention, file, home) ?? []);
  });
  return [...new Set(imported.map((file) => realPath(file)))].filter((file) => !isInside(workspace, file)).sort();
}
