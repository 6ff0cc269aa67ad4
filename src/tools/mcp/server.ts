import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { errorMessage } from "../../core/errors.ts";
import { unlessAborted } from "../../lib/async.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { type Offer, toOffers, toPrompts } from "./catalogue.ts";
import type { Connection, Handshake } from "./connection.ts";
import { isDisabled, readEntry, readTransport, type ServerEntry } from "./entry.ts";
import { classifyFailure, Failure } from "./failure.ts";
import { hideSecrets, type Log, logFilePath, openLog } from "./log.ts";
import type { McpOptions, McpPrompt, ServerStatus } from "./types.ts";
import { coalesced, waitAtMost } from "./waiting.ts";

/** A server that has failed this often within the window is left alone until the window has moved on. */
const MAX_FAILURES = 3;
const FAILURE_WINDOW_MS = 60_000;
/** The waits before each further try at a server that is briefly away. Connecting has no effect to repeat. */
const RETRY_DELAYS_MS = [500, 2000];
/** Gathers a burst of changes into one listing. */
const RELIST_DELAY_MS = 50;
/** How long to wait for a list that can as well come later: the prompts, or tools that a call has changed. */
const LIST_PATIENCE_MS = 2000;
const MAX_ABOUT = 500;

/** A configured server, through all its connections. */
export interface Server {
  id: string;
  /** Settles when the first attempt to connect has. */
  started: Promise<unknown>;
  status(): ServerStatus;
  address(): string;
  /** The end of its log, to append to a message. */
  excerpt(): string;
  /** Both outlast a crash, so that the next use can start the server again. */
  offers(): Offer[];
  prompts(): McpPrompt[];
  /** Does something on a live connection, making a new one if the last was lost. Rejects with a `Failure`. */
  use<Value>(signal: AbortSignal, work: (connection: Connection) => Promise<Value>): Promise<Value>;
  /** Ends the connection and makes a new one, unless one is being made. Its status says how that went. */
  reconnect(): Promise<void>;
  close(): Promise<void>;
}

export interface ServerOptions extends Omit<McpOptions, "servers"> {
  id: string;
  safeName: string;
  written: unknown;
  onToolsChanged(): void;
  onFailed(): void;
}

export function startServer(options: ServerOptions): Server {
  const { id, safeName, written } = options;
  const logFile = logFilePath(options.environment.agentHome, options.workspace, safeName);
  let state: ServerStatus["state"] = isDisabled(written) ? "disabled" : "connecting";
  let error: string | undefined;
  let entry: ServerEntry | undefined;
  let log: Log | undefined;
  let handshake: Handshake | undefined;
  let offers: Offer[] = [];
  let prompts: McpPrompt[] = [];
  let listedTools: unknown[] = [];

  let current: Promise<Connection> | undefined;
  /** Every connection that has yet to finish closing. */
  const connections = new Set<Connection>();
  let relisting: Promise<unknown> = Promise.resolve();
  const failedAt: number[] = [];
  const closed = new AbortController();

  const redact = (text: string): string => options.redact(entry ? hideSecrets(text, entry) : text);
  const warn = (text: string): void => options.warn(redact(`MCP server ${id}: ${text}`));

  function fail(cause: unknown): Failure {
    error = redact(errorMessage(cause)) + (log?.excerpt() ?? "");
    state = classifyFailure(cause) === "login" ? "needs-login" : "failed";
    current = undefined;
    if (state === "failed") failedAt.push(Date.now());
    if (!closed.signal.aborted) options.onFailed();
    return new Failure("refused", error);
  }

  async function drop(connection: Connection): Promise<void> {
    await connection.close();
    connections.delete(connection);
  }

  async function connect(entry: ServerEntry, retryDelays = RETRY_DELAYS_MS): Promise<Connection> {
    const { createConnection } = await import("./connection.ts");
    if (closed.signal.aborted) throw new Failure("refused", "It has been shut down.");
    log = openLog(logFile, redact);
    let lost: string | undefined;
    const list = async (kind: string): Promise<unknown[]> =>
      handshake?.capabilities.includes(kind) ? connection.list(`${kind}/list`, kind, {}) : [];

    const listTools = coalesced(async () => {
      const listed = await list("tools");
      if (isDeepStrictEqual(listed, listedTools)) return;
      listedTools = listed;
      offers = toOffers(listed, { id, safeName, entry, warn });
      options.onToolsChanged();
    });
    // Prompts that cannot be listed are no reason to go without the tools.
    const listPrompts = coalesced(async () => {
      prompts = toPrompts(await list("prompts").catch(() => []), id);
    });
    const relisters = new Map([
      ["notifications/tools/list_changed", listTools],
      ["notifications/prompts/list_changed", listPrompts],
    ]);
    const changed = new Set<string>();

    const connection = createConnection({
      ...options,
      entry,
      log,
      warn,
      onNotification(method): void {
        const relist = relisters.get(method);
        if (!relist || changed.has(method)) return;
        changed.add(method);
        const listed = sleep(RELIST_DELAY_MS).then(() => {
          changed.delete(method);
          return relist();
        });
        relisting = Promise.allSettled([relisting, listed]).then(() => {});
      },
      onLost(reason): void {
        lost = reason;
        connections.delete(connection);
        if (state === "ready") fail(`${reason} The next call connects again.`);
      },
    });
    connections.add(connection);
    try {
      handshake = await connection.open();
      await Promise.all([listTools(), waitAtMost(listPrompts(), LIST_PATIENCE_MS)]);
      if (lost) throw new Failure("refused", lost);
      state = "ready";
      return connection;
    } catch (cause) {
      await drop(connection);
      const [delay, ...later] = retryDelays;
      if (delay === undefined || !(cause instanceof Failure && cause.isTransient)) throw fail(cause);
      await sleep(delay, undefined, { signal: closed.signal }).catch(() => {});
      return connect(entry, later);
    }
  }

  async function connected(): Promise<Connection> {
    if (current) return current;
    if (!entry) throw new Failure("refused", error ?? "It is disabled.");
    if (failedAt.filter((at) => at > Date.now() - FAILURE_WINDOW_MS).length >= MAX_FAILURES) {
      throw new Failure("refused", `It keeps failing, so it is left alone for up to a minute. Last time: ${error}`);
    }
    state = "connecting";
    current = connect(entry);
    return current;
  }

  async function use<Value>(
    signal: AbortSignal,
    work: (connection: Connection) => Promise<Value>,
    mayRenew = true,
  ): Promise<Value> {
    const connection = await unlessAborted(connected(), signal);
    const session = current;
    try {
      const value = await work(connection);
      await waitAtMost(relisting, LIST_PATIENCE_MS);
      return value;
    } catch (cause) {
      const kind = classifyFailure(cause);
      if ((kind === "expired" || kind === "login") && current === session) {
        if (kind === "login") fail(cause);
        current = undefined;
        void drop(connection);
      }
      // The server turned the request away unread, so this is not a second try of anything that ran.
      if (kind === "expired" && mayRenew) return use(signal, work, false);
      throw new Failure(kind, kind === "unknown" && state === "failed" && error ? error : redact(errorMessage(cause)));
    }
  }

  async function start(): Promise<void> {
    // Nothing is reported before the caller has the server in hand.
    await Promise.resolve();
    try {
      entry = readEntry(written, options);
    } catch (cause) {
      throw fail(cause);
    }
    for (const name of entry.unset) warn(`\${${name}} is not set, so it stays as written. Set it, or give a default.`);
    await connected();
  }

  return {
    id,
    started: Promise.allSettled(state === "disabled" ? [] : [start()]),
    status: () => ({
      id,
      state,
      transport: handshake?.transport ?? readTransport(written),
      tools: offers.map(({ tool }) => tool.name),
      resources: handshake?.capabilities.includes("resources") ?? false,
      about: handshake?.about && oneLine(handshake.about, MAX_ABOUT).toWellFormed(),
      error,
      log: entry && logFile,
    }),
    address: () =>
      JSON.stringify(entry?.address.transport === "stdio" ? entry.address.argv : (entry?.address.url ?? "")),
    excerpt: () => log?.excerpt() ?? "",
    offers: () => offers,
    prompts: () => prompts,
    use,
    async reconnect(): Promise<void> {
      if (!entry) return;
      if (state !== "connecting") {
        [state, current, error, failedAt.length] = ["connecting", undefined, undefined, 0];
        await Promise.all([...connections].map(drop));
      }
      await connected().catch(() => {});
    },
    async close(): Promise<void> {
      closed.abort();
      current = undefined;
      await Promise.all([...connections].map(drop));
    },
  };
}
