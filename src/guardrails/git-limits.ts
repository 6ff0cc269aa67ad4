// The git commands that would fail in the sandbox, or worse, stop half-way. Looking at the repository tells which.
import path from "node:path";
import { isInside } from "../lib/paths.ts";
import type { Policy } from "./policy.ts";
import { isInOwnRepository } from "./remote-reads.ts";
import { listEditedSettings } from "./sandbox/checkouts.ts";
import { createGit, type Git, splitFields } from "./sandbox/git.ts";
import { SETTINGS } from "./sandbox/policy.ts";
import type { CommandPart } from "./shell/types.ts";

/** Gives the names that git prints for the settings files and hook scripts. */
type Look = (...args: string[]) => string[];

const SWITCHES = /^git (checkout|switch|rebase|merge|cherry-pick|revert|reset .*--hard)\b(?!.* -- )/;
const MAX_TARGETS = 8;

/** These show no file of the working tree, which may be one that the sandbox hides. */
const GIT_LOOKS =
  /^git (status(?!.* (-\w*v|--verbose))|log|branch|tag|describe|remote|rev-parse|rev-list|show-ref|merge-base|(stash|worktree) list)( |$)/;

const gitFor = ({ environment, workspace, addedDirs, sandbox }: Policy): Git =>
  createGit(environment.variables, [workspace, ...addedDirs, ...sandbox.writable]);

/** Whether a command only looks at the repository, and could run nothing that a sandboxed command has written. */
export function isSafeLook(part: CommandPart, policy: Policy): boolean {
  if (!part.readOnly || !GIT_LOOKS.test(part.text) || !isInOwnRepository(part, policy)) return false;
  if (!/^git (status|describe)/.test(part.text)) return true;
  // These enter each submodule, and obey its config. A job could add one at any moment.
  const index =
    !policy.sandbox.hasJobs() && splitFields(gitFor(policy)(policy.workspace, ["ls-files", "--stage", "-z"]));
  return Array.isArray(index) && !index.some((row) => row.startsWith("160000"));
}

/** Completes "It …". Undefined if nothing is known to be in the way. */
export function findGitObstacle(parts: CommandPart[], policy: Policy): string | undefined {
  const { workspace } = policy;
  const here = parts.filter(({ folders }) => folders?.every((folder) => isInside(workspace, folder)));
  const runs = (command: RegExp): boolean => here.some(({ text }) => command.test(text));
  const git = gitFor(policy);
  const hooks = policy.hookScripts.flatMap((file) => (isInside(workspace, file) ? path.relative(workspace, file) : []));
  const look: Look = (...args) => splitFields(git(workspace, [...args, "--", ...SETTINGS, ...hooks])) ?? [];
  const isCommit = (name: string): boolean => git(workspace, ["rev-parse", "--quiet", "--verify", name]) !== undefined;

  if (runs(/^git (branch (-m|--move|-u|--set-upstream-to|--unset-upstream)|worktree (remove|move|prune))\b/))
    return "changes git's configuration, which is read-only in the sandbox";
  const commits = runs(/^git (commit|revert|cherry-pick) /) && !runs(/--no-gpg-sign|--dry-run/);
  if (commits && git(workspace, ["config", "--bool", "commit.gpgsign"])?.toString().trim() === "true")
    return "signs a commit, and your key is hidden from the sandbox";

  const takesEdits = runs(/^git (stash( (push|save|-)(?!.* -- )|$)|reset .*--hard)/) || (commits && runs(SWITCHES));
  const [file] = [
    ...(takesEdits ? listEditedSettings(git, workspace) : []),
    ...(runs(/^git stash (pop|apply)\b/) ? listChanged(look, "refs/stash^", "refs/stash") : []),
    ...listSwitched(here, look, isCommit, hooks),
  ];
  return file && `changes ${file}, which is read-only in the sandbox`;
}

const listChanged = (look: Look, ...commits: string[]): string[] =>
  look("diff-tree", "-r", "--name-only", "-z", ...commits);

/** The names among a command's words that may be commits. */
function listTargets(words: string[]): string[] {
  if (words.some((word) => /^--(continue|abort|skip)$/.test(word))) return ["ORIG_HEAD"];
  return words.slice(2).flatMap((word) => (word === "-" ? "@{-1}" : /^[\w@]/.test(word) ? word : []));
}

/** The read-only files that a move to another commit has to change, but for settings that the agent can mend afterwards. */
function listSwitched(
  parts: CommandPart[],
  look: Look,
  isCommit: (name: string) => boolean,
  hooks: string[],
): string[] {
  const changing = parts.filter(({ readOnly }) => !readOnly);
  const moves = changing.filter(({ text }) => SWITCHES.test(text));
  const since = `--since=@${Math.floor(performance.timeOrigin / 1000)}`;
  const targets = moves.flatMap(({ words = [] }) => listTargets(words).map((word) => ({ verb: words[1], word })));
  return targets.slice(0, MAX_TARGETS).flatMap(({ verb, word }) => {
    const isSwitch = verb === "checkout" || verb === "switch";
    // Git makes a branch that only the remote has.
    const name = isSwitch && !isCommit(word) ? `origin/${word}` : word;
    if (verb === "cherry-pick" || verb === "revert") return listChanged(look, `${name}^`, name);
    if (verb === "merge" && moves.length === 1) return listChanged(look, "--merge-base", "HEAD", name);
    const changed = listChanged(look, "HEAD", name);
    // Only a switch goes on past a file that it cannot change.
    const mayBeMended =
      changed.length > 0 && isSwitch && changing.length === 1 && !changed.some((file) => hooks.includes(file));
    return mayBeMended && look("rev-list", "-1", since, name).length === 0 ? [] : changed;
  });
}
