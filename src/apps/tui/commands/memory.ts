import { errorMessage, UsageError } from "../../../core/errors.ts";
import { shownPath } from "../../../lib/paths.ts";
import { escapeControls } from "../../../lib/text/strings.ts";
import type { Added, Draft, Memory } from "../../../memory/memory.ts";
import { describeMemory, isLowTrust } from "../../../memory/record.ts";
import type { Choice } from "../dialog/dialog.ts";
import { dotted } from "../lines.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Command, CommandContext } from "./command.ts";

/** A procedure that has been stated this often again has proved itself. */
const PROVEN = 2;

const traits = (memory: Memory): string =>
  dotted([memory.kind, memory.scope, memory.updated_at.slice(0, 10), isLowTrust(memory) && "low trust"]);

function describe({ memory, contradictions }: Pick<Added, "memory" | "contradictions">, width: number): string[] {
  const lines = [
    escapeControls(memory.text),
    style.dim(traits(memory)),
    ...(memory.evidence ? [style.dim(`Evidence: ${escapeControls(memory.evidence)}`)] : []),
    ...(contradictions.length
      ? [
          "",
          style.warning("It may contradict:"),
          ...contradictions.map((other) => escapeControls(describeMemory(other))),
        ]
      : []),
  ];
  return lines.flatMap((line) => wrap(line, width));
}

/** Shows a draft beside what it may contradict, and stores it if the user agrees. Esc gives false. */
async function offer(context: CommandContext, draft: Draft, title: string): Promise<boolean> {
  const { ask, host, note } = context;
  const planned = await host.memories().plan(draft);
  const replaces = planned.contradictions.map(({ id }) => id);
  const choices: Choice<Draft | "skip">[] = [
    ...(replaces.length ? [{ hotkey: "r", label: "Remember it in their place", value: { ...draft, replaces } }] : []),
    { hotkey: "y", label: replaces.length ? "Remember it beside them" : "Remember it", value: draft },
    { hotkey: "n", label: "Skip", value: "skip" },
  ];
  const chosen = await ask({ title, body: (width) => describe(planned, width), choices, guarded: true });
  if (chosen === undefined || chosen === "skip") return chosen === "skip";
  const { memory, merged } = await host.memories().add(chosen);
  const proven =
    memory.kind === "procedural" && memory.confirmations >= PROVEN
      ? " It keeps proving itself: /memory can make it a skill."
      : "";
  note("success", `${merged ? "Confirmed" : "Remembered"}: ${memory.text}${proven}`);
  return true;
}

export const reflect: Command = {
  name: "reflect",
  description: "Propose memories from this session",
  waits: true,
  async run(context) {
    const proposals = await context.session.reflect();
    if (proposals.length === 0) context.note("accent", "The model found nothing worth keeping.");
    for (const [at, draft] of proposals.entries()) {
      const goOn = await offer(context, draft, `Proposal ${at + 1} of ${proposals.length}`).catch((error: unknown) => {
        context.note("warning", errorMessage(error));
        return true;
      });
      if (!goOn) return;
    }
  },
};

async function manage({ ask, host, note }: CommandContext, memory: Memory): Promise<void> {
  const action = await ask({
    title: `Memory ${memory.id}`,
    body: (width) => describe({ memory, contradictions: [] }, width),
    choices: [
      { label: "Keep it", value: "keep" },
      ...(isLowTrust(memory) ? [{ label: "Trust it", detail: "prompts get it from now on", value: "trust" }] : []),
      { label: "Forget it", value: "forget" },
      ...(memory.kind === "procedural" ? [{ label: "Make it a skill", value: "skill" }] : []),
    ],
  });
  if (action === "trust") {
    await host.memories().add({ text: memory.text, kind: memory.kind, scope: memory.scope, source: "user" });
    note("success", "Trusted.");
  }
  if (action === "skill") note("success", `Wrote ${await host.saveSkill(memory)}.`);
  if (action === "forget" && (await host.memories().forget(memory.id))) note("success", "Forgotten.");
}

export const memory: Command = {
  name: "memory",
  description: "Browse or search the memories, or: add <text>",
  argumentHint: "[words | add text]",
  async run(context, args) {
    const memories = context.host.memories();
    const [, text] = /^add\s+(.*)$/s.exec(args) ?? [];
    if (text) return void (await offer(context, { text, source: "user" }, "A new memory"));
    const found = args ? await memories.search(args, { limit: 50 }) : await memories.list();
    const files = args ? [] : context.host.instructionFiles();
    if (found.length + files.length === 0)
      throw new UsageError(
        args ? "No memory matches." : "There are no memories yet. Use /memory add <text>, or /reflect.",
      );
    const { cwd } = context.session.overview();
    const choices: Choice<Memory | string>[] = [
      ...files.map((file) => ({ label: shownPath(cwd, file), detail: "instructions · opens in $EDITOR", value: file })),
      ...found.map((each) => ({ label: each.text, detail: traits(each), value: each })),
    ];
    const chosen = await context.ask({ title: "Memories", field: { hint: "Search" }, choices });
    if (typeof chosen === "string") await context.editFile(chosen);
    else if (chosen) await manage(context, chosen);
  },
};
