import { type Answer, type Pending, readTypedAnswer } from "../../core/permissions.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import type { Choice, Dialog } from "./dialog/dialog.ts";
import { style } from "./render/style.ts";
import { wrap } from "./render/wrap.ts";

/** How each question of a server's form starts. The field that it is about follows on the next line. */
const FORM = /^MCP server (?<server>[^\n]+?) asks: (?<message>[^\n]*)\n?(?<field>.*)/s;

/** It has no hotkey, since any key may be the whole of an answer. */
const DECLINE: Choice<Answer> = { label: "Decline", detail: "the run goes on", value: { kind: "refuse" } };

const reply = (text: string): Answer => ({ kind: "reply", text });

function menu(choices: Choice<Answer>[]): Omit<Dialog<Answer>, "title"> {
  return {
    choices: [...choices, DECLINE],
    initial: choices.length ? 0 : null,
    field: {
      hint: choices.length ? "Or type an answer" : "Type an answer",
      accept: (typed) => (typed ? reply(typed) : undefined),
    },
    guarded: true,
    escape: "interrupt",
  };
}

type Question = NonNullable<Pending["question"]>;

/** Enter ticks a row, and the row after them sends what is ticked. */
function checklist(question: Question, choices: Choice<Answer>[]): Omit<Dialog<Answer>, "title"> {
  const ticked = new Set<number>();
  const rows = choices.map(
    ({ label, value }, index): Choice<Answer> => ({
      get label() {
        return `${index + 1} [${ticked.has(index) ? "x" : " "}] ${label}`;
      },
      toggle: () => void (ticked.delete(index) || ticked.add(index)),
      value,
    }),
  );
  const send: Choice<Answer> = {
    label: "Send the ticked ones",
    get value() {
      return reply(question.options.filter((_, index) => ticked.has(index)).join("\n") || "None of these.");
    },
  };
  const accept = (typed: string): Answer | undefined => (typed ? reply(readTypedAnswer(question, typed)) : undefined);
  return {
    ...menu([...rows, send]),
    field: { hint: "Or type an answer, or numbers such as 1 3", accept },
    enter: "tick or send",
  };
}

export function questionDialog(tool: string, question: Question): Dialog<Answer> {
  const { text, options, multiple } = question;
  const choices = options.map(
    (option): Choice<Answer> => ({ label: option.trim().replace(/\n.*/s, " …"), value: reply(option) }),
  );
  // A row of the menu has one line, so an option with more, such as a sketch, is shown whole above it.
  const long = options.filter((option) => option.trim().includes("\n"));
  // The model must not be able to pass its own question off as a server's.
  const form = tool === "ask_user" ? undefined : FORM.exec(escapeControls(text))?.groups;
  if (!form) {
    const numbered = choices.map((choice, index) => ({ ...choice, hotkey: index < 9 ? String(index + 1) : undefined }));
    return {
      ...(multiple ? checklist(question, choices) : menu(numbered)),
      title: "The agent asks",
      body: (width) => wrap(escapeControls([text, ...long].join("\n\n")), width),
    };
  }
  const { server, message = "", field } = form;
  return {
    // Unnumbered, since a field may want a number.
    ...menu(choices.filter(({ label }) => label !== DECLINE.label)),
    title: `A form from ${server}`,
    tag: "MCP server",
    body: (width) => [...wrap(message, width), ...(field ? ["", ...wrap(style.bold(field), width)] : [])],
  };
}
