import type Anthropic from "@anthropic-ai/sdk";
import type { Block, Part } from "../../core/messages.ts";
import type { Effort, ModelRequest, ToolDefinition } from "../../core/model.ts";
import { memoize } from "../../lib/async.ts";
import type { Target } from "../adapter.ts";
import { chooseEffort } from "../catalogue.ts";
import { type Answer, type Turn, toTurns } from "../history.ts";
import { encodeBody, toItem, wellFormed } from "../json.ts";
import { SEARCH_TOOL } from "./search.ts";

type Body = Anthropic.MessageCreateParamsStreaming;

interface WireTurn {
  role: Turn["role"];
  content: Anthropic.ContentBlockParam[];
}

/** Some gateways refuse a field that they do not know. */
export const REFUSALS = { eagerInput: /eager_input_streaming/ };

type Refused = ReadonlySet<keyof typeof REFUSALS>;

const CALL_ID = /^[\w-]{1,64}$/;
const CACHE = { cache_control: { type: "ephemeral" } } as const;
/** Tools whose arguments are a few lines at most. */
const SHORT_INPUT = new Set(["read", "grep", "glob", "job", "skill", "ask_user", "retract", "remember", "web_fetch"]);
const MIN_THINKING = 1024;
/** Tokens of thinking, for a model that takes a budget in place of an effort. */
const BUDGETS: Record<Effort, number> = { none: 0, low: 2000, medium: 8000, high: 16_000, xhigh: 24_000, max: 32_000 };

/** The body, as JSON. Most of it was sent in the request before, and is not encoded again. */
export function encodeRequest(request: ModelRequest, model: Target, refused: Refused = new Set()): Buffer {
  // Thinking is bound to the tools that were on offer, so a request without them leaves it out.
  const own = { model: model.name, ids: CALL_ID };
  const reader = { model: request.tools.length ? model.name : undefined, ids: CALL_ID, own };
  const turns = toTurns(request.messages, reader);
  // The end of this request and of the one before: the cache looks back only 20 blocks, and a step can add more.
  const messages = turns.map((turn, at) =>
    at === turns.length - 1 || at === turns.length - 3 ? toItem(withBreakpoint(wireTurn(turn))) : turnBytes(turn),
  );
  return encodeBody(preamble(request, model, refused), "messages", messages);
}

const turnBytes = memoize((turn: Turn): Buffer => toItem(wireTurn(turn)));

function preamble(request: ModelRequest, model: Target, refused: Refused): Omit<Body, "messages"> {
  const { system, tools } = request;
  // Without this the API holds an argument back until it is whole, and a long write looks like a stall.
  const streaming = ({ name }: ToolDefinition): object =>
    refused.has("eagerInput") || SHORT_INPUT.has(name) ? {} : { eager_input_streaming: true };
  return {
    model: model.id,
    max_tokens: request.maxTokens,
    stream: true,
    ...thinkingFor(model, request),
    system: system.trim() ? [{ type: "text", text: wellFormed(system), ...CACHE }] : undefined,
    tools: tools.length ? tools.map((tool) => ({ ...wireTool(tool), ...streaming(tool) })) : undefined,
    ...(request.searchesWeb && { tools: [SEARCH_TOOL] }),
  };
}

const wireTool = memoize(
  ({ name, description, schema }: ToolDefinition): Anthropic.Tool =>
    wellFormed({ name, description, input_schema: { ...schema, type: "object" } }),
);

function thinkingFor({ info }: Target, request: ModelRequest): Pick<Body, "thinking" | "output_config"> {
  if (info.thinking === "none") return {};
  if (info.thinking === "budget") {
    const budget = Math.min(BUDGETS[request.effort ?? "high"], Math.floor(request.maxTokens / 2));
    return budget < MIN_THINKING ? {} : { thinking: { type: "enabled", budget_tokens: budget } };
  }
  const effort = chooseEffort(info, request.effort);
  if (effort === "none") return { thinking: { type: "disabled" } };
  return { thinking: { type: "adaptive", display: "summarized" }, output_config: effort && { effort } };
}

function wireTurn(turn: Turn): WireTurn {
  if (turn.role === "assistant") return { role: turn.role, content: turn.blocks.map(wireBlock) };
  return { role: turn.role, content: [...turn.answers.map(wireAnswer), ...turn.parts.map(wirePart)] };
}

function wirePart(part: Part): Anthropic.TextBlockParam | Anthropic.ImageBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  return { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } };
}

function wireBlock(block: Block): Anthropic.ContentBlockParam {
  switch (block.type) {
    case "text":
      return wirePart(block);
    case "call":
      return { type: "tool_use", id: block.id, name: block.name, input: block.input };
    case "thinking":
      return { type: "thinking", thinking: block.text, signature: block.signature };
    case "redacted_thinking":
      return { type: "redacted_thinking", data: block.data };
  }
}

function wireAnswer({ id, parts, isError }: Answer): Anthropic.ToolResultBlockParam {
  return { type: "tool_result", tool_use_id: id, content: parts.map(wirePart), ...(isError && { is_error: true }) };
}

function withBreakpoint(turn: WireTurn): WireTurn {
  Object.assign(turn.content.at(-1) ?? {}, CACHE);
  return turn;
}
