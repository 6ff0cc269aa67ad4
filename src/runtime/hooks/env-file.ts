// CLAUDE_ENV_FILE, in which a SessionStart hook leaves variables for later commands.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { whyNotExported } from "../../config/importers/variables.ts";
import type { Agent } from "../agent.ts";

const TIMEOUT_MS = 10_000;
const LIST = `for _name in $(compgen -e); do printf '%s=%s\\0' "$_name" "\${!_name}"; done`;
/** The file is shell code, such as `export PATH="$PATH:bin"`, so only a shell can tell what it sets. */
const SCRIPT = `${LIST}; printf '\\0'; . "$1" >/dev/null; ${LIST}`;

export async function applyEnvFile(agent: Pick<Agent, "journal" | "workspace">, file: string): Promise<void> {
  const { journal, workspace } = agent;
  const warn = (text: string): void => journal.emit({ type: "warning", text });
  const options = { cwd: journal.options.cwd, env: workspace.variables, timeout: TIMEOUT_MS };
  const ran = await promisify(execFile)("bash", ["--norc", "-c", SCRIPT, "bash", file], options).catch(() => undefined);
  const [before = [], after = []] = ran?.stdout.split("\0\0").map((part) => part.split("\0").filter(Boolean)) ?? [];
  const changed = after.filter((line) => !before.includes(line)).map((line) => line.split(/=(.*)/s, 2));
  // Choosing a toolchain is what most such hooks are for, and a hook can run anything as it is.
  const refused = changed.filter(([name = "", value]) => name !== "PATH" && whyNotExported(name, value));
  workspace.addVariables(Object.fromEntries(changed.filter((each) => !refused.includes(each))));
  // What bash says of a line may quote a secret.
  if (after.length === 0 || ran?.stderr) warn("A hook's CLAUDE_ENV_FILE has a line that failed. Check what it writes.");
  for (const [name = "", value] of refused)
    warn(`${name} in a hook's CLAUDE_ENV_FILE is not honoured. ${whyNotExported(name, value)}`);
}
