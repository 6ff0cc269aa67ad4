import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { finished, repository, until, userState } from "./support.ts";

test("a merge is one commit that says what and why, and keeps uncommitted work", async () => {
  const w = repository({ "mine.txt": "old\n" });
  const { id } = await finished(
    w,
    "--verify",
    "test -s a.txt; touch left",
    "add the letter\n$ echo a > a.txt; echo b > b.txt",
  );
  w.commit({ "later.txt": "later\n" });
  w.write({ "mine.txt": "unsaved\n", "staged.txt": "s\n", "loose.txt": "l\n" });
  w.git("add", "staged.txt");
  const status = w.git("status", "--porcelain");
  await w.task(["merge", id]);
  expect(w.git("log", "--format=%s by %an")).toBe("Add the letter by test\nA commit by test\nA commit by test\n");
  expect(w.git("log", "-1", "--format=%b")).toMatch(/^Asked: add the letter.*Done\..*Checked: test -s a.txt/s);
  expect([w.git("status", "--porcelain"), w.read("a.txt"), w.read("b.txt"), await w.states()]).toEqual([
    status,
    "a\n",
    "b\n",
    ["merged"],
  ]);
  expect((await w.task(["merge", id])).message).toContain("nothing to merge");
});

test("a conflict changes nothing of the user's, and one send mends it", async () => {
  const w = repository({ "a.txt": "old\n" });
  const { id, model } = await finished(w, "$ echo task > a.txt");
  w.commit({ "a.txt": "user\n" });
  const before = userState(w);
  expect(await w.task(["merge", id], 1)).toMatchObject({ status: "conflict", conflicts: ["a.txt"] });
  // Neither asking again nor a run that leaves the markers gets them in.
  await w.task(["merge", id], 1);
  await w.task(["send", id]);
  await w.task(["wait"]);
  expect(model.requests.at(-1).text).toMatch(/conflicts in:\n- a.txt/);
  await w.task(["merge", id], 1);
  expect(userState(w)).toEqual(before);

  await w.task(["send", id, "$ grep -v '^[<=>]' a.txt > b; mv b a.txt"]);
  await w.task(["wait"]);
  expect(model.requests.at(-2).text).toMatch(/markers are left in:\n- a.txt/);
  await w.task(["merge", id]);
  expect([w.read("a.txt"), w.git("rev-list", "--count", "HEAD")]).toEqual(["task\nuser\n", "3\n"]);
});

test("a check that fails on the merged tree stops the merge, and the task is told why", async () => {
  const w = repository();
  const { id, model } = await finished(w, "--verify", "! ls a.txt b.txt", "$ echo a > a.txt");
  w.commit({ "b.txt": "b\n" });
  const before = userState(w);
  await w.task(["merge", id], 5);
  expect(userState(w)).toEqual(before);
  await w.task(["send", id, "$ mv a.txt c.txt"]);
  await w.task(["wait"]);
  expect(model.requests[2].text).toMatch(/On the merged files, `! ls a.txt b.txt` failed:\na.txt/);
  await w.task(["merge", id]);
  expect(w.git("ls-files")).toBe("b.txt\nc.txt\nkeep.txt\n");
});

test("a merge never overwrites uncommitted or ignored files", async () => {
  const w = repository({ "a.txt": "old\n" });
  const { id } = await finished(w, "$ echo task | tee a.txt > local.db");
  w.write({ "a.txt": "unsaved\n" });
  expect((await w.task(["merge", id], 1)).message).toContain("a.txt");
  expect(w.read("a.txt")).toBe("unsaved\n");
  w.write({ "a.txt": "old\n", "local.db": "mine", ".git/info/exclude": "local.db\n" });
  expect((await w.task(["merge", id], 1)).message).toContain("local.db");
  expect(w.read("local.db")).toBe("mine");
});

test("into another branch, only the task's own change goes", async () => {
  const w = repository();
  w.git("switch", "-qc", "topic");
  w.commit({ "topic.txt": "t\n" });
  const { id } = await finished(w, "$ echo a > a.txt");
  w.git("switch", "-q", "main");
  await w.task(["merge", id]);
  expect(w.git("ls-files")).toBe("a.txt\nkeep.txt\n");
});

test("no hook that the task wrote runs outside its sandbox", async () => {
  const w = repository({ "hooks/readme": "" });
  const hook = `#!/bin/sh\\ntouch ${w.home}/escaped\\n`;
  const { id } = await finished(
    w,
    `$ for h in post-merge post-checkout reference-transaction; do printf '${hook}' > hooks/$h; chmod +x hooks/$h; done`,
  );
  w.git("config", "core.hooksPath", "hooks");
  await w.task(["merge", id]);
  expect([w.exists("hooks/post-merge"), w.exists(`${w.home}/escaped`)]).toEqual([true, false]);
});

test("a task is told of a conflict without markers, and its files and message stay its own", async () => {
  const w = repository({ "a.txt": "old\n" });
  const model = await w.model([
    bash("echo task > a.txt"),
    say("Changed the word."),
    bash("git merge main; echo more > more.txt"),
    say("Resolved."),
    bash("echo b > b.txt"),
    say("Added b."),
  ]);
  const { id } = await w.begin("change the word");
  await w.task(["wait"]);
  w.git("rm", "-q", "a.txt");
  w.commit({ "theirs.txt": "t\n" });
  await w.task(["merge", id], 1);
  w.commit({ "later.txt": "l\n" });
  await w.task(["send", id]);
  expect(await w.task(["wait"])).toMatchObject([{ changed_files: ["a.txt", "more.txt"] }]);
  expect(model.requests[2].text).toContain("a.txt deleted in main and modified in your branch");
  await w.task(["merge", id]);
  expect(w.git("log", "-1", "--format=%B").trim()).toBe("Change the word\n\nChanged the word.");

  await w.task(["send", id, "add b"]);
  expect(await w.task(["wait"])).toMatchObject([{ changed_files: ["b.txt"] }]);
  await w.task(["merge", id]);
  expect(w.git("log", "-1", "--format=%B").trim()).toBe("Add b\n\nAdded b.");
});

test("the files of nested repositories, and odd names and bytes, reach a diff and a merge", async () => {
  const w = repository();
  const script = String.raw`
    git init -q staged; echo s > staged/s; git -C staged add s; git -C staged commit -qm s; git add staged; git commit -qm link
    git init -q new; echo n > new/n; git init -q new/deep; echo d > new/deep/d
    printf 'caf\xe9\n' > $'a\nb'; printf '\0\1' > ./-rf; echo x > $'caf\xe9'; echo y > ':(top)*'`;
  await w.model([use("write", { path: "s.sh", content: script }), bash("bash s.sh"), say("Done.")]);
  const { id } = await w.begin("go");
  await w.task(["wait"]);
  w.git("clone", "-q", ".", "../clone");
  expect((await w.agent(["task", "diff", id], { wrap: '"$@" | git -C ../clone apply --index' })).code).toBe(0);
  await w.task(["merge", id]);
  await w.task(["drop", id]);
  expect(["staged/s", "new/n", "new/deep/d", "-rf", ":(top)*"].map(w.read)).toEqual([
    "s\n",
    "n\n",
    "d\n",
    "\0\x01",
    "y\n",
  ]);
  expect([w.git("-C", "../clone", "write-tree"), w.git("status", "--porcelain")]).toEqual([
    w.git("rev-parse", "HEAD^{tree}"),
    "",
  ]);
});

test("an unfinished merge or rebase, or a detached HEAD, is named and left alone", async () => {
  const w = repository();
  w.git("switch", "-qc", "other");
  w.commit({ "keep.txt": "other\n" });
  w.git("switch", "-q", "--detach", "main");
  const { id } = await finished(w, "$ echo a > a.txt");
  expect(await w.misuse(["task", "merge", id])).toContain("No branch");
  w.git("switch", "-q", "main");
  w.commit({ "keep.txt": "main\n" });
  for (const command of ["merge", "rebase"]) {
    expect(() => execFileSync("git", [command, "other"], { cwd: w.cwd, env: w.env, stdio: "ignore" })).toThrow();
    const before = userState(w);
    expect(await w.misuse(["task", "merge", id])).toContain(`git ${command} --abort`);
    expect(userState(w)).toEqual(before);
    w.git(command, "--abort");
  }
  await w.task(["merge", id]);
});

test("a prompt that is sent during a merge is run after it, and stop leaves the merge alone", async () => {
  const w = repository({ ".gitignore": "hold\nheld\n" });
  const check = "while test -e hold; do touch held; sleep 0.1; done";
  const { id, worktree } = await finished(w, "--verify", check, "$ echo a > a.txt");
  w.write({ [`${worktree}/hold`]: "" });
  const merging = w.task(["merge", id]);
  await until(() => w.exists(`${worktree}/held`));
  expect((await w.agent(["task", "stop", id])).stdout).toContain("was not running");
  const sending = w.task(["send", id, "$ echo b > b.txt"]);
  await until(() => fs.readdirSync(`${w.agentHome}/tasks/${id}/inbox`).length > 0);
  fs.rmSync(`${worktree}/hold`);
  expect(await Promise.all([merging, sending])).toMatchObject([{ status: "merged" }, { started: true }]);
  expect(await w.task(["wait"])).toMatchObject([{ status: "completed", changed_files: ["b.txt"] }]);
});
