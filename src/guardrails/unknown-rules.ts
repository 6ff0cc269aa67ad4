import { FILE_COMMANDS } from "../core/permissions.ts";
import type { Tool } from "../core/tool.ts";
import type { Policy } from "./policy.ts";
import { ruleText, whyNeverMatches, wildcard } from "./rules.ts";

/** A slip in a rule would leave the user believing in one that never applies. */
export function findUnknownRules(tools: readonly Tool[], policy: Policy): string[] {
  const { allow, ask = [], deny, workspace, environment } = policy;
  const names = [...tools.map(({ name }) => name), "unsandboxed", "host", "registries", FILE_COMMANDS, "web_search"];
  return [...allow, ...ask, ...deny].flatMap((rule) => {
    if (!rule.tool.startsWith("mcp__") && !names.some((name) => wildcard(rule.tool, name)))
      return `The rule ${ruleText(rule)} names no tool, so it never applies. Check its spelling.`;
    const why = whyNeverMatches(rule, allow.includes(rule) ? "allow" : "deny", { workspace, home: environment.home });
    return why ? `The rule ${ruleText(rule)} matches nothing. ${why}` : [];
  });
}
