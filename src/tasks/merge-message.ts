import type { Environment } from "../core/environment.ts";
import { extractCalls, extractText } from "../core/messages.ts";
import { attempt } from "../lib/files.ts";
import { head, oneLine } from "../lib/text/strings.ts";
import { readSession, sessionDir } from "../state/sessions.ts";
import { findTask, type Task } from "../state/tasks.ts";
import type { Git } from "../workspace/checkouts/git.ts";
import { findBase, listCommits, SUBJECT_LENGTH } from "./commits.ts";
import { NOTE_OPENINGS } from "./inbox.ts";
import { findTip, requireRepository } from "./repair.ts";
import { gitFor } from "./worktree.ts";

/** A prompt may hold a whole log. */
const MAX_PROMPT_BYTES = 2000;

/** A last paragraph such as `Signed-off-by: …`, which git knows as trailers only while it is the last. */
const ENDS_IN_TRAILERS = /\n(\n[\w-]+: .+)+$/;

interface Account {
  prompt: string;
  answer: string;
}

/** The message that a merge would use now, without its list of checks. */
export async function draftMessage(id: string, environment: Environment): Promise<string> {
  const task = findTask(environment.agentHome, id);
  requireRepository(task);
  const [git, tip] = [gitFor(task, environment), await findTip(task, environment)];
  return task.message ?? describeWork(git, environment.agentHome, task, await findBase(git, task, tip, "HEAD"), tip);
}

/** The messages of the commits that were made in the worktree, or else what was asked and answered. */
export async function describeWork(
  git: Git,
  agentHome: string,
  task: Task,
  base: string,
  tip: string,
): Promise<string> {
  const commits = await listCommits(git, [base, task.workBase ?? base], tip);
  const written = commits.flatMap(({ message, isOurs }) => (isOurs || !message ? [] : message));
  // A commit that only follows the work up, as when it resolves a conflict, does not say what the change is for. But the
  // first prompt of a person's session says even less.
  const isTold = written.length > 0 && (task.prompt === "" || !commits[0]?.isOurs);
  return (isTold ? written : writeAccount(readAccount(agentHome, task)))
    .filter(Boolean)
    .join("\n\n")
    .replaceAll("\0", "");
}

/** What was asked since the last merge, and the model's answer to that. Mending a conflict is not what the change is for. */
function readAccount(agentHome: string, { id, prompt, mergedAt = 0 }: Task): Account {
  const entries = attempt(() => readSession(sessionDir(agentHome, id)).entries) ?? [];
  const account = { prompt: mergedAt ? "" : prompt, answer: "" };
  let isMending = false;
  for (const entry of entries.filter(({ at }) => at >= mergedAt)) {
    if (entry.type === "prompt") {
      isMending ||= Object.values(NOTE_OPENINGS).some((opening) => entry.text.startsWith(opening));
      if (!isMending) account.prompt ||= entry.text;
    }
    if (entry.type === "reply" && !isMending && extractCalls(entry.blocks).length === 0)
      account.answer = extractText(entry.blocks);
    if (entry.type === "end" && entry.status === "completed") isMending = false;
  }
  return { ...account, prompt: account.prompt || prompt };
}

function writeAccount({ prompt, answer }: Account): string[] {
  const whole = prompt.trim();
  const line = oneLine(whole.split("\n")[0] ?? "", SUBJECT_LENGTH);
  const subject = line.charAt(0).toUpperCase() + line.slice(1) || "Merge a task";
  const start = head(whole, MAX_PROMPT_BYTES);
  const asked = line === whole ? "" : `Asked: ${start}${start === whole ? "" : "…"}`;
  return [subject, asked, answer.trim()];
}

export function addChecks(message: string, checks: string[]): string {
  const checked = checks.map((command) => `Checked: ${oneLine(command, 200)}`).join("\n");
  return [message, checked].filter(Boolean).join(ENDS_IN_TRAILERS.test(message) ? "\n" : "\n\n");
}
