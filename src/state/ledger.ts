import type { Changes, FileChange } from "../core/changes.ts";
import type { Entry, EntryOf } from "../core/entries.ts";
import { inputTokens, type Usage } from "../core/model.ts";
import type { Options } from "../core/options.ts";
import type { RunOutcome } from "../core/result.ts";

/** What a session has spent, been granted and done to files. A rewind takes none of it back. */
export interface Ledger {
  options?: Options;
  prefix?: EntryOf<"prefix">;
  /** The seq of each reply; a step is one reply. */
  steps: number[];
  usage: Usage;
  cost: number;
  /** Some usage had no price, so `cost` is too low. */
  unpriced: boolean;
  elapsedMs: number;
  clock: "stopped" | "running" | "waiting";
  lastAt: number;
  /** Rules that a person granted for this session. */
  grants: string[];
  /** The file of the `/command` that the user began this turn with, or has typed since. */
  commandFile?: string;
  /** The files of all the `/commands` that the user has typed. */
  usedCommands: Set<string>;
  /** The hash of each file with a secret's name that holds none. */
  generated: Map<string, string>;
  /** Every folder that has counted as workspace beside the workspace itself. */
  addedDirs: string[];
  changes: ({ seq: number; at: number; files: FileChange[] } & Omit<Changes, "changes">)[];
  /** The snapshot from which changes have yet to be recorded, and when the work that made them began and ended. */
  unrecorded?: { snapshot: string; since: number; until?: number };
  lastPrompt?: EntryOf<"prompt">;
  /** The entries of the prompts whose changes an undo may still mean, the latest last. */
  undoable: number[];
  /** An undo since the last prompt, if nothing has changed after it. `first` is where its first try began. */
  lastUndo?: EntryOf<"undo"> & { first: number };
  /** An undo that began and has not been recorded. */
  undoing?: EntryOf<"undoing">;
  /** The `end` of the last run that completed. What came before it has been accepted. */
  completedAt: number;
  /** Since when requests have failed, and when the next is due. */
  outage?: { since: number; retryAt: number };
  /** The rules that each open question offers, by its id. */
  offered: Map<string, string[]>;
  ending?: RunOutcome;
  /** When the work that last began was first cut short, by a crash or a failure. 0 if the time is not known. */
  diedAt?: number;
  /** The spans of entries that rewinds have dropped from the conversation. */
  rewound: { from: number; to: number }[];
  /** Where `/clear` last emptied the conversation and kept the session. */
  clearedAt?: number;
  /** The windows that models turned out to have, by name. */
  windows: Map<string, number>;
  /** How far each sub-agent's journal has been counted in. */
  children: Map<string, number>;
}

export const noUsage = (): Usage => ({ input: 0, output: 0, cache_read: 0, cache_write: 0 });

export const totalTokens = (usage: Usage): number => inputTokens(usage) + usage.output;

export function emptyLedger(): Ledger {
  return {
    steps: [],
    usage: noUsage(),
    cost: 0,
    unpriced: false,
    elapsedMs: 0,
    clock: "stopped",
    lastAt: 0,
    grants: [],
    offered: new Map(),
    usedCommands: new Set(),
    generated: new Map(),
    addedDirs: [],
    changes: [],
    undoable: [],
    completedAt: 0,
    rewound: [],
    windows: new Map(),
    children: new Map(),
  };
}

export function foldLedger(ledger: Ledger, entry: Entry): void {
  tick(ledger, entry);
  foldChanges(ledger, entry);
  if ("usage" in entry && entry.usage) spend(ledger, entry.usage, entry.cost ?? null);
  switch (entry.type) {
    case "options":
      foldOptions(ledger, entry.options);
      break;
    case "prefix":
      ledger.prefix = entry;
      break;
    case "prompt":
      if (entry.commandFile || !entry.steer) ledger.commandFile = entry.commandFile;
      if (entry.commandFile) ledger.usedCommands.add(entry.commandFile);
      if (entry.steer) break;
      ledger.lastPrompt = entry;
      ledger.outage = undefined;
      break;
    case "fault":
      if (entry.retry)
        ledger.outage = { since: ledger.outage?.since ?? entry.at, retryAt: entry.at + entry.retry.waitMs };
      else ledger.outage = undefined;
      break;
    case "grant":
      ledger.grants.push(...(entry.rules ?? []));
      for (const { path, hash } of entry.generated ?? []) ledger.generated.set(path, hash);
      break;
    case "reply":
      ledger.steps.push(entry.seq);
      ledger.outage = undefined;
      break;
    case "summary":
    case "aside":
      ledger.outage = undefined;
      break;
    case "child":
      if (entry.step) ledger.steps.push(entry.seq);
      ledger.children.set(entry.child, entry.upTo);
      break;
    case "window":
      ledger.windows.set(entry.model, entry.tokens);
      break;
    case "rewind":
      ledger.rewound.push({ from: entry.to, to: entry.seq });
      if (entry.clears) ledger.clearedAt = entry.seq;
      break;
    case "pending":
      ledger.offered.set(entry.pending.id, entry.pending.rules);
      break;
    case "answer": {
      const lasts = entry.answer.kind === "allow" && entry.answer.scope !== "once";
      if (lasts) ledger.grants.push(...(ledger.offered.get(entry.call) ?? []));
      ledger.offered.delete(entry.call);
      break;
    }
    case "import":
      forgetWorkspace(ledger);
      break;
    case "crash":
      ledger.diedAt ??= entry.diedAt ?? 0;
      break;
    case "start":
    case "tracking":
      ledger.diedAt = undefined;
      break;
    case "begin":
      ledger.ending = undefined;
      break;
    case "end":
      // A lasting grant comes only from a person who is present, and so in the run that asked.
      ledger.offered.clear();
      ledger.ending = { status: entry.status, reason: entry.reason, error: entry.error };
      if (entry.status === "completed") ledger.completedAt = entry.seq;
      if (entry.status === "failed") ledger.diedAt ??= entry.at;
      break;
  }
}

/** Keeps up what undo needs. */
function foldChanges(ledger: Ledger, entry: Entry): void {
  const { lastUndo } = ledger;
  const { changes: files = [], git, uncovered } = entry as Changes;
  if (files.length > 0 || git?.length || (uncovered?.length && entry.type !== "undo")) {
    ledger.changes.push({
      seq: entry.seq,
      at: entry.at,
      files,
      git,
      uncovered: entry.type === "undo" ? undefined : uncovered,
    });
    ledger.lastUndo = undefined;
  }
  switch (entry.type) {
    case "prompt":
      if (entry.steer) break;
      ledger.undoable.push(entry.seq);
      ledger.lastUndo = undefined;
      break;
    case "tracking":
      ledger.unrecorded = { snapshot: entry.snapshot, since: entry.at };
      break;
    case "outcome":
      if (entry.unrecorded)
        ledger.unrecorded = { snapshot: entry.unrecorded, since: entry.at - (entry.ms ?? 0), until: entry.at };
      break;
    case "check":
    case "background":
      ledger.unrecorded = undefined;
      break;
    case "undoing":
      ledger.undoing = entry;
      break;
    case "undo":
      ledger.undoing = undefined;
      ledger.lastUndo = { ...entry, first: lastUndo?.to === entry.to ? lastUndo.first : entry.seq };
      break;
    case "rewind":
      // Files that went back with the conversation are no longer anything to undo, and nor is their going back.
      if (lastUndo && lastUndo.to <= entry.to) ledger.undoable = ledger.undoable.filter((seq) => seq < lastUndo.to);
      ledger.lastUndo = undefined;
      break;
  }
}

function foldOptions(ledger: Ledger, options: Options): void {
  const old = ledger.options;
  // Recorded paths and granted rules are relative to the workspace that they were made in.
  if (old && options.movedFrom === old.workspace) Object.assign(ledger, { grants: [], generated: new Map() });
  else if (options.workspace !== old?.workspace) forgetWorkspace(ledger);
  if (options.contextWindow !== old?.contextWindow || options.baseUrl !== old?.baseUrl) ledger.windows.clear();
  ledger.addedDirs = [...new Set([...ledger.addedDirs, ...(options.addedDirs ?? [])])];
  ledger.options = options;
}

function forgetWorkspace(ledger: Ledger): void {
  const open = { commandFile: undefined, lastUndo: undefined, undoing: undefined, unrecorded: undefined };
  Object.assign(ledger, open, { options: undefined, grants: [], generated: new Map(), addedDirs: [], changes: [] });
}

function spend(ledger: Ledger, usage: Usage, cost: number | null): void {
  for (const kind of ["input", "output", "cache_read", "cache_write"] as const) ledger.usage[kind] += usage[kind];
  ledger.cost += cost ?? 0;
  ledger.unpriced ||= cost === null;
}

/** Counts the time between entries while the loop works: not while it waits for a person, or lies dead. */
function tick(ledger: Ledger, entry: Entry): void {
  const { type, at } = entry;
  const broken = type === "crash" || type === "import";
  const until = entry.type === "crash" ? (entry.diedAt ?? 0) : broken ? 0 : at;
  if (ledger.clock === "running") ledger.elapsedMs += Math.max(0, until - ledger.lastAt);
  ledger.lastAt = at;
  if (broken || type === "end") ledger.clock = "stopped";
  else if (type === "begin" || (type === "answer" && ledger.clock === "waiting")) ledger.clock = "running";
  else if (type === "pending") ledger.clock = "waiting";
}

export function elapsedMs(ledger: Ledger): number {
  return ledger.elapsedMs + (ledger.clock === "running" ? Math.max(0, Date.now() - ledger.lastAt) : 0);
}
