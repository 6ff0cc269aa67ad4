import { prefixTokens } from "../../context/window.ts";
import type { Budget } from "../../core/options.ts";
import type { ApprovalHandler } from "../../core/permissions.ts";
import type { Limit } from "../../core/result.ts";
import type { ShareRequest } from "../../core/role.ts";
import { computeCost } from "../../model/catalogue.ts";
import type { Journal } from "../../state/journal.ts";
import { elapsedMs, noUsage, totalTokens } from "../../state/ledger.ts";
import type { Agent } from "../agent.ts";
import { gauges } from "../budget.ts";

/** Of what is left, the part that no sub-agent may touch, so that the parent can always use what comes back. */
const RESERVE = 0.2;
/** For one run of one sub-agent, however much is left. */
const MOST_STEPS = 200;

/** By parent, the children that are running, and when each will be done. */
const running = new WeakMap<Agent, Map<Agent, Promise<void>>>();

function spent(journal: Journal): Record<Limit, number> {
  const { ledger } = journal.state;
  return {
    steps: ledger.steps.length,
    tokens: totalTokens(ledger.usage),
    cost: ledger.cost,
    time: elapsedMs(ledger) / 1000,
  };
}

/**
 * Gives a child its part of the parent's budget, as a budget of its own, until the function that comes back is called.
 * The parts never add up to more than is left, so children that run side by side cannot overshoot it together.
 * One whose part would be too small to use waits for what a sibling leaves.
 */
export async function reserveBudget(
  parent: Agent,
  child: Agent,
  share: ShareRequest,
  approver: ApprovalHandler | undefined,
): Promise<() => void> {
  const siblings = running.get(parent) ?? new Map<Agent, Promise<void>>();
  running.set(parent, siblings);
  let parts = splitParts(parent, [...siblings.keys()], share, approver);
  while (siblings.size > 0 && parts.some(({ enough }) => !enough)) {
    await Promise.race(siblings.values());
    parts = splitParts(parent, [...siblings.keys()], share, approver);
  }
  const own = spent(child.journal);
  const maxSteps = (child.role.maxSteps ?? Infinity) + (share.earlierSteps ?? 0);
  const budget: Budget = { steps: Math.min(maxSteps, own.steps + MOST_STEPS) };
  for (const { limit, part } of parts) budget[limit] = Math.min(budget[limit] ?? Infinity, own[limit] + part);
  child.journal.append({ type: "options", options: { ...child.journal.options, budget } });

  let release = (): void => {};
  siblings.set(
    child,
    new Promise((resolve) => {
      release = resolve;
    }),
  );
  return () => {
    siblings.delete(child);
    release();
  };
}

function splitParts(
  parent: Pick<Agent, "journal" | "models">,
  siblings: Agent[],
  { ways, reserves }: ShareRequest,
  approver: ApprovalHandler | undefined,
): { limit: Limit; part: number; enough: boolean }[] {
  // Enough to make one call and then answer.
  const tokens = 3 * prefixTokens(parent.journal.state);
  const least = {
    steps: 2,
    tokens,
    cost: computeCost({ ...noUsage(), cache_write: tokens }, parent.models.current().info) ?? 0,
    time: 0,
  };
  return gauges(parent.journal, { approver }).map(({ limit, used, of }) => {
    const reserve = reserves ? Math.max(limit === "steps" ? 1 : 0, (of - used) * RESERVE) : 0;
    // Time passes for all of them at once.
    const others = limit === "time" ? [] : siblings;
    const promised = others.reduce(
      (sum, sibling) => sum + Math.max(0, (sibling.journal.options.budget[limit] ?? 0) - spent(sibling.journal)[limit]),
      0,
    );
    const spare = Math.max(0, of - used - reserve - promised);
    const fair = limit === "time" ? spare : spare / Math.max(1, ways - others.length);
    const part = Math.min(spare, Math.max(fair, least[limit]));
    return {
      limit,
      part: limit === "steps" || limit === "tokens" ? Math.floor(part) : part,
      enough: spare >= least[limit],
    };
  });
}
