// Vite, Next.js and others have projects commit a file of settings for each mode, such as `.env.test`.
import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { type Git, isBlob } from "../sandbox/git.ts";
import { parseEnvFile } from "./env-files.ts";
import { createRedactor } from "./redact.ts";

const MAX_BYTES = 8 * 1024;

const isForMode = (file: string): boolean =>
  /\/\.env\.(test|testing|ci|dev|development|staging|prod|production)$/i.test(file);

/**
 * For an env file that git tracks, with nothing in it that looks like a secret. `committed` is a mode's file as HEAD has
 * it, which git shows to any command. Plain `.env`, and a changed file, may hold a secret that nothing recognises.
 */
export type EnvFileKind = "committed" | "tracked";

export function classifyEnvFile(file: string, git: Git): EnvFileKind | undefined {
  const stats = isForMode(file) || path.basename(file) === ".env" ? attempt(() => fs.lstatSync(file)) : undefined;
  const content = stats?.isFile() && stats.size <= MAX_BYTES && attempt(() => fs.readFileSync(file));
  if (!content) return undefined;
  const text = content.toString();
  const values = parseEnvFile(text);
  if (values.length === 0 || createRedactor(Object.fromEntries(values))(text) !== text) return undefined;
  const blob = git(path.dirname(file), ["rev-parse", "--quiet", "--verify", `HEAD:./${path.basename(file)}`]);
  return blob && (isForMode(file) && isBlob(content, blob.toString().trim()) ? "committed" : "tracked");
}
