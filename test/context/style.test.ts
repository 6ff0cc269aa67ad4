import fs from "node:fs";
import { expect, test } from "vitest";
import { say } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { world } from "../support/world.ts";

const STYLES = {
  ".claude/output-styles/draw.md": "\ufeff---\r\nname: Diagrams first\r\n---\r\nSTART-WITH-A-DIAGRAM\r\n",
  ".claude/output-styles/unused.md": "NOT-CHOSEN",
};

test.each([
  [{ language: "japanese" }, "this language: japanese"],
  [{ outputStyle: "Diagrams first" }, "START-WITH-A-DIAGRAM"],
  [{ outputStyle: "Draw" }, "START-WITH-A-DIAGRAM"],
  [{ outputStyle: "mine" }, "THE-USERS"],
  [{ outputStyle: "Learning" }, "TODO(human)"],
  [{ includeCoAuthoredBy: false }, "Add no attribution"],
  [{ attribution: { commit: "By: us" }, includeCoAuthoredBy: false }, "End commit messages with:\nBy: us"],
])("%j reaches the model without trust", async (settings, said) => {
  const w = world({ ...STYLES, ".claude/settings.json": settings });
  writeTree(w.home, { ".claude/output-styles/mine.md": "THE-USERS" });
  const model = await w.model([say("ok")]);
  expect((await w.agent(["run", "go"])).stderr).not.toContain("Warning");
  expect(model.requests[0].text).toContain(said);
  expect(model.requests[0].text).not.toContain("NOT-CHOSEN");
});

test("a style that is missing, or is a link to a secret, is a warning", async () => {
  const w = world({ ...STYLES, ".claude/settings.json": { outputStyle: "leak" }, ".env": "HIDDEN-WORDS" });
  fs.symlinkSync(w.path(".env"), w.path(".claude/output-styles/leak.md"));
  const model = await w.model([say("ok")]);
  expect((await w.agent(["run", "go"])).stderr).toMatch(/link to another kind.*no output style "leak"/s);
  expect(model.requests[0].text).not.toContain("HIDDEN-WORDS");
});
