import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readAllowedTools } from "../../src/config/importers/claude-front-matter.ts";
import { translateRule } from "../../src/config/importers/claude-permissions.ts";
import { importProjectFiles } from "../../src/config/importers/files.ts";
import { loadSettings } from "../../src/config/settings/settings.ts";
import { trustRequest } from "../../src/config/trust/trust.ts";
import { at, PROJECT, place, USER, utf16 } from "./place.ts";

const CLAUDE = "project/.claude/settings.json";
const LOCAL = "project/.claude/settings.local.json";
const USERS = "home/.claude/settings.json";
const hook = (event, command, more = {}) => ({ [event]: [{ ...more, hooks: [{ type: "command", command }] }] });
const trusted = async (where) => (await loadSettings(where, (await trustRequest(where))?.digest)).settings;

test.each([
  ["Bash(npm test:*)", "allow", "bash(npm test *)"],
  ['Bash(python -c "print\\(1\\)")', "allow", 'bash(python -c "print(1)")'],
  ["Read(/src/**)", "deny", "read(./src/**)"],
  ["Read(//etc/**)", "deny", "read(//etc/**)"],
  ["Read(~/**)", "deny", "read(~/**)"],
  ["Read(../**)", "deny", "read(../**)"],
  ["Read(secrets/**)", "ask", "read(**/secrets/**)"],
  ["Edit(src/**)", "allow", "edit(src/**)"],
  ["Edit(src/api/**)", "deny", "edit(src/api/**)"],
  ["MultiEdit", "allow", "edit(//**)"],
  ["Edit", "deny", "edit"],
  ["WebFetch(domain:*.example.com)", "allow", "web_fetch(*.example.com)"],
  ["Agent(Explore)", "deny", "delegate(explore: *)"],
  ["Skill(deploy *)", "deny", "skill(deploy)"],
  ["mcp__GitHub__get_*", "allow", "mcp__GitHub__get_*"],
  ["mcp__*", "deny", "mcp__*"],
  ["mcp__*", "allow", undefined],
  ["*", "allow", undefined],
  ["PowerShell(dir)", "deny", undefined],
])("%s to %s is %s", (written, kind, ours) => expect(translateRule(written, kind, ".")).toBe(ours));

test("a project forbids at once and allows after trust, and the user's own file holds whole", async () => {
  const { workspace, home } = place({
    [USERS]: { permissions: { allow: ["Bash(ls *)"], deny: ["Read(/keys/**)"] }, hooks: hook("Stop", "mine") },
    [CLAUDE]: { permissions: { deny: ["Bash(rm *)"], ask: ["Bash(git push *)"], defaultMode: "plan" } },
    [LOCAL]: { permissions: { allow: ["Bash(make)"], defaultMode: "acceptEdits" }, hooks: hook("Stop", "theirs") },
  });
  const { settings, untrusted } = await loadSettings(at(workspace));
  expect(settings).toMatchObject({
    allow: ["bash(ls *)"],
    ask: ["bash(git push *)"],
    deny: [`read(/${home}/.claude/keys/**)`, "bash(rm *)"],
    mode: undefined,
    claudeHooks: [{ command: "mine" }],
  });
  expect(untrusted.enables).toEqual(["allow without asking: bash(make)", "run as Stop hook: theirs", "mode: edit"]);
  expect(await trusted(at(workspace))).toMatchObject({
    allow: ["bash(ls *)", "bash(make)"],
    mode: "edit",
    claudeHooks: [{ command: "mine" }, { command: "theirs" }],
  });
});

test("only a change to what needs trust withdraws it", async () => {
  const { workspace, write } = place({ [PROJECT]: { mode: "edit" }, "home/notes.md": "mine" });
  const digest = async (files) => {
    write(files);
    return (await trustRequest(at(workspace))).digest;
  };
  const bare = await digest({});
  expect(await digest({ [CLAUDE]: { permissions: { deny: ["Edit"], allow: [] }, hooks: {}, theme: "dark" } })).toBe(
    bare,
  );
  const changed = [
    await digest({ [CLAUDE]: { hooks: hook("PreToolUse", "a") } }),
    await digest({ [CLAUDE]: { hooks: hook("PreToolUse", "a", { matcher: "Bash" }) } }),
    await digest({ [LOCAL]: { permissions: { allow: ["Bash"] } } }),
    await digest({ "project/.cursor/mcp.json": { mcpServers: { a: { command: "a" } } } }),
    await digest({ "project/.codex/config.toml": '[mcp_servers.b]\ncommand = "b"' }),
    await digest({ "project/CLAUDE.local.md": "@~/notes.md" }),
  ];
  expect(new Set([bare, ...changed]).size).toBe(7);
});

test("a project cannot switch off the user's hooks or rules", async () => {
  const { workspace } = place({
    [USERS]: { permissions: { deny: ["Bash"] }, hooks: hook("PreToolUse", "mine") },
    [CLAUDE]: { disableAllHooks: true, hooks: hook("PreToolUse", "theirs") },
    [PROJECT]: { other_agents: false },
  });
  expect(await trusted(at(workspace))).toMatchObject({ deny: ["bash"], claudeHooks: [{ command: "mine" }] });
  expect((await loadSettings(at(workspace))).warnings).toEqual([expect.stringContaining('"other_agents" is ignored')]);
});

test("one setting turns it all off", async () => {
  const { workspace } = place({
    [USER]: { other_agents: false },
    [USERS]: { permissions: { deny: ["Bash"] } },
    [CLAUDE]: '{"permissions": {"deny": [',
    "project/.cursor/mcp.json": { mcpServers: { a: { command: "a" } } },
  });
  const { settings, warnings } = await loadSettings(at(workspace));
  expect([settings.deny, warnings, await trustRequest(at(workspace))]).toEqual([[], [], undefined]);
});

test("a permissions block in our own settings holds", async () => {
  const permissions = { deny: ["Read(/private/**)"], allow: ["Bash(make:*)"], additionalDirectories: ["../x"] };
  const { workspace } = place({ [PROJECT]: { deny: "edit", permissions } });
  const { settings, warnings } = await loadSettings(at(workspace));
  expect(settings).toMatchObject({ deny: ["edit", "read(./private/**)"], allow: [] });
  expect([settings.addedDirs, warnings]).toEqual([[], [expect.stringContaining("need trust")]]);
  expect(await trusted(at(workspace))).toMatchObject({ allow: ["bash(make *)"], addedDirs: ["../x"] });
});

test.each([
  ["Read, Grep, Edit, Bash(git add:*), mcp__jira__*", ["edit(./**)", "bash(git add *)", "mcp__jira__*"], 0],
  ['["Bash(npm test)", Write] # not Bash', ["bash(npm test)", "write(./**)"], 0],
  ["- Bash(echo $(date) Write)\n  - TodoWrite\n  - Teleport", ["bash(echo $(date) Write)"], 1],
  ["Bash(git status, Write", [], 1],
  ["*", [], 1],
])("allowed-tools: %s", (written, rules, problems) => {
  const found = readAllowedTools(written, ".");
  expect([found.rules, found.problems.length]).toEqual([rules, problems]);
});

test("a folder below the root can only forbid", async () => {
  const permissions = { deny: ["Edit(/gen/**)"], allow: ["Bash"] };
  const { workspace } = place({ "project/web/.claude/settings.json": { permissions } });
  const where = at(workspace, { cwd: `${workspace}/web` });
  expect(await trusted(where)).toMatchObject({ deny: [`edit(/${workspace}/web/gen/**)`], allow: [] });
  expect((await importProjectFiles(where))[0].ignored).toEqual([expect.stringContaining("only its deny and ask")]);
});

test("a broken file stops a run only if it was meant to guard it", async () => {
  const { workspace, write } = place({ [CLAUDE]: '{"model": ' });
  expect((await loadSettings(at(workspace))).warnings).toEqual([expect.stringMatching(/line 1.*ignored/)]);
  write({ [CLAUDE]: '{"permissions": {\n"deny": ["Bash"}}' });
  await expect(loadSettings(at(workspace))).rejects.toThrow(/line 2.*other_agents/);
});

test("a file as people save it loses no deny rule", async () => {
  const text = '// ours\r\n{"Permissions": {"deny": "Edit", "deny": ["Bash(rm *)", "Bash(oops", 7,]}}';
  const { settings, warnings } = await loadSettings(at(place({ [CLAUDE]: utf16(text) }).workspace));
  expect(settings.deny).toEqual(["edit", "bash(rm *)"]);
  expect(warnings).toEqual([expect.stringContaining("Bash(oops"), expect.stringContaining("must be text")]);
});

test("what is not honoured is listed, and a guard that cannot run is a warning", async () => {
  const hooks = {
    TeammateIdle: [{ hooks: [{ type: "command", command: "a" }] }],
    PreToolUse: [
      {
        hooks: [
          { type: "magic", prompt: "Is it safe?" },
          { command: "node", args: ["${CLAUDE_PROJECT_DIR}/a b"] },
        ],
      },
    ],
  };
  const { workspace } = place({ [CLAUDE]: { env: { ANTHROPIC_AUTH_TOKEN: "hush" }, hooks } });
  const [{ layer, ignored, warnings }] = await importProjectFiles(at(workspace));
  expect(layer.claudeHooks).toMatchObject([{ command: `node "$CLAUDE_PROJECT_DIR"'/a b'` }]);
  expect(ignored).toEqual([expect.stringContaining('TOKEN" is not honoured'), expect.stringContaining("TeammateIdle")]);
  expect(warnings).toEqual([expect.stringContaining("must be command")]);
  expect(ignored.join()).not.toContain("hush");
});

test("servers come from each agent's file, and ours win", async () => {
  const { workspace, write } = place({
    [USER]: { mcp_servers: { same: { command: "ours" } } },
    "home/.cursor/mcp.json": { mcpServers: { same: { command: "cursor" }, cursor: { command: "c" } } },
    "home/.codex/config.toml": `model = "x"\n[mcp_servers.codex]\nurl = "http://localhost:1"\nbearer_token_env_var = "T"\nenv_http_headers = { X-A = "A" }`,
    "project/.mcp.json": { mcpServers: { on: { command: "on" }, off: { command: "off" } } },
    [LOCAL]: { disabledMcpjsonServers: ["off"] },
  });
  const projects = { [workspace]: { mcpServers: { here: { command: "h" } } }, "/other": { mcpServers: { far: {} } } };
  write({ "home/.claude.json": { mcpServers: { claude: { command: "d" } }, projects } });
  expect((await trusted(at(workspace))).mcpServers).toEqual({
    same: { command: "ours" },
    cursor: { command: "c" },
    codex: { url: "http://localhost:1", headers: { "X-A": "${A}", Authorization: "Bearer ${T}" } },
    claude: { command: "d" },
    here: { command: "h" },
    on: { command: "on" },
  });
});

test("broken TOML is named by its line, and not quoted", async () => {
  const { workspace } = place({ "home/.codex/config.toml": 'a = 1\nkey = "hush' });
  const { warnings } = await loadSettings(at(workspace));
  expect(warnings).toEqual([expect.stringMatching(/^(?!.*hush).*line 2: broken TOML/)]);
});

test("no shape of Claude Code's settings is a crash", async () => {
  const { workspace, root } = place({ [CLAUDE]: "" });
  const key = fc.constantFrom("permissions", "hooks", "allow", "Stop", "matcher", "command", "args", "if", "timeout");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom("Bash", "(", "", 1, null),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value"), { maxKeys: 3 }),
    ),
  }));
  await fc.assert(
    fc.asyncProperty(value, value, async (permissions, group) => {
      fs.writeFileSync(`${root}/${CLAUDE}`, JSON.stringify({ permissions, hooks: { Stop: group } }));
      expect(await importProjectFiles(at(workspace))).toHaveLength(1);
    }),
  );
});

test.each(["Bash(rm\u00a0-rf *)", "Read(secrets\\keys)"])("the deny rule %j is warned of", async (rule) => {
  const { warnings } = await loadSettings(at(place({ [CLAUDE]: { permissions: { deny: [rule] } } }).workspace));
  expect(warnings).toEqual([expect.stringContaining("may never match")]);
});

test("the sandbox's lists add up, a project's after trust, and the rest of the block is listed", async () => {
  const filesystem = { allowWrite: ["./out/**", "//srv/data", "/tmp/build", "~/.cache/*"], denyRead: ["~/notes"] };
  const { workspace, home } = place({
    [CLAUDE]: JSON.stringify({ sandbox: { filesystem, network: { allowedDomains: ["API.example.com"] } } }),
    [PROJECT]: JSON.stringify({ sandbox: { hosts: ["own.example.com"] } }),
    [USERS]: JSON.stringify({ sandbox: { excludedCommands: ["docker *"], filesystem: { allowWrite: ["~/.kube"] } } }),
  });
  const users = { excludedCommands: ["docker *"], writable: [`${home}/.kube`], hosts: [] };
  expect((await loadSettings(at(workspace))).settings.sandbox).toEqual(users);
  expect((await trusted(at(workspace))).sandbox).toEqual({
    ...users,
    writable: [...users.writable, `${workspace}/out`, "/srv/data"],
    hosts: ["api.example.com", "own.example.com"],
  });
  const [{ ignored }] = await importProjectFiles(at(workspace));
  expect(ignored.join("\n")).toMatch(/\/tmp of its own.*a pattern.*denyRead.*deny rule/s);
});

test("trust from before the sandbox block was read holds for all but that", async () => {
  const content = { permissions: { allow: ["Bash(make *)"] }, sandbox: { excludedCommands: ["docker *"] } };
  const { workspace } = place({ [CLAUDE]: JSON.stringify(content) });
  const stored = "dc170b5255783267ff8ad112294438b5";
  const { settings, untrusted } = await loadSettings(at(workspace), stored);
  expect([settings.allow, settings.sandbox.excludedCommands]).toEqual([["bash(make *)"], []]);
  expect(untrusted.enables).toContain("run outside the sandbox: docker *");
});

test("a hook whose matcher is a rule stays among what is trusted, so that the warning withdraws no trust", async () => {
  const hooks = hook("PreToolUse", "true", { matcher: "Bash(git commit*)" });
  const { workspace } = place({ [CLAUDE]: JSON.stringify({ hooks }) });
  expect((await trustRequest(at(workspace))).enables).toEqual(["run as PreToolUse hook for Bash(git commit*): true"]);
});
