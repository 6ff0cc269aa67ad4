import fs from "node:fs";
import * as z from "zod/mini";
import { ToolError } from "../../core/errors.ts";
import type { Outcome, PartExit } from "../../core/outcome.ts";
import { type Action, defineTool, type Tool } from "../../core/tool.ts";
import { CONFIG_MENDED, HALF_WAY, isHint, LEAVE_ADVICE } from "../../guardrails/sandbox/hints.ts";
import { realPath, shownPath } from "../../lib/paths.ts";
import { firstFew, formatDuration, shellWord } from "../../lib/text/format.ts";
import { OVERTIME_MS } from "../../workspace/commands/shell.ts";
import type { CommandResult, Shell } from "../../workspace/commands/shell-types.ts";
import { MAX_EDITABLE_BYTES } from "../../workspace/files/files.ts";
import { correctName } from "../../workspace/files/names.ts";
import { respell } from "../spellings.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;

const DESCRIPTION =
  "Run a command in a new shell, without stdin. " +
  `timeout is in seconds (default ${DEFAULT_TIMEOUT_SECONDS}). Use background for servers and long work, ` +
  "tty for prompts; then job.";

const schema = z.object({
  command: z.string().check(z.minLength(1)),
  cwd: z.optional(z.string()),
  timeout: z.optional(z.number().check(z.positive())),
  background: z.optional(z.boolean()),
  tty: z.optional(z.boolean()),
  hosts: z.optional(z.array(z.string())),
  sandbox: z.optional(z.boolean()),
});

const SPELLINGS = {
  command: ["cmd"],
  background: ["run_in_background", "is_background"],
  cwd: ["workdir", "dir_path"],
};

/** Nobody means 2,000 or 30,000 seconds, while 1,800 and 3,600 are just what they seem. */
const isMilliseconds = (timeout: number): boolean => timeout > 14_400 || (timeout >= 2000 && timeout % 500 === 0);

function normalize(given: Record<string, unknown>): Record<string, unknown> {
  const { timeout_ms: ms, ...input } = respell(given, SPELLINGS);
  const { command, timeout } = input;
  if (Array.isArray(command)) input.command = describeLine(command.map(String));
  if (typeof timeout === "number" && isMilliseconds(timeout)) input.timeout = timeout / 1000;
  if (typeof ms === "number" && timeout == null) return { ...input, timeout: ms / 1000 };
  return ms === undefined ? input : { ...input, timeout_ms: ms };
}

function describeLine(words: string[]): string {
  const [program, flag = "", script] = words;
  return program === "bash" && /^-l?c$/.test(flag) && script && words.length === 3
    ? script
    : words.map(shellWord).join(" ");
}

const OUT_OF_REACH = 'If it is a server, a command in the sandbox reaches it only with "localhost:<port>" in hosts.';

/** `checks` gives the user's checks, which count as tests. */
export function bashTool(shell: Shell, checks: () => string[] = () => []): Tool {
  return defineTool({
    name: "bash",
    essential: true,
    description: DESCRIPTION,
    schema,
    normalize,
    prepare({ command, cwd: folder, timeout, background, tty, hosts, sandbox }, context): Action {
      const cwd = folder ? realPath(context.locate(correctName(folder, context.locate))) : context.cwd;
      if (folder && !fs.existsSync(`${cwd}/.`)) throw new ToolError(`cwd: ${folder} is not a folder.`);
      if (!fs.existsSync(cwd))
        throw new ToolError(`The working directory ${cwd} was moved or deleted. Give another folder as cwd.`);
      return {
        effect: { kind: "command", command, leaveSandbox: sandbox === false, cwd, hosts: hosts?.map(toAddress) },
        target: command,
        preview: cwd === context.cwd ? command : `cd ${shellWord(shownPath(context.cwd, cwd))}\n${command}`,
        repeatable: false,
        timeoutMs: null,
        async run({ callId, sandboxed, variables, unattended, allowHost, signal, progress, room }): Promise<Outcome> {
          const seconds = timeout ?? (background ? Infinity : DEFAULT_TIMEOUT_SECONDS);
          // Where someone is there, a timeout that the model set is kept to.
          const limit = { timeoutMs: seconds * 1000, overtime: unattended || timeout === undefined };
          const spec = { command, cwd, id: callId, sandboxed, variables, tty, allowHost, signal, progress, ...limit };
          const result = await (background ? shell.start : shell.run)({
            ...spec,
            tests: checks(),
            // A script or a slash command needs the output itself.
            detachable: room !== Infinity,
            condensed: room !== Infinity,
          });
          const ending = describeEnding(result, seconds);
          if (result.running && sandbox === false) ending.lines.push(OUT_OF_REACH);
          const outcome = commandOutcome(result, ending, unattended);
          // A script gets the output itself, whole, with no remarks for the model in it.
          return room === Infinity && !outcome.isError && result.exit === 0
            ? { ...outcome, data: wholeOutput(result) }
            : outcome;
        },
      };
    },
  });
}

function toAddress(host: string): string {
  const address = host
    .trim()
    .toLowerCase()
    .replace(/^\w+:\/\/|\/.*$/g, "");
  if (/^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/.test(address)) return address;
  throw new ToolError(`hosts: "${host}" is not a host's name. Give one such as docs.rs or localhost:5432.`);
}

function wholeOutput({ output, saved }: CommandResult): string {
  return saved && fs.statSync(saved).size <= MAX_EDITABLE_BYTES ? fs.readFileSync(saved, "utf8") : output;
}

export interface Ending {
  summary: string;
  /** Lines for the model, to follow the output. */
  lines: string[];
  isError: boolean;
}

function describeEnding({ exit, timedOut, running, job, detached }: CommandResult, seconds: number): Ending {
  if (timedOut) {
    const line = running
      ? `The command timed out after ${seconds} s, and goes on as job ${job} for at most ${formatDuration(OVERTIME_MS)}. Wait for it or stop it with job.`
      : `The command timed out after ${seconds} s and was ended. Raise timeout, or use background.`;
    return { summary: running ? `timed out, now job ${job}` : "timed out", lines: [line], isError: true };
  }
  if (exit === null && running) {
    return {
      summary: `job ${job}`,
      lines: [
        detached
          ? `The user moved it to the background, as job ${job}. Go on without waiting for it; you will hear when it ends.`
          : `Running as job ${job}. Read, answer or stop it with job.`,
      ],
      isError: false,
    };
  }
  if (exit === null) return { summary: "stopped", lines: ["The command was stopped before its end."], isError: true };
  const lines = exit === 0 ? [] : [`Exit code ${exit}.`];
  if (running) lines.push(`What it left running in the background is now job ${job}. Read or stop it with job.`);
  return { summary: `exit ${exit}`, lines, isError: exit !== 0 };
}

/** Git says so for each branch, and the note says it once. */
const CONFIG_ERRORS = /^(error: could not write config file .*|warning: update of config-file failed)\n/gim;

export function commandOutcome(result: CommandResult, ending: Ending, unattended: boolean): Outcome {
  const { exit, timedOut, failedPart, test, endsWithTest, blocked, running, job } = result;
  const isMended = exit === 0 && result.notes.some((note) => note.startsWith(CONFIG_MENDED));
  const output = isMended ? result.output.replace(CONFIG_ERRORS, "") : result.output;
  const hidden = failedPart ? [describeFailure(failedPart)] : [];
  const remarks = [...ending.lines, ...hidden, ...sandboxRemarks(result, unattended)].map((line) => `[${line}]`);
  const halfWay = (!running && result.notes.some((note) => note.startsWith(HALF_WAY))) || undefined;
  const partSummary = failedPart && (failedPart.exit === null ? "cut short" : `exit ${failedPart.exit}`);
  return {
    text: [output.trimEnd(), ...remarks].filter(Boolean).join("\n") || "[Exit code 0, no output.]",
    isError: ending.isError || (failedPart !== undefined && test?.exit !== 0 && test?.command === failedPart.command),
    summary: partSummary ? `${failedPart.command}: ${partSummary}` : ending.summary,
    command: {
      exit,
      timedOut: timedOut || undefined,
      failedPart,
      test,
      endsWithTest,
      halfWay,
      job: running ? job : undefined,
    },
    blocked: blocked.length > 0 ? blocked : undefined,
  };
}

export const describeFailure = ({ command, exit }: PartExit): string =>
  exit === null
    ? `\`${command}\` was cut short by the pipe, so it proved nothing.`
    : `\`${command}\` failed with exit code ${exit}, though the line as a whole exited 0.`;

function sandboxRemarks({ notes, blocked }: CommandResult, unattended: boolean): string[] {
  if (blocked.length > 0) {
    const next = unattended
      ? "Nobody can allow more in this run: do without, or say so in your answer."
      : "If the task needs that, run it again with the host in hosts, which asks the user.";
    return [...notes.filter((note) => !isHint(note)), `The sandbox blocked ${firstFew(blocked, 5)}. ${next}`];
  }
  return notes.map((note) => (isHint(note) && !unattended ? `${note} ${LEAVE_ADVICE}` : note));
}
