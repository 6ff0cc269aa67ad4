// A scripted model that speaks the Messages API over HTTP on loopback, and is as strict as the real one.
import http from "node:http";
import { onTestFinished } from "vitest";
import { flatten, problemWith, signatureFor, wasteIn } from "./wire.ts";

export const say = (text) => ({ text });
export const use = (name, input) => ({ calls: [{ name, input }] });
export const useAll = (...pairs) => ({ calls: pairs.map(([name, input]) => ({ name, input })) });
export const bash = (command, more = {}) => use("bash", { command, ...more });

/** For a reply's `hold`. */
export function deferred() {
  const settlers = [];
  return { promise: new Promise((resolve) => settlers.push(resolve)), resolve: () => settlers[0]() };
}

const textIn = (content) =>
  typeof content === "string" ? content : content.map((part) => part.text ?? textIn(part.content ?? [])).join("\n");

function describeRequest(raw, headers) {
  const body = JSON.parse(raw);
  const newest = body.messages.at(-1).content;
  const results = newest
    .filter((block) => block.type === "tool_result")
    .map((block) => ({ id: block.tool_use_id, text: textIn(block.content), isError: block.is_error === true }));
  const step = body.messages.filter(({ role }) => role === "assistant").length;
  return { raw, body, headers, step, text: textIn(newest), results, result: results[0], at: Date.now() };
}

let serial = 0;

function* eventsOf(reply, request) {
  const usage = { input_tokens: Math.ceil(request.raw.length / 4), output_tokens: 1, ...reply.usage };
  yield ["message_start", { message: { id: "msg", role: "assistant", content: [], ...(!reply.noUsage && { usage }) } }];
  const chunks = (text) => text.match(/.{1,64}/gsu) ?? [];
  const blocks = [];
  if (reply.thinking !== undefined) {
    const signed = { type: "signature_delta", signature: signatureFor(flatten(request.body)) };
    blocks.push([{ type: "thinking", thinking: "" }, [{ type: "thinking_delta", thinking: reply.thinking }, signed]]);
  }
  for (const block of reply.serverBlocks ?? []) blocks.push([block, []]);
  if (reply.text !== undefined) {
    blocks.push([{ type: "text", text: "" }, chunks(reply.text).map((text) => ({ type: "text_delta", text }))]);
  }
  for (const call of reply.calls ?? []) {
    const id = call.id ?? `toolu_${String(++serial).padStart(24, "0")}`;
    const pieces = chunks(call.json ?? JSON.stringify(call.input));
    const deltas = pieces.map((piece) => ({ type: "input_json_delta", partial_json: piece }));
    blocks.push([{ type: "tool_use", id, name: call.name, input: {} }, deltas]);
  }
  for (const [index, [start, deltas]] of blocks.entries()) {
    yield ["content_block_start", { index, content_block: start }];
    for (const delta of deltas) yield ["content_block_delta", { index, delta }];
    yield ["content_block_stop", { index }];
  }
}

async function respond(response, reply, request) {
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    const error = { type: "api_error", message: reply.message ?? "scripted" };
    return response.end(reply.body ?? JSON.stringify({ type: "error", error }));
  }
  response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
  const send = (type, data) =>
    new Promise((sent) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`, sent));
  for (const [type, data] of eventsOf(reply, request)) await send(type, data);
  await reply.hold;
  if (reply.breaks === "stall") return;
  if (reply.breaks === "cut") return response.destroy();
  if (reply.breaks === "error") await send("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  if (!reply.breaks) {
    const usage = reply.noUsage ? undefined : { output_tokens: reply.usage?.output_tokens ?? 10 };
    await send("message_delta", {
      delta: { stop_reason: reply.stop ?? (reply.calls ? "tool_use" : "end_turn"), stop_details: reply.details },
      usage,
    });
    await send("message_stop", {});
  }
  response.end();
}

/** A server that has refused a request may since be sent less than it could use. */
export const hasRefused = (script, n) =>
  Array.isArray(script) && script.slice(0, n).some((reply) => reply.status === 400);

/**
 * `script` is a list of replies or a function of (request, n); an item of the list may be such a function too.
 * A reply has `text`, `thinking`, `calls`, `stop` and `usage`; or an HTTP `status`. `hold` is a promise that keeps
 * its stream open, and `breaks` (`cut`, `early`, `stall`, `error`) ends the stream badly.
 */
export async function serveModel(script) {
  const requests = [];
  const problems = [];
  const server = http.createServer(async (incoming, response) => {
    // The port may have been another test's, whose client is still trying it.
    if (incoming.method !== "POST" || !incoming.url.includes("/v1/messages")) return respond(response, { status: 404 });
    try {
      const request = describeRequest(Buffer.concat(await incoming.toArray()).toString(), incoming.headers);
      const n = requests.push(request) - 1;
      const problem = problemWith(request.body) ?? (hasRefused(script, n) ? undefined : wasteIn(request.body));
      const entry = Array.isArray(script) ? script[n] : script;
      if (problem || !entry) throw new Error(problem ?? `request ${n + 1} is not in the script`);
      await respond(response, typeof entry === "function" ? await entry(request, n) : entry, request);
    } catch (error) {
      if (error.code === "ECONNRESET") return;
      problems.push(error.message);
      await respond(response, { status: 400, message: error.message });
    }
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, requests, problems, close };
}

/** The same, for one test, which fails if any request was malformed or unexpected. */
export async function scriptedModel(script) {
  const model = await serveModel(script);
  onTestFinished(() => {
    model.close();
    if (model.problems.length) throw new Error(`The model refused a request: ${model.problems.join("; ")}`);
  });
  return model;
}
