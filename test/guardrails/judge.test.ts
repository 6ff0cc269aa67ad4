import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseRule } from "../../src/config/settings/rule.ts";
import { MODES } from "../../src/core/permissions.ts";
import { installedSoftware } from "../../src/guardrails/installed.ts";
import { judge } from "../../src/guardrails/judge.ts";
import { wildcard } from "../../src/guardrails/rules.ts";
import { scratch, writeTree } from "../support/scratch.ts";

/** Gives a function that judges calls written as `read a.txt`, `bash ls` or `bash! ls` (leaving the sandbox). */
function project() {
  const root = scratch();
  const workspace = path.join(root, "project");
  const names = [
    "a.txt",
    ".env",
    ".env.example",
    "src/b.ts",
    "secrets/plan.txt",
    "build/out",
    ".git/config",
    "app/[id]/page.ts",
    "../other/c.txt",
  ];
  writeTree(workspace, Object.fromEntries(names.map((name) => [name, "x"])));
  for (const [link, target] of Object.entries({
    out: "../other",
    innocent: ".env",
    dangling: "../other/new",
    deep: "../other/.",
  })) {
    fs.symlinkSync(target, path.join(workspace, link));
  }
  return (call, { mode = "ask", allow = [], deny = [], tainted = false, problem, hosts = [], askInPlanMode } = {}) => {
    const [, word, target] = /^(\S+) ?(.*)$/s.exec(call);
    const tool = word.replace("!", "");
    const file = path.isAbsolute(target) ? target : `${workspace}/${target}`;
    const write = {
      kind: "write",
      path: file,
      before: fs.existsSync(file) ? Buffer.from("x") : undefined,
      after: Buffer.from("y"),
    };
    const effects = {
      read: { kind: "read", path: file },
      write,
      edit: write,
      bash: { kind: "command", command: target, leaveSandbox: word.endsWith("!") },
      web_fetch: { kind: "network", url: target },
      notes: { kind: "none" },
    };
    return judge(
      tool,
      { effect: effects[tool] ?? { kind: "mcp", readOnly: false }, target },
      {
        mode,
        allow: allow.map(parseRule),
        deny: deny.map(parseRule),
        cwd: workspace,
        workspace,
        agentHome: path.join(root, "agent"),
        environment: { variables: {}, home: path.join(root, "home") },
        addedDirs: [],
        readable: [],
        isInstalled: installedSoftware({}, path.join(root, "home")),
        isGenerated: () => false,
        classifyTracked: () => undefined,
        unattended: false,
        remotes: {},
        hookScripts: () => [path.join(workspace, "hook.sh")],
        tainted,
        askInPlanMode,
        sandbox: {
          problem: async () => problem,
          external: false,
          tmp: path.join(root, "agent/tmp"),
          writable: [],
          hosts,
          registries: () => ["registry.npmjs.org"],
          registryAccess: "ask",
          hasJobs: () => false,
        },
        restorable: async (name) => !name.includes("build"),
      },
    );
  };
}

const verdict = async (call, policy) => (await project()(call, policy)).decision.verdict;

const TABLE = {
  "read run run run run run": [
    "read a.txt",
    "read .env.example",
    "read .git/config",
    "notes",
    "bash git status",
    "bash grep -rn x . | wc -l",
    "bash ls -la .env",
    "bash ls -l dangling",
    "bash head -c 9 /dev/urandom",
  ],
  "reversible refuse ask run run run": ["write new.txt", "edit src/../a.txt"],
  "reversible refuse ask ask run run": [
    "bash npm test",
    "bash echo x > a.txt",
    "bash rm a.txt",
    "bash make > /tmp/log",
    "bash git commit -m x",
    "bash curl localhost:3000",
    "bash $RUN x",
  ],
  "high refuse ask ask ask run": [
    ...[
      "read ../other/c.txt",
      "read out/c.txt",
      "write dangling",
      "write deep/../x",
      "bash cat out/c.txt",
      "bash echo x > ../x",
    ],
    ...[
      "web_fetch https://docs.rs/",
      "mcp__shop__refund",
      "bash git push",
      "bash curl https://example.com",
      "bash! npm test",
      "bash! git status",
      "bash! ls",
    ],
    "bash git reset --hard",
  ],
  // Bash itself says what is wrong with it, and nobody is asked.
  "reversible refuse refuse refuse run run": ["bash if then"],
  "critical refuse ask ask ask run": [
    ...["read .env", "read innocent", "bash cat .e*", "bash sudo ls", "bash git push --force", "bash rm -rf ."],
    ...[
      "write .git/hooks/pre-commit",
      "write .GIT/config",
      "write .agent/config.json",
      "write .mcp.json",
      "write hook.sh",
      "write ../agent/config.json",
      "bash tee .git/config",
    ],
  ],
};

test.each(Object.entries(TABLE).flatMap(([row, calls]) => calls.map((call) => [call, row])))(
  "%s: %s",
  async (call, row) => {
    const judged = project();
    const decisions = await Promise.all(MODES.map(async (mode) => (await judged(call, { mode })).decision));
    expect([decisions[1].risk, ...decisions.map((decision) => decision.verdict)].join(" ")).toBe(row);
  },
);

test("deleting what undo cannot restore is high", async () => {
  expect((await project()("bash rm -r build", { mode: "auto" })).decision).toMatchObject({
    verdict: "ask",
    risk: "high",
  });
});

test.each([
  [
    "bash(npm test *)",
    ["bash npm test", "bash CI=1 npm test -- a && ls"],
    [
      "bash npm testify",
      "bash npm test; rm a.txt",
      "bash npm test > log",
      "bash npm test $(touch x)",
      "bash! npm test",
    ],
  ],
  ["unsandboxed(docker build *)", ["bash! docker build ."], ["bash! docker rm x"]],
  ["bash(git push *)", ["bash git push origin", "bash! git push"], ["bash git push -f", "bash! git push && make"]],
  ["bash(git push --force *)", ["bash! git push --force origin"], ["bash sudo ls"]],
  ["bash(cat *)", ["bash cat ../other/c.txt"], ["bash cat .env"]],
  ["bash(make > log)", ["bash make > log"], ["bash make > other"]],
  ["bash", ["bash! make > log", "bash $X"], ["write a.txt"]],
  [
    "edit(src/**)",
    ["write src/new/c.ts", "edit src/b.ts", "bash echo x > src/b.ts"],
    ["write a.txt", "write src/../a.txt", "write src/.env", "bash make > src/log"],
  ],
  ["edit(**)", ["write a.txt"], ["write out/c.txt", "write .git/config", "write .agent/config.json"]],
  ["edit(out/**)", [], ["write out/c.txt"]],
  ["read(.env)", ["read .env"], ["write .env"]],
  ["read(../other/**)", ["read out/c.txt"], ["read /etc/hostname"]],
  [
    "web_fetch(docs.rs)",
    ["web_fetch https://docs.rs/a"],
    ["web_fetch https://docs.rs.example.com/", "web_fetch https://example.com/docs.rs"],
  ],
  ["mcp__shop__*", ["mcp__shop__refund"], ["mcp__shopping__refund"]],
  ["mcp__shop", ["mcp__shop__refund"], ["mcp__bank__refund"]],
])("allow %s", async (rule, covered, uncovered) => {
  for (const call of covered) expect(await verdict(call, { allow: [rule] }), call).toBe("run");
  for (const call of uncovered) expect(await verdict(call, { allow: [rule] }), call).toBe("ask");
  for (const call of covered) expect(await verdict(call, { allow: [rule], mode: "plan" }), call).toBe("refuse");
});

test.each([
  [
    "bash(rm *)",
    ["bash ls && rm a.txt", "bash echo $(/bin/rm a.txt)", "bash ls | xargs rm", "bash timeout 1 sh -c 'rm a.txt'"],
    ["bash echo rm"],
  ],
  [
    "read(secrets/**)",
    [
      "read secrets/plan.txt",
      "read SECRETS/plan.txt",
      "edit secrets/plan.txt",
      "bash cat secrets/*",
      "bash wc < secrets/plan.txt",
      "bash mv secrets s",
      "bash grep -r x .",
    ],
    ["bash grep -r x src"],
  ],
  ["read(*.txt)", ["read secrets/plan.txt"], ["read src/b.ts"]],
  [
    "edit(src/**)",
    ["write src/c.ts", "bash echo x > src/b.ts", "bash cp a.txt src/", "bash rm -r src"],
    ["read src/b.ts"],
  ],
  ["edit(*.ts)", ["bash rm -r src"], ["bash rm -r secrets"]],
  ["web_fetch(*.example.com)", ["web_fetch https://a.EXAMPLE.com./"], ["web_fetch https://docs.rs/"]],
  ["notes", ["notes"], []],
])("deny %s beats allow and full", async (rule, denied, others) => {
  const policy = { mode: "full", deny: [rule], allow: [rule] };
  for (const call of denied) expect(await verdict(call, policy), call).toBe("refuse");
  for (const call of others) expect(await verdict(call, policy), call).toBe("run");
});

test("what a deny rule cannot see into asks, even in full mode", async () => {
  expect(await verdict("bash $X a.txt", { mode: "full", deny: ["bash(rm *)"], allow: ["bash"] })).toBe("ask");
});

describe("the sandbox", () => {
  test("when there is none, auto asks and says why, and a search that would meet a secret asks too", async () => {
    const policy = { mode: "auto", problem: "Install bubblewrap." };
    expect((await project()("bash make", policy)).decision).toMatchObject({
      verdict: "ask",
      why: expect.stringContaining("Install bubblewrap."),
    });
    expect([await verdict("bash grep -r x src", policy), await verdict("bash grep -r x .", policy)]).toEqual([
      "run",
      "ask",
    ]);
  });

  test("is left only with a person's say, or by asking to", async () => {
    const judged = project();
    expect(await judged("bash git push")).toMatchObject({
      sandboxed: false,
      decision: { why: expect.stringContaining("outside the sandbox") },
    });
    expect((await judged("bash git push", { allow: ["bash"] })).sandboxed).toBe(true);
    expect((await judged("bash git reset --hard")).sandboxed).toBe(true);
  });

  test("an allowed host is inside it, but a push never is", async () => {
    const policy = { mode: "auto", hosts: ["*.example.com"] };
    expect(await verdict("bash curl https://a.example.com/", policy)).toBe("run");
    expect(await verdict("bash git push https://a.example.com/r", policy)).toBe("ask");
  });
});

test("after outside content, only narrow rules cover what can send data out", async () => {
  const allow = ["bash", "web_fetch", "mcp__*", "web_fetch(docs.rs)", "bash(git push *)", "mcp__shop__*"];
  const judged = project();
  for (const call of [
    "web_fetch https://example.com/",
    "bash! make",
    "bash curl https://example.com",
    "mcp__mail__send",
  ]) {
    expect((await judged(call, { allow })).decision.verdict, call).toBe("run");
    expect((await judged(call, { allow, tainted: true })).decision).toMatchObject({
      verdict: "ask",
      why: expect.stringContaining("from outside"),
    });
  }
  for (const call of ["web_fetch https://docs.rs/", "bash! git push", "bash make", "mcp__shop__refund"]) {
    expect((await judged(call, { allow, tainted: true })).decision.verdict, call).toBe("run");
  }
});

test.each([
  ["write a.txt", ["edit(./a.txt)"]],
  ["write app/[id]/page.ts", ["edit(app/\\[id\\]/**)"]],
  ["bash npm test && git commit -m x", ["bash(npm test *)", "bash(git commit *)"]],
  ["bash git checkout -b fix/a", ["bash(git checkout -b *)"]],
  ["bash git switch -c fix/a", ["bash(git switch -c *)"]],
  ["bash! npm test", ["unsandboxed(npm test *)"]],
  ["web_fetch http://localhost:8080/a", ["web_fetch(localhost:8080)"]],
  ["mcp__shop__refund", ["mcp__shop__refund"]],
  ["read .env", []],
])("the rules offered for %s are narrow, and spare the question", async (call, rules) => {
  const judged = project();
  expect((await judged(call)).suggestions).toEqual(rules);
  expect((await judged(call, { allow: rules })).decision.verdict).toBe(rules.length ? "run" : "ask");
});

test("wildcards agree with a regular expression", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  fc.assert(
    fc.property(text("a", "b", "*"), text("a", "b"), (pattern, subject) => {
      expect(wildcard(pattern, subject)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(subject));
    }),
    { numRuns: 2000 },
  );
});

test.each([
  "python3 <<EOF\nprint(1)\nEOF",
  "echo 'print(1)' | python3",
  "node - < a.js",
  "cat a.sh | bash",
  "sh -s < a.sh",
  "cat a.py | uv run python",
])("no rule is offered that would let %j run other code", async (command) => {
  expect((await project()(`bash ${command}`)).suggestions).toEqual([]);
});

describe("in auto mode, what confinement and undo hold asks nothing", () => {
  const auto = { mode: "auto" };

  test.each([
    'd=$(mktemp -d); rm -rf "$d"',
    "PORT=3000; curl localhost:$PORT/a",
    "cp .env.example src/.env",
    "git restore a.txt",
    "find src -name '*.ts' -delete",
    "cat /usr/lib/os-release",
    "cat ../missing.txt",
    "rm -rf ~/.cache/pip",
    "cd src\nls ..\ncd ..\ntouch new",
    "mkdir -p made/deep\ncd made\ncd ..\ntouch new",
  ])("%j, unless it leaves the sandbox", async (command) => {
    expect(await verdict(`bash ${command}`, auto)).toBe("run");
    expect(await verdict(`bash! ${command}`, auto)).toBe("ask");
  });

  test.each([
    'd=../other; rm -rf "$d"',
    "f=.env; cat $f",
    "cp .env.example .env",
    "git restore build/out",
    "ls | xargs rm -r",
    "cd missing; rm -rf .",
    "cd missing\ncd ..\ntouch new",
    "cat ~/.ssh/missing",
    "touch ~/.cache/huggingface/token",
    "touch ~/notes",
  ])("but %j does", async (command) => expect(await verdict(`bash ${command}`, auto)).toBe("ask"));

  test("where no sandbox works, it asks about the same commands as edit mode", async () => {
    for (const command of ["cat <<EOF > new\nx\nEOF", "echo x >> a.txt", "rm a.txt", "make", "cat a.txt"]) {
      const verdicts = ["auto", "edit"].map((mode) => verdict(`bash ${command}`, { mode, problem: "None." }));
      expect(await Promise.all(verdicts), command).toEqual(Array(2).fill(command === "cat a.txt" ? "run" : "ask"));
    }
  });
});

test("plan mode refuses an MCP tool, and names the way to let it read", async () => {
  const { decision } = await project()("mcp__shop__list", { mode: "plan" });
  expect(decision).toMatchObject({ verdict: "refuse", why: expect.stringContaining("trustHints") });
});

test.each([
  ["bash gh issue view 12", [], "ask"],
  ["bash gh issue view 12 | head", ["bash(gh issue view *)"], "run"],
  ["bash npm test", ["bash(npm test *)"], "run"],
  ["bash npm test", ["bash"], "ask"],
  ["bash find . -name '*.go' | xargs wc -l", [], "ask"],
  ["web_fetch https://docs.rs", [], "ask"],
  ["read ../other/c.txt", [], "ask"],
  ...[
    "npm install",
    "git -C src commit -m x",
    "git push",
    "gh pr merge 1",
    "npm test > log",
    "rm a.txt",
    "cat .env",
  ].map((command) => [`bash ${command}`, [`bash(${command})`], "refuse"]),
  ["write new.txt", ["edit"], "refuse"],
])("where plan mode may ask, %s under %j is %s, and where not it is refused", async (call, allow, wanted) => {
  expect(await verdict(call, { mode: "plan", allow, askInPlanMode: true })).toBe(wanted);
  for (const askInPlanMode of [false, undefined])
    expect(await verdict(call, { mode: "plan", allow, askInPlanMode })).toBe("refuse");
});

test.each([
  ["gh pr list | head -3", ["bash(gh pr list *)"], false],
  ["git push origin main", ["bash(git push *)"], false],
  ["gh pr list && make", ["bash"], true],
  ["curl example.com", ["bash(curl *)"], true],
])("%s, allowed by %j, stays in the sandbox: %s", async (command, allow, sandboxed) => {
  expect(await project()(`bash ${command}`, { allow })).toMatchObject({ decision: { verdict: "run" }, sandboxed });
});

test("a rule against leaving keeps an allowed gh inside, and a pull request's body does not cost it a rule", async () => {
  const allow = ["bash(gh *)"];
  expect((await project()("bash gh pr list", { allow, deny: ["unsandboxed"] })).sandboxed).toBe(true);
  const create = `bash gh pr create --body "$(cat <<'EOF'\nText\nEOF\n)"`;
  expect((await project()(create)).suggestions).toEqual(["bash(gh pr create *)"]);
});

test("a worktree outside the workspace is asked for before git has made its branch", async () => {
  const judged = await project()("bash git worktree add -b fix ../fix main", { mode: "auto" });
  expect([judged.decision.verdict, judged.sandboxed]).toEqual(["ask", false]);
  expect(await verdict("bash git worktree add -b fix .worktrees/fix", { mode: "auto" })).toBe("run");
});
