import { stripVTControlCharacters as plain } from "node:util";
import { createPatch, diffLines } from "diff";
import fc from "fast-check";
import stringWidth from "string-width";
import { beforeEach, expect, test } from "vitest";
import { diffStat, readDiff, renderDiff } from "../../../src/apps/tui/render/diff.ts";
import { setColor } from "../../../src/apps/tui/render/style.ts";
import { escapeControls } from "../../../src/lib/text/strings.ts";

beforeEach(() => setColor(true));

const render = (lines, width = 60) => renderDiff(`${lines.join("\n")}\n`, width).map(plain);

const emphasised = (diff) =>
  [
    ...renderDiff(diff, 60)
      .join("")
      .matchAll(/\x1b\[7m([^\x1b]*)/g),
  ].map(([, words]) => words);

test("numbers lines, separates hunks and leaves a single file unnamed", () => {
  const diff = ["--- a/x", "+++ b/x", "@@ -1,2 +1,3 @@", "-a", "+b", "+c", " d", "@@ -9 +10 @@ f()", "-e", "+f"];
  expect(render(diff)).toEqual([" 1 - a", " 1 + b", " 2 + c", " 3   d", " …", " 9 - e", "10 + f"]);
});

test("names each of several files, and shows the lines it does not understand", () => {
  const diff = [
    ...["diff --git a/x b/x", "index 12ab..34cd 100644", "--- a/x", "+++ /dev/null", "@@ -1 +0,0 @@", "-a"],
    ...["diff --git a/my y b/my y", "old mode 100644", "new mode 100755"],
  ];
  expect(render(diff)).toEqual(["x (deleted)", "1 - a", "", "my y", "old mode 100644", "new mode 100755"]);
});

test("a binary file counts as another file", () => {
  const diff = ["--- /dev/null", "+++ b/x", "@@ -0,0 +1 @@", "+a", "Binary file y changed"];
  expect(render(diff)).toEqual(["x (new)", "1 + a", "", "Binary file y changed"]);
});

test("content that looks like a file header is content", () => {
  const diff = ["@@ -1 +1 @@", "--- a/x", "+++ b/x"];
  expect(render(diff)).toEqual(["1 - -- a/x", "1 + ++ b/x"]);
  expect(diffStat(readDiff(diff.join("\n")))).toEqual({ added: 1, removed: 1 });
});

test("lines beyond a hunk's counts are still shown", () => {
  expect(render(["@@ -0,0 +1 @@", "+a", "+b"])).toEqual(["1 + a", "+b"]);
});

test("each row of a long line has its sign", () => {
  expect(render(["@@ -0,0 +1 @@", "+one two three"], 12)).toEqual(["1 + one two ", "  + three"]);
});

test("an empty diff has no lines", () => {
  expect(renderDiff("", 40)).toEqual([]);
});

test("emphasises the changed words of similar lines only", () => {
  expect(emphasised("@@ -1 +1 @@\n-let size = 1;\n\\ No newline\n+let size = 20;")).toEqual(["1", "20"]);
  expect(emphasised("@@ -1 +1 @@\n-let size = 1;\n+throw new Error()")).toEqual([]);
});

test("any change is shown whole, within the width, with no escape codes but the styles", () => {
  const unit = fc.constantFrom("word", " ", "-- ", "++ ", "@@ -1 +1 @@", "中文", "🙂", "\x1b[8m", "\x9b", "\r", "\\");
  const file = fc.array(fc.string({ unit })).map((lines) => lines.map((line) => `${line}\n`).join(""));
  fc.assert(
    fc.property(file, file, fc.integer({ min: 20, max: 60 }), (before, after, width) => {
      const diff = createPatch("x", before, after, "", "", { context: 99 });
      const rows = renderDiff(diff, width).map((row) => row.replace(/\x1b\[(?:[127]|2[27]|3[129])m/g, ""));
      for (const row of rows) {
        expect(row).toBe(escapeControls(row));
        expect(stringWidth(row)).toBeLessThanOrEqual(width);
      }
      const changed = (kind) => diffLines(before, after).filter((change) => change[kind]);
      const shown = (sign) => rows.map((row) => row.match(`^[ \\d]+ [${sign}] (.*)`)?.[1] ?? "").join("");
      const text = (kind) => changed(kind).map((change) => escapeControls(change.value).replaceAll("\n", ""));
      const count = (kind) => changed(kind).reduce((sum, change) => sum + change.count, 0);
      expect([shown("+"), shown("-")]).toEqual([text("added").join(""), text("removed").join("")]);
      expect(diffStat(readDiff(diff))).toEqual({ added: count("added"), removed: count("removed") });
    }),
  );
});
