import type { JSONPath } from "jsonc-parser";
import { UsageError } from "../core/errors.ts";
import { decodeAs, detectEncoding } from "../lib/text/decode.ts";
import { userSettingsFile } from "./home.ts";
import { editOptions, type Field, MAX_JSON_BYTES, members, parseJsonTree } from "./json.ts";
import { readWhole } from "./regular-file.ts";
import { buildLayer } from "./settings/layer.ts";
import { folded } from "./settings/spelling.ts";
import { save } from "./stored.ts";

export interface Change {
  path: JSONPath;
  value: unknown;
}

/** Makes changes to the user's settings, each on top of the last, keeping the file's comments, layout and encoding. */
export async function changeUserSettings(
  agentHome: string,
  changes: ((root: Field) => Change | undefined)[],
): Promise<void> {
  const [jsonc, { default: iconv }] = await Promise.all([import("jsonc-parser"), import("iconv-lite")]);
  // Nothing waits between this read and the write, so calls that overlap lose nothing.
  const file = userSettingsFile(agentHome);
  const old = readWhole(file, MAX_JSON_BYTES);
  const bytes = old ?? Buffer.alloc(0);
  const encoding = detectEncoding(bytes);
  const whole = decodeAs(bytes, encoding);
  const before = whole.replace(/^\ufeff+/, "");
  const bom = whole.slice(0, whole.length - before.length);

  let text = before;
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  if (!parseJsonTree(jsonc, file, text)) text += `${/[^\r\n]$/.test(text) ? eol : ""}{}${eol}`;
  for (const changeTo of changes) {
    const root = parseJsonTree(jsonc, file, text);
    // A file with a mistake in it is reported, not built upon.
    if (root) buildLayer(root);
    const change = root && changeTo(root);
    if (!change) continue;
    text = jsonc.applyEdits(text, jsonc.modify(text, change.path, change.value, editOptions(text)));
  }
  if (text === before) return;

  if (!iconv.encode(whole, encoding).equals(bytes)) {
    throw new UsageError(`${file} mixes encodings, so a change would spoil it. Save it as UTF-8.`);
  }
  // What a legacy encoding lacks can only be in a new JSON string, where an escape means the same.
  const held = (character: string): string =>
    decodeAs(iconv.encode(character, encoding), encoding) === character ? character : escaped(character);
  save(file, iconv.encode(bom + text.replace(/[^\0-\x7f]/gu, held), encoding), old ? undefined : 0o600);
}

export function saveSetting(agentHome: string, name: string, value: string | boolean): Promise<void> {
  const keyIn = (root: Field): string => members(root).find(([key]) => folded(key) === folded(name))?.[0] ?? name;
  return changeUserSettings(agentHome, [(root) => ({ path: [keyIn(root)], value })]);
}

const escaped = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
