import { UsageError } from "../../../core/errors.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import { waitFor } from "../dialog/wait.ts";
import { renderMarkdown } from "../render/markdown.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Command, CommandContext } from "./command.ts";
import { contextChart } from "./context-chart.ts";

export const context: Command = {
  name: "context",
  description: "Show where the context's tokens go",
  run: ({ session, show }) => show((width) => contextChart(session.context(), width)),
};

export const compact: Command = {
  name: "compact",
  description: "Summarise the conversation, with any focus",
  argumentHint: "[focus]",
  waits: true,
  async run({ session, note }, focus) {
    const compactions = (): number => session.history().filter(({ type }) => type === "compaction").length;
    const before = compactions();
    await session.compact(focus || undefined);
    if (compactions() === before) note("warning", "Interrupted. The context is as it was.");
  },
};

export const btw: Command = {
  name: "btw",
  description: "Ask a side question, which stays out of the conversation",
  argumentHint: "<question>",
  async run({ ask, host, show }, question) {
    if (!question) throw new UsageError("Put the question after it: /btw why that library?");
    const answer = await waitFor(ask, { title: "Asking on the side…" }, (signal) => host.askAside(question, signal));
    if (answer === undefined) return;
    show((width) => [
      ...wrap(style.bold(`By the way: ${escapeControls(question)}`), width),
      ...renderMarkdown(answer || "The model gave no answer.", width),
    ]);
  },
};

const RECAP_QUESTION =
  "I have been away. In one or two short sentences of plain text: what are we working on, where does it stand, and what is next?";
const LONGEST_RECAP = 400;

export const recap: Command = {
  name: "recap",
  description: "Say in a line or two where this session stands",
  async run({ ask, host, session, note, show }) {
    if (!session.history().some(({ type }) => type === "prompt"))
      return note("accent", "There is nothing to recap yet.");
    const answer = await waitFor(ask, { title: "Recapping…" }, (signal) => host.askAside(RECAP_QUESTION, signal));
    if (answer === undefined) return;
    const text = escapeControls(oneLine(answer, LONGEST_RECAP)) || "The model gave no answer.";
    show((width) => wrap(`${style.bold("Recap:")} ${text}`, width));
  },
};

function askForPart(
  ask: CommandContext["ask"],
  title: string,
  about: string,
  hint: string,
): Promise<string | undefined> {
  return ask({
    title,
    body: (width) => wrap(escapeControls(about), width),
    field: { hint, accept: (text) => text || undefined },
  });
}

export const retract: Command = {
  name: "retract",
  description: "Replace a wrong claim: claim => correction",
  argumentHint: "[claim => correction]",
  waits: true,
  async run({ ask, session, note }, args) {
    const [, wrong, right] = /^(.*?)(?:=>(.*))?$/s.exec(args) ?? [];
    const claim =
      wrong?.trim() ||
      (await askForPart(
        ask,
        "What is wrong?",
        "It will leave the context, the summaries and the notes.",
        "The claim, in its exact words",
      ));
    if (!claim) return;
    const correction =
      right?.trim() || (await askForPart(ask, "What is right instead?", `“${claim}”`, "The correction"));
    if (correction) note("success", await session.retract(claim, correction));
  },
};
