// What Claude Code has noted about a project, and what its sub-agents have. It is read, and never changed.
import fs from "node:fs";
import path from "node:path";
import { checkLink, MARKDOWN, readDocument } from "../config/document.ts";
import { claudeHome } from "../config/home.ts";
import { findMainCheckout } from "../config/main-checkout.ts";
import type { Settings } from "../config/settings/settings.ts";
import { errorMessage } from "../core/errors.ts";
import { absolute, isInside, realPath } from "../lib/paths.ts";
import type { AgentKind } from "./agents.ts";

type MemorySource = Pick<Settings, "environment" | "otherAgents" | "memory" | "claudeMemory">;

const INDEX = "MEMORY.md";
/** Claude Code's own limit. */
const MAX_BYTES = 25 * 1024;

const isOn = ({ otherAgents, memory, claudeMemory }: MemorySource): boolean =>
  otherAgents && memory.enabled && claudeMemory.enabled !== false;

const ifIndexed = (folder: string): string | undefined =>
  fs.existsSync(path.join(folder, INDEX)) ? realPath(folder) : undefined;

/** The real folder, which all of a repository's worktrees share. Undefined if it holds no index. */
export function findProjectMemory(settings: MemorySource, workspace: string): string | undefined {
  if (!isOn(settings)) return undefined;
  const { environment, claudeMemory } = settings;
  if (claudeMemory.folder) return ifIndexed(absolute(environment.home, claudeMemory.folder, environment.home));
  const projects = path.join(claudeHome(environment), "projects");
  if (!fs.existsSync(projects)) return undefined;
  return ifIndexed(path.join(projects, findMainCheckout(workspace).replace(/[^a-zA-Z\d]/g, "-"), "memory"));
}

export function findAgentMemory(settings: MemorySource, workspace: string, kind: AgentKind): string | undefined {
  // The name is the file's to choose, and must not lead to another folder.
  if (!kind.memory || !isOn(settings) || !/^\w[\w:.-]*$/.test(kind.name)) return undefined;
  const name = kind.name.replaceAll(":", "-");
  if (kind.memory === "user") return ifIndexed(path.join(claudeHome(settings.environment), "agent-memory", name));
  const folder = path.join(workspace, ".claude", kind.memory === "local" ? "agent-memory-local" : "agent-memory", name);
  return isInside(workspace, realPath(folder)) ? ifIndexed(folder) : undefined;
}

/** For the model. */
export function describeMemory(folder: string, workspace: string): string {
  const file = path.join(folder, INDEX);
  try {
    if (isInside(workspace, folder)) checkLink(workspace, file, MARKDOWN);
    const { text } = readDocument(file, MAX_BYTES);
    const opening = `Memory from earlier work with Claude Code. It may be out of date. The files that it names are in ${folder}, to read and not to change:`;
    return text.trim() && `${opening}\n${text}`;
  } catch (error) {
    return `The memory in ${folder} could not be loaded. ${errorMessage(error)}`;
  }
}
