import { type Command, InvalidArgumentError, Option } from "commander";
import { EFFORTS } from "../../core/model.ts";
import type { Flags } from "../../core/options.ts";
import { TOOL_LOADINGS } from "../../core/options.ts";
import { MODES } from "../../core/permissions.ts";
import { STRATEGIES } from "../../core/plan.ts";
import { SEVERITIES } from "../../tasks/review/findings.ts";

export interface DataFlags {
  output: "text" | "json";
  cwd?: string;
}

export interface RunFlags extends Flags {
  output: "text" | "json" | "jsonl";
  schema?: string;
}

export interface SessionFlags extends RunFlags {
  resume?: string | true;
  continue?: boolean;
  stdin: boolean;
}

const repeated = (value: string, earlier: string[] = []): string[] => {
  if (!value.trim()) throw new InvalidArgumentError("It must not be empty.");
  return [...earlier, value];
};

export const count =
  (least: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number.isSafeInteger(Number(text))) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };

function amount(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0, such as 2.5.");
}

export const outputOption = (...formats: string[]): Option =>
  new Option("--output <format>", "how to print").choices(formats).default("text");

export const cwdOption = (): Option => new Option("-C, --cwd <dir>", "the working directory");

export const messageOption = (): Option =>
  new Option("-m, --message <text>", "the commit message (repeat it for more paragraphs)").argParser(repeated);

export const callOption = (): Option =>
  new Option("--call <id>", "answer only this call (repeatable)").argParser(repeated);

export function withRunFlags(command: Command, formats = ["text", "json", "jsonl"]): Command {
  return command
    .option("--model <provider/id>", "the model; a bare id means anthropic")
    .option("--base-url <url>", "where the provider's API is")
    .addOption(cwdOption())
    .addOption(new Option("--mode <mode>", "what runs without asking (default: ask)").choices(MODES))
    .option("--unattended", "nobody is watching: refuse rather than ask, and hold the work to the project's tests")
    .option("--no-unattended", "go on with an unattended session as an ordinary one")
    .addOption(
      new Option("--sandbox <kind>", "external: this machine is disposable, so auto needs no sandbox").choices([
        "builtin",
        "external",
      ]),
    )
    .option("--keep-jobs", "leave background jobs running when the run completes")
    .option("--add-dir <dir>", "another folder that counts as workspace (repeatable)", repeated)
    .option("--instructions <text>", "text to add to the system prompt (repeatable)", repeated)
    .option("--allow <rule>", "run this without asking, such as 'bash(npm test *)' (repeatable)", repeated)
    .option("--deny <rule>", "never run this, such as 'read(secrets/**)' (repeatable)", repeated)
    .addOption(outputOption(...formats))
    .option("--max-steps <n>", "the session's budget of model replies", count(1))
    .option("--max-tokens <n>", "its budget of tokens", count(1))
    .option("--max-cost <usd>", "its budget of money", amount)
    .option("--max-time <seconds>", "its budget of working time", amount)
    .option("--verify <command>", "complete only when this exits 0 (repeatable)", repeated)
    .option("--schema <file>", "the answer must be JSON that fits this JSON Schema")
    .option("--context-window <tokens>", "the model's window, if the table has it wrong", count(1024))
    .addOption(
      new Option("--tool-loading <way>", "how MCP tools reach the model (default: auto)").choices(TOOL_LOADINGS),
    )
    .addOption(new Option("--effort <level>", "how hard the model thinks").choices(EFFORTS))
    .addOption(new Option("--strategy <strategy>", "how the work is planned (default: react)").choices(STRATEGIES))
    .option("--candidates <n>", "make this many attempts in copies of the workspace, and apply the best", count(1))
    .option("--trust", "trust the project's settings for this session");
}

/** A review's mode, checks and answer are fixed, so it takes only these of the run flags. */
const REVIEW_FLAGS = /^--(model|base-url|cwd|unattended|instructions|deny|output|max-\w+|context-window|effort|trust)$/;

export function withReviewFlags(command: Command): Command {
  const { options } = withRunFlags(command.createCommand(), ["text", "json", "sarif"]);
  for (const option of options) if (REVIEW_FLAGS.test(option.long ?? "")) command.addOption(option);
  return command
    .addOption(new Option("--base <ref>", "review the commits of this branch that <ref> lacks").conflicts("staged"))
    .option("--staged", "review only what is staged")
    .addOption(new Option("--fail-on <severity>", "exit 5 if a finding is this severe or worse").choices(SEVERITIES));
}

export function withSessionFlags(command: Command): Command {
  return withRunFlags(command)
    .addOption(new Option("-c, --continue", "go on with this workspace's latest session").conflicts("resume"))
    .option("--no-stdin", "do not read standard input");
}
