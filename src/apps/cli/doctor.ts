import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { agentHome, readEnvironment } from "../../config/home.ts";
import { defaultSettings } from "../../config/settings/settings.ts";
import { errorMessage } from "../../core/errors.ts";
import { createSandbox } from "../../guardrails/sandbox/sandbox.ts";
import { DEFAULT_MODEL, isKnown, parseModelName } from "../../model/catalogue.ts";
import { modelsAt } from "../../model/connect.ts";
import { resolveOptions } from "../../session/options.ts";
import { bundledSkills, findProjectPaths } from "../../session/paths.ts";
import { adviseOnKey, checkProvider, missingKey, serverFor } from "../../session/provider.ts";
import { ripgrepPath } from "../../workspace/files/ripgrep.ts";
import { checkFiles } from "./doctor-files.ts";
import type { Finding } from "./doctor-finding.ts";
import type { DataFlags } from "./flags.ts";
import { inform, print, table } from "./print.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };
const SERVER_TIMEOUT_MS = 5000;
const MAX_SHOWN = 40;

const ok = (detail: string): Finding => ({ status: "ok", detail });
const fault = (detail: string): Finding => ({ status: "fault", detail });
const warned = (warnings: string[], otherwise: string): Finding =>
  warnings.length ? { status: "warning", detail: warnings.join(" ") } : ok(otherwise);

/** Exits 1 if anything would stop a run. */
export async function doctor(flags: DataFlags & { live?: boolean; model?: string }): Promise<number> {
  const { cwd, workspace } = findProjectPaths(flags.cwd);
  const chosen = { cwd, model: flags.model };
  const findings = await examine(chosen, workspace);
  if (flags.live) {
    const unready = findings.find(({ id, status }) => status === "fault" && ["settings", "key", "model"].includes(id));
    if (unready) findings.push({ id: "live", ...notTried(unready.id) });
    else findings.push(...(await (await import("./doctor-live.ts")).checkLive(chosen, inform)));
  }
  print(flags, findings, () => table(toRows(findings, workspace)));
  return findings.some(({ status }) => status === "fault") ? 1 : 0;
}

/** What `/doctor` shows in the terminal session. */
export const describeSetUp = async (cwd: string, workspace: string): Promise<[string, string][]> =>
  toRows(await examine({ cwd }, workspace), workspace);

type Chosen = { cwd: string; model?: string };
type NamedFinding = Finding & { id: string };

const shorten = (items: string[]): string[] =>
  items.length > MAX_SHOWN + 1
    ? [...items.slice(0, MAX_SHOWN), `and ${items.length - MAX_SHOWN} more, which "agent doctor --output json" lists`]
    : items;

const toRows = (findings: NamedFinding[], workspace: string): [string, string][] =>
  findings.flatMap(({ id, status, detail, items = [] }): [string, string][] => [
    [`${MARKS[status]} ${id}`, detail],
    ...shorten(items).map((item): [string, string] => ["", `- ${item.replaceAll(`${workspace}/`, "")}`]),
  ]);

async function examine(chosen: Chosen, workspace: string): Promise<NamedFinding[]> {
  const { cwd } = chosen;
  const checks: Record<string, () => Finding | Promise<Finding>> = {
    node: () =>
      process.versions.node.localeCompare("20.20", "en", { numeric: true }) >= 0
        ? ok(process.version)
        : fault(`${process.version} is too old. Install Node 20.20 or newer.`),
    bash: () => program("bash", "fault", "Commands need it: install bash."),
    git: () => program("git", "warning", "Undo needs it to cover commands: install git."),
    ripgrep: async () => program(await ripgrepPath(), "fault", "Searches need it: install agent again."),
    sandbox: () => checkSandbox(workspace),
    home: checkHome,
    settings: async () => warned((await resolveOptions(chosen, readEnvironment())).warnings, "valid"),
    key: () => checkKey(chosen),
    model: () => checkModel(chosen),
  };
  const failed = (error: unknown): Finding => fault(errorMessage(error));
  const setUp = await Promise.all(
    Object.entries(checks).map(async ([id, check]) => ({ id, ...(await Promise.resolve().then(check).catch(failed)) })),
  );
  const files = await checkFiles({ ...readEnvironment(), cwd, workspace }, bundledSkills()).catch((error: unknown) => ({
    files: failed(error),
  }));
  return [...setUp, ...Object.entries(files).map(([id, found]) => ({ id, ...found }))];
}

function program(name: string, missing: Finding["status"], advice: string): Finding {
  const { status, stdout } = spawnSync(name, ["--version"], { encoding: "utf8" });
  return status === 0 ? ok(stdout.split("\n")[0] ?? "") : { status: missing, detail: `Not found. ${advice}` };
}

function checkHome(): Finding {
  const home = agentHome();
  try {
    fs.mkdirSync(home, { recursive: true, mode: 0o700 });
    fs.rmdirSync(fs.mkdtempSync(path.join(home, "probe-")));
  } catch (error) {
    return fault(
      `Cannot write ${home} (${errorMessage(error)}). Make it writable, or set AGENT_HOME to another folder.`,
    );
  }
  const keys = path.join(home, "credentials.json");
  const exposed = (fs.statSync(keys, { throwIfNoEntry: false })?.mode ?? 0) & 0o077;
  return warned(exposed ? [`Other users can read your key. Run: chmod 600 ${keys}`] : [], home);
}

async function checkSandbox(workspace: string): Promise<Finding> {
  const tempDir = fs.mkdtempSync(path.join(os.tmpdir(), "agent-doctor-"));
  const sandbox = createSandbox({
    environment: readEnvironment(),
    workspace,
    agentHome: agentHome(),
    tempDir,
    readable: [],
    writable: [],
    addedDirs: [],
    hosts: () => [],
    credentialPaths: [],
    hidden: () => false,
  });
  try {
    const problem = await sandbox.problem();
    return warned(problem ? [`${problem} Until then, auto mode asks before commands.`] : [], "works");
  } finally {
    await sandbox.close();
    fs.rmSync(tempDir, { recursive: true, force: true });
  }
}

const notTried = (first: string): Finding => warned([`Not tried: mend the ${first} first.`], "");

async function checkKey(chosen: Chosen): Promise<Finding> {
  const resolved = await resolveOptions(chosen, readEnvironment()).catch(() => undefined);
  const missing = missingKey(
    resolved?.options.model ?? DEFAULT_MODEL,
    resolved?.settings ?? defaultSettings(readEnvironment()),
  );
  if (!missing) return ok("set, or not needed");
  return fault(`None. ${adviseOnKey(missing.provider, missing.variable)}`);
}

/** Asks the configured server for its models, which costs nothing and tests the address and the key. */
async function checkModel(chosen: Chosen): Promise<Finding> {
  const resolved = await resolveOptions(chosen, readEnvironment()).catch(() => undefined);
  if (!resolved) return notTried("settings");
  const { options, settings } = resolved;
  if (missingKey(options.model, settings)) return notTried("key");
  checkProvider(options, settings);
  const { provider, id } = parseModelName(options.model);
  if (provider === "local") return ok(options.model);
  const server = { ...serverFor(provider, settings, undefined, id), stallMs: SERVER_TIMEOUT_MS };
  const listed = (await modelsAt(server)).some((served) => served === id || served === `${id}:latest`);
  const advice = `${server.baseUrl} does not list ${id}. "agent models list ${provider}" shows what it has.`;
  return warned(listed || isKnown(options.model, settings) ? [] : [advice], `${options.model} at ${server.baseUrl}`);
}
