import { UsageError } from "../../../core/errors.ts";
import type { Loop } from "../loops.ts";
import type { Command, CommandContext } from "./command.ts";
import { describeUnknown } from "./other-names.ts";

const DEFAULT_INTERVAL = "10m";
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** Well below what a timer can hold. */
const LONGEST_MS = 7 * 86_400_000;
const EXAMPLE = "/loop 5m check the deploy";

const AMOUNT = String.raw`(?:\d+(?:\.\d+)? ?(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?))+`;
const EVERY = `every (?:${AMOUNT}|second|minute|hour|day)`;
const LEADING = new RegExp(String.raw`^(?<interval>${AMOUNT}|${EVERY})(?:\s+(?<text>.*))?$`, "is");
const TRAILING = new RegExp(String.raw`^(?<text>.*\S)\s+(?<interval>${EVERY})\.?$`, "is");

/** The interval comes first, as in `5m` or `1h30m`, or last, as in `every 2 hours`. */
export function parseLoop(args: string): Loop {
  const found = LEADING.exec(args) ?? TRAILING.exec(args);
  const { interval = DEFAULT_INTERVAL, text } = found?.groups ?? { text: args };
  if (!text) throw new UsageError(`Say what to send: ${EXAMPLE}`);
  const written = interval.toLowerCase().replace("every ", "");
  const parts = [...written.matchAll(/([\d.]*) ?([smhd])[a-z]*/g)].map(([, amount, unit = ""]) => ({
    amount: Number(amount || 1),
    unit,
  }));
  const ms = parts.reduce((sum, { amount, unit }) => sum + amount * (UNIT_MS[unit] ?? 0), 0);
  if (ms < 1000 || ms > LONGEST_MS) throw new UsageError(`The interval must be from 1s to 7d: ${EXAMPLE}`);
  return { text, ms, every: parts.map(({ amount, unit }) => amount + unit).join("") };
}

async function pickToStop({ ask, loops }: CommandContext): Promise<void> {
  const choices = loops.list().map((value) => ({ label: value.text, detail: `every ${value.every}`, value }));
  const picked = await ask({ title: "Loops", choices, enter: "stop", escape: "close" });
  if (picked) loops.stop(picked);
}

export const loop: Command = {
  name: "loop",
  description: "Send a prompt again and again; alone, list or stop the loops",
  argumentHint: "[interval] <prompt>",
  keepsPastes: true,
  async run(context, args) {
    const { loops, note } = context;
    if (/^(|list|stop|off|cancel)$/i.test(args)) {
      if (!loops.list().length) return note("accent", `There is no loop. To start one: ${EXAMPLE}`);
      return /^(|list)$/i.test(args) ? pickToStop(context) : loops.stopAll();
    }
    const wanted = parseLoop(args);
    const meant = context.findCommand(wanted.text);
    if (meant === loop) throw new UsageError("A loop cannot start loops. Give /loop once.");
    if (typeof meant === "string") throw new UsageError(describeUnknown(meant));
    loops.start(wanted);
    note("success", `Looping every ${wanted.every}, while this session is open. /loop stop ends it.`);
  },
};
