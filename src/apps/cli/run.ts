import os from "node:os";
import { readEnvironment } from "../../config/home.ts";
import { errorMessage, UsageError } from "../../core/errors.ts";
import type { Part } from "../../core/messages.ts";
import { absolute } from "../../lib/paths.ts";
import { isReplay } from "../../model/catalogue.ts";
import { findStoredSession, openSession } from "../../session/open.ts";
import type { OpenSession } from "../../session/open-session.ts";
import type { Journal } from "../../state/journal.ts";
import { attachFile } from "../../tools/files/read.ts";
import { findMentions } from "../mentions.ts";
import type { SessionFlags } from "./flags.ts";
import { reportEvents, runHeadless } from "./headless.ts";
import { inform } from "./print.ts";
import { promptFrom } from "./stdin.ts";

export async function run(words: string[], flags: SessionFlags): Promise<number> {
  const dir = findStoredSession(flags, readEnvironment());
  const prompt = await promptFrom(words, flags.stdin);
  const needsPrompt = new UsageError('There is no prompt. Give one, as in: agent run "fix the failing test"');
  if (!prompt && !dir && !(flags.model && isReplay(flags.model))) throw needsPrompt;
  const check = ({ state }: Journal): void => {
    if (!prompt && state.conversation.pinned.userMessages.length === 0) throw needsPrompt;
  };
  const session = await openSession({ flags, dir, use: "script", check });
  reportEvents(session, flags.output);
  const files = await attachMentioned(session, words.join(" ")).catch(async (error: unknown) => {
    await session.close();
    throw new UsageError(errorMessage(error));
  });
  const whole = prompt && files.length ? { ...prompt, attachments: [...files, ...(prompt.attachments ?? [])] } : prompt;
  return runHeadless(session, whole, flags.output);
}

/** A script may have built its prompt from a stranger's words, so `@file` attaches only what the model could read unasked. */
async function attachMentioned(session: OpenSession, text: string): Promise<Part[]> {
  const { cwd } = session.options();
  const parts: Part[] = [];
  for (const { name, lines } of findMentions(text, cwd).files) {
    const { verdict, why } = await session.judgeRead(absolute(cwd, name, os.homedir()));
    if (verdict === "run") parts.push(...(await attachFile(cwd, os.homedir(), name, lines)));
    else
      inform(
        `Warning: ${name} was not attached. ${why}${verdict === "ask" ? " Allow it with a read(…) rule, or pipe it in." : ""}`,
      );
  }
  return parts;
}
