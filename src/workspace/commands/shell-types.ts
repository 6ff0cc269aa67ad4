import type { CommandEnd } from "../../core/outcome.ts";
import type { KeptJob } from "../../core/result.ts";
import type { BackgroundJob } from "../../core/session.ts";

export interface CommandSpec {
  command: string;
  cwd: string;
  /** Becomes `AGENT_CALL_ID`, and names the saved output. */
  id: string;
  sandboxed: boolean;
  /** May be `Infinity`. */
  timeoutMs: number;
  /** At the timeout it goes on as a job, rather than being ended. */
  overtime?: boolean;
  /** A person may turn it into a job while it runs. */
  detachable?: boolean;
  /** A process that it leaves behind becomes no job. It still ends with the session. */
  unlisted?: boolean;
  signal: AbortSignal;
  /** Closed when absent, except for a job or on a terminal. */
  stdin?: string;
  tty?: boolean;
  variables?: Record<string, string>;
  /** Has its parts report their own exit codes. These commands count as tests, beside the usual ones. */
  tests?: string[];
  /** Its output is for the model to read, so routine lines are left out. */
  condensed?: boolean;
  /** Decides on a host that is not open to the sandbox. The timeout waits meanwhile. */
  allowHost?(address: string): Promise<boolean>;
  progress?(text: string): void;
}

export interface CommandResult extends CommandEnd {
  /** stdout and stderr in order, redacted. When long, its head and tail around the saved file's path. */
  output: string;
  /** The file with all of the output, when that is only part of it. */
  saved?: string;
  timedOut: boolean;
  /** Whether the command, or something that it left behind, still runs. */
  running: boolean;
  /** A person turned it into a job. */
  detached?: true;
  /** What the model should know about the sandbox's part in this. */
  notes: string[];
  /** The hosts that the sandbox kept it from. */
  blocked: string[];
}

export interface JobRequest extends Pick<CommandSpec, "signal" | "allowHost"> {
  stop: boolean;
  input?: string;
  /** How long to wait for the job to end. */
  waitMs: number;
}

/** What it takes to start a job again. */
export type JobSpec = Pick<CommandSpec, "command" | "cwd" | "sandboxed" | "tty" | "variables">;

export interface Job extends BackgroundJob {
  sandboxed: boolean;
  spec: JobSpec;
  /** What its parts have reported so far. */
  readParts(): Pick<CommandEnd, "failedPart" | "test"> | undefined;
}

/** Each method throws a `ToolError` for a command that cannot be started or a job that is not known. */
export interface Shell {
  run(spec: CommandSpec): Promise<CommandResult>;
  /** Starts a command as a job. */
  start(spec: CommandSpec): Promise<CommandResult>;
  /** A job's output since the last look, and how it stands. */
  job(id: string, request: JobRequest): Promise<CommandResult>;
  /** Turns the detachable commands that are running into jobs, and says whether there were any. */
  detach(): boolean;
  describeJob(id: string): Job;
  /** Ends a job, and leaves its output for the model's next look. */
  stopJob(id: string): Promise<void>;
  /** Those that this process has started. */
  jobs(): Job[];
  /** Gives the function that stops the watching. */
  onJobEnd(watcher: () => void): () => void;
  hasJobs(): boolean;
  /** Puts a connection from the sandbox to whoever waits for a command just now. */
  allowHost(address: string): Promise<boolean>;
  /** Lets the running jobs outlive the agent. */
  releaseJobs(): Promise<KeptJob[]>;
  /** Ends everything that still runs. The sandbox is its owner's to close. */
  close(): Promise<void>;
}
