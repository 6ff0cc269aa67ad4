import type { CommandEnd } from "../core/outcome.ts";
import { sha256 } from "../lib/files.ts";
import type { Journal } from "./journal.ts";

/** A journal, with the means to keep secrets out of it. */
export interface Log {
  readonly journal: Journal;
  redact(text: string): string;
}

/** Adds the runtime's words to the conversation. */
export function addNotice(
  { journal, redact }: Log,
  topic: string,
  text: string,
  digest?: string,
  command?: CommandEnd,
): void {
  journal.append({ type: "notice", topic, text: tagged(redact(text)), digest, command });
}

const tagged = (text: string): string => `<runtime>\n${text}\n</runtime>`;

/** As `updateNotice`, but says only what `describeChange` gives, where that is much shorter. */
export function amendNotice(
  log: Log,
  topic: string,
  text: string,
  describeChange: (before: string, after: string) => string,
): boolean {
  const [told, digest] = [log.journal.state.conversation.pinned.notices.get(topic), sha256(text)];
  if (!told?.digest || told.digest === digest) return updateNotice(log, topic, text);
  const whole = tagged(log.redact(text));
  const change = tagged(describeChange(told.text, whole));
  if (change.length > whole.length / 2) return updateNotice(log, topic, text);
  log.journal.append({ type: "notice", topic, text: change, digest, whole });
  return true;
}

/**
 * Keeps the model up to date on a topic: says `text` unless that was the last thing said on it.
 * When there is no longer anything to say, `withdrawn` takes the last one back. Gives whether it spoke.
 */
export function updateNotice(log: Log, topic: string, text: string, withdrawn?: string): boolean {
  const digest = text && sha256(text);
  const words = text || withdrawn;
  if (digest === (log.journal.state.conversation.pinned.notices.get(topic)?.digest ?? "") || !words) return false;
  addNotice(log, topic, words, digest);
  return true;
}
