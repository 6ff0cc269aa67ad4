// Merging from /tasks: the message, the merge, and the way on when it is refused.
import { errorMessage } from "../../../core/errors.ts";
import { escapeControls } from "../../../lib/text/strings.ts";
import type { Merge, MergeRequest } from "../../../tasks/merge.ts";
import type { TaskSummary } from "../../../tasks/status.ts";
import { waitFor } from "../dialog/wait.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { CommandContext } from "./command.ts";

type Next = "leave" | "merge" | "reword" | "send" | "skip hooks";

const LABELS: Record<Next, string> = {
  leave: "Not now",
  merge: "Merge it",
  reword: "Change the message",
  send: "Have the task mend it",
  "skip hooks": "Merge without the git hooks",
};

const choose = ({ ask }: CommandContext, title: string, text: string, ...offers: Next[]): Promise<Next | undefined> =>
  ask<Next>({
    title,
    tone: "warning",
    body: (width) => wrap(escapeControls(text), width),
    choices: (["leave", ...offers] as const).map((value) => ({ label: LABELS[value], value })),
  });

/** The field has one line, so it holds the subject. The user's own editor gets the whole message. */
async function askMessage({ ask, edit, note }: CommandContext, draft: string): Promise<string | undefined> {
  for (let message = draft; ; ) {
    const [subject = "", ...rest] = message.split("\n");
    const body = rest.join("\n").trim();
    const withSubject = (text: string): string => [text, ...rest].join("\n");
    const answer = await ask<{ text: string; edits?: true }>({
      title: "Commit message",
      body: (width) => (body ? wrap(style.dim(escapeControls(body)), width) : []),
      field: { hint: "The subject", text: subject, accept: (text) => (text ? { text } : undefined) },
      shortcuts: [{ key: "ctrl+g", label: "edit all of it", press: (_, text) => ({ text, edits: true }) }],
      enter: "merge",
    });
    if (!answer) return undefined;
    message = withSubject(answer.text);
    if (!answer.edits) return message;
    message = await edit(message).then(
      (edited) => edited.trim(),
      (error: unknown) => {
        note("warning", errorMessage(error));
        return message;
      },
    );
  }
}

function chooseNext(context: CommandContext, { status, hook }: Merge): Promise<Next | undefined> | undefined {
  if (hook && hook !== "pre-commit")
    return choose(context, "Try another message?", `The ${hook} hook refused this one.`, "reword", "skip hooks");
  if (status !== "conflict" && status !== "unverified") return undefined;
  const offer = "The task can mend this in its own worktree. Merge it again when it has finished.";
  return choose(context, "Send it back?", offer, "send", ...(hook ? (["skip hooks"] as const) : []));
}

export async function merge(context: CommandContext, task: TaskSummary, name: string): Promise<void> {
  const { ask, host, note, tasks } = context;
  const actions = await host.tasks();
  const force = task.status !== "completed" && task.status !== "merged";
  const risk = `It is ${task.status}, so its work may be half done. Its checks must pass all the same.`;
  if (force && (await choose(context, "Merge a task that did not complete?", risk, "merge")) !== "merge") return;

  async function attempt(request: Pick<MergeRequest, "message" | "skipHooks">): Promise<Next | undefined> {
    let doing = name;
    const progress = (text: string): void => {
      doing = text;
    };
    const merged = await waitFor(
      ask,
      { title: "Merging", body: (width) => wrap(escapeControls(doing), width) },
      (signal) => actions.merge({ ...request, id: task.id, force, signal, progress }),
    );
    await tasks.refresh();
    if (!merged) return void note("warning", "Interrupted. Nothing was merged.");
    note(merged.status === "merged" ? "success" : "warning", merged.message);
    return chooseNext(context, merged);
  }

  let next: Next | undefined = task.status === "merged" ? await attempt({}) : "reword";
  while (next === "reword") {
    const draft = await actions.draftMessage(task.id);
    const message = await askMessage(context, draft);
    if (message === undefined) return;
    // One that is left as it was also names the checks that pass.
    next = await attempt(message === draft ? {} : { message });
  }
  if (next === "skip hooks") next = await attempt({ skipHooks: true });
  if (next !== "send") return;
  await actions.send(task.id, "");
  await tasks.refresh();
}
