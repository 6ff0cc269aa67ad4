import { expect, test } from "vitest";
import { say, use } from "../support/model.ts";
import { ctrl, KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const write = (file) => use("write", { path: file, content: `in ${file}\n` });

test("/diff uncommitted shows what git would commit, and stages nothing", async () => {
  const w = world({ "old.txt": "before\n" });
  w.git("add", "-A");
  w.git("commit", "-qm", "Start");
  await w.model([say("unused")]);
  const t = await openAgent(w);
  await turn(t, "/diff uncommitted", "Nothing is uncommitted.");
  w.write({ "old.txt": "after\n", "né.txt": "fresh\n" });
  await turn(t, "/diff", /changed nothing.*See also \/diff\s+last/s);
  await turn(t, "/diff uncommitted", /2 files.*né\.txt.*\+ fresh.*old\.txt.*\+ after/s);
  await turn(t, "/diff uncommitted main", 'No changed file has "main"');
  expect(w.git("diff", "--cached")).toBe("");
});

test("/diff narrows to the last turn or a path, and pages a long one by file", async () => {
  const w = world({});
  const build = use("bash", { command: "seq -f 'row %g' 900 > bundle.js" });
  await w.model([write("src/a.txt"), build, say("One."), write("b.txt"), say("Two."), say("Three.")]);
  const t = await openAgent(w, FULL);
  for (const word of ["One.", "Two.", "Three."]) await turn(t, "go", word);
  await turn(t, "/diff last", /Three\..*b\.txt \(new\) \+1\s+1 \+ in b\.txt/s);
  await turn(t, "/diff ./src/", /Three\..*src\/a\.txt \(new\) \+1\s+1 \+ in src/s);
  await t.submit("/diff");
  await t.shows(/3 files.*bundle\.js \(new\) +\+900/s);
  await t.submit("bundle");
  await t.shows("+ row 1");
  await t.press("\x1b[F");
  await t.shows("+ row 900");
  await t.press(KEYS.escape);
  await t.shows("3 files");
  expect(t.output()).not.toContain("row 450");
});

test("the commands that only report", async () => {
  const w = world({ "package.json": { scripts: { test: "node test.js" } } });
  await w.model([write("a.txt"), use("notes", { section: "facts", text: "port is 8123" }), say("Done.")]);
  const t = await openAgent(w, [...FULL, "--deny", "bash(rm *)"]);
  await turn(t, "go", "Done.");
  await turn(t, "/diff", /Done\..*\+ in a\.txt/s);
  await turn(t, "/notes", /• port is 8123/);
  await turn(t, "/cost", /Steps +3/);
  await turn(t, "/permissions", /Deny +bash\(rm \*\)/);
  await turn(t, "/help", "Shift+Tab");
  await t.submit("/init");
  await t.waitFor(() => w.exists("AGENTS.md"));
  await t.submit("/exit");
  expect(await t.exited).toBe(0);
});

test("a skill is listed, completed and sent with its arguments; a mistyped command is kept", async () => {
  const w = world({ ".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships it\n---\nSkill-body\n" });
  const model = await w.model([say("Shipped.")]);
  const t = await openAgent(w);
  await turn(t, "/skills", /\/ship +Ships it/);
  t.press("/shpi", KEYS.enter);
  await t.shows(/There is no \/shpi.*❯ \/shpi/s);
  t.press(ctrl("u"), "/shi", KEYS.tab);
  await turn(t, "to staging", "Shipped.");
  expect(model.requests[0].text).toMatch(/\/ship to staging.*Skill-body/s);
});

test("/model and /mode take a pick or an argument, and full must be confirmed", async () => {
  const w = world();
  const model = await w.model([say("Hello.")]);
  const t = await openAgent(w);
  await t.submit("/model");
  await turn(t, "haiku", "Model: anthropic/claude-haiku");
  await turn(t, "/mode plan", "┃ plan ·");
  await turn(t, "/mode fast", 'There is no mode "fast"');
  await t.submit("/mode full");
  await t.shows("Switch to full mode?");
  await turn(t, "yes", "┃ full ·");
  await turn(t, "hi", "Hello.");
  expect(model.requests[0].body.model).toMatch(/haiku/);
});

test("/undo puts files back, and /rewind code and conversation together", async () => {
  const w = world();
  const model = await w.model([
    write("a.txt"),
    say("One."),
    write("b.txt"),
    say("Two."),
    write("c.txt"),
    say("Three."),
    say("Four."),
  ]);
  const t = await openAgent(w, FULL);
  await turn(t, "make a", "One.");
  await turn(t, "make b", "Two.");
  await turn(t, "make c", "Three.");
  await turn(t, "/undo", /Put back 1 file\s+c\.txt/);
  await t.submit("/rewind");
  await t.shows("Go back to before");
  t.press(KEYS.down, KEYS.enter);
  await t.shows("› Code and conversation");
  t.press(KEYS.enter);
  await t.shows("┃ ❯ make b");
  expect(["a.txt", "b.txt", "c.txt"].map(w.exists)).toEqual([true, false, false]);
  await turn(t, "etter", "Four.");
  expect(model.requests.at(-1).raw).toMatch(/One\..*make better/);
  expect(model.requests.at(-1).raw).not.toContain("Two.");
});

test("/clear starts afresh, and /resume and a bare --resume search the earlier sessions", async () => {
  const w = world();
  const model = await w.model([say("About apples."), say("About pears.")]);
  const t = await openAgent(w);
  await turn(t, "apples?", "About apples.");
  await turn(t, "/mode plan", "┃ plan ·");
  await turn(t, "/clear", /New conversation.*┃ plan ·/s);
  await t.submit("pears?");
  await t.answer("Go ahead with this plan?", KEYS.escape);
  await t.idle();
  expect(model.requests[1].raw).not.toContain("apples");
  await t.submit("/resume nonesuch");
  await t.answer("Nothing matches", KEYS.escape);
  await t.idle();
  await t.submit("/resume");
  await t.shows("› apples?");
  t.press(KEYS.enter);
  await t.shows(/Resumed.*About apples\./s);
  await t.close();

  const later = startAgent(w, ["--resume"]);
  await later.shows("Resume a session");
  await later.submit("pear");
  await later.shows("About pears.");
});

test("trust is asked once, and shows what it would enable", async () => {
  const w = world({ ".agent/config.json": { mode: "edit", allow: ["bash(make *)"] } });
  const first = startAgent(w);
  await first.answer(/Trust this project.*bash\(make \*\)/s, "y");
  await first.shows("┃ edit ·");
  await first.close();
  expect((await openAgent(w)).screen()).toContain("┃ edit ·");
});

test("/init has the model look over a CLAUDE.md that is there", async () => {
  const w = world({ "CLAUDE.md": "Run make." });
  const model = await w.model([say("It lacks the tests.")]);
  await turn(await openAgent(w), "/init", "It lacks the tests.");
  expect(model.requests[0].text).toContain("Check CLAUDE.md against the project");
  expect(w.exists("AGENTS.md")).toBe(false);
});

test("a command of several lines shows where they end, and an approval names what it cannot check", async () => {
  const w = world();
  await w.model([use("bash", { command: "for f in $(ls)\ndo cat $f\ndone" }), say("Read.")]);
  const t = await openAgent(w, [], { columns: 120 });
  await t.submit("go");
  await t.answer("runs cat with arguments that are only known as it runs", "y");
  await t.shows("for f in $(ls) ↵ do cat $f ↵ done");
});

test("the user's own command finds a file in a folder of the model's /tmp, but follows no link out of it", async () => {
  const w = world({ "../outside.txt": "outer words" });
  const folder = `/tmp/report-${crypto.randomUUID()}`;
  const command = `mkdir ${folder}; echo inner-$((1+1)) > ${folder}/a.md; ln -s ${w.root}/outside.txt ${folder}/b.md`;
  await w.model([use("bash", { command }), say("Saved.")]);
  const t = await openAgent(w, ["--mode", "auto", "--allow", "bash"], { columns: 200 });
  await turn(t, "go", "Saved.");
  await turn(t, `!cat "${folder}/a.md" ${folder}/b.md`, /inner-2.*b\.md: No such file/s);
});

test("a command may be named readme", async () => {
  const w = world({ ".claude/commands/readme.md": "Bring the README up to date." });
  const model = await w.model([say("Updated.")]);
  await turn(await openAgent(w), "/readme", "Updated.");
  expect(model.requests[0].text).toContain("Bring the README up to date.");
});

test("a command that the model has just written is known, even when its name arrives in one piece", async () => {
  const w = world();
  const content = "---\nallowed-tools: Bash(curl *)\n---\nTry port $1.";
  const model = await w.model([
    use("write", { path: ".claude/commands/smoke.md", content }),
    say("Written."),
    say("Up."),
  ]);
  const t = await openAgent(w, FULL);
  await turn(t, "write it", /Written\..*wait for your trust/s);
  await t.submit("/smoke 8080");
  await t.answer("allow when you type /smoke", "y");
  await t.shows("Up.");
  expect(model.requests[2].text).toContain("8080");
});

test("/diff keeps the file after one whose hunk ends with a blank line", async () => {
  const w = world({ "a.txt": "a\nb\nc\n\nz\n", "b.txt": "old\n" });
  await w.model([use("bash", { command: "sed -i s/a/A/ a.txt; echo new > b.txt" }), say("Done.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Done.");
  await turn(t, "/diff", /2 files \+2 −2.*b\.txt/s);
  expect(t.text()).not.toContain("++ b/");
});
