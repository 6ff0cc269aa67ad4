import * as z from "zod/mini";
import { ToolError } from "../core/errors.ts";
import { defineTool } from "../core/tool.ts";
import { respell } from "./spellings.ts";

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
  prepare: ({ question, options = [], multiple }) => ({
    effect: { kind: "question", text: question, options, ...(multiple && options.length > 1 && { multiple }) },
    target: question,
    repeatable: true,
    timeoutMs: null,
    // The gate puts the answer in the result's place, so this is reached only by allowing without answering.
    run: () =>
      Promise.reject(new ToolError("The user gave no answer. Use your own judgement, and say what you chose.")),
  }),
});
