import type { Prompt } from "../../../core/entries.ts";
import type { Mode } from "../../../core/permissions.ts";
import type { Session } from "../../../core/session.ts";
import type { Host } from "../host.ts";
import type { Loops } from "../loops.ts";
import type { Stage } from "../stage.tsx";
import type { TaskWatch } from "../task-watch.ts";
import type { Transcript } from "../transcript/transcript.ts";

export interface CommandContext {
  host: Host;
  session: Session;
  /** The modes that Shift+Tab goes through. */
  modes: Mode[];
  ask: Stage["ask"];
  note: Transcript["note"];
  show: Transcript["show"];
  /** Leaves this session for a stored one, or for a new one. */
  switchTo(id?: string): Promise<void>;
  /** Closes this session and goes on with it as `open` gives it. The screen stays as it is. */
  reopen(open: () => Promise<Session>): Promise<void>;
  sendPrompt(text: string): void;
  /** Runs what the session left unfinished, with no new prompt. */
  goOn(): void;
  /** Does something once the agent has finished. `text` stands for it in the queue. */
  whenIdle(text: string, act: () => Promise<void>): void;
  interrupt(): void;
  tasks: TaskWatch;
  loops: Loops;
  /** The built-in command that this text would run, or the name of one that does not exist. */
  findCommand(text: string): Command | string | undefined;
  /** Puts a prompt in the editor, with its attachments. */
  setDraft(prompt: Prompt): void;
  /** Says whether Vim's keys are on now. */
  toggleVim(): boolean;
  /** Puts text on the clipboard, and says whether that is known to have worked. */
  copy(text: string): Promise<boolean>;
  /** Opens text in the user's own editor, and gives what they saved. */
  edit(text: string): Promise<string>;
  editFile(file: string): Promise<void>;
  /** The screen's columns. */
  width(): number;
  quit(): void;
}

export interface Command {
  name: string;
  description: string;
  /** What may follow its name. Without this, nothing may. */
  argumentHint?: string;
  /** Set when it changes files or the conversation, and so waits for the agent to finish. */
  waits?: boolean;
  /** Set when its arguments are sent on as if typed, so that big pastes stay folded. */
  keepsPastes?: boolean;
  /** May throw a `UsageError`. */
  run(context: CommandContext, args: string): void | Promise<void>;
}
