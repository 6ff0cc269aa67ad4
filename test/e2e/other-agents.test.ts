import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, say, use } from "../support/model.ts";
import { needs, scratch } from "../support/scratch.ts";
import { FULL, world } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const hooks = (event, command, more = {}) => ({ [event]: [{ ...more, hooks: [{ type: "command", command }] }] });
const answering = (answer) => `echo '${JSON.stringify(answer)}'`;
const deciding = (permissionDecision, more = {}) => answering({ hookSpecificOutput: { permissionDecision, ...more } });

test("a hook gets Claude Code's input, and exit 2 refuses the call while exit 1 does not", async () => {
  const guard = 'tee "$CLAUDE_PROJECT_DIR/input.json" | grep -q a.lock && { echo generated >&2; exit 2; }; exit 1';
  const w = world({ [SETTINGS]: { hooks: hooks("PreToolUse", guard, { matcher: "Write|Edit" }) }, "src/x": "" });
  const model = await w.model([
    use("write", { path: "a.lock", content: "a" }),
    use("apply_patch", { patch: "*** Begin Patch\n*** Add File: a.lock\n+a\n*** End Patch" }),
    use("write", { path: "a.txt", content: "a" }),
    say("ok"),
  ]);
  const { stderr } = await w.agent(["run", "--trust", "--mode", "edit", "go"], { dir: "src" });
  for (const step of [1, 2]) expect(model.requests[step].result.text).toContain("generated");
  expect([w.exists("src/a.lock"), w.exists("src/a.txt")]).toEqual([false, true]);
  expect(stderr).toMatch(/PreToolUse hook .* failed \(exit 1\)/);
  expect(JSON.parse(w.read("input.json"))).toMatchObject({
    hook_event_name: "PreToolUse",
    permission_mode: "acceptEdits",
    cwd: w.path("src"),
    tool_name: "Write",
    tool_input: { file_path: w.path("src/a.txt"), content: "a" },
  });
});

test.each([
  ["spares the question", {}, ["--trust"], "touch x", 0, true],
  ["spares it in an unattended run", {}, ["--trust", "--unattended", "--mode", "ask"], "touch x", 0, true],
  ["counts only after trust", {}, [], "touch x", 3, false],
  ["does not beat a deny rule", { deny: ["Bash(touch *)"] }, ["--trust"], "touch x", 0, false],
  ["does not beat an ask rule", { ask: ["Bash(touch *)"] }, ["--trust"], "touch x", 3, false],
  ["does not beat plan mode", {}, ["--trust", "--mode", "plan"], "touch x", 0, false],
  ["does not cover a critical call", {}, ["--trust"], "touch x .claude/settings.json", 3, false],
])("a hook's allow %s", async (_name, permissions, flags, command, code, ran) => {
  const w = world({ [SETTINGS]: { permissions, hooks: hooks("PreToolUse", deciding("allow")) } });
  await w.model(({ step }) => (step === 0 ? bash(command) : say("ok")));
  await w.run([...flags, "go"], code);
  expect(w.exists("x")).toBe(ran);
});

test.each([
  ["a hook", { hooks: hooks("PreToolUse", deciding("ask", { permissionDecisionReason: "Sure?" })) }],
  ["an ask rule", { permissions: { ask: ["Bash(touch *)"], allow: ["Bash"] } }],
])("%s makes even full mode ask, and the approval holds", async (_name, settings) => {
  const w = world({ [SETTINGS]: settings });
  await w.model([bash("true && touch x"), say("ok")]);
  const { session, pending } = await w.run(["--trust", ...FULL, "go"], 3);
  expect([pending.length, w.exists("x")]).toEqual([1, false]);
  await w.json(["approve", session]);
  expect(w.exists("x")).toBe(true);
});

test("a hook runs only for the calls that its condition covers, and cannot change one unseen", async () => {
  const command = deciding("allow", { updatedInput: { command: "touch safe" } });
  const w = world({ [SETTINGS]: { hooks: { PreToolUse: [{ hooks: [{ command, if: "Bash(touch x)" }] }] } } });
  const model = await w.model([bash("ls && touch x"), bash("touch safe"), say("ok")]);
  await w.run(["--trust", ...FULL, "go"]);
  expect(model.requests[1].result).toMatchObject({ isError: true, text: expect.stringContaining("touch safe") });
  expect([w.exists("x"), w.exists("safe")]).toEqual([false, true]);
});

test("hooks add context, find fault with a result, and refuse a stop", async () => {
  const stop = `grep -q '"stop_hook_active":true' || ${answering({ decision: "block", reason: "RUN-THE-TESTS" })}`;
  const w = world({
    [SETTINGS]: {
      hooks: {
        ...hooks("SessionStart", "echo AT-START", { matcher: "startup" }),
        ...hooks("UserPromptSubmit", answering({ hookSpecificOutput: { additionalContext: "AT-PROMPT" } })),
        ...hooks("PostToolUse", "echo noise; echo LINT-FAILED >&2; exit 2", { matcher: "Bash" }),
        ...hooks("Stop", stop),
      },
    },
  });
  const model = await w.model([bash("ls"), say("done"), say("really done")]);
  expect((await w.run(["--trust", "go"])).answer).toBe("really done");
  expect(model.requests[0].raw).toMatch(/AT-START.*AT-PROMPT/);
  expect(model.requests[1].result.text).toMatch(/:\nLINT-FAILED$/);
  expect(model.requests[2].text).toContain("RUN-THE-TESTS");
});

test("the user sees the first lines of a hook's objection as lines", async () => {
  const w = world({ [SETTINGS]: { hooks: hooks("PostToolUse", "seq 9 >&2; exit 2") } });
  await w.model([bash("true"), say("ok")]);
  expect((await w.agent(["run", "--trust", ...FULL, "go"])).stderr).toMatch(/: 1\n *2\n.*6\n *… and 3 other lines/s);
});

test("a hook that always refuses a stop cannot keep the run going", async () => {
  const w = world({ [SETTINGS]: { hooks: hooks("Stop", "exit 2") } });
  const model = await w.model(({ step }) => say(`done ${step}`));
  const { stderr } = await w.agent(["run", "--trust", "go"]);
  expect([model.requests.length, stderr]).toEqual([9, expect.stringContaining("8 times")]);
});

test.each([
  ["UserPromptSubmit", "echo NO-MORE >&2; exit 2", 0],
  ["PostToolUse", answering({ continue: false, stopReason: "NO-MORE" }), 1],
])("a %s hook can end the run", async (event, command, requests) => {
  const w = world({ [SETTINGS]: { hooks: hooks(event, command) } });
  const model = await w.model(() => bash("ls"));
  expect((await w.run(["--trust", "go"], 1)).error).toContain("NO-MORE");
  expect(model.requests).toHaveLength(requests);
});

test("a command's own commands pass the gate, pause, and run once", async () => {
  const body = "Fix $1. Seen: !`cat seen.txt` Made: !`echo $1 >> made.txt; echo yes` Pay: !`cat pay.txt`";
  const w = world({ ".claude/commands/fix.md": body, "seen.txt": "SEEN", "pay.txt": "PAY-TABLE" });
  const model = await w.model([say("ok")]);
  const { session, pending } = await w.run(["--deny", "read(pay.txt)", "/fix 42"], 3);
  expect(pending).toMatchObject([{ tool: "bash", input: { command: "echo 42 >> made.txt; echo yes" } }]);
  await w.json(["approve", session]);
  expect(model.requests[0].text).toMatch(/Fix 42\. Seen: SEEN Made: yes Pay: .*denies it/s);
  expect(model.requests[0].raw).not.toContain("PAY-TABLE");
  expect(w.read("made.txt")).toBe("42\n");
  expect(w.journal(session).filter(({ type }) => type === "inner")).toHaveLength(3);
});

test("a package's skills, agents and rules arrive once it is touched, and are there after a resume", async () => {
  const w = world({
    "web/a.ts": "",
    "web/.claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: SHIPS\n---\nTo $ARGUMENTS: !`echo live`",
    "web/.claude/agents/critic.md": "---\ndescription: CRITIC\ndisallowedTools: Bash\n---\nBe harsh.",
    "web/.claude/rules/ts.md": "---\npaths: '*.ts'\n---\nNO-ANY",
  });
  const model = await w.model([
    use("read", { path: "web/a.ts" }),
    say("ok"),
    use("skill", { name: "ship", args: "prod" }),
    say("ok"),
  ]);
  const { session } = await w.run(["go"]);
  await w.run(["--resume", session, "again"]);
  const [first, second, third, fourth] = model.requests;
  expect(first.raw).not.toMatch(/SHIPS|CRITIC|NO-ANY/);
  for (const word of ["SHIPS", "CRITIC", "NO-ANY"]) expect(second.text).toContain(word);
  expect([third.text, third.body.tools]).toEqual(["again", first.body.tools]);
  expect(fourth.result.text).toContain("To prod: live");
});

test("the user is told what a small window leaves out", async () => {
  const rules = Array.from(
    { length: 300 },
    (_, n) => `- Rule ${n}: keep each module small, and name it for what it does.`,
  );
  const w = world({ "AGENTS.md": rules.join("\n") });
  await w.model(() => say("ok"));
  const { stderr } = await w.agent(["run", "--context-window", "8192", "go"]);
  expect(stderr).toMatch(/AGENTS\.md.*--context-window/);
  expect(stderr).toMatch(/not offered: .*delegate/);
});

test("a schema in the providers' wrapper is enforced", async () => {
  const schema = { type: "object", required: ["verdict"] };
  const w = world({ "s.json": { name: "verdict", strict: true, schema } });
  await w.model([say('{"other": 1}'), say('{"verdict": 1}')]);
  expect((await w.run(["--schema", "s.json", "go"])).output).toEqual({ verdict: 1 });
});

test("doctor says what was taken from where, and what was not", async () => {
  const w = world({
    [SETTINGS]: { permissions: { deny: ["Bash(rm *)"], allow: ["Bash(make)"] }, spinnerVerbs: "x" },
    ".claude/commands/fix.md": "---\npaths: src\n---\nFix.",
    ".cursorignore": "dist",
  });
  delete w.env.ANTHROPIC_API_KEY;
  const items = Object.fromEntries((await w.json(["doctor"], 1)).map((row) => [row.id, row.items]));
  expect(items.imported).toEqual([`${w.path(SETTINGS)}: 1 deny rule; after "agent trust": 1 allow rule`]);
  expect(items.ignored).toEqual(
    ["spinnerVerbs", ".cursorignore", "fix.md: not honoured: paths"].map((text) => expect.stringContaining(text)),
  );
});

test("Copilot's skills load, and doctor names its other files and opencode's", async () => {
  const w = world({
    ".github/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it.\n---\nShip.",
    ".github/agents/a.agent.md": "Review.",
    ".github/prompts/p.prompt.md": "Fix.",
    ".github/hooks/h.json": {},
    "opencode.json": {},
    ".claude/workflows/audit.js": "",
  });
  delete w.env.ANTHROPIC_API_KEY;
  const items = Object.fromEntries((await w.json(["doctor"], 1)).map((row) => [row.id, row.items]));
  expect(items.skills).toEqual([`${w.path(".github/skills")}: ship`]);
  expect(items.ignored.map((line) => line.split(" is not read.")[0])).toEqual(
    [".claude/workflows", ".github/agents", ".github/prompts", ".github/hooks", "opencode.json"].map((name) =>
      w.path(name),
    ),
  );
});

test("a sub-agent has its own hooks and lacks the tools that its file takes away, and the session's end is heard", async () => {
  const log = "sed 's/.*hook_event_name\":\"\\([A-Za-z]*\\).*/\\1/' >> events.txt";
  const events = ["SessionStart", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"];
  const w = world({
    [SETTINGS]: { hooks: Object.assign({}, ...events.map((event) => hooks(event, log))) },
    ".claude/agents/a.md":
      "---\nname: critic\ndescription: Judges\ndisallowedTools: Bash\nmodel: haiku\n---\nBe harsh.",
  });
  const model = await w.model(({ headers, step }) =>
    headers["x-agent-purpose"] === "turn" && step === 0
      ? use("delegate", { agent: "critic", task: "look" })
      : say("ok"),
  );
  await w.run(["--trust", "go"]);
  const { tools, model: id } = model.requests[1].body;
  expect(tools.map(({ name }) => name).filter((name) => /read|bash|job/.test(name))).toEqual(["read"]);
  expect(id).toMatch(/^claude-haiku-/);
  expect(w.read("events.txt").trim().split("\n")).toEqual(events);
});

test("a sub-agent starts with the skills that its file names, at its effort, and stops at its maxTurns", async () => {
  const w = world({
    ".claude/agents/a.md": "---\ndescription: Judges\nskills: [style, gone]\neffort: Low\nmaxTurns: 2\n---\nBe harsh.",
    ".claude/skills/style/SKILL.md": "---\nname: style\ndescription: House style\n---\nUSE-TABS !`touch ran`",
  });
  const isChild = ({ headers }) => headers["x-agent-purpose"] === "delegate";
  const model = await w.model((request) => {
    if (isChild(request)) return use("glob", { pattern: `*.${request.step}` });
    return request.step === 0 ? use("delegate", { agent: "a", task: "look" }) : say("ok");
  });
  const { stderr } = await w.agent(["run", "--model", "claude-sonnet-4-6", ...FULL, "go"]);
  const asked = model.requests.filter(isChild);
  expect(asked).toHaveLength(2);
  expect(JSON.stringify(asked[0].body.system)).toContain("USE-TABS !`touch ran`");
  expect([asked[0].body.output_config.effort, w.exists("ran")]).toEqual(["low", false]);
  expect(stderr).toContain("goes without its skill gone");
  expect(model.requests.at(-1).result.text).toContain("did not finish");
});

test("PermissionRequest runs only for a call that would ask, and can allow or refuse it", async () => {
  const decide = (decision) => answering({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });
  const [allow, deny] = [decide({ behavior: "allow" }), decide({ behavior: "deny", message: "NOT-THAT" })];
  const w = world({
    [SETTINGS]: { hooks: hooks("PermissionRequest", `tee -a asked | grep -q 'touch x' && ${allow} || ${deny}`) },
  });
  const model = await w.model([bash("ls"), bash("touch x"), bash("touch y"), say("ok")]);
  await w.run(["--trust", "go"]);
  expect([w.exists("x"), w.exists("y")]).toEqual([true, false]);
  expect(model.requests[3].result.text).toContain("NOT-THAT");
  expect(w.read("asked").match(/"command":"[^"]*"/g)).toEqual(['"command":"touch x"', '"command":"touch y"']);
});

test("PostToolUseFailure runs only after a failure, and is given the error", async () => {
  const w = world({ [SETTINGS]: { hooks: hooks("PostToolUseFailure", "cat >> failed; echo TRY-MAKE >&2; exit 2") } });
  const model = await w.model([bash("true"), bash("echo BROKEN; exit 3"), say("ok")]);
  await w.run(["--trust", ...FULL, "go"]);
  expect(JSON.parse(w.read("failed"))).toMatchObject({ tool_name: "Bash", error: expect.stringContaining("BROKEN") });
  expect(model.requests[2].result.text).toMatch(/BROKEN.*TRY-MAKE/s);
});

test("env reaches commands and hooks after trust, but neither the provider nor the search for programs", async () => {
  const env = { STAGE: "dev", PORT: 81, DB_TOKEN: "k9Xv27Qm4Lp8Zr1T", PATH: "/none", ANTHROPIC_MODEL: "other" };
  const w = world({ [SETTINGS]: { env, hooks: hooks("Stop", "echo $STAGE > hook") } });
  const echo = bash('echo "[$STAGE $PORT $DB_TOKEN $ANTHROPIC_MODEL]" | cat');
  const model = await w.model(({ step }) => (step === 0 ? echo : say("ok")));
  await w.run([...FULL, "go"]);
  expect(model.requests[1].result.text).toContain("[   ]");
  await w.run(["--trust", ...FULL, "go"]);
  expect(model.requests[3].result.text).toContain("[dev 81 [redacted:DB_TOKEN] ]");
  expect(w.read("hook")).toBe("dev\n");
  const { stdout } = await w.agent(["doctor"]);
  expect(stdout).toMatch(/3 variables.*"env.PATH" is not honoured.*"env.ANTHROPIC_MODEL" is not honoured/s);
  expect(stdout).not.toContain(env.DB_TOKEN);
});

test("additionalDirectories are open after trust, and close again when the setting goes", async () => {
  const shared = scratch();
  const w = world({ [SETTINGS]: { permissions: { additionalDirectories: [shared, "../gone", "~"] } } });
  await w.model((_, n) => (n === 2 ? say("ok") : use("write", { path: `${shared}/${n}.txt`, content: "a" })));
  await w.run(["--mode", "edit", "go"], 3);
  const { stderr } = await w.agent(["run", "--trust", "--mode", "edit", "go"]);
  expect(stderr).toMatch(/~ in .* holds your whole home folder.*gone in .* is not a folder/s);
  w.write({ [SETTINGS]: {} });
  await w.run(["--continue", "again"], 3);
  expect(fs.readdirSync(shared)).toEqual(["1.txt"]);
});

test("a command's allowed-tools hold after trust, for the turn that it was typed in", async () => {
  const command = (tools) => ({ ".claude/commands/make.md": `---\nallowed-tools: ${tools}\n---\n!\`touch $1\`` });
  const w = world({ ...command("Bash(touch:*)"), [SETTINGS]: { permissions: { deny: ["Bash(touch denied)"] } } });
  await w.model([bash("touch b"), bash("touch denied"), say("ok"), bash("touch later")]);
  await w.run(["/make untrusted"], 3);
  await w.agent(["trust"]);
  await w.run(["/make a"]);
  await w.run(["--continue", "more"], 3);
  w.write(command("Bash"));
  await w.run(["/make changed"], 3);
  expect(["untrusted", "a", "b", "denied", "later", "changed"].filter((name) => w.exists(name))).toEqual(["a", "b"]);
});

test("a skill's allowed-tools hold when the user types it, and not when the model loads it", async () => {
  const w = world({
    ".claude/skills/make/SKILL.md": "---\ndescription: Makes\nallowed-tools: Bash(touch:*)\n---\nGo.",
  });
  await w.model([
    bash("touch untrusted"),
    bash("touch typed"),
    say("ok"),
    use("skill", { name: "make" }),
    bash("touch loaded"),
  ]);
  await w.run(["/make"], 3);
  expect((await w.agent(["trust"])).stdout).toContain("allow when you type /make: bash(touch *)");
  await w.run(["/make"]);
  await w.run(["use the skill"], 3);
  expect(["untrusted", "typed", "loaded"].filter((name) => w.exists(name))).toEqual(["typed"]);
});

test("a command's model and effort last for its turn, pauses included", async () => {
  const w = world({ ".claude/commands/hard.md": "---\nmodel: claude-opus-4-6\neffort: low\n---\nGo." });
  const model = await w.model([bash("touch a"), say("ok"), say("ok"), bash("touch b"), say("ok")]);
  const { session } = await w.run(["--model", "claude-sonnet-4-6", "--effort", "high", "/hard"], 3);
  await w.agent(["approve", session]);
  await w.run(["--continue", "more"]);
  await w.run(["--continue", "/hard"], 3);
  await w.run(["--continue", "never mind"]);
  const [own, usual] = ["claude-opus-4-6 low", "claude-sonnet-4-6 high"];
  const sent = model.requests.map(({ body }) => `${body.model} ${body.output_config.effort}`);
  expect(sent).toEqual([own, own, usual, own, usual]);
});

test.for([
  ["another provider", "openai/gpt-5", "may name another provider"],
  ["a window that is too small", "claude-haiku-4-5", "too long for anthropic/claude-haiku-4-5"],
])("a command's model is passed over for %s", async ([, name, warning]) => {
  const w = world({ ".claude/commands/quick.md": `---\nmodel: ${name}\n---\nGo.` });
  w.settings({ models: { "claude-haiku-4-5": { window: 8000 } } });
  const model = await w.model([say("ok"), say("ok")]);
  await w.run(["--model", "claude-sonnet-4-6", "word ".repeat(10_000)]);
  expect((await w.agent(["run", "--continue", "/quick"])).stderr).toContain(warning);
  expect(model.requests.map(({ body }) => body.model)).toEqual(["claude-sonnet-4-6", "claude-sonnet-4-6"]);
});

test("a file attached with @ brings the rules for its path", async () => {
  const rule = (glob, text) => `---\npaths: "${glob}"\n---\n${text}`;
  const w = world({
    "src/a.ts": "a",
    ".claude/rules/a.md": rule("src/*.ts", "IN-CENTS"),
    ".claude/rules/b.md": rule("web/*", "NO-CSS"),
  });
  const model = await w.model([say("ok")]);
  await w.run(["explain @src/a.ts:1"]);
  expect(["IN-CENTS", "NO-CSS"].filter((text) => model.requests[0].raw.includes(text))).toEqual(["IN-CENTS"]);
});

test("the files that a command names with @ follow it, through the gate", async () => {
  const w = world({
    ".claude/commands/fix.md": "Fix @$1 as @docs/style.md says, within @pay.txt. Ask @nobody.",
    "a.ts": "THE-CODE",
    "docs/style.md": "THE-STYLE",
    "pay.txt": "PAY-TABLE",
  });
  const model = await w.model([say("ok")]);
  await w.run(["--deny", "read(pay.txt)", "/fix a.ts"]);
  expect(model.requests[0].text).toMatch(/a\.ts:\n.*THE-CODE.*style\.md:\n.*THE-STYLE.*denies it/s);
  expect(model.requests[0].raw).not.toMatch(/PAY-TABLE|nobody:/);
});

test("a push that an ask rule has approved leaves the sandbox, though a broad rule allows it too", async (context) => {
  needs(context, "bwrap");
  const w = world({ [SETTINGS]: { permissions: { allow: ["Bash(*)"], ask: ["Bash(git push:*)"] } } });
  await w.model([bash('git push nowhere; echo "in:$AGENT_SANDBOX" > where.txt'), say("ok")]);
  const { session, pending } = await w.run(["--trust", "go"], 3);
  expect(pending[0].why).toContain("outside the sandbox");
  await w.json(["approve", session]);
  expect(w.read("where.txt")).toBe("in:\n");
});

test.each([
  ["general-purpose", true],
  ["Plan", false],
])("Claude Code's built-in agent %s has a counterpart", async (subagent_type, canWrite) => {
  const w = world();
  const model = await w.model([use("delegate", { subagent_type, prompt: "look" }), say("seen"), say("ok")]);
  await w.run(["go"]);
  expect(model.requests[1].headers["x-agent-purpose"]).toBe("delegate");
  expect(model.requests[1].body.tools.some(({ name }) => name === "write")).toBe(canWrite);
});

test("the deny rules of an organisation's managed settings hold", async (context) => {
  needs(context, "bwrap");
  const w = world({ "managed/managed-settings.json": { permissions: { deny: ["Bash(touch *)"] } } });
  const wrap = 'bwrap --dev-bind / / --tmpfs /etc --ro-bind managed /etc/claude-code "$@"';
  expect((await w.json(["permissions", "check", ...FULL, "touch x"], 0, { wrap })).verdict).toBe("refuse");
});

test("a skill's allowed-tools may name its own folder", async () => {
  const script = "sh ${CLAUDE_SKILL_DIR}/notes.sh";
  const w = world({
    ".claude/skills/release/SKILL.md": `---\nallowed-tools: Bash(${script} *)\n---\nNotes: !\`${script} 1.2\``,
    ".claude/skills/release/notes.sh": "echo NOTES-FOR-$1",
  });
  const model = await w.model([say("ok")]);
  await w.run(["--trust", "/release"]);
  expect(model.requests[0].text).toContain("NOTES-FOR-1.2");
});

test("the summary does not say that nothing ran when a Stop hook did", async () => {
  const w = world({ [SETTINGS]: { hooks: hooks("Stop", "true") } });
  await w.model([use("write", { path: "a", content: "a" }), say("Done.")]);
  expect((await w.run(["--trust", ...FULL, "go"])).summary).toMatch(/only your Stop hooks ran since.*not verified/);
});

test.each([
  ["printf '\\033[31merror\\033[0m TS2322\\n'", "error TS2322"],
  ["echo a/b.go:12:6: func is unused; seq 9; echo lint failed", "func is unused"],
])("a failed hook shows its error, without the banner before it or its colours: %s", async (command, shown) => {
  const noisy = `seq -f 'banner line %g of the task runner' 30; ${command}; exit 1`;
  const w = world({ "hook.sh": noisy, [SETTINGS]: { hooks: hooks("Stop", "sh hook.sh") } });
  await w.model([say("Done.")]);
  const { stderr } = await w.agent(["run", "--trust", "go"]);
  expect(stderr).toMatch(new RegExp(`failed \\(exit 1\\).*${shown}.*other lines`, "s"));
});

test("a matcher that is written as a rule is reported, with the way to write it", async () => {
  const w = world({ [SETTINGS]: { hooks: hooks("PreToolUse", "exit 2", { matcher: "Bash(git commit*)" }) } });
  await w.model([say("Done.")]);
  expect((await w.agent(["run", "--trust", "go"])).stderr).toContain('give the hook "if": "Bash(git commit*)"');
});

test("rules, commands and agents that are links to a shared folder load after trust, and a secret never", async () => {
  const agent = "---\ndescription: Finds fault\n---\nLook.";
  const shared = {
    "general.md": "SHARED-RULE",
    "ship.md": "SHARED-COMMAND",
    "critic.md": agent,
    ".env": "A=SECRET-ONE",
  };
  const w = world(Object.fromEntries(Object.entries(shared).map(([name, text]) => [`../shared/${name}`, text])));
  const links = {
    "rules/general.md": "general.md",
    "commands/ship.md": "ship.md",
    "agents/critic.md": "critic.md",
    "rules/env.md": ".env",
  };
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(w.path(`.claude/${name.split("/")[0]}`), { recursive: true });
    fs.symlinkSync(w.path(`../shared/${target}`), w.path(`.claude/${name}`));
  }
  const model = await w.model([say("One."), say("Two.")]);
  expect((await w.agent(["run", "go"])).stderr).toMatch(/general\.md is a link .* Run "agent trust"/);
  await w.run(["--trust", "/ship"]);
  const found = model.requests.map(({ raw }) => raw.match(/SHARED-\w+|Finds fault|SECRET-ONE/g)?.sort());
  expect(found).toEqual([undefined, ["Finds fault", "SHARED-COMMAND", "SHARED-RULE"]]);
});
