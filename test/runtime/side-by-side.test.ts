import { expect, test } from "vitest";
import { embed } from "../support/embedded.ts";
import { bash, deferred, say, use, useAll } from "../support/model.ts";
import { until } from "../support/scratch.ts";
import { world } from "../support/world.ts";

const NAMES = ["heron", "crane"];

/** Two reviewers with a shell. Neither gets its command until both have asked, so they must be running together. */
async function review(commandFor, tools = "tools: Read, Grep, Bash\n", input = { agent: "critic" }) {
  const w = world({ ".claude/agents/critic.md": `---\ndescription: Judges\n${tools}---\nBe harsh.` });
  const both = deferred();
  let waiting = 0;
  await w.model(async ({ headers, body, text }) => {
    const isFirst = body.messages.length === 1;
    if (headers["x-agent-purpose"] !== "delegate")
      return isFirst ? useAll(...NAMES.map((task) => ["delegate", { ...input, task }])) : say("Judged.");
    if (!isFirst) return say("Fine.");
    if (++waiting === 2) both.resolve();
    await both.promise;
    return bash(commandFor(NAMES.find((name) => text.includes(name))));
  });
  return w;
}

test.each([undefined, ""])("reviewers work side by side, and each change is that of its maker: %j", async (tools) => {
  const w = await review((name) => `mkdir busy && sleep 0.3 && echo > ${name}.txt && rmdir busy`, tools);
  const session = await embed(w, { mode: "full" });
  expect((await session.run("go")).changed_files.toSorted()).toEqual(["crane.txt", "heron.txt"]);
  const reports = session.all("outcome").map(({ text }) => /It changed: (.*)/.exec(text)?.[1]);
  expect(reports.toSorted()).toEqual(["crane.txt", "heron.txt"]);
});

test.each([false, true])(
  "Claude Code's general-purpose agents work side by side, background: %s",
  async (background) => {
    const w = await review((name) => `echo > ${name}.txt`, "", { agent: "general-purpose", background });
    expect((await w.run(["--mode", "full", "go"])).changed_files.toSorted()).toEqual(["crane.txt", "heron.txt"]);
  },
);

test("both commands wait for one approval, and run once after it", async () => {
  const w = await review((name) => `echo ${name} >> log.txt`);
  const { session, pending } = await w.run(["go"], 3);
  expect(pending).toHaveLength(2);
  expect((await w.json(["approve", session])).answer).toBe("Judged.");
  expect(w.read("log.txt").split("\n").toSorted()).toEqual(["", "crane", "heron"]);
});

test("a sub-agent's test after its edit counts as a run on that edit", async () => {
  const w = world({ "package.json": { scripts: { test: "true" } } });
  const steps = [useAll(["delegate", { agent: "work", task: "t" }]), bash("echo > a"), bash("npm test"), say("Done.")];
  await w.model([...steps, say("Done.")]);
  expect((await w.run(["--mode", "full", "go"])).summary).toBe("");
});

/** The model edits a.txt while a sub-agent's `npm test` runs, which does `before` and `after` around that. */
async function editDuringTest(before, after) {
  const wait = "touch ../begun; until grep -q edited a.txt; do sleep 0.05; done";
  const w = world({ "a.txt": "first\n", "package.json": { scripts: { test: `${before}; ${wait}; ${after}` } } });
  const start = use("delegate", { task: "test", agent: "general-purpose", background: true });
  const model = await w.model(async ({ headers, step }) => {
    if (headers["x-agent-purpose"] === "delegate") return [bash("npm test")][step] ?? say("It passes.");
    if (step === 1) await until(() => w.exists("../begun"));
    return [start, bash("echo edited >> a.txt")][step] ?? say("Done.");
  });
  const result = await w.run(["--mode", "full", "go"]);
  return {
    w,
    result,
    told: model.requests.findLast(({ headers }) => headers["x-agent-purpose"] === "delegate").result,
  };
}

test.each([0, 1])(
  "a sub-agent's test holds up no edit, does not vouch for it, and undo takes back both (%i s on)",
  async (seconds) => {
    const { w, result, told } = await editDuringTest(
      "true",
      `sleep ${seconds}; echo more >> a.txt; echo ok > report.txt`,
    );
    expect(told.text).toContain("Another agent changed files while this ran");
    expect(result.receipt).toMatch(/npm test passed before the last change/);
    expect((await w.json(["undo", result.session])).skipped).toEqual([]);
    expect([w.read("a.txt"), w.exists("report.txt")]).toEqual(["first\n", false]);
  },
);

test("a version that such a test replaced before the edit is said to be beyond undo", async () => {
  const { result } = await editDuringTest("echo early >> a.txt", "true");
  expect(result.receipt).toMatch(/No undo +a\.txt/);
});

test("a writer that a journal without isClaudes left in the background goes on at a resume", async () => {
  const w = world();
  let isResumed = false;
  const start = use("delegate", { task: "look", agent: "general-purpose", background: true });
  const model = await w.model(({ headers, step }) => {
    if (headers["x-agent-purpose"] !== "delegate") return step === 0 ? start : say("Done.");
    return isResumed ? say("In the pond.") : { ...say("Half"), breaks: "stall" };
  });
  const { child, done } = w.start(["run", "--mode", "full", "go"]);
  await until(() => model.requests.length === 3);
  child.kill("SIGINT");
  await done;
  const file = w.journalFile(w.sessionIds()[0]);
  expect(w.read(file)).toContain(',"isClaudes":true');
  w.write({ [file]: w.read(file).replace(',"isClaudes":true', "") });
  isResumed = true;
  await w.run(["-c"]);
  expect(model.requests.at(-1).raw).toContain("In the pond.");
});

test("a crash while a sub-agent's test overlaps an edit repeats neither, and undo takes the edit back", async () => {
  const script = "echo run >> ../begun; while [ -e ../begun ] && [ ! -e ../over ]; do sleep 0.05; done";
  const w = world({ "a.txt": "first\n", "package.json": { scripts: { test: script } } });
  const start = use("delegate", { task: "test", agent: "general-purpose", background: true });
  const model = await w.model(async ({ headers, step }) => {
    if (headers["x-agent-purpose"] === "delegate") return [bash("npm test")][step] ?? say("Unknown.");
    if (step === 1) await until(() => w.exists("../begun"));
    return [start, bash("echo edited >> a.txt")][step] ?? say("Done.");
  });
  const { child, done } = w.start(["run", "--mode", "full", "go"]);
  await until(() => model.requests.some(({ step }) => step === 2));
  child.kill("SIGKILL");
  w.write({ "../over": "" });
  await done;
  const { session } = await w.run(["-c"]);
  expect([w.read("../begun"), w.read("a.txt")]).toEqual(["run\n", "first\nedited\n"]);
  expect((await w.json(["undo", session])).skipped).toEqual([]);
  expect(w.read("a.txt")).toBe("first\n");
});

test("undo after a crash knows what a sub-agent in the background was changing", async () => {
  const w = world({ "a.txt": "first\n" });
  const command = "echo half >> a.txt; until [ -e ../over ] || [ ! -e a.txt ]; do sleep 0.05; done";
  const start = use("delegate", { task: "edit", agent: "general-purpose", background: true });
  await w.model(({ headers, step }) =>
    headers["x-agent-purpose"] === "delegate" ? bash(command) : ([start][step] ?? say("Waiting.")),
  );
  const { child, done } = w.start(["run", "--mode", "full", "go"]);
  await until(() => w.read("a.txt").includes("half"));
  child.kill("SIGKILL");
  w.write({ "../over": "" });
  await done;
  await w.json(["undo", w.sessionIds()[0]]);
  expect(w.read("a.txt")).toBe("first\n");
});

test.each([
  ["stays on the receipt beside another's that passed", say("Done."), true],
  ["gives way to the model's own", bash("sh test.sh 0 all"), false],
])("a sub-agent's failed test %s", async (_name, next, isListed) => {
  const w = world({ "test.sh": "exit $1" });
  const start = (task) => use("delegate", { task, agent: "general-purpose" });
  await w.model(({ headers, step, raw }) => {
    if (headers["x-agent-purpose"] !== "delegate") return [start("heron"), start("crane"), next][step] ?? say("Done.");
    return [bash(`sh test.sh ${raw.includes("heron") ? 1 : 0}`)][step] ?? say("Ran.");
  });
  const { receipt } = await w.run(["--mode", "full", "go"]);
  expect(receipt).toMatch(/✓ sh test\.sh 0/);
  expect(receipt.includes("✗ sh test.sh 1 failed with exit 1 earlier, as a sub-agent ran it")).toBe(isListed);
});
