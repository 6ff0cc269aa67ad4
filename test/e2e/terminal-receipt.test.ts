import { expect, test } from "vitest";
import { callToHost, callToServe } from "../support/hosts.ts";
import { bash, say, use } from "../support/model.ts";
import { needs, until } from "../support/scratch.ts";
import { ctrl, KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const write = (path) => use("write", { path, content: "text\n" });

test("a run ends with its receipt", async () => {
  const w = world();
  await w.model([write("a.txt"), say("Done.")]);
  const t = await openAgent(w, [...FULL, "--verify", "test -f a.txt"], { columns: 50 });
  await turn(t, "go", /Done\..*Changed +.*a\.txt.*Check\w* +.*test -f a\.txt/s);
});

test("a host is one question, and a dev server's address is shown", async (context) => {
  for (const program of ["bwrap", "curl"]) needs(context, program);
  const { host, files, call } = await callToHost();
  const w = world(files);
  const model = await w.model([call, callToServe(), say("Serving.")]);
  const t = startAgent(w, ["--mode", "auto", "go"]);
  await t.answer(new RegExp(`Allow this host\\?.*${host}`, "s"), "y");
  await t.shows(/is open at\s+http\S+/);
  expect(model.requests[1].result.text).toContain("from-the-host");
  const [url] = t.text().match(/(?<=is open at\s+)http\S+/);
  expect(await (await fetch(url)).text()).toBe("from-the-sandbox");
});

test("an outage shows its cause and the wait, which Esc ends", async () => {
  const w = world();
  await w.model([{ status: 529, message: "Overloaded", headers: { "retry-after": "600" } }]);
  const t = startAgent(w, ["--unattended", "go"]);
  await t.answer(/Overloaded.*Retry 1 in (9m|10m)/s, KEYS.escape);
  await t.shows("Interrupted");
});

test("/undo after /rewind does not apply the rewound edits again", async () => {
  const w = world();
  await w.model([write("a"), say("One."), write("b"), say("Two.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "first", "One.");
  await turn(t, "second", "Two.");
  await t.submit("/rewind");
  await t.answer("Go back to before", KEYS.enter);
  await t.answer("› Code and conversation", KEYS.enter);
  await t.shows("┃ ❯ second");
  expect(["a", "b"].map(w.exists)).toEqual([true, false]);
  t.press(ctrl("u"));
  await t.idle();
  await turn(t, "/undo", /Rewound.*Put back 1 file/s);
  expect(["a", "b"].map(w.exists)).toEqual([false, false]);
});

test("after /rewind the model is told of a job that the rewound turn started", async () => {
  const w = world();
  const model = await w.model([use("bash", { command: "sleep 600", background: true }), say("Up."), say("Seen.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "serve", "Up.");
  await t.submit("/rewind");
  await t.answer("Go back to before", KEYS.enter);
  await t.answer(/› (Code and c|C)onversation/, KEYS.enter);
  await t.answer("┃ ❯ serve", KEYS.enter);
  await t.shows("Seen.");
  expect(model.requests[2].text).toMatch(/running already:\n- job 1: sleep 600/);
});

test("/rewind offers to put back a file that the user has edited since, and goes no further", async () => {
  const w = world();
  await w.model([write("a"), say("One."), write("b"), say("Two.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "first", "One.");
  await turn(t, "second", /Two\..*Changed +b *\n/s);
  w.write({ b: "mine" });
  await t.submit("/rewind");
  await t.answer("Go back to before", KEYS.enter);
  await t.answer("› Code and conversation", KEYS.enter);
  await t.answer("may hold your own edits", KEYS.down + KEYS.enter);
  await t.shows("┃ ❯ second");
  expect(["a", "b"].map(w.exists)).toEqual([true, false]);
});

test("a question about a host goes when the command has ended without its answer", async (context) => {
  for (const program of ["bwrap", "curl"]) needs(context, program);
  const { host, files, call } = await callToHost();
  const w = world(files);
  const { command } = call.calls[0].input;
  const impatient = use("bash", { command: `${command} & until [ -e go ]; do sleep 0.1; done; kill $!; wait` });
  const model = await w.model([impatient, use("bash", { command: "echo next" }), say("Gave up.")]);
  const t = startAgent(w, ["--mode", "auto", "go"]);
  await t.shows(new RegExp(`Allow this host\\?.*${host}`, "s"));
  w.write({ go: "" });
  await t.shows("Gave up.");
  await t.idle();
  expect(t.screen()).not.toContain("Allow this host");
  expect([1, 2].map((step) => model.requests[step].result.text.includes(host))).toEqual([true, false]);
});

test.for([
  ["npm test", /^(?!.*Changed.*mine)/s],
  ["sleep 3; sh wait.sh", /Changed/],
])("/undo leaves what the user saved while %s ran", async ([command, receipt]) => {
  const wait = "touch ../begun; until [ -e mine ]; do sleep 0.05; done";
  const w = world({ "package.json": { scripts: { test: wait } }, "wait.sh": wait });
  await w.model([write("a"), use("bash", { command }), say("Ran.")]);
  const t = await openAgent(w, FULL);
  await t.submit("go");
  await until(() => w.exists("../begun"));
  w.write({ mine: "by hand" });
  await t.shows(/Ran\..*Changed/s);
  await t.idle();
  expect(t.screen()).toMatch(receipt);
  await turn(t, "/undo", "Left mine");
  expect(["a", "mine"].map(w.exists)).toEqual([false, true]);
});

test("/undo takes back a slow formatter's work on the agent's own file, and a build, but not a file that may be the user's", async () => {
  const format = "sleep 3; for f in a mine dist/out; do echo tidy >> $f; done";
  const w = world({ "package.json": { scripts: { format } }, mine: "", "dist/out": "" });
  w.git("add", "-A");
  await w.model([write("a"), use("bash", { command: "npm run format" }), say("Tidied.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Tidied.");
  await turn(t, "/undo", "Left mine");
  expect([w.exists("a"), w.read("dist/out"), w.read("mine")]).toEqual([false, "", "tidy\n"]);
});

test("/undo takes back a slow install's manifest with its lockfile, and folds the files that git ignores", async () => {
  const add = "sleep 3; echo '{ }' > package.json; echo new > bun.lock; touch 1.log 2.log 3.log 4.log 5.log";
  const w = world({ "package.json": "{}", ".gitignore": "*.log\n", "add.sh": add });
  await w.model([use("bash", { command: "sh add.sh" }), say("Added.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "go", "Added.");
  await turn(t, "/undo", /Put back 7 files.*package\.json.*3\.log and 2 more, which git ignores/s);
  expect([w.read("package.json"), w.exists("bun.lock"), w.exists("5.log")]).toEqual(["{}", false, false]);
});

test("a prompt that deletes the file of an earlier one names it", async () => {
  const w = world();
  await w.model([bash("echo a > draft.txt"), say("Made."), bash("rm draft.txt"), say("Gone.")]);
  const t = await openAgent(w, FULL);
  await turn(t, "make it", "Made.");
  await turn(t, "drop it", /Gone\..*Changed +draft\.txt/s);
  expect(w.exists("draft.txt")).toBe(false);
});
