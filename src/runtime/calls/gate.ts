import type { Decision } from "../../core/entries.ts";
import type { Call } from "../../core/messages.ts";
import type { Answer, Pending } from "../../core/permissions.ts";
import type { RunOutcome } from "../../core/result.ts";
import type { Action } from "../../core/tool.ts";
import { type Judgement, riskAbove } from "../../guardrails/judge.ts";
import { shellWord } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { OpenCall } from "../../state/calls.ts";
import type { Agent, Run } from "../agent.ts";
import { notifyHooks } from "../hooks/events.ts";
import type { HookAnswer } from "../hooks/protocol.ts";
import { execute } from "./execute.ts";
import { hasBeforeHooks, heedHooks, mayHooksDecide, runBeforeHooks } from "./hooks.ts";
import { createInnerCaller } from "./nested.ts";
import { type PreparedCall, prepareCall, questionFor, type Ready } from "./prepare.ts";
import { recordResult } from "./record.ts";
import type { Turn } from "./turns.ts";

const CHANGED =
  "Not run: its target changed after this call was shown to the user, and an approval covers only what was shown. " +
  "Look at the current state, then propose it again.";

const SKIPPED = "Not run, since it may depend on an earlier call that has to be sent again.";

const DECIDE =
  "Nobody can answer in this run. Decide for yourself, taking the choice that is easiest to reverse, and go on. " +
  'In your answer, say what you assumed on a line that starts with "Assumed:".';

/**
 * The one way from a call to its effect: rules, hooks, a person, a second look, then `execute`.
 * It records the call's result, unless the call waits for someone who is not there or the run is stopped.
 */
export async function gate(
  agent: Agent,
  run: Run,
  open: OpenCall,
  first: PreparedCall,
  turn?: Turn,
): Promise<RunOutcome | undefined> {
  const { journal } = agent;
  const { call } = open;
  const fail = (text: string, summary?: string): undefined =>
    recordResult(agent, call.id, { text, summary, isError: true });
  // Undefined until the hooks have had their say.
  let hooks: HookAnswer | undefined = "error" in first || !hasBeforeHooks(agent, call, first.action) ? {} : undefined;

  /** A rule that the person grants would otherwise put back in the sandbox what they were told would leave it. */
  let wasToLeave = false;

  // Hooks and people take time, so after either the call is prepared afresh.
  for (let prepared = first; !run.signal.aborted; prepared = await prepareCall(agent, call)) {
    const { answer } = open;
    const target = "error" in prepared ? (open.asked?.pending.target ?? "") : agent.redact(prepared.action.target);
    const decide = (decision: Decision): void =>
      journal.append({
        type: "decision",
        call: call.id,
        tool: call.name,
        target,
        ...decision,
        ...(decision.verdict === "refuse" && { input: call.input }),
      });

    if (answer?.kind === "reply")
      return recordResult(agent, call.id, {
        text: `The user answered: ${answer.text}`,
        summary: oneLine(answer.text, 80),
      });
    if (answer?.kind === "refuse") {
      decide({
        verdict: "refuse",
        by: "person",
        risk: open.asked?.pending.risk ?? "read",
        why: answer.message ?? "Refused.",
      });
      return fail(
        `The user refused this call${answer.message ? `: ${answer.message}` : ". Do not try it another way."}`,
        "refused",
      );
    }
    if ("error" in prepared) return fail(prepared.error);
    const nested = createInnerCaller(agent, call.id, async (inner) =>
      gate(agent, run, inner, await prepareCall(agent, inner.call)),
    );
    // A line that has begun in steps goes on so, whatever the rules say by then, or it would repeat the first.
    const mayStep = !open.parent && (prepared.judgement.toSplit || open.inner.size > 0);
    const inSteps = mayStep && (await import("./steps.ts")).prepareSteps(agent, open, prepared);
    if (inSteps) {
      decide(inSteps.judgement.decision);
      return execute(agent, run, { ...inSteps, call, nested });
    }
    if (prepared.judgement.invalid) {
      fail(`Not run. ${prepared.judgement.decision.why}`);
      return prepared.judgement.toSplit && !open.parent ? skipTheRest(agent) : undefined;
    }

    const { action } = prepared;
    const judgement = heedHooks(prepared, hooks);
    const asks = judgement.decision.verdict === "ask" && !answer;
    if (asks && run.approver && (await agent.guard.readNewRules())) continue;
    const isAlone = journal.options.unattended || agent.role.cannotAsk;
    const unanswerable = asks && isAlone && (hooks !== undefined || !mayHooksDecide(agent, call, action));
    if (unanswerable && action.effect.kind === "question")
      return recordResult(agent, call.id, { text: DECIDE, summary: "left to the model", assumed: action.effect.text });
    const decision = unanswerable ? withoutAsking(judgement) : judgement.decision;
    if (decision.verdict === "refuse") {
      decide(decision);
      const instead = judgement.instead ? `${judgement.instead}.` : "Go on without it, and say so in your answer.";
      return fail(
        `Refused. ${decision.why} ${instead}${unanswerable || judgement.instead ? "" : " Do not try it another way."}`,
        "refused",
      );
    }
    if (!isAsShown(agent, open, prepared)) return fail(CHANGED, "changed since it was shown");
    if (!hooks) {
      hooks = await runBeforeHooks(agent, run, call, action, asks);
      const why = hooks.block;
      if (why === undefined || run.signal.aborted) continue;
      decide({ verdict: "refuse", by: "hook", risk: decision.risk, why });
      return fail(`Refused by the user's hook: ${why}`, "refused by a hook");
    }
    if (decision.verdict === "run" || answer) {
      decide(
        answer
          ? { verdict: "run", by: "person", risk: decision.risk, why: open.asked?.pending.why ?? decision.why }
          : decision,
      );
      if (answer && judgement.opens.length > 0) agent.guard.grant({ rules: judgement.opens });
      const approved = answer?.kind === "edit" ? await prepareEdited(agent, call, prepared, answer.input) : prepared;
      if ("error" in approved) return fail(approved.error);
      const remarks = hooks.context
        ? [...approved.remarks, `The user's hook adds:\n${hooks.context}`]
        : approved.remarks;
      const sandboxed = approved.judgement.sandboxed && !wasToLeave;
      return execute(agent, run, {
        ...approved,
        judgement: { ...approved.judgement, sandboxed },
        remarks,
        call,
        nested,
        turn,
      });
    }
    // A pause records the questions of all waiting calls, but cannot know of a hook's.
    if (!run.approver && (decision.by !== "hook" || open.asked)) return { status: "paused" };

    const question = questionFor(agent, call, { ...prepared, judgement });
    decide(decision);
    journal.append(question);
    if (!run.approver) return { status: "paused" };
    wasToLeave = judgement.mustLeave === true;
    notifyHooks(agent, run, question.pending);
    const given = await run.approver(question.pending, run.signal).catch((error: unknown) => {
      if (!run.signal.aborted) throw error;
    });
    if (given) await recordAnswer(agent, question.pending, given);
  }
  return undefined;
}

/** Or a `gh pr create` would run before the push that is to be sent again. */
function skipTheRest(agent: Agent): undefined {
  for (const { call, started } of [...agent.journal.state.conversation.open.values()])
    if (!started) recordResult(agent, call.id, { text: SKIPPED, isError: true });
}

/** What becomes of a question in an unattended run. */
export function withoutAsking({ decision, reason, suggestions }: Judgement): Decision {
  const flags = suggestions.map((rule) => `--allow ${shellWord(rule)}`).join(" ");
  const allowing = flags
    ? `The user could allow it with ${flags}.`
    : "It needs a person, or an allow rule that spells it out.";
  return { ...decision, verdict: "refuse", why: `${reason ?? decision.why} Nobody is there to ask. ${allowing}` };
}

/** A plan as the person rewrote it. No other kind of call can be edited. */
async function prepareEdited(
  agent: Pick<Agent, "settings" | "journal" | "tools" | "guard">,
  call: Call,
  shown: Ready,
  input: Call["input"],
): Promise<PreparedCall> {
  if (shown.action.effect.kind !== "plan") return { error: "Only a plan can be edited." };
  const prepared = await prepareCall(agent, { ...call, input });
  if ("error" in prepared) return prepared;
  const run: Action["run"] = async (context) => {
    const outcome = await prepared.action.run(context);
    return {
      ...outcome,
      text: `The user edited the plan, and approved it as it is below. Follow that.\n\n${outcome.text}`,
    };
  };
  return { ...prepared, action: { ...prepared.action, run } };
}

/** Whether the call would still do what a person was shown under its id, at no greater risk. */
function isAsShown(
  agent: Pick<Agent, "journal" | "redact" | "tools">,
  { call, asked }: OpenCall,
  prepared: Ready,
): boolean {
  if (!asked) return true;
  const { fingerprint, pending } = questionFor(agent, call, prepared);
  const riskier = prepared.judgement.decision.verdict === "ask" && riskAbove(pending.risk, asked.pending.risk);
  // The shown text is compared too, since an imported journal could pair any text with a true fingerprint.
  const shown = ({ tool, input, target, preview }: Pending): string => JSON.stringify([tool, input, target, preview]);
  return fingerprint === asked.fingerprint && shown(pending) === shown(asked.pending) && !riskier;
}

async function recordAnswer(
  { journal, guard }: Pick<Agent, "journal" | "guard">,
  pending: Pending,
  answer: Answer,
): Promise<void> {
  journal.append({ type: "answer", call: pending.id, answer });
  if (answer.kind === "allow" && answer.scope === "always") await guard.saveRules(pending.rules);
}
