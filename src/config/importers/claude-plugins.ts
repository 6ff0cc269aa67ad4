// The plugins that Claude Code has installed. The user chose them, so what they hold needs no trust.
import fs from "node:fs";
import path from "node:path";
import { errorMessage, UsageError } from "../../core/errors.ts";
import { isObject } from "../../lib/json.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { shellWord } from "../../lib/text/format.ts";
import { claudeHome, type Locations } from "../home.ts";
import { buildTree, type Field, members, readJsonTree } from "../json.ts";
import { findMainCheckout } from "../main-checkout.ts";
import { readFields, readMcpFile, serversIn } from "../servers.ts";
import type { Plugin } from "../settings/layer.ts";
import { fillVariables, importFrontMatter, listCommandFiles, listSkillFiles } from "./claude-front-matter.ts";
import { type ClaudeHook, importHooks } from "./claude-hooks.ts";
import type { ImportedFile } from "./formats.ts";

type Fields = Record<string, unknown>;

/** The parts of a plugin that have no counterpart here: the manifest's key, the usual file, and what to know. */
const NOT_HONOURED: [key: string, file: string | undefined, advice: string][] = [
  ["lspServers", ".lsp.json", " Those for TypeScript, Python, Go and Rust are found without a plugin."],
  ["userConfig", undefined, " A server that needs those values can be added with agent mcp add."],
  ["workflows", "workflows", ""],
  ["monitors", "monitors", ""],
  ["channels", undefined, ""],
  ["settings", "settings.json", ""],
];

async function readObject(file: string): Promise<Fields> {
  const root = await readJsonTree(file);
  return root ? readFields(root) : {};
}

const objectsIn = (value: unknown): Fields[] => [value].flat().filter(isObject);
const textsIn = (value: unknown): string[] => [value].flat().filter((item) => typeof item === "string");

/** One entry for each of at least one `name@marketplace`. A broken plugin costs only itself. */
export function importPlugins(locations: Locations, ids: string[]): Promise<ImportedFile[]> {
  const folder = path.join(claudeHome(locations), "plugins");
  const list = path.join(folder, "installed_plugins.json");
  const installed = readObject(list);
  return Promise.all(
    ids.map(async (id) => {
      try {
        const { plugins } = await installed;
        const root = chooseInstall(objectsIn(isObject(plugins) && plugins[id]), locations);
        if (root) return await importPlugin(id, root, folder);
        const missing = `The plugin ${id} is not installed for this project. Run "claude plugin install ${shellWord(id)}".`;
        return { file: list, layer: {}, ignored: [missing], warnings: [] };
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        return { file: list, layer: {}, ignored: [], warnings: [`The plugin ${id} is not used. ${error.message}`] };
      }
    }),
  );
}

/** The copy that was installed for this project, or else the one for all projects. */
function chooseInstall(installs: Fields[], { workspace, cwd }: Locations): string | undefined {
  const places = [workspace, cwd, findMainCheckout(workspace)];
  const present = installs.filter(({ installPath }) => typeof installPath === "string" && fs.existsSync(installPath));
  const chosen =
    present.find(({ projectPath }) => typeof projectPath === "string" && places.includes(realPath(projectPath))) ??
    present.find(({ projectPath }) => projectPath === undefined);
  return chosen && realPath(String(chosen.installPath));
}

/** A plugin with no manifest of its own is described by its marketplace. */
async function readManifest(id: string, root: string, folder: string): Promise<{ file: string; manifest: Fields }> {
  const own = path.join(root, ".claude-plugin/plugin.json");
  if (fs.existsSync(own)) return { file: own, manifest: await readObject(own) };
  const [name, marketplace = ""] = id.split("@");
  const [known] = objectsIn((await readObject(path.join(folder, "known_marketplaces.json")))[marketplace]);
  const [place = path.join(folder, "marketplaces", marketplace)] = textsIn(known?.installLocation);
  const file = path.join(place, ".claude-plugin/marketplace.json");
  return { file, manifest: objectsIn((await readObject(file)).plugins).find((entry) => entry.name === name) ?? {} };
}

async function importPlugin(id: string, root: string, folder: string): Promise<ImportedFile> {
  const { file, manifest } = await readManifest(id, root, folder);
  const [ignored, warnings]: [string[], string[]] = [[], []];
  const data = path.join(folder, "data", id.replace(/[^\w-]/g, "-"));
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data };

  const named = (key: string): string[] =>
    textsIn(manifest[key]).flatMap((name) => {
      const place = path.resolve(root, name);
      if (isInside(root, place) && fs.existsSync(place)) return [place];
      ignored.push(`${file}: "${key}" has ${name}, which is not in the plugin's folder.`);
      return [];
    });
  const orUsual = (key: string, usual: string): string[] => (manifest[key] ? named(key) : [path.join(root, usual)]);
  const andUsual = (key: string, usual: string): string[] => [...new Set([path.join(root, usual), ...named(key)])];
  // Plugins that share their marketplace's whole folder each name their own skills.
  const isShared = /^\.\/?$/.test(String(manifest.source));
  const isOneSkill = fs.existsSync(path.join(root, "SKILL.md")) && !fs.existsSync(path.join(root, "skills"));
  const plugin: Plugin = {
    name: (textsIn(manifest.name)[0]?.trim() || id.replace(/@.*/s, "")).replace(/[\s/]/g, "-"),
    root,
    variables,
    skills: isOneSkill ? [root] : (isShared ? orUsual : andUsual)("skills", "skills"),
    commands: orUsual("commands", "commands"),
    agents: orUsual("agents", "agents"),
    outputStyles: orUsual("outputStyles", "output-styles"),
  };

  const documents = [
    ...plugin.commands.flatMap(listCommandFiles),
    ...plugin.skills.flatMap((place) => [path.join(place, "SKILL.md"), ...listSkillFiles(place)]),
  ];
  const headers = await importFrontMatter(documents, { anchor: ".", variables });
  ignored.push(...(headers?.ignored ?? []));
  warnings.push(...(headers?.warnings ?? []));

  const inlineHooks = objectsIn(manifest.hooks).map((block) => buildTree(file, Buffer.from(JSON.stringify(block))));
  const hookFiles = await Promise.all([...andUsual("hooks", "hooks/hooks.json").map(readJsonTree), ...inlineHooks]);
  const hooks = hookFiles.flatMap((tree) => (tree ? readHooks(tree, ignored, warnings) : []));
  const claudeHooks = [...hooks, ...(headers?.layer.claudeHooks ?? [])].map((hook) => withVariables(hook, variables));

  const serverFiles = await Promise.all(andUsual("mcpServers", ".mcp.json").map((each) => readMcpFile(each, warnings)));
  const servers = [...serverFiles, ...objectsIn(manifest.mcpServers)].flatMap((each) =>
    Object.entries(serversIn(each)),
  );
  const mcpServers = Object.fromEntries(
    servers.map(([name, entry]) => [`plugin:${plugin.name}:${name}`, fillServer(entry, variables)]),
  );

  for (const [key, usual, advice] of NOT_HONOURED)
    if (manifest[key] || (usual && fs.existsSync(path.join(root, usual))))
      ignored.push(`${root}: the plugin's "${key}" is not honoured.${advice}`);
  return { file: root, layer: { ...headers?.layer, plugin, claudeHooks, mcpServers }, ignored, warnings };
}

function readHooks(tree: Field, ignored: string[], warnings: string[]): ClaudeHook[] {
  try {
    const [, block = tree] = members(tree).find(([key]) => key === "hooks") ?? [];
    return importHooks(block, ".", ignored);
  } catch (error) {
    warnings.push(`${errorMessage(error)} The plugin's hooks are not run.`);
    return [];
  } finally {
    warnings.push(...tree.source.warnings);
  }
}

/** A plain path is also written in, for a command that has it in single quotes. Any other is left to the shell. */
function withVariables(hook: ClaudeHook, variables: Record<string, string>): ClaudeHook {
  if (!("command" in hook)) return hook;
  const plain = Object.entries(variables).filter(([, value]) => shellWord(value) === value);
  return { ...hook, command: fillVariables(hook.command, Object.fromEntries(plain)), variables };
}

function fillServer(entry: unknown, variables: Record<string, string>): unknown {
  const filled = JSON.parse(JSON.stringify(entry), (_key, value) =>
    typeof value === "string" ? fillVariables(value, variables) : value,
  );
  return isObject(filled) && filled.command
    ? { ...filled, env: { ...variables, ...objectsIn(filled.env)[0] } }
    : filled;
}
