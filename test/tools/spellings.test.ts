import { expect, test } from "vitest";
import { editTool } from "../../src/tools/files/edit.ts";
import { grepTool } from "../../src/tools/files/grep.ts";
import { readTool } from "../../src/tools/files/read.ts";
import { writeTool } from "../../src/tools/files/write.ts";
import { skillTool } from "../../src/tools/skill.ts";
import { project } from "./files/support.ts";

test("read, write and edit take other agents' names", async () => {
  const p = project();
  await p.call(writeTool, { file_path: "a", file_text: "1 1 2\n" });
  await p.call(editTool, { filePath: "a", oldString: "1", newString: "x", replaceAll: true });
  await p.call(editTool, { path: "a", edits: [{ oldText: "2", new_str: "", replace_all: null }] });
  expect((await p.call(readTool, { file_path: "a", path: null })).text).toBe("1\tx x ");
});

test("a spelling that disagrees, or that nobody knows, stays where it will be named", () => {
  expect(readTool.normalize({ path: "a", file_path: "b", filePath: "a" })).toEqual({ path: "a", file_path: "b" });
  const edits = [{ old_string: "1", old_str: "2", new_string: "3", why: "x" }];
  expect(editTool.normalize({ edits })).toMatchObject({ "edits.0.old_str": "2", "edits.0.why": "x" });
  for (const input of [{ files_only: true, output_mode: "content" }, { output_mode: "json" }])
    expect(grepTool.normalize(input)).toEqual(input);
});

test.each([
  [{ "-i": true, include: "*.py" }, "a.py:2:hit\na.py:4:HIT"],
  [{ "-A": 1, type: "py" }, "a.py:2:hit\na.py-3-3"],
  [{ "-B": 1, type: "py", "-n": true }, "a.py-1-1\na.py:2:hit"],
  [{ "-C": 1, "-A": 0, type: "py", "-n": false }, "a.py-1\na.py:hit"],
  [{ output_mode: "content", head_limit: 0 }, "a.py:2:hit\nb.js:1:hit"],
  [{ output_mode: "files_with_matches" }, "a.py\nb.js"],
  [{ output_mode: "count", "-i": true }, "a.py:2\nb.js:1"],
  [{ head_limit: 1 }, "a.py:2:hit\n[Stopped at 1 line. Raise head_limit to see the rest.]"],
])("grep with %j", async (input, text) => {
  const p = project({ "a.py": "1\nhit\n3\nHIT\n", "b.js": "hit\n", "c.py": "hit\n", ".gitignore": "c.py\n" });
  expect((await p.call(grepTool, { pattern: "hit", ...input })).text).toBe(
    `${text}\n[Skipped as ignored, unless given as path: c.py]`,
  );
});

test("grep names a file type that it does not know", async () => {
  await expect(project({ a: "" }).call(grepTool, { pattern: "x", type: "nope" })).rejects.toThrow('type "nope"');
});

test("skill takes Claude Code's name for its argument", () => {
  expect(skillTool(() => [], "", true).normalize({ skill: "commit" })).toEqual({ name: "commit" });
});
