import type { Git } from "./git.ts";

const TRACKS = /^branch '(\w[\w./+-]*)' set up to track '(\w[\w./+-]*)'/im;

/**
 * Git says that a new branch has an upstream even when it could not write its config. This sets it. The output may be
 * forged, so it can only give a branch without one a remote branch that exists.
 */
export function setMissedUpstream(git: Git, root: string, output: string): string | undefined {
  const [, branch, upstream] = (output.includes("could not write config file") && TRACKS.exec(output)) || [];
  if (!branch || git(root, ["config", "--get", `branch.${branch}.remote`])) return undefined;
  const isSet = git(root, ["branch", "--quiet", `--set-upstream-to=refs/remotes/${upstream}`, branch]);
  return isSet && `Git cannot write its config in the sandbox, so the agent has now made ${branch} track ${upstream}.`;
}
