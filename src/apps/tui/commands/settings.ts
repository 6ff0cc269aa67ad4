import { UsageError } from "../../../core/errors.ts";
import { EFFORTS, type Effort } from "../../../core/model.ts";
import { MODES, type Mode } from "../../../core/permissions.ts";
import { STRATEGIES, type Strategy } from "../../../core/plan.ts";
import { wrap } from "../render/wrap.ts";
import type { Command, CommandContext } from "./command.ts";

export const MODE_MEANINGS: Record<Mode, string> = {
  plan: "Reads, and changes nothing",
  ask: "Asks before each edit and command",
  edit: "Edits freely, asks before commands",
  auto: "Edits, and runs commands in the sandbox",
  full: "Never asks, and has no sandbox",
};

/** As in Claude Code, so that two presses from habit end in `plan`, and not in `auto`. */
const CYCLE: Mode[] = ["ask", "edit", "plan", "auto"];

/** No stray key should take the guardrails off, so `full` is only there for someone who started in it. */
export const modeCycle = (first: Mode): Mode[] => (first === "full" ? [...CYCLE, "full"] : CYCLE);

function pickMode({ ask, modes, session }: CommandContext): Promise<Mode | undefined> {
  return ask({
    title: "Mode",
    choices: modes.map((mode) => ({ label: mode, detail: MODE_MEANINGS[mode], value: mode })),
    initial: Math.max(0, modes.indexOf(session.overview().mode)),
  });
}

function confirmFull({ ask }: CommandContext): Promise<boolean | undefined> {
  return ask({
    title: "Switch to full mode?",
    tone: "danger",
    body: (width) => wrap("The agent could then run any command, outside the sandbox and without asking.", width),
    field: { hint: "Type yes to switch", accept: (text) => text.toLowerCase() === "yes" },
  });
}

export const mode: Command = {
  name: "mode",
  description: "Choose how much the agent may do unasked",
  argumentHint: "[name]",
  async run(context, args) {
    const chosen = args ? MODES.find((name) => name === args) : await pickMode(context);
    if (args && !chosen) throw new UsageError(`There is no mode "${args}". Choose from ${MODES.join(", ")}.`);
    if (!chosen || (!context.modes.includes(chosen) && !(await confirmFull(context)))) return;
    context.session.setMode(chosen);
    context.note("success", `Mode: ${chosen}. ${MODE_MEANINGS[chosen]}.`);
  },
};

export const plan: Command = {
  name: "plan",
  description: "Go to plan mode, and send any words after it",
  argumentHint: "[prompt]",
  async run(context, args) {
    await mode.run(context, "plan");
    if (args) context.sendPrompt(args);
  },
};

export const effort: Command = {
  name: "effort",
  description: "Choose how hard the model thinks",
  argumentHint: "[level | save]",
  async run({ ask, host, session, note }, args) {
    if (args === "save") return note("success", `New sessions start with effort ${await host.saveDefault("effort")}.`);
    const { effort: current } = session.overview();
    const nearest = (wanted: Effort): Effort | undefined => host.models().chooseEffort(wanted);
    const offered = EFFORTS.filter((level) => nearest(level) === level);
    const choices = offered.map((level) => ({ label: level, detail: level === current ? "now" : "", value: level }));
    const initial = offered.indexOf(nearest(current ?? "high") ?? "high");
    const chosen = args
      ? EFFORTS.find((level) => level === args.toLowerCase())
      : await ask({ title: "Effort", choices, initial });
    if (args && !chosen) throw new UsageError(`There is no effort "${args}". Choose from ${offered.join(", ")}.`);
    if (!chosen) return;
    session.setEffort(chosen);
    const remark = nearest(chosen) === chosen ? "" : ` This model lacks that level, and gets ${nearest(chosen)}.`;
    note("success", `Effort: ${chosen}.${remark} /effort save keeps it for new sessions.`);
  },
};

const STRATEGY_MEANINGS: Record<Strategy, string> = {
  react: "Acts and observes, with a plan if it wants one",
  plan: "Only reads until you have approved its plan",
  hybrid: "Runs each milestone in a fresh context",
};

export const strategy: Command = {
  name: "strategy",
  description: "Choose how the work is planned",
  argumentHint: "[name]",
  async run({ ask, session, note }, args) {
    const choices = STRATEGIES.map((name) => ({ label: name, detail: STRATEGY_MEANINGS[name], value: name }));
    const initial = STRATEGIES.indexOf(session.overview().strategy);
    const chosen = args ? STRATEGIES.find((name) => name === args) : await ask({ title: "Strategy", choices, initial });
    if (args && !chosen) throw new UsageError(`There is no strategy "${args}". Choose from ${STRATEGIES.join(", ")}.`);
    if (!chosen) return;
    session.setStrategy(chosen);
    note("success", `Strategy: ${chosen}. ${STRATEGY_MEANINGS[chosen]}.`);
  },
};
