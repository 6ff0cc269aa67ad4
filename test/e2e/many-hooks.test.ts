import { expect, test } from "vitest";
import { bash, say, use, useAll } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { FULL, world } from "../support/world.ts";

test("many hooks at once put no warning of Node's on the terminal", async () => {
  const w = world({ a: "", b: "" });
  const hooks = Array.from({ length: 20 }, (_, at) => ({ type: "command", command: `sleep 0.3 # ${at}` }));
  writeTree(w.home, { ".claude/settings.json": { hooks: { PreToolUse: [{ hooks }] } } });
  await w.model([useAll(["read", { path: "a" }], ["read", { path: "b" }]), bash("true"), say("Done.")]);
  const { code, stderr } = await w.agent(["run", ...FULL, "go"]);
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("Warning")]);
});

test("an async hook that keeps failing is named once, by its end, and a sub-agent's hooks get the session's id", async () => {
  const w = world({ a: "" });
  const failing = { type: "command", async: true, command: `true ${"long ".repeat(200)}; exit 1 # observer` };
  const logging = { type: "command", command: "cat >> ../inputs; sleep 0.5" };
  writeTree(w.home, { ".claude/settings.json": { hooks: { PreToolUse: [{ hooks: [failing, logging] }] } } });
  await w.model([use("delegate", { task: "look" }), use("read", { path: "a" }), say("Empty."), say("Done.")]);
  const { stderr } = await w.agent(["run", ...FULL, "go"]);
  expect(stderr.match(/`true long.{0,100}# observer` failed/g)).toHaveLength(1);
  const ids = w
    .read("../inputs")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).session_id);
  expect(ids).toEqual([...w.sessionIds(), ...w.sessionIds()]);
});
