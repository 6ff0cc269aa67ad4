import { type CompactionParts, type CompactionRequest, compact } from "../../context/compact.ts";
import { contextTokens, prefixTokens } from "../../context/window.ts";
import type { RunOutcome } from "../../core/result.ts";
import { checklist } from "../../planning/plan.ts";
import type { Journal } from "../../state/journal.ts";
import { countImages } from "../../state/rewrite.ts";
import type { Agent } from "../agent.ts";
import { withCompactHooks } from "../hooks/events.ts";
import { askModelOnce } from "./ask-once.ts";
import { warnOfCutInstructions } from "./opening.ts";
import { recordPrefix } from "./prefix.ts";

const LEAST_ROOM = 600;
const MAX_OVERFLOWS = 6;

/** Compacts the context if the next request would be too large. Ends the run only when nothing could make it fit. */
export async function compactIfNeeded(agent: Agent, signal: AbortSignal): Promise<RunOutcome | undefined> {
  const { journal, window } = agent;
  const { state } = journal;
  await recordPrefix(agent);
  const room = window.usable();
  if (!state.conversation.overflowing && contextTokens(state) <= prefixTokens(state) + room) return undefined;
  if (room < LEAST_ROOM || state.conversation.overflows > MAX_OVERFLOWS) {
    const advice = "Use a model with a larger window, or send fewer tools with --tool-loading search.";
    const sizes = `${window.size()} tokens, of which the system prompt and tools take ${prefixTokens(state)}`;
    return { status: "failed", error: `The model's window is too small to work in: ${sizes}. ${advice}` };
  }
  // An image may cost far more than its estimate, and cannot be abridged.
  if (state.conversation.overflows >= 2) dropOlderImages(journal);
  await compactNow(agent, signal, { forced: state.conversation.overflowing });
  // Now that something has left the context, there is a use for `history`.
  await recordPrefix(agent, true);
  return undefined;
}

/** Half of them go each time, so that the newest are the last to go, and even a hundred are gone in seven tries. */
export function dropOlderImages(journal: Journal): void {
  const count = countImages(journal.state.conversation.messages);
  if (count > 0) journal.append({ type: "strip", what: "images", keep: Math.floor(count / 2) });
}

export async function compactNow(agent: Agent, signal: AbortSignal, demand: CompactionRequest): Promise<void> {
  const { journal, redact, models, window, notes } = agent;
  const parts: CompactionParts = {
    journal,
    redact,
    models,
    window,
    notes,
    plan: checklist(journal.state.conversation.work.plan),
    askModel: (inTime, request) => askModelOnce(agent, inTime, request),
  };
  const isAsked = demand.forced && !journal.state.conversation.overflowing;
  await withCompactHooks(agent, signal, isAsked ? "manual" : "auto", () => compact(parts, signal, demand));
  if (agent.role.depth === 0) warnOfCutInstructions(agent);
}
