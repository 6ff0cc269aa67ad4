// The git commands that would fail in the sandbox, or worse, stop half-way. Looking at the repository tells which.
import { isInside } from "../lib/paths.ts";
import type { Policy } from "./policy.ts";
import { listEditedSettings } from "./sandbox/checkouts.ts";
import { createGit, splitFields } from "./sandbox/git.ts";
import { SETTINGS } from "./sandbox/policy.ts";
import type { CommandPart } from "./shell/types.ts";

/** Completes "It …". Undefined if nothing is known to be in the way. */
export function findGitObstacle(parts: CommandPart[], policy: Policy): string | undefined {
  const { workspace, environment } = policy;
  const here = parts.filter(({ folders }) => folders?.every((folder) => isInside(workspace, folder)));
  const runs = (command: RegExp): boolean => here.some(({ text }) => command.test(text));
  const git = createGit(environment.variables, [workspace, ...policy.addedDirs, ...policy.sandbox.writable]);

  if (runs(/^git branch (-m|--move|-u|--set-upstream-to|--unset-upstream)\b/))
    return "changes git's configuration, which is read-only in the sandbox";
  const commits = runs(/^git (commit|revert|cherry-pick) /) && !runs(/--no-gpg-sign|--dry-run/);
  if (commits && git(workspace, ["config", "--bool", "commit.gpgsign"])?.toString().trim() === "true")
    return "signs a commit, and your key is hidden from the sandbox";

  const stashed = ["diff-tree", "-r", "--name-only", "-z", "refs/stash^", "refs/stash", "--", ...SETTINGS];
  const [file] = [
    ...(runs(/^git stash( (push|save|-)(?!.* -- )|$)/) ? listEditedSettings(git, workspace) : []),
    ...((runs(/^git stash (pop|apply)\b/) && splitFields(git(workspace, stashed))) || []),
  ];
  return file && `changes ${file}, which is read-only in the sandbox`;
}
