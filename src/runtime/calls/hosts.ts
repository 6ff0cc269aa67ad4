import { parseRule } from "../../config/settings/rule.ts";
import type { Call } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Pending } from "../../core/permissions.ts";
import type { RunContext } from "../../core/tool.ts";
import { hostConcern, isRegistry, mayConnect } from "../../guardrails/hosts.ts";
import type { Judgement } from "../../guardrails/judge.ts";
import { ruleText } from "../../guardrails/rules.ts";
import type { Agent, Guard, Run } from "../agent.ts";

/** Decides on the hosts that a running command turns out to want. Its connection waits while a person is asked. */
export function createHostDecider(
  { journal, guard }: Pick<Agent, "journal" | "guard">,
  { approver }: Run,
  call: Call,
  { opens }: Judgement,
  signal: AbortSignal,
): RunContext["allowHost"] {
  const refused = new Set<string>();
  let turn: Promise<unknown> = Promise.resolve();

  async function decide(address: string): Promise<boolean> {
    const now = guard.policy();
    const policy = { ...now, allow: [...now.allow, ...opens.map(parseRule)] };
    const { why, note, deniedBy, opens: rule } = hostConcern(address, policy);
    if (mayConnect(address, policy)) return true;
    if (!approver || deniedBy || !rule || refused.has(address) || signal.aborted) return false;
    const pending: Pending = {
      id: `host-${journal.state.seq}`,
      tool: call.name,
      input: { host: address },
      risk: "high",
      target: address,
      preview: address,
      format: "host",
      why: `The command ${why}. ${note}`,
      rules: [ruleText(rule)],
    };
    journal.append({ type: "pending", pending, fingerprint: "" });
    const answer = await approver(pending, signal).catch(() => ({ kind: "refuse" }) as const);
    journal.append({ type: "answer", call: pending.id, answer });
    if (answer.kind !== "allow") return !refused.add(address);
    guard.grant({ rules: pending.rules });
    if (answer.scope === "always") await guard.saveRules(pending.rules);
    return true;
  }

  // One at a time, since the answer about one registry holds for the next.
  return (address) => {
    const decided = turn.then(() => decide(address));
    turn = decided.catch(() => {});
    return decided;
  };
}

/** The registries that an install failed for want of, where a pause could ask for them and then run it again. */
export function missedRegistries(
  guard: Guard,
  { approver }: Run,
  { installsOnly }: Judgement,
  outcome: Outcome,
): string[] {
  const policy = guard.policy();
  const failed = outcome.isError || outcome.command?.failedPart;
  if (approver || policy.unattended || !installsOnly || !failed || outcome.command?.job) return [];
  return (outcome.blocked ?? []).filter((address) => {
    const { opens, deniedBy } = hostConcern(address, policy);
    return isRegistry(address, policy) && !deniedBy && opens?.pattern === undefined && opens !== undefined;
  });
}
