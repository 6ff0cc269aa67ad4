import fs from "node:fs";
import path from "node:path";
import type { FileChange } from "../../core/changes.ts";
import { errorMessage, StorageError } from "../../core/errors.ts";
import type { Call } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { RunOutcome } from "../../core/result.ts";
import type { FileWrite } from "../../core/tool.ts";
import { type RunContext, Suspended } from "../../core/tool.ts";
import { findRoot, isHidden } from "../../guardrails/files.ts";
import { withDeadline } from "../../lib/async.ts";
import { sha256 } from "../../lib/files.ts";
import { realPath, shownPath } from "../../lib/paths.ts";
import { formatDuration } from "../../lib/text/format.ts";
import type { Intent, Span } from "../../state/activity.ts";
import type { Journal } from "../../state/journal.ts";
import { lendTmpFiles } from "../../workspace/commands/tmp.ts";
import type { Agent, Guard, Run } from "../agent.ts";
import { timeLeftMs } from "../budget.ts";
import { watchGenerated } from "./grants.ts";
import { hasAfterHooks, runAfterHooks } from "./hooks.ts";
import { createHostDecider, missedRegistries } from "./hosts.ts";
import { createAsker } from "./nested.ts";
import { type Ready, writtenFiles } from "./prepare.ts";
import { recordResult } from "./record.ts";
import {
  changesSince,
  collectFromJobs,
  dropWatch,
  keepUncovered,
  listReformatted,
  markUsersEdits,
  type TrackedChanges,
  toIntent,
  watchJobs,
} from "./tracking.ts";
import { markOutdated, type Turn, withoutOthers } from "./turns.ts";

/** A call that has passed the gate. `nested` takes the calls that it makes in its turn through the gate too. */
export interface Approved extends Ready {
  call: Call;
  nested: RunContext["call"];
  /** Present when other agents may be at work. */
  turn?: Turn;
}

/** Runs a call that has passed the gate: snapshot, record the start, run, record the outcome. */
export async function execute(agent: Agent, run: Run, ready: Approved): Promise<RunOutcome | undefined> {
  const { call } = ready;
  const readOnly = ready.judgement.decision.risk === "read";
  if (!readOnly) await collectFromJobs(agent, run);
  const intent = intentFor(agent.journal, ready);
  const span = intent && agent.workspace.activity.begin(intent);
  let changes: FileChange[] | undefined;
  try {
    const performed = await perform(agent, run, ready, span);
    if (!performed || performed instanceof Suspended) return performed?.ending;
    const { failure, ...outcome } = performed;
    changes = failure || ready.action.writesUntracked ? undefined : (outcome.changes ?? []);
    for (const file of ready.judgement.paths) run.touched.add(file);

    const hosts = failure ? [] : missedRegistries(agent.guard, run, ready.judgement, outcome);
    if (hosts.length > 0 && !agent.journal.state.conversation.open.get(call.id)?.parent)
      agent.journal.append({ type: "blocked", call: call.id, hosts, changes, git: outcome.git });
    else recordResult(agent, call.id, { ...outcome, text: [outcome.text, ...ready.remarks].join("\n") });
    // What follows could not be undone, so the run stops here, with the result safe.
    if (failure) throw failure;
  } finally {
    if (span) agent.workspace.activity.end(span, changes);
  }
  if (!readOnly) await watchJobs(agent.workspace);
  return undefined;
}

type Performed = Outcome & { ms: number; failure?: StorageError };

/** Gives nothing if the run was stopped before the call could start. */
async function perform(
  agent: Agent,
  run: Run,
  ready: Approved,
  span: Span | undefined,
): Promise<Performed | Suspended | undefined> {
  const { journal } = agent;
  const { call, action, judgement } = ready;
  const { effect } = action;
  const readOnly = judgement.decision.risk === "read";
  const repeatable = action.repeatable || readOnly;
  const hooked = !action.hasSteps && hasAfterHooks(agent, call, action);

  const planned = await plannedChanges(agent, writtenFiles(effect));
  const isTracked =
    !readOnly && (effect.kind === "command" || effect.kind === "input" || (hooked && planned.length > 0));
  const snapshot = isTracked ? await agent.workspace.snapshots.take() : undefined;
  const uncovered = await keepUncovered(agent, effect.kind === "command" ? judgement.written : []);
  if (run.signal.aborted) return undefined;
  if (snapshot) journal.timeAnyCrash();
  const versions = effect.kind === "writes" ? { writes: planned } : { write: planned[0] };
  journal.append({ type: "start", call: call.id, repeatable, ...versions, snapshot });
  if (!repeatable) journal.flush();

  const began = Date.now();
  const finish = prepareSurroundings(agent.guard, ready, span);
  const attempt = (): Promise<Outcome | Suspended> => runAction(agent, run, ready).finally(finish);
  const turn = judgement.checksOnly ? ready.turn : undefined;
  const [attempted, meanwhile] = turn ? await turn.stepAside(attempt) : [await attempt(), []];
  if (turn) dropWatch(agent.workspace);
  if (attempted instanceof Suspended) return attempted;
  let outcome: Performed = { ...markOutdated(attempted, meanwhile), ms: Date.now() - began };
  let written = outcome.isError ? [] : planned;
  if (hooked && !run.signal.aborted) {
    outcome = { ...outcome, text: outcome.text + (await runAfterHooks(agent, run, call, action, outcome)) };
    [outcome, written] = await reformatted(agent, outcome, written);
  }
  const findChanges = async (): Promise<TrackedChanges> =>
    span ? withoutOthers(await changesSince(agent, snapshot, span), meanwhile) : { changes: [] };
  try {
    let found = await findChanges();
    const note = outcome.command?.halfWay && (await (await import("./roll-back.ts")).rollBack(agent, found));
    if (note) [outcome, found] = [{ ...outcome, text: `${outcome.text}\n${note}` }, await findChanges()];
    if (span && agent.guard.policy().inTerminal) {
      const writesLittle = judgement.checksOnly === true || planned.length > 0;
      const own = listReformatted(journal.state, effect.kind === "command" ? effect.command : "");
      found = { ...found, changes: markUsersEdits(found.changes, journal.options.workspace, span, writesLittle, own) };
    }
    const named = [...written, ...(await uncovered())];
    const isNamed = (name: string): boolean => named.some((change) => change.path === name);
    const changes = [...(outcome.changes ?? []), ...named, ...found.changes.filter((change) => !isNamed(change.path))];
    const left = found.uncovered?.filter((name) => !isNamed(name));
    return {
      ...outcome,
      git: found.git,
      ...(left?.length && { uncovered: left }),
      ...(changes.length > 0 && { changes }),
    };
  } catch (failure) {
    if (!(failure instanceof StorageError)) throw failure;
    return { ...outcome, changes: written, unrecorded: snapshot, failure };
  }
}

/** What other sessions in this checkout should expect of a call. Absent for one that changes no files itself. */
function intentFor(journal: Journal, { action, judgement }: Ready): Intent | undefined {
  const { effect, writesUntracked } = action;
  const { paths, written, decision } = judgement;
  if (writesUntracked) return { writes: [writesUntracked], only: true };
  if (decision.risk === "read") return undefined;
  if (effect.kind === "command") return toIntent(effect.command, effect.cwd ?? journal.options.cwd, written, paths);
  if (effect.kind === "input") return { writes: [] };
  return paths.length > 0 ? { writes: paths, only: true } : undefined;
}

/** Gives what is to be done once the call has run. */
function prepareSurroundings(guard: Guard, { action, judgement }: Ready, span: Span | undefined): () => void {
  const { effect } = action;
  const policy = guard.policy();
  if (effect.kind === "command" && !judgement.sandboxed) {
    const hasOwnTmp = policy.mode !== "full" && !policy.sandbox.external && fs.existsSync(policy.sandbox.tmp);
    if (hasOwnTmp) return lendTmpFiles(effect.command, policy.sandbox.tmp);
    if (!policy.sandbox.external) return () => {};
  }
  // Only what ran unasked: a secret file that a person had to allow stays one.
  const named = judgement.decision.risk === "reversible" ? [...(span?.writes ?? []), ...(span?.mentions ?? [])] : [];
  // But a new one that the model writes out holds only its own words.
  if (effect.kind === "write" && !effect.before) named.push(realPath(effect.path));
  return watchGenerated(
    guard,
    named.filter((file) => findRoot(file, policy)),
  );
}

/** Both versions are stored first, so that undo covers a write whatever snapshots leave out. */
async function plannedChanges(
  { journal, workspace, guard }: Pick<Agent, "journal" | "workspace" | "guard">,
  files: FileWrite[],
): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  for (const { path: name, before, after } of files) {
    const file = realPath(name);
    const { tmp } = guard.policy().sandbox;
    // Scratch files are no part of the work.
    if (findRoot(file, guard.policy()) === tmp) continue;
    changes.push({
      path: shownPath(journal.options.workspace, file),
      before: before ? await workspace.snapshots.keep(file, before) : null,
      after: after ? await workspace.snapshots.keep(file, after) : null,
    });
  }
  return changes;
}

async function runAction(
  agent: Pick<Agent, "journal" | "window" | "guard">,
  run: Run,
  { call, action, judgement, nested }: Approved,
): Promise<Outcome | Suspended> {
  const policy = agent.guard.policy();
  const open = agent.journal.state.conversation.open.get(call.id);
  // What a line's own commands print is for the model, not for a script.
  const isStep = agent.journal.state.conversation.open.get(open?.parent ?? "")?.call.name === call.name;
  const approved = action.effect.kind === "read" ? realPath(action.effect.path) : undefined;
  const limitMs = Math.min(action.timeoutMs ?? Infinity, timeLeftMs(agent.journal));
  // A question about a host is withdrawn once no command waits for its answer.
  const ended = new AbortController();
  const { background } = run;
  return withDeadline(run.signal, limitMs, async (signal) => {
    signal.addEventListener("abort", () => ended.abort());
    const { allowHost, awaitAnswer } = createHostDecider(agent, run, call, judgement, ended.signal);
    try {
      const outcome = await action.run({
        callId: call.id,
        startedAt: open?.started?.at ?? Date.now(),
        room: open?.parent && !isStep ? Infinity : agent.window.resultBytes(),
        call: nested,
        approver: run.approver,
        ask: createAsker(agent.journal, run, call, signal),
        // A script waits for the report itself.
        detachable: background && !open?.parent ? (work) => background.runDetachable(call.id, signal, work) : undefined,
        signal,
        sandboxed: judgement.sandboxed,
        variables: judgement.variables,
        unattended: policy.unattended,
        allowHost,
        hidden: (file) => isHidden(file, policy, call.name) && realPath(file) !== approved,
        progress: (text) => agent.journal.emit({ type: "progress", call: call.id, text }),
      });
      return await awaitAnswer(outcome);
    } catch (error) {
      if (error instanceof Suspended) return error;
      if (error instanceof StorageError) throw error;
      if (!signal.aborted) return { text: errorMessage(error), isError: true };
      if (run.signal.aborted) return { text: "Interrupted before it finished.", summary: "interrupted", isError: true };
      return {
        text: `It timed out after ${formatDuration(limitMs)}. Try something smaller.`,
        summary: "timed out",
        isError: true,
      };
    } finally {
      ended.abort();
    }
  });
}

/** A hook may have formatted the files. That is part of the write, and must not make the next edit look stale. */
async function reformatted(
  { journal, workspace }: Pick<Agent, "journal" | "workspace">,
  outcome: Performed,
  changes: FileChange[],
): Promise<[Performed, FileChange[]]> {
  const hashes = new Map<string, string>();
  const final: FileChange[] = [];
  for (const change of changes) {
    const file = path.resolve(journal.options.workspace, change.path);
    const now = await workspace.snapshots.current(change.path);
    const bytes = now && now.blob !== change.after?.blob ? fs.readFileSync(file) : undefined;
    if (bytes) hashes.set(file, sha256(bytes));
    final.push({ ...change, after: bytes ? await workspace.snapshots.keep(file, bytes) : now });
  }
  if (hashes.size === 0) return [outcome, final];
  const updated = (seen: { path: string; hash: string }): typeof seen => ({
    ...seen,
    hash: hashes.get(seen.path) ?? seen.hash,
  });
  const text = `${outcome.text}\n\nA hook then changed the file, so its text may differ from the above.`;
  return [
    { ...outcome, text, seen: outcome.seen && updated(outcome.seen), seenFiles: outcome.seenFiles?.map(updated) },
    final,
  ];
}
