import fs from "node:fs";
import path from "node:path";
import { findInvocation, loadSkill, type Skill, showPieces } from "../../context/skills/skills.ts";
import { BYTES_A_TOKEN } from "../../context/window.ts";
import type { Prompt } from "../../core/entries.ts";
import { UsageError } from "../../core/errors.ts";
import type { Call, Part } from "../../core/messages.ts";
import { fairShare } from "../../lib/text/fit.ts";
import { newCallId } from "../../planning/strategy.ts";
import { addNotice } from "../../state/notices.ts";
import { EXPAND_COMMAND } from "../../tools/skill.ts";
import { boundText } from "../../workspace/commands/output.ts";
import type { Agent, Run } from "../agent.ts";
import { readGoal, setGoal } from "../goal.ts";
import { runPromptHooks } from "../hooks/events.ts";
import { recallFor } from "../memory.ts";
import { useCommandModel } from "./command-model.ts";
import { addTouchedNotices } from "./opening.ts";

/** The share of the room that a prompt may take. */
const PROMPT_SHARE = 0.7;

/** Records a prompt with what its `/command` stands for, and after it the memories that bear on it. */
export async function addPrompt(agent: Agent, run: Run, prompt: Prompt, steer?: true): Promise<void> {
  const { journal } = agent;
  const { block, context, stop } = await runPromptHooks(agent, run, prompt.text);
  if (block && steer) return journal.emit({ type: "warning", text: `A hook refused your message: ${block}` });
  if (block) throw new UsageError(`A hook refused the prompt: ${block}`);
  if (stop) return;
  const { text, call, skill, goal } = await expandCommand(agent, prompt);
  const command = prompt.outside ? undefined : skill;
  if (command && !steer) await useCommandModel(agent, command, run.signal);
  const attachments: Part[] | undefined = text
    ? [{ type: "text", text }, ...(prompt.attachments ?? [])]
    : prompt.attachments;
  journal.append({
    type: "prompt",
    steer,
    commandFile: command?.file,
    ...fitted(agent, { ...prompt, attachments }),
  });
  if (call) journal.append({ type: "task", call });
  if (goal !== undefined) setGoal(agent, goal);
  if (context) addNotice(agent, "prompt-hook", `The user's hook adds:\n${context}`);
  for (const file of listAttachedFiles(prompt, journal.options.cwd)) run.touched.add(file);
  if (run.touched.size > 0) await addTouchedNotices(agent, run);
  await recallFor(agent, prompt.text);
}

/** An attached file is a text that starts with its name. The model will not read it again, so its rules come now. */
const listAttachedFiles = ({ attachments = [] }: Prompt, cwd: string): string[] =>
  attachments
    .flatMap((part) => (part.type === "text" && /^(.+):\n/.exec(part.text)?.[1]) || [])
    .map((name) => path.resolve(cwd, name))
    .filter((file) => fs.existsSync(file));

/** The text that a prompt's `/name` stands for. If that holds commands, a call gives it, so that each passes the gate. */
async function expandCommand(
  agent: Agent,
  { text, outside }: Prompt,
): Promise<{ text?: string; call?: Call; skill?: Skill; goal?: string }> {
  const { journal } = agent;
  if (agent.role.depth > 0 || !text.startsWith("/")) return {};
  const { skill, args } = findInvocation(agent.tools.extensions.skills(), text) ?? {};
  if (!skill || args === undefined) {
    const goal = outside ? undefined : readGoal(text);
    if (goal !== undefined) return { goal };
    const [name] = /^\/[\w-]+(?=\s|$)/.exec(text) ?? [];
    if (name && !outside && !fs.existsSync(name))
      journal.emit({
        type: "warning",
        text: `There is no command ${name}, so the prompt is sent as it is. "agent skills list" shows them.`,
      });
    return {};
  }
  const { workspace, candidates = 1, strategy } = journal.options;
  const pieces = await loadSkill(skill, { args, workspace, session: journal.id });
  const written = agent.redact(showPieces(pieces));
  if (!skill.fork && pieces.every((piece) => typeof piece === "string")) return { text: written, skill };
  const call: Call = { type: "call", id: newCallId(), name: EXPAND_COMMAND, input: { name: skill.name, args } };
  // Candidates and milestones are given the user's words, and see no results.
  if (candidates === 1 && strategy !== "hybrid") return { call, skill };
  return { call: skill.fork ? undefined : call, skill, text: written };
}

/** A prompt too large for the window is saved to a file, which its head and tail name. */
function fitted(
  { journal, window, workspace }: Pick<Agent, "journal" | "window" | "workspace">,
  { text, attachments, outside }: Prompt,
): Prompt {
  const sizes = [text, ...(attachments ?? []).map((part) => (part.type === "text" ? part.text : ""))].map((each) =>
    Buffer.byteLength(each),
  );
  const share = fairShare(sizes, window.usable() * PROMPT_SHARE * BYTES_A_TOKEN);
  const file = path.join(workspace.outputDir, `prompt-${journal.state.seq + 1}.txt`);
  const bounded = (whole: string): string =>
    Buffer.byteLength(whole) <= share ? whole : boundText(whole, file, Math.max(500, Math.min(share, 50_000)));
  return {
    outside,
    text: bounded(text),
    attachments: attachments?.map((part) => (part.type === "text" ? { ...part, text: bounded(part.text) } : part)),
  };
}
