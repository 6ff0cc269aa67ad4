import * as z from "zod/mini";
import { defineTool, type Tool } from "../../core/tool.ts";

/** `retract` does the work and says what came of it. */
export function retractTool(retract: (claim: string, correction: string) => Promise<string>): Tool {
  return defineTool({
    name: "retract",
    description: "If a claim of yours proves wrong, take its exact words out of context and notes.",
    schema: z.object({ claim: z.string(), correction: z.string().check(z.minLength(1)) }),
    prepare: ({ claim, correction }) => ({
      effect: { kind: "none" },
      target: claim,
      repeatable: true,
      timeoutMs: 10_000,
      run: async () => ({ text: await retract(claim, correction), summary: "retracted" }),
    }),
  });
}
