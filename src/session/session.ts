import { parseRule } from "../config/settings/rule.ts";
import { saveAllowRules } from "../config/settings/saved-rules.ts";
import { contextUse } from "../context/breakdown.ts";
import { retract } from "../context/retract.ts";
import type { Prompt } from "../core/entries.ts";
import { UsageError } from "../core/errors.ts";
import type { Options } from "../core/options.ts";
import { findUnknownRules } from "../guardrails/unknown-rules.ts";
import { isReplay } from "../model/catalogue.ts";
import type { Agent, Run } from "../runtime/agent.ts";
import { newRun } from "../runtime/agent.ts";
import { checkFolder, chooseWhere, hasPassed, runCommand } from "../runtime/checks/run.ts";
import { setGoal } from "../runtime/goal.ts";
import { notifyIdleHooks } from "../runtime/hooks/events.ts";
import { reflect } from "../runtime/memory.ts";
import { recover } from "../runtime/recover.ts";
import { restoreModel } from "../runtime/request/command-model.ts";
import { compactNow } from "../runtime/request/compaction.ts";
import { reportEndedJobs, reportRewoundJobs } from "../runtime/request/job-notices.ts";
import { runOnce } from "../runtime/run.ts";
import { addReport, openBackgroundAgents, STOPPED } from "../runtime/subagents/background.ts";
import { openWaiting } from "../runtime/subagents/waiting.ts";
import { sessionDiff, undo } from "../runtime/undo.ts";
import { restartJob, runUserCommand } from "../runtime/user-command.ts";
import { waitingCalls } from "../state/calls.ts";
import { LOST_JOBS } from "../state/conversation.ts";
import { addNotice } from "../state/notices.ts";
import { requireWorkspace } from "../workspace/snapshots/restore.ts";
import { inspectSession, isUnfinished } from "./inspect.ts";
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
    ...inspectSession(agent),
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
    runCheck: (check) =>
      alone(async (signal) => {
        const { command } = check;
        const placed = { command, cwd: checkFolder(journal, check), where: await chooseWhere(guard, command) };
        const result = await runCommand(agent, check, placed, signal);
        return { passed: hasPassed(result), output: result.output };
      }),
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
      workspace.shell.jobs().map(({ readParts, spec, ...job }) => ({
        ...job,
        command: agent.redact(job.command),
        hidesFailure: job.exit === 0 && Boolean(readParts()?.failedPart?.exit),
      })),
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
    reportReview(findings) {
      requireIdle();
      const text = "The user ran a review, and has seen these findings. Act on them only as the user asks.";
      addNotice(agent, "review", [text, ...findings].join("\n"));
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
    rewind(to, clears) {
      requireIdle();
      if (journal.entries(to, to)[0]?.type !== "prompt") throw new UsageError("There is no such prompt to go back to.");
      journal.append({ type: "rewind", to, clears });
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
