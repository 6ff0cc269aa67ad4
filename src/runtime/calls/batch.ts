import type { RunOutcome } from "../../core/result.ts";
import { realPath } from "../../lib/paths.ts";
import { inRunningOrder, type OpenCall } from "../../state/calls.ts";
import { AGENTS_AT_ONCE, type Agent, type Run } from "../agent.ts";
import { checkBudgetForCall } from "../budget.ts";
import { addTouchedNotices } from "../request/opening.ts";
import { gate } from "./gate.ts";
import { type PreparedCall, prepareCall, questionFor, writtenFiles } from "./prepare.ts";
import { takeTurn } from "./turns.ts";

const READS_AT_ONCE = 8;
const WAITS = "waits for another agent's command or edit\n";
const WAITS_AFTER_MS = 1000;

/** Takes the open calls through the gate: neighbours that only read side by side, and the rest in order. */
export async function runCalls(agent: Agent, run: Run): Promise<RunOutcome | undefined> {
  const over = checkBudgetForCall(agent.journal, run);
  if (over) return over;

  // Every call settles before an error travels on, so that none outlives the run.
  const passes = await Promise.allSettled(
    (await nextGroup(agent)).map(async ([open, prepared]) => {
      const ending = await gateInTurn(agent, run, open, prepared);
      // Now, so that a sub-agent which the call left for the background works beside the reply's other calls.
      if (!ending) run.background?.start();
      return ending;
    }),
  );
  const endings = passes.map((pass) => {
    if (pass.status === "rejected") throw pass.reason;
    return pass.value;
  });
  // Now, since the run may stop before the next request, and what was touched is not remembered past that.
  if (run.touched.size > 0 && !agent.journal.state.conversation.answered) await addTouchedNotices(agent, run);
  const ending = endings.find(Boolean);
  if (ending?.status === "paused") await saveQuestions(agent);
  return ending;
}

async function gateInTurn(
  agent: Agent,
  run: Run,
  open: OpenCall,
  prepared: PreparedCall,
): Promise<RunOutcome | undefined> {
  const mayChange = !("error" in prepared) && prepared.judgement.decision.risk !== "read";
  const isAlone = agent.role.depth === 0 && !run.background?.areWorking();
  if (isAlone || !mayChange) return gate(agent, run, open, prepared);
  const waits = { type: "progress", call: open.call.id, text: WAITS, nested: true } as const;
  const notice = setTimeout(() => agent.journal.emit(waits), WAITS_AFTER_MS);
  const turn = await takeTurn(agent.workspace, run.signal);
  clearTimeout(notice);
  try {
    // Judged afresh, since the call before it may have changed what it would do.
    return await gate(agent, run, open, await prepareCall(agent, open.call), turn);
  } finally {
    turn.end();
  }
}

/** The first open call, with as many after it as may run beside it. The rest queue. */
async function nextGroup(
  agent: Pick<Agent, "settings" | "journal" | "tools" | "guard">,
): Promise<[OpenCall, PreparedCall][]> {
  const group: [OpenCall, PreparedCall][] = [];
  // A script's calls are made by the script, when it is run or replayed.
  for (const open of [...agent.journal.state.conversation.open.values()].filter(({ parent }) => !parent)) {
    const prepared = await prepareCall(agent, open.call);
    // Anything else is prepared anew when its turn comes, since what runs first may change it.
    if (!onlyReads(open, prepared)) return group.length ? group : [[open, prepared]];
    group.push([open, prepared]);
    const agents = group.filter(([{ call }]) => agent.tools.find(call.name)?.startsSubAgent).length;
    if (group.length - agents === READS_AT_ONCE || agents === AGENTS_AT_ONCE) break;
  }
  return group;
}

function onlyReads(open: OpenCall, prepared: PreparedCall): boolean {
  if (open.asked || "error" in prepared) return false;
  const { verdict, risk } = prepared.judgement.decision;
  return (
    verdict === "run" &&
    (prepared.action.parallel ?? (risk === "read" && !["none", "plan"].includes(prepared.action.effect.kind)))
  );
}

/** Records every call that will need a person, each previewed as if the writes before it had been made. */
async function saveQuestions(agent: Agent): Promise<void> {
  const planned = new Map<string, Buffer>();
  for (const { call, asked, answer } of inRunningOrder(agent.journal.state.conversation.open)) {
    if (answer?.kind === "refuse") continue;
    const prepared = await prepareCall(agent, call, planned);
    if ("error" in prepared) continue;
    const { action, judgement } = prepared;
    if (judgement.decision.verdict === "refuse") continue;
    for (const { path, after } of writtenFiles(action.effect)) if (after) planned.set(realPath(path), after);
    if (judgement.decision.verdict === "run" || asked) continue;
    agent.journal.append({
      type: "decision",
      call: call.id,
      tool: call.name,
      target: agent.redact(action.target),
      ...judgement.decision,
    });
    agent.journal.append(questionFor(agent, call, prepared));
  }
}
