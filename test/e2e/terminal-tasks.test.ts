import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { say, use } from "../support/model.ts";
import { ctrl, KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { repository } from "../tasks/support.ts";

const write = (path, content = "text\n") => use("write", { path, content });

/** Hands off a prompt, and gives the task's id. */
async function handOff(w, t, prompt) {
  await turn(t, `/task ${prompt}`, /Task \w{12} starts/);
  const [id] = t.text().match(/(?<=Task )\w{12}/);
  onTestFinished(() => void (w.holder(id) && process.kill(w.holder(id), "SIGKILL")));
  return id;
}

function gate() {
  let open = () => {};
  const hold = new Promise((resolve) => {
    open = resolve;
  });
  return { hold, open };
}

test("a task is handed off, counted, steered, announced, read, merged and dropped", async () => {
  const [w, { hold, open }] = [repository(), gate()];
  const model = await w.model([write("a.txt", "from-the-task\n"), { ...write("b.txt"), hold }, say("Both written.")]);
  const t = await openAgent(w, ["--verify", "test -f a.txt", "--mode", "plan"]);
  await turn(t, "/effort low", "Effort: low");
  await handOff(w, t, "write the files");
  await t.shows("1 task running");
  await t.submit("/tasks");
  await t.answer(/write the files +running · thinking · 1 file/, KEYS.enter);
  await t.answer("✓ write a.txt", "and be brief");
  await t.answer("❯ and be brief", KEYS.enter);
  await t.answer("sent: and be brief", "");
  expect(t.output()).not.toContain("\x07");
  open();
  await t.shows(/Task completed: write the files.*Both written\./s);
  expect(t.output()).toContain("\x07");
  expect([model.requests[2].text.includes("and be brief"), model.requests[0].body.output_config.effort]).toEqual([
    true,
    "low",
  ]);
  t.press(KEYS.escape);
  await t.answer("completed · 2 files · ✓", "d");
  await t.answer("from-the-task", "m");
  await t.answer(/Commit message.*Both written.*❯ Write the files/s, KEYS.enter);
  await t.shows(/Merged into main.*test -f\s+a\.txt/s);
  expect([w.read("a.txt"), w.git("status", "--porcelain")]).toEqual(["from-the-task\n", ""]);
  await t.idle();
  expect(t.screen()).not.toMatch(/1 task/);
  await t.submit("/tasks");
  await t.answer(/write the files +merged/, "x");
  await t.shows("Dropped: write the files");
  expect(await w.states()).toEqual([]);
  expect(t.text().match(/Task completed/g)).toHaveLength(1);
}, 180_000);

test("a conflict leaves the branch alone, and one choice sends the task back", async () => {
  const w = repository();
  const read = use("read", { path: "a.txt" });
  const model = await w.model([
    write("a.txt", "theirs\n"),
    say("One."),
    read,
    write("a.txt", "both\n"),
    say("Mended."),
  ]);
  const t = await openAgent(w, [], { columns: 50 });
  await handOff(w, t, "write a");
  await t.shows("1 task done");
  w.commit({ "a.txt": "mine\n" });
  await t.submit("/tasks");
  await t.answer("m merge", "m");
  await t.answer("Commit message", KEYS.enter);
  await t.answer(/conflicts with main.*Send it back\?/s, KEYS.down + KEYS.enter);
  expect(w.read("a.txt")).toBe("mine\n");
  await t.shows(/Task completed.*Task completed/s);
  expect(model.requests[2].text).toContain("conflicts in");
  await t.submit("/tasks");
  await t.answer("m merge", "m");
  await t.answer("Commit message", KEYS.enter);
  await t.shows("Merged into main");
  expect(w.read("a.txt")).toBe("both\n");
}, 180_000);

test("a message that a hook refuses is changed in the field, or in the user's editor", async () => {
  const w = repository();
  fs.writeFileSync(w.path(".git/hooks/commit-msg"), '#!/bin/sh\ngrep -q ^feat: "$1"', { mode: 0o755 });
  w.env.EDITOR = "sed -i s/^fix/feat/";
  await w.model([write("a.txt"), say("Written.")]);
  const t = await openAgent(w);
  await handOff(w, t, "write a");
  await t.shows("1 task done");
  await t.submit("/tasks");
  await t.answer("m merge", "m");
  await t.answer("❯ Write a", KEYS.enter);
  await t.answer("Try another message?", KEYS.down + KEYS.enter);
  await t.answer("❯ Write a", `${ctrl("u")}fix: add a`);
  await t.answer("❯ fix: add a", ctrl("g"));
  await t.answer("❯ feat: add a", KEYS.enter);
  await t.shows("Merged into main");
  expect(w.git("log", "-1", "--format=%B").trim()).toBe("feat: add a\n\nWritten.");
}, 180_000);

test("a task's title takes the room that the terminal has", async () => {
  const w = repository();
  const prompt = "write the file that holds the letter, and then say in a few words what is in it";
  await w.model([write("a.txt"), say("Written.")]);
  const t = await openAgent(w, [], { columns: 140 });
  await handOff(w, t, prompt);
  await t.shows(`Task completed: ${prompt} · see /tasks`);
  await t.submit("/tasks");
  await t.shows(`${prompt}  completed · 1 file`);
}, 180_000);

test("a killed task is announced, and dropping its work asks first", async () => {
  const w = repository();
  const model = await w.model([write("a.txt"), { ...say("Never ends."), breaks: "stall" }]);
  const t = await openAgent(w);
  await turn(t, "/tasks", "There are no tasks");
  const id = await handOff(w, t, "write a");
  await t.waitFor(() => model.requests.length === 2);
  process.kill(w.holder(id), "SIGKILL");
  await t.shows(/Task crashed.*1 task stopped/s);
  await t.submit("/tasks");
  await t.answer("x drop", "x");
  await t.answer("Drop this task?", KEYS.enter);
  expect(await w.states()).toEqual(["crashed"]);
  await t.answer("x drop", "x");
  await t.answer("Drop this task?", KEYS.down + KEYS.enter);
  await t.shows("Dropped");
  expect(await w.states()).toEqual([]);
}, 180_000);

test("agent --worktree works apart from the checkout, and leaves no worktree that was not used", async () => {
  const w = repository();
  await w.model([write("a.txt"), say("Written.")]);
  const unused = await openAgent(w, ["--worktree"]);
  unused.press(ctrl("d"));
  await unused.shows("so it was removed");
  const t = startAgent(w, ["--worktree", "write a"]);
  await t.answer("Allow write?", "y");
  await t.shows("Written.");
  await t.idle();
  t.press(ctrl("d"));
  await t.exited;
  expect([w.exists("a.txt"), await w.states()]).toEqual([false, ["completed"]]);
  await w.task(["merge", t.text().match(/agent task merge (\w+)/)[1]]);
  expect(fs.existsSync(w.path("a.txt"))).toBe(true);
}, 180_000);

test("in a worktree a slash command has its allowed-tools, and the merge keeps the commits' messages", async () => {
  const w = repository({ ".claude/commands/save.md": "---\nallowed-tools: Bash\n---\nCommit." });
  await w.json(["trust"]);
  const commit = (name) =>
    use("bash", { command: `touch ${name} && git add -A && git commit -qm "feat: add ${name}"` });
  await w.model([commit("a"), commit("b"), say("Saved.")]);
  const t = await openAgent(w, ["--worktree"]);
  await turn(t, "/save", "Saved.");
  t.press(ctrl("d"));
  await t.exited;
  await w.task(["merge", t.text().match(/agent task merge (\w+)/)[1]]);
  expect(w.git("log", "-1", "--format=%B").trim()).toBe("feat: add a\n\nfeat: add b");
}, 180_000);

test("agent --worktree asks for trust without first warning of it, and says if the set-up was missed", async () => {
  const w = repository({ ".agent/config.json": { allow: ["bash(curl *)"], worktree: { setup: "true" } } });
  await w.model([]);
  const t = startAgent(w, ["--worktree"]);
  await t.shows("Trust this project's settings?");
  expect(t.text()).toContain('"worktree" setting needs trust');
  expect(t.text()).not.toContain("are ignored");
}, 180_000);

test("/review prints findings as path:line, and puts them in a prompt", async () => {
  const w = repository();
  const finding = { path: "keep.txt", line: 1, severity: "high", title: "It is lost", detail: "Nothing keeps it." };
  const model = await w.model([say(JSON.stringify({ findings: [finding] })), say("Mended.")]);
  const t = await openAgent(w);
  await turn(t, "/review", "There is no change to review.");
  await turn(t, "/review nowhere", /✗.*nowhere/);
  w.write({ "keep.txt": "lose\n" });
  await t.submit("/review");
  await t.answer(/keep\.txt:1 high It is lost.*1 finding.*mend these\?/s, "y");
  await t.answer("❯ A review found", KEYS.enter);
  await t.shows("Mended.");
  expect(model.requests[1].text).toContain("- keep.txt:1 It is lost. Nothing keeps it.");
});

test("findings that are not put in a draft still reach the model, so that the user can pick among them", async () => {
  const w = repository();
  w.write({ "keep.txt": "lose\n" });
  const finding = { path: "keep.txt", line: 1, severity: "low", title: "It is lost", detail: "Nothing keeps it." };
  const model = await w.model([say(JSON.stringify({ findings: [finding] })), say("Mended.")]);
  const t = await openAgent(w);
  await t.submit("/review");
  await t.answer("mend these?", "n");
  await t.idle();
  await turn(t, "fix the first", "Mended.");
  expect(model.requests[1].text).toMatch(/keep\.txt:1 It is lost.*fix the first/s);
});

test("with nothing uncommitted, /review takes the branch's commits, and no Stop hook holds it up", async () => {
  const w = repository({
    ".claude/settings.json": { hooks: { Stop: [{ hooks: [{ type: "command", command: "exit 2" }] }] } },
  });
  w.git("switch", "-qc", "feature");
  w.commit({ "keep.txt": "committed\n" });
  const model = await w.model([say(JSON.stringify({ findings: [] }))]);
  await turn(await openAgent(w, ["--trust"]), "/review", /the commits since main.*Reviewed 1 file/s);
  expect(model.requests.map(({ raw }) => raw.includes("+committed"))).toEqual([true]);
});

test.each([
  ["/review", false, [true, true]],
  ["/review", true, [false, true]],
  ["/review main", true, [true, true]],
  ["/review uncommitted", false, [false, true]],
])("%s, with the commit pushed: %s, takes the commit and the edit: %j", async (typed, isPushed, taken) => {
  const w = repository();
  w.git("switch", "-qc", "feature");
  w.commit({ "keep.txt": "committed\n" });
  w.git("branch", "pushed");
  if (isPushed) w.git("branch", "-qu", "pushed");
  w.write({ "new.txt": "edited\n" });
  const model = await w.model([say(JSON.stringify({ findings: [] }))]);
  await turn(await openAgent(w), typed, "Reviewed");
  expect(["+committed", "+edited"].map((line) => model.requests[0].raw.includes(line))).toEqual(taken);
});

test("a project's own /review stays its own", async () => {
  const w = repository({ ".claude/commands/review.md": "Review it our way." });
  const model = await w.model([say("Reviewed.")]);
  const t = await openAgent(w);
  await turn(t, "/review", "Reviewed.");
  expect(model.requests[0].text).toContain("Review it our way.");
  await turn(t, "/code-review", "There is no change to review");
});
