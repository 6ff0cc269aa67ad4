import { expect, test } from "vitest";
import { bash, deferred, say, use } from "../support/model.ts";
import { KEYS, openAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const REFUSAL = { status: 400, message: "No." };

test("a loop sends its skill again, leaves the draft alone, and stops when a run fails", async () => {
  const w = world({ ".claude/commands/watch.md": "Look at $ARGUMENTS." });
  const model = await w.model([say("One."), say("Two."), REFUSAL]);
  const t = await openAgent(w);
  await t.submit("/loop 1s /watch the deploy");
  t.press("a draft");
  await t.shows("loop every 1s");
  await t.shows(/One\..*Two\..*Stopped the loop, since its run ended as failed: \/watch the deploy.*❯ a draft/s);
  await t.hides("loop every");
  expect(model.requests[1].text).toContain("Look at the deploy.");
});

test("a loop waits for the run under way, and stops at a budget", async () => {
  const w = world();
  const held = deferred();
  const model = await w.model([() => held.promise.then(() => bash("true")), say("Mine."), bash("true")]);
  const t = await openAgent(w, [...FULL, "--max-steps", "3"]);
  await t.submit("my own");
  await t.submit("/loop 1s poll");
  await t.shows("loop every 1s");
  held.resolve();
  await t.shows("Stopped the loop, since a budget is used up");
  expect(model.requests.map(({ text }) => text.includes("poll"))).toEqual([false, false, true]);
});

test("loops are listed, and stopped from the list, by a word, by Esc and by leaving the session", async () => {
  const t = await openAgent(world());
  await turn(t, "/loop", "There is no loop");
  await turn(t, "/loop 1m /nope", "There is no /nope");
  await turn(t, "/loop 1m /loop x", "cannot start loops");
  await turn(t, "/loop /cost", "loop every 10m");
  await turn(t, "/loop 1h /status", "2 loops");
  await t.submit("/loop");
  await t.answer(/\/cost +every 10m/, KEYS.enter);
  await t.shows(/Stopped the loop: \/cost.*loop every 1h/s);
  await turn(t, "/loop stop", "Stopped the loop: /status");
  await t.submit("/loop !sleep 60");
  await t.answer("esc interrupt", KEYS.escape);
  await t.shows("since you interrupted it");
  await t.idle();
  await turn(t, "/loop 2h /cost", "loop every 2h");
  await turn(t, "/clear", "since its session has ended");
  await t.hides("loop every");
});

test("/recap asks on the side, and the conversation hears nothing of it", async () => {
  const w = world();
  const model = await w.model([say("Boiling."), say("The kettle is on.\nTea is next."), say("Poured.")]);
  const t = await openAgent(w);
  await turn(t, "/recap", "nothing to recap");
  await turn(t, "make tea", "Boiling.");
  await turn(t, "/recap", "Recap: The kettle is on. Tea is next.");
  await turn(t, "pour", "Poured.");
  expect(model.requests[1].raw).toMatch(/make tea.*where does it stand/s);
  expect(JSON.stringify(model.requests[2].body)).not.toMatch(/kettle|where does it stand/);
});

test("a project's own /loop and /recap win", async () => {
  const w = world({ ".claude/commands/loop.md": "Go round.", ".claude/commands/recap.md": "Sum up." });
  const model = await w.model([say("One."), say("Two.")]);
  const t = await openAgent(w);
  await turn(t, "/loop 5m", "One.");
  await turn(t, "/recap", "Two.");
  expect(model.requests.map(({ text }) => text).join()).toMatch(/Go round\..*Sum up\./s);
});

test("the model knows of a loop, and can end it", async () => {
  const w = world();
  const model = await w.model([
    say("Pending."),
    use("job", { id: "loop-1", stop: true }),
    say("Green."),
    say("Quiet."),
  ]);
  const t = await openAgent(w);
  await turn(t, "/loop 1s check CI", /Stopped the loop, since the model ended it: check CI.*Green\./s);
  await t.hides("loop every");
  expect(model.requests[0].text).toContain("loop-1, every 1s: check CI");
  await turn(t, "and now?", "Quiet.");
  expect(model.requests[3].text).toContain("No /loop runs any more");
});

test("waiting for something gets advice and more steps than a loop, and still ends within 20", async () => {
  const w = world();
  const model = await w.model(({ step }) => (step === 0 ? say("Earlier words.") : bash("sleep 0; echo in_progress")));
  const t = await openAgent(w, FULL);
  await turn(t, "hello", "Earlier words.");
  await turn(t, "wait for CI", "Stopped in a loop");
  expect(model.requests.length - 1).toBe(18);
  expect(model.requests[5].text).toContain("Use a command that waits");
  expect(t.text()).not.toContain("last said");
});
