// Questions that come at an odd moment, and those that one answer should settle.
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { callToHost } from "../support/hosts.ts";
import { bash, deferred, say, use } from "../support/model.ts";
import { needs, until } from "../support/scratch.ts";
import { KEYS, openAgent, turn } from "../support/terminal.ts";
import { world } from "../support/world.ts";

const isChild = ({ headers }) => headers["x-agent-purpose"] === "delegate";

test("in edit mode one answer covers file commands in the workspace, and nothing else", async (context) => {
  needs(context, "bwrap");
  const w = world({ "a.txt": "a\n" });
  const edits = "cp a.txt d/b.txt && sed -i s/a/b/ d/b.txt && cat >> d/b.txt <<'END'\nc\nEND\nrm a.txt";
  await w.model([bash("mkdir d"), bash(edits), say("Edited.")]);
  const t = await openAgent(w, ["--mode", "edit"]);
  await t.submit("go");
  await t.answer("redirects, as edits", "a");
  await t.shows("Edited.");
  expect([w.read("d/b.txt"), w.exists("a.txt")]).toEqual(["b\nc\n", false]);

  const others = [
    "cp d/b.txt ~/b.txt",
    "sed -i 1e\\id d/b.txt",
    "./cp d x",
    "PATH=. cp d x",
    "touch .git/x",
    "id > x; make",
  ];
  const verdicts = async (mode, commands) => {
    const input = commands.map((command) => JSON.stringify(command)).join("\n");
    return (await w.json(["permissions", "check", "--mode", mode], 0, { input })).map(({ verdict }) => verdict);
  };
  expect(await verdicts("edit", ["touch x", ...others])).toEqual(["run", ...others.map(() => "ask")]);
  expect(await verdicts("ask", ["touch x"])).toEqual(["ask"]);
});

test("an always in one session holds in another that is running", async (context) => {
  needs(context, "bwrap");
  const w = world();
  await w.model(({ step }) => [bash("sh -c 'echo x >> log'"), say("Logged.")][step]);
  const [first, second] = [await openAgent(w), await openAgent(w)];
  await first.submit("go");
  await first.answer("Always allow", "a");
  await first.shows("Logged.");
  await turn(second, "go", "Logged.");
  expect(w.read("log")).toBe("x\nx\n");
});

test("a sub-agent in the background asks the user, and the answer lasts though the model asks meanwhile", async (context) => {
  needs(context, "bwrap");
  const w = world();
  const { promise: hold, resolve } = deferred();
  const start = use("delegate", { task: "make one", agent: "general-purpose", background: true });
  const question = { ...use("ask_user", { question: "Which?", options: ["This"] }), hold };
  await w.model((request) => {
    if (isChild(request)) return [bash("mkdir one"), bash("mkdir one/more")][request.step] ?? say("Made.");
    return request.text.includes("Made.") ? say("All there.") : ([start, question][request.step] ?? say("Waiting."));
  });
  const t = await openAgent(w);
  await t.submit("go");
  await t.shows(/work asks.*mkdir one/s);
  resolve();
  await until(() => w.journal(w.sessionIds()[0]).filter(({ type }) => type === "pending").length === 2);
  await t.answer(/work asks.*mkdir one/s, "s");
  await t.answer("Which?", "1");
  await t.shows("All there.");
  expect(w.exists("one/more")).toBe(true);
});

test("in a script a sub-agent in the background is told that nobody could be asked", async () => {
  const w = world();
  const start = use("delegate", { task: "push", agent: "general-purpose", background: true });
  const model = await w.model((request) =>
    isChild(request) ? ([bash("git push")][request.step] ?? say("Not pushed.")) : ([start][request.step] ?? say("Ok.")),
  );
  await w.run(["--mode", "auto", "go"]);
  expect(model.requests.findLast(isChild).result.text).toMatch(/^Refused\..*Nobody is there to ask/);
});

test("the question about the registries outlasts a command that gave up waiting", async (context) => {
  needs(context, "bwrap");
  const { host } = await callToHost();
  const w = world({ "fetch.sh": `curl -s -m 1 http://${host}/; code=$?; touch ended; exit $code` });
  w.env.npm_config_registry = `http://${host}/`;
  const model = await w.model([bash("sh fetch.sh"), bash("sh fetch.sh"), say("Fetched.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await t.submit("go");
  await until(() => w.exists("ended"));
  await t.answer("downloads packages", "y");
  await t.shows("Fetched.");
  expect(model.requests[1].result.text).toContain("only now, so run it again");
  expect(model.requests[2].result.text).toBe("from-the-host");
});

test("a question with several answers takes ticks or numbers", async () => {
  const w = world();
  const ask = (question) => use("ask_user", { question, options: ["Lint", "Test", "Ship"], multiple: true });
  const model = await w.model([ask("Which first?"), ask("Which next?"), say("Noted.")]);
  const t = await openAgent(w);
  await t.submit("go");
  await t.answer("Which first?", KEYS.enter);
  await t.answer("[x] Lint", KEYS.down + KEYS.down + KEYS.enter);
  await t.answer("[x] Ship", KEYS.down + KEYS.enter);
  await t.answer(/Which next\?.*numbers such as/s, "3, 2");
  await t.answer("3, 2", KEYS.enter);
  await t.shows("Noted.");
  expect(model.requests.slice(1).map(({ result }) => result.text)).toEqual([
    "The user answered: Lint\nShip",
    "The user answered: Ship\nTest",
  ]);
});

test("one always covers a script with other arguments, but a paused run offers only the exact command", async (context) => {
  needs(context, "bwrap");
  const w = world({ "make.js": "require('fs').writeFileSync(process.argv[2], '')" });
  await w.model([bash("node make.js a")]);
  expect((await w.run(["go"], 3)).pending).toMatchObject([{ rules: ["bash(node make.js a)"] }]);

  await w.model([bash("node make.js a"), bash("node make.js b"), say("Both made.")]);
  const t = await openAgent(w);
  await t.submit("go");
  await t.answer("bash(node make.js *)", "a");
  await t.shows("Both made.");
  expect([w.exists("a"), w.exists("b")]).toEqual([true, true]);
});

test("a question about a file in the model's /tmp says where the user finds it", async (context) => {
  needs(context, "bwrap");
  const w = world();
  const file = `/tmp/${crypto.randomUUID()}.svg`;
  await w.model([use("write", { path: file, content: "" }), use("ask_user", { question: `Like ${file}?` })]);
  const t = await openAgent(w, ["--mode", "edit"], { columns: 250 });
  await t.submit("go");
  await t.shows(/\.svg is at \S+\/sessions\/\S+\.svg/);
});

test("a deny rule for commands makes no question of a computed redirect, unless a command is hidden too", async (context) => {
  needs(context, "bwrap");
  const w = world();
  const check = async (line) =>
    (await w.json(["permissions", "check", "--mode", "auto", "--deny", "bash(rm *)", line])).verdict;
  const loop = "for s in a b; do echo x > $s.md; done";
  expect([await check(loop), await check(`${loop}; $(cat next)`)]).toEqual(["run", "ask"]);
});

test("a line that goes from one folder of the workspace to the next asks nothing, and one that leaves it does", async (context) => {
  needs(context, "bwrap");
  const w = world({ "web/a.txt": "in-web\n", "api/b.txt": "in-api\n", "../c.txt": "outside\n" });
  const model = await w.model([bash("cd web && cat a.txt; cat ../api/b.txt"), bash("cd missing; cat ../c.txt")]);
  const t = await openAgent(w);
  await t.submit("go");
  await t.shows(/Allow bash\?.*cd missing/s);
  expect(model.requests[1].result.text).toBe("in-web\nin-api");
});

test("a rule against pip leaves uv's own installer alone", async () => {
  const w = world();
  const check = async (line) =>
    (await w.json(["permissions", "check", "--mode", "full", "--deny", "bash(pip install *)", line])).verdict;
  const lines = ["uv pip install x", "uv run pip install x", "pip install x"];
  expect(await Promise.all(lines.map(check))).toEqual(["run", "refuse", "refuse"]);
});

test("a writable folder takes a new file unasked, but a deletion there asks", async (context) => {
  needs(context, "bwrap");
  const w = world();
  const data = fs.mkdtempSync("/var/tmp/agent-data-");
  onTestFinished(() => fs.rmSync(data, { recursive: true }));
  w.settings({ sandbox: { writable: [data] } });
  await w.model([bash(`echo kept > ${data}/db`), bash(`rm ${data}/db`)]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await t.submit("go");
  await t.shows(/Allow bash\?.*high.*rm /s);
  expect(fs.readFileSync(`${data}/db`, "utf8")).toBe("kept\n");
});

test("a job whose pipeline hides a failure gets no tick", async () => {
  const w = world({ "test.sh": "until [ -e go ]; do sleep .1; done; exit 1" });
  await w.model([bash("sh test.sh | tail -1", { background: true }), say("Started."), say("It failed.")]);
  const t = await openAgent(w, ["--mode", "full"]);
  await turn(t, "go", "Started.");
  w.write({ go: "" });
  await t.shows("! Job 1 ended with exit 0, though a part of it failed");
});
