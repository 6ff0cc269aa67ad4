import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { UsageError } from "../../../core/errors.ts";
import { decodeDocument } from "../../../lib/text/decode.ts";

/** Opens a file in the user's own editor, which must have the terminal to itself. */
export async function editFile(file: string, failure = "failed"): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  // Through a shell, since the variable may hold flags.
  const [exit] = await once(spawn("sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit" }), "exit");
  if (exit !== 0) throw new UsageError(`${editor} ${failure}. Set $EDITOR to use another.`);
}

export async function editExternally(text: string): Promise<string> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agent-prompt-"));
  const file = path.join(folder, "prompt.md");
  try {
    fs.writeFileSync(file, text);
    await editFile(file, "failed, so the draft is unchanged");
    return decodeDocument(fs.readFileSync(file)).replace(/\n$/, "");
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
