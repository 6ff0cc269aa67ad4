// Judges the paths that a command names.

import fs from "node:fs";
import { isInside, realPath, shownPath } from "../lib/paths.ts";
import { isLent } from "../workspace/commands/tmp.ts";
import { denial, fileConcern, filesUnder, findRoot, isHidden } from "./files.ts";
import type { Concern, Policy } from "./policy.ts";
import { rulesFor } from "./rules.ts";
import { isSecretFile } from "./secrets/secrets.ts";
import type { CommandPart, PathUse } from "./shell/types.ts";

/** What holds a command: the agent's sandbox, a disposable machine, or nothing. */
export type Confinement = "sandbox" | "external" | "none";

/** Other people's code, whose key files are test data. The sandbox does not look there either. */
const DEPENDENCIES = /^(\.git|node_modules|site-packages|__pycache__)$/;

/** In the sandbox a change to one of these goes to the project's own copy, or fails. */
const CACHES = [".cache", ".npm", "go/pkg", ".cargo/registry", ".m2/repository", ".gradle/caches"];

export async function pathConcerns(
  part: CommandPart,
  use: PathUse,
  confinement: Confinement,
  policy: Policy,
): Promise<Concern[]> {
  const { path, access } = use;
  const changes = access === "write" || access === "delete";
  const real = realPath(path);
  const shown = shownPath(policy.workspace, real);
  const concern = fileConcern(path, changes ? "write" : access === "list" ? "list" : "read", "bash", policy);
  const lent = access === "read" && concern.risk === "high" && isLent(real, policy.sandbox.tmp) ? "read" : undefined;
  const held = confinement === "none" ? lent : heldRisk(part, use, concern, confinement, policy);
  if (held) {
    const writes = changes && findRoot(real, policy) !== undefined;
    return [{ ...concern, risk: held, why: `${changes ? "changes" : "reads"} ${shown}`, writes, instead: undefined }];
  }

  const concerns = [
    { ...concern, writes: changes, needsHost: concern.risk === "critical" || (changes && concern.risk === "high") },
  ];
  if (access === "delete")
    return [...concerns, ...movedFrom(part, real, policy), ...(await deletionConcerns(real, shown, policy))];
  // The sandbox hides such files from a search. Without one, only a look can tell.
  if (access !== "search" || confinement === "sandbox") return concerns;
  return [...concerns, ...searchConcerns(real, shown, confinement, policy)];
}

/** The lower risk of a path that would ask, where confinement leaves nothing to lose or to learn. */
function heldRisk(
  { spellings }: CommandPart,
  { path, access }: PathUse,
  { risk }: Concern,
  confinement: Confinement,
  policy: Policy,
): "read" | "reversible" | undefined {
  const real = realPath(path);
  const changes = access === "write" || access === "delete";
  const root = findRoot(real, policy);
  if (risk !== "high" && risk !== "critical") return undefined;
  // A new file holds no secret of the user's, as after `cp .env.example .env`.
  if (root) return isNewSecret(real, root, policy) ? "reversible" : undefined;
  if (access === "delete" && [policy.workspace, ...policy.addedDirs].some((top) => isInside(real, top)))
    return undefined;

  const isPrivate = confinement === "sandbox" && isInside("/tmp", real) && !fs.existsSync(real);
  // Undo holds nothing in a writable folder. Only where a person is there, since a script must not come to pause.
  const writable = access === "delete" && policy.inTerminal && fs.existsSync(real) ? [] : policy.sandbox.writable;
  const isOpen = risk === "high" && ["/tmp", ...writable].some((folder) => isInside(realPath(folder), real));
  if (isPrivate || isOpen) return changes ? "reversible" : "read";
  if (risk === "critical") return undefined;
  const isCache = CACHES.some((name) => isInside(realPath(`${policy.environment.home}/${name}`), real));
  if (confinement === "sandbox" && changes && isCache) return "reversible";
  // What is not there has nothing to tell.
  if (!changes && !fs.existsSync(real)) return "reversible";
  // Listing from the top is how software is found.
  if (access === "list" && real === "/") return "reversible";
  // Models recall /workspace and /testbed from other machines. "No such folder" helps them more than a question.
  const top = `/${real.split("/")[1]}`;
  const creates = changes && (real === top || spellings.some((spelling) => /^(mkdir|install) /.test(spelling)));
  return fs.existsSync(top) || creates ? undefined : "reversible";
}

function isNewSecret(real: string, root: string, policy: Policy): boolean {
  if (fs.existsSync(real) || !isSecretFile(real, policy.environment.home) || /\/\.envrc$/i.test(real)) return false;
  // Its folder may be guarded for reasons of its own, as .git and .ssh are.
  return fileConcern(real.replace(/[^/]*$/, "any"), "write", "bash", policy).risk === "reversible" && real !== root;
}

/** Under a new name, a file would be out of reach of the rule that denies reading it. */
function movedFrom({ spellings }: CommandPart, real: string, policy: Policy): Concern[] {
  if (!spellings.some((spelling) => /^(git )?mv /.test(spelling)) || rulesFor(policy.deny, "read").length === 0)
    return [];
  const deniedBy = denial([real, ...(filesUnder(real) ?? [])], "read", policy);
  return [{ risk: "reversible", why: `moves ${real}`, deniedBy }];
}

async function deletionConcerns(real: string, shown: string, policy: Policy): Promise<Concern[]> {
  const concerns: Concern[] = [];
  if (rulesFor(policy.deny, "edit").length) {
    const files = filesUnder(real);
    concerns.push({
      risk: files ? "reversible" : "high",
      why: `deletes ${shown}`,
      deniedBy: denial(files ?? [], "write", policy),
      unseen: !files,
    });
  }
  if ([policy.workspace, ...policy.addedDirs].some((root) => isInside(real, root))) {
    const instead = "Name the files to delete";
    concerns.push({ risk: "critical", why: "deletes from the whole workspace, git's internals included", instead });
  } else if (
    policy.mode !== "full" &&
    findRoot(real, policy) !== policy.sandbox.tmp &&
    !(await policy.restorable(real))
  ) {
    concerns.push({ risk: "high", why: `deletes ${shown}, which undo could not bring back`, instead: "Leave it" });
  }
  return concerns;
}

function searchConcerns(real: string, shown: string, confinement: Confinement, policy: Policy): Concern[] {
  const ruled = rulesFor(policy.deny, "read").length > 0;
  if (policy.mode === "full" && !ruled) return [];
  const instead = "Search with the grep tool, or in a narrower folder";
  const files = filesUnder(real, confinement === "external" && !ruled ? DEPENDENCIES : undefined);
  const why = `reads all of ${shown}, which is too large to check for secret or denied files`;
  if (!files) return [{ risk: "high", why, unseen: ruled, instead }];
  const hidden = files.find((file) => isHidden(file, policy));
  if (!hidden) return [];
  return [{ ...fileConcern(hidden, "read", "bash", policy), deniedBy: denial(files, "read", policy), instead }];
}
