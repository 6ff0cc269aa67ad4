import type { Prompt } from "../../core/entries.ts";
import { listCommands } from "./commands/all.ts";
import type { Command, CommandContext } from "./commands/command.ts";
import { describeUnknown, findAdvice } from "./commands/other-names.ts";
import type { Conversation } from "./conversation.ts";
import type { Pastes } from "./editor/pastes.ts";
import { promptCommands } from "./mcp.ts";
import { buildPrompt, type Intent, toIntent } from "./prompt.ts";

/** Hands typed text to whatever it is meant for: the model, the shell or a slash command. */
export interface Dispatcher {
  /** Says whether it could. `onTaken` is called before anything starts. */
  send(text: string, later?: boolean, onTaken?: () => void): boolean;
  /** To the model, whatever the text starts with. */
  sendPrompt(text: string): void;
  findCommand: CommandContext["findCommand"];
}

export interface DispatchHooks {
  conversation: Conversation;
  pastes: Pastes;
  context(): CommandContext;
  shell(command: string): Promise<void>;
  /** Runs a slash command that need not wait for the agent. */
  attempt(act: () => Promise<void>): void;
  /** Comes before a prompt is read. `isWatched` is false for one that steers, was queued or is a loop's. */
  onPrompt(isWatched: boolean): Promise<void>;
}

/** In Claude Code, a line that starts with `#` once went into the memory. */
const MEMORY_HINT = "A # line is sent as any prompt. To keep it, use /memory add <text>, or ask for it in CLAUDE.md.";

export function createDispatcher({ conversation, pastes, context, ...hooks }: DispatchHooks): Dispatcher {
  function sendPrompt(text: string, intent: Intent, later: boolean): void {
    const isWatched = !later && conversation.busySince() === undefined;
    const { host, session, ask } = context();
    const sources = { host, cwd: session.overview().cwd, ask, expand: pastes.expand, held: pastes.held };
    async function prompt(signal: AbortSignal): Promise<Prompt> {
      await hooks.onPrompt(isWatched);
      return buildPrompt(text, intent, { ...sources, signal });
    }
    conversation.send({ text, prompt }, later);
  }

  function read(text: string): Intent {
    const { host } = context();
    return toIntent(text, listCommands(host.skills()), host.skills(), promptCommands(host.mcp()));
  }

  function findCommand(text: string): Command | string | undefined {
    const intent = read(text);
    if (intent.kind === "unknown") return intent.name;
    return intent.kind === "command" ? intent.command : undefined;
  }

  function send(text: string, later = false, onTaken?: () => void): boolean {
    const { note } = context();
    const intent = read(text);
    if (intent.kind === "unknown") {
      note("warning", describeUnknown(intent.name));
      // A typo stays to be mended. Another agent's command would only run into what is typed next.
      const isAnswered = findAdvice(intent.name) !== undefined;
      if (isAnswered) onTaken?.();
      return isAnswered;
    }
    // Completion may have given another command than was meant, such as /clear.
    if (intent.kind === "command" && intent.args && !intent.command.argumentHint) {
      note("warning", `/${intent.command.name} takes nothing after its name, so it was not run.`);
      return false;
    }
    onTaken?.();
    if (/^# ?[^#\d\s].*$/.test(text)) note("accent", MEMORY_HINT);
    if (intent.kind === "shell") {
      const act = (): Promise<void> => hooks.shell(pastes.expand(intent.command));
      if (!later && context().session.onlyWaits()) hooks.attempt(act);
      else conversation.send({ text, act });
    } else if (intent.kind === "command") {
      const args = intent.command.keepsPastes ? intent.args : pastes.expand(intent.args);
      const act = async (): Promise<void> => intent.command.run(context(), args);
      if (intent.command.waits || later) conversation.send({ text, act });
      else hooks.attempt(act);
    } else sendPrompt(text, intent, later);
    return true;
  }

  return { send, findCommand, sendPrompt: (text) => sendPrompt(text, { kind: "prompt" }, false) };
}
