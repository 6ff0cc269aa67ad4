import fs from "node:fs";
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

const skill = (name, more = "") => `---\nname: ${name}\ndescription: Does it.\n${more}---\nDo it.`;

async function rows(w, options = {}) {
  delete w.env.ANTHROPIC_API_KEY;
  const found = JSON.stringify(await w.json(["doctor"], 1, options)).replaceAll(`${w.cwd}/`, "");
  return Object.fromEntries(JSON.parse(found).map((row) => [row.id, row]));
}

test("doctor lists what subfolders add, and what in them is not honoured", async () => {
  const w = world({
    ".gitignore": "dist\nCLAUDE.local.md\n",
    "CLAUDE.md": "Root.",
    ".claude/CLAUDE.md": "Root too.",
    "apps/web/CLAUDE.md": "Web. See @gone.md",
    "apps/web/CLAUDE.local.md": "Mine.",
    "apps/web/ui/AGENTS.md": "UI.",
    "apps/web/.claude/rules/css.md": "---\npaths: ['*.css']\n---\nNo ids.",
    "apps/web/.claude/skills/ship/SKILL.md": skill("ship", "allowed-tools: Bash(make)\n"),
    "apps/web/.claude/commands/fix.md": "Fix.",
    "apps/web/.claude/agents/critic.md": skill("critic"),
    "apps/web/.claude/settings.json": { permissions: { deny: ["Bash(rm *)"] } },
    "apps/web/.mcp.json": { mcpServers: {} },
    "apps/web/.cursorignore": "x",
    "linked/a.txt": "a",
    "notes/linked.md": "Linked.",
    "dist/CLAUDE.md": "Built.",
    "node_modules/x/CLAUDE.md": "A stranger's.",
  });
  fs.symlinkSync("../notes/linked.md", w.path("linked/CLAUDE.md"));
  w.git("add", "CLAUDE.md");
  w.git("commit", "-qm", "first");
  w.git("worktree", "add", "-q", ".claude/worktrees/copy");
  w.write({ ".claude/worktrees/copy/apps/CLAUDE.md": "Copied." });

  const { subfolders, ignored } = await rows(w);
  expect(subfolders.detail).toMatch(/^4 instruction files, 1 rule, 1 skill, 1 command, 1 sub-agent, loaded when/);
  expect(subfolders.items).toEqual([
    "apps/web/CLAUDE.md",
    "apps/web/CLAUDE.local.md",
    "apps/web/ui/AGENTS.md",
    "linked/CLAUDE.md",
    "apps/web/.claude/rules/css.md, when a file in *.css is touched",
    "apps/web/.claude/commands/fix.md: command fix",
    "apps/web/.claude/skills/ship/SKILL.md: skill ship",
    "apps/web/.claude/agents/critic.md: sub-agent critic",
  ]);
  expect(ignored.items).toEqual(
    ["allowed-tools", ".mcp.json is not read", "settings.json is not read", ".cursorignore", "@gone.md"].map((text) =>
      expect.stringContaining(text),
    ),
  );

  const inside = await rows(w, { dir: "apps/web" });
  expect(inside.subfolders.items).toEqual(["apps/web/ui/AGENTS.md", "linked/CLAUDE.md"]);
  expect(inside.imported.items).toEqual(["apps/web/.claude/settings.json: 1 deny rule"]);
  expect(inside.ignored.items.join()).not.toContain("settings.json");
  expect(inside.ignored.items.join()).toContain(".mcp.json is not read");

  w.settings({ other_agents: false });
  expect((await rows(w)).subfolders.items).toEqual(["apps/web/ui/AGENTS.md"]);
});

test("a long list is counted in text, and whole in JSON", async () => {
  const w = world(Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`p/${n}/CLAUDE.md`, `Package ${n}.`])));
  expect((await rows(w)).subfolders.items).toHaveLength(60);
  expect((await w.agent(["doctor"])).stdout).toMatch(/60 instruction files.*- and 20 more, which/s);
});

test("doctor names each MCP server with its state, and starts none", async () => {
  const mcpServers = {
    db: { command: "touch", args: ["started"] },
    docs: { type: "http", url: "http://127.0.0.1:2/mcp" },
    old: { command: "old" },
    broken: { url: "nowhere" },
  };
  const w = world({ ".mcp.json": { mcpServers }, ".claude/settings.json": { disabledMcpjsonServers: ["old"] } });
  w.settings({ mcpServers: { db: { command: "mine" } } });
  expect((await rows(w)).mcp.items).toEqual([
    `${w.agentHome}/config.json: db (stdio)`,
    '.mcp.json: db (stdio), after "agent trust"',
    '.mcp.json: docs (http), after "agent trust"',
    ".mcp.json: old (stdio), switched off",
    '.mcp.json: broken (http), after "agent trust"',
  ]);
  await w.agent(["trust"]);
  const { mcp, ignored } = await rows(w);
  expect(mcp.items).toEqual([
    ".mcp.json: db (stdio)",
    ".mcp.json: docs (http)",
    ".mcp.json: old (stdio), switched off",
  ]);
  expect(ignored.items).toEqual([
    expect.stringMatching(/config.json: the MCP server db is shadowed/),
    expect.stringMatching(/broken cannot start. Its "url" is not a web address/),
  ]);
  expect(w.exists("started")).toBe(false);
});
