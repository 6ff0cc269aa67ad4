import { addNotice } from "../state/notices.ts";
import type { JobSpec } from "../workspace/commands/shell-types.ts";
import { findTmpFiles, lendTmpFiles } from "../workspace/commands/tmp.ts";
import type { Agent } from "./agent.ts";
import { toIntent } from "./calls/tracking.ts";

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
  const { output, exit, job } = await agent.workspace.shell
    .run({
      command: typed,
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
