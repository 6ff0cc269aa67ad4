import path from "node:path";
import { type FileChange, type Skipped, sameVersion, type Undone } from "../core/changes.ts";
import { firstFew } from "../lib/text/format.ts";
import { checkedOutFiles, type NetChange, netChanges, otherChanges, touchedFiles } from "../state/changes.ts";
import type { Ledger } from "../state/ledger.ts";
import type { Log } from "../state/notices.ts";
import { addNotice } from "../state/notices.ts";
import { buildDiff } from "../workspace/snapshots/diff.ts";
import type { Agent, Workspace } from "./agent.ts";

const MAX_TOLD = 50;

export interface UndoRequest {
  /** The entry to go back to before. By default, the last prompt or the last undo. */
  to?: number;
  force?: boolean;
  /** Only these files. */
  paths?: string[];
  /** Also put back HEAD, branches, tags, the index and the stash. */
  git?: boolean;
  /** Without `git`, leave what a switch or pull brought, or one branch's files would lie over another. */
  keepCheckedOut?: boolean;
}

/** Puts back what the agent changed from entry `to` onward, records that as a change too, and tells the model. */
export async function undo(
  agent: Pick<Agent, "journal" | "redact" | "workspace">,
  request: UndoRequest,
): Promise<Undone> {
  const { journal } = agent;
  const { ledger } = journal.state;
  const { force = false } = request;
  const { workspace } = agent.journal.options;
  const from = request.to ?? defaultTarget(ledger, request);
  // A version that the agent replaced and put back may have been lost since, and this may be the only record of it.
  const net = (force && request.to !== undefined ? touchedFiles : netChanges)(
    ledger,
    from,
    request.keepCheckedOut && !request.git,
  ).filter(({ path }) => request.paths?.includes(path) ?? true);
  const { git, uncovered } = otherChanges(ledger, from);
  const doubtful = force ? [] : net.filter(({ interleaved, unsure }) => interleaved || unsure);
  const wanted = net.filter((change) => !doubtful.includes(change));
  // One that was stopped after its last file still has to be recorded as finished.
  if (net.length + git.length + uncovered.length === 0 && !ledger.lastUndo?.cutShort)
    return { changes: [], skipped: [], uncovered };

  // The intent is on disk first, so that whatever stops the undo, the next start can tell how far it got.
  journal.append({ type: "undoing", to: from, planned: await plannedBy(agent.workspace, wanted, force) });
  journal.flush();
  const span = agent.workspace.activity.begin({
    writes: wanted.map((change) => path.resolve(workspace, change.path)),
    only: true,
    restores: true,
    usesGit: request.git,
  });
  let undone: Undone | undefined;
  try {
    const { changes, skipped } = await agent.workspace.snapshots.restore(wanted, force);
    const inGit = request.git && git.length > 0 ? await agent.workspace.snapshots.restoreGit(git, force) : undefined;
    undone = {
      changes: changes.map((change) => ({ ...change, ignored: net.find(({ path }) => path === change.path)?.ignored })),
      skipped: [...skipped, ...(await leftAlone(agent.workspace, doubtful)), ...(inGit?.skipped ?? [])],
      uncovered,
      ...(inGit ? { git: inGit.changes, gitRestored: inGit.restored } : git.length > 0 && { gitLeft: true }),
    };
  } finally {
    agent.workspace.activity.end(span, undone?.changes);
  }
  record(agent, from, undone);
  return undone;
}

/** The changes that a restore is about to make. A forced one overwrites whatever is there. */
async function plannedBy(workspace: Workspace, changes: FileChange[], force: boolean): Promise<FileChange[]> {
  const planned: FileChange[] = [];
  for (const { path, before, after, ignored } of changes) {
    const now = await workspace.snapshots.current(path).catch(() => after);
    if (!sameVersion(now, before) && (force || sameVersion(now, after)))
      planned.push({ path, before: now, after: before, ignored });
  }
  return planned;
}

async function leftAlone(workspace: Workspace, changes: NetChange[]): Promise<Skipped[]> {
  const skipped: Skipped[] = [];
  for (const { path, before, unsure } of changes) {
    const reason = unsure
      ? "it may have been you or another session that changed it"
      : "someone else changed it between two of the agent's changes";
    if (!sameVersion(await workspace.snapshots.current(path).catch(() => null), before)) skipped.push({ path, reason });
  }
  return skipped;
}

function record(agent: Log, to: number, undone: Undone): void {
  const lines = [
    ...undone.changes.map(({ path, after }) => `${path} (${after ? "restored" : "removed"})`),
    ...(undone.gitRestored ?? []).map((what) => `git: ${what}`),
  ];
  const said =
    "The user ran undo, which put these back to an earlier state. Read them again before relying on them, and do not redo the work unasked";
  if (lines.length > 0) addNotice(agent, "undo", `${said}: ${firstFew(lines, MAX_TOLD)}`);
  // It comes last. Were anything to fail after it, the user would try again, and so undo the undo.
  agent.journal.append({ type: "undo", to, ...undone });
  agent.journal.flush();
}

/** Records how far an undo got before a crash or a full disk stopped it. The next one does the rest. */
export async function settleUndo(agent: Pick<Agent, "journal" | "redact" | "workspace">): Promise<void> {
  const { undoing } = agent.journal.state.ledger;
  if (!undoing) return;
  const undone: Undone = { changes: [], skipped: [], cutShort: true };
  for (const change of undoing.planned) {
    if (sameVersion(await agent.workspace.snapshots.current(change.path).catch(() => null), change.after))
      undone.changes.push(change);
    else undone.skipped.push({ path: change.path, reason: "the undo was cut short", retry: true });
  }
  record(agent, undoing.to, undone);
}

/** The last prompt's changes. After an undo it is that undo's, unless this is another try at what it left. */
function defaultTarget({ lastUndo, undoable }: Ledger, { force, git }: UndoRequest): number {
  if (!lastUndo) return undoable.at(-1) ?? Infinity;
  const { changes, skipped, cutShort, gitLeft, gitRestored = [] } = lastUndo;
  const didNothing = changes.length + gitRestored.length === 0 && lastUndo.first === lastUndo.seq;
  const again = didNothing || cutShort || (git && gitLeft) || skipped.some(({ retry }) => retry || force);
  return again ? lastUndo.to : lastUndo.first;
}

/** All that the agent has changed in this session, as one unified diff. */
export async function sessionDiff(
  { journal, redact, workspace }: Pick<Agent, "journal" | "redact" | "workspace">,
  only?: "written" | "last",
): Promise<string> {
  const { ledger } = journal.state;
  const lastChange = ledger.changes.findLast(({ files }) => files.some(({ ignored }) => !ignored))?.seq ?? 0;
  const start = only === "last" ? ledger.undoable.findLast((prompt) => prompt < lastChange) : 0;
  const from = Math.max(start ?? 0, ledger.clearedAt ?? 0);
  const leftOut = only && checkedOutFiles(ledger, from);
  const changes = netChanges(ledger, from).filter(({ ignored, path }) => !ignored && !leftOut?.has(path));
  return redact(await buildDiff(workspace.snapshots, changes));
}
