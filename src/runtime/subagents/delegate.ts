import type { AgentKind } from "../../context/agents.ts";
import { describeMemory, findAgentMemory } from "../../context/claude-memory.ts";
import { findSkill, loadSkill, showPieces } from "../../context/skills/skills.ts";
import { errorMessage, ToolError, UsageError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Result } from "../../core/result.ts";
import { type Assignment, type Role, SUB_AGENT_PROMPT, type SubAgentRun } from "../../core/role.ts";
import type { RunContext } from "../../core/tool.ts";
import { plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Journal } from "../../state/journal.ts";
import type { Delegation } from "../../tools/delegate.ts";
import type { Agent } from "../agent.ts";
import { withChild } from "./child.ts";
import { runChild } from "./run-child.ts";

const MAX_EVIDENCE = 8;

/** Runs a sub-agent for a `delegate` call, and gives what the parent should know of its work. */
export async function delegate(
  parent: Agent,
  { kind, task, resume }: Delegation,
  context: Pick<RunContext, "callId" | "signal" | "approver" | "startedAt"> & Pick<Role, "cannotAsk">,
): Promise<Outcome> {
  const { callId } = context;
  if (resume) checkResumable(parent.journal, resume, callId);
  const { workspace } = parent.journal.options;
  const folder = findAgentMemory(parent.settings, workspace, kind);
  const memory = folder && describeMemory(folder, workspace);
  const role = {
    purpose: "delegate" as const,
    depth: parent.role.depth + 1,
    prompt: [SUB_AGENT_PROMPT, kind.prompt, memory, ...(await preloadSkills(parent, kind))]
      .filter(Boolean)
      .join("\n\n"),
    maxSteps: kind.maxSteps,
    name: kind.name,
    tools: kind.tools,
    withoutTools: kind.withoutTools,
    readOnly: kind.readOnly,
    cannotAsk: context.cannotAsk || parent.role.cannotAsk,
  };
  const assignment: Assignment = {
    id: resume || callId,
    call: callId,
    label: kind.name,
    role,
    options: { ...parent.models.optionsFor(kind), ...(kind.effort && { effort: kind.effort }) },
  };
  const ways =
    [...parent.journal.state.conversation.open.values()].filter(
      ({ call }) => parent.tools.find(call.name)?.startsSubAgent,
    ).length || 1;
  return withChild(parent, assignment, async (child) => {
    const { prompts, earlierSteps } = resume
      ? continueWith(child.journal, task, context.startedAt)
      : { prompts: [task] };
    const share = { ways, reserves: true, earlierSteps };
    const report = childReport(child.journal, await runChild(parent, child, assignment, { prompts, share }, context));
    const how = `[To give it more to do, delegate with agent "${kind.name}" and resume "${assignment.id}".]`;
    // A script wants the report alone.
    return { ...report, text: `${report.text}\n\n${how}`, data: report.text };
  });
}

export function checkResumable({ state }: Journal, id: string, callId: string): void {
  const working = [...state.conversation.work.background].filter(([call]) => call !== callId);
  if (working.some(([call, { resume }]) => (resume || call) === id))
    throw new ToolError("That sub-agent is still working. Wait for its report.");
  if (!state.ledger.children.has(id))
    throw new ToolError(`There is no sub-agent "${id}". Leave out resume to start a fresh one.`);
}

/** After a pause or a crash, the sub-agent has the task already. */
function continueWith(
  { state: { ledger, conversation } }: Journal,
  task: string,
  startedAt: number,
): Pick<SubAgentRun, "prompts"> & { earlierSteps?: number } {
  const sent = ledger.lastPrompt && ledger.lastPrompt.at >= startedAt ? ledger.lastPrompt : undefined;
  const earlier = conversation.pinned.userMessages.map(({ text }) => text);
  return {
    prompts: sent ? earlier : [...earlier, task],
    earlierSteps: ledger.steps.filter((seq) => seq < (sent?.seq ?? Infinity)).length,
  };
}

/** The skills that a kind names. Their commands are shown and not run, since no call has asked for them. */
async function preloadSkills({ journal, tools, redact }: Agent, kind: AgentKind): Promise<string[]> {
  const texts: string[] = [];
  for (const name of kind.skills ?? []) {
    try {
      const skill = findSkill(tools.extensions.skills(), name);
      if (!skill || skill.userOnly)
        throw new UsageError('There is none that a model may load. See "agent skills list".');
      const pieces = await loadSkill(skill, { args: "", workspace: journal.options.workspace, session: journal.id });
      texts.push(redact(showPieces(pieces)));
    } catch (error) {
      const text = `The agent ${kind.name} goes without its skill ${name}. ${errorMessage(error)}`;
      journal.emit({ type: "warning", text });
    }
  }
  return texts;
}

/** The sub-agent's own words, with what its journal shows beside them. */
export function childReport(
  journal: Journal,
  { status, answer, summary, error, changed_files, steps }: Result,
): Outcome {
  const { pinned, tainted } = journal.state.conversation;
  const commands = [...pinned.commands]
    .slice(-MAX_EVIDENCE)
    .map(([command, record]) => `- ${record.status} (${record.text}): ${oneLine(command, 120)}`);
  const lines = [
    status === "completed" ? answer : `The sub-agent did not finish (${status}). ${error ?? ""}\n${summary}`,
    changed_files.length > 0 && `It changed: ${changed_files.join(", ")}`,
    commands.length > 0 && `How its commands really ended:\n${commands.join("\n")}`,
  ];
  return {
    text: lines.filter(Boolean).join("\n\n"),
    summary: plural(steps, "step"),
    isError: status !== "completed",
    outside: tainted,
  };
}
