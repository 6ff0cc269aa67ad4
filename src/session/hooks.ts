// Which of Claude Code's hooks hold for an agent.
import path from "node:path";
import type { ClaudeHook } from "../config/importers/claude-hooks.ts";
import type { Extensions } from "../context/extensions.ts";
import type { Role } from "../core/role.ts";
import { realPath } from "../lib/paths.ts";
import type { Journal } from "../state/journal.ts";

/** `journals` are the session's own, then those of the sub-agents down to this one. */
export function selectHooks(all: ClaudeHook[], extensions: Extensions, role: Role, journals: Journal[]): ClaudeHook[] {
  // The calls of a hook's own sub-agent would start another without end.
  const hooks = all.filter((hook) => !(role.purpose === "judge" && "prompt" in hook && hook.usesTools));
  if (hooks.every(({ owner }) => owner === undefined)) return hooks;
  const isUsed = ({ name, file }: { name: string; file: string }): boolean =>
    journals.some(({ state }) => state.conversation.pinned.skills.has(name) || state.ledger.usedCommands.has(file));
  const kind = extensions.kinds().find(({ name }) => name === role.name);
  const files = [...extensions.skills().filter(isUsed), kind].flatMap((each) => each?.file ?? []);
  const inUse = files.map((file) => realPath(file));
  const workspace = journals[0]?.options.workspace ?? "";
  return hooks.filter(({ owner }) => owner === undefined || inUse.includes(realPath(path.resolve(workspace, owner))));
}
