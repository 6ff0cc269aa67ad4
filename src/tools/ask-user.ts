import fs from "node:fs";
import * as z from "zod/mini";
import { ToolError } from "../core/errors.ts";
import { defineTool } from "../core/tool.ts";
import { findTmpNames } from "../workspace/commands/tmp.ts";
import { respell } from "./spellings.ts";

/** The user cannot open a file of the session's /tmp under the name that the model knows. */
function withRealNames(question: string, locate: (name: string) => string): string {
  const moved = findTmpNames(question).filter((name) => locate(name) !== name && fs.existsSync(locate(name)));
  return [question, ...moved.map((name) => `${name} is at ${locate(name)}`)].join("\n\n");
}

export const askUserTool = defineTool({
  name: "ask_user",
  rootOnly: true,
  isUseful: ({ isSmall, unattended }) => !isSmall && !unattended,
  description: "Ask the user, only if you cannot find out and a wrong guess is costly.",
  schema: z.object({
    question: z.string().check(z.minLength(1)),
    options: z.optional(z.array(z.string())),
    multiple: z.optional(z.boolean()),
  }),
  normalize: (input) => respell(input, { multiple: ["multiSelect"] }),
  prepare: ({ question, options = [], multiple }, { locate }) => ({
    effect: {
      kind: "question",
      text: withRealNames(question, locate),
      options,
      ...(multiple && options.length > 1 && { multiple }),
    },
    target: question,
    repeatable: true,
    timeoutMs: null,
    // The gate puts the answer in the result's place, so this is reached only by allowing without answering.
    run: () =>
      Promise.reject(new ToolError("The user gave no answer. Use your own judgement, and say what you chose.")),
  }),
});
