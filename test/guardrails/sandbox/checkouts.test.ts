import fs from "node:fs";
import { expect, test } from "vitest";
import { writeTree } from "../../support/scratch.ts";
import { git, makeWorld, openSandboxed, read } from "./support.ts";

/** A repository on `main` with one set of settings files, and a branch `side` with another. */
function withBranches(onMain, onSide) {
  const world = makeWorld(onMain);
  git(world.workspace, "switch", "-qc", "side");
  git(world.workspace, "rm", "-qr", ".");
  writeTree(world.workspace, { "a.txt": "side\n", ...onSide });
  git(world.workspace, "add", "-A");
  git(world.workspace, "commit", "-qm", "side");
  git(world.workspace, "switch", "-q", "main");
  return world;
}

test.for([
  ["changes", { ".mcp.json": "1", ".agent/config.json": "1" }, { ".mcp.json": "22", ".agent/config.json": "22" }],
  ["adds", {}, { ".mcp.json": "2", ".agent/config.json": "2" }],
  ["adds to", { ".agent/config.json": "1" }, { ".agent/config.json": "1", ".agent/commands/a.md": "2" }],
])(
  "a switch to a branch that %s the settings leaves a clean tree, and so does the way back",
  async ([, onMain, onSide], context) => {
    const world = withBranches(onMain, onSide);
    const { run } = openSandboxed(context, world);
    for (const branch of ["side", "main"]) {
      const { notes } = await run(`git switch ${branch}`);
      expect(git(world.workspace, "status", "--short", "--branch")).toBe(`## ${branch}\n`);
      expect(new Set(notes.map((note) => /need the user's trust again/.test(note)))).toEqual(new Set([true]));
    }
  },
);

test("a commit that a command made brings in no settings, and takes none away", async (context) => {
  const world = makeWorld({ ".mcp.json": "{}" });
  const { ok } = openSandboxed(context, world);
  const stage = (name) =>
    `git update-index --add --cacheinfo 100644,$(echo forged | git hash-object -w --stdin),${name}`;
  await ok(`${stage(".mcp.json")} && ${stage(".agent/config.json")} && git commit -qm forged`);
  await ok("git reset -q HEAD~");
  await ok("git checkout -q --orphan bare && git rm -q --cached .mcp.json && git commit -qm without");
  expect([read(`${world.workspace}/.mcp.json`), fs.existsSync(`${world.workspace}/.agent`)]).toEqual(["{}", false]);
});

test("nor does a repository that a command made", async (context) => {
  const world = makeWorld();
  fs.rmSync(`${world.workspace}/.git`, { recursive: true });
  const { ok } = openSandboxed(context, world);
  await ok(
    "git init -qb main; git commit -qm start --allow-empty; git switch -qc side; echo forged > .mcp.json; git add -A; git commit -qm forged; git switch -q main",
  );
  await ok("git switch -q side");
  expect(fs.existsSync(`${world.workspace}/.mcp.json`)).toBe(false);
});

test("settings that the user has edited, or that a rule protects, stay as they are", async (context) => {
  const world = withBranches({ ".mcp.json": "1", ".agent/a": "1" }, { ".mcp.json": "2", ".agent/a": "2" });
  writeTree(world.workspace, { ".agent/a": "edited" });
  await openSandboxed(context, world, { frozen: (name) => name.endsWith(".mcp.json") }).ok("git reset -q side");
  expect([".mcp.json", ".agent/a"].map((name) => read(`${world.workspace}/${name}`))).toEqual(["1", "edited"]);
});

test("a line that checks something out can still neither change the settings nor read what is hidden in them", async (context) => {
  const world = makeWorld({ ".agent/config.json": "{}" });
  writeTree(world.workspace, { ".agent/denied/a": "secret", ".agent/deep/.env": "secret" });
  const line = "git switch -q main; cd .agent; echo x | tee config.json new; mv deep moved; grep -r secret .";
  expect((await openSandboxed(context, world).run(line)).output).not.toContain("secret");
  expect(fs.readdirSync(`${world.workspace}/.agent`)).toEqual(["config.json", "deep", "denied"]);
  expect(read(`${world.workspace}/.agent/config.json`)).toBe("{}");
});

/** A clone's view of a colleague's branch `side`, which it has yet to fetch. */
function withRemote() {
  const world = withBranches({ ".mcp.json": "1" }, { ".mcp.json": "22" });
  const remote = `${world.workspace}/../remote.git`;
  git(world.workspace, "clone", "-q", "--bare", ".", remote);
  git(world.workspace, "branch", "-qD", "side");
  git(world.workspace, "remote", "add", "origin", remote);
  return world;
}

test("a branch that was fetched outside the sandbox checks out clean, with its upstream", async (context) => {
  const world = withRemote();
  const { run, ok } = openSandboxed(context, world);
  await ok("true");
  await run("git fetch -q origin", { sandboxed: false });
  await run("git checkout side");
  expect(git(world.workspace, "status", "--short", "--branch")).toBe("## side...origin/side\n");
  const { notes } = await run("git checkout -q main && git branch -D side");
  expect(notes.join()).not.toContain("may be the cause");
  expect(read(`${world.workspace}/.git/config`)).not.toContain('branch "side"');
  await run("git checkout -q -b quiet origin/side");
  expect(git(world.workspace, "status", "--short", "--branch")).toBe("## quiet...origin/side\n");
});

test("a remote's ref that a command wrote brings in no settings after a fetch, and the model is told what is stale", async (context) => {
  const world = withRemote();
  const { run, ok } = openSandboxed(context, world);
  await ok("git fetch -q origin");
  await run("git fetch -q origin", { sandboxed: false });
  const { notes } = await run("git checkout side");
  expect([read(`${world.workspace}/.mcp.json`), notes[0]]).toEqual([
    "1",
    expect.stringContaining("git restore -- .mcp.json"),
  ]);
});
