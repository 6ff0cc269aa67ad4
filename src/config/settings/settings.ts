import path from "node:path";
import type { Environment } from "../../core/environment.ts";
import type { Effort, Price } from "../../core/model.ts";
import type { ToolLoading } from "../../core/options.ts";
import type { Mode } from "../../core/permissions.ts";
import { absolute } from "../../lib/paths.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { type Locations, userSettingsFile } from "../home.ts";
import type { ClaudeHook } from "../importers/claude-hooks.ts";
import { importUserFiles } from "../importers/files.ts";
import type { ImportedFile } from "../importers/formats.ts";
import { describeSettings } from "../trust/enables.ts";
import { readProject, type TrustRequest } from "../trust/project.ts";
import { isTrusted } from "../trust/trust.ts";
import {
  type Attribution,
  type EditorMode,
  type Hook,
  type HookEvent,
  type Layer,
  lastIn,
  type MemorySettings,
  type MemoryWeights,
  type ModelOverride,
  type Plugin,
  type ProviderEntry,
  readLayer,
  type StatusLineSetting,
  type WebSearch,
} from "./layer.ts";
import { findSavedRules } from "./saved-rules.ts";

export interface Settings {
  /** Where they were read, and where the variables that they name are looked up. */
  environment: Environment;
  model?: string;
  baseUrl?: string;
  mode?: Mode;
  allow: string[];
  /** What always asks, whatever the mode and the allow rules say. */
  ask: string[];
  deny: string[];
  verify: string[];
  /** Whether notes go to NOTES.md. */
  notes: boolean;
  /** Whether to ring the bell when waiting for a person. */
  notify: boolean;
  /** Whether plan mode, in the terminal, asks about a call that shows no change, where it would refuse. */
  askInPlanMode: boolean;
  editorMode: EditorMode;
  /** How many background tasks run at once. */
  maxTasks: number;
  /** For a task's worktree: patterns of the ignored files to copy into it, and a command that makes it ready. */
  worktree: { copy: string[]; setup?: string };
  /** Whether installed language servers check edits and find symbols. */
  languageServers: boolean;
  retries: number;
  /** Seconds of silence after which a stream counts as broken. */
  stallTimeout: number;
  prices: Record<string, Price>;
  models: Record<string, ModelOverride>;
  hooks: Record<HookEvent, Hook[]>;
  /** `writable` holds absolute paths. Without `registries`, they are open only to an unattended run. */
  sandbox: { writable: string[]; hosts: string[]; registries?: boolean; excludedCommands: string[] };
  webSearch?: WebSearch;
  mcpServers: Record<string, unknown>;
  /** Seconds that a headless run waits for MCP servers to come up. */
  mcpWait: number;
  /** The same for the terminal session. By default a slow server joins at a later step. */
  terminalMcpWait: number;
  toolLoading: ToolLoading;
  /** Tokens of context past which it is compacted, however large the window. */
  compactAt: number;
  providers: Record<string, ProviderEntry>;
  fallbackModel?: string;
  summaryModel?: string;
  effort?: Effort;
  memory: MemorySettings;
  /** Whether the files of other agents are read. */
  otherAgents: boolean;
  claudeHooks: ClaudeHook[];
  statusLine?: StatusLineSetting;
  /** The real files outside the workspace that the project's instructions are trusted to import. */
  outsideImports: string[];
  /** Variables for commands, hooks and servers. The agent itself does not read them. */
  env: Record<string, string>;
  /** More folders to work in, as they were written. */
  addedDirs: string[];
  /** By a command's file, the allow rules that hold from when the user types it until their next prompt. */
  commandRules: Record<string, string[]>;
  language?: string;
  outputStyle?: string;
  attribution: Attribution;
  plugins: Plugin[];
  /** Whether a named worktree's new branch starts at HEAD, and not at the remote's default branch. */
  worktreeFromHead?: boolean;
  /** Whether Claude Code's memory is on, and where it is if the user has moved it. */
  claudeMemory: NonNullable<Layer["claudeMemory"]>;
}

/** The settings that are looked up at each call, so that an open session can take new ones. */
export type Guards = Pick<Settings, "allow" | "ask" | "deny" | "commandRules" | "hooks" | "claudeHooks">;

export interface LoadedSettings {
  settings: Settings;
  /** With `untrusted`, the last of these is the notice about it. */
  warnings: string[];
  /** What was left out for want of trust. */
  untrusted?: TrustRequest;
  /** Whether this agent's own project files hold. They can while those of other agents still wait for trust. */
  trustsOwnFiles: boolean;
  /** Whether the project names checks, trusted or not. */
  hasProjectChecks?: true;
  /** What each plugin that is switched on has brought. */
  pluginFiles?: ImportedFile[];
}

/** The user's settings under the project's. `trustedDigest` stands in for stored trust while it still matches. */
export async function loadSettings(locations: Locations, trustedDigest?: string): Promise<LoadedSettings> {
  const { workspace, agentHome } = locations;
  const user = await readLayer(userSettingsFile(agentHome));
  const otherAgents = user.layer.otherAgents ?? true;
  const imports = otherAgents ? await importUserFiles(locations) : [];
  const { open, gated, request, listNarrower, ...project } = await readProject(locations, otherAgents);
  const saved = findSavedRules(user.layer.projects, locations);
  const trusts = (digest: string): boolean => digest === trustedDigest || isTrusted(agentHome, workspace, digest);
  const trusted = !request || trusts(request.digest);
  const holding = trusted ? gated : listNarrower().find(({ digest }) => trusts(digest))?.layer;
  const layers = [...imports.map(({ layer }) => layer), user.layer, ...saved, open, holding ?? {}];
  const pluginFiles = otherAgents ? await findPlugins(locations, layers) : [];
  const settings = merge([...pluginFiles.map(({ layer }) => layer), ...layers], locations);
  if (imports.some(({ disablesHooks }) => disablesHooks))
    Object.assign(settings, { claudeHooks: [], statusLine: undefined });
  const warnings = [user, ...imports, ...pluginFiles, project].flatMap((each) => each.warnings);
  const hasProjectChecks = gated.verify?.length ? (true as const) : undefined;
  const loaded = { settings, warnings, hasProjectChecks, pluginFiles, trustsOwnFiles: holding !== undefined };
  if (trusted) return loaded;
  const held = describeSettings(holding ?? {});
  const ignored = { ...request, enables: request.enables.filter((line) => !held.includes(line)) };
  return { ...loaded, warnings: [...warnings, notice(ignored)], untrusted: request };
}

async function findPlugins(locations: Locations, layers: Layer[]): Promise<ImportedFile[]> {
  const switches = Object.assign({}, ...layers.map(({ enabledPlugins }) => enabledPlugins));
  const ids = Object.keys(switches).filter((id) => switches[id]);
  return ids.length > 0 ? (await import("../importers/claude-plugins.ts")).importPlugins(locations, ids.sort()) : [];
}

export const defaultSettings = (environment: Environment): Settings => merge([], { ...environment, workspace: "/" });

function merge(
  layers: Layer[],
  { workspace, variables, home, agentHome }: Environment & { workspace: string },
): Settings {
  const last = lastIn(layers);
  const all = <Item>(pick: (layer: Layer) => Item[] | undefined): Item[] => [
    ...new Set(layers.flatMap((layer) => pick(layer) ?? [])),
  ];
  return {
    environment: { variables, home, agentHome },
    model: last("model"),
    baseUrl: last("baseUrl"),
    mode: last("mode"),
    allow: all((layer) => layer.allow),
    ask: all((layer) => layer.ask),
    deny: all((layer) => layer.deny),
    verify: last("verify") ?? [],
    notes: last("notes") ?? true,
    notify: last("notify") ?? true,
    askInPlanMode: last("askInPlanMode") ?? false,
    editorMode: last("editorMode") ?? "normal",
    maxTasks: last("maxTasks") ?? 4,
    worktree: {
      copy: all(({ worktree }) => worktree?.copy),
      setup: layers.findLast(({ worktree }) => worktree?.setup)?.worktree?.setup,
    },
    // Whoever turns them off has the last word.
    languageServers: layers.every((layer) => layer.languageServers !== false),
    retries: last("retries") ?? 8,
    stallTimeout: last("stallTimeout") ?? 300,
    prices: Object.fromEntries(all((layer) => Object.entries(layer.prices ?? {}))),
    models: Object.fromEntries(all((layer) => Object.entries(layer.models ?? {}))),
    hooks: {
      before_tool: all((layer) => layer.hooks?.before_tool),
      after_tool: all((layer) => layer.hooks?.after_tool),
      end: all((layer) => layer.hooks?.end),
    },
    sandbox: {
      excludedCommands: all((layer) => layer.sandbox?.excludedCommands),
      writable: all((layer) =>
        layer.sandbox?.writable?.map((folder) => path.resolve(absolute(workspace, folder, home))),
      ),
      hosts: all((layer) => layer.sandbox?.hosts),
      // Whoever closes them has the last word.
      registries: all(({ sandbox }) => (sandbox?.registries === undefined ? [] : [sandbox.registries])).sort()[0],
    },
    webSearch: last("webSearch"),
    mcpServers: Object.fromEntries(all((layer) => Object.entries(layer.mcpServers ?? {}))),
    mcpWait: last("mcpWait") ?? 10,
    terminalMcpWait: last("mcpWait") ?? 1.5,
    toolLoading: last("toolLoading") ?? "auto",
    compactAt: last("compactAt") ?? 180_000,
    providers: Object.fromEntries(all((layer) => Object.entries(layer.providers ?? {}))),
    fallbackModel: last("fallbackModel"),
    summaryModel: last("summaryModel"),
    effort: last("effort"),
    memory: mergeMemory(layers),
    otherAgents: last("otherAgents") ?? true,
    claudeHooks: all((layer) => layer.claudeHooks),
    statusLine: last("statusLine"),
    outsideImports: all((layer) => layer.outsideImports),
    env: Object.fromEntries(all((layer) => Object.entries(layer.env ?? {}))),
    addedDirs: all((layer) => layer.addedDirs),
    commandRules: Object.fromEntries(all((layer) => Object.entries(layer.commandRules ?? {}))),
    claudeMemory: Object.assign({}, ...layers.map(({ claudeMemory }) => claudeMemory)),
    worktreeFromHead: last("worktreeFromHead"),
    language: last("language"),
    outputStyle: last("outputStyle"),
    attribution: Object.assign({}, ...layers.map(({ attribution }) => attribution)),
    plugins: layers.flatMap(({ plugin }) => plugin ?? []),
  };
}

/** Relevance leads, and importance outweighs freshness, so that an old important fact beats fresh trivia. */
export const MEMORY_WEIGHTS: MemoryWeights = {
  relevance: 0.6,
  freshness: 0.04,
  importance: 0.22,
  fit: 0.07,
  trust: 0.07,
};

function mergeMemory(layers: Layer[]): MemorySettings {
  const given = layers.map((layer) => layer.memory);
  return {
    enabled: true,
    ...Object.assign({}, ...given),
    weights: Object.assign({}, MEMORY_WEIGHTS, ...given.map((memory) => memory?.weights)),
  };
}

function notice({ enables }: TrustRequest): string {
  const sample = oneLine(enables.join("; "), 80);
  return `Project settings that need trust are ignored (${sample}). Run \`agent trust\` to enable them.`;
}
