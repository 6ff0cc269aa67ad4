// What the model is told of its background jobs without asking.

import { oneLine } from "../../lib/text/strings.ts";
import { LOST_JOBS } from "../../state/conversation.ts";
import { addNotice, updateNotice } from "../../state/notices.ts";
import { describeFailure } from "../../tools/shell/bash.ts";
import { LEFT_RUNNING } from "../../tools/shell/job.ts";
import type { Agent } from "../agent.ts";

/** Jobs end with the process that started them, as at a pause. */
export function reportLostJobs(agent: Pick<Agent, "journal" | "redact" | "workspace">): void {
  const jobs = agent.workspace.shell.jobs();
  const known = new Set(jobs.map(({ id }) => id));
  const lost = [...agent.journal.state.conversation.jobs].filter(([id]) => !known.has(id));
  if (lost.length === 0) return;
  const how = agent.journal.options.keepJobs ? "are out of your reach, and may have ended" : "have ended";
  const running = new Map(jobs.flatMap(({ id, command, running }) => (running ? [[agent.redact(command), id]] : [])));
  const again = (command: string): string =>
    running.has(command) ? ` (runs again already, as job ${running.get(command)})` : "";
  const lines = lost.map(([id, command]) => `\n- job ${id}: ${oneLine(command, 500)}${again(command)}`).join("");
  const text = `The agent was stopped and started again, so these background jobs ${how}. Start any that you still need again, with bash and background:${lines}`;
  addNotice(agent, LOST_JOBS, text, lost.map(([id]) => id).join());
}

/** A rewind takes a job's start out of the conversation, and the model would start a second server. */
export function reportRewoundJobs(agent: Pick<Agent, "journal" | "redact" | "workspace">): void {
  const lines = agent.workspace.shell
    .jobs()
    .filter(({ id, exit }) => exit === undefined && !agent.journal.state.conversation.jobs.has(id))
    .map(({ id, command }) => `\n- job ${id}: ${oneLine(command, 200)}`);
  if (lines.length > 0) addNotice(agent, "rewound-jobs", `These background jobs are running already:${lines.join("")}`);
}

/** Or the model could agree to stop checking, and be asked again a minute later. */
export function reportLoops(agent: Pick<Agent, "journal" | "redact" | "loops">): void {
  // In the middle of other work, a loop's prompt could be taken for a new task.
  if (agent.journal.state.conversation.stepsSincePrompt > 0) return;
  const lines = agent.loops().map(({ id, every, text }) => `\n- ${id}, every ${every}: ${oneLine(text, 200)}`);
  const how = "When the user says so, or one has served its purpose, end it with job, its id and stop";
  const text = lines.length > 0 ? `The user's /loop sends these again and again. ${how}:${lines.join("")}` : "";
  updateNotice(agent, "repeated-prompts", text, "No /loop runs any more.");
}

/** Otherwise the model would have to keep looking, or would take a server that has crashed for running. */
export function reportEndedJobs(agent: Pick<Agent, "journal" | "redact" | "workspace">): void {
  for (const { id, exit, running, readParts } of agent.workspace.shell.jobs()) {
    const command = agent.journal.state.conversation.jobs.get(id);
    if (command === undefined || typeof exit !== "number") continue;
    const { failedPart, test } = readParts() ?? {};
    const hidden = failedPart ? ` ${describeFailure(failedPart)}` : "";
    const text = `Job ${id} (\`${oneLine(command, 100)}\`) has ended with exit code ${exit}.${hidden}${running ? ` ${LEFT_RUNNING}.` : ""} job gives its output.`;
    const safeTest = test && { ...test, command: agent.redact(test.command) };
    addNotice(agent, LOST_JOBS, text, String(id), { exit, test: safeTest, ofJob: id });
  }
}
