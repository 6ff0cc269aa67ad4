import type { Retry } from "../../../core/entries.ts";
import type { PlanStep } from "../../../core/plan.ts";
import type { BackgroundJob, Event } from "../../../core/session.ts";
import { oneLine } from "../../../lib/text/strings.ts";
import { describeServer, describeTrial } from "../../../runtime/receipt.ts";
import { REPORT } from "../../../state/work.ts";
import { GUTTER, indent, type Tone } from "../lines.ts";
import { describeCheck, describeResult, describeShell } from "./calls.ts";
import {
  describeChildChanges,
  describeCompaction,
  describeEnding,
  describeNote,
  describePrompt,
  describeReport,
  describeRestored,
} from "./messages.ts";
import { describePlan, describeRecalled } from "./plan.ts";
import { createReplyPrinter, type StreamingReply } from "./reply.ts";
import { BACKGROUND, type RunningItem, trackRunning, USER_TASK, withJob } from "./running.ts";
import { createScrollback, type Printout } from "./scrollback.ts";

const FIRST_EPHEMERAL_PORT = 32_768;

/** What is still changing, and so belongs in the live region. */
export interface Activity extends StreamingReply {
  tasks: RunningItem[];
  plan: PlanStep[];
  /** `at` is when the request will be made again. */
  retry: (Retry & { message: string; at: number }) | undefined;
  isCompacting: boolean;
  isExpanded: boolean;
}

/** Turns a session's events into lines that are printed once, and into the activity below them. */
export interface Transcript {
  handle(event: Event): void;
  activity(): Activity;
  note(tone: Tone, text: string): void;
  /** Prints styled lines as a block. They are given the room beside the gutter. */
  show(render: (width: number) => string[]): void;
  /** The model's turn was interrupted, though the run goes on. */
  endTurn(): void;
  /** A `!` command has no event until it ends. */
  beginShell(command: string): void;
  /** Shows more of what is running, or else prints the last folded block in full. */
  expand(): void;
}

const PAUSED = "The sub-agents in the background are paused, and go on with your next message.";
const GOING_ON = "Interrupted. The sub-agents in the background go on, until you press Esc again.";

/** What an event adds to the scrollback. Replies are not here, since they are printed as they stream. */
function describe(event: Event, tasks: ReadonlyMap<string, RunningItem>, plan: PlanStep[], width: number): Printout {
  switch (event.type) {
    case "prompt":
      return describePrompt(event, width);
    case "outcome":
      return describeResult(tasks.get(event.call) ?? { name: "call", target: "" }, event, width);
    case "check":
      return describeCheck(event, width);
    case "trial": {
      const text = describeTrial(event);
      return { lines: text ? describeNote(event.passed ? "success" : "danger", text.slice(2), width) : [] };
    }
    case "server":
      // Tests and build daemons take such ports by the dozen, and the same number works outside.
      if (event.port >= FIRST_EPHEMERAL_PORT && event.url.endsWith(`:${event.port}`)) return { lines: [] };
      return { lines: describeNote("accent", describeServer(event), width) };
    case "shell":
      return describeShell(event, width);
    case "verdict":
      if (event.goal === "met") return { lines: describeNote("success", "A second model finds the goal met.", width) };
      return { lines: event.problem ? describeNote("warning", firstLine(event.problem), width) : [] };
    case "plan":
      return { lines: describePlan(event, plan, width) };
    case "notice": {
      const ended = event.topic.startsWith(REPORT) && tasks.get(event.topic.slice(REPORT.length));
      if (ended) return describeReport(ended.target, event.text, width);
      return { lines: event.recalled ? describeRecalled(event.recalled, width) : [] };
    }
    case "child":
      return describeChildChanges(event, width);
    case "compaction":
      return { lines: describeCompaction(event, width) };
    case "undo":
      return { lines: describeRestored(event, width) };
    case "rewind":
      if (event.clears) return { lines: describeNote("success", "New conversation", width) };
      return {
        lines: describeNote("success", "Rewound. The model no longer sees that prompt or what followed.", width),
      };
    case "warning":
      return { lines: describeNote("warning", event.text, width) };
    case "end": {
      const isPaused = [...tasks.values()].some(({ name }) => name === BACKGROUND);
      return { lines: [...describeEnding(event, width), ...(isPaused ? describeNote("accent", PAUSED, width) : [])] };
    }
    default:
      return { lines: [] };
  }
}

const firstLine = (text: string): string => oneLine(text.trim().split("\n", 1).join(""), 200);

export function createTranscript(
  print: (lines: string[]) => void,
  width: () => number,
  jobs: () => BackgroundJob[] = () => [],
): Transcript {
  const scrollback = createScrollback(print);
  const reply = createReplyPrinter(scrollback, width);
  const tasks = new Map<string, RunningItem>();
  let retry: Activity["retry"];
  let plan: PlanStep[] = [];
  let isCompacting = false;
  let isExpanded = false;
  let isTurnOver = false;
  const listTasks = (): RunningItem[] => [...tasks.values()].map((task) => withJob(task, jobs));

  function followReply(event: Event): void {
    if (event.type === "fault" && event.retry) {
      reply.discard();
      retry = { ...event.retry, message: event.message, at: event.at + event.retry.waitMs };
      return;
    }
    if (event.type === "delta") reply.push(event);
    else if (event.type === "reply") reply.end(event.blocks);
    else if (event.type === "fault") reply.breakOff();
    else if (event.type === "end") reply.end();
    else return;
    retry = undefined;
  }

  return {
    handle(event) {
      followReply(event);
      const printout = describe(event, tasks, plan, width());
      // No model will say what a report holds, and the user has been told of the interrupt.
      if (isTurnOver && event.type === "notice" && printout.whole) scrollback.add({ lines: printout.whole(width()) });
      else if (!isTurnOver || event.type !== "end" || event.status !== "interrupted" || tasks.size > 0)
        scrollback.add(printout);
      if (event.type === "prompt" || event.type === "end") isTurnOver = false;
      if (event.type === "plan") plan = event.steps;
      else if (event.type === "rewind" || (event.type === "prompt" && plan.every(({ status }) => status === "done")))
        plan = [];
      // No reply brings a winning candidate's answer.
      if (event.type === "outcome" && event.concludes && "answer" in event.concludes)
        reply.end([{ type: "text", text: event.concludes.answer }]);
      trackRunning(tasks, event);
      if (["compacting", "compaction", "begin", "end"].includes(event.type)) isCompacting = event.type === "compacting";
      if (event.type === "outcome" || event.type === "end") isExpanded = false;
    },
    activity: () => ({ ...reply.unsettled(), tasks: listTasks(), plan, retry, isCompacting, isExpanded }),
    note: (tone, text) => scrollback.add({ lines: describeNote(tone, text, width()) }),
    show: (render) => scrollback.add({ lines: indent(render(width() - GUTTER)) }),
    endTurn() {
      reply.end();
      [retry, isCompacting, isTurnOver] = [undefined, false, true];
      scrollback.add({ lines: describeNote("warning", GOING_ON, width()) });
    },
    beginShell(command) {
      tasks.set(USER_TASK, { name: "$", target: command, startedAt: Date.now() });
    },
    expand() {
      const isLive = reply.unsettled().thinking || listTasks().some((task) => task.output);
      if (isLive) isExpanded = !isExpanded;
      else scrollback.expand(width());
    },
  };
}
