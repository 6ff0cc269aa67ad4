import type { Prompt } from "../../core/entries.ts";
import { errorMessage } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { shellWord } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { createApprover } from "./approver.ts";
import { toDraft } from "./attachments.ts";
import { describeKeys, listCommands } from "./commands/all.ts";
import type { CommandContext } from "./commands/command.ts";
import { createJobReporter, describeRunning } from "./commands/jobs.ts";
import { describeUnknown, findAdvice } from "./commands/other-names.ts";
import { modeCycle } from "./commands/settings.ts";
import { nameTask } from "./commands/tasks.ts";
import { createConversation } from "./conversation.ts";
import { listPaths } from "./editor/completion.ts";
import { createEditor } from "./editor/editor.ts";
import { editExternally } from "./editor/external.ts";
import { openHistory } from "./editor/history.ts";
import { createPastes } from "./editor/pastes.ts";
import type { Host } from "./host.ts";
import { type Actions, createKeyboard } from "./keyboard.ts";
import { promptCommands, resourceMentions } from "./mcp.ts";
import { askAboutPlan } from "./plan-ending.ts";
import { buildPrompt, type Intent, toIntent } from "./prompt.ts";
import { style } from "./render/style.ts";
import { askForTrust } from "./setup/welcome.ts";
import type { Stage } from "./stage.tsx";
import { watchStatusLine } from "./status-line.ts";
import { countTasks, watchTasks } from "./task-watch.ts";
import { createEndingPrinter } from "./transcript/ending.ts";
import { createTranscript } from "./transcript/transcript.ts";
import { ChatView, draftWidth } from "./views/chat.tsx";

export interface Chat {
  /** Stops what runs, closes the session and says how to resume it. */
  close(): Promise<void>;
}

/** After this long, the user has probably turned to something else. */
const LONG_RUN_MS = 10_000;

/** In Claude Code, a line that starts with `#` once went into the memory. */
const MEMORY_HINT = "A # line is sent as any prompt. To keep it, use /memory add <text>, or ask for it in CLAUDE.md.";

/** Puts a session on the stage: its transcript, the editor, and the keys and commands that drive it. */
export function openChat(host: Host, stage: Stage, first: Session, prompt: string | undefined, quit: () => void): Chat {
  let session = first;
  let branch = host.branch();
  let transcript = createTranscript(stage.print, stage.width, () => session.jobs());
  let unsubscribe = (): void => {};
  const modes = modeCycle(first.overview().mode);
  const history = openHistory(host.home, host.redact);
  const pastes = createPastes();
  const statusLine = watchStatusLine(host.statusCommand, stage.redraw);
  let listEndedJobs = createJobReporter();
  let hasJobEnded = false;
  /** The keys and commands whose work is under way, such as an open menu. */
  let attempts = 0;
  let isClosing = false;

  const editor = createEditor({
    history,
    pastes,
    commands: () => [...listCommands(host.skills()), ...host.skills(), ...promptCommands(host.mcp())],
    skills: host.skills,
    usesVim: host.prefersVim,
    cwd: () => session.overview().cwd,
    reloadCommands: host.reloadSkills,
    mentions: () => [
      host.files().then(listPaths),
      resourceMentions(host.mcp()),
      Promise.resolve(
        host.subAgents().map(({ name, description }) => ({ name: `agent-${name}`, detail: description })),
      ),
    ],
    width: () => draftWidth(stage.width()),
    onChange: stage.redraw,
  });

  let printEnding = createEndingPrinter(transcript);
  const edit = (text: string): Promise<string> => stage.handOver(() => editExternally(text));
  const hasDraft = (): boolean => editor.buffer().text !== "";
  const conversation = createConversation({
    session: () => session,
    approver: createApprover({
      ask: stage.ask,
      edit,
      ring,
      hasDraft,
      mode: () => session.overview().mode,
      cycleMode: () => attempt(cycleMode),
      interrupt: () => conversation.interrupt(),
    }),
    onResult(result) {
      printEnding(result);
      void warnOfNewSettings();
      const isPlan = result.status === "completed" && session.overview().mode === "plan" && result.answer !== "";
      if (isPlan && !conversation.waiting().length) void attempt(() => offerPlan(result.answer));
      if (Date.now() - (conversation.busySince() ?? 0) <= LONG_RUN_MS) return;
      ring("The agent has finished");
      if (result.status !== "interrupted" && !conversation.waiting().length) host.notifyIdle();
    },
    onError: (message) => transcript.note("danger", message),
    onReturn: addToDraft,
    onChange() {
      branch = host.branch();
      followJobs();
    },
  });

  const tasks = watchTasks(host, {
    sessionId: () => session.id,
    onChange: stage.redraw,
    onFinish(task) {
      const text = `Task ${task.status}: ${nameTask(task)} · see /tasks`;
      transcript.note(task.status === "completed" ? "success" : "warning", text);
      ring(`A task has ended: ${task.status}`);
    },
  });

  function ring(message: string): void {
    if (host.notify()) stage.notify(message);
  }

  /** Or a deny rule that was just added would seem to hold. */
  async function warnOfNewSettings(): Promise<void> {
    if (!(await host.noticeNewSettings()) || isClosing) return;
    transcript.note(
      "warning",
      "Settings have changed on disk, and this session still has the old ones. /reload reads them.",
    );
    stage.redraw();
  }

  function addToDraft(texts: string[]): void {
    if (texts.length) editor.setText([...texts, editor.buffer().text].filter(Boolean).join("\n"));
  }

  /** Runs what a key or command set off, and shows its error if it has one. */
  async function attempt(action: () => void | Promise<void>): Promise<void> {
    attempts++;
    try {
      await action();
    } catch (error) {
      transcript.note("danger", errorMessage(error));
    }
    attempts--;
    followJobs();
  }

  async function offerPlan(plan: string): Promise<void> {
    const next = await askAboutPlan(plan, { ask: stage.ask, edit, hasDraft, modes });
    if (!next) return;
    if ("typed" in next) {
      history.add(next.typed);
      if (!send(next.typed)) addToDraft([next.typed]);
      return;
    }
    session.setMode(next.mode);
    run({ text: next.prompt });
  }

  function watch(): void {
    statusLine.update();
    listEndedJobs = createJobReporter();
    hasJobEnded = false;
    const unwatchJobs = host.onJobEnd(followJobs);
    const unwatchEvents = session.subscribe((event) => {
      if (["reply", "end", "compaction", "options", "shell"].includes(event.type)) statusLine.update();
      transcript.handle(event);
      if (event.type === "outcome" && event.command) branch = host.branch();
      stage.redraw();
    });
    unsubscribe = () => {
      unwatchJobs();
      unwatchEvents();
    };
  }

  function enter(opening?: string): void {
    for (const entry of session.history()) transcript.handle(entry);
    watch();
    if (opening) sendPrompt(opening, { kind: "prompt" }, false);
    else if (host.isWaiting()) run();
    else if (session.overview().unfinished)
      transcript.note("accent", "This session stopped before it finished. Say how to go on, or /continue.");
  }

  function run(opening?: Prompt): void {
    conversation.send({ text: opening?.text ?? "", prompt: async () => opening });
  }

  /** A model that has answered may be waiting for its job, so it goes on. Not under a plan that awaits its answer. */
  function followJobs(): void {
    if (isClosing) return;
    stage.redraw();
    for (const { failed, text } of listEndedJobs(session.jobs())) {
      transcript.note(failed ? "warning" : "success", text);
      hasJobEnded = true;
    }
    if (!hasJobEnded || attempts > 0 || conversation.busySince() !== undefined) return;
    hasJobEnded = false;
    void attempt(() => {
      if (session.overview().mode !== "plan" && host.reportEndedJobs()) run();
    });
  }

  async function leave(): Promise<void> {
    const wasUsed = session.overview().steps > 0 || session.history().some(({ type }) => type === "prompt");
    const running = session.jobs().filter((job) => job.running);
    unsubscribe();
    await session.close();
    for (const { id, command } of running)
      transcript.note("warning", `Stopped job ${id} with its session: ${oneLine(command, 60)}`);
    // Unwrapped, so that it can be copied.
    if (wasUsed) stage.print(["", style.dim("To resume:"), `agent --resume ${shellWord(session.id)}`]);
  }

  async function switchTo(id?: string): Promise<void> {
    const trust = await host.findNewTrust(id);
    if (trust) await askForTrust(stage.ask, trust);
    // Opened first, so that a locked or unknown session leaves this one as it is.
    const next = await host.open(id);
    const { mode } = session.overview();
    stage.clear();
    await leave();
    session = next;
    transcript = createTranscript(stage.print, stage.width, () => session.jobs());
    transcript.note("success", id ? `Resumed ${next.id}` : "New conversation");
    printEnding = createEndingPrinter(transcript);
    enter();
    if (!id) next.setMode(mode);
  }

  async function reopen(open: () => Promise<Session>): Promise<void> {
    unsubscribe();
    await session.close();
    session = await open();
    watch();
  }

  const context = (): CommandContext => ({
    reopen,
    host,
    session,
    modes,
    switchTo,
    goOn: run,
    sendPrompt: (text) => sendPrompt(text, { kind: "prompt" }, false),
    whenIdle: (text, act) => conversation.send({ text, act }),
    tasks,
    quit,
    ask: stage.ask,
    note: transcript.note,
    show: transcript.show,
    copy: stage.copy,
    setDraft: (sent) => addToDraft([toDraft(sent, session.overview().cwd, pastes)]),
  });

  async function shell(command: string): Promise<void> {
    transcript.beginShell(command);
    await session.shell(command);
  }

  function sendPrompt(text: string, intent: Intent, later: boolean): void {
    void warnOfNewSettings();
    const sources = { host, cwd: session.overview().cwd, ask: stage.ask, expand: pastes.expand, held: pastes.held };
    conversation.send({ text, prompt: (signal) => buildPrompt(text, intent, { ...sources, signal }) }, later);
  }

  /** Acts on what the user typed, and says whether it could. `onTaken` is called before anything starts. */
  function send(text: string, later = false, onTaken?: () => void): boolean {
    const intent = toIntent(text, listCommands(host.skills()), host.skills(), promptCommands(host.mcp()));
    if (intent.kind === "unknown") {
      transcript.note("warning", describeUnknown(intent.name));
      // A typo stays to be mended. Another agent's command would only run into what is typed next.
      const isAnswered = findAdvice(intent.name) !== undefined;
      if (isAnswered) onTaken?.();
      return isAnswered;
    }
    onTaken?.();
    if (/^# ?[^#\d\s].*$/.test(text)) transcript.note("accent", MEMORY_HINT);
    if (intent.kind === "shell") conversation.send({ text, act: () => shell(pastes.expand(intent.command)) });
    else if (intent.kind === "command") {
      const act = async (): Promise<void> => intent.command.run(context(), pastes.expand(intent.args));
      if (intent.command.waits || later) conversation.send({ text, act });
      else void attempt(act);
    } else sendPrompt(text, intent, later);
    return true;
  }

  async function searchHistory(): Promise<void> {
    const choices = history.prompts().map((text) => ({ label: text, value: text }));
    const found = await stage.ask({ title: "Earlier prompts", field: { hint: "Search" }, choices });
    if (found) editor.setText(found);
  }

  async function editDraft(): Promise<void> {
    editor.setText(await edit(pastes.unfold(editor.buffer().text)));
  }

  async function pasteImage(): Promise<void> {
    const { saveClipboardImage } = await import("./terminal/clipboard-image.ts");
    editor.press({ name: "paste", text: await saveClipboardImage(process.env) });
  }

  function cycleMode(): void {
    session.setMode(modes[(modes.indexOf(session.overview().mode) + 1) % modes.length] ?? "ask");
  }

  const actions: Actions = {
    submit: (later) => editor.buffer().text.trim() && send(editor.buffer().text, later, editor.take),
    rewind: () => send("/rewind"),
    detach: host.detachCommands,
    chooseModel: () => send("/model"),
    showKeys: () => transcript.show(describeKeys),
    pasteImage: () => attempt(pasteImage),
    quit,
    expand: () => transcript.expand(),
    cycleMode: () => attempt(cycleMode),
    searchHistory: () => attempt(searchHistory),
    editExternally: () => attempt(editDraft),
  };

  enter(prompt);
  stage.show({
    editor,
    press: createKeyboard(editor, conversation, actions),
    isAnimated: () => conversation.busySince() !== undefined,
    view(rows, notice) {
      const since = conversation.busySince();
      return (
        <ChatView
          work={since === undefined ? undefined : { activity: transcript.activity(), since, now: Date.now() }}
          waiting={conversation.waiting()}
          buffer={editor.buffer()}
          completion={editor.completion()}
          usage={editor.usage()}
          overview={session.overview()}
          branch={branch}
          background={[describeRunning(session.jobs()), countTasks(tasks.list())]}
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
      tasks.close();
      statusLine.close();
      await conversation.stop();
      await leave();
    },
  };
}
