import * as z from "zod/mini";
import type { Outcome } from "../../core/outcome.ts";
import type { RepeatedPrompt } from "../../core/session.ts";
import { type Action, defineTool, type Tool } from "../../core/tool.ts";
import type { CommandResult, Shell } from "../../workspace/commands/shell-types.ts";
import { commandOutcome, type Ending } from "./bash.ts";

const MAX_WAIT_SECONDS = 600;
/** Time for a program to answer its input. */
const INPUT_WAIT_SECONDS = 1;

export const LEFT_RUNNING = "What it started still runs";

const schema = z.object({
  id: z.union([z.number(), z.string()]),
  stop: z.optional(z.boolean()),
  wait: z.optional(z.number()),
  input: z.optional(z.string()),
});

export function jobTool(shell: Shell, loops = (): RepeatedPrompt[] => []): Tool {
  return defineTool({
    name: "job",
    essential: true,
    hasEffects: true,
    partOf: "bash",
    description: "Get a job's new output and status. wait is in seconds; input is typed (end with \\n).",
    schema,
    prepare(request): Action {
      const loop = loops().find(({ id }) => id === request.id);
      return loop ? prepareLoop(loop, request.stop) : prepareJob(shell, request);
    },
  });
}

function prepareLoop(loop: RepeatedPrompt, stop = false): Action {
  return {
    effect: { kind: "none" },
    target: stop ? `stop ${loop.id}` : loop.id,
    repeatable: true,
    timeoutMs: null,
    async run(): Promise<Outcome> {
      if (stop) loop.stop();
      return { text: stop ? "The loop has ended." : `The loop goes on, every ${loop.every}.` };
    },
  };
}

function prepareJob(shell: Shell, request: z.infer<typeof schema>): Action {
  const { id, stop = false, input, wait = input === undefined ? 0 : INPUT_WAIT_SECONDS } = request;
  return {
    effect:
      input === undefined
        ? { kind: "none" }
        : { kind: "input", text: input, sandboxed: shell.describeJob(String(id)).sandboxed },
    target: input === undefined ? (stop ? `stop ${id}` : String(id)) : `${id} ← ${JSON.stringify(input)}`,
    repeatable: input === undefined,
    timeoutMs: null,
    async run({ signal, allowHost, unattended }): Promise<Outcome> {
      const waitMs = Math.max(0, Math.min(wait, MAX_WAIT_SECONDS)) * 1000;
      const result = await shell.job(String(id), { stop, input, waitMs, signal, allowHost });
      const outcome = commandOutcome(result, describeEnding(result), unattended);
      const job = result.exit === null ? outcome.command?.job : undefined;
      return { ...outcome, command: outcome.command && { ...outcome.command, job, ofJob: result.job } };
    },
  };
}

function describeEnding({ output, exit, timedOut, running, job }: CommandResult): Ending {
  const ending = (summary: string, state: string, isError: boolean): Ending => ({
    summary,
    lines: [`Job ${job} ${state}.`],
    isError,
  });
  if (running && exit !== null)
    return ending(`exit ${exit}`, `ended with exit code ${exit}. ${LEFT_RUNNING}`, exit !== 0);
  if (running) return ending("running", output ? "is still running" : "is still running, with no new output", false);
  if (timedOut) return ending("timed out", "timed out and was ended", true);
  if (exit === null) return ending("stopped", "was stopped", false);
  return ending(`exit ${exit}`, `ended with exit code ${exit}`, exit !== 0);
}
