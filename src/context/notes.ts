import fs from "node:fs";
import path from "node:path";
import { checkLink, documentText, MARKDOWN } from "../config/document.ts";
import { readWhole } from "../config/regular-file.ts";
import { errorMessage, UsageError } from "../core/errors.ts";
import type { Note } from "../core/outcome.ts";
import { sha256, writeAtomic } from "../lib/files.ts";
import { realPath } from "../lib/paths.ts";
import { formatBytes } from "../lib/text/format.ts";
import { head, tail } from "../lib/text/strings.ts";
import { inTurn } from "../state/lock.ts";
import { applySplices, decodeFile, type Splice, withEnding } from "../workspace/files/encoding.ts";
import { findBlock, type KeptLines, mendBlock, placeNote, splitLines, withNote } from "./notes-block.ts";

const MAX_FILE_BYTES = 8 * 1024 ** 2;
const MAX_SHOWN_BYTES = 32 * 1024;
/** Shorter than the tool's timeout, so that the note can still be kept in the session. */
const LOCK_WAIT_MS = 8000;
/** Notes need no approval, so they must not land in a file that the agent obeys. */
const INSTRUCTIONS = /\/(agents|claude|skill)\.md$/i;

export const notesFile = (workspace: string): string => path.join(workspace, "NOTES.md");

export const NEW_FILE =
  'NOTES.md is new in the workspace. The setting "notes": false keeps notes in the session instead.';

/** NOTES.md for the start of a session. Empty if there is none; whatever is left out, the text says so. */
export function readNotes(workspace: string): string {
  try {
    const text = documentText(notesFile(workspace), readBytes(workspace));
    return text.trim() ? capped(text) : "";
  } catch (error) {
    return `[NOTES.md was not loaded. ${errorMessage(error)}]`;
  }
}

/** The block that these notes would make in a new file. */
export const renderNotes = (notes: Note[]): string => notes.reduce(withNote, "");

/** What NOTES.md holds just now, and its hash. Undefined if it cannot be read. */
export function currentNotes(workspace: string): { text: string; hash: string } | undefined {
  try {
    const bytes = readBytes(workspace);
    return { text: decodeFile(bytes)?.text ?? "", hash: sha256(bytes) };
  } catch {
    return undefined;
  }
}

export interface NotesPlace {
  workspace: string;
  /** It holds the lock. */
  agentHome: string;
}

/** Puts a note in NOTES.md. With `seen`, a `replace` removes only lines among those. Throws if it cannot. */
export async function writeNote(place: NotesPlace, note: Note, seen?: ReadonlySet<string>): Promise<KeptLines> {
  const { kept, unseen } = await change(place, (text) => placeNote(text, note, seen));
  return { kept, unseen };
}

/** Passes each line that the agent wrote through `mend`. Throws if it cannot. */
export async function correctNotes(place: NotesPlace, mend: (line: string) => string): Promise<void> {
  await change(place, (text) => ({ splices: mendBlock(text, mend) }));
}

/** Sessions take turns, by a lock that is kept out of the workspace. */
function change<Plan extends { splices: Splice[] }>(
  { workspace, agentHome }: NotesPlace,
  plan: (text: string) => Plan,
): Promise<Plan> {
  const dir = path.join(agentHome, "locks", sha256(realPath(notesFile(workspace))).slice(0, 16));
  return inTurn(dir, LOCK_WAIT_MS, () => rewrite(workspace, plan));
}

async function rewrite<Plan extends { splices: Splice[] }>(
  workspace: string,
  plan: (text: string) => Plan,
): Promise<Plan> {
  const before = readBytes(workspace);
  const content = decodeFile(before);
  if (!content) throw new UsageError("It holds NUL bytes. Save it as plain text.");
  const planned = plan(content.text);
  const fitted = planned.splices.map((splice) => ({ ...splice, text: withEnding(splice.text, content.ending) }));
  const after = await applySplices(content, fitted);

  // The user's editor takes no lock, and may have been quicker.
  if (!readBytes(workspace).equals(before)) return rewrite(workspace, plan);
  if (!after.equals(before)) overwrite(notesFile(workspace), after);
  return planned;
}

function overwrite(file: string, bytes: Buffer): void {
  if (INSTRUCTIONS.test(realPath(file))) throw new UsageError("It is a link to a file of instructions.");
  // Replacing a file asks only for its folder's permission.
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats && !(stats.mode & 0o200)) throw new UsageError("It is read-only.");
  writeAtomic(file, bytes);
}

function readBytes(workspace: string): Buffer {
  checkLink(workspace, notesFile(workspace), MARKDOWN);
  return readWhole(notesFile(workspace), MAX_FILE_BYTES) ?? Buffer.alloc(0);
}

/** The block gets most of the room, wherever it stands in a long file. */
function capped(text: string): string {
  if (Buffer.byteLength(text) <= MAX_SHOWN_BYTES) return text;
  const lines = splitLines(text);
  const block = findBlock(lines);
  if (!block) return shortened(lines, 0, lines.length, MAX_SHOWN_BYTES);
  return [
    shortened(lines, 0, block.start, MAX_SHOWN_BYTES / 8),
    shortened(lines, block.start, block.end, (MAX_SHOWN_BYTES * 3) / 4),
    shortened(lines, block.end, lines.length, MAX_SHOWN_BYTES / 8),
  ].join("");
}

function shortened(lines: string[], from: number, to: number, bytes: number): string {
  const text = lines.slice(from, to).join("");
  const over = Buffer.byteLength(text) - bytes;
  if (over <= 0) return text;
  const [start, end] = [head(text, bytes / 2), tail(text, bytes / 2)];
  const [first, last] = [from + start.split("\n").length, to - splitLines(end).length + 1];
  return `${start}\n[${formatBytes(over)} left out. Read lines ${first} to ${last} of NOTES.md for them.]\n${end}`;
}
