// What the user can do while a sub-agent works in the background.
import { expect, test } from "vitest";
import { bash, deferred, say, use, useAll } from "../support/model.ts";
import { ctrl, KEYS, openAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const isChild = ({ headers }) => headers["x-agent-purpose"] === "delegate";

/** The sub-agent reports on `finish`. The model starts it, gives `replies`, and then repeats what it has heard. */
async function start(...replies) {
  const w = world();
  const { promise: hold, resolve: finish } = deferred();
  replies.unshift(use("delegate", { task: "find the heron", background: true }));
  const model = await w.model((request) =>
    isChild(request)
      ? { ...say("In the pond."), hold }
      : (replies.shift() ?? say(request.raw.includes("In the pond") ? "It is found." : "Still looking.")),
  );
  const t = await openAgent(w, FULL, { columns: 120 });
  await t.submit("go");
  const count = (ofChild) => model.requests.filter((request) => isChild(request) === ofChild).length;
  return { w, t, model, finish, count };
}

test("Esc stops the model's calls and not the sub-agent, and a message starts a new turn", async () => {
  const calls = useAll(["bash", { command: "echo begun-$((1+1)); sleep 60" }], ["write", { path: "a", content: "" }]);
  const { w, t, finish, count } = await start(calls);
  await t.answer("begun-2", KEYS.escape);
  await t.shows("go on, until you press Esc again");
  await t.submit("and now?");
  await t.shows("Still looking.");
  finish();
  await t.shows("It is found.");
  expect([count(true), w.exists("a")]).toEqual([1, false]);
});

test("after Esc the report is shown, and the model is not asked again", async () => {
  const { t, finish, count } = await start({ ...say("Half a thou"), breaks: "stall" });
  await t.answer("Half a", KEYS.escape);
  await t.shows("go on, until you press Esc again");
  finish();
  await t.shows(/A sub-agent has reported.*\n +In the pond\./);
  await t.idle();
  expect([count(false), t.screen().match(/Interrupted/g).length]).toEqual([2, 1]);
  await t.submit("and?");
  await t.shows("It is found.");
});

test("Ctrl+B moves a sub-agent to the background, where it keeps its command and outlives Esc", async () => {
  const w = world();
  const replies = [use("delegate", { task: "build", agent: "work" }), { ...say("Half a thou"), breaks: "stall" }];
  const model = await w.model((request) => {
    if (!isChild(request)) return replies.shift() ?? say(request.raw.includes("All built") ? "Heard." : "Waiting.");
    return request.result ? say("All built.") : bash("echo once >> log; until [ -e go ]; do sleep .1; done");
  });
  const t = await openAgent(w, FULL, { columns: 120 });
  await t.submit("go");
  await t.answer("work: bash", ctrl("b"));
  await t.answer("Half a", KEYS.escape);
  await t.shows("go on, until you press Esc again");
  await t.submit("and now?");
  await t.shows("Waiting.");
  w.write({ go: "" });
  await t.shows("Heard.");
  expect([w.read("log"), model.requests.filter(isChild).length]).toEqual(["once\n", 2]);
  expect(model.requests.at(-1).raw).toMatch(/The user moved it.*interrupted the request above.*and now/);
});

test.each([
  ["works", false],
  ["is paused", true],
])("/jobs stops for good a sub-agent that %s", async (_, isPaused) => {
  const { t, model, count } = await start(say("Waiting."));
  await t.shows("Waiting.");
  if (isPaused) {
    await t.answer("Waiting.", KEYS.escape);
    await t.idle();
  }
  await t.submit("/jobs");
  await t.answer(/explore: find the heron +sub-agent/, "x");
  await t.shows("Stopped the sub-agent");
  if (isPaused) await t.submit("go on");
  await t.shows("Still looking.");
  await t.idle();
  expect([count(true), model.requests.at(-1).raw]).toEqual([1, expect.stringContaining("The user stopped it")]);
});

test("Esc pauses the sub-agent when nothing else runs, and the next message takes it up", async () => {
  const { t, finish, count } = await start(say("Waiting."));
  await t.answer("Waiting.", KEYS.escape);
  await t.shows("are paused, and go on with your next message");
  await t.idle();
  await t.submit("go on");
  await t.shows("Still looking.");
  expect(t.screen()).toContain("background explore: find the heron");
  finish();
  await t.shows(/A sub-agent has reported.*It is found\./s);
  expect(count(true)).toBe(2);
});

test("a ! command does not wait for the sub-agent, and Esc stops only the command", async () => {
  const { t, finish, count } = await start(bash("true"), say("Waiting."));
  await t.shows("Waiting.");
  await t.submit("!echo mine-$((1+1)); sleep 60");
  await t.answer("mine-2", KEYS.escape);
  await t.shows("stopped");
  finish();
  await t.shows("It is found.");
  expect(count(true)).toBe(1);
});

test("the model is told once that Esc cancelled a prompt", async () => {
  const w = world();
  const model = await w.model([{ ...say("Half a thou"), breaks: "stall" }, say("Seven."), say("Eight.")]);
  const t = await openAgent(w);
  await t.submit("delete it all");
  await t.answer("Half a", KEYS.escape);
  await t.shows("Interrupted");
  for (const answer of ["Seven.", "Eight."]) {
    await t.idle();
    await t.submit("how many?");
    await t.shows(answer);
  }
  expect(model.requests[1].raw).toMatch(/delete it all.*interrupted the request above.*how many/);
  expect(model.requests[2].raw.match(/interrupted the request above/g)).toHaveLength(1);
});

test("a sub-agent in the background starts before the other calls of its reply have ended", async () => {
  const w = world();
  const waits = ["bash", { command: "until [ -e asked ]; do sleep .1; done" }];
  const replies = [useAll(["delegate", { task: "look", background: true }], waits)];
  await w.model((request) => {
    if (isChild(request)) w.write({ asked: "" });
    return isChild(request) ? say("Seen.") : (replies.shift() ?? say("Both done."));
  });
  await turn(await openAgent(w, FULL), "go", "Both done.");
  expect(w.exists("asked")).toBe(true);
});

test("a sub-agent that had to wait for a place starts while the model is still being asked", async () => {
  const w = world();
  const { promise: hold, resolve: release } = deferred();
  const calls = Array.from({ length: 13 }, (_, at) => ["delegate", { task: `part ${at}`, background: true }]);
  const { promise: isAsked, resolve: noteAsked } = deferred();
  let children = 0;
  await w.model((request) => {
    if (!isChild(request) && !request.raw.includes("in the background, and")) return useAll(...calls);
    if (!isChild(request)) noteAsked();
    else if (++children === calls.length) release();
    return isChild(request) ? { ...say("Seen."), hold: isAsked } : { ...say("All in."), hold };
  });
  await turn(await openAgent(w, FULL), "go", "All in.");
  expect(children).toBe(13);
});
