import type { Prompt } from "../../core/entries.ts";
import { errorMessage } from "../../core/errors.ts";
import type { ApprovalHandler } from "../../core/permissions.ts";
import type { Result } from "../../core/result.ts";
import type { Session } from "../../core/session.ts";

/** Something that the user has sent, and that has not been acted on yet. */
export interface Waiting {
  text: string;
  when: "next step" | "afterwards";
}

/** A prompt, a `!` command or a slash command. `text` is what goes back to the editor if it is never acted on. */
export type Job = PromptJob | { text: string; act(): Promise<void> };

/** Without a prompt, the run goes on with what the session left unfinished. */
interface PromptJob {
  text: string;
  /** Its attachments may come from a slow server, so an interrupt aborts the signal. */
  prompt(signal: AbortSignal): Promise<Prompt | undefined>;
}

/** Takes the user's jobs one at a time. */
export interface Conversation {
  /** Starts the job if nothing runs. Otherwise a prompt steers the run, unless it is for `later`; the rest wait. */
  send(job: Job, later?: boolean): void;
  waiting(): Waiting[];
  /** Gives back the text of the last waiting job. */
  takeBack(): string | undefined;
  /** When the current job began. */
  busySince(): number | undefined;
  interrupt(): void;
  /** The same, but sub-agents in the background go on, unless nothing else runs. */
  interruptTurn(): void;
  /** Interrupts, and resolves when nothing runs any more. */
  stop(): Promise<void>;
}

export interface ConversationHooks {
  session(): Session;
  approver: ApprovalHandler;
  onResult(result: Result): void;
  onError(message: string): void;
  onInterrupt(isTurnOnly?: boolean): void;
  /** Takes the text of jobs that will not run. */
  onReturn(texts: string[]): void;
  onChange(): void;
}

export function createConversation(hooks: ConversationHooks): Conversation {
  const { session } = hooks;
  let queue: Job[] = [];
  /** Handed to the current run, which uses them up in order. */
  let steering: Job[] = [];
  let since: number | undefined;
  let phase: "starting" | "running" | "interrupted" = "starting";
  let working: Promise<void> = Promise.resolve();
  /** Reading an attachment takes a moment, in which a later prompt must not overtake it. */
  let steered: Promise<void> = Promise.resolve();
  let attaching = new AbortController();

  /** Moves the steering that no step has used to the front of the queue. */
  function reclaimSteering(): void {
    const unused = session().unsteer().length;
    queue = [...steering.slice(steering.length - unused), ...queue];
    steering = [];
  }

  /** What was lined up assumed that the work before it would be finished. */
  function returnWaiting(): void {
    reclaimSteering();
    hooks.onReturn(queue.splice(0).map(({ text }) => text));
  }

  async function toPrompt(job: PromptJob): Promise<Prompt | undefined> {
    const { signal } = attaching;
    try {
      return await job.prompt(signal);
    } catch (error) {
      hooks.onReturn([job.text]);
      throw signal.aborted ? new Error("Interrupted before it was sent.") : error;
    }
  }

  /** Says whether the run completed. */
  async function run(job: PromptJob): Promise<boolean> {
    const prompt = await toPrompt(job);
    if (phase === "interrupted") {
      hooks.onReturn([job.text]);
      return false;
    }
    phase = "running";
    const unsubscribe = session().subscribe((event) => {
      if (event.type === "prompt" && event.steer) steering.shift();
    });
    const result = await session().run(prompt, hooks.approver).finally(unsubscribe);
    hooks.onResult(result);
    return result.status === "completed";
  }

  async function succeeds(job: Job): Promise<boolean> {
    try {
      if ("prompt" in job) return await run(job);
      await job.act();
      return true;
    } catch (error) {
      hooks.onError(errorMessage(error));
      return false;
    }
  }

  async function work(): Promise<void> {
    for (let job = queue.shift(); job; job = queue.shift()) {
      since = Date.now();
      phase = "starting";
      hooks.onChange();
      // An interrupt has already emptied the queue, so whatever is there now was sent after it.
      if ((await succeeds(job)) || isIn("interrupted")) reclaimSteering();
      else returnWaiting();
    }
    since = undefined;
    hooks.onChange();
  }

  const isIn = (wanted: typeof phase): boolean => since !== undefined && phase === wanted;

  function enqueue(job: Job): void {
    queue.push(job);
    if (since === undefined) working = work();
  }

  async function steer(job: PromptJob): Promise<void> {
    try {
      const prompt = await toPrompt(job);
      if (prompt && isIn("running")) {
        steering.push(job);
        session().steer(prompt);
      } else enqueue(job);
    } catch (error) {
      hooks.onError(errorMessage(error));
    }
    hooks.onChange();
  }

  function interrupt(): void {
    if (since === undefined) return;
    phase = "interrupted";
    attaching.abort();
    attaching = new AbortController();
    session().interrupt();
    hooks.onInterrupt();
    returnWaiting();
  }

  return {
    interrupt,
    interruptTurn() {
      if (!session().interruptTurn()) return interrupt();
      hooks.onInterrupt(true);
      returnWaiting();
    },
    busySince: () => since,
    send(job, later = false) {
      if (later || !isIn("running") || !("prompt" in job)) enqueue(job);
      else steered = steered.then(() => steer(job));
    },
    waiting: () => [
      ...steering.map(({ text }): Waiting => ({ text, when: "next step" })),
      ...queue.map(({ text }): Waiting => ({ text, when: "afterwards" })),
    ],
    takeBack() {
      if (queue.length) return queue.pop()?.text;
      const unused = session().unsteer();
      for (const prompt of unused.slice(0, -1)) session().steer(prompt);
      return unused.length ? steering.pop()?.text : undefined;
    },
    stop() {
      interrupt();
      return working;
    },
  };
}
