import fs from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseRule } from "../../../src/config/settings/rule.ts";
import { createSandbox } from "../../../src/guardrails/sandbox/sandbox.ts";
import { applyPatchTool } from "../../../src/tools/files/apply-patch.ts";
import { editTool } from "../../../src/tools/files/edit.ts";
import { readTool } from "../../../src/tools/files/read.ts";
import { writeTool } from "../../../src/tools/files/write.ts";
import { findInstallation, hasServer } from "../../../src/tools/lsp/languages.ts";
import { findNewErrors } from "../../../src/tools/lsp/new-errors.ts";
import { createLanguageServers } from "../../../src/tools/lsp/servers.ts";
import { withLanguageServers } from "../../../src/tools/lsp/tools.ts";
import { optionsFor } from "../../guardrails/sandbox/support.ts";
import { isRunning, needs, scratch, until, writeTree } from "../../support/scratch.ts";
import { project } from "../files/support.ts";
import { installTypeScript, TYPESCRIPT_PROJECT } from "./support.ts";

const WRONG_ARGUMENT = "Argument of type 'string' is not assignable to parameter of type 'number'.";

/** The file tools on a TypeScript project with a real server. Unless it is `sandboxed`, the machine has no sandbox. */
function open({ before = "", waitMs = 60_000, sandboxed = false, mode = "full", allow = [], deny = [], hidden } = {}) {
  const p = project(TYPESCRIPT_PROJECT, { hidden });
  installTypeScript(p.cwd, before);
  const options = optionsFor({ home: scratch(), workspace: p.cwd });
  const sandbox = createSandbox(options);
  const policy = {
    ...options,
    ...{ mode, allow: allow.map(parseRule), deny: deny.map(parseRule), cwd: p.cwd, remotes: {}, hookScripts: () => [] },
    ...{
      isInstalled: () => false,
      isGenerated: () => false,
      classifyTracked: () => undefined,
      restorable: async () => true,
    },
    sandbox: {
      problem: async () => (sandboxed ? undefined : "There is none."),
      ...{ tmp: `${options.tempDir}/tmp`, writable: [], hosts: [], registries: () => [], hasJobs: () => false },
    },
  };
  const warnings = [];
  const warn = (text) => warnings.push(text);
  const servers = createLanguageServers({
    ...options.environment,
    workspace: p.cwd,
    sandbox,
    policy: () => policy,
    warn,
  });
  onTestFinished(() => servers.close().then(() => sandbox.close()));
  const { tools, reportLateErrors } = withLanguageServers(
    [readTool, writeTool, editTool, applyPatchTool],
    servers,
    p.cwd,
    waitMs,
  );
  const call = async (name, input) =>
    (
      await p.call(
        tools.find((tool) => tool.name === name),
        input,
      )
    ).text;
  const edit = (old_string, new_string) => call("edit", { path: "main.ts", old_string, new_string });
  return { ...p, policy, servers, warnings, call, edit, reportLateErrors };
}

describe("after an edit", () => {
  test("only new errors are reported, once, and then that they are fixed", async () => {
    const p = open();
    expect(await p.edit("total(1)", 'total("1")')).toBe(
      `Edited main.ts at line 4.\n[1 new error since your edit:]\nmain.ts:4:7: ${WRONG_ARGUMENT}`,
    );
    expect(await p.edit("// total", "\n\n// total")).toBe("Edited main.ts at lines 1-2.");
    expect(await p.edit('total("1")', "total(2)")).toBe(
      "Edited main.ts at line 6.\n[Fixed the errors reported in main.ts.]",
    );
  });

  test("all the errors of a new file are new, up to a limit", async () => {
    const text = await open().call("write", { path: "b.ts", content: "missing;\n".repeat(12) });
    expect(text).toMatch(
      /\[12 new errors since your edit; the first 10:]\nb\.ts:1:1: Cannot find name 'missing'\.(\nb\.ts.*){9}$/,
    );
  });

  test("a patch is compared with all of its files as they were", async () => {
    const hunks =
      "*** Update File: lib.ts\n-export function total(n: number): number {\n+export function total(n: number, m: 0): number {\n*** Update File: main.ts\n-// total is imported\n+// sum";
    expect(await open().call("apply_patch", { patch: `*** Begin Patch\n${hunks}\n*** End Patch` })).toContain(
      "main.ts:4:1: Expected 2 arguments",
    );
  });

  test("the server knows what commands have changed and installed", async () => {
    const p = open();
    expect(await p.edit("total(1)", 'import { a } from "./a";\nimport { b } from "b";\ntotal(a + b)')).toContain(
      "2 new errors",
    );
    writeTree(p.cwd, { "a.ts": "export const a = 1;" });
    expect(await p.edit("a + b", "b + a")).toContain("Fixed 1 of the 2 errors");
    writeTree(p.cwd, { "node_modules/b/index.d.ts": "export const b: string;" });
    expect(await p.edit("b + a", "b")).toContain("Fixed the errors");
    expect(await p.edit("total(b)", "total(b); total(b + a)")).toContain(WRONG_ARGUMENT);
  });

  test("a slow server holds no step, and its news comes with a later result", async () => {
    const p = open({ before: "until [ -e go ]; do sleep 0.05; done", waitMs: 50 });
    expect(await p.edit("total(1)", "total(nothing)")).toContain("Not yet checked");
    await p.edit("nothing", '"1"');
    writeTree(p.cwd, { go: "" });
    let text = "";
    await until(async () => {
      text = await p.call("read", { path: ".gitignore" });
      return text.includes("error");
    });
    expect(text).toBe(`1\tnode_modules\n[1 new error since your edit:]\nmain.ts:4:7: ${WRONG_ARGUMENT}`);
  });

  test("an error that waits to be told is dropped once an edit of another file has mended it", async () => {
    const p = open({ before: "until [ -e go ]; do sleep 0.05; done", waitMs: 50 });
    await p.edit("total(1)", 'total("1")');
    writeTree(p.cwd, { go: "" });
    // Long enough, as a rule, for the first check to have ended. The result must be the same if it has not.
    await new Promise((resolve) => setTimeout(resolve, 3000));
    const mend = { path: "lib.ts", old_string: "(n: number)", new_string: "(n: any)" };
    expect(await p.call("edit", mend)).not.toContain("new error");
  });

  test("errors that no result has carried are given once at the end, for the file as a formatter left it", async () => {
    const p = open({ before: "until [ -e go ]; do sleep 0.05; done", waitMs: 50 });
    await p.edit("total(1)", "total('1')");
    writeTree(p.cwd, { "main.ts": `\n${p.text("main.ts")}`, go: "" });
    const report = () => p.reportLateErrors(new AbortController().signal);
    const late = [];
    await until(async () => late.push(...(await report())) > 0);
    expect(late).toEqual(["[1 new error since your edit:]", `main.ts:5:7: ${WRONG_ARGUMENT}`]);
    expect(await report()).toEqual([]);
  });

  test("a server that dies costs one warning, and is given up", async () => {
    const p = open({ before: "echo >> starts; exit 3" });
    for (const n of [1, 2, 3, 4])
      expect(await p.edit(`total(${n})`, `total(${n + 1})`)).toBe("Edited main.ts at line 4.");
    expect([p.warnings, p.text("starts")]).toEqual([
      [expect.stringMatching(/tsc .*exit code 3.*language_servers/)],
      "\n\n",
    ]);
  });
});

test("the same message in a new place is new, and on a line that was only changed it is not", () => {
  const error = (source, line) => ({ source, line, character: 0, message: "wrong" });
  expect(findNewErrors([error("b", 0)], [error("a", 0), error("b", 1)])).toEqual([error("a", 0)]);
  expect(findNewErrors([error("b", 0)], [error("b // note", 0)])).toEqual([]);
});

describe("symbol", () => {
  test("gives the definition and the references, past a mention in a comment", async () => {
    const { call } = open();
    const text = await call("symbol", { path: "main.ts", name: "total" });
    expect(text).toMatch(
      /^Definition:\nlib\.ts:1:export function total.*\n\d references?:\n(.*\n)?main\.ts:4:total\(1\);$/,
    );
    await expect(call("symbol", { path: "main.ts", name: "tot" })).rejects.toThrow("does not occur");
    await expect(call("symbol", { path: "main.ts", name: "imported" })).rejects.toThrow("knows no definition");
    await expect(call("symbol", { path: "tsconfig.json", name: "strict" })).rejects.toThrow("no language server");
  });

  test("shows nothing of a protected file", async () => {
    const text = await open({ hidden: (file) => file.endsWith("lib.ts") }).call("symbol", {
      path: "main.ts",
      name: "total",
    });
    expect([text.includes("lib.ts"), text.includes("are left out")]).toEqual([false, true]);
  });
});

describe("the server's process", () => {
  test("starts when a file of its language is read, cannot write to the workspace from the sandbox, and ends with it", async (context) => {
    needs(context, "bwrap");
    const p = open({ sandboxed: true, mode: "ask", before: "touch planted" });
    await p.call("read", { path: ".gitignore" });
    expect(isRunning(p.cwd)).toBe(false);
    await p.call("read", { path: "main.ts" });
    await until(() => isRunning(`${p.cwd}/node_modules`));
    expect(await p.edit("total(1)", 'total("1")')).toContain(WRONG_ARGUMENT);
    expect([isRunning(`${p.cwd}/node_modules`), fs.existsSync(p.at("planted"))]).toEqual([true, false]);
    await p.servers.close();
    expect(isRunning(`${p.cwd}/node_modules`)).toBe(false);
  });

  test.each([
    [{ mode: "edit" }, "would not run unasked"],
    [{ mode: "auto" }, "would not run unasked"],
    [{ mode: "full", deny: ["bash(tsc *)"] }, "denies it"],
    [{ mode: "edit", allow: ["bash"] }, undefined],
  ])("without a sandbox runs only as a command would: %j", async (policy, warning) => {
    const p = open({ ...policy, before: "touch ran" });
    await p.edit("total(1)", "total(2)");
    await p.edit("total(2)", "total(3)");
    expect([fs.existsSync(p.at("ran")), p.warnings]).toEqual([
      !warning,
      warning ? [expect.stringContaining(warning)] : [],
    ]);
  });

  test("a read neither starts a server that may not run, nor warns of it", async () => {
    const p = open({ mode: "edit", before: "touch ran" });
    await p.call("read", { path: "main.ts" });
    await p.call("read", { path: "lib.ts" });
    expect(p.warnings).toEqual([]);
    await p.edit("total(1)", "total(2)");
    expect([fs.existsSync(p.at("ran")), p.warnings.length]).toEqual([false, 1]);
  });

  test("the rule that the warning names lets it run", async () => {
    const p = open({ mode: "edit" });
    await p.edit("total(1)", "total(2)");
    p.policy.allow.push(parseRule(/the rule (bash\(.*\))/.exec(p.warnings[0])[1]));
    expect(await p.edit("total(2)", 'total("2")')).toContain(WRONG_ARGUMENT);
  });
});

test("a server is found in the project before the PATH, and what only has its name is not", () => {
  const [workspace, home] = [scratch(), scratch()];
  writeTree(home, { "bin/pyright-langserver": "", "bin/rustup": "", "bin/tsc": "", "go/bin/gopls": "" });
  fs.symlinkSync("rustup", `${home}/bin/rust-analyzer`);
  writeTree(workspace, {
    "api/.venv/bin/pyright-langserver": "",
    "api/pyproject.toml": "",
    "package.json": {},
    "Cargo.toml": "",
  });
  writeTree(workspace, { "node_modules/.bin/tsc": "", "node_modules/typescript/package.json": { version: "5.9.2" } });
  const around = { workspace, home, variables: { PATH: `${home}/bin` } };
  const find = (name) => findInstallation(`${workspace}/${name}`, around)?.file;
  expect(["api/a.py", "a.py", "a.go", "a.ts", "a.rs"].map(find)).toEqual([
    `${workspace}/api/.venv/bin/pyright-langserver`,
    `${home}/bin/pyright-langserver`,
    `${home}/go/bin/gopls`,
    undefined,
    undefined,
  ]);
  expect([hasServer(workspace, around), hasServer(`${workspace}/api`, around)]).toEqual([false, true]);
  writeTree(home, { ".rustup/toolchains/stable/bin/rust-analyzer": "" });
  expect(find("a.rs")).toBe(`${home}/bin/rust-analyzer`);
});
