import fs from "node:fs";
import path from "node:path";
import { UsageError } from "../core/errors.ts";
import type { SessionSummary } from "../core/session.ts";
import { attempt } from "../lib/files.ts";
import { oneLine } from "../lib/text/strings.ts";
import { journalFile } from "./journal.ts";
import { isLocked } from "./lock.ts";
import { type IndexKind, statSession, withIndex } from "./session-index.ts";
import { listSessions, readSession } from "./sessions.ts";

/** What a journal says of its session. `summary.status` holds only while no process has it open. */
interface Outline {
  summary: Omit<SessionSummary, "id" | "updated_at">;
  statusWhileOpen: "idle" | "running";
  addedDirs: string[];
}

const OUTLINES: IndexKind<Outline> = { name: "sessions", version: 3, derive: readOutline };

const BLANK = { title: "", cwd: "", workspace: "", model: "", steps: 0, cost_usd: null };

function readOutline(dir: string): Outline {
  const { entries: all, state } = readSession(dir);
  const entries = all.filter(({ seq }) => seq >= (state.ledger.clearedAt ?? 0));
  const { options, ending, steps, cost, unpriced, clock, addedDirs } = state.ledger;
  const first = entries.find((entry) => entry.type === "prompt") ?? entries.find((entry) => entry.type === "shell");
  return {
    summary: {
      ...BLANK,
      name: entries.findLast((entry) => entry.type === "name")?.name,
      ...(options && { cwd: options.cwd, workspace: options.workspace, model: options.model }),
      branch: entries.findLast((entry) => entry.type === "end")?.branch,
      review: options?.review,
      title: first ? oneLine(first.type === "prompt" ? first.text : `!${first.command}`, 80) : "",
      status: ending?.status ?? (first?.type === "shell" ? "completed" : "crashed"),
      steps: steps.length,
      cost_usd: unpriced ? null : cost,
      created_at: new Date(entries[0]?.at ?? 0).toISOString(),
    },
    statusWhileOpen: clock === "stopped" ? "idle" : "running",
    addedDirs: [...addedDirs],
  };
}

/** Without an outline, the journal is damaged. */
function toSummary(id: string, writtenAt: number, isOpen: boolean, outline: Outline | undefined): SessionSummary {
  const updated_at = new Date(writtenAt).toISOString();
  if (!outline) return { id, ...BLANK, status: "damaged", created_at: updated_at, updated_at };
  return { id, ...outline.summary, status: isOpen ? outline.statusWhileOpen : outline.summary.status, updated_at };
}

export function summarise(dir: string): SessionSummary {
  const outline = attempt(() => readOutline(dir));
  return toSummary(path.basename(dir), statSession(dir)?.writtenAt ?? 0, isLocked(dir), outline);
}

/** Every stored session, the most recently written first. */
export function summariseAll(home: string): SessionSummary[] {
  return withIndex(home, OUTLINES, (lookup) =>
    listSessions(home).map((session) => {
      const outline = attempt(() => lookup(session));
      return toSummary(session.id, session.writtenAt, isLocked(session.dir), outline);
    }),
  );
}

/** The folders that stored sessions work in. Undefined if a damaged journal leaves that in doubt. */
export function listWorkedFolders(home: string): string[] | undefined {
  const outlines = attempt(() => withIndex(home, OUTLINES, (lookup) => listSessions(home).map(lookup)));
  return outlines?.flatMap(({ summary, addedDirs }) => [summary.workspace, ...addedDirs]);
}

/** The session last used in this workspace, other than a review's. */
export function latestSession(home: string, workspace: string): string {
  const latest = withIndex(home, OUTLINES, (lookup) =>
    listSessions(home).find((session) => {
      try {
        const { summary } = lookup(session);
        return summary.workspace === workspace && summary.title && !summary.review;
      } catch (error) {
        // Going on with an older session in its place would be a surprise, so say what is wrong with it.
        if (mentions(session.dir, workspace)) throw error;
        return false;
      }
    }),
  );
  if (latest) return latest.dir;
  throw new UsageError(`There is no session to continue in ${workspace}. Start one without --continue.`);
}

const mentions = (dir: string, workspace: string): boolean =>
  fs.readFileSync(journalFile(dir)).includes(`"workspace":${JSON.stringify(workspace)}`);
