import fs from "node:fs";
import path from "node:path";
import { type FileChange, sameVersion } from "../core/changes.ts";
import type { EntryOf } from "../core/entries.ts";
import { sha256 } from "../lib/files.ts";
import type { Agent } from "./agent.ts";
import { recordResult } from "./calls/record.ts";
import { lateChanges } from "./calls/tracking.ts";
import { withoutOthers } from "./calls/turns.ts";
import { childDir, withChild } from "./subagents/child.ts";
import { settleUndo } from "./undo.ts";

const UNKNOWN =
  "The agent stopped while this call was running, so its outcome is unknown: it may have taken effect fully, " +
  "in part or not at all. It was not repeated. Check what happened before you try it again.";

/** Records what a crash or a full disk left unrecorded. A call that is safe to repeat stays open, and so runs again. */
export async function recover(agent: Agent): Promise<void> {
  const { journal } = agent;
  const { ledger, conversation } = journal.state;
  await settleUndo(agent);
  if (ledger.unrecorded) {
    const { snapshot, since, until = ledger.diedAt } = ledger.unrecorded;
    journal.append({ type: "background", ...(await lateChanges(agent, snapshot, since, until)) });
  }
  for (const { call, started } of [...conversation.open.values()]) {
    if (started?.repeatable) await recoverChild(agent, call.id, call.input.resume);
    else if (started) await settle(agent, started);
  }
  for (const [call, { resume }] of conversation.work.background) await recoverChild(agent, call, resume);
}

/** Settles what a call's sub-agent was doing at a crash, so that its changes are known without running it again. */
async function recoverChild(
  parent: Pick<Agent, "role" | "journal" | "spawn">,
  call: string,
  resume: unknown,
): Promise<void> {
  const id = typeof resume === "string" && parent.journal.state.ledger.children.has(resume) ? resume : call;
  if (!fs.existsSync(childDir(parent.journal, id))) return;
  const role = { purpose: "delegate" as const, depth: parent.role.depth + 1 };
  await withChild(parent, { id, call, label: "", role }, recover);
}

async function settle(agent: Agent, { call, write, writes, snapshot, at }: EntryOf<"start">): Promise<void> {
  const planned = writes ?? (write ? [write] : []);
  const made: FileChange[] = [];
  // Someone has written these since, so the call may have overwritten them first.
  const overtaken: FileChange[] = [];
  let untouched = 0;
  for (const change of planned) {
    const now = await agent.workspace.snapshots.current(change.path);
    if (now?.blob === change.after?.blob) made.push({ ...change, after: now });
    else if (sameVersion(now, change.before)) untouched++;
    else overtaken.push({ ...change, unsure: true });
  }
  if (planned.length > 0 && made.length === planned.length) return recordWritten(agent, call, made);
  if (planned.length > 0 && untouched === planned.length) return;

  const { ledger, conversation } = agent.journal.state;
  const isTracked = snapshot !== undefined || conversation.open.get(call)?.call.name === "bash";
  const late = isTracked ? await lateChanges(agent, snapshot, at, ledger.diedAt) : { changes: [] };
  const meanwhile = agent.workspace.recorded().filter((recorded) => recorded.at > at);
  const found = meanwhile.length > 0 ? withoutOthers(late, meanwhile) : late;
  const named = [...made, ...overtaken];
  const changes = [...named, ...found.changes.filter((change) => !named.some(({ path }) => path === change.path))];
  const names = changes.flatMap((change) => (change.ignored ? [] : change.path));
  recordResult(agent, call, {
    ...found,
    text: UNKNOWN + (names.length > 0 ? ` Files that differ since it began: ${names.join(", ")}.` : ""),
    summary: "outcome unknown",
    isError: true,
    unknown: true,
    command: planned.length > 0 ? undefined : { exit: null },
    changes,
  });
}

async function recordWritten(agent: Agent, call: string, changes: FileChange[]): Promise<void> {
  const seenFiles: { path: string; hash: string }[] = [];
  for (const { path: name, after } of changes) {
    if (after)
      seenFiles.push({
        path: path.resolve(agent.journal.options.workspace, name),
        hash: sha256(await agent.workspace.snapshots.content(after)),
      });
  }
  const names = changes.map((change) => change.path).join(", ");
  const text = `The agent stopped during this call, but ${names} holds exactly the new content: the write was made.`;
  recordResult(agent, call, { text, summary: "written", seenFiles, changes });
}
