import fs from "node:fs";
import { expect, test } from "vitest";
import { mcpServer } from "../support/mcp-server.ts";
import { bash, say, use } from "../support/model.ts";
import { until, writeTree } from "../support/scratch.ts";
import { sendJson, serve } from "../support/servers.ts";
import { FULL, KEY, world } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const TRUSTED = ["--trust", ...FULL];
const hooked = (event, hook, more = {}) => ({ [SETTINGS]: { hooks: { [event]: [{ ...more, hooks: [hook] }] } } });
const DENIES = { decision: "block", reason: "NOT-THAT" };

test("an http hook is sent the event with only the variables that it lists, and can refuse a call", async () => {
  const server = await serve((_request, response) => sendJson(response, DENIES));
  const headers = { Authorization: "Bearer $TEAM ${OTHER}$ANTHROPIC_API_KEY." };
  const allowedEnvVars = ["TEAM", "ANTHROPIC_API_KEY"];
  const w = world(hooked("PreToolUse", { type: "http", url: server.url, headers, allowedEnvVars }));
  Object.assign(w.env, { TEAM: "ours", OTHER: "unlisted" });
  const model = await w.model([bash("touch x"), say("ok")]);
  expect((await w.json(["trust"])).enables).toEqual([expect.stringContaining(`${server.url}, with $TEAM`)]);
  await w.run([...FULL, "go"]);
  expect([w.exists("x"), model.requests[1].result.text]).toEqual([false, expect.stringContaining("NOT-THAT")]);
  expect(server.requests[0].headers.authorization).toBe("Bearer ours .");
  expect(JSON.parse(server.requests[0].body)).toMatchObject({ tool_name: "Bash", tool_input: { command: "touch x" } });
  expect(JSON.stringify(server.requests)).not.toContain(KEY);
});

test.each([
  ["status 500", (response) => sendJson(response, DENIES, 500)],
  ["must be a JSON object", (response) => response.end("no")],
  ["timed out", () => {}],
])("an http hook that fails blocks nothing: %s", async (warning, answer) => {
  const server = await serve((_request, response) => answer(response));
  const timeout = warning === "timed out" ? 0.2 : 60;
  const w = world(hooked("PreToolUse", { type: "http", url: server.url, timeout }));
  await w.model([bash("touch x"), say("ok")]);
  expect((await w.agent(["run", ...TRUSTED, "go"])).stderr).toContain(warning);
  expect(w.exists("x")).toBe(true);
});

test("an mcp_tool hook calls its tool with the event's fields, and a missing tool is a warning", async () => {
  const result = { content: [{ type: "text", text: JSON.stringify(DENIES) }] };
  const server = mcpServer({ tools: [{ name: "scan", inputSchema: { type: "object" }, result }] });
  const hook = { type: "mcp_tool", server: "my.guard", tool: "scan", input: { what: ["is ${tool_input.command}"] } };
  const w = world({ [SETTINGS]: { hooks: { PreToolUse: [{ hooks: [hook, { ...hook, tool: "gone" }] }] } } });
  w.settings({ mcp_servers: { "my.guard": server.entry } });
  await w.model([bash("touch x"), say("ok")]);
  expect((await w.agent(["run", ...TRUSTED, "go"])).stderr).toContain("No connected server has that tool");
  expect(w.exists("x")).toBe(false);
  expect(server.received("tools/call").map(({ params }) => params.arguments)).toEqual([{ what: ["is touch x"] }]);
});

test("an agent hook looks around, gets no approval, starts no other, and counts against the run", async () => {
  const hook = { type: "agent", prompt: "Is it allowed? $ARGUMENTS" };
  const w = world({ ...hooked("PreToolUse", hook, { matcher: "Write|Read|Bash" }), "rules.txt": "NO-X" });
  const [judged, turns] = [[], []];
  const looks = [use("read", { path: "rules.txt" }), bash("touch y"), say('{"ok": false, "reason": "NOT-THAT"}')];
  const steps = [use("write", { path: "x", content: "" }), say("ok")];
  await w.model((request) =>
    request.headers["x-agent-purpose"] === "judge" ? looks[judged.push(request) - 1] : steps[turns.push(request) - 1],
  );
  const result = await w.run(["--trust", "--mode", "edit", "go"]);
  expect(judged[1].result.text).toContain("NO-X");
  expect(judged[2].result.text).toContain("A hook cannot ask");
  expect(turns[1].result.text).toContain("NOT-THAT");
  expect([w.exists("x"), w.exists("y"), result.steps]).toEqual([false, false, 5]);
});

test("CLAUDE_ENV_FILE sets variables for commands, whose secrets are redacted", async () => {
  const secret = "q7Zr41xLp0aVt93Kd";
  const lines = `export PATH="$PWD/tools:$PATH" DEPLOY_TOKEN=${secret} NOTE='a=b c' GIT_DIR=/nowhere`;
  const w = world({
    ...hooked("SessionStart", { command: 'cat exports >> "$CLAUDE_ENV_FILE"' }),
    exports: lines,
    "tools/greet": '#!/bin/sh\necho "$NOTE|$GIT_DIR|$DEPLOY_TOKEN"',
  });
  fs.chmodSync(w.path("tools/greet"), 0o755);
  const model = await w.model([bash("greet"), say("ok")]);
  const { stderr } = await w.agent(["run", ...TRUSTED, "go"]);
  expect(model.requests[1].result.text).toMatch(/a=b c\|\|\S/);
  expect(model.requests[1].text).not.toContain(secret);
  expect(stderr).toContain("GIT_DIR in a hook's CLAUDE_ENV_FILE is not honoured");
});

test("what an async hook says reaches the model at a later step", async () => {
  const w = world(hooked("UserPromptSubmit", { command: "echo LATE-NEWS >&2; exit 2", asyncRewake: true }));
  const model = await w.model(({ text, step }) =>
    text.includes("LATE-NEWS") ? say("ok") : bash(`sleep 0.2 #${step}`),
  );
  await w.run([...TRUSTED, "go"]);
  expect(model.requests.at(-1).text).toContain("ran in the background");
});

const frontMatter = (event, command, more = "") =>
  `---\nname: careful\ndescription: Careful\nhooks:\n  ${event}:\n    - hooks:\n        - type: command\n          command: ${command}\n${more}---\nBe careful.\n`;

test.each([
  ["the model loads it", "go", [bash("true 1"), use("skill", { name: "careful" })], "", "x\nx\n"],
  ["the user types it", "/careful", [], "", "x\nx\n"],
  ["it is typed, and only once if it says so", "/careful", [], "          once: true\n", "x\n"],
])("a skill's hooks run after %s", async (_name, prompt, before, more, log) => {
  const w = world({ ".claude/skills/careful/SKILL.md": frontMatter("PreToolUse", "echo x >> log", more) });
  await w.model([...before, bash("true 2"), bash("true 3"), say("ok")]);
  await w.run([...TRUSTED, prompt]);
  expect(w.read("log")).toBe(log);
});

test.each([
  [["--trust"], "PreToolUse", true],
  [["--trust"], "Stop", true],
  [[], "PreToolUse", false],
])("an agent's hooks run for it alone, and need trust: %j %s", async (flags, event, runs) => {
  const w = world({ ".claude/agents/careful.md": frontMatter(event, "cat >> log") });
  await w.model([use("delegate", { agent: "careful", task: "t" }), bash("true"), say("done"), bash("ls"), say("ok")]);
  await w.run([...flags, ...FULL, "go"]);
  expect(w.exists("log") && JSON.parse(w.read("log")).agent_type).toBe(runs && "careful");
  expect((await w.agent(["doctor"])).stdout).not.toContain("not honoured");
});

test("hooks in front matter that cannot be read are a warning", async () => {
  const w = world({
    ".claude/agents/a.md": "---\ndescription: A\nhooks:\n  PreToolUse:\n    - hooks: [{type: x}]\n---\n",
  });
  await w.model([say("ok")]);
  expect((await w.agent(["run", "go"])).stderr).toMatch(/a\.md: .*must be command, prompt, agent, http or mcp_tool/);
});

test("after a compaction PostCompact hooks run, and so do SessionStart hooks that wait for one", async () => {
  const hooks = {
    PostCompact: [{ hooks: [{ command: "cat > compacted" }] }],
    SessionStart: [{ matcher: "compact", hooks: [{ command: "echo USE-PNPM" }] }],
  };
  const w = world({ [SETTINGS]: { hooks } });
  let turns = 0;
  const model = await w.model(({ headers }) => {
    if (headers["x-agent-purpose"] === "summary") return say("THE-SUMMARY");
    return w.exists("compacted") ? say("ok") : { text: "word ".repeat(2000), ...bash(`echo ${turns++}`) };
  });
  await w.run([...TRUSTED, "--context-window", "24000", "go"]);
  await until(() => w.read("compacted"));
  expect(JSON.parse(w.read("compacted")).compact_summary).toContain("THE-SUMMARY");
  expect([model.requests[0], model.requests.at(-1)].map(({ text }) => text.includes("USE-PNPM"))).toEqual([
    false,
    true,
  ]);
});

test("trust from a release that ran fewer kinds of hook still holds for what that one read", async () => {
  const stop = [
    { type: "command", command: "touch old", once: true },
    { type: "http", url: "http://127.0.0.1:2" },
    { type: "agent", prompt: "Look" },
  ];
  const w = world({
    [SETTINGS]: {
      permissions: { allow: ["Bash(touch *)"] },
      outputStyle: "Concise",
      enabledPlugins: { "a@b": true },
      hooks: {
        PostCompact: [{ hooks: [{ command: "true" }] }],
        Stop: [{ hooks: stop }],
        PostToolUseFailure: [{ hooks: [{ type: "prompt", prompt: "Judge" }] }],
      },
    },
  });
  await w.json(["trust"]);
  const [name] = fs.readdirSync(`${w.agentHome}/trust`);
  const record = { version: 1, workspace: w.cwd, digest: "ca8de15f270ef5bf4a718aff6595290e", decision: "granted" };
  writeTree(w.agentHome, { [`trust/${name}`]: record });
  const model = await w.model([bash("touch x"), say("ok")]);
  const { code, stderr } = await w.agent(["run", "go"]);
  expect([code, w.exists("x"), w.exists("old"), model.requests.length]).toEqual([0, true, true, 2]);
  expect(stderr).toContain("agent trust");
  expect(stderr).not.toContain("failed");
});
