import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { committed } from "../support/committed.ts";
import { bash, say, use } from "../support/model.ts";
import { needs, writeTree } from "../support/scratch.ts";
import { KEYS, openAgent, turn } from "../support/terminal.ts";
import { world } from "../support/world.ts";

/** The branch `side`, with a commit from well before the agent starts. */
function addOldBranch(w, files) {
  w.git("switch", "-qc", "side");
  w.write(files);
  execFileSync("git", ["commit", "-qam", "side"], {
    cwd: w.cwd,
    env: { ...w.env, GIT_COMMITTER_DATE: "2020-01-01T00:00" },
  });
  w.git("switch", "-q", "main");
}

test("one always lets a line that commits and pushes leave the sandbox, now and later", async (context) => {
  const w = committed(context);
  w.git("init", "-q", "--bare", "../remote.git");
  w.git("remote", "add", "origin", "../remote.git");
  const ship = (name) => bash(`git add -A && git commit -q --allow-empty -m ${name} && git push -q origin HEAD`);
  await w.model([ship("one"), ship("two"), say("Shipped.")]);
  const t = await openAgent(w, ["--mode", "edit", "--allow", "bash(git add *)", "--allow", "bash(git commit *)"]);
  await t.submit("go");
  await t.answer("It will run outside the sandbox", "a");
  await t.shows("Shipped.");
  expect(w.git("-C", "../remote.git", "log", "--format=%s", "main")).toBe("two\none\nstart\n");
});

test("a stash that has to change a settings file asks first, and so does its way back", async (context) => {
  const w = committed(context, { ".claude/settings.json": "{}" });
  w.write({ ".claude/settings.json": "{ }", "a.txt": "edited" });
  const model = await w.model([bash("git stash -q && cat a.txt"), bash("git stash pop -q"), say("Back.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 160 });
  await t.submit("go");
  await t.answer(/changes \.claude\/settings\.json, which is read-only.*git stash -q/s, "y");
  await t.answer(/Allow bash.*git stash pop/s, "y");
  await t.shows("Back.");
  expect([model.requests[1].result.text, w.read("a.txt"), w.git("stash", "list")]).toEqual(["a", "edited", ""]);
});

test("a signed commit asks to leave the sandbox, and an unsigned one does not", async (context) => {
  needs(context, "ssh-keygen");
  const w = committed(context);
  writeTree(w.home, { ".ssh/config": "" });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", `${w.home}/.ssh/key`]);
  const settings = { "commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": `${w.home}/.ssh/key` };
  for (const setting of Object.entries(settings)) w.git("config", ...setting);
  const commit = (flags) => bash(`git commit -q --allow-empty ${flags}`);
  await w.model([commit("--no-gpg-sign -m plain"), commit("-m signed"), say("Signed.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await t.submit("go");
  await t.answer(/signs a commit.*-m signed/s, "y");
  await t.shows("Signed.");
  expect(w.git("cat-file", "commit", "HEAD")).toContain("SSH SIGNATURE");
});

test("one answer covers the reads of another repository, but not its secrets", async (context) => {
  const w = committed(context);
  writeTree(w.root, { "other/src/a.ts": "A", "other/b.ts": "B", "other/.env": "C" });
  w.git("init", "-q", "../other");
  await w.model(["src/a.ts", "b.ts", ".env"].map((name) => use("read", { path: `../other/${name}` })));
  const t = await openAgent(w);
  await t.submit("go");
  await t.answer("other/**)", "s");
  await t.shows(/✓ read \.\.\/other\/b\.ts.*critical/s);
});

test("/reload starts a job again once the user agrees, and /copy offers an answer's code", async () => {
  const w = world({ log: "" });
  const answer = say("Run:\n\n1. This\n   ```sh\n   make one\n     two\n   ```");
  const model = await w.model([bash("echo x >> log; sleep 60", { background: true }), answer, say("Still up.")]);
  const t = await openAgent(w, ["--mode", "full"]);
  await turn(t, "go", "make one");
  await t.submit("/reload");
  await t.answer("start them again", "y");
  await t.shows("The settings were read again.");
  expect(w.read("log")).toBe("x\nx\n");
  await t.submit("/copy");
  await t.answer("The whole answer", KEYS.down + KEYS.enter);
  await t.shows("2 lines");
  if (process.platform !== "darwin") expect(t.output()).toContain(btoa("make one\n  two"));
  await turn(t, "and the job?", "Still up.");
  expect(model.requests[2].text).toContain("runs again already");
});

test("a line that commits after a switch to other settings asks first, and a lone switch does not", async (context) => {
  const w = committed(context, { ".claude/settings.json": "{}" });
  addOldBranch(w, { ".claude/settings.json": "{ }" });
  const line = "git checkout -qb other main && echo b > a.txt && git commit -qam other";
  await w.model([bash("git switch -q side"), bash(line), say("Split.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 160 });
  await t.submit("go");
  await t.answer(/changes \.claude\/settings\.json, which is read-only.*-qam other/s, "y");
  await t.shows("Split.");
  expect(w.git("diff", "--name-only", "main", "other")).toBe("a.txt\n");
});

test("a switch to another version of a hook's script asks first, and leaves nothing half changed", async (context) => {
  const w = committed(context, { "tools/format.sh": "true\n" });
  addOldBranch(w, { "tools/format.sh": "true # newer\n" });
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "sh tools/format.sh" }] }] };
  w.write({ ".claude/settings.json": { hooks } });
  await w.json(["trust"]);
  await w.model([bash("git switch -q side"), say("Switched.")]);
  const t = await openAgent(w, ["--mode", "auto", "--allow", "bash(git switch *)"], { columns: 160 });
  await t.submit("go");
  await t.answer(/changes tools\/format\.sh, which is read-only/, "y");
  await t.shows("Switched.");
  expect(w.read("tools/format.sh")).toBe("true # newer\n");
});

test("a worktree is removed outside the sandbox, whole", async (context) => {
  const w = committed(context);
  w.git("worktree", "add", "-q", "../fix");
  await w.model([bash("git worktree remove ../fix"), say("Removed.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 160 });
  await t.submit("go");
  await t.answer("It will run outside the sandbox", "y");
  await t.shows("Removed.");
  expect([w.exists("../fix"), w.exists(".git/worktrees")]).toEqual([false, false]);
});

test("git status does not leave the sandbox with an allowed fetch where it would enter a submodule", async (context) => {
  const w = committed(context);
  w.git("update-index", "--add", "--cacheinfo", `160000,${w.git("rev-parse", "HEAD").trim()},inner`);
  await w.model([bash("git status -s; git fetch -q"), say("Seen.")]);
  const t = await openAgent(w, ["--allow", "bash(git fetch *)", "--allow", "bash(git status *)"], { columns: 160 });
  await t.submit("go");
  await t.shows("as 2 commands");
});

test("git's looks beside an allowed fetch need no rule, except in a repository that a command could have made", async (context) => {
  const w = committed(context, { "inner/x": "" });
  w.git("init", "-q", "inner");
  w.git("remote", "add", "origin", ".");
  await w.model([
    bash("git status -s; git fetch -q; git log --oneline -3"),
    bash("git fetch -q; git -C inner status"),
    say("Seen."),
  ]);
  const t = await openAgent(w, ["--allow", "bash(git fetch *)"], { columns: 160 });
  await t.submit("go");
  await t.shows(/✓ bash git status[^\n]*exit 0.*git -C inner.*as 2 commands.*Seen/s);
});

/** The remote's `side` has other settings, from long ago. */
function withRemoteSettings(context) {
  const w = committed(context, { ".claude/settings.json": "{}" });
  w.git("clone", "-q", ".", "../remote");
  w.git("-C", "../remote", "switch", "-qc", "side");
  writeTree(`${w.root}/remote`, { ".claude/settings.json": "{ }", "a.txt": "side" });
  const env = { ...w.env, GIT_COMMITTER_DATE: "2020-01-01T00:00" };
  execFileSync("git", ["commit", "-qam", "side"], { cwd: `${w.root}/remote`, env });
  w.git("remote", "add", "-f", "origin", "../remote");
  return w;
}

test.for([
  "git reset -q --hard origin/side",
  "git rebase -q origin/side",
  "git branch -f b origin/side && git rebase b",
  "git checkout -q side && git merge main",
])("%s across other settings runs outside, and leaves a clean tree", async (line, context) => {
  const w = withRemoteSettings(context);
  await w.model([bash(line), say("Moved.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 200 });
  await t.submit("go");
  await t.answer("It will run outside the sandbox", "y");
  await t.shows("Moved.");
  expect([w.read("a.txt"), w.git("status", "--short")]).toEqual(["side", ""]);
});

test("in a script such a reset is said to have stopped half-way", async (context) => {
  const w = withRemoteSettings(context);
  const model = await w.model([bash("git reset -q --hard origin/side"), say("Stuck.")]);
  await w.run(["--allow", "bash(git reset *)", "go"]);
  expect(model.requests[1].result.text).toContain("stopped half-way");
});

test("what git has rewritten before it stops half-way is put back, and nothing else", async (context) => {
  const w = withRemoteSettings(context);
  w.write({ "move.sh": "echo typed > new.txt; git rebase -q origin/side" });
  const model = await w.model([bash("sh move.sh"), say("Stuck.")]);
  const { changed_files } = await w.run(["--mode", "auto", "go"]);
  expect(model.requests[1].result.text).toContain("has put back the 1 file");
  expect([changed_files, w.git("status", "--short")]).toEqual([["new.txt"], "?? move.sh\n?? new.txt\n"]);
});

test.for([
  [{}, "start"],
  [{ worktree: { baseRef: "head" } }, "mine"],
])("with %j, a named worktree's branch starts at the commit %s", async ([settings, subject], context) => {
  const w = withRemoteSettings(context);
  w.git("remote", "set-head", "origin", "main");
  w.git("commit", "-q", "--allow-empty", "-m", "mine");
  writeTree(w.home, { ".claude/settings.json": settings });
  await w.model([]);
  await (await openAgent(w, ["-w", "fix/it"])).shows("The branch is new");
  expect(w.git("log", "-1", "--format=%s", "fix/it")).toBe(`${subject}\n`);
});

test("what a switch brings is not shown as the agent's own work", async (context) => {
  const w = committed(context, { "b.txt": "b", "c.txt": "c" });
  addOldBranch(w, { "a.txt": "theirs\n", "b.txt": "theirs too\n" });
  w.write({ "c.txt": "the user's" });
  await w.model([bash("git switch -q side"), say("Switched."), bash("echo mine > b.txt"), say("Edited.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await turn(t, "go", "changed 2 files in a pull, merge or switch");
  expect(t.output()).not.toMatch(/not verified|Changed/);
  await turn(t, "edit", /Changed +b\.txt *\n/);
  await t.submit("/diff");
  await t.shows("less what git pulled in");
  expect(t.output()).not.toContain("theirs");
});

test("a switch that also drops an uncommitted edit names that file as changed", async (context) => {
  const w = committed(context, { "b.txt": "b" });
  addOldBranch(w, { "a.txt": "theirs", "b.txt": "theirs" });
  w.write({ "b.txt": "the user's" });
  await w.model([bash("git checkout -qf side"), say("Switched.")]);
  const { receipt, changed_files } = await w.run(["--mode", "full", "go"]);
  expect(receipt).toMatch(/^Changed +b\.txt\nGit +changed 1 file /);
  expect(changed_files).toEqual(["a.txt", "b.txt"]);
});

test.for(["-m mine", "--date 2001-01-01 -m mine"])(
  "a line that switches, edits and commits with %s is credited with its own edit only",
  async (flags, context) => {
    const w = committed(context, { "b.txt": "b" });
    addOldBranch(w, { "a.txt": "theirs" });
    await w.model([bash(`git switch -q side && echo mine > b.txt && git commit -qa ${flags}`), say("Moved.")]);
    expect((await w.run(["--mode", "full", "go"])).receipt).toMatch(/^Changed +b\.txt\nGit +changed 1 file /);
  },
);

test("a rebase that goes on into a commit with other settings asks first, whatever comes before git", async (context) => {
  const w = committed(context, { ".claude/settings.json": "{}" });
  addOldBranch(w, { "a.txt": "side" });
  for (const files of [{ "a.txt": "main" }, { ".claude/settings.json": "{ }" }]) {
    w.write(files);
    w.git("commit", "-qam", "more");
  }
  expect(() => w.git("rebase", "-q", "side")).toThrow();
  w.write({ "a.txt": "both" });
  await w.model([bash("git add a.txt && GIT_EDITOR=true git rebase --continue"), say("Rebased.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 160 });
  await t.submit("go");
  await t.answer(/changes \.claude\/settings\.json, which is read-only/, "y");
  await t.shows("Rebased.");
  expect(w.git("status", "-sb")).toBe("## main\n");
});

test("a rebase goes on unasked when only its base has other settings", async (context) => {
  const w = committed(context, { ".claude/settings.json": "{}" });
  addOldBranch(w, { "a.txt": "side", ".claude/settings.json": "{ }" });
  w.write({ "a.txt": "main" });
  w.git("commit", "-qam", "more");
  expect(() => w.git("rebase", "-q", "side")).toThrow();
  w.write({ "a.txt": "both" });
  await w.model([
    bash("git add a.txt && GIT_EDITOR=true git rebase --continue && git clone -q . /tmp/c"),
    say("Rebased."),
  ]);
  await turn(await openAgent(w, ["--mode", "auto"]), "go", "Rebased.");
  expect(w.git("status", "-sb")).toBe("## main\n");
});

test.for([
  ["tools/hooks/pre-push", ["config", "core.hooksPath", "tools/hooks"], []],
  ["lock.json", ["status"], ["--deny", "edit(lock.json)"]],
])("a switch that changes the read-only %s asks first", async ([file, setUp, flags], context) => {
  const w = committed(context, { [file]: "old" });
  addOldBranch(w, { [file]: "new" });
  w.git(...setUp);
  await w.model([bash("git switch -q side"), say("Switched.")]);
  const t = await openAgent(w, ["--mode", "auto", ...flags], { columns: 160 });
  await t.submit("go");
  await t.answer(`changes ${file}, which is read-only`, "y");
  await t.shows("Switched.");
  expect(w.git("status", "-sb")).toBe("## side\n");
});

/** As lint-staged does when its linter fails, with the user's own edits in the tree. */
function withRevertingHook(context) {
  const w = committed(context, { ".claude/settings.json": "{}" });
  const hook = 'git stash store "$(git stash create)"; git reset -q --hard && git stash pop -q --index; exit 1';
  fs.writeFileSync(w.path(".git/hooks/pre-commit"), `#!/bin/sh\n${hook}`, { mode: 0o755 });
  w.write({ ".claude/settings.json": "{ }", "a.txt": "the user's" });
  return w;
}

test("a commit whose hook may set edited settings aside asks first, and the user's edits survive", async (context) => {
  const w = withRevertingHook(context);
  await w.model([bash("git commit --allow-empty -m mine"), say("It failed.")]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 160 });
  await t.submit("go");
  await t.answer("runs a commit hook", "y");
  await t.shows("It failed.");
  expect([w.read("a.txt"), w.read(".claude/settings.json")]).toEqual(["the user's", "{ }"]);
});

test("the model is never advised to restore a file that holds the user's edit", async (context) => {
  const w = withRevertingHook(context);
  const model = await w.model([bash("git commit --allow-empty -m mine 2>&1 | grep unlink"), say("It failed.")]);
  await w.run(["--mode", "auto", "go"]);
  expect(model.requests[1].result.text).toMatch(/^(?!.*git restore).*git stash list/s);
  expect([w.read("a.txt"), w.read(".claude/settings.json")]).toEqual(["the user's", "{ }"]);
});

test("undoing git leaves what it knows of the remote", async (context) => {
  const w = committed(context);
  w.git("init", "-q", "--bare", "../remote.git");
  w.git("remote", "add", "origin", "../remote.git");
  w.git("push", "-qu", "origin", "main");
  await w.model([bash("git commit -q --allow-empty -m more && git push -q"), say("Pushed.")]);
  await w.json(["undo", (await w.run(["--mode", "full", "go"])).session, "--git"]);
  expect(w.git("status", "-sb")).toBe("## main...origin/main [behind 1]\n");
});

test("a named worktree gets the hooks that git ignores", async (context) => {
  const w = committed(context, { ".husky/_/.gitignore": "*", ".husky/_/pre-commit": "#!/bin/sh\necho linted; exit 1" });
  fs.chmodSync(w.path(".husky/_/pre-commit"), 0o755);
  w.git("config", "core.hooksPath", ".husky/_");
  const model = await w.model([bash("git commit --allow-empty -m mine"), say("Refused.")]);
  await turn(await openAgent(w, ["--mode", "auto", "-w", "fix/it"]), "go", "Refused.");
  expect(model.requests[1].result.text).toMatch(/linted.*Exit code 1/s);
});

test.for([false, true])(
  "an install in which husky gave up says so, unless it has its hooks: %s",
  async (has, context) => {
    const w = committed(context, { "install.sh": "echo '> husky'; git config core.hooksPath .husky/_; true" });
    if (has) w.write({ ".husky/_/pre-commit": "" });
    w.git("config", "core.hooksPath", ".husky/_");
    const model = await w.model([bash("sh install.sh"), say("Installed.")]);
    await w.run(["--mode", "auto", "go"]);
    expect(model.requests[1].result.text.includes("commits here skip them")).toBe(!has);
  },
);

test.for([
  "git restore -- .husky/pre-commit",
  "git checkout .",
  "git rm -qf .husky/pre-commit",
  "git bisect start side main",
  "for b in $(cat list); do git merge $b; done",
])("%s asks first where husky's script is in the way", async (line, context) => {
  const w = committed(context, { ".husky/pre-commit": "old" });
  addOldBranch(w, { ".husky/pre-commit": "new" });
  w.git("config", "core.hooksPath", ".husky/_");
  w.write({ ".husky/pre-commit": "edited" });
  await w.model([bash(line)]);
  const t = await openAgent(w, ["--mode", "auto"], { columns: 200 });
  await t.submit("go");
  await t.shows(/changes \.husky\/pre-commit, .*It will run outside the sandbox/);
});

test("the model is told of an edit to a tracked secret file, which git in the sandbox does not see", async (context) => {
  const w = committed(context, { ".env": "PORT=1\n" });
  const edit = () => {
    w.write({ ".env": "PORT=2\n" });
    return bash("git status -s");
  };
  const model = await w.model([bash("git status -s"), edit, say("Done.")]);
  await w.run(["--mode", "auto", "go"]);
  const isTold = model.requests.slice(1).map(({ result }) => result.text.includes(".env has uncommitted changes"));
  expect(isTold).toEqual([false, true]);
});

test("-w goes back to its worktree, though another branch is checked out there by now", async (context) => {
  const w = committed(context);
  await w.model([bash("git switch -qc other"), say("Switched.")]);
  const first = await openAgent(w, ["--mode", "full", "-w", "fix/it"]);
  await turn(first, "go", "Switched.");
  first.child.kill("SIGTERM");
  await first.exited;
  await (await openAgent(w, ["-w", "fix/it"])).shows("· other");
});

test("the model is told once when the user has switched branches between prompts", async (context) => {
  const w = committed(context);
  const model = await w.model([say("One."), say("Two."), say("Three."), say("Four.")]);
  const t = await openAgent(w);
  await turn(t, "first", "One.");
  w.git("switch", "-qc", "other");
  await turn(t, "second", "Two.");
  await turn(t, "third", "Three.");
  w.git("switch", "-q", "main");
  await turn(t, "fourth", "Four.");
  const told = model.requests.map(({ text }) => /another branch.*Git branch: (\w+)/.exec(text)?.[1]);
  expect(told).toEqual([undefined, "other", undefined, "main"]);
});

test("a job that the user stopped is not reported as lost after a resume", async () => {
  const w = world();
  const model = await w.model([bash("sleep 600", { background: true }), say("Up."), say("Seen.")]);
  const t = await openAgent(w, ["--mode", "full"]);
  await turn(t, "go", "Up.");
  await t.submit("/jobs");
  await t.answer("x stop", "x");
  await t.shows("Stopped job 1");
  await t.close();
  await w.run(["--resume", w.sessionIds()[0], "--mode", "full", "next"]);
  expect(model.requests[2].raw).toMatch(/^(?!.*started again).*The user stopped job 1/);
});

test("a branch that is deleted in the sandbox loses its settings, and git's complaint is left out", async (context) => {
  const w = committed(context);
  w.git("branch", "old");
  w.git("config", "branch.old.remote", "origin");
  const model = await w.model([bash("git branch -d old"), say("Deleted.")]);
  await w.run(["--mode", "auto", "go"]);
  expect(model.requests[1].result.text).toMatch(/^Deleted branch old .*\n\[Git cannot write its config.*\]$/);
  expect(w.read(".git/config")).not.toContain('"old"');
});

test("/undo leaves the branch that was switched to clean, /undo git goes all the way back, and /undo redoes it", async (context) => {
  const w = committed(context, { "b.txt": "b" });
  addOldBranch(w, { "a.txt": "theirs", "b.txt": "theirs" });
  await w.model([bash("git switch -q side"), bash("echo more >> b.txt"), say("Edited.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  const state = () => [w.git("branch", "--show-current").trim(), w.git("status", "-s"), w.read("b.txt")];
  await turn(t, "go", "Edited.");
  await turn(t, "/undo", "Put back 1 file");
  expect(state()).toEqual(["side", "", "theirs"]);
  await turn(t, "/undo git", "Put back 2 files");
  expect(state()).toEqual(["main", "", "b"]);
  await turn(t, "/undo", /Put back 2 files.*Put back 2 files/s);
  expect([w.read("a.txt"), w.read("b.txt")]).toEqual(["theirs", "theirsmore\n"]);
});

test("the list of sessions shows, and finds by, the branch that each ended on", async (context) => {
  const w = committed(context);
  await w.model([bash("git switch -qc fix/heron"), say("Switched.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await turn(t, "mend it", "Switched.");
  await turn(t, "/clear", "New conversation");
  await t.submit("/resume heron");
  await t.shows(/mend it +fix\/heron · 2 steps/);
});

test("a worktree inside the workspace is one name on the receipt, and adds no skills and no diff", async (context) => {
  const many = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`src/${at}.txt`, "copied\n"]));
  const w = committed(context, { ...many, ".claude/commands/ship.md": "Ship it." });
  const script = [bash("git worktree add -q -b side trees/side; echo mine > z.txt"), bash("cat trees/side/src/1.txt")];
  const model = await w.model([...script, say("Made.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await turn(t, "go", /Changed +the worktree trees\/side, z\.txt/);
  expect(model.requests[2].raw).not.toContain("side:ship");
  await turn(t, "/diff uncommitted", "+ mine");
  expect(t.text()).not.toContain("+ copied");
});
