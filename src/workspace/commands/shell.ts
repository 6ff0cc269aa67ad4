import { randomBytes } from "node:crypto";
import path from "node:path";
import { ToolError } from "../../core/errors.ts";
import type { KeptJob } from "../../core/result.ts";
import { type Command, startCommand, waitFor } from "./command.ts";
import { commandEnvironment, onTerminal } from "./environment.ts";
import { createJobs } from "./jobs.ts";
import { BASH_FLAGS } from "./process.ts";
import { describe, type Run, report } from "./run.ts";
import type { Sandbox } from "./sandbox.ts";
import type { CommandResult, CommandSpec, JobRequest, Shell } from "./shell-types.ts";

/** How long a background command is watched, so that one that fails at once says so at once. */
const STARTUP_MS = 500;
/** A command that passes its timeout may be stuck for good, so as a job it does not get for ever. */
export const OVERTIME_MS = 30 * 60_000;
const PROMPT_MS = 2000;
const POLL_MS = 250;
const RECENT_CHARACTERS = 8000;
const SERVER_POLL_MS = 1000;
const MAX_STARTS = 3;
/** What such a line leaves behind is the job itself. */
const ENDS_IN_BACKGROUND = /&[\s;)]*$/;
const MAY_FETCH = /\b(git|gh)\s.{0,200}\b(fetch|pull|checkout|update)\b/;

export interface ShellOptions {
  outputDir: string;
  /** With provider keys already removed. */
  env: NodeJS.ProcessEnv;
  redact(text: string): string;
  sandbox?: Sandbox;
  /** Whether jobs may come to be kept. */
  keepsJobs?(): boolean;
}

export function createShell({ outputDir, env, redact, sandbox, keepsJobs }: ShellOptions): Shell {
  const jobs = createJobs<Run>(outputDir);
  const running = new Set<Command>();
  const deciders = new Set<NonNullable<CommandSpec["allowHost"]>>();
  const detachers = new Set<() => void>();
  const jobWatchers = new Set<() => void>();
  let questions = 0;
  let serverPoll: NodeJS.Timeout | undefined;

  async function launch(spec: CommandSpec, isJob: boolean): Promise<Run> {
    if (spec.command.includes("\0")) throw new ToolError("A command cannot hold a NUL character. Use printf '\\0'.");
    if (spec.sandboxed && !sandbox) throw new ToolError("There is no sandbox to run this command in.");
    const watched =
      spec.tests && !spec.tty
        ? (await import("./statuses.ts")).watchParts(spec.command, spec.tests, spec.cwd)
        : undefined;
    const plain = {
      argv: ["bash", ...BASH_FLAGS, spec.tty ? onTerminal(spec.command) : (watched?.command ?? spec.command)],
      cwd: spec.cwd,
      env: { ...commandEnvironment(env, spec.id), ...spec.variables },
    };
    const confined = spec.sandboxed ? await sandbox?.confine(plain) : undefined;
    const mayFetch = !confined && running.size === 0 && MAY_FETCH.test(spec.command);
    const acceptFetched = mayFetch ? await sandbox?.watchFetch() : undefined;
    const name = path.resolve(outputDir, spec.id.replace(/[^\w-]/g, "_").slice(0, 100));
    const log = `${name}.kept-${randomBytes(4).toString("hex")}.txt`;
    const state: Omit<Run, "command"> = { spec, confined, watched, log, progress: spec.progress, timedOut: false };
    if (spec.condensed) {
      const { condenseOutput } = await import("./condense/result.ts");
      state.condense = (output, saved, succeeded) =>
        condenseOutput({ command: spec.command, output, saved, succeeded, file: `${name}.whole.txt` });
    }
    function progress(text: string): void {
      state.recentOutput = ((state.recentOutput ?? "") + text.slice(-RECENT_CHARACTERS)).slice(-RECENT_CHARACTERS);
      state.progress?.(text);
    }
    const command = await startCommand(
      {
        ...(confined?.launch ?? plain),
        stdin: spec.stdin ?? (isJob || spec.tty ? true : undefined),
        reportsStatuses: watched?.reportsStatuses,
        releasedLog: keepsJobs?.() ? log : undefined,
      },
      { file: `${name}.txt`, redact, progress },
    );
    running.add(command);
    void command.exited.then(acceptFetched);
    void command.ended.then((exit) => {
      state.exit = exit;
      running.delete(command);
    });
    return Object.assign(state, { command });
  }

  function adopt(run: Run, awaitsShell = true): void {
    const { command, spec } = run;
    run.progress = undefined;
    run.job = jobs.add(run);
    if (awaitsShell && !ENDS_IN_BACKGROUND.test(spec.command))
      run.finished = command.exited.then(async (exit) => {
        if (await command.leftChildren()) run.shellExit = exit ?? undefined;
      });
    for (const end of [run.finished, command.ended])
      void end?.then(() => jobWatchers.forEach((watcher) => void watcher()));
    if (run.confined) serverPoll ??= setInterval(exposeServers, SERVER_POLL_MS).unref();
  }

  function exposeServers(): void {
    // A server that cannot be reached from outside still works for the model.
    void sandbox?.exposeServers().catch(() => {});
    if (running.size > 0) return;
    clearInterval(serverPoll);
    serverPoll = undefined;
  }

  function endAfter(run: Run, ms: number): void {
    void waitFor(run.command.ended, ms).then((how) => {
      run.timedOut = how === "timeout";
      return run.command.stop();
    });
  }

  /** Waits as `waitFor` does, not counting the time in which a person is asked about a host. */
  async function attend(
    done: Promise<unknown>,
    ms: number,
    { signal, allowHost }: Pick<CommandSpec, "signal" | "allowHost">,
    leaves = (): boolean => false,
  ): Promise<"done" | "timeout" | "aborted" | "left"> {
    if (allowHost) deciders.add(allowHost);
    try {
      for (let left = ms; ; ) {
        const began = Date.now();
        const how = await waitFor(done, Math.min(left, POLL_MS), signal);
        if (questions === 0) left -= Date.now() - began;
        else left = Math.max(left, POLL_MS);
        if (how !== "timeout" || left <= 0) return how;
        if (questions === 0 && leaves()) return "left";
      }
    } finally {
      if (allowHost) deciders.delete(allowHost);
    }
  }

  async function untilStarted(
    spec: CommandSpec,
    isJob: boolean,
    watch: (run: Run) => Promise<CommandResult>,
  ): Promise<CommandResult> {
    for (let starts = 1; !spec.signal.aborted; starts++) {
      const run = await launch(spec, isJob);
      const result = await watch(run);
      if (starts === MAX_STARTS || result.exit !== 1 || !run.confined?.isFalseStart(result.output)) return result;
    }
    return NEVER_STARTED;
  }

  async function watchCommand(run: Run): Promise<CommandResult> {
    const { command, spec } = run;
    let isDetached = false;
    const detach = (): void => {
      isDetached = true;
    };
    if (spec.detachable) detachers.add(detach);
    const leaves = (): boolean => isDetached || (!!spec.tty && command.msAtPrompt() > PROMPT_MS);
    const how = await attend(command.exited, spec.timeoutMs, spec, leaves).finally(() => detachers.delete(detach));
    if (how === "left" && isDetached) {
      adopt(run);
      return { ...report(run), detached: true };
    }
    if (how === "left" || (how === "timeout" && spec.overtime)) {
      adopt(run);
      endAfter(run, OVERTIME_MS);
      return { ...report(run), timedOut: how === "timeout" };
    }
    run.timedOut = how === "timeout";
    if (how !== "done") await command.stop();
    else if (!spec.unlisted && (await command.leftChildren())) adopt(run, false);
    return report(run, how === "done" ? await command.exited : null);
  }

  async function watchJob(run: Run): Promise<CommandResult> {
    endAfter(run, run.spec.timeoutMs);
    if ((await attend(run.command.ended, STARTUP_MS, run.spec)) === "aborted") await run.command.stop();
    else adopt(run, (await Promise.race([run.command.exited, undefined])) !== 0);
    return report(run);
  }

  return {
    run: (spec) => untilStarted(spec, false, watchCommand),
    start: (spec) => untilStarted(spec, true, watchJob),

    async job(id: string, request: JobRequest): Promise<CommandResult> {
      const { stop, input, waitMs } = request;
      const run = jobs.get(id);
      if (input !== undefined && !run.command.write(input)) {
        const why =
          run.exit === undefined ? "was not started with background or tty, so it takes no input" : "has ended";
        throw new ToolError(`Job ${run.job} ${why}.`);
      }
      if (!stop || input !== undefined) await attend(run.finished ?? run.command.ended, waitMs, request);
      if (stop) await run.command.stop();
      if (stop || !run.finished || run.shellExit === undefined) return report(run);
      run.finished = undefined;
      return report(run, run.shellExit);
    },

    detach() {
      for (const detach of detachers) detach();
      return detachers.size > 0;
    },

    describeJob: (id) => describe(jobs.get(id)),
    stopJob: (id) => jobs.get(id).command.stop(),
    jobs: () => jobs.all().map(describe),
    onJobEnd(watcher) {
      jobWatchers.add(watcher);
      return () => void jobWatchers.delete(watcher);
    },
    hasJobs: () => running.size > 0,

    async allowHost(address: string): Promise<boolean> {
      questions++;
      try {
        return (await [...deciders].at(-1)?.(address)) ?? false;
      } finally {
        questions--;
      }
    },

    async releaseJobs(): Promise<KeptJob[]> {
      const kept: KeptJob[] = [];
      await sandbox?.exposeServers().catch(() => {});
      for (const { job = 0, spec, command, log } of jobs.all().filter(({ exit }) => exit === undefined)) {
        running.delete(command);
        kept.push({ id: job, command: redact(spec.command), pid: (await command.release()) ?? null, log });
      }
      return kept;
    },

    async close(): Promise<void> {
      clearInterval(serverPoll);
      await Promise.all([...running].map((command) => command.stop()));
    },
  };
}

const NEVER_STARTED: CommandResult = {
  output: "",
  exit: null,
  timedOut: false,
  running: false,
  notes: [],
  blocked: [],
};
