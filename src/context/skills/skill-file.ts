import fs from "node:fs";
import path from "node:path";
import { readDocument } from "../../config/document.ts";
import { type FrontMatter, foldedFields, splitFrontMatter, splitLeniently } from "../../config/front-matter.ts";
import { isYes } from "../../config/settings/spelling.ts";
import { errorMessage, UsageError } from "../../core/errors.ts";
import { EFFORTS, type Effort } from "../../core/model.ts";
import { oneLine } from "../../lib/text/strings.ts";

export interface SkillFile {
  name: string;
  description: string;
  /** Left out of the model's list. */
  hidden: boolean;
  /** Only the user may call it. */
  userOnly: boolean;
  /** Only the model may call it. */
  modelOnly: boolean;
  /** What to type after its name. */
  argumentHint?: string;
  /** Its text has a place for them. */
  takesArguments: boolean;
  /** The names of its first arguments. */
  argumentNames: string[];
  /** For the turn that the user starts with it. The Agent Skills format has neither. */
  model?: string;
  effort?: Effort;
  /** The kind of sub-agent that carries it out, in place of the model that called it. */
  fork?: string;
  /** The fields that another agent would obey, and this one does not. */
  ignored: string[];
  body: string;
  /** Faults that do not stop it from loading. */
  warnings: string[];
}

/** With its list of files, a skill has to fit in one tool result. */
const MAX_BYTES = 40 * 1024;
const MAX_NAME = 64;
const MAX_DESCRIPTION = 1024;
const MAX_COMPATIBILITY = 500;
/** The format's own fields, and the one extension that this agent obeys. */
const FIELDS = [
  "name",
  "description",
  "license",
  "compatibility",
  "metadata",
  "allowed-tools",
  "disable-model-invocation",
];

const NOT_OBEYED = ["allowed-tools", "disallowed-tools", "model", "effort", "context", "agent", "hooks", "paths"];

/** `claude` is a skill as Claude Code takes them, which needs no front matter. A command needs none either. */
export type SkillFormat = "standard" | "claude" | "command";

/** The SKILL.md among a folder's names, in any letter case. Capitals sort first, so the right spelling wins. */
export const skillFileAmong = (names: string[]): string | undefined =>
  names.filter((name) => name.toLowerCase() === "skill.md").sort()[0];

/** Reads a SKILL.md or a command leniently. Throws for one that cannot be used. */
export async function readSkillFile(file: string, format: SkillFormat): Promise<SkillFile> {
  const { fields: written, body, slips } = await parse(file, format === "standard" ? splitFrontMatter : splitLeniently);
  const fields = foldedFields(written);
  const stated = `${textIn(fields.description)} ${textIn(fields.whentouse)}`.trim().replace(/\s+/g, " ");
  const description = stated || (format === "standard" ? "" : oneLine(/[^#\s].*/.exec(body)?.[0] ?? "", 200));
  if (!description) throw new UsageError("It has no description. Add one that says what it does and when to use it.");
  const folder = folderName(file);
  const problems = [...nameProblems(textIn(fields.name), folder), ...descriptionProblems(fields.description)];
  const userOnly = isYes(textIn(fields.disablemodelinvocation));
  const hint = fields.argumenthint;
  const model = format === "standard" ? undefined : textIn(fields.model);
  const effort =
    format === "standard" ? undefined : EFFORTS.find((level) => level === textIn(fields.effort).toLowerCase());
  const isForked = format !== "standard" && textIn(fields.context).toLowerCase() === "fork";
  const fork = isForked ? textIn(fields.agent) || "general-purpose" : undefined;
  return {
    // One word, so that it can be typed as a command.
    name: oneLine(textIn(fields.name) || folder, 2 * MAX_NAME).replaceAll(" ", "-"),
    description,
    // A first line is too little for the model to choose a command by.
    hidden: userOnly || (format === "command" && !stated),
    userOnly,
    modelOnly: /^(false|no|off|0)$/i.test(textIn(fields.userinvocable)),
    argumentHint: (Array.isArray(hint) ? `[${hint.join(", ")}]` : textIn(hint)) || undefined,
    takesArguments: Boolean(hint || fields.arguments) || body.includes("$ARGUMENTS"),
    argumentNames: [fields.arguments].flat().flatMap((names) => textIn(names).match(/[\w-]+/g) ?? []),
    model: model && model !== "inherit" ? model : undefined,
    effort,
    fork,
    ignored: NOT_OBEYED.filter(
      (key) => fields[key.replace("-", "")] && !{ model, effort, context: fork, agent: fork }[key],
    ),
    body,
    warnings: format === "command" ? slips : [...slips, ...problems],
  };
}

/** Every way in which a skill departs from the Agent Skills format. Empty for a valid one. */
export async function validateSkill(dirOrFile: string): Promise<string[]> {
  try {
    const file = locate(path.resolve(dirOrFile));
    const { fields, slips } = await parse(file);
    return [
      ...(path.basename(file) === "SKILL.md" ? [] : ["The file must be named SKILL.md."]),
      ...slips,
      ...nameProblems(textIn(fields.name), folderName(file)),
      ...descriptionProblems(fields.description),
      ...optionalFieldProblems(fields),
    ];
  } catch (error) {
    return [errorMessage(error)];
  }
}

function locate(target: string): string {
  const stats = fs.statSync(target, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`${target} does not exist. Name a skill's folder or its SKILL.md.`);
  if (!stats.isDirectory()) return target;
  const name = skillFileAmong(fs.readdirSync(target));
  if (!name) throw new UsageError(`${target} holds no SKILL.md. Add one, or name the skill's own folder.`);
  return path.join(target, name);
}

async function parse(file: string, split = splitFrontMatter): Promise<FrontMatter> {
  const { text, cut } = readDocument(file, MAX_BYTES);
  const parsed = await split(text);
  if (cut) parsed.slips.push("It is too long to be loaded whole. Move the detail into files beside it.");
  return parsed;
}

function nameProblems(name: string, folder: string): string[] {
  if (!name) return [`It has no name. Add "name: ${folder}".`];
  return [
    isLonger(name, MAX_NAME) && `The name must be at most ${MAX_NAME} characters.`,
    !isWellSpelt(name) && "The name must be lower-case letters and digits, with single hyphens between them.",
    name.normalize() !== folder.normalize() && `The name must be the same as its folder's, "${folder}".`,
  ].filter((problem) => problem !== false);
}

/** ASCII first, since Unicode's classes take milliseconds to compile. */
const isWellSpelt = (name: string): boolean =>
  /^[a-z\d]+(-[a-z\d]+)*$/.test(name) || /^[\p{Ll}\p{Lo}\p{Nd}]+(-[\p{Ll}\p{Lo}\p{Nd}]+)*$/u.test(name);

const descriptionProblems = (value: unknown): string[] => lengthProblems("description", value, MAX_DESCRIPTION);

function lengthProblems(key: string, value: unknown, most: number): string[] {
  return textIn(value) && !isLonger(textIn(value), most) ? [] : [`The ${key} must be text of 1 to ${most} characters.`];
}

function optionalFieldProblems(fields: Record<string, unknown>): string[] {
  return Object.entries(fields).flatMap(([key, value]) => {
    if (!FIELDS.includes(key)) return [`"${key}" is not a field of the format. Move it under metadata.`];
    if (key === "name" || key === "description") return [];
    if (key === "compatibility") return lengthProblems(key, value, MAX_COMPATIBILITY);
    if (key === "metadata") return isTextMap(value) ? [] : ["The metadata must map keys to text."];
    return typeof value === "string" ? [] : [`"${key}" must be text, not a list or a map.`];
  });
}

const isLonger = (text: string, characters: number): boolean =>
  text.length > characters && [...text].length > characters;

const isTextMap = (value: unknown): boolean =>
  value instanceof Object && !Array.isArray(value) && Object.values(value).every((each) => typeof each === "string");

const textIn = (value: unknown): string => (typeof value === "string" ? value.trim() : "");

const folderName = (file: string): string => path.basename(path.dirname(file));
