import type { Server } from "node:net";
import type { Launch } from "../../workspace/commands/process.ts";
import type { LayerRequest } from "./layers.ts";
import type { Policy } from "./policy.ts";

/** What one command may touch, and its environment. */
export interface CommandProfile {
  policy: Policy;
  env: NodeJS.ProcessEnv;
  /** By the user's cache folder, what to show in its place. */
  layers: Map<string, string>;
  /** By path, what to show of a package manager's settings if they are hidden. */
  harmless: Map<string, string>;
}

/** One operating system's way of enforcing a policy. */
export interface Backend {
  /** Puts a command inside. It calls `prepare` once, before the command can run. */
  wrap(launch: Launch, prepare: () => Promise<CommandProfile>): Promise<Launch>;
  isFalseStart?(launch: Launch, output: string): boolean;
  /** The private temp folder, as commands see it. */
  tmp: string;
  /** Whether commands have a loopback of their own, rather than the host's. */
  ownLoopback: boolean;
  /** Listens on the loopback that commands see. Port 0 takes a free one. */
  listen(port: number): Promise<Server>;
  /** Lays a writable layer over folders, where the system can. One that can also has stand-ins. */
  layers?(request: LayerRequest): Promise<Map<string, string>>;
  exposeServers?(): Promise<void>;
  /** What the model should know of the user's own files and servers, which a command has missed. */
  describeMissed?(command: string, output: string): string[];
  close(keepJobs: boolean): void;
}
