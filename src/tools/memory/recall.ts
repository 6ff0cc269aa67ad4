import * as z from "zod/mini";
import type { Outcome } from "../../core/outcome.ts";
import { defineTool, type Tool } from "../../core/tool.ts";
import { plural } from "../../lib/text/format.ts";
import type { Memories, Memory } from "../../memory/memory.ts";
import { describeMemory, isLowTrust } from "../../memory/record.ts";
import { parsePeriod } from "../../memory/time.ts";
import { asToolError } from "./remember.ts";

const HITS = 8;

export function recallTool(memories: Memories): Tool {
  return defineTool({
    name: "recall",
    // In a long session, a tool that came with the first memory would cost the whole cache.
    isUseful: ({ inTerminal, remembers, isSmall }) => (inTerminal && remembers && !isSmall) || memories.exist(),
    description: "Search what earlier sessions remembered. since, until: dates.",
    schema: z.object({ query: z.string(), since: z.optional(z.string()), until: z.optional(z.string()) }),
    prepare: ({ query, ...dates }) => ({
      effect: { kind: "none" },
      target: query,
      repeatable: true,
      timeoutMs: 60_000,
      run: () =>
        asToolError(async () => {
          const period = parsePeriod(dates);
          if (query.trim()) return outcome(await memories.search(query, { ...period, limit: HITS }));
          return outcome(memories.exist() ? (await memories.list(period)).slice(0, HITS) : []);
        }),
    }),
  });
}

function outcome(found: Memory[]): Outcome {
  const summary = plural(found.length, "hit");
  if (found.length === 0) return { text: "Nothing matches. Try other words.", summary };
  const lines = found.map((memory) =>
    describeMemory(memory, memory.evidence ? `${memory.text}\nEvidence: ${memory.evidence}` : memory.text),
  );
  const text = ["These may be stale, so check what matters.", ...lines].join("\n");
  return { text, summary, outside: found.some(isLowTrust) || undefined };
}
