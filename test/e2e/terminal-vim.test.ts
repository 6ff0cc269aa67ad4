import { expect, test } from "vitest";
import { bash, say } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { KEYS, openAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

async function toNormal(t) {
  t.press(KEYS.escape);
  await t.shows("┃ NORMAL");
}

test("Claude Code's editorMode gives Vim's keys, and the mode and the selection show", async () => {
  const w = world();
  writeTree(w.home, { ".claude/settings.json": { editorMode: "vim" } });
  const model = await w.model([say("Done.")]);
  const t = await openAgent(w);
  t.press("fix the old bug");
  await t.shows(/❯ fix the old bug.*INSERT/s);
  await toNormal(t);
  t.press("2bd");
  await t.shows("NORMAL d");
  t.press("wve");
  await t.shows("VISUAL");
  const row = t.emulator.buffer.active.getLine(t.caret().row);
  const selected = [...row.translateToString()].filter((_, x) => row.getCell(x).isInverse());
  expect(selected.join("")).toBe("bug");
  t.press("ctest");
  await t.shows("❯ fix the test");
  await toNormal(t);
  t.press(KEYS.enter);
  await t.shows(/Done\..*INSERT/s);
  expect(model.requests[0].text).toContain("fix the test");

  await toNormal(t);
  t.press("/");
  await t.shows("Earlier prompts");
});

test("Esc leaves insert mode before it interrupts, and two in an empty editor open the rewind", async () => {
  const w = world();
  w.settings({ editor_mode: "vim" });
  await w.model([bash("sleep 60")]);
  const t = await openAgent(w, FULL);
  await t.submit("wait");
  await t.shows(/esc twice interrupt.*ctrl\+b/);
  await toNormal(t);
  expect(t.screen()).toContain("esc interrupt");
  t.press(KEYS.escape);
  await t.idle();
  t.press("i");
  await t.shows("INSERT");
  t.press(KEYS.escape, KEYS.escape);
  await t.shows("Go back to before");
});

test("/vim turns it on and off, and a spare Esc keeps the draft", async () => {
  const t = await openAgent(world());
  await turn(t, "/vim", "Vim mode is on");
  t.press("a draft", KEYS.escape, KEYS.escape, "0x");
  await t.shows("❯  draft");
  t.press("S");
  await turn(t, "/vim", "Vim mode is off");
  await t.hides("INSERT");
});
