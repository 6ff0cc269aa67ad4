// Git cannot replace a read-only file in the sandbox, and by the time it gives up it has rewritten the others.

import { gitFor } from "../../guardrails/git-limits.ts";
import { plural } from "../../lib/text/format.ts";
import type { Agent } from "../agent.ts";
import type { TrackedChanges } from "./tracking.ts";

const MOVED =
  "[HEAD had moved by then, so nothing was put back. Files that were clean before this command and are modified or " +
  "untracked now are git's leftovers. Clear those by name, then run the rest again.]";

/** Puts back the files that such a command has left, and gives what to tell the model. */
export async function rollBack(
  { workspace, guard }: Pick<Agent, "workspace" | "guard">,
  { changes, git: moves = [] }: TrackedChanges,
): Promise<string | undefined> {
  // The old files would not fit a new HEAD.
  if (await workspace.snapshots.movesHead(moves)) return MOVED;
  const policy = guard.policy();
  const [git, root] = [gitFor(policy), policy.workspace];
  const blobs = changes.flatMap(({ after }) => after?.blob ?? []);
  const inGit = new Set(
    git(root, ["cat-file", "--batch-check=%(objectname)"], blobs.join("\n"))?.toString().split("\n"),
  );
  // Any other content is not git's doing, and may be what the user has just typed.
  const written = changes.filter(
    ({ after, unsure, ignored }) => !unsure && !ignored && (!after || inGit.has(after.blob)),
  );
  const restored = await workspace.snapshots.restore(written, false);
  if (restored.changes.length === 0) return undefined;
  return `[The agent has put back the ${plural(restored.changes.length, "file")} that git had rewritten or deleted.]`;
}
