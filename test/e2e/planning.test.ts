import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, say, use, useAll } from "../support/model.ts";
import { isRunning, uniqueSleep, until } from "../support/scratch.ts";
import { FULL, world } from "../support/world.ts";

const step = (id, status = "pending", more = {}) => ({ id, title: `Do ${id}`, status, ...more });
const plan = (...steps) => use("plan", { steps });
const write = (path, content = "x\n") => use("write", { path, content });

/** A model with a script for each purpose. A list is taken in order, and a function is given the request. */
async function cast(w, scripts) {
  const seen = Object.fromEntries(Object.keys(scripts).map((purpose) => [purpose, []]));
  await w.model((request) => {
    const purpose = request.headers["x-agent-purpose"];
    const n = seen[purpose].push(request) - 1;
    return Array.isArray(scripts[purpose]) ? scripts[purpose][n] : scripts[purpose](request, n);
  });
  return seen;
}

describe("the plan", () => {
  test("refuses what cannot be followed", async () => {
    const w = world();
    const bad = [
      [step("a", "pending", { depends_on: ["b"] }), step("b", "pending", { depends_on: ["a"] })],
      [step("a", "pending", { depends_on: ["z"] })],
      [step("a"), step("a")],
      [step(1), step(2, "done", { depends_on: [1] })],
    ];
    const model = await w.model([useAll(...bad.map((steps) => ["plan", { steps }])), say("ok")]);
    expect(await w.run(["go"])).not.toHaveProperty("plan");
    expect(model.requests[1].results.map(({ text }) => text).join("\n")).toMatch(
      /cycle: a → b → a.*\n.*"z".*\n.*Two steps.*\n.*before "1" is done/,
    );
  });

  test("a check goes through the gate, cannot be shed, and holds back what depends on it", async () => {
    const w = world();
    const first = plan(step("a", "active", { check: "make-it" }), step("b", "pending", { depends_on: ["a"] }));
    const model = await w.model([
      first,
      plan(step("a", "done", { check: "" }), step("b", "done")),
      say("Done."),
      say("I cannot."),
    ]);
    const { session, pending } = await w.run(["go"], 3);
    expect(pending).toMatchObject([{ tool: "bash", preview: "make-it" }]);
    const result = await w.json(["approve", session]);
    expect(model.requests[2].result).toMatchObject({
      isError: true,
      text: expect.stringMatching(/not found[\s\S]*\[>\] a.*\n\[ \] b/),
    });
    expect(model.requests[3].text).toContain("still open");
    expect(result).toMatchObject({
      answer: "I cannot.",
      open_steps: ["a", "b"],
      summary: expect.stringContaining("a: Do a"),
    });
  });
});

describe("--strategy plan", () => {
  const PLANNED = ["--strategy", "plan", ...FULL];

  test("only reads until the plan is approved, and asks again only when its scope changes", async () => {
    const w = world();
    const wider = use("plan", { steps: [step("a", "done"), step("b")], reason: "a needs b" });
    const model = await w.model([
      write("early"),
      plan(step("a")),
      write("late"),
      plan(step("a", "done")),
      wider,
      say("ok"),
    ]);
    const { session } = await w.run([...PLANNED, "go"], 3);
    expect((await w.json(["approve", session], 3)).pending[0].preview).toBe(
      "# a needs b\na: Do a\n  status: done\nb: Do b",
    );
    expect((await w.json(["deny", session, "enough"])).plan).toEqual([step("a", "done")]);
    expect([w.exists("early"), w.exists("late"), model.requests[1].result.text]).toEqual([
      false,
      true,
      expect.stringContaining("approved a plan"),
    ]);
  });

  test("a person can edit it", async () => {
    const w = world({
      "bad.txt": "a: Do a\n  after: z\n",
      "plan.txt": "\ufeff    # mine\r\n    a: Do it my way\r\n      Check: true\r\n",
    });
    const model = await w.model([
      plan(step("a"), step("b")),
      plan({ id: "a", title: "Do it my way", status: "done" }),
      say("ok"),
    ]);
    const { session } = await w.run([...PLANNED, "go"], 3);
    expect(await w.misuse(["approve", session, "--plan", "bad.txt"])).toContain('"z"');
    expect((await w.json(["approve", session, "--plan", "plan.txt"])).plan).toEqual([
      { id: "a", title: "Do it my way", status: "done", check: "true" },
    ]);
    expect(model.requests[1].result.text).toMatch(/user edited[\s\S]*my way/);
  });
});

describe("--strategy hybrid", () => {
  const HYBRID = ["--strategy", "hybrid", ...FULL];
  const milestone = ({ body }) => JSON.stringify(body.messages[0]).match(/Your milestone\\n(\w+)/)[1];

  test("runs each milestone in a fresh context, and replans when one is blocked", async () => {
    const w = world({ "NOTES.md": "a-note" });
    const first = plan(step("b", "pending", { depends_on: ["a"] }), step("a", "pending", { check: "test -f a" }));
    const second = use("plan", {
      steps: [step("a", "done"), step("c", "pending", { check: "test -f c" })],
      reason: "b rests on a myth",
    });
    const delegate = (request) => {
      const id = milestone(request);
      return id === "b"
        ? say("## Conclusions\nBLOCKED: no such API")
        : request.step === 0
          ? write(id, `detail-${id}`)
          : say(`conclusion-${id}`);
    };
    const model = await cast(w, { turn: [first, second, say("All done.")], delegate });
    const result = await w.run([...HYBRID, "the-goal"]);
    expect(result).toMatchObject({ answer: "All done.", steps: 8, changed_files: ["a", "c"], open_steps: [] });
    expect(model.delegate.map(milestone).join("")).toBe("aabcc");
    expect(model.delegate[3].text).toMatch(/the-goal[\s\S]*\[x\] a[\s\S]*a-note[\s\S]*conclusion-a/);
    expect(model.delegate[3].raw + model.turn[2].raw).not.toContain("detail-a");
    expect(model.turn[1].text).toMatch(/"b" is blocked[\s\S]*no such API/);
    expect(w.journal(result.session).filter(({ reason, type }) => type === "plan" && reason)).toMatchObject([
      { reason: "b rests on a myth" },
    ]);
  });

  test("a milestone that the budget stops goes on when it is raised", async () => {
    const w = world();
    const delegate = ({ step }) =>
      step < 4 ? use("glob", { pattern: `${step}` }) : say("Blocked users are out. Done.");
    const model = await cast(w, { turn: [plan(step("a")), say("All done.")], delegate });
    await w.run([...HYBRID, "--max-steps", "3", "go"], 4);
    expect((await w.run(["-c", "--max-steps", "50"])).open_steps).toEqual([]);
    expect(model.delegate).toHaveLength(5);
  });

  test("replans a bounded number of times", async () => {
    const w = world();
    const model = await cast(w, {
      turn: () => plan(step("a", "pending", { check: "false" })),
      delegate: () => say("Done, honestly."),
    });
    expect(await w.run([...HYBRID, "go"], 5)).toMatchObject({
      open_steps: ["a"],
      summary: expect.stringContaining("blocked 4 times"),
    });
    expect(model.turn).toHaveLength(4);
  });
});

describe("sub-agents", () => {
  const work = use("delegate", { task: "do it", agent: "work" });

  test("explore only reads, and no child has more than its parent", async () => {
    const w = world();
    const tries = useAll(
      ["bash", { command: "touch a" }],
      ["write", { path: "b", content: "" }],
      ["delegate", { task: "inner", agent: "work" }],
    );
    const delegate = ({ step }) => (step === 0 ? tries : say("Could not."));
    const model = await cast(w, { turn: [use("delegate", { task: "look" }), say("ok")], delegate });
    expect(await w.run([...FULL, "go"])).toMatchObject({ changed_files: [], steps: 6 });
    expect(model.delegate[2].results.map(({ text }) => text).join("\n")).toMatch(
      /only reads.*\n.*no tool "write".*\n.*no tool "delegate"/,
    );
  });

  test("at most four run at once, and writers one after another", async () => {
    const w = world();
    let [active, most] = [0, 0];
    const delegate = async ({ raw }, n) => {
      most = Math.max(most, ++active);
      if (n < 4) await until(() => most >= 4);
      const alone = active === 1;
      active--;
      return say(raw.includes("a-writer") ? `alone=${alone}` : "read");
    };
    const tasks = [..."123456"].map((task) => ["delegate", { task }]);
    const writers = [1, 2].map(() => ["delegate", { task: "a-writer", agent: "work" }]);
    const model = await cast(w, { turn: [useAll(...tasks, ...writers), say("ok")], delegate });
    await w.run(["go"]);
    expect([most, model.turn[1].results.slice(6).map(({ text }) => text.split("\n")[0])]).toEqual([
      4,
      ["alone=true", "alone=true"],
    ]);
  });

  test("children that run side by side cannot overshoot the budget, or starve the parent", async () => {
    const w = world();
    const delegate = ({ body }, n) => ({
      ...use("glob", { pattern: `${n}` }),
      usage: { output_tokens: Math.min(5000, body.max_tokens) },
    });
    await cast(w, {
      turn: [useAll(...[..."123"].map((task) => ["delegate", { task }])), say("Partly done.")],
      delegate,
    });
    const { answer, cost_usd } = await w.run(["--max-cost", "0.5", "go"]);
    expect([answer, cost_usd > 0.3, cost_usd <= 0.5]).toEqual(["Partly done.", true, true]);
  });

  test("with too little budget for all at once, they take turns", async () => {
    const w = world();
    const model = await cast(w, {
      turn: [useAll(...[..."123"].map((task) => ["delegate", { task }])), say("ok")],
      delegate: () => say("Found."),
    });
    await w.run(["--max-steps", "5", "go"]);
    expect(model.turn[1].results.map(({ text }) => text.split("\n")[0])).toEqual(["Found.", "Found.", "Found."]);
  });

  test("delegating gains a child no tool", async () => {
    const w = world({ ".agents/agents/narrow.md": "---\ndescription: Narrow\ntools: read, delegate\n---\n" });
    const delegate = ({ step, raw }) =>
      step
        ? say("Tried.")
        : raw.includes("innermost")
          ? write("a")
          : use("delegate", { task: "innermost", agent: "work" });
    await cast(w, { turn: [use("delegate", { task: "go", agent: "narrow" }), say("ok")], delegate });
    expect(await w.run([...FULL, "go"])).toMatchObject({ steps: 6, changed_files: [] });
  });

  test("a crash inside a child resumes inside it, repeats nothing, and can be undone", async () => {
    const w = world();
    const sleeper = uniqueSleep();
    const script = [bash("echo first >> log"), bash(`echo second >> log; ${sleeper}`), say("Checked.")];
    const model = await cast(w, { turn: [work, say("Done.")], delegate: ({ step }) => script[step] });
    const { child, done } = w.start(["run", ...FULL, "go"]);
    await until(() => w.exists("log") && w.read("log").includes("second"));
    child.kill("SIGKILL");
    await done;
    await until(() => !isRunning(sleeper));
    const { session, steps, changed_files } = await w.run(["-c"]);
    expect([steps, changed_files, w.read("log")]).toEqual([5, ["log"], "first\nsecond\n"]);
    expect(model.delegate[2].result.text).toContain("unknown");
    expect(model.turn[1].result.text).toMatch(/Checked\.[\s\S]*changed: log[\s\S]*unverified.*second/);
    await w.json(["undo", session]);
    expect(w.exists("log")).toBe(false);
  });

  test("an interrupt stops them all", async () => {
    const w = world();
    const model = await cast(w, {
      turn: [useAll(["delegate", { task: "a" }], ["delegate", { task: "b" }])],
      delegate: () => ({ ...say("…"), breaks: "stall" }),
    });
    const { child, done } = w.start(["run", "go"]);
    await until(() => model.delegate.length === 2);
    child.kill("SIGINT");
    expect((await done).code).toBe(130);
  });

  test("a pause two levels down is answered at the top, in another checkout too", async () => {
    const ci = world();
    const delegate = ({ step, raw }) =>
      step
        ? say("Passed up.")
        : raw.includes("innermost")
          ? write("a")
          : use("delegate", { task: "innermost", agent: "work" });
    await cast(ci, { turn: [work], delegate });
    const { session, pending } = await ci.run(["go"], 3);
    expect(pending).toMatchObject([{ tool: "write", why: expect.stringContaining("work asks") }]);
    const w = world();
    await cast(w, { turn: [say("Done.")], delegate });
    await w.json(["sessions", "import", "-"], 0, { input: (await ci.agent(["sessions", "export", session])).stdout });
    expect(await w.json(["approve", session, "--call", pending[0].id])).toMatchObject({
      changed_files: ["a"],
      steps: 6,
    });
  });

  test("users define their own", async () => {
    const reviewer =
      "\ufeff---\r\ndescription: Reviews: strictly\r\nTools: Read, Grep\r\nmodel: claude-haiku-4-5\r\n---\r\nBe-strict.\r\n";
    const leaky = "---\ndescription: Leaks\nmodel: openai/x\n---\n";
    const w = world({
      ".agents/agents/Reviewer.md": reviewer,
      ".agents/agents/leaky.md": leaky,
      ".agents/agents/bad.md": "Just text",
    });
    const model = await cast(w, {
      turn: [useAll(...["reviewer", "leaky"].map((agent) => ["delegate", { task: "go", agent }])), say("ok")],
      delegate: () => say("Fine."),
    });
    const { stderr } = await w.agent(["run", "go"]);
    const { body } = model.delegate[0];
    expect([body.model, body.tools.map(({ name }) => name)]).toEqual(["claude-haiku-4-5", ["read", "grep"]]);
    expect(body.system[0].text).toContain("Be-strict.");
    expect(stderr).toMatch(/bad\.md[\s\S]*leaky is passed over/);
  });
});

describe("candidates", () => {
  function project() {
    const w = world({ ".gitignore": "node_modules/\n", "node_modules/dep/index.js": "", "a.txt": "old\n" });
    w.git("add", "-A");
    w.git("commit", "-qm", "start");
    w.write({ "a.txt": "uncommitted\n" });
    w.env.TMPDIR = w.path("../tmp");
    fs.mkdirSync(w.env.TMPDIR);
    return w;
  }
  const numberOf = ({ body }) => Number(body.system[0].text.match(/\/(\d)\/project/)[1]);
  const copies = (w) => fs.readdirSync(w.env.TMPDIR);
  const CHECK = ["--verify", "node -e 'require(\"dep\")' && touch report && grep -q good a.txt"];

  test("the smallest diff that passes is applied through the gate, as one change that undo takes back", async () => {
    const w = project();
    const texts = ["bad\n", "good\nand\nlong\n", "good\n"];
    const model = await cast(w, {
      candidate: (request) =>
        request.step ? say(`I am ${numberOf(request)}.`) : write("a.txt", texts[numberOf(request) - 1]),
    });
    const { session, pending, candidates } = await w.run(["--candidates", "3", ...CHECK, "go"], 3);
    expect(pending).toMatchObject([{ tool: "apply", preview: expect.stringMatching(/-uncommitted\n\+good$/) }]);
    expect(candidates.map(({ number, passed }) => [number, passed])).toEqual([
      [3, true],
      [2, true],
      [1, false],
    ]);
    expect([w.read("a.txt"), copies(w)]).toEqual(["uncommitted\n", []]);
    expect(new Set(model.candidate.filter(({ step }) => step === 0).map(({ text }) => text)).size).toBe(3);

    const { stdout, stderr } = await w.agent(["approve", session]);
    expect([stdout, w.read("a.txt")]).toEqual(["I am 3.\n", "good\n"]);
    expect(stderr).toMatch(/#3 +1\/1 +1 +2 lines in 1 file +chosen/);
    await w.json(["undo", session]);
    expect(w.read("a.txt")).toBe("uncommitted\n");
  });

  test("when none passes, the most promising gets its failure and a second round, then the next", async () => {
    const w = project();
    const candidate = (request) => {
      if (request.results.length) return say("Tried.");
      return write(
        "a.txt",
        numberOf(request) === 1 ? `bad ${request.step}\n` : request.step ? "good\n" : "bad\nand\nlong\n",
      );
    };
    const model = await cast(w, { candidate });
    const result = await w.run([...FULL, "--candidates", "2", ...CHECK, "go"]);
    expect(result.candidates).toMatchObject([
      { number: 2, rounds: 2, passed: true },
      { number: 1, rounds: 3, passed: false },
    ]);
    expect(model.candidate.at(-2).text).toContain("failed");
    expect(w.read("a.txt")).toBe("good\n");
  });

  test("if none ever passes, or the budget ends first, nothing is applied", async () => {
    const w = project();
    await cast(w, {
      candidate: ({ results, step }) => (results.length ? say("Tried.") : write("a.txt", `bad ${step}`)),
    });
    expect(await w.run([...FULL, "--candidates", "2", ...CHECK, "--max-steps", "7", "go"], 4)).toMatchObject({
      reason: "steps",
      changed_files: [],
    });
    expect(await w.run(["-c", "--max-steps", "99"], 5)).toMatchObject({
      changed_files: [],
      checks: [{ passed: false }],
    });
  });

  test("one that cannot start does not hold up one that passes, and one that did nothing does not pass", async () => {
    const w = project();
    const broken = { status: 400, message: "no" };
    await cast(w, {
      candidate: (request) =>
        numberOf(request) === 1 ? broken : request.step ? say("Tried.") : write("a.txt", "good\n"),
    });
    await w.run([...FULL, "--candidates", "2", ...CHECK, "go"]);
    await cast(w, { candidate: ({ step }) => (step ? broken : use("glob", { pattern: "*" })) });
    expect((await w.run([...FULL, "--candidates", "2", ...CHECK, "go"], 1)).error).toContain("400");
  });

  test("the real workspace is out of their reach, by its path and through links, and its deny rules hold", async () => {
    const w = project();
    w.write({ "lib/index.js": "old", "secrets/k": "the-secret", "../outside/index.js": "" });
    fs.symlinkSync(w.path("lib"), w.path("node_modules/lib"));
    fs.symlinkSync("../../outside", w.path("node_modules/outside"));
    const tries = useAll(
      ["write", { path: w.path("stray"), content: "" }],
      ["read", { path: w.path("secrets/k") }],
      ["write", { path: "node_modules/lib/index.js", content: "" }],
    );
    const model = await cast(w, { candidate: ({ step }) => (step ? say("Tried.") : tries) });
    const check = `node -e 'require("lib"); require("outside")'`;
    const { changed_files } = await w.run([
      ...FULL,
      "--deny",
      "read(secrets/**)",
      "--candidates",
      "2",
      "--verify",
      check,
      `see ${w.path("lib")}`,
    ]);
    expect([changed_files, w.exists("stray")]).toEqual([["lib/index.js"], false]);
    expect(model.candidate.at(-1).results.map(({ isError }) => isError)).toEqual([true, true, false]);
    expect(model.candidate[0].text).not.toContain(w.cwd);
  });

  test("with no check, a model judges", async () => {
    const w = project();
    const model = await cast(w, {
      candidate: (request) => (request.step ? say("Tried.") : write("a.txt", "line\n".repeat(numberOf(request)))),
      judge: [say("2, since it is whole.")],
    });
    await w.run([...FULL, "--candidates", "2", "go"]);
    expect([w.read("a.txt"), model.judge.length]).toEqual(["line\nline\n", 1]);
  });

  test("a crash leaves no copy behind, and the search goes on with the work that was done", async () => {
    const w = project();
    const script = [bash("echo good > a.txt; chmod +x a.txt; ln -s a.txt link"), { ...say("…"), breaks: "stall" }];
    const model = await cast(w, { candidate: ({ step }) => script[step] });
    const { child, done } = w.start(["run", ...FULL, "--candidates", "2", ...CHECK, "go"]);
    await until(() => model.candidate.length === 4);
    child.kill("SIGKILL");
    await done;
    await until(() => copies(w).length === 0);
    script[1] = say("Tried.");
    await w.run(["-c"]);
    expect([w.read("link"), fs.statSync(w.path("a.txt")).mode & 0o100, model.candidate.length]).toEqual([
      "good\n",
      0o100,
      6,
    ]);
  });

  test("in the sandbox and a linked worktree, a candidate's commit moves none of the user's branches", async () => {
    const w = project();
    w.git("worktree", "add", "-q", "-b", "side", "../linked/project");
    const before = w.git("for-each-ref");
    await cast(w, {
      candidate: ({ step }) => (step ? say("Tried.") : bash("echo good > a.txt && git commit -qam mine")),
    });
    await w.run([
      "-C",
      "../linked/project",
      "--mode",
      "auto",
      "--allow",
      "bash",
      "--candidates",
      "2",
      "--verify",
      "grep -q good a.txt",
      "go",
    ]);
    expect([w.git("for-each-ref"), w.read("../linked/project/a.txt")]).toEqual([before, "good\n"]);
  });
});
