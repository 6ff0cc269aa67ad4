import { expect, test } from "vitest";
import { bash, say, useAll } from "../support/model.ts";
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
