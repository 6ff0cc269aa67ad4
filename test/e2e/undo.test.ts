import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openSession } from "../../src/session/open.ts";
import { bash, say, use } from "../support/model.ts";
import { FULL, world } from "../support/world.ts";
import { COMMIT, shell } from "../workspace/snapshot-world.ts";

const files = (w, ...names) => names.map((name) => (w.exists(name) ? w.read(name).trim() : null));

test("takes back the last prompt, tells the model, and can itself be undone", async () => {
  const w = world({ a: "0", b: "0" });
  const model = await w.model([
    bash("echo 1 > a"),
    say("ok"),
    bash("echo 2 > a; rm b; echo 2 > c"),
    say("ok"),
    say("ok"),
  ]);
  const { session } = await w.run([...FULL, "first"]);
  await w.run(["-c", "second"]);
  delete w.env.ANTHROPIC_API_KEY;

  expect(await w.json(["undo", session], 0, { dir: w.home })).toEqual({
    session,
    restored: ["a", "b", "c"],
    skipped: [],
    git: [],
    uncovered: [],
  });
  expect(files(w, "a", "b", "c")).toEqual(["1", "0", null]);
  await w.json(["undo", session]);
  expect(files(w, "a", "b", "c")).toEqual(["2", null, "2"]);
  await w.json(["undo", session, "--to", "0"]);
  expect(files(w, "a", "b", "c")).toEqual(["0", "0", null]);
  await w.json(["undo", session, "--to", "1"]);
  expect(files(w, "a", "b", "c")).toEqual(["1", "0", null]);
  expect(await w.misuse(["undo", session, "--to", "9"])).toMatch(/has 4 steps/);

  w.env.ANTHROPIC_API_KEY = "another-key";
  expect(await w.run(["-c", "third"])).toMatchObject({ steps: 5, changed_files: ["a"] });
  expect(model.requests[4].text).toMatch(/ran undo[\s\S]*c \(removed\)/);
});

test("skips what the user changed since or in between, unless forced", async () => {
  const w = world({ after: "0", between: "0", only: "0" });
  const meddle = () => {
    fs.appendFileSync(w.path("between"), "mine\n");
    w.write({ other: "mine" });
    return bash("echo 2 >> between");
  };
  await w.model([bash("for f in after between only; do echo 1 > $f; done"), meddle, say("ok")]);
  const { session, changed_files } = await w.run([...FULL, "go"]);
  expect(changed_files).toEqual(["after", "between", "only"]);
  w.write({ after: "mine" });

  expect((await w.json(["undo", session])).skipped.map(({ path }) => path)).toEqual(["after", "between"]);
  expect(files(w, "after", "between", "only")).toEqual(["mine", "1\nmine\n2", "0"]);
  await w.json(["undo", session, "--force"]);
  expect(files(w, "after", "between", "only", "other")).toEqual(["0", "0", "0", "mine"]);
  await w.json(["undo", session]);
  expect(files(w, "after")).toEqual(["mine"]);
});

test("covers write and edit where snapshots do not reach", async () => {
  const w = world({ ".gitignore": "*.local\n", "a.local": "0" });
  await w.model(
    ({ step }) => [use("write", { path: "a.local", content: "1" }), bash("touch b.local"), say("ok")][step],
  );
  const { session } = await w.run([...FULL, "go"]);
  expect((await w.agent(["undo", session])).stdout).toMatch(/restored a\.local/);
  expect(files(w, "a.local", "b.local")).toEqual(["0", null]);

  const atHome = await w.agent(["run", ...FULL, "--output", "json", "go"], { dir: w.home });
  expect(atHome.stderr).toMatch(/snapshots are off/i);
  expect((await w.agent(["undo", JSON.parse(atHome.stdout).session])).stdout).toMatch(/no copy +what commands changed/);
  expect(w.exists(`${w.home}/a.local`)).toBe(false);
});

test("covers what a background job changes, and an ignored file that a command names", async () => {
  const w = world({ ".gitignore": "data/\n", "data/db": "0", a: "0" });
  const job = bash("until test -e ../go; do sleep 0.05; done; echo 1 > a", { background: true });
  const release = () => {
    w.write({ "../go": "" });
    return use("job", { id: 1, wait: 30 });
  };
  await w.model([bash("echo 1 > data/db"), job, release, say("ok")]);
  const { session, changed_files } = await w.run([...FULL, "go"]);
  expect(changed_files).toEqual(["a", "data/db"]);
  await w.json(["undo", session]);
  expect(files(w, "a", "data/db")).toEqual(["0", "0"]);
});

test("works when the run has broken the settings and deleted its own directory", async () => {
  const w = world({ ".agent/config.json": "{}", "sub/a": "0" });
  await w.model([bash("echo '{' > ../.agent/config.json; rm -r ../sub"), say("ok")]);
  const { session } = await w.run([...FULL, "-C", "sub", "go"]);
  await w.json(["undo", session]);
  expect(files(w, ".agent/config.json", "sub/a")).toEqual(["{}", "0"]);
});

test("never brings back what an earlier undo took away", async () => {
  const w = world();
  await w.model([use("write", { path: "a", content: "1" }), bash("touch b"), say("ok")]);
  const { session } = await w.run(["--mode", "edit", "go"], 3);
  await w.json(["undo", session]);
  await w.json(["approve", session]);
  await w.json(["undo", session]);
  expect(files(w, "a", "b")).toEqual([null, null]);
});

test("covers ignored files, a submodule and a nested repository, and names what is too large", async () => {
  const w = world({ ".gitignore": "*.db\n.env.local\n", "local.db": "rows", ".env.local": "PORT=1", "../lib/a": "a" });
  w.write({ "nested/b": "b", "huge.db": Buffer.alloc(11 * 1024 ** 2) });
  for (const folder of ["../lib", "nested"]) shell(w.path(folder), COMMIT);
  w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib");
  w.write({ "lib/a": "unsaved", "../wipe.sh": "for f in *.db .env.local lib/a nested/b; do : > $f; done" });
  await w.model([bash("sh ../wipe.sh"), say("ok")]);
  const { session, changed_files, receipt } = await w.run([...FULL, "go"]);
  expect(changed_files).toEqual(["lib/a", "nested/b"]);
  expect(receipt).toMatch(/No undo +huge\.db/);
  expect((await w.json(["undo", session])).uncovered).toEqual(["huge.db"]);
  expect(files(w, "local.db", ".env.local", "lib/a", "nested/b")).toEqual(["rows", "PORT=1", "unsaved", "b"]);
});

test("--git puts back commits, branches, tags, the index and the stash, though the objects were deleted", async () => {
  const w = world({ a: "0" });
  shell(w.cwd, `${COMMIT}; git branch side; git tag v1; echo stashed > a; git stash -q; echo staged > a; git add a`);
  const state = () =>
    shell(w.cwd, "git fsck --no-dangling; git log --all --format='%H %D'; git stash list; git status -s");
  const before = state();
  const rewrite = "echo 1 > a; git commit -qam more; git branch -D side; git tag -d v1; git stash clear";
  await w.model([bash(rewrite), bash("rm -rf .git/objects"), say("ok")]);
  const { session } = await w.run([...FULL, "go"]);
  expect((await w.agent(["undo", session])).stdout).toMatch(/restored a\n.*To put those back: agent undo \w+ --git/);
  expect(await w.json(["undo", session, "--git"])).toMatchObject({ restored: [], skipped: [] });
  expect([state(), w.read("a")]).toEqual([before, "staged\n"]);
});

test("covers a folder of sibling repositories", async () => {
  const w = world({ "../all/one/a": "a", "../all/two/b": "b" });
  for (const name of ["one", "two"]) shell(w.path(`../all/${name}`), COMMIT);
  await w.model([bash("rm -rf one; echo changed > two/b"), say("ok")]);
  const { session } = await w.run([...FULL, "-C", "../all", "go"]);
  await w.json(["undo", session, "--git"]);
  expect(shell(w.path("../all"), "cd one; git status -s; git log --format=%s; cat a ../two/b")).toBe("first\nab");
});

test("what a forced undo overwrote stays within reach, whatever follows", async () => {
  const w = world({ a: "0" });
  await w.model([bash("echo 1 > a"), say("ok"), say("ok")]);
  const { session } = await w.run([...FULL, "go"]);
  w.write({ a: "mine" });
  const [, advice] = /What it overwrote is kept: agent (.*)/.exec((await w.agent(["undo", session, "--force"])).stdout);
  await w.run(["-c", "more"]);
  await w.json(advice.split(" "));
  expect(w.read("a")).toBe("mine");
  expect(await w.misuse(["undo", session, "--before", "999"])).toMatch(/no entry 999/);
  expect(await w.misuse(["undo", session, "--before", "1", "--to", "1"])).toMatch(/cannot be used with/);
});

test("a forced undo to a step brings back a version that the agent had already put back once", async () => {
  const w = world({ a: "mine" });
  await w.model([bash("echo 1 > a"), say("ok")]);
  const { session } = await w.run([...FULL, "go"]);
  await w.json(["undo", session]);
  w.write({ a: "overwritten by another" });
  expect((await w.json(["undo", session, "--to", "0"])).restored).toEqual([]);
  expect((await w.json(["undo", session, "--to", "0", "--force"])).restored).toEqual(["a"]);
  expect(w.read("a")).toBe("mine");
});

test("after a rewind of the code, /undo does not bring the rewound edits back", async () => {
  const w = world({ a: "0", b: "0" });
  const model = await w.model([bash("echo 1 > a"), say("ok"), bash("echo 2 > b"), say("ok")]);
  const environment = { variables: w.env, home: w.home, agentHome: w.agentHome };
  const session = await openSession({
    flags: { cwd: w.cwd, mode: "full", baseUrl: model.url },
    use: "script",
    environment,
  });
  onTestFinished(() => session.close());
  for (const text of ["first", "second"]) await session.run({ text });
  const { seq } = session.history().findLast(({ type }) => type === "prompt");
  await session.undo({ to: seq });
  session.rewind(seq);
  await session.undo();
  expect(files(w, "a", "b")).toEqual(["0", "0"]);
});

test("never puts back the session's own journal, though a command named it", async () => {
  const w = world();
  await w.model([() => bash(`touch a ${w.journalFile(w.sessionIds()[0])}`), say("ok")]);
  const { session } = await w.run([...FULL, "go"]);
  expect((await w.json(["undo", session, "--force"])).restored).toEqual(["a"]);
});

test("what a command deletes from an ignored .cache comes back", async () => {
  const w = world({ ".gitignore": ".cache\n", ".cache/papers/a.pdf": "slow to fetch" });
  await w.model([bash("rm -rf .cache/papers"), say("Cleaned.")]);
  const { session } = await w.run(["--mode", "full", "go"]);
  expect(w.exists(".cache/papers")).toBe(false);
  await w.json(["undo", session]);
  expect(w.read(".cache/papers/a.pdf")).toBe("slow to fetch");
});
