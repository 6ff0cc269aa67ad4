import fs from "node:fs";
import path from "node:path";
import { loadSettings } from "../../config/settings/settings.ts";
import { readsOtherAgents } from "../../config/trust/project.ts";
import {
  discoverSkills,
  type FoundSkills,
  findSkill,
  loadSkill,
  showPieces,
  validateSkill,
} from "../../context/skills/skills.ts";
import { UsageError } from "../../core/errors.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { bundledSkills, findLocations, findProjectPaths } from "../../session/paths.ts";
import type { DataFlags } from "./flags.ts";
import { inform, print, table } from "./print.ts";

async function discover(flags: DataFlags): Promise<FoundSkills> {
  const locations = findLocations(flags.cwd);
  // Skills can be looked at while the settings are broken.
  const otherAgents = await readsOtherAgents(locations.agentHome).catch(() => true);
  const { plugins, outsideImports } = (await loadSettings(locations).catch(() => undefined))?.settings ?? {};
  return discoverSkills({ ...locations, otherAgents, plugins, outsideImports }, bundledSkills());
}

const unknown = (name: string): UsageError =>
  new UsageError(`There is no skill "${name}". "agent skills list" shows the ones found here.`);

export async function list(flags: DataFlags): Promise<number> {
  const { skills, skipped } = await discover(flags);
  for (const { path, reason } of skipped) inform(`Skipped ${path}: ${reason}`);
  for (const { name, warnings } of skills) for (const warning of warnings) inform(`Warning: ${name}: ${warning}`);
  const rows = skills.map(({ name, source, description }) => [name, source, oneLine(description, 100)]);
  return print(
    flags,
    skills.map((skill) => ({ id: skill.name, ...skill })),
    () => table([["NAME", "FROM", "DESCRIPTION"], ...rows]),
  );
}

export async function show(name: string, flags: DataFlags): Promise<number> {
  const skill = findSkill((await discover(flags)).skills, name);
  if (!skill) throw unknown(name);
  const body = showPieces(
    await loadSkill(skill, { args: "", workspace: findProjectPaths(flags.cwd).workspace, session: "" }),
  );
  return print(flags, { id: skill.name, ...skill, body }, () => `${skill.name}: ${skill.description}\n\n${body}`);
}

/** With no names it checks every skill found here, the skipped ones too. Exits 1 if any has a problem. */
export async function validate(names: string[], flags: DataFlags): Promise<number> {
  const found = await discover(flags);
  // The format says nothing of commands.
  const skills = found.skills.filter(({ format }) => format !== "command");
  const skipped = found.skipped.filter(
    (each) => !/\/(commands|prompts)\/(?!.*skill\.md$)/i.test(each.path) && path.basename(each.path) !== ".system",
  );
  const locate = (name: string): string => {
    const named = path.resolve(findProjectPaths(flags.cwd).cwd, name);
    const file = skills.find((skill) => skill.name === name)?.file ?? (fs.existsSync(named) ? named : undefined);
    const refused = skipped.find((skill) => skill.path.split("/").slice(-2).includes(name))?.path;
    if (file ?? refused) return (file ?? refused) as string;
    throw unknown(name);
  };
  const files = names.length
    ? names.map(locate)
    : [...skills.map(({ file }) => file), ...skipped.map((skill) => skill.path)];
  const reports = await Promise.all(files.map(async (id) => ({ id, problems: await validateSkill(id) })));
  const lines = reports.flatMap(({ id, problems }) => [
    `${problems.length ? "✗" : "✓"} ${id}`,
    ...problems.map((problem) => `    ${problem}`),
  ]);
  print(flags, reports, () => lines.join("\n"));
  return reports.some(({ problems }) => problems.length) ? 1 : 0;
}
