import { contextTokens, prefixTokens } from "../context/window.ts";
import { judgeWithAskRules } from "../guardrails/ask-rules.ts";
import { ruleText } from "../guardrails/rules.ts";
import { chooseStrategy } from "../planning/strategy.ts";
import type { Agent } from "../runtime/agent.ts";
import { withoutAsking } from "../runtime/calls/gate.ts";
import { prepareCall } from "../runtime/calls/prepare.ts";
import { givenChecks } from "../runtime/checks/run.ts";
import { findGoal } from "../runtime/goal.ts";
import { costSoFar } from "../runtime/result.ts";
import { elapsedMs } from "../state/ledger.ts";
import { notRewound, type State } from "../state/state.ts";
import type { OpenSession } from "./open-session.ts";

type Inspection = Pick<
  OpenSession,
  | "missingTools"
  | "judgeCommand"
  | "judgeRead"
  | "checks"
  | "plannedWrite"
  | "content"
  | "entryAfterStep"
  | "history"
  | "overview"
  | "permissions"
>;

/** What a front end can ask of a session at any time, since it changes nothing. */
export function inspectSession(agent: Agent): Inspection {
  const { journal, tools, guard, workspace } = agent;
  const { state } = journal;
  return {
    async missingTools(names) {
      if (names.some((name) => !tools.find(name))) await tools.ready(new AbortController().signal);
      return names.filter((name) => !tools.find(name));
    },
    async judgeCommand(command) {
      const policy = guard.policy();
      const effect = { kind: "command" as const, command, leaveSandbox: false };
      const judgement = await judgeWithAskRules("bash", { effect, target: command }, policy);
      return policy.unattended && judgement.decision.verdict === "ask" ? withoutAsking(judgement) : judgement.decision;
    },
    judgeRead: async (file) =>
      (await judgeWithAskRules("read", { effect: { kind: "read", path: file }, target: file }, guard.policy()))
        .decision,
    checks() {
      const given = givenChecks(agent).map((command) => ({ command }));
      return given.length > 0 ? given : [journal.options.atStart?.test ?? []].flat();
    },
    async plannedWrite(id) {
      const open = state.conversation.open.get(id);
      const prepared = open && (await prepareCall(agent, open.call));
      const effect = prepared && "action" in prepared ? prepared.action.effect : undefined;
      return effect?.kind === "write" ? effect : undefined;
    },
    content: (version) => workspace.snapshots.content(version),
    // A step's changes end where the next step begins.
    entryAfterStep: (step) => state.ledger.steps[step] ?? state.ledger.lastUndo?.seq ?? Infinity,
    history: () => journal.entries(),
    overview() {
      const { model, mode, cwd, workspace } = agent.journal.options;
      const { ledger, conversation } = state;
      return {
        model,
        mode,
        strategy: chooseStrategy(agent.journal.options),
        effort: journal.options.effort ?? agent.settings.effort,
        plan: conversation.work.plan,
        cwd,
        workspace,
        context: {
          used: contextTokens(state),
          window: agent.window.size(),
          compactAt: prefixTokens(state) + agent.window.usable(),
        },
        steps: ledger.steps.length,
        usage: ledger.usage,
        cost: costSoFar(agent),
        elapsedMs: elapsedMs(ledger),
        unfinished: isUnfinished(state),
        goal: findGoal(state),
      };
    },
    async permissions() {
      const { allow, deny, mode, sandbox } = agent.guard.policy();
      const noSandbox = mode === "full" ? "Full mode runs without one." : await sandbox.problem();
      return { allow: [...new Set(allow.map(ruleText))], deny: [...new Set(deny.map(ruleText))], noSandbox };
    },
  };
}

export function isUnfinished({ ledger, conversation }: State): boolean {
  const { lastPrompt, ending } = ledger;
  if (conversation.open.size > 0) return true;
  // How a rewound run ended says nothing of what is left.
  if (lastPrompt && notRewound([lastPrompt], ledger).length > 0) return ending?.status !== "completed";
  return conversation.pinned.userMessages.length > 0 && !conversation.answered;
}
