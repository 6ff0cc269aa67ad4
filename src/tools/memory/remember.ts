import * as z from "zod/mini";
import { errorMessage, ToolError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import { defineTool, type Tool } from "../../core/tool.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { isDictated } from "../../memory/dictated.ts";
import type { Added, Draft, Memories, Memory } from "../../memory/memory.ts";
import { describeMemory, isLowTrust, KINDS, SCOPES } from "../../memory/record.ts";
import { parseTime } from "../../memory/time.ts";

/** Whatever is wrong with the store, the run goes on. */
export async function asToolError<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new ToolError(errorMessage(error));
  }
}

export function rememberTool(
  memories: Memories,
  origin: () => { session: string; outside: boolean; prompt?: string },
): Tool {
  return defineTool({
    name: "remember",
    rootOnly: true,
    isUseful: ({ isSmall, remembers }) => !isSmall && remembers,
    description: "Keep one lasting fact for later sessions. replaces: ids that it makes untrue.",
    schema: z.object({
      text: z.string(),
      kind: z.optional(z.enum(KINDS)),
      scope: z.optional(z.enum(SCOPES)),
      importance: z.optional(z.number().check(z.minimum(0), z.maximum(1))),
      evidence: z.optional(z.string()),
      expires: z.optional(z.string()),
      replaces: z.optional(z.array(z.string())),
    }),
    prepare: ({ expires, ...input }) =>
      asToolError(async () => {
        const { session, outside, prompt = "" } = origin();
        const expires_at = expires ? parseTime(expires, "expires") : undefined;
        const draft: Draft = { ...input, expires_at, source: `session ${session}`, outside };
        // The words are the user's, but all else may still have been steered.
        if (outside && isDictated(input.text, prompt))
          Object.assign(draft, { outside: false, evidence: undefined, replaces: undefined });
        return {
          effect: { kind: "memory" },
          target: oneLine(input.text, 200),
          preview: preview(await memories.plan(draft)),
          repeatable: true,
          timeoutMs: 90_000,
          run: () => asToolError(async () => outcome(await memories.add(draft))),
        };
      }),
  });
}

const section = (heading: string, memories: Memory[]): string[] =>
  memories.length ? [heading, ...memories.map((memory) => describeMemory(memory))] : [];

function preview({ memory, merged, superseded, contradictions }: Added): string {
  const traits = [
    memory.kind,
    memory.scope === "user" ? "for all your projects" : "for this project",
    ...(memory.expires_at ? [`until ${memory.expires_at.slice(0, 10)}`] : []),
    ...(isLowTrust(memory) ? ["low trust"] : []),
  ];
  return [
    `${merged ? "Confirm" : "Remember"} (${traits.join(", ")}):`,
    memory.text,
    ...(memory.evidence ? [`Evidence: ${memory.evidence}`] : []),
    ...section("It supersedes:", superseded),
    ...section("It may contradict these, which stay:", contradictions),
  ].join("\n");
}

function outcome({ memory, merged, superseded, contradictions }: Added): Outcome {
  const ids = JSON.stringify(contradictions.map(({ id }) => id));
  const lines = [
    merged ? `Already known as ${memory.id}.` : `Remembered as ${memory.id}.`,
    ...(isLowTrust(memory)
      ? [
          "This session has read outside content, so it has low trust: only recall finds it. If the user dictated it, save their exact words.",
        ]
      : []),
    ...section("Superseded:", superseded),
    ...section(
      `It may contradict these. If so, call remember again with the true text and replaces: ${ids}.`,
      contradictions,
    ),
  ];
  return {
    text: lines.join("\n"),
    summary: `${merged ? "confirmed" : "saved as"} ${memory.id}${isLowTrust(memory) ? ", unused until you trust it in /memory" : ""}`,
    outside: [...superseded, ...contradictions].some(isLowTrust) || undefined,
  };
}
