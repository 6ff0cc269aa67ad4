import { describeUncovered, type Undone } from "../../../core/changes.ts";
import type { EntryOf, Prompt } from "../../../core/entries.ts";
import type { Part } from "../../../core/messages.ts";
import { isLimit, type RunOutcome } from "../../../core/result.ts";
import { unmarkUntrusted } from "../../../guardrails/untrusted.ts";
import { firstFew, formatBytes, plural } from "../../../lib/text/format.ts";
import { escapeControls, head, oneLine } from "../../../lib/text/strings.ts";
import { groupAttachments } from "../attachments.ts";
import { count, cut, dotted, GUTTER, indent, marked, type Tone } from "../lines.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Printout } from "./scrollback.ts";

const MARKS: Record<Tone, string> = { accent: "·", success: "✓", warning: "!", danger: "✗" };
const PROMPT_LINES = 12;
const PROMPT_BYTES = 2000;
const NAMED_FILES = 5;

/** Something that the program itself has to say. */
export const describeNote = (tone: Tone, text: string, width: number): string[] =>
  marked(style[tone](MARKS[tone]), escapeControls(text.trimEnd()), width);

/** What a slash command stands for travels as an attachment, but the user attached nothing. */
const isExpansion = (part: Part | undefined): boolean =>
  part?.type === "text" && /^(The command \/\S+ stands for|Skill \S+ Its relative paths)/.test(part.text);

export function describePrompt({ text, attachments = [] }: Prompt, width: number): Printout {
  const attached = groupAttachments(attachments).filter(([first]) => !isExpansion(first));
  const render = (shown: string, columns: number): string[] =>
    marked(style.accent("❯"), style.bold(escapeControls(shown.trimEnd())), columns);
  // A pasted log can be very long, so only its start is wrapped.
  const start = head(text, PROMPT_BYTES).split("\n", PROMPT_LINES).join("\n");
  const isFolded = start.length < text.trimEnd().length;
  const note = dotted([
    isFolded && `… ${formatBytes(Buffer.byteLength(text))} in all · ctrl+o`,
    attached.length > 0 && `+ ${plural(attached.length, "attachment")}`,
  ]);
  return {
    lines: [...render(start, width), ...(note ? [cut(style.dim(`  ${note}`), width)] : [])],
    whole: isFolded ? (columns) => render(text, columns) : undefined,
  };
}

export function describeThinking(text: string, width: number): Printout {
  const faint = (words: string): string => style.dim(style.italic(escapeControls(words)));
  return {
    lines: [cut(`${style.dim("∴")} ${faint(oneLine(text, width))}`, width)],
    whole: (columns) => marked(style.dim("∴"), faint(text.trim()), columns),
  };
}

export function describeCompaction({ tokens, cut: summary }: EntryOf<"compaction">, width: number): string[] {
  const how = summary ? "old steps summarised" : "old results cleared";
  return [cut(style.dim(`· Compacted at ${count(tokens)} tokens: ${how}`), width)];
}

/** A sub-agent's calls leave nothing in the scrollback, but what they do to the user's files must. */
export function describeChildChanges({ changes = [] }: EntryOf<"child">, width: number): Printout {
  const names = changes.flatMap(({ path, ignored }) => (ignored ? [] : path));
  if (names.length === 0) return { lines: [] };
  const text = `A sub-agent changed ${escapeControls(firstFew(names, NAMED_FILES))} · see /diff`;
  return { lines: marked(style.dim("·"), style.dim(text), width), isRow: true };
}

/** `notice` is what the model gets, whose first two lines and last one frame the report. */
export function describeReport(task: string, notice: string, width: number): Printout {
  const heading = (columns: number): string[] =>
    describeNote("accent", `A sub-agent has reported: ${oneLine(task, 80)}`, columns);
  const report = unmarkUntrusted(notice.split("\n").slice(2, -1).join("\n")).replace(
    /\s*\[To give it more to do.*$/,
    "",
  );
  return {
    lines: heading(width),
    whole: (columns) => [...heading(columns), ...indent(wrap(escapeControls(report), columns - GUTTER))],
  };
}

/** Its labels form a column, beside which long lines are wrapped. */
export const describeReceipt = (receipt: string, width: number): string[] =>
  receipt.split("\n").flatMap((line) => {
    const [label = ""] = /^.{9}/.exec(line) ?? [];
    const rows = wrap(escapeControls(line.slice(label.length)), Math.max(1, width - label.length));
    return rows.map((row, at) => (at === 0 ? style.dim(label) : " ".repeat(label.length)) + row);
  });

const MAX_IGNORED = 3;

export function describeRestored(
  { changes, skipped, gitRestored = [], uncovered = [] }: Undone,
  width: number,
): string[] {
  const list = (lines: string[]): string[] => indent(lines.flatMap((line) => wrap(line, width - GUTTER)));
  if (changes.length + skipped.length + gitRestored.length + uncovered.length === 0) return [];
  const what = !changes.length && gitRestored.length ? "git's state" : plural(changes.length, "file");
  const named = changes.flatMap(({ path, ignored }) => (ignored ? [] : path));
  const ignored = changes.flatMap(({ path, ignored }) => (ignored ? path : []));
  // A build's output would push the rest off the screen.
  const rest = ignored.length > MAX_IGNORED ? [`${firstFew(ignored, MAX_IGNORED)}, which git ignores`] : ignored;
  return [
    ...describeNote(skipped.length ? "warning" : "success", `Put back ${what}`, width),
    ...list([...named, ...rest].map((line) => style.dim(escapeControls(line)))),
    ...list(gitRestored.map((what) => style.dim(escapeControls(what)))),
    ...list(skipped.map(({ path, reason }) => escapeControls(`Left ${path}: ${reason}`))),
    ...list(uncovered.map((path) => escapeControls(`No copy of ${describeUncovered(path)}`))),
  ];
}

export function describeEnding({ status, reason, error }: RunOutcome, width: number): string[] {
  switch (status) {
    case "completed":
      return [];
    case "failed":
      return describeNote("danger", error ?? "The run failed.", width);
    case "interrupted":
      return describeNote("warning", "Interrupted", width);
    case "paused":
      return describeNote("warning", "Paused for an answer", width);
    case "unverified":
      return describeNote(
        "danger",
        error ?? (reason ? "A check passes only because its own files changed" : "A check still fails"),
        width,
      );
    case "incomplete":
      return describeNote(
        "warning",
        isLimit(reason)
          ? `Stopped at the ${reason} budget`
          : reason === "loop"
            ? "Stopped in a loop"
            : "Stopped with steps of the plan open",
        width,
      );
  }
}
