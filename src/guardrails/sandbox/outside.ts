// A command can take something of the user's for missing, since the sandbox has its own /tmp and loopback.
import fs from "node:fs";
import { attempt } from "../../lib/files.ts";
import { findTmpNames } from "../../workspace/commands/tmp.ts";
import { tryStat } from "./files.ts";
import { listenersIn } from "./servers.ts";

const LOCAL_PORT = /(?<=(?:localhost|127\.0\.0\.1|\[::1\]):)\d{4,5}\b/g;
const LISTS_PORTS = /\b(ss|netstat|lsof|fuser|nc)\s/;

/** The names in /tmp that a command did not find, and that the machine's own has. */
export function describeUsersFiles(command: string, output: string, tmp: string): string[] {
  if (!/No such file|ENOENT|not exist/.test(output)) return [];
  return findTmpNames(command)
    .filter((name) => output.includes(name) && tryStat(name) && !tryStat(tmp + name.slice("/tmp".length)))
    .map((name) => `Commands have a /tmp of their own. ${name} is in the user's, where the read tool finds it.`);
}

/**
 * The ports that a command names, on which only a server outside listens. `pid` is that of a process inside, and
 * `forwarded` are the ports that the agent has opened outside.
 */
export function describeUsersServers(command: string, pid: number, forwarded: number[]): string[] {
  const named = new Set(command.match(LISTS_PORTS.test(command) ? /\b\d{4,5}\b/g : LOCAL_PORT)?.map(Number));
  if (named.size === 0) return [];
  const [outside, inside] = [listeners("self"), listeners(pid)];
  // Each command has a user namespace of its own, and cannot look into another's files.
  const unseen = /\b(lsof|fuser)\s/.test(command) ? [...named].find((port) => inside.has(port)) : undefined;
  if (unseen !== undefined)
    return [
      `Port ${unseen} is in use in the sandbox, but lsof and fuser cannot see by what. Stop it with job, or with ps and kill.`,
    ];
  return [...named]
    .filter((port) => outside.has(port) && !inside.has(port) && !forwarded.includes(port))
    .map(
      (port) =>
        `The sandbox cannot see the server on port ${port}, which was started outside it. To reach it, give "localhost:${port}" in hosts.`,
    );
}

const listeners = (pid: number | "self"): Map<number, string> =>
  listenersIn(
    ["tcp6", "tcp"].map((name) => attempt(() => fs.readFileSync(`/proc/${pid}/net/${name}`, "utf8"))).join("\n"),
  );
