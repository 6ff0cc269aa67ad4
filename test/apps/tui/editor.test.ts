import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { findMentions, toMention } from "../../../src/apps/mentions.ts";
import { listPaths, suggestMentions } from "../../../src/apps/tui/editor/completion.ts";
import { mentionDroppedImages } from "../../../src/apps/tui/editor/dropped.ts";
import { createEditor } from "../../../src/apps/tui/editor/editor.ts";
import { openHistory } from "../../../src/apps/tui/editor/history.ts";
import { createPastes } from "../../../src/apps/tui/editor/pastes.ts";
import { findResources } from "../../../src/apps/tui/mcp.ts";
import { toIntent } from "../../../src/apps/tui/prompt.ts";
import { decodeKeys } from "../../../src/apps/tui/terminal/keys.ts";
import { scratch, until, writeTree } from "../../support/scratch.ts";

const [UP, DOWN] = ["\x1b[A", "\x1b[B"];
const same = (text) => text;
const names = ["model", "mode", "help", "commit-kit:clean", "commit-kit:commit-push", "commit-kit:commit"];
const commands = names.map((name) => ({ name, description: "" }));

function open(cwd = "/") {
  const pastes = createPastes();
  const editor = createEditor({
    history: openHistory(scratch(), same),
    pastes,
    commands: () => commands,
    skills: () => [{ name: "more-tests", description: "" }],
    cwd: () => cwd,
    mentions: () => [new Promise(() => {}), Promise.resolve(listPaths(["src/sum.js", "my notes.txt"]))],
    width: () => 40,
    onChange() {},
  });
  /** Says whether the editor used the last key. */
  const type = (...chunks) => chunks.flatMap(decodeKeys).map(editor.press).at(-1);
  return { editor, pastes, type, text: () => editor.buffer().text };
}

describe("the editor", () => {
  test("moves between its own lines before it recalls a prompt, and keeps the draft", () => {
    const { editor, type, text } = open();
    type("earlier");
    editor.take();
    type("one\\", "\r", "two", UP);
    expect(text()).toBe("one\ntwo");
    type(UP);
    expect(text()).toBe("earlier");
    type(DOWN);
    expect(text()).toBe("one\ntwo");
  });

  test("folds a big paste, and gives it back exactly", () => {
    const { pastes, type, text } = open();
    const log = "cost: $& and $1\n".repeat(40);
    type(`see \x1b[200~${log}\x1b[201~`);
    expect(text()).toBe("see [Pasted #1: 40 lines]");
    expect(pastes.expand(text())).toBe(`see ${log}`);
  });

  test("completes a shell command's paths with Tab, and lets Enter run it as typed", async () => {
    const { editor, type, text } = open();
    type("!cat ./s");
    await until(editor.completion);
    expect([type("\r"), text()]).toEqual([false, "!cat ./s"]);
    type("\t");
    expect(text()).toBe("!cat ./src/");
    type("\t", "my", "\t", "@sum");
    expect([text(), editor.completion()]).toEqual(["!cat ./src/sum.js 'my notes.txt' @sum", undefined]);
  });

  test("completes a path that leaves the folder, and lets Enter send a folder's whole name", () => {
    const root = scratch();
    writeTree(root, { "here/a.js": "", "lib/core.js": "", "lib/.cache": "" });
    const { editor, type, text } = open(path.join(root, "here"));
    type("@../li", "\t");
    expect(editor.completion().suggestions).toEqual([{ text: "@../lib/core.js" }]);
    expect([type("\t", "@../lib", "\r"), text()]).toEqual([false, "@../lib/core.js @../lib/"]);
  });

  test("completes a skill within a sentence, but only with Tab", () => {
    const { type, text } = open();
    expect([type("then run /mo", "\r"), text()]).toEqual([false, "then run /mo"]);
    type("\t");
    expect(text()).toBe("then run /more-tests ");
  });

  test("lets Enter send the command that was typed in full, not a longer one", () => {
    const { type, text } = open();
    expect(type("/mode", "\r")).toBe(false);
    expect(text()).toBe("/mode");
  });

  test("takes the last part of a plugin's command for that command, before any that only starts alike", () => {
    const { type, text } = open();
    type("/commit", "\r");
    expect(text().trim()).toBe("/commit-kit:commit");
  });

  test("completes a file, and quotes a name with a space", async () => {
    const { editor, type, text } = open();
    type("read @not");
    await until(editor.completion);
    expect(type("\r")).toBe(true);
    expect(text()).toBe('read @"my notes.txt" ');
  });
});

test("files are ranked by their name first", () => {
  const files = ["keys/a.ts", "src/tui/x/Keys.ts", "b.ts"].map((name) => ({ name }));
  const found = (query) => suggestMentions(query, files).map(({ text }) => text);
  expect(found("keys")).toEqual(["@src/tui/x/Keys.ts", "@keys/a.ts"]);
  expect(found("tui/keys")).toEqual(["@src/tui/x/Keys.ts"]);
});

test.each([
  ["/help", "command"],
  ["/review the\ndiff", "prompt"],
  ["/docs:sum a b", "served"],
  ["/hepl", "unknown"],
  ["/docs:smu", "unknown"],
  ["/usr/bin is missing node", "prompt"],
  ["/tmp is full", "prompt"],
  ["/** why? */", "prompt"],
  [" /hepl", "prompt"],
  ["!ls", "shell"],
  ["!", "prompt"],
])("%j is a %s", (text, kind) => {
  expect(toIntent(text, commands, [{ name: "review" }], [{ name: "docs:sum" }]).kind).toBe(kind);
});

test("only an @word that names a file is a mention", () => {
  const cwd = scratch();
  writeTree(cwd, { "a.js": "", "b c.txt": "", "src/d.js": "" });
  const text = 'ask @bob, me@a.js and @src about (@src/d.js), @"b c.txt" and @a.js/x @a.js.';
  expect(findMentions(text, cwd).files.map(({ name }) => name)).toEqual(["src/d.js", "b c.txt", "a.js"]);
  expect(findMentions("ありがとう。@a.jsを見て", cwd).files).toEqual([{ name: "a.js" }]);
});

test.each([
  ["@a.js:10-20,", "a.js", 10, 20],
  ["(@a.js#L10-20)", "a.js", 10, 20],
  ["@a.js#L10-L20.", "a.js", 10, 20],
  ["@a.js:7", "a.js", 7, 7],
  ["@a.js:7:31:", "a.js", 7, 7],
  ['@"b c.txt":2-3?', "b c.txt", 2, 3],
])("%s names lines", (text, name, from, to) => {
  const cwd = scratch();
  writeTree(cwd, { "a.js": "", "b c.txt": "" });
  expect(findMentions(text, cwd).files).toEqual([{ name, lines: { from, to } }]);
});

test("a held attachment outlasts a trip to an outside editor, and goes with its placeholder", () => {
  const [pastes, part, log] = [createPastes(), { type: "text", text: "<stdin>" }, "line\n".repeat(20)];
  const edited = pastes.unfold(pastes.fold(log) + pastes.hold([[part]]));
  expect([pastes.held(edited), pastes.expand(edited), pastes.held(log)]).toEqual([[part], log, []]);
});

test("a file's own name beats a range, and a range with no line in it is an error", () => {
  const cwd = scratch();
  writeTree(cwd, { log: "", "log:1": "" });
  expect(findMentions("@log:1", cwd).files).toEqual([{ name: "log:1" }]);
  for (const text of ["@log:9-2", "@log:0-2"]) expect(() => findMentions(text, cwd)).toThrow(/names no lines/);
});

test("a dropped image is found however the terminal spells its path, and other pastes are left alone", () => {
  const cwd = scratch();
  const name = "Shot 9.41\u202fAM (1).PNG";
  writeTree(cwd, { [name]: "", "b.png": "", "c.txt": "" });
  const file = path.join(cwd, name);
  const escaped = file.replace(/[ ()]/g, "\\$&");
  for (const pasted of [file, `'${file}' `, `"${file}"`, escaped, `${pathToFileURL(file)}\n`])
    expect(mentionDroppedImages(pasted), pasted).toBe(toMention(file));
  expect(mentionDroppedImages(`${escaped} ${cwd}/b.png`)).toBe(`@"${file}" @${cwd}/b.png`);
  for (const pasted of ["b.png", `${cwd}/c.txt`, `${cwd}/gone.png`, `rm ${cwd}/b.png`, " "])
    expect(mentionDroppedImages(pasted), pasted).toBeUndefined();
});

test("an @word is a resource only after the id of a server", () => {
  const text = 'see @docs:memo://a, @docs:memo://a @"docs:memo://b?" @docs: and @bob:x';
  const uris = ["memo://a", "memo://b?"];
  expect(findResources(findMentions(text, scratch()).others, ["docs"])).toEqual(
    uris.map((uri) => ({ server: "docs", uri })),
  );
});

describe("the prompt history", () => {
  const fileIn = (home) => path.join(home, "prompt-history.json");

  test("opens version 1", () => {
    const home = scratch();
    fs.copyFileSync(new URL("../../fixtures/prompt-history-v1.json", import.meta.url), fileIn(home));
    expect(openHistory(home, same).prompts()).toEqual(["run the tests", "修复登录\nand explain why"]);
  });

  test("is private and redacted, and two sessions can add to it", () => {
    const home = scratch();
    const [first, second] = [openHistory(home, (text) => text.replace("hunter2", "…")), openHistory(home, same)];
    first.add("use hunter2");
    second.add("other");
    expect(openHistory(home, same).prompts()).toEqual(["other", "use …"]);
    expect(fs.statSync(fileIn(home)).mode & 0o777).toBe(0o600);
  });

  test("is bounded", () => {
    const home = scratch();
    writeTree(home, { "prompt-history.json": { version: 1, prompts: Array.from({ length: 500 }, (_, n) => `${n}`) } });
    openHistory(home, same).add("newest");
    openHistory(home, same).add("x".repeat(20_000));
    const prompts = openHistory(home, same).prompts();
    expect([prompts.length, prompts[0]]).toEqual([500, "newest"]);
  });

  test("replaces a damaged file, but not one from a later release", () => {
    const home = scratch();
    for (const [content, kept] of [
      ["{broken", false],
      ['{"version":2}', true],
    ]) {
      fs.writeFileSync(fileIn(home), content);
      openHistory(home, same).add("new");
      expect(fs.readFileSync(fileIn(home), "utf8") === content).toBe(kept);
    }
  });
});
