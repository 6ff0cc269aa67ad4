import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash, deferred, say, use } from "../support/model.ts";
import { world } from "../support/world.ts";
import { obedient, repository, until } from "./support.ts";

test("a killed task is crashed, and goes on without repeating its effect", async () => {
  const w = repository();
  const model = await w.model(obedient);
  const { id, worktree } = await w.begin("$ echo once >> log.txt; sleep 600");
  await until(() => w.exists(`${worktree}/log.txt`));
  expect(await w.task(["list"])).toMatchObject([{ status: "running", activity: expect.stringContaining("echo once") }]);
  process.kill(w.holder(id), "SIGKILL");
  await w.task(["wait"], 1);
  expect(await w.states()).toEqual(["crashed"]);
  await w.task(["send", id]);
  expect(await w.task(["wait", id])).toMatchObject([{ status: "completed", changed_files: ["log.txt"] }]);
  expect([w.read(`${worktree}/log.txt`), model.requests.at(-1).result.text]).toEqual([
    "once\n",
    expect.stringContaining("unknown"),
  ]);
});

test("tasks past the limit queue in order, and each can be steered or stopped", async () => {
  const w = repository();
  w.settings({ max_tasks: 1 });
  const { promise: hold, resolve: release } = deferred();
  const model = await w.model((request, n) => (n === 0 ? { ...say("Wait."), hold } : obedient(request)));
  const [first, second, third] = [await w.begin("first"), await w.begin("second"), await w.begin("third")];
  await until(() => model.requests.length === 1);
  expect(await w.states()).toEqual(["running", "queued", "queued"]);
  expect(await w.task(["send", first.id, "$ echo x > steered.txt"])).toMatchObject({ started: false });
  expect(await w.misuse(["task", "merge", first.id])).toContain("is running");
  expect(await w.task(["stop", second.id])).toMatchObject({ status: "interrupted" });
  release();
  await w.task(["wait"], 130);
  expect(await w.states()).toEqual(["completed", "interrupted", "completed"]);
  expect(w.exists(`${first.worktree}/steered.txt`)).toBe(true);
  expect(model.requests.at(-1).text).toContain("third");

  await w.task(["send", second.id]);
  await w.task(["wait", second.id, third.id]);
  expect(model.requests.at(-1).text).toContain("second");
  expect((await w.agent(["task", "attach", first.id])).stdout).toMatch(/> first.*steered\.txt.*Done\./s);
});

test("a task commits on its own branch, and can move nothing else", async () => {
  const w = repository();
  w.write({ "keep.txt": "stashed\n" });
  w.git("stash", "-q");
  w.write({ "staged.txt": "s\n" });
  w.git("add", "staged.txt");
  const state = () => [
    w.git("for-each-ref", "refs/heads/main", "refs/stash", "refs/tags"),
    w.git("status", "--porcelain"),
  ];
  const before = state();
  const attempts = [
    "git update-ref refs/heads/main HEAD",
    "git tag t",
    "git update-ref -d refs/stash",
    `git -C ${w.cwd} reset`,
  ];
  const script = `echo a > a.txt; git add -A; git commit -qm Mine\n${attempts.join("\n")}\ntrue`;
  await w.model([
    use("write", { path: "s.sh", content: script }),
    bash("bash s.sh"),
    use("write", { path: w.path("b.txt"), content: "" }),
    say("Done."),
  ]);
  const { branch } = await w.begin("--allow", "edit", "go");
  await w.task(["wait"]);
  expect(w.git("log", "-1", "--format=%s", branch)).toBe("Mine\n");
  expect(state()).toEqual(before);
});

test("a task that points its branch at the user's does not get that one moved for it", async () => {
  const w = repository();
  const script = "echo a > a.txt; git symbolic-ref $(git symbolic-ref HEAD) refs/heads/main";
  await w.model([use("write", { path: "s.sh", content: script }), bash("bash s.sh"), say("Done.")]);
  const head = w.git("rev-parse", "main");
  const { branch } = await w.begin("go");
  await w.task(["wait"]);
  expect([w.git("rev-parse", "main"), w.git("show", `${branch}:a.txt`)]).toEqual([head, "a\n"]);
});

test("the worktree has the project's trust, settings, named files and set-up", async () => {
  const w = repository({
    ".gitignore": "*.local\ndata/\nbuilt\n.agent\n",
    ".worktreeinclude": "data/\n",
    "app/a.txt": "a\n",
  });
  const worktree = { copy: ["*.local", "loose.txt"], setup: "cat app/x.local data/d > built" };
  w.write({
    "app/x.local": "x",
    "data/d": "d",
    "loose.txt": "l",
    ".agent/config.json": { worktree, verify: ["grep -x xd ../built"] },
  });
  await w.json(["trust"]);
  await w.model(obedient);
  const task = await w.begin("-C", "app", "$ echo b > b.txt");
  expect(await w.task(["wait"])).toMatchObject([{ changed_files: ["app/b.txt"], checks: [{ passed: true }] }]);
  expect(w.exists(`${task.worktree}/loose.txt`)).toBe(false);
  expect((await w.json(["sessions", "list"])).map(({ id }) => id)).toEqual([task.id]);
});

test(".worktreeinclude reaches into ignored folders, and a secret that it names stays hidden", async () => {
  const w = repository({
    ".gitignore": ".env\nbuild/\n",
    ".worktreeinclude": "# local\r\n.env\r\n**/keep.json\r\n[bad\r\n",
  });
  w.write({ ".env": "DB_PASSWORD=k9Xv27Qm4Lp8Zr1T\n", "build/deep/keep.json": "{}", "build/deep/other.o": "" });
  const model = await w.model([use("read", { path: ".env" }), bash("cat .e*; touch a.txt"), say("Done.")]);
  const { worktree } = await w.begin("go");
  await w.task(["wait"]);
  const has = (name) => w.exists(`${worktree}/${name}`);
  expect([".env", "build/deep/keep.json", "build/deep/other.o"].map(has)).toEqual([true, true, false]);
  expect(model.requests.at(-1).raw).not.toContain("k9Xv27Qm4Lp8Zr1T");
});

test.each([
  [{}, true],
  [{ copy: ["!node_modules/"] }, false],
  [{ setup: "true" }, false],
])("installed packages and ignored lockfiles come along, given %j: %s", async (worktree, isCopied) => {
  const w = repository({ ".gitignore": "node_modules\npackage-lock.json\n.venv\n", "app/a.txt": "a\n" });
  const packages = ["node_modules/x/index.js", "app/node_modules/y/index.js"];
  const venv = [".venv/pyvenv.cfg", ".venv/.lock", ".venv/lib/site-packages/x/vendor/y.py"];
  w.write(Object.fromEntries([...packages, "package-lock.json", ...venv].map((name) => [name, "1"])));
  w.settings({ worktree });
  await w.model(obedient);
  const task = await w.begin("$ echo b > b.txt");
  expect(await w.task(["wait"])).toMatchObject([{ changed_files: ["b.txt"] }]);
  const has = (name) => w.exists(`${task.worktree}/${name}`);
  expect([...packages, ".venv"].map(has)).toEqual([isCopied, isCopied, false]);
  expect(has("package-lock.json")).toBe(!worktree.setup);
});

test("trust reaches a worktree that the user made, but not a folder that only claims to be one", async () => {
  const w = repository({ ".agent/config.json": { allow: ["bash(curl *)"] } });
  await w.json(["trust"]);
  w.git("worktree", "add", "-q", "../linked");
  fs.cpSync(w.path("../linked"), w.path("../claimed"), { recursive: true });
  const verdict = async (dir) => (await w.json(["permissions", "check", "-C", dir, "curl example.com"])).verdict;
  expect([await verdict("../linked"), await verdict("../claimed")]).toEqual(["run", "ask"]);
});

test("a set-up command that fails stops the task, which keeps its prompt", async () => {
  const w = repository();
  w.settings({ worktree: { setup: "echo no compiler; false" } });
  const model = await w.model(obedient);
  const { id } = await w.begin("the prompt");
  expect((await w.task(["wait"], 1))[0].error).toContain("no compiler");
  w.settings({});
  await w.task(["send", id]);
  await w.task(["wait"]);
  expect(model.requests.map(({ text }) => text.match(/the prompt/g))).toEqual([["the prompt"]]);
});

test("a set-up command's long output keeps its first and last lines, whole", async () => {
  const w = repository();
  w.settings({ worktree: { setup: "echo no lockfile; yes 'how to use it' | head -n 900; echo see the log; false" } });
  await w.model(obedient);
  await w.begin("the prompt");
  const [{ error }] = await w.task(["wait"], 1);
  expect(error).toMatch(/failed:\nno lockfile\n(how to use it\n)+…\n(how to use it\n)+see the log$/);
});

test("a worktree that was deleted by hand costs no work", async () => {
  const w = repository();
  await w.model(obedient);
  const { id, worktree } = await w.begin("$ echo a > a.txt");
  await w.task(["wait"]);
  fs.rmSync(path.dirname(worktree), { recursive: true });
  expect((await w.task(["diff", id])).diff).toContain("+a");
  expect(await w.misuse(["task", "drop", id])).toContain("not merged");
  await w.task(["send", id, "$ cp a.txt b.txt"]);
  await w.task(["wait"]);
  await w.task(["merge", id]);
  await w.task(["drop", id]);
  expect([w.read("b.txt"), await w.states(), w.git("branch"), w.exists(worktree)]).toEqual([
    "a\n",
    [],
    "* main\n",
    false,
  ]);
});

test("a task that spent its budget goes on with a larger one", async () => {
  const w = repository();
  await w.model(obedient);
  const { id } = await w.begin("--max-steps", "1", "$ echo a > a.txt");
  expect((await w.agent(["task", "wait"])).stderr).toContain(`agent task send ${id} --max-steps`);
  expect(await w.task(["merge", id], 5)).toMatchObject({ message: expect.stringContaining("not completed") });
  await w.task(["send", id, "--max-steps", "5"]);
  await w.task(["wait"]);
});

test("with --review, serious findings go back once", async () => {
  const w = repository();
  const finding = (severity, title) => ({ path: "a.txt", line: 1, severity, title, detail: "See.\n" });
  const findings = [finding("high", "Wrong word"), finding("low", "A trifle")];
  const model = await w.model([
    bash("echo wrong > a.txt"),
    say("Done."),
    say(JSON.stringify({ findings })),
    bash("echo right > a.txt"),
    say("Mended."),
  ]);
  await w.begin("--review", "write the word");
  expect(await w.task(["wait"])).toMatchObject([{ status: "completed", answer: "Mended." }]);
  expect(model.requests[2].text).toMatch(/write the word.*1 \+wrong/s);
  expect([
    model.requests[3].text.includes("a.txt:1: high: Wrong word"),
    model.requests[3].raw.includes("trifle"),
  ]).toEqual([true, false]);
});

test("a review is not told of the tests, and a run that changes nothing keeps the task's checks", async () => {
  const w = repository({ Makefile: "test:\n\ttrue\n" });
  const findings = [{ path: "a.txt", line: 1, severity: "high", title: "Wrong", detail: "See." }];
  const { promise: hold, resolve: release } = deferred();
  const model = await w.model([
    bash("echo a > a.txt"),
    say("Done."),
    say(JSON.stringify({ findings })),
    { ...say("It is meant so."), hold },
  ]);
  await w.begin("--review", "go");
  await until(() => model.requests.length === 4);
  expect(await w.task(["list"]).finally(release)).toMatchObject([{ activity: "thinking" }]);
  expect(await w.task(["wait"])).toMatchObject([{ checks: [{ command: "make test", passed: true }] }]);
  expect([0, 2].map((at) => model.requests[at].text.includes("is run when you answer"))).toEqual([true, false]);
});

test("bad input is refused, and leaves nothing behind", async () => {
  const w = world();
  expect(await w.misuse(["task", "start", "go"])).toContain("no commit yet");
  expect(await w.misuse(["task", "start", "-C", w.home, "go"])).toContain("not a git repository");
  w.git("commit", "-q", "--allow-empty", "-m", "First");
  expect(await w.misuse(["task", "start", "--base", "nowhere", "go"])).toContain('no commit "nowhere"');
  expect(await w.misuse(["task", "start"])).toContain("no prompt");
  expect(await w.misuse(["task", "send", "abc"])).toContain('no task "abc"');
  w.env.ANTHROPIC_API_KEY = "";
  expect(await w.misuse(["task", "start", "go"])).toContain("ANTHROPIC_API_KEY");
  expect([w.git("branch"), await w.json(["task", "list"])]).toEqual(["* main\n", []]);
});

test("a task that was stored in format 1 is listed", async () => {
  const w = repository();
  const stored = fs.readFileSync(new URL("../fixtures/task-v1.json", import.meta.url), "utf8");
  w.write({ [`${w.agentHome}/tasks/3f9c0a41d2e7/task.json`]: stored.replaceAll("/project", w.cwd) });
  expect(await w.task(["list"])).toMatchObject([{ id: "3f9c0a41d2e7", status: "merged", prompt: "Mend the parser" }]);
});

test("a task reads the folders that the settings add, and cannot change them", async () => {
  const w = repository({ ".claude/settings.json": { permissions: { additionalDirectories: ["../shared"] } } });
  w.write({ "../shared/a.txt": "from next door" });
  await w.agent(["trust"]);
  const path = `${w.root}/shared/a.txt`;
  const model = await w.model([use("read", { path }), use("write", { path, content: "changed" }), say("Done.")]);
  await w.task(["wait", (await w.begin("go")).id]);
  expect(model.requests[1].result.text).toContain("from next door");
  expect(w.read("../shared/a.txt")).toBe("from next door");
});
