// What `agent doctor` says of the MCP servers in this agent's own files. It starts none of them.
import path from "node:path";
import { type Locations, userSettingsFile } from "../../config/home.ts";
import { readMcpFile, serversIn } from "../../config/servers.ts";
import { readLayer } from "../../config/settings/layer.ts";
import type { LoadedSettings } from "../../config/settings/settings.ts";
import { errorMessage } from "../../core/errors.ts";
import { realPath } from "../../lib/paths.ts";
import { plural } from "../../lib/text/format.ts";
import { withoutSecrets } from "../../session/workspace.ts";
import { isDisabled, readEntry, readTransport } from "../../tools/mcp/entry.ts";
import { type Finding, finding } from "./doctor-finding.ts";

/** `switchedOff` are the names that Claude Code's settings take out of `.mcp.json`. */
export async function checkServers(
  locations: Locations,
  { settings, trustsOwnFiles }: LoadedSettings,
  switchedOff: string[],
): Promise<{ row?: Finding; ignored: string[] }> {
  const { workspace, cwd, agentHome } = locations;
  const [users, projects] = [userSettingsFile(agentHome), path.join(workspace, ".agent", "config.json")];
  const shared = path.join(workspace, ".mcp.json");
  const files = realPath(users) === realPath(projects) ? [users, shared] : [users, projects, shared];
  const lists = await Promise.all(
    files.map(async (file) => {
      // The row on the settings has the warnings.
      const servers =
        file === shared ? serversIn(await readMcpFile(file, [])) : (await readLayer(file)).layer.mcpServers;
      return Object.entries(servers ?? {}).map(([name, entry]) => ({ file, name, entry }));
    }),
  );
  const [items, ignored]: [string[], string[]] = [[], []];
  const { redact } = withoutSecrets(settings, workspace, locations);
  for (const { file, name, entry } of lists.flat()) {
    const named = `${file}: ${name} (${readTransport(entry)})`;
    const inForce = JSON.stringify(settings.mcpServers[name]) === JSON.stringify(entry);
    if (isDisabled(entry) || (!inForce && file === shared && switchedOff.includes(name)))
      items.push(`${named}, switched off`);
    else if (file !== users && !trustsOwnFiles) items.push(`${named}, after "agent trust"`);
    else if (!inForce) ignored.push(`${file}: the MCP server ${name} is shadowed by another of that name.`);
    else {
      try {
        readEntry(entry, { cwd, workspace, environment: locations });
        items.push(named);
      } catch (error) {
        ignored.push(`${file}: the MCP server ${name} cannot start. ${redact(errorMessage(error))}`);
      }
    }
  }
  const detail = `${plural(items.length, "server")}; "agent mcp list" tries them`;
  return { row: items.length ? finding([], detail, items) : undefined, ignored };
}
