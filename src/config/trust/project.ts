import path from "node:path";
import { sha256 } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { type Locations, userSettingsFile } from "../home.ts";
import { addPermissions } from "../importers/claude-permissions.ts";
import { importProjectFiles } from "../importers/files.ts";
import type { ImportedFile } from "../importers/formats.ts";
import { findOutsideImports, findOutsideLinks } from "../importers/path-imports.ts";
import { readMcpFile, serversIn } from "../servers.ts";
import { type Layer, lastIn, readLayer } from "../settings/layer.ts";
import { describeSettings } from "./enables.ts";

export interface TrustRequest {
  /** Of the meaning of all that needs trust. Comments and layout do not count. */
  digest: string;
  /** One line for each thing that trust would enable, in full and safe to print. */
  enables: string[];
}

interface Trustable {
  layer: Layer;
  digest: string;
}

export interface Project {
  /** The settings that can do no harm, and so always hold. */
  open: Layer;
  /** The rest. A new setting lands here, and needs trust, unless it is named as harmless. */
  gated: Layer;
  /** Absent when nothing needs trust. */
  request?: TrustRequest;
  /** The parts of `gated` that earlier releases read, the widest first. Trust that was given to one still holds for it. */
  listNarrower(): Trustable[];
  warnings: string[];
}

/** Whether the user lets other agents' files be read. */
export const readsOtherAgents = async (agentHome: string): Promise<boolean> =>
  (await readLayer(userSettingsFile(agentHome))).layer.otherAgents ?? true;

/** What a workspace's own files ask for. */
export async function readProject(locations: Locations, readsImports?: boolean): Promise<Project> {
  const { workspace, agentHome } = locations;
  const [file, usersFile] = [path.join(workspace, ".agent", "config.json"), userSettingsFile(agentHome)];
  const isUsers = realPath(file) === realPath(usersFile);
  const { layer, warnings } = isUsers ? { layer: {}, warnings: [] as string[] } : await readLayer(file);
  const { deny, ask, notes, notify, editorMode, languageServers, projects, otherAgents, ...gated }: Layer = layer;
  const misplaced = (key: string): number =>
    warnings.push(`${file}: "${key}" is ignored here. Move it to ${usersFile}.`);
  if (projects) misplaced("projects");
  // It would lift the user's own deny rules.
  if (otherAgents !== undefined) misplaced("other_agents");
  // It erases in every project, so only the user's own file may set it.
  if (gated.memory?.retentionDays !== undefined) {
    misplaced("memory.retention_days");
    delete gated.memory.retentionDays;
    if (Object.keys(gated.memory).length === 0) delete gated.memory;
  }

  // Closing the registries can do no harm.
  const closes = gated.sandbox?.registries === false ? { sandbox: { registries: false } } : {};
  if (closes.sandbox) delete gated.sandbox?.registries;

  const mcp = await readMcpFile(path.join(workspace, ".mcp.json"), warnings);

  const importing = readsImports ?? (await readsOtherAgents(agentHome));
  const files = importing ? await importProjectFiles(locations) : [];
  warnings.push(...files.flatMap((each) => each.warnings));
  const outsideImports = importing ? findOutsideImports(locations) : [];
  const outsideLinks = importing ? findOutsideLinks(locations) : [];
  const open: Layer = { ...combineHarmless(files), notes, notify, languageServers, ...closes };
  open.editorMode = editorMode ?? open.editorMode;
  addPermissions(open, { deny, ask });
  for (const { layer } of files.toReversed()) addPermissions(open, { deny: layer.deny, ask: layer.ask });

  function joinWith(read: ImportedFile[], outside: string[], narrow = (layer: Layer): Layer => layer): Trustable {
    const taken = narrow(combineGated(read, outside));
    const disabled = read.flatMap(({ disabledServers = [] }) => disabledServers);
    const shared = Object.entries(serversIn(mcp)).filter(([name]) => !disabled.includes(name));
    const mcpServers = { ...taken.mcpServers, ...gated.mcpServers, ...Object.fromEntries(shared) };
    const layer = { ...taken, ...gated, mcpServers, ...joinSandboxes([taken, gated]) };
    addPermissions(layer, { allow: taken.allow, addedDirs: taken.addedDirs });
    const { commandRules, ...others } = taken;
    // By their place in the workspace, so that trust holds in a copy of it too.
    const commands = Object.entries(commandRules ?? {}).map(([file, rules]) => [path.relative(workspace, file), rules]);
    const extra = {
      ...others,
      ...(commands.length > 0 && { commands: Object.fromEntries(commands) }),
      ...(disabled.length > 0 && { disabled }),
    };
    // With nothing imported, the digest is the one that the first release stored.
    const meaning = { settings: gated, mcp, ...(Object.keys(extra).length > 0 && { imported: extra }) };
    return { layer, digest: sha256(canonical(meaning)) };
  }

  const all = joinWith(files, [...new Set([...outsideImports, ...outsideLinks])]);
  const enables = describeSettings(all.layer);
  const request = enables.length ? { digest: all.digest, enables } : undefined;
  function listNarrower(): Trustable[] {
    const own = {
      layer: { ...gated, mcpServers: { ...gated.mcpServers, ...serversIn(mcp) } },
      digest: sha256(canonical({ settings: gated, mcp })),
    };
    const inWorkspace = files.filter(({ file }) => isInside(workspace, file));
    return [
      joinWith(files, outsideImports, ({ sandbox, ...rest }) => rest),
      joinWith(inWorkspace, outsideImports, withoutExtras),
      own,
    ];
  }
  return { open, gated: all.layer, request, listNarrower, warnings };
}

function joinSandboxes(layers: Layer[]): Pick<Layer, "sandbox"> {
  const blocks = layers.flatMap(({ sandbox }) => sandbox ?? []);
  const lists = (["writable", "hosts", "excludedCommands"] as const)
    .map((key) => [key, blocks.flatMap((block) => block[key] ?? [])] as const)
    .filter(([, list]) => list.length > 0);
  return blocks.length > 0 ? { sandbox: { ...blocks.at(-1), ...Object.fromEntries(lists) } } : {};
}

/** Without plugins or the sandbox, and with only the hooks that the first release to import hooks would run. */
function withoutExtras({ enabledPlugins, sandbox, claudeHooks = [], ...rest }: Layer): Layer {
  const kept = claudeHooks.filter(
    (hook) =>
      !hook.owner && hook.event !== "PostCompact" && ("command" in hook || ("prompt" in hook && !hook.usesTools)),
  );
  return { ...rest, ...(kept.length > 0 && { claudeHooks: kept }) };
}

function combineHarmless(files: ImportedFile[]): Layer {
  const layers = files.map(({ layer }) => layer);
  const last = lastIn(layers);
  return {
    language: last("language"),
    outputStyle: last("outputStyle"),
    editorMode: last("editorMode"),
    claudeMemory: last("claudeMemory"),
    worktreeFromHead: last("worktreeFromHead"),
    attribution: Object.assign({}, ...layers.map(({ attribution }) => attribution)),
  };
}

/** What needs trust in several files, as one layer in which a key with nothing in it is absent. */
function combineGated(files: ImportedFile[], outsideImports: string[]): Layer {
  const layers = files.map(({ layer }) => layer);
  const hooksOff = files.findLast(({ disablesHooks }) => disablesHooks !== undefined)?.disablesHooks;
  const claudeHooks = hooksOff ? [] : layers.flatMap((layer) => layer.claudeHooks ?? []);
  const statusLine = hooksOff ? undefined : layers.findLast((layer) => layer.statusLine)?.statusLine;
  const servers = layers.flatMap((layer) => Object.entries(layer.mcpServers ?? {}));
  const variables = layers.flatMap((layer) => Object.entries(layer.env ?? {}));
  const commands = layers.flatMap((layer) => Object.entries(layer.commandRules ?? {}));
  const plugins = layers.flatMap((layer) => Object.entries(layer.enabledPlugins ?? {}));
  const combined: Layer = {
    ...(plugins.length > 0 && { enabledPlugins: Object.fromEntries(plugins) }),
    ...(variables.length > 0 && { env: Object.fromEntries(variables) }),
    ...(commands.length > 0 && { commandRules: Object.fromEntries(commands) }),
    ...(claudeHooks.length > 0 && { claudeHooks }),
    ...(statusLine && { statusLine }),
    ...joinSandboxes(layers),
    ...(servers.length > 0 && { mcpServers: Object.fromEntries(servers) }),
    ...(outsideImports.length > 0 && { outsideImports }),
  };
  for (const { allow, addedDirs, mode } of layers.toReversed()) addPermissions(combined, { allow, addedDirs, mode });
  return combined;
}

/** JSON in which the order of keys does not show. */
function canonical(data: unknown): string {
  return JSON.stringify(data, (_key, value: unknown) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}
