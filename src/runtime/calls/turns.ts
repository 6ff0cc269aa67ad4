// Agents that work side by side take turns at whatever may change files, so that each change has one author.
// A test or build would hold the others up for too long, so it gives up its turn while it runs.

import { sameVersion } from "../../core/changes.ts";
import type { Outcome } from "../../core/outcome.ts";
import { createQueues, unlessAborted } from "../../lib/async.ts";
import type { Ledger } from "../../state/ledger.ts";
import type { Workspace } from "../agent.ts";
import type { TrackedChanges } from "./tracking.ts";

export type Meanwhile = Ledger["changes"];

export interface Turn {
  /** Lets the others have turns during `work`, and gives what they recorded. */
  stepAside<Value>(work: () => Promise<Value>): Promise<[Value, Meanwhile]>;
  end(): void;
}

const OUTDATED = "[Another agent changed files while this ran, so it may not hold for them.]";

const inLine = createQueues<Workspace>();

/** The wait ends early if the signal aborts. */
export async function takeTurn(workspace: Workspace, signal: AbortSignal): Promise<Turn> {
  let release = (): void => {};
  async function queue(): Promise<void> {
    const own = new Promise<void>((resolve) => {
      release = resolve;
    });
    const reached = new Promise<void>((begin) => {
      void inLine(workspace, () => {
        begin();
        return own;
      });
    });
    await unlessAborted(reached, signal).catch(() => {});
  }

  await queue();
  return {
    async stepAside(work) {
      const known = workspace.recorded().length;
      release();
      const value = await work().finally(queue);
      return [value, workspace.recorded().slice(known)];
    },
    end: () => release(),
  };
}

/** Takes the others' work out of what two snapshots show, so that each file's changes still follow on from each other. */
export function withoutOthers({ changes, git, uncovered = [] }: TrackedChanges, meanwhile: Meanwhile): TrackedChanges {
  const theirs = meanwhile.flatMap(({ files }) => files);
  const first = new Map(theirs.toReversed().map((change) => [change.path, change]));
  const last = new Map(theirs.map((change) => [change.path, change]));
  // It wrote the file before they did, and no record has the version that it replaced.
  const lost = changes.filter(
    ({ path, before, ignored }) => !ignored && first.has(path) && !sameVersion(first.get(path)?.before ?? null, before),
  );
  return {
    changes: changes
      .map((change) => (last.has(change.path) ? { ...change, before: last.get(change.path)?.after ?? null } : change))
      .filter(({ before, after }) => !sameVersion(before, after)),
    git: meanwhile.some((each) => each.git?.length) ? undefined : git,
    uncovered: [...uncovered, ...lost.map(({ path }) => path)],
  };
}

export function markOutdated<Ended extends Outcome>(outcome: Ended, meanwhile: Meanwhile): Ended {
  const isOutdated = meanwhile.some(({ files }) => files.some(({ ignored }) => !ignored));
  if (!isOutdated || !outcome.command) return outcome;
  return { ...outcome, text: `${outcome.text}\n${OUTDATED}`, command: { ...outcome.command, outdated: true } };
}
