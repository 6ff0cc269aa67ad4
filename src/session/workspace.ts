import fs from "node:fs";
import path from "node:path";
import { findDocuments } from "../config/document.ts";
import type { Settings } from "../config/settings/settings.ts";
import type { AgentKind } from "../context/agents.ts";
import { findAgentMemory, findProjectMemory } from "../context/claude-memory.ts";
import type { Skill } from "../context/skills/skills.ts";
import type { Environment } from "../core/environment.ts";
import { isFrozen, isHiddenFromCommands, isHiddenNow } from "../guardrails/files.ts";
import { askableRegistries, mayConnect, openHosts } from "../guardrails/hosts.ts";
import { installedSoftware } from "../guardrails/installed.ts";
import type { Policy } from "../guardrails/policy.ts";
import { viewCaches } from "../guardrails/sandbox/cache-store.ts";
import { createGit } from "../guardrails/sandbox/git.ts";
import { registryHosts } from "../guardrails/sandbox/registries.ts";
import { createSandbox } from "../guardrails/sandbox/sandbox.ts";
import { createClassifier } from "../guardrails/secrets/committed.ts";
import { envFileValues } from "../guardrails/secrets/env-files.ts";
import { createRedactor } from "../guardrails/secrets/redact.ts";
import { credentialPaths, withoutProviderKeys } from "../guardrails/secrets/secrets.ts";
import { memoize } from "../lib/async.ts";
import { absolute, realPath } from "../lib/paths.ts";
import type { Workspace } from "../runtime/agent.ts";
import { openActivity } from "../state/activity.ts";
import type { Journal } from "../state/journal.ts";
import { createLanguageServers, type LanguageServers } from "../tools/lsp/servers.ts";
import { createShell } from "../workspace/commands/shell.ts";
import { combineSnapshots } from "../workspace/snapshots/combined.ts";
import { openSnapshots, type Snapshots } from "../workspace/snapshots/snapshots.ts";
import { bundledManual } from "./paths.ts";
import { keyVariables, knownKeys, onPrintedKey } from "./provider.ts";

export interface Secrets {
  /** The environment for commands and servers. */
  env: NodeJS.ProcessEnv;
  redact(text: string): string;
  /** Adds to `env`, and learns the secrets among them. */
  addVariables(variables: Record<string, string>): void;
}

/** `relearn` takes in the keys that have been stored since. */
export function withoutSecrets(
  settings: Settings,
  workspace: string,
  environment: Environment,
): Secrets & { relearn(): void } {
  const searchKey = [settings.webSearch?.keyEnv ?? []].flat();
  const values = [...knownKeys(settings), ...searchKey.flatMap((name) => environment.variables[name] ?? [])];
  const exported = { ...environment.variables, ...settings.env };
  const programs = settings.plugins.map(({ root }) => path.join(root, "bin")).filter((folder) => fs.existsSync(folder));
  // Last, so that a plugin cannot change what a known command runs.
  if (programs.length > 0) exported.PATH = [exported.PATH, ...programs].filter(Boolean).join(":");
  const variables = { ...envFileValues(workspace, exported), ...exported };
  // A secret that a setting has replaced is still a secret.
  for (const name of Object.keys(settings.env)) variables[`OUTER_${name}`] = environment.variables[name];
  let redact = createRedactor(variables, values);
  onPrintedKey(settings, (key) => {
    values.push(key);
    redact = createRedactor(variables, values);
  });
  const keyNames = [...keyVariables(settings), ...searchKey];
  const env = withoutProviderKeys(exported, keyNames);
  return {
    env,
    addVariables(added) {
      Object.assign(env, withoutProviderKeys(added, keyNames));
      for (const [name, value] of Object.entries(added))
        Object.assign(variables, { [`EARLIER_${name}`]: variables[name], [name]: value });
      redact = createRedactor(variables, values);
    },
    redact: (text) => redact(text),
    relearn() {
      values.push(...knownKeys(settings).filter((key) => !values.includes(key)));
      redact = createRedactor(variables, values);
    },
  };
}

export interface OpenWorkspace extends Workspace {
  /** Absent when the settings turn them off. */
  languageServers?: LanguageServers;
  /** The part of a policy that depends on the place. */
  bounds: Pick<
    Policy,
    | "workspace"
    | "addedDirs"
    | "agentHome"
    | "environment"
    | "readable"
    | "isInstalled"
    | "classifyTracked"
    | "hookScripts"
    | "sandbox"
    | "restorable"
  >;
  close(): Promise<void>;
}

export interface WorkspaceParts extends Secrets {
  journal: Journal;
  environment: Environment;
  settings: Settings;
  skills: Skill[];
  kinds: AgentKind[];
  /** The folder that holds the snapshot store. */
  store: string;
  policy(): Policy;
}

const EXTERNAL = "The machine itself is the sandbox.";

export function openWorkspace({
  journal,
  environment,
  settings,
  skills,
  kinds,
  store,
  policy,
  env,
  redact,
  addVariables,
}: WorkspaceParts): OpenWorkspace {
  const { workspace, addedDirs = [], unattended } = journal.options;
  const external = journal.options.sandbox === "external";
  const home = realPath(environment.agentHome);
  const outputDir = path.join(realPath(journal.dir), "output");
  const tempDir = path.join(realPath(journal.dir), "tmp");
  const readable = [
    outputDir,
    bundledManual(),
    ...skills.map((skill) => skill.dir),
    ...settings.plugins.map(({ root }) => root),
  ];
  const memories = [
    findProjectMemory(settings, workspace),
    ...kinds.map((kind) => findAgentMemory(settings, workspace, kind)),
  ];
  readable.push(...memories.flatMap((folder) => folder ?? []));
  const writable = settings.sandbox.writable.map((folder) => realPath(folder));
  let registries: string[] | undefined;
  let keepsJobs = false;
  // Both kinds of hook are replaced together.
  const scriptsFor = memoize((_hooks: Settings["hooks"]) => findScripts(settings, workspace, environment.home));
  const hookScripts = (): string[] => scriptsFor(settings.hooks);

  const sandbox = createSandbox({
    environment,
    writable,
    addedDirs,
    hosts: () => openHosts(policy()),
    ownBranch: journal.options.task?.branch,
    askable: () => askableRegistries(policy()),
    askHost: async (address) => mayConnect(address, policy()) || shell.allowHost(address),
    onServer: (server) => journal.emit({ type: "server", ...server }),
    workspace,
    agentHome: home,
    readable,
    tempDir,
    credentialPaths: credentialPaths(environment.home),
    hidden: (file) => isHiddenFromCommands(file, { ...policy(), isGenerated: () => false }),
    // The user may yet put a real secret in a generated file, so that is looked at before each command.
    exempt: (file) => !isHiddenNow(file, policy()),
    frozen: (file) => isFrozen(file, policy()),
    describeRules: () => JSON.stringify([settings.allow, settings.deny, hookScripts()]),
  });
  const shell = createShell({ outputDir, env, redact, sandbox, keepsJobs: () => journal.options.keepJobs === true });
  const warn = (text: string): void => journal.emit({ type: "warning", text });
  const languageServers = settings.languageServers
    ? createLanguageServers({ workspace, variables: env, home: environment.home, sandbox, policy, warn })
    : undefined;
  const openStore = (folder: string): Snapshots =>
    openSnapshots({ environment: { ...environment, agentHome: store }, workspace: folder, warn });
  const snapshots = combineSnapshots(
    openStore(workspace),
    journal.state.ledger.addedDirs.map((folder) => ({
      folder,
      snapshots: openStore(folder),
      watched: addedDirs.includes(folder),
    })),
  );
  const [isInstalled, caches] = [installedSoftware(env, environment.home), viewCaches(home, workspace)];
  const activity = openActivity(home, journal.id, [workspace, ...addedDirs]);
  return {
    shell,
    snapshots,
    activity,
    recorded: () => journal.state.ledger.changes,
    languageServers,
    outputDir,
    variables: env,
    addVariables,
    bounds: {
      workspace,
      addedDirs,
      agentHome: home,
      environment,
      readable,
      isInstalled: (file) => isInstalled(file) || caches.holds(file),
      classifyTracked: createClassifier(workspace, () =>
        createGit(environment.variables, [workspace, ...addedDirs, ...writable]),
      ),
      hookScripts,
      sandbox: {
        problem: async () => (external ? EXTERNAL : sandbox.problem()),
        isLikely: sandbox.isLikely,
        external,
        tmp: external ? realPath("/tmp") : path.join(tempDir, "tmp"),
        writable,
        hosts: settings.sandbox.hosts,
        registries: () => (registries ??= registryHosts(env, environment.home, [workspace, ...addedDirs, ...writable])),
        registryAccess:
          settings.sandbox.registries === false ? "closed" : settings.sandbox.registries || unattended ? "open" : "ask",
        locateCached: caches.locate,
        hasJobs: shell.hasJobs,
        excludedCommands: settings.sandbox.excludedCommands,
      },
      restorable: (file) => snapshots.covers(file),
    },
    async keepJobs() {
      const jobs = await shell.releaseJobs();
      keepsJobs ||= jobs.length > 0;
      return jobs;
    },
    async close() {
      await Promise.all([shell.close(), languageServers?.close()]);
      await Promise.allSettled([sandbox.close({ keepJobs: keepsJobs }), snapshots.close()]);
      activity.close();
    },
  };
}

/** The programs among the files that hooks name. A formatter's hook also names files that are meant to be edited. */
function findScripts({ hooks, claudeHooks }: Settings, workspace: string, home: string): string[] {
  const all = [...Object.values(hooks).flat(), ...claudeHooks.filter((hook) => "command" in hook)];
  const commands = all.flatMap(({ command }) =>
    command
      .replace(/\$\{?CLAUDE_PROJECT_DIR(:-[^}]*)?\}?/g, ".")
      .replace(/\$\{?HOME\b\}?/g, "~")
      .split(/[;&|\n]+/)
      .map((part) => part.replace(/^\s*(uv|bun|deno) run\b/, "node").replace(/^\s*(npx|bunx|exec)\s/, "")),
  );
  // A script there is likely to load the ones beside it.
  const beside =
    claudeHooks.length > 0 ? findDocuments(path.join(workspace, ".claude/hooks"), /\.([cm]?[jt]s|py|sh|rb)$/) : [];
  const named = commands.flatMap((command) => {
    const [program = "", ...rest] = command.replace(/["']/g, "").trim().split(/\s+/);
    const interprets = /(^|\/)((ba|z|da)?sh|node|python[\d.]*|ruby|perl|deno|bun|tsx|source|\.)$/.test(program);
    return [program.includes("/") && program, interprets && rest.find((word) => !word.startsWith("-"))];
  });
  return [...named, ...beside]
    .flatMap((name) => (name ? realPath(path.resolve(absolute(workspace, name, home))) : []))
    .filter((file) => fs.existsSync(file));
}
