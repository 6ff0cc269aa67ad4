import { spawnSync } from "node:child_process";
import type { Rule } from "../config/settings/rule.ts";
import { FILE_COMMANDS } from "../core/permissions.ts";
import type { CommandEffect } from "../core/tool.ts";
import { oneLine } from "../lib/text/strings.ts";
import { isCheck, isInstall } from "../workspace/commands/kinds.ts";
import { type Confinement, pathConcerns } from "./command-paths.ts";
import { deniesCommand } from "./denied-commands.ts";
import {
  describeOpening,
  hostConcern,
  mayConnect,
  REGISTRIES,
  registriesAreOpen,
  wouldAskForRegistries,
} from "./hosts.ts";
import { findObstacle, findSeparable, isExcluded, isHarmlessOutside, logsIn, type Separable } from "./leaving.ts";
import { type Concern, LEAVES, type Policy } from "./policy.ts";
import { adviceOnRemoteRead, FETCH_VARIABLES, isGhRead, onlyReadsRemotes } from "./remote-reads.ts";
import { isBroad, matchesText, rulesFor } from "./rules.ts";
import { isLoopback } from "./sandbox/hosts.ts";
import { analyse } from "./shell/analyse.ts";
import { withKnownVariables } from "./shell/known-variables.ts";
import { COMPUTED_REDIRECT } from "./shell/trace.ts";
import type { Analysis, CommandPart, Hazard } from "./shell/types.ts";
import { restoresDamage } from "./undoable.ts";

/** The rule that lets a command leave the sandbox, which `bash(pattern)` alone does not. */
export const UNSANDBOXED = "unsandboxed";

export interface JudgedCommand {
  concerns: Concern[];
  sandboxed: boolean;
  /** It only reads and installs packages, so running it again repeats no effect. */
  installsOnly: boolean;
  checksOnly?: boolean;
  /** Why it is known not to work in the sandbox. Completes "It …". */
  obstacle?: string;
  separable?: Separable;
  /** For its environment. */
  variables?: Record<string, string>;
}

interface Setting {
  policy: Policy;
  confinement: Confinement;
  /** Why there is no sandbox to be had. */
  problem: string | undefined;
  /** The model asked to leave a sandbox that is there. */
  leaving: boolean;
  /** The line runs `gh`, or git with a remote. */
  logsIn?: boolean;
}

const isSafe = ({ risk, unseen }: Concern): boolean => !unseen && (risk === "read" || risk === "reversible");

/** Judges every simple command of a line, with the paths and hosts that it names. */
export async function judgeCommand(effect: CommandEffect, policy: Policy): Promise<JudgedCommand> {
  const { command, leaveSandbox, cwd = policy.cwd, hosts = [] } = effect;
  const external = policy.sandbox.external && policy.mode !== "full";
  const problem = policy.mode === "full" ? "Full mode runs without one." : await policy.sandbox.problem();
  const leaving = !problem && leaveSandbox;
  const sandboxed = !problem && !leaveSandbox;
  const confinement = external ? "external" : sandboxed ? "sandbox" : "none";
  const setting: Setting = { policy, confinement, problem: external ? undefined : problem, leaving };
  const analysis = analyse(command, cwd, policy.environment);
  const installsOnly = !analysis.opaque && analysis.parts.every(isRepeatable) && analysis.parts.some(installs);

  if (policy.unattended && policy.mode === "auto" && onlyReadsRemotes(analysis, policy)) {
    const concerns = await lineConcerns(command, asLocal(analysis), { ...setting, leaving: false });
    if (concerns.every(isSafe)) return { concerns, sandboxed: false, installsOnly, variables: FETCH_VARIABLES };
  }
  const concerns = [
    ...(await likelyConcerns(command, analysis, cwd, setting)),
    ...(await pathConcerns(NO_PART, { path: cwd, access: "list", redirect: false }, confinement, policy)),
    ...(sandboxed ? hosts.map((host) => hostConcern(host, policy)) : []),
  ];
  const isExposed = policy.mode === "auto" && setting.problem !== undefined;
  return {
    concerns: isExposed ? concerns.map((concern) => withoutSandbox(concern, setting)) : concerns,
    sandboxed,
    installsOnly,
    checksOnly:
      !analysis.opaque &&
      analysis.parts.some(({ readOnly }) => !readOnly) &&
      analysis.parts.every(({ readOnly, words }) => readOnly || isCheck(words ?? [])),
    separable: findSeparable(analysis.parts),
    obstacle: sandboxed && !analysis.opaque ? await findObstacle(analysis.parts, concerns, policy) : undefined,
  };
}

const GIT_CHANGES =
  /^git (add|am|apply|branch|checkout|cherry-pick|clone|commit|init|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag|worktree)( |$)/;

const isKnownToChange = (part: CommandPart): boolean =>
  installs(part) ||
  part.spellings.some((spelling) => GIT_CHANGES.test(spelling)) ||
  (/^gh /.test(part.text) && !isGhRead(part)) ||
  part.hazards.some(({ destroys, why }) => destroys || /push|publish/.test(why));

/** With nothing to hold a command, even a redirect is beyond what `auto` runs unasked. */
const withoutSandbox = (concern: Concern, { problem }: Setting): Concern =>
  concern.risk === "reversible" ? { ...concern, risk: "high", note: `There is no sandbox. ${problem}` } : concern;

const NO_PART: CommandPart = { text: "", spellings: [], readOnly: true, paths: [], hazards: [] };

const installs = ({ words }: CommandPart): boolean => words !== undefined && isInstall(words);

const isRepeatable = (part: CommandPart): boolean =>
  (part.readOnly || installs(part)) && part.paths.every(({ access }) => access !== "write");

const asLocal = ({ parts }: Analysis): Analysis => ({ parts: parts.map((part) => ({ ...part, hazards: [] })) });

/**
 * A line's own variables say more about it: `d=$(mktemp -d); rm -rf "$d"`. So does a `cd` that is all but sure
 * to succeed. That reading is a good guess and no proof, so it
 * spares a question only where confinement would hold the line just as it holds a script.
 */
async function likelyConcerns(command: string, analysis: Analysis, cwd: string, setting: Setting): Promise<Concern[]> {
  const written = await lineConcerns(command, analysis, setting);
  if (setting.confinement === "none") return written;
  const filled = withKnownVariables(command);
  // Or `cd web && npm test; cd ../api && go test` would ask about a folder beside the workspace.
  const followsCd = setting.policy.inTerminal && setting.confinement === "sandbox" && filled === command;
  if (filled === command && ((written.every(isSafe) && !followsCd) || !/\bcd\b/.test(command))) return written;
  const likely = analyse(filled, cwd, setting.policy.environment, { trustsCd: true });
  const guessed = await lineConcerns(command, likely, setting);
  if (followsCd && guessed.every(isSafe)) return [...guessed, ...written.filter(({ deniedBy }) => deniedBy)];
  if (setting.policy.mode !== "auto" || !guessed.every(isSafe))
    return [...written, ...guessed.filter((concern) => !isSafe(concern) || concern.deniedBy)];
  return [...guessed, ...written.filter((concern) => isSafe(concern) || concern.deniedBy)];
}

async function lineConcerns(command: string, { parts, opaque }: Analysis, given: Setting): Promise<Concern[]> {
  const { policy, confinement, leaving } = given;
  const rules = rulesFor(policy.allow, "bash", UNSANDBOXED);
  const hasHosts = policy.sandbox.hosts.length > 0 || rulesFor(policy.allow, "host").length > 0;
  const canSend = confinement !== "sandbox" || hasHosts || registriesAreOpen(policy) || parts.some(usesNetwork);
  const usable = policy.tainted && canSend ? rules.filter((rule) => !isBroad(rule)) : rules;
  // `bash` alone, or the line word for word.
  const whole = usable.find(
    (rule) => isBroad(rule) || (rule.pattern === command.trim() && (!leaving || rule.tool === UNSANDBOXED)),
  );
  const allow = [...policy.allow.filter((rule) => !rules.includes(rule)), ...usable];
  const setting = { ...given, policy: { ...policy, allow }, logsIn: parts.some(logsIn) };

  const denying = rulesFor(policy.deny, "bash", ...(leaving ? [UNSANDBOXED] : []));
  const deniedBy = denying.find((rule) => deniesCommand(rule, command, parts));
  const concerns: Concern[] = [{ risk: "read", why: "only reads", deniedBy }];
  // The sandbox holds a redirect to the rules for paths, wherever it leads.
  const mayHideCommand = opaque !== COMPUTED_REDIRECT || confinement !== "sandbox";
  if (opaque) concerns.push(opaqueConcern(command, opaque, mayHideCommand && denying.length > 0, confinement));
  if (leaving && parts.every(isHarmlessOutside)) concerns.push(LEAVING);
  for (const part of parts) concerns.push(...(await partConcerns(part, setting)));
  return concerns.map((concern) => ({
    ...concern,
    allowedBy: concern.allowedBy ?? (concern.unseen && whole && isBroad(whole) ? undefined : whole),
  }));
}

const LEAVING: Concern = { risk: "high", why: LEAVES, instead: "Run it inside the sandbox" };

/** What cannot be seen can do no more than a script, so under confinement it counts as one. */
function opaqueConcern(command: string, why: string, unseen: boolean, confinement: Confinement): Concern {
  const risk = confinement === "none" ? "high" : "reversible";
  const error = why.startsWith("has a syntax error") ? syntaxError(command) : undefined;
  if (error) return { risk, why: `has a syntax error (${error})`, unseen, invalid: true };
  return { risk, why, unseen, instead: "Spell the command out" };
}

/** Bash has the last word on its own syntax. With `-n` it runs nothing. */
function syntaxError(command: string): string | undefined {
  const { status, stderr } = spawnSync("/bin/bash", ["--noprofile", "--norc", "-n", "-O", "extglob"], {
    input: command,
    env: {},
    encoding: "utf8",
    timeout: 2000,
  });
  return status ? oneLine(stderr.replaceAll("/bin/bash: ", ""), 300) : undefined;
}

const usesNetwork = ({ hazards }: CommandPart): boolean => hazards.some(({ needs }) => needs === "network");

async function partConcerns(part: CommandPart, setting: Setting): Promise<Concern[]> {
  const { policy, confinement, problem, leaving } = setting;
  // A bare assignment has no words for a rule to name, yet it can change what every later command does.
  const matching = rulesFor(policy.allow, "bash", UNSANDBOXED).filter(
    (rule) => part.text && matchesText(rule, part.text),
  );
  // Whoever allows `git push` has allowed it the network too.
  const mustLeave = part.hazards.some(({ needs }) => needs) || isExcluded(part, policy);
  const tool = leaving && !mustLeave ? UNSANDBOXED : "bash";
  // What a person allows inside, they will want to allow outside in the same words.
  const pattern =
    (tool === UNSANDBOXED && matching.find((rule) => !isBroad(rule))?.pattern) ||
    (policy.inTerminal && confinement === "sandbox" && part.wideRule) ||
    part.rule;
  const own = {
    allowedBy: matching.find((rule) => tool === "bash" || rule.tool === tool),
    suggestion: pattern ? { tool, pattern } : undefined,
  };

  const concerns: Concern[] = [];
  if (policy.mode === "plan" && !part.readOnly && isKnownToChange(part))
    concerns.push({ risk: "read", why: "only reads", changes: true });
  // The fetch or push beside it obeys the same config.
  const onlyLooks = leaving && setting.logsIn && (await import("./git-limits.ts")).isSafeLook(part, policy);
  if (leaving && !isHarmlessOutside(part) && !onlyLooks) {
    concerns.push({ ...own, ...LEAVING });
  } else if (!part.readOnly) {
    // The program alone is named, since whoever reads this has the whole command beside it.
    const program = oneLine(part.text.split(" ").find((word) => !/^\w+=/.test(word)) ?? "", 60);
    const doubt = part.words ? ", which may change things" : " with arguments that are only known as it runs";
    const why = program ? `runs ${program}${doubt}` : "may change things";
    // Whoever allows `npm install`, by a rule or in person, has allowed it the registries.
    const isAsked = (policy.mode === "ask" || policy.mode === "edit") && wouldAskForRegistries(policy);
    const opens = (own.allowedBy || isAsked) && installs(part) ? { tool: REGISTRIES } : undefined;
    const note = opens && isAsked ? describeOpening("the package registries") : undefined;
    concerns.push(
      problem
        ? withoutSandbox({ ...own, risk: "reversible", why }, setting)
        : asEdit({ ...own, risk: "reversible", why, opens, note }, part.editsOnly, setting),
    );
  }
  for (const hazard of part.hazards) {
    const held = await heldHazard(hazard, part, setting);
    const allowedBy = hazard.risk === "critical" ? matching.find((rule) => namesCritical(rule, policy)) : own.allowedBy;
    const instead = adviceOnRemoteRead(part) ?? hazard.instead;
    const { risk, why, routine, needs } = hazard;
    const asked = { ...own, allowedBy, risk, why, routine, needsHost: Boolean(needs), instead };
    concerns.push(...(held?.map((concern) => ({ ...concern, allowedBy: concern.allowedBy ?? allowedBy })) ?? [asked]));
  }
  for (const use of part.paths) {
    for (const concern of await pathConcerns(part, use, confinement, policy)) {
      // A rule for a command covers its operands, but not its redirects, nor what is critical.
      const operand = !use.redirect && concern.risk !== "critical";
      const allowedBy = concern.allowedBy ?? (operand ? own.allowedBy : undefined);
      const judged = { ...concern, allowedBy, ...(operand && !part.readOnly && { suggestion: own.suggestion }) };
      concerns.push(asEdit(judged, use.redirect || part.editsOnly, setting));
    }
  }
  return concerns;
}

function asEdit(concern: Concern, isEdit: boolean | undefined, { policy, confinement }: Setting): Concern {
  if (!isEdit || concern.risk !== "reversible" || policy.mode !== "edit" || confinement !== "sandbox") return concern;
  return {
    ...concern,
    allowedBy: concern.allowedBy ?? rulesFor(policy.allow, FILE_COMMANDS)[0],
    // A script is better served by the narrow rule.
    suggestion: policy.inTerminal ? { tool: FILE_COMMANDS } : concern.suggestion,
  };
}

/** What is left of a hazard that confinement and undo can deal with. Undefined for any other. */
async function heldHazard(hazard: Hazard, part: CommandPart, setting: Setting): Promise<Concern[] | undefined> {
  const { policy, confinement } = setting;
  const { risk, needs, hosts = [], why, destroys } = hazard;
  if (confinement === "none" || risk !== "high") return undefined;
  if (destroys) {
    return (await restoresDamage(destroys, part.paths, policy)) ? [] : undefined;
  }
  if (needs !== "network" || /push|publish/.test(why)) return undefined;
  // The sandbox has a loopback of its own, and a proxy that judges whichever host an HTTP client turns out to want.
  const remote = (part.webHosts ?? hosts).filter((host) => !isLoopback(host));
  if (confinement === "sandbox" && part.webHosts) return remote.map((host) => hostConcern(host, policy));
  const isKnown = (part.webHosts ?? hosts).length > 0;
  return isKnown && remote.every((host) => mayConnect(host, policy)) ? [] : undefined;
}

/** `bash(git push *)` was not written with a force push in mind; `bash(git push --force *)` was. */
function namesCritical({ pattern = "" }: Rule, policy: Policy): boolean {
  const { parts } = analyse(pattern.replaceAll("*", "x"), policy.cwd, policy.environment);
  return parts.some(({ hazards }) => hazards.some(({ risk }) => risk === "critical"));
}

/** Text for a running job, which may well be a shell. It can do whatever the job can. */
export function inputConcerns(text: string, sandboxed: boolean, policy: Policy): Concern[] {
  const { parts } = analyse(text, policy.cwd, policy.environment);
  const denies = (rule: Rule): boolean => deniesCommand(rule, text, parts);
  const confined = sandboxed || policy.sandbox.external;
  const broad = rulesFor(policy.allow, "bash", "job").find(isBroad);
  return [
    {
      risk: confined ? "reversible" : "high",
      why: `types into a job that runs ${sandboxed ? "in" : "outside"} the sandbox`,
      deniedBy: rulesFor(policy.deny, "bash", "job").find(denies),
      allowedBy: policy.tainted ? undefined : broad,
      suggestion: { tool: "job" },
    },
  ];
}
