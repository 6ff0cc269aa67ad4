import { expect, test } from "vitest";
import { embed } from "../support/embedded.ts";
import { bash, deferred, say, useAll } from "../support/model.ts";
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
