import path from "node:path";
import type { Changes } from "../../core/changes.ts";
import type { Entry, EntryOf } from "../../core/entries.ts";
import type { Options } from "../../core/options.ts";
import type { Assignment } from "../../core/role.ts";
import type { Event } from "../../core/session.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Journal } from "../../state/journal.ts";
import { openJournal } from "../../state/journal.ts";
import type { Agent } from "../agent.ts";

export const childDir = (journal: Journal, id: string): string => path.join(journal.dir, "children", id);

/** Opens a sub-agent: the same loop on a journal of its own. What it spends and changes is entered in the parent's. */
export async function withChild<Value>(
  parent: Pick<Agent, "role" | "journal" | "spawn">,
  assignment: Assignment,
  use: (child: Agent) => Promise<Value>,
): Promise<Value> {
  const journal = await openJournal(childDir(parent.journal, assignment.id));
  try {
    const options: Options = {
      ...parent.journal.options,
      verify: [],
      schema: undefined,
      strategy: "react",
      candidates: undefined,
      budget: {},
      ...assignment.options,
    };
    journal.append({ type: "options", options });
    const report = (event: Event): void =>
      reportTo(parent.journal, assignment, options.workspace === parent.journal.options.workspace, event);
    // A crash may have come between an entry and its copy.
    for (const entry of journal.entries((parent.journal.state.ledger.children.get(assignment.id) ?? 0) + 1))
      if (isAccounted(entry)) report(entry);
    journal.subscribe(report);
    const { agent, close } = parent.spawn(journal, { ...assignment.role, parent: parent.role });
    return await use(agent).finally(close);
  } finally {
    journal.close();
  }
}

const isAccounted = (entry: Entry): boolean =>
  ("usage" in entry && entry.usage !== undefined) ||
  ("changes" in entry && Boolean(entry.changes?.length)) ||
  ("git" in entry && Boolean(entry.git?.length)) ||
  ("uncovered" in entry && Boolean(entry.uncovered?.length)) ||
  evidenceIn(entry) !== undefined ||
  ("outside" in entry && entry.outside === true);

/** What belongs on the session's receipt. */
function evidenceIn(entry: Entry): Pick<EntryOf<"child">, "refusal" | "test"> | undefined {
  if (entry.type === "decision" && entry.verdict === "refuse")
    return { refusal: { tool: entry.tool, input: entry.input ?? {}, why: entry.why, target: entry.target } };
  if (entry.type === "outcome" && entry.command?.test)
    return { test: { ...entry.command.test, stale: entry.command.outdated } };
  return entry.type === "child" && (entry.refusal || entry.test)
    ? { refusal: entry.refusal, test: entry.test }
    : undefined;
}

function reportTo(journal: Journal, { id, call, label }: Assignment, sameFiles: boolean, event: Event): void {
  const progress = (text: string): void => journal.emit({ type: "progress", call, text: `${text}\n`, nested: true });
  if (event.type === "warning" || event.type === "server" || event.type === "hook") journal.emit(event);
  else if (event.type === "decision" && event.verdict !== "ask")
    progress(`${label}: ${event.verdict === "refuse" ? "refused " : ""}${event.tool} ${oneLine(event.target, 100)}`);
  else if (event.type === "outcome" && event.unknown)
    journal.emit({ type: "warning", text: "The outcome of a sub-agent's call is unknown. It was not repeated." });
  else if (event.type === "progress" && event.nested) progress(`${label} › ${event.text.trimEnd()}`);
  if (!("seq" in event) || !isAccounted(event)) return;
  const { changes, git, uncovered } = event as Changes;
  const { refusal, test } = evidenceIn(event) ?? {};
  journal.append({
    type: "child",
    child: id,
    upTo: event.seq,
    step: event.type === "reply" || (event.type === "child" && event.step),
    ...("usage" in event && { usage: event.usage, cost: event.cost }),
    ...(sameFiles && { changes, git, uncovered, test }),
    refusal,
    ...("outside" in event && { outside: event.outside }),
  });
}
