import { firstFew } from "../lib/text/format.ts";
import { HOST, registriesAreOpen } from "./hosts.ts";
import type { Policy } from "./policy.ts";
import { rulesFor } from "./rules.ts";

const MAX_HOSTS = 12;

/** Tells the model where its commands run, and what becomes of a call that needs more. */
export function describeLimits(policy: Policy): string {
  const { mode, unattended, sandbox, addedDirs } = policy;
  const added = addedDirs.length > 0 ? `These count as workspace too: ${addedDirs.join(", ")}. ` : "";
  const nobody = unattended ? " Nobody is there to ask: what needs approval is refused." : "";
  if (mode === "full" || sandbox.external || !sandbox.isLikely())
    return `${added}Commands run with no sandbox.${nobody}`;

  const granted = rulesFor(policy.allow, HOST).map(({ pattern = "any host" }) => pattern);
  const hosts = [
    ...new Set([...(registriesAreOpen(policy) ? ["package registries"] : []), ...sandbox.hosts, ...granted]),
  ];
  const tmp = process.platform === "darwin" ? "$TMPDIR" : "/tmp";
  const writable = ["the workspace", tmp, "package caches", ...sandbox.writable].join(", ");
  const reach = `reach ${hosts.length > 0 ? `${firstFew(hosts, MAX_HOSTS)} and ` : ""}their own localhost`;
  const more = unattended ? nobody : " The user is asked about other hosts, and about sandbox: false.";
  return `${added}Sandbox: commands can write ${writable}, and ${reach}.${more}`;
}
