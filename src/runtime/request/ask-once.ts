import type { AskModel, SideRequest } from "../../core/entries.ts";
import { extractText, type Message } from "../../core/messages.ts";
import { type Model, ModelError } from "../../core/model.ts";
import { withDeadline } from "../../lib/async.ts";
import { computeCost } from "../../model/catalogue.ts";
import { requestTokens } from "../../model/estimate.ts";
import type { Log } from "../../state/notices.ts";
import type { Agent } from "../agent.ts";
import { allowance, isOutOfTime, timeLeftMs } from "../budget.ts";
import { callsForFallback, describeFailure, planRetry, recordFailure, waitForRetry } from "./retry.ts";

/** A model may think before it writes. */
const THINKING_TOKENS = 2000;

/** Gets one reply outside the conversation, within the budget. It is retried as a turn is. The caller records `spent`. */
export async function askModelOnce(
  agent: Pick<Agent, "settings" | "journal" | "redact" | "models">,
  signal: AbortSignal,
  request: SideRequest,
  tried: string[] = [],
): ReturnType<AskModel> {
  const used = [...tried, request.model.name];
  const findOther = (): Model | undefined =>
    [agent.models.fallback()?.model, agent.models.current()].find((model) => model && !used.includes(model.name));
  for (let attempt = 1; ; attempt++) {
    try {
      return await sendAside(agent, signal, request);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const isStopped = (): boolean => signal.aborted || isOutOfTime(agent.journal);
      const retry = isStopped() ? undefined : planRetry(agent, error, attempt, () => findOther() !== undefined);
      recordFailure(agent, request.model, error, retry);
      if (retry) await waitForRetry(agent.journal, signal);
      if (retry && !isStopped()) continue;
      const model = !isStopped() && callsForFallback(error) && findOther();
      if (model) return askModelOnce(agent, signal, { ...request, model }, used);
      return { problem: agent.redact(describeFailure(error, attempt)) };
    }
  }
}

/** One try, of which nothing is recorded. */
export async function sendAside(
  { journal, redact }: Log,
  signal: AbortSignal,
  { purpose, model, system, prompt, tokens, searchesWeb, after }: SideRequest,
): ReturnType<AskModel> {
  const messages: Message[] = [...(after?.messages ?? []), { role: "user", parts: [{ type: "text", text: prompt }] }];
  const request = { purpose, system, tools: [], effort: "low" as const, ...after, messages, searchesWeb };
  await model.loadInfo?.(signal);
  const allowed = allowance(journal, model.info, requestTokens(request));
  if (typeof allowed === "string") return { problem: `the ${allowed} budget leaves no room for it.` };
  const maxTokens = Math.min(allowed, tokens + (model.info.thinking === "none" ? 0 : THINKING_TOKENS));
  const began = Date.now();
  const { blocks, stop, usage, cost, requestId } = await withDeadline(signal, timeLeftMs(journal), (inTime) =>
    model.complete({ ...request, maxTokens }, inTime, () => {}),
  );
  const ms = Date.now() - began;
  const spent = { model: model.name, usage, cost: cost ?? computeCost(usage, model.info), ms, requestId };
  const whole = stop === "refusal" ? "" : extractText(blocks);
  // The last line of a reply that was cut off is half a thought.
  const text = stop === "end" ? whole : whole.replace(/\n.*$/, "");
  return { text: redact(text.trim()), spent };
}
