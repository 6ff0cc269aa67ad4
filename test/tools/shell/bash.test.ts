import { expect, test } from "vitest";
import * as z from "zod/mini";
import { bashTool } from "../../../src/tools/shell/bash.ts";
import { jobTool } from "../../../src/tools/shell/job.ts";
import { uniqueSleep } from "../../support/scratch.ts";
import { never, openShell } from "../../workspace/shell-support.ts";

function openTools() {
  const { shell, cwd } = openShell();
  const tools = { bash: bashTool(shell), job: jobTool(shell) };
  const prepare = (name, input) => tools[name].prepare(z.parse(tools[name].schema, input), { cwd });
  const call = (name, input, signal = never) =>
    prepare(name, input).run({ callId: "call_1", sandboxed: false, signal, progress() {} });
  return { tools, prepare, call, cwd };
}

test("describes its effect, and how to leave the sandbox", () => {
  const { prepare, cwd } = openTools();
  expect(prepare("bash", { command: "ls" }).effect).toEqual({
    kind: "command",
    command: "ls",
    leaveSandbox: false,
    cwd,
  });
  expect(prepare("bash", { command: "ls", sandbox: false }).effect.leaveSandbox).toBe(true);
});

test("the two definitions stay small", () => {
  const definitions = Object.values(openTools().tools).map((tool) => ({
    ...tool,
    schema: z.toJSONSchema(tool.schema),
  }));
  expect(JSON.stringify(definitions).length).toBeLessThan(1300);
});

test("says how a command ended", async () => {
  const { call } = openTools();
  expect(await call("bash", { command: "echo hi" })).toEqual({
    text: "hi",
    isError: false,
    summary: "exit 0",
    command: { exit: 0 },
  });
  expect((await call("bash", { command: "true" })).text).toBe("[Exit code 0, no output.]");
  expect(await call("bash", { command: "echo no; exit 2" })).toMatchObject({
    text: "no\n[Exit code 2.]",
    isError: true,
  });
  expect(await call("bash", { command: `echo partial; ${uniqueSleep()}`, timeout: 1 })).toMatchObject({
    text: expect.stringMatching(/^partial\n.*timed out/),
    isError: true,
    command: { exit: null, timedOut: true },
  });
  const stopped = await call("bash", { command: uniqueSleep() }, AbortSignal.timeout(200));
  expect(stopped).toMatchObject({ summary: "stopped", isError: true });
});

test("a wait ends with the job's shell, though a daemon lives on", async () => {
  const { call } = openTools();
  await call("bash", { command: `${uniqueSleep()} & sleep 1; echo broken; exit 3`, background: true });
  expect(await call("job", { id: 1, wait: 600 })).toMatchObject({
    text: "broken\n[Job 1 ended with exit code 3. What it started still runs.]",
    isError: true,
  });
  expect((await call("job", { id: 1 })).summary).toBe("running");
  expect((await call("job", { id: 1, stop: true })).summary).toBe("stopped");
});

test("a job is named by a number or a string", async () => {
  const { call } = openTools();
  expect((await call("bash", { command: uniqueSleep(), background: true })).text).toContain("job 1");
  expect((await call("bash", { command: `${uniqueSleep()} &` })).text).toContain("job 2");
  expect((await call("job", { id: 1 })).text).toBe("[Job 1 is still running, with no new output.]");
  expect(await call("job", { id: "job 2", stop: true })).toMatchObject({
    text: "[Job 2 was stopped.]",
    isError: false,
  });
});

test("wait gives a job time to end", async () => {
  const { call } = openTools();
  await call("bash", { command: "sleep 1; exit 7", background: true });
  expect(await call("job", { id: "1", wait: 60 })).toMatchObject({ isError: true, command: { exit: 7 } });
});
