import { type FileChange, type GitChange, sameVersion } from "../core/changes.ts";
import type { Ledger } from "./ledger.ts";

export interface NetChange extends FileChange {
  /** Someone else changed the file between two of the agent's changes. */
  interleaved: boolean;
}

/** What the agent's changes from entry `from` onward add up to, by path. */
export const netChanges = (ledger: Ledger, from = 0, afterCheckout = false): NetChange[] =>
  touchedFiles(ledger, from, afterCheckout).filter(({ before, after }) => !sameVersion(before, after));

/** The same, with the files whose changes cancel out. `afterCheckout` starts each at its last switch or pull. */
export function touchedFiles(ledger: Ledger, from: number, afterCheckout = false): NetChange[] {
  const byPath = new Map<string, NetChange>();
  for (const { files } of ledger.changes.filter(({ seq }) => seq >= from)) {
    for (const change of files) {
      if (afterCheckout && change.checkedOut) {
        byPath.delete(change.path);
        continue;
      }
      const earlier = byPath.get(change.path);
      const interleaved = earlier ? earlier.interleaved || !sameVersion(earlier.after, change.before) : false;
      byPath.set(change.path, {
        ...change,
        before: earlier ? earlier.before : change.before,
        interleaved,
        unsure: earlier?.unsure || change.unsure || change.unnamed,
      });
    }
  }
  return [...byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The files that the agent is known to have changed. */
export function changedFiles(ledger: Ledger, from = 0): string[] {
  const certain = new Set(
    ledger.changes.flatMap(({ files }) =>
      files.flatMap(({ path, unsure, ignored }) => (unsure || ignored ? [] : [path])),
    ),
  );
  return netChanges(ledger, from).flatMap(({ path }) => (certain.has(path) ? [path] : []));
}

/** The files that nothing but a pull, merge or switch has changed from entry `from` onward. */
export function checkedOutFiles(ledger: Ledger, from = 0): Set<string> {
  const changes = ledger.changes.flatMap(({ seq, files }) => (seq >= from ? files : []));
  const written = new Set(changes.flatMap(({ path, checkedOut }) => (checkedOut ? [] : path)));
  return new Set(changes.flatMap(({ path }) => (written.has(path) ? [] : path)));
}

/** What changed from entry `from` onward beyond files: git's state, oldest first, and what snapshots do not hold. */
export function otherChanges(ledger: Ledger, from = 0): { git: GitChange[]; uncovered: string[] } {
  const since = ledger.changes.filter(({ seq }) => seq >= from);
  return {
    git: since.flatMap(({ git = [] }) => git),
    uncovered: [...new Set(since.flatMap(({ uncovered = [] }) => uncovered))].sort(),
  };
}
