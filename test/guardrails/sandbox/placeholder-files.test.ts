import fs from "node:fs";
import { expect, test } from "vitest";
import { writeTree } from "../../support/scratch.ts";
import { git, makeWorld, openSandboxed } from "./support.ts";

const UNTRACKED = { ".env": "DB_URL=secret", "app/denied/new": "secret" };

test.for([true, false])("searches and copies pass over hidden paths; in a repository: %s", async (isRepo, context) => {
  const world = makeWorld({ "denied/deep/a": "secret" });
  writeTree(world.workspace, { ...UNTRACKED, "b.txt": "x" });
  if (!isRepo) fs.rmSync(`${world.workspace}/.git`, { recursive: true });
  const { run } = openSandboxed(context, world);
  for (const command of ["grep -rn x .", "find .", "cp -r . /tmp/copy", "tar cf /tmp/all.tar ."]) {
    expect(await run(command)).toMatchObject({ exit: 0, notes: [] });
  }
  expect(await run("grep -r secret . /tmp")).toMatchObject({ exit: 1, output: "", notes: [] });
});

test("a loader finds no variables in a stand-in, and a failure for want of one gets a hint", async (context) => {
  const world = makeWorld();
  writeTree(world.workspace, UNTRACKED);
  const { ok, run } = openSandboxed(context, world);
  expect(await ok("node --env-file=.env -p process.env.DB_URL")).toBe("undefined\n");
  expect((await run("set -u; . ./.env && echo $DB_URL")).notes[0]).toContain("read as empty");
});

test("git never records the stand-in of an untracked file, even by force", async (context) => {
  const world = makeWorld();
  writeTree(world.workspace, UNTRACKED);
  const { ok, succeeding } = openSandboxed(context, world);
  expect(await ok("git add -A && git status --porcelain")).toBe("");
  expect(await succeeding("git add -f .env", "git add -f app", "echo '!.env' > .gitignore; git add -A")).toEqual([]);
  expect(git(world.workspace, "ls-files")).toBe("a.txt\n");
});

test("nor does a repository that the same command has just made", async (context) => {
  const world = makeWorld();
  writeTree(world.workspace, UNTRACKED);
  fs.rmSync(`${world.workspace}/.git`, { recursive: true });
  expect(await openSandboxed(context, world).ok("git init -q && git add -A && git ls-files")).toBe("a.txt\n");
});

test("a hidden folder with tracked files is unchanged to git", async (context) => {
  const { ok } = openSandboxed(context, makeWorld({ "denied/deep/a": "secret" }));
  expect(await ok("echo b >> a.txt && git stash -q && git status --porcelain")).toBe("");
});

test("a hidden folder with a tracked link stays unreadable, and is not taken for deleted", async (context) => {
  const world = makeWorld({ "denied/a": "secret" });
  fs.symlinkSync("a", `${world.workspace}/denied/link`);
  git(world.workspace, "add", "-A");
  const { ok, succeeding } = openSandboxed(context, world);
  await ok("git add -A");
  expect(await succeeding("ls denied")).toEqual([]);
  expect(git(world.workspace, "ls-files", "denied")).toBe("denied/a\ndenied/link\n");
});

test("git records no stand-in in a worktree that a command has added, and still sees the file's open twin", async (context) => {
  const world = makeWorld({ "fx/.env": "the real key\n", ".gitignore": "trees\n" });
  const twin = `${world.workspace}/fx/.env`;
  const { ok } = openSandboxed(context, world, { exempt: (file) => file === twin });
  await ok("git worktree add -q -b side trees/side");
  await ok("cd trees/side && ! grep -q real fx/.env && sleep 1 && echo b > a.txt && git commit -qam change");
  await ok("echo edited > fx/.env && git commit -qam twin");
  expect(git(world.workspace, "show", "side:fx/.env", "HEAD:fx/.env")).toBe("the real key\nedited\n");
});
