// Git makes and deletes a branch in the sandbox, but cannot write that into its config. The agent does so afterwards.
// The output may be forged, so it can only give a branch its first upstream, or drop what a branch that is gone has left.
import type { Git } from "./git.ts";
import { CONFIG_MENDED } from "./hints.ts";

const TRACKS = /^branch '(\w[\w./+-]*)' set up to track '(\w[\w./+-]*)'/im;
/** With `-q`, only the command tells. */
const MAKES = /\bgit (?:checkout|switch) (?:-q )?-q?[bc] (\w[\w./+-]*) (\w[\w./+-]*)/;
const DELETED = /^Deleted branch (\w[\w./+-]*) /gm;
const MAX_BRANCHES = 50;

/** Gives what to tell the model. */
export function mendBranchConfig(git: Git, root: string, command: string, output: string): string[] {
  if (!output.includes("could not write config file")) return [];
  const done = [
    ...setUpstream(git, root, TRACKS.exec(output) ?? MAKES.exec(command) ?? []),
    ...forgetDeleted(git, root, output),
  ];
  return done.map((what) => `${CONFIG_MENDED}, so the agent has now ${what}.`);
}

function setUpstream(git: Git, root: string, [, branch, upstream]: string[]): string[] {
  if (!branch || git(root, ["config", "--get", `branch.${branch}.remote`])) return [];
  const isSet = git(root, ["branch", "--quiet", `--set-upstream-to=refs/remotes/${upstream}`, branch]);
  return isSet ? [`made ${branch} track ${upstream}`] : [];
}

function forgetDeleted(git: Git, root: string, output: string): string[] {
  const gone = [...output.matchAll(DELETED)]
    .slice(0, MAX_BRANCHES)
    .flatMap(([, branch]) => (git(root, ["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`]) ? [] : [branch]));
  for (const branch of gone) git(root, ["config", "--remove-section", `branch.${branch}`]);
  return gone.length > 0 ? ["removed the settings of what was deleted"] : [];
}
