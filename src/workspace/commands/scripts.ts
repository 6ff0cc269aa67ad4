// Projects name their scripts as they like, so only package.json says that `npm run all` runs the tests.

import path from "node:path";
import { MAX_JSON_BYTES } from "../../config/json.ts";
import { readStart } from "../../config/regular-file.ts";
import { attempt } from "../../lib/files.ts";
import { jsonFields } from "../../lib/json.ts";
import { isTest, listScriptNames } from "./kinds.ts";

/** With any of these, a test's failure need not be the script's. */
const HIDES_FAILURE = /[;|\n]|(?<![&>])&(?!&)/;

/** Whether a command is a test, or a script of the package in `cwd` that fails when its tests do. */
export function runsTests(words: string[], cwd: string): boolean {
  if (isTest(words)) return true;
  const names = new Set(listScriptNames(words));
  if (names.size === 0) return false;
  const text = attempt(() => readStart(path.join(cwd, "package.json"), MAX_JSON_BYTES)?.bytes);
  const scripts = new Map(Object.entries(jsonFields(new TextDecoder().decode(text)).scripts ?? {}));
  // The set grows as it is walked.
  for (const name of names) {
    const body = scripts.get(name);
    if (typeof body !== "string" || HIDES_FAILURE.test(body)) continue;
    for (const command of body.split("&&").map((each) => each.trim().split(/\s+/))) {
      if (isTest(command)) return true;
      for (const inner of listScriptNames(command)) names.add(inner);
    }
  }
  return false;
}
