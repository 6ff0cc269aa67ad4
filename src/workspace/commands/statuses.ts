// A line's exit code is that of its last command, so `npm test | tail` and `npm test; echo done` hide a failure.
// `pipefail` would change what the line does. Instead each part that matters reports its own status on the side.

import path from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";
import type { CommandEnd, PartExit } from "../../core/outcome.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { STATUS_OUTPUT } from "./process.ts";
import { runsTests } from "./scripts.ts";

/** It runs in a subshell with tracing off, so that `set -x` shows little of it, and passes the status on. */
const REPORTER = `__status() ( { s=$?; set +x; } 2>/dev/null; echo "$1 $s" 2>/dev/null >&${STATUS_OUTPUT}; exit $s ); `;

/** To these, 1 is an answer. The rest print their own complaint, and start most pipes. */
const FILTERS =
  /^([ef]?grep|rg|diff|cmp|test|\[|echo|printf|cat|ls|find|head|tail|sort|uniq|sed|awk|cut|tr|wc|yes|git)$/;
const NEXT_COMMAND = /[;\n]|&&|\|\|/;
const POPS_STASH = /\bgit +stash +(pop|apply)\b/g;
const CLOSED_PIPE = 141;
const MAX_LENGTH = 20_000;
const MAX_PARTS = 50;

interface Part {
  pos: number;
  end: number;
  isTest: boolean;
}

export interface Watched {
  /** To run in place of the line. It does the same. */
  command: string;
  reportsStatuses: boolean;
  /** What the reports and the line's own exit code say about its parts. */
  read(reports: string, exit: number | null): Pick<CommandEnd, "failedPart" | "test" | "endsWithTest">;
}

/** `checks` are commands that count as tests, whatever they look like. */
export function watchParts(line: string, checks: string[] = [], cwd = "."): Watched {
  const { parts, whole } = splitParts(line, checks, cwd);
  const showPart = ({ pos, end }: Part): string => oneLine(line.slice(pos, end), 200);
  const wrapped = parts.reduceRight(
    (text, { pos, end }, index) =>
      `${text.slice(0, pos)}{ ${text.slice(pos, end)}; __status ${index}; }${text.slice(end)}`,
    line,
  );
  return {
    command: parts.length > 0 ? REPORTER + wrapped : line,
    reportsStatuses: parts.length > 0,
    read(reports, exit) {
      const ended = [...reports.matchAll(/^(\d+) (\d+)$/gm)].flatMap(([, index, status]) => {
        const part = parts[Number(index)];
        return part ? [{ ...part, exit: Number(status) }] : [];
      });
      const described = (part: (Part & { exit: number }) | undefined): PartExit | undefined =>
        part && { command: showPart(part), exit: part.exit === CLOSED_PIPE ? null : part.exit };
      const tests = ended.filter((part) => part.isTest);
      // A test that is run again has the last word, but a different one that passes does not excuse it.
      const latest = [...new Map(tests.map((part) => [showPart(part), part])).values()];
      const failedTest = latest.findLast((part) => part.exit !== 0);
      const failed = failedTest ?? ended.findLast((part) => !part.isTest && ![0, CLOSED_PIPE].includes(part.exit));
      // Under `set -e`, or at a timeout, a test ends the line before it can report.
      const unreported = tests.length === 0 && exit !== 0 ? parts.find((part) => part.isTest) : undefined;
      const lastTest = whole ?? (unreported && showPart(unreported));
      const rest = whole ? "" : tests.length > 0 ? line.slice(tests.at(-1)?.end) : undefined;
      return {
        endsWithTest: (rest !== undefined && !NEXT_COMMAND.test(rest.trimEnd())) || undefined,
        failedPart: exit === 0 ? described(failed) : undefined,
        test: lastTest ? { command: lastTest, exit } : described(failedTest ?? tests.at(-1)),
      };
    },
  };
}

/** The parts to watch, in order and none inside another. `whole` is a test that needs no watching. */
function splitParts(line: string, checks: string[], cwd: string): { parts: Part[]; whole?: string } {
  if (checks.includes(line.trim()) && !line.includes("|")) return { parts: [], whole: line.trim() };
  const script = line.length > MAX_LENGTH ? undefined : parse(line);
  if (!script || script.errors?.length || /\bshopt\b|__status|\$_\b/.test(line)) return { parts: [] };
  const parts: Part[] = [];
  /** Whose package.json a script's name is looked up in. */
  let folder = cwd;
  // A test before a stash comes back ran on other files, which the snapshots around the line cannot show.
  const popsAt = [...line.matchAll(POPS_STASH)].at(-1)?.index ?? -1;
  const testsWith = (node: SyntaxNode): boolean => {
    const words = node.type === "Command" && node.end > popsAt ? splitWords(node) : [];
    return words.length > 0 && (runsTests(words, folder) || checks.includes(words.join(" ")));
  };

  function visit(node: SyntaxNode, isPiped: boolean): void {
    // In the background a wrapper would be what `$!` names. Words hold substitutions, whose failures are the line's business.
    if ((node.type === "Statement" && node.background) || node.type === "Word" || node.type === "Function") return;
    const [found, outer] = [parts.length, folder];
    const [program, target = "/"] = node.type === "Command" ? splitWords(node) : [];
    if (program === "cd") folder = path.resolve(folder, target);
    if (node.type === "Pipeline") node.commands.forEach((part, at) => void visit(part, at < node.commands.length - 1));
    else if (node.type !== "Command") forEachChild(node, (child) => visit(child, false));
    if (node.type === "Subshell") folder = outer;
    const isFilter = node.type === "Command" && FILTERS.test(program ?? "echo");
    if (parts.length === found && (testsWith(node) || (isPiped && !isFilter)))
      parts.push({ pos: node.pos, end: node.end, isTest: testsWith(node) });
  }

  visit(script, false);
  const [only] = parts;
  if (only?.isTest && line.slice(only.pos, only.end) === line.trim()) return { parts: [], whole: oneLine(line, 200) };
  return { parts: parts.slice(0, MAX_PARTS) };
}

const splitWords = ({ name, args }: Command): string[] =>
  name ? [name.value, ...args.map((arg) => (arg.type === "Word" ? arg.value : arg.text))] : [];
