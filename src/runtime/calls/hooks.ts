import type { Hook, HookEvent } from "../../config/settings/layer.ts";
import type { Settings } from "../../config/settings/settings.ts";
import type { Decision } from "../../core/entries.ts";
import type { Call } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Result } from "../../core/result.ts";
import type { Action, Effect } from "../../core/tool.ts";
import type { Judgement } from "../../guardrails/judge.ts";
import { wildcard } from "../../guardrails/rules.ts";
import { withDeadline } from "../../lib/async.ts";
import type { Agent, Run } from "../agent.ts";
import { timeLeftMs } from "../budget.ts";
import { matchCall, runCallHooks, runResultHooks } from "../hooks/events.ts";
import { combineAnswers, type HookAnswer, NO_REASON } from "../hooks/protocol.ts";
import { callInput, type Ready } from "./prepare.ts";

function hooksFor(settings: Settings, event: HookEvent, { name: tool }: Call, effect: Effect): Hook[] {
  // A hook that guards or formats edits must not be passed by way of a patch.
  const names = effect.kind === "writes" ? [tool, "edit", "write"] : [tool];
  const covers = (pattern: string): boolean => names.some((name) => wildcard(pattern, name));
  return settings.hooks[event].filter(({ tools }) => !tools || tools.some(covers));
}

export const hasBeforeHooks = (agent: Agent, call: Call, action: Action): boolean =>
  hooksFor(agent.settings, "before_tool", call, action.effect).length > 0 || mayHooksDecide(agent, call, action);

/** Whether a hook could answer a question about this call. */
export const mayHooksDecide = (agent: Agent, call: Call, action: Action): boolean =>
  matchCall(agent, ["PreToolUse", "PermissionRequest"], call, action).length > 0;

export const hasAfterHooks = (agent: Agent, call: Call, action: Action): boolean =>
  hooksFor(agent.settings, "after_tool", call, action.effect).length > 0 ||
  matchCall(agent, ["PostToolUse", "PostToolUseFailure"], call, action).length > 0;

/**
 * Runs the hooks that come before a call. One of our own refuses it by failing in any way. `asks` says whether a person
 * would be asked about it.
 */
export async function runBeforeHooks(
  agent: Agent,
  run: Run,
  call: Call,
  action: Action,
  asks: boolean,
): Promise<HookAnswer> {
  for (const hook of hooksFor(agent.settings, "before_tool", call, action.effect)) {
    const { output, failure } = await runToolHook(agent, run, hook, { event: "before_tool", call });
    if (failure) return { block: `${output || NO_REASON} (${hook.command}: ${failure})` };
  }
  const before = await runCallHooks(agent, run, "PreToolUse", call, action);
  const isOpen = asks && !before.block && !before.permission && !before.stop;
  const answer = isOpen
    ? combineAnswers([before, await runCallHooks(agent, run, "PermissionRequest", call, action)])
    : before;
  return { ...answer, block: answer.block ?? answer.stop };
}

/** A hook can add a question, or spare one that only the mode asks. It cannot lift a refusal. */
export function heedHooks({ action, judgement }: Ready, { permission, reason }: HookAnswer = {}): Judgement {
  const { decision, needsPerson } = judgement;
  if (permission === "ask" && decision.verdict !== "refuse") {
    const why = `Your hook asks for your approval. ${reason ?? ""}`.trim();
    const asking: Decision = { verdict: "ask", by: "hook", risk: decision.risk, why: `${decision.why} ${why}` };
    return { ...judgement, decision: asking, reason: why, suggestions: [] };
  }
  const isPersonal = needsPerson || decision.risk === "critical" || ["question", "plan"].includes(action.effect.kind);
  if (permission !== "allow" || decision.verdict !== "ask" || isPersonal) return judgement;
  return { ...judgement, decision: { verdict: "run", by: "hook", risk: decision.risk, why: reason ?? decision.why } };
}

/** Runs the `after_tool` hooks, and gives what they said as an addition to the call's result. */
export async function runAfterHooks(
  agent: Agent,
  run: Run,
  call: Call,
  action: Action,
  outcome: Outcome,
): Promise<string> {
  let said = "";
  const result = { text: agent.redact(outcome.text), is_error: outcome.isError === true };
  for (const hook of hooksFor(agent.settings, "after_tool", call, action.effect)) {
    const { output, failure } = await runToolHook(agent, run, hook, { event: "after_tool", call, result });
    if (output || failure)
      said += `\n\nThe user's hook \`${hook.command}\` ${failure ? `failed (${failure})` : "said"}:\n${output}`;
  }
  return said + (await runResultHooks(agent, run, call, action, outcome));
}

/** Runs the `end` hooks. They cannot change the result, so a failure is only a warning. */
export async function runEndHooks(
  agent: Pick<Agent, "settings" | "journal" | "workspace">,
  result: Result,
  signal: AbortSignal,
): Promise<void> {
  for (const hook of agent.settings.hooks.end) {
    const { output, failure } = await runHook(
      agent,
      hook,
      `end-${agent.journal.state.seq}`,
      { event: "end", result },
      signal,
    );
    if (failure)
      agent.journal.emit({ type: "warning", text: `The end hook \`${hook.command}\` failed (${failure}). ${output}` });
  }
}

interface HookResult {
  output: string;
  failure?: string;
}

function runToolHook(
  agent: Pick<Agent, "journal" | "tools" | "workspace">,
  run: Run,
  hook: Hook,
  { call, ...rest }: { event: HookEvent; call: Call; result?: unknown },
): Promise<HookResult> {
  const payload = { ...rest, call: call.id, tool: call.name, input: callInput(agent.tools, call) };
  return withDeadline(run.signal, timeLeftMs(agent.journal), (signal) =>
    runHook(agent, hook, `${call.id}-${rest.event}`, payload, signal),
  );
}

/** A hook is the user's own command, so it runs outside the sandbox. */
async function runHook(
  agent: Pick<Agent, "journal" | "workspace">,
  hook: Hook,
  id: string,
  payload: object,
  signal: AbortSignal,
): Promise<HookResult> {
  const { cwd, workspace } = agent.journal.options;
  const stdin = `${JSON.stringify({ session: agent.journal.id, cwd, workspace, ...payload })}\n`;
  const { output, exit, timedOut } = await agent.workspace.shell.run({
    command: hook.command,
    cwd: workspace,
    id,
    sandboxed: false,
    timeoutMs: hook.timeout * 1000,
    signal,
    stdin,
  });
  const failure = timedOut ? `timed out after ${hook.timeout} s` : exit === null ? "stopped" : `exit ${exit}`;
  return { output: output.trim(), failure: exit === 0 ? undefined : failure };
}
