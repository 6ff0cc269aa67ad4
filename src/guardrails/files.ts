import fs from "node:fs";
import path from "node:path";
import { foldersDownTo } from "../config/home.ts";
import { IMPORTED_SETTINGS } from "../config/importers/files.ts";
import type { Rule } from "../config/settings/rule.ts";
import { listEntries } from "../lib/files.ts";
import { isInside, realPath, shownPath } from "../lib/paths.ts";
import type { Concern, Policy } from "./policy.ts";
import { allowsPath, deniesPath, literalPattern, rulesFor } from "./rules.ts";
import { isSecretFile } from "./secrets/secrets.ts";

/** `list` sees names only. */
export type Access = "list" | "read" | "write";

const RULE_TOOL = { list: "read", read: "read", write: "edit" } as const;
const GIT_INTERNALS = /(^|\/)\.git(\/|$)/i;
const PROJECT_SETTINGS = /(^|\/)(\.agent(\/|$)|\.mcp\.json$)/i;
const HUSKY = /(^|\/)\.husky\//i;
const MAX_WALK = 20_000;
const SECRET = "a secret file";

/** Judges one use of a path, by where it leads and by the name it was given. */
export function fileConcern(file: string, access: Access, tool: string, policy: Policy): Concern {
  const { workspace } = policy;
  // Listing a link to a file shows the link, and nothing of what it points to.
  const real =
    access === "list" && !isFolder(file)
      ? path.join(realPath(path.dirname(file)), path.basename(file))
      : realPath(file);
  const names = [...new Set([real, path.resolve(file)])];
  const root = findRoot(real, policy);
  const inside = root !== undefined;
  const shown = shownPath(workspace, real);
  const verb = access === "write" ? "changes" : "reads";
  const deniedBy = denial(names, access, policy, tool);
  const allowing = rulesFor(policy.allow, RULE_TOOL[access], ...fileTool(tool)).filter((rule) =>
    allowsPath(rule, { workspace, home: policy.environment.home }, real),
  );

  const guarded = names.map((name) => guardedKind(name, access, policy)).find(Boolean);
  if (guarded) {
    const allowedBy = allowing.find(
      (rule) => rule.pattern === undefined || namesGuarded(rule.pattern, real, access, policy),
    );
    const instead =
      guarded === SECRET ? "Work without its content; a template such as .env.example is open" : undefined;
    const isSettings = access === "read" && policy.classifyTracked(real);
    const offer = isSettings && {
      routine: true,
      note: "Git tracks it, and it looks like settings or test data. A rule would open it to commands too, whatever it comes to hold.",
      suggestion: { tool: "read", pattern: `./${literalPattern(shown)}` },
    };
    return {
      risk: "critical",
      why: `${verb} ${shown}, ${guarded}`,
      path: real,
      deniedBy,
      allowedBy,
      instead,
      ...offer,
    };
  }
  const isFree = (): boolean => policy.readable.some((folder) => isInside(folder, real)) || policy.isInstalled(real);
  if (access !== "write" && (inside || isFree())) {
    return { risk: "read", why: "only reads", path: real, deniedBy };
  }
  return {
    risk: inside ? "reversible" : "high",
    why: `${verb} ${shown}${inside ? "" : ", which is outside the workspace"}`,
    path: real,
    deniedBy,
    allowedBy: allowing[0],
    suggestion: {
      tool: RULE_TOOL[access],
      pattern: (access !== "write" && !inside && findOtherProject(real, policy)) || narrowPattern(real, workspace),
    },
    instead: inside ? undefined : "Keep to the workspace and /tmp",
  };
}

/** The folder that makes a real path part of the workspace, if one does. */
export const findRoot = (real: string, { workspace, addedDirs, sandbox }: Policy): string | undefined =>
  [workspace, ...addedDirs, sandbox.tmp].find((root) => isInside(root, real));

/** Where a file tool finds a name that only commands have, such as a library that one downloaded into a cache. */
export function locateInCaches(file: string, policy: Policy): string {
  if (policy.mode === "full" || fs.existsSync(file)) return file;
  const real = realPath(file);
  // A deny rule knows the file by the name that it was given.
  const isDenied = (["read", "write"] as const).some((access) => denial([real, path.resolve(file)], access, policy));
  return (!findRoot(real, policy) && !isDenied && policy.sandbox.locateCached(real)) || file;
}

/** A file tool answers to its own name too. The patterns of `bash` rules are commands, not paths. */
const fileTool = (tool: string): string[] => (tool === "bash" ? [] : [tool]);

/** The first deny rule that covers any of these paths. */
export function denial(names: string[], access: Access, policy: Policy, tool = "bash"): Rule | undefined {
  const rules = rulesFor(policy.deny, RULE_TOOL[access], ...fileTool(tool));
  const roots = [policy.workspace, policy.cwd, ...policy.addedDirs, ...(policy.origin ? [policy.origin] : [])];
  // A rule knows the session's temp folder as /tmp.
  const spelled = names.flatMap((name) =>
    isInside(policy.sandbox.tmp, name) ? [name, `/tmp${name.slice(policy.sandbox.tmp.length)}`] : name,
  );
  return rules.find((rule) => deniesPath(rule, roots, policy.environment.home, spelled));
}

/** What makes a path critical, if anything does. */
function guardedKind(name: string, access: Access, policy: Policy): string | undefined {
  const { workspace, agentHome, hookScripts, sandbox } = policy;
  // Only sandboxed commands and the model write to the session's temp folder, so it holds nothing to guard.
  if (access === "list" || (sandbox.tmp !== "/tmp" && isInside(sandbox.tmp, name))) return undefined;
  if (name === path.join(agentHome, "credentials.json")) return SECRET;
  if (isSecretFile(name, policy.environment.home) && !isVirtualenv(name) && !policy.isGenerated(name)) return SECRET;
  if (access === "read") return undefined;
  if (hookScripts().includes(name)) return "which one of your hooks runs outside the sandbox";
  const shown = shownPath(workspace, name);
  // Only where a person is there, since a script that ran on must not come to pause.
  if (policy.inTerminal && HUSKY.test(shown)) return "a git hook, which runs outside the sandbox when you commit";
  // The real files may be elsewhere, behind links.
  const under = (...parts: string[]): boolean => isInside(realPath(path.join(...parts)), name);
  if (GIT_INTERNALS.test(shown) || under(workspace, ".git") || under(workspace, ".git/hooks"))
    return "part of git's internals";
  const settings =
    PROJECT_SETTINGS.test(shown) ||
    IMPORTED_SETTINGS.some((file) => name.toLowerCase().endsWith(`/${file}`)) ||
    name === path.join(policy.environment.home, ".claude.json") ||
    [".agent/config.json", ".mcp.json", ...IMPORTED_SETTINGS].some((file) => under(workspace, file)) ||
    under(agentHome, "config.json") ||
    (isInside(agentHome, name) &&
      (agentHome === workspace || !isInside(agentHome, workspace) || !isInside(workspace, name)));
  return settings ? "part of the agent's own settings" : undefined;
}

const isFolder = (name: string): boolean => fs.existsSync(`${name}/.`);

const isVirtualenv = (name: string): boolean => fs.existsSync(path.join(name, "pyvenv.cfg"));

/** `edit(**)` was not written with .git in mind. A pattern spares a critical question only if it spells out the danger. */
function namesGuarded(pattern: string, real: string, access: Access, policy: Policy): boolean {
  const spelt = path.resolve(policy.workspace, pattern.replace(/^~/, "/home/user").replace(/[*?]/g, ""));
  return spelt === real || guardedKind(spelt, access, policy) !== undefined;
}

/** All of the git repository that a path outside lies in, since whoever looks at one of its files will want more. */
function findOtherProject(real: string, { environment }: Policy): string | undefined {
  const root = foldersDownTo("/", real).findLast((folder) => fs.existsSync(path.join(folder, ".git")));
  return root && !isInside(root, realPath(environment.home)) ? `${literalPattern(root)}/**` : undefined;
}

/** In the workspace, the file's folder; at its top or outside it, just the file. */
function narrowPattern(real: string, workspace: string): string {
  if (!isInside(workspace, real)) return literalPattern(real);
  const name = literalPattern(path.relative(workspace, real));
  return name.includes("/") ? `./${path.dirname(name)}/**`.replace(/^\.\/(?!~)/, "") : `./${name}`;
}

/** Whether searches and sandboxed commands are kept from this file. */
export const isHidden = (file: string, policy: Policy, tool?: string): boolean =>
  guardedKind(file, "read", policy) !== undefined || denial([file], "read", policy, tool) !== undefined;

/** A rule that names a secret file, such as `read(.env)`, lets commands in the sandbox read it too. */
export function isHiddenFromCommands(file: string, policy: Policy): boolean {
  if (!isHidden(file, policy)) return false;
  const { deniedBy, allowedBy } = fileConcern(file, "read", "bash", policy);
  return deniedBy !== undefined || allowedBy?.pattern === undefined;
}

/** The same by the file's content too, which may change before any command. */
export const isHiddenNow = (file: string, policy: Policy): boolean =>
  isHiddenFromCommands(file, {
    ...policy,
    isGenerated: (name) => policy.isGenerated(name) || policy.classifyTracked(name) === "committed",
  });

/** Whether sandboxed commands may not change this file or folder. */
export const isFrozen = (file: string, policy: Policy): boolean =>
  policy.hookScripts().includes(file) || denial([file], "write", policy) !== undefined;

export const isWriteDenied = (file: string, policy: Policy): boolean =>
  denial([file, realPath(file)], "write", policy, "write") !== undefined;

/** The files under a folder, for a command that takes all of them at once. Undefined when there are too many to tell. */
export function filesUnder(folder: string, skipped?: RegExp): string[] | undefined {
  const found: string[] = [];
  const folders = [realPath(folder)];
  for (const dir of folders) {
    for (const entry of listEntries(dir)) {
      if (!skipped?.test(entry.name)) (entry.isDirectory() ? folders : found).push(path.join(dir, entry.name));
    }
    if (found.length + folders.length > MAX_WALK) return undefined;
  }
  return found;
}
