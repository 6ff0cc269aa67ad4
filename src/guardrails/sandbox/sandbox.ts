import { errorMessage, ToolError } from "../../core/errors.ts";
import type { Launch } from "../../workspace/commands/process.ts";
import type { Confined, Sandbox } from "../../workspace/commands/sandbox.ts";
import type { Backend } from "./backend.ts";
import type { Opened } from "./confine.ts";
import type { SandboxOptions } from "./options.ts";
import { findTrusted } from "./policy.ts";

export function createSandbox(options: SandboxOptions): Sandbox {
  let backend: Promise<Backend> | undefined;
  let opened: Promise<Opened> | undefined;

  let works: boolean | undefined;

  async function problem(): Promise<string | undefined> {
    backend ??= startBackend(options);
    const found = await backend.then(() => undefined, errorMessage);
    works = found === undefined;
    return found;
  }

  async function open(): Promise<Opened> {
    backend ??= startBackend(options);
    const [started, { openSandbox }] = await Promise.all([backend, import("./confine.ts")]);
    return openSandbox(options, started);
  }

  return {
    problem,
    isLikely: () =>
      (works ??= process.platform === "darwin" || ["bwrap", "nsenter"].every((name) => findTrusted(name, options))),
    async confine(launch: Launch): Promise<Confined> {
      opened ??= open();
      const confined = await opened.then(({ confine }) => confine(launch)).catch(notSetUp);
      const { late } = confined.launch;
      return { ...confined, launch: { ...confined.launch, late: late && (() => late().catch(notSetUp)) } };
    },
    watchFetch: async () => (await opened?.catch(() => undefined))?.watchFetch(),
    async exposeServers(): Promise<void> {
      await (await backend?.catch(() => undefined))?.exposeServers?.();
    },
    async close({ keepJobs = false } = {}): Promise<void> {
      await (await opened?.catch(() => undefined))?.close();
      (await backend?.catch(() => undefined))?.close(keepJobs);
    },
  };
}

function notSetUp(error: unknown): never {
  throw new ToolError(`The sandbox could not be set up, so the command did not run: ${errorMessage(error)}`);
}

async function startBackend(options: SandboxOptions): Promise<Backend> {
  if (process.platform === "darwin") return (await import("./seatbelt.ts")).startSeatbelt(options);
  return (await import("./bubblewrap.ts")).startBubblewrap(options);
}
