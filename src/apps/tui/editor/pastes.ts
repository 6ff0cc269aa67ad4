import type { Part } from "../../../core/messages.ts";
import { plural } from "../../../lib/text/format.ts";

const PLACEHOLDER = /\[(?:Pasted|Attached) #\d+: \d+ \w+\]/g;
const MAX_LINES = 10;
const MAX_LENGTH = 1000;

export interface Pastes {
  /** A placeholder for a big paste; a small one as it is. */
  fold(text: string): string;
  /** Puts each paste in the place of its placeholder. */
  expand(text: string): string;
  /** The same for text that will come back to the editor, so the placeholders of attachments stay. */
  unfold(text: string): string;
  /** A placeholder that stands for attachments, each of one or more parts, and for no text. */
  hold(attachments: Part[][]): string;
  /** The attachments whose placeholders are still in the text. */
  held(text: string): Part[];
}

export function createPastes(): Pastes {
  const folded = new Map<string, string>();
  const attached = new Map<string, Part[]>();
  return {
    hold(attachments) {
      const placeholder = `[Attached #${folded.size + 1}: ${plural(attachments.length, "item")}]`;
      folded.set(placeholder, "");
      attached.set(placeholder, attachments.flat());
      return placeholder;
    },
    unfold: (text) => text.replace(PLACEHOLDER, (placeholder) => folded.get(placeholder) || placeholder),
    held: (text) => (text.match(PLACEHOLDER) ?? []).flatMap((placeholder) => attached.get(placeholder) ?? []),
    fold(text) {
      const lines = text.trimEnd().split("\n").length;
      if (lines <= MAX_LINES && text.length <= MAX_LENGTH) return text;
      const size = lines > 1 ? plural(lines, "line") : plural(text.length, "character");
      const placeholder = `[Pasted #${folded.size + 1}: ${size}]`;
      folded.set(placeholder, text);
      return placeholder;
    },
    expand: (text) => text.replace(PLACEHOLDER, (placeholder) => folded.get(placeholder) ?? placeholder),
  };
}

export function placeholderAround(text: string, at: number): { from: number; to: number } | undefined {
  const spans = [...text.matchAll(PLACEHOLDER)].map(({ 0: match, index }) => ({
    from: index,
    to: index + match.length,
  }));
  return spans.find(({ from, to }) => from <= at && at < to);
}

/** Every second part is a placeholder. */
export const splitAtPlaceholders = (text: string): string[] => text.split(new RegExp(`(${PLACEHOLDER.source})`));

export const markPlaceholders = (text: string, mark: (placeholder: string) => string): string =>
  text.replace(PLACEHOLDER, (placeholder) => mark(placeholder));
