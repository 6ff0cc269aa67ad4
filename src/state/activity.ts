// Sessions that share a checkout see each other's changes in their snapshots. So each says, in a file of its own,
// when it is changing files and what it knows of which, and reads the others' to tell whose a change is.
// These files are scratch: losing them costs certainty about changes that are being made just then, and no more.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { FileChange } from "../core/changes.ts";
import { attempt } from "../lib/files.ts";
import { isInside } from "../lib/paths.ts";
import { findBirth } from "./lock.ts";

/** What is known beforehand of the files that some work will change. Paths are absolute. */
export interface Intent {
  /** Files, and folders with all in them. */
  writes: string[];
  /** Other names that a command holds, which it may be about to create. */
  mentions?: string[];
  /** It changes nothing but `writes`. */
  only?: boolean;
  usesGit?: boolean;
  /** It may move HEAD to another commit. */
  checksOut?: boolean;
  /** It may commit work of its own. */
  commits?: boolean;
  /** It is an undo, which may put back what another session had made. */
  restores?: boolean;
}

/** A stretch of time in which one session changes files. */
export interface Span extends Intent {
  id: number;
  since: number;
  until?: number;
  /** Once it is over, what it took for its own, or could not tell from its own. */
  changed?: { path: string; blob?: string; replaced?: string; unsure?: boolean }[];
}

export interface Activity {
  /** Says whether a run is under way. Gives the ids of the other sessions that are running in this checkout. */
  setRunning(running: boolean): string[];
  begin(intent: Intent): Span;
  end(span: Span, changes: FileChange[] | undefined): void;
  /** The other sessions' spans that were open at any time since then. */
  others(since: number): Span[];
  close(): void;
}

type Line = { roots: string[] } | { running: boolean } | { span: Span };

interface Peer {
  id: string;
  offset: number;
  roots: string[];
  running: boolean;
  spans: Map<number, Span>;
  /** When it was first seen to be dead. Its command may have outlived it by a moment. */
  diedAt?: number;
  /** When it was found dead. What it wrote with its own hands had ended by then. */
  foundDeadAt?: number;
}

const NAME = /^(\d+)-(\w+)-([^.]+)(\.\w+)?\.jsonl$/;
/** In a name, it stands where the process's birth would. */
const RETIRED = "retired";
const KEPT_MS = 24 * 60 * 60_000;
const LAST_BREATH_MS = 2500;

export function openActivity(agentHome: string, session: string, roots: string[]): Activity {
  const folder = path.join(agentHome, "activity");
  const peers = new Map<string, Peer>();
  const absolute = (name: string): string => path.resolve(roots[0] ?? "/", name);
  let own: string | undefined;
  let count = 0;

  function publish(line: Line): void {
    const lines = own ? [line] : [{ roots }, line];
    // A name is never used twice, since readers remember how far they have read under it.
    own ??= `${process.pid}-${findBirth(process.pid) ?? "unknown"}-${session}.${randomBytes(4).toString("hex")}.jsonl`;
    // The journal, which is written next, reports a disk that fails.
    const isWritten = attempt(() => {
      if (lines.length > 1) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      fs.appendFileSync(path.join(folder, own ?? ""), lines.map((each) => `\n${JSON.stringify(each)}\n`).join(""), {
        mode: 0o600,
      });
      return true;
    });
    if (!isWritten) retire();
  }

  /** Ends all of this file's spans, which would else stay open as long as the process lives. A rename needs no room. */
  function retire(): void {
    const [from, to] = [own ?? "", `${process.pid}-${RETIRED}${randomBytes(4).toString("hex")}-${session}.jsonl`];
    attempt(() => fs.renameSync(path.join(folder, from), path.join(folder, to)));
    own = undefined;
  }

  function refresh(): Peer[] {
    const names = (attempt(() => fs.readdirSync(folder)) ?? []).filter((name) => name !== own && NAME.test(name));
    for (const name of peers.keys()) if (!names.includes(name)) peers.delete(name);
    for (const name of names) {
      const [, pid, birth, id = ""] = NAME.exec(name) ?? [];
      const isNew = !peers.has(name);
      const peer: Peer = peers.get(name) ?? { id, offset: 0, roots: [], running: false, spans: new Map() };
      peers.set(name, peer);
      if (peer.diedAt !== undefined) continue;
      const file = path.join(folder, name);
      if (birth?.startsWith(RETIRED)) peer.diedAt = attempt(() => fs.statSync(file).ctimeMs) ?? 0;
      else if (findBirth(Number(pid)) !== birth)
        peer.diedAt = isNew ? (attempt(() => fs.statSync(file).mtimeMs) ?? 0) + LAST_BREATH_MS : Date.now();
      if (peer.diedAt !== undefined) peer.foundDeadAt = Math.min(peer.diedAt, Date.now() - 1);
      attempt(() => readOn(peer, file));
    }
    const overlaps = (root: string): boolean => roots.some((mine) => isInside(mine, root) || isInside(root, mine));
    return [...peers.values()].filter((peer) => peer.id !== session && peer.roots.some(overlaps));
  }

  return {
    setRunning(running) {
      publish({ running });
      return running ? refresh().flatMap((peer) => (peer.running && peer.diedAt === undefined ? peer.id : [])) : [];
    },
    begin(intent) {
      // A session that is dead already must not be taken for one that died during this work.
      if (!intent.only) refresh();
      const span = { ...intent, id: ++count, since: Date.now() };
      publish({ span });
      return span;
    },
    end(span, changes) {
      const changed = changes?.map(({ path: name, before, after, unsure }) => ({
        path: absolute(name),
        blob: after?.blob,
        replaced: before?.blob,
        unsure,
      }));
      publish({ span: { ...span, until: Date.now(), changed } });
    },
    others: (since) =>
      refresh().flatMap(({ spans, diedAt = Infinity, foundDeadAt = Infinity }) =>
        [...spans.values()].filter(({ only, until = only ? foundDeadAt : diedAt }) => until >= since),
      ),
    close() {
      if (!own) return;
      const sharers = refresh().filter((peer) => peer.diedAt === undefined);
      // A session that shares the checkout may have yet to read what happened while its command ran.
      const doomed = [...peers].flatMap(([name, peer]) => {
        const isShared = peer.roots.some((root) => roots.includes(root));
        return peer.diedAt !== undefined && ((isShared && sharers.length === 0) || Date.now() - peer.diedAt > KEPT_MS)
          ? name
          : [];
      });
      for (const name of sharers.length === 0 ? [...doomed, own] : doomed)
        attempt(() => fs.rmSync(path.join(folder, name)));
      retire();
    },
  };
}

/** Takes in the whole lines that a peer has added. */
function readOn(peer: Peer, file: string): void {
  const fd = fs.openSync(file, "r");
  const bytes = Buffer.alloc(Math.max(0, fs.fstatSync(fd).size - peer.offset));
  fs.readSync(fd, bytes, 0, bytes.length, peer.offset);
  fs.closeSync(fd);
  const whole = bytes.lastIndexOf("\n") + 1;
  peer.offset += whole;
  for (const text of bytes.toString("utf8", 0, whole).split("\n").filter(Boolean)) {
    const line: Line | undefined = attempt(() => JSON.parse(text));
    if (line && "span" in line) peer.spans.set(line.span.id, line.span);
    else Object.assign(peer, line);
  }
}

/** The kernel stamps files from a clock that runs a tick behind. */
const CLOCK_LAG_MS = 20;

/** Whose a change is that was seen during `mine`, given what other sessions were doing meanwhile. */
export function attributeChange(
  change: FileChange,
  file: string,
  mine: Intent & Pick<Span, "since">,
  others: Span[],
): "mine" | "theirs" | "unsure" {
  const rateClaim = ({ writes, mentions }: Intent): number =>
    writes.some((name) => isInside(name, file)) ? 2 : Number(!change.before && mentions?.includes(file) === true);
  const touchedAt = (): number => fs.lstatSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  const verdicts = others.flatMap((span): ("theirs" | "unsure")[] => {
    const recorded = span.changed?.find(({ path }) => path === file);
    const [theirs, ours] = [rateClaim(span), rateClaim(mine)];
    if (span.changed ? !recorded : span.only ? theirs === 0 : touchedAt() + CLOCK_LAG_MS < span.since) return [];
    if (recorded && !recorded.unsure) return [recorded.blob === change.after?.blob && ours < 2 ? "theirs" : "unsure"];
    // It changed once before their work began and again during it, so naming it no longer says who was last.
    const isChangedTwice = recorded && span.since > mine.since && recorded.replaced !== change.before?.blob;
    if (ours > theirs) return isChangedTwice && recorded.blob === change.after?.blob ? ["unsure"] : [];
    return [theirs > ours ? "theirs" : "unsure"];
  });
  if (verdicts.length === 0) return "mine";
  // A change that is theirs goes unrecorded here. They may have found the file already made or overwritten, by this session.
  const isOnRecord = others.some(
    ({ changed, restores }) =>
      !restores && changed?.some(({ path, replaced }) => path === file && replaced === change.before?.blob),
  );
  return verdicts.includes("theirs") && isOnRecord ? "theirs" : "unsure";
}
