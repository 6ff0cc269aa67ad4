// Finds the errors that the model's edits have brought into their files.

import type { FileWrite } from "../../core/tool.ts";
import { realPath, shownPath } from "../../lib/paths.ts";
import { plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { waitFor } from "../../workspace/commands/command.ts";
import { decodeFile } from "../../workspace/files/encoding.ts";
import type { Client, Problem } from "./client.ts";
import type { LanguageServers, Server } from "./servers.ts";
import { readSource } from "./sources.ts";

const MAX_LISTED = 10;
const MAX_MESSAGE = 300;

/** An error, with the text of its line, which still tells it apart after the lines have moved. */
export interface SourceError extends Problem {
  source: string;
}

/** A file that was edited, and that the model has yet to hear about. */
interface Edited {
  server: Server;
  /** Its text when the model last knew its errors. Absent for a new file. */
  before?: string;
  baseline?: SourceError[];
  /** `writes` is how many had been noted when its check began. A later one, to any file, may have mended it. */
  checked?: { text: string; errors: SourceError[]; writes: number };
  isQueued: boolean;
}

/** The lines to tell the model about one file. */
interface News {
  fixes: string[];
  errors: string[];
}

export interface ErrorReporter {
  /** Takes note of a call's writes. Says whether a server will check any of them. */
  note(writes: FileWrite[]): boolean;
  /** Waits a moment for the servers, and gives all the news that there is. */
  report(cwd: string, signal: AbortSignal, waitMs: number): Promise<string[]>;
  /** Waits for the checks that are still under way too, each only once, and gives nothing but new errors. */
  reportLate(cwd: string, signal: AbortSignal, waitMs: number): Promise<string[]>;
  hasUnchecked(): boolean;
}

/** The errors of `now` that `old` does not account for. Those on an unchanged line are paired off first. */
export function findNewErrors(old: SourceError[], now: SourceError[]): SourceError[] {
  // A message may cite another place by its line, as in "redeclared at a.go:4:6".
  const byMessage = ({ message }: SourceError): string => message.replace(/:\d+(:\d+)?/g, "");
  const byLine = (error: SourceError): string => `${error.source}\n${byMessage(error)}`;
  const [unpairedOld, unpairedNow] = [subtract(old, now, byLine), subtract(now, old, byLine)];
  return subtract(unpairedNow, unpairedOld, byMessage);
}

function subtract(errors: SourceError[], others: SourceError[], toKey: (error: SourceError) => string): SourceError[] {
  const counts = new Map<string, number>();
  for (const key of others.map(toKey)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return errors.filter((error) => {
    const count = counts.get(toKey(error)) ?? 0;
    counts.set(toKey(error), count - 1);
    return count <= 0;
  });
}

async function listErrors(client: Client, file: string, text: string): Promise<SourceError[]> {
  await client.open(file, text);
  const lines = text.split("\n");
  const errors = await client.listErrors(file);
  return errors.map((error) => ({ ...error, source: lines[error.line]?.trim() ?? "" })).sort((a, b) => a.line - b.line);
}

export function createErrorReporter(servers: LanguageServers): ErrorReporter {
  const edited = new Map<string, Edited>();
  /** By file, the errors that the model was told of and that were still there at the last look. */
  const told = new Map<string, SourceError[]>();
  /** The checks that are under way, by server. */
  const busy = new Map<Server, Set<Promise<void>>>();
  const awaited = new WeakSet<Promise<void>>();
  let writeCount = 0;
  const isCurrent = (file: string, checked: Edited["checked"]): boolean =>
    checked !== undefined &&
    checked.text === readSource(file) &&
    (checked.writes === writeCount || !checked.errors.length);

  /** The old texts go in together, so that a change to several files is compared with the project as it was. */
  async function check(client: Client, files: [string, Edited][]): Promise<void> {
    const unmeasured = files.filter(([, { baseline }]) => !baseline);
    for (const [file, { before }] of unmeasured) if (before !== undefined) await client.open(file, before);
    for (const [file, entry] of unmeasured)
      entry.baseline = entry.before === undefined ? [] : await listErrors(client, file, entry.before);
    const writes = writeCount;
    await client.update([]);
    for (const [file, entry] of files) {
      const text = readSource(file);
      if (text === undefined) edited.delete(file);
      else entry.checked = { text, errors: await listErrors(client, file, text), writes };
    }
  }

  function startCheck(server: Server, files: [string, Edited][]): Promise<void> {
    const checks = busy.get(server) ?? new Set();
    for (const [, entry] of files) Object.assign(entry, { isQueued: true, checked: undefined });
    const done: Promise<void> = server
      .run((client) => check(client, files))
      // The user is warned of a server that fails. The edit itself stands.
      .catch(() => files.forEach(([file]) => void edited.delete(file)))
      .finally(() => {
        checks.delete(done);
        for (const [, entry] of files) entry.isQueued = false;
      });
    busy.set(server, checks.add(done));
    return done;
  }

  /** Gives the checks that are worth waiting for: not those behind one that has already outlasted its step. */
  function startChecks(): Promise<void>[] {
    const due = [...edited].filter(([file, { isQueued, checked }]) => !isQueued && !isCurrent(file, checked));
    return [...new Set(due.map(([, { server }]) => server))].flatMap((server) => {
      const isBehind = Boolean(busy.get(server)?.size);
      const done = startCheck(
        server,
        due.filter(([, entry]) => entry.server === server),
      );
      return isBehind ? [] : [done];
    });
  }

  /** A file that changed again during its check needs another. */
  async function finishChecks(): Promise<void> {
    const underWay = [...busy.values()].flatMap((checks) => [...checks]);
    const fresh = underWay.filter((check) => !awaited.has(check));
    for (const check of fresh) awaited.add(check);
    await Promise.all(fresh);
    await Promise.all(startChecks());
  }

  const takeAllNews = (cwd: string): News[] =>
    [...edited].flatMap(([file, entry]) => takeNews(file, entry, shownPath(realPath(cwd), file)) ?? []);

  function takeNews(file: string, { baseline = [], checked, isQueued }: Edited, shown: string): News | undefined {
    if (isQueued || !checked || !isCurrent(file, checked)) return undefined;
    edited.delete(file);
    const [fresh, earlier] = [findNewErrors(baseline, checked.errors), told.get(file) ?? []];
    const fixed = findNewErrors(checked.errors, earlier);
    told.set(file, [...earlier.filter((error) => !fixed.includes(error)), ...fresh]);
    const count = fixed.length < earlier.length ? `${fixed.length} of the ${earlier.length} errors` : "the errors";
    return {
      fixes: fixed.length > 0 ? [`[Fixed ${count} reported in ${shown}.]`] : [],
      errors: describeErrors(fresh, shown),
    };
  }

  return {
    note(writes) {
      writeCount += writes.length;
      for (const { path, before } of writes) {
        const file = realPath(path);
        const server = edited.has(file) ? undefined : servers.find(file);
        if (server) edited.set(file, { server, before: before && decodeFile(before)?.text, isQueued: false });
      }
      return writes.some(({ path }) => edited.has(realPath(path)));
    },
    async report(cwd, signal, waitMs) {
      if (edited.size === 0) return [];
      await waitFor(Promise.all(startChecks()), waitMs, signal);
      return takeAllNews(cwd).flatMap(({ fixes, errors }) => [...fixes, ...errors]);
    },
    async reportLate(cwd, signal, waitMs) {
      if (edited.size === 0) return [];
      await waitFor(finishChecks(), waitMs, signal);
      return takeAllNews(cwd).flatMap(({ errors }) => errors);
    },
    hasUnchecked: () => edited.size > 0,
  };
}

function describeErrors(errors: SourceError[], shown: string): string[] {
  if (errors.length === 0) return [];
  const listed = errors
    .slice(0, MAX_LISTED)
    .map(({ line, character, message }) => `${shown}:${line + 1}:${character + 1}: ${oneLine(message, MAX_MESSAGE)}`);
  const rest = errors.length > MAX_LISTED ? `; the first ${MAX_LISTED}` : "";
  return [`[${plural(errors.length, "new error")} since your edit${rest}:]`, ...listed];
}
