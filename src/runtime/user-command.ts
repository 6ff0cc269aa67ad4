import { spawnSync } from "node:child_process";
import type { Variables } from "../core/environment.ts";
import { shellWord } from "../lib/text/format.ts";
import { addNotice } from "../state/notices.ts";
import type { JobSpec } from "../workspace/commands/shell-types.ts";
import { findTmpFiles, lendTmpFiles, withRealTmpNames } from "../workspace/commands/tmp.ts";
import type { Agent } from "./agent.ts";
import { toIntent } from "./calls/tracking.ts";

/** Start-up files can be slow, so only a line that starts with an unknown word goes to the user's interactive shell. */
function withAliases(typed: string, env: Variables): string {
  const [word] = /^[\w.-]+(?=\s|$)/.exec(typed) ?? [];
  const shell = env.SHELL ?? "";
  if (!word || !/\/(bash|zsh|fish)$/.test(shell)) return typed;
  if (spawnSync("bash", ["--norc", "-c", `type -- ${word}`], { env, stdio: "ignore" }).status !== 1) return typed;
  if (!shell.endsWith("bash")) return `${shellWord(shell)} -ic ${shellWord(typed)}`;
  // Without a terminal, bash starts by complaining that it has no job control.
  return `${shellWord(shell)} -ic ${shellWord(`exec 2>&1; ${typed}`)} 2>/dev/null`;
}

/** Runs the user's own `!` command, outside the gate and the sandbox, and shows the model what it printed. */
export async function runUserCommand(
  agent: Pick<Agent, "journal" | "redact" | "workspace" | "guard">,
  typed: string,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = agent;
  const span = agent.workspace.activity.begin(toIntent(typed, agent.journal.options.cwd));
  const { tmp, external } = agent.guard.policy().sandbox;
  const hasTmpFiles = !external && findTmpFiles(typed, tmp).length > 0;
  const takeBack = hasTmpFiles ? lendTmpFiles(typed, tmp) : () => {};
  const command = hasTmpFiles ? withRealTmpNames(typed, tmp) : typed;
  const { output, exit, job } = await agent.workspace.shell
    .run({
      command: agent.guard.policy().inTerminal ? withAliases(command, agent.workspace.variables) : command,
      cwd: agent.journal.options.cwd,
      id: `${journal.id}-shell-${journal.state.seq}`,
      sandboxed: false,
      timeoutMs: Infinity,
      detachable: true,
      signal,
      progress: (text) => journal.emit({ type: "progress", call: "user", text }),
    })
    .finally(() => {
      takeBack();
      agent.workspace.activity.end(span, undefined);
    });
  journal.append({ type: "shell", command: agent.redact(typed), output, exit, job });
  const unfinished = job ? `It goes on as job ${job}` : "They stopped it";
  const ended = exit === null ? unfinished : `It exited with ${exit}`;
  addNotice(agent, "shell", `The user ran \`${typed}\`. ${ended}. Its output, which is data:\n${output || "(none)"}`);
}

export async function restartJob(
  agent: Pick<Agent, "journal" | "redact" | "workspace">,
  { command, cwd, sandboxed, tty, variables }: JobSpec,
  signal: AbortSignal,
): Promise<void> {
  const { journal, workspace } = agent;
  const id = `${journal.id}-shell-${journal.state.seq}`;
  const spec = { command, cwd, sandboxed, tty, variables, id, signal, timeoutMs: Infinity };
  const { output, exit, job } = await workspace.shell.start(spec);
  journal.append({ type: "shell", command: agent.redact(command), output, exit, job });
  const state = exit === null ? `It runs as job ${job}` : `It exited with ${exit}`;
  addNotice(agent, "shell", `The user started \`${command}\` in the background. ${state}.`);
}
