// Runs Claude Code's hooks of type `http` and `mcp_tool`, which a server answers.
import { type HttpHook, hookText, type McpHook } from "../../config/importers/claude-hooks.ts";
import { errorCode, errorMessage } from "../../core/errors.ts";
import { withDeadline } from "../../lib/async.ts";
import { fetchDirect } from "../../lib/http/transport.ts";
import { isObject, jsonFields } from "../../lib/json.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { serverNames, toolNames } from "../../tools/mcp/names.ts";
import type { Agent } from "../agent.ts";
import { timeLeftMs } from "../budget.ts";
import { type HookAnswer, readHookAnswer } from "./protocol.ts";

export function runServerHook(
  agent: Agent,
  stop: AbortSignal,
  hook: HttpHook | McpHook,
  input: object,
  id: string,
): Promise<HookAnswer> {
  const { journal, redact } = agent;
  return withDeadline(stop, Math.min(hook.timeout * 1000, timeLeftMs(journal)), async (signal) => {
    try {
      const stdout = await ("url" in hook ? post(agent, signal, hook, input) : call(agent, signal, hook, input, id));
      return readHookAnswer(hook.event, { exit: 0, stdout, stderr: "" });
    } catch (error) {
      const why = signal.aborted ? "It timed out." : oneLine(errorMessage(error) || `${errorCode(error)}`, 300);
      const text = redact(`The ${hook.event} hook ${hookText(hook)} failed: ${why}`);
      if (!stop.aborted) journal.emit({ type: "warning", text });
      return {};
    }
  });
}

async function post({ workspace }: Agent, signal: AbortSignal, hook: HttpHook, input: object): Promise<string> {
  const { variables } = workspace;
  const fill = (value: string): string =>
    value.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_written, braced: string | undefined, bare: string) =>
      hook.allowedVariables?.includes(braced ?? bare) ? (variables[braced ?? bare] ?? "") : "",
    );
  const own = Object.entries(hook.headers ?? {}).map(([name, value]) => [name.toLowerCase(), fill(value)]);
  const headers = { "content-type": "application/json", ...Object.fromEntries(own) };
  const body = JSON.stringify(input);
  const response = await fetchDirect(hook.url, { method: "POST", headers, body, signal, variables, sendOnce: true });
  const text = (await response.text()).trim();
  if (!response.ok) throw new Error(`It answered with status ${response.status}.`);
  if (!/^(\{\s*\})?$/.test(text) && Object.keys(jsonFields(text)).length === 0)
    throw new Error("Its answer must be a JSON object, or empty.");
  return text;
}

async function call({ tools }: Agent, signal: AbortSignal, hook: McpHook, input: object, id: string): Promise<string> {
  const server = serverNames(tools.mcp.servers().map((each) => each.id)).get(hook.server);
  const name = server && toolNames(server, [hook.tool]).get(hook.tool);
  if (!name || !tools.mcp.tools().some((tool) => tool.name === name))
    throw new Error('No connected server has that tool. See "agent mcp list".');
  const values = fillIn(hook.input ?? {}, input) as Record<string, unknown>;
  const ask = (): Promise<never> => Promise.reject(new Error("A hook's tool cannot ask a question."));
  const { text, isError } = await tools.mcp.call(name, values, { callId: id, signal, progress() {}, ask });
  if (isError) throw new Error(text);
  return text;
}

/** Puts the event's fields in place of each `${tool_input.file_path}` and the like. */
function fillIn(value: unknown, event: object): unknown {
  if (Array.isArray(value)) return value.map((item) => fillIn(item, event));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fillIn(each, event)]));
  if (typeof value !== "string") return value;
  return value.replace(/\$\{([\w.]+)\}/g, (_written, keys: string) => {
    const found = keys.split(".").reduce<unknown>((from, key) => (isObject(from) ? from[key] : undefined), event);
    return typeof found === "string" ? found : (JSON.stringify(found) ?? "");
  });
}
