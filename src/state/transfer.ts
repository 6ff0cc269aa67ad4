import path from "node:path";
import { type Entry, JOURNAL_VERSION, type NewEntry } from "../core/entries.ts";
import { UsageError } from "../core/errors.ts";
import type { Call } from "../core/messages.ts";
import type { Options } from "../core/options.ts";
import { writeAtomic } from "../lib/files.ts";
import { jsonFields } from "../lib/json.ts";
import { decodeDocument } from "../lib/text/decode.ts";
import { journalFile } from "./journal.ts";
import { type Parsed, parseJournal } from "./parse.ts";
import { childFolders, readSession } from "./sessions.ts";

/** An export is the entries of a journal and, by folder, of its sub-agents' journals, so it has the journal's version. */
export const buildExport = (entries: Entry[], children: Record<string, Entry[]>): unknown => ({
  format: "agent-session",
  entries,
  children,
});

export const MAX_EXPORT_BYTES = 256 * 1024 ** 2;

const CHILD_FOLDER = /^children\/[\w-]{1,80}(\/children\/[\w-]{1,80})?$/;

const journalText = (entries: unknown[]): string => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** Reads an export, or a journal as it was stored. Neither is trusted to be well formed. */
export function readExport(bytes: Buffer, source: string): { session: Parsed; children: Map<string, Parsed> } {
  const text = decodeDocument(bytes);
  const { entries, children } = jsonFields(text);
  const session = readChecked(Array.isArray(entries) ? journalText(entries) : text.trim(), source);
  const nested = Object.entries(children ?? {}).map(([folder, own]): [string, Parsed] => {
    if (!CHILD_FOLDER.test(folder) || !Array.isArray(own))
      throw new UsageError(`${source} is damaged in "children". Export the session again.`);
    return [folder, readChecked(journalText(own), `${source} (${folder})`)];
  });
  return { session, children: new Map(nested) };
}

function readChecked(text: string, source: string): Parsed {
  const parsed = parseJournal(Buffer.from(text), source);
  if (!parsed.state.ledger.options) {
    throw new UsageError(`${source} holds no whole session. Make one with "agent sessions export <id>".`);
  }
  return parsed;
}

/** Points the paths in the last reply's calls, which may have yet to run, from the old workspace to the new. */
export function relocate(entries: Entry[], from: string, to: string): Entry[] {
  const moved = <Holder extends { input: Call["input"] }>(holder: Holder): Holder => {
    const { path } = holder.input;
    return typeof path === "string" && path.startsWith(`${from}/`)
      ? { ...holder, input: { ...holder.input, path: to + path.slice(from.length) } }
      : holder;
  };
  const last = entries.findLastIndex(({ type }) => type === "reply");
  return entries.map((entry, at) => {
    if (at === last && entry.type === "reply")
      return { ...entry, blocks: entry.blocks.map((block) => (block.type === "call" ? moved(block) : block)) };
    return at > last && entry.type === "pending" ? { ...entry, pending: moved(entry.pending) } : entry;
  });
}

/** Stores entries as the journal in `dir`, which goes on under `options` with none of their grants or changes. */
export function storeCopy(dir: string, [header, ...rest]: Entry[], options: Options, branchName?: string): void {
  const added: NewEntry[] = [
    { type: "import", ...(branchName && { isBranch: true }) },
    { type: "options", options },
  ];
  if (branchName) added.push({ type: "name", name: branchName });
  const stamped = added.map((fact, at) => ({ seq: rest.length + 2 + at, at: Date.now(), ...fact }));
  writeAtomic(
    journalFile(dir),
    journalText([{ ...header, version: JOURNAL_VERSION, id: path.basename(dir) }, ...rest, ...stamped]),
    0o600,
  );
}

/** Copies a session of this machine, with its sub-agents, so that each can go its own way. */
export function branchSession(from: string, to: string, options: Options, name: string): void {
  for (const folder of [...childFolders(from), ""])
    storeCopy(path.join(to, folder), readSession(path.join(from, folder)).entries, options, name);
}
