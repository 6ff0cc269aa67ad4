import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { hintsFor } from "../../../src/guardrails/sandbox/hints.ts";
import { bash, say } from "../../support/model.ts";
import { needs } from "../../support/scratch.ts";
import { serve } from "../../support/servers.ts";
import { world } from "../../support/world.ts";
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

test("a failure behind a pipe gets its hint, and the first job is told of the empty .env", async (context) => {
  needs(context, "bwrap");
  const w = world({ ".env": "API_URL=https://example.com\n", "check.sh": "echo API_URL is not set; exit 1" });
  const job = bash("sleep 30", { background: true });
  const model = await w.model([
    bash("sh check.sh 2>&1 | tail -5"),
    job,
    job,
    bash('git log --grep "fix; test it"'),
    say("ok"),
  ]);
  await w.run(["--mode", "auto", "go"]);
  expect(model.requests.slice(1).map(({ result }) => /reads? as empty/.test(result.text))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
