import { UsageError } from "../../../core/errors.ts";
import { unlessAborted } from "../../../lib/async.ts";
import { plural } from "../../../lib/text/format.ts";
import { escapeControls } from "../../../lib/text/strings.ts";
import type { ServerStatus } from "../../../tools/mcp/host.ts";
import { waitFor } from "../dialog/wait.ts";
import { dotted, GUTTER, homeRelative, indent, marked } from "../lines.ts";
import { type PromptCommand, promptCommands } from "../mcp.ts";
import { type Paint, style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Command } from "./command.ts";

const STATES: Record<ServerStatus["state"], { mark: string; paint: Paint }> = {
  ready: { mark: "✓", paint: style.success },
  connecting: { mark: "○", paint: style.accent },
  "needs-login": { mark: "!", paint: style.warning },
  failed: { mark: "✗", paint: style.danger },
  disabled: { mark: "·", paint: style.dim },
};

const MAX_NAMES = 12;

function serverLines(server: ServerStatus, prompts: PromptCommand[], limit: number, width: number): string[] {
  const { id, state, transport, tools, resources, error, log } = server;
  const { mark, paint } = STATES[state];
  const list = (names: string[]): string =>
    escapeControls(names.slice(0, limit).join(", ")) +
    (names.length > limit ? style.dim(` … /mcp ${escapeControls(id)} lists all ${names.length}`) : "");

  const facts = dotted([transport, state === "ready" && plural(tools.length, "tool"), resources && "resources"]);
  const details = [
    list(tools.map((name) => name.replace(/^mcp__.+?__/, ""))),
    list(prompts.filter(({ prompt }) => prompt.server === id).map(({ name }) => `/${name}`)),
    error && `${style.warning("Last error:")} ${escapeControls(error.trim())}`,
    error && log && !error.includes(log) && style.dim(`Log: ${escapeControls(homeRelative(log))}`),
  ];
  return [
    ...marked(
      paint(mark),
      `${style.bold(escapeControls(id))} ${paint(state.replace("-", " "))} ${style.dim(`· ${facts}`)}`,
      width,
    ),
    ...indent(details.flatMap((text) => (text ? wrap(text, width - GUTTER) : []))),
  ];
}

export const mcp: Command = {
  name: "mcp",
  description: "Show the MCP servers and their tools",
  argumentHint: "[reconnect] [server]",
  run({ ask, host, note, show, whenIdle }, args) {
    const all = host.mcp().servers();
    if (!all.length) return note("accent", 'There are no MCP servers. Add one with "agent mcp add".');
    const isName = all.some(({ id }) => id === args);
    const [, verb, name = ""] = isName
      ? [args, undefined, args]
      : (/^(?:(reconnect|enable|disable)(?:\s+|$))?(.*)/s.exec(args) ?? []);
    if (verb && verb !== "reconnect")
      throw new UsageError(`Set "disabled": ${verb === "disable"} in the server's entry, and then /reload.`);
    const ids = all.map(({ id }) => id).filter((id) => !name || id === name);
    if (!ids.length) throw new UsageError(`There is no MCP server "${name}". /mcp lists them.`);

    function list(): void {
      const prompts = promptCommands(host.mcp());
      const servers = host
        .mcp()
        .servers()
        .filter(({ id }) => ids.includes(id));
      show((width) => [
        style.bold("MCP servers"),
        ...servers.flatMap((server) => ["", ...serverLines(server, prompts, name ? Infinity : MAX_NAMES, width)]),
      ]);
    }
    if (!verb) return list();
    // A call that is under way would lose its answer.
    whenIdle(`/mcp ${args}`, async () => {
      await waitFor(ask, { title: "Reconnecting" }, (signal) => unlessAborted(host.mcp().reconnect(ids), signal));
      list();
    });
  },
};
