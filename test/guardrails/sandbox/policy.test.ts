import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { whenFailing } from "../../../src/guardrails/sandbox/diagnosis.ts";
import { sandboxEnvironment } from "../../../src/guardrails/sandbox/environment.ts";
import { fewFrozen } from "../../../src/guardrails/sandbox/frozen.ts";
import { hintsFor } from "../../../src/guardrails/sandbox/hints.ts";
import { buildPolicy } from "../../../src/guardrails/sandbox/policy.ts";
import { seatbeltProfile } from "../../../src/guardrails/sandbox/seatbelt.ts";
import { createSurvey } from "../../../src/guardrails/sandbox/survey.ts";
import { scratch, writeTree } from "../../support/scratch.ts";
import { optionsFor } from "./support.ts";

test("the macOS profile denies by default, and puts each exception after its rule", () => {
  const options = optionsFor({ home: "/Users/u", workspace: "/Users/u/repo" });
  const repository = { root: "/Users/u/repo", commonDir: "/Users/u/repo/.git", guarded: ["/Users/u/repo/.git/hooks"] };
  const { rules } = buildPolicy(options, ["/Users/u/repo/app/.env"], [repository], ["/Users/u/repo/src"]);
  const lines = seatbeltProfile(rules, "/Users/u/tmp").split("\n");
  const expected = [
    "(deny default)",
    '(allow file-read-data file-write* (subpath "/Users/u/repo"))',
    '(deny file-read-data file-write* (subpath "/Users/u/.agent"))',
    '(deny file-write* (subpath "/Users/u/repo/src"))',
    '(deny file-read-data file-write* (subpath "/Users/u/repo/app/.env"))',
    '(deny file-write* (subpath "/Users/u/repo/.mcp.json"))',
    '(deny file-write* (subpath "/Users/u/repo/.git/hooks"))',
    '(allow file-read-data (subpath "/Users/u/.agent/session/output"))',
    '(deny file-write-unlink (literal "/Users/u/repo/.git"))',
  ];
  expect(lines.filter((line) => expected.includes(line))).toEqual(expected);
  expect(lines.filter((line) => line.includes("network"))).toEqual([
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    '(allow network-bind network-inbound network-outbound (subpath "/Users/u/tmp"))',
  ]);
});

test("a path cannot break out of its string in the profile", () => {
  const profile = seatbeltProfile([{ path: '/a\\")) (allow default) ;', access: "write" }], "/tmp");
  expect(profile).toContain('(subpath "/a\\\\\\")) (allow default) ;")');
  expect(profile.replace(/"(\\.|[^"\\])*"/g, "")).not.toContain("allow default");
});

test("a new secret is found at the next look, however deep, and in a folder that was replaced", async () => {
  const root = scratch();
  writeTree(root, Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`src/${n}/deep/a.txt`, ""])));
  writeTree(root, { "node_modules/a/.env": "", "venv.env/bin/python": "" });
  const survey = createSurvey(root, (name) => name.endsWith(".env"), []);
  onTestFinished(survey.close);
  expect((await survey.look()).hidden).toEqual([]);
  fs.renameSync(`${root}/src/99`, `${root}/src/old`);
  fs.mkdirSync(`${root}/src/99/deep`, { recursive: true });
  await survey.look();
  const secrets = ["src/98/deep/.env", "src/99/deep/.env", "src/old/deep/.env"].map((name) => `${root}/${name}`);
  for (const secret of secrets) fs.writeFileSync(secret, "");
  expect((await survey.look()).hidden.sort()).toEqual(secrets);
});

test("commands get the sandbox's proxy in place of the user's, Java tools too", () => {
  const around = { tmp: "/tmp", command: "mvn test", proxyUrl: "http://127.0.0.1:9", hasHosts: true };
  const env = sandboxEnvironment({ ALL_PROXY: "old", MAVEN_OPTS: "-Xmx1g" }, around);
  expect([env.ALL_PROXY, env.https_proxy]).toEqual([undefined, around.proxyUrl]);
  expect(env.MAVEN_OPTS).toMatch(/^-Xmx1g .*-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=9/);
});

test.for([
  [{ apparmorRestricts: "1" }, /profile bwrap \/opt\/bwrap .*userns.*apparmor_parser/],
  [{ apparmorRestricts: "1", maxNamespaces: "0" }, /sysctl -w user.max_user_namespaces=/],
  [{ unprivilegedClone: "0" }, /sysctl -w kernel.unprivileged_userns_clone=1/],
  [{ isContainer: true }, /--sandbox external.*seccomp=unconfined/],
  [{ isContainer: true, apparmorRestricts: "1" }, /--sandbox external.*on a host with/],
  [{ release: "4.4.0-19041-Microsoft" }, /wsl --set-version/],
  [{ release: "5.15.167.4-microsoft-standard-WSL2", apparmorRestricts: "0" }, /needs unprivileged user namespaces/],
])("where bubblewrap fails on %o, the remedy is %s", ([facts, remedy]) => {
  expect(whenFailing({ release: "6.8.0", isContainer: false, ...facts }, "/opt/bwrap", "denied")).toMatch(remedy);
});

test.for([
  ["curl a.test", "Could not resolve host: a.test", { hasHosts: true }, /^(?!.*no network).*allowed hosts/],
  ["pip install six", "OSError: [Errno 30] Read-only file system: '/home/u/.local'", {}, /python3 -m venv/],
  ["npm ci", "npm error code E401", { hasLogins: true }, /environment variable/],
  ["npm ci", "npm error code E401", {}, /^$/],
  ["git switch -c a/b", "fatal: cannot lock ref 'refs/heads/a/b': unable to create directory for x", {}, /own branch/],
  ["git stash", "Cannot save the current status\n", {}, /own branch/],
  ["tool", "EROFS: read-only file system, open '/home/a/.config/tool/state'", {}, /sandbox\.writable/],
  ["node search.js", "SqliteError: unable to open database file", {}, /sandbox\.writable/],
  ["chunk auth status", "CircleCI  Not set", {}, /keyring.*excluded_commands/],
  ["chunk exec", "A token is required. Run 'chunk auth login'", {}, /keyring/],
])("%s, failing with %s and %o, gives the hint %s", ([command, output, more, expected]) => {
  expect(hintsFor(output, 1, { command, ...more }).join()).toMatch(expected);
});

test.for([
  ["curl: (6) Could not resolve host: a.test", 0, true],
  ["Error: EROFS", 1, true],
  ["npm error enoent ENOENT: no such file or directory, mkdir '/usr/lib/node_modules/@a'", 1, true],
  ["Failed to create headless user data directory container.", 1, true],
  ["error: could not write config file .git/config: Device or resource busy", 0, true],
  ["prepare$ husky\nerror: could not write config file .git/config: Device or resource busy", 0, false],
  ['src/a.ts: if (code === "EROFS")', 0, false],
  ["AssertionError: 1 != 2", 1, false],
  ["# Hidden by the sandbox.\n", 0, true],
  ["./.env:1:# Hidden by the sandbox.\n", 0, false],
  ["Error: DATABASE_URL is not set", 1, false],
])("%s with exit code %i gives a hint: %s", ([output, exit, expected]) => {
  expect(hintsFor(output, exit, {}).length > 0).toBe(expected);
});

test.for([
  ["curl -s a.test", 6, /no network/],
  ["curl -s localhost:3000", 7, /servers/],
  ["cd a && wget -q localhost:3000", 4, /no network; servers/],
  ["nc -z localhost 3000", 1, /servers/],
  ["curl -sf localhost:3000", 22, /^$/],
  ["pytest", 4, /^$/],
])("%s, silent with exit code %i, gives the hint %s", ([command, exit, expected]) => {
  expect(hintsFor("", exit, { command }).join()).toMatch(expected);
});

test("too many frozen files give way to their nearest folders, but never to the workspace", () => {
  const many = (name) => Array.from({ length: 300 }, (_, n) => name.replace("#", n));
  expect(fewFrozen("/w", ["/w/a/one", ...many("/w/a/b/#/x"), "/w/top"])).toEqual({
    paths: ["/w/a/one", "/w/top", "/w/a/b"],
    widened: ["/w/a/b"],
  });
  expect(fewFrozen("/w", many("/w/#/x"))).toEqual({ paths: many("/w/#/x"), widened: [] });
});

test.each([
  ["Removing existing socket file /tmp/a.sock", null, /only commands in the sandbox can reach it/],
  ["Removing existing socket file /tmp/a.sock\nunsupported OS", 1, /^$/],
  ["error: no such file /run/a.sock", 1, /started outside it/],
  ["> husky\nerror: could not write config file .git/config\ntsc failed", 2, /^$/],
  ["error: could not write config file .git/config", 1, /git's config/],
])("the hint for %j with exit %s", (output, exit, hint) => {
  expect(hintsFor(output, exit, {}).join()).toMatch(hint);
});

test("a package manager retries wherever a registry may yet be opened", () => {
  const retries = (more) =>
    sandboxEnvironment({}, { tmp: "/tmp", command: "", hasHosts: false, ...more }).npm_config_fetch_retries;
  const proxyUrl = "http://127.0.0.1:1";
  expect([retries({}), retries({ proxyUrl }), retries({ proxyUrl, hasHosts: true })]).toEqual(["0", "2", undefined]);
});
