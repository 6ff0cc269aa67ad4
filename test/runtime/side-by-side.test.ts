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

test("a sub-agent's test holds up no edit, does not vouch for it, and undo takes back both", async () => {
  const { w, result, told } = await editDuringTest("true", "echo more >> a.txt; echo ok > report.txt");
  expect(told.text).toContain("Another agent changed files while this ran");
  expect(result.receipt).toMatch(/npm test passed before the last change/);
  expect((await w.json(["undo", result.session])).skipped).toEqual([]);
  expect([w.read("a.txt"), w.exists("report.txt")]).toEqual(["first\n", false]);
});

test("a version that such a test replaced before the edit is said to be beyond undo", async () => {
  const { result } = await editDuringTest("echo early >> a.txt", "true");
  expect(result.receipt).toMatch(/No undo +a\.txt/);
});
