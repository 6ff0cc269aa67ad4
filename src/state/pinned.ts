import type { Correction, Entry, EntryOf, Summary } from "../core/entries.ts";
import { type Call, extractCalls, extractText } from "../core/messages.ts";
import type { Note } from "../core/outcome.ts";

/** Some text, and the entry that holds the original. */
export interface CitedText {
  seq: number;
  text: string;
}

export interface CommandRecord extends CitedText {
  status: "verified" | "failed" | "unverified";
}

/** What the runtime keeps across compaction by itself, so that no summary can lose it or bend it. */
export interface Pinned {
  /** All that the user said, in order: prompts, what came with them, and answers to questions. */
  userMessages: CitedText[];
  /** The last thing said on each topic. An empty digest means that it was withdrawn. */
  notices: Map<string, CitedText & { digest: string }>;
  skills: Map<string, CitedText>;
  /** The last thing that the model said in plan mode, which is what the user goes ahead with. */
  proposal?: CitedText;
  isPlanning: boolean;
  notes: Note[];
  /** How each command last ended, the latest last. */
  commands: Map<string, CommandRecord>;
  /** How many have been dropped from `commands` to keep it small. */
  forgottenCommands: number;
  corrections: (Correction & { seq: number })[];
  summaries: Summary[];
}

/** The digest of this notice is the user's goal. */
export const GOAL_TOPIC = "goal";

/** Of each status, so that many passing commands cannot push out one that did not. */
const MAX_COMMANDS = 100;

export function emptyPinned(): Pinned {
  return {
    userMessages: [],
    notices: new Map(),
    skills: new Map(),
    isPlanning: false,
    notes: [],
    commands: new Map(),
    forgottenCommands: 0,
    corrections: [],
    summaries: [],
  };
}

/** `call` is the one that an `outcome` entry answers. */
export function foldPinned(pinned: Pinned, entry: Entry, call: Call | undefined): void {
  const { seq } = entry;
  switch (entry.type) {
    case "prompt":
      for (const text of [entry.text, extractText(entry.attachments ?? [])])
        if (text) pinned.userMessages.push({ seq, text });
      break;
    case "options":
      pinned.isPlanning = entry.options.mode === "plan";
      break;
    case "reply":
      if (pinned.isPlanning && extractCalls(entry.blocks).length === 0)
        pinned.proposal = { seq, text: extractText(entry.blocks) };
      break;
    case "notice": {
      const { topic, text, whole, digest } = entry;
      // A change is of no use once the text that it changes has left the context.
      const from = (whole && pinned.notices.get(topic)?.seq) || seq;
      if (digest !== undefined) pinned.notices.set(topic, { seq: from, text: whole ?? text, digest });
      const ended = entry.command && findJobsCommand(pinned, entry.command.ofJob);
      if (ended) noteCommand(pinned, ended, seq, entry.command?.exit ?? null);
      break;
    }
    case "outcome":
      if (call) foldOutcome(pinned, entry, call);
      break;
    case "verdict":
      if (entry.goal) pinned.notices.delete(GOAL_TOPIC);
      break;
    case "check":
      noteCommand(pinned, entry.command, seq, entry.exit);
      break;
    case "summary":
      pinned.notes.push(...(entry.notes ?? []));
      break;
    case "compaction":
      pinned.summaries = entry.cut?.summaries ?? pinned.summaries;
      break;
  }
}

const findJobsCommand = ({ commands }: Pinned, id: unknown): string | undefined =>
  [...commands].find(([, record]) => ` ${record.text}`.endsWith(` job ${id}`))?.[0];

function foldOutcome(pinned: Pinned, outcome: EntryOf<"outcome">, { name, input }: Call): void {
  const { seq, text } = outcome;
  if (outcome.note) pinned.notes.push(outcome.note);
  if (outcome.skill) pinned.skills.set(outcome.skill, { seq, text });
  if (name === "ask_user" && !outcome.isError)
    pinned.userMessages.push({ seq, text: `(Asked: ${input.question}) ${text}` });
  const started = name === "job" && findJobsCommand(pinned, input.id);
  const { command } = outcome;
  // A line is only as good as its parts.
  const exit = command?.failedPart ? command.failedPart.exit : (command?.exit ?? null);
  if (started && command?.exit != null) noteCommand(pinned, started, seq, exit);
  if (name === "bash" && command) noteCommand(pinned, String(input.command ?? input.cmd), seq, exit, outcome.summary);
}

function noteCommand(
  pinned: Pinned,
  command: string,
  seq: number,
  exit: number | null,
  how = exit === null ? "stopped" : `exit ${exit}`,
): void {
  const { commands } = pinned;
  const status = exit === null ? "unverified" : exit === 0 ? "verified" : "failed";
  commands.delete(command);
  commands.set(command, { seq, status, text: how });
  const alike = [...commands].filter(([, record]) => record.status === status);
  if (alike.length > MAX_COMMANDS && alike[0] && commands.delete(alike[0][0])) pinned.forgottenCommands++;
}
