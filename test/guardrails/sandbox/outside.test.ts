import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { hintsFor } from "../../../src/guardrails/sandbox/hints.ts";
import { serve } from "../../support/servers.ts";
import { makeWorld, openSandboxed } from "./support.ts";

test("a command that misses the user's own server or /tmp file is told where that is", async (context) => {
  const { run } = openSandboxed(context, makeWorld());
  const { port } = await serve((_request, response) => response.end("outside"));
  const folder = fs.mkdtempSync("/tmp/agent-test-");
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const notesOn = async (command) => (await run(command)).notes.join();
  expect(await notesOn(`curl -s localhost:${port} | head`)).toContain(`"localhost:${port}" in hosts`);
  expect(await notesOn(`ls ${folder} | head`)).toContain("the read tool finds it");
  expect(await notesOn(`ls ${folder}/none; echo ${port}`)).toBe("");
});

test.each([
  ["error: Couldn't load public key /h/.ssh/id.pub: No such file or directory?", "signs commits"],
  ["To get started with GitHub CLI, please run:  gh auth login", "logins are hidden"],
  ["error: remote unpack failed: unable to create temporary object directory", "are writable"],
])("%s gets a hint, even behind a pipe", (output, cause) => {
  expect(hintsFor(output, 0, {})).toEqual([expect.stringContaining(cause)]);
});
