import path from "node:path";
import { checkLink, MARKDOWN, readDocument, whileUnchanged } from "../config/document.ts";
import { foldersDownTo, type Locations } from "../config/home.ts";
import {
  findMentions,
  MAX_INSTRUCTION_BYTES,
  mentionedName,
  resolveMention,
} from "../config/importers/path-imports.ts";
import { findMainCheckout } from "../config/main-checkout.ts";
import { renameAdvice } from "../config/settings/misnamed.ts";
import { errorMessage, UsageError } from "../core/errors.ts";
import { absolute, isInside, realPath, shownPath } from "../lib/paths.ts";
import { formatBytes } from "../lib/text/format.ts";
import {
  type InstructionFile,
  listFolderFiles,
  listUserFiles,
  parseRuleFile,
  type RuleFormat,
  type Scope,
} from "./instruction-files.ts";

export interface Instructions {
  /** Where the file was found, which is what it applies to. */
  path: string;
  /** For a file that was cut or refused, this tells the model so. */
  text: string;
  /** The same for the user. */
  warning?: string;
}

export interface InstructionSearch extends Locations {
  otherAgents: boolean;
  /** The real files outside the workspace that the project is trusted to import or link to. */
  outsideImports: string[];
  /** Whether a file is a secret, or is one that a rule denies. */
  isHidden(file: string): boolean;
}

export interface FoundInstructions {
  /** What the model is to see, the most general first. */
  given: Instructions[];
  /** The rules that are not given yet, and what would bring each. */
  waiting: string[];
  /** What was passed over, for `agent doctor`. */
  ignored: string[];
}

const MAX_HOPS = 4;
const MAX_IMPORTS = 100;
/** What a project's instructions may be a link to. Plain text counts only when it is named as instructions. */
const LINKABLE =
  /\.(md|markdown|mdc|mdx)$|^\.\w+rules$|(agents?|claude|instructions|rules|guidelines|readme)\.(txt|rst)$/i;
const NOT_LOADED = "[This file could not be loaded. The user has been told why.]";

interface Parsed {
  body: string;
  scope: Scope;
  mentions: string[];
  cut: boolean;
}

const parser = (format?: RuleFormat): ((file: string) => Parsed) =>
  whileUnchanged((file) => {
    const { text, cut } = readDocument(file, MAX_INSTRUCTION_BYTES);
    const { body, scope } = format ? parseRuleFile(text, format) : { body: text, scope: { when: "always" } as const };
    return { body, scope, cut, mentions: findMentions(body) };
  });

const PARSERS = { plain: parser(), claude: parser("claude"), cursor: parser("cursor"), copilot: parser("copilot") };

/** One search as it goes along. */
interface Walk extends FoundInstructions {
  search: InstructionSearch;
  touched: string[];
  known: string[];
  /** Real paths, so that a file which several links and imports lead to is given once. */
  seen: Set<string>;
  imports: number;
}

/** The files of one folder, or the user's own. */
interface Group {
  /** What the paths of its rules start from. */
  folder: string;
  /** The user's files may lead anywhere. */
  isUsers: boolean;
  /** People keep copies of one text under several agents' names. */
  texts: Set<string>;
}

/**
 * The user's own instructions, then the project's from its root down to the working directory and to each of `touched`,
 * which need not exist. `known` are the files that were given earlier, and that apply as long as they are there.
 */
export function findInstructions(
  search: InstructionSearch,
  touched: string[] = [],
  known: string[] = [],
): FoundInstructions {
  const { workspace, cwd, otherAgents } = search;
  const reals = touched.map((name) => realPath(absolute(workspace, name, search.home)));
  const walk: Walk = {
    search,
    touched: reals,
    known,
    seen: new Set(),
    imports: 0,
    given: [],
    waiting: [],
    ignored: [],
  };
  addGroup(walk, listUserFiles(search, otherAgents), { folder: workspace, isUsers: true, texts: new Set() });
  const ends = [cwd, ...reals, ...known.map((file) => path.dirname(file))];
  const rootTexts = new Set<string>();
  for (const folder of new Set(ends.flatMap((end) => foldersDownTo(workspace, end)))) {
    const files = listFolderFiles(folder, otherAgents);
    // A worktree inside the workspace, where Claude Code puts them, has copies of the root's files.
    const isCopy = folder !== workspace && files.length > 0 && findMainCheckout(folder) === workspace;
    const texts = folder === workspace ? rootTexts : new Set(isCopy ? rootTexts : []);
    addGroup(walk, files, { folder, isUsers: false, texts });
  }
  return { given: walk.given, waiting: walk.waiting, ignored: walk.ignored };
}

function addGroup(walk: Walk, files: InstructionFile[], group: Group): void {
  const { workspace } = walk.search;
  const choices: string[] = [];
  for (const { file, format } of files) {
    try {
      if (/\.txt$/i.test(file)) throw new UsageError(renameAdvice(file, path.parse(file).name));
      if (walk.seen.has(realPath(file))) continue;
      if (!group.isUsers) checkLink(workspace, file, LINKABLE, walk.search.outsideImports);
      if (!group.isUsers && !isInside(workspace, realPath(file)) && walk.search.isHidden(realPath(file)))
        throw new UsageError(`${file} is a link to a file that may hold secrets, or that a rule denies. Remove it.`);
      const parsed = PARSERS[format ?? "plain"](file);
      const { scope } = parsed;
      const name = shownPath(workspace, file);
      if (scope.when === "chosen") choices.push(`- ${name}: ${scope.description}`);
      if (applies(walk, file, scope, group.folder)) give(walk, file, parsed, group, 0);
      else walk.waiting.push(`${name}, ${describeScope(scope)}`);
    } catch (error) {
      walk.given.push({
        path: file,
        text: NOT_LOADED,
        warning: `Instructions were not loaded. ${errorMessage(error)}`,
      });
    }
  }
  if (choices.length === 0) return;
  const text = `Read each of these rules before work that its description fits:\n${choices.join("\n")}`;
  walk.given.push({ path: path.join(group.folder, "more rules"), text });
}

function applies({ search, touched, known }: Walk, file: string, scope: Scope, folder: string): boolean {
  if (scope.when !== "touched") return scope.when === "always";
  // People write a package's paths from the package, or from the root.
  const fits = (name: string): boolean =>
    isInside(folder, name) && [folder, search.workspace].some((root) => scope.matches(path.relative(root, name)));
  return known.includes(file) || touched.some(fits);
}

function describeScope(scope: Scope): string {
  if (scope.when === "touched") return `when a file in ${scope.globs.join(", ")} is touched`;
  return scope.when === "chosen" ? "when the model finds that it fits" : "when you attach it";
}

/** Adds a file, and after it those that it imports. */
function give(walk: Walk, file: string, { body, mentions, cut }: Parsed, group: Group, hops: number): void {
  const real = realPath(file);
  walk.seen.add(real);
  if (!body.trim() || group.texts.has(body.trim())) return;
  group.texts.add(body.trim());
  const given: Instructions = { path: file, text: body };
  walk.given.push(given);
  const limit = formatBytes(MAX_INSTRUCTION_BYTES);
  const warnings = cut ? [`Only the first ${limit} of ${file} are loaded. Shorten it, or split it by folder.`] : [];
  for (const mention of walk.search.otherAgents ? mentions : []) {
    try {
      importFile(walk, mention, real, group, hops + 1);
    } catch (error) {
      warnings.push(`@${mentionedName(mention)} in ${file} was not imported. ${errorMessage(error)}`);
    }
  }
  if (warnings.length > 0) given.warning = warnings.join(" ");
}

function importFile(walk: Walk, mention: string, from: string, group: Group, hops: number): void {
  const { workspace, home, outsideImports, isHidden } = walk.search;
  // Cursor's rules, and many people, name a file from the folder that the instructions speak for.
  const file =
    resolveMention(mention, from, home) ??
    (group.isUsers ? undefined : resolveMention(mention, `${group.folder}/file`, home));
  if (!file) {
    // Most of these are people and packages.
    if (MARKDOWN.test(mentionedName(mention)))
      walk.ignored.push(`@${mentionedName(mention)} in ${from} names no file.`);
    return;
  }
  const real = realPath(file);
  if (walk.seen.has(real)) return;
  if ([file, real].some((name) => isHidden(name) || name.split("/").includes(".git")))
    throw new UsageError("It may hold secrets, or a rule denies reading it. Put the name in backticks to mention it.");
  const isOutside = !isInside(workspace, real);
  if (isOutside && !group.isUsers && !outsideImports.includes(real)) {
    throw new UsageError(
      'It lies outside the workspace. Import it from the AGENTS.md or CLAUDE.md at the root, and run "agent trust".',
    );
  }
  if (hops > MAX_HOPS) throw new UsageError(`Imports go at most ${MAX_HOPS} deep. Import it from an earlier file.`);
  if (++walk.imports > MAX_IMPORTS) throw new UsageError(`At most ${MAX_IMPORTS} files are imported. Import fewer.`);
  const parsed = PARSERS.plain(real);
  // A `@` in code or data is no import.
  const isProse = MARKDOWN.test(real) || /^(\.txt)?$/.test(path.extname(real));
  // What a trusted file outside the project imports in its turn is not the project's choice.
  const inner = { ...group, isUsers: isOutside };
  give(walk, real, isProse ? parsed : { ...parsed, mentions: [] }, inner, hops);
}
