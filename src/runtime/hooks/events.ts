// When the hooks that were written for Claude Code run, and what becomes of their answers.
import { type ClaudeEvent, matchesHook } from "../../config/importers/claude-hooks.ts";
import { parseRule } from "../../config/settings/rule.ts";
import type { Call } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Pending } from "../../core/permissions.ts";
import type { Action } from "../../core/tool.ts";
import { findCoveringRules } from "../../guardrails/ask-rules.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { addNotice, updateNotice } from "../../state/notices.ts";
import { type Agent, newRun, type Run } from "../agent.ts";
import { callInput } from "../calls/prepare.ts";
import { excerptFault } from "./excerpt.ts";
import { type Firing, fire } from "./fire.ts";
import { type HookAnswer, STOP_TOPIC, toClaudeCalls } from "./protocol.ts";

/** Claude Code's own limit. */
const MAX_REFUSED_STOPS = 8;

const START_TOPIC = "start-hook";

/** The hooks of these events whose matcher takes the call. */
export function matchCall(
  agent: Pick<Agent, "hooks" | "tools">,
  events: ClaudeEvent[],
  call: Call,
  action: Action,
): Firing[] {
  const hooks = agent.hooks.list().filter(({ event }) => events.includes(event));
  if (hooks.length === 0 || agent.tools.find(call.name)?.internal) return [];
  return toClaudeCalls(call.name, callInput(agent.tools, call), action.effect).flatMap(({ names, input }) =>
    hooks
      .filter((hook) => matchesHook(hook, [...names, call.name]))
      .map((hook): Firing => [hook, { tool_name: names[0], tool_input: input, tool_use_id: call.id }]),
  );
}

export async function runCallHooks(
  agent: Agent,
  run: Run,
  event: ClaudeEvent,
  call: Call,
  action: Action,
  more: object = {},
): Promise<HookAnswer> {
  const firings: Firing[] = [];
  for (const [hook, payload] of matchCall(agent, [event], call, action)) {
    const rules = hook.condition === undefined ? undefined : [parseRule(hook.condition)];
    if (!rules || (await findCoveringRules(call.name, action, agent.guard.policy(), rules)).length > 0)
      firings.push([hook, { ...payload, ...more }]);
  }
  return fire(agent, run, firings);
}

/** What the hooks make of a call's result, as an addition to it. */
export async function runResultHooks(
  agent: Agent,
  run: Run,
  call: Call,
  action: Action,
  outcome: Outcome,
): Promise<string> {
  const text = agent.redact(outcome.text);
  const filePath = "path" in action.effect ? action.effect.path : undefined;
  const response = outcome.command
    ? { stdout: text, stderr: "", interrupted: false }
    : { filePath, success: true, content: text };
  const { block, context } = await (outcome.isError
    ? runCallHooks(agent, run, "PostToolUseFailure", call, action, { error: text })
    : runCallHooks(agent, run, "PostToolUse", call, action, { tool_response: response }));
  if (block) showObjection(agent, `A hook found fault with ${call.name} ${oneLine(action.target, 100)}`, block);
  // A formatter may have mended what the language server found, as by adding an import.
  const news = outcome.diagnostics ? ((await action.recheck?.(run.signal)) ?? []) : [];
  return (
    (news.length > 0 ? `\n\nAfter the user's hooks:\n${news.join("\n")}` : "") +
    (context ? `\n\nThe user's hook adds:\n${context}` : "") +
    (block ? `\n\nThe user's hook found fault with this:\n${block}` : "")
  );
}

/** Otherwise the model would seem to change course for no reason. */
function showObjection({ journal, redact }: Agent, what: string, reason: string): void {
  journal.emit({ type: "warning", text: `${redact(what)}: ${excerptFault(reason)}` });
}

function runEventHooks(
  agent: Agent,
  run: Run,
  event: ClaudeEvent,
  payload: Firing[1],
  ...subjects: string[]
): Promise<HookAnswer> {
  const hooks = agent.hooks
    .list()
    .filter((hook) => hook.event === event && (subjects.length === 0 || matchesHook(hook, subjects)));
  return fire(
    agent,
    run,
    hooks.map((hook) => [hook, payload]),
  );
}

const started = new WeakSet<Agent>();

/** Once each time that a session is opened. */
export async function runStartHooks(agent: Agent, run: Run): Promise<void> {
  const { depth, name } = agent.role;
  if ((depth > 0 && name === undefined) || started.has(agent)) return;
  started.add(agent);
  const source = agent.journal.state.ledger.lastPrompt ? "resume" : agent.hooks.afterClear ? "clear" : "startup";
  // Here a cleared session is a new one, with none of the variables that a start-up hook has set.
  const subjects = name ? [name] : source === "clear" ? [source, "startup"] : [source];
  const event = depth === 0 ? "SessionStart" : "SubagentStart";
  const { context, block } = await runEventHooks(agent, run, event, { source }, ...subjects);
  if (block) agent.journal.emit({ type: "warning", text: `A ${event} hook failed: ${block}` });
  if (context) updateNotice(agent, START_TOPIC, `The user's hook says, at the start of the session:\n${context}`);
}

/** For a session that has run. Nothing that they say can matter any longer. */
export async function runCloseHooks(agent: Agent): Promise<void> {
  const run = newRun(new AbortController().signal, undefined);
  if (started.has(agent)) await runEventHooks(agent, run, "SessionEnd", { reason: "other" }, "other").catch(() => {});
}

/** Runs them around `compact`. They cannot refuse, since the next request would not fit. */
export async function withCompactHooks(
  agent: Agent,
  signal: AbortSignal,
  trigger: "auto" | "manual",
  compact: () => Promise<void>,
): Promise<void> {
  if (agent.role.depth > 0) return compact();
  const { state } = agent.journal;
  const [run, before] = [newRun(signal, undefined), state.conversation.pinned.summaries];
  await runEventHooks(agent, run, "PreCompact", { trigger }, trigger);
  await compact();
  const { summaries, notices } = state.conversation.pinned;
  if (summaries === before) return;
  const compact_summary = summaries.map(({ text }) => text).join("\n\n");
  await runEventHooks(agent, run, "PostCompact", { trigger, compact_summary }, trigger);
  const { context } = await runEventHooks(agent, run, "SessionStart", { source: "compact" }, "compact");
  // What was said at the start has been kept.
  const isNew = context && !notices.get(START_TOPIC)?.text.includes(context);
  updateNotice(agent, "compact-hook", isNew ? `The user's hook says, after compaction:\n${context}` : "");
}

export function reportAsyncHooks(agent: Agent): void {
  if (agent.role.depth > 0) return;
  for (const text of agent.hooks.late.splice(0))
    addNotice(agent, "async-hook", `The user's hook, which ran in the background, says:\n${text}`);
}

export const runPromptHooks = async (agent: Agent, run: Run, prompt: string): Promise<HookAnswer> =>
  agent.role.depth === 0 ? runEventHooks(agent, run, "UserPromptSubmit", { prompt }) : {};

/** The question does not wait for these. */
export function notifyHooks(agent: Agent, run: Run, { tool, question }: Pending): void {
  const message = question ? "agent has a question" : `agent needs your permission to use ${tool}`;
  const type = question ? "agent_needs_input" : "permission_prompt";
  runEventHooks(agent, run, "Notification", { message, notification_type: type }, type).catch(() => {});
}

export function notifyIdleHooks(agent: Agent): void {
  const payload = { message: "agent is waiting for your input", notification_type: "idle_prompt" };
  const run = newRun(new AbortController().signal, undefined);
  runEventHooks(agent, run, "Notification", payload, "idle_prompt").catch(() => {});
}

/** Lets the hooks send an answer back. Says whether they did. */
export async function refusesStop(agent: Agent, run: Run): Promise<boolean> {
  const { role, journal } = agent;
  if (role.depth > 0 && role.name === undefined) return false;
  // A reviewer can mend nothing that such a hook objects to.
  if (journal.options.review) return false;
  const { conversation, ledger } = journal.state;
  // The count is in the journal, so that a resume does not start it afresh.
  const [prompt, count] = conversation.pinned.notices.get(STOP_TOPIC)?.digest?.split(" ") ?? [];
  const refused = prompt === String(ledger.lastPrompt?.seq) ? Number(count) : 0;
  const payload = { stop_hook_active: refused > 0, last_assistant_message: agent.redact(conversation.answer) };
  const event = role.depth === 0 ? "Stop" : "SubagentStop";
  const { block, context, stop } = await runEventHooks(agent, run, event, payload, ...(role.name ? [role.name] : []));
  // It is stopping already.
  if (stop) run.stoppedByHook = undefined;
  if (run.signal.aborted) return true;
  const reason = block ?? context;
  if (stop || reason === undefined) return false;
  if (refused >= MAX_REFUSED_STOPS) {
    const text = `A ${event} hook has refused the answer ${refused} times, so the run ends without its consent: ${reason}`;
    journal.emit({ type: "warning", text });
    return false;
  }
  showObjection(agent, `A ${event} hook sent the model back`, reason);
  addNotice(
    agent,
    STOP_TOPIC,
    `The user's hook does not let you stop yet:\n${reason}`,
    `${ledger.lastPrompt?.seq} ${refused + 1}`,
  );
  return true;
}
