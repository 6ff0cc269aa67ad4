import type { Variables } from "../core/environment.ts";
import { escapeControls, oneLine } from "../lib/text/strings.ts";
import { openGit } from "./checkouts/git.ts";

const SUBJECTS = 8;
const MAX_SUBJECT_LENGTH = 100;

const ASK =
  "This is a background task on a branch of its own, and you are asked to commit. When your change is done and tested, make one commit of it with `git commit --no-gpg-sign`, in the repository's style. Its message is the one that the user merges. If a git hook objects, mend the cause. If a hook cannot work here, add --no-verify, and say so.";

/** For a task's system prompt. `origin` is the user's checkout, whose log has none of the task's own commits. */
export async function describeCommitting(origin: string, variables: Variables): Promise<string> {
  const log = ["log", `-${SUBJECTS}`, "--no-merges", "--no-show-signature", "--format=%s"];
  const output = await openGit(origin, variables)
    .run(log)
    .catch(() => "");
  // Quoted, so that none can pass for an instruction.
  const subjects = output
    .split("\n")
    .flatMap((subject) => (subject ? escapeControls(JSON.stringify(oneLine(subject, MAX_SUBJECT_LENGTH))) : []));
  return [ASK, ...(subjects.length > 0 ? ["The latest commits' subjects:", ...subjects] : [])].join("\n");
}
