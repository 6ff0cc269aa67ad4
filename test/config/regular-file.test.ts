import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readWhole } from "../../src/config/regular-file.ts";
import { scratch } from "../support/scratch.ts";

const REPLACE = `for (let turn = 0; turn < 2000; turn++) {
  fs.writeFileSync("next", turn % 2 ? "short." : "a longer one.");
  fs.renameSync("next", "file");
}
fs.writeFileSync("done", "");`;

test("a file that another process keeps replacing is always read whole", async () => {
  const cwd = scratch();
  const writer = spawn(process.execPath, ["-e", REPLACE], { cwd, stdio: "ignore" });
  onTestFinished(() => writer.kill());
  const ended = once(writer, "exit");
  const seen = new Set();
  while (writer.exitCode === null && !fs.existsSync(path.join(cwd, "done"))) {
    for (let read = 0; read < 200; read++) seen.add(readWhole(path.join(cwd, "file"), 100)?.toString());
    await new Promise(setImmediate);
  }
  await ended;
  seen.add(readWhole(path.join(cwd, "file"), 100)?.toString());
  expect([...new Set([undefined, "a longer one.", ...seen])]).toEqual([undefined, "a longer one.", "short."]);
});
