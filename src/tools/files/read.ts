import fs from "node:fs";
import path from "node:path";
import * as z from "zod/mini";
import { ToolError } from "../../core/errors.ts";
import type { Part } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import { defineTool, type RunContext } from "../../core/tool.ts";
import { sha256 } from "../../lib/files.ts";
import { absolute, realPath, shownPath } from "../../lib/paths.ts";
import { utf16Order } from "../../lib/text/decode.ts";
import { formatBytes, plural } from "../../lib/text/format.ts";
import { inspectImage } from "../../lib/text/image.ts";
import { decodeFile, type TextFile } from "../../workspace/files/encoding.ts";
import {
  explaining,
  MAX_EDITABLE_BYTES,
  readStart,
  requireRegular,
  splitChunks,
  statIfExists,
} from "../../workspace/files/files.ts";
import { firstLines } from "../../workspace/files/lines.ts";
import { correctName, isNotebookName, realNameRemark } from "../../workspace/files/names.ts";
import { nearestFiles } from "../../workspace/files/nearest.ts";
import { type Range, readPage } from "../../workspace/files/page.ts";
import { PATH_SPELLINGS, respell } from "../spellings.ts";

const DEFAULT_LIMIT = 2000;
const FOOTER_BYTES = 100;
/** An image, a PDF or a notebook has to be read whole. */
const MAX_DOCUMENT_BYTES = 100 * 1024 ** 2;

interface Request extends Pick<RunContext, "signal" | "hidden"> {
  cwd: string;
  real: string;
  shown: string;
  /** The name leads elsewhere than it says, as one under /tmp does. */
  mapped?: boolean;
  range: Range;
  /** A script that asks for a whole file gets its text as it is. */
  raw?: boolean;
}

export const readTool = defineTool({
  name: "read",
  essential: true,
  shortensRepeats: true,
  description: "Read a text file, image, PDF, notebook or folder. offset (from 1) and limit count lines.",
  schema: z.object({
    path: z.string(),
    offset: z.optional(z.number().check(z.minimum(0))),
    limit: z.optional(z.number().check(z.minimum(1))),
    column: z.optional(z.number().check(z.minimum(0))),
  }),
  normalize,
  prepare({ path: typed, offset = 1, limit = DEFAULT_LIMIT, column = 0 }, { cwd, home, locate }) {
    const name = correctName(typed, locate);
    const remark = realNameRemark(typed, name);
    const [file, given] = [locate(name), absolute(cwd, name, home)];
    const shown = shownPath(cwd, given);
    const range = { offset: Math.floor(offset) || 1, limit: Math.floor(limit), column: Math.floor(column) };
    return {
      effect: { kind: "read", path: file },
      target: shown,
      repeatable: true,
      timeoutMs: 60_000,
      run: ({ signal, hidden, room }) =>
        read({
          cwd,
          real: realPath(file),
          shown,
          mapped: file !== given,
          range: { ...range, bytes: room - FOOTER_BYTES - Buffer.byteLength(remark) },
          raw: room === Infinity && offset <= 1 && limit === DEFAULT_LIMIT,
          signal,
          hidden,
        }).then((outcome) => ({ ...outcome, text: outcome.text + remark })),
    };
  },
});

/** Claude Code gives a PDF's pages as "3" or "3-5". */
function normalize(given: Record<string, unknown>): Record<string, unknown> {
  const input = respell(given, PATH_SPELLINGS);
  const { pages, ...rest } = input;
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(String(pages)) ?? [];
  if (!first || rest.offset || rest.limit || !/\.pdf$/i.test(String(rest.path))) return input;
  return { ...rest, offset: Number(first), limit: Number(last) - Number(first) + 1 };
}

/** What `read` would give, for a file that the user names with `@`. */
export async function attachFile(
  cwd: string,
  home: string,
  name: string,
  lines?: { from: number; to: number },
): Promise<Part[]> {
  const locate = (typed: string): string => absolute(cwd, typed, home);
  const file = locate(correctName(name, locate));
  const shown = shownPath(cwd, file);
  const range = { offset: lines?.from ?? 1, limit: lines ? lines.to - lines.from + 1 : DEFAULT_LIMIT };
  const { signal } = new AbortController();
  const request = { cwd, real: realPath(file), shown, range, signal, hidden: () => false };
  const { text, images = [], isError } = await read(request);
  if (isError) throw new ToolError(text);
  return [{ type: "text", text: `${shown}:\n${text}` }, ...images];
}

function read(request: Request): Promise<Outcome> {
  const { real, shown, signal } = request;
  return explaining(`read ${shown}`, async () => {
    const stats = statIfExists(real);
    if (!stats) throw new ToolError(await missing(request));
    if (stats.isDirectory()) return listDirectory(request);
    requireRegular(stats, shown);
    // The size on record may be stale, or 0 under /proc, so the bytes decide whether this is all of it.
    const bytes = await readStart(real, MAX_EDITABLE_BYTES + 2, signal);
    const isWhole = bytes.length <= MAX_EDITABLE_BYTES;
    const size = Math.max(stats.size, bytes.length);
    const outcome = (await showDocument(request, bytes, size)) ?? (await show(request, bytes, isWhole, size));
    return isWhole ? { ...outcome, seen: { path: real, hash: sha256(bytes) } } : outcome;
  });
}

async function missing({ cwd, real, shown, mapped, signal, hidden }: Request): Promise<string> {
  const near = (await nearestFiles(real, cwd, signal)).filter((file) => !hidden(file));
  const showName = (file: string): string =>
    mapped && path.dirname(file) === path.dirname(real)
      ? path.join(path.dirname(shown), path.basename(file))
      : shownPath(cwd, file);
  const names = near.map(showName).join(", ");
  return `${shown} does not exist. ${names ? `Did you mean: ${names}?` : "Find it with glob."}`;
}

async function listDirectory({ real, shown, range, hidden }: Request): Promise<Outcome> {
  const entries = await fs.promises.readdir(real, { withFileTypes: true });
  const names = entries
    .filter((entry) => !hidden(path.join(real, entry.name)))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .sort();
  const page = firstLines(names.slice(range.offset - 1), range.limit);
  const next = range.offset + page.length;
  const summary = plural(names.length, "item");
  const protectedCount = entries.length - names.length;
  const heading = `${shown} is a directory with ${summary}${protectedCount ? ` (and ${protectedCount} protected)` : ""}.`;
  const rest = next <= names.length ? [`[Go on with offset=${next}.]`] : [];
  return { text: [heading, ...page, ...rest].join("\n"), summary };
}

function findFormat({ shown, raw }: Request, start: Buffer): "image" | "PDF" | "notebook" | undefined {
  const image = inspectImage(start);
  // Only a GIF's magic bytes could also be the start of a text.
  if (image && ("mediaType" in image || !decodeFile(start)?.text.startsWith("GIF"))) return "image";
  // PDF readers allow some bytes before the header.
  const header = start.subarray(0, 1024).indexOf("%PDF-");
  if (header === 0 || (header > 0 && /\.pdf$/i.test(shown))) return "PDF";
  return isNotebookName(shown) && !raw ? "notebook" : undefined;
}

/** Undefined for a file that is to be shown as it is. */
async function showDocument(request: Request, start: Buffer, size: number): Promise<Outcome | undefined> {
  const { real, shown, range, signal } = request;
  const format = findFormat(request, start);
  if (!format) return undefined;
  if (size > MAX_DOCUMENT_BYTES) {
    const limit = formatBytes(MAX_DOCUMENT_BYTES);
    throw new ToolError(`The ${format} ${shown} is larger than ${limit}. Take a part of it with a command.`);
  }
  const bytes = start.length > MAX_EDITABLE_BYTES ? await readStart(real, MAX_DOCUMENT_BYTES, signal) : start;
  if (format === "image") return showImage(request, bytes);
  if (format === "PDF")
    return (await import("../../workspace/files/media/pdf.ts")).showPdf(bytes, shown, range, signal);
  const { parseNotebook } = await import("../../workspace/files/notebook/cells.ts");
  const notebook = parseNotebook(decodeFile(bytes)?.text ?? "");
  return (
    notebook && (await import("../../workspace/files/notebook/show.ts")).showNotebook(notebook, shown, range, signal)
  );
}

async function showImage({ shown, signal }: Request, bytes: Buffer): Promise<Outcome | undefined> {
  const { fitImage } = await import("../../workspace/files/media/image.ts");
  const fitted = await fitImage(bytes, signal);
  if (!fitted) return undefined;
  if ("image" in fitted)
    return { text: `${shown} is a ${fitted.description}.`, images: [fitted.image], summary: fitted.description };
  const text = `The image ${shown} cannot be shown: ${fitted.problem}. Make a smaller or repaired copy and read that.`;
  return { text, isError: true };
}

async function show(request: Request, bytes: Buffer, isWhole: boolean, size: number): Promise<Outcome> {
  const { shown } = request;
  const file = decodeFile(isWhole ? bytes : wholeLines(bytes));
  if (file)
    return { ...(await showText(request, file, isWhole, size)), ...(request.raw && isWhole && { data: file.text }) };
  const text = `${shown} is a binary file of ${formatBytes(size)}. Inspect it with a command such as file or xxd.`;
  return { text, summary: "binary" };
}

/** A sample that ends inside a character would pass for another encoding. */
const wholeLines = (sample: Buffer): Buffer =>
  utf16Order(sample) ? sample : sample.subarray(0, sample.lastIndexOf("\n") + 1 || sample.length);

async function showText(request: Request, file: TextFile, isWhole: boolean, size: number): Promise<Outcome> {
  const { shown, range } = request;
  const chunks = isWhole ? [file.text] : streamText(request, file);
  const { lines, total } = await readPage(chunks, range);
  if (total === 0) return { text: `${shown} is empty.`, summary: "empty" };
  if (total !== undefined && lines.length === 0) {
    throw new ToolError(`${shown} has only ${plural(total, "line")}. Use a smaller offset.`);
  }
  const summary = plural(lines.length, "line");
  const from = range.offset;
  if (total !== undefined) return { text: lines.join("\n"), summary, page: from > 1 ? { from } : undefined };
  const next = range.offset + lines.length;
  const extent = isWhole ? (await readPage(chunks, { offset: Infinity, limit: 1 })).total : formatBytes(size);
  return {
    text: `${lines.join("\n")}\n[Lines ${range.offset}-${next - 1} of ${extent}. Go on with offset=${next}.]`,
    summary,
    page: { from, to: next - 1 },
  };
}

async function* streamText({ real, signal }: Request, { encoding }: TextFile): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of splitChunks(real, signal)) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}
