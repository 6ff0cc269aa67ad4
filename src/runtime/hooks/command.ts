// Runs Claude Code's hooks of type `command`.
import fs from "node:fs";
import path from "node:path";
import type { CommandHook } from "../../config/importers/claude-hooks.ts";
import { MAX_JSON_BYTES } from "../../config/json.ts";
import { readStart } from "../../config/regular-file.ts";
import { withDeadline } from "../../lib/async.ts";
import { attempt } from "../../lib/files.ts";
import { shellWord } from "../../lib/text/format.ts";
import type { Agent } from "../agent.ts";
import { timeLeftMs } from "../budget.ts";
import { excerptFault } from "./excerpt.ts";
import { type HookAnswer, readHookAnswer } from "./protocol.ts";

const hasFailed = new WeakSet<CommandHook>();

/** A plugin's hooks often share a long start, and differ only at the end. */
export function nameHook(text: string): string {
  const line = text.replace(/\s+/g, " ");
  return line.length > 120 ? `${line.slice(0, 20)}…${line.slice(-80)}`.toWellFormed() : line;
}

export async function runCommandHook(
  { journal, workspace, redact }: Pick<Agent, "journal" | "workspace" | "redact">,
  stop: AbortSignal,
  hook: CommandHook,
  input: object,
  id: string,
): Promise<HookAnswer> {
  const { cwd, workspace: root } = journal.options;
  // The shell gives both streams as one, and the protocol needs them apart.
  const stdoutFile = path.join(workspace.outputDir, `${id}.stdout`);
  const envFile = hook.event === "SessionStart" ? path.join(workspace.outputDir, `${id}.env`) : undefined;
  fs.mkdirSync(workspace.outputDir, { recursive: true, mode: 0o700 });
  try {
    if (envFile) fs.writeFileSync(envFile, "", { mode: 0o600 });
    const data = hook.variables?.CLAUDE_PLUGIN_DATA;
    if (data) attempt(() => fs.mkdirSync(data, { recursive: true }));
    const { output, exit, timedOut } = await withDeadline(stop, timeLeftMs(journal), (signal) =>
      workspace.shell.run({
        command: `exec >${shellWord(stdoutFile)}; ${hook.command}`,
        cwd,
        id,
        sandboxed: false,
        unlisted: true,
        timeoutMs: hook.timeout * 1000,
        signal,
        stdin: `${JSON.stringify(input)}\n`,
        variables: { ...hook.variables, CLAUDE_PROJECT_DIR: root, ...(envFile && { CLAUDE_ENV_FILE: envFile }) },
      }),
    );
    if (envFile && fs.statSync(envFile, { throwIfNoEntry: false })?.size)
      await (await import("./env-file.ts")).applyEnvFile({ journal, workspace }, envFile);
    const stdout = readStart(stdoutFile, MAX_JSON_BYTES)?.bytes.toString() ?? "";
    const { failed, ...answer } = readHookAnswer(hook.event, { exit, stdout, stderr: output });
    const warn = (text: string): void => journal.emit({ type: "warning", text: redact(text) });
    const failure = timedOut ? `timed out after ${hook.timeout} s` : exit === null ? undefined : `exit ${exit}`;
    // One that nobody waits for may fail at every call.
    if (failed && failure && !(hook.async && hasFailed.has(hook))) {
      hasFailed.add(hook);
      const said = excerptFault(redact(output.trim() || stdout));
      warn(`The ${hook.event} hook \`${nameHook(redact(hook.command))}\` failed (${failure}). ${said}`.trim());
    }
    return answer;
  } finally {
    fs.rmSync(stdoutFile, { force: true });
    if (envFile) fs.rmSync(envFile, { force: true });
  }
}
