// The rules by which the Messages API refuses a request.
import { createHash } from "node:crypto";

const unmarked = ({ cache_control: _, ...block }) => block;

/** A request in the order that the prompt cache reads it. */
export const flatten = ({ tools = [], system = [], messages }) => [
  ...tools.map(unmarked),
  ...system.map(unmarked),
  ...messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...unmarked(block) }))),
];

/** Thinking is bound to everything before it, other thinking aside. */
export const signatureFor = (blocks) =>
  createHash("md5")
    .update(JSON.stringify(blocks.filter(({ type }) => type !== "thinking")))
    .digest("hex");

function* everything(value) {
  yield value;
  if (value && typeof value === "object") for (const pair of Object.entries(value).flat()) yield* everything(pair);
}

const idsOf = (message, type) =>
  (message?.content ?? []).filter((block) => block.type === type).map((block) => block.id ?? block.tool_use_id);

function blockProblem(block) {
  if (block.type === "text" && !block.text.trim()) return "blank text";
  if (block.type.endsWith("thinking") && block.cache_control) return "a cache mark on thinking";
  if (block.type === "image" && !/^(iVBOR|\/9j\/|R0lGO|UklGR)/.test(block.source.data)) return "not an image";
  if (block.type === "tool_result") return block.content.map(blockProblem).find(Boolean);
  if (block.type !== "tool_use") return undefined;
  if (![block.id, block.name].every((word) => NAME.test(word))) return "bad call id or name";
  return block.input?.constructor === Object ? undefined : "call input is not an object";
}

function messageProblem(message, at, messages) {
  if (message.role !== (at % 2 ? "assistant" : "user")) return "roles do not alternate";
  if (message.content.length === 0) return "empty message";
  if (message.content.at(-1).type === "thinking") return "a reply ends in thinking";
  const asked = idsOf(messages[at - 1], "tool_use");
  const leading = message.content.slice(0, asked.length).map((block) => block.tool_use_id);
  if (`${leading}` !== `${asked}` || idsOf(message, "tool_result").length !== asked.length)
    return "calls and results differ";
  return message.content.map(blockProblem).find(Boolean);
}

const NAME = /^[\w-]{1,128}$/;

/** From Anthropic's documents, and on purpose not from our catalogue. */
const THINKING_REFUSED = {
  adaptive: /claude-\w+-4[-.][015]\b/,
  enabled: /claude-\w+-(4[-.][78]|5)/,
  disabled: /claude-(fable|(opus|sonnet)-5[-.][56])/,
};
export const outputLimitOf = (model = "") => (/claude-\w+-4[-.]5/.test(model) ? 64_000 : 128_000);

/** `images` are in base64. Only a PNG's size is read. */
export function imagesProblem(images) {
  const sideOf = (data) => {
    const header = Buffer.from(data.slice(0, 32), "base64");
    return data.startsWith("iVBOR") ? Math.max(header.readUInt32BE(16), header.readUInt32BE(20)) : 0;
  };
  if (images.length > 100) return "too many images";
  if (images.some((data) => data.length > 5 * 1024 ** 2)) return "an image is over 5 MB";
  if (images.reduce((sum, data) => sum + data.length, 0) > 32e6) return "the images are over the request's 32 MB";
  const longest = images.length > 20 ? 2000 : 8000;
  return images.some((data) => sideOf(data) > longest) ? `an image has a side over ${longest} pixels` : undefined;
}

function optionsProblem({ model, max_tokens, thinking, tools = [], ...rest }) {
  if (max_tokens > outputLimitOf(model)) return "max_tokens is over the model's limit";
  if (THINKING_REFUSED[thinking?.type]?.test(model)) return `the model has no ${thinking.type} thinking`;
  if (thinking?.budget_tokens < 1024) return "thinking budget under 1024";
  if (["temperature", "top_p", "top_k"].some((name) => name in rest)) return "a sampling parameter";
  if (new Set(tools.map(({ name }) => name)).size < tools.length) return "tool names repeat";
  const isSound = ({ name, input_schema: schema }) =>
    NAME.test(name) && schema.type === "object" && !["anyOf", "oneOf", "allOf"].some((word) => word in schema);
  return tools.every((tool) => tool.type === "web_search_20250305" || isSound(tool))
    ? undefined
    : "bad tool name or schema";
}

/** What the API takes, but at a price. */
export function wasteIn({ tools = [], messages }) {
  if (!messages.at(-1).content.at(-1).cache_control) return "the request's end has no cache mark";
  const isShort = ({ name }) => /^(read|grep|glob|job|skill|ask_user|retract|remember|web_fetch)$/.test(name);
  return tools.every((tool) => tool.eager_input_streaming || !tool.input_schema || isShort(tool))
    ? undefined
    : "a tool's arguments would be held back";
}

export function problemWith(body) {
  const values = [...everything(body)];
  if (values.some((value) => typeof value === "string" && !value.isWellFormed())) return "lone surrogate";
  if (values.filter((value) => value === "cache_control").length > 4) return "too many cache breakpoints";
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1) return "bad max_tokens";
  if (body.thinking?.budget_tokens >= body.max_tokens) return "thinking budget over max_tokens";
  if (body.messages.at(-1)?.role !== "user") return "does not end with the user";
  const ids = body.messages.flatMap((message) => idsOf(message, "tool_use"));
  if (new Set(ids).size < ids.length) return "call ids repeat";
  const blocks = flatten(body);
  if (
    blocks.some(({ type, signature }, at) => type === "thinking" && signature !== signatureFor(blocks.slice(0, at)))
  ) {
    return "thinking is bound to a different conversation";
  }
  const images = values.flatMap((value) => (value?.type === "image" && value.source?.data) || []);
  return body.messages.map(messageProblem).find(Boolean) ?? optionsProblem(body) ?? imagesProblem(images);
}
