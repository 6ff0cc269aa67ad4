import { expect, test } from "vitest";
import { bash, say } from "../support/model.ts";
import { FULL, world } from "../support/world.ts";

const [MET, NOT_YET] = [say('{"ok": true}'), say('{"ok": false, "reason": "TWO-LEFT"}')];

async function withJudge(verdicts, turn = () => say("done")) {
  const w = world();
  const [asked, steps] = [[], []];
  await w.model((request) =>
    request.headers["x-agent-purpose"] === "judge"
      ? (verdicts[asked.push(request) - 1] ?? verdicts.at(-1))
      : turn(steps.push(request)),
  );
  return { w, asked, steps };
}

test("the model is sent back until a judge finds the goal met, and then the goal is over", async () => {
  const turn = (n) => (n % 2 ? bash(`echo ${n}`) : say("done"));
  const { w, asked, steps } = await withJudge([...Array(9).fill(NOT_YET), MET], turn);
  const { session } = await w.run([...FULL, "/goal no test fails"]);
  expect([asked.length, steps.length]).toEqual([10, 20]);
  expect(asked[0].text).toMatch(/echo 1.*no test fails$/s);
  expect(steps[2].text).toContain("TWO-LEFT");
  await w.run(["--resume", session, "something else"]);
  expect(asked).toHaveLength(10);
});

test.each([
  ["a model that only answers", NOT_YET, 4, "stopped working on it. TWO-LEFT", true],
  ["a goal that cannot be met", say('{"ok": false, "impossible": true, "reason": "NO-WAY"}'), 1, "NO-WAY", false],
  ["a judge that gives no verdict", say("hm"), 1, "could not be checked", true],
])("%s ends as unverified", async (_name, verdict, times, error, stays) => {
  const { w, asked } = await withJudge([verdict]);
  const result = await w.run(["/goal all is well"], 5);
  expect([result.reason, result.error, asked.length]).toEqual(["goal", expect.stringContaining(error), times]);
  await w.run(["--resume", result.session, "go on"], stays ? 5 : 0);
  await w.run(["--resume", result.session, "/goal clear"]);
});

test("the budget ends it, and a failing check is not put to the judge", async () => {
  const { w, asked } = await withJudge([NOT_YET], (n) => (n % 2 ? bash(`echo ${n}`) : say("done")));
  expect((await w.run([...FULL, "--max-steps", "4", "/goal all is well"], 4)).reason).toBe("steps");
  const before = asked.length;
  expect((await w.run([...FULL, "--verify", "false", "/goal all is well"], 5)).reason).toBe(null);
  expect(asked).toHaveLength(before);
});
