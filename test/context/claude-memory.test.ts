import fs from "node:fs";
import { expect, test } from "vitest";
import { say, use } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { world } from "../support/world.ts";

function remembering(files) {
  const w = world(files);
  const folder = `${w.home}/.claude/projects/${w.cwd.replace(/[^a-z\d]/gi, "-")}/memory`;
  writeTree(folder, { "MEMORY.md": "- [Tests](tests.md) THE-INDEX", "tests.md": "THE-TOPIC" });
  return { w, folder };
}

test("the model gets the index of Claude Code's memory, and may read its files but not change them", async () => {
  const { w, folder } = remembering();
  const path = `${folder}/tests.md`;
  const model = await w.model([use("read", { path }), use("write", { path, content: "" })]);
  await w.run(["--mode", "auto", "go"], 3);
  expect(model.requests[0].text).toMatch(new RegExp(`${folder}.*THE-INDEX`, "s"));
  expect(model.requests[1].result.text).toContain("THE-TOPIC");
  expect((await w.agent(["doctor"])).stdout).toContain("Claude Code's memory");
});

test.each([
  [{ ".claude/settings.json": { autoMemoryEnabled: false } }, {}],
  [{}, { memory: false }],
  [{}, { other_agents: false }],
])("it is left out under %j and %j", async (files, settings) => {
  const { w } = remembering(files);
  w.settings(settings);
  const model = await w.model([say("ok")]);
  await w.run(["go"]);
  expect(model.requests[0].text).not.toContain("THE-INDEX");
});

test.each([
  ["a file", "KEPT-NOTES", true],
  ["a link to a secret", "HIDDEN-WORDS", false],
])("a sub-agent's own memory is %s", async (_kind, words, isGiven) => {
  const index = ".claude/agent-memory/owl/MEMORY.md";
  const { w } = remembering({
    ".claude/agents/owl.md": "---\ndescription: Owl\nmemory: project\n---\n",
    [index]: words,
  });
  if (!isGiven) {
    fs.renameSync(w.path(index), w.path(".env"));
    fs.symlinkSync(w.path(".env"), w.path(index));
  }
  const model = await w.model([use("delegate", { agent: "owl", task: "t" }), say("done"), say("ok")]);
  await w.run(["go"]);
  const seen = JSON.stringify(model.requests[1].body);
  expect([seen.includes(words), seen.includes("THE-INDEX")]).toEqual([isGiven, false]);
});
