import { execFile } from "node:child_process";
import fs from "node:fs";
import type { Variables } from "../core/environment.ts";
import { plural } from "../lib/text/format.ts";
import { escapeControls } from "../lib/text/strings.ts";
import { currentBranch, type Repository, repositoryAt } from "./root.ts";

const MAX_STATUS_LINES = 20;
const MAX_NAMES = 60;
/** Reading a folder stops here, so that a huge one costs no more than a large one. */
const MAX_NAMES_READ = 2000;
const GIT_TIME_LIMIT_MS = 1000;

/** A few lines for the system prompt on where the agent stands. */
export async function describeWorkspace(cwd: string, workspace: string, variables: Variables): Promise<string> {
  const repository = repositoryAt(workspace);
  const lines = [
    `Working directory: ${quoted(cwd)}`,
    ...(workspace === cwd ? [] : [`Workspace root: ${quoted(workspace)}`]),
    `Platform: ${process.platform}`,
    ...(repository ? await describeGit(workspace, repository, variables) : ["Git: not a repository"]),
    `In the working directory: ${listFolder(cwd)}`,
  ];
  return lines.join("\n");
}

export const describeBranch = (workspace: string): string =>
  `Git branch: ${quoted(currentBranch(workspace) ?? "unknown")}`;

async function describeGit(workspace: string, repository: Repository, variables: Variables): Promise<string[]> {
  const branch = describeBranch(workspace);
  const status = await shortStatus(workspace, repository, variables);
  if (!status) return [branch];
  if (status.length === 0) return [branch, "Git status at the start: clean"];
  const shown = status.slice(0, MAX_STATUS_LINES).map((entry) => `${entry.slice(0, 3)}${quoted(entry.slice(3))}`);
  const rest = status.length - shown.length;
  return [branch, "Git status at the start:", ...shown, ...(rest > 0 ? [`and ${plural(rest, "more path")}`] : [])];
}

/** Undefined when git is missing, fails, is slow, or cannot be kept from running the repository's programs. */
async function shortStatus(
  workspace: string,
  repository: Repository,
  variables: Variables,
): Promise<string[] | undefined> {
  const filters = findFilters(repository);
  if (!filters) return undefined;
  const disabled = filters.flatMap((name) => ["clean", "process", "required"].map((key) => `filter.${name}.${key}`));
  const args = [
    "--no-optional-locks",
    ...["core.fsmonitor", ...disabled].flatMap((key) => ["-c", `${key}=`]),
    // A submodule has a config of its own, and finding renames can fetch objects.
    ...["status", "--porcelain", "-z", "--ignore-submodules=all", "--no-renames"],
  ];
  const inherited = Object.entries(variables).filter(([name]) => !name.startsWith("GIT_"));
  const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: "none", GIT_WORK_TREE: workspace };
  return new Promise((resolve) => {
    execFile("git", args, { cwd: workspace, env, timeout: GIT_TIME_LIMIT_MS, killSignal: "SIGKILL" }, (error, output) =>
      resolve(error ? undefined : output.split("\0").slice(0, -1)),
    );
  });
}

/**
 * The filters that the repository's config defines. Git has no switch for all of them, so each is turned off by name.
 * Undefined if there may be others: the config includes a file, or names one in a way that `-c` cannot repeat.
 */
function findFilters({ gitDir, commonDir }: Repository): string[] | undefined {
  try {
    const files = [`${commonDir}/config`, `${gitDir}/config.worktree`].filter((file) => fs.existsSync(file));
    if (!files.every((file) => fs.statSync(file).isFile())) return undefined;
    const config = files.map((file) => fs.readFileSync(file, "utf8")).join("\n");
    const names = Array.from(config.matchAll(/\[filter "([\w-]+)"\]/g), (match) => match[1] ?? "");
    return names.length === (config.match(/\[\s*(filter|include)/gi)?.length ?? 0) ? names : undefined;
  } catch {
    return undefined;
  }
}

function listFolder(folder: string): string {
  const names: string[] = [];
  try {
    const dir = fs.opendirSync(folder);
    for (let entry = dir.readSync(); entry && names.length < MAX_NAMES_READ; entry = dir.readSync()) {
      if (entry.name !== ".git") names.push(entry.isDirectory() ? `${entry.name}/` : entry.name);
    }
    dir.closeSync();
  } catch {
    return "(unreadable)";
  }
  const shown = names.sort().slice(0, MAX_NAMES).map(quoted).join(" ");
  return names.length > MAX_NAMES ? `${shown} (and more)` : shown || "(nothing)";
}

/** Quotes all but plain names, so that none can start a line or pass for prose. */
const quoted = (name: string): string =>
  /^[\w.,@+~/-]+$/.test(name) || /^[\p{L}\p{N}_.,@+~/-]+$/u.test(name) ? name : escapeControls(JSON.stringify(name));
