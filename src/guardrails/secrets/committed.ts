// Files that are named like secrets and committed on purpose: settings for each mode, such as `.env.test`, and test keys.
import fs from "node:fs";
import path from "node:path";
import { attempt, sha256 } from "../../lib/files.ts";
import { isInside } from "../../lib/paths.ts";
import { type Git, isBlob } from "../sandbox/git.ts";
import { parseEnvFile } from "./env-files.ts";
import { createRedactor } from "./redact.ts";

const MAX_BYTES = 8 * 1024;
const MAX_KEY_BYTES = 64 * 1024;

const isForMode = (file: string): boolean =>
  /\/\.env\.(test|testing|ci|dev|development|staging|prod|production)$/i.test(file);

const TEST_KEY =
  /(^|\/)(tests?|spec|__tests__|test[_-]?data|(__)?fixtures(__)?)\/.*\.(pem|key|p8|p12|pfx|jks|keystore)$/i;

/**
 * `committed` is a mode's file or a test key as HEAD has it, which git shows to any command. `tracked` is plain `.env`,
 * or a changed env file, which may hold a secret that nothing recognises. An env file with a known secret is neither.
 */
export type TrackedKind = "committed" | "tracked";

export function createClassifier(workspace: string, openGit: () => Git): (file: string) => TrackedKind | undefined {
  /** By content, since a project may have hundreds and each is looked at before every command. */
  const committedKeys = new Set<string>();
  return (file) => {
    if (!isInside(workspace, file) || !TEST_KEY.test(path.relative(workspace, file)))
      return classifyEnvFile(file, openGit);
    const content = readSmall(file, MAX_KEY_BYTES);
    if (!content) return undefined;
    const hash = sha256(content);
    if (!committedKeys.has(hash) && !isBlob(content, findBlob(file, openGit()) ?? "")) return undefined;
    committedKeys.add(hash);
    return "committed";
  };
}

function readSmall(file: string, maxBytes: number): Buffer | undefined {
  const stats = attempt(() => fs.lstatSync(file));
  return stats?.isFile() && stats.size <= maxBytes ? attempt(() => fs.readFileSync(file)) : undefined;
}

const findBlob = (file: string, git: Git): string | undefined =>
  git(path.dirname(file), ["rev-parse", "--quiet", "--verify", `HEAD:./${path.basename(file)}`])
    ?.toString()
    .trim();

function classifyEnvFile(file: string, openGit: () => Git): TrackedKind | undefined {
  const content = (isForMode(file) || path.basename(file) === ".env") && readSmall(file, MAX_BYTES);
  if (!content) return undefined;
  const text = content.toString();
  const values = parseEnvFile(text);
  if (values.length === 0 || createRedactor(Object.fromEntries(values))(text) !== text) return undefined;
  const blob = findBlob(file, openGit());
  if (!blob) return undefined;
  return isForMode(file) && isBlob(content, blob) ? "committed" : "tracked";
}
