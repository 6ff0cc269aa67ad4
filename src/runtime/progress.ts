import { extractCalls, extractText } from "../core/messages.ts";
import type { RunOutcome } from "../core/result.ts";
import { memoize } from "../lib/async.ts";
import { sha256 } from "../lib/files.ts";
import type { Conversation, Step } from "../state/conversation.ts";
import { restsOnChange } from "../state/evidence.ts";

/** Steps in a row that bring nothing new. With the longest cycle, a loop ends within 20 steps. */
export const WARN_AFTER = 3;
const STOP_AFTER = 7;
const LONGEST_CYCLE = 13;
/** In place of `STOP_AFTER` for a look at something elsewhere, such as CI, with at most a wait between two looks. */
export const STOP_POLLING_AFTER = 17;
const LOOKS_ELSEWHERE = /^(mcp__|call_tool$|web_fetch$|job$)/;
const WAITS_OR_LOOKS = /(^|[;&|]\s*)(sleep|gh|glab|curl|kubectl) /;
/** After the first answer that fails its checks, or the first plan that is blocked. */
const MORE_TRIES = 3;

/** Ends a run that another request would not help. */
export function checkProgress(conversation: Conversation, mayPoll = false): RunOutcome | undefined {
  const checks = [...conversation.evidence.checks.values()];
  if (conversation.rejections > MORE_TRIES && checks.some(restsOnChange) && checks.every(({ passed }) => passed))
    return { status: "unverified", reason: "check_changed" };
  if (conversation.rejections > MORE_TRIES || conversation.work.replans > MORE_TRIES || conversation.gaveUp)
    return { status: "unverified" };
  if (conversation.blanks >= 2)
    return {
      status: "failed",
      error: "The model gave an empty reply twice. Rephrase the prompt, or try another model.",
    };
  const limit = mayPoll && isPolling(conversation) ? STOP_POLLING_AFTER : STOP_AFTER;
  return staleSteps(conversation) >= limit ? { status: "incomplete", reason: "loop" } : undefined;
}

/** Whether the latest steps only wait for something that the model has no hand in. */
export function isPolling({ recent }: Conversation): boolean {
  const steps = recent.slice(-WARN_AFTER);
  const calls = steps.flatMap(({ blocks }) => extractCalls(blocks));
  return (
    calls.length > 0 &&
    new Set(steps.map(computeSignature)).size <= 2 &&
    calls.every(
      ({ name, input }) =>
        LOOKS_ELSEWHERE.test(name) || (name === "bash" && WAITS_OR_LOOKS.test(String(input.command))),
    )
  );
}

/** How many of the latest steps repeat a recent one, with the same calls and the same results. */
export function staleSteps(conversation: Conversation): number {
  const recent = conversation.recent.map(computeSignature).reverse();
  const fresh = recent.findIndex((signature, at) => !recent.slice(at + 1, at + 1 + LONGEST_CYCLE).includes(signature));
  return Math.max(0, fresh);
}

const computeSignature = memoize(({ blocks, results }: Step): string => {
  const calls = extractCalls(blocks).map(({ id, name, input }) => {
    const result = results.get(id);
    const given = Object.entries(input).sort(([a], [b]) => (a < b ? -1 : 1));
    // Neither the short form of a repeated read nor the name of a saved file or a job makes a result new.
    return [
      name,
      given,
      result?.seen ?? [result?.text.replaceAll(id, "").replace(/outside-data-\w+|\bjob \d+/g, ""), result?.images],
    ];
  });
  return sha256(calls.length ? JSON.stringify(calls) : extractText(blocks));
});
