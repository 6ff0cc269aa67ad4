import { errorMessage } from "../../core/errors.ts";
import { EFFORTS, type Effort, type ModelInfo, type Price } from "../../core/model.ts";
import { TOOL_LOADINGS, type ToolLoading } from "../../core/options.ts";
import { MODES, type Mode } from "../../core/permissions.ts";
import type { ClaudeHook } from "../importers/claude-hooks.ts";
import { addPermissions, importPermissions } from "../importers/claude-permissions.ts";
import { type Field, invalid, plainValue, readJsonTree, warn } from "../json.ts";
import { whyMissing } from "./misnamed.ts";
import { choice, flag, list, number, object, required, table, text, url } from "./readers.ts";
import { findSlips, parseRule, toolName } from "./rule.ts";

export type HookEvent = "before_tool" | "after_tool" | "end";

export const EDITOR_MODES = ["normal", "vim"] as const;
export type EditorMode = (typeof EDITOR_MODES)[number];

export interface Hook {
  command: string;
  /** Names, which may hold `*`. Absent means every tool. */
  tools?: string[];
  /** Seconds. */
  timeout: number;
}

export interface StatusLineSetting {
  command: string;
  /** Seconds. */
  refreshInterval?: number;
}

export interface ModelOverride {
  window?: number;
  maxOutput?: number;
  thinking?: ModelInfo["thinking"];
  forceCalls?: boolean;
}

export interface WebSearch {
  provider: "searxng" | "brave";
  url: string;
  keyEnv?: string;
}

/** A named provider. For a preset's name, what is left out comes from the preset. */
export interface ProviderEntry {
  api?: "anthropic" | "openai" | "compat";
  baseUrl?: string;
  keyEnv?: string;
  keyCommand?: string;
  headers?: Record<string, string>;
}

/** How much each part counts in a memory's score. */
export type MemoryWeights = Record<"relevance" | "freshness" | "importance" | "fit" | "trust", number>;

export interface MemorySettings {
  enabled: boolean;
  retentionDays?: number;
  weights: MemoryWeights;
  /** `provider/id`. */
  embeddingModel?: string;
}

/** What one settings file says. A key that it leaves out is absent, never undefined. */
export interface Layer {
  model?: string;
  baseUrl?: string;
  mode?: Mode;
  allow?: string[];
  ask?: string[];
  deny?: string[];
  verify?: string[];
  notes?: boolean;
  notify?: boolean;
  askInPlanMode?: boolean;
  editorMode?: EditorMode;
  maxTasks?: number;
  worktree?: { copy?: string[]; setup?: string };
  languageServers?: boolean;
  retries?: number;
  stallTimeout?: number;
  prices?: Record<string, Price>;
  models?: Record<string, ModelOverride>;
  hooks?: Partial<Record<HookEvent, Hook[]>>;
  sandbox?: { writable?: string[]; hosts?: string[]; registries?: boolean; excludedCommands?: string[] };
  webSearch?: WebSearch;
  /** Entries as in `.mcp.json`. They are checked one by one when they start, so a bad one costs only itself. */
  mcpServers?: Record<string, unknown>;
  mcpWait?: number;
  toolLoading?: ToolLoading;
  compactAt?: number;
  providers?: Record<string, ProviderEntry>;
  fallbackModel?: string;
  summaryModel?: string;
  effort?: Effort;
  memory?: Partial<Omit<MemorySettings, "weights"> & { weights: Partial<MemoryWeights> }>;
  /** The user's rules for single workspaces, by path. */
  projects?: Record<string, Pick<Layer, "allow" | "ask" | "deny">>;
  otherAgents?: boolean;
  /** As they were written: a relative one starts at the workspace. */
  addedDirs?: string[];
  /** No key sets the rest: they come from other agents' files. */
  env?: Record<string, string>;
  /** The allow rules of each command, by its file. */
  commandRules?: Record<string, string[]>;
  claudeHooks?: ClaudeHook[];
  statusLine?: StatusLineSetting;
  outsideImports?: string[];
  language?: string;
  outputStyle?: string;
  attribution?: Attribution;
  /** By `name@marketplace`. */
  enabledPlugins?: Record<string, boolean>;
  plugin?: Plugin;
  worktreeFromHead?: boolean;
  claudeMemory?: { enabled?: boolean; folder?: string };
}

/** Gives a key's value in the last layer that sets it. */
export const lastIn =
  (layers: Layer[]) =>
  <Key extends keyof Layer>(key: Key): Layer[Key] | undefined =>
    layers.findLast((layer) => layer[key] !== undefined)?.[key];

/** What commit messages and pull requests end with. Empty for nothing. */
export interface Attribution {
  commit?: string;
  pr?: string;
}

/** A plugin that Claude Code has installed. The lists hold its files, or their folders. */
export interface Plugin {
  name: string;
  root: string;
  /** What `${CLAUDE_PLUGIN_ROOT}` and the like stand for. */
  variables: Record<string, string>;
  skills: string[];
  commands: string[];
  agents: string[];
  outputStyles: string[];
}

const HOOK_TIMEOUT = 60;
const BRAVE_URL = "https://api.search.brave.com/res/v1/web/search";

const count = number("a whole number, 0 or more", Number.isSafeInteger);
const tokens = number("a whole number of tokens, such as 200000", (value) => Number.isSafeInteger(value) && value > 0);
const dollars = number("a number of USD a million tokens, such as 2.5", (value) => value >= 0);
// The upper bound keeps a timer from overflowing, which would make it fire at once.
const seconds = number("a number of seconds, above 0 and at most 86400", (value) => value > 0 && value <= 86_400);

const readKeys = object({
  model: text,
  baseUrl: url,
  mode,
  allow: list(rule),
  ask: list(rule),
  deny: list(rule),
  permissions: (field: Field) => importPermissions(field, ".", field.source.warnings),
  verify: list(text),
  notes: flag,
  notify: flag,
  askInPlanMode: flag,
  editorMode: choice(EDITOR_MODES),
  maxTasks: number("a whole number, 1 or more", (value) => Number.isSafeInteger(value) && value > 0),
  worktree: object({ copy: list(text), setup: text }),
  languageServers: flag,
  retries: count,
  stallTimeout: seconds,
  prices: table(price),
  models: table(
    object({ window: tokens, maxOutput: tokens, thinking: choice(["adaptive", "budget", "none"]), forceCalls: flag }),
  ),
  hooks: object({ before_tool: list(hook), after_tool: list(hook), end: list(hook) }),
  sandbox: object({
    writable: list(text),
    hosts: list((field) => text(field).toLowerCase()),
    registries: flag,
    excludedCommands: list(text),
  }),
  webSearch,
  mcpServers: table(plainValue),
  mcpWait: seconds,
  toolLoading: choice(TOOL_LOADINGS),
  compactAt: tokens,
  providers: table(
    object({
      api: choice(["anthropic", "openai", "compat"]),
      baseUrl: url,
      keyEnv: text,
      keyCommand: text,
      headers: table(text),
    }),
  ),
  fallbackModel: text,
  summaryModel: text,
  effort: choice(EFFORTS),
  memory,
  projects: table(object({ allow: list(rule), ask: list(rule), deny: list(rule) })),
  otherAgents: flag,
});

/** A `permissions` block that was pasted from Claude Code's settings joins the rules. */
export function buildLayer(field: Field): Layer {
  const { permissions = {}, ...layer } = readKeys(field);
  addPermissions(layer, permissions);
  return layer;
}

/** A file that is missing or empty says nothing. */
export async function readLayer(file: string): Promise<{ layer: Layer; warnings: string[] }> {
  const root = await readJsonTree(file);
  if (root) return { layer: buildLayer(root), warnings: root.source.warnings };
  const why = whyMissing(file, ["settings.json", "settings.local.json", "config.jsonc"]);
  return { layer: {}, warnings: why ? [why] : [] };
}

function mode(field: Field): Mode | undefined {
  const chosen = choice(MODES)(field);
  if (chosen !== "full") return chosen;
  warn(field, "is ignored, since full is never taken from a file. Pass --mode full when you want it.");
  return undefined;
}

function rule(field: Field): string {
  const written = text(field);
  for (const slip of findSlips(written)) warn(field, slip);
  try {
    parseRule(written);
    return written;
  } catch (error) {
    throw invalid(field, `cannot be used: ${errorMessage(error)}`);
  }
}

function price(field: Field): Price {
  const given = object({ input: dollars, output: dollars, cache_read: dollars, cache_write: dollars })(field);
  const input = required(field, "input", given.input);
  const output = required(field, "output", given.output);
  return { input, output, cache_read: input / 10, cache_write: input * 1.25, ...given };
}

function hook(field: Field): Hook {
  if (field.node.type === "string") return { command: text(field), timeout: HOOK_TIMEOUT };
  const given = object({ command: text, tools: list(hookTool), timeout: seconds })(field);
  return { command: required(field, "command", given.command), timeout: HOOK_TIMEOUT, ...given };
}

/** `Edit|Write` would match no tool, and a hook that guards would never run. */
function hookTool(field: Field): string {
  const name = text(field);
  if (/^[\w*.-]+$/.test(name)) return toolName(name);
  throw invalid(field, 'must be a list of tool names, such as ["edit", "write", "mcp__*"].');
}

function memory(field: Field): Layer["memory"] {
  if (field.node.type !== "object") return { enabled: flag(field) };
  const weight = number("a number, 0 or more", (value) => value >= 0);
  return object({
    enabled: flag,
    retentionDays: number("a number of days, from 1 to 36500", (value) => value >= 1 && value <= 36_500),
    weights: object({ relevance: weight, freshness: weight, importance: weight, fit: weight, trust: weight }),
    embeddingModel: text,
  })(field);
}

function webSearch(field: Field): WebSearch {
  const given = object({ provider: choice(["searxng", "brave"]), url, keyEnv: text })(field);
  const provider = required(field, "provider", given.provider);
  const usual = provider === "brave" ? BRAVE_URL : undefined;
  return { ...given, provider, url: required(field, "url", given.url ?? usual) };
}
