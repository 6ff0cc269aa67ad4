import fs from "node:fs";
import { expect, test } from "vitest";
import { say } from "../support/model.ts";
import { ctrl, KEYS, openAgent } from "../support/terminal.ts";
import { world } from "../support/world.ts";

test("the real cursor follows the caret through wide characters and keys that arrive together", async () => {
  const t = await openAgent(world());
  t.press("修复👨‍👩‍👧", KEYS.backspace, "登录", KEYS.left);
  await t.waitFor(() => t.caret().before.endsWith("❯ 修复登"));
  expect(t.caret().column).toBe(10);
  expect(t.screen()).toContain("❯ 修复登录");
});

test("no paste sends itself, and a big one is folded but arrives whole", async () => {
  const w = world();
  const model = await w.model([say("Read.")]);
  const log = Array.from({ length: 300 }, (_, n) => `log line ${n}`).join("\n");
  const t = await openAgent(w);
  t.press("one\rtwo\r");
  await t.shows(/one\n.*two/);
  t.paste(log);
  await t.submit(" why?");
  await t.shows("Read.");
  expect(t.output()).toContain("[Pasted #1: 300 lines]");
  expect(model.requests[0].text).toContain(`one\ntwo\n${log} why?`);
});

test("a draft taller than the screen scrolls with the caret", async () => {
  const t = await openAgent(world(), [], { rows: 12 });
  for (let n = 0; n < 30; n++) t.paste(`line-${n}.\n`);
  await t.shows("line-29.");
  expect(t.text()).not.toContain("line-0.");
  t.press(KEYS.up.repeat(30));
  await t.shows("line-0.");
  expect(t.text()).not.toContain("line-29.");
});

test("prompts are recalled and searched in a later session", async () => {
  const w = world();
  await w.model(() => say("Noted."));
  const first = await openAgent(w);
  for (const prompt of ["rename the module", "add a test"]) {
    await first.submit(prompt);
    await first.shows(new RegExp(`${prompt}\\s+Noted`));
    await first.idle();
  }
  await first.close();

  const t = await openAgent(w);
  t.press(KEYS.up);
  await t.shows("❯ add a test");
  t.press(ctrl("r"), "module");
  await t.shows("› rename the module");
  t.press(KEYS.enter);
  await t.shows("❯ rename the module");
});

test("@ completes and attaches a file; other @words and paths are only text", async () => {
  const w = world({ "src/basket.js": "the-file-body\n" });
  const model = await w.model([say("Seen.")]);
  const t = await openAgent(w);
  t.press("/usr/bin and @nobody broke @bask");
  await t.shows("› @src/basket.js");
  t.press(KEYS.tab);
  await t.submit("today");
  await t.shows("Seen.");
  expect(model.requests[0].text).toContain("/usr/bin and @nobody broke @src/basket.js today");
  expect(model.requests[0].text).toContain("the-file-body");
});

test("@ attaches an image as an image", async () => {
  const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const w = world({ "dot.png": Buffer.from(data, "base64") });
  const model = await w.model([say("A dot.")]);
  const t = await openAgent(w);
  await t.submit("what is @dot.png here");
  await t.shows("A dot.");
  const image = model.requests[0].body.messages[0].content.find(({ type }) => type === "image");
  expect(image.source).toMatchObject({ media_type: "image/png", data });
});

test("@ asks before it attaches a secret file, even behind a link", async () => {
  const w = world({ ".env": "PORT=8123\n" });
  fs.symlinkSync(".env", w.path("link"));
  const model = await w.model([say("Without."), say("With.")]);
  const t = await openAgent(w);
  await t.submit("see @link now");
  await t.answer("Attach a secret file?", KEYS.escape);
  await t.shows(/Not sent.*┃ ❯ see @link now/s);
  t.press(KEYS.enter);
  await t.answer("Attach a secret file?", "n");
  await t.shows("Without.");
  await t.submit("see @.env now");
  await t.answer("Attach a secret file?", "y");
  await t.shows("With.");
  expect(model.requests.map(({ raw }) => raw.includes("8123"))).toEqual([false, true]);
});

test("after /resume, @ goes by that session's folder", async () => {
  const w = world({ "api/routes.js": "the-routes\n" });
  const model = await w.model([say("First."), say("Seen.")]);
  const { session } = await w.run(["start"], 0, { dir: "api" });
  const t = await openAgent(w);
  await t.submit(`/resume ${session}`);
  await t.shows("First.");
  t.press("@rout");
  await t.shows("› @routes.js");
  t.press(KEYS.tab);
  await t.submit("please");
  await t.shows("Seen.");
  expect(model.requests[1].text).toContain("the-routes");
});

test("! runs a command whose output the model sees", async () => {
  const w = world();
  const model = await w.model([say("Seen.")]);
  const t = await openAgent(w);
  await t.submit("!echo out-$((6 * 7))");
  await t.shows("│ out-42");
  await t.submit("explain");
  await t.shows("Seen.");
  expect(model.requests[0].raw).toContain("out-42");
});

test("Ctrl+G hands the draft and the keyboard to $EDITOR, and takes them back", async () => {
  const w = world({ "editor.sh": 'printf "editing: "; read -r more; echo " $more" >> "$1"' });
  w.env.EDITOR = "sh editor.sh";
  const t = await openAgent(w);
  t.press("draft", ctrl("g"));
  await t.shows("editing:");
  t.press("and more\r");
  await t.shows("❯ draft and more");
  t.press("!");
  await t.shows("❯ draft and more!");
});

test("Ctrl+X and then Ctrl+E opens the draft in the external editor", async () => {
  const w = world();
  w.env.VISUAL = "sed -i s/draft/edited/";
  const t = await openAgent(w);
  t.press("a draft", ctrl("x"), ctrl("e"));
  await t.shows("❯ a edited");
});
