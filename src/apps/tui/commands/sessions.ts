import { setImmediate } from "node:timers/promises";
import { UsageError } from "../../../core/errors.ts";
import type { SessionSummary } from "../../../core/session.ts";
import { plural } from "../../../lib/text/format.ts";
import { oneLine } from "../../../lib/text/strings.ts";
import type { Choice, Dialog } from "../dialog/dialog.ts";
import type { Host } from "../host.ts";
import { dotted } from "../lines.ts";
import type { Stage } from "../stage.tsx";
import type { Command, CommandContext } from "./command.ts";
import { describeRunning, mayLeaveJobs } from "./jobs.ts";

function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}

const toChoice = ({ id, name, title, branch, status, steps, updated_at }: SessionSummary): Choice<string> => ({
  label: name ?? title,
  detail: dotted([
    status !== "completed" && (status === "idle" ? "open elsewhere" : status),
    branch && oneLine(branch, 30),
    plural(steps, "step"),
    ago(Date.parse(updated_at)),
  ]),
  value: id,
});

/** One session at a time, so that keys are still heard while hundreds are read. */
async function addContents(choices: Choice<string>[], host: Host, signal: AbortSignal): Promise<void> {
  for (const choice of choices) {
    await setImmediate();
    if (signal.aborted) return;
    try {
      choice.contents = host.readSaid(choice.value);
    } catch {
      // It was removed or damaged since it was listed, which opening it will say.
    }
  }
}

/** A `search` that is the name of one session picks it at once. */
export async function pickSession(
  ask: Stage["ask"],
  host: Host,
  search: string,
  except?: string,
): Promise<string | undefined> {
  const sessions = (await host.sessions()).filter(({ id }) => id !== except);
  if (!sessions.length) throw new UsageError("There is no earlier session in this workspace.");
  const [named, another] = sessions.filter(({ name }) => name?.toLowerCase() === search.toLowerCase());
  if (named && !another) return named.id;
  const choices = sessions.map(toChoice);
  const field = { hint: "Search names and all that was said", text: search };
  const dialog: Dialog<string> = { title: "Resume a session", field, choices, live: true };
  const closed = new AbortController();
  void addContents(choices, host, closed.signal).then(() => {
    dialog.live = false;
  });
  return ask(dialog).finally(() => closed.abort());
}

export const resume: Command = {
  name: "resume",
  description: "Go on with an earlier session",
  argumentHint: "[words]",
  waits: true,
  async run(context, args) {
    const { ask, host, session, switchTo } = context;
    if (args === session.id) throw new UsageError("That is this session. /resume lists the others.");
    const id = host.hasSession(args) ? args : await pickSession(ask, host, args, session.id);
    if (id && (await mayLeaveJobs(context))) await switchTo(id);
  },
};

/** A prompt would take the place of the open calls, and so throw away what a sub-agent or candidate has done. */
export const goOn: Command = {
  name: "continue",
  description: "Go on with a run that was interrupted, failed or crashed",
  waits: true,
  run(context) {
    const { session } = context;
    // A rewind may have taken the only prompt.
    const isAsked = session.history().some(({ type }) => type === "prompt");
    if (!isAsked || !session.overview().unfinished) throw new UsageError("Nothing is unfinished. Send a prompt.");
    context.goOn();
  },
};

const LONGEST_NAME = 80;

export const rename: Command = {
  name: "rename",
  description: "Name this session, to find it by later",
  argumentHint: "[name]",
  async run({ ask, session, note }, args) {
    const field = { hint: "A name", accept: (text: string) => text || undefined };
    const name = (args || (await ask({ title: "Name this session", field })))?.replace(/\s+/g, " ");
    if (!name) return;
    if (name.length > LONGEST_NAME) throw new UsageError(`A name has at most ${LONGEST_NAME} characters.`);
    session.rename(name);
    note("success", `Named this session: ${name}`);
  },
};

export const branch: Command = {
  name: "branch",
  description: "Go on in a copy of this conversation, and keep the original",
  argumentHint: "[name]",
  waits: true,
  async run(context, args) {
    const { host, session, switchTo, note } = context;
    const first = session.history().find((entry) => entry.type === "prompt");
    if (!first) throw new UsageError("There is no conversation to copy yet.");
    // Both would go on with the same calls.
    if (host.hasOpenWork()) throw new UsageError("Some calls are unfinished. /continue them, or /rewind, first.");
    if (!(await mayLeaveJobs(context))) return;
    const name = args || `${oneLine(host.readName(session.id) ?? first.text, LONGEST_NAME - 10)} (branch)`;
    await switchTo(host.branchSession(oneLine(name, LONGEST_NAME)));
    note("accent", `This is a copy, on the same files. /resume ${session.id} goes back to the original.`);
  },
};

export const clear: Command = {
  name: "clear",
  description: "Start a new conversation",
  waits: true,
  async run(context) {
    const { host, session, switchTo, loops, note } = context;
    const running = describeRunning(session.jobs());
    const first = session.history().find((entry) => entry.type === "prompt");
    if (!running || !first || host.hasOpenWork()) return (await mayLeaveJobs(context)) ? switchTo() : undefined;
    // Jobs cannot move to another session, so the conversation moves out instead.
    const copy = host.branchSession(oneLine(host.readName(session.id) ?? first.text, LONGEST_NAME));
    session.rewind(first.seq, true);
    loops.stopAll("its session has ended");
    note("accent", `Still running: ${running}. /resume ${copy} has the earlier conversation.`);
  },
};

export const undo: Command = {
  name: "undo",
  description: "Put back the files that the last prompt changed",
  argumentHint: "[force] [git]",
  waits: true,
  async run({ session, note }, args) {
    const words = args
      .split(/\s+/)
      .filter(Boolean)
      .map((word) => word.replace(/^--/, ""));
    if (words.some((word) => word !== "force" && word !== "git"))
      throw new UsageError(
        "Use /undo. Add force to overwrite later edits too, and git to put back commits and branches.",
      );
    const force = words.includes("force");
    const {
      changes,
      skipped,
      gitLeft,
      gitRestored,
      uncovered = [],
    } = await session.undo({ force, git: words.includes("git"), keepCheckedOut: true });
    if (!changes.length && !skipped.length && !gitLeft && !gitRestored?.length && !uncovered.length)
      note("accent", "The last prompt changed no files. /rewind goes further back.");
    if (gitLeft)
      note(
        "accent",
        "Git's commits, branches, index or stash changed too. /undo git puts those back, with any files that a switch or pull brought.",
      );
    if (skipped.some(({ retry }) => retry)) note("accent", "Mend the cause, and /undo finishes the job.");
    else if (skipped.length && !force)
      note("accent", "/undo force puts those back too, with any edits of yours in them.");
  },
};

function pickWhatToRestore(ask: CommandContext["ask"]): Promise<{ code: boolean; conversation: boolean } | undefined> {
  return ask({
    title: "What should go back?",
    choices: [
      { label: "Code and conversation", value: { code: true, conversation: true } },
      { label: "Conversation only", detail: "files stay as they are", value: { code: false, conversation: true } },
      { label: "Code only", detail: "the conversation stays", value: { code: true, conversation: false } },
    ],
  });
}

const askAboutGit = (ask: CommandContext["ask"]): Promise<boolean | undefined> =>
  ask({
    title: "Git's commits, branches, index or stash changed too",
    choices: [
      { label: "Leave git as it is", detail: "what a switch or pull brought stays too", value: false },
      { label: "Put git back too", detail: "what was pushed stays pushed", value: true },
    ],
    escape: "leave it",
  });

const askToOverwrite = (ask: CommandContext["ask"]): Promise<boolean | undefined> =>
  ask({
    title: "Some files were left, since they may hold your own edits",
    choices: [
      { label: "Leave them as they are", value: false },
      { label: "Put them back too", detail: "your edits in them go", value: true },
    ],
    escape: "leave them",
  });

export const rewind: Command = {
  name: "rewind",
  description: "Go back to before an earlier prompt",
  waits: true,
  async run({ ask, session, note, setDraft }) {
    const prompts = session.history().filter((entry) => entry.type === "prompt");
    if (!prompts.length) throw new UsageError("There is no prompt to go back to yet.");
    const prompt = await ask({
      title: "Go back to before…",
      field: { hint: "Search" },
      choices: prompts.toReversed().map((entry) => ({ label: entry.text, detail: ago(entry.at), value: entry })),
    });
    const restore = prompt && (await pickWhatToRestore(ask));
    if (!prompt || !restore) return;
    if (restore.code) {
      const back = { to: prompt.seq, keepCheckedOut: true };
      const { changes, skipped, gitLeft } = await session.undo(back);
      const paths = skipped.flatMap(({ path, retry }) => (retry ? [] : path));
      if (paths.length > 0 && (await askToOverwrite(ask))) await session.undo({ ...back, force: true, paths });
      if (gitLeft && (await askAboutGit(ask))) await session.undo({ to: prompt.seq, git: true });
      else if (!gitLeft && !changes.length && !skipped.length)
        note("accent", "No files have changed since that prompt.");
    }
    if (restore.conversation) {
      session.rewind(prompt.seq);
      setDraft(prompt);
    }
  },
};
