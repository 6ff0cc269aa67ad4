import * as z from "zod/mini";
import { type AgentKind, listAgents, withModel } from "../context/agents.ts";
import type { Extensions } from "../context/extensions.ts";
import { ToolError } from "../core/errors.ts";
import type { Outcome } from "../core/outcome.ts";
import { defineTool, type RunContext, type Tool } from "../core/tool.ts";
import { respell } from "./spellings.ts";

/** Commands and skills that were written for Claude Code name its built-in kinds. */
const CLAUDES_KINDS = new Map([
  ["general-purpose", "work"],
  ["plan", "explore"],
]);

export interface Delegation {
  kind: AgentKind;
  task: string;
  /** The id of an earlier sub-agent, which is to go on with all that it knows. */
  resume?: string;
}

/** `delegate` runs the sub-agent. `sideBySide` says whether several of a kind may run together here. */
export function delegateTool(
  { kinds, findKind }: Pick<Extensions, "kinds" | "findKind">,
  sideBySide: (kind: AgentKind) => boolean,
  delegate: (delegation: Delegation, context: RunContext, inBackground: boolean) => Promise<Outcome>,
): Tool {
  // Those that come later are named in a notice, so that the definition stays as the model has seen it.
  const choices = listAgents(kinds());
  return defineTool({
    name: "delegate",
    startsSubAgent: true,
    description: `Give a wide search or self-contained task to a fresh sub-agent. agent: ${choices}. Default: explore.`,
    schema: z.object({
      task: z.string().check(z.minLength(1)),
      agent: z.optional(z.string()),
      background: z.optional(z.boolean()),
      model: z.optional(z.string()),
      resume: z.optional(z.string()),
    }),
    // Each report says how to use it.
    unlisted: ["resume"],
    normalize: (input) =>
      respell(input, { task: ["prompt"], agent: ["subagent_type"], background: ["run_in_background"] }),
    async prepare({ task, agent = "explore", background, model, resume }) {
      const name = agent.trim().toLowerCase();
      const standIn = kinds().find((each) => each.name === CLAUDES_KINDS.get(name));
      const kind = (await findKind(name)) ?? (standIn && { ...standIn, isClaudes: true });
      if (!kind) throw new ToolError(`There is no agent "${agent}". The agents are: ${listAgents(kinds())}.`);
      return {
        effect: { kind: "none" },
        target: `${kind.name}: ${task}`,
        // The sub-agent has a journal of its own, and goes on from where that ends.
        repeatable: true,
        parallel: sideBySide(kind),
        timeoutMs: null,
        run: (context) =>
          delegate({ kind: withModel(kind, model), task, resume }, context, background ?? kind.background ?? false),
      };
    },
  });
}
