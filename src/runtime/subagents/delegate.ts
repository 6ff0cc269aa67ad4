import type { AgentKind } from "../../context/agents.ts";
import { describeMemory, findAgentMemory } from "../../context/claude-memory.ts";
import { findSkill, loadSkill, showPieces } from "../../context/skills/skills.ts";
import { errorMessage, UsageError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Result } from "../../core/result.ts";
import { type Assignment, type Role, SUB_AGENT_PROMPT } from "../../core/role.ts";
import type { RunContext } from "../../core/tool.ts";
import { plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Journal } from "../../state/journal.ts";
import type { Agent } from "../agent.ts";
import { withChild } from "./child.ts";
import { runChild } from "./run-child.ts";

const MAX_EVIDENCE = 8;

/** Runs a sub-agent for a `delegate` call, and gives what the parent should know of its work. */
export async function delegate(
  parent: Agent,
  kind: AgentKind,
  task: string,
  context: Pick<RunContext, "callId" | "signal" | "approver"> & Pick<Role, "cannotAsk">,
): Promise<Outcome> {
  const { callId } = context;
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
    id: callId,
    call: callId,
    label: kind.name,
    role,
    options: { ...parent.models.optionsFor(kind), ...(kind.effort && { effort: kind.effort }) },
  };
  const ways =
    [...parent.journal.state.conversation.open.values()].filter(
      ({ call }) => parent.tools.find(call.name)?.startsSubAgent,
    ).length || 1;
  return withChild(parent, assignment, async (child) =>
    childReport(
      child.journal,
      await runChild(parent, child, assignment, { prompts: [task], share: { ways, reserves: true } }, context),
    ),
  );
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
