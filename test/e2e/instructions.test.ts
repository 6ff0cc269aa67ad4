import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, say, use, useAll } from "../support/model.ts";
import { flatten } from "../support/wire.ts";
import { world } from "../support/world.ts";

const SKILL = "---\nname: ship\ndescription: Ships it.\n---\nTag, then push.\n";

test("instructions come before the prompt, deeper ones once, when first touched", async () => {
  const w = world({
    "CLAUDE.md": "rule-root",
    "a/AGENTS.md": "rule-a",
    "a/x": "x",
    "b/AGENTS.md": "rule-b",
    "b/y": "y",
  });
  w.write({ [`${w.agentHome}/AGENTS.md`]: "rule-user" });
  const model = await w.model([use("read", { path: "a/x" }), bash("cat a/x b/y"), say("ok")]);
  await w.run(["the-prompt"]);
  expect(model.requests.map(({ text }) => text.match(/rule-\w+|the-prompt/g))).toEqual([
    ["rule-user", "rule-root", "the-prompt"],
    ["rule-a"],
    ["rule-b"],
  ]);
});

test("whatever changes between runs is appended, so each request extends the last", async () => {
  const w = world({ "AGENTS.md": "rule-one", "sub/f": "" });
  const model = await w.model(() => ({ ...say("ok"), thinking: "Hm." }));
  await w.run(["first"]);
  w.write({ "AGENTS.md": "rule-two", ".agents/skills/ship/SKILL.md": SKILL });
  await w.run(["-c", "--mode", "plan", "second"]);
  fs.rmSync(w.path("AGENTS.md"));
  await w.run(["-c", "-C", "sub", "--mode", "ask", "third"]);
  await w.run(["-c", "fourth"]);

  const [first, ...later] = model.requests;
  expect(later[0].text).toMatch(/rule-two[\s\S]*Ships it[\s\S]*Plan mode is on/);
  expect(later[1].text).toMatch(/directory is now .*sub[\s\S]*AGENTS\.md is gone[\s\S]*Plan mode is off/);
  expect(later[2].text).toBe("fourth");
  later.reduce((before, request) => {
    const prefix = flatten(before.body);
    expect(flatten(request.body).slice(0, prefix.length)).toEqual(prefix);
    return request;
  }, first);
});

test.each([
  ["plan mode", ["--mode", "plan"], {}],
  ["a deny rule", ["--deny", "edit(NOTES.md)"], {}],
  ["the setting", [], { notes: false }],
])("under %s, notes stay in the session", async (_, flags, settings) => {
  const w = world();
  w.settings(settings);
  const model = await w.model([use("notes", { section: "facts", text: "a fact" }), say("ok")]);
  await w.run([...flags, "go"]);
  expect([model.requests[1].result.isError, w.exists("NOTES.md")]).toEqual([false, false]);
});

test("skills are listed, shown and validated, and a skipped one is reported", async () => {
  const w = world({ ".agents/skills/ship/SKILL.md": SKILL, "skills/mute/SKILL.md": "---\nname: mute\n---\n" });
  const listed = await w.agent(["skills", "list", "--output", "json"]);
  expect(JSON.parse(listed.stdout)).toContainEqual(expect.objectContaining({ id: "ship", source: "project" }));
  expect(listed.stderr).toMatch(/mute.*description/);
  expect((await w.json(["skills", "show", "ship"])).body).toContain("Tag, then push.");
  expect(await w.json(["skills", "validate", "ship"])).toEqual([expect.objectContaining({ problems: [] })]);
  expect((await w.json(["skills", "validate"], 1)).filter(({ problems }) => problems.length)).toHaveLength(1);
  expect(await w.misuse(["skills", "show", "nope"])).toMatch(/agent skills list/);
});

test("init drafts from the repository, and never overwrites", async () => {
  const w = world({ "package.json": { name: "shop", scripts: { test: "vitest run" } } });
  expect(await w.json(["init"])).toEqual({ path: w.path("AGENTS.md"), created: true });
  expect(w.read("AGENTS.md")).toMatch(/npm (run )?test/);
  w.write({ "AGENTS.md": "mine" });
  expect([(await w.json(["init"])).created, w.read("AGENTS.md")]).toEqual([false, "mine"]);
});

test("doctor passes a sound set-up, and says how to mend each fault", async () => {
  const w = world();
  await w.model([]);
  expect((await w.json(["doctor"])).map(({ id }) => id)).toContain("sandbox");
  w.env.ANTHROPIC_API_KEY = "";
  w.settings("{ oops");
  const faults = (await w.json(["doctor"], 1)).filter(({ status }) => status === "fault");
  expect(faults).toMatchObject([
    { id: "settings", detail: expect.stringContaining("line 1") },
    { id: "key", detail: expect.stringContaining("ANTHROPIC_API_KEY") },
  ]);
});

test("a deeper AGENTS.md is not lost when the run stops right after touching its folder", async () => {
  const w = world({ "a/AGENTS.md": "rule-a", "a/x": "x" });
  const model = await w.model([use("read", { path: "a/x" }), say("ok")]);
  await w.run(["--max-steps", "1", "go"], 4);
  await w.run(["-c", "--max-steps", "9"]);
  expect(model.requests[1].text).toContain("rule-a");
});

test("trust in a project's own settings outlasts the arrival of another agent's, which wait for their own", async () => {
  const w = world({ ".agent/config.json": { allow: ["bash(curl *)"] } });
  await w.json(["trust"]);
  w.write({ ".claude/settings.json": { permissions: { allow: ["Bash(wget:*)"] } } });
  const check = (program) => w.agent(["permissions", "check", `${program} example.com`]);
  expect([(await check("curl")).stdout, (await check("wget")).stdout]).toEqual([
    expect.stringMatching(/^run/),
    expect.stringMatching(/^ask/),
  ]);
  expect((await check("wget")).stderr).toMatch(/ignored \(allow without asking: bash\(wget \*\)\)/);
});

test("the bundled help skill leads to pages of the manual, which the model reads unasked", async () => {
  const w = world({});
  const pages = (text) =>
    text.match(/\w+\/[\w-]+\.md(?=`)/g).map((page) => ["read", { path: `${/`(\S+\/docs)`/.exec(text)[1]}/${page}` }]);
  const model = await w.model(({ step, result }) =>
    step === 0 ? use("skill", { name: "agent-help" }) : step === 1 ? useAll(...pages(result.text)) : say("Read."),
  );
  expect(await w.run(["go"])).toMatchObject({ answer: "Read.", refused: [] });
  expect(model.requests[2].raw).toContain("# Settings");
  expect(model.requests[2].raw).not.toContain('"is_error":true');
});
