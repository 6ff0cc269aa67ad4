import fs from "node:fs";
import path from "node:path";
import { fillVariables } from "../config/importers/claude-front-matter.ts";
import { MAX_JSON_BYTES, readJsonFile } from "../config/json.ts";
import { parseRule } from "../config/settings/rule.ts";
import { type LoadedSettings, loadSettings, type Settings } from "../config/settings/settings.ts";
import { trustRequest } from "../config/trust/trust.ts";
import { usualTest } from "../context/environment.ts";
import type { Environment } from "../core/environment.ts";
import { errorMessage, UsageError } from "../core/errors.ts";
import type { Flags, Options } from "../core/options.ts";
import { literalPattern } from "../guardrails/rules.ts";
import { absolute, isInside, realPath } from "../lib/paths.ts";
import { DEFAULT_MODEL, keepProvider, parseModelName } from "../model/catalogue.ts";
import { checkBaseUrl } from "../model/providers.ts";
import { MAX_CANDIDATES } from "../planning/ranking.ts";
import { withoutCommandModel } from "../runtime/request/command-model.ts";
import { findTaskAt } from "../state/tasks.ts";
import { findRemotes } from "../workspace/root.ts";
import { findProjectPaths, isDirectory, locateSettings, type ProjectPaths, readFileOrPipe } from "./paths.ts";

/** Flags beat what a stored session holds, which beats the environment, which beats the settings. */
export async function resolveOptions(
  flags: Flags,
  environment: Environment,
  last?: Options,
): Promise<LoadedSettings & { options: Options }> {
  // The user's choice ends that of a slash command.
  const chooses = [flags.model, flags.baseUrl, flags.contextWindow, flags.effort].some((flag) => flag !== undefined);
  const stored = last && chooses ? withoutCommandModel(last) : last;
  const { cwd, workspace } =
    stored && flags.cwd === undefined ? storedPlace(stored) : findProjectPaths(flags.cwd, environment.home);
  const kept = stored?.workspace === workspace ? stored.trusted : undefined;
  const task = findTaskAt(environment.agentHome, workspace);
  const locations = locateSettings({ cwd, workspace }, environment);
  const trusted = flags.trust ? (await trustRequest(locations))?.digest : kept;
  const loaded = await loadSettings(locations, trusted);
  loaded.settings.commandRules = placeCommandRules(loaded.settings.commandRules, locations.workspace, workspace);
  for (const rule of [...(flags.allow ?? []), ...(flags.deny ?? [])]) parseRule(rule);

  const usual = stored?.model ?? configuredModel(loaded.settings, environment);
  const model = fullModelName(flags.model === undefined ? usual : keepProvider(flags.model, usual));
  // A key must never go to an address that was given for another provider.
  const sameProvider = stored && parseModelName(stored.model).provider === parseModelName(model).provider;
  const storedUrl = sameProvider ? stored.baseUrl : undefined;
  const unattended = flags.unattended ?? stored?.unattended;
  // A mode that only reads, or one that asks nothing, was chosen on purpose.
  const becomesAuto = flags.unattended && !stored?.unattended && !["plan", "full"].includes(stored?.mode ?? "");
  const sameStart = stored?.workspace === workspace ? stored.atStart : undefined;
  const givenDirs = flags.addDir
    ? findAddedDirs("--add-dir", flags.addDir, { cwd, workspace }, environment.home)
    : stored?.addedDirs?.filter((folder) => !stored.configuredDirs?.includes(folder));
  const configured = findConfiguredDirs(loaded, task?.origin ?? workspace, environment.home);
  // A task only reads them, since a change there would not wait for its merge.
  if (task) loaded.settings.allow.push(...configured.map((folder) => `read(/${literalPattern(folder)}/**)`));
  const configuredDirs = task ? [] : configured.filter((folder) => !givenDirs?.includes(folder));
  const options: Options = {
    cwd,
    workspace,
    model,
    baseUrl: flags.baseUrl === undefined ? storedUrl : checkBaseUrl(flags.baseUrl, "--base-url"),
    mode: flags.mode ?? (becomesAuto ? "auto" : stored?.mode) ?? loaded.settings.mode ?? "ask",
    allow: flags.allow ?? stored?.allow ?? [],
    deny: [...new Set([...(stored?.deny ?? []), ...(flags.deny ?? [])])],
    budget: {
      steps: flags.maxSteps ?? stored?.budget.steps,
      tokens: flags.maxTokens ?? stored?.budget.tokens,
      cost: flags.maxCost ?? stored?.budget.cost,
      time: flags.maxTime ?? stored?.budget.time,
    },
    verify: flags.verify ?? stored?.verify,
    schema: flags.schema === undefined ? stored?.schema : await readSchema(flags.schema, cwd, loaded.warnings),
    contextWindow: flags.contextWindow ?? (model === stored?.model ? stored.contextWindow : undefined),
    toolLoading: flags.toolLoading ?? stored?.toolLoading,
    effort: flags.effort ?? stored?.effort,
    beforeCommand: stored?.beforeCommand,
    strategy: flags.strategy ?? stored?.strategy,
    candidates: flags.candidates ?? stored?.candidates,
    unattended: unattended || undefined,
    sandbox: (flags.sandbox ?? stored?.sandbox) === "external" ? "external" : undefined,
    keepJobs: flags.keepJobs ?? stored?.keepJobs,
    addedDirs: configuredDirs.length > 0 ? [...(givenDirs ?? []), ...configuredDirs] : givenDirs,
    configuredDirs: configuredDirs.length > 0 ? configuredDirs : undefined,
    instructions: flags.instructions ?? stored?.instructions,
    atStart: unattended
      ? (sameStart ?? { test: usualTest(cwd, workspace, environment.variables), remotes: findRemotes(workspace) })
      : undefined,
    task: task && { origin: task.origin, branch: task.branch },
    review: stored?.review,
    trusted: loaded.trustsOwnFiles ? trusted : undefined,
  };
  if (loaded.hasProjectChecks && loaded.trustsOwnFiles && !options.verify) options.projectChecks = true;
  if (unattended && options.strategy === "plan" && ![...options.allow, ...loaded.settings.allow].includes("plan"))
    loaded.warnings.unshift(
      "Nobody can approve a plan in an unattended run, so only reads will run. Add --allow plan.",
    );
  // The mode can change within a session, which must still open as it was left.
  if (!stored || flags.candidates || flags.mode || flags.strategy) checkCandidates(options);
  return { ...loaded, options };
}

/** A script would otherwise go on without the checks that it began under, and take exit 0 for their passing. */
export function requireChecks(stored: Options | undefined, now: LoadedSettings & { options: Options }): void {
  if (!stored?.projectChecks || !now.hasProjectChecks || now.trustsOwnFiles || now.options.verify) return;
  throw new UsageError(
    "This session is held to the project's checks, but its settings are no longer trusted. " +
      'Look them over and run "agent trust", or name the checks with --verify.',
  );
}

/** Each is looked for where the command was typed, then in the working directory. */
export function findAddedDirs(
  source: string,
  names: string[],
  { cwd, workspace }: ProjectPaths,
  home: string,
): string[] {
  const folders = names.map((name) => {
    const folder = [path.resolve(absolute(".", name, home)), path.resolve(cwd, name)].find(isDirectory);
    if (!folder) throw new UsageError(`${source}: ${name} is not a folder. Make it first, or correct the path.`);
    if (isInside(realPath(folder), realPath(home)))
      throw new UsageError(`${source}: ${name} holds your whole home folder. Name the folder that the work needs.`);
    return realPath(folder);
  });
  return [...new Set(folders)].filter((folder) => !isInside(workspace, folder));
}

/** Settings are shared between machines, so a folder that cannot be used is only a warning. */
function findConfiguredDirs({ settings, warnings }: LoadedSettings, workspace: string, home: string): string[] {
  const folders = settings.addedDirs.flatMap((name) => {
    const folder = realPath(path.resolve(absolute(workspace, name, home)));
    const problem = isDirectory(folder)
      ? isInside(folder, realPath(home)) && "holds your whole home folder"
      : "is not a folder";
    if (problem) warnings.unshift(`${name} in "additionalDirectories" ${problem}, so it is left out.`);
    return problem || isInside(workspace, folder) ? [] : folder;
  });
  return [...new Set(folders)];
}

function checkCandidates({ candidates = 1, strategy = "react", mode }: Options): void {
  if (candidates > MAX_CANDIDATES) throw new UsageError(`--candidates is at most ${MAX_CANDIDATES}.`);
  if (candidates === 1 || (strategy === "react" && mode !== "plan")) return;
  const other = strategy === "react" ? "--mode plan" : `--strategy ${strategy}`;
  throw new UsageError(`--candidates cannot be used with ${other}. Leave one out, or give --candidates 1.`);
}

export const configuredModel = (settings: Settings, { variables }: Environment): string =>
  variables.AGENT_MODEL || settings.model || DEFAULT_MODEL;

export function fullModelName(name: string): string {
  const { provider, id } = parseModelName(name);
  return `${provider}/${id}`;
}

function storedPlace({ cwd, workspace }: Options): ProjectPaths {
  if (!isDirectory(cwd))
    throw new UsageError(`The session's directory ${cwd} is gone. Restore it, or name another with -C.`);
  return { cwd, workspace };
}

/** The file is looked for where the command was typed, then in the working directory. */
async function readSchema(name: string | object, cwd: string, warnings: string[]): Promise<unknown> {
  if (typeof name !== "string") return checkSchema(name, "The schema", warnings);
  const file = [path.resolve(name), path.resolve(cwd, name)].find(fs.existsSync);
  if (!file) throw new UsageError(`--schema: there is no file ${name}.`);
  return checkSchema(await readJsonFile(file, await readFileOrPipe(file, MAX_JSON_BYTES)), file, warnings);
}

async function checkSchema(written: unknown, file: string, warnings: string[]): Promise<unknown> {
  const { listUnknownKeywords, requireKeywords, unwrapSchema } = await import("../config/json-schema.ts");
  const schema = unwrapSchema(written);
  try {
    const unknown = listUnknownKeywords(schema).join(", ");
    requireKeywords(schema);
    if (unknown)
      warnings.push(
        `${file} has keywords that JSON Schema lacks, which ask nothing: ${unknown}. Check their spelling.`,
      );
  } catch (error) {
    throw new UsageError(`${file} is not a JSON Schema: ${errorMessage(error)}. Correct it, or leave out --schema.`);
  }
  return schema;
}

/**
 * A task's worktree has the settings of the checkout that it came from, but its own copy of each slash command. So the
 * folders in a rule are filled in only now.
 */
function placeCommandRules(rules: Record<string, string[]>, from: string, to: string): Record<string, string[]> {
  const move = (file: string): string => (isInside(from, file) ? path.join(to, path.relative(from, file)) : file);
  return Object.fromEntries(
    Object.entries(rules).map(([file, allowed]) => {
      const folders = { CLAUDE_SKILL_DIR: path.dirname(move(file)), CLAUDE_PROJECT_DIR: to };
      return [move(file), allowed.map((rule) => fillVariables(rule, folders))];
    }),
  );
}
