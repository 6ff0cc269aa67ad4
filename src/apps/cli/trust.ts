import { readEnvironment } from "../../config/home.ts";
import { readProject } from "../../config/trust/project.ts";
import { grantTrust, revokeTrust } from "../../config/trust/trust.ts";
import { findProjectPaths, locateSettings } from "../../session/paths.ts";
import type { DataFlags } from "./flags.ts";
import { indent, inform, print } from "./print.ts";

export async function trust(flags: DataFlags & { revoke?: boolean }): Promise<number> {
  const locations = locateSettings(findProjectPaths(flags.cwd), readEnvironment());
  const { workspace, agentHome } = locations;
  const untrusted = { workspace, trusted: false, enables: [] };
  if (flags.revoke) {
    const had = revokeTrust(agentHome, workspace);
    return print(flags, untrusted, () =>
      had ? `${workspace} is no longer trusted.` : `${workspace} was not trusted.`,
    );
  }
  const { request, warnings } = await readProject(locations);
  for (const warning of warnings) inform(`Warning: ${warning}`);
  if (!request) return print(flags, untrusted, () => `Nothing in ${workspace} needs trust.`);
  grantTrust(agentHome, workspace, request.digest, request.enables);
  const undo = 'Changing any of it withdraws the trust, and so does "agent trust --revoke".';
  return print(
    flags,
    { workspace, trusted: true, enables: request.enables },
    () => `Trusted ${workspace}. That enables:\n${indent(request.enables.join("\n"))}\n${undo}`,
  );
}
