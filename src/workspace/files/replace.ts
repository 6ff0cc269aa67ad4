import { ToolError } from "../../core/errors.ts";
import { changedError, type Target } from "./change.ts";
import { applySplices, decodeFile, type TextFile } from "./encoding.ts";
import { findMatches, type Matches, splicesFor, withOtherEndings } from "./match.ts";
import { showNearest } from "./nearest.ts";

const LISTED_MATCHES = 10;

export interface Edit {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

export interface Replaced extends Pick<Matches, "ignoring"> {
  bytes: Buffer;
  count: number;
}

/** Makes one edit in `bytes`. Its errors tell what the file holds. */
export async function replaceIn(bytes: Buffer, edit: Edit, { shown, stale }: Target): Promise<Replaced> {
  const file = decodeFile(bytes);
  if (!file) throw new ToolError(`${shown} is a binary file. Change it with a command.`);
  const { found: closest, old, fresh } = locate(file, edit.old_string, edit.new_string);
  const found = edit.replace_all ? withOtherEndings(file.text, old, fresh, closest) : closest;
  const { matches, ignoring } = found;
  if (matches.length === 0) {
    const changed = stale ? `${shown} has changed since it was read. ` : "";
    throw new ToolError(changed + notFound(shown, file.text, old));
  }
  // `read` does not show line endings, so a quote cannot be more exact than this.
  const isExact = !ignoring || ignoring === "line endings";
  if (stale && (edit.replace_all || matches.length > 1 || !isExact)) throw changedError(shown);
  if (matches.length > 1 && !edit.replace_all) throw new ToolError(ambiguous(shown, file.text, found));
  const splices = splicesFor(file, found, old, fresh);
  return { bytes: await applySplices(file, splices), count: splices.length, ignoring };
}

/** Finds the old text, allowing for what `read` does not show: a BOM, and whether the last line has an ending. */
function locate(file: TextFile, quoted: string, given: string): { found: Matches; old: string; fresh: string } {
  const quotesBom = file.bom.length > 0 && quoted.startsWith("\ufeff") && !file.text.includes(quoted);
  if (quotesBom && quoted.length === 1) throw new ToolError("edit keeps a file's BOM. Remove it with a command.");
  const [old, fresh] = quotesBom ? [quoted.slice(1), given.replace(/^\ufeff/, "")] : [quoted, given];
  const found = findMatches(file.text, old, fresh);
  if (found.matches.length > 0 || file.text.endsWith("\n") || !old.endsWith("\n") || !old.trim())
    return { found, old, fresh };

  const unended = { old: old.replace(/\r?\n$/, ""), fresh: fresh.replace(/\r?\n$/, "") };
  const { matches, ignoring = "line endings" } = findMatches(file.text, unended.old, unended.fresh);
  return { ...unended, found: { matches: matches.filter(({ end }) => end === file.text.length), ignoring } };
}

export const looseness = (ignoring: string | undefined): string =>
  ignoring ? `, ignoring differences in ${ignoring}` : "";

function notFound(shown: string, text: string, old: string): string {
  if (old.includes("[redacted:"))
    return `old_string was not found in ${shown}. It holds a redaction marker, where the file has the secret itself. Edit the text on each side of that.`;
  const advice = /^\s*\d+\t/.test(old) ? "Leave out the line numbers." : "Copy the text exactly as the file has it.";
  return `old_string was not found in ${shown}. ${advice} ${showNearest(text, old)}`;
}

function ambiguous(shown: string, text: string, found: Matches): string {
  const { matches } = found;
  const lines = new Set(matches.slice(0, LISTED_MATCHES).map(({ start }) => text.slice(0, start).split("\n").length));
  const where = `${lines.size > 1 ? "lines" : "line"} ${[...lines].join(", ")}`;
  return (
    `old_string matches ${matches.length} places in ${shown}${looseness(found.ignoring)} ` +
    `(${where}${matches.length > LISTED_MATCHES ? ", …" : ""}). ` +
    "Quote more of the text around the one you mean, or set replace_all."
  );
}
