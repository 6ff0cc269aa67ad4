import { spawn } from "node:child_process";
import path from "node:path";
import { createInterface } from "node:readline";
import { agentHome, readEnvironment, userSettingsFile } from "../../config/home.ts";
import { loadSettings, type Settings } from "../../config/settings/settings.ts";
import { readProject } from "../../config/trust/project.ts";
import { searchedSkills } from "../../context/skills/catalogue.ts";
import { discoverSkills } from "../../context/skills/skills.ts";
import { errorMessage, UsageError } from "../../core/errors.ts";
import { plural, shellWord } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { embedderFor } from "../../session/memories.ts";
import { bundledSkills, findProjectPaths, locateSettings, type ProjectPaths } from "../../session/paths.ts";
import { withoutSecrets } from "../../session/workspace.ts";
import { type Remote, readEntry, readTransport } from "../../tools/mcp/entry.ts";
import { type McpHost, type ServerStatus, startMcp } from "../../tools/mcp/host.ts";
import { forgetLogin } from "../../tools/mcp/logins.ts";
import type { ServersFile } from "../../tools/mcp/saved-servers.ts";
import { catalogueSearch, type ToolHit } from "../../tools/search-tools.ts";
import type { DataFlags } from "./flags.ts";
import { indent, inform, print, table } from "./print.ts";

type Scope = "user" | "project";

interface AddFlags extends DataFlags {
  scope?: Scope;
  transport?: ServerStatus["transport"];
  env?: string[];
  header?: string[];
  trustHints?: boolean;
}

type Listed = Omit<ServerStatus, "state"> & { state: ServerStatus["state"] | "untrusted"; scope: Scope };

export async function list(flags: DataFlags): Promise<number> {
  const place = findProjectPaths(flags.cwd);
  const { settings, warnings, untrusted, trustsOwnFiles } = await loadSettings(
    locateSettings(place, readEnvironment()),
  );
  const ofProject = (await readProject({ ...readEnvironment(), ...place })).gated.mcpServers ?? {};
  const started = await tryServers(settings.mcpServers, place, settings, (text) => warnings.push(text));
  const waiting = Object.entries(untrusted ? ofProject : {}).filter(
    ([id]) => !trustsOwnFiles || !Object.hasOwn(settings.mcpServers, id),
  );
  const servers = [
    ...started.map((server): Listed => {
      return { ...server, scope: trustsOwnFiles && Object.hasOwn(ofProject, server.id) ? "project" : "user" };
    }),
    ...waiting.map(([id, entry]): Listed => {
      return { id, state: "untrusted", transport: readTransport(entry), tools: [], resources: false, scope: "project" };
    }),
  ];
  const isNews = (warning: string): boolean => !started.some(({ error }) => error && warning.endsWith(error));
  for (const warning of warnings.filter(isNews)) inform(`Warning: ${warning}`);
  return print(flags, servers, () => describe(servers));
}

function describe(servers: Listed[]): string {
  if (servers.length === 0) return 'No MCP servers are configured. Add one with "agent mcp add".';
  const rows = servers.map(({ id, scope, transport, state, tools }) => {
    const names = tools.map((name) => name.replace(/^mcp__.+?__/, "")).join(", ");
    return [id, scope, transport, state, names && `${tools.length}: ${oneLine(names, 70)}`];
  });
  const errors = servers.flatMap(({ id, error }) => (error ? [`${id}:\n${indent(error)}`] : []));
  return [table([["NAME", "FROM", "TRANSPORT", "STATE", "TOOLS"], ...rows]), ...errors].join("\n\n");
}

/** Starts servers, gives them time to come up, reads what is wanted off them, and ends them. */
async function withServers<Value>(
  servers: Record<string, unknown>,
  place: ProjectPaths,
  settings: Settings,
  warn: (text: string) => void,
  read: (host: McpHost) => Value | Promise<Value>,
): Promise<Value> {
  const host = startMcp({
    servers,
    ...place,
    environment: readEnvironment(),
    ...withoutSecrets(settings, place.workspace, readEnvironment()),
    warn,
  });
  try {
    await host.ready(settings.mcpWait * 1000, new AbortController().signal);
    return await read(host);
  } finally {
    await host.close();
  }
}

const tryServers = (
  servers: Record<string, unknown>,
  place: ProjectPaths,
  settings: Settings,
  warn: (text: string) => void = () => {},
): Promise<ServerStatus[]> => withServers(servers, place, settings, warn, (host) => host.servers());

export async function search(words: string[], flags: DataFlags & { limit: number }): Promise<number> {
  const place = findProjectPaths(flags.cwd);
  const { settings, warnings } = await loadSettings(locateSettings(place, readEnvironment()));
  const { skills } = await discoverSkills(
    { ...readEnvironment(), ...place, otherAgents: settings.otherAgents, plugins: settings.plugins },
    bundledSkills(),
  );
  const find = (host: McpHost): Promise<ToolHit[]> =>
    catalogueSearch(
      host.tools,
      () => searchedSkills(skills, Infinity),
      embedderFor(settings, readEnvironment()),
      (text) => warnings.push(text),
    )(words.join(" "), flags.limit);
  const found = await withServers(settings.mcpServers, place, settings, (text) => warnings.push(text), find);
  for (const warning of warnings) inform(`Warning: ${warning}`);
  return print(
    flags,
    found,
    () => table(found.map(({ id, description }) => [id, oneLine(description, 100)])) || "Nothing matches.",
  );
}

export async function add(name: string, target: string[], flags: AddFlags): Promise<number> {
  const { hasServer, saveServer } = await import("../../tools/mcp/saved-servers.ts");
  const { scope = "user" } = flags;
  const [file] = listFiles(scope, findProjectPaths(flags.cwd).workspace);
  if (!name.trim()) throw new UsageError("The name is empty. Give the server one, such as github.");
  const entry = { ...entryFor(target, flags), trustHints: flags.trustHints };
  if (hasServer(file, name)) {
    throw new UsageError(`${file.file} already has a server "${name}". Remove it first, or choose another name.`);
  }
  await saveServer(file, name, entry);
  const next = scope === "project" ? 'It starts once you have run "agent trust".' : '"agent mcp list" tries it.';
  return print(flags, { id: name, scope, file: file.file }, () => `Added ${name} to ${file.file}. ${next}`);
}

function entryFor([first = "", ...args]: string[], { transport, env, header }: AddFlags): object {
  const isUrl = /^https?:\/\//i.test(first);
  const type = transport ?? (isUrl ? "http" : "stdio");
  if (type === "stdio") {
    if (!first.trim() || isUrl) throw new UsageError("A stdio server needs a command. Put it after --.");
    if (header) throw new UsageError("--header is for a server with a URL. Give a program its settings with --env.");
    return { command: first, args, env: env && pairs(env, /^([^=\s]+)=(.*)$/s, "--env NAME=value") };
  }
  const hasVariable = first.includes("${");
  if (args.length > 0 || !(hasVariable || (isUrl && URL.canParse(first)))) {
    throw new UsageError(`An ${type} server needs one URL, which starts with http:// or https://.`);
  }
  if (env) throw new UsageError("--env is for a server with a command. Send a token with --header.");
  return { type, url: first, headers: header && pairs(header, /^([\w-]+)\s*[:=]\s*(.*)$/, "--header 'Name: value'") };
}

function pairs(texts: string[], pattern: RegExp, usage: string): Record<string, string> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, name, value = ""] = pattern.exec(text) ?? [];
      if (!name) throw new UsageError(`Write ${usage}.`);
      return [name, value];
    }),
  );
}

export async function remove(name: string, flags: DataFlags & { scope?: Scope }): Promise<number> {
  const { hasServer, removeServer } = await import("../../tools/mcp/saved-servers.ts");
  const { workspace } = findProjectPaths(flags.cwd);
  const holding = (scope: Scope): ServersFile[] => listFiles(scope, workspace).filter((file) => hasServer(file, name));
  const searched: Scope[] = flags.scope ? [flags.scope] : ["user", "project"];
  const [scope, other] = searched.filter((each) => holding(each).length > 0);
  if (!scope) throw unknown(name);
  if (other) throw new UsageError(`Both you and the project have a server "${name}". Choose one with --scope.`);

  const files = holding(scope);
  for (const file of files) await removeServer(file, name);
  const names = files.map(({ file }) => file);
  const next = scope === "project" ? ' What is left of the project\'s settings needs "agent trust" again.' : "";
  return print(flags, { id: name, scope, files: names }, () => `Removed ${name} from ${names.join(" and ")}.${next}`);
}

/** New servers go to the first. */
function listFiles(scope: Scope, workspace: string): [ServersFile, ...ServersFile[]] {
  const user = { file: userSettingsFile(agentHome()), isShared: false };
  if (scope === "user") return [user];
  const settings = { file: path.join(workspace, ".agent", "config.json"), isShared: false };
  return [
    { file: path.join(workspace, ".mcp.json"), isShared: true },
    ...(settings.file === user.file ? [] : [settings]),
  ];
}

export async function login(name: string, flags: DataFlags & { browser: boolean }): Promise<number> {
  const [{ logIn }, { hasOwnAuthorization }] = await Promise.all([
    import("../../tools/mcp/login.ts"),
    import("../../tools/mcp/remote.ts"),
  ]);
  const place = findProjectPaths(flags.cwd);
  const { settings } = await loadSettings(locateSettings(place, readEnvironment()));
  const remote = await remoteNamed(name, place, settings);
  if (hasOwnAuthorization(remote) || remote.oauth.clientCredentials) {
    throw new UsageError(`${name} has its credentials in its entry. Remove them to log in as a person.`);
  }
  const attempt = async (): Promise<ServerStatus | undefined> =>
    (await tryServers({ [name]: settings.mcpServers[name] }, place, settings))[0];

  const before = await attempt();
  const typed = process.stdin.isTTY ? createInterface({ input: process.stdin }) : undefined;
  try {
    await logIn(remote, readEnvironment(), (page, offer) => {
      inform(`Log in to ${name} at:\n${page.href}`);
      if (typed) inform("If the browser ends on a page that cannot load, paste that page's address here.");
      typed?.on("line", (line) => offer(line) || inform("That address does not belong to this login."));
      if (flags.browser) openBrowser(page);
    });
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new Error(`Could not log in to ${name}: ${oneLine(errorMessage(error), 300)}. ${adviceAfter(before)}`);
  } finally {
    typed?.close();
  }

  const after = await attempt();
  if (after?.error) throw new Error(`Logged in, but ${name} is still not available. ${after.error}`);
  return print(flags, after, () => `Logged in to ${name}. It has ${plural(after?.tools.length ?? 0, "tool")}.`);
}

function adviceAfter(status: ServerStatus | undefined): string {
  if (status?.state === "ready") return "It connects as it is, so it may need no login.";
  if (status?.state === "failed") return status.error ?? "";
  return 'If it takes only registered clients, set "oauth.clientId" in its entry; if only tokens, "headers".';
}

function openBrowser(page: URL): void {
  const program = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  // Where there is none, the address is on the screen.
  spawn(program, [page.href], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

export async function logout(name: string, flags: DataFlags): Promise<number> {
  const place = findProjectPaths(flags.cwd);
  const { url } = await remoteNamed(
    name,
    place,
    (await loadSettings(locateSettings(place, readEnvironment()))).settings,
  );
  const removed = forgetLogin(agentHome(), url);
  return print(flags, { id: name, removed }, () => (removed ? `Logged out of ${name}.` : `${name} had no login.`));
}

async function remoteNamed(name: string, place: ProjectPaths, { mcpServers }: Settings): Promise<Remote> {
  if (!Object.hasOwn(mcpServers, name)) {
    const isUntrusted = Object.hasOwn(
      (await readProject({ ...readEnvironment(), ...place })).gated.mcpServers ?? {},
      name,
    );
    throw isUntrusted ? new UsageError(`${name} belongs to this project. Run "agent trust" first.`) : unknown(name);
  }
  const { address } = readEntry(mcpServers[name], { ...place, environment: readEnvironment() });
  if (address.transport !== "stdio") return address;
  throw new UsageError(`${name} is a program, and has no login. Give it its credentials through "env" in its entry.`);
}

const unknown = (name: string): UsageError =>
  new UsageError(`There is no MCP server ${shellWord(name)}. "agent mcp list" shows the ones configured here.`);
