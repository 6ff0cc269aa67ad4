import { errorMessage } from "../../core/errors.ts";
import {
  type Answer,
  type ApprovalHandler,
  FILE_COMMANDS,
  type Mode,
  needsConfirmation,
  type Pending,
  type Risk,
} from "../../core/permissions.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import { parsePlanText } from "../../planning/plan-text.ts";
import type { Choice, Dialog, Shortcut } from "./dialog/dialog.ts";
import type { Tone } from "./lines.ts";
import { questionDialog } from "./question.ts";
import { formatStat, readDiff, renderDiff } from "./render/diff.ts";
import { highlight } from "./render/highlight.ts";
import { style } from "./render/style.ts";
import { wrap, wrapExactly } from "./render/wrap.ts";
import type { Stage } from "./stage.tsx";

const TONES: Record<Risk, Tone> = { read: "accent", reversible: "accent", high: "warning", critical: "danger" };
const CONFIRMATION = "yes";

function previewLines({ format, preview, target }: Pending, width: number): string[] {
  switch (format) {
    case "diff":
      return [
        ...wrapExactly(`${style.bold(escapeControls(target))} ${formatStat(readDiff(preview))}`, width),
        ...renderDiff(preview, width),
      ];
    case "command":
      // Only a new line gets a sign, so that a wrapped one cannot pass for another command.
      return highlight(preview, "bash").flatMap((line, index) =>
        wrapExactly(line, width - 2).map((row, part) => `${style.dim(part ? " " : index ? ">" : "$")} ${row}`),
      );
    case "plan":
    case "host":
    case "text":
      return wrapExactly(escapeControls(preview), width);
  }
}

function describeRule(rule: string, preview: string): string {
  if (rule === FILE_COMMANDS) return "mkdir, cp, mv, rm, sed and redirects, as edits";
  return rule === `bash(${preview.trim()})` ? "this exact command" : rule;
}

function allowances(pending: Pending): Choice<Answer>[] {
  const { rules, format, preview } = pending;
  if (needsConfirmation(pending)) return [];
  const once: Choice<Answer> = { hotkey: "y", label: "Allow once", value: { kind: "allow", scope: "once" } };
  if (!rules.length) return [once];
  const detail = rules.map((rule) => describeRule(rule, preview)).join(", ");
  const session: Choice<Answer> = {
    hotkey: "s",
    label: "Allow for this session",
    detail,
    value: { kind: "allow", scope: "session" },
  };
  const always: Choice<Answer> = {
    hotkey: "a",
    label: "Always allow that in this project",
    value: { kind: "allow", scope: "always" },
  };
  // One command makes many connections, so a host is never allowed just once.
  return format === "host" ? [{ ...session, hotkey: "y" }, always] : [once, session, always];
}

/** An answer, or the way to a second step that gives one. */
type Decision = Answer | "explain" | "edit" | "server";

/** The rule for all tools of the server, where one for the tool is on offer. */
const offeredServerRule = ({ tool, rules }: Pending): string | undefined =>
  rules.includes(tool) ? /^mcp__.+?__/.exec(tool)?.[0].concat("*") : undefined;

function serverChoices(pending: Pending): Choice<Decision>[] {
  const detail = offeredServerRule(pending);
  return detail ? [{ hotkey: "t", label: "Always allow all of this server's tools", detail, value: "server" }] : [];
}

const PLAN_CHOICES: Choice<Decision>[] = [
  { hotkey: "y", label: "Approve", value: { kind: "allow", scope: "once" } },
  { hotkey: "e", label: "Edit, then approve", detail: "in $EDITOR", value: "edit" },
];

export function approvalDialog(pending: Pending): Dialog<Decision> {
  const { tool, risk, why, format } = pending;
  const dialog: Dialog<Decision> = {
    title: format === "plan" ? "Approve this plan?" : `Allow ${format === "host" ? "this host" : tool}?`,
    tag: format === "plan" ? undefined : risk === "high" ? "high risk" : risk,
    tone: TONES[risk],
    body: (width) => [...wrap(style.dim(escapeControls(why)), width), "", ...previewLines(pending, width)],
    choices: [
      ...(format === "plan" ? PLAN_CHOICES : allowances(pending)),
      ...serverChoices(pending),
      { hotkey: "n", label: "Refuse", value: { kind: "refuse" } },
      { hotkey: "r", label: "Refuse with a message", value: "explain" },
    ],
    guarded: true,
    escape: "interrupt",
  };
  if (!needsConfirmation(pending)) return risk === "critical" ? { ...dialog, initial: null } : dialog;
  const accept = (text: string): Answer | undefined =>
    text.toLowerCase() === CONFIRMATION ? { kind: "allow", scope: "once" } : undefined;
  return { ...dialog, initial: null, field: { hint: `Type ${CONFIRMATION} to allow it once`, accept } };
}

function refusalDialog(pending: Pending): Dialog<Answer> {
  return {
    title: `Refuse ${pending.tool}`,
    body: (width) => previewLines(pending, width),
    field: { hint: "What should it do instead?", accept: (text) => ({ kind: "refuse", message: text || undefined }) },
    escape: "back",
  };
}

export interface ApproverHooks {
  ask: Stage["ask"];
  /** Lets the user rewrite some text in their own editor. */
  edit(text: string): Promise<string>;
  hasDraft(): boolean;
  mode(): Mode;
  cycleMode(): void;
  /** Saves an allow rule for this project. Shows its own errors. */
  allowAlways(rule: string): Promise<void>;
  /** Says that the session waits. */
  ring(message: string): void;
  interrupt(): void;
}

/** Puts a run's approvals and questions to the user. Esc interrupts the run, here as anywhere. */
export function createApprover(hooks: ApproverHooks): ApprovalHandler {
  const { ask, edit, hasDraft, ring, interrupt } = hooks;

  /** Going round the modes passes `auto`, so it must not run a command. Only an edit is allowed by the same key. */
  function modeShortcut({ format, risk }: Pending): Shortcut<Decision> {
    const allows = format === "diff" && risk === "reversible" && hooks.mode() === "ask";
    return {
      key: "shift+tab",
      get label() {
        return allows ? "allow this and later edits" : `mode: ${hooks.mode()}`;
      },
      press() {
        hooks.cycleMode();
        return allows ? { kind: "allow", scope: "once" } : undefined;
      },
    };
  }

  async function decide(pending: Pending, signal: AbortSignal): Promise<Answer | undefined> {
    const asked = pending.question ? questionDialog(pending.tool, pending.question) : approvalDialog(pending);
    const dialog: Dialog<Decision> = { ...asked, shortcuts: [modeShortcut(pending)] };
    // With a draft in the editor, Enter may well be meant for that.
    const choice = await ask<Decision>(hasDraft() ? { ...dialog, initial: null } : dialog, signal);
    if (choice === "edit") return editPlan(pending, signal);
    if (choice === "server") {
      await hooks.allowAlways(offeredServerRule(pending) ?? pending.tool);
      return { kind: "allow", scope: "once" };
    }
    if (choice !== "explain") return choice;
    return (await ask(refusalDialog(pending), signal)) ?? decide(pending, signal);
  }

  /** A plan that cannot be read is shown again as the user left it, with what is wrong, so that no edit is lost. */
  async function editPlan(pending: Pending, signal: AbortSignal, text = pending.preview): Promise<Answer | undefined> {
    let edited = text;
    try {
      edited = await edit(text);
      return { kind: "edit", input: parsePlanText(edited) };
    } catch (error) {
      const again = await ask(
        {
          title: "That plan cannot be used",
          tone: "warning",
          body: (width) => wrap(escapeControls(errorMessage(error)), width),
          choices: [{ label: "Edit it again", value: true }],
          escape: "drop the edits",
        },
        signal,
      );
      return again ? editPlan(pending, signal, edited) : decide(pending, signal);
    }
  }

  return async (pending, signal) => {
    ring(pending.question ? "The agent has a question" : "The agent needs an approval");
    const answer = await decide(pending, signal);
    if (answer) return answer;
    // A question that was withdrawn, as when its call timed out, is no reason to stop the run.
    if (!signal.aborted) interrupt();
    throw signal.reason;
  };
}
