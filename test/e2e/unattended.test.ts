import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import { describe, expect, test } from "vitest";
import { listen } from "../guardrails/sandbox/support.ts";
import { bash, say, use, useAll } from "../support/model.ts";
import { isRunning, needs, scratch, uniqueSleep, until, writeTree } from "../support/scratch.ts";
import { world } from "../support/world.ts";

const AUTO = ["--mode", "auto"];
const INSTALL = "npm install tiny --no-audit --no-fund --fetch-retries 0";

function sandboxedWorld(context, files) {
  needs(context, "bwrap");
  const w = world(files);
  w.git("add", "-A");
  w.git("commit", "-qm", "start", "--allow-empty");
  return w;
}

/** A project whose user has a registry on loopback. */
async function withRegistry(context) {
  const w = sandboxedWorld(context, { "package.json": {}, ".gitignore": "node_modules\n" });
  const [folder, manifest] = [scratch(), { name: "tiny", version: "1.0.0" }];
  writeTree(folder, { "package/package.json": manifest });
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: folder });
  const hits = [];
  const registry = http.createServer(({ url, headers }, response) => {
    hits.push(url);
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${headers.host}/tiny.tgz` } } };
    const about = { name: "tiny", "dist-tags": { latest: "1.0.0" }, versions };
    response.end(url === "/tiny.tgz" ? tarball : JSON.stringify(about));
  });
  const address = `127.0.0.1:${await listen(registry, 0, "127.0.0.1")}`;
  writeTree(w.home, { ".npmrc": `registry=http://${address}/\n` });
  return { w, hits, address };
}

describe("the user's registry", () => {
  test("is open to an unattended run, whose downloads stay out of the user's cache", async (context) => {
    const { w } = await withRegistry(context);
    fs.mkdirSync(`${w.home}/.npm`);
    const model = await w.model([bash(`${INSTALL} && echo inside=$AGENT_SANDBOX`), say("ok")]);
    expect((await w.run(["--unattended", "go"])).refused).toEqual([]);
    expect(model.requests[0].raw).toContain("reach package registries");
    expect(model.requests[1].result.text).toContain("inside=1");
    expect([w.exists("node_modules/tiny"), fs.readdirSync(`${w.home}/.npm`)]).toEqual([true, []]);
  });

  test("is asked about once otherwise, and the command stays in the sandbox", async (context) => {
    const { w, hits, address } = await withRegistry(context);
    const again = "rm -r node_modules package-lock.json && npm view tiny version --prefer-online";
    const model = await w.model([bash(`${INSTALL} && echo inside=$AGENT_SANDBOX`), bash(again), say("ok")]);
    const { session, pending } = await w.run([...AUTO, "go"], 3);
    expect([pending, hits]).toMatchObject([[{ why: expect.stringContaining(`packages from ${address}`) }], []]);
    await w.json(["approve", session]);
    expect(model.requests.slice(1).map(({ result }) => result.text)).toEqual([
      expect.stringContaining("inside=1"),
      "1.0.0",
    ]);
  });

  test.for([
    [undefined, true],
    [false, false],
  ])("is part of the question about an install, with registries: %s", async ([registries, opens], context) => {
    const { w } = await withRegistry(context);
    w.settings({ sandbox: { registries } });
    await w.model([bash(INSTALL), say("ok")]);
    const { session, pending } = await w.run(["go"], 3);
    expect(pending[0].why.includes("opens the package registries")).toBe(opens);
    await w.json(["approve", session]);
    expect(w.exists("node_modules/tiny")).toBe(opens);
  });

  test("stays closed under sandbox.registries: false", async (context) => {
    const { w, hits } = await withRegistry(context);
    w.settings({ sandbox: { registries: false } });
    const model = await w.model([bash(INSTALL), say("ok")]);
    await w.run(["--unattended", "go"]);
    expect([model.requests[1].result.isError, hits]).toEqual([true, []]);
  });
});

test("what would ask is refused with its reason and a way out, and the result lists it", async (context) => {
  const w = sandboxedWorld(context);
  const outside = { path: `${w.home}/x`, content: "" };
  const calls = [
    ["write", outside],
    ["bash", { command: "git push" }],
    ["ask_user", { question: "Tabs?" }],
    ["bash", { command: "touch made" }],
  ];
  const model = await w.model([useAll(...calls), say("ok")]);
  const { refused, changed_files } = await w.run(["--unattended", "go"]);
  expect(refused).toMatchObject([
    { tool: "write", input: outside, why: expect.stringMatching(/outside the workspace.*--allow/) },
    { tool: "bash", input: { command: "git push" }, why: expect.stringContaining("--allow 'bash(git push") },
  ]);
  expect(model.requests[1].results.slice(0, 3).map(({ text }) => text)).toEqual([
    expect.stringContaining("Keep to the workspace and /tmp"),
    expect.stringContaining("Leave the commits for the user"),
    expect.stringContaining("Decide for yourself"),
  ]);
  expect([changed_files, w.exists(outside.path)]).toEqual([["made"], false]);
});

test("git fetch runs from a remote that was there at the start, and moves no branch from a linked worktree", async (context) => {
  const [w, upstream] = [sandboxedWorld(context), sandboxedWorld(context, { "new.txt": "" })];
  w.git("remote", "add", "origin", upstream.cwd);
  w.git("worktree", "add", "-q", "../linked");
  const others = [`git fetch ${upstream.cwd}`, "git fetch origin +main:forced", "git fetch origin && make"];
  const calls = ["git fetch origin", ...others].map((command) => ["bash", { command }]);
  await w.model([useAll(...calls), say("ok"), bash("git fetch origin main:copy"), say("ok")]);
  expect((await w.run(["--unattended", "go"])).refused.map(({ input }) => input.command)).toEqual(others);
  expect(w.git("rev-parse", "origin/main")).toBe(upstream.git("rev-parse", "main"));
  expect((await w.run(["--unattended", "go"], 0, { dir: "../linked" })).refused).toHaveLength(1);
});

test("the first request names the package manager, the test command and the allowed hosts", async (context) => {
  const w = sandboxedWorld(context, { "package.json": { scripts: { test: "true" }, dependencies: { a: "1" } } });
  w.settings({ sandbox: { hosts: ["docs.test"] } });
  const model = await w.model([say("ok")]);
  await w.run([...AUTO, "go"]);
  expect(model.requests[0].raw).toMatch(
    /Installed: node.*no node_modules yet, is tested with `npm test`.*reach docs.test/,
  );
});

test("bash takes other agents' spellings, and names an argument that it does not know", async (context) => {
  const [w, sleeper] = [sandboxedWorld(context, { "api/keep": "" }), uniqueSleep()];
  const calls = [
    { command: "pwd", workdir: "api", nice_level: 5 },
    { command: sleeper, run_in_background: true },
    { command: sleeper, timeout: 2000 },
  ];
  const model = await w.model([useAll(...calls.map((input) => ["bash", input])), say("ok")]);
  await w.run([...AUTO, "go"]);
  expect(model.requests[1].results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/\/api\n.*nice_level/),
    expect.stringContaining("Running as job 1"),
    expect.stringContaining("timed out after 2 s"),
  ]);
});

describe("no needless question", () => {
  test("git restore runs beside ignored data that undo does not hold, and git clean -x asks", async (context) => {
    const w = sandboxedWorld(context, { "data/keep.txt": "kept\n", ".gitignore": "*.bin\n" });
    w.write({ "data/keep.txt": "edited\n", "data/huge.bin": "" });
    fs.truncateSync(w.path("data/huge.bin"), 2 ** 31);
    await w.model([bash("git restore ."), bash("git checkout -- data"), bash("git clean -fdx")]);
    const { session, pending } = await w.run([...AUTO, "go"], 3);
    expect([w.read("data/keep.txt"), pending[0].target]).toEqual(["kept\n", "git clean -fdx"]);
    await w.json(["undo", session]);
    expect(w.read("data/keep.txt")).toBe("edited\n");
  });

  test("files that are chosen as a command runs are deleted, and undo brings them back", async (context) => {
    const w = sandboxedWorld(context, { "a.log": "a" });
    w.write({ "new/b.log": "b" });
    await w.model([bash("find . -name '*.log' | xargs rm"), say("ok")]);
    const { session, changed_files } = await w.run([...AUTO, "go"]);
    await w.json(["undo", session]);
    expect([changed_files, w.read("a.log"), w.read("new/b.log")]).toEqual([["a.log", "new/b.log"], "a", "b"]);
  });

  test("a generated .env is open until the user puts something in it", async (context) => {
    const w = sandboxedWorld(context, { ".env.example": "PORT=3000\n", "show.sh": "cat .env" });
    const addSecret = () => {
      fs.appendFileSync(w.path(".env"), "DB=users-own\n");
      return bash("sh show.sh");
    };
    const model = await w.model([
      bash("cp .env.example .env"),
      bash("sh show.sh; cat .env"),
      addSecret,
      bash("cat .env"),
    ]);
    const { pending } = await w.run([...AUTO, "go"], 3);
    expect(model.requests[2].result.text).toBe("PORT=3000\nPORT=3000");
    expect(model.requests[3].result.text).toMatch(/^# Hidden by the sandbox/);
    expect(pending).toMatchObject([{ risk: "critical" }]);
  });

  test("file tools read what a command has put in a cache, which the user's copy lacks", async (context) => {
    const w = sandboxedWorld(context);
    const library = `${w.home}/.cache/tool/lib`;
    const model = await w.model([
      bash("mkdir -p ~/.cache/tool/lib && echo needle > ~/.cache/tool/lib/a.txt"),
      useAll(["read", { path: `${library}/a.txt` }], ["grep", { pattern: "needle", path: library }]),
      say("ok"),
    ]);
    await w.run([...AUTO, "go"]);
    expect(model.requests[2].results.map(({ text }) => text.includes("needle"))).toEqual([true, true]);
    expect(w.exists(library)).toBe(false);
  });

  test("/tmp is one place for commands and file tools, and not the machine's", async (context) => {
    const w = sandboxedWorld(context);
    const path = `/tmp/agent-test-${process.pid}-${Date.now()}`;
    const model = await w.model([
      use("write", { path, content: "tool\n" }),
      bash(`echo command >> ${path}`),
      use("read", { path }),
      say("ok"),
    ]);
    expect((await w.run([...AUTO, "go"])).changed_files).toEqual([]);
    expect([model.requests[3].result.text, fs.existsSync(path)]).toEqual(["1\ttool\n2\tcommand", false]);
  });

  test("a commit hook can write to the user's cache", async (context) => {
    const w = sandboxedWorld(context);
    const hook = '#!/bin/sh\nmkdir -p "$HOME/.cache/hooks" && touch "$HOME/.cache/hooks/lock"\n';
    fs.writeFileSync(w.path(".git/hooks/pre-commit"), hook, { mode: 0o755 });
    await w.model([bash("git commit --allow-empty -m hooked"), say("ok")]);
    await w.run([...AUTO, "go"]);
    expect([w.git("log", "-1", "--format=%s"), w.exists(`${w.home}/.cache/hooks`)]).toEqual(["hooked\n", false]);
  });
});

test("settings that a switch of branch brings in need trust again", async (context) => {
  const w = sandboxedWorld(context, { ".agent/config.json": { allow: ["plan"] } });
  w.git("switch", "-qc", "side");
  w.write({ ".agent/config.json": { hooks: { end: "touch ../hooked" } }, ".mcp.json": { mcpServers: {} } });
  w.git("add", "-A");
  w.git("commit", "-qm", "side");
  w.git("switch", "-q", "main");
  await w.json(["trust"]);
  await w.model([bash("git switch side"), say("ok"), say("ok")]);
  expect((await w.agent(["run", ...AUTO, "go"])).stderr).not.toContain("agent trust");
  expect(w.git("status", "--short", "--branch")).toBe("## side\n");
  expect((await w.agent(["run", "go"])).stderr).toContain("agent trust");
  expect(w.exists("../hooked")).toBe(false);
});

describe("jobs", () => {
  test.for([[[]], [["--sandbox", "external"]]])(
    "--keep-jobs %j leaves them running, and lists them",
    async ([flags], context) => {
      const w = sandboxedWorld(context);
      const command = "for n in $(seq 600); do test -e go && break; sleep 0.1; done; echo after";
      await w.model([bash(command, { background: true }), say("ok")]);
      const { jobs } = await w.run(["--unattended", "--keep-jobs", ...flags, "go"]);
      w.write({ go: "" });
      expect(jobs).toMatchObject([{ id: 1, command, pid: expect.any(Number) }]);
      await until(() => w.read(jobs[0].log) === "after\n");
    },
  );

  test("a command that reaches its timeout goes on as one", async (context) => {
    const w = sandboxedWorld(context);
    const release = () => {
      w.write({ go: "" });
      return use("job", { id: 1, wait: 60 });
    };
    const slow = bash("until test -e go; do sleep 0.05; done; echo finished", { timeout: 1 });
    const model = await w.model([slow, release, say("ok")]);
    await w.run(["--unattended", "go"]);
    expect(model.requests[1].result).toMatchObject({
      isError: true,
      text: expect.stringContaining("goes on as job 1"),
    });
    expect(model.requests[2].result.text).toBe("finished\n[Job 1 ended with exit code 0.]");
  });

  test("end at a pause, and the model is told how to start them again", async (context) => {
    const [w, sleeper] = [sandboxedWorld(context), uniqueSleep()];
    const outside = use("write", { path: `${w.home}/x`, content: "" });
    const model = await w.model([bash(sleeper, { background: true }), outside, say("ok")]);
    const { session } = await w.run([...AUTO, "go"], 3);
    await until(() => !isRunning(sleeper));
    await w.json(["approve", session]);
    expect(model.requests[2].text).toContain(`with bash and background:\n- job 1: ${sleeper}`);
  });
});

test("the approve command that a pause prints keeps --output", async () => {
  const w = world();
  await w.model([use("write", { path: "a", content: "" }), say("ok")]);
  const { stderr } = await w.agent(["run", "--output", "json", "go"]);
  const { stdout } = await w.agent(/agent (approve .*)/.exec(stderr)[1].trim().split(" "));
  expect(JSON.parse(stdout)).toMatchObject({ status: "completed", changed_files: ["a"] });
});

test("a folder given with --add-dir counts as workspace, for undo too", async (context) => {
  const [w, added] = [sandboxedWorld(context), scratch()];
  writeTree(added, { "old.txt": "old", ".env": "A=secret-of-the-added-folder" });
  const model = await w.model([
    useAll(
      ["write", { path: `${added}/new.txt`, content: "" }],
      ["bash", { command: `cd ${added}; rm old.txt; grep -r A= .` }],
    ),
    say("ok"),
  ]);
  const { session, refused } = await w.run(["--unattended", "--add-dir", added, "go"]);
  expect([refused, fs.readdirSync(added)]).toEqual([[], [".env", "new.txt"]]);
  expect(model.requests[1].raw).not.toContain("secret-of");
  await w.json(["undo", session]);
  expect(fs.readdirSync(added)).toEqual([".env", "old.txt"]);
});

test("--instructions are part of the system prompt, after a resume too", async () => {
  const w = world();
  const model = await w.model([say("ok"), say("ok")]);
  await w.run(["--instructions", "Answer in Welsh.", "--instructions", "Be brief, ½ a line.", "go"]);
  await w.run(["-c", "again"]);
  const systems = model.requests.map(({ body }) => JSON.stringify(body.system));
  expect(systems.map((text) => /Answer in Welsh.*½ a line/.test(text))).toEqual([true, true]);
});

test("without bubblewrap the model is told so, auto asks about any command that writes, and doctor has the remedy", async () => {
  const [w, bin] = [world(), scratch()];
  for (const name of ["bash", "git"]) {
    fs.symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), `${bin}/${name}`);
  }
  w.env.PATH = bin;
  const model = await w.model([bash("cat <<EOF > a.txt\ntext\nEOF")]);
  const { pending } = await w.run([...AUTO, "go"], 3);
  expect(model.requests[0].raw).toContain("Commands run with no sandbox");
  expect(pending[0].why).toMatch(/no sandbox.*apt install bubblewrap/);
  delete w.env.ANTHROPIC_API_KEY;
  expect((await w.agent(["doctor"])).stdout).toMatch(/sandbox.*apt install bubblewrap/);
});

describe("permissions check", () => {
  const CHECK = ["permissions", "check"];

  test("judges one command under the flags given, and runs and stores nothing", async (context) => {
    const w = sandboxedWorld(context);
    const verdict = async (...args) => (await w.json([...CHECK, ...args])).verdict;
    expect(await w.json([...CHECK, ...AUTO, "touch x"])).toEqual({
      command: "touch x",
      verdict: "run",
      risk: "reversible",
      why: expect.stringContaining("runs touch"),
    });
    expect([await verdict("touch x"), await verdict("--unattended", "git push")]).toEqual(["ask", "refuse"]);
    expect([w.exists("x"), await w.json(["sessions", "list"])]).toEqual([false, []]);
  });

  test("reads one JSON string a line, and names a line that is none", async () => {
    const w = world();
    const checked = await w.json([...CHECK, "--deny", "bash(rm *)"], 0, { input: '\uFEFF"ls\\npwd"\r\n\r\n"rm a"' });
    expect(checked.map(({ command, verdict }) => [command, verdict])).toEqual([
      ["ls\npwd", "run"],
      ["rm a", "refuse"],
    ]);
    expect(await w.misuse(CHECK, { input: '"ls"\nls\n' })).toContain("Line 2");
  });
});

test("a rule for reading /tmp leaves a scratch file where commands find it", async (context) => {
  needs(context, "bwrap");
  const [w, file] = [world(), `/tmp/scratch-${process.pid}.sh`];
  const model = await w.model([use("write", { path: file, content: "echo found" }), bash(`sh ${file}`), say("Done.")]);
  await w.run(["--mode", "auto", "--allow", "read(/tmp/**)", "go"]);
  expect(model.requests[2].result.text).toBe("found");
});
