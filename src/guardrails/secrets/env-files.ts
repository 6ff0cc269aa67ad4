import fs from "node:fs";
import path from "node:path";
import { isSecretFile } from "./secrets.ts";

const MAX_FILES = 20;
const MAX_BYTES = 64 * 1024;
/** For each file. Every value is looked for in all output. */
const MAX_VALUES = 500;

const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|: )[ \t]*(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))/gm;
/** Says where a value comes from, and is not the value. */
const REFERENCE = /^\$(?:\{\w+\}|[A-Z_]+|\(.*\))$/;

/**
 * The variables in the secret `.env*` files at the top of a workspace, for redaction. A second value for a name, or
 * for one in `taken`, goes under `2_NAME`, which looks as secret as the name does.
 */
export function envFileValues(workspace: string, taken: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const values = new Map<string, string>();
  const counts = new Map<string, number>();
  const seen = new Set<string>();
  for (const [name, value] of envFiles(workspace).flatMap((file) => parseEnvFile(extractText(file)))) {
    if (value === "" || value === taken[name] || REFERENCE.test(value) || seen.has(`${name}=${value}`)) continue;
    seen.add(`${name}=${value}`);
    const count = (counts.get(name) ?? Number(Object.hasOwn(taken, name))) + 1;
    counts.set(name, count);
    values.set(count === 1 ? name : `${count}_${name}`, value);
  }
  return Object.fromEntries(values);
}

function envFiles(workspace: string): string[] {
  try {
    const names = fs.readdirSync(workspace).filter((name) => /^\.env/i.test(name));
    return names
      .map((name) => path.join(workspace, name))
      .filter((file) => isSecretFile(file))
      .sort()
      .slice(0, MAX_FILES);
  } catch {
    return [];
  }
}

function extractText(file: string): string {
  try {
    // Password managers serve `.env` as a named pipe, and merely opening it makes them prompt.
    if (!fs.statSync(file).isFile()) return "";
    const descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      const bytes = Buffer.alloc(MAX_BYTES);
      return decode(bytes.subarray(0, fs.readSync(descriptor, bytes)));
    } finally {
      fs.closeSync(descriptor);
    }
  } catch {
    return "";
  }
}

/** Whatever is not UTF-16 is read as command output is, so that a stray byte turns out the same in both. */
function decode(bytes: Buffer): string {
  const pairs = bytes.subarray(0, bytes.length & ~1);
  if (bytes[0] === 0xff || bytes[1] === 0) return pairs.toString("utf16le");
  if (bytes[0] === 0xfe || bytes[0] === 0) return pairs.swap16().toString("utf16le");
  return bytes.toString("utf8");
}

export function parseEnvFile(text: string): [string, string][] {
  const matches = [...text.replace(/^\uFEFF/, "").matchAll(ASSIGNMENT)].slice(0, MAX_VALUES);
  return matches.flatMap(([, name = "", double, single, backtick, bare = ""]) => {
    const written = double ?? single ?? backtick ?? bare.replace(/(?:^|\s)#.*/, "").trim();
    // A diff shows the value as it is written, and a log as it was loaded.
    const loaded = double?.replace(/\\([n"\\$])/g, (_: string, letter: string) => (letter === "n" ? "\n" : letter));
    return [written, loaded ?? written].map((value): [string, string] => [name, value]);
  });
}
