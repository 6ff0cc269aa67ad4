import type { Flags } from "../../core/options.ts";
import type { Finding } from "./doctor-finding.ts";
// `agent doctor --live`: real requests, with the user's key, of the kinds that a run depends on.

import { randomInt, randomUUID } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";
import { readEnvironment } from "../../config/home.ts";
import { errorMessage } from "../../core/errors.ts";
import { type Call, extractCalls, extractText, type Message, type Part } from "../../core/messages.ts";
import { inputTokens, type Model, ModelError, type ModelRequest, type Reply, type Usage } from "../../core/model.ts";
import { formatCost, formatDuration, plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { computeCost } from "../../model/catalogue.ts";
import { resolveOptions } from "../../session/options.ts";
import { modelFor } from "../../session/provider.ts";
import { withoutSecrets } from "../../session/workspace.ts";

/** The last one, `cost`, holds the totals. Scripts read it, hence its snake_case. */
export type LiveFinding = Finding & { id: string; usage?: Usage; cost_usd?: number | null };

type Ask = (request: Partial<ModelRequest> & Pick<ModelRequest, "messages">) => Promise<Reply>;

/** Above the shortest prompt that any provider caches, which has 4,096 tokens. */
const CACHED_TOKENS = 6000;
const LONG_LINES = 300;
/** Room for some thinking and the long write, which takes about 3,000 tokens. */
const MAX_TOKENS = 8000;

const defineTool = (name: string, description: string, argument: string): ModelRequest["tools"][number] => ({
  name,
  description,
  schema: { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] },
});

const toMessages = (text: string, ...parts: Part[]): Message[] => [
  { role: "user", parts: [...parts, { type: "text", text }] },
];

const findCall = ({ blocks }: Reply, name: string): Call | undefined =>
  extractCalls(blocks).find((call) => call.name === name);

const quote = ({ blocks, stop, stopReason, warning }: Reply): string =>
  [stop === "refusal" ? `It refused (${stopReason}).` : `It said "${oneLine(extractText(blocks), 80)}".`, warning]
    .filter(Boolean)
    .join(" ");

/** Makes four requests, or fewer if the first fails. `onStep` hears what is about to be tried. */
export async function checkLive(flags: Flags, onStep: (text: string) => void): Promise<LiveFinding[]> {
  const environment = readEnvironment();
  const { options, settings } = await resolveOptions(flags, environment);
  const { redact } = withoutSecrets(settings, options.workspace, environment);
  const model = modelFor(options, settings);
  const { signal } = new AbortController();
  await model.loadInfo?.(signal);
  const window = (await model.realWindow?.(signal)) ?? model.info.window;
  const { ask, total } = meter(model, Math.min(MAX_TOKENS, model.info.maxOutput, window >> 1), signal);

  const findings: LiveFinding[] = [];
  async function check(id: string, attempt: () => Promise<Finding>): Promise<void> {
    const { status, detail } = await attempt().catch((error: unknown) => ({
      // A model that takes no images can still do the work.
      status: error instanceof ModelError && error.kind === "images" ? ("warning" as const) : ("fault" as const),
      detail: errorMessage(error),
    }));
    findings.push({ id, status, detail: redact(detail) });
  }

  const replies: Reply[] = [];
  onStep(`Trying a tool call with ${model.name}…`);
  await check("tool_call", () => tryToolCall(ask, model.name, Math.min(CACHED_TOKENS, window >> 2), replies));
  await check("caching", async () => judgeCaching(replies[1]));
  for (const [id, what, attempt] of [
    ["image", "an image", tryImage],
    ["long_write", "a long write", tryLongWrite],
  ] as const) {
    if (replies.length) onStep(`Trying ${what}…`);
    await check(id, async () => (replies.length ? attempt(ask) : NOT_TRIED));
  }
  return [...findings, total()];
}

const NOT_TRIED: Finding = { status: "warning", detail: "Not tried: mend the tool call first." };

/** Sends requests, and adds up what they cost, the failed ones too. */
function meter(model: Model, maxTokens: number, signal: AbortSignal): { ask: Ask; total(): LiveFinding } {
  const spent: { usage: Usage; cost?: number }[] = [];
  const usual = {
    purpose: "turn",
    system: "",
    tools: [],
    maxTokens,
    cacheKey: randomUUID(),
  } satisfies Partial<ModelRequest>;
  return {
    async ask(request) {
      // Little thinking keeps the check cheap.
      const effort = model.info.thinking === "none" ? undefined : "low";
      try {
        const reply = await model.complete({ ...usual, effort, ...request }, signal, () => {});
        spent.push(reply);
        return reply;
      } catch (error) {
        if (error instanceof ModelError && error.details.usage) spent.push({ usage: error.details.usage });
        throw error;
      }
    },
    total() {
      const sum = (kind: keyof Usage): number => spent.reduce((tokens, { usage }) => tokens + usage[kind], 0);
      const usage = {
        input: sum("input"),
        output: sum("output"),
        cache_read: sum("cache_read"),
        cache_write: sum("cache_write"),
      };
      const costs = spent.map((one) => one.cost ?? computeCost(one.usage, model.info));
      const usd = costs.includes(null)
        ? null
        : Number(costs.reduce((all: number, cost) => all + (cost ?? 0), 0).toFixed(8));
      const tokens = `${inputTokens(usage).toLocaleString("en")} tokens in and ${usage.output.toLocaleString("en")} out`;
      const price = usd === null ? "Unknown, since the model has no known price" : formatCost(usd);
      return {
        id: "cost",
        status: "ok",
        detail: `${price}: ${plural(spent.length, "request")}, ${tokens}`,
        usage,
        cost_usd: usd,
      };
    },
  };
}

/** A call and its result, which also tests that the provider takes its own ids and reasoning back. */
async function tryToolCall(ask: Ask, model: string, tokens: number, replies: Reply[]): Promise<Finding> {
  // The first line is new each time, so that a hit can come only from this check.
  const filler = Array.from(
    { length: Math.ceil(tokens / 12) },
    (_, n) => `Line ${n} only makes this prompt long enough to cache.`,
  );
  const system = [`This is connection test ${randomUUID()}.`, ...filler].join("\n");
  const request = { system, tools: [defineTool("look_up", "Gives the number of a ticket.", "title")] };
  const messages = toMessages('Call look_up with the title "printer". Then answer with the number that it gives.');
  const first = await ask({ ...request, messages });
  replies.push(first);
  const call = findCall(first, "look_up");
  if (!call || call.fault) {
    return {
      status: "fault",
      detail: `The model made no sound call. ${call?.fault ?? quote(first)} Choose a model that supports tools.`,
    };
  }
  const number = String(randomInt(100_000, 1_000_000));
  const calls = extractCalls(first.blocks);
  // Some servers give calls no ids, or the same ones.
  for (const [at, one] of calls.entries()) Object.assign(one, { providerId: one.id || undefined, id: `call_${at}` });
  const results = new Map(calls.map(({ id }) => [id, { text: `The number is ${number}.` }]));
  const second = await ask({
    ...request,
    messages: [...messages, { role: "assistant", model, blocks: first.blocks, results }],
  });
  replies.push(second);
  if (extractText(second.blocks).replace(/\D/g, "").includes(number))
    return { status: "ok", detail: "called a tool, and used its result" };
  return {
    status: "warning",
    detail: `The model called the tool, but did not use its result. ${quote(second)} Try a stronger model.`,
  };
}

function judgeCaching(second: Reply | undefined): Finding {
  if (!second) return NOT_TRIED;
  const [cached, all] = [second.usage.cache_read, inputTokens(second.usage)].map((count) => count.toLocaleString("en"));
  if (second.usage.cache_read) return { status: "ok", detail: `${cached} of ${all} tokens came from the cache` };
  const detail = `None of ${all} tokens came from a cache, so each step may be charged in full. Some providers miss now and then: try again.`;
  return { status: "warning", detail };
}

const COLOURS = { red: [220, 0, 0], green: [0, 170, 0], blue: [0, 0, 220], yellow: [255, 230, 0] };

async function tryImage(ask: Ask): Promise<Finding> {
  const [colour = "", rgb = []] = Object.entries(COLOURS)[randomInt(Object.keys(COLOURS).length)] ?? [];
  const image: Part = { type: "image", mediaType: "image/png", data: drawSquare(rgb).toString("base64") };
  const reply = await ask({ messages: toMessages("What colour is this image? Answer with one English word.", image) });
  if (extractText(reply.blocks).toLowerCase().includes(colour))
    return { status: "ok", detail: `saw that an image is ${colour}` };
  return {
    status: "warning",
    detail: `The model did not see that an image is ${colour}. ${quote(reply)} For screenshots, choose another.`,
  };
}

/** A PNG of one colour. */
function drawSquare(rgb: number[], side = 224): Buffer {
  const toBytes = (value: number): Buffer => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type: string, data: Buffer): Buffer => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([toBytes(data.length), body, toBytes(crc32(body))]);
  };
  const row = Buffer.concat([Buffer.of(0), Buffer.alloc(side * 3, Buffer.from(rgb))]);
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([toBytes(side), toBytes(side), Buffer.of(8, 2, 0, 0, 0)])),
    chunk("IDAT", deflateSync(Buffer.alloc(row.length * side, row))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** Nothing is written: the call is only looked at. */
async function tryLongWrite(ask: Ask): Promise<Finding> {
  const began = Date.now();
  const reply = await ask({
    tools: [defineTool("write", "Saves a text.", "content")],
    messages: toMessages(
      `Call write once, with ${LONG_LINES} lines from "This is line 1 of the test." to "This is line ${LONG_LINES} of the test." Write out every line.`,
    ),
  });
  const call = findCall(reply, "write");
  if (!call) return { status: "warning", detail: `The model made no call. ${quote(reply)} Try a stronger model.` };
  if (call.fault)
    return {
      status: reply.stop === "end" ? "fault" : "warning",
      detail: `The call did not arrive whole. ${reply.warning ?? call.fault}`,
    };
  const lines = String(call.input.content).trim().split("\n").length;
  const summary = `${plural(lines, "line")} in one call, in ${formatDuration(Date.now() - began)}`;
  if (lines >= LONG_LINES * 0.9) return { status: "ok", detail: summary };
  return { status: "warning", detail: `The model wrote only ${summary}, so this proves little. Try a stronger model.` };
}
