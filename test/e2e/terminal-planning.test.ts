import { expect, test } from "vitest";
import { bash, say, use, useAll } from "../support/model.ts";
import { KEYS, openAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const HELD = "until test -e ../go; do sleep 0.05; done";

test("a plan is edited before it is approved, then shown live", async () => {
  const w = world();
  w.env.EDITOR = "sed -i s/Theirs/Mine/";
  const plan = (status, title) => use("plan", { steps: [{ id: "a", title, status }] });
  const model = await w.model([
    plan("pending", "Theirs"),
    plan("active", "Mine"),
    bash(HELD),
    plan("done", "Mine"),
    say("Finished."),
  ]);
  const terminal = await openAgent(w, FULL);
  await terminal.submit("/strategy plan");
  await terminal.shows("plan strategy");
  await terminal.submit("go");
  await terminal.answer("Approve this plan?", "e");
  await terminal.shows("▶ Mine");
  w.write({ "../go": "" });
  await terminal.shows("Finished.");
  expect(model.requests[1].result.text).toMatch(/user edited[\s\S]*Mine/);
});

test("sub-agents show their progress, and their questions come one at a time", async () => {
  const w = world({ "a.txt": "" });
  const child = [use("read", { path: "a.txt" }), bash(`touch b; ${HELD}`), bash("touch c"), say("Did it.")];
  await w.model(({ headers, step }) =>
    headers["x-agent-purpose"] === "delegate"
      ? child[step]
      : step
        ? say("Finished.")
        : useAll(["delegate", { task: "do it", agent: "work" }]),
  );
  const terminal = await openAgent(w);
  await terminal.submit("go");
  await terminal.answer("work asks", "y");
  await terminal.shows("work: read a.txt");
  w.write({ "../go": "" });
  await terminal.answer("$ touch c", "n");
  await terminal.shows("Finished.");
  expect([w.exists("b"), w.exists("c")]).toEqual([true, false]);
});

test("candidates end in a table and one approval", async () => {
  const w = world();
  await w.model(({ step }) => (step ? say("Tried.") : use("write", { path: "a.txt", content: "winning-line\n" })));
  const terminal = await openAgent(w, ["--candidates", "2", "--verify", "test -f a.txt"]);
  await terminal.submit("go");
  await terminal.answer("winning-line", "y");
  await terminal.shows(/#1 +1\/1 .*chosen/);
  await terminal.shows("Tried.");
  expect(w.read("a.txt")).toBe("winning-line\n");
});

test("/reflect proposes, the user accepts, a later prompt shows what was used, and /memory makes a skill", async () => {
  const w = world();
  const proposals = [{ text: "To release, tag and push the tag", kind: "procedural" }, { text: "The sky is green" }];
  await w.model(({ headers }) =>
    say(headers["x-agent-purpose"] === "memory" ? `\`\`\`json\n${JSON.stringify(proposals)}\n\`\`\`` : "An answer."),
  );
  const terminal = await openAgent(w);
  await terminal.submit("go");
  await terminal.shows("An answer.");
  await terminal.submit("/reflect");
  await terminal.answer("Proposal 1 of 2", "y");
  await terminal.answer("Proposal 2 of 2", "n");
  await terminal.idle();
  expect(await w.json(["memory", "list"])).toMatchObject([{ kind: "procedural" }]);

  await terminal.submit("how do I release and tag?");
  await terminal.shows(/From memory\s+To release/);
  await terminal.submit("/memory");
  await terminal.answer("Memories", KEYS.enter);
  await terminal.answer("Make it a skill", KEYS.up);
  await terminal.answer("› Make it a skill", KEYS.enter);
  await terminal.shows("Wrote");
  expect((await w.json(["skills", "list"])).filter(({ source }) => source === "project")).toHaveLength(1);
});

test("a question to the user is not sent back for the open steps of a plan", async () => {
  const w = world();
  const steps = [{ id: "a", title: "Agree on the design", status: "active" }];
  const model = await w.model([use("plan", { steps }), say("**Which store do you want?**\n\n1. SQLite\n2. Files")]);
  await turn(await openAgent(w), "design it", "Which store");
  expect(model.requests).toHaveLength(2);
});
