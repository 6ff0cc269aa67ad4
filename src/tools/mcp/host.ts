import type { Part } from "../../core/messages.ts";
import type { Outcome } from "../../core/outcome.ts";
import { formatDuration } from "../../lib/text/format.ts";
import { callTool } from "./call.ts";
import { serverNames } from "./names.ts";
import { getPrompt } from "./prompts.ts";
import { listResources, listTemplates, readResource } from "./resources.ts";
import { type Server, startServer } from "./server.ts";
import type { CallContext, McpOptions, McpPrompt, McpResource, McpTool, ServerStatus } from "./types.ts";
import { waitAtMost } from "./waiting.ts";

export type { McpPrompt, McpResource, McpTool, ServerStatus };

export interface McpHost {
  /** Waits until every server is up or has failed, and warns of each that is not up. Later failures warn at once. */
  ready(ms: number, signal: AbortSignal): Promise<void>;
  servers(): ServerStatus[];
  /** Starts these again. Their states say how that went. */
  reconnect(ids: string[]): Promise<void>;
  /** Its command line or URL, which may hold a secret. Headers and variables are no part of it: a token may be renewed. */
  addressOf(server: string): string;
  /** By server and name. It is the same array until a list changes. */
  tools(): readonly McpTool[];
  /** A failure is an error outcome; only an unknown name throws. */
  call(name: string, input: Record<string, unknown>, context: CallContext): Promise<Outcome>;
  resources(signal: AbortSignal): Promise<McpResource[]>;
  /** Each `uri` holds `{placeholders}` to fill in. */
  resourceTemplates(signal: AbortSignal): Promise<McpResource[]>;
  readResource(server: string, uri: string, signal: AbortSignal): Promise<Outcome>;
  prompts(): McpPrompt[];
  /** Throws a `UsageError` for wrong arguments, or when the server fails. */
  getPrompt(server: string, name: string, typedArguments: string, signal: AbortSignal): Promise<Part[]>;
  close(): Promise<void>;
}

/** Returns at once, and connects to the servers in parallel. */
export function startMcp({ servers: written, ...options }: McpOptions): McpHost {
  let tools: McpTool[] | undefined;
  let hasWaited = false;
  const warned = new Set<string>();

  function warn(text: string): void {
    if (!warned.has(text)) options.warn(text);
    warned.add(text);
  }

  function warnIfDown({ id, state, error }: ServerStatus): void {
    if (state === "failed" || state === "needs-login") warn(`MCP server ${id} is not available. ${error}`);
  }

  const servers = [...serverNames(Object.keys(written))].map(([id, safeName]) => {
    const server: Server = startServer({
      ...options,
      id,
      safeName,
      written: written[id],
      warn,
      onToolsChanged(): void {
        tools = undefined;
      },
      onFailed(): void {
        if (hasWaited) warnIfDown(server.status());
      },
    });
    return server;
  });

  return {
    async ready(ms, signal): Promise<void> {
      try {
        await waitAtMost(Promise.all(servers.map(({ started }) => started)), ms, signal);
      } catch {
        return;
      }
      hasWaited = true;
      for (const { id, status, excerpt } of servers) {
        warnIfDown(status());
        if (status().state !== "connecting") continue;
        const advice = 'Raise the setting "mcp_wait" if it needs longer.';
        warn(`MCP server ${id} has not come up within ${formatDuration(ms)}. ${advice}${excerpt()}`);
      }
    },
    servers: () => servers.map((server) => server.status()),
    async reconnect(ids): Promise<void> {
      await Promise.all(servers.filter(({ id }) => ids.includes(id)).map((server) => server.reconnect()));
    },
    addressOf: (id) => servers.find((server) => server.id === id)?.address() ?? "",
    tools: () => (tools ??= servers.flatMap((server) => server.offers().map(({ tool }) => tool))),
    call: (name, input, context) => callTool(servers, name, input, context),
    resources: (signal) => listResources(servers, signal, warn),
    resourceTemplates: (signal) => listTemplates(servers, signal),
    readResource: (id, uri, signal) => readResource(servers, id, uri, signal),
    prompts: () => servers.flatMap((server) => server.prompts()),
    getPrompt: (id, name, typed, signal) => getPrompt(servers, id, name, typed, signal),
    close: async () => void (await Promise.all(servers.map((server) => server.close()))),
  };
}
