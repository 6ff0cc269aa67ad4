import fs from "node:fs";
import path from "node:path";
import type { Git } from "./git.ts";

/** Husky gives up when it cannot write git's config, and the install that ran it still succeeds. */
export function describeMissingHooks(git: Git, root: string, output: string): string[] {
  if (!output.includes("could not write config file") || !/\bhusky\b/.test(output)) return [];
  const hooks = git(root, ["config", "core.hooksPath"])?.toString().trim();
  if (hooks && fs.existsSync(path.resolve(root, hooks))) return [];
  return [
    "husky could not set up the git hooks in the sandbox, so commits here skip them. Run `npx husky` with sandbox: false.",
  ];
}
