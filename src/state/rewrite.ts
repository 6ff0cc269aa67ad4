import type { Correction, EntryOf } from "../core/entries.ts";
import type { AssistantMessage, CallResult, Part, UserMessage } from "../core/messages.ts";
import { abridge } from "../lib/text/fit.ts";
import { regexFor } from "../lib/text/strings.ts";
import type { Pinned } from "./pinned.ts";

export interface StoredResult extends CallResult {
  /** The entry that holds the original. */
  seq: number;
  summary?: string;
  /** The hash of the file that it shows. */
  seen?: string;
  /** The earlier result that this one only points to. */
  original?: StoredResult;
}

/** A message, with the entry that it came from. `topic` marks what the runtime said, as against the user. */
export type Turn = { seq: number } & (
  | (UserMessage & { topic?: string })
  | (Omit<AssistantMessage, "results"> & { results: Map<string, StoredResult> })
);

/** The topic of the message that stands for all that compaction has cut. */
export const CARRIED = "carried";

const REMOVED_IMAGE = "[An image was removed from the context. Read its file again if you need it.]";
/** Clearing anything shorter would free nothing. */
const WORTH_CLEARING = 160;

// Each of these gives new messages and leaves the old ones alone, since adapters cache by identity.

/** Signed thinking is bound to all that came before it, so every rewrite has to drop it. */
export function withoutThinking(turns: Turn[]): Turn[] {
  return turns.map((turn) =>
    turn.role === "user"
      ? turn
      : { ...turn, blocks: turn.blocks.filter(({ type }) => type === "text" || type === "call") },
  );
}

function withResults(turn: Turn, change: (result: StoredResult) => StoredResult): Turn {
  if (turn.role === "user") return turn;
  return { ...turn, results: new Map([...turn.results].map(([id, result]) => [id, change(result)])) };
}

/** Passes every string in a value through `change`. */
export const mapStrings = <Value>(value: Value, change: (text: string) => string): Value =>
  JSON.parse(JSON.stringify(value), (_, inner: unknown) => (typeof inner === "string" ? change(inner) : inner));

/** Passes each text of a message through `change`, with its entry: parts, replies, arguments and results. */
export function withTexts(turn: Turn, change: (text: string, seq: number) => string): Turn {
  const own = (text: string): string => change(text, turn.seq);
  if (turn.role === "user")
    return {
      ...turn,
      parts: turn.parts.map((part) => (part.type === "text" ? { ...part, text: own(part.text) } : part)),
    };
  const blocks = turn.blocks.map((block) => {
    if (block.type === "text") return { ...block, text: own(block.text) };
    // A retraction has to go on saying what it took back.
    return block.type === "call" && block.name !== "retract"
      ? { ...block, input: mapStrings(block.input, own) }
      : block;
  });
  return withResults({ ...turn, blocks }, ({ original, ...result }) => ({
    ...result,
    text: change(result.text, result.seq),
    original: original && { ...original, text: change(original.text, original.seq) },
  }));
}

export const countImages = (turns: readonly Turn[]): number =>
  turns.flatMap((turn) =>
    turn.role === "user"
      ? turn.parts.filter(({ type }) => type === "image")
      : [...turn.results.values()].flatMap(({ images = [] }) => images),
  ).length;

/** The oldest go, and the newest `keep` stay. */
export function withoutImages(turns: Turn[], keep = 0): Turn[] {
  let surplus = countImages(turns) - keep;
  const plain = (part: Part): Part =>
    part.type === "image" && surplus-- > 0 ? { type: "text", text: REMOVED_IMAGE } : part;
  return withoutThinking(turns).map((turn) =>
    turn.role === "user"
      ? { ...turn, parts: turn.parts.map(plain) }
      : withResults(turn, ({ images = [], ...result }) => {
          const kept = images.filter(() => surplus-- <= 0);
          const text = kept.length < images.length ? `${result.text}\n${REMOVED_IMAGE}` : result.text;
          return { ...result, text, ...(kept.length > 0 && { images: kept }) };
        }),
  );
}

export function applyCompaction(
  turns: Turn[],
  { clearBefore, cut, most }: Pick<EntryOf<"compaction">, "clearBefore" | "cut" | "most">,
  pinned: Pinned,
): Turn[] {
  // A skill and a person's answer are instructions, not observations.
  const spared = new Set([...pinned.skills.values(), ...pinned.userMessages].map(({ seq }) => seq));
  const clear = (result: StoredResult): StoredResult => {
    const { seq, text, images, summary, isError } = result;
    if (spared.has(seq) || (text.length < WORTH_CLEARING && !images?.length)) return result;
    const how = (summary ?? (isError ? "an error" : "done")).slice(0, 60).toWellFormed();
    return { seq, isError, text: `[Cleared to save room (${how}). history "#${seq}" has it.]` };
  };
  const kept = withoutThinking(turns.filter(({ seq }) => seq >= (cut?.before ?? 0)));
  const standAlone = ({ original, ...result }: StoredResult): StoredResult =>
    original && original.seq < clearBefore ? { ...result, text: original.text } : { ...result, original };
  const cleared = kept.map((turn) => {
    if (turn.seq < clearBefore) return withResults(turn, clear);
    const whole = withResults(turn, standAlone);
    return most === undefined ? whole : withTexts(whole, (text, seq) => abridge(text, most, `history "#${seq}"`));
  });
  return cut
    ? [{ seq: 0, role: "user", topic: CARRIED, parts: cut.head.map((text) => ({ type: "text", text })) }, ...cleared]
    : cleared;
}

/** Matches a claim in any letter case and however its lines are broken, but not as the start of a longer word. */
export function claimPattern(claim: string): RegExp {
  const words = claim
    .trim()
    .replace(/[.!]+$/, "")
    .split(/\s+/);
  const escaped = words.map(regexFor).join("\\s+");
  return new RegExp(`${/^\w/.test(escaped) ? "\\b" : ""}${escaped}${/\w$/.test(escaped) ? "\\b" : ""}`, "gi");
}

/** Text that has been corrected before stays as it is, even when the correction quotes the claim. */
export function applyCorrection(text: string, { claim, correction }: Correction): string {
  const mark = `[retracted; instead: ${correction}]`;
  return text
    .split(mark)
    .map((piece) => piece.replace(claimPattern(claim), () => mark))
    .join(mark);
}

/** Only the user can take back what the user said, in a prompt or in a file of instructions. */
export function applyRetraction(turns: Turn[], retraction: Correction, pinned: Pinned): Turn[] {
  const users = new Set(retraction.by === "user" ? [] : pinned.userMessages.map(({ seq }) => seq));
  const mend = (text: string, seq: number): string => (users.has(seq) ? text : applyCorrection(text, retraction));
  return withoutThinking(turns).map((turn) => {
    if (turn.role === "assistant" || retraction.by === "user") return withTexts(turn, mend);
    if (isUsers(turn.topic)) return turn;
    // The carried message opens with the user's words, and the rest is in a part of its own.
    const [first] = turn.parts;
    return withTexts(turn, (text, seq) =>
      turn.topic === CARRIED && first?.type === "text" && text === first.text ? text : mend(text, seq),
    );
  });
}

export const isUsers = (topic: string | undefined): boolean => topic === undefined || topic.startsWith("instructions:");

export function retractPinned(pinned: Pinned, retraction: EntryOf<"retract">): void {
  const mend = <Item extends { text: string }>(item: Item): Item => ({
    ...item,
    text: applyCorrection(item.text, retraction),
  });
  pinned.notes = pinned.notes.map(mend);
  pinned.summaries = pinned.summaries.map(mend);
  pinned.commands = new Map(
    [...pinned.commands].map(([command, record]) => [applyCorrection(command, retraction), record]),
  );
  pinned.proposal &&= mend(pinned.proposal);
  pinned.corrections.push(retraction);
  for (const [name, skill] of pinned.skills) pinned.skills.set(name, mend(skill));
  if (retraction.by !== "user") return;
  pinned.userMessages = pinned.userMessages.map(mend);
  for (const [topic, told] of pinned.notices) pinned.notices.set(topic, mend(told));
}
