import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { findInstructions } from "../../src/context/instructions.ts";
import { at, place, utf16 } from "../config/place.ts";

const startingInstructions = (workspace, cwd, more = {}) => findInstructions(at(workspace, { cwd, ...more })).given;
const instructionsFor = (workspace, touched) =>
  findInstructions(at(workspace), [touched]).given.filter(({ path }) => path.startsWith(workspace));

const texts = (found) => found.map(({ text }) => text);

test("the user's come first, then the root down to the working directory", () => {
  const { workspace } = place({
    "home/.agent/AGENTS.md": "user",
    "AGENTS.md": "above",
    "project/AGENTS.md": "root",
    "project/CLAUDE.md": "root",
    "project/app/CLAUDE.md": "app",
    "project/app/db/agents.MD": utf16("db\r\né"),
    "project/app/db/old/AGENTS.md": " \n",
    "project/other/AGENTS.md": "other",
  });
  expect(texts(startingInstructions(workspace, `${workspace}/app`))).toEqual(["user", "root", "app"]);
  for (const touched of ["app/db", "app/db/agents.MD", "app/db/old/new/a.sql"]) {
    expect(texts(instructionsFor(workspace, `${workspace}/${touched}`))).toEqual(["root", "app", "db\né"]);
  }
  expect(texts(instructionsFor(workspace, `${workspace}/../home/a`))).toEqual(["root"]);
});

test("a file that appears or changes in a settled folder is seen", () => {
  const { workspace, write } = place({ "project/CLAUDE.md": "one" });
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(texts(instructionsFor(workspace, workspace))).toEqual(["one"]);
  write({ "project/CLAUDE.md": "two" });
  expect(texts(instructionsFor(workspace, workspace))).toEqual(["two"]);

  const { ctimeMs } = fs.statSync(workspace);
  while (fs.statSync(workspace).ctimeMs === ctimeMs) fs.utimesSync(workspace, 1, 1);
  write({ "project/AGENTS.md": "three" });
  expect(texts(instructionsFor(workspace, workspace))).toEqual(["three", "two"]);
});

test("one real file is given once", () => {
  const { workspace, home } = place({ "project/docs/rules.md": "rules", "home/.agent/AGENTS.md": "user" });
  fs.symlinkSync("docs/rules.md", `${workspace}/AGENTS.md`);
  fs.symlinkSync("rules.md", `${workspace}/docs/CLAUDE.md`);
  expect(instructionsFor(workspace, `${workspace}/docs`)).toEqual([{ path: `${workspace}/AGENTS.md`, text: "rules" }]);
  expect(texts(startingInstructions(home, `${home}/.agent`))).toEqual(["user"]);
});

test.each([
  ["a link out of the workspace", (file) => fs.symlinkSync("../home/private.md", file), /outside the workspace/],
  ["a link to .env", (file) => fs.symlinkSync(".env", file), /another kind of file/],
  ["a link to any text file", (file) => fs.symlinkSync("keys.txt", file), /another kind of file/],
  ["a link to nothing", (file) => fs.symlinkSync("gone.md", file), /link to nothing/],
  ["a pipe", (file) => execFileSync("mkfifo", [file]), /not a regular file/],
  ["a binary", (file) => fs.writeFileSync(file, "hush\0\0\0"), /not text/],
])("%s is not loaded", (_name, make, warning) => {
  const { workspace } = place({ "home/private.md": "hush", "project/.env": "hush", "project/keys.txt": "hush" });
  make(`${workspace}/AGENTS.md`);
  const [found] = startingInstructions(workspace, workspace);
  expect(found.warning).toMatch(warning);
  expect(found.text).not.toContain("hush");
});

test("a stray NUL does not cost the whole file", () => {
  const { workspace } = place({ "project/AGENTS.md": "Run the tests before you answer.\0\n" });
  expect(texts(startingInstructions(workspace, workspace))).toEqual(["Run the tests before you answer.\n"]);
});

test("the user's own file may be a link to anywhere", () => {
  const { root, workspace, home } = place({ "dotfiles/rules": "mine", "home/.agent/config.json": "" });
  fs.symlinkSync(`${root}/dotfiles/rules`, `${home}/.agent/AGENTS.md`);
  expect(texts(startingInstructions(workspace, workspace))).toEqual(["mine"]);
});

test.each([
  ["many lines", "规则 ten\n".repeat(20_000), 11_916],
  ["one line", "规".repeat(50_000), 1],
])("a long file of %s says where the rest is", (_name, content, line) => {
  const { workspace } = place({ "project/AGENTS.md": content });
  const [{ text, warning }] = startingInstructions(workspace, workspace);
  const [kept, rest] = text.split("\n[");
  expect(content.startsWith(kept)).toBe(true);
  expect(rest).toContain(`left out. Read ${workspace}/AGENTS.md from line ${line} `);
  expect(warning).toContain("128 KB");
});

test("a file of 100 KB is loaded whole", () => {
  const content = "a rule ok\n".repeat(10_000);
  const { workspace } = place({ "project/AGENTS.md": content });
  const [{ text, warning }] = startingInstructions(workspace, workspace);
  expect([text.trim(), warning]).toEqual([content.trim(), undefined]);
});

test("a file that Notepad named is not read, and a warning says so", () => {
  const { workspace } = place({ "project/AGENTS.md.txt": "root" });
  expect(startingInstructions(workspace, workspace)).toMatchObject([
    {
      text: expect.stringContaining("could not be loaded"),
      warning: expect.stringContaining("Rename it to AGENTS.md."),
    },
  ]);
});

test("every agent's files are given, the most general first, unless importing is off", () => {
  const names = [
    "home/.claude/CLAUDE.md",
    "home/.claude/rules/a.md",
    "home/.codex/AGENTS.md",
    "home/.agent/AGENTS.md",
    "project/AGENTS.override.md",
    "project/CLAUDE.md",
    "project/.claude/CLAUDE.md",
    "project/GEMINI.md",
    "project/.github/copilot-instructions.md",
    "project/.cursorrules",
    "project/.claude/rules/deep/b.md",
    "project/CLAUDE.local.md",
  ];
  const { workspace } = place(Object.fromEntries([...names, "project/AGENTS.md"].map((name) => [name, name])));
  expect(texts(startingInstructions(workspace, workspace))).toEqual(names);
  expect(texts(startingInstructions(workspace, workspace, { otherAgents: false }))).toEqual([
    "home/.agent/AGENTS.md",
    "project/AGENTS.md",
  ]);
});

test("imports follow their file, once each, and code and people are left alone", () => {
  const claude = "@AGENTS.md\nSee @docs/a.md. Ask @sam, not `@b.md` or me@b.md or @gone.md\n```\n@b.md\n```";
  const { workspace } = place({
    "project/AGENTS.md": "agents",
    "project/CLAUDE.md": claude,
    "project/docs/a.md": "(@my\\ notes.txt) @../CLAUDE.md",
    "project/docs/my notes.txt": "notes",
    "project/b.md": "b",
  });
  const { given, ignored } = findInstructions(at(workspace));
  expect(texts(given)).toEqual(["agents", claude, "(@my\\ notes.txt) @../CLAUDE.md", "notes"]);
  expect(ignored).toEqual([expect.stringContaining("@gone.md")]);
});

test.each([
  ["@.env", /secrets/],
  ["@link.md", /secrets/],
  ["@.git/config", /secrets/],
  ["@~/private.md", /outside the workspace/],
  ["@out.md", /outside the workspace/],
  ["@1.md", /at most 4 deep/],
])("%s cannot pull in what it should not", (text, warning) => {
  const chain = [1, 2, 3, 4].map((n) => [`project/${n}.md`, `@${n + 1}.md`]);
  const secrets = ["project/.env", "project/.git/config", "home/private.md", "project/5.md"].map((name) => [
    name,
    "hush",
  ]);
  const { workspace } = place({ "project/CLAUDE.md": text, ...Object.fromEntries([...chain, ...secrets]) });
  fs.symlinkSync(".env", `${workspace}/link.md`);
  fs.symlinkSync("../home/private.md", `${workspace}/out.md`);
  const found = startingInstructions(workspace, workspace, { isHidden: (file) => file.endsWith(".env") });
  expect(found.at(-1).warning).toMatch(warning);
  expect(texts(found)).not.toContain("hush");
});

test("a file outside the workspace is imported by the user, or once it is trusted", () => {
  const { workspace, home } = place({
    "home/.claude/CLAUDE.md": "@~/a.md",
    "project/CLAUDE.md": "@~/b.md",
    "home/a.md": "a",
    "home/b.md": "b",
  });
  const found = startingInstructions(workspace, workspace, { outsideImports: [`${home}/b.md`] });
  expect(texts(found)).toEqual(["@~/a.md", "a", "@~/b.md", "b"]);
});

test("a rule waits for a file that it names, and stays once given", () => {
  const { workspace } = place({
    "project/.claude/rules/top.md": '---\npaths: ["*.ts", "app/(admin)/**"]\n---\ntop',
    "project/.cursor/rules/all.mdc": "---\nglobs: *.py\nalwaysApply: true\n---\nall",
    "project/.cursor/rules/any.mdc": "---\ndescription:\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nany",
    "project/.cursor/rules/ask.mdc": "---\ndescription: For: releases\nglobs:\n---\nask",
    "project/.cursor/rules/manual.mdc": "manual",
    "project/.github/instructions/go.instructions.md": '---\napplyTo: "**/*.go"\n---\ngo',
    "project/web/.claude/rules/web.md": "---\npaths:\n  - src/**\n---\nweb",
  });
  const extra = (touched, known = []) =>
    texts(findInstructions(at(workspace), touched, known).given).filter((text) => !/^all|^Read each/.test(text));
  expect(texts(findInstructions(at(workspace)).given)).toEqual([
    "all",
    expect.stringMatching(/:\n- .cursor\/rules\/ask.mdc: For: releases$/),
  ]);
  expect([["a.ts"], ["lib/a.ts"], ["app/(admin)/a.go"], ["web/src/a"], ["src/a"]].map((files) => extra(files))).toEqual(
    [["top", "any"], ["any"], ["top", "go"], ["web"], []],
  );
  expect(extra([], [`${workspace}/web/.claude/rules/web.md`])).toEqual(["web"]);
});

test("a worktree inside the workspace adds only the instructions that differ from the root's", () => {
  const { workspace, write } = place({ "project/CLAUDE.md": "root", "project/AGENTS.md": "more" });
  const script =
    "git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm a && git worktree add -q w";
  execFileSync("sh", ["-c", script], { cwd: workspace });
  write({ "project/w/AGENTS.md": "changed" });
  expect(texts(instructionsFor(workspace, `${workspace}/w/a`))).toEqual(["more", "root", "changed"]);
});
