import type { Prompt } from "../../core/entries.ts";
import { errorMessage } from "../../core/errors.ts";
import { isLimit } from "../../core/result.ts";
import type { Session } from "../../core/session.ts";
import { createApprover } from "./approver.ts";
import { toDraft } from "./attachments.ts";
import { describeKeys } from "./commands/all.ts";
import type { CommandContext } from "./commands/command.ts";
import { describeRunning } from "./commands/jobs.ts";
import { modeCycle } from "./commands/settings.ts";
import { noteOnTask } from "./commands/tasks.ts";
import { createConversation } from "./conversation.ts";
import { createDispatcher } from "./dispatch.ts";
import { openDraft } from "./draft.ts";
import { editExternally, editFile } from "./editor/external.ts";
import type { Host } from "./host.ts";
import { watchJobs } from "./job-watch.ts";
import { type Actions, createKeyboard } from "./keyboard.ts";
import { createLoops, describeLoops } from "./loops.ts";
import { takeNewSettings } from "./new-settings.ts";
import { askAboutPlan, listAskable } from "./plan-ending.ts";
import { showSession } from "./shown-session.ts";
import type { Stage } from "./stage.tsx";
import { watchStatusLine } from "./status-line.ts";
import { countTasks, watchTasks } from "./task-watch.ts";
import { ChatView } from "./views/chat.tsx";

export interface Chat {
  /** Stops what runs, closes the session and says how to resume it. */
  close(): Promise<void>;
}

/** After this long, the user has probably turned to something else. */
const LONG_RUN_MS = 10_000;

/** Puts a session on the stage: its transcript, the editor, and the keys and commands that drive it. */
export function openChat(host: Host, stage: Stage, first: Session, prompt: string | undefined, quit: () => void): Chat {
  const shown = showSession(host, stage, first, {
    onOpen() {
      statusLine.update();
      jobs.reset();
    },
    onSwitch() {
      loops.stopAll("its session has ended");
      pickUp();
    },
    onEvent(event) {
      if (["reply", "end", "compaction", "options", "shell"].includes(event.type)) statusLine.update();
      if (event.type === "outcome" && event.command) branch = host.branch();
    },
    onJobEnd: followBackground,
  });
  const { session, transcript } = shown;
  let branch = host.branch();
  const modes = modeCycle(first.overview().mode);
  const draft = openDraft(host, stage, () => session().overview().cwd);
  const { editor, pastes } = draft;
  const statusLine = watchStatusLine(host.statusCommand, stage.redraw);
  /** The keys and commands whose work is under way, such as an open menu. */
  let attempts = 0;
  let isClosing = false;

  const edit = (text: string): Promise<string> => stage.handOver(() => editExternally(text));
  const hasDraft = draft.hasText;
  const conversation = createConversation({
    session,
    approver: createApprover({
      ask: stage.ask,
      edit,
      ring,
      hasDraft,
      mode: () => session().overview().mode,
      // Plan mode would refuse the call that is being asked about.
      cycleMode: () => attempt(() => cycleMode(modes.filter((mode) => mode !== "plan"))),
      allowAlways: (rule) => attempt(() => host.allowAlways(rule)),
      interrupt: () => conversation.interrupt(),
    }),
    onResult(result) {
      shown.printEnding(result);
      if (result.status !== "completed" && result.status !== "interrupted")
        loops.breakOff(isLimit(result.reason) ? "a budget is used up" : `its run ended as ${result.status}`);
      void followSettings();
      // The run may have written one. A fault in that is reported with the next prompt.
      host.reloadSkills().catch(() => {});
      const isPlan = result.status === "completed" && session().overview().mode === "plan" && result.answer !== "";
      if (isPlan && !conversation.waiting().length) void attempt(() => offerPlan(result.answer));
      if (Date.now() - (conversation.busySince() ?? 0) <= LONG_RUN_MS) return;
      ring("The agent has finished");
      if (result.status !== "interrupted" && !conversation.waiting().length) host.notifyIdle();
    },
    onError(message) {
      transcript().note("danger", message);
      loops.breakOff("it failed");
    },
    onInterrupt(isTurnOnly) {
      if (isTurnOnly) transcript().endTurn();
      loops.breakOff("you interrupted it");
    },
    onReturn: draft.add,
    onChange() {
      branch = host.branch();
      followBackground();
    },
  });

  const { send, sendPrompt, findCommand } = createDispatcher({
    conversation,
    pastes,
    context: () => context(),
    shell,
    attempt,
    onPrompt: (isWatched) => followSettings(isWatched ? stage.ask : undefined),
  });

  const isIdle = (): boolean => attempts === 0 && conversation.busySince() === undefined;
  const loops = createLoops({
    isIdle,
    // As if queued, so that a slash command too keeps the conversation busy.
    send: (text) => send(text, true),
    onStop: (message) => transcript().note("accent", message),
  });

  host.shareLoops(loops.share);

  const jobs = watchJobs({
    jobs: () => session().jobs(),
    note: (tone, text) => transcript().note(tone, text),
    isIdle,
    onEnded: () => attempt(goOnAfterJob),
  });

  const tasks = watchTasks(host, {
    sessionId: () => session().id,
    onChange: stage.redraw,
    onFinish(task) {
      const text = noteOnTask(task, stage.width(), `Task ${task.status}: `, " · see /tasks");
      transcript().note(task.status === "completed" ? "success" : "warning", text);
      ring(`A task has ended: ${task.status}`);
    },
  });

  function ring(message: string): void {
    if (host.notify()) stage.notify(message);
  }

  const followSettings = (ask?: Stage["ask"]): Promise<void> =>
    takeNewSettings(host, (tone, text) => isClosing || transcript().note(tone, text), ask).then(stage.redraw);

  /** Runs what a key or command set off, and shows its error if it has one. */
  async function attempt(action: () => void | Promise<void>): Promise<void> {
    attempts++;
    try {
      await action();
    } catch (error) {
      transcript().note("danger", errorMessage(error));
    }
    attempts--;
    followBackground();
  }

  async function offerPlan(plan: string): Promise<void> {
    const askable = listAskable(session().history());
    const next = await askAboutPlan(plan, { ask: stage.ask, edit, hasDraft, modes, askable });
    if (!next) return;
    if ("retries" in next) {
      await attempt(host.askInPlanMode);
      return run({ text: "Try the refused calls again, and then give the plan." });
    }
    if ("typed" in next) {
      draft.history.add(next.typed);
      if (!send(next.typed)) draft.add([next.typed]);
      return;
    }
    session().setMode(next.mode);
    run({ text: next.prompt });
  }

  /** Goes on from where a session was left, or says how to. */
  function pickUp(): void {
    if (host.isWaiting()) run();
    else if (session().overview().unfinished)
      transcript().note("accent", "This session stopped before it finished. Say how to go on, or /continue.");
  }

  function run(opening?: Prompt): void {
    conversation.send({ text: opening?.text ?? "", prompt: async () => opening });
  }

  /** A model that has answered may be waiting for its job, so it goes on. Not under a plan that awaits its answer. */
  function goOnAfterJob(): void {
    if (session().overview().mode !== "plan" && host.reportEndedJobs()) run();
  }

  function followBackground(): void {
    if (isClosing) return;
    stage.redraw();
    jobs.follow();
    loops.follow();
  }

  const context = (): CommandContext => ({
    reopen: shown.reopen,
    host,
    session: session(),
    modes,
    switchTo: shown.switchTo,
    goOn: run,
    sendPrompt,
    whenIdle: (text, act) => conversation.send({ text, act }),
    interrupt: conversation.interrupt,
    tasks,
    loops,
    findCommand,
    quit,
    ask: stage.ask,
    note: transcript().note,
    show: transcript().show,
    copy: stage.copy,
    edit,
    editFile: (file) => stage.handOver(() => editFile(file)),
    width: stage.width,
    toggleVim: draft.toggleVim,
    setDraft: (sent) => draft.add([toDraft(sent, session().overview().cwd, pastes)]),
  });

  async function shell(command: string): Promise<void> {
    transcript().beginShell(command);
    await session().shell(command);
  }

  function cycleMode(among = modes): void {
    session().setMode(among[(among.indexOf(session().overview().mode) + 1) % among.length] ?? "ask");
  }

  const actions: Actions = {
    submit: (later) => editor.buffer().text.trim() && send(editor.buffer().text, later, editor.take),
    rewind: () => send("/rewind"),
    detach: host.detach,
    chooseModel: () => send("/model"),
    showKeys: () => transcript().show(describeKeys),
    pasteImage: () => attempt(draft.pasteImage),
    quit: () => send("/exit"),
    expand: () => transcript().expand(),
    cycleMode: () => attempt(cycleMode),
    searchHistory: () => attempt(draft.searchHistory),
    editExternally: () => attempt(draft.editExternally),
  };

  shown.enter();
  if (prompt) sendPrompt(prompt);
  else pickUp();
  stage.show({
    editor,
    press: createKeyboard(editor, conversation, actions),
    isAnimated: () => conversation.busySince() !== undefined,
    view(rows, notice) {
      const since = conversation.busySince();
      return (
        <ChatView
          work={since === undefined ? undefined : { activity: transcript().activity(), since, now: Date.now() }}
          waiting={conversation.waiting()}
          buffer={editor.buffer()}
          vim={editor.vim()}
          completion={editor.completion()}
          usage={editor.usage()}
          overview={session().overview()}
          branch={branch}
          background={[
            session().overview().goal ? "goal" : "",
            describeRunning(session().jobs()),
            countTasks(tasks.list()),
            describeLoops(loops.list()),
          ]}
          statusRows={statusLine.rows()}
          notice={notice}
          width={stage.width()}
          rows={rows}
        />
      );
    },
  });

  return {
    async close() {
      isClosing = true;
      loops.stopAll("its session has ended");
      tasks.close();
      statusLine.close();
      await conversation.stop();
      await shown.leave();
    },
  };
}
