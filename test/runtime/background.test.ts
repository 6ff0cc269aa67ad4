import { expect, test } from "vitest";
import { embed } from "../support/embedded.ts";
import { deferred, say, use } from "../support/model.ts";
import { world } from "../support/world.ts";

const start = (more) => use("delegate", { task: "find the heron", background: true, ...more });
const isChild = ({ headers }) => headers["x-agent-purpose"] === "delegate";
const read = use("read", { path: "a.txt" });

test("the model goes on meanwhile, and the run ends only after the report", async () => {
  const w = world({ "a.txt": "a" });
  const { promise: hold, resolve } = deferred();
  await w.model((request) => {
    if (isChild(request)) return { ...say("In the pond."), hold };
    if (request.step === 2) resolve();
    return [start(), read, say("Waiting.")][request.step] ?? say(request.text.replace(/<.*>/g, ""));
  });
  const result = await (await embed(w)).run("go");
  expect(result).toMatchObject({
    status: "completed",
    steps: 5,
    answer: expect.stringMatching(/find the heron.*In the pond/s),
  });
});

test("a pause stops it, and a resume goes on from its own journal", async () => {
  const w = world({ "a.txt": "a" });
  let resumed = false;
  const { promise: asked, resolve } = deferred();
  const model = await w.model(async (request) => {
    if (isChild(request) && request.step === 0) return read;
    if (isChild(request)) resolve();
    if (isChild(request)) return resumed ? say("In the pond.") : { ...say("…"), breaks: "stall" };
    if (request.step === 1) await asked;
    return (
      [start(), use("write", { path: "b.txt", content: "" })][request.step] ?? say(request.text.replace(/<.*>/g, ""))
    );
  });
  const session = await embed(w);
  session.approve((await session.run("go")).pending[0].id);
  resumed = true;
  expect((await session.run()).answer).toContain("In the pond.");
  expect(model.requests.filter(isChild).map(({ step }) => step)).toEqual([0, 1, 1]);
});

test.each([
  [{ agent: "work" }, {}, "it may write"],
  [{}, { maxSteps: 20 }, "has a budget"],
])("%j under %j runs in the foreground, and says why", async (input, options, why) => {
  const w = world();
  const model = await w.model([start(input), say("In the pond."), say("Done.")]);
  await (await embed(w, options)).run("go");
  expect(model.requests[2].result.text).toMatch(new RegExp(`In the pond.*${why}`, "s"));
});

test.each([
  [{ model: "haiku" }, /haiku/],
  [{ model: "haiku", background: false }, /haiku/],
  [{ model: "openai/gpt-5" }, /sonnet/],
])("a call with %j runs on %s", async (input, wanted) => {
  const w = world();
  const model = await w.model((request) => (isChild(request) || request.step > 0 ? say("Done.") : start(input)));
  await (await embed(w)).run("go");
  expect(model.requests.find(isChild).body.model).toMatch(wanted);
});
