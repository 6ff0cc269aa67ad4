// Each importer is a pure function from one file's content to our settings.
import { errorMessage, UsageError } from "../../core/errors.ts";
import { EFFORTS, withoutWindowSuffix } from "../../core/model.ts";
import { isObject } from "../../lib/json.ts";
import { type Field, items, members, remark } from "../json.ts";
import { readFields, serversIn } from "../servers.ts";
import { EDITOR_MODES, type Layer } from "../settings/layer.ts";
import { choice, flag, table, text } from "../settings/readers.ts";
import { folded, nearMiss } from "../settings/spelling.ts";
import { importHooks } from "./claude-hooks.ts";
import { addPermissions, importPermissions } from "./claude-permissions.ts";
import { importSandbox } from "./claude-sandbox.ts";
import { importVariables } from "./variables.ts";

/** What one file of another agent's means here. */
export interface Imported {
  layer: Layer;
  /** What it holds that is not honoured. `agent doctor` lists these. */
  ignored: string[];
  /** The faults that could leave someone less protected than they think. Every start shows these. */
  warnings: string[];
  /** It switches off the hooks of its own level and those below. */
  disablesHooks?: boolean;
  /** The servers of `.mcp.json` that it switches off. */
  disabledServers?: string[];
}

export type ImportedFile = Imported & { file: string };

/** What to do about the keys that people are likeliest to miss. */
const INSTEAD = new Map([
  ["model", 'Set "model" in this agent\'s settings.'],
  ["effortlevel", 'Set "effort" in this agent\'s settings.'],
  ["alwaysthinkingenabled", 'Set "effort" in this agent\'s settings.'],
  ["extraknownmarketplaces", "Install its plugins with Claude Code, and they are read where they lie."],
  ["enableallprojectmcpservers", '"agent trust" enables the servers.'],
  ["enabledmcpjsonservers", '"agent trust" enables the servers.'],
  ["approvalpolicy", 'Set "mode" in this agent\'s settings.'],
  ["sandboxmode", 'Set "mode" in this agent\'s settings.'],
]);

/** A fault in one of these leaves nobody less protected. */
const HARMLESS = ["language", "outputstyle", "attribution", "enabledplugins", "worktree", "sandbox"];

const CLAUDE_MODEL = /^(opus|sonnet|haiku|fable|claude-[\w.-]+)(\[1m\])?$/i;

const notHonoured = (key: string): string => `is not honoured. ${INSTEAD.get(folded(key)) ?? ""}`.trim();

/** Claude Code's settings.json. `anchor` is what a leading slash in its rules stands for. */
export function importClaudeSettings(root: Field, anchor: string, isUsers = false): Imported {
  const found: Imported = { layer: {}, ignored: [], warnings: root.source.warnings };
  const { layer, ignored, warnings } = found;
  for (const [written, field] of members(root)) {
    const key = folded(written);
    if (key === "$schema" || field.node.type === "null" || field.node.children?.length === 0) continue;
    try {
      if (key === "permissions") addPermissions(layer, importPermissions(field, anchor, ignored));
      else if (key === "hooks")
        layer.claudeHooks = [...(layer.claudeHooks ?? []), ...importHooks(field, anchor, ignored)];
      else if (key === "env") Object.assign(layer, importVariables(field, ignored));
      else if (key === "statusline") Object.assign(layer, importStatusLine(field, ignored));
      // A project's choice would override that of a user who has another provider.
      else if (key === "model" && isUsers && CLAUDE_MODEL.test(field.node.value))
        layer.model = withoutWindowSuffix(field.node.value);
      else if (key === "effortlevel" && isUsers && EFFORTS.includes(field.node.value)) layer.effort = field.node.value;
      else if (key === "editormode" && EDITOR_MODES.includes(field.node.value)) layer.editorMode = field.node.value;
      else if (key === "language") layer.language = text(field);
      else if (key === "outputstyle") layer.outputStyle = text(field);
      else if (key === "attribution") layer.attribution = { ...layer.attribution, ...readAttribution(field) };
      else if (key === "includecoauthoredby" && field.node.value === false)
        layer.attribution = { commit: "", pr: "", ...layer.attribution };
      else if (key === "automemoryenabled" && (isUsers || field.node.value === false))
        layer.claudeMemory = { ...layer.claudeMemory, enabled: flag(field) };
      else if (key === "automemorydirectory" && isUsers)
        layer.claudeMemory = { ...layer.claudeMemory, folder: text(field) };
      else if (key === "worktree") Object.assign(layer, importWorktree(field, ignored));
      else if (key === "sandbox") Object.assign(layer, importSandbox(field, anchor, ignored));
      else if (key === "enabledplugins") layer.enabledPlugins = table(flag)(field);
      else if (key === "disableallhooks") found.disablesHooks = field.node.value === true;
      else if (key === "disabledmcpjsonservers") found.disabledServers = items(field).map(({ node }) => node.value);
      else if (nearMiss(written, ["permissions", "deny"]))
        warnings.push(remark(field, 'is ignored. Rules belong in "permissions", under "allow", "ask" and "deny".'));
      else ignored.push(remark(field, notHonoured(written)));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      (HARMLESS.includes(key) ? ignored : warnings).push(`${errorMessage(error)} Until then it is ignored.`);
    }
  }
  if (layer.claudeHooks?.length === 0) delete layer.claudeHooks;
  return found;
}

/** An empty text says that there is to be none. */
const readAttribution = (block: Field): Layer["attribution"] =>
  Object.fromEntries(
    Object.entries(readFields(block)).filter(([key, value]) => /^(commit|pr)$/.test(key) && typeof value === "string"),
  );

function importWorktree(block: Field, ignored: string[]): Pick<Layer, "worktreeFromHead"> {
  const layer: Pick<Layer, "worktreeFromHead"> = {};
  for (const [key, field] of members(block)) {
    if (folded(key) === "baseref") layer.worktreeFromHead = choice(["fresh", "head"])(field) === "head";
    else ignored.push(remark(field, "is not honoured."));
  }
  return layer;
}

function importStatusLine(block: Field, ignored: string[]): Pick<Layer, "statusLine"> {
  const { command, refreshInterval } =
    block.node.type === "object" ? readFields(block) : ({} as Record<string, unknown>);
  if (typeof command !== "string" || !command.trim()) {
    ignored.push(remark(block, 'is not honoured. Give it a "command".'));
    return {};
  }
  const isTimed = typeof refreshInterval === "number" && refreshInterval >= 1 && refreshInterval <= 86_400;
  return { statusLine: { command, ...(isTimed && { refreshInterval }) } };
}

/** Cursor's mcp.json, whose entries are those of `.mcp.json`. */
export function importCursorServers(root: Field): Imported {
  const { $schema, ...content } = readFields(root);
  const servers = serversIn(content);
  const isEmpty = Object.keys(servers).length === 0 && !isObject(content.mcpServers);
  return withServers(servers, isEmpty ? [`${root.source.file} names no servers under "mcpServers".`] : []);
}

/** The servers in Claude Code's ~/.claude.json: the user's own, and over them those kept for these folders. */
export function importClaudeServers(state: unknown, folders: string[]): Imported {
  const table = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
  const projects = folders.map((folder) => table(table(table(state).projects)[folder]));
  const servers = [table(state), ...projects].flatMap(({ mcpServers }) => Object.entries(table(mcpServers)));
  const disabled = projects.flatMap(({ disabledMcpServers }) => disabledMcpServers ?? []);
  return withServers(Object.fromEntries(servers.filter(([name]) => !disabled.includes(name))), []);
}

/** Codex's config.toml, of which only the servers are taken. */
export function importCodexConfig(file: string, config: Record<string, unknown>): Imported {
  const keys = Object.keys(config);
  const servers = config[keys.find((key) => folded(key) === "mcpservers") ?? ""];
  const ignored = keys.filter((key) => config[key] !== servers || !isObject(servers));
  return withServers(
    Object.fromEntries(
      Object.entries(isObject(servers) ? servers : {}).map(([name, entry]) => [name, fromCodex(entry)]),
    ),
    ignored.map((key) => `${file}: "${key}" ${notHonoured(key)}`),
  );
}

/** Codex names the variables that hold its secrets, where `.mcp.json` writes `${NAME}`. */
function fromCodex(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  const { bearer_token_env_var: token, env_http_headers: fromVariables, http_headers, env_vars, env, ...rest } = entry;
  const headers = {
    ...(isObject(http_headers) && http_headers),
    ...Object.fromEntries(
      Object.entries(isObject(fromVariables) ? fromVariables : {}).map(([header, name]) => [header, `\${${name}}`]),
    ),
    ...(typeof token === "string" && { Authorization: `Bearer \${${token}}` }),
  };
  const passed = [env_vars ?? []].flat().map((each) => (isObject(each) ? each.name : each));
  const variables = { ...Object.fromEntries(passed.map((name) => [name, `\${${name}:-}`])), ...(isObject(env) && env) };
  return {
    ...rest,
    ...(Object.keys(headers).length > 0 && { headers }),
    ...(Object.keys(variables).length > 0 && { env: variables }),
  };
}

const withServers = (mcpServers: Record<string, unknown>, ignored: string[]): Imported => ({
  layer: Object.keys(mcpServers).length > 0 ? { mcpServers } : {},
  ignored,
  warnings: [],
});
