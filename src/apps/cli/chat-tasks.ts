// The terminal session's tasks and reviews. Only listing them is loaded before the user asks for more.

import fs from "node:fs";
import type { Entry } from "../../core/entries.ts";
import type { Environment } from "../../core/environment.ts";
import type { Flags } from "../../core/options.ts";
import { attempt, followLines } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { journalFile } from "../../state/journal.ts";
import { isLocked } from "../../state/lock.ts";
import { sessionDir } from "../../state/sessions.ts";
import { listTaskIds, readTask, taskDir } from "../../state/tasks.ts";
import { summariseTask, type TaskSummary } from "../../tasks/status.ts";
import { repositoryAt } from "../../workspace/root.ts";
import type { Tasks } from "../tui/host.ts";

export interface TaskDefaults {
  workspace: string;
  /** Those of the open session. */
  flags: Flags;
}

/** It is asked every second, so a task's journal is read only when something about it has changed. */
function createLister(agentHome: string): (workspace: string) => TaskSummary[] {
  const known = new Map<string, { stamp: string; summary: TaskSummary }>();
  const repositories = new Map<string, string | undefined>();

  function summarise(id: string): TaskSummary[] {
    const [own, session] = [taskDir(agentHome, id), sessionDir(agentHome, id)];
    const times = [own, journalFile(session)].map((file) => fs.statSync(file, { throwIfNoEntry: false }));
    const locks = [own, session].map((dir) => attempt(() => isLocked(dir)));
    const stamp = JSON.stringify([times.map((stats) => [stats?.mtimeMs, stats?.size]), locks]);
    const last = known.get(id);
    if (last?.stamp === stamp) return [last.summary];
    const task = readTask(agentHome, id);
    if (!task) return [];
    const summary = summariseTask(agentHome, task);
    known.set(id, { stamp, summary });
    return [summary];
  }

  function findRepository(id: string): string | undefined {
    if (!repositories.get(id))
      repositories.set(
        id,
        attempt(() => readTask(agentHome, id)?.repository),
      );
    return repositories.get(id);
  }

  return (workspace) => {
    const ids = listTaskIds(agentHome);
    const common = ids.length > 0 && repositoryAt(workspace)?.commonDir;
    if (!common) return [];
    const repository = realPath(common);
    return ids
      .filter((id) => findRepository(id) === repository)
      .flatMap((id) => attempt(() => summarise(id)) ?? [])
      .sort((a, b) => a.created_at.localeCompare(b.created_at));
  };
}

/** The work goes on with nobody there, so the session's mode, and a strategy that waits for approval, stay behind. */
const forBackground = ({ mode: _, unattended: __, keepJobs: ___, strategy, ...flags }: Flags): Flags => ({
  ...flags,
  strategy: strategy === "plan" ? undefined : strategy,
});

export function openTasks(place: () => TaskDefaults, environment: Environment): Tasks {
  const { agentHome } = environment;
  const list = createLister(agentHome);
  const load = (): Promise<typeof import("../../tasks/tasks.ts")> => import("../../tasks/tasks.ts");
  return {
    list: () => list(place().workspace),
    async start(prompt) {
      const { task, warnings } = await (await import("../../tasks/start.ts")).startTask(
        { prompt, flags: forBackground(place().flags) },
        environment,
      );
      return { id: task.id, base: task.base, warnings };
    },
    send: async (id, prompt) => void (await (await load()).sendToTask(id, prompt, {}, environment)),
    stop: async (id) => (await load()).stopTask(id, agentHome),
    diff: async (id) => (await load()).diffTask(id, environment),
    drop: async (id, force) => void (await (await load()).dropTask(id, force, environment)),
    draftMessage: async (id) => (await import("../../tasks/merge-message.ts")).draftMessage(id, environment),
    merge: async (request) =>
      (await import("../../tasks/merge.ts")).mergeTask({ ...request, workspace: place().workspace }, environment),
    follow(id) {
      const readLines = followLines(journalFile(sessionDir(agentHome, id)));
      return () => readLines().flatMap((line) => attempt((): Entry => JSON.parse(line)) ?? []);
    },
    async review(request) {
      const { reviewChange, summariseReview } = await import("../../tasks/review/review.ts");
      const review = await reviewChange({ ...request, flags: forBackground(place().flags) }, environment);
      return { ...review, summary: summariseReview(review) };
    },
  };
}
