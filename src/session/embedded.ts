import { readEnvironment } from "../config/home.ts";
import { UsageError } from "../core/errors.ts";
import { openedEvent } from "../core/events.ts";
import type { AgentSession, SessionOptions } from "../core/library.ts";
import type { Answer, ApprovalHandler } from "../core/permissions.ts";
import { unlessAborted } from "../lib/async.ts";
import { checkOptions } from "./check-options.ts";
import { guardListener } from "./listener.ts";
import { findStoredSession, type Opening, openSession } from "./open.ts";

/** A session as a program that embeds the agent sees it. */
export async function openEmbedded(
  given: SessionOptions,
  { review }: Pick<Opening, "review"> = {},
): Promise<AgentSession> {
  const { tools = [], env, onEvent, onApproval, ...flags } = checkOptions(given);
  const environment = readEnvironment(env);
  const customTools = tools.length > 0 ? (await import("../tools/custom.ts")).wrapCustomTools(tools) : [];
  const dir = findStoredSession(flags, environment);
  const session = await openSession({ flags, dir, use: "script", environment, customTools, review });

  // A copy, as JSON, so that a listener can neither change the session's state nor tell it from a printed line.
  const emit: (event: object) => void = guardListener(
    (event) => onEvent?.(JSON.parse(JSON.stringify(event))),
    (text) => emit({ type: "warning", text }),
  );
  emit(openedEvent(session.id));
  if (onEvent) session.subscribe(emit);

  function answer(call: string, given: Answer): void {
    const pending = session.pending().find(({ id }) => id === call);
    if (!pending) throw new UsageError(`The call ${call} is not pending. Take its id from "pending" in the result.`);
    if (pending.question && given.kind === "allow")
      throw new UsageError("The model asked a question. Give the answer as the next run's prompt.");
    session.answer(call, given);
  }

  return {
    id: session.id,
    async run(text, { signal } = {}) {
      if (text !== undefined && typeof text !== "string") throw new UsageError("The prompt must be a string.");
      const prompt = text?.trim() ? { text } : undefined;
      if (!prompt && !session.hasPrompt())
        throw new UsageError('There is no prompt. Give one, as in: session.run("fix the failing test")');
      const result = await session.run(prompt, onApproval && toApprover(onApproval), signal);
      emit(result);
      return structuredClone(result);
    },
    steer: (text) => session.steer({ text }),
    approve: (call) => answer(call, { kind: "allow", scope: "once" }),
    deny: (call, message) => answer(call, { kind: "refuse", message }),
    close: session.close,
  };
}

function toApprover(onApproval: NonNullable<SessionOptions["onApproval"]>): ApprovalHandler {
  return async (pending, signal) => {
    const given = await unlessAborted(Promise.resolve(onApproval(structuredClone(pending))), signal);
    if (typeof given === "string")
      return pending.question ? { kind: "reply", text: given } : { kind: "refuse", message: given };
    // Only `true` allows, so that a handler which forgets to return refuses.
    return given === true ? { kind: "allow", scope: "once" } : { kind: "refuse" };
  };
}
