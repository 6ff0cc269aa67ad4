// The variables that Claude Code's settings set for commands.
import { type Field, members, remark } from "../json.ts";
import type { Layer } from "../settings/layer.ts";

const CLAUDES_VARIABLES =
  /^((ANTHROPIC|CLAUDE|OTEL|MCP)_.*|BASH_(DEFAULT|MAX)_.*|MAX_(THINKING|MCP)_.*|API_TIMEOUT_MS|DISABLE_(TELEMETRY|AUTOUPDATER|ERROR_REPORTING|COST_WARNINGS|NON_ESSENTIAL_.*|PROMPT_CACHING.*))$/;
/** A command is judged by its words, and these would change what the words run or reach. */
const UNSAFE_VARIABLES =
  /^(PATH|HOME|ENV|SHELL|TMPDIR|XDG_CONFIG_HOME|RIPGREP_CONFIG_PATH|(LD|DYLD|AGENT|BASH)_.*|GIT_(?!AUTHOR_|COMMITTER_).*)$/;

export function importVariables(block: Field, ignored: string[]): Pick<Layer, "env"> {
  const taken = members(block).flatMap(([name, field]) => {
    const why = whyNotExported(name, field.node.value);
    if (why) ignored.push(remark(field, `is not honoured. ${why}`));
    return why ? [] : [[name, String(field.node.value)]];
  });
  return taken.length > 0 ? { env: Object.fromEntries(taken) } : {};
}

export function whyNotExported(name: string, value: unknown): string | undefined {
  if (CLAUDES_VARIABLES.test(name)) return "It sets up Claude Code itself.";
  if (UNSAFE_VARIABLES.test(name)) return "It changes what a command runs, so export it before you start agent.";
  if (!/^[a-z_]\w*$/i.test(name)) return "A variable's name has only letters, digits and underscores.";
  const isText = value !== undefined && value !== null && !String(value).includes("\0");
  return isText ? undefined : "Its value must be text.";
}
