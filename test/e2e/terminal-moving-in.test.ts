import { expect, test } from "vitest";
import { bash, deferred, say, use } from "../support/model.ts";
import { needs, writeTree } from "../support/scratch.ts";
import { KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";

test("plan mode refuses a read elsewhere until the user lets it ask, and never asks about a write or in a script", async () => {
  const w = world();
  writeTree(w.root, { "other/notes.txt": "ELSEWHERE" });
  const [look, write] = [use("read", { path: "../other/notes.txt" }), bash("touch x")];
  const model = await w.model([look, say("I need the notes."), write, look, say("1. Do it"), look, say("No.")]);
  const t = startAgent(w, ["--mode", "plan", "plan it"]);
  await t.answer("Try the refused calls again", "5");
  await t.answer("Allow read?", "y");
  await t.answer(/Do it.*Go ahead with this plan/s, KEYS.escape);
  expect(t.screen()).not.toContain("Try the refused calls again  ");
  expect([1, 3, 4].map((n) => model.requests[n].result.text)).toEqual(
    ["plan mode only reads", "plan mode only reads", "ELSEWHERE"].map((text) => expect.stringContaining(text)),
  );
  expect(JSON.parse(w.read(`${w.agentHome}/config.json`))).toEqual({ ask_in_plan_mode: true });
  await t.close();
  expect((await w.run(["--continue", "again"])).refused).toHaveLength(1);
});

test("SessionStart hooks for /clear run after it, and so do those for a start", async () => {
  const hook = (matcher) => ({ matcher, hooks: [{ command: `echo ${matcher.toUpperCase()}-HOOK` }] });
  const w = world({ [SETTINGS]: { hooks: { SessionStart: [hook("startup"), hook("clear")] } } });
  const model = await w.model([say("One."), say("Two.")]);
  const t = await openAgent(w, ["--trust"]);
  await turn(t, "go", "One.");
  await turn(t, "/clear", "New conversation");
  await turn(t, "go", "Two.");
  expect(model.requests.map(({ text }) => text.match(/\w+-HOOK/g))).toEqual([
    ["STARTUP-HOOK"],
    ["STARTUP-HOOK", "CLEAR-HOOK"],
  ]);
});

test("trust that is asked again lists only what is new", async () => {
  const w = world({ [SETTINGS]: { permissions: { allow: ["Bash(one)", "Bash(two)"] } } });
  await w.model([]);
  await w.json(["trust"]);
  w.write({ ".claude/settings.local.json": { permissions: { allow: ["Bash(three)"] } } });
  const t = startAgent(w);
  await t.shows(/bash\(three\).*and 2 that you have trusted before/s);
  expect(t.screen()).not.toContain("bash(one)");
});

test("/goal shows in the status line, and /goal clear ends the run that it keeps going", async () => {
  const w = world();
  const judged = [];
  await w.model((request) => {
    if (request.headers["x-agent-purpose"] !== "judge") return say("Answered.");
    return judged.push(request) === 1 ? say('{"ok": false, "reason": "TWO-LEFT"}') : { ...say("…"), breaks: "stall" };
  });
  const t = await openAgent(w);
  await t.submit("/goal all pass");
  await t.shows(/not met yet: TWO-LEFT.* {3}goal/s);
  await turn(t, "/goal clear", "The goal was cleared.");
  await turn(t, "/goal", "There is no goal.");
});

test("the user can talk to the model while a sub-agent that may write works in the background", async () => {
  const w = world({ ".claude/agents/maker.md": "---\ndescription: Makes\nbackground: true\n---\nMake." });
  const { promise: hold, resolve } = deferred();
  await w.model(({ headers, step, text }) => {
    if (headers["x-agent-purpose"] === "delegate")
      return step === 0 ? { ...use("write", { path: "made", content: "x" }), hold } : say("MADE-IT");
    if (step === 0) return use("delegate", { agent: "maker", task: "make" });
    return say(text.includes("MADE-IT") ? "It is made." : text.includes("meanwhile?") ? "Still here." : "Started.");
  });
  const t = await openAgent(w, FULL);
  await t.submit("go");
  await t.shows(/Started\..*● background maker: make/s);
  await t.submit("and meanwhile?");
  await t.shows("Still here.");
  resolve();
  await t.shows(/has reported: maker: make.*It is made\..*Changed\s+made/s);
});

test("a file that the answer names in /tmp is found by the receipt and by the user's own command", async () => {
  const w = world();
  const name = `/tmp/shot-${process.pid}.txt`;
  await w.model([use("write", { path: name, content: "THE-SHOT" }), say(`See ${name}, not /tmp/../x or /tmp/none.`)]);
  const t = await openAgent(w, ["--mode", "edit"], { columns: 200 });
  await turn(t, "go", "Saved");
  const saved = [...t.text().matchAll(/\/tmp\/\S+ as (\S+)/g)];
  expect(saved.map(([, real]) => w.read(real))).toEqual(["THE-SHOT"]);
  await turn(t, `!tr A-Z a-z < ${name}`, "the-shot");
  expect(w.exists(name)).toBe(false);
});

test("agent -w <name> works on that branch with the local settings, lets git branch, and goes back there", async (context) => {
  needs(context, "bwrap");
  const local = { permissions: { allow: ["Bash(git *)"] } };
  const w = world({ ".gitignore": "settings.local.json\n", ".claude/settings.local.json": local });
  w.git("add", ".");
  w.git("commit", "-qm", "start");
  await w.json(["trust"]);
  const model = await w.model([bash("git commit -q --allow-empty -m fixed && git branch other"), say("Done.")]);
  const first = startAgent(w, ["-w", "hotfix"]);
  await first.answer("the worktree's name?", "y");
  await first.idle();
  await turn(first, "go", "Done.");
  await first.close();
  expect(model.requests[0].text).not.toContain("hotfix");
  expect(["other", "hotfix", "main"].map((name) => w.git("log", "-1", "--format=%s", name))).toEqual([
    "fixed\n",
    "fixed\n",
    "start\n",
  ]);
  await (await openAgent(w, ["-w", "hotfix"])).shows("· hotfix");
  expect([w.git("worktree", "list").trim().split("\n").length, await w.json(["task", "list"])]).toEqual([2, []]);
  await startAgent(w, ["-w", "a..b"]).shows("Choose another name");
});

test("/review with a pull request's number goes to the model, and a new NOTES.md is announced once", async () => {
  const w = world();
  const note = use("notes", { section: "facts", text: "It is small" });
  const model = await w.model([note, note, say("Fine.")]);
  const t = await openAgent(w);
  await turn(t, "/review 42 locking", "Fine.");
  expect(model.requests[0].text).toMatch(/pull request 42.*locking/);
  expect(t.text().match(/NOTES\.md is new/g)).toHaveLength(1);
});

test("the window is named for the first prompt, as text, and then for the session's name", async () => {
  const w = world();
  await w.model([say("One."), say("Two.")]);
  const t = startAgent(w, ["mend \x1b]0;x\x07 it"]);
  await t.shows("One.");
  await t.idle();
  await turn(t, "more", "Two.");
  await turn(t, "/rename alerts", "Named this session");
  expect(t.output().match(/(?<=\]2;).*? · agent/g)).toEqual([
    "project · agent",
    "mend ␛]0;x␇ it · agent",
    "alerts · agent",
  ]);
});

test("a named worktree says so when its copied packages are for another lockfile", async () => {
  const w = world({ ".gitignore": "node_modules\n", "package-lock.json": "old", "node_modules/a/index.js": "" });
  w.git("add", ".");
  w.git("commit", "-qm", "start");
  await w.model([]);
  expect((await openAgent(w, ["-w", "fix/same"])).text()).not.toContain("differs");
  w.write({ "package-lock.json": "new" });
  await startAgent(w, ["-w", "fix/other"], { columns: 200 }).shows("whose package-lock.json differs");
});
