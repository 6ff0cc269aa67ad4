import type Anthropic from "@anthropic-ai/sdk";
import type { Block } from "../../core/messages.ts";
import { ModelError, type Stop } from "../../core/model.ts";
import { isObject } from "../../lib/json.ts";
import { addArguments, addBlock, type Draft, grow, refuse } from "../draft.ts";
import { DONE } from "../events.ts";
import { listResults } from "./search.ts";

/** Any other reason counts as a refusal. */
const STOPS = new Map<Anthropic.StopReason, Stop>([
  ["end_turn", "end"],
  ["tool_use", "end"],
  ["stop_sequence", "end"],
  ["max_tokens", "cut"],
  ["model_context_window_exceeded", "full"],
  ["pause_turn", "pause"],
]);

/** A refusal of these categories is not billed if it comes before any output. */
const FREE_REFUSALS: Anthropic.RefusalStopDetails["category"][] = [null, "cyber", "cryptanalysis", "general_harms"];

/** After these the reply is not whole, so it is asked for again. */
const FAILURES = new Map<Anthropic.Beta.BetaStopReason | undefined, string>([
  ["schema_enforcement_failed", "The provider could not make the reply fit its schema."],
  ["server_timeout", "The provider ran out of time before the reply was whole."],
]);

type Ending = Anthropic.RawMessageDeltaEvent["delta"];

export async function readReply(
  events: AsyncIterable<Anthropic.RawMessageStreamEvent | typeof DONE>,
  draft: Draft,
): Promise<void> {
  const byIndex = new Map<number, Block | undefined>();
  let ending: Ending | undefined;
  for await (const event of events) {
    if (event === DONE) continue;
    switch (event.type) {
      case "message_start":
        addUsage(draft, event.message?.usage);
        break;
      case "content_block_start":
        byIndex.set(event.index, startBlock(draft, event.content_block));
        break;
      case "content_block_delta":
        addDelta(draft, byIndex.get(event.index), event.delta);
        break;
      case "message_delta":
        if (event.delta.stop_reason) ending = event.delta;
        addUsage(draft, event.usage);
        break;
      case "message_stop":
        return ending && endReply(draft, ending);
    }
  }
}

function endReply(draft: Draft, { stop_reason: reason, stop_details: details }: Ending): void {
  const failure = FAILURES.get(reason ?? undefined);
  if (failure) throw new ModelError("transient", failure);
  draft.stop = STOPS.get(reason ?? "refusal");
  if (draft.stop) return;
  const { category = null, explanation } = details ?? {};
  refuse(draft, [category ?? reason, explanation].filter(Boolean).join(": "));
  if (reason === "refusal" && !draft.blocks.length && FREE_REFUSALS.includes(category)) draft.cost = 0;
}

type Start = Anthropic.RawContentBlockStartEvent["content_block"];

function startBlock(draft: Draft, start: Start): Block | undefined {
  const block = toBlock(start);
  grow(draft, JSON.stringify(start).length);
  if (block) addBlock(draft, block);
  if (block?.type === "call") draft.onDelta({ kind: "call", text: block.name });
  if (block?.type === "text" && block.text) draft.onDelta({ kind: "text", text: block.text });
  return block;
}

function toBlock(start: Start): Block | undefined {
  switch (start.type) {
    case "text":
      return { type: "text", text: start.text ?? "" };
    case "thinking":
      return { type: "thinking", text: start.thinking ?? "", signature: start.signature ?? "" };
    case "redacted_thinking":
      return { type: "redacted_thinking", data: start.data };
    case "web_search_tool_result":
      return { type: "text", text: listResults(start) };
    case "tool_use":
      return {
        type: "call",
        id: start.id ?? "",
        name: start.name ?? "",
        input: isObject(start.input) ? start.input : {},
      };
    default:
      return undefined;
  }
}

function addDelta(draft: Draft, block: Block | undefined, delta: Anthropic.RawContentBlockDelta): void {
  if (delta.type === "text_delta" && block?.type === "text") {
    grow(draft, delta.text.length);
    block.text += delta.text;
    draft.onDelta({ kind: "text", text: delta.text });
  } else if (delta.type === "thinking_delta" && block?.type === "thinking") {
    grow(draft, delta.thinking.length);
    block.text += delta.thinking;
    draft.onDelta({ kind: "thinking", text: delta.thinking });
  } else if (delta.type === "signature_delta" && block?.type === "thinking") {
    grow(draft, delta.signature?.length ?? 0);
    block.signature += delta.signature ?? "";
  } else if (delta.type === "input_json_delta" && block?.type === "call") {
    addArguments(draft, block, delta.partial_json);
  }
}

/** The counts are cumulative, and a later event may leave some out. */
function addUsage(draft: Draft, usage: Anthropic.Usage | Anthropic.MessageDeltaUsage | undefined): void {
  const known = draft.usage;
  draft.usage = {
    input: usage?.input_tokens ?? known?.input,
    output: usage?.output_tokens ?? known?.output,
    cache_read: usage?.cache_read_input_tokens ?? known?.cache_read,
    cache_write: usage?.cache_creation_input_tokens ?? known?.cache_write,
  };
}
