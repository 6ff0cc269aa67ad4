import * as z from "zod/mini";
import { findSkill, type Invocation, loadSkill, type Skill } from "../context/skills/skills.ts";
import type { Piece } from "../context/skills/template.ts";
import { errorMessage, ToolError } from "../core/errors.ts";
import type { Outcome } from "../core/outcome.ts";
import { type Action, defineTool, type RunContext, type Tool } from "../core/tool.ts";
import { respell } from "./spellings.ts";

export const EXPAND_COMMAND = "expand_command";

const schema = z.object({ name: z.string(), args: z.optional(z.string()) });

export function skillTool(skills: () => Skill[], session: string, mayFork: boolean): Tool {
  return defineTool({
    name: "skill",
    isUseful: ({ skills }) => skills !== "none",
    description: "Load a listed skill before a task that it fits.",
    schema,
    normalize: (input) => respell(input, { name: ["skill"] }),
    unlisted: skills().some(({ takesArguments, hidden }) => takesArguments && !hidden) ? [] : ["args"],
    prepare({ name, args = "" }, { workspace }) {
      const skill = requireSkill(skills(), name);
      if (skill.userOnly) throw new ToolError(`Only the user can start this skill, by typing /${skill.name}.`);
      return describeLoad(mayFork ? skill : { ...skill, fork: undefined }, { args, workspace, session });
    },
  });
}

/** Loads what the user has typed as `/name`, when that has commands to run, files to read or a sub-agent to start. */
export const expandCommandTool = (skills: () => Skill[], session: string): Tool =>
  defineTool({
    name: EXPAND_COMMAND,
    internal: true,
    rootOnly: true,
    description: "",
    schema,
    prepare: ({ name, args = "" }, { workspace }) =>
      describeLoad(requireSkill(skills(), name), { args, workspace, session }),
  });

function requireSkill(skills: Skill[], name: string): Skill {
  const skill = findSkill(skills, name.trim().replace(/^\//, ""));
  if (skill) return skill;
  const names = skills.filter(({ hidden }) => !hidden).map((each) => each.name);
  const choices = names.length ? `The skills are: ${names.join(", ")}.` : "None is installed, so go on without one.";
  throw new ToolError(`There is no skill named "${name}". ${choices}`);
}

const describeLoad = (skill: Skill, invocation: Invocation): Action => ({
  effect: { kind: "none" },
  target: skill.name,
  // Its commands are calls of their own, which the journal answers when it is run again.
  repeatable: true,
  timeoutMs: null,
  run: ({ call }) => load(skill, invocation, call),
});

async function load(skill: Skill, invocation: Invocation, call: RunContext["call"]): Promise<Outcome> {
  const pieces = await loadSkill(skill, invocation).catch((error: unknown) => {
    throw new ToolError(`${errorMessage(error)} Go on without it.`);
  });
  let text = "";
  for (const piece of pieces) {
    if (typeof piece === "string") text += piece;
    else text += ("file" in piece ? `\n\n${piece.name}:\n` : "") + (await fetchPiece(piece, call));
  }
  if (skill.fork) {
    const report = await call("delegate", { task: text, agent: skill.fork, model: skill.model, background: false });
    text = `${skill.name} was carried out by a sub-agent, which reports:\n\n${report}`;
  }
  return { text, summary: `${skill.source} ${skill.format === "command" ? "command" : "skill"}`, skill: skill.name };
}

async function fetchPiece(piece: Exclude<Piece, string>, call: RunContext["call"]): Promise<string> {
  try {
    return String(await ("file" in piece ? call("read", { path: piece.file }) : call("bash", piece))).trimEnd();
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return `[\`${"file" in piece ? `read ${piece.file}` : piece.command}\` did not succeed: ${error.message}]`;
  }
}
