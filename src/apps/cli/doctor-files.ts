// What `agent doctor` says of the files that a session would read: what was taken from where, and what was not.
import { claudeHome, type Locations } from "../../config/home.ts";
import { findUnreadFiles, importProjectFiles, importUserFiles } from "../../config/importers/files.ts";
import type { ImportedFile } from "../../config/importers/formats.ts";
import { parseRule } from "../../config/settings/rule.ts";
import { loadSettings } from "../../config/settings/settings.ts";
import { describedLength, discoverAgents } from "../../context/agents.ts";
import { findProjectMemory } from "../../context/claude-memory.ts";
import { findInstructions } from "../../context/instructions.ts";
import { discoverSkills, type Skill } from "../../context/skills/skills.ts";
import { describeStyle } from "../../context/style.ts";
import { deniesPath, rulesFor } from "../../guardrails/rules.ts";
import { isSecretFile } from "../../guardrails/secrets/secrets.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { firstFew, formatBytes, plural } from "../../lib/text/format.ts";
import { type Finding, finding } from "./doctor-finding.ts";
import { checkServers } from "./doctor-servers.ts";
import { checkSubfolders } from "./doctor-subfolders.ts";

/** By id. A row with nothing to say of other agents is left out. */
export async function checkFiles(locations: Locations, bundledDir: string): Promise<Record<string, Finding>> {
  const { workspace, cwd } = locations;
  // The row on the settings reports a fault in them.
  const loaded = await loadSettings(locations).catch(() => undefined);
  const { otherAgents = true, outsideImports = [], deny = [], plugins = [] } = loaded?.settings ?? {};
  const denied = rulesFor(deny.map(parseRule), "read");
  const isHidden = (file: string): boolean =>
    isSecretFile(file, locations.home) ||
    denied.some((rule) => deniesPath(rule, [workspace, cwd], locations.home, [file]));
  const search = { ...locations, otherAgents, outsideImports, isHidden, plugins };

  const instructions = findInstructions(search);
  const { skills, skipped } = await discoverSkills(search, bundledDir);
  const agents = await discoverAgents(search);
  const imports = loaded && otherAgents;
  const user = imports ? [...(await importUserFiles(locations)), ...(loaded.pluginFiles ?? [])] : [];
  const project = imports ? await importProjectFiles(locations) : [];
  const memory = loaded && findProjectMemory(loaded.settings, workspace);
  const taken = [
    ...(memory ? [`${memory}: Claude Code's memory of this project`] : []),
    ...user.flatMap((each) => describeImport(each, false)),
    ...project.flatMap((each) => describeImport(each, loaded?.untrusted !== undefined)),
  ];
  const below = await checkSubfolders(search, { instructions, skills, kinds: agents.kinds });
  const switchedOff = project.flatMap(({ disabledServers = [] }) => disabledServers);
  const servers = loaded && (await checkServers(locations, loaded, switchedOff));
  const described = describedLength(agents.kinds);
  const withRules = [...user, ...project].flatMap(({ layer }) => Object.keys(layer.commandRules ?? {}));
  const commandFolders = [claudeHome(locations), `${workspace}/.claude`].flatMap((folder) => [
    realPath(`${folder}/commands`),
    realPath(`${folder}/skills`),
  ]);
  const passedOver = [
    ...[...user, ...project].flatMap((each) => each.ignored),
    ...(otherAgents ? findUnreadFiles(locations) : []),
    ...instructions.ignored,
    ...(loaded ? describeStyle(loaded.settings, locations).warnings : []),
    ...[...skills, ...below.skills].flatMap(({ file, ignored, plugin }) => {
      const isImported = plugin || withRules.includes(file) || commandFolders.some((folder) => isInside(folder, file));
      const fields = ignored.filter((field) => !isImported || !["allowed-tools", "hooks"].includes(field));
      return fields.length ? `${file}: not honoured: ${fields.join(", ")}.` : [];
    }),
    ...skipped.flatMap(({ path, reason, harmless }) => (harmless ? `${path}: ${reason}` : [])),
    ...agents.ignored,
    ...agents.kinds.flatMap(({ file, description }) =>
      description.length > described
        ? `${file}: the model sees ${described} characters of its description. Shorten it.`
        : [],
    ),
    ...(servers?.ignored ?? []),
    ...below.ignored,
  ];
  const ignored = [...new Set(passedOver)];
  const commands = skills.filter(({ format }) => format === "command").length;
  const custom = agents.kinds.filter(({ file }) => file);
  return {
    instructions: finding(
      instructions.given.flatMap(({ warning }) => warning ?? []),
      instructions.given.length
        ? `${plural(instructions.given.length, "file")}, ${formatBytes(Buffer.byteLength(instructions.given.map(({ text }) => text).join("")))} in every request`
        : 'none; "agent init" drafts an AGENTS.md',
      [...instructions.given.map(({ path }) => path), ...instructions.waiting],
    ),
    skills: finding(
      skipped.flatMap(({ path, reason, harmless }) => (harmless ? [] : `Skipped ${path}: ${reason}`)),
      plural(skills.length - commands, "skill") + (commands ? `, ${plural(commands, "command")}` : ""),
      describeFolders(skills.filter(({ source }) => source !== "bundled")),
    ),
    ...(custom.length + agents.warnings.length > 0 && {
      agents: finding(
        agents.warnings,
        plural(custom.length, "sub-agent"),
        custom.map(({ name, file }) => `${file}: ${name}`),
      ),
    }),
    ...(below.row && { subfolders: below.row }),
    ...(servers?.row && { mcp: servers.row }),
    ...(!otherAgents && { imported: finding([], 'nothing, since "other_agents" is false in your settings') }),
    ...(taken.length > 0 && { imported: finding([], `settings from ${plural(taken.length, "file")}`, taken) }),
    ...(ignored.length > 0 && {
      ignored: finding([`${plural(ignored.length, "thing")} found and not honoured:`], "", ignored),
    }),
  };
}

function describeImport(
  { file, layer, disablesHooks, disabledServers = [] }: ImportedFile,
  untrusted: boolean,
): string[] {
  const { deny = [], ask = [], allow = [], claudeHooks = [], mcpServers = {}, mode } = layer;
  const { env = {}, addedDirs = [], commandRules = {}, model, effort, statusLine } = layer;
  const { plugin, enabledPlugins = {}, language, outputStyle, attribution, editorMode, claudeMemory } = layer;
  const count = (items: unknown[], noun: string): string[] => (items.length ? [plural(items.length, noun)] : []);
  const held = [
    ...(plugin ? [`the plugin ${plugin.name}`] : []),
    ...(language ? [`language ${language}`] : []),
    ...(outputStyle ? [`output style ${outputStyle}`] : []),
    ...(claudeMemory?.enabled === false ? ["its memory off"] : []),
    ...(attribution ? ["attribution"] : []),
    ...(editorMode ? [`editor mode ${editorMode}`] : []),
    ...count(deny, "deny rule"),
    ...count(ask, "ask rule"),
    ...(disablesHooks ? ["hooks off"] : []),
    ...disabledServers.map((name) => `MCP server ${name} off`),
  ];
  const gated = [
    ...count(allow, "allow rule"),
    ...count(Object.keys(env), "variable"),
    ...count(addedDirs, "added folder"),
    ...count(layer.sandbox?.writable ?? [], "writable folder"),
    ...count(layer.sandbox?.hosts ?? [], "allowed host"),
    ...count(layer.sandbox?.excludedCommands ?? [], "excluded command"),
    ...count(Object.keys(commandRules), "command").map((commands) => `the allowed-tools of ${commands}`),
    ...Object.entries(enabledPlugins).map(([id, isOn]) => `plugin ${id} ${isOn ? "on" : "off"}`),
    ...(mode ? [`mode ${mode}`] : []),
    ...(model ? [`model ${model}`] : []),
    ...(effort ? [`effort ${effort}`] : []),
    ...(statusLine ? ["a status line"] : []),
    ...[...new Set(claudeHooks.map(({ event }) => event))].flatMap((name) =>
      count(
        claudeHooks.filter(({ event }) => event === name),
        `${name} hook`,
      ),
    ),
    ...Object.keys(mcpServers).map((name) => `MCP server ${name}`),
  ];
  const later = untrusted && gated.length > 0 ? `after "agent trust": ` : "";
  const parts = [held.join(", "), later + gated.join(", ")].filter(Boolean);
  return parts.length ? [`${file}: ${parts.join("; ")}`] : [];
}

/** A line for each folder that holds skills or commands. */
function describeFolders(skills: Skill[]): string[] {
  const folder = ({ format, dir }: Skill): string => (format === "command" ? dir : dir.replace(/\/[^/]*$/, ""));
  return [...new Set(skills.map(folder))].map((name) => {
    const names = skills.filter((skill) => folder(skill) === name).map((skill) => skill.name);
    return `${name}: ${firstFew(names, 12)}`;
  });
}
