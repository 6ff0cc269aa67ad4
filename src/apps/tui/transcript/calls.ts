import type { Outcome } from "../../../core/outcome.ts";
import { unmarkUntrusted } from "../../../guardrails/untrusted.ts";
import { formatDuration, plural } from "../../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { EXPAND_COMMAND } from "../../../tools/skill.ts";
import { dropRedrawn } from "../../../workspace/commands/condense/progress.ts";
import { cut, dotted, GUTTER, indent, marked } from "../lines.ts";
import { formatStat, readDiff, renderDiff } from "../render/diff.ts";
import { style } from "../render/style.ts";
import { wrap, wrapExactly } from "../render/wrap.ts";
import type { RunningItem } from "./running.ts";
import type { Printout } from "./scrollback.ts";

const TITLE_ROWS = 3;
const OUTPUT_ROWS = 5;
const SHELL_ROWS = 40;
const ERROR_ROWS = 4;
const DIFF_ROWS = 60;
/** Advice for the model, which would crowd a command's own last lines out of their few rows. */
const ADVICE =
  /^\[(Condensed: left out|Ignored: description\.|In the sandbox .* reads as empty|Running as job \d|The user moved it to the background).*\]$\n?/gm;

const HOOK_CONTEXT = /\n+The user's hook adds:\n.*/s;

const quoted = (line: string): string => `  ${style.dim("│")} ${line}`;
const quotedWidth = (width: number): number => width - 2 * GUTTER;
/** What a program wrote over, other than its progress, gets a row of its own, so that nothing can be hidden that way. */
const splitRedrawn = (line: string): string[] =>
  line.includes("\r") ? (dropRedrawn(line).match(/[^\r]+/g) ?? []) : [line];
const splitLines = (text: string): string[] => (text.trim() ? text.trimEnd().split(/\r?\n/).flatMap(splitRedrawn) : []);

const moreLines = (count: number, width: number): string =>
  cut(style.dim(`  … ${plural(count, "more line")} · ctrl+o`), width);

/** The runtime's own call for a `/command` has a name that the user has never seen. */
const showName = (name: string): string => (name === EXPAND_COMMAND ? "command" : escapeControls(name));

/** A script's call names its script, since other calls may finish between the two. */
export const callTitle = (name: string, target: string, parent?: string): string =>
  `${parent && parent !== name ? style.dim(`${showName(parent)} › `) : ""}${style.bold(showName(name))} ${escapeControls(target)}`.trimEnd();

/** The end of some output, a row to a line. */
export function lastLines(output: string, rows: number, width: number): { lines: string[]; hidden: number } {
  const all = splitLines(output);
  const lines = all
    .slice(-rows)
    .map((line) => cut(style.dim(escapeControls(line.slice(0, 2 * width))), quotedWidth(width)));
  return { lines: lines.map(quoted), hidden: all.length - lines.length };
}

const allLines = (output: string, width: number): string[] =>
  splitLines(output).flatMap((line) => wrapExactly(escapeControls(line), quotedWidth(width)).map(quoted));

/** A command's last words matter most, so it is the start that is folded away. */
function foldedOutput(output: string, rows: number, width: number): string[] {
  const { lines, hidden } = lastLines(output, rows, width);
  return hidden ? [moreLines(hidden, width), ...lines] : lines;
}

const foldedEnd = (lines: string[], rows: number, width: number): string[] =>
  lines.length > rows + 1 ? [...lines.slice(0, rows), moreLines(lines.length - rows, width)] : lines;

/** `isDoubtful` is for a pipeline that exited with 0 although a part of it failed. */
function heading(failed: boolean, title: string, facts: string, width: number, isDoubtful = false): string[] {
  const mark = failed ? style.danger("✗") : isDoubtful ? style.warning("!") : style.success("✓");
  const lines = marked(mark, title, width);
  if (!facts) return lines;
  const withFacts = marked(mark, `${title} ${style.dim(`· ${facts}`)}`, width);
  // The facts stay together, on a row of their own if need be.
  return withFacts.length === lines.length ? withFacts : [...lines, ...marked(" ", style.dim(facts), width)];
}

/** A finished call: what it touched, how it went and how long it took, then its diff, output or error. */
export function describeResult(
  { name, target, parent, refusal }: RunningItem,
  result: Outcome & { ms?: number },
  width: number,
): Printout {
  const { diff, summary, ms, isError = false } = result;
  // What is only there for the model, or would repeat the heading, is left out.
  const said = result.outside ? unmarkUntrusted(result.text) : result.text;
  const text = (refusal ?? said).replace(/^(\[Exit code \d+.*\]|Refused\.)$/m, "");
  const stat = diff ? ` ${formatStat(readDiff(diff))}` : "";
  const facts = dotted([!diff && summary && escapeControls(summary), ms !== undefined && formatDuration(ms)]);
  const head = (shown: string, columns: number): string[] =>
    heading(isError, callTitle(name, shown, parent) + stat, facts, columns, Boolean(result.command?.failedPart?.exit));
  const diffLines = (columns: number): string[] => indent(renderDiff(diff ?? "", columns - GUTTER));

  function body(): string[] {
    if (diff) return foldedEnd(diffLines(width), DIFF_ROWS, width);
    if (result.report) return allLines(result.report, width);
    if (result.command) return foldedOutput(text.replace(ADVICE, "").replace(HOOK_CONTEXT, ""), OUTPUT_ROWS, width);
    if (!isError || !text) return [];
    return foldedEnd(wrap(style.dim(escapeControls(text.trim())), quotedWidth(width)).map(quoted), ERROR_ROWS, width);
  }

  // A command's output ends with them already.
  const diagnostics = result.command ? "" : (result.diagnostics ?? "");
  const found = diagnostics ? foldedEnd(allLines(diagnostics, width), ERROR_ROWS, width) : [];
  const joined = target
    .split("\n")
    .flatMap((line) => line.trim() || [])
    .join(" ↵ ");
  const lines = [...head(oneLine(joined, TITLE_ROWS * width), width), ...body(), ...found];
  return {
    lines,
    isRow: lines.length === 1,
    whole: (columns) => [
      ...head(target, columns),
      ...(diff
        ? [...diffLines(columns), ...(diagnostics ? allLines(diagnostics, columns) : [])]
        : allLines(text, columns)),
    ],
  };
}

export function describeCheck(check: { command: string; passed: boolean; output: string }, width: number): Printout {
  const { command, passed, output } = check;
  const head = (columns: number): string[] =>
    heading(!passed, callTitle("check", command), passed ? "passed" : "failed", columns);
  return {
    lines: [...head(width), ...(passed ? [] : foldedOutput(output, OUTPUT_ROWS, width))],
    isRow: passed,
    whole: (columns) => [...head(columns), ...allLines(output, columns)],
  };
}

/** The user asked to see this output, so more of it is shown, and undimmed. */
export function describeShell(
  shell: { command: string; output: string; exit: number | null; job?: number },
  width: number,
): Printout {
  const { command, output, exit, job } = shell;
  const failure = exit === 0 ? "" : style.danger(` · ${exit === null ? "stopped" : `exit ${exit}`}`);
  const ending = job && !exit ? ` · job ${job}` : failure;
  const head = (columns: number): string[] =>
    marked(style.code("$"), style.bold(escapeControls(command)) + ending, columns);
  const body = allLines(output, width);
  const hidden = body.length - SHELL_ROWS;
  return {
    lines: [...head(width), ...(hidden > 1 ? [moreLines(hidden, width), ...body.slice(hidden)] : body)],
    whole: (columns) => [...head(columns), ...allLines(output, columns)],
  };
}
