import { type Call, extractCalls, unwrapCall } from "../../../core/messages.ts";
import type { BackgroundJob, Event } from "../../../core/session.ts";
import { oneLine } from "../../../lib/text/strings.ts";
import { REPORT } from "../../../state/work.ts";

/** A call, a check or a `!` command that has not finished. */
export interface RunningItem {
  name: string;
  target: string;
  /** The name of the call whose script made this one. */
  parent?: string;
  /** Absent while it waits for its turn or for an approval. */
  startedAt?: number;
  /** The end of what it has written so far. */
  output?: string;
  /** Why it will not run. */
  refusal?: string;
}

/** The id under which checks and `!` commands report their output. */
export const USER_TASK = "user";

/** A sub-agent that works on after its call has ended. */
export const BACKGROUND = "background";

const OUTPUT_KEPT = 20_000;

/** Until the gate has named a call's target, its first text argument is the best guess. */
const guessTarget = ({ input }: Call): string =>
  oneLine(Object.values(input).find((value) => typeof value === "string") ?? "", 200);

/** A call that waits for a job has only its number, and reports no output until it ends. */
export function withJob(task: RunningItem, jobs: () => BackgroundJob[]): RunningItem {
  const job = task.name === "job" ? jobs().find(({ id }) => String(id) === task.target) : undefined;
  return job ? { ...task, target: `${job.id}: ${job.command}`, output: job.recentOutput } : task;
}

/** Keeps `tasks`, which are by call id, in step with an event. */
export function trackRunning(tasks: Map<string, RunningItem>, event: Event): void {
  const task = "call" in event && typeof event.call === "string" ? tasks.get(event.call) : undefined;
  const track = (call: Call, parent?: string): void =>
    void tasks.set(call.id, { name: call.name, target: guessTarget(call), parent });
  switch (event.type) {
    case "reply":
      for (const call of extractCalls(event.blocks)) track(unwrapCall(call));
      break;
    case "task":
      track(event.call);
      break;
    case "inner":
      track(event.call, tasks.get(event.parent)?.name);
      break;
    case "checking":
      tasks.set(USER_TASK, { name: "check", target: event.command, startedAt: Date.now() });
      break;
    case "hook":
      if (event.running)
        tasks.set(event.id, {
          name: `${event.event} hook`,
          target: event.message ?? event.command,
          startedAt: Date.now(),
        });
      else tasks.delete(event.id);
      break;
    case "decision":
      if (task) task.target = event.target || task.target;
      if (task && event.verdict === "refuse") task.refusal = event.why;
      break;
    case "start":
      if (task) task.startedAt = event.at;
      break;
    case "progress":
      if (task) task.output = ((task.output ?? "") + event.text).slice(-OUTPUT_KEPT);
      break;
    case "outcome":
      if (task && event.background) task.name = BACKGROUND;
      else tasks.delete(event.call);
      break;
    case "notice":
      if (event.topic.startsWith(REPORT)) tasks.delete(event.topic.slice(REPORT.length));
      break;
    case "check":
    case "shell":
      tasks.delete(USER_TASK);
      break;
    case "begin":
    case "end":
      tasks.delete(USER_TASK);
      for (const each of tasks.values())
        if (each.name === BACKGROUND) each.startedAt = event.type === "begin" ? event.at : undefined;
      break;
    case "rewind":
      tasks.clear();
      break;
  }
}
