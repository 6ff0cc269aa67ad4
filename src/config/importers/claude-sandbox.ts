import path from "node:path";
import { type Field, items, members, remark } from "../json.ts";
import type { Layer } from "../settings/layer.ts";
import { list, text } from "../settings/readers.ts";
import { folded } from "../settings/spelling.ts";

const INSTEAD = new Map([
  ["enabled", "The sandbox is on in every mode but full."],
  ["autoallowbashifsandboxed", "That is what auto mode does."],
  ["denyread", "Write it as a deny rule, such as Read(~/notes/**)."],
  ["denywrite", "Write it as a deny rule, such as Edit(./config/**)."],
]);

/** What Claude Code's `sandbox` block lets through. `anchor` is where a relative folder starts. */
export function importSandbox(block: Field, anchor: string, ignored: string[]): Pick<Layer, "sandbox"> {
  const sandbox: NonNullable<Layer["sandbox"]> = {};
  const isGroup = (key: string): boolean => ["filesystem", "network"].includes(folded(key));
  for (const [written, field] of members(block).flatMap((each) => (isGroup(each[0]) ? members(each[1]) : [each]))) {
    const key = folded(written);
    if (field.node.type === "null" || field.node.children?.length === 0) continue;
    if (key === "excludedcommands") sandbox.excludedCommands = list(text)(field);
    else if (key === "alloweddomains") sandbox.hosts = list(text)(field).map((host) => host.toLowerCase());
    else if (key === "allowwrite") sandbox.writable = items(field).flatMap((item) => readFolder(item, anchor, ignored));
    else ignored.push(remark(field, `is not honoured. ${INSTEAD.get(key) ?? ""}`.trim()));
  }
  return Object.keys(sandbox).length > 0 ? { sandbox } : {};
}

function readFolder(item: Field, anchor: string, ignored: string[]): string[] {
  const name = path.normalize(text(item).replace(/\/\*\*$/, "/"));
  if (/[*?[]/.test(name)) ignored.push(remark(item, `has ${text(item)}, a pattern. Name a folder.`));
  else if (/^(\/private)?\/tmp(\/|$)/.test(name))
    ignored.push(remark(item, `has ${text(item)}, and each session has a /tmp of its own.`));
  else return [/^(\/|~(\/|$))/.test(name) ? name : path.join(anchor, name)];
  return [];
}
