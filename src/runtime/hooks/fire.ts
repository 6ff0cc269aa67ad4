// Runs the hooks that an event has set off, whatever their types.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type ClaudeHook, hookText } from "../../config/importers/claude-hooks.ts";
import { abridge } from "../../lib/text/fit.ts";
import type { Agent, Run } from "../agent.ts";
import { nameHook, runCommandHook } from "./command.ts";
import { CLAUDE_MODES, combineAnswers, type HookAnswer } from "./protocol.ts";

/** A hook, with what it is told beyond the fields that every event has. */
export type Firing = [ClaudeHook, Record<string, unknown>];

/** Claude Code's own limit. */
const MAX_SAID_BYTES = 10_000;

/** Most hooks are over before anyone could read that they run. */
const SLOW_MS = 1000;

/** Side by side, as in Claude Code, and once where several files name the same command. */
export async function fire(agent: Agent, run: Run, firings: Firing[]): Promise<HookAnswer> {
  if (firings.length === 0) return {};
  const distinct = new Map(
    firings.map(([hook, payload]) => {
      const plugin = "command" in hook && hook.variables;
      return [JSON.stringify([hookText(hook), plugin, payload]), { hook, payload }];
    }),
  );
  const answers = await Promise.all(
    [...distinct.values()].map(({ hook, payload }) => {
      if (hook.once) agent.hooks.spent.add(hook);
      const running = runHook(agent, run, hook, payload);
      if (!hook.async) return running;
      running.then(
        ({ context, block }) => agent.hooks.late.push(...[context, block].flatMap((text) => text ?? [])),
        () => {},
      );
      return {};
    }),
  );
  const answer = combineAnswers(answers);
  run.stoppedByHook ??= answer.stop;
  return answer;
}

/** Otherwise the wait would look like a slow tool or model. Gives what to call when the hook has ended. */
function noticeIfSlow({ journal, redact }: Agent, hook: ClaudeHook, id: string): () => void {
  const { event, async, message } = hook;
  if (async || event === "Notification") return () => {};
  let isShown = false;
  const emit = (running: boolean): void =>
    journal.emit({ type: "hook", id, event, command: nameHook(redact(hookText(hook))), message, running });
  const timer = setTimeout(() => {
    isShown = true;
    emit(true);
  }, SLOW_MS);
  return () => (isShown ? emit(false) : clearTimeout(timer));
}

async function runByType(
  agent: Agent,
  { signal }: Run,
  hook: ClaudeHook,
  input: object,
  id: string,
): Promise<HookAnswer> {
  if ("command" in hook) return runCommandHook(agent, signal, hook, input, id);
  if ("prompt" in hook) return (await import("./prompt.ts")).runPromptHook(agent, signal, hook, input);
  return (await import("./server.ts")).runServerHook(agent, signal, hook, input, id);
}

async function runHook(agent: Agent, run: Run, hook: ClaudeHook, payload: Firing[1]): Promise<HookAnswer> {
  const { journal, role } = agent;
  const { cwd, mode } = journal.options;
  const input = {
    session_id: agent.hooks.session,
    transcript_path: (await import("./transcript.ts")).updateTranscript(journal),
    cwd,
    permission_mode: CLAUDE_MODES[mode],
    hook_event_name: hook.event,
    ...(role.depth > 0 && { agent_id: journal.id, agent_type: role.name }),
    ...payload,
  };
  const id = `hook-${randomUUID()}`;
  const endNotice = noticeIfSlow(agent, hook, id);
  const { updatedInput, message, ...answer } = await runByType(agent, run, hook, input, id).finally(endNotice);
  if (message) journal.emit({ type: "warning", text: agent.redact(message) });
  // What runs must be what the journal and the model say was called.
  const given = JSON.parse(JSON.stringify(payload.tool_input ?? {}));
  if (updatedInput && !hook.async && !isDeepStrictEqual({ ...given, ...updatedInput }, given))
    answer.block ??= `Make the call again, with these arguments: ${JSON.stringify(updatedInput)}`;
  const bound = (text: string | undefined): string | undefined =>
    text && abridge(agent.redact(text), MAX_SAID_BYTES, "the hook, which said too much");
  return { ...answer, block: bound(answer.block), context: bound(answer.context), reason: bound(answer.reason) };
}
