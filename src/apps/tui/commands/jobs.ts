import type { BackgroundJob } from "../../../core/session.ts";
import { plural } from "../../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import type { Choice } from "../dialog/dialog.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import { lastLines } from "../transcript/calls.ts";
import type { Command, CommandContext } from "./command.ts";

const OUTPUT_ROWS = 40;

interface Picked {
  /** A job's number, or a sub-agent's call. */
  id: number | string;
  stops?: boolean;
}

const describeState = ({ running, exit }: BackgroundJob): string =>
  exit === undefined
    ? "running"
    : exit === null
      ? "stopped"
      : `exit ${exit}${running ? ", left something running" : ""}`;

const toChoice = (job: BackgroundJob): Choice<Picked> => ({
  label: `${job.id}  ${job.command}`,
  detail: describeState(job),
  value: { id: job.id },
});

function describeJob(job: BackgroundJob, width: number): string[] {
  const { lines } = lastLines(job.recentOutput, OUTPUT_ROWS, width);
  const title = `${style.bold(`Job ${job.id}`)} ${escapeControls(job.command)} ${style.dim(`· ${describeState(job)}`)}`;
  return [...wrap(title, width), ...(lines.length ? lines : [style.dim("  No output")])];
}

/** For the status line. Empty when none runs. */
export function describeRunning(all: BackgroundJob[]): string {
  const { length } = all.filter(({ running }) => running);
  return length ? plural(length, "job") : "";
}

export const jobs: Command = {
  name: "jobs",
  description: "Show or stop what runs in the background",
  async run({ ask, host, session, note, show }) {
    const listChoices = (): Choice<Picked>[] => [
      ...session.jobs().map(toChoice),
      ...host
        .listBackgroundAgents()
        .map(({ id, kind, task }) => ({ label: `${kind}: ${oneLine(task, 200)}`, detail: "sub-agent", value: { id } })),
    ];
    const { length } = listChoices();
    if (!length) return note("accent", "No command has been started in the background.");
    const newestRunning = session.jobs().findLastIndex(({ running }) => running);
    const picked = await ask<Picked>({
      title: "Background jobs",
      initial: newestRunning < 0 ? length - 1 : newestRunning,
      live: true,
      get choices() {
        return listChoices();
      },
      enter: "output",
      escape: "close",
      shortcuts: [{ key: "x", label: "stop", press: (selected) => selected && { ...selected, stops: true } }],
    });
    const agent = host.listBackgroundAgents().find(({ id }) => id === picked?.id);
    if (agent && !picked?.stops) return show((width) => wrap(escapeControls(`${agent.kind}: ${agent.task}`), width));
    if (agent) {
      await host.stopBackgroundAgent(agent.id);
      return note("success", `Stopped the sub-agent ${agent.kind}.`);
    }
    const job = session.jobs().find(({ id }) => id === picked?.id);
    if (!job) return;
    if (!picked?.stops) return show((width) => describeJob(job, width));
    if (!job.running) return note("accent", `Job ${job.id} has already ended.`);
    await session.stopJob(job.id);
    note("success", `Stopped job ${job.id}.`);
  },
};

/** For what needs a new sandbox, which ends the jobs in the old one. */
export const mayRestartJobs = (context: CommandContext): Promise<boolean> =>
  askAboutJobs(context, "This needs a new sandbox. Stop these jobs, and start them again there?");

export const mayLeaveJobs = (context: CommandContext): Promise<boolean> =>
  askAboutJobs(context, "These jobs end with this session. Go on?");

async function askAboutJobs({ session, ask }: CommandContext, title: string): Promise<boolean> {
  const running = session.jobs().filter((job) => job.running);
  if (running.length === 0) return true;
  const agreed = await ask({
    title,
    body: (width) => running.flatMap(({ command }) => wrap(escapeControls(command), width)),
    choices: [
      { hotkey: "y", label: "Yes", value: true },
      { hotkey: "n", label: "No, change nothing", value: false },
    ],
    initial: 1,
    guarded: true,
  });
  return agreed === true;
}
