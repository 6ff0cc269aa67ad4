import type { Summary } from "../core/entries.ts";
import { fairShare, fitItems, type Item } from "../lib/text/fit.ts";
import { oneLine } from "../lib/text/strings.ts";
import type { CitedText, CommandRecord, Pinned } from "../state/pinned.ts";
import { isUsers } from "../state/rewrite.ts";
import { reference } from "./transcript.ts";

/** What the head is made from, beside what the folds carry. */
export interface Facts {
  summaries: Summary[];
  notes: string;
  /** As a checklist. */
  plan: string;
  changed: string[];
  /** The latest last. */
  read: string[];
}

interface Section {
  title: string;
  items: Item[];
  /** Its claim on the room, against the other sections'. */
  weight: number;
  /** The most that it may take, however much room there is. */
  most: number;
  /** Below this an item is dropped rather than cut further. */
  least: number;
  pick(items: Item[], count: number): Item[];
  /** The user's own words, which only the user can retract. */
  users?: boolean;
}

/** Topics on which the last word still holds after the messages around it are gone. */
const TERMS = /^(skills|servers|mode|limits|strategy|verify|schema|date|directory|start-hook|package:.*)$/;

const first = (items: Item[], count: number): Item[] => items.slice(0, count);
const last = (items: Item[], count: number): Item[] => items.slice(-count);

/** The goal and the latest words, then short ones before long: a standing rule is short, and a pasted log is not. */
function essential(items: Item[], count: number): Item[] {
  const worth = (item: Item, at: number): number =>
    at === 0 ? 3 : at === items.length - 1 ? 2 : Number(item.text.length < 300);
  const ranked = items
    .map((item, at) => ({ item, at, worth: worth(item, at) }))
    .sort((a, b) => b.worth - a.worth || b.at - a.at);
  const kept = new Set(ranked.slice(0, count).map(({ item }) => item));
  return items.filter((item) => kept.has(item));
}

const OPENING =
  "<runtime>\nEarlier steps were removed to save room. What follows stands for them, and history finds or fetches any of them by its #number.";

/**
 * The message that stands for everything before entry `before`, within `bytes`, in two parts: the user's own words,
 * then the rest. Each section has a cap and says what it left out.
 */
export function buildHead(pinned: Pinned, facts: Facts, before: number, bytes: number): string[] {
  const sections = splitSections(pinned, facts, before).filter(({ items }) => items.length > 0);
  const wanted = ({ items, most }: Section): number =>
    Math.min(
      most,
      items.reduce((sum, { text }) => sum + Buffer.byteLength(text) + 1, 0),
    );
  // A section of weight three stands in the queue three times.
  const claims = sections.flatMap((section) => Array<number>(section.weight).fill(wanted(section) / section.weight));
  const titles = sections.reduce((sum, { title }) => sum + title.length + 6, OPENING.length);
  const share = fairShare(claims, bytes - titles);
  const render = (section: Section): string => {
    const room = Math.max(section.least, Math.min(section.most, share * section.weight));
    return `## ${section.title}\n${fitItems(section.items, room, section.least, section.pick)}`;
  };
  return [
    [OPENING, ...sections.filter(({ users }) => users).map(render)].join("\n\n"),
    [...sections.filter(({ users }) => !users).map(render), "</runtime>"].join("\n\n"),
  ];
}

function splitSections(pinned: Pinned, { summaries, notes, plan, changed, read }: Facts, before: number): Section[] {
  const gone = (sources: Iterable<CitedText>, label = (_: CitedText): string => ""): Item[] =>
    [...sources]
      .filter(({ seq }) => seq < before)
      .map((source) => ({ text: label(source) + untagged(source.text), where: reference(source.seq) }));
  const told = (wanted: (topic: string) => boolean): Item[] =>
    gone([...pinned.notices].flatMap(([topic, said]) => (said.digest && wanted(topic) ? [said] : [])));
  const lines = (texts: string[], where: string): Item[] => texts.map((text) => ({ text, where }));
  const spans = summaries.map(({ level, from, to, text }) => `### ${level}, #${from} to #${to}\n${text}`);
  const corrections = pinned.corrections.map(({ seq, correction }) => ({ seq, text: correction }));
  return [
    {
      title: "What the user said, word for word. Where two conflict, the later holds",
      users: true,
      items: gone(pinned.userMessages, ({ seq }) => `#${seq}: `),
      weight: 6,
      most: 60_000,
      least: 400,
      pick: essential,
    },
    {
      title: "The project's instructions",
      users: true,
      items: told(isUsers),
      weight: 5,
      most: 80_000,
      least: 300,
      pick: first,
    },
    {
      title: "Still in force",
      items: told((topic) => TERMS.test(topic)),
      weight: 2,
      most: 20_000,
      least: 150,
      pick: last,
    },
    { title: "Loaded skills", items: gone(pinned.skills.values()), weight: 3, most: 50_000, least: 300, pick: last },
    {
      title: "Your last answer in plan mode",
      items: gone(pinned.proposal ? [pinned.proposal] : []),
      weight: 3,
      most: 20_000,
      least: 300,
      pick: first,
    },
    {
      title: "The plan",
      items: lines(plan ? plan.split("\n") : [], "history"),
      weight: 3,
      most: 12_000,
      least: 100,
      pick: last,
    },
    {
      title: "Notes",
      items: lines(notes ? [notes] : [], "NOTES.md"),
      weight: 3,
      most: 20_000,
      least: 300,
      pick: first,
    },
    { title: "Corrections", items: gone(corrections, () => "- "), weight: 1, most: 4000, least: 150, pick: last },
    {
      title: "Summaries, which may be wrong",
      items: lines(spans, "history"),
      weight: 5,
      most: 40_000,
      least: 200,
      pick: last,
    },
    { title: "Files changed", items: lines(changed, "git status"), weight: 1, most: 4000, least: 150, pick: first },
    {
      title: "Files lately read. Read one again before relying on it",
      items: lines(read, "history"),
      weight: 1,
      most: 1500,
      least: 150,
      pick: last,
    },
    { title: titleCommands(pinned), items: listCommands(pinned), weight: 2, most: 2500, least: 220, pick: first },
  ];
}

const untagged = (text: string): string => text.replace(/^<runtime>\n([\s\S]*)\n<\/runtime>$/, "$1");

function titleCommands({ forgottenCommands }: Pinned): string {
  const older = forgottenCommands ? ` (${forgottenCommands} older ones are only in history)` : "";
  return `How commands really ended, whatever a summary says${older}`;
}

/** What did not pass comes first, since it is what a summary is likeliest to gloss over. */
function listCommands({ commands }: Pinned): Item[] {
  const order: CommandRecord["status"][] = ["unverified", "failed", "verified"];
  return [...commands]
    .sort(([, a], [, b]) => order.indexOf(a.status) - order.indexOf(b.status) || b.seq - a.seq)
    .map(([command, { status, text, seq }]) => ({
      text: `- ${status} (${text}) #${seq}: ${oneLine(command, 140)}`,
      where: reference(seq),
    }));
}
