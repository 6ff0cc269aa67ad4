import { UsageError } from "../../../core/errors.ts";
import { formatCost, formatDuration } from "../../../lib/text/format.ts";
import { oneLine } from "../../../lib/text/strings.ts";
import { count, definitions, dotted, homeRelative } from "../lines.ts";
import { renderMarkdown } from "../render/markdown.ts";
import { style } from "../render/style.ts";
import type { Command } from "./command.ts";
import { MODE_MEANINGS } from "./settings.ts";

export const notes: Command = {
  name: "notes",
  description: "Show the agent's notes",
  run({ session, note, show }) {
    const text = session.notes();
    if (text.trim()) show((width) => renderMarkdown(text, width));
    else note("accent", "There are no notes yet.");
  },
};

export const skills: Command = {
  name: "skills",
  description: "List the skills, or those with given words",
  argumentHint: "[words]",
  run({ host, note, show }, args) {
    const words = args.toLowerCase().split(/\s+/);
    const rows = host
      .skills()
      .filter(({ name, description }) => words.every((word) => `${name} ${description}`.toLowerCase().includes(word)))
      .map(({ name, description }): [string, string] => [`/${name}`, oneLine(description, 240)]);
    if (rows.length) show((width) => [style.bold("Skills"), ...definitions(rows, width)]);
    else if (args) note("accent", `No skill has "${oneLine(args, 80)}" in its name or description.`);
    else note("accent", "There are no skills. Add one as .agents/skills/<name>/SKILL.md.");
  },
};

export const cost: Command = {
  name: "cost",
  description: "Show the tokens, cost and time so far",
  run({ session, show }) {
    const { cost, usage, steps, context, elapsedMs } = session.overview();
    const rows: [string, string][] = [
      ["Cost", cost === null ? "unknown, since the model has no price" : formatCost(cost)],
      ["Tokens", `${count(usage.input)} in, ${count(usage.output)} out`],
      ["Cache", `${count(usage.cache_read)} read, ${count(usage.cache_write)} written`],
      ["Context", `${count(context.used)} of ${count(context.window)}`],
      ["Steps", `${steps} in ${formatDuration(elapsedMs)}`],
    ];
    show((width) => [style.bold("This session"), ...definitions(rows, width)]);
  },
};

export const status: Command = {
  name: "status",
  description: "Show how this session is set up",
  async run({ host, session, show }) {
    const { model, effort, mode, cwd, context, cost, steps } = session.overview();
    const { noSandbox } = await session.permissions();
    const servers = host.mcp().servers();
    const running = session.jobs().filter((job) => job.running).length;
    const rows: [string, string][] = [
      ["Session", dotted([host.readName(session.id), session.id])],
      ["Folder", dotted([homeRelative(cwd), host.branch()])],
      ["Model", dotted([model, effort && `${effort} effort`])],
      ["Mode", `${mode}. ${MODE_MEANINGS[mode]}`],
      ["Sandbox", noSandbox ? `off. ${noSandbox}` : "on"],
      [
        "Context",
        `${steps > 0 ? `${count(context.used)} tokens` : "empty so far"}, compacted at ${count(context.compactAt)}`,
      ],
      ["Cost", cost === null ? "unknown" : formatCost(cost)],
      ["MCP", servers.map(({ id, state }) => `${id} (${state})`).join(", ") || "no servers"],
      ["Jobs", running ? `${running} running. /jobs lists them` : "none running"],
      ["Version", host.version],
    ];
    show((width) => [style.bold("Status"), ...definitions(rows, width)]);
  },
};

export const permissions: Command = {
  name: "permissions",
  description: "Show the mode, the rules and the sandbox, or add a rule",
  argumentHint: "[allow rule]",
  async run({ host, session, show, note }, args) {
    const byHand = `edit ${host.home}/config.json or .claude/settings.json`;
    if (args) {
      const rule = /^allow\s+(.+)/is.exec(args)?.[1];
      if (!rule) throw new UsageError(`Use /permissions allow <rule>. For any other change, ${byHand}.`);
      await host.allowAlways(rule);
      return note("success", `Always allowed in this project: ${rule}`);
    }
    const { allow, deny, noSandbox } = await session.permissions();
    const { mode } = session.overview();
    const rows: [string, string][] = [
      ["Mode", `${mode}. ${MODE_MEANINGS[mode]}`],
      ["Sandbox", noSandbox ? `off. ${noSandbox}` : "on"],
      ["Allow", allow.join("\n") || "no rules"],
      ["Ask", host.askRules().join("\n") || "no rules"],
      ["Deny", deny.join("\n") || "no rules"],
      ["To change", `/permissions allow <rule>, or ${byHand}`],
    ];
    show((width) => [style.bold("Permissions"), ...definitions(rows, width)]);
  },
};

export const doctor: Command = {
  name: "doctor",
  description: "Check the set-up, and list the files, agents and hooks in use",
  async run({ host, show }) {
    const rows = await host.doctor();
    show((width) => [style.bold("Set-up"), ...definitions(rows, width)]);
  },
};
