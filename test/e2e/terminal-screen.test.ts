import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { ctrl, IDLE, KEYS, openAgent } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const count = (text, wanted) => text.split(wanted).length - 1;
const ITEMS = Array.from({ length: 120 }, (_, n) => `item-${n}-end`);

test("an answer is printed once, and stays so through resizes with a tall draft", async () => {
  const w = world();

  await w.model([say(ITEMS.map((item) => `- ${item}`).join("\n"))]);
  const t = await openAgent(w, [], { columns: 100, rows: 30 });
  await t.submit("list");
  await t.shows("item-119-end");
  await t.idle();
  t.paste("draft\n".repeat(3));
  await t.shows("❯ draft");

  for (const [columns, rows] of [
    [60, 20],
    [120, 40],
    [70, 12],
  ]) {
    t.resize(columns, rows);
    t.press(`${columns}`);
    await t.waitFor(() => t.caret().before.endsWith(`${columns}`) && t.screen().includes("% context"));
    expect(t.text().match(/item-\d+-end/g)).toEqual(ITEMS);
    expect(count(t.text(), "% context")).toBe(1);
  }
  expect(t.output()).not.toMatch(/\x1b\[[23]J|\x1bc/);
});

test("calls show their target and outcome, an edit its diff, and reasoning folds", async () => {
  const w = world({ "sum.js": "one\na - b\n" });
  await w.model([
    use("read", { path: "sum.js" }),
    use("edit", { path: "sum.js", old_string: "a - b", new_string: "a + b" }),
    use("read", { wrong: true }),
    { ...say("**Fixed** it."), thinking: `${"Pondering. ".repeat(20)}Last-thought.` },
  ]);
  const t = await openAgent(w, FULL);
  await t.submit("fix it");
  await t.shows("Fixed it.");
  expect(t.text()).toMatch(/✓ read sum\.js · 2 lines · \d/);
  expect(t.text()).toMatch(/✓ edit sum\.js \+1 −1.*\n.*one\n +2 - a - b\n +2 \+ a \+ b/);
  expect(t.text()).toMatch(/✗ read.*\n.*│/);
  expect(t.text()).toContain("∴ Pondering.");
  expect(t.text()).not.toContain("Last-thought.");
  t.press(ctrl("o"));
  await t.shows("Last-thought.");
  await t.shows(/full · claude-\S+ · main +\d+% context · \$[\d.]+ · \d+s/);
});

test("a running command shows its latest output, and Ctrl+O more of it", async () => {
  const w = world();
  await w.model([bash("seq -f row-%g. 40; until [ -e release ]; do sleep 0.05; done"), say("Done.")]);
  const t = await openAgent(w, FULL);
  await t.submit("go");
  await t.shows("row-40.");
  expect(t.text()).not.toContain("row-30.");
  t.press(ctrl("o"));
  await t.shows("row-30.");
  w.write({ release: "" });
  await t.shows("Done.");
  expect(count(t.text(), "row-40.")).toBe(1);
  expect(t.text()).toContain("35 more lines");
  t.press(ctrl("o"));
  await t.shows("row-1.");
});

test("output that was redrawn shows its last state, and whatever else it wrote over", async () => {
  const w = world();
  w.write({ "out.txt": "Rebasing 10%\r      \rcovered\rRebased.\n" });
  await w.model([say("unused")]);
  const t = await openAgent(w);
  await t.submit("!cat out.txt");
  await t.shows(/│ covered\s+│ Rebased\./);
  expect(t.text()).not.toMatch(/␍|10%/);
});

test("a retry counts down, and Esc ends the wait", async () => {
  const w = world();
  await w.model([{ status: 429, message: "Slow down", headers: { "retry-after": "300" } }]);
  const t = await openAgent(w);
  await t.submit("go");
  await t.shows("Slow down");
  await t.shows(/Retry 1 of \d+ in 4m ?5\ds/);
  t.press(KEYS.escape);
  await t.shows("Interrupted");
});

test("a broken reply gives way to its second try, and a failure says why", async () => {
  const w = world();
  await w.model([{ ...say("Half an ans"), breaks: "error" }, say("Whole answer."), { status: 401 }]);
  const t = await openAgent(w);
  await t.submit("go");
  await t.shows("Whole answer.");
  expect(t.text()).not.toContain("Half an ans");
  await t.idle();
  await t.submit("again");
  await t.shows(/✗[^✗]*ANTHROPIC_API_KEY/);
});

test("control characters from the model, a command or a paste are shown and not obeyed", async () => {
  const w = world();
  await w.model([bash(String.raw`printf 'out\033]0;owned\007put'`), say("an\x1b[2Jswer")]);
  const t = await openAgent(w, FULL);
  t.paste("pas\x1b[3Jted ");
  await t.submit("go");
  await t.shows("an␛[2Jswer");
  expect(t.text()).toContain("pas␛[3Jted go");
  expect(t.output()).not.toMatch(/\x1b\]0|\x1b\[[23]J/);
});

test("it works at 40 columns, with NO_COLOR, and with CI and DEV set", async () => {
  const w = world();
  Object.assign(w.env, { NO_COLOR: "1", CI: "true", DEV: "true" });
  await w.model([use("write", { path: "a.txt", content: `${"wide ".repeat(20)}\n` }), say("# Written\n\n`a.txt`")]);
  const t = await openAgent(w, [], { columns: 40, rows: 16 });
  await t.submit("go");
  await t.answer("Allow write?", "y");
  await t.shows("Written");
  await t.idle();
  expect(t.output()).not.toMatch(/\x1b\[[\d;]*m|development mode/);
  expect(
    Math.max(
      ...t
        .text()
        .split("\n")
        .map((line) => line.length),
    ),
  ).toBeLessThanOrEqual(40);
  expect([count(t.text(), IDLE), count(t.text(), "Allow write?")]).toEqual([1, 0]);
});
