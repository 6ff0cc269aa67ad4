import { expect, test } from "vitest";
import { say, use } from "../support/model.ts";
import { KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

test("/context draws the window and its legend in 40 columns without colour", async () => {
  const w = world();
  w.env.NO_COLOR = "1";
  await w.model([say("Hello.")]);
  const t = await openAgent(w, ["--context-window", "32000"], { columns: 40 });
  await turn(t, "hi", "Hello.");
  await turn(t, "/context", /of 32,000 tokens\s+\[█+[^·]*·+│·+\]\n.*█ Tool definitions +[\d,]+ +\d+%.*│ Compacts at/s);
});

test("/compact shows as activity, can be interrupted, passes its focus on and leaves one line", async () => {
  const w = world();
  const long = (last) => say(`${"Words and more words. ".repeat(100)}\n\n${last}`);
  const model = await w.model([long("One."), long("Two."), { ...say("Half"), breaks: "stall" }, say("A summary.")]);
  const t = await openAgent(w);
  await turn(t, "/compact", "nothing to compact");
  await turn(t, "first", "One.");
  await turn(t, "second", "Two.");
  await t.submit("/compact");
  await t.shows(/Compacting .*esc interrupt/);
  await t.waitFor(() => model.requests.length === 3);
  t.press(KEYS.escape);
  await t.shows("The context is as it was");
  await turn(t, "/compact the parser", /· Compacted at [\d,]+ tokens: old steps summarised/);
  expect(model.requests[3].raw).toContain("the parser");
});

test("/retract takes both parts at once, or asks for those that are missing", async () => {
  const w = world();
  const model = await w.model([say("The port is 3000. The host is alpha. The user is root."), say("Noted.")]);
  const t = await openAgent(w);
  await turn(t, "facts?", "The user is root.");
  await turn(t, "/retract The port is 3000 => The port is 8080", "It is retracted");
  await t.submit("/retract The host is alpha");
  await t.shows("What is right instead?");
  await turn(t, "The host is beta", /(It is retracted.*){2}/s);
  await t.submit("/retract");
  await t.shows("What is wrong?");
  await t.submit("The user is root");
  await turn(t, "The user is app", /(It is retracted.*){3}/s);
  await turn(t, "so?", "Noted.");
  expect(model.requests[1].raw).toMatch(/8080.*beta.*is app/);
  expect(model.requests[1].raw).not.toMatch(/is 3000|alpha|is root/);
});

test("a reply that broke off for good is closed, and the fallback's does not run on from it", async () => {
  const w = world();
  w.settings({ retries: 0, fallback_model: "claude-haiku-5-5" });
  await w.model([{ ...say("Half an ans"), breaks: "error" }, say("Whole answer.")]);
  await startAgent(w, ["go"]).shows(/Half an ans\n +… broke off here\n.*takes over\.\s+Whole answer\./s);
});

test("the plan that the user went ahead with outlasts compaction, word for word", async () => {
  const w = world();
  const replies = [say("1. Keep the heron's name"), say(`Done. ${"More. ".repeat(4000)}`), say("Again."), say("Last.")];
  const model = await w.model(({ headers }) =>
    headers["x-agent-purpose"] === "summary" ? say("Summary.") : replies.shift(),
  );
  const t = await openAgent(w, ["--mode", "plan"]);
  await t.submit("plan it");
  await t.answer("Go ahead with this plan?", "1");
  await t.shows("More.");
  await t.idle();
  await turn(t, "again", "Again.");
  await turn(t, "/compact", "old steps summarised");
  await turn(t, "last", "Last.");
  expect(model.requests.at(-1).raw).toMatch(/last answer in plan mode\\n1\. Keep the heron's name/);
});

test("/btw is given the project's instructions", async () => {
  const w = world({ "CLAUDE.md": "Coverage must be 80%.\n" });
  const model = await w.model([say("Ready."), say("Eighty.")]);
  const t = await openAgent(w);
  await turn(t, "go", "Ready.");
  await t.submit("/btw how much coverage?");
  await t.shows("Eighty.");
  expect(model.requests[1].raw).toContain("Coverage must be 80%.");
});

test("of long instructions only the changed lines are sent again, and a summary brings back the whole", async () => {
  const rules = Array.from({ length: 60 }, (_, at) => `- Keep to rule ${at}, always.\n`).join("");
  const w = world({ "CLAUDE.md": rules });
  const model = await w.model(({ headers, step }) =>
    say(headers["x-agent-purpose"] === "summary" ? "S." : `Reply ${step}.`),
  );
  const t = await openAgent(w);
  await turn(t, "one", "Reply");
  w.write({ "CLAUDE.md": rules.replace("rule 30,", "the new rule,") });
  await turn(t, "two", /two.*Reply/s);
  const { raw } = model.requests.at(-1);
  expect(raw).toContain("-- Keep to rule 30, always.\\n+- Keep to the new rule, always.");
  expect(raw.match(/rule 59,/g)).toHaveLength(1);
  await turn(t, "/compact", "Compacted");
  await turn(t, "three", /three.*Reply/s);
  expect(model.requests.at(-1).raw).toMatch(/rule 29, always.\\n- Keep to the new rule.*rule 59,/);
  expect(t.screen()).not.toContain("no room");
});

test("a job that has ended well is not called unverified after a summary", async () => {
  const w = world();
  const replies = [use("bash", { command: "until [ -e over ]; do sleep .05; done", background: true }), say("Begun.")];
  const model = await w.model(({ headers }) =>
    headers["x-agent-purpose"] === "summary" ? say("S.") : (replies.shift() ?? say("Heard.")),
  );
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Begun.");
  w.write({ over: "" });
  await t.shows("Heard.");
  await t.idle();
  await turn(t, "/compact", "Compacted");
  await turn(t, "next", /next.*Heard/s);
  expect(model.requests.at(-1).raw).toMatch(/\bverified \(exit 0\) #\d+: until/);
});

test.each([false, true])("a summary's decisions go to NOTES.md only if it is there: %s", async (isThere) => {
  const w = world(isThere ? { "NOTES.md": "# Mine\n" } : {});
  const long = (last) => say(`${"Words and more words. ".repeat(100)}\n\n${last}`);
  await w.model([long("One."), long("Two."), say("A summary.\nDecisions:\n- Use port 8123")]);
  const t = await openAgent(w);
  await turn(t, "first", "One.");
  await turn(t, "second", "Two.");
  await turn(t, "/compact", "old steps summarised");
  await turn(t, "/notes", "Use port 8123");
  expect(w.exists("NOTES.md") && w.read("NOTES.md").includes("8123")).toBe(isThere);
  expect(w.exists("NOTES.md")).toBe(isThere);
});

test("the first memory of a project changes no tool, and so keeps the cache", async () => {
  const w = world();
  const model = await w.model([use("remember", { text: "The port is 8123" }), say("Kept."), say("Still.")]);
  const t = await openAgent(w, ["--mode", "edit"]);
  await turn(t, "remember the port", "Kept.");
  await turn(t, "and?", "Still.");
  expect(model.requests[2].body.tools).toEqual(model.requests[0].body.tools);
});
