// What a call would do, for every tool but the shell's.
import type { Rule } from "../config/settings/rule.ts";
import type { Effect } from "../core/tool.ts";
import { fileConcern } from "./files.ts";
import type { Concern, Policy } from "./policy.ts";
import { isBroad, matchesHost, matchesText, rulesFor } from "./rules.ts";

type ToolEffect = Exclude<Effect, { kind: "command" | "input" }>;

export function findConcerns(tool: string, effect: ToolEffect, target: string, policy: Policy): Concern[] {
  if (effect.kind === "patch") return effect.paths.map((file) => fileConcern(file, "write", "write", policy));
  if (effect.kind !== "writes") return [findConcern(tool, effect, target, policy)];
  return [
    ...effect.files.map(({ path, before }) => writeConcern(path, before, "write", policy)),
    namedConcern(tool, policy),
  ];
}

function findConcern(
  tool: string,
  effect: Exclude<ToolEffect, { kind: "patch" | "writes" }>,
  target: string,
  policy: Policy,
): Concern {
  switch (effect.kind) {
    case "read":
      return fileConcern(effect.path, "read", tool, policy);
    case "write":
      return writeConcern(effect.path, effect.before, tool, policy);
    case "network":
      return networkConcern(tool, effect.url, policy);
    case "mcp": {
      const deniedBy = rulesFor(policy.deny, tool, toServerRule(tool))[0];
      if (effect.readOnly) return { risk: "read", why: "only reads", deniedBy };
      // A rule for one server names where the data goes; `mcp__*` does not.
      const usable = ({ tool: name, pattern }: Rule): boolean =>
        pattern === undefined && (!policy.tainted || /^mcp__[^*]+(__|$)/.test(name));
      const allowedBy = rulesFor(policy.allow, tool, toServerRule(tool)).find(usable);
      return {
        risk: "high",
        why: "calls an MCP server, which may do anything",
        deniedBy,
        allowedBy,
        suggestion: { tool },
      };
    }
    case "custom": {
      const deniedBy = rulesFor(policy.deny, tool)[0];
      if (effect.readOnly) return { risk: "read", why: "only reads", deniedBy };
      const allowedBy = rulesFor(policy.allow, tool).find(({ pattern }) => pattern === undefined);
      return {
        risk: "high",
        why: "is a tool of the program, which may do anything",
        deniedBy,
        allowedBy,
        suggestion: { tool },
      };
    }
    case "plan":
      return {
        risk: "read",
        why: "sets out the work, and nothing else changes until that is approved",
        deniedBy: rulesFor(policy.deny, tool)[0],
        allowedBy: rulesFor(policy.allow, tool)[0],
        suggestion: policy.unattended ? { tool } : undefined,
      };
    case "memory":
      return {
        risk: "reversible",
        why: "adds to the memory that later sessions read",
        deniedBy: rulesFor(policy.deny, tool)[0],
        allowedBy: rulesFor(policy.allow, tool)[0],
        suggestion: { tool },
      };
    case "none":
    case "question": {
      const deniedBy = rulesFor(policy.deny, tool).find((rule) => matchesText(rule, target));
      return { risk: "read", why: "is the agent's own bookkeeping", deniedBy };
    }
  }
}

/** A change shows the lines around it, so what may not be read may not be changed either. */
function writeConcern(file: string, before: Buffer | undefined, tool: string, policy: Policy): Concern {
  const concern = fileConcern(file, "write", tool, policy);
  if (!before || concern.deniedBy) return concern;
  return { ...concern, deniedBy: fileConcern(file, "read", "read", policy).deniedBy };
}

/** A deny rule that names the tool itself. */
const namedConcern = (tool: string, policy: Policy): Concern => ({
  risk: "read",
  why: "only reads",
  deniedBy: rulesFor(policy.deny, tool).find(isBroad),
});

/** The rule `mcp__github` means all of that server's tools, as it does in other agents. */
const toServerRule = (tool: string): string => tool.split("__", 2).join("__");

export function networkConcern(tool: string, address: string, policy: Policy): Concern {
  const url = new URL(address);
  const matching = (rules: Rule[]): Rule[] => rulesFor(rules, tool).filter((rule) => matchesHost(rule, url));
  return {
    risk: "high",
    why: `sends a request to ${url.host}`,
    deniedBy: matching(policy.deny)[0],
    allowedBy: matching(policy.allow).find((rule) => !policy.tainted || !isBroad(rule)),
    suggestion: { tool, pattern: url.host },
  };
}
