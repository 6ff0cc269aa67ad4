import { parseRule, type Rule } from "../../config/settings/rule.ts";
import type { Settings } from "../../config/settings/settings.ts";
import type { Role } from "../../core/role.ts";
import type { Tool } from "../../core/tool.ts";
import type { Policy } from "../../guardrails/policy.ts";
import { literalPattern, wildcard } from "../../guardrails/rules.ts";
import { memoize } from "../../lib/async.ts";
import { awaitedPlan } from "../../planning/strategy.ts";
import type { Journal } from "../../state/journal.ts";

/** The part of a policy that depends on who is acting. */
type Authority = Pick<Policy, "mode" | "allow" | "ask" | "deny" | "tainted" | "onlyReads" | "origin" | "askInPlanMode">;

/** A sub-agent may delegate in its turn, but its own may not. */
const MAX_DEPTH = 2;

const parsed = memoize((rules: string[]): Rule[] => rules.map(parseRule));

export function rootAuthority(journal: Journal, settings: Settings): Authority {
  const { mode, allow, deny, task, workspace, askInPlanMode } = journal.options;
  const { ledger, conversation } = journal.state;
  const denied = [...parsed(deny), ...parsed(settings.deny)];
  const [, ofCommand = []] = Object.entries(settings.commandRules).find(([file]) => file === ledger.commandFile) ?? [];
  return {
    mode,
    allow: [...parsed(allow), ...parsed(settings.allow), ...parsed(ofCommand), ...ledger.grants.map(parseRule)],
    ask: parsed(settings.ask),
    ...(task ? confineToCheckout(denied, task.origin, workspace) : { deny: denied }),
    tainted: conversation.tainted,
    onlyReads: awaitedPlan(journal),
    askInPlanMode,
  };
}

/** Read off the parent's at each call, so that a child never has more, even when the mode changes under it. */
export function childAuthority(parent: Policy, child: Journal, role: Role): Authority {
  const { mode, allow, deny, tainted, onlyReads, workspace, origin } = parent;
  const copy = child.options.workspace;
  const inherited = {
    mode,
    allow,
    ask: parent.ask,
    askInPlanMode: parent.askInPlanMode,
    deny,
    origin,
    tainted: tainted || child.state.conversation.tainted,
    onlyReads: onlyReads ?? (role.readOnly ? "this sub-agent only reads" : undefined),
  };
  if (copy === workspace) return inherited;

  // A write to a throwaway copy changes nothing of the user's. They are asked when the winner is applied.
  return { ...inherited, mode: mode === "ask" ? "edit" : mode, ...confineToCheckout(deny, workspace, copy) };
}

/** In a candidate's copy or a task's worktree, what the original denies is denied too, and the original is only read. */
function confineToCheckout(deny: Rule[], origin: string, checkout: string): Pick<Authority, "deny" | "origin"> {
  const moved = deny.flatMap((rule) =>
    rule.pattern?.startsWith(`${origin}/`) ? [{ ...rule, pattern: checkout + rule.pattern.slice(origin.length) }] : [],
  );
  return { origin, deny: [...deny, ...moved, { tool: "edit", pattern: `${literalPattern(origin)}/**` }] };
}

/** Whether an agent in this role has a tool at all. */
export function mayUse({ depth, purpose, tools, withoutTools, readOnly, parent }: Role, tool: Tool): boolean {
  if (depth === 0) return true;
  if (parent && !mayUse(parent, tool)) return false;
  if (tool.rootOnly || (tool.startsSubAgent && depth >= MAX_DEPTH)) return false;
  if (readOnly && (tool.hasEffects || tool.actsElsewhere)) return false;
  // Several candidates would each repeat an effect that at most one of them should have had.
  if (purpose === "candidate" && tool.actsElsewhere) return false;
  const names = (pattern: string): boolean => wildcard(pattern, tool.name) || pattern === tool.partOf;
  return tool.unrestricted === true || ((tools?.some(names) ?? true) && !withoutTools?.some(names));
}
