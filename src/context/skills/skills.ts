import fs from "node:fs";
import path from "node:path";
import { checkLink, findInPlace, MARKDOWN } from "../../config/document.ts";
import { claudeHome, codexHome, foldersDownTo, type Locations } from "../../config/home.ts";
import type { Plugin } from "../../config/settings/layer.ts";
import { errorMessage, UsageError } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { openSkillCache, type SkillCache, type SkillHeader } from "./skill-cache.ts";
import { readSkillFile, type SkillFormat } from "./skill-file.ts";
import { type FoundSkill, findSkillFiles, listSkillFolder, type Skipped } from "./skill-folders.ts";
import { fillTemplate, type Piece } from "./template.ts";

export { validateSkill } from "./skill-file.ts";

/** A skill, or a command, which is a skill in a single file. */
export interface Skill extends SkillHeader {
  format: SkillFormat;
  /** The real, absolute folder. */
  dir: string;
  file: string;
  source: "project" | "user" | "bundled";
  plugin?: Plugin;
}

export interface FoundSkills {
  skills: Skill[];
  skipped: Skipped[];
}

export interface SkillSearch extends Locations {
  otherAgents: boolean;
  plugins?: Plugin[];
  /** The real files outside the workspace that the project is trusted to link to. */
  outsideImports?: string[];
}

/** A folder that holds skills, or commands. */
interface Root {
  folder: string;
  format: SkillFormat;
  source: Skill["source"];
  /** Then `folder` may be a single skill's, or a command's file. */
  plugin?: Plugin;
}

const OURS: [string, SkillFormat][] = [
  [".agents/skills", "standard"],
  [".agents/commands", "command"],
];
const OTHERS: [string, SkillFormat][] = [
  [".claude/skills", "claude"],
  [".codex/skills", "standard"],
  [".cursor/skills", "standard"],
  [".claude/commands", "command"],
  [".cursor/commands", "command"],
];
const COPILOTS: [string, SkillFormat] = [".github/skills", "standard"];

function projectRoots(folder: string, { workspace, otherAgents }: SkillSearch): Root[] {
  const places = [...OURS, ...(otherAgents ? [...OTHERS, COPILOTS] : [])];
  // Deeper down, a folder named skills is likelier to be source code.
  if (folder === workspace) places.splice(1, 0, ["skills", "standard"]);
  return places.map(([name, format]) => ({ folder: path.join(folder, name), format, source: "project" }));
}

function userRoots(search: SkillSearch): Root[] {
  const places: [string, SkillFormat][] = search.otherAgents
    ? [...OURS, ...OTHERS, [".codex/prompts", "command"]]
    : OURS;
  const homes: Record<string, string> = { ".claude": claudeHome(search), ".codex": codexHome(search) };
  return places.map(([name, format]) => {
    const parent = homes[path.dirname(name)] ?? path.join(search.home, path.dirname(name));
    return { folder: path.join(parent, path.basename(name)), format, source: "user" };
  });
}

const pluginRoots = (plugin: Plugin): Root[] => [
  ...plugin.skills.map((folder): Root => ({ folder, format: "claude", source: "user", plugin })),
  ...plugin.commands.map((folder): Root => ({ folder, format: "command", source: "user", plugin })),
];

/** Every usable skill and command. Of two with one name the nearer to the working directory wins, then the user's. */
export function discoverSkills(search: SkillSearch, bundledDir: string): Promise<FoundSkills> {
  const { workspace, cwd, home, plugins = [] } = search;
  const project = foldersDownTo(workspace, cwd)
    .reverse()
    .flatMap((folder) =>
      projectRoots(folder, search).filter((root) => folder !== realPath(home) || root.folder === `${folder}/skills`),
    );
  const bundled: Root = { folder: bundledDir, format: "standard", source: "bundled" };
  return readRoots([...project, ...userRoots(search), ...plugins.flatMap(pluginRoots), bundled], search);
}

/** The skills and commands of one folder of the project. */
export const discoverFolderSkills = (folder: string, search: SkillSearch): Promise<FoundSkills> =>
  readRoots(projectRoots(folder, search), search);

async function readRoots(roots: Root[], search: SkillSearch): Promise<FoundSkills> {
  const { workspace, home, agentHome } = search;
  const codexOwn = path.join(codexHome(search), "skills", ".system");
  const byName = new Map<string, Skill>();
  const files = new Set<string>();
  const skipped: Skipped[] = [];
  for (const root of roots) {
    const guarded = root.source === "project" ? [realPath(home), workspace] : [realPath(home)];
    const found =
      root.format === "command"
        ? findCommands(root.folder)
        : findSkillFiles(root.folder, guarded, codexOwn, !!root.plugin);
    skipped.push(...found.skipped);
    const cache = openSkillCache(agentHome, root.folder, found.files.length);
    const earlier = new Set(byName.values());
    for (const each of found.files) {
      // People link one skill into the folders of several agents. That is no clash.
      const real = root.format === "command" ? realPath(each.file) : each.dir;
      if (files.has(real)) continue;
      try {
        const skill = await readSkill(each, root, search, cache);
        const winner = byName.get(skill.name.toLowerCase());
        files.add(real);
        // Or `/commit` would not be that of the user's plugin. Claude Code's own commands keep their names.
        if (
          skill.source === "bundled" &&
          !skill.userOnly &&
          !winner &&
          findSkill([...byName.values()], skill.name)?.plugin
        )
          continue;
        if (!winner || isClaudesCopy(skill, winner)) byName.set(skill.name.toLowerCase(), skill);
        else skipped.push(shadowed(each.file, skill, winner, !earlier.has(winner)));
      } catch (error) {
        skipped.push({ path: each.file, reason: errorMessage(error) });
      }
    }
    cache.save();
  }
  return { skills: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), skipped };
}

/** Of two equal files, only Claude Code's has its `allowed-tools`, `hooks`, `model` and `effort` honoured. */
const isClaudesCopy = (skill: Skill, winner: Skill): boolean =>
  skill.format === "claude" &&
  winner.format === "standard" &&
  winner.ignored.some((field) => ["allowed-tools", "hooks", "model", "effort", "context"].includes(field)) &&
  fs.readFileSync(skill.file).equals(fs.readFileSync(winner.file));

/**
 * A copy for another agent, and a command beside the skill that replaced it, are meant to be there.
 * Two in one root are not, as when two collections each bring a skill-creator.
 */
function shadowed(file: string, skill: Skill, winner: Skill, inOneRoot: boolean): Skipped {
  const isMeant = skill.source === winner.source || [skill.format, winner.format].includes("command");
  const reason = `It is shadowed by ${winner.file}, which has the same name.`;
  return isMeant && !inOneRoot ? { path: file, reason, harmless: true } : { path: file, reason };
}

const findCommands = (folder: string): { files: FoundSkill[]; skipped: Skipped[] } => ({
  files: findInPlace(folder, /\.md(\.txt)?$/i).map((file) => ({
    file,
    dir: realPath(path.dirname(file)),
    isLink: true,
  })),
  skipped: [],
});

async function readSkill(
  { file, dir, isLink }: FoundSkill,
  root: Root,
  { workspace, outsideImports = [] }: SkillSearch,
  cache: SkillCache,
): Promise<Skill> {
  const { format, source, plugin } = root;
  if (file.endsWith(".txt")) throw new UsageError(`Rename it to ${path.parse(file).name}.`);
  if (format === "command" && source === "project") checkLink(workspace, file, MARKDOWN, outsideImports);
  if (isLink) checkKind(file);
  const read = await cache.read(file, async () => {
    const { body, argumentNames, ...header } = await readSkillFile(file, format);
    return header;
  });
  // frontend/test.md is /frontend:test.
  const own =
    format === "command"
      ? (path.relative(root.folder, file) || path.basename(file)).slice(0, -3).replaceAll("/", ":").replace(/\s/g, "-")
      : read.name;
  const name = plugin && !own.startsWith(`${plugin.name}:`) ? `${plugin.name}:${own}` : own;
  return { ...read, name, format, dir, file: `${dir}/${path.basename(file)}`, source, plugin };
}

/** Skills load without trust, so a SKILL.md must not be a way to read some other kind of file. */
function checkKind(file: string): void {
  if (!MARKDOWN.test(realPath(file)))
    throw new UsageError("It is a link to another kind of file. Point it at a Markdown file.");
}

/** By its whole name, or else by the last part of the name of just one. */
export function findSkill<Named extends { name: string }>(skills: Named[], name: string): Named | undefined {
  const wanted = name.toLowerCase();
  const ending = skills.filter((skill) => skill.name.toLowerCase().endsWith(`:${wanted}`));
  return skills.find((skill) => skill.name.toLowerCase() === wanted) ?? (ending.length === 1 ? ending[0] : undefined);
}

/** The skill or command that a prompt starts with, as `/name`, and the words after it. */
export function findInvocation(skills: Skill[], prompt: string): { skill: Skill; args: string } | undefined {
  const [, name, args = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(prompt.trim()) ?? [];
  const skill = name === undefined ? undefined : findSkill(skills, name);
  return skill && !skill.modelOnly ? { skill, args } : undefined;
}

export interface Invocation {
  args: string;
  workspace: string;
  session: string;
}

/** A skill's instructions as the file now has them, with where its other files are. */
export async function loadSkill(skill: Skill, { args, workspace, session }: Invocation): Promise<Piece[]> {
  try {
    checkKind(skill.file);
    const { body, argumentNames: names } = await readSkillFile(skill.file, skill.format);
    const variables = { CLAUDE_SKILL_DIR: skill.dir, CLAUDE_PROJECT_DIR: workspace, CLAUDE_SESSION_ID: session };
    const pieces = fillTemplate(body, { args, names, variables: { ...variables, ...skill.plugin?.variables } });
    const files = skill.format === "command" ? findNamedFiles(pieces, args, workspace) : [];
    return [introduce(skill), ...pieces, ...files.map((name) => ({ name, file: path.resolve(workspace, name) }))];
  } catch (error) {
    throw new UsageError(`The skill ${skill.name} cannot be loaded. ${errorMessage(error)}`);
  }
}

function introduce({ name, format, dir, file }: Skill): string {
  if (format === "command") return `The command /${name} stands for these instructions:\n\n`;
  const { names, more } = listSkillFolder(dir);
  const others = names.filter((other) => other !== path.basename(file)).join(", ");
  const listing = others && `Its files, to read or run when needed: ${others}${more ? ", and more" : ""}\n\n`;
  return `Skill ${name}. Its relative paths start from its folder: ${dir}\n\n${listing}`;
}

/** With its commands as they are written, not run. */
export const showPieces = (pieces: Piece[]): string =>
  pieces.map((piece) => (typeof piece === "string" ? piece : "file" in piece ? "" : `!\`${piece.command}\``)).join("");

/** The workspace's files that a command names with `@`. Those in the user's own words come with the prompt. */
function findNamedFiles(pieces: Piece[], args: string, workspace: string): string[] {
  const listNames = (text: string): string[] => text.match(/(?<=(?:^|[\s(])@)\S*[^\s.,;:!?)'"]/g) ?? [];
  const typed = listNames(args);
  const named = pieces.flatMap((piece) => (typeof piece === "string" ? listNames(piece) : []));
  return [...new Set(named)].filter((name) => {
    const file = path.resolve(workspace, name);
    return !typed.includes(name) && isInside(workspace, file) && attempt(() => fs.statSync(file).isFile());
  });
}
