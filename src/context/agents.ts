import path from "node:path";
import { checkLink, findInPlace, MARKDOWN, readDocument } from "../config/document.ts";
import { foldedFields, hasFrontMatter, splitFrontMatter, splitLeniently } from "../config/front-matter.ts";
import { claudeHome, foldersDownTo } from "../config/home.ts";
import { fillVariables } from "../config/importers/claude-front-matter.ts";
import { translateTool } from "../config/importers/claude-permissions.ts";
import type { Plugin } from "../config/settings/layer.ts";
import { toolName } from "../config/settings/rule.ts";
import { folded, isYes } from "../config/settings/spelling.ts";
import { errorMessage, UsageError } from "../core/errors.ts";
import { EFFORTS, type Effort } from "../core/model.ts";
import { realPath } from "../lib/paths.ts";
import { fairShare } from "../lib/text/fit.ts";
import { oneLine } from "../lib/text/strings.ts";
import type { SkillSearch } from "./skills/skills.ts";

/** A kind of sub-agent. */
export interface AgentKind {
  name: string;
  description: string;
  /** Added to its system prompt. */
  prompt: string;
  /** Names, which may hold `*`. Absent means all. */
  tools?: string[];
  /** Taken away from those. */
  withoutTools?: string[];
  readOnly: boolean;
  model?: string;
  effort?: Effort;
  /** The most steps that it may take for one task. */
  maxSteps?: number;
  /** The names of skills that it is given whole at its start. */
  skills?: string[];
  /** It was written for Claude Code, where sub-agents work at the same time whatever their tools. */
  isClaudes?: boolean;
  /** It runs in the background unless the call says otherwise. */
  background?: boolean;
  /** Which of Claude Code's folders holds its memory. */
  memory?: "user" | "project" | "local";
  source: "project" | "user" | "bundled";
  /** Absent for one that is built in. */
  file?: string;
}

export interface FoundAgents {
  kinds: AgentKind[];
  warnings: string[];
  /** What was passed over, for `agent doctor`. */
  ignored: string[];
}

interface Root {
  folder: string;
  source: AgentKind["source"];
  /** Its files are written for Claude Code. */
  isClaudes: boolean;
  /** The hooks in its files are read with the settings. */
  hasHooks?: boolean;
  plugin?: Plugin;
}

const MAX_BYTES = 40 * 1024;
const LISTED = { all: 8000, least: 200 };
const READING_TOOLS = ["read", "grep", "glob", "skill", "history"];
/** What reviewers are given. They run commands to look and to test, not to edit. */
const REVIEWING_TOOLS = [...READING_TOOLS, "web_fetch", "web_search", "bash", "job", "symbol", "recall"];
/** Claude Code's fields that change what an agent does, and that have no counterpart here. */
const NOT_OBEYED = ["hooks", "mcpServers", "isolation"];

/** Whether several can work at once. Those that may edit would undo each other's work, unless written for that. */
export const worksBesideOthers = ({ readOnly, isClaudes, tools }: AgentKind): boolean =>
  readOnly || isClaudes || (tools?.every((name) => REVIEWING_TOOLS.includes(name)) ?? false);

/** On the model that a call names. Like a project's file, a call cannot name another provider's. */
export const withModel = (kind: AgentKind, model: string | undefined): AgentKind =>
  model && model !== "inherit" && model !== kind.model ? { ...kind, model, source: "project" } : kind;

const BUILT_IN: AgentKind[] = [
  {
    name: "explore",
    description: "only reads",
    prompt: "You can only read. Search widely, then read what matters.",
    readOnly: true,
    source: "bundled",
  },
  {
    name: "work",
    description: "may write; name general-purpose to run several",
    prompt: "",
    readOnly: false,
    source: "bundled",
  },
];

/** The characters that each description may have in the list that the model chooses from. */
export const describedLength = (kinds: AgentKind[]): number =>
  Math.max(
    LISTED.least,
    fairShare(
      kinds.map(({ description }) => description.length),
      LISTED.all,
    ),
  );

export function listAgents(kinds: AgentKind[]): string {
  const length = describedLength(kinds);
  return kinds.map(({ name, description }) => `${name} (${oneLine(description, length)})`).join(", ");
}

/** The weaker first. */
function rootsIn(ours: string, claudes: string, source: Root["source"], search: SkillSearch): Root[] {
  const hasHooks = source === "user" || ours === search.workspace;
  return [
    ...(search.otherAgents ? [{ folder: path.join(claudes, "agents"), source, isClaudes: true, hasHooks }] : []),
    { folder: path.join(ours, ".agents", "agents"), source, isClaudes: false },
  ];
}

const pluginRoots = (plugin: Plugin): Root[] =>
  plugin.agents.map((folder) => ({ folder, source: "user", isClaudes: true, plugin }));

const projectRoots = (folder: string, search: SkillSearch): Root[] =>
  folder === realPath(search.home) ? [] : rootsIn(folder, path.join(folder, ".claude"), "project", search);

/** The built-in kinds, the user's and the project's. Of two with one name, the nearer to the working directory wins. */
export function discoverAgents(search: SkillSearch): Promise<FoundAgents> {
  const project = foldersDownTo(search.workspace, search.cwd).flatMap((folder) => projectRoots(folder, search));
  const user = rootsIn(search.home, claudeHome(search), "user", search);
  return readRoots([...(search.plugins ?? []).flatMap(pluginRoots), ...user, ...project], search);
}

/** The built-in kinds, and those of one folder of the project. */
export const discoverFolderAgents = (folder: string, search: SkillSearch): Promise<FoundAgents> =>
  readRoots(projectRoots(folder, search), search);

async function readRoots(roots: Root[], { workspace, outsideImports = [] }: SkillSearch): Promise<FoundAgents> {
  const kinds = new Map(BUILT_IN.map((kind) => [kind.name, kind]));
  const [warnings, ignored]: [string[], string[]] = [[], []];
  for (const root of roots) {
    for (const file of findInPlace(root.folder, /\.md(\.txt)?$/i)) {
      // Claude Code takes such a file for a note beside the agents.
      let isNote = false;
      try {
        if (/\.txt$/i.test(file)) throw new UsageError(`Rename it to ${path.parse(file).name}.`);
        if (root.source === "project") checkLink(workspace, file, MARKDOWN, outsideImports);
        const { text } = readDocument(file, MAX_BYTES);
        isNote = (root.isClaudes || path.dirname(file) !== root.folder) && !hasFrontMatter(text);
        const kind = await readKind(file, text, root, ignored);
        const earlier = kinds.get(kind.name);
        // `explore` is the default, and everyone relies on its being read-only.
        if (earlier?.source === "bundled") throw new UsageError("That name is built in. Rename the agent.");
        if (earlier) ignored.push(`${earlier.file} is shadowed by ${file}, which has the same name.`);
        kinds.set(kind.name, kind);
      } catch (error) {
        (isNote ? ignored : warnings).push(`Skipped the agent at ${file}: ${errorMessage(error)}`);
      }
    }
  }
  return { kinds: [...kinds.values()], warnings, ignored };
}

async function readKind(
  file: string,
  content: string,
  { source, isClaudes, hasHooks, plugin }: Root,
  ignored: string[],
): Promise<AgentKind> {
  const { fields: written, body } = await (isClaudes ? splitLeniently : splitFrontMatter)(content);
  const fields = foldedFields(written);
  const text = (key: string): string => [fields[key] ?? []].flat().join(" ").trim();
  if (!text("description")) throw new UsageError("It has no description. Add one that says when to use it.");
  // No list means every tool, so a limit under another key, such as `allowed-tools`, must not pass unseen.
  const misnamed = Object.keys(written).find((key) => /tool/i.test(key) && !/^(disallowed)?tools$/.test(folded(key)));
  const isLimit = isClaudes && folded(misnamed ?? "") === "allowedtools";
  if (misnamed && fields.tools === undefined && !isLimit)
    throw new UsageError(`"${misnamed}" is not a field. List the tools that it may use under "tools".`);
  const listed = fields.tools ?? fields.allowedtools;
  const notObeyed = NOT_OBEYED.filter((key) => fields[folded(key)] && !(key === "hooks" && hasHooks));
  if (!/^(plan|default|manual|)$/i.test(text("permissionmode"))) notObeyed.push("permissionMode");
  const isAll =
    listed === undefined ||
    (isClaudes && /^(all( tools)?|inherit|)$/i.test([listed].flat().join()) && !Array.isArray(listed));
  const tools = isAll ? undefined : readTools(listed, isClaudes, notObeyed);
  const withoutTools = fields.disallowedtools ? readTools(fields.disallowedtools, isClaudes, []) : undefined;
  const effort = EFFORTS.find((level) => level === text("effort").toLowerCase());
  if (text("effort") && !effort) notObeyed.push(`effort, which must be one of ${EFFORTS.join(", ")}`);
  const maxSteps = /^[1-9]\d*$/.test(text("maxturns")) ? Number(text("maxturns")) : undefined;
  if (text("maxturns") && !maxSteps) notObeyed.push("maxTurns, which must be a whole number above 0");
  if (notObeyed.length > 0) ignored.push(`${file}: not honoured: ${notObeyed.join(", ")}.`);
  const name = (isClaudes && text("name")) || path.parse(file).name;
  return {
    name: (plugin ? `${plugin.name}:${name}` : name).toLowerCase().replace(/\s+/g, "-"),
    description: text("description").replace(/(\s|\\n)+/g, " "),
    prompt: fillVariables([text("prompt"), body].filter(Boolean).join("\n\n"), plugin?.variables),
    tools,
    withoutTools,
    readOnly: text("permissionmode") === "plan" || (tools?.every((name) => READING_TOOLS.includes(name)) ?? false),
    model: text("model").replace(/^inherit$/i, "") || undefined,
    effort,
    maxSteps,
    skills: text("skills").match(/[^\s,[\]"']+/g) ?? undefined,
    isClaudes,
    background: isYes(text("background")),
    memory: (["user", "project", "local"] as const).find((scope) => scope === text("memory").toLowerCase()),
    source,
    file,
  };
}

/** Our names for the tools in a list. Those of Claude Code's that we lack, and its patterns, go to `notObeyed`. */
function readTools(written: unknown, isClaudes: boolean, notObeyed: string[]): string[] {
  const listed = [written ?? []].flat();
  const advice = "List names only, such as: read, grep, bash.";
  if (listed.some((item) => typeof item !== "string")) throw new UsageError(`"tools" holds a map. ${advice}`);
  const names = (listed.join(" ").match(/[^\s,;(]+(\([^)]*\))?|\(/g) ?? []).flatMap((entry) => {
    const name = isClaudes ? entry.replace(/\(.*/s, "") : entry;
    if (!/^[\w*.-]+$/.test(name) && !isClaudes) throw new UsageError(`"${entry}" is not a tool's name. ${advice}`);
    const ours = translateTool(name) ?? (isClaudes && /[A-Z]/.test(name) ? undefined : toolName(name));
    if (!ours || name !== entry) notObeyed.push(ours ? `the pattern in ${entry}` : `the tool ${entry}`);
    // The name of a server stands for all of its tools.
    return ours && /^mcp__(?!.*__)[^*]+$/.test(ours) ? `${ours}__*` : (ours ?? []);
  });
  return [...new Set(names)];
}
