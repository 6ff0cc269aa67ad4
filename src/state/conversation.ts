import type { Entry, EntryOf } from "../core/entries.ts";
import { extractCalls, extractText, type Part, unwrapCall } from "../core/messages.ts";
import { inputTokens, type Stop } from "../core/model.ts";
import type { Outcome } from "../core/outcome.ts";
import { foldCalls, type OpenCall, type OpenCalls, openCall } from "./calls.ts";
import { type Evidence, emptyEvidence, foldEvidence } from "./evidence.ts";
import { emptyPinned, foldPinned, type Pinned } from "./pinned.ts";
import {
  applyCompaction,
  applyCorrection,
  applyRetraction,
  retractPinned,
  type StoredResult,
  type Turn,
  withoutImages,
  withoutThinking,
} from "./rewrite.ts";
import { emptyWork, foldWork, type Work } from "./work.ts";

export type Step = Extract<Turn, { role: "assistant" }>;

/** What the model has seen and where the exchange stands. A rewind folds it anew. */
export interface Conversation {
  messages: Turn[];
  pinned: Pinned;
  work: Work;
  open: OpenCalls;
  callIds: Set<string>;
  lastStop?: Stop;
  /** The provider's count for the prefix and the first `messages` messages, without the last one's results. */
  measured: { input: number; output: number; messages: number };
  /** Requests in a row that did not fit, and whether the context has been compacted since the last. */
  overflows: number;
  overflowing: boolean;
  /** Whether anything has left the context. */
  compacted: boolean;
  /** The text of the last reply without calls, joined across replies that were cut short. */
  answer: string;
  /** The model has answered and nothing has been said to it since. */
  answered: boolean;
  /** Replies in a row with nothing in them. */
  blanks: number;
  stepsSincePrompt: number;
  /** The latest steps that could make a loop, as they were before any compaction. */
  recent: Step[];
  evidence: Evidence;
  /** The answers sent back since the last prompt. */
  rejections: number;
  /** Replies in a row that only wrote a call out as text. */
  writtenCalls: number;
  /** The commands of the jobs that, for all the model knows, still run. */
  jobs: Map<number, string>;
  /** No candidate passed. */
  gaveUp?: boolean;
  output?: unknown;
  /** The hash of each file when the model last read or wrote it, the latest last. */
  seen: Map<string, string>;
  /** For those of them that it has read only in part, how many lines from the start it has read. */
  readUpTo: Map<string, number>;
  /** Content from outside has entered the context. */
  tainted: boolean;
}

const RECENT_STEPS = 20;

/** Topics of notices that the folds take note of. */
export const WRITTEN_CALL = "written-call";
export const LOST_JOBS = "lost-jobs";

export function emptyConversation(): Conversation {
  return {
    messages: [],
    pinned: emptyPinned(),
    work: emptyWork(),
    open: new Map(),
    callIds: new Set(),
    measured: { input: 0, output: 0, messages: 0 },
    overflows: 0,
    overflowing: false,
    compacted: false,
    answer: "",
    answered: false,
    blanks: 0,
    stepsSincePrompt: 0,
    recent: [],
    evidence: emptyEvidence(),
    rejections: 0,
    writtenCalls: 0,
    jobs: new Map(),
    seen: new Map(),
    readUpTo: new Map(),
    tainted: false,
  };
}

export function foldConversation(conversation: Conversation, entry: Entry): void {
  const answered = entry.type === "outcome" ? conversation.open.get(entry.call) : undefined;
  foldPinned(conversation.pinned, entry, answered?.call);
  foldEvidence(conversation.evidence, entry);
  foldCalls(conversation.open, entry);
  foldWork(conversation.work, entry);
  switch (entry.type) {
    case "prompt":
      say(conversation, entry.seq, undefined, entry.text, entry.attachments);
      Object.assign(conversation, { answer: "", lastStop: undefined, output: undefined, stepsSincePrompt: 0 });
      conversation.tainted ||= entry.outside === true;
      startAfresh(conversation);
      break;
    case "notice":
      say(conversation, entry.seq, entry.topic, entry.text);
      if (entry.topic === WRITTEN_CALL) conversation.writtenCalls++;
      if (entry.topic === LOST_JOBS)
        for (const id of entry.digest?.split(",") ?? []) conversation.jobs.delete(Number(id));
      break;
    case "shell":
      if (entry.job) conversation.jobs.set(entry.job, entry.command);
      break;
    case "reply":
      foldReply(conversation, entry);
      break;
    case "child":
      if (entry.step) conversation.stepsSincePrompt++;
      conversation.tainted ||= entry.outside === true;
      break;
    case "outcome":
      if (answered) foldOutcome(conversation, entry, answered);
      break;

    case "verdict":
      conversation.output = entry.output;
      if (entry.problem === undefined) break;
      say(conversation, entry.seq, "verdict", entry.problem);
      conversation.rejections++;
      conversation.recent = [];
      break;
    case "window":
      if (entry.overflow) Object.assign(conversation, { overflows: conversation.overflows + 1, overflowing: true });
      break;
    case "prefix":
      rewrite(conversation, withoutThinking(conversation.messages));
      break;
    case "strip":
      rewrite(
        conversation,
        entry.what === "thinking"
          ? withoutThinking(conversation.messages)
          : withoutImages(conversation.messages, entry.keep),
      );
      break;
    case "compaction":
      rewrite(conversation, applyCompaction(conversation.messages, entry, conversation.pinned));
      Object.assign(conversation, { compacted: true, overflowing: false });
      break;
    case "retract":
      rewrite(conversation, applyRetraction(conversation.messages, entry, conversation.pinned));
      retractPinned(conversation.pinned, entry);
      conversation.work.plan = conversation.work.plan.map((step) => ({
        ...step,
        title: applyCorrection(step.title, entry),
        ...(step.conclusion && { conclusion: applyCorrection(step.conclusion, entry) }),
      }));
      break;
    case "import":
      if (entry.isBranch) break;
      conversation.seen.clear();
      conversation.tainted = true;
      break;
    case "end":
      // Whoever resumes a run that gave up wants it to try again.
      if (entry.reason === "loop" || entry.status === "unverified" || entry.status === "failed")
        startAfresh(conversation);
      break;
  }
}

function startAfresh(conversation: Conversation): void {
  Object.assign(conversation, { rejections: 0, writtenCalls: 0, blanks: 0, overflows: 0, recent: [], gaveUp: false });
}

function say(
  conversation: Conversation,
  seq: number,
  topic: string | undefined,
  text: string,
  attachments: Part[] = [],
): void {
  conversation.messages.push({ seq, role: "user", topic, parts: [{ type: "text", text }, ...attachments] });
  conversation.answered = false;
}

function rewrite(conversation: Conversation, messages: Turn[]): void {
  conversation.messages = messages;
  conversation.measured = { input: 0, output: 0, messages: 0 };
}

function foldReply(conversation: Conversation, { seq, model, blocks, stop, usage }: EntryOf<"reply">): void {
  const calls = extractCalls(blocks);
  const text = extractText(blocks);
  const step: Step = { seq, role: "assistant", model, blocks, results: new Map() };
  conversation.messages.push(step);
  conversation.recent = [...conversation.recent.slice(1 - RECENT_STEPS), step];
  conversation.open = new Map(calls.map((call) => [call.id, openCall(unwrapCall(call))]));
  for (const { id } of calls) conversation.callIds.add(id);
  conversation.answer = calls.length
    ? ""
    : (conversation.lastStop === "cut" || conversation.lastStop === "full" ? conversation.answer : "") + text;
  conversation.answered = stop === "end" && conversation.answer.trim() !== "";
  conversation.blanks = calls.length || text.trim() || stop !== "end" ? 0 : conversation.blanks + 1;
  if (calls.length > 0) conversation.writtenCalls = 0;
  conversation.lastStop = stop;
  conversation.measured = { input: inputTokens(usage), output: usage.output, messages: conversation.messages.length };
  conversation.overflows = 0;
  conversation.stepsSincePrompt++;
}

export const lastStep = (conversation: Conversation): Step | undefined =>
  conversation.messages.findLast((turn) => turn.role === "assistant");

function foldOutcome(conversation: Conversation, outcome: EntryOf<"outcome">, { call, parent, own }: OpenCall): void {
  const { seq, call: id, text, images, isError, summary, seen } = outcome;
  if (own && !parent) foldTask(conversation, outcome);
  else if (!parent) {
    const result = {
      seq,
      text,
      images,
      isError,
      summary,
      seen: seen?.hash,
      original: resultAt(conversation, outcome.repeats),
    };
    // The two are one object, unless a rewrite came between the call and its result.
    for (const step of [lastStep(conversation), conversation.recent.at(-1)]) step?.results.set(id, result);
  }
  for (const file of outcome.seenFiles ?? (seen ? [seen] : [])) {
    notePage(conversation, file, outcome.page);
    conversation.seen.delete(file.path);
    conversation.seen.set(file.path, file.hash);
  }
  // The model knows of the files that its own patch removed.
  const removed = outcome.seenFiles && outcome.changes?.filter(({ after }) => !after).map(({ path }) => `/${path}`);
  for (const file of removed ? conversation.seen.keys() : [])
    if (removed?.some((end) => file.endsWith(end))) conversation.seen.delete(file);
  if (outcome.outside) conversation.tainted = true;
  const job = outcome.command?.job;
  if (call.name === "bash" && job) conversation.jobs.set(job, String(call.input.command ?? call.input.cmd));
  if (call.name === "job" && !job) conversation.jobs.delete(Number(call.input.id));
}

function resultAt({ messages }: Conversation, seq: number | undefined): StoredResult | undefined {
  if (seq === undefined) return undefined;
  return messages
    .flatMap((turn) => (turn.role === "assistant" ? [...turn.results.values()] : []))
    .find((result) => result.seq === seq);
}

/** The model made no call here, so it is told of the outcome in a message. */
function foldTask(conversation: Conversation, { seq, text, isError, concludes }: EntryOf<"outcome">): void {
  say(conversation, seq, "task", `<runtime>\n${text}\n</runtime>`);
  if (isError) Object.assign(conversation.work, { released: false, replans: conversation.work.replans + 1 });
  if (concludes && "answer" in concludes) Object.assign(conversation, { answer: concludes.answer, answered: true });
  else if (concludes) conversation.gaveUp = true;
}

function notePage(
  { seen, readUpTo }: Conversation,
  { path, hash }: NonNullable<Outcome["seen"]>,
  { from, to = Infinity }: NonNullable<Outcome["page"]> = { from: 1 },
): void {
  const earlier = seen.get(path) === hash ? (readUpTo.get(path) ?? Infinity) : 0;
  const upTo = from <= earlier + 1 ? Math.max(earlier, to) : earlier;
  if (upTo === Infinity) readUpTo.delete(path);
  else readUpTo.set(path, upTo);
}
