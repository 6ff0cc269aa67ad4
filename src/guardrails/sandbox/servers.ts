import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import net from "node:net";
import os from "node:os";
import type { Namespaces } from "./namespaces.ts";
import type { SandboxOptions } from "./options.ts";

const MAX_SERVERS = 64;
const LISTENING = "0A";

/**
 * Runs in the sandbox's network, where no command can see it. It is handed sockets that listen on the host, and joins
 * what they accept to a port inside. It ends with its stdin, so it can be made to outlive the agent.
 */
const RELAY = `
const net = require("net");
const servers = new Map();
process.stdin.on("close", () => process.exit()).resume();
process.on("message", ({ host, port }, server) => {
  servers.get(port)?.close();
  servers.set(port, server);
  server?.on("error", () => {}).on("connection", (client) => {
    client.allowHalfOpen = true;
    const inside = net.connect({ host, port, allowHalfOpen: true });
    client.on("error", () => {}).on("close", () => inside.destroySoon());
    inside.on("error", () => client.destroy());
    client.pipe(inside).pipe(client);
  });
  process.send("done");
});`;

export interface Servers {
  expose(): Promise<void>;
  exposed(): number[];
  /** The pipe whose end is the relay's. */
  lifeline(): net.Socket | undefined;
  close(): void;
}

export function createServers(namespaces: Namespaces, onServer: SandboxOptions["onServer"]): Servers {
  /** By port, the address inside that it leads to. */
  const exposed = new Map<number, string>();
  let relay: ChildProcess | undefined;
  let running: Promise<void> | undefined;
  let isClosed = false;

  async function tell(port: number, host?: string, server?: net.Server): Promise<void> {
    if (isClosed) throw new Error("The sandbox is closed.");
    relay ??= startRelay();
    const child = relay;
    const stop = new AbortController();
    const ended = once(child, "exit", stop).then(() => Promise.reject(new Error("The relay has ended.")));
    child.channel?.ref();
    child.send({ host, port }, server);
    await Promise.race([once(child, "message", stop), ended]).finally(() => {
      stop.abort();
      child.channel?.unref();
    });
  }

  function startRelay(): ChildProcess {
    const child = namespaces.runInNetwork(RELAY, [], ["pipe", "ignore", "ignore", "ipc"]);
    (child.stdin as net.Socket).unref();
    child.unref();
    return child
      .on("error", () => {})
      .on("exit", () => {
        relay = undefined;
        exposed.clear();
      });
  }

  async function update(): Promise<void> {
    const tables = ["tcp6", "tcp"].map((name) =>
      fs.readFile(`/proc/${namespaces.pid}/net/${name}`, "utf8").catch(() => ""),
    );
    const listening = listenersIn((await Promise.all(tables)).join("\n"));
    for (const port of await namespaces.ownPorts()) listening.delete(port);
    for (const [port, host] of exposed) {
      if (listening.get(port) === host) continue;
      exposed.delete(port);
      await tell(port);
    }
    for (const [port, host] of listening) {
      if (exposed.has(port) || exposed.size >= MAX_SERVERS) continue;
      const server = await listenOnHost(port);
      const url = `http://127.0.0.1:${(server.address() as net.AddressInfo).port}`;
      await tell(port, host, server).finally(() => server.close());
      exposed.set(port, host);
      onServer?.({ port, url });
    }
  }

  return {
    expose(): Promise<void> {
      // What fails is tried again at the next call.
      running ??= update()
        .catch(() => {})
        .finally(() => {
          running = undefined;
        });
      return running;
    },
    exposed: () => [...exposed.keys()],
    lifeline: () => relay?.stdin as net.Socket | undefined,
    close(): void {
      isClosed = true;
      relay?.stdin?.destroy();
    },
  };
}

/** By port, an address at which each listener in the kernel's TCP tables answers. A later row wins. */
export function listenersIn(tables: string): Map<number, string> {
  const rows = [...tables.matchAll(/^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ (\w\w) /gm)].filter(
    (row) => row[3] === LISTENING,
  );
  return new Map(rows.map(([, address = "", port = ""]) => [Number.parseInt(port, 16), readHost(address)]));
}

function readHost(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (os.endianness() === "LE") bytes.swap32();
  // The sandbox has no IPv6 address but its loopback. Java reaches IPv4 through a mapped one.
  if (bytes.length === 16 && bytes.readUInt16BE(10) !== 0xffff) return "::1";
  const address = bytes.subarray(-4).join(".");
  return address === "0.0.0.0" ? "127.0.0.1" : address;
}

async function listen(port: number, host: string): Promise<net.Server> {
  // One that arrives before the relay has taken over cannot be served.
  const server = net.createServer((early) => early.destroy()).listen(port, host);
  await once(server, "listening");
  return server;
}

/** A port counts as taken if a server of the user's has it on either loopback address. */
async function listenOnHost(port: number): Promise<net.Server> {
  const isTaken = await listen(port, "::1").then(
    (server) => !server.close(),
    (error) => error.code === "EADDRINUSE",
  );
  return listen(isTaken ? 0 : port, "127.0.0.1").catch(() => listen(0, "127.0.0.1"));
}
