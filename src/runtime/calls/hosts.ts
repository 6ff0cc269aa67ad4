import { parseRule } from "../../config/settings/rule.ts";
import type { Call } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { ApprovalHandler, Pending } from "../../core/permissions.ts";
import type { RunContext } from "../../core/tool.ts";
import { hostConcern, isRegistry, mayConnect, REGISTRIES } from "../../guardrails/hosts.ts";
import type { Judgement } from "../../guardrails/judge.ts";
import { ruleText } from "../../guardrails/rules.ts";
import { createQueues } from "../../lib/async.ts";
import type { Agent, Guard, Run } from "../agent.ts";

export interface HostDecider {
  allowHost: RunContext["allowHost"];
  /** A package manager may give up before the person answers. The question then stays, and the model hears the answer. */
  awaitAnswer(outcome: Outcome): Promise<Outcome>;
}

const OPENED = "[The user has allowed the package registries only now, so run it again.]";

/** One at a time, since the answer about one registry holds for the next. */
const inTurn = createQueues<Call>();

/** Decides on the hosts that a running command turns out to want. Its connection waits while a person is asked. */
export function createHostDecider(
  { journal, guard }: Pick<Agent, "journal" | "guard">,
  { approver }: Run,
  call: Call,
  { opens }: Judgement,
  signal: AbortSignal,
): HostDecider {
  const refused = new Set<string>();
  /** The answer to an open question about the registries. */
  let asking: Promise<boolean> | undefined;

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
    const answered = ask(approver, pending);
    if (rule.tool === REGISTRIES) asking = answered;
    const isAllowed = await answered;
    asking = undefined;
    if (!isAllowed) refused.add(address);
    return isAllowed;
  }

  async function ask(person: ApprovalHandler, pending: Pending): Promise<boolean> {
    journal.append({ type: "pending", pending, fingerprint: "" });
    const answer = await person(pending, signal).catch(() => ({ kind: "refuse" }) as const);
    journal.append({ type: "answer", call: pending.id, answer });
    if (answer.kind !== "allow") return false;
    guard.grant({ rules: pending.rules });
    if (answer.scope === "always") await guard.saveRules(pending.rules);
    return true;
  }

  return {
    allowHost: (address) => inTurn(call, () => decide(address)),
    async awaitAnswer(outcome) {
      if (!asking || !(outcome.isError || outcome.command?.failedPart) || outcome.command?.job) return outcome;
      return (await asking) ? { ...outcome, text: `${outcome.text}\n${OPENED}`, blocked: undefined } : outcome;
    },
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
