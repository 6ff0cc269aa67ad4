import type { AddressInfo, Server, Socket } from "node:net";
import type { Backend } from "./backend.ts";
import { type Address, entryFor, isAllowed, loopbackServers, readPort } from "./hosts.ts";
import type { SandboxOptions } from "./options.ts";
import { createFront, createProxy, join, type Upstream } from "./proxy.ts";
import { connect } from "./upstream.ts";

/** Chrome calls these at each start, whatever page it is given. They are refused without a question or a remark. */
const BROWSERS_OWN =
  /^((update|content-autofill|optimizationguide-pa|safebrowsing)\.googleapis|(clients\d|android\.clients)\.google|(redirector|edgedl\.me)\.gvt1)\.com$/;

/** The sandbox's only way out. It runs in the agent, on sockets that listen inside the sandbox. */
export interface Gateway {
  /** Starts the listeners that these hosts still lack. Gives the proxy's URL, unless nothing can be reached. */
  open(hosts: string[], outside: Upstream): Promise<string | undefined>;
  takeRefused(): string[];
  close(): void;
}

export function createGateway(
  options: Pick<SandboxOptions, "hosts" | "askable" | "askHost">,
  backend: Backend,
): Gateway {
  const refused = new Set<string>();
  const questions = new Map<string, Promise<boolean>>();
  const sockets = new Set<Socket>();
  const servers = new Set<Server>();
  const forwarded = new Map<number, Promise<unknown>>();
  let outside: Upstream = { env: {}, logins: [] };
  let proxyUrl: Promise<string> | undefined;

  function ask(address: string): Promise<boolean> {
    const answer = questions.get(address) ?? options.askHost?.(address).catch(() => false);
    if (answer) questions.set(address, answer);
    return answer?.finally(() => questions.delete(address)) ?? Promise.resolve(false);
  }

  async function admits(host: string, port: number): Promise<boolean> {
    if (host.startsWith("*")) return false;
    if (isAllowed(options.hosts(), host, port)) return true;
    if (BROWSERS_OWN.test(host)) return false;
    // Now, since an answer that comes after the command has ended would be blamed on the next.
    const address = entryFor(host, port);
    refused.add(address);
    const isAdmitted = await ask(address);
    if (isAdmitted) refused.delete(address);
    return isAdmitted;
  }

  async function serve(port: number, handle: (socket: Socket) => void): Promise<Server> {
    const server = await backend.listen(port);
    servers.add(server);
    // A connection that could not be accepted is its client's problem, and must not end the agent.
    server.on("error", () => {});
    return server.unref().on("connection", (socket) => {
      socket.allowHalfOpen = true;
      sockets.add(socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy()));
      handle(socket);
    });
  }

  /** A port of the host's loopback is passed on as it is, unless it is a registry that needs the user's credential. */
  async function pass(socket: Socket, port: number): Promise<void> {
    const onPort = (hosts: string[]): Required<Address>[] =>
      loopbackServers(hosts).filter((server) => server.port === port);
    const allowed = onPort(options.hosts());
    const [wanted] = allowed.length > 0 ? [] : onPort(options.askable?.() ?? []);
    if (wanted && (await admits(wanted.host, port))) allowed.push(wanted);
    if (socket.destroyed) return;
    const registry = outside.logins.find(
      ({ url }) =>
        url.protocol === "http:" && readPort(url) === port && allowed.some(({ host }) => host === url.hostname),
    );
    if (registry) createFront(registry.url.origin, () => outside).emit("connection", socket);
    else if (allowed[0]) join(socket, connect(allowed[0].host, port));
    else socket.destroy();
  }

  function forward(port: number): Promise<unknown> {
    // A server in the sandbox may have the port for now.
    const started =
      forwarded.get(port) ?? serve(port, (socket) => void pass(socket, port)).catch(() => forwarded.delete(port));
    forwarded.set(port, started);
    return started;
  }

  async function startProxy(): Promise<string> {
    const proxy = createProxy(admits, () => outside);
    const server = await serve(0, (socket) => proxy.emit("connection", socket));
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  return {
    async open(hosts: string[], latest: Upstream): Promise<string | undefined> {
      outside = latest;
      if (hosts.length === 0 && !options.askHost) return undefined;
      proxyUrl ??= startProxy();
      const local = backend.ownLoopback ? loopbackServers([...hosts, ...(options.askable?.() ?? [])]) : [];
      return (await Promise.all([proxyUrl, ...local.map(({ port }) => forward(port))]))[0];
    },
    takeRefused(): string[] {
      const addresses = [...refused];
      refused.clear();
      return addresses;
    },
    close(): void {
      for (const server of servers) server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
