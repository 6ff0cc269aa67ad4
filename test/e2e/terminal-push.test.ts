import fs from "node:fs";
import { expect, test } from "vitest";
import { committed } from "../support/committed.ts";
import { bash, say, useAll } from "../support/model.ts";
import { until } from "../support/scratch.ts";
import { ctrl, openAgent, turn } from "../support/terminal.ts";

function withRemote(context, files) {
  const w = committed(context, files);
  w.git("init", "-q", "--bare", "../remote.git");
  w.git("remote", "add", "origin", "../remote.git");
  return w;
}

test("a test before a push stays in the sandbox, and nobody is asked", async (context) => {
  const w = withRemote(context, { "app/test.sh": "echo ran >> log; touch ~/out 2>/dev/null; true" });
  await w.model([bash("cd app && CI=1 sh test.sh | tail -1 && cd .. && git push -q origin HEAD"), say("Shipped.")]);
  const t = await openAgent(w, ["--mode", "auto", "--allow", "bash(git push *)"]);
  await turn(t, "go", /Shipped\..*Tested +✓ CI=1 sh test\.sh/s);
  expect([w.read("app/log"), pushed(w), w.exists(`${w.env.HOME}/out`)]).toEqual(["ran\n", "start\n", false]);
});

test("Ctrl+B moves the build before a push to the background, and the push is not run", async (context) => {
  const w = withRemote(context, { "build.sh": "echo begun; sleep 60" });
  const model = await w.model([bash("sh build.sh && git push -q origin HEAD"), say("Waiting.")]);
  const t = await openAgent(w, ["--mode", "auto", "--allow", "bash(git push *)"]);
  await t.submit("go");
  await t.answer(/begun.*ctrl\+b background/s, ctrl("b"));
  await t.shows(/Waiting\..*1 job/s);
  expect(model.requests[1].result.text).toMatch(/job 1.*\[Not run: git push/s);
  expect(pushed(w)).toBe("");
});

/** The hooks say which of git's commands ran in the sandbox, where the home folder is read-only. */
function withHooks(context, files) {
  const w = withRemote(context, files);
  for (const name of ["pre-commit", "pre-push"])
    fs.writeFileSync(`${w.cwd}/.git/hooks/${name}`, `#!/bin/sh\ntouch ~/${name} 2>/dev/null; true`, { mode: 0o755 });
  return w;
}
const SHIPPING = ["--trust", "--allow", "bash(git commit *)", "--allow", "bash(git push *)"];
const [COMMIT, PUSH] = ["git commit -q --allow-empty -m more", "git push -q origin HEAD"];
const pushed = (w) => w.git("-C", "../remote.git", "log", "--format=%s", "--all");

test("an allowed commit and push run one by one, unasked, and only the push leaves the sandbox", async (context) => {
  const log = [{ hooks: [{ type: "command", command: "cat >> ../hooked" }] }];
  const w = withHooks(context, { ".claude/settings.json": { hooks: { PreToolUse: log, PostToolUse: log } } });
  await w.model([bash(`${COMMIT} && ${PUSH}`), say("Shipped.")]);
  await turn(await openAgent(w, SHIPPING), "go", /✓ bash git commit.*as 2 commands.*Shipped\./s);
  expect(pushed(w)).toBe("more\nstart\n");
  expect(["pre-commit", "pre-push"].map((name) => w.exists(`${w.env.HOME}/${name}`))).toEqual([false, true]);
  const hooked = w.read("../hooked").trim().split("\n");
  expect(hooked.map((line) => JSON.parse(line).tool_input.command)).toEqual([COMMIT, COMMIT, PUSH, PUSH]);
});

test("a commit that fails is not followed by its push", async (context) => {
  const w = withHooks(context);
  const model = await w.model([bash(`git commit -qm nothing && ${PUSH} || echo fell back; echo last`), say("Failed.")]);
  await turn(await openAgent(w, SHIPPING), "go", "Failed.");
  expect(model.requests[1].result.text).toMatch(/Exit code 1.*\[Not run: git push.*\nfell back\n.*\nlast$/s);
  expect(pushed(w)).toBe("");
});

test("a line that cannot run one by one goes back to the model, with the calls after it", async (context) => {
  const w = withHooks(context);
  const both = useAll(["bash", { command: `export A=1 && ${COMMIT} && ${PUSH}` }], ["bash", { command: PUSH }]);
  const model = await w.model([both, say("Seen.")]);
  await turn(await openAgent(w, SHIPPING), "go", "Seen.");
  expect(model.requests[1].raw).toMatch(/Not run\. Only its `git push` must leave the sandbox.*Not run, since it may/);
  expect(pushed(w)).toBe("");
});

test("after a crash between its commands, a line does not repeat the first", async (context) => {
  const w = withHooks(context);
  fs.writeFileSync(`${w.cwd}/.git/hooks/pre-push`, "#!/bin/sh\ntouch ../pushing; sleep 600");
  const model = await w.model([bash(`${COMMIT} && ${PUSH}`), say("Looked.")]);
  const t = await openAgent(w, SHIPPING);
  await t.submit("go");
  await until(() => w.exists("../pushing"));
  t.child.kill("SIGKILL");
  await t.exited;
  await w.run(["--resume", w.sessionIds()[0], "--mode", "full"]);
  expect(model.requests[1].result.text).toContain("outcome is unknown");
  expect(w.git("log", "--format=%s")).toBe("more\nstart\n");
});

test("an excluded command runs outside the sandbox under its plain rule, and takes no other with it", async (context) => {
  const w = committed(context, { "login.sh": "touch ~/$1", "other.sh": "touch ~/other" });
  w.settings({ sandbox: { excluded_commands: ["sh login.sh *"] }, allow: ["bash(sh *)"] });
  await w.model([bash("sh login.sh alone"), bash("sh login.sh beside; sh other.sh"), say("Done.")]);
  await w.run(["go"]);
  expect(["alone", "beside", "other"].map((name) => w.exists(`${w.env.HOME}/${name}`))).toEqual([true, false, false]);
});

test("always allowing a build and a push gives the build no way out of the sandbox", async (context) => {
  const w = withRemote(context, { "package.json": { scripts: { build: "true" } } });
  const line = bash("npm run build; git push -q origin HEAD");
  const model = await w.model([line, line, say("Shipped.")]);
  const t = await openAgent(w, ["--mode", "edit"]);
  await t.submit("go");
  await t.answer("Always allow", "a");
  await t.shows("Shipped.");
  expect(w.read(`${w.agentHome}/config.json`)).toMatch(/bash\(npm run .*bash\(git push /s);
  for (const at of [1, 2]) expect(model.requests[at].result.text).toMatch(/^\$ npm run build\n.*\$ git push/s);
});

test("a push with a lease can be allowed for good, and a plain force push cannot", async (context) => {
  const w = withRemote(context);
  const push = (flags) => bash(`git push -q ${flags} origin HEAD`);
  await w.model([push("--force-with-lease"), push("--force-with-lease"), push("--force-with-lease --force")]);
  const t = await openAgent(w, ["--mode", "auto"]);
  await t.submit("go");
  await t.answer(/critical.*this exact command/s, "a");
  await t.shows(/--force origin.*Type yes/s);
  expect(w.git("-C", "../remote.git", "log", "--format=%s", "main")).toBe("start\n");
});

test("an allowed gh command reads a body that the model has left in /tmp, unasked", async (context) => {
  const w = committed(context, { "../bin/gh": '#!/bin/sh\ncat "$4"' });
  fs.chmodSync(w.path("../bin/gh"), 0o755);
  w.env.PATH = `${w.path("../bin")}:${w.env.PATH}`;
  const body = `/tmp/${crypto.randomUUID()}.md`;
  const create = bash(`gh pr create --body-file ${body} && cat ${body} | head -1`);
  const model = await w.model([bash(`echo the-body > ${body}`), create, say("Opened.")]);
  await turn(await openAgent(w, ["--mode", "auto", "--allow", "bash(gh pr create *)"]), "go", "Opened.");
  expect(model.requests[2].result.text.match(/^the-body$/gm)).toHaveLength(2);
});
