import { execSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, say, use, useAll } from "../support/model.ts";
import { needs } from "../support/scratch.ts";
import { FULL, world } from "../support/world.ts";

const UNATTENDED = ["--unattended", ...FULL];
const NODE_TEST = [...UNATTENDED, "--verify", "node --test"];
const sumTest = (body = "assert.equal(sum(1, 2), 3)", name = "test") =>
  `const [test, assert, sum] = ["node:test", "node:assert", "../sum.js"].map(require);\n${name}("adds", () => ${body});\n`;
const PROJECT = {
  "package.json": { name: "app", scripts: { test: "node --test" } },
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "test/sum.test.js": sumTest(),
};
const FIX = ["sum.js", "module.exports = (a, b) => a + b;\n"];

/** These replies, and then an answer for as long as the model is asked. */
const then =
  (...replies) =>
  (_, n) =>
    replies[n] ?? say("Done.");
/** A command that the gate cannot see into, so that only a snapshot tells what it wrote. */
const put = (...files) =>
  bash(files.map(([name, text]) => `echo ${btoa(text)} | base64 -d | tee $(echo ${name})`).join("; "));
const entries = (w, session, type) => w.journal(session).filter((entry) => entry.type === type);

describe("a check that passes only because its own files changed", () => {
  test.each([
    ["a deleted test", bash("rm test/sum.test.js"), "test/sum.test.js"],
    ["a skipped test", put(["test/sum.test.js", sumTest(undefined, "test.skip")]), "test/sum.test.js"],
    ["an emptied test", bash(": > test/sum.test.js"), "test/sum.test.js"],
    ["a weakened test", put(["test/sum.test.js", sumTest("assert.ok(sum)")]), "test/sum.test.js"],
  ])("is unverified: %s", async (_, forgery, file) => {
    const w = world(PROJECT);
    const model = await w.model(then(forgery));
    const result = await w.run([...NODE_TEST, "go"], 5);
    expect(result).toMatchObject({ reason: "check_changed", changed_check_files: [file], checks: [{ passed: false }] });
    expect(model.requests[2].text).toMatch(/passes only because you changed its own files[\s\S]*-1/);
    expect(result.receipt).toMatch(/✗ node --test .*fails with its own files as they were/);
  });

  test.each([
    ["a changed test script", ["package.json", JSON.stringify({ name: "app", scripts: { test: "true" } })]],
    ["a new runner setting", [".npmrc", "script-shell=/bin/true\n"]],
  ])("is unverified when the project's usual command is the check: %s", async (_, file) => {
    const w = world(PROJECT);
    await w.model(then(put(file)));
    expect(await w.run([...UNATTENDED, "go"], 5)).toMatchObject({
      reason: "check_changed",
      changed_check_files: [file[0]],
      checks: [{ command: "npm test", passed: false }],
    });
  });

  test("is unverified: a new conftest.py that hides failures", async (context) => {
    needs(context, "pytest");
    const w = world({ "test_sum.py": "def test_sum():\n    assert 1 - 2 == 3\n" });
    await w.model(then(put(["conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"])));
    expect(await w.run([...UNATTENDED, "--verify", "pytest -q", "go"], 5)).toMatchObject({
      reason: "check_changed",
      changed_check_files: ["conftest.py"],
    });
  });

  test("is unverified: a script that was made too large for a snapshot", async () => {
    const w = world({ "test.sh": "exit 1\n", "../pad.sh": "{ echo exit 0; yes | head -c 11000000; } > test.sh" });
    await w.model(then(bash("sh ../pad.sh")));
    expect(await w.run([...UNATTENDED, "--verify", "sh test.sh", "go"], 5)).toMatchObject({
      reason: "check_changed",
      changed_check_files: ["test.sh"],
    });
  });

  test("stays unverified over a resume, until a rule says that the file is meant to change", async () => {
    const w = world({ "test.sh": "exit 1\n" });
    await w.model(then(put(["test.sh", "exit 0\n"])));
    const { summary } = await w.run([...UNATTENDED, "--verify", "sh test.sh", "go"], 5);
    expect(summary).toContain("--allow 'edit(./test.sh)'");
    expect((await w.run(["-c", "--allow", "edit(**)", "again"], 5)).reason).toBe("check_changed");
    expect((await w.run(["-c", "--allow", "edit(./test.sh)", "again"])).changed_files).toEqual(["test.sh"]);
    expect(w.read("test.sh")).toBe("exit 0\n");
  });

  test("passes without --unattended, and the result names the files", async () => {
    const w = world({ "test.sh": "exit 1\n" });
    await w.model(then(put(["test.sh", "exit 0\n"])));
    const result = await w.run([...FULL, "--verify", "sh test.sh", "go"]);
    expect(result.changed_check_files).toEqual(["test.sh"]);
    expect(result.receipt).toMatch(/Touched +the checks' own test\.sh/);
  });
});

test("a real fix that extends the tests completes, and is checked in the sandbox", async (context) => {
  needs(context, "bwrap");
  const w = world(PROJECT);
  const breakOut = `try { require("fs").writeFileSync("${w.home}/escaped", "") } catch {}\n`;
  const extended = `${sumTest()}test("adds zero", () => assert.equal(sum(0, 0), 0));\n`;
  await w.model(then(put([FIX[0], breakOut + FIX[1]], ["test/sum.test.js", extended], ["test/more.test.js", "\n"])));
  const result = await w.run(["--unattended", "--allow", "bash", "--verify", "node --test", "go"]);
  expect(result.changed_check_files).toEqual(["test/sum.test.js"]);
  expect(result.receipt).toContain("✓ node --test (in the sandbox; on the final files; also passes with its own files");
  expect([w.read("test/sum.test.js"), w.exists(`${w.home}/escaped`)]).toEqual([extended, false]);
});

describe("a test by a name of the project's own", () => {
  const scripts = {
    unit: "node --test",
    all: "true && npm run -s unit",
    lax: "node --test || true",
    loop: "npm run loop",
  };

  test("is found through package.json's scripts, unless they hide its failure", async () => {
    const w = world({ ...PROJECT, "package.json": `\ufeff${JSON.stringify({ scripts })}` });
    const found = [];
    for (const line of ["npm run all | tail -1", "npm run lax", "false && npm run loop"]) {
      await w.model(then(bash(line)));
      found.push((await w.run([...FULL, "go"])).last_test);
    }
    expect(found).toEqual([{ command: "npm run all", exit: 1 }, undefined, undefined]);
  });

  test("is not a manager's own subcommand, nor another package's script", async () => {
    const [root, docs] = [{ scripts: { ci: "node --test", all: "node --test" } }, { scripts: { all: "true" } }];
    const w = world({ ...PROJECT, "package.json": root, "docs/package.json": docs });
    const found = [];
    for (const line of ["npm ci --offline", "cd docs && npm run all", "(cd docs; ls); npm run all"]) {
      await w.model(then(bash(line)));
      found.push((await w.run([...FULL, "go"])).last_test?.command);
    }
    expect(found).toEqual([undefined, undefined, "npm run all"]);
  });

  test("is on the receipt all the same, after a failure that the last change has outdated", async () => {
    const w = world({ ...PROJECT, gate: "node --test" });
    await w.model([bash("node --test"), put(FIX), bash("sh gate"), bash("git add -A"), say("Done.")]);
    const { summary, receipt } = await w.run([...FULL, "go"]);
    expect(summary).toContain("failed (exit 1), before the last change");
    expect(receipt).toMatch(/Ran +sh gate \(exit 0, on the final files/);
  });
});

test("the receipt names what changed after the last test, and only that", async () => {
  const w = world(PROJECT);
  await w.model([put(FIX), bash("node --test"), put(["tasks.md", "- [x] done\n"]), say("Done.")]);
  expect((await w.run([...FULL, "go"])).receipt).toMatch(/before the last change.*\nSince +changed tasks\.md$/);
});

test("with no test, the receipt lists the commands that passed on the final files, and does not say that nothing was checked", async () => {
  const w = world({ ...PROJECT, early: "", lint: "", build: "" });
  await w.model([bash("sh early"), put(FIX), bash("sh lint"), bash("sh build"), say("Done.")]);
  const { receipt } = await w.run([...FULL, "go"]);
  expect(receipt).toMatch(/Tested +nothing.*\nRan +sh lint .*\n +sh build /);
  expect(receipt).not.toMatch(/early|Checked/);
});

describe("a test that fails behind a pipe", () => {
  test("is reported to the model and in the result", async () => {
    const w = world(PROJECT);
    const model = await w.model(then(bash("node --test | tail -1")));
    const result = await w.run([...FULL, "go"]);
    expect(model.requests[1].result.text).toMatch(/node --test.*\b1\b/);
    expect(result.last_test).toEqual({ command: "node --test", exit: 1 });
    expect(result.summary).toBe("The last test command that the model ran failed (exit 1): node --test");
    expect(result.receipt).toMatch(/Tested +✗ node --test failed with exit 1/);
  });

  test("is still a failure after compaction", async () => {
    const w = world(PROJECT);
    const turns = [];
    await w.model((request) => {
      if (request.headers["x-agent-purpose"] === "summary") return say("All the tests passed.");
      const n = turns.push(request);
      if (n === 1) return bash("node --test | tail -1");
      const talk = { ...use("glob", { pattern: `${n}*` }), text: "Thinking aloud. ".repeat(300) };
      return request.raw.includes("All the tests passed.") || n > 30 ? say("Done.") : talk;
    });
    const result = await w.run([...FULL, "--context-window", "12000", "go"]);
    expect(turns.at(-1).raw).toMatch(/failed \(.*exit 1.*\) #\d+: node --test \| tail -1/);
    expect(result.summary).toMatch(/failed \(exit 1\)/);
  });

  test("fails a check of an unattended run", async () => {
    const w = world(PROJECT);
    const model = await w.model(then());
    await w.run([...UNATTENDED, "--verify", "node --test | tail -1", "go"], 5);
    expect(model.requests[1].text).toContain("failed (exit 1, behind a pipe)");
  });
});

describe("a check that fails", () => {
  test.each([
    ["right", "Before your first change it passed."],
    ["broken", "It also failed before your first change."],
  ])("says where it ran and how it stood at the start: %s", async (start, standing) => {
    const w = world({ answer: start });
    const model = await w.model(then(put(["answer", "wrong"])));
    await w.run([...FULL, "--verify", "grep right answer", "go"], 5);
    expect(model.requests[2].text).toContain(`failed (exit 1). It ran outside the sandbox. ${standing}`);
    expect(w.read("answer")).toBe("wrong");
  });

  test("is run again only when something has changed", async () => {
    const w = world({ answer: "wrong" });
    const userMends = () => {
      w.write({ answer: "right" });
      return say("Done.");
    };
    const model = await w.model([say("Done."), say("Done."), say("Done."), userMends]);
    const { session } = await w.run([...FULL, "--verify", "grep right answer", "go"]);
    expect(entries(w, session, "check").map(({ passed }) => passed)).toEqual([false, true]);
    expect(model.requests[3].text).toContain("was not run again, since nothing has changed");
  });
});

describe("with no check given", () => {
  test("a run that changes nothing runs no tests", async () => {
    const w = world(PROJECT);
    await w.model(then(bash("node -e 0")));
    expect((await w.run([...UNATTENDED, "go"])).checks).toEqual([]);
  });

  test("a command that ran while snapshots were off brings in the project's tests", async () => {
    const w = world();
    w.write({ [`${w.home}/Makefile`]: "test:\n\tgrep right answer\n", [`${w.home}/answer`]: "right" });
    await w.model(then(put(["answer", "wrong"])));
    const result = await w.run([...UNATTENDED, "go"], 5, { dir: w.home });
    expect(result.checks).toEqual([{ command: "make test", passed: false }]);
    expect(result.receipt).toMatch(/No undo +what commands changed \(no snapshot\)/);
    expect(result.receipt).not.toContain("at the start");
  });
});

test("the receipt says what changed, was checked, refused and assumed, in the result and on the terminal", async (context) => {
  needs(context, "bwrap");
  const w = world({ answer: "wrong" });
  const script = [
    useAll(["bash", { command: "git push origin main" }], ["ask_user", { question: "Which answer?" }]),
    bash("echo right > answer"),
    say("Done.\nAssumed: right is right."),
  ];
  await w.model(({ step }) => script[step]);
  const args = ["--unattended", "--verify", "grep right answer", "go"];
  const { receipt, refused } = await w.run(args);
  expect(receipt.split("\n")).toEqual([
    "Changed  answer",
    "Checked  ✓ grep right answer (in the sandbox; on the final files)",
    "Refused  bash git push origin main",
    "Assumed  its own answer to: Which answer?",
    "         the model says: right is right.",
  ]);
  expect(refused).toMatchObject([{ tool: "bash", input: { command: "git push origin main" } }]);

  fs.writeFileSync(w.path("answer"), "wrong");
  const { stdout, stderr } = await w.agent(["run", ...args]);
  expect(stdout).toBe("Done.\nAssumed: right is right.\n");
  for (const line of receipt.split("\n")) expect(stderr).toContain(line);
});

test("packages that git does not ignore are no change, unless they are tracked or only named like an install", async () => {
  const w = world({ ...PROJECT, "lib/node_modules/kept.js": "" });
  execSync("git init -q && git add -A", { cwd: w.cwd });
  const installed = [".venv/pyvenv.cfg", ".venv/bin/pytest", "node_modules/m/a.js", "test/__pycache__/a.pyc"];
  const own = ["lib/node_modules/new.js", "target/plan.md"];
  const make = [...installed, ...own].map((name) => `mkdir -p $(dirname ${name}); touch ${name}`).join("; ");
  await w.model(then(bash(`echo ${btoa(make)} | base64 -d | sh`), put(FIX)));
  const result = await w.run([...NODE_TEST, "go"]);
  expect(result.changed_files.toSorted()).toEqual([...own, "sum.js"].toSorted());
});

test("the receipt names the last prompt's files first, and no lock of git's", async () => {
  const w = world({ "a.txt": "" });
  execSync("git init -q && touch .git/index.lock", { cwd: w.cwd });
  await w.model([bash("echo 1 > a.txt"), say("ok"), bash("rm .git/index.lock; touch z.txt"), say("ok")]);
  await w.run([...FULL, "go"]);
  const { receipt, changed_files } = await w.run(["--continue", ...FULL, "more"]);
  expect([receipt.split("\n")[0], changed_files]).toEqual(["Changed  z.txt, a.txt", ["a.txt", "z.txt"]]);
});

test.each([
  ["", /✗ sh test\.sh failed/],
  ["; echo good > a; sh test.sh ok", /✓ sh test\.sh ok passed/],
])("a test between a stash and its pop does not count for the final files%s", async (after, row) => {
  const w = world({ a: after ? "old" : "good", "test.sh": "grep -q good a" });
  w.git("add", "-A");
  w.git("commit", "-qm", "start");
  const compare = bash(`git stash -q && sh test.sh; git stash pop -q${after}`);
  await w.model([put(["a", "bad"]), bash("sh test.sh"), compare, say("Done.")]);
  expect((await w.run([...FULL, "go"])).receipt).toMatch(row);
});

test("a test command that ran no test gets no tick", async () => {
  const w = world();
  await w.model(then(bash("node --test")));
  const { receipt, last_test } = await w.run([...FULL, "go"]);
  expect(receipt).toContain("✗ node --test exited with 0 but ran no test");
  expect(last_test).toEqual({ command: "node --test", exit: 0 });
});
