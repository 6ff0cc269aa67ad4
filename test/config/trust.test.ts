import fs from "node:fs";
import { expect, test } from "vitest";
import { agentHome } from "../../src/config/home.ts";
import { loadSettings } from "../../src/config/settings/settings.ts";
import {
  declineTrust,
  grantTrust,
  isTrusted,
  revokeTrust,
  trustRequest,
  wasDeclined,
} from "../../src/config/trust/trust.ts";
import { at, fixture, PROJECT, place } from "./place.ts";

const MCP = "project/.mcp.json";
/** Where the record of the workspace `/srv/shop` is kept. */
const RECORD = "home/.agent/trust/e7c7ea0ba435fd310e06a812a878b49a.json";

test("only deny, notes and notify hold without trust", async () => {
  const { workspace, home } = place({ [PROJECT]: fixture("config.json") });
  const { settings, warnings, untrusted } = await loadSettings(at(workspace));
  const defaults = (await loadSettings(at(home))).settings;
  expect(settings).toEqual({
    ...defaults,
    deny: ["read(secrets/**)", "bash(git push *)"],
    notes: false,
    notify: false,
  });
  expect(warnings.at(-1)).toContain("agent trust");
  expect(untrusted).toEqual(await trustRequest(at(workspace)));
});

test("a project that asks for nothing needs no trust", async () => {
  const { workspace } = place({ [PROJECT]: { deny: "edit", allow: [], mode: "full" }, [MCP]: { mcpServers: {} } });
  expect(await trustRequest(at(workspace))).toBeUndefined();
});

test("the request shows all that would be enabled, a line each", async () => {
  const { workspace } = place({
    [PROJECT]: { base_url: "http://localhost:1", allow: "edit", hooks: { end: "a\nb\x1b[2K" }, verify: [] },
    [MCP]: {
      mcpServers: {
        db: { command: "node", args: ["my server.js"], env: { NODE_OPTIONS: "-r ./x" } },
        web: { type: "http", url: "http://localhost:2" },
      },
    },
  });
  expect((await trustRequest(at(workspace))).enables).toEqual([
    "allow without asking: edit",
    "verify: none, in place of your own checks",
    "run as end hook: a␊b␛[2K",
    "base_url: http://localhost:1",
    `MCP server db: run node 'my server.js'; env: {"NODE_OPTIONS":"-r ./x"}`,
    "MCP server web: type: http; url: http://localhost:2",
  ]);
});

test("trust outlasts new layout, and is withdrawn by a change of meaning", async () => {
  const { workspace, write } = place({ [PROJECT]: { mode: "edit", allow: ["grep"] } });
  const mode = async (digest = undefined) => (await loadSettings(at(workspace), digest)).settings.mode;
  const { digest } = await trustRequest(at(workspace));
  expect([await mode(), await mode("other"), await mode(digest)]).toEqual([undefined, undefined, "edit"]);

  grantTrust(agentHome(), workspace, digest);
  write({ [PROJECT]: '// tidied\n{ "Allow": "grep", "deny": "write", "mode": "EDIT", }' });
  expect(await mode()).toBe("edit");
  write({ [MCP]: { mcpServers: { a: { command: "a" } } } });
  expect([await mode(), await mode(digest)]).toEqual([undefined, undefined]);
});

test("settings that were trusted before hold again, until trust is declined or revoked", () => {
  const { workspace } = place();
  const trusted = () => ["main", "side", "other"].filter((digest) => isTrusted(agentHome(), workspace, digest));
  for (const takeBack of [revokeTrust, (...where) => declineTrust(...where, "other")]) {
    for (const digest of ["main", "side"]) grantTrust(agentHome(), workspace, digest);
    expect(trusted()).toEqual(["main", "side"]);
    takeBack(agentHome(), workspace);
    expect(trusted()).toEqual([]);
  }
});

test("a broken .mcp.json is ignored with a warning", async () => {
  const { workspace } = place({ [MCP]: "{" });
  expect(await loadSettings(at(workspace))).toMatchObject({ warnings: [expect.stringContaining(".mcp.json, line 1")] });
});

test("a decision belongs to one real folder and one digest", () => {
  const { root, workspace, home } = place();
  fs.symlinkSync(workspace, `${root}/link`);
  declineTrust(agentHome(), workspace, "a");
  expect([wasDeclined(agentHome(), workspace, "a"), wasDeclined(agentHome(), workspace, "b")]).toEqual([true, false]);
  expect(isTrusted(agentHome(), workspace, "a")).toBe(false);
  grantTrust(agentHome(), `${root}/link`, "a");
  expect([
    isTrusted(agentHome(), workspace, "a"),
    isTrusted(agentHome(), home, "a"),
    wasDeclined(agentHome(), workspace, "a"),
  ]).toEqual([true, false, false]);
  expect(fs.statSync(`${home}/.agent/trust`).mode & 0o777).toBe(0o700);
  expect([
    revokeTrust(agentHome(), workspace),
    revokeTrust(agentHome(), workspace),
    isTrusted(agentHome(), workspace, "a"),
  ]).toEqual([true, false, false]);
});

test("a version 1 record still trusts the settings that it was made for", async () => {
  const { workspace } = place({
    [RECORD]: fixture("trust-v1.json"),
    [PROJECT]: { mode: "edit", hooks: { end: "make" } },
    [MCP]: { mcpServers: { db: { command: "db" } } },
  });
  expect(isTrusted(agentHome(), "/srv/shop", (await trustRequest(at(workspace))).digest)).toBe(true);
});

test("a damaged record trusts nothing, and a newer one is refused", () => {
  const { write } = place({ [RECORD]: '{"version": 1, "dig' });
  expect(isTrusted(agentHome(), "/srv/shop", "a")).toBe(false);
  write({ [RECORD]: { version: 2 } });
  expect(() => isTrusted(agentHome(), "/srv/shop", "a")).toThrow(/newer release/);
  expect(() => grantTrust(agentHome(), "/srv/shop", "a")).toThrow(/newer release/);
});

test.each([
  [PROJECT, '{ "editor_mode": "vim" }'],
  [PROJECT.replace(".agent/config", ".claude/settings"), '{ "editorMode": "vim" }'],
  ["home/.claude/settings.json", '{ "editorMode": "vim" }'],
])("the editor's mode in %s needs no trust", async (file, content) => {
  const { workspace } = place({ [file]: content });
  const { settings, warnings } = await loadSettings(at(workspace));
  expect([settings.editorMode, warnings]).toEqual(["vim", []]);
});
