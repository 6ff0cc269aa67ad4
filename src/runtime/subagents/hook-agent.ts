import { randomUUID } from "node:crypto";
import type { ApprovalHandler } from "../../core/permissions.ts";
import type { Assignment } from "../../core/role.ts";
import { type Agent, type Investigation, newRun } from "../agent.ts";
import { runOnce } from "../run.ts";
import { reserveBudget } from "./budget-share.ts";
import { withChild } from "./child.ts";

/** Claude Code's own limit. */
const MAX_STEPS = 50;

/** A hook has no call of its own that could wait for a person. */
const refuse: ApprovalHandler = async () => ({ kind: "refuse", message: "A hook cannot ask for approval." });

/** Runs the sub-agent of a hook of type `agent`. Its calls pass the gate like any other. */
export function investigate(
  parent: Agent,
  signal: AbortSignal,
  { system, prompt, model = "haiku" }: Investigation,
): Promise<{ text: string } | { problem: string }> {
  const id = `hook-${randomUUID()}`;
  const assignment: Assignment = {
    id,
    call: id,
    label: "hook",
    role: {
      purpose: "judge",
      depth: parent.role.depth + 1,
      prompt: `# Your part\n${system} First look at whatever the rule is about, and change nothing.`,
      tools: ["read", "grep", "glob", "bash", "job"],
      maxSteps: MAX_STEPS,
    },
    options: parent.models.optionsFor({ name: "of a hook", model, source: "project" }),
  };
  return withChild(parent, assignment, async (child) => {
    const release = await reserveBudget(parent, child, { ways: 1, reserves: true }, undefined);
    const { status, answer, error } = await runOnce(child, newRun(signal, refuse), { text: prompt }).finally(release);
    return status === "completed" ? { text: answer } : { problem: error ?? `Its sub-agent ended as ${status}.` };
  });
}
