import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import type { Variables } from "../../core/environment.ts";
import { findProgram } from "./files.ts";

const TIMEOUT_MS = 10_000;
const MAX_OUTPUT_BYTES = 256 * 1024 ** 2;

/** Gives what git printed, or undefined if it failed or is not installed. */
export type Git = (cwd: string, args: string[], input?: string) => Buffer | undefined;

/**
 * Git outside the sandbox, for commands that only look. A sandboxed command may have made the repository, so nothing
 * in its config gets to run, and no replaced commit counts.
 */
export function createGit({ PATH, HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL }: Variables, writable: string[]): Git {
  const program = findProgram("git", PATH, writable);
  const env = {
    ...{ HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL },
    ...{ GIT_ALLOW_PROTOCOL: "none", GIT_LITERAL_PATHSPECS: "1" },
    ...{ GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null" },
  };
  return (cwd, args, input) => {
    if (!program) return undefined;
    const options = { cwd, env, input, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
    const { stdout, status } = spawnSync(program, ["-c", "core.fsmonitor=", ...args], options);
    return status === 0 ? stdout : undefined;
  };
}

/** The fields of output that was asked for with `-z`. */
export const splitFields = (output: Buffer | undefined): string[] | undefined =>
  output?.toString().split("\0").filter(Boolean);

export function isBlob(content: Buffer, blob: string): boolean {
  const hash = createHash(blob.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${content.length}\0`).update(content).digest("hex") === blob;
}
