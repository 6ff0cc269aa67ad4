import type { Environment } from "../../core/environment.ts";

export interface SandboxOptions {
  environment: Pick<Environment, "variables" | "home">;
  workspace: string;
  agentHome: string;
  /** Folders that stay readable although they are under `agentHome`. */
  readable: string[];
  /** Private, and kept for the whole session. Created on first use. */
  tempDir: string;
  writable: string[];
  /** Folders that count as workspace: writable, and with the same things in them hidden or protected. */
  addedDirs: string[];
  /**
   * For a workspace that is a linked worktree: the only branch that commands can move. It must have a folder to itself,
   * as `agent/1/work` has. All else in the main `.git` is read-only, but for its objects and this worktree's own state.
   */
  ownBranch?: string;
  /** Such as `registry.npmjs.org`, `*.crates.io` or `localhost:5432`. Read at each command and each connection. */
  hosts(): string[];
  /** Servers on the user's loopback that `askHost` hears of, although programs reach them without a proxy. */
  askable?(): string[];
  /** Decides on a connection to another host, which waits meanwhile. `address` has the form of a `hosts` entry. */
  askHost?(address: string): Promise<boolean>;
  /** Hears of each server that `exposeServers` opens. `port` is the one inside, and `url` works outside. */
  onServer?(server: { port: number; url: string }): void;
  /** Absolute files and folders to make unreadable. */
  credentialPaths: string[];
  /** Whether a file in the workspace is to be unreadable. */
  hidden(path: string): boolean;
  /** Whether a hidden file may be read after all. Unlike `hidden`, it is asked anew before each command. */
  exempt?(path: string): boolean;
  /** Whether a file or folder in the workspace is to be read-only. */
  frozen?(path: string): boolean;
  /** Changes when `hidden` or `frozen` may answer otherwise than before. */
  describeRules?(): string;
}
