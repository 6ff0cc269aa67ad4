import { parseRule } from "../config/settings/rule.ts";
import { saveAllowRules } from "../config/settings/saved-rules.ts";
import { contextUse } from "../context/breakdown.ts";
import { retract } from "../context/retract.ts";
import { contextTokens, prefixTokens } from "../context/window.ts";
import type { Prompt } from "../core/entries.ts";
import { UsageError } from "../core/errors.ts";
import type { Options } from "../core/options.ts";
import { judgeWithAskRules } from "../guardrails/ask-rules.ts";
import { ruleText } from "../guardrails/rules.ts";
import { findUnknownRules } from "../guardrails/unknown-rules.ts";
import { isReplay } from "../model/catalogue.ts";
import { chooseStrategy } from "../planning/strategy.ts";
import type { Agent, Run } from "../runtime/agent.ts";
import { newRun } from "../runtime/agent.ts";
import { withoutAsking } from "../runtime/calls/gate.ts";
import { prepareCall } from "../runtime/calls/prepare.ts";
import { checkFolder, chooseWhere, givenChecks, hasPassed, runCommand } from "../runtime/checks/run.ts";
import { findGoal, setGoal } from "../runtime/goal.ts";
import { notifyIdleHooks } from "../runtime/hooks/events.ts";
import { reflect } from "../runtime/memory.ts";
import { recover } from "../runtime/recover.ts";
import { restoreModel } from "../runtime/request/command-model.ts";
import { compactNow } from "../runtime/request/compaction.ts";
import { reportEndedJobs, reportRewoundJobs } from "../runtime/request/job-notices.ts";
import { costSoFar } from "../runtime/result.ts";
import { runOnce } from "../runtime/run.ts";
import { addReport, openBackgroundAgents, STOPPED } from "../runtime/subagents/background.ts";
import { openWaiting } from "../runtime/subagents/waiting.ts";
import { sessionDiff, undo } from "../runtime/undo.ts";
import { restartJob, runUserCommand } from "../runtime/user-command.ts";
import { waitingCalls } from "../state/calls.ts";
import { LOST_JOBS } from "../state/conversation.ts";
import { elapsedMs } from "../state/ledger.ts";
import { addNotice } from "../state/notices.ts";
import { notRewound, type State } from "../state/state.ts";
import { requireWorkspace } from "../workspace/snapshots/restore.ts";
import { guardListener } from "./listener.ts";
import type { OpenSession } from "./open-session.ts";

export interface Wiring {
  review?: Run["review"];
  /** Shown to the first listener, which was not there when they arose. */
  warnings: string[];
  /** The options for going on with another model. Throws a `UsageError` for one that cannot be used. */
  switchTo(model: string): Options;
  close(): Promise<void>;
}

/** What front ends drive. It lets one thing at a time act on the agent. */
export function createSession(agent: Agent, wiring: Wiring): OpenSession {
  const { journal, tools, guard, workspace } = agent;
  const { state } = journal;
  const steering: Prompt[] = [];
  let busy: { controller: AbortController; done: Promise<unknown> } | undefined;
  let closing: Promise<void> | undefined;
  let current: Run | undefined;

  function requireIdle(): void {
    if (closing) throw new UsageError(`The session ${journal.id} is closed. Resume it to go on.`);
    if (busy) throw new UsageError("The agent is still working. Wait for it, or interrupt it first.");
  }

  async function alone<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    requireIdle();
    const controller = new AbortController();
    // Deferred, so that a listener which reacts to the first event finds the session busy.
    const done = Promise.resolve(controller.signal).then(work);
    busy = { controller, done };
    try {
      return await done;
    } finally {
      busy = undefined;
    }
  }

  const change = (options: Partial<Options>): void =>
    journal.append({ type: "options", options: { ...agent.journal.options, ...options } });

  const redacted = ({ text, attachments, outside }: Prompt): Prompt => ({
    outside,
    text: agent.redact(text),
    attachments: attachments?.map((part) => (part.type === "text" ? { ...part, text: agent.redact(part.text) } : part)),
  });

  return {
    id: journal.id,
    settings: agent.settings,
    replaceGuards: (guards) => void Object.assign(agent.settings, guards),
    skills: tools.extensions.skills,
    subAgents: tools.extensions.kinds,
    mcp: tools.mcp,
    memories: agent.memories,
    options: () => journal.options,
    hasPrompt: () => state.conversation.pinned.userMessages.length > 0 || isReplay(journal.options.model),
    hasOpenWork: () => state.conversation.open.size + state.conversation.work.background.size > 0,
    redact: agent.redact,
    pending: () => waitingCalls(state.conversation.open).map(({ pending }) => pending),
    answer: (call, answer) => journal.append({ type: "answer", call, answer }),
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
    runCheck: (check) =>
      alone(async (signal) => {
        const { command } = check;
        const placed = { command, cwd: checkFolder(journal, check), where: await chooseWhere(guard, command) };
        const result = await runCommand(agent, check, placed, signal);
        return { passed: hasPassed(result), output: result.output };
      }),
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
    subscribe(listener) {
      const guarded = guardListener(listener, (text) => journal.emit({ type: "warning", text }));
      const unsubscribe = journal.subscribe(guarded);
      for (const text of wiring.warnings.splice(0)) guarded({ type: "warning", text });
      return unsubscribe;
    },
    run: (prompt, approver, stop) =>
      alone((own) => {
        const signal = stop ? AbortSignal.any([own, stop]) : own;
        const run = newRun(signal, journal.options.unattended ? undefined : approver, steering);
        const background = openBackgroundAgents(agent, run);
        current = Object.assign(run, {
          background,
          waiting: openWaiting(agent, run, background),
          review: wiring.review,
        });
        return runOnce(agent, run, prompt && redacted(prompt)).finally(() => {
          current = undefined;
        });
      }),
    steer(prompt) {
      steering.push(redacted(prompt));
      current?.background?.wake();
    },
    unsteer: () => steering.splice(0),
    interrupt: () => busy?.controller.abort(),
    interruptTurn: () => current?.waiting?.interruptTurn() === true,
    onlyWaits: () => current?.waiting?.isIdle() === true,
    clearGoal() {
      requireIdle();
      setGoal(agent, "");
    },
    rename: (name) => journal.append({ type: "name", name: agent.redact(name) }),
    jobs: () =>
      workspace.shell.jobs().map(({ readParts, spec, ...job }) => ({ ...job, command: agent.redact(job.command) })),
    async stopJob(id) {
      await workspace.shell.stopJob(String(id));
      // During a run the context must not change under a request. The model finds out when it next looks at the job.
      if (!busy && !closing) addNotice(agent, LOST_JOBS, `The user stopped job ${id}.`, String(id));
    },
    listRunningJobs: () => workspace.shell.jobs().flatMap(({ running, spec }) => (running ? spec : [])),
    restartJob: (spec) => alone((signal) => restartJob(agent, spec, signal)),
    detach: () => current?.background?.detach() || workspace.shell.detach(),
    listBackgroundAgents: () =>
      [...state.conversation.work.background].map(([id, { kind, task }]) => ({ id, kind, task: agent.redact(task) })),
    async stopBackgroundAgent(id) {
      await current?.background?.stopOne(id);
      // A run gives the model the report at its next step.
      if (current || !state.conversation.work.background.has(id)) return;
      requireIdle();
      addReport(agent, id, STOPPED);
    },
    onJobEnd: workspace.shell.onJobEnd,
    reportEndedJobs() {
      if (busy || closing || !state.conversation.answered || isUnfinished(state)) return false;
      reportEndedJobs(agent);
      return !state.conversation.answered;
    },
    async updateTranscript() {
      return (await import("../runtime/hooks/transcript.ts")).updateTranscript(journal);
    },
    notifyIdle: () => notifyIdleHooks(agent),
    async askAside(question, signal) {
      const { answerSideQuestion } = await import("../runtime/side-question.ts");
      const { tokens, cost } = journal.options.budget;
      if ((tokens ?? cost) === undefined) return answerSideQuestion(agent, signal, question);
      // Two requests at once could each spend what the other counts on.
      return alone((own) => answerSideQuestion(agent, AbortSignal.any([own, signal]), question));
    },
    reloadSkills: tools.extensions.reload,
    setEffort(effort) {
      restoreModel(journal);
      change({ effort });
    },
    setMode: (mode) => change({ mode }),
    askInPlanMode: () => change({ askInPlanMode: true }),
    async allowAlways(rule) {
      const policy = { ...agent.guard.policy(), allow: [parseRule(rule)], ask: [], deny: [] };
      const [slip] = findUnknownRules(agent.tools.builtIn, policy);
      if (slip) throw new UsageError(`${slip} A rule for a command looks like bash(npm test *).`);
      await saveAllowRules({ ...policy.environment, agentHome: policy.agentHome }, journal.options.workspace, [rule]);
      await agent.guard.readNewRules();
    },
    setStrategy: (strategy) => change({ strategy, candidates: undefined }),
    async setModel(name) {
      restoreModel(journal);
      change(wiring.switchTo(name));
    },
    shell(command) {
      const begin = current?.waiting?.isIdle() ? current.waiting.meanwhile : alone;
      return begin((signal) => runUserCommand(agent, command, signal));
    },
    undo: (request = {}) =>
      alone(async () => {
        requireWorkspace(agent.journal.options.workspace);
        await recover(agent);
        return undo(agent, request);
      }),
    rewind(to) {
      requireIdle();
      if (journal.entries(to, to)[0]?.type !== "prompt") throw new UsageError("There is no such prompt to go back to.");
      journal.append({ type: "rewind", to });
      reportRewoundJobs(agent);
    },
    context: () => contextUse(state, agent.window),
    compact: (focus) =>
      alone(async (signal) => {
        if (state.conversation.messages.filter(({ role }) => role === "assistant").length === 0)
          throw new UsageError("There is nothing to compact yet.");
        await compactNow(agent, signal, { forced: true, focus });
      }),
    retract: (claim, correction) =>
      alone(async () => {
        const report = await retract(agent, agent.notes, { claim, correction, by: "user" });
        addNotice(agent, "correction", `The user corrected an earlier claim. What holds is: ${correction}`);
        return report;
      }),
    reflect: () => alone((signal) => reflect(agent, signal)),
    diff: (only) => sessionDiff(agent, only),
    notes: () => agent.notes.all(),
    close() {
      busy?.controller.abort();
      closing ??= Promise.allSettled([busy?.done]).then(wiring.close);
      return closing;
    },
  };
}

function isUnfinished({ ledger, conversation }: State): boolean {
  const { lastPrompt, ending } = ledger;
  if (conversation.open.size > 0) return true;
  // How a rewound run ended says nothing of what is left.
  if (lastPrompt && notRewound([lastPrompt], ledger).length > 0) return ending?.status !== "completed";
  return conversation.pinned.userMessages.length > 0 && !conversation.answered;
}
