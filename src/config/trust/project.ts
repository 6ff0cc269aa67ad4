import path from "node:path";
import { sha256 } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { type Locations, userSettingsFile } from "../home.ts";
import { addPermissions } from "../importers/claude-permissions.ts";
import { type ImportedFile, importProjectFiles } from "../importers/files.ts";
import { findOutsideImports } from "../importers/path-imports.ts";
import { readMcpFile, serversIn } from "../servers.ts";
import { type Layer, readLayer } from "../settings/layer.ts";
import { describeSettings } from "./enables.ts";

export interface TrustRequest {
  /** Of the meaning of all that needs trust. Comments and layout do not count. */
  digest: string;
  /** One line for each thing that trust would enable, in full and safe to print. */
  enables: string[];
}

export interface Project {
  /** The settings that can do no harm, and so always hold. */
  open: Layer;
  /** The rest. A new setting lands here, and needs trust, unless it is named as harmless. */
  gated: Layer;
  /** Absent when nothing needs trust. */
  request?: TrustRequest;
  /** What needs trust in this agent's own files. Trust that was given to that alone still holds for it. */
  own: { layer: Layer; digest: string };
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
  const {
    deny: alsoDenied,
    ask: alsoAsked,
    ...imported
  } = combine(files, importing ? findOutsideImports(locations) : []);
  const open: Layer = { deny, ask, notes, notify, languageServers, ...closes };
  open.editorMode = editorMode ?? files.findLast((each) => each.layer.editorMode)?.layer.editorMode;
  addPermissions(open, { deny: alsoDenied, ask: alsoAsked });

  const disabled = files.flatMap(({ disabledServers = [] }) => disabledServers);
  const shared = Object.entries(serversIn(mcp)).filter(([name]) => !disabled.includes(name));
  const mcpServers = { ...imported.mcpServers, ...gated.mcpServers, ...Object.fromEntries(shared) };
  const all = { ...imported, ...gated, mcpServers };
  addPermissions(all, { allow: imported.allow, addedDirs: imported.addedDirs });
  const enables = describeSettings(all);
  // With nothing imported, the digest is the one that earlier releases stored.
  const { commandRules, ...others } = imported;
  // By their place in the workspace, so that trust holds in a copy of it too.
  const commands = Object.entries(commandRules ?? {}).map(([file, rules]) => [path.relative(workspace, file), rules]);
  const extra = {
    ...others,
    ...(commands.length > 0 && { commands: Object.fromEntries(commands) }),
    ...(disabled.length > 0 && { disabled }),
  };
  const meaning = { settings: gated, mcp, ...(Object.keys(extra).length > 0 && { imported: extra }) };
  const request = enables.length ? { digest: sha256(canonical(meaning)), enables } : undefined;
  const own = {
    layer: { ...gated, mcpServers: { ...gated.mcpServers, ...serversIn(mcp) } },
    digest: sha256(canonical({ settings: gated, mcp })),
  };
  return { open, gated: all, request, own, warnings };
}

/** Several files as one layer, in which a key with nothing in it is absent. */
function combine(files: ImportedFile[], outsideImports: string[]): Layer {
  const layers = files.map(({ layer }) => layer);
  const hooksOff = files.findLast(({ disablesHooks }) => disablesHooks !== undefined)?.disablesHooks;
  const claudeHooks = hooksOff ? [] : layers.flatMap((layer) => layer.claudeHooks ?? []);
  const statusLine = hooksOff ? undefined : layers.findLast((layer) => layer.statusLine)?.statusLine;
  const servers = layers.flatMap((layer) => Object.entries(layer.mcpServers ?? {}));
  const variables = layers.flatMap((layer) => Object.entries(layer.env ?? {}));
  const commands = layers.flatMap((layer) => Object.entries(layer.commandRules ?? {}));
  const combined: Layer = {
    ...(variables.length > 0 && { env: Object.fromEntries(variables) }),
    ...(commands.length > 0 && { commandRules: Object.fromEntries(commands) }),
    ...(claudeHooks.length > 0 && { claudeHooks }),
    ...(statusLine && { statusLine }),
    ...(servers.length > 0 && { mcpServers: Object.fromEntries(servers) }),
    ...(outsideImports.length > 0 && { outsideImports }),
  };
  for (const layer of layers.toReversed()) addPermissions(combined, layer);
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
