// Files that are named like keys, and that a project's tests need.
import { expect, test } from "vitest";
import { committed } from "../support/committed.ts";
import { bash, say, use } from "../support/model.ts";

const KEY = "tests/fixtures/server.pem";
const SHOW = { "test.sh": 'cat "$@"; exit 1' };

test("tests read a committed key among their fixtures, but not a changed one or one elsewhere", async (context) => {
  const w = committed(context, { ...SHOW, [KEY]: "fixture-one", "tests/b.key": "old", "deploy.pem": "elsewhere" });
  w.write({ "tests/b.key": "changed-one" });
  w.write({ "run-tests.sh": `sh test.sh ${KEY} tests/b.key deploy.pem` });
  const model = await w.model([bash("sh run-tests.sh # test"), say("Seen.")]);
  await w.run(["--mode", "auto", "go"]);
  const { text } = model.requests[1].result;
  expect(text).toContain("fixture-one");
  expect(text).not.toMatch(/changed-one|elsewhere/);
  expect(text).toMatch(/deploy\.pem.*tests\/b\.key.* holds only a stand-in/);
});

test("a key that the model has written is committed, and one of the user's is named as left out", async (context) => {
  const w = committed(context);
  w.write({ "mine.pem": "the user's" });
  const script = [use("write", { path: KEY, content: "made up" }), bash("git add -A && git commit -qm keys")];
  const model = await w.model([...script, say("Done.")]);
  await w.run(["--mode", "auto", "--allow", `edit(${KEY})`, "go"]);
  expect(w.git("show", "--format=", "--name-only")).toBe(`${KEY}\n`);
  expect(model.requests[2].result.text).toContain("mine.pem is new and named like a secret");
});
