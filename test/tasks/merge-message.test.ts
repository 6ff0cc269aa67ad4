import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, say } from "../support/model.ts";
import { finished, repository, userState } from "./support.ts";

const lastMessage = (w) => w.git("log", "-1", "--format=%B").trim();

function hook(w, name, script, folder = ".git/hooks") {
  w.write({ [`${folder}/${name}`]: `#!/bin/sh\n${script}\n` });
  fs.chmodSync(w.path(`${folder}/${name}`), 0o755);
}

test("a task is shown the log's style, and its commit's message is the merge's", async () => {
  const w = repository();
  w.git("commit", "-q", "--allow-empty", "-m", "fix(cart): refuse a zero total");
  const commit = "echo a > a.txt && git add a.txt && git commit -qs --no-gpg-sign -m 'feat: add a'; touch b.txt";
  const { id, model } = await finished(w, "--verify", "true", `add a\n$ ${commit}`);
  expect(model.requests).toHaveLength(2);
  expect(JSON.stringify(model.requests[0].body.system)).toMatch(/asked to commit.*fix\(cart\): refuse a zero total/);
  await w.task(["merge", id]);
  expect(w.exists("b.txt")).toBe(true);
  expect(lastMessage(w)).toBe("feat: add a\n\nSigned-off-by: test <test@example.com>\nChecked: true");

  await w.run(["--unattended", "hello"]);
  expect(JSON.stringify(model.requests[2].body.system)).not.toContain("asked to commit");
});

test("a task's review is not asked to commit", async () => {
  const w = repository();
  const model = await w.model([bash("echo a > a.txt"), say("Done."), say('{"findings":[]}')]);
  await w.begin("--review", "add a");
  await w.task(["wait"]);
  expect(JSON.stringify(model.requests[2].body.system)).not.toContain("asked to commit");
});

test("neither a commit that resolves a conflict nor one that is merged already gives the message", async () => {
  const w = repository();
  const commit = (text, message) => bash(`echo ${text} > a.txt && git add -A && git commit -qm '${message}'`);
  await w.model([
    ...[commit("one", "feat: one"), say("One.")],
    ...[bash("echo two > a.txt"), say("Two.")],
    ...[commit("both", "chore: resolve"), say("Resolved.")],
  ]);
  const { id } = await w.begin("one");
  await w.task(["wait"]);
  await w.task(["merge", id]);
  await w.task(["send", id, "make it two"]);
  await w.task(["wait"]);
  w.commit({ "a.txt": "mine\n" });
  await w.task(["merge", id], 1);
  await w.task(["send", id]);
  await w.task(["wait"]);
  await w.task(["merge", id]);
  expect(lastMessage(w)).toBe("Make it two\n\nTwo.");
});

test("-m is the whole message, and is kept until a merge has used it", async () => {
  const w = repository();
  const { id } = await finished(w, "--verify", "true", "$ echo a > a.txt");
  expect(await w.misuse(["task", "merge", id, "-m", " "])).toContain("must not be empty");
  w.write({ "a.txt": "in the way" });
  await w.task(["merge", id, "-m", "feat: add a", "-m", "#1 asked for it."], 1);
  fs.rmSync(w.path("a.txt"));
  await w.task(["merge", id]);
  expect(lastMessage(w)).toBe("feat: add a\n\n#1 asked for it.");
  await w.task(["send", id, "add b\n$ echo b > b.txt"]);
  await w.task(["wait"]);
  await w.task(["merge", id]);
  expect(lastMessage(w)).toMatch(/^Add b/);
});

test("a commit-msg hook may refuse a message or add to it", async () => {
  const w = repository();
  const { id } = await finished(w, "$ echo a > a.txt");
  hook(w, "commit-msg", `grep -q ^feat: "$1" || { echo no type; exit 1; }; printf '\\nChange-Id: I1\\n' >> "$1"`);
  const before = userState(w);
  const refusal = { status: "unverified", hook: "commit-msg", message: expect.stringMatching(/no type.* -m /s) };
  expect(await w.task(["merge", id, "--hooks"], 5)).toMatchObject(refusal);
  expect(userState(w)).toEqual(before);
  expect(await w.task(["list"])).toMatchObject([{ status: "completed", activity: "", changed_files: ["a.txt"] }]);
  await w.task(["merge", id, "--hooks", "-m", "feat: add a"]);
  expect(lastMessage(w)).toBe("feat: add a\n\nChange-Id: I1");
});

test("a pre-commit hook sees the staged change, its refusal goes to the task, and without --hooks it does not run", async () => {
  const w = repository();
  const { id, model } = await finished(w, "$ echo a > a.txt");
  w.commit({ "theirs.txt": "t\n" });
  hook(w, "pre-commit", 'echo "on $(git branch --show-current): $(git diff --cached --name-only)."; exit 1');
  expect(await w.task(["merge", id, "--hooks"], 5)).toMatchObject({ hook: "pre-commit" });
  await w.task(["send", id]);
  await w.task(["wait"]);
  expect(model.requests.at(-1).text).toContain("on main: a.txt.");
  await w.task(["merge", id]);
  expect(w.read("a.txt")).toBe("a\n");
});

test("an untracked hook may stash and format with installed tools, and the checks see its changes", async () => {
  const w = repository({ ".gitignore": "node_modules/\n.husky/_\n" });
  w.write({ "node_modules/format": "tr a-z A-Z < a.txt > b && mv b a.txt" });
  const { id, worktree } = await finished(w, "--verify", "grep -qi a a.txt", "$ echo a > a.txt");
  const script = "set -e; git stash store $(git stash create); sh node_modules/format; git add -A";
  hook(w, "pre-commit", script, ".husky/_");
  w.git("config", "core.hooksPath", ".husky/_");
  expect((await w.task(["merge", id, "--hooks"])).message).toContain("The pre-commit hook changed a.txt.");
  expect([w.read("a.txt"), w.read(`${worktree}/a.txt`), w.git("stash", "list")]).toEqual(["A\n", "A\n", ""]);
  expect(w.git("show", "--name-only", "--format=")).toBe("a.txt\n");
  await w.task(["drop", id]);
});

test("the hook is the user's own, and what it runs of the task's stays in the sandbox", async () => {
  const w = repository();
  hook(w, "pre-commit", "sh lint.sh; echo the original; exit 1", "hooks");
  w.commit();
  const { id } = await finished(w, `$ echo 'touch ${w.cwd}/escaped' > lint.sh`);
  w.git("config", "core.hooksPath", "hooks");
  expect((await w.task(["merge", id, "--hooks"], 5)).message).toContain("the original");
  expect(w.exists("escaped")).toBe(false);
});
