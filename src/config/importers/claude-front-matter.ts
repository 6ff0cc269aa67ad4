// The `allowed-tools` and `hooks` of Claude Code's commands, skills and agents. They need trust, so they are read with the settings.
import path from "node:path";
import { errorMessage } from "../../core/errors.ts";
import { attempt, listEntries } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { findInPlace, readDocument } from "../document.ts";
import { foldedFields, splitFrontMatter, splitLoosely } from "../front-matter.ts";
import { buildTree, type Field, members } from "../json.ts";
import { isYes } from "../settings/spelling.ts";
import { type ClaudeHook, importHooks } from "./claude-hooks.ts";
import { translateRule } from "./claude-permissions.ts";
import type { Imported } from "./formats.ts";

const MAX_HEADER_BYTES = 16 * 1024;
/** A comment, or a name with its pattern. A bracket that is never closed takes the rest, which then is no rule. */
const ENTRY = /#.*|[\w*][\w*.-]*(?:\s?\((?:[^()]|\([^()]*\))*\)|\s?\([\s\S]*)?/g;
/** Reading the workspace needs no rule. */
const NEEDLESS = /^(read|grep|glob)\(\.\/\*\*\)$/;

/** Its work is done by the `plan` tool, which needs no rule either. */
const NEVER_ASKS = /^Todo(Write|Read)$/;

export const listCommandFiles = (folder: string): string[] => findInPlace(folder, /\.md$/i);

/** Claude Code looks no deeper than this. */
export const listSkillFiles = (folder: string): string[] =>
  listEntries(folder).map(({ name }) => path.join(folder, name, "SKILL.md"));

export interface Origin {
  /** What a leading slash in a rule stands for. */
  anchor: string;
  /** For a project's files. */
  workspace?: string;
  /** For a plugin's files. */
  variables?: Record<string, string>;
  areAgents?: boolean;
}

/** A file that cannot be read is reported as a command or an agent. */
export async function importFrontMatter(files: string[], origin: Origin): Promise<Imported | undefined> {
  const { layer, ignored, warnings }: Imported = { layer: {}, ignored: [], warnings: [] };
  const commands: [string, string[]][] = [];
  for (const file of files) {
    const text = attempt(() => readDocument(file, MAX_HEADER_BYTES).text) ?? "";
    const { fields } = splitLoosely(text);
    const written = origin.areAgents ? "" : fillVariables(fields.get("allowedtools") ?? "", origin.variables);
    const { rules, problems } = readAllowedTools(written, origin.anchor);
    ignored.push(...problems.map((problem) => `${file}: in allowed-tools, ${problem}`));
    if (rules.length > 0) commands.push([path.join(realPath(path.dirname(file)), path.basename(file)), rules]);
    const hooks = fields.get("hooks") ? await readHooks(file, text, origin, { ignored, warnings }) : [];
    if (hooks.length > 0) layer.claudeHooks = [...(layer.claudeHooks ?? []), ...hooks];
  }
  if (commands.length > 0) layer.commandRules = Object.fromEntries(commands);
  return Object.keys(layer).length + ignored.length + warnings.length > 0 ? { layer, ignored, warnings } : undefined;
}

export const fillVariables = (text: string, variables: Record<string, string> = {}): string =>
  text.replace(/\$\{(CLAUDE_\w+)\}/g, (written, name: string) => variables[name] ?? written);

async function readHooks(
  file: string,
  text: string,
  { anchor, workspace, areAgents }: Origin,
  { ignored, warnings }: Omit<Imported, "layer">,
): Promise<ClaudeHook[]> {
  try {
    const { hooks } = foldedFields((await splitFrontMatter(text)).fields);
    const [, block] = members(await toTree(file, { hooks }))[0] ?? [];
    const [owner, passedOver]: [string, string[]] = [workspace ? path.relative(workspace, file) : file, []];
    const found = block ? importHooks(block, anchor, passedOver, !areAgents) : [];
    ignored.push(...passedOver.map(withoutLine));
    warnings.push(...(block?.source.warnings.map(withoutLine) ?? []));
    return found.map((hook) =>
      areAgents && hook.event === "Stop"
        ? { ...hook, owner, event: "SubagentStop", matcher: undefined }
        : { ...hook, owner },
    );
  } catch (error) {
    warnings.push(`The hooks in ${file} are not run. ${withoutLine(errorMessage(error))}`);
    return [];
  }
}

/** The place is that in the JSON, which nobody wrote. */
const withoutLine = (problem: string): string => problem.replace(", line 1:", ":");

/** In front matter every value is text. */
async function toTree(file: string, fields: object): Promise<Field> {
  const json = JSON.stringify(fields, (key, value) =>
    /^(once|async|asyncRewake|continueOnBlock)$/i.test(key) ? isYes(String(value)) : value,
  );
  return (await buildTree(file, Buffer.from(json))) as Field;
}

export function readAllowedTools(written: string, anchor: string): { rules: string[]; problems: string[] } {
  const problems: string[] = [];
  const entries = (written.match(ENTRY) ?? []).filter((entry) => !entry.startsWith("#") && !NEVER_ASKS.test(entry));
  const rules = entries.flatMap((entry) => {
    try {
      const rule = translateRule(entry, "allow", anchor);
      if (rule === undefined) problems.push(`${entry} names nothing that this agent has.`);
      // A bare Edit in a command is not meant for the whole machine.
      return rule === undefined ? [] : entry.includes("(") ? rule : rule.replace("(//**)", "(./**)");
    } catch (error) {
      problems.push(`a rule does not hold. ${errorMessage(error)}`);
      return [];
    }
  });
  return { rules: [...new Set(rules)].filter((rule) => !NEEDLESS.test(rule)), problems };
}
