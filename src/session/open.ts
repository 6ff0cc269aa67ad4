import fs from "node:fs";
import { readEnvironment } from "../config/home.ts";
import { defaultSettings } from "../config/settings/settings.ts";
import { discoverExtensions } from "../context/extensions.ts";
import type { Environment } from "../core/environment.ts";
import { UsageError } from "../core/errors.ts";
import type { Flags, Options } from "../core/options.ts";
import type { RepeatedPrompt } from "../core/session.ts";
import type { Tool } from "../core/tool.ts";
import { findUnknownRules } from "../guardrails/unknown-rules.ts";
import { realPath } from "../lib/paths.ts";
import { isReplay, warnIfUnknown } from "../model/catalogue.ts";
import { runCloseHooks } from "../runtime/hooks/events.ts";
import { type Journal, journalFile, openJournal } from "../state/journal.ts";
import { findSession, newSessionDir, sessionDir } from "../state/sessions.ts";
import { latestSession } from "../state/summaries.ts";
import { findTaskAt } from "../state/tasks.ts";
import { buildAgent } from "./build.ts";
import { configuredModels } from "./model-choices.ts";
import type { OpenSession } from "./open-session.ts";
import { requireChecks, resolveOptions } from "./options.ts";
import { bundledSkills, findProjectPaths } from "./paths.ts";
import { checkProvider, withModel } from "./provider.ts";
import { createSession } from "./session.ts";
import { withoutSecrets } from "./workspace.ts";

export interface Opening {
  flags: Flags;
  /** A stored session's folder. Absent for a new session. */
  dir?: string;
  /**
   * `offline` makes no request and calls no tool, so it works with no key, and when the run has broken the settings.
   * `inspect` reads the settings, but needs no key and starts no server.
   */
  use: "script" | "terminal" | "offline" | "inspect";
  /** For a new session: options to begin with, as if they had been stored. */
  like?: Options;
  /** Marks a new session as a review's. */
  review?: true;
  /** By default, that of this process. */
  environment?: Environment;
  /** Entries by name, which join those in the settings for as long as the session is open. */
  mcpServers?: Record<string, unknown>;
  customTools?: Tool[];
  /** It takes the place of a conversation that the user has cleared. */
  afterClear?: boolean;
  loops?(): RepeatedPrompt[];
  /** May throw to refuse a stored session, before anything in it is changed. */
  check?(journal: Journal): void;
}

/** The one place where a session is built. All that can be wrong with the set-up is found before anything is stored. */
export async function openSession(opening: Opening): Promise<OpenSession> {
  const { flags, dir, use, customTools = [], environment = readEnvironment() } = opening;
  let journal = dir === undefined ? undefined : await openJournal(dir);
  try {
    if (journal) opening.check?.(journal);
    const stored = journal?.state.ledger.options ?? opening.like;
    const resolved =
      use === "offline" && stored
        ? { options: stored, settings: defaultSettings(environment), warnings: [] as string[], trustsOwnFiles: true }
        : await resolveOptions(flags, environment, stored);
    // In the terminal, a person has just been asked about the trust.
    if (use === "script" || use === "inspect") requireChecks(stored, resolved);
    const { warnings } = resolved;
    const options =
      journal && stored && flags.cwd !== undefined
        ? (await import("./moved.ts")).followMove(journal, resolved.options, flags.cwd, environment)
        : resolved.options;
    // A review changes nothing, so it is not told of the project's tests.
    if (opening.review)
      Object.assign(options, { review: true, atStart: options.atStart && { ...options.atStart, test: undefined } });
    if (use === "terminal" && !options.unattended) options.askInPlanMode = resolved.settings.askInPlanMode;
    const runs = use === "script" || use === "terminal";
    const mcpServers = runs ? { ...resolved.settings.mcpServers, ...opening.mcpServers } : {};
    const settings = { ...resolved.settings, mcpServers };
    const replay =
      runs && isReplay(options.model)
        ? (await import("./replay.ts")).openReplay(options, settings, environment)
        : undefined;
    if (replay) options.model = replay.name;
    else if (runs) checkProvider(options, settings);
    if (runs) warnings.push(...warnIfUnknown(options.model, settings));
    const search = {
      ...environment,
      cwd: options.cwd,
      workspace: options.workspace,
      otherAgents: settings.otherAgents,
      plugins: settings.plugins,
      outsideImports: settings.outsideImports,
    };
    const extensions = await discoverExtensions(search, bundledSkills());
    warnings.push(...extensions.atStart.warnings);

    journal ??= await openJournal(chooseFolder(realPath(environment.agentHome), runs ? options.workspace : undefined));
    if (JSON.stringify(options) !== JSON.stringify(journal.state.ledger.options))
      journal.append({ type: "options", options });
    const { OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT } = environment.variables;
    if (OTEL_EXPORTER_OTLP_ENDPOINT || OTEL_EXPORTER_OTLP_TRACES_ENDPOINT)
      warnings.push(...(await import("../trace/sender.ts")).sendAfterRuns(journal, environment));

    const { relearn, ...secrets } = withoutSecrets(settings, options.workspace, environment);
    const configured = configuredModels(settings);
    const models = replay?.replaceModels(configured) ?? configured;
    const mcpWaitMs = (use === "terminal" ? settings.terminalMcpWait : settings.mcpWait) * 1000;
    const parts = { journal, settings, environment, secrets, models, extensions, customTools, mcpWaitMs };
    const { afterClear, loops } = opening;
    const { agent, close } = buildAgent({ ...parts, inTerminal: use === "terminal", afterClear, loops });
    const twice = agent.tools.builtIn.find((tool) => agent.tools.find(tool.name) !== tool);
    if (twice) {
      await close();
      throw new UsageError(`There is a tool named ${twice.name} already. Give yours another name.`);
    }
    warnings.push(...findUnknownRules(agent.tools.builtIn, agent.guard.policy()));
    const player = replay?.play(journal);
    const session = createSession(agent, {
      warnings,
      review: player?.review,
      switchTo(name) {
        // The model's key may have been entered just now.
        relearn();
        const switched = withModel(agent.journal.options, name);
        checkProvider(switched, settings);
        for (const text of warnIfUnknown(switched.model, settings)) agent.journal.emit({ type: "warning", text });
        return switched;
      },
      close: () =>
        runCloseHooks(agent)
          .then(close)
          .finally(() => letGo(agent.journal)),
    });
    return player ? { ...session, run: (...args) => player.run(session, ...args) } : session;
  } catch (error) {
    if (journal && dir === undefined) letGo(journal);
    journal?.close();
    throw error;
  }
}

/** The first session that runs in a task's worktree is the task's own, and takes its id. */
function chooseFolder(agentHome: string, workspace: string | undefined): string {
  const task = workspace && findTaskAt(agentHome, workspace);
  const own = task && sessionDir(agentHome, task.id);
  return own && !fs.existsSync(journalFile(own)) ? own : newSessionDir(agentHome);
}

/** The folder of the session that `resume` names, or with `continue`, of the workspace's latest. */
export function findStoredSession(
  { cwd, resume, continue: latest }: { cwd?: string; resume?: string | true; continue?: boolean },
  environment: Environment,
): string | undefined {
  if (typeof resume === "string") return findSession(environment.agentHome, resume);
  return latest ? latestSession(environment.agentHome, findProjectPaths(cwd, environment.home).workspace) : undefined;
}

function letGo(journal: Journal): void {
  const { ledger, conversation } = journal.state;
  if (!ledger.prefix && conversation.messages.length === 0) fs.rmSync(journal.dir, { recursive: true, force: true });
  journal.close();
}
