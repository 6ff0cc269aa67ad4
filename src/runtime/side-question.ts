// Answers a question about the session without adding to its conversation, even while a run goes on.
import { errorMessage, UsageError } from "../core/errors.ts";
import { extractCalls, type Message } from "../core/messages.ts";
import { ModelError } from "../core/model.ts";
import { computeCost } from "../model/catalogue.ts";
import type { Agent } from "./agent.ts";
import { sendAside } from "./request/ask-once.ts";

const TERMS = `<runtime>
The user asks this on the side, and neither it nor your answer stays in the conversation. Call no tool, and do not go on with the task. Answer briefly from what you have seen, and say so if that does not tell.
</runtime>`;

const NO_RESULT = { text: "This call has not ended yet." };

/** A provider refuses a call that has no result. */
function withResults(message: Message): Message {
  if (message.role === "user") return message;
  const results = extractCalls(message.blocks).map(({ id }) => [id, message.results.get(id) ?? NO_RESULT] as const);
  return { ...message, results: new Map(results) };
}

/**
 * The request starts as a turn's does, so the model sees all that it has seen, at the price of cached tokens.
 * It is tried once, since a recorded fault would count as that of the run's own request.
 */
export async function answerSideQuestion(agent: Agent, signal: AbortSignal, question: string): Promise<string> {
  const { journal, settings, redact } = agent;
  const [model, purpose] = [agent.models.current(), "memory" as const];
  const { system = "", tools = [] } = journal.state.ledger.prefix ?? {};
  const messages = journal.state.conversation.messages.map(withResults);
  const after = { tools, messages, effort: journal.options.effort ?? settings.effort, cacheKey: journal.id };
  const prompt = `${TERMS}\n${redact(question)}`;
  const reply = await sendAside(agent, signal, { purpose, model, system, prompt, tokens: 4000, after }).catch(
    (error: unknown) => {
      const usage = error instanceof ModelError ? error.details.usage : undefined;
      if (usage) journal.append({ type: "aside", purpose, text: "", usage, cost: computeCost(usage, model.info) });
      return { problem: redact(errorMessage(error)) };
    },
  );
  if ("problem" in reply) throw new UsageError(`The model could not be asked: ${reply.problem}`);
  journal.append({ type: "aside", purpose, text: reply.text, ...reply.spent });
  return reply.text || "The model gave no answer without its tools. Ask it in a prompt.";
}
