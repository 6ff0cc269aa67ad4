import fs from "node:fs";
import os from "node:os";
import type { Entry } from "../../../core/entries.ts";
import { errorCode, errorMessage, UsageError } from "../../../core/errors.ts";
import { extractText } from "../../../core/messages.ts";
import { absolute, shownPath } from "../../../lib/paths.ts";
import { plural } from "../../../lib/text/format.ts";
import { oneLine } from "../../../lib/text/strings.ts";
import { toMarkdown } from "../transcript/markdown.ts";
import type { Command } from "./command.ts";

const listAnswers = (entries: readonly Entry[]): string[] =>
  entries.flatMap((entry) => (entry.type === "reply" ? extractText(entry.blocks).trim() || [] : []));

/** Without the indent of a list that holds them. */
const listCodeBlocks = (markdown: string): string[] =>
  [...markdown.matchAll(/^( *)(`{3,}|~{3,})[^`\n]*\n(.*?)\n *\2 *$/gms)].map(([, indent = "", , code = ""]) =>
    code.replace(new RegExp(`^ {0,${indent.length}}`, "gm"), ""),
  );

export const copy: Command = {
  name: "copy",
  description: "Copy the last answer, or with 2 the one before",
  argumentHint: "[n]",
  async run({ session, note, copy, ask }, args) {
    if (args && !/^[1-9]\d*$/.test(args)) throw new UsageError("Use /copy, or /copy 2 for the answer before the last.");
    const answers = listAnswers(session.history());
    const answer = answers.at(-Number(args || 1));
    if (!answer)
      throw new UsageError(`This session has ${plural(answers.length, "answer")}, so there is nothing to copy.`);
    // On the screen a long line of code is broken, so it cannot be copied from there.
    const blocks = listCodeBlocks(answer).map((code) => ({ label: oneLine(code, 200), value: code }));
    const choices = [{ label: "The whole answer", value: answer }, ...blocks];
    const text = blocks.length > 0 ? await ask({ title: "Copy", choices, initial: 0 }) : answer;
    if (text === undefined) return;
    const size = plural(text.split("\n").length, "line");
    if (await copy(text)) note("success", `Copied ${size}.`);
    else note("success", `Asked the terminal to copy ${size}. If it does not, /export writes a file.`);
  },
};

export const exportConversation: Command = {
  name: "export",
  description: "Write the conversation to a Markdown file",
  argumentHint: "[file]",
  run({ host, session, note }, args) {
    const entries = session.history();
    if (!entries.some(({ type }) => type === "prompt")) throw new UsageError("There is nothing to export yet.");
    const { cwd } = session.overview();
    const file = absolute(cwd, args.replace(/^(["'])(.*)\1$/, "$2") || `session-${session.id}.md`, os.homedir());
    const shown = shownPath(cwd, file);
    try {
      fs.writeFileSync(file, toMarkdown(host.readName(session.id) ?? `Session ${session.id}`, entries), { flag: "wx" });
    } catch (error) {
      const why = errorCode(error) === "EEXIST" ? "it is already there" : errorMessage(error);
      throw new UsageError(`Cannot write ${shown}: ${why}. Name another file, as in /export notes.md.`);
    }
    note("success", `Wrote ${shown}`);
  },
};
