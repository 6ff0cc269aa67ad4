// The git commands that would fail in the sandbox, or worse, stop half-way. Looking at the repository tells which.
import fs from "node:fs";
import path from "node:path";
import { isInside } from "../lib/paths.ts";
import { isFrozen, isHiddenNow } from "./files.ts";
import type { Policy } from "./policy.ts";
import { isInOwnRepository } from "./remote-reads.ts";
import { listEdited } from "./sandbox/checkouts.ts";
import { plainText } from "./sandbox/files.ts";
import { createGit, type Git, splitFields } from "./sandbox/git.ts";
import { SETTINGS } from "./sandbox/policy.ts";
import type { CommandPart } from "./shell/types.ts";

/** Gives those of the names that git prints which are read-only in the sandbox. */
type Look = (...args: string[]) => string[];

/** Gives what git prints, if it succeeds. */
type Ask = (...args: string[]) => string | undefined;

const SWITCHES = /^git (checkout|switch|rebase|merge|cherry-pick|revert|bisect|reset .*--hard)\b(?!.* -- )/;
const TAKES_EDITS =
  /^git (stash( (push|save|-)(?!.* -- )| $)|reset .*--hard|\S+ --(abort|skip)|(restore|checkout) (\S+ )*\. $)/;
const GOES_ON = /^git rebase --(continue|skip)\b/;
const MAX_TARGETS = 16;
const LATEST_BRANCHES = ["--format=%(refname)", "--sort=-committerdate", "--count=12", "refs/heads"];

/** These show no file of the working tree, which may be one that the sandbox hides. */
const GIT_LOOKS =
  /^git (status(?!.* (-\w*v|--verbose))|log|branch|tag|describe|remote|rev-parse|rev-list|show-ref|merge-base|(stash|worktree) list)( |$)/;

export const gitFor = ({ environment, workspace, addedDirs, sandbox }: Policy): Git =>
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
  const here = parts.filter(({ folders }) => folders?.every((folder) => isInside(workspace, folder))).map(asPlainGit);
  const runs = (command: RegExp): boolean => here.some(({ text }) => command.test(text));
  const git = gitFor(policy);
  const ask: Ask = (...args) => git(workspace, args)?.toString().trim();

  if (runs(/^git (branch (-m|--move|-u|--set-upstream-to|--unset-upstream)|worktree (remove|move|prune))\b/))
    return "changes git's configuration, which is read-only in the sandbox";
  const commits = runs(/^git (commit|revert|cherry-pick) /) && !runs(/--dry-run/);
  if (commits && !runs(/--no-gpg-sign/) && ask("config", "--bool", "commit.gpgsign") === "true")
    return "signs a commit, and your key is hidden from the sandbox";
  if (!commits && !runs(SWITCHES) && !runs(/^git (stash|restore|checkout|rm|mv)\b/)) return undefined;

  const hooks = path.resolve(workspace, ask("rev-parse", "--git-path", "hooks") ?? ".git/hooks");
  // Husky's stubs in .husky/_ run the scripts in .husky.
  const folders = [hooks.replace(/\/_$/, ""), ...SETTINGS.map((name) => path.join(workspace, name))];
  const isReadOnly = (name: string): boolean => {
    const file = path.join(workspace, name);
    return folders.some((folder) => isInside(folder, file)) || isFrozen(file, policy);
  };
  const isStuck = (name: string): boolean => isReadOnly(name) || isHiddenNow(path.join(workspace, name), policy);
  const look: Look = (...args) => splitFields(git(workspace, args))?.filter(isStuck) ?? [];
  const findEdited = (): string | undefined =>
    listEdited(git, workspace, isReadOnly)[0] ?? look("diff-index", "--cached", "--name-only", "-z", "HEAD")[0];

  // Such as lint-staged and pre-commit, which set edits aside and could not put all of them back.
  const runsHook = commits && !runs(/ (--no-verify|-n)( |$)/) && fs.existsSync(path.join(hooks, "pre-commit"));
  const hooked = runsHook && findEdited();
  if (hooked) return `runs a commit hook, which may have to change ${hooked}, and that is read-only in the sandbox`;

  const named = here
    .flatMap(({ text, paths }) => (text.startsWith("git ") ? paths : []))
    .flatMap((use) => (use.access === "write" || use.access === "delete" ? path.relative(workspace, use.path) : []));
  const file =
    named.find(isReadOnly) ||
    ((runs(TAKES_EDITS) || (commits && runs(SWITCHES))) && findEdited()) ||
    (runs(/^git stash (pop|apply)\b/) && listChanged(look, "refs/stash^", "refs/stash")[0]) ||
    listSwitched(here, look, ask)[0] ||
    (runs(GOES_ON) ? listPicked(workspace, git, ask).find(isStuck) : undefined);
  return file && `changes ${file}, which is read-only in the sandbox`;
}

/** Without what comes before the subcommand, such as `GIT_EDITOR=true` or `-c core.editor=true`. */
function asPlainGit(part: CommandPart): CommandPart {
  const words = part.argvs?.at(-1);
  return words && path.basename(words[0] ?? "") === "git"
    ? { ...part, words: part.words && words, text: `${words.join(" ")} ` }
    : part;
}

const listChanged = (look: Look, ...commits: string[]): string[] =>
  look("diff-tree", "-r", "--name-only", "-z", ...commits, "--");

/** The files of the commits that a stopped rebase has yet to pick. */
function listPicked(workspace: string, git: Git, ask: Ask): string[] {
  const file = path.resolve(workspace, ask("rev-parse", "--git-path", "rebase-merge/git-rebase-todo") ?? "");
  const commits = plainText(file)?.match(/(?<=^\w+ (-[cC] )?)[\da-f]{40,64}\b/gm) ?? [];
  const args = ["diff-tree", "--stdin", "--no-commit-id", "-r", "--name-only", "-z"];
  return splitFields(git(workspace, args, `${commits.join("\n")}\n`)) ?? [];
}

const isSetting = (name: string): boolean => SETTINGS.some((setting) => `${name}/`.startsWith(`${setting}/`));

/** The names among a command's words that may be commits. */
function listTargets(words: string[], ask: Ask): string[] {
  if (words[1] === "bisect")
    return [
      ...words.slice(3),
      ...(ask("for-each-ref", "--format=%(refname)", "refs/bisect")?.split("\n") ?? []),
    ].filter((word) => /^\w/.test(word));
  if (GOES_ON.test(words.join(" "))) return [];
  if (words.some((word) => /^--(continue|abort|skip)$/.test(word))) return ["ORIG_HEAD", "rebase-merge/orig-head"];
  return words.slice(2).flatMap((word) => (word === "-" ? "@{-1}" : /^[\w@]/.test(word) ? word : []));
}

/** The read-only files that a move to another commit has to change, but for settings that the agent can mend afterwards. */
function listSwitched(parts: CommandPart[], look: Look, ask: Ask): string[] {
  const isCommit = (name: string): boolean => ask("rev-parse", "--quiet", "--verify", name) !== undefined;
  const changing = parts.filter(({ readOnly }) => !readOnly);
  const moves = changing.filter(({ text }) => SWITCHES.test(text));
  const since = `--since=@${Math.floor(performance.timeOrigin / 1000)}`;
  const targets = moves.flatMap(({ words, text }, at) => {
    // After another switch, `-` leads back here.
    const named = listTargets(words ?? text.trim().split(" "), ask).filter((word) => at === 0 || word !== "@{-1}");
    // A name that is computed, as in a loop, may be any branch.
    const branches = words ? [] : (ask("for-each-ref", ...LATEST_BRANCHES)?.split("\n") ?? []);
    return [...named.filter((word) => words || isCommit(word)), ...branches].map((word) => ({
      verb: text.split(" ")[1],
      word,
    }));
  });
  // A branch that the line itself moves is not yet where it will be.
  for (const { text, words = [] } of moves.length > 0 ? changing : [])
    if (/^git (branch|tag|update-ref) /.test(text)) targets.push({ verb: words[1], word: words.at(-1) ?? "" });
  return targets
    .filter(({ word }) => !word.startsWith("-"))
    .slice(0, MAX_TARGETS)
    .flatMap(({ verb, word }) => {
      const isSwitch = verb === "checkout" || verb === "switch";
      // Git makes a branch that only the remote has.
      const name = isSwitch && !isCommit(word) ? `origin/${word}` : word;
      const ends = word.includes("..") ? word.split(/\.{2,3}/).map((end) => end || "HEAD") : [`${name}^`, name];
      if (verb === "cherry-pick" || verb === "revert") return listChanged(look, ...ends);
      if (verb === "merge" && moves.length === 1) return listChanged(look, "--merge-base", "HEAD", name);
      const changed = listChanged(look, "HEAD", name);
      // Only a switch goes on past a file that it cannot change.
      const mayBeMended = changed.length > 0 && isSwitch && changing.length === 1 && changed.every(isSetting);
      return mayBeMended && !ask("rev-list", "-1", since, name, "--", ...changed) ? [] : changed;
    });
}
