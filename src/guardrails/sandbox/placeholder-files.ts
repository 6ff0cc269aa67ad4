import fs from "node:fs";
import path from "node:path";
import type { Environment, Variables } from "../../core/environment.ts";
import { isInside } from "../../lib/paths.ts";
import { plainText, resolved, tryStat } from "./files.ts";
import { type Content, type FileContent, keep } from "./placeholder-store.ts";
import type { Policy } from "./policy.ts";
import type { Repository } from "./repositories.ts";

/** A comment to a dotenv loader, a shell and a YAML parser, which so find an empty file. */
const NOTICE = "# Hidden by the sandbox.\n";
/** Tells whoever lists a hidden folder why it is so empty. */
const FOLDER_NOTICE: [string, FileContent] = ["HIDDEN-BY-THE-SANDBOX", { text: "" }];
/** In one hidden folder. Each is looked at before every command. */
const MAX_TRACKED = 200;

/** Git's settings for a workspace that is not yet a repository. */
const earlyConfig = (index: number): string => `/dev/sandbox/gitconfig-${index}`;
const earlyExclude = (index: number): string => `/dev/sandbox/gitignore-${index}`;

/**
 * Whatever a stand-in holds, git takes the file's content from its index, and refuses to add one that is not there.
 * Worktrees share the patterns, and a file that can be written is no stand-in.
 */
const KEEP_FILTER =
  '\n[filter "sandbox"]\n\tclean = "if test -w %f; then cat; else git cat-file blob :0:%f; fi"\n\tsmudge = cat\n\trequired = true\n';

type Placeholder = [path: string, content: Content];

/** By path, what to show where something simply unreadable would break ordinary work. Keeps them in `store`. */
export function placeholdersFor(
  { rules, repositories }: Policy,
  roots: string[],
  harmless: Map<string, string>,
  store: string,
  { home, variables }: Pick<Environment, "variables" | "home">,
): Map<string, string> {
  const hidden = rules
    .filter((rule) => rule.access === "none" && tryStat(rule.path))
    .map((rule) => rule.path)
    // A stand-in would cover the parts of a folder that stay open.
    .filter((name) => !rules.some((rule) => rule.access !== "none" && isInside(name, rule.path)));
  const findOwner = (name: string): Repository | undefined =>
    repositories.findLast(({ root }) => name !== root && isInside(root, name));
  const loose = hidden.filter((name) => roots.some((root) => isInside(root, name)) && !findOwner(name));
  // Tools stop when they cannot read their settings.
  const forTools = [...harmless]
    .filter(([file]) => hidden.includes(file) && !findOwner(file))
    .map(([file, text]): Placeholder => [file, { text }]);
  const checkouts = repositories.map((each) => ({
    ...each,
    hidden: hidden.filter((name) => findOwner(name) === each),
  }));
  const forGit = [...new Set(repositories.map(({ commonDir }) => commonDir))].flatMap((commonDir) =>
    gitPlaceholders(
      commonDir,
      checkouts.filter((checkout) => checkout.commonDir === commonDir && checkout.hidden.length > 0),
    ),
  );
  const userIgnores = path.resolve(home, variables.XDG_CONFIG_HOME ?? ".config", "git/ignore");
  const placeholders = [
    ...roots.flatMap((root, index) => loosePlaceholders(root, index, loose, userIgnores)),
    ...forTools,
    ...forGit,
  ];
  return new Map(placeholders.map(([name, content]) => [name, keep(content, store)]));
}

/** The variables under which git finds those stand-ins that are not in a repository. */
export function placeholderVariables(
  placeholders: Map<string, string>,
  roots: string[],
  env: Variables,
): Record<string, string> {
  const settings = roots.flatMap((root, index) =>
    placeholders.has(earlyConfig(index))
      ? [`'includeIf.gitdir:${root.replace(/['=\\*[\n]/g, "?")}/.git.path=${earlyConfig(index)}'`]
      : [],
  );
  if (settings.length === 0) return {};
  return { GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} ${settings.join(" ")}`.trim() };
}

/** Outside any repository, `git init && git add -A` must not record them either. */
function loosePlaceholders(root: string, index: number, loose: string[], userIgnores: string): Placeholder[] {
  const hidden = loose.filter((name) => isInside(root, name));
  if (hidden.length === 0) return [];
  const usual = plainText(userIgnores) ?? "";
  return [
    [earlyConfig(index), { text: `[core]\n\texcludesFile = ${earlyExclude(index)}\n` }],
    [earlyExclude(index), { text: [usual, ...hidden.map((name) => toPattern(root, name)), ""].join("\n") }],
    ...hidden.flatMap((name) => placeholderFor(name, [])),
  ];
}

/** Keeps git from tripping over hidden paths or recording them as changed. What is untracked is excluded. */
function gitPlaceholders(commonDir: string, checkouts: (Repository & { hidden: string[] })[]): Placeholder[] {
  if (checkouts.length === 0) return [];
  const patterns = checkouts.flatMap(({ root, hidden }) => hidden.map((name) => toPattern(root, name)));
  const exclusions = extended(`${commonDir}/info/exclude`, patterns);
  const attributes = patterns
    .flatMap((pattern) => [pattern, `${pattern}/**`])
    .map((pattern) => `${pattern} filter=sandbox -text -ident -working-tree-encoding`);
  const filter = [
    ...extended(`${commonDir}/info/attributes`, attributes),
    ...extended(`${commonDir}/config`, [KEEP_FILTER]),
  ];
  // Without the filter git would commit a stand-in. Left unreadable, the files only make it fail.
  if (filter.length < 2) return exclusions;
  const standIns = checkouts.flatMap(({ hidden, tracked }) => {
    const known = tracked(hidden);
    return known ? hidden.flatMap((name) => placeholderFor(name, known)) : [];
  });
  return [...exclusions, ...filter, ...standIns];
}

const toPattern = (root: string, name: string): string =>
  `/${path.relative(root, name)}`.replace(/[\\*?[]/g, "\\$&").replace(/\s/g, "[[:space:]]");

/** A folder shows its tracked files, or git would take them for deleted. One that cannot gets no stand-in. */
function placeholderFor(name: string, tracked: string[]): Placeholder[] {
  const stat = tryStat(name);
  if (stat?.isFile()) return [[name, tracked.includes(name) ? lookalike(stat) : { text: NOTICE }]];
  const inside = tracked.filter((file) => isInside(name, file));
  if (!stat?.isDirectory() || inside.length > MAX_TRACKED) return [];
  const files = [FOLDER_NOTICE];
  for (const file of inside) {
    const real = tryStat(file);
    if (real && !real.isFile()) return [];
    if (real) files.push([path.relative(name, file), lookalike(real)]);
  }
  return [[name, { files }]];
}

/** A tracked file must have its real length, or git would call it modified without asking the filter. */
const lookalike = ({ size, mode }: fs.Stats): FileContent => ({ text: NOTICE, like: { size, mode } });

/** One of git's files with lines added. A missing one is first created empty, to have something to mount on. */
function extended(file: string, lines: string[]): Placeholder[] {
  try {
    if (!tryStat(file) && resolved(file) === file) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, "", { flag: "wx" });
    }
  } catch {
    return [];
  }
  const text = plainText(file);
  return text === undefined ? [] : [[file, { text: [text, ...lines, ""].join("\n") }]];
}
