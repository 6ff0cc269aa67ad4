// Runs Claude Code's hooks of type `prompt` and `agent`, in which a model decides.
import type { ClaudeEvent, PromptHook } from "../../config/importers/claude-hooks.ts";
import { abridge } from "../../lib/text/fit.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Agent } from "../agent.ts";
import { judgeRule, roomForJudge } from "../request/judge.ts";
import { type HookAnswer, NO_REASON } from "./protocol.ts";

const isStop = (event: ClaudeEvent): boolean => event === "Stop" || event === "SubagentStop";

/** A model can object, but it never approves a call in a person's place. */
export async function runPromptHook(
  agent: Agent,
  signal: AbortSignal,
  hook: PromptHook,
  input: object,
): Promise<HookAnswer> {
  const { journal, redact } = agent;
  const { event, prompt, model, timeout, usesTools, continuesOnBlock } = hook;
  const given = abridge(redact(JSON.stringify(input)), roomForJudge(agent), "nothing more");
  const rule = prompt.includes("$ARGUMENTS") ? prompt.split("$ARGUMENTS").join(given) : `${prompt}\n\n${given}`;
  // Whether the work is finished cannot be told from the last answer alone.
  const verdict = await judgeRule(agent, signal, { rule, model, timeout, usesTools, withTranscript: isStop(event) });
  if ("problem" in verdict) {
    const text = `The ${event} hook "${redact(oneLine(prompt, 60))}" failed. ${verdict.problem}`;
    if (!signal.aborted) journal.emit({ type: "warning", text });
    return {};
  }
  if (verdict.isMet) return {};
  const block = verdict.reason || NO_REASON;
  if (isStop(event) && verdict.isImpossible) return { message: `A ${event} hook's rule cannot be met: ${block}` };
  const endsRun = (event === "PreToolUse" || event === "PostToolUse") && !continuesOnBlock;
  return { block, stop: endsRun ? block : undefined };
}
