import { expect, test } from "vitest";
import { bash, say } from "../support/model.ts";
import { isRunning, uniqueSleep, until } from "../support/scratch.ts";
import { ctrl, KEYS, openAgent, startAgent } from "../support/terminal.ts";
import { BIN, FULL, world } from "../support/world.ts";

const HELD = "touch began; until [ -e release ]; do sleep 0.05; done";

async function working(w) {
  const t = await openAgent(w, FULL);
  await t.submit("go");
  await until(() => w.exists("began"));
  return t;
}

test("Enter steers the next step; Tab queues a follow-up, which can be edited", async () => {
  const w = world();
  const model = await w.model([bash(HELD), say("Steered."), say("Followed.")]);
  const t = await working(w);
  await t.submit("use tabs");
  await t.submit("then commit", KEYS.tab);
  await t.shows(/next step +use tabs\n.*queued +then commit/);
  t.press(KEYS.up);
  await t.submit(" and push", KEYS.tab);
  w.write({ release: "" });
  await t.shows("Followed.");
  expect(model.requests[1].text).toContain("use tabs");
  expect(model.requests[1].raw).not.toContain("then commit");
  expect(model.requests[2].text).toContain("then commit and push");
});

test("Esc stops the command, gives unused steering back, and keeps the conversation", async () => {
  const w = world();
  const sleeper = uniqueSleep();
  const model = await w.model([bash(`touch began; ${sleeper}`), say("Going on.")]);
  const t = await working(w);
  await t.submit("not that");
  await t.shows("next step");
  t.press(KEYS.escape);
  await t.shows("┃ ❯ not that");
  await t.submit(" but this");
  await t.shows("Going on.");
  expect(isRunning(sleeper)).toBe(false);
  expect(model.requests[1].raw).toMatch(/touch began.*not that but this/);
});

test("text that had streamed before an interrupt stays on the screen", async () => {
  const w = world();
  await w.model([{ ...say("So far, so"), breaks: "stall" }]);
  const t = startAgent(w, ["go"]);
  await t.shows("So far, so");
  t.press(KEYS.escape);
  await t.shows(/So far, so\s+(… broke off here\s+)?! Interrupted/);
});

test.each([
  [[], ["edit", "plan", "auto", "ask"]],
  [FULL, ["ask", "edit", "plan", "auto", "full"]],
])("started with %j, Shift+Tab goes through %j", async (args, modes) => {
  const t = await openAgent(world(), args);
  for (const mode of modes) {
    t.press(KEYS.shiftTab);
    await t.shows(`┃ ${mode} ·`);
  }
});

/** Afterwards the shell reports the exit code and the terminal's settings. */
const reporting = (...args) => ({
  command: ["sh", "-c", '"$@"; echo "exit=$?"; stty -a', "sh", process.execPath, BIN, ...args],
});

async function expectRestored(t, code) {
  await t.exited;
  expect(t.text()).toMatch(new RegExp(`exit=${code}\\n.* icanon.* echo `, "s"));
  expect(t.text()).not.toContain("┃");
  expect(t.emulator.modes.bracketedPasteMode).toBe(false);
  expect(
    t
      .output()
      .match(/\x1b\[\?25[hl]/g)
      .at(-1),
  ).toBe("\x1b[?25h");
}

test("Ctrl+C clears the draft, and twice leaves with the command that resumes", async () => {
  const w = world();
  await w.model([say("Hello.")]);
  const t = startAgent(w, [], reporting("hi"));
  await t.shows("Hello.");
  await t.idle();
  t.press("draft", ctrl("c"));
  await t.shows("Press Ctrl+C again");
  expect(t.screen()).not.toContain("draft");
  t.press(ctrl("c"), ctrl("c"));
  await expectRestored(t, 0);
  expect(t.text()).toContain(`agent --resume ${w.sessionIds()[0]}`);
});

/** The program's own process id, since a shell stands between it and the test. */
const recordingPid = (w, code = "") => {
  w.write({ "../preload.cjs": `require("fs").writeFileSync("../pid", String(process.pid)); ${code}` });
  const { command } = reporting(...FULL, "go");
  return { command: command.toSpliced(command.indexOf(BIN), 0, "--require", w.path("../preload.cjs")) };
};

test.each([
  ["SIGTERM", 143],
  ["SIGHUP", 129],
  ["SIGUSR2", 1],
])("%s ends the command and the session, restores the terminal and exits %i", async (signal, code) => {
  const w = world();
  const sleeper = uniqueSleep();
  await w.model([bash(`touch began; ${sleeper}`)]);
  const t = startAgent(w, [], recordingPid(w, 'process.on("SIGUSR2", () => { throw new Error("a bug"); });'));
  await until(() => w.exists("began"));
  process.kill(Number(w.read("../pid")), signal);
  await expectRestored(t, code);
  expect(isRunning(sleeper)).toBe(false);
  expect(w.journal(w.sessionIds()[0]).at(-1)).toMatchObject({ type: "end", status: "interrupted" });
});

test("Ctrl+Z gives the terminal to the shell, and fg brings the draft back", async () => {
  const w = world();
  w.env.PS1 = "shell> ";
  const t = startAgent(w, [], { command: ["bash", "--norc", "-i"] });
  t.press(`"${process.execPath}" "${BIN}"\r`);
  await t.idle();
  t.press("draft", ctrl("z"));
  await t.shows(/Stopped.*shell>$/s);
  t.press("fg\r");
  await t.shows("❯ draft");
  t.press(ctrl("u"), ctrl("d"));
  await t.shows(/fg.*shell>$/s);
  t.press("exit\r");
  await t.exited;
});
