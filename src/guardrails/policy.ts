import type { Rule } from "../config/settings/rule.ts";
import type { Environment } from "../core/environment.ts";
import type { Mode, Risk } from "../core/permissions.ts";
import type { TrackedKind } from "./secrets/committed.ts";

/** Everything that a judgement depends on. Folders are real paths. */
export interface Policy {
  mode: Mode;
  allow: Rule[];
  /** What these cover always needs a person. */
  ask?: Rule[];
  deny: Rule[];
  cwd: string;
  workspace: string;
  /** Further folders that count as workspace. */
  addedDirs: string[];
  /** The workspace that this one is a copy of. Deny rules hold there too. */
  origin?: string;
  agentHome: string;
  /** The user's home folder, and the variables that commands start with. */
  environment: Pick<Environment, "variables" | "home">;
  /** Outside the workspace, yet free to read: skills and the session's saved output. */
  readable: string[];
  /** Whether a real path is part of installed software, which is free to read too. */
  isInstalled(path: string): boolean;
  /** Whether a file with a secret's name holds only what sandboxed commands put there. */
  isGenerated(path: string): boolean;
  /** Whether such a file seems to hold only a project's settings or test data. */
  classifyTracked(path: string): TrackedKind | undefined;
  /** Nobody will be asked: what would ask is refused. */
  unattended: boolean;
  /** The workspace's git remotes when an unattended session began, with their addresses. */
  remotes: Record<string, string>;
  /** The files that hooks run. */
  hookScripts(): string[];
  /** Content from outside is in the context, and may be steering the model. */
  tainted: boolean;
  /** Why only reads may run for now, whatever the mode. */
  onlyReads?: string;
  /** A person is at the terminal session. */
  inTerminal?: boolean;
  /** Whether plan mode asks about a call that shows no change. Absent where nobody could turn that on. */
  askInPlanMode?: boolean;
  sandbox: {
    /** Why there is none. */
    problem(): Promise<string | undefined>;
    /** Whether there is one, as far as is known without starting it. */
    isLikely(): boolean;
    /** The machine itself is disposable, and stands in for one. */
    external: boolean;
    /** The real folder that stands at /tmp. */
    tmp: string;
    /** Folders outside the workspace that a command may write inside it. */
    writable: string[];
    hosts: string[];
    /** The package registries' hosts. */
    registries(): string[];
    registryAccess: "open" | "ask" | "closed";
    /** Where a file is kept that only commands see under this name, as a library in a cache's overlay. */
    locateCached(name: string): string | undefined;
    /** Patterns for the commands that are known not to work in it. */
    excludedCommands?: string[];
    /** Whether a background job runs, which could act while a command does. */
    hasJobs(): boolean;
  };
  /** Whether undo could bring this path back. */
  restorable(path: string): Promise<boolean>;
}

/** One thing that a call would do. A call runs unasked only if each of its concerns may. */
export interface Concern {
  risk: Risk;
  /** Completes "It …". */
  why: string;
  /** What else a person who is asked should know, as sentences. */
  note?: string;
  /** The real path that it is about. */
  path?: string;
  /** It is a command that is known to make a change, such as a commit or an install. */
  changes?: boolean;
  /** It changes that path. */
  writes?: boolean;
  deniedBy?: Rule;
  allowedBy?: Rule;
  /** The narrow rule that would allow it. */
  suggestion?: Rule;
  /** It is critical, yet so much a part of daily work that its rule is offered all the same. */
  routine?: boolean;
  /** It cannot work inside the sandbox. */
  needsHost?: boolean;
  /** Whoever allows it lets sandboxed commands reach a host, by this rule. */
  opens?: Rule;
  /** For the model, if it is refused: what it can do instead. */
  instead?: string;
  /** It cannot work at all, so nobody is asked about it. */
  invalid?: boolean;
  /** A deny rule may apply to something that cannot be seen, so even `full` asks. */
  unseen?: boolean;
}

/** The `why` of a command that is to run outside the sandbox. */
export const LEAVES = "asks to leave the sandbox";
