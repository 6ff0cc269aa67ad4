// Where other agents keep their settings.
import fs from "node:fs";
import path from "node:path";
import { errorMessage, UsageError } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { decodeDocument } from "../../lib/text/decode.ts";
import { claudeHome, codexHome, foldersDownTo, type Locations } from "../home.ts";
import { buildTree, type Field, MAX_JSON_BYTES, readJsonTree } from "../json.ts";
import { findMainCheckout } from "../main-checkout.ts";
import { readWhole } from "../regular-file.ts";
import { readFields } from "../servers.ts";
import { whyMissing } from "../settings/misnamed.ts";
import { importFrontMatter, listCommandFiles, listSkillFiles, type Origin } from "./claude-front-matter.ts";
import {
  type Imported,
  type ImportedFile,
  importClaudeServers,
  importClaudeSettings,
  importCodexConfig,
  importCursorServers,
} from "./formats.ts";

const SHARED_SETTINGS = ".claude/settings.json";
const LOCAL_SETTINGS = ".claude/settings.local.json";
export const CLAUDE_SETTINGS = [SHARED_SETTINGS, LOCAL_SETTINGS];
/** What an organisation has set for everyone on the machine. */
const MANAGED = `${process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code"}/managed-settings.json`;
const CURSOR_SERVERS = ".cursor/mcp.json";
const CODEX_CONFIG = ".codex/config.toml";
export const OTHERS_SETTINGS = [CURSOR_SERVERS, CODEX_CONFIG];

/** The files in a project, or in the home folder, that can change what this agent may do. */
export const IMPORTED_SETTINGS = [...CLAUDE_SETTINGS, ...OTHERS_SETTINGS];

/** Claude Code has kept whole conversations in this file. */
const MAX_STATE_BYTES = 64 * 1024 ** 2;

/** The user's own files, weakest first. */
export async function importUserFiles(locations: Locations): Promise<ImportedFile[]> {
  const { home, variables, workspace, cwd } = locations;
  const claude = claudeHome(locations);
  const state = path.join(variables.CLAUDE_CONFIG_DIR ? claude : home, ".claude.json");
  return gather([
    fromJson(path.join(home, CURSOR_SERVERS), importCursorServers),
    fromCodex(path.join(codexHome(locations), "config.toml")),
    fromFile(state, async () =>
      importClaudeServers(await readState(state), [findMainCheckout(workspace), workspace, cwd]),
    ),
    fromClaude(path.join(claude, "settings.json"), claude, true),
    ...fromFrontMatter(claude, { anchor: claude }),
    ...(fs.existsSync(MANAGED) ? [fromClaude(MANAGED, path.dirname(MANAGED), true)] : []),
  ]);
}

/** The project's files, weakest first. */
export async function importProjectFiles(locations: Locations): Promise<ImportedFile[]> {
  const { workspace, cwd, home } = locations;
  if (workspace === realPath(home)) return [];
  const below = foldersDownTo(workspace, cwd).slice(1);
  return gather([
    fromJson(path.join(workspace, CURSOR_SERVERS), importCursorServers),
    fromCodex(path.join(workspace, CODEX_CONFIG)),
    fromClaude(path.join(workspace, SHARED_SETTINGS), "."),
    fromClaude(findLocalSettings(workspace), "."),
    ...fromFrontMatter(path.join(workspace, ".claude"), { anchor: ".", workspace }),
    ...below.flatMap((folder) => CLAUDE_SETTINGS.map((name) => fromPackage(path.join(folder, name), folder))),
  ]);
}

/** Git ignores the file, so a linked worktree has none, and goes by that of its main checkout. */
function findLocalSettings(workspace: string): string {
  const own = path.join(workspace, LOCAL_SETTINGS);
  return fs.existsSync(own) ? own : path.join(findMainCheckout(workspace), LOCAL_SETTINGS);
}

type Reading = Promise<ImportedFile | undefined>;

const gather = async (readings: Reading[]): Promise<ImportedFile[]> =>
  (await Promise.all(readings)).filter((found) => found !== undefined);

/** Other programs share these files, so one that cannot be read need not stop a run. */
async function fromFile(file: string, read: () => Promise<Imported | undefined>): Reading {
  try {
    const why = path.basename(file) === ".claude.json" ? undefined : whyMissing(file);
    const found = why ? { layer: {}, ignored: [], warnings: [why] } : await read();
    return found && { file, ...found };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { file, layer: {}, ignored: [], warnings: [`${error.message} Until then the file is ignored.`] };
  }
}

const fromFrontMatter = (claude: string, origin: Origin): Reading[] =>
  ["commands", "skills", "agents"].map(async (name) => {
    const folder = path.join(claude, name);
    const files = (name === "skills" ? listSkillFiles : listCommandFiles)(folder);
    const found = await importFrontMatter(files, { ...origin, areAgents: name === "agents" });
    return found && { file: folder, ...found };
  });

const fromJson = (file: string, importer: (root: Field) => Imported): Reading =>
  fromFile(file, async () => {
    const root = await readJsonTree(file);
    return root && importer(root);
  });

/** A run must not go on without the deny rules of a file that is broken. */
async function fromClaude(file: string, anchor: string, isUsers = false): Reading {
  const bytes = attempt(() => readWhole(file, MAX_JSON_BYTES));
  if (!bytes || !/\b(deny|ask|PreToolUse)\b\W?\s*:/i.test(decodeDocument(bytes)))
    return fromJson(file, (root) => importClaudeSettings(root, anchor, isUsers));
  try {
    const root = await buildTree(file, bytes);
    return root && { file, ...importClaudeSettings(root, anchor, isUsers) };
  } catch (error) {
    const advice = 'Its rules must hold, so mend it, or set "other_agents": false in your settings.';
    throw new UsageError(`${errorMessage(error)} ${advice}`);
  }
}

/** Trust is for a whole workspace, so a folder below its root can only forbid. */
async function fromPackage(file: string, folder: string): Reading {
  const found = await fromClaude(file, folder);
  if (!found) return undefined;
  const { deny, ask, ...rest } = found.layer;
  const advice = `${file}: only its deny and ask rules hold. Move the rest to the .claude folder at the workspace's root.`;
  const ignored = [...found.ignored, ...(Object.keys(rest).length > 0 ? [advice] : [])];
  return { file, layer: { deny, ask }, ignored, warnings: found.warnings };
}

const fromCodex = (file: string): Reading =>
  fromFile(file, async () => {
    const bytes = readWhole(file, MAX_JSON_BYTES);
    if (!bytes) return undefined;
    const { parse, TomlError } = await import("smol-toml");
    try {
      return importCodexConfig(file, parse(decodeDocument(bytes)));
    } catch (error) {
      // Its own message quotes the file, which may hold a key.
      const place = error instanceof TomlError ? `${file}, line ${error.line}` : file;
      throw new UsageError(`${place}: broken TOML. Check the quotes, brackets and repeated keys there.`);
    }
  });

/** A program writes this file and it can be large, so the quick parser has the first try. */
async function readState(file: string): Promise<unknown> {
  const bytes = readWhole(file, MAX_STATE_BYTES);
  if (!bytes) return undefined;
  const parsed = attempt((): unknown => JSON.parse(bytes.toString()));
  const root = parsed === undefined ? await buildTree(file, bytes) : undefined;
  return root ? readFields(root) : parsed;
}

/** Files that other agents obey and this one does not read, with what to do about each. */
const UNREAD: [string, string][] = [
  [".claude/mcp.json", "Copy its servers to .mcp.json."],
  [".claude/workflows", "Write each as a skill that says which sub-agents to start."],
  [".codex/rules", 'Write them as "allow", "ask" and "deny" rules.'],
  [".codex/hooks.json", 'Write them under "hooks".'],
  [".codex/agents", "Write each as a Markdown file in .agents/agents."],
  [".cursor/hooks.json", 'Write them under "hooks".'],
  [".cursor/cli.json", 'Write its permissions as "allow" and "deny" rules.'],
  [".cursor/agents", "Move them to .agents/agents."],
  [".cursor/settings.json", "Add the servers of its plugins to .mcp.json."],
  [".cursorignore", 'Write each line as a "deny" rule, such as read(dist/**).'],
  [".gemini/settings.json", "Copy its servers to .mcp.json."],
  [".gemini/commands", "Write each as a Markdown file in .agents/commands."],
  [".gemini/GEMINI.md", "Move the text to AGENTS.md."],
  [".github/agents", "Move them to .agents/agents."],
  [".github/prompts", "Move them to .agents/commands."],
  [".github/hooks", 'Write them under "hooks".'],
  [".vscode/mcp.json", "Copy its servers to .mcp.json."],
  ["opencode.json", 'Copy its servers to .mcp.json, and write its permissions as "allow" and "deny" rules.'],
  [".windsurfrules", "Import it from AGENTS.md with @.windsurfrules."],
  [".clinerules", "Move the rules to AGENTS.md."],
];

export const findUnreadFiles = ({ workspace, home }: Locations): string[] =>
  [...new Set([realPath(home), workspace])].flatMap((root) =>
    UNREAD.filter(([name]) => fs.existsSync(path.join(root, name))).map(
      ([name, advice]) => `${path.join(root, name)} is not read. ${advice}`,
    ),
  );
