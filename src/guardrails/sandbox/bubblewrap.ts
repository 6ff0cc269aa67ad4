import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Variables } from "../../core/environment.ts";
import { errorMessage } from "../../core/errors.ts";
import { realPath } from "../../lib/paths.ts";
import { LATE_INPUT, type Launch } from "../../workspace/commands/process.ts";
import type { Backend, CommandProfile } from "./backend.ts";
import { readMachine, whenFailing, whenMissing } from "./diagnosis.ts";
import { tryStat } from "./files.ts";
import { createLayers } from "./layers.ts";
import { mountArguments } from "./mounts.ts";
import { createNamespaces, type Namespaces } from "./namespaces.ts";
import type { SandboxOptions } from "./options.ts";
import { describeUsersFiles, describeUsersServers } from "./outside.ts";
import { placeholdersFor, placeholderVariables } from "./placeholder-files.ts";
import { findTrusted, privateTmp, workspaceRoots } from "./policy.ts";
import { createServers } from "./servers.ts";
import { createSocketFinder } from "./sockets.ts";

/** A user namespace of its own keeps a command from reaching, through /proc, the files that its parents see. */
const ISOLATION = [
  "--unshare-user",
  "--cap-drop",
  "ALL",
  "--uid",
  `${process.getuid?.()}`,
  "--gid",
  `${process.getgid?.()}`,
];
/** Only the last of the piped options brings the PATH back, so if a crash cuts them short, no command is found. */
const NO_PATH = ["--setenv", "PATH", "/dev/null"];

const CHECKS_OUT = /\bgit( -[Cc] \S+)* (switch|checkout|merge|rebase|reset|cherry-pick|revert|bisect)\b/;

export async function startBubblewrap(options: SandboxOptions): Promise<Backend> {
  const { environment } = options;
  const [bwrap, nsenter] = ["bwrap", "nsenter"].map((name) => findTrusted(name, options));
  if (!bwrap) throw new Error(whenMissing(readMachine(environment.variables)));
  if (!nsenter) throw new Error("nsenter is not installed. Install util-linux.");
  // Root has no powers inside, so it could not write there.
  if (process.getuid?.() === 0 && tryStat(realPath(options.workspace))?.uid !== 0) {
    throw new Error("The agent runs as root in another user's folder. Run it as that user.");
  }
  const namespaces = await probe(bwrap, nsenter, environment.variables);
  const roots = workspaceRoots(options);
  const [tmp, store] = [privateTmp(options), `${realPath(options.tempDir)}/stand-ins`];
  const hostSockets = createSocketFinder();
  const overlays = createLayers(namespaces, findTrusted("mount", options), findTrusted("flock", options));
  const servers = createServers(namespaces, options.onServer);
  const covered = new WeakMap<Launch, string[]>();

  function optionsFor(launch: Launch, { policy, env, layers, harmless }: CommandProfile): string[] {
    const placeholders = placeholdersFor(policy, roots, harmless, store, environment);
    const sockets = hostSockets();
    covered.set(launch, sockets);
    const mounts = mountArguments(policy.rules, {
      tmp,
      programs: (launch.env.PATH ?? "").split(":"),
      readable: [environment.home, ...roots, ...options.readable],
      sockets,
      placeholders,
      layers,
      lockFolder: policy.lockFolder,
      checkedOut: CHECKS_OUT.test(launch.argv.at(-1) ?? "") ? roots.map((root) => `${root}/.agent`) : [],
    });
    const { PATH, ...wanted } = { ...env, ...placeholderVariables(placeholders, roots, env) };
    const changed = Object.keys({ ...launch.env, ...wanted }).filter(
      (name) => name !== "PATH" && wanted[name] !== launch.env[name],
    );
    const variables = changed.flatMap((name) => variable(name, wanted[name]));
    return [...mounts, ...variables, "--chdir", realPath(launch.cwd), ...variable("PATH", PATH)];
  }

  return {
    tmp: "/tmp",
    ownLoopback: true,
    listen: namespaces.listen,
    layers: overlays.over,
    exposeServers: servers.expose,
    describeMissed: (command, output) => [
      ...describeUsersFiles(command, output, tmp),
      ...describeUsersServers(command, namespaces.pid, servers.exposed()),
    ],
    close(keepJobs: boolean): void {
      if (keepJobs) namespaces.keep([overlays.lock(), servers.lifeline()].filter((held) => held !== undefined));
      for (const part of [namespaces, servers, overlays]) part.close();
    },
    // Any program on the machine may close a socket just before it is covered, and bubblewrap then gives up.
    isFalseStart: (launch, output) =>
      /^bwrap: Can't .*\n?$/.test(output) && (covered.get(launch) ?? []).some((name) => output.includes(`${name}:`)),
    // The options are worked out while the programs before bubblewrap start, and reach it through a pipe.
    wrap: async (launch, prepare) => ({
      ...launch,
      argv: [...namespaces.enter, bwrap, ...ISOLATION, ...NO_PATH, "--args", String(LATE_INPUT), "--", ...launch.argv],
      late: async () => piped(optionsFor(launch, await prepare())),
    }),
  };
}

function piped(words: string[]): Buffer {
  if (words.some((word) => word.includes("\0"))) throw new Error("a path or a variable holds a NUL character.");
  return Buffer.from(`${words.join("\0")}\0`);
}

const variable = (name: string, value: string | undefined): string[] =>
  value === undefined ? ["--unsetenv", name] : ["--setenv", name, value];

async function probe(bwrap: string, nsenter: string, variables: Variables): Promise<Namespaces> {
  let namespaces: Namespaces | undefined;
  try {
    namespaces = await createNamespaces(bwrap, nsenter, variables.PATH);
    const trial = [bwrap, ...ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--", "/bin/sh", "-c", ":"];
    await promisify(execFile)(nsenter, [...namespaces.enter.slice(1), ...trial]);
    return namespaces;
  } catch (error) {
    namespaces?.close();
    throw new Error(
      whenFailing(readMachine(variables), realPath(bwrap), errorMessage(error).trim().split("\n").at(-1) ?? ""),
    );
  }
}
