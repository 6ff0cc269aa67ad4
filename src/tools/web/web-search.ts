import * as z from "zod/mini";
import type { Variables } from "../../core/environment.ts";
import { ToolError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import { type Action, defineTool, type Tool } from "../../core/tool.ts";
import type { SearchConfig } from "./search-providers.ts";

const DEFINITION = {
  name: "web_search",
  hasEffects: true,
  description: "Search the web. Gives titles, URLs and snippets; read a page with web_fetch.",
  schema: z.object({ query: z.string() }),
} as const;

function requireWords(query: string): void {
  if (!query.trim()) throw new ToolError("The query is empty. Give some words to search for.");
}

export function webSearchTool(config: SearchConfig, variables: Variables): Tool {
  return defineTool({
    ...DEFINITION,
    async prepare({ query }): Promise<Action> {
      requireWords(query);
      const { searchUrl } = await import("./search-providers.ts");
      const url = searchUrl(config, query);
      return {
        effect: { kind: "network", url: url.href },
        target: query,
        repeatable: false,
        timeoutMs: 30_000,
        async run({ signal }): Promise<Outcome> {
          const { search } = await import("./search.ts");
          return search(url, config, variables, signal);
        },
      };
    },
  });
}

/** For want of a search server, the model's provider searches. `url` is where the query goes. */
export const providerSearchTool = (
  url: string,
  search: (query: string, signal: AbortSignal) => Promise<Outcome>,
): Tool =>
  defineTool({
    ...DEFINITION,
    prepare({ query }): Action {
      requireWords(query);
      return {
        effect: { kind: "network", url },
        target: query,
        repeatable: false,
        timeoutMs: 120_000,
        run: ({ signal }) => search(query, signal),
      };
    },
  });
