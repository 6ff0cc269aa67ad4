import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { agentHome } from "../../src/config/home.ts";
import { readJsonFile } from "../../src/config/json.ts";
import { loadSettings } from "../../src/config/settings/settings.ts";
import { trustRequest } from "../../src/config/trust/trust.ts";
import { UsageError } from "../../src/core/errors.ts";
import { at, fixture, PROJECT, place, USER, utf16 } from "./place.ts";

const load = (content) => loadSettings(at(place({ [USER]: content }).workspace));

test("the agent's home is absolute, however it is given", () => {
  const { home } = place();
  expect(agentHome()).toBe(`${home}/.agent`);
  vi.stubEnv("AGENT_HOME", "~/elsewhere/");
  expect(agentHome()).toBe(`${home}/elsewhere`);
  vi.stubEnv("AGENT_HOME", "here");
  expect(agentHome()).toBe(path.resolve("here"));
});

test.each(["", " \n", "// later", "{}", '{"$schema": "x", "model": null}'])("%j gives the defaults", async (text) => {
  expect(await load(text)).toEqual({
    settings: {
      allow: [],
      ask: [],
      otherAgents: true,
      languageServers: true,
      maxTasks: 4,
      worktree: { copy: [] },
      claudeHooks: [],
      outsideImports: [],
      env: {},
      addedDirs: [],
      askInPlanMode: false,
      claudeMemory: {},
      attribution: {},
      plugins: [],
      commandRules: {},
      environment: expect.objectContaining({ variables: {} }),
      deny: [],
      verify: [],
      notes: true,
      notify: true,
      editorMode: "normal",
      retries: 8,
      stallTimeout: 300,
      prices: {},
      models: {},
      hooks: { before_tool: [], after_tool: [], end: [] },
      sandbox: { writable: [], hosts: [], excludedCommands: [] },
      mcpServers: {},
      mcpWait: 10,
      terminalMcpWait: 1.5,
      toolLoading: "auto",
      compactAt: 180_000,
      providers: {},
      memory: expect.objectContaining({ enabled: true }),
    },
    warnings: [],
    trustsOwnFiles: true,
    pluginFiles: [],
  });
});

test("reads every key", async () => {
  const { workspace, home } = place({ [USER]: fixture("config.json") });
  expect(await loadSettings(at(workspace))).toEqual({
    settings: {
      model: "compat/coder",
      baseUrl: "http://localhost:8080",
      mode: "edit",
      allow: ["bash(npm test *)"],
      ask: [],
      otherAgents: true,
      languageServers: true,
      maxTasks: 4,
      worktree: { copy: [] },
      claudeHooks: [],
      outsideImports: [],
      env: {},
      addedDirs: [],
      askInPlanMode: false,
      claudeMemory: {},
      attribution: {},
      plugins: [],
      commandRules: {},
      environment: expect.objectContaining({ variables: {} }),
      deny: ["read(secrets/**)", "bash(git push *)"],
      verify: ["npm test"],
      notes: false,
      notify: false,
      editorMode: "normal",
      retries: 3,
      stallTimeout: 300,
      prices: { coder: { input: 2, output: 10, cache_read: 0.2, cache_write: 2.5 } },
      models: { coder: { window: 32768, maxOutput: 4096, thinking: "none" } },
      hooks: {
        before_tool: [],
        after_tool: [{ command: "npm run format", tools: ["edit", "write"], timeout: 20 }],
        end: [{ command: "echo done", timeout: 60 }],
      },
      sandbox: { writable: [`${home}/.npm`], hosts: ["registry.npmjs.org"], excludedCommands: [] },
      webSearch: { provider: "searxng", url: "http://localhost:8888", keyEnv: "SEARCH_KEY" },
      mcpServers: { docs: { url: "https://mcp.example.com/mcp" } },
      mcpWait: 20,
      terminalMcpWait: 20,
      toolLoading: "code",
      compactAt: 90_000,
      providers: {
        lab: { api: "compat", baseUrl: "http://localhost:8000", keyEnv: "LAB_KEY", headers: { "x-team": "a" } },
      },
      fallbackModel: "claude-opus-5-6",
      summaryModel: "claude-haiku-5-5",
      effort: "high",
      memory: expect.objectContaining({ enabled: false }),
    },
    warnings: [],
    trustsOwnFiles: true,
    pluginFiles: [],
  });
});

test.each([
  ["comments and trailing commas", '{ /* a */ "mode": "edit", // b\n "deny": ["edit(é)",], "retries": 2, }'],
  ["a BOM and CRLF", '\ufeff{\r\n"mode": "edit",\r\n"deny": ["edit(é)"], "retries": 2}\r\n'],
  ["UTF-16", utf16('{"mode": "edit", "deny": ["edit(é)"], "retries": 2}')],
  ["Latin-1", Buffer.from('{"mode": "edit", "deny": ["edit(é)"], "retries": 2}', "latin1")],
  ["other spellings", '{"Mode": " EDIT", "DENY": "edit(é)", "retries": "2"}'],
])("accepts %s", async (_name, content) => {
  expect((await load(content)).settings).toMatchObject({ mode: "edit", deny: ["edit(é)"], retries: 2 });
});

test.each([
  ['{\n"mode": "edit"\n"deny": []}', /line 3: broken JSON near "\w+": a comma is missing/],
  ["{\n'mode': 1}", /line 2: .*double quotes/],
  ['{"deny": [\n"edit"', /line 2: broken JSON near "deny": close bracket expected/],
  ["[]", /line 1: the content must be an object/],
  ['{\n"mode": "yolo"}', /line 2: "mode" must be one of plan, ask/],
  ['{"deny": [\n"edit",\n"bash(rm"]}', /line 3: "deny" cannot be used: .*tool\(pattern\)/],
  ['{"deny": "edit",\n"Deny": []}', /line 2: "Deny" is already set on line 1/],
  ['{\n"dney": []}', /line 2: "dney" is not a setting. Did you mean "deny"/],
  ['{"denied": []}', /Did you mean "deny"/],
  ['{"stal_timout": 1}', /Did you mean "stall_timeout"/],
  ['{"hooks": {"before_tools": "x"}}', /"hooks.before_tools" .* Did you mean "before_tool"/],
  ['{"hooks": {"end": {"timeout": 1}}}', /"hooks.end" has no "command"/],
  ['{"hooks": {"end": {"command": "x", "tools": "Edit|Write"}}}', /list of tool names/],
  ['{"prices": {"m": {"input": 1}}}', /"prices.m" has no "output"/],
  ['{"retries": -1}', /"retries" must be a whole number/],
  ['{"stall_timeout": 1e10}', /at most 86400/],
  ['{"base_url": "localhost:8080"}', /starts with http/],
  ['{"web_search": {"provider": "searxng"}}', /has no "url"/],
])("points at the mistake in %j", async (content, message) => {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain("/.agent/config.json, line");
  expect(error.message).toMatch(message);
});

test("an unknown key and full mode are ignored with a warning", async () => {
  const { settings, warnings } = await load('{"theme": "dark",\n"mode": "Full"}');
  expect(settings.mode).toBeUndefined();
  expect(warnings).toEqual([expect.stringMatching(/line 1: "theme"/), expect.stringMatching(/line 2: .*--mode full/)]);
});

test.each([
  ["read(secrets\\**)", 1],
  ["Edit(config\\prod)", 1],
  ["read(docs\new)", 1],
  ["edit(app/\\[id\\]/**)", 0],
  ["bash(printf a\\n)", 0],
])("%j gets %i warnings of a Windows path", async (deny, count) => {
  expect((await load({ deny })).warnings).toEqual(
    Array(count).fill(expect.stringContaining("Separate folders with /")),
  );
});

test("a rule in another encoding than its file gets a warning", async () => {
  const mixed = Buffer.concat([Buffer.from("// café\n"), Buffer.from('{"deny": "read(clé)"}', "latin1")]);
  expect((await load(mixed)).warnings).toEqual([expect.stringMatching(/line 2: .*may never match/)]);
});

test("a rule pasted with a no-break space gets a warning", async () => {
  expect((await load({ deny: "bash(git\u00a0push *)" })).warnings).toEqual([expect.stringMatching(/may never match/)]);
});

test.each([
  ["a pipe", (file) => execFileSync("mkfifo", [file]), /not a regular file/],
  ["a device", (file) => fs.symlinkSync("/dev/zero", file), /not a regular file/],
  ["a folder", (file) => fs.mkdirSync(file), /not a regular file/],
  ["a huge file", (file) => fs.writeFileSync(file, " ".repeat(3e6)), /larger than/],
  ["endless nesting", (file) => fs.writeFileSync(file, "[".repeat(1e5)), /nested too deeply/],
])("refuses %s", async (_name, make, message) => {
  const { root, workspace } = place({ "project/.agent/other": "" });
  make(`${root}/${PROJECT}`);
  await expect(loadSettings(at(workspace))).rejects.toThrow(message);
});

test("a trusted project beats the user, and lists add up", async () => {
  const side = (name) => ({
    model: name,
    verify: name,
    allow: [`bash(${name})`, "grep"],
    deny: `edit(${name})`,
    hooks: { end: name },
    sandbox: { writable: name, hosts: name },
    models: { [name]: { window: 1 }, both: { window: name.length } },
  });
  const { workspace } = place({ [USER]: { ...side("user"), retries: 0 }, [PROJECT]: side("project") });
  const { settings } = await loadSettings(at(workspace), (await trustRequest(at(workspace))).digest);
  expect(settings).toMatchObject({
    model: "project",
    verify: ["project"],
    retries: 0,
    allow: ["bash(user)", "grep", "bash(project)"],
    deny: ["edit(user)", "edit(project)"],
    hooks: { end: [{ command: "user" }, { command: "project" }] },
    sandbox: {
      writable: [`${workspace}/user`, `${workspace}/project`],
      hosts: ["user", "project"],
      excludedCommands: [],
    },
    models: { user: { window: 1 }, project: { window: 1 }, both: { window: 7 } },
  });
});

test("in the home folder the one settings file is the user's", async () => {
  const { home } = place({ [USER]: { hooks: { end: "x" } } });
  const { settings, untrusted } = await loadSettings(at(home));
  expect([settings.hooks.end.length, untrusted]).toEqual([1, undefined]);
});

test("any JSON either loads or is a usage error", async () => {
  const { workspace, write } = place();
  const keys = fc.constantFrom(...Object.keys(JSON.parse(fixture("config.json").toString())), "__proto__", "x");
  await fc.assert(
    fc.asyncProperty(fc.dictionary(keys, fc.jsonValue(), { maxKeys: 2 }), fc.jsonValue(), async (settings, mcp) => {
      write({ [PROJECT]: settings, "project/.mcp.json": { mcpServers: mcp } });
      await loadSettings(at(workspace)).catch((error) => expect(error).toBeInstanceOf(UsageError));
    }),
  );
});

test("readJsonFile agrees with JSON.parse, and refuses what holds no single meaning", async () => {
  const { root, write } = place({ "empty.json": "", "twice.json": '{"a": 1, "a": 2}' });
  await fc.assert(
    fc.asyncProperty(fc.json(), async (text) => {
      write({ "a.json": `// comment\n${text}` });
      expect(await readJsonFile(`${root}/a.json`)).toEqual(JSON.parse(text));
    }),
  );
  await expect(readJsonFile(`${root}/empty.json`)).rejects.toThrow(/missing or empty/);
  await expect(readJsonFile(`${root}/none.json`)).rejects.toThrow(/missing or empty/);
  await expect(readJsonFile(`${root}/twice.json`)).rejects.toThrow(/already set/);
});

test.each([
  [`${USER}.txt`, "config.json"],
  [`${PROJECT}.TXT`, "config.json"],
  [USER.replace("config.json", "settings.json"), "config.json"],
  [`${PROJECT}c`, "config.json"],
  ["project/.mcp.json.txt", ".mcp.json"],
])("%s is not read, and a warning says so", async (name, wanted) => {
  const { root, workspace } = place({ [name]: { deny: "bash" } });
  const { settings, warnings } = await loadSettings(at(workspace));
  expect(settings.deny).toEqual([]);
  expect(warnings).toEqual([`${root}/${name} is not read under that name. Rename it to ${wanted}.`]);
});

test("settings in another letter case are read or named, as the file system has it", async () => {
  const { settings, warnings } = await loadSettings(
    at(place({ "home/.agent/Config.json": { deny: "bash" } }).workspace),
  );
  expect([...settings.deny, ...warnings]).toEqual([expect.stringMatching(/^bash$|Rename it to config.json/)]);
});

test.each([USER, PROJECT, "project/.mcp.json"])("a link to nothing at %s gets a warning", async (name) => {
  const { root, workspace } = place();
  fs.mkdirSync(path.dirname(`${root}/${name}`), { recursive: true });
  fs.symlinkSync("moved.json", `${root}/${name}`);
  expect((await loadSettings(at(workspace))).warnings).toEqual([
    expect.stringContaining(`${name} is a link to nothing`),
  ]);
});

test("a project cannot set how long memories last, and is told so", async () => {
  const { workspace } = place({ [PROJECT]: '{ "memory": { "retention_days": 5 } }' });
  const { settings, warnings, untrusted } = await loadSettings(at(workspace));
  expect([settings.memory.retentionDays, untrusted]).toEqual([undefined, undefined]);
  expect(warnings).toEqual([expect.stringContaining('"memory.retention_days" is ignored here')]);
});
