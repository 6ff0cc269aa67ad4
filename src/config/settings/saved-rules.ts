import type { Environment } from "../../core/environment.ts";
import { absolute, realPath } from "../../lib/paths.ts";
import { type Locations, userSettingsFile } from "../home.ts";
import { type Field, items, members } from "../json.ts";
import { findMainCheckout } from "../main-checkout.ts";
import { type Change, changeUserSettings } from "../user-file.ts";
import { readLayer } from "./layer.ts";
import { parseRule } from "./rule.ts";
import { folded } from "./spelling.ts";

/** Whether a key of `projects` means this workspace. A relative one must not come to mean wherever agent starts. */
const namesWorkspace = (key: string, workspace: string, { agentHome, home }: Environment): boolean =>
  realPath(absolute(agentHome, key, home)) === realPath(workspace);

/** The entries of `projects` that hold in a workspace. Those of a checkout hold in its worktrees too. */
export function findSavedRules<Rules>(projects: Record<string, Rules> | undefined, locations: Locations): Rules[] {
  if (!projects) return [];
  const folders = [...new Set([locations.workspace, findMainCheckout(locations.workspace)])];
  return Object.entries(projects)
    .filter(([key]) => folders.some((folder) => namesWorkspace(key, folder, locations)))
    .map(([, rules]) => rules);
}

/** Adds allow rules for a checkout and its worktrees to the user's settings, keeping the file's comments and layout. */
export async function saveAllowRules(environment: Environment, workspace: string, rules: string[]): Promise<void> {
  for (const rule of rules) parseRule(rule);
  const checkout = findMainCheckout(workspace);
  await changeUserSettings(
    environment.agentHome,
    rules.map((rule) => (root) => adding(rule, root, checkout, environment)),
  );
}

/** The allow rules that are saved for a workspace just now. */
export async function readSavedRules(locations: Locations): Promise<string[]> {
  // A file that is half written is reported when it is read in earnest.
  const user = await readLayer(userSettingsFile(locations.agentHome)).catch(() => undefined);
  return findSavedRules(user?.layer.projects, locations).flatMap(({ allow = [] }) => allow);
}

/** The smallest change that adds the rule, under the keys as the user spelt them. */
function adding(rule: string, root: Field, workspace: string, environment: Environment): Change | undefined {
  const here = realPath(workspace);

  const projects = member(root, (key) => folded(key) === "projects");
  if (!projects) return { path: ["projects"], value: { [here]: { allow: [rule] } } };
  const project = member(projects, (key) => namesWorkspace(key, workspace, environment));
  if (!project) return { path: [...projects.path, here], value: { allow: [rule] } };
  const allow = member(project, (key) => folded(key) === "allow");
  if (!allow) return { path: [...project.path, "allow"], value: [rule] };

  if (items(allow).some(({ node }) => node.value === rule)) return undefined;
  if (allow.node.type === "array") return { path: [...allow.path, 0], value: rule };
  return { path: allow.path, value: [rule, allow.node.value] };
}

function member(parent: Field, matches: (key: string) => boolean): Field | undefined {
  return members(parent).find(([key, { node }]) => matches(key) && node.type !== "null")?.[1];
}
