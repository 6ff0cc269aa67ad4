// What `agent doctor` says of the folders below the workspace's root, which a session reads late or not at all.
import fs from "node:fs";
import path from "node:path";
import { foldersDownTo } from "../../config/home.ts";
import { CLAUDE_SETTINGS, findUnreadFiles, OTHERS_SETTINGS } from "../../config/importers/files.ts";
import { findMainCheckout } from "../../config/main-checkout.ts";
import { type AgentKind, discoverFolderAgents } from "../../context/agents.ts";
import { type FoundInstructions, findInstructions, type InstructionSearch } from "../../context/instructions.ts";
import { discoverFolderSkills, type Skill } from "../../context/skills/skills.ts";
import { errorMessage } from "../../core/errors.ts";
import { listEntries } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { plural } from "../../lib/text/format.ts";
import { walkFiles } from "../../workspace/files/ripgrep.ts";
import { type Finding, finding } from "./doctor-finding.ts";

/** What a session has from its start, and is not to be listed again. */
interface AtStart {
  instructions: FoundInstructions;
  skills: Skill[];
  kinds: AgentKind[];
}

interface Held {
  files: string[];
  /** Each with what would bring it. */
  rules: string[];
  skills: Skill[];
  kinds: AgentKind[];
  ignored: string[];
}

const MAX_FILES = 200_000;
/** A folder with none of these is not worth a closer look. */
const MARK =
  /^((agents|claude|gemini)\.(.+\.)?(md|txt)|\.(agents?|claude|codex|cursor\w*|gemini|github|vscode|\w+rules|mcp\.json)|opencode\.json)$/i;
const OWN_SETTINGS = [".agent/config.json", ".mcp.json"];

/** `skills` are given for the sake of their fields, some of which may not be honoured. */
export async function checkSubfolders(
  search: InstructionSearch,
  atStart: AtStart,
): Promise<{ row?: Finding; skills: Skill[]; ignored: string[] }> {
  const { folders, warnings } = await findMarkedFolders(search);
  const held: Held[] = [];
  for (const folder of folders) held.push(await readFolder(folder, search, atStart));
  // A folder's search passes through the folders above it, and links lead to one file from several.
  const all = (key: "files" | "rules" | "ignored"): string[] => [...new Set(held.flatMap((each) => each[key]))];
  const [files, rules] = [all("files"), all("rules")];
  const [skills, kinds] = [held.flatMap((each) => each.skills), held.flatMap((each) => each.kinds)];
  const noun = ({ format }: Skill): string => (format === "command" ? "command" : "skill");
  const counts = Object.entries({
    "instruction file": files,
    rule: rules,
    skill: skills.filter((skill) => noun(skill) === "skill"),
    command: skills.filter((skill) => noun(skill) === "command"),
    "sub-agent": kinds,
  }).flatMap(([name, found]) => (found.length ? plural(found.length, name) : []));
  const items = [
    ...files,
    ...rules,
    ...skills.map((skill) => `${skill.file}: ${noun(skill)} ${skill.name}`),
    ...kinds.map(({ file, name }) => `${file}: sub-agent ${name}`),
  ];
  const summary = counts.length ? [`${counts.join(", ")}, loaded when a file there is touched`] : [];
  const row = warnings.length ? finding([...warnings, ...summary], "", items) : finding([], summary.join(), items);
  return { row: row.detail ? row : undefined, skills, ignored: all("ignored") };
}

async function findMarkedFolders(search: InstructionSearch): Promise<{ folders: string[]; warnings: string[] }> {
  const { workspace, cwd, home } = search;
  // All of a person's files are no project.
  if (isInside(workspace, realPath(home))) return { folders: [], warnings: [] };
  const names = new Set(["."]);
  const warnings: string[] = [];
  let count = 0;
  try {
    for await (const file of walkFiles(workspace, {})) {
      if (++count > MAX_FILES) {
        warnings.push(`Only the first ${MAX_FILES.toLocaleString("en")} files were searched, up to ${file}.`);
        break;
      }
      for (let name = path.dirname(file); !names.has(name); name = path.dirname(name)) names.add(name);
    }
  } catch (error) {
    warnings.push(`They could not all be searched. ${errorMessage(error)}`);
  }
  const listed = [...names].filter((name) => !name.split("/").includes("node_modules"));
  // The listing lacks links and ignored files, such as a CLAUDE.local.md, so each folder is looked into.
  const marked = [...new Set([...listed.map((name) => path.join(workspace, name)), ...foldersDownTo(workspace, cwd)])]
    .filter((folder) => folder !== workspace && listEntries(folder).some(({ name }) => MARK.test(name)))
    .sort();
  // Claude Code puts worktrees inside the workspace, and they hold copies of its files.
  const copies = marked.filter((folder) => findMainCheckout(folder) !== folder);
  return { folders: marked.filter((folder) => !copies.some((copy) => isInside(copy, folder))), warnings };
}

async function readFolder(folder: string, search: InstructionSearch, atStart: AtStart): Promise<Held> {
  const unread = findUnreadSettings(folder, search);
  if (isInside(folder, search.cwd)) return { files: [], rules: [], skills: [], kinds: [], ignored: unread };
  const { given, waiting, ignored } = findInstructions({ ...search, cwd: folder });
  const fresh = given.filter((each) => !atStart.instructions.given.some(({ path }) => path === each.path));
  const [found, agents] = [await discoverFolderSkills(folder, search), await discoverFolderAgents(folder, search)];
  return {
    // The list of rules for the model to choose from is no file, and a warning names its file itself.
    files: fresh.flatMap(({ path, warning }) => (warning || !fs.existsSync(path) ? [] : path)),
    rules: waiting.filter((rule) => !atStart.instructions.waiting.includes(rule)),
    skills: found.skills.filter(({ file }) => !atStart.skills.some((skill) => skill.file === file)),
    kinds: agents.kinds.filter(({ file }) => file && !atStart.kinds.some((kind) => kind.file === file)),
    ignored: [
      ...unread,
      ...fresh.flatMap(({ warning }) => warning ?? []),
      ...ignored,
      ...found.skipped.map(({ path, reason }) => `${path}: ${reason}`),
      ...agents.warnings,
      ...agents.ignored,
    ],
  };
}

function findUnreadSettings(folder: string, search: InstructionSearch): string[] {
  const describe = (names: string[], advice: string): string[] =>
    names
      .map((name) => path.join(folder, name))
      .flatMap((file) => (fs.existsSync(file) ? `${file} is not read. ${advice}` : []));
  const move = "Move what it holds to the file of that name at the workspace's root.";
  if (!search.otherAgents) return describe(OWN_SETTINGS, move);
  return [
    ...describe([...OWN_SETTINGS, ...OTHERS_SETTINGS], move),
    // Those on the way to the working directory are read, and speak for themselves.
    ...describe(
      isInside(folder, search.cwd) ? [] : CLAUDE_SETTINGS,
      `Its deny and ask rules hold only when you start in its folder. ${move}`,
    ),
    ...findUnreadFiles({ ...search, workspace: folder }),
  ];
}
