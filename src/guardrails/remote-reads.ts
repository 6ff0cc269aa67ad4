// `git fetch` and the `gh` calls that only read. They need the user's credentials, so in an unattended run they
// leave the sandbox, and only a line in which nothing else could make use of that may.

import path from "node:path";
import { listEntries } from "../lib/files.ts";
import { realPath } from "../lib/paths.ts";
import { findRemotes, findWorkspace, repositoryAt } from "../workspace/root.ts";
import type { Policy } from "./policy.ts";
import type { Analysis, CommandPart } from "./shell/types.ts";

const FETCH_FLAG =
  /^(-[qvptn]+|--(quiet|verbose|all|prune|tags|no-tags|unshallow|dry-run|progress|(depth|deepen|shallow-since|filter)=[\w:.-]+))$/;
/** Without a leading `+`, a refspec can only add commits to a branch. */
const REFSPEC = /^\w[\w./-]*(:\w[\w./-]*)?$/;
const GIT_LOOKS = /^(log|branch|tag|rev-parse|rev-list|show-ref|merge-base|remote)$/;

const GH_READS =
  /^((pr|issue|run|release|repo|workflow|label|gist) (list|view)|(pr|issue) status|pr (diff|checks)|search \w+|status)( |$)/;
const GH_OPENS_ELSEWHERE = /^(-w$|--web|--hostname)/;
const GH_API_FLAG = /^(-[qtHi]|--(jq|template|header|paginate|slurp|include|silent|cache)(=.*)?)$/;

const SETTINGS = { "fetch.recurseSubmodules": "no", "core.hooksPath": "/dev/null", "maintenance.auto": "false" };

/** A submodule or a hook could run what a sandboxed command wrote. */
export const FETCH_VARIABLES = {
  GIT_CONFIG_PARAMETERS: Object.entries(SETTINGS)
    .map(([key, value]) => `'${key}=${value}'`)
    .join(" "),
};

export function onlyReadsRemotes({ parts, opaque }: Analysis, policy: Policy): boolean {
  const remote = parts.filter((part) => isFetch(part, policy) || isGhRead(part));
  if (opaque || remote.length === 0 || policy.sandbox.hasJobs()) return false;
  const inWorkspace = (part: CommandPart): boolean => isInOwnRepository(part, policy);
  const isHarmless = (part: CommandPart): boolean =>
    part.readOnly &&
    part.paths.every(({ access }) => access !== "search") &&
    (!part.spellings.some((spelling) => /^git\b/.test(spelling)) ||
      (GIT_LOOKS.test(part.words?.[1] ?? "") && inWorkspace(part)));
  const gitDir = repositoryAt(policy.workspace)?.commonDir;
  return (
    remote.every(inWorkspace) &&
    parts.every((part) => remote.includes(part) || isHarmless(part)) &&
    !(gitDir && holdsLink(gitDir))
  );
}

/** Whether git would use the workspace's own repository, whose config no command can change. */
export const isInOwnRepository = ({ folders }: CommandPart, { workspace, environment }: Policy): boolean =>
  folders?.every(
    (folder) => findWorkspace(realPath(folder), environment.home) === workspace && !isBare(folder, workspace),
  ) === true;

/** Git takes a folder with a HEAD for a repository, and anyone could have written its config. */
function isBare(folder: string, workspace: string): boolean {
  const real = realPath(folder);
  if (listEntries(real).some(({ name }) => name === "HEAD" || (name === ".git" && real !== workspace))) return true;
  return real !== workspace && real !== "/" && isBare(path.dirname(real), workspace);
}

/** Git would write through a link that a command had put in place of FETCH_HEAD or a log. */
const holdsLink = (folder: string): boolean =>
  listEntries(folder).some(
    (entry) =>
      entry.name !== "hooks" &&
      (entry.isSymbolicLink() || (entry.isDirectory() && holdsLink(path.join(folder, entry.name)))),
  );

function isFetch({ words = [] }: CommandPart, { remotes, workspace }: Policy): boolean {
  if (words[0] !== "git" || !/^(fetch|ls-remote)$/.test(words[1] ?? "")) return false;
  const args = words
    .slice(2)
    .join("\0")
    .replace(/(^|\0)(--depth|--deepen)\0/g, "$1$2=")
    .split("\0")
    .filter(Boolean);
  const [remote, ...refspecs] = args.filter((arg) => !FETCH_FLAG.test(arg));
  const now = findRemotes(workspace);
  const repository = repositoryAt(workspace);
  // The other branches are not a linked worktree's to move.
  const isLinked = repository?.gitDir !== repository?.commonDir;
  const named = remote === undefined ? Object.keys(now) : [remote];
  return (
    named.length > 0 &&
    named.every((name) => Object.hasOwn(remotes, name) && remotes[name] === now[name]) &&
    refspecs.every((refspec) => REFSPEC.test(refspec) && !(isLinked && refspec.includes(":")))
  );
}

export function isGhRead({ words = [] }: CommandPart): boolean {
  const [program, ...args] = words;
  if (program !== "gh" || args.some((arg) => GH_OPENS_ELSEWHERE.test(arg) || namesOtherHost(arg))) return false;
  if (args[0] !== "api") return GH_READS.test(args.join(" "));
  // Any field makes the request a POST.
  const rest = args
    .slice(1)
    .join("\0")
    .replace(/(^|\0)(-X\0?|--method[=\0])GET(?=\0|$)/, "");
  return rest.split("\0").every((arg) => !arg.startsWith("-") || GH_API_FLAG.test(arg)) && !/override/i.test(rest);
}

/** An address, or a repository as `host/owner/name`, which would carry the request elsewhere. */
function namesOtherHost(arg: string): boolean {
  const value = arg.replace(/^(--\w+=|-R)/, "");
  const host = /^(?:\w+:\/\/|\w+@)([^/:]*)/.exec(value)?.[1] ?? /^([\w-]+[.:][\w.:-]+)\/[^/]+\/[^/]/.exec(value)?.[1];
  return host !== undefined && !/^(api\.)?github\.com$/.test(host);
}

/** For a refusal of something near to what would have run. */
export function adviceOnRemoteRead({ words = [] }: CommandPart): string | undefined {
  const alone = "in a call of its own, while no job runs";
  if (words[0] === "gh") return `gh calls that only read do run, ${alone}`;
  if (words[0] !== "git" || !/^(fetch|pull)$/.test(words[1] ?? "")) return undefined;
  return `git fetch from one of the repository's remotes does run, ${alone}; merge or rebase after it`;
}
