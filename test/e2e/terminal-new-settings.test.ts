import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const TRUST = "Trust this project's settings?";
const before = (command) => ({ hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } });

test("a new hook asks for trust with the next prompt and then runs, and the session is not opened again", async () => {
  const ending = { SessionEnd: [{ hooks: [{ type: "command", command: "touch ended" }] }] };
  const w = world({ [SETTINGS]: { hooks: ending } });
  await w.model([say("First."), bash("ls"), say("Second.")]);
  const t = await openAgent(w, ["--trust"]);
  await turn(t, "one", "First.");
  w.write({ [SETTINGS]: { hooks: { ...ending, ...before("touch hooked").hooks } } });
  await t.submit("two");
  await t.answer(TRUST, "y");
  await t.shows(/the new ones hold from now.*Second\./s);
  expect([w.exists("hooked"), w.exists("ended")]).toEqual([true, false]);
});

test("until the user decides, a trusted guard stays and a new deny rule holds, but no new hook runs", async () => {
  const w = world({ [SETTINGS]: before("echo guarded >&2; exit 2") });
  const model = await w.model([say("First."), bash("ls"), bash("pwd"), say("Second.")]);
  const t = await openAgent(w, ["--trust"]);
  await turn(t, "one", "First.");
  w.write({ [SETTINGS]: { ...before("touch hooked"), permissions: { deny: ["Bash(pwd)"] } } });
  await t.submit("two");
  await t.answer(TRUST, KEYS.escape);
  await t.shows("Second.");
  expect(model.requests[2].result.text).toContain("guarded");
  expect(model.requests[3].result.text).toContain("bash(pwd) denies it");
  expect(w.exists("hooked")).toBe(false);
});

test("settings that the user declines take the old allow rules with them", async () => {
  const w = world({ [SETTINGS]: { permissions: { allow: ["Bash(touch:*)"] } } });
  await w.model([say("First."), bash("touch a")]);
  const t = await openAgent(w, ["--trust"]);
  await turn(t, "one", "First.");
  w.write({ [SETTINGS]: { permissions: { allow: ["Bash(touch:*)", "Bash(rm:*)"] } } });
  await t.submit("two");
  await t.answer(TRUST, "n");
  await t.shows("Allow bash?");
  expect(w.exists("a")).toBe(false);
});

test("a deny rule that comes and goes holds in the sandbox too", async () => {
  const w = world({ "private/a.txt": "hidden words", "show.sh": "cat private/a.txt" });
  const show = (answer) => [bash("sh show.sh"), say(answer)];
  const model = await w.model([...show("First."), ...show("Second."), ...show("Third.")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await turn(t, "one", "First.");
  w.write({ [SETTINGS]: { permissions: { deny: ["Read(./private/**)"] } } });
  await turn(t, "two", "Second.");
  w.write({ [SETTINGS]: {} });
  await turn(t, "three", /No longer denied or asked about: read\(\S*private.*Third\./s);
  expect([1, 3, 5].map((at) => model.requests[at].result.text.includes("hidden words"))).toEqual([true, false, true]);
});

test("what needs a restart, and a rule that does not hold, are each said once", async () => {
  const w = world();
  await w.model([say("First."), say("Second.")]);
  const t = await openAgent(w, [], { columns: 200 });
  w.write({ [`${w.env.HOME}/${SETTINGS}`]: { env: { STAGE: "test" }, permissions: { deny: ["Bash(timeout: 5)"] } } });
  await turn(t, "one", "First.");
  await turn(t, "two", "Second.");
  expect(t.text().match(/\/reload reads them|a rule that does not hold/g)).toHaveLength(2);
});

test("after its own edit of the hooks, the model and the user are told when they will hold", async () => {
  const w = world();
  const model = await w.model([use("write", { path: SETTINGS, content: JSON.stringify(before("true")) }), say("Set.")]);
  await turn(await openAgent(w, FULL), "add a hook", /Set\..*wait for your trust/s);
  expect(model.requests[1].result.text).toContain("hold from the user's next prompt");
});

test("/reload asks again for trust that was declined", async () => {
  const w = world({ [SETTINGS]: before("touch hooked") });
  await w.model([bash("ls"), say("Listed.")]);
  const t = startAgent(w);
  await t.answer(TRUST, "n");
  await t.idle();
  await t.submit("/reload");
  await t.answer(TRUST, "y");
  await t.shows("were read again");
  await turn(t, "go", "Listed.");
  expect(w.exists("hooked")).toBe(true);
});

test("a rule that goes while nobody watches still holds for a loop's prompts", async () => {
  const w = world({ [SETTINGS]: { permissions: { deny: ["Bash(pwd)"] } } });
  const lift = () => {
    w.write({ [SETTINGS]: {} });
    return say("First.");
  };
  const model = await w.model([lift, bash("pwd"), use("job", { id: "loop-1", stop: true }), say("Second.")]);
  await turn(await openAgent(w), "/loop 1s look", "Second.");
  expect(model.requests[2].result.text).toContain("bash(pwd) denies it");
});
