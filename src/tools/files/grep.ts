import fs from "node:fs";
import * as z from "zod/mini";
import { ToolError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import { defineTool, type RunContext } from "../../core/tool.ts";
import { plural } from "../../lib/text/format.ts";
import { head } from "../../lib/text/strings.ts";
import { explaining } from "../../workspace/files/files.ts";
import { firstLines } from "../../workspace/files/lines.ts";
import { RipgrepError, ripgrep } from "../../workspace/files/ripgrep.ts";
import { describeSearch, resolveScope, type Scope, type Selection, selectFiles } from "../../workspace/files/scope.ts";
import { PATH_SPELLINGS, respell } from "../spellings.ts";

const MAX_LINES = 300;
const LINE_BYTES = 400;
/** File names go on the command line, which has a limit. */
const BATCH_BYTES = 100_000;

/** `read` decodes such files and ripgrep does not, so text that the model has just seen may not be found. */
const OTHER_ENCODINGS =
  "In GBK and Latin-1 files only ASCII can match. To find text in those, search for an ASCII part.";

const lineCount = z.optional(z.number().check(z.minimum(0)));

/** What other agents' grep tools can do besides. */
const UNLISTED = {
  "-A": lineCount,
  "-B": lineCount,
  "-n": z.optional(z.boolean()),
  type: z.optional(z.string()),
  count: z.optional(z.boolean()),
  head_limit: lineCount,
};

const OUTPUT_MODES = new Map<unknown, Record<string, boolean>>([
  ["content", { files_only: false, count: false }],
  ["files_with_matches", { files_only: true, count: false }],
  ["count", { files_only: false, count: true }],
]);

const schema = z.object({
  pattern: z.string(),
  path: z.optional(z.string()),
  glob: z.optional(z.string()),
  ignore_case: z.optional(z.boolean()),
  context: lineCount,
  files_only: z.optional(z.boolean()),
  ...UNLISTED,
});

type Input = z.infer<typeof schema>;

export const grepTool = defineTool({
  name: "grep",
  essential: true,
  description: "Search lines with a regex. glob filters files; context adds lines.",
  schema,
  unlisted: Object.keys(UNLISTED),
  normalize,
  prepare(input, place) {
    if (/[\n\0]/.test(input.pattern)) throw new ToolError("pattern must be one line, as lines are searched singly.");
    const scope = { ...resolveScope(place, input.path, input.glob), type: input.type };
    const target = describeSearch(input.pattern, scope);
    return {
      effect: { kind: "read", path: scope.root },
      target,
      repeatable: true,
      timeoutMs: 60_000,
      run: (context) => explaining(`search for ${target}`, () => search(input, scope, context)),
    };
  },
});

function normalize(given: Record<string, unknown>): Record<string, unknown> {
  const input = respell(given, { ...PATH_SPELLINGS, glob: ["include"], ignore_case: ["-i"], context: ["-C"] });
  const { output_mode: mode, ...rest } = input;
  const meaning = OUTPUT_MODES.get(mode);
  // A mode that is unknown, or at odds with another argument, stays to be named to the model.
  if (!meaning || Object.entries(meaning).some(([key, value]) => (input[key] ?? value) !== value)) return input;
  return { ...rest, ...meaning };
}

async function search(input: Input, scope: Scope, context: RunContext): Promise<Outcome> {
  const selection = selectFiles(scope, context);
  // A head_limit of 0 means none.
  const most = Math.min(Math.floor(input.head_limit ?? 0) || MAX_LINES, MAX_LINES);
  const found: string[] = [];
  // If the working directory was moved or deleted, no file is under it, so every name is absolute.
  const cwd = fs.existsSync(scope.cwd) ? scope.cwd : "/";
  for await (const record of matchesIn(selection, listArguments(input), cwd)) {
    if (found.push(formatRecord(selection.shown(record), input["-n"] ?? true)) > most) break;
  }
  const lines = firstLines(found, most);
  const summary = plural(lines.length, input.files_only || input.count ? "file" : "line");
  const advice = lines.length === most && most < MAX_LINES ? "Raise head_limit" : "Narrow pattern, path or glob";
  if (found.length === 0) lines.push("No matches.");
  if (found.length === 0 && /\P{ASCII}/u.test(input.pattern)) lines.push(OTHER_ENCODINGS);
  if (lines.length < found.length) lines.push(`[Stopped at ${summary}. ${advice} to see the rest.]`);
  return { text: [...lines, ...selection.notes()].join("\n"), summary };
}

function listArguments(input: Input): string[] {
  const { pattern, ignore_case, context = 0, files_only, count } = input;
  const around = (given = context): number => Math.min(Math.floor(given), MAX_LINES);
  const sides = [`--before-context=${around(input["-B"])}`, `--after-context=${around(input["-A"])}`];
  const lines = count ? ["--with-filename", "--count"] : ["--null", "--with-filename", "--column", ...sides];
  // One thread keeps the files in order. The automatic engine brings look-around and back-references.
  const always = ["--threads=1", "--engine=auto", "--crlf", `--max-columns=${LINE_BYTES + 1}`, "--max-columns-preview"];
  return [
    ...always,
    ...(files_only ? ["--files-with-matches"] : lines),
    ...(ignore_case ? ["--ignore-case"] : []),
    ...["--regexp", pattern],
  ];
}

async function* matchesIn({ files, ...watch }: Selection, args: string[], cwd: string): AsyncGenerator<string> {
  try {
    for await (const batch of splitBatches(files)) yield* ripgrep([...args, "--", ...batch], cwd, "\n", watch);
  } catch (error) {
    if (!(error instanceof RipgrepError)) throw error;
    throw new ToolError(
      `Invalid regex. To match one of ( ) [ ] { } . * + ? | \\ as text, escape it.\n${error.message}`,
    );
  }
}

async function* splitBatches(files: AsyncIterable<string>): AsyncGenerator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for await (const file of files) {
    if (bytes > BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    // A bare dash would mean standard input.
    batch.push(file === "-" ? "./-" : file);
    bytes += Buffer.byteLength(file) + 1;
  }
  // With no file ripgrep would search the whole folder, yet a bad pattern should still be reported.
  yield batch.length > 0 ? batch : ["/dev/null"];
}

/** A match is `path NUL line:column:text`, and its context `path NUL line-text`. Anything else passes as it is. */
function formatRecord(record: string, numbered: boolean): string {
  const [, file, line, column, text] = /^([^\0]*)\0(\d+)(?::(\d+):|-)(.*?)\r?$/s.exec(record) ?? [];
  if (text === undefined) return record.replace(/\r$/, "");
  const shown = head(text, LINE_BYTES);
  const cut = shown === text ? "" : `… [line cut${column ? `; the match is near column ${column}` : ""}]`;
  return [file, ...(numbered ? [line] : []), shown + cut].join(column ? ":" : "-");
}
