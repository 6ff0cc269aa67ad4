import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { isRunning, uniqueSleep, until, writeTree } from "../support/scratch.ts";
import { KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";
import { installTypeScript, TYPESCRIPT_PROJECT } from "../tools/lsp/support.ts";

const write = (path) => use("write", { path, content: "text\n" });

function script(w, name, text) {
  writeTree(w.root, { [`bin/${name}`]: `#!/bin/sh\n${text}\n` });
  fs.chmodSync(`${w.root}/bin/${name}`, 0o755);
  w.env.PATH = `${w.root}/bin:${process.env.PATH}`;
}

test("plan mode ends with a choice: revise the plan, edit it, and go ahead in a mode", async () => {
  const w = world();
  script(w, "my-editor", 'echo "2. My own step" >> "$1"');
  w.env.EDITOR = "my-editor";
  const model = await w.model([say("1. Write a"), say("1. Write b\n"), write("b"), say("Written.")]);
  const t = startAgent(w, ["--mode", "plan", "plan it"], { columns: 50 });
  await t.answer("Go ahead with this plan?", "call it b");
  await t.answer("❯ call it b", KEYS.enter);
  await t.answer(/Write b.*Go ahead with this plan\?/s, "4");
  await t.answer(/Go ahead with your version\?.*My own step/s, "1");
  await t.shows("Written.");
  expect(model.requests[1].text).toContain("call it b");
  expect(model.requests[2].text).toMatch(/which I edited.*1\. Write b.*2\. My own step/s);
  expect([w.exists("b"), t.screen().includes("┃ edit ·")]).toEqual([true, true]);
});

test("Esc leaves a plan for later, in plan mode", async () => {
  const w = world();
  const model = await w.model([say("1. Write a")]);
  const t = startAgent(w, ["--mode", "plan", "plan it"]);
  await t.answer("Go ahead with this plan?", KEYS.escape);
  await t.idle();
  expect([t.screen().includes("┃ plan ·"), model.requests.length]).toEqual([true, 1]);
});

test("Shift+Tab allows an edit and those after it, but only changes the mode under a command", async () => {
  const w = world();
  await w.model([write("a"), write("b"), bash("touch c"), say("Done.")]);
  const t = startAgent(w, ["go"]);
  await t.answer("shift+tab allow this and later edits", KEYS.shiftTab);
  await t.answer("shift+tab mode: edit", KEYS.shiftTab);
  await t.answer("shift+tab mode: auto", "n");
  await t.shows("Done.");
  expect(["a", "b", "c"].map(w.exists)).toEqual([true, true, false]);
});

test("an approval shows a command once, and offers a rule for its kind", async () => {
  const w = world({ Makefile: "check:\n\t@echo checked\n" });
  await w.model([bash("node -p process.pid"), bash("make check V=1"), bash("make check V=2"), say("Done.")]);
  const t = startAgent(w, ["go"]);
  await t.shows("this exact command");
  expect(t.screen().match(/node -p process/g)).toHaveLength(1);
  await t.answer("Allow bash?", "n");
  await t.answer("bash(make check *)", "s");
  await t.shows("Done.");
});

test("/jobs shows a job's output and stops it, and the status line counts it", async () => {
  const [w, sleep] = [world(), uniqueSleep()];
  const start = bash(`echo $((6*7)); ${sleep}`, { background: true });
  const model = await w.model([start, say("Started."), say("Noted.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "/jobs", "No command has been started");
  await turn(t, "go", /Started\..*1 job/s);
  await t.submit("/jobs");
  await t.answer("Background jobs", KEYS.enter);
  await t.shows(/Job 1 .* running\n.*│ 42/);
  await t.submit("/jobs");
  await t.answer("x stop", "x");
  await t.shows("Stopped job 1.");
  expect([isRunning(sleep), t.screen().includes("1 job")]).toEqual([false, false]);
  await turn(t, "and now?", "Noted.");
  expect(model.requests[2].text).toContain("The user stopped job 1.");
});

test("/effort reaches the next request, and /status shows it", async () => {
  const w = world();
  const model = await w.model([say("One.")]);
  const t = await openAgent(w);
  await turn(t, "/effort lots", 'There is no effort "lots"');
  await turn(t, "/effort low", "Effort: low.");
  await turn(t, "/clear", "New conversation");
  await turn(t, "go", "One.");
  expect(model.requests[0].body.output_config.effort).toBe("low");
  await turn(t, "/rename login bug", "Named this session");
  await turn(t, "/status", /Session +login bug · \w{12}\n.*· main\n.*· low effort/);
});

test("/copy uses the terminal's clipboard, or the desktop's program where there is one", async () => {
  const w = world();
  await w.model([say("First **one**"), say("Second é")]);
  const t = await openAgent(w);
  await turn(t, "/copy", "nothing to copy");
  await turn(t, "a", "First one");
  await turn(t, "b", "Second é");
  await turn(t, "/copy 2", process.platform === "darwin" ? "Copied" : "Asked the terminal to copy 1 line");
  if (process.platform !== "darwin") expect(t.output()).toContain(`\x1b]52;c;${btoa("First **one**")}\x07`);
  await t.close();
  for (const name of ["xclip", "pbcopy"]) script(w, name, `cat > ${w.root}/clipboard`);
  w.env.DISPLAY = "none";
  await turn(await openAgent(w, ["-c"]), "/copy", "Copied 1 line");
  expect(w.read("../clipboard")).toBe("Second é");
});

test("/export writes Markdown, and never over a file", async () => {
  const w = world({ "mine.md": "mine" });
  await w.model([write("a"), bash("echo '```'"), say("Done.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "make a", "Done.");
  await turn(t, "/export mine.md", "it is already there");
  await turn(t, "/export talk.md", "Wrote talk.md");
  expect(w.read("mine.md")).toBe("mine");
  expect(w.read("talk.md")).toMatch(/## You\n\nmake a\n.*✓ write a.*```diff.*\+text.*````\n✓ bash.*Done\.\n$/s);
});

test("agent resume searches names and all that was said, and an open session is idle", async () => {
  const w = world();
  await w.model([say("The cause is a stale Zeppelin cache."), say("Other."), say("Third.")]);
  const first = await w.run(["why is it slow"]);
  await w.run(["something else"]);
  const t = startAgent(w, ["resume"]);
  await t.answer("something else", "zeppelin");
  await t.hides("something else");
  await t.answer(/why is it slow +….*stale Zeppelin/, KEYS.enter);
  await t.idle();
  await turn(t, "/rename Speed work", "Named this session");
  expect(await w.json(["sessions", "show", first.session])).toMatchObject({ name: "Speed work", status: "idle" });
  await turn(t, "/clear", "New conversation");
  await turn(t, "/resume speed work", `Resumed ${first.session}`);
});

test("the gauge shows how near compaction is", async () => {
  const w = world();
  await w.model([{ ...say("Big."), usage: { input_tokens: 172_000 } }]);
  await turn(await openAgent(w), "go", "96% context, compacts soon");
});

test("a lone word that is nearly a command asks before it is sent", async () => {
  const w = world();
  const model = await w.model([say("Hello."), say("Hi.")]);
  const meant = startAgent(w, ["sessoins"]);
  await meant.answer('Did you mean "agent sessions"?', "n");
  expect(await meant.exited).toBe(2);
  const run = startAgent(w, ["stat"]);
  await run.answer('"agent stats"', "y");
  expect([await run.exited, model.requests.length]).toEqual([0, 0]);
  const list = startAgent(w, ["session", "list"]);
  await list.answer('"agent sessions list"', "y");
  expect([await list.exited, model.requests.length]).toEqual([0, 0]);
  const help = startAgent(w, ["help"]);
  await help.answer('"agent --help"', "y");
  await help.shows("Usage: agent");
  const sent = startAgent(w, ["doctr"]);
  await sent.answer('"agent doctor"', "p");
  await sent.shows("Hello.");
  await startAgent(w, ["hello"]).shows("Hi.");
});

test("a Notification hook hears of an approval, and a PreCompact hook of /compact", async () => {
  const hook = (matcher, file) => [{ matcher, hooks: [{ type: "command", command: `cat > part && mv part ${file}` }] }];
  const hooks = {
    Notification: hook("permission_prompt", "notified"),
    PreCompact: [...hook("manual", "manual"), ...hook("auto", "auto")],
  };
  const w = world({ ".claude/settings.json": { hooks } });
  const long = (last) => say(`${"Words and more words. ".repeat(100)}\n\n${last}`);
  await w.model([bash("touch x"), long("One."), long("Two."), say("A summary.")]);
  const t = await openAgent(w, ["--trust"]);
  await turn(t, "/status", "empty so far");
  await t.submit("first");
  await t.waitFor(() => w.exists("notified"));
  await t.answer("touch x", "y");
  await t.shows("One.");
  await t.idle();
  await turn(t, "second", "Two.");
  await turn(t, "/compact", "Compacted at");
  expect(JSON.parse(w.read("notified"))).toMatchObject({ notification_type: "permission_prompt" });
  expect(JSON.parse(w.read("manual"))).toMatchObject({ hook_event_name: "PreCompact", trigger: "manual" });
  expect(w.exists("auto")).toBe(false);
});

test("new errors and a new branch show while the run goes on", async () => {
  const w = world(TYPESCRIPT_PROJECT);
  installTypeScript(w.path("."));
  await w.model([
    bash("git init -q && git checkout -q -b fix-$((40 + 2))"),
    use("symbol", { path: "main.ts", name: "total" }),
    use("write", { path: "b.ts", content: "missing;\n" }),
    { ...say("Half"), breaks: "stall" },
  ]);
  const t = startAgent(w, [...FULL, "go"]);
  await t.shows("b.ts:1:1: Cannot find name 'missing'.");
  expect(t.screen()).toMatch(/┃ full · .* · fix-42/);
});

test("another agent's command names ours, and /doctor lists what was taken in", async () => {
  const w = world({ ".claude/agents/critic.md": "---\ndescription: Judges\n---\nBe harsh." });
  await w.model([]);
  const t = await openAgent(w);
  await turn(t, "/doctor", ".claude/agents/critic.md: critic");
  await t.submit("/agents");
  await t.shows("There is no /agents. /doctor lists");
});

test("a custom command shows its argument hint, and its own commands under a plain name", async () => {
  const w = world({ ".claude/commands/ship.md": "---\ndescription: Ships\nargument-hint: <stage>\n---\n!`ls`" });
  await w.model([say("Shipped.")]);
  const t = await openAgent(w);
  t.press("/shi");
  await t.shows("<stage> · Ships");
  await turn(t, "p prod", "Shipped.");
  expect(t.screen()).toContain("✓ command › bash ls");
});

test("/reload reads new settings in the same conversation", async () => {
  const w = world();
  const model = await w.model([say("First."), say("Second."), use("bash", { command: "touch a" }), say("Third.")]);
  const t = await openAgent(w, ["--mode", "edit"]);
  await turn(t, "one", "First.");
  await turn(t, "two", "Second.");
  w.write({ ".claude/settings.local.json": { permissions: { allow: ["Bash(make:*)"], deny: ["Bash(touch:*)"] } } });
  await t.submit("/reload");
  await t.answer("Trust this project's settings?", "y");
  await t.shows("The settings were read again");
  await turn(t, "three", "Third.");
  expect(model.requests[3].result.text).toContain("bash(touch *) denies it");
  await turn(t, "/permissions", /edit\..*bash\(make \*\)/s);
  expect(await w.json(["sessions", "list"])).toHaveLength(1);
});

test("/add-dir opens a folder to the same session, and keeps the mode", async () => {
  const w = world({ "../one/a.txt": "", "../two/a.txt": "" });
  const put = (folder) => use("write", { path: `${w.root}/${folder}/b.txt`, content: "b" });
  const model = await w.model([put("one"), say("First."), put("two"), say("Second.")]);
  const t = await openAgent(w, ["--mode", "plan"]);
  await turn(t, "/mode edit", "Mode: edit");
  await turn(t, "/add-dir ../gone", "/add-dir: ../gone is not a folder");
  await turn(t, "/add-dir ../one", "one counts as workspace");
  await turn(t, "go", "First.");
  await turn(t, "/add-dir ../two", "two counts as workspace");
  await turn(t, "more", "Second.");
  await turn(t, "/add-dir ../one", "counts as workspace already");
  expect(model.requests[2].text).toContain(`${w.root}/one, ${w.root}/two`);
  await turn(t, "/undo", /two\/b\.txt/);
  expect(await w.json(["sessions", "list"])).toHaveLength(1);
  expect(w.read("../one/b.txt")).toBe("b");
});

test("/branch goes on in a copy, and the original stays as it was", async () => {
  const w = world();
  const model = await w.model([write("a"), say("One."), say("Copy."), say("Original.")]);
  const t = await openAgent(w, FULL, { columns: 120 });
  await turn(t, "first", "One.");
  const [original] = w.sessionIds();
  await turn(t, "/branch", "This is a copy");
  await turn(t, "a side road", "Copy.");
  await turn(t, `/resume ${original}`, `Resumed ${original}`);
  await turn(t, "the main road", "Original.");
  expect(model.requests[2].raw).toMatch(/One\..*a side road/);
  expect(model.requests[3].raw).toMatch(/^(?!.*side road).*One\./);
  expect((await w.json(["sessions", "list"])).map(({ name }) => name)).toContain("first (branch)");
});

test("/memory opens an instruction file, and the model gets the new text", async () => {
  const w = world({ "CLAUDE.md": "Be brief.\n" });
  script(w, "my-editor", 'echo "Mind the herons." >> "$1"');
  w.env.EDITOR = "my-editor";
  const model = await w.model([say("One."), say("Two.")]);
  const t = await openAgent(w);
  await turn(t, "first", "One.");
  await t.submit("/memory");
  await t.answer("opens in $EDITOR", KEYS.enter);
  await until(() => w.read("CLAUDE.md").includes("herons"));
  await t.idle();
  await turn(t, "second", "Two.");
  expect(model.requests[1].text).toContain("Mind the herons.");
});
