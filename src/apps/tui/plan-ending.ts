import type { Entry } from "../../core/entries.ts";
import type { Mode } from "../../core/permissions.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Choice } from "./dialog/dialog.ts";
import { renderMarkdown } from "./render/markdown.ts";
import type { Stage } from "./stage.tsx";

/** Carry the plan out in a mode, or stay in plan mode and send what the user typed. */
export type NextStep = { mode: Mode; prompt: string } | { typed: string } | { retries: true };

export interface PlanHooks {
  ask: Stage["ask"];
  /** Lets the user rewrite some text in their own editor. */
  edit(text: string): Promise<string>;
  hasDraft(): boolean;
  /** The modes that this session may go to. */
  modes: Mode[];
  /** What plan mode has refused since the last prompt, and could have asked about. */
  askable: string[];
}

export const listAskable = (history: readonly Entry[]): string[] =>
  history
    .slice(history.findLastIndex(({ type }) => type === "prompt"))
    .flatMap((entry) => (entry.type === "decision" && entry.askable ? entry.target : []));

const MAY_BE_NO_PLAN = "Plan mode refused a call that may only read, so the plan may lack something.";

const WAYS: [Mode, string][] = [
  ["edit", "edits unasked"],
  ["auto", "commands too"],
  ["ask", "asks first"],
  ["full", "never asks"],
];

/** Asks what is to become of the answer that a run in plan mode ended with. Gives nothing for "not yet". */
export async function askAboutPlan(answer: string, hooks: PlanHooks): Promise<NextStep | undefined> {
  for (let plan = answer; ; ) {
    const isEdited = plan.trim() !== answer.trim();
    const prompt = isEdited
      ? `Go ahead with this version of the plan, which I edited:\n\n${plan}`
      : "Go ahead with the plan.";
    const choices: Choice<NextStep | "edit">[] = [
      ...WAYS.filter(([mode]) => hooks.modes.includes(mode)).map(([mode, detail]) => ({
        label: `Go ahead in ${mode} mode`,
        detail,
        value: { mode, prompt },
      })),
      { label: "Edit the plan first", detail: "in $EDITOR", value: "edit" },
    ];
    const [refused] = hooks.askable;
    if (refused !== undefined)
      choices.push({
        label: "Try the refused calls again",
        detail: `from now on plan mode asks about ${oneLine(refused, 30)} and the like`,
        value: { retries: true },
      });
    const chosen = await hooks.ask<NextStep | "edit">({
      title: isEdited ? "Go ahead with your version?" : "Go ahead with this plan?",
      // The model's own version stands just above.
      body: isEdited || refused ? (width) => renderMarkdown(isEdited ? plan : MAY_BE_NO_PLAN, width) : undefined,
      choices: choices.map((choice, at) => ({ ...choice, hotkey: String(at + 1) })),
      field: {
        hint: "Or say what to change",
        accept: (typed) =>
          typed ? { typed: isEdited ? `${typed}\n\nThe plan as I edited it:\n\n${plan}` : typed } : undefined,
      },
      initial: hooks.hasDraft() || (refused && !isEdited) ? null : 0,
      guarded: true,
      escape: "stay in plan mode",
    });
    if (chosen !== "edit") return chosen;
    plan = (await hooks.edit(plan)).trim() || plan;
  }
}
