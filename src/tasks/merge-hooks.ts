// The user's commit hooks have their say on a merge. They run code of the task's, so they run where its checks do.
import fs from "node:fs";
import path from "node:path";
import type { Environment } from "../core/environment.ts";
import { attempt } from "../lib/files.ts";
import { decodeDocument } from "../lib/text/decode.ts";
import { shellWord } from "../lib/text/format.ts";
import { bothEnds } from "../lib/text/strings.ts";
import type { OpenSession } from "../session/open-session.ts";
import type { Task } from "../state/tasks.ts";
import { removeCheckout } from "../workspace/checkouts/checkout.ts";
import { type Git, splitNames } from "../workspace/checkouts/git.ts";
import { commitTree } from "./commits.ts";
import type { Target } from "./merge-target.ts";
import { OUTPUT_BYTES } from "./prepare.ts";
import { gitIn } from "./worktree.ts";

const HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg"] as const;
export type CommitHook = (typeof HOOKS)[number];

/** A fixed name, so that an `unsandboxed(…)` rule can name the script. */
const EXCHANGE = ".agent-hooks";

export interface Hooks {
  folder: string;
  names: CommitHook[];
}

export interface Proposal {
  /** The commit on the task's branch that has the merged files. */
  merged: string;
  message: string;
}

/** Without `hook`, none could be started. */
export type HookVerdict = (Proposal & { rewritten: string[] }) | { hook: CommitHook | undefined; output: string };

/** Those of the user's checkout, since the task may have changed its own, and husky's are not tracked. */
export async function findHooks(user: Git, workspace: string, repository: string): Promise<Hooks> {
  // The last is our own, which keeps git from running any.
  const configured = splitNames(await user.run(["config", "-z", "--type=path", "--get-all", "core.hooksPath"])).at(-2);
  const folder = path.resolve(workspace, configured ?? `${repository}/hooks`);
  const canRun = (name: string): boolean =>
    attempt(() => fs.accessSync(path.join(folder, name), fs.constants.X_OK) ?? true) === true;
  return { folder, names: HOOKS.filter(canRun) };
}

/** Gives the files and the message as the hooks left them, or the hook that refused. */
export async function runHooks(
  session: OpenSession,
  task: Task,
  environment: Environment,
  hooks: Hooks,
  { merged, message, ...target }: Proposal & Target,
): Promise<HookVerdict> {
  // Only the worktree is the same place inside the sandbox and outside it.
  const exchange = path.join(task.worktree, EXCHANGE);
  const read = (name: string): Buffer | undefined => {
    const file = path.join(exchange, name);
    // A link would have us read what the sandbox hides.
    const isPlain = attempt(() => fs.realpathSync(file) === file && fs.statSync(file).isFile());
    return isPlain ? fs.readFileSync(file) : undefined;
  };
  const git = gitIn(task, environment);
  try {
    await removeCheckout(exchange);
    fs.mkdirSync(exchange);
    fs.writeFileSync(`${exchange}/message`, message);
    const ignored = await git.run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    fs.writeFileSync(`${exchange}/ignored`, ignored);
    fs.writeFileSync(`${exchange}/run`, writeScript(task, hooks, target, merged, exchange));
    const { passed, output } = await session.runCheck({ command: `bash ${EXCHANGE}/run`, folder: "" });
    const [patch, written] = [read("patch"), read("message")];
    if (!passed || !patch || !written) {
      const hook = hooks.names.findLast((name) => read(name));
      return { hook, output: bothEnds(output.trim(), OUTPUT_BYTES) || "(no output)" };
    }
    const accepted = { merged, message: decodeDocument(written).replaceAll("\0", ""), rewritten: [] };
    if (patch.length === 0) return accepted;
    await git.run(["reset", "--quiet", merged]);
    await git.run(["apply", "--cached", "--whitespace=nowarn"], { input: patch.toString("latin1"), raw: true });
    const commit = await commitTree(git, await git.run(["write-tree"]), [merged], "Take the pre-commit hook's changes");
    const rewritten = splitNames(await git.run(["diff-tree", "-r", "--name-only", "-z", merged, commit]));
    return { ...accepted, merged: commit, rewritten };
  } finally {
    await removeCheckout(exchange);
  }
}

/**
 * Stages the change on the user's branch in a throwaway clone, and runs the hooks there. In the worktree itself, one that
 * stashes, as lint-staged does, would fail: the stash is the user's.
 */
function writeScript(task: Task, hooks: Hooks, { branch, head }: Target, merged: string, exchange: string): string {
  const values = { repository: task.repository, worktree: task.worktree, hooks: hooks.folder, exchange, branch };
  const calls: Record<CommitHook, string> = {
    "pre-commit": "",
    "prepare-commit-msg": " -- .git/COMMIT_EDITMSG message",
    "commit-msg": " -- .git/COMMIT_EDITMSG",
  };
  return `set -e
${Object.entries(values)
  .map(([name, value]) => `${name}=${shellWord(value)}`)
  .join("\n")}
clone=$(mktemp -d)
trap 'rm -rf "$clone"' EXIT
cd "$clone"
quietly() { GIT_LFS_SKIP_SMUDGE=1 git -c core.hooksPath=/dev/null "$@"; }
quietly clone --quiet --shared --mirror "$repository" .git
git config --remove-section "remote.$(git remote)"
git config core.bare false
git config include.path "$repository/config"
quietly symbolic-ref HEAD "refs/heads/$branch"
quietly update-ref HEAD ${head}
quietly read-tree -u --reset ${merged}
mkdir -p .git/info
while IFS= read -r -d '' name; do
  name=\${name%/}
  [ -e "./$name" ] || { mkdir -p "$(dirname "./$name")" && ln -s "$worktree/$name" "./$name"; }
  # A pattern for a folder does not fit a link to it.
  printf '/%s\\n' "$name" | sed 's/[][*?\\\\]/\\\\&/g' >> .git/info/exclude
done < "$exchange/ignored"
cp "$exchange/message" .git/COMMIT_EDITMSG
# What a hook that passed has printed would bury the refusal of the next.
run() {
  : > "$exchange/$1"
  git -c core.hooksPath="$hooks" hook run "$@" > .git/output 2>&1 || { cat .git/output; exit 1; }
}
${hooks.names.map((name) => `run ${name}${calls[name]}`).join("\n")}
cp .git/COMMIT_EDITMSG "$exchange/message"
git diff-index --cached --binary ${merged} > "$exchange/patch"
`;
}
