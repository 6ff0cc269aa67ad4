import path from "node:path";
import type { Result } from "../../core/result.ts";
import type { Event, Session } from "../../core/session.ts";
import { shellWord } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Host } from "./host.ts";
import { style } from "./render/style.ts";
import { askForTrust } from "./setup/welcome.ts";
import type { Stage } from "./stage.tsx";
import { createEndingPrinter } from "./transcript/ending.ts";
import { createTranscript, type Transcript } from "./transcript/transcript.ts";

/** The session on the screen, and its transcript. `/clear`, `/resume` and `/reload` replace them, so keep neither. */
export interface ShownSession {
  session(): Session;
  transcript(): Transcript;
  printEnding(result: Result): void;
  /** Prints the history, and from then on what happens. */
  enter(): void;
  switchTo(id?: string): Promise<void>;
  reopen(open: () => Promise<Session>): Promise<void>;
  /** Closes the session, and says how to resume it. */
  leave(): Promise<void>;
}

export interface ShownHooks {
  /** A session has been opened, or opened again. */
  onOpen(): void;
  /** Another conversation has taken this one's place. */
  onSwitch(): void;
  onEvent(event: Event): void;
  onJobEnd(): void;
}

export function showSession(host: Host, stage: Stage, first: Session, hooks: ShownHooks): ShownSession {
  const startTranscript = (): Transcript => createTranscript(stage.print, stage.width, () => session.jobs());
  let session = first;
  let transcript = startTranscript();
  let printEnding = createEndingPrinter(transcript);
  let unsubscribe = (): void => {};

  let hasTitle = false;

  /** The session's name or first prompt, by which to tell one tab from another. */
  function followTitle(event: Event): void {
    const title = event.type === "name" ? event.name : event.type === "prompt" && !hasTitle && event.text;
    if (title) stage.setTitle(title);
    hasTitle ||= Boolean(title);
  }

  function watch(): void {
    hooks.onOpen();
    const unwatchJobs = host.onJobEnd(hooks.onJobEnd);
    const unwatchEvents = session.subscribe((event) => {
      if (event.type === "rewind" && event.clears) {
        stage.clear();
        hasTitle = false;
      }
      transcript.handle(event);
      followTitle(event);
      hooks.onEvent(event);
      stage.redraw();
    });
    unsubscribe = () => {
      unwatchJobs();
      unwatchEvents();
    };
  }

  function enter(): void {
    hasTitle = false;
    stage.setTitle(path.basename(session.overview().cwd));
    for (const entry of session.history()) {
      transcript.handle(entry);
      followTitle(entry);
    }
    watch();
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

  return {
    session: () => session,
    transcript: () => transcript,
    printEnding: (result) => printEnding(result),
    enter,
    leave,
    async switchTo(id) {
      const trust = await host.findNewTrust(id);
      if (trust) await askForTrust(stage.ask, trust);
      // Opened first, so that a locked or unknown session leaves this one as it is.
      const next = await host.open(id);
      const { mode } = session.overview();
      stage.clear();
      await leave();
      session = next;
      transcript = startTranscript();
      transcript.note("success", id ? `Resumed ${next.id}` : "New conversation");
      printEnding = createEndingPrinter(transcript);
      enter();
      hooks.onSwitch();
      if (!id) next.setMode(mode);
    },
    async reopen(open) {
      unsubscribe();
      await session.close();
      session = await open();
      watch();
    },
  };
}
