// What someone who has just come from Claude Code does without thinking.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { png } from "../lib/text/images.ts";
import { bash, deferred, say, use, useAll } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { ctrl, KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const write = (path) => use("write", { path, content: "text\n" });

test.each([
  [["-p", "go"], 'agent run "<prompt>"'],
  [["--permission-mode=plan"], "Use --mode"],
  [["--dangerously-skip-permissions"], "--unattended"],
  [["run", "--max-turns", "3", "go"], "Use --max-steps.\nAdd --help"],
])("%j points to our flag", async (args, advice) => {
  expect(await world().misuse(args)).toContain(advice);
});

test("-r resumes", async () => {
  const w = world();
  await w.model([say("One."), say("Two.")]);
  const { session } = await w.run(["go"]);
  expect(await w.run(["-r", session, "again"])).toMatchObject({ session, steps: 2 });
});

test("an edit to a notebook is shown as a change to its cell", async () => {
  const cells = [{ cell_type: "code", metadata: {}, outputs: [], source: ["x = 1\n", 'print("x")'] }];
  const w = world({ "n.ipynb": JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4 }, null, 1) });
  await w.model([
    use("edit", { path: "n.ipynb", old_string: 'print("x")', new_string: 'print("y")' }),
    use("write", { path: "new.ipynb", content: "# %% cell [code]\nz = 3\n" }),
    say("Done."),
  ]);
  const t = startAgent(w, ["go"]);
  const change = /# %% cell 1 \[code\].*- print\("x"\).*\+ print\("y"\)/s;
  await t.answer(change, KEYS.shiftTab);
  await t.shows(/\+ z = 3.*Done\./s);
  expect(t.text()).toMatch(change);
  expect(t.text()).not.toMatch(/\\"|nbformat/);
  expect(JSON.parse(w.read("n.ipynb")).cells[0].source).toEqual(["x = 1\n", 'print("y")']);
});

test("the receipt leaves out a refusal that a later try made good, and keeps one that came last", async () => {
  const w = world();
  await w.model([write("a"), write("b"), write("a"), use("write", { path: "b", content: "other" }), say("Done.")]);
  const t = startAgent(w, ["go"]);
  await t.answer(/It changes a\./, "n");
  await t.answer(/It changes b\./, "y");
  await t.answer(/It changes a\./, "y");
  await t.answer("+ other", "n");
  await t.shows(/Refused +write b/);
  expect(t.text().split("Done.")[1]).not.toContain("write a");
});

test("a question after tested work is not answered with a receipt that calls the work unchecked", async () => {
  const w = world({ "test.sh": "true" });
  await w.model([write("a"), bash("sh test.sh"), say("Done."), say("Because."), write("b"), bash("ls"), say("More.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", /Tested +✓/);
  await turn(t, "why", "Because.");
  expect(t.text().split("Because.")[1]).not.toMatch(/Changed|Checked/);
  await turn(t, "more", /More\..*Checked +nothing/s);
});

test("the model hears once of a job that has ended", async () => {
  const w = world();
  const model = await w.model([
    bash("until [ -e go ]; do sleep 0.05; done; touch gone; exit 3", { background: true }),
    bash("touch go; until [ -e gone ]; do sleep 0.05; done; sleep 1"),
    bash("true"),
    say("Done."),
  ]);
  await w.run([...FULL, "go"]);
  const counts = model.requests.map(({ body }) => JSON.stringify(body).match(/ended with exit code 3/g)?.length);
  expect(counts).toEqual([undefined, undefined, 1, 1]);
});

const ownSettings = (w, settings) => writeTree(w.home, { ".claude/settings.json": settings });

test("the user's model and effort hold below our own settings, and a project's do not", async () => {
  const w = world({ ".claude/settings.json": { model: "claude-haiku-4-5" } });
  ownSettings(w, { model: "claude-opus-4-6[1m]", effortLevel: "low" });
  const model = await w.model([say("One."), say("Two.")]);
  await w.run(["--trust", "go"]);
  w.settings({ model: "claude-sonnet-4-6" });
  await w.run(["--trust", "go"]);
  expect(model.requests.map(({ body }) => body.model)).toEqual(["claude-opus-4-6", "claude-sonnet-4-6"]);
  expect(model.requests[0].body.output_config.effort).toBe("low");
});

test("the status line command gets Claude Code's input and no key, and only its styles are obeyed", async () => {
  const w = world();
  const command = String.raw`cat > ../input; echo . >> ../runs; printf '\e[1;32mruns\e[0m %s\e[2J\e]0;title\a\n\e[38;5;9mkey=%s.\b' $(wc -l < ../runs) $ANTHROPIC_API_KEY`;
  ownSettings(w, { statusLine: { type: "command", command } });
  await w.model([say("Done.")]);
  const t = await openAgent(w, ["--model", "claude-opus-4-6"]);
  await t.shows("┃ runs 1\n┃ key=.␈");
  expect(JSON.parse(w.read("../input"))).toMatchObject({
    model: { id: "claude-opus-4-6", display_name: "Opus 4.6" },
    workspace: { current_dir: w.cwd },
    context_window: { used_percentage: 0 },
  });
  await turn(t, "go", /Done\..*runs [2-9]/s);
  expect(t.output()).toContain("\x1b[32mruns");
  expect(t.output()).not.toContain("]0;title");
});

test("a project's status line waits for trust, and one that fails says so", async () => {
  const w = world({ ".claude/settings.json": { statusLine: { command: "echo its-own" } } });
  ownSettings(w, { statusLine: { command: "echo no jq >&2; exit 1" } });
  const t = startAgent(w);
  await t.answer("run for the status line: echo its-own", "n");
  await t.shows("Your statusLine command failed: no jq");
  await w.agent(["trust"]);
  await (await openAgent(w)).shows("┃ its-own");
});

test.each([
  [undefined, "until"],
  ["Formatting", "Formatting"],
])("a slow hook is named while it runs, with the statusMessage %s", async (statusMessage, shown) => {
  const hooks = { PostToolUse: [{ hooks: [{ command: "until [ -e go ]; do sleep 0.1; done", statusMessage }] }] };
  const w = world({ ".claude/settings.json": { hooks } });
  await w.model([write("a"), say("Done.")]);
  const t = startAgent(w, ["--trust", ...FULL, "go"]);
  await t.shows(`● PostToolUse hook ${shown}`);
  w.write({ go: "" });
  await t.shows("Done.");
  expect(t.text()).not.toContain("PostToolUse");
});

const waitingJob = bash("until [ -e go ]; do sleep 0.1; done; exit 2", { background: true });

test("a job that ends while nothing runs is reported, and the model goes on under the draft", async () => {
  const w = world();
  const model = await w.model([waitingJob, say("Started."), say("It failed.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Started.");
  t.press("half a thought");
  w.write({ go: "" });
  await t.shows(/Job 1 ended with exit 2.*It failed\..*❯ half a thought/s);
  expect(model.requests[2].text).toContain("has ended with exit code 2");
});

test("a job that leaves a daemon has ended when its shell has, and is reported once", async () => {
  const w = world({ "build.sh": "setsid sleep 600 >/dev/null 2>&1 &\nuntil [ -e go ]; do sleep 0.1; done; exit 2" });
  const model = await w.model([
    bash("sh build.sh", { background: true }),
    say("Started."),
    say("It failed."),
    say("Heard."),
  ]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Started.");
  w.write({ go: "" });
  await t.shows(/Job 1 ended with exit 2.*It failed\./s);
  expect(model.requests[2].text).toContain("has ended with exit code 2. What it started still runs.");
  await turn(t, "next", "Heard.");
  expect(model.requests[3].text).not.toContain("has ended");
  await t.submit("/jobs");
  await t.shows("exit 2, left something running");
});

test("a job's end does not undo an interrupt", async () => {
  const w = world();
  const model = await w.model([waitingJob, bash("sleep 60"), say("Heard.")]);
  const t = startAgent(w, [...FULL, "go"]);
  await t.shows("● bash sleep 60");
  t.press(KEYS.escape);
  await t.shows("Interrupted");
  w.write({ go: "" });
  await t.shows("Job 1 ended with exit 2");
  await turn(t, "what now", "Heard.");
  expect(model.requests[2].text).toMatch(/what now.*has ended with exit code 2/s);
});

test("other names of slash commands work or point to ours, and /plan sends its words", async () => {
  const w = world();
  ownSettings(w, { permissions: { ask: ["Bash(git push:*)"] } });
  const model = await w.model([say("Noted."), say("1. Do it")]);
  const t = await openAgent(w);
  await turn(t, "/usage", "This session");
  await turn(t, "/allowed-tools", /Ask +bash\(git push \*\)/);
  await turn(t, "# use bun", /\/memory add.*Noted\./s);
  await t.submit("/theme");
  await t.shows("There is no /theme. The colours");
  await t.idle();
  await turn(t, "/run", "There is no /run. Ask the model");
  await t.submit("/plan the move");
  await t.shows("Go ahead with this plan?");
  expect(model.requests[0].text).toContain("# use bun");
  expect(model.requests[1].text).toMatch(/Plan mode is on.*the move/s);
});

test("? lists the keys, Ctrl+S puts a draft aside, and Alt+P chooses the model", async () => {
  const t = await openAgent(world());
  t.press("?");
  await t.shows("Put the draft aside");
  t.press("half a thought");
  await t.shows("❯ half a thought");
  t.press(ctrl("s"));
  await t.idle();
  t.press(ctrl("s"));
  await t.shows("❯ half a thought");
  t.press("\x1bp");
  await t.shows("claude-opus");
});

test.runIf(process.platform === "linux")("Ctrl+V attaches the clipboard's image, or says why not", async () => {
  const w = world();
  writeTree(w.root, { "bin/xclip": `#!/bin/sh\ncat ${w.root}/clipboard\n`, clipboard: "only text" });
  fs.chmodSync(`${w.root}/bin/xclip`, 0o755);
  Object.assign(w.env, { PATH: `${w.root}/bin:${w.env.PATH}`, DISPLAY: "none" });
  const model = await w.model([say("Seen.")]);
  const t = await openAgent(w);
  t.press(ctrl("v"));
  await t.shows("xclip found no image");
  fs.writeFileSync(`${w.root}/clipboard`, png(4, 3));
  t.press(ctrl("v"));
  await t.shows("image-1.png");
  const [file] = t.text().match(/(?<=@)\S+image-1\.png/);
  await turn(t, "what is it", "Seen.");
  expect(JSON.stringify(model.requests[0].body)).toContain(png(4, 3).toString("base64"));
  await t.close();
  expect(fs.existsSync(file)).toBe(false);
});

/** Two reviewers that may fetch. Neither gets a reply until both have asked for one. */
async function reviewSideBySide() {
  const w = world({
    ".claude/agents/critic.md": "---\ndescription: Judges\ntools: Read, WebFetch, BashOutput\n---\nBe harsh.",
    ".claude/commands/judge.md": "Ask the critics.",
  });
  const [both, tasks] = [deferred(), ["one", "two"]];
  let waiting = 0;
  const model = await w.model(async ({ headers, body }) => {
    const isFirst = body.messages.length === 1;
    if (headers["x-agent-purpose"] !== "delegate")
      return isFirst ? useAll(...tasks.map((task) => ["delegate", { agent: "critic", task }])) : say("Judged.");
    if (!isFirst) return say("Fine.");
    if (++waiting === 2) both.resolve();
    const url = `${model.url}/page-${waiting}`;
    await both.promise;
    return use("web_fetch", { url });
  });
  return w;
}

test("reviewers that can also read the web work side by side, and ask in turn", async () => {
  const t = startAgent(await reviewSideBySide(), ["/judge"]);
  await t.answer("Allow web_fetch?", "n");
  await t.answer("Allow web_fetch?", "n");
  await t.shows("Judged.");
  expect(t.text()).not.toContain("attachment");
});

test("with nobody there, both reviewers' questions wait, and both go on", async () => {
  const w = await reviewSideBySide();
  const { session, pending } = await w.run(["/judge"], 3);
  expect(pending).toHaveLength(2);
  expect((await w.json(["deny", session])).answer).toBe("Judged.");
});

test("Ctrl+B moves a running command to the background", async () => {
  const w = world();
  const model = await w.model([
    bash("echo begun; until [ -e go ]; do sleep 0.1; done; echo over"),
    say("Meanwhile."),
    use("job", { id: 1 }),
    say("Read."),
  ]);
  const t = startAgent(w, [...FULL, "go"]);
  await t.shows("ctrl+b background");
  t.press(ctrl("b"));
  await t.shows(/Meanwhile\..*1 job/s);
  expect(model.requests[1].result).toMatchObject({ isError: false, text: expect.stringMatching(/begun.*moved it/s) });
  w.write({ go: "" });
  await t.shows(/Job 1 ended with exit 0.*Read\./s);
  expect(model.requests[3].result.text).toContain("over");
});

test("Ctrl+B moves the user's own command to the background too", async () => {
  const w = world();
  const model = await w.model([say("Meanwhile.")]);
  const t = await openAgent(w, FULL);
  await t.submit("!echo beg''un; sleep 600");
  await t.shows("begun");
  t.press(ctrl("b"));
  await t.shows("· job 1");
  await t.idle();
  await turn(t, "go", "Meanwhile.");
  expect(model.requests[0].text).toContain("It goes on as job 1");
});

test("the model hears when the user's own job ends", async () => {
  const w = world();
  const model = await w.model([say("I will."), say("It is done.")]);
  const t = await openAgent(w, FULL);
  await t.submit("!echo beg''un; until [ -e go ]; do sleep 0.05; done");
  await t.answer("begun", ctrl("b"));
  await t.shows("· job 1");
  await t.idle();
  await turn(t, "tell me when it ends", "I will.");
  w.write({ go: "" });
  await t.shows("It is done.");
  expect(model.requests[1].text).toContain("has ended with exit code 0");
});

test("a command or skill that is added during the session can be used at once", async () => {
  const w = world();
  const model = await w.model([write(".claude/commands/lint.md"), say("Added."), say("Linted.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Added.");
  w.write({ ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: Cuts a release\n---\nTag it." });
  t.press("/lin");
  await t.shows("› /lint");
  t.press(KEYS.enter);
  await t.shows("Linted.");
  expect(model.requests[2].text).toMatch(/ship: Cuts a release.*The command \/lint stands for/s);
});

test("/btw is answered during a run, which hears nothing of it", async () => {
  const w = world();
  const model = await w.model([bash("until [ -e go ]; do sleep 0.1; done"), say("It *waits*."), say("Done.")]);
  const t = startAgent(w, [...FULL, "watch the kettle"]);
  await t.shows("ctrl+b background");
  await t.submit("/btw why so slow");
  await t.shows(/By the way: why so slow\s+It waits\./);
  w.write({ go: "" });
  await t.shows("Done.");
  expect(model.requests[1].raw).toMatch(/watch the kettle.*has not ended yet.*why so slow/s);
  expect(model.requests[1].body.tools).toEqual(model.requests[0].body.tools);
  expect(JSON.stringify(model.requests[2].body)).not.toMatch(/so slow|\*waits/);
});

test("/btw does not spend from a budget that a run is using", async () => {
  const w = world();
  await w.model([bash("sleep 60")]);
  const t = startAgent(w, [...FULL, "--max-cost", "5", "go"]);
  await t.shows("ctrl+b background");
  await t.submit("/btw why");
  await t.shows("The agent is still working");
});

test("a commit of tested work is not called unchecked", async () => {
  const w = world({ "test.sh": "true" });
  const commit = "git add -A && git -c user.name=A -c user.email=a@example.invalid commit -qm work";
  await w.model([
    bash(`git init -q && ${commit}`),
    write("a"),
    bash("sh test.sh"),
    say("Done."),
    bash(commit),
    say("In."),
  ]);
  const { session } = await w.run([...FULL, "go"]);
  expect((await w.run(["-r", session, "commit"])).receipt).not.toContain("Checked");
});

test("the user's own /reflect runs, and a command that a built-in one beats is not offered", async () => {
  const w = world({ ".claude/commands/reflect.md": "Look back.", ".claude/commands/undo.md": "Revert it all." });
  const model = await w.model([say("Looked.")]);
  const t = await openAgent(w);
  await turn(t, "/reflect", "Looked.");
  expect(model.requests[0].text).toContain("Look back.");
  t.press("/und");
  await t.shows("Put back the files");
  expect(t.screen()).not.toContain("Revert it all.");
});

test("/rewind past a commit offers to take the commit back", async () => {
  const w = world({ "a.txt": "old\n" });
  const git = (...args) => execFileSync("git", args, { cwd: w.cwd, env: w.env, encoding: "utf8" });
  const commit = ["-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam"];
  git("init", "-q");
  git("add", ".");
  git(...commit, "first");
  await w.model([bash(`echo new > a.txt && git ${commit.join(" ")} second`), say("Committed.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Committed.");
  await t.submit("/rewind");
  await t.answer("Go back to before", KEYS.enter);
  await t.answer("What should go back?", KEYS.enter);
  await t.answer("Leave git as it is", KEYS.down);
  await t.answer("› Put git back too", KEYS.enter);
  await t.shows(/Put back git's state.*Rewound\./s);
  expect([git("log", "--format=%s"), git("status", "--short", "a.txt")]).toEqual(["first\n", ""]);
});

test("a job that the model waits for shows its command and output, and /jobs starts on it", async () => {
  const w = world();
  const waits = "until [ -e go ]; do sleep 0.1; done; echo $((6*7)); sleep 60";
  const jobs = [bash("sleep 0.7", { background: true }), bash(waits, { background: true })];
  await w.model([...jobs, use("job", { id: 2, wait: 60 })]);
  const t = await openAgent(w, FULL);
  await t.submit("go");
  await t.shows("● job 2: until [ -e go ]");
  w.write({ go: "" });
  await t.shows(/● job 2: .*\n +│ 42/);
  expect(t.text()).not.toContain("Read, answer or stop it");
  await t.submit("/jobs");
  await t.shows("› 2 until");
});

test("@ completes a folder, and attaches the names in it", async () => {
  const w = world({ "routes/a.go": "package routes", "routes/old/b.go": "" });
  const model = await w.model([say("Seen.")]);
  const t = await openAgent(w);
  t.press("@rou");
  await t.shows("› @routes/\n");
  t.press(KEYS.tab);
  await t.shows("❯ @routes/");
  await turn(t, " holds what @. then?", "Seen.");
  expect(model.requests[0].text).toContain("routes is a directory with 2 items.\na.go\nold/");
  expect(model.requests[0].text.match(/is a directory/g)).toHaveLength(1);
});

test("the model can load a command without a description that a prompt names", async () => {
  const w = world({ ".claude/commands/check.md": "Run the linter." });
  const model = await w.model([use("skill", { name: "check" }), say("Done.")]);
  await w.run(["mend it, then run /check"]);
  expect(model.requests.map(({ text }) => text.includes("Run the linter."))).toEqual([false, true]);
});

test("what is typed while a slash command works goes into the draft", async () => {
  const w = world();
  const answer = deferred();
  await w.model([say("One."), () => answer.promise.then(() => say("Because."))]);
  const t = await openAgent(w);
  await turn(t, "go", "One.");
  await t.submit("/btw why");
  await t.answer("Asking on the side", "next");
  await t.shows("Your draft: next");
  answer.resolve();
  await t.shows(/Because\..*❯ next/s);
});

test("Claude Code's model names and a bare exit are not sent anywhere", async () => {
  const w = world();
  const model = await w.model([]);
  const t = await openAgent(w);
  await turn(t, "/model opus[1m]", "Model: anthropic/claude-opus");
  await t.submit("/model opusplan");
  await t.answer("Search, or type provider/id", KEYS.escape);
  await t.idle();
  await t.submit("exit");
  expect([await t.exited, model.requests.length]).toEqual([0, 0]);
});

test("-r takes a session's name", async () => {
  const w = world();
  await w.model([say("One.")]);
  const first = await openAgent(w);
  await turn(first, "go", "One.");
  await turn(first, "/rename alerts", "Named this session");
  await first.close();
  expect((await openAgent(w, ["-r", "alerts"])).text()).toContain("One.");
});

test("/clear keeps a job running and the old conversation stored, and /resume asks before it ends the job", async () => {
  const w = world({ "CLAUDE.md": "Be brief." });
  const start = useAll(
    ["write", { path: "old.txt", content: "old" }],
    ["bash", { command: "echo x >> ../log; sleep 60", background: true }],
  );
  const model = await w.model([start, say("Started."), use("job", { id: 1 }), say("Afresh.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "start the heron", "Started.");
  await turn(t, "/clear", /New conversation.*Still running: 1 job/s);
  await turn(t, "/diff", "The agent has changed nothing.");
  await turn(t, "next", "Afresh.");
  expect(model.requests[2].raw).not.toContain("heron");
  expect(model.requests[2].raw).toMatch(/Be brief.*running already.*job 1: echo x/s);
  expect([w.read("../log"), model.requests[3].result.text]).toEqual(["x\n", expect.stringContaining("still running")]);
  expect((await w.json(["sessions", "list"])).map(({ title }) => title)).toEqual(["next", "start the heron"]);
  await t.submit("/resume start the heron");
  await t.answer("These jobs end with this session", "y");
  await t.shows(/Stopped job 1 with its session.*Resumed.*Started\./s);
});

test("a pipeline that hides a failure gets no tick", async () => {
  const w = world();
  await w.model([bash("./missing | tail -2"), say("Tried.")]);
  await turn(await openAgent(w, FULL), "go", /! bash \.\/missing \| tail -2.*Tried\./s);
});

test("/model save and /effort save hold for new sessions, and without them nothing does", async () => {
  const w = world();
  const model = await w.model(() => say("Done."));
  const t = await openAgent(w, [], { columns: 120 });
  await turn(t, "/model haiku", "/model save keeps it");
  await turn(t, "/effort low", "/effort save keeps it");
  await w.run(["go"]);
  await turn(t, "/model save", "New sessions start with anthropic/claude-haiku");
  await turn(t, "/effort save", "New sessions start with effort low");
  await w.run(["go"]);
  expect(model.requests.map(({ raw }) => JSON.parse(raw).model.includes("haiku"))).toEqual([false, true]);
  expect(JSON.parse(w.read(`${w.agentHome}/config.json`)).effort).toBe("low");
});

test("/model save says when the environment wins", async () => {
  const w = world();
  w.env.AGENT_MODEL = "opus";
  const t = await openAgent(w, [], { columns: 120 });
  await turn(t, "/model haiku", "/model save keeps it");
  await turn(t, "/model save", "name another model, which wins here");
});

test("/skills with words lists only those that have them", async () => {
  const skill = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nDo it.\n`;
  const w = world({
    ".claude/skills/ship/SKILL.md": skill("ship", "Cut a Release"),
    ".claude/skills/tidy/SKILL.md": skill("tidy", "Sort imports"),
  });
  const t = await openAgent(w);
  await turn(t, "/skills release", "/ship");
  expect(t.screen()).not.toContain("/tidy");
  await turn(t, "/skills heron", 'No skill has "heron"');
});

test("a change to a husky hook asks in the terminal, and still runs in a script", async () => {
  const w = world({ ".husky/pre-commit": "npm test\n" });
  await w.model(({ result }) => (result ? say("Done.") : write(".husky/pre-push")));
  const t = await openAgent(w, ["--mode", "auto"], { columns: 140 });
  await t.submit("go");
  await t.shows("a git hook, which runs outside the sandbox");
  expect(w.exists(".husky/pre-push")).toBe(false);
  await w.run(["--mode", "auto", "go"]);
  expect(w.exists(".husky/pre-push")).toBe(true);
});

test("a ! command may be an alias of the user's, and a known program reads no start-up file", async () => {
  const w = world();
  w.env.SHELL = "/bin/bash";
  w.write({ [`${w.home}/.bashrc`]: "echo >> ~/read\nalias greet='echo hello-$((1+1))'\n" });
  const t = await openAgent(w);
  await turn(t, "!echo plain-$((1+1))", "plain-2");
  expect(w.exists(`${w.home}/read`)).toBe(false);
  await turn(t, "!greet 'you there'", "hello-2 you there");
  await turn(t, "!gret", "gret: command not found");
  expect(t.screen()).not.toContain("job control");
});

test("a command that takes no words is not run with some, and stays in the editor", async () => {
  const t = await openAgent(world());
  await t.submit("/clear the cache");
  await t.shows(/\/clear takes nothing after its name.*\/clear the cache/s);
});

test("/permissions allow saves a rule that holds at once, and refuses one that would never apply", async () => {
  const w = world();
  await w.model([bash("touch made"), say("Made.")]);
  const t = await openAgent(w);
  await turn(t, "/permissions allow touch", "names no tool");
  await turn(t, "/permissions deny bash", "Use /permissions allow <rule>");
  await turn(t, "/permissions allow Bash(touch:*)", "Always allowed in this project");
  await turn(t, "/permissions", "bash(touch *)");
  await turn(t, "go", "Made.");
  expect(w.exists("made")).toBe(true);
  expect(await w.json(["permissions", "check", "touch more"])).toMatchObject({ verdict: "run" });
});

test("a built-in command shows what may follow its name", async () => {
  const t = await openAgent(world());
  t.press("/effort ");
  await t.shows("/effort [level | save]");
});

test("a hook that says much is shown from its fault", async () => {
  const hook = { type: "command", command: "(seq 30; echo 'a.ts: error TS1'; seq 30) >&2; exit 2" };
  const w = world();
  w.write({ [`${w.home}/.claude/settings.json`]: { hooks: { PostToolUse: [{ matcher: "Write", hooks: [hook] }] } } });
  await w.model([write("a.ts"), say("Done.")]);
  expect((await w.agent(["run", ...FULL, "go"])).stderr).toMatch(/found fault.*29\s+30\s+a\.ts: error TS1/s);
});

test("leaving asks while a job runs", async () => {
  const w = world();
  await w.model([bash("sleep 60", { background: true }), say("Started.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Started.");
  t.press(ctrl("d"));
  await t.answer("These jobs end with this session", "n");
  await t.hides("These jobs end");
  await t.submit("/exit");
  await t.answer("These jobs end with this session", "y");
  expect(await t.exited).toBe(0);
});
