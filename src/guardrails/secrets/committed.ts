// Vite, Next.js and others have projects commit a file of settings for each mode, such as `.env.test`.
import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { type Git, isBlob } from "../sandbox/git.ts";
import { parseEnvFile } from "./env-files.ts";
import { createRedactor } from "./redact.ts";

const MAX_BYTES = 8 * 1024;

export const isForMode = (file: string): boolean =>
  /\/\.env\.(test|testing|ci|dev|development|staging|prod|production)$/i.test(file);

/** Whether it is such a file, as HEAD has it, with nothing in it that looks like a secret. Git shows it to any command. */
export function isCommittedSettings(file: string, git: Git): boolean {
  const stats = isForMode(file) ? attempt(() => fs.lstatSync(file)) : undefined;
  const content = stats?.isFile() && stats.size <= MAX_BYTES && attempt(() => fs.readFileSync(file));
  if (!content) return false;
  const text = content.toString();
  const values = parseEnvFile(text);
  if (values.length === 0 || createRedactor(Object.fromEntries(values))(text) !== text) return false;
  const blob = git(path.dirname(file), ["rev-parse", "--quiet", "--verify", `HEAD:./${path.basename(file)}`]);
  return blob !== undefined && isBlob(content, blob.toString().trim());
}
