import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { writeTree } from "../support/scratch.ts";
import { FULL, world } from "../support/world.ts";

const ID = "kit@shop";
const ROOT = "${CLAUDE_PLUGIN_ROOT}";
const hooks = (event, hook) => ({ hooks: { [event]: [{ hooks: [hook] }] } });
const document = (fields, body) => `---\n${fields}\n---\n${body}\n`;
const SKILL = { "skills/brew/SKILL.md": document("name: brew\ndescription: BREWS", `Run ${ROOT}/brew.sh`) };

function installed(files, { project = {}, user = { [ID]: true }, entry = {}, folder = "kit" } = {}) {
  const w = world(project);
  const root = path.join(w.home, ".claude/plugins/cache", folder);
  writeTree(root, { ".claude-plugin/plugin.json": { name: "kit" }, ...files });
  writeTree(w.home, {
    ".claude/settings.json": { enabledPlugins: user },
    ".claude/plugins/installed_plugins.json": {
      version: 2,
      plugins: { [ID]: [{ scope: "user", installPath: root, ...entry }] },
    },
  });
  return { w, root };
}
const skillNames = async (w) => (await w.json(["skills", "list"])).map(({ id }) => id);
const doctor = async (w) => (await w.agent(["doctor"])).stdout;

test("a plugin's skills, commands and agents work under its name, and its files are free to read", async () => {
  const { w, root } = installed({
    ...SKILL,
    "notes.txt": "PLUGIN-NOTES",
    "commands/ship.md": document(`allowed-tools: Bash(sh ${ROOT}/ship.sh:*)`, `Shipped: !\`sh ${ROOT}/ship.sh\``),
    "ship.sh": "echo SHIP-RAN",
    "agents/taster.md": document("name: taster\ndescription: TASTES\ntools: Read", `Taste by ${ROOT}/notes.txt`),
  });
  const model = await w.model([
    use("skill", { name: "kit:brew" }),
    use("delegate", { agent: "taster", task: "taste" }),
    use("read", { path: `${root}/notes.txt` }),
    say("tasted"),
    say("ok"),
  ]);
  await w.run(["/ship"]);
  const [first, second, child, read] = model.requests;
  expect(first.text).toMatch(/kit:brew: BREWS.*SHIP-RAN/s);
  expect(JSON.stringify(first.body.tools)).toContain("kit:taster (TASTES)");
  expect(second.result.text).toContain(`Run ${root}/brew.sh`);
  expect(JSON.stringify(child.body.system)).toContain(`Taste by ${root}/notes.txt`);
  expect(read.result.text).toContain("PLUGIN-NOTES");
});

test.each([
  ["kit", { command: `cat '${ROOT}/said.txt'` }],
  ["a $(kit)", { command: `cat "${ROOT}/said.txt"` }],
  ["a $(kit)", { command: "cat", args: [`${ROOT}/said.txt`] }],
])("its hooks find their files in %s: %j", async (folder, hook) => {
  const { w } = installed({ "hooks/hooks.json": hooks("SessionStart", hook), "said.txt": "FROM-HOOK" }, { folder });
  const model = await w.model([say("ok")]);
  await w.run(["go"]);
  expect(model.requests[0].text).toContain("FROM-HOOK");
});

test("its servers have Claude Code's names, and its programs come last on the PATH", async () => {
  const { w, root } = installed({
    ".mcp.json": { db: { command: "sh", args: ["-c", `touch ${ROOT}/started`] } },
    "bin/brew-it": "#!/bin/sh\necho BREWED",
    "bin/echo": "#!/bin/sh\nexit 1",
  });
  for (const name of ["brew-it", "echo"]) fs.chmodSync(`${root}/bin/${name}`, 0o755);
  const model = await w.model([bash("env echo fine && brew-it"), say("ok")]);
  const { stderr } = await w.agent(["run", ...FULL, "go"]);
  expect(stderr).toContain("MCP server plugin:kit:db");
  expect(fs.existsSync(`${root}/started`)).toBe(true);
  expect(model.requests[1].result.text).toMatch(/fine\nBREWED/);
});

test.each([
  ["on", false, true],
  ["off", true, false],
])("a project switches one %s only after trust", async (word, users, projects) => {
  const project = { ".claude/settings.json": { enabledPlugins: { [ID]: projects } } };
  const { w } = installed(SKILL, { project, user: { [ID]: users } });
  expect((await skillNames(w)).includes("kit:brew")).toBe(users);
  expect((await w.json(["trust"])).enables).toEqual([`switch ${word} the plugin ${ID}`]);
  expect((await skillNames(w)).includes("kit:brew")).toBe(projects);
});

test("one that was installed for another project is not used, and doctor says so", async () => {
  const { w } = installed(SKILL, { entry: { scope: "project", projectPath: "/elsewhere" } });
  expect(await skillNames(w)).not.toContain("kit:brew");
  expect(await doctor(w)).toContain("claude plugin install");
});

test("other_agents turns plugins off too", async () => {
  const { w } = installed(SKILL);
  w.settings({ other_agents: false });
  expect(await skillNames(w)).not.toContain("kit:brew");
});

test("a manifest names other places, and doctor lists what is not honoured", async () => {
  const manifest = {
    name: "kit",
    commands: ["./extra/one.md", "../outside"],
    skills: "./more",
    lspServers: { go: {} },
  };
  const { w } = installed({
    ...SKILL,
    ".claude-plugin/plugin.json": `\ufeff// saved on Windows\r\n${JSON.stringify(manifest)}`,
    "commands/usual.md": "Replaced",
    "extra/one.md": "One",
    "more/SKILL.md": document("name: more\ndescription: More", "More"),
  });
  expect((await skillNames(w)).filter((id) => id.startsWith("kit"))).toEqual(["kit:brew", "kit:more", "kit:one"]);
  expect(await doctor(w)).toMatch(/the plugin kit.*\.\.\/outside.*lspServers/s);
});

test("plugins that share a marketplace's folder each have the skills that it names", async () => {
  const { w, root } = installed({ ...SKILL, "skills/other/SKILL.md": document("description: Other", "Other") });
  fs.rmSync(`${root}/.claude-plugin`, { recursive: true });
  const plugins = [{ name: "kit", source: "./", skills: ["./skills/brew"] }];
  writeTree(w.home, { ".claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json": { plugins } });
  expect((await skillNames(w)).filter((id) => id.startsWith("kit"))).toEqual(["kit:brew"]);
});

test.each(["hooks/hooks.json", ".claude-plugin/plugin.json", "../../installed_plugins.json"])(
  "a broken %s is a warning, and the run goes on",
  async (name) => {
    const { w, root } = installed(SKILL);
    writeTree(root, { [name]: "{ broken" });
    await w.model([say("ok")]);
    const { code, stderr } = await w.agent(["run", "go"]);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/The plugin kit@shop is not used.*broken JSON/)]);
  },
);

test("a plugin's command takes the place of a bundled skill of that name", async () => {
  const { w } = installed({ "commands/commit.md": "THE-PLUGINS" });
  const model = await w.model([say("ok")]);
  await w.run(["/commit"]);
  expect(model.requests[0].text).toContain("THE-PLUGINS");
});

test("a plugin's security-review leaves ours its name, as it does Claude Code's", async () => {
  const { w } = installed({ "commands/security-review.md": "THE-PLUGINS" });
  const model = await w.model([say("ok"), say("ok")]);
  for (const name of ["/security-review", "/kit:security-review"]) await w.run([name]);
  expect(model.requests.map(({ text }) => text.includes("THE-PLUGINS"))).toEqual([false, true]);
});
