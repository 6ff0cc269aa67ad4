import fs from "node:fs";
import net from "node:net";
import { expect, test } from "vitest";
import { pruneCaches } from "../../../src/guardrails/sandbox/cache-store.ts";
import { cacheVariables, findPlaces } from "../../../src/guardrails/sandbox/caches.ts";
import { scratch, writeTree } from "../../support/scratch.ts";
import { git, listen, makeWorld, openSandboxed, read } from "./support.ts";

const DAY = 86_400_000;

test("a cache starts as the user's, takes changes, and keeps them from the user", async (context) => {
  const world = makeWorld();
  writeTree(world.home, { ".cache/tool/a": "user's", ".cache/tool/b": "user's", ".npm/c": "user's" });
  const { ok } = openSandboxed(context, world);
  await ok("cd ~/.cache/tool && echo ' and more' >> a && rm b && echo new > new && echo changed > ~/.npm/c");
  expect(await ok("cat ~/.cache/tool/* ~/.npm/c")).toBe("user's and more\nnew\nchanged\n");
  expect(fs.readdirSync(`${world.home}/.cache/tool`)).toEqual(["a", "b"]);
  expect([read(`${world.home}/.cache/tool/a`), read(`${world.home}/.npm/c`)]).toEqual(["user's", "user's"]);
});

test("a later session finds the changes, in any worktree of that project and in no other project", async (context) => {
  const world = makeWorld({}, `${scratch()}/a, b:c`);
  const first = openSandboxed(context, world);
  await first.ok('echo warm > ~/.cache/note && mkdir "$npm_config_cache" && echo moved > "$npm_config_cache/note"');
  await first.sandbox.close();
  const look = 'cat ~/.cache/note "$npm_config_cache/note"';
  const other = openSandboxed(context, { ...world, workspace: scratch() });
  expect((await other.run(look)).output).not.toMatch(/warm|moved/);
  git(world.workspace, "worktree", "add", "-q", `${world.root}/linked`);
  expect(await openSandboxed(context, { ...world, workspace: `${world.root}/linked` }).ok(look)).toBe("warm\nmoved\n");
});

test("two sessions at once each have a layer of their own", async (context) => {
  const world = makeWorld();
  const sessions = [openSandboxed(context, world), openSandboxed(context, world)];
  await Promise.all(sessions.map(({ ok }, index) => ok(`echo ${index} > ~/.cache/note`)));
  expect(await Promise.all(sessions.map(({ ok }) => ok("cat ~/.cache/note")))).toEqual(["0\n", "1\n"]);
});

test("what the user adds to a cache after a command missed it is found", async (context) => {
  const world = makeWorld();
  writeTree(world.home, { ".cache/browsers/old": "" });
  const { ok, run } = openSandboxed(context, world);
  expect((await run("cat ~/.cache/browsers/new")).exit).toBe(1);
  writeTree(world.home, { ".cache/browsers/new": "there" });
  expect(await ok("cat ~/.cache/browsers/new")).toBe("there");
});

test("credentials and sockets in a cache stay out of reach", async (context) => {
  const world = makeWorld();
  const token = `${world.home}/.cache/hub/token`;
  writeTree(world.home, { [token]: "secret", ".cache/hub/model": "" });
  await listen(net.createServer(), `${world.home}/.cache/host.sock`);
  const { ok, succeeding } = openSandboxed(context, world, { credentialPaths: [token] });
  await ok("touch ~/.cache/hub/model");
  const attempts = [
    `grep secret ${token}`,
    "mv ~/.cache/hub ~/.cache/moved; grep -r secret ~/.cache",
    "grep -r secret ~/.cache ~/.agent/caches",
    `node -e 'net.connect("${world.home}/.cache/host.sock", () => process.exit())'`,
  ];
  expect(await succeeding(...attempts)).toEqual([]);
});

test("a link left where a credential later appears is not followed", async (context) => {
  const world = makeWorld();
  const token = `${world.home}/.cache/hub/token`;
  const { ok, succeeding } = openSandboxed(context, world, { credentialPaths: [token] });
  await ok(`ln -s ${world.workspace} ~/.cache/hub`);
  writeTree(world.home, { [token]: "secret" });
  await ok('touch "$XDG_CACHE_HOME/still-writable"');
  expect([await succeeding(`grep secret ${token}`), fs.existsSync(`${world.workspace}/token`)]).toEqual([[], false]);
});

test("a link in place of a tool's settings does not bring a credential in", async (context) => {
  const world = makeWorld();
  const login = `${world.home}/.netrc`;
  writeTree(world.home, { [login]: "machine a.test login u password secret" });
  const { ok, succeeding } = openSandboxed(context, world, {
    credentialPaths: [login],
    env: { VIRTUAL_ENV: `${world.workspace}/.venv` },
  });
  await ok(`mkdir .venv && ln -s ${login} .venv/pip.conf`);
  expect(await succeeding(`grep secret ${login}`)).toEqual([]);
});

test("a cache that the user made writable is the real one", async (context) => {
  const world = makeWorld();
  writeTree(world.home, { ".cache/pip/a": "" });
  await openSandboxed(context, world, { writable: [`${world.home}/.cache/pip`] }).ok("touch ~/.cache/pip/b ~/.cache/c");
  expect(fs.readdirSync(`${world.home}/.cache`, { recursive: true })).toEqual(["pip", "pip/a", "pip/b"]);
});

test("a commit hook that writes to the cache works", async (context) => {
  const world = makeWorld();
  const hook = `${world.workspace}/.git/hooks/pre-commit`;
  fs.writeFileSync(hook, "#!/bin/sh\nmkdir -p ~/.cache/lint && date > ~/.cache/lint/ran\n", { mode: 0o755 });
  await openSandboxed(context, world).ok("git commit -q --allow-empty -m more && test -s ~/.cache/lint/ran");
  expect(fs.existsSync(`${world.home}/.cache/lint`)).toBe(false);
});

test("pruning takes the caches of projects that are unused or gone, but not from a running session", async (context) => {
  const world = makeWorld();
  const agentHome = `${world.home}/.agent`;
  const { ok, sandbox } = openSandboxed(context, world);
  await ok("mkdir -p ~/.cache/a/b && chmod 500 ~/.cache/a");
  expect(await pruneCaches({ agentHome, variables: process.env }, -DAY)).toEqual([]);
  await sandbox.close();
  expect(await pruneCaches({ agentHome, variables: process.env }, DAY)).toEqual([]);
  expect(await pruneCaches({ agentHome, variables: process.env }, -DAY, { dryRun: true })).toEqual([world.workspace]);
  fs.rmSync(world.workspace, { recursive: true });
  expect(await pruneCaches({ agentHome, variables: process.env }, DAY)).toEqual([world.workspace]);
  expect(fs.readdirSync(`${agentHome}/caches/v1`)).toEqual([]);
});

test("without layers caches move, and the user's downloads only when their registry is allowed", () => {
  const [home, own] = [scratch(), scratch()];
  writeTree(home, { ".cargo/config.toml": "", "go/pkg/mod/cache/download/a": "", ".cache/ms-playwright/a": "" });
  const user = { env: {}, home, files: [] };
  const terms = { user, places: findPlaces(user), own, usesPnpm: false, isWritable: (name) => name === `${home}/.npm` };
  const few = cacheVariables({ ...terms, hosts: ["registry.npmjs.org"] });
  expect(few).toMatchObject({ GOCACHE: `${own}/gocache`, XDG_CACHE_HOME: `${own}/cache` });
  expect(few.MINIFLARE_REGISTRY_PATH).toBe(`${own}/miniflare_registry_path`);
  expect([few.npm_config_cache, few.CARGO_HOME, few.GOMODCACHE].filter(Boolean)).toEqual([]);
  // Makefiles read it, and one more flag can break them.
  expect(cacheVariables({ ...terms, hosts: ["proxy.golang.org"] }).GOFLAGS).toBeUndefined();
  expect(fs.existsSync(`${own}/cache/ms-playwright/a`)).toBe(true);
  expect(cacheVariables({ ...terms, hosts: ["*.crates.io", "proxy.golang.org"] })).toMatchObject({
    CARGO_HOME: `${own}/cargo`,
    GOPROXY: `https://proxy.golang.org|file://${home}/go/pkg/mod/cache/download,direct`,
  });
});
