import path from "node:path";
import type { EntryOf } from "../../core/entries.ts";
import { markUntrusted } from "../../guardrails/untrusted.ts";
import { writeAtomic } from "../../lib/files.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { inRunningOrder, type OpenCall } from "../../state/calls.ts";
import type { Conversation } from "../../state/conversation.ts";
import { boundText } from "../../workspace/commands/output.ts";
import type { Agent, Workspace } from "../agent.ts";

type Unrecorded = Omit<EntryOf<"outcome">, "type" | "call" | "seq" | "at">;

const MAX_INLINE_DATA = 16_000;
const MAX_LISTED_CALLS = 20;
const UNCHANGED = "[Unchanged since you read it above.]";

/** Where a script's result is kept when it is too large for the journal. */
export const dataFile = (workspace: Workspace, call: string): string => path.join(workspace.outputDir, `${call}.json`);

/** Every result passes here, to lose its secrets and its excess length before it is stored or seen. */
export function recordResult(agent: Agent, call: string, { data, ...result }: Unrecorded): undefined {
  const { journal, redact } = agent;
  const open = journal.state.conversation.open.get(call);
  const inner = [...(open?.inner.values() ?? [])];
  const outside = result.outside || inner.some(({ outcome }) => outcome?.outside) || undefined;
  const tool = open && agent.tools.find(open.call.name);
  const whole = redact(result.text) + (result.isError && open && tool?.runsScript ? callsMade(open) : "");

  const repeats =
    tool?.shortensRepeats && !open?.parent ? findEarlierResult(journal.state.conversation, whole, result) : undefined;
  const bounded = repeats
    ? UNCHANGED
    : boundText(
        whole,
        path.join(agent.workspace.outputDir, `${call}.result.txt`),
        open?.parent ? MAX_INLINE_DATA : agent.window.resultBytes(),
      );
  // Removing invisible characters may join the halves of a key.
  const text = outside ? redact(markUntrusted(open?.call.name ?? "", bounded)) : bounded;
  const [summary, diff, diagnostics] = [result.summary, result.diff, result.diagnostics].map(
    (shown) => shown && redact(shown),
  );
  const forScript = open?.parent
    ? keepData(agent, call, result.isError || data === undefined ? whole : data)
    : undefined;
  journal.append({
    type: "outcome",
    call,
    ...result,
    text,
    summary,
    diff,
    diagnostics,
    outside,
    repeats,
    ...forScript,
  });
  return undefined;
}

/** Gives up the calls that have no result yet. */
export function closeOpenCalls(agent: Agent, why: string): void {
  const calls = inRunningOrder(agent.journal.state.conversation.open).filter(({ parent }) => !parent);
  for (const { call, started } of calls) {
    const summary = started ? "not finished" : "not run";
    const canResume = call.name === "delegate" && agent.journal.state.ledger.children.has(call.id);
    const how = canResume ? ` To let it go on, delegate to the same agent with resume "${call.id}".` : "";
    recordResult(agent, call.id, {
      text: `${started ? "Not finished" : "Not run"}: ${why}.${how}`,
      summary,
      isError: true,
    });
  }
}

/** A script that fails has still done what it did, and the model must not do that twice. */
function callsMade({ inner }: OpenCall): string {
  const done = [...inner.values()].filter(({ outcome }) => outcome);
  const lines = done
    .slice(-MAX_LISTED_CALLS)
    .map(
      ({ call, outcome }) =>
        `\n- ${call.name} ${oneLine(JSON.stringify(call.input), 100)}${outcome?.isError ? " (failed)" : ""}`,
    );
  return done.length
    ? `\nThe script had made ${done.length} of its calls by then, and their effects stand:${lines.join("")}`
    : "";
}

/** The entry that still shows, in the context, the very text that this read gave. */
function findEarlierResult(conversation: Conversation, text: string, { seen, images }: Unrecorded): number | undefined {
  if (!seen || images || text.length <= UNCHANGED.length) return undefined;
  if (conversation.seen.get(seen.path) !== seen.hash) return undefined;
  const results = conversation.messages.flatMap((turn) =>
    turn.role === "assistant" ? [...turn.results.values()] : [],
  );
  return results.findLast((result) => result.seen === seen.hash && result.text === text)?.seq;
}

function keepData(
  { redact, workspace }: Pick<Agent, "redact" | "workspace">,
  call: string,
  value: unknown,
): { data: unknown } | undefined {
  const json = JSON.stringify(value, (_, inner: unknown) => (typeof inner === "string" ? redact(inner) : inner));
  if (json.length <= MAX_INLINE_DATA) return { data: JSON.parse(json) };
  writeAtomic(dataFile(workspace, call), json, 0o600);
  return undefined;
}

export const CANCELLED =
  "The user interrupted the request above. Go on with it only if their next message asks for that.";
