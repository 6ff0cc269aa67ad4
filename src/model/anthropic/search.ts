// The search that Anthropic runs on its own servers.
import type Anthropic from "@anthropic-ai/sdk";
import { oneLine } from "../../lib/text/strings.ts";

export const SEARCH_TOOL: Anthropic.WebSearchTool20250305 = {
  type: "web_search_20250305",
  name: "web_search",
  max_uses: 1,
};

export const SEARCH_RESULTS = "Search results:";

/** Their pages come encrypted, so only the model that searched can read those. Empty for a search that failed. */
export function listResults({ content }: Anthropic.WebSearchToolResultBlock): string {
  if (!Array.isArray(content)) return "";
  const lines = content.map(
    ({ title, url }, at) => `${at + 1}. ${oneLine(title ?? "", 150)}\n   ${oneLine(url ?? "", 2000)}`,
  );
  return `\n${SEARCH_RESULTS}\n${lines.join("\n") || "None."}\n\n`;
}
