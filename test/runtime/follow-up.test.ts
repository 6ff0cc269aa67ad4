import { expect, test } from "vitest";
import { embed } from "../support/embedded.ts";
import { deferred, say, use } from "../support/model.ts";
import { world } from "../support/world.ts";

const isChild = ({ headers }) => headers["x-agent-purpose"] === "delegate";
const conversation = ({ body }) => JSON.stringify(body.messages);
const idIn = (request) => /resume \\"([\w-]+)/.exec(conversation(request))[1];

test.for([false, true])("a sub-agent goes on with what it knows (background: %s)", async (background) => {
  const w = world({ ".agents/agents/brief.md": "---\ndescription: Brief\ntools: read\nmaxTurns: 1\n---\nBe brief." });
  let asked = 0;
  const model = await w.model((request) => {
    if (isChild(request)) return say(`Report ${request.step + 1}.`);
    if (asked === 3 || (asked > 0 && !conversation(request).includes(`Report ${asked}.`))) return say("Waiting.");
    // The same words each time are a new task each time.
    return use("delegate", { task: "go on", agent: "brief", background, resume: asked++ ? idIn(request) : undefined });
  });
  await (await embed(w)).run("go");
  expect(model.requests.filter(isChild).map(({ step }) => step)).toEqual([0, 1, 2]);
  expect(conversation(model.requests.at(-1))).toContain("Report 3.");
});

test("a pause in the second task does not send it twice", async () => {
  const w = world();
  const model = await w.model((request) => {
    if (isChild(request)) return [say("One."), use("write", { path: "a", content: "" }), say("Two.")][request.step];
    if (request.step === 0) return use("delegate", { task: "first", agent: "work" });
    return request.step === 1 ? use("delegate", { task: "heron", agent: "work", resume: idIn(request) }) : say("Done.");
  });
  const session = await embed(w);
  session.approve((await session.run("go")).pending[0].id);
  expect(await session.run()).toMatchObject({ status: "completed", changed_files: ["a"] });
  expect(conversation(model.requests.findLast(isChild)).match(/heron/g)).toHaveLength(1);
});

test("an unknown id and one that is still working are errors", async () => {
  const w = world();
  const { promise: hold, resolve } = deferred();
  const model = await w.model((request) => {
    if (isChild(request)) return { ...say("Found."), hold };
    if (request.step === 0) return use("delegate", { task: "look", background: true });
    const [{ id }] = request.body.messages[1].content;
    if (request.step < 3) return use("delegate", { task: "more", resume: request.step === 1 ? "../.." : id });
    resolve();
    return say("Done.");
  });
  await (await embed(w)).run("go");
  const results = model.requests.filter((request) => !isChild(request)).map(({ result }) => result?.text);
  expect(results.slice(2, 4)).toEqual([
    expect.stringContaining("no sub-agent"),
    expect.stringContaining("still working"),
  ]);
});

test.for([
  ["/survey herons", []],
  ["go", [use("skill", { name: "survey", args: "herons" })]],
])("a skill with context: fork is carried out by its sub-agent, after %j", async ([prompt, calls]) => {
  const text = "---\ndescription: Surveys\ncontext: fork\nagent: Explore\n---\nCount the $ARGUMENTS in !`echo pond`.";
  const w = world({ ".claude/skills/survey/SKILL.md": text });
  const model = await w.model((request) => (isChild(request) ? say("Seven.") : (calls.shift() ?? say("Done."))));
  await w.run([prompt]);
  const child = model.requests.find(isChild);
  expect(conversation(child)).toContain("Count the herons in pond.");
  expect(child.body.tools.map(({ name }) => name)).not.toContain("write");
  expect(conversation(model.requests.at(-1))).toMatch(/^(?!.*Count the).*Seven\./);
});

test.for([
  ["git ls-files | xargs wc -l", "use grep, glob"],
  ["rm a", "Do not try it another way"],
])("a sub-agent that only reads and runs %s is told: %s", async ([command, advice]) => {
  const w = world({ a: "" });
  const model = await w.model([use("delegate", { task: "look" }), use("bash", { command }), say("No."), say("Done.")]);
  await w.run(["go"]);
  expect(model.requests[2].result.text).toContain(advice);
});
