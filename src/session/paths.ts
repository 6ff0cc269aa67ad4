import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type Locations, readEnvironment } from "../config/home.ts";
import { readWhole } from "../config/regular-file.ts";
import type { Environment } from "../core/environment.ts";
import { UsageError } from "../core/errors.ts";
import { absolute, realPath } from "../lib/paths.ts";
import { formatBytes } from "../lib/text/format.ts";
import { findTaskAt } from "../state/tasks.ts";
import { findWorkspace } from "../workspace/root.ts";

export interface ProjectPaths {
  cwd: string;
  workspace: string;
}

export function findProjectPaths(dir = ".", home = os.homedir()): ProjectPaths {
  const cwd = realPath(path.isAbsolute(dir) ? dir : absolute(currentDirectory(), dir, home));
  if (!isDirectory(cwd)) throw new UsageError(`${cwd} is not a directory. Name the working directory with -C.`);
  return { cwd, workspace: findWorkspace(cwd, home) };
}

/** For a command that opens no session. */
export const findLocations = (dir?: string): Locations => ({ ...readEnvironment(), ...findProjectPaths(dir) });

/** Where the settings of a place come from. A task has those of the checkout that it was started from, which it cannot change. */
export function locateSettings({ cwd, workspace }: ProjectPaths, environment: Environment): Locations {
  const origin = findTaskAt(environment.agentHome, workspace)?.origin;
  if (!origin || !isDirectory(origin)) return { ...environment, cwd, workspace };
  return { ...environment, cwd: path.join(origin, path.relative(workspace, cwd)), workspace: origin };
}

function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw new UsageError("The current directory has been deleted. Change to another, or name one with -C.");
  }
}

export function isDirectory(name: string): boolean {
  try {
    return fs.statSync(name).isDirectory();
  } catch {
    return false;
  }
}

/** The bundle lies in dist/, beside skills/. */
export const bundledSkills = (): string => path.join(import.meta.dirname, "..", "skills");

export const bundledManual = (): string => path.join(import.meta.dirname, "..", "docs");

/** A pipe gives its bytes once, and flags are read again for each session that is opened. */
const drained = new Map<string, Buffer>();

/** A file that the user names, which may be a pipe such as `<(…)`. Undefined if there is none. */
export async function readFileOrPipe(name: string, limit: number): Promise<Buffer | undefined> {
  if (!fs.existsSync(name) || !fs.statSync(name).isFIFO()) return readWhole(path.resolve(name), limit);
  const bytes = drained.get(name) ?? Buffer.concat(await fs.createReadStream(name, { end: limit }).toArray());
  drained.set(name, bytes);
  if (bytes.length > limit)
    throw new UsageError(`${name} gives more than the limit of ${formatBytes(limit)}. Send less.`);
  return bytes;
}
