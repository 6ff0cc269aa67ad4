import path from "node:path";
import { isObject } from "../../lib/json.ts";
import { shellWord } from "../../lib/text/format.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import { type ClaudeHook, hookText } from "../importers/claude-hooks.ts";
import type { Layer } from "../settings/layer.ts";
import { snakeCase } from "../settings/readers.ts";

export const NOT_SHOWN = "(not shown)";

const SECRET_NAME = /(TOKEN|SECRET|KEY|PASSWORD)$/i;

/** A line for each thing that these settings switch on. Nothing is shortened, since a person decides by it. */
export function describeSettings(layer: Layer): string[] {
  const { allow = [], verify, hooks = {}, sandbox = {}, mcpServers = {}, ...more } = layer;
  const {
    claudeHooks = [],
    outsideImports = [],
    env = {},
    addedDirs = [],
    commandRules = {},
    statusLine,
    enabledPlugins = {},
    ...rest
  } = more;
  return [
    ...allow.map((rule) => `allow without asking: ${rule}`),
    ...(verify ?? []).map((command) => `run to verify an answer: ${command}`),
    ...(verify?.length === 0 ? ["verify: none, in place of your own checks"] : []),
    ...Object.entries(hooks).flatMap(([event, list]) =>
      list.map(({ command, tools }) => `run as ${event} hook${tools ? ` for ${tools.join(", ")}` : ""}: ${command}`),
    ),
    ...claudeHooks.map(describeHook),
    ...(statusLine ? [`run for the status line: ${statusLine.command}`] : []),
    ...Object.entries(commandRules).map(
      ([file, rules]) => `allow when you type /${nameCommand(file)}: ${rules.join(", ")}`,
    ),
    ...Object.entries(enabledPlugins).map(([id, isOn]) => `switch ${isOn ? "on" : "off"} the plugin ${id}`),
    ...addedDirs.map((folder) => `work in this folder too: ${folder}`),
    ...Object.entries(env).map(
      ([name, value]) => `set for commands: ${name}=${SECRET_NAME.test(name) ? NOT_SHOWN : value}`,
    ),
    ...outsideImports.map((file) => `send to the model as instructions: ${file}`),
    ...(sandbox.excludedCommands ?? []).map((pattern) => `run outside the sandbox: ${pattern}`),
    ...(sandbox.writable ?? []).map((folder) => `let sandboxed commands write: ${folder}`),
    ...(sandbox.hosts ?? []).map((host) => `let sandboxed commands reach: ${host}`),
    ...(sandbox.registries ? ["let sandboxed commands reach the package registries"] : []),
    ...describeFields(rest, snakeCase),
    ...Object.entries(mcpServers).map(([name, server]) => `MCP server ${name}: ${describeServer(server)}`),
  ].map(singleLine);
}

function describeHook(hook: ClaudeHook): string {
  const { event, matcher, condition, owner } = hook;
  const when = `${event} hook${owner ? ` of ${owner}` : ""}${matcher ? ` for ${matcher}` : ""}${condition ? `, if ${condition}` : ""}`;
  if ("command" in hook) return `run as ${when}: ${hook.command}`;
  if ("prompt" in hook)
    return `ask ${hook.model ?? "a model"}${hook.usesTools ? ", with tools," : ""} as ${when}: ${hook.prompt}`;
  if ("server" in hook) return `call as ${when}: ${hookText(hook)} ${JSON.stringify(hook.input ?? {})}`;
  const sent = hook.allowedVariables?.map((name) => `, with $${name}`).join("") ?? "";
  return `post each event as ${when}: ${hook.url}${sent}`;
}

/** As it is typed: `commands/git/push.md` is `git:push`. */
function nameCommand(file: string): string {
  const [, nested] = /(?:^|\/)\.claude\/commands\/(.+)\.md$/i.exec(file) ?? [];
  return nested?.replaceAll("/", ":") ?? path.parse(file.replace(/\/SKILL\.md$/, ".md")).name;
}

function describeServer(server: unknown): string {
  if (!isObject(server)) return JSON.stringify(server);
  const { command, args = [], ...rest } = server;
  const words: unknown[] = [command, args].flat();
  if (!words.every((word) => typeof word === "string")) return describeFields(server).join("; ");
  return [`run ${words.map(shellWord).join(" ")}`, ...describeFields(rest)].join("; ");
}

function describeFields(fields: object, label: (key: string) => string = String): string[] {
  return Object.entries(fields)
    .map(([key, value]) => [label(key), typeof value === "string" ? value : JSON.stringify(value)])
    .filter(([, value]) => value !== "{}")
    .map(([key, value]) => `${key}: ${value}`);
}

/** A line break in a command could otherwise pose as another item, or push itself off the screen. */
const singleLine = (line: string): string => escapeControls(line).replaceAll("\n", "␊");
