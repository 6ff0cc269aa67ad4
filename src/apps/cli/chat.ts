import os from "node:os";
import path from "node:path";
import tty from "node:tty";
import type { Command } from "commander";
import { version } from "../../../package.json";
import { agentHome, readEnvironment } from "../../config/home.ts";
import { saveSetting } from "../../config/user-file.ts";
import { listFolderFiles, listUserFiles } from "../../context/instruction-files.ts";
import { UsageError } from "../../core/errors.ts";
import { extractText } from "../../core/messages.ts";
import type { Flags, Options } from "../../core/options.ts";
import type { RepeatedPrompt } from "../../core/session.ts";
import { createRedactor } from "../../guardrails/secrets/redact.ts";
import { findStoredSession, type Opening, openSession } from "../../session/open.ts";
import type { OpenSession } from "../../session/open-session.ts";
import { findAddedDirs, resolveOptions } from "../../session/options.ts";
import { findSession, newSessionDir, readSession, sessionDir, sessionDirs } from "../../state/sessions.ts";
import { summarise, summariseAll } from "../../state/summaries.ts";
import { branchSession } from "../../state/transfer.ts";
import { attachFile } from "../../tools/files/read.ts";
import type { JobSpec } from "../../workspace/commands/shell-types.ts";
import { listFiles } from "../../workspace/files/ripgrep.ts";
import { currentBranch } from "../../workspace/root.ts";
import type { Host, Start, Tasks } from "../tui/host.ts";
import { firstRun, modelsFor, saveDefault } from "./chat-models.ts";
import { watchSettings } from "./chat-settings.ts";
import type { TaskDefaults } from "./chat-tasks.ts";
import type { SessionFlags } from "./flags.ts";

export async function chat(
  words: string[],
  given: SessionFlags & { worktree?: boolean },
  program: Command,
): Promise<number> {
  const { worktree, ...flags } = given;
  if (words.length > 0 && !worktree && !flags.resume && !flags.continue) {
    const { offerCommand } = await import("./misspelled.ts");
    const exit = await offerCommand(words, program, hasTerminal() && flags.output === "text");
    if (exit !== undefined) return exit;
  }
  requireTerminal(flags);
  const prompt = words.join(" ").trim();
  if (worktree) {
    const { inNamedWorktree, inWorktree, isWorktreeName } = await import("./chat-worktree.ts");
    const [given, environment] = [toRunFlags(flags), readEnvironment()];
    const isName = await isWorktreeName(words, given, environment);
    if (isName === undefined) return 2;
    return isName
      ? inNamedWorktree(prompt, given, environment, (cwd) => start({ ...flags, cwd }, undefined, {}))
      : inWorktree(given, environment, (cwd) => start({ ...flags, cwd }, undefined, { prompt }));
  }
  // Claude Code's --resume takes a name or words to search for too.
  const named = typeof flags.resume === "string" ? flags.resume : "";
  const search = /^[\da-f]*$/.test(named) || hasSession(named) ? "" : named;
  const dir = search ? undefined : findStoredSession(flags, readEnvironment());
  const resume = dir ? path.basename(dir) : flags.resume ? { search } : undefined;
  return start(flags, dir, { prompt, resume });
}

export function resume(words: string[], flags: SessionFlags): Promise<number> {
  requireTerminal(flags);
  const search = words.join(" ").trim();
  const dir = hasSession(search) ? findSession(agentHome(), search) : undefined;
  return start(flags, dir, { resume: dir ? path.basename(dir) : { search } });
}

/** A few letters are more likely a word to search for than the start of an id. */
const hasSession = (id: string): boolean =>
  id.length >= 4 && sessionDirs(agentHome()).some((dir) => path.basename(dir).startsWith(id));

const toRunFlags = ({ output, stdin, resume, continue: latest, ...flags }: SessionFlags): Flags => flags;

async function start(flags: SessionFlags, dir: string | undefined, opening: Start): Promise<number> {
  const [host, { startTerminal }] = await Promise.all([hostFor(toRunFlags(flags), dir), import("../tui/start.tsx")]);
  return startTerminal(host, opening);
}

function readSaid(id: string): string {
  const said = readSession(sessionDir(agentHome(), id)).entries.map((entry) =>
    entry.type === "prompt" ? entry.text : entry.type === "reply" ? extractText(entry.blocks) : "",
  );
  return said.filter(Boolean).join("\n");
}

const hasTerminal = (): boolean => tty.isatty(0) && tty.isatty(1);

function requireTerminal(flags: SessionFlags): void {
  if (!hasTerminal()) {
    throw new UsageError('The interactive session needs a terminal. In a script or a pipe, use: agent run "<prompt>"');
  }
  if (flags.output !== "text")
    throw new UsageError(`--output ${flags.output} is for scripts. Use it with: agent run "<prompt>"`);
}

const storedOptions = (dir: string | undefined): Options | undefined =>
  dir ? readSession(dir).state.ledger.options : undefined;

/** A new conversation is not a change of mind about the place, the model, the strategy or what is forbidden. */
function carriedOver(flags: Flags, options: Options): Flags {
  const { cwd, model, baseUrl, contextWindow, effort, strategy, candidates, deny } = options;
  // Choosing a strategy ends --candidates.
  const kept = candidates && flags.candidates;
  return { ...flags, cwd, model, baseUrl, contextWindow, effort, strategy, candidates: kept, deny };
}

async function hostFor(given: Flags, dir: string | undefined): Promise<Host> {
  let flags = given;
  const resolved = await resolveOptions(flags, readEnvironment(), storedOptions(dir));
  const { cwd, workspace } = resolved.options;
  const { toTrustQuestion, update } = watchSettings(resolved);
  const redact = createRedactor(process.env);
  let session: OpenSession | undefined;
  let leftJobs: JobSpec[] = [];
  let listLoops = (): RepeatedPrompt[] => [];
  const inTerminal = { use: "terminal", loops: () => listLoops() } as const;

  function opened(): OpenSession {
    if (!session) throw new Error("No session is open yet.");
    return session;
  }

  function opening(id: string | undefined): Pick<Opening, "flags" | "dir"> {
    const stored = id ? findSession(agentHome(), id) : undefined;
    if (!session) return { flags: stored ? flags : { ...flags, cwd }, dir: stored };
    const current = session.options();
    // -C and --trust were given for the place where the program started.
    const trust = flags.trust && (storedOptions(stored) ?? current).workspace === workspace;
    return { flags: { ...(stored ? { ...flags, cwd: undefined } : carriedOver(flags, current)), trust }, dir: stored };
  }

  async function openAgain(id: string, like: Options, changes: Flags): Promise<OpenSession> {
    // A session in which nothing was said is not kept.
    const dir = hasSession(id) ? findSession(agentHome(), id) : undefined;
    session = await openSession({ ...inTerminal, flags: changes, dir, like });
    return session;
  }

  const openWorkspace = (): string => session?.options().workspace ?? workspace;
  const findPlace = (): TaskDefaults => ({ workspace: openWorkspace(), flags: opening(undefined).flags });
  let tasks: Promise<Tasks> | undefined;

  return {
    tasks() {
      tasks ??= import("./chat-tasks.ts").then(({ openTasks }) => openTasks(findPlace, readEnvironment()));
      return tasks;
    },
    cwd,
    version,
    home: agentHome(),
    redact: (text) => (session?.redact ?? redact)(text),
    trust: toTrustQuestion(resolved),
    async findNewTrust(id) {
      const next = opening(id);
      const found = await resolveOptions(next.flags, readEnvironment(), storedOptions(next.dir));
      // The question speaks of "this project", which is the one that the banner names.
      return found.options.workspace === workspace ? toTrustQuestion(found) : undefined;
    },
    async firstRun(id) {
      const next = opening(id);
      const { options, settings } = await resolveOptions(next.flags, readEnvironment(), storedOptions(next.dir));
      return firstRun(options, settings, ({ model, baseUrl, contextWindow }) => {
        flags = { ...flags, model, baseUrl, contextWindow };
      });
    },
    async open(id) {
      const last = session;
      session = await openSession({ ...inTerminal, afterClear: last && !id, ...opening(id) });
      return session;
    },
    async restartJobs() {
      for (const spec of leftJobs.splice(0)) await opened().restartJob(spec);
    },
    async askInPlanMode() {
      opened().askInPlanMode();
      await saveSetting(agentHome(), "ask_in_plan_mode", true);
    },
    async withFolder(name) {
      const [id, like] = [opened().id, opened().options()];
      leftJobs = opened().listRunningJobs();
      const [folder] = findAddedDirs("/add-dir", [name], like, readEnvironment().home);
      if (!folder || like.addedDirs?.includes(folder)) throw new UsageError(`${name} counts as workspace already.`);
      const addDir = [...(like.addedDirs ?? []).filter((each) => !like.configuredDirs?.includes(each)), folder];
      // The settings are read again, and a fault in them must not cost the open session.
      await resolveOptions({ addDir }, readEnvironment(), like);
      return { folder, open: () => openAgain(id, like, { addDir }) };
    },
    async withNewSettings() {
      const [id, like] = [opened().id, opened().options()];
      leftJobs = opened().listRunningJobs();
      const found = await resolveOptions({}, readEnvironment(), like);
      return { trust: toTrustQuestion(found, true), open: () => openAgain(id, like, {}) };
    },
    updateSettings: (ask) => update(opened(), ask),
    isWaiting: () => opened().pending().length > 0,
    hasOpenWork: () => opened().hasOpenWork(),
    branchSession(name) {
      const dir = newSessionDir(agentHome());
      branchSession(sessionDir(agentHome(), opened().id), dir, opened().options(), opened().redact(name));
      return path.basename(dir);
    },
    instructionFiles() {
      const { otherAgents, environment } = opened().settings;
      const files = [...listFolderFiles(openWorkspace(), otherAgents), ...listUserFiles(environment, otherAgents)];
      return files.flatMap(({ file, format }) => (format ? [] : file));
    },
    sessions: async () =>
      summariseAll(agentHome()).filter((found) => found.workspace === openWorkspace() && found.title && !found.review),
    hasSession,
    readSaid,
    readName: (id) => summarise(sessionDir(agentHome(), id)).name,
    models: () => modelsFor(opened().options(), opened().settings),
    mcp: () => opened().mcp,
    memories: () => opened().memories,
    saveSkill: async (memory) => (await import("./memory.ts")).saveSkill(openWorkspace(), memory).file,
    skills: () =>
      opened()
        .skills()
        .filter(({ modelOnly }) => !modelOnly),
    files: () => listFiles(opened().options().cwd),
    attach: ({ name, lines }) => attachFile(opened().options().cwd, os.homedir(), name, lines),
    init: async () => (await import("./init.ts")).writeDraft(openWorkspace()),
    doctor: async () => (await import("./doctor.ts")).describeSetUp(opened().options().cwd, openWorkspace()),
    reloadSkills: () => opened().reloadSkills(),
    detach: () => opened().detach(),
    listBackgroundAgents: () => opened().listBackgroundAgents(),
    stopBackgroundAgent: (id) => opened().stopBackgroundAgent(id),
    saveDefault: (name) => saveDefault(name, opened().options(), opened().settings),
    onJobEnd: (watcher) => opened().onJobEnd(watcher),
    reportEndedJobs: () => opened().reportEndedJobs(),
    subAgents: () => opened().subAgents(),
    shareLoops(list) {
      listLoops = list;
    },
    reportReview: (findings) => opened().reportReview(findings),
    notifyIdle: () => opened().notifyIdle(),
    askAside: (question, signal) => opened().askAside(question, signal),
    allowAlways: (rule) => opened().allowAlways(rule),
    askRules: () => opened().settings.ask,
    statusCommand() {
      const { statusLine } = opened().settings;
      const run = async (signal: AbortSignal): Promise<string> =>
        (await import("./chat-status-line.ts")).runStatusLine(opened(), signal);
      return statusLine && { refreshInterval: statusLine.refreshInterval, run };
    },
    branch: () => currentBranch(openWorkspace()),
    diffUncommitted: async () =>
      (await import("../../workspace/checkouts/working-tree.ts")).diffUncommitted(openWorkspace(), process.env),
    notify: () => opened().settings.notify,
    prefersVim: () => opened().settings.editorMode === "vim",
  };
}
