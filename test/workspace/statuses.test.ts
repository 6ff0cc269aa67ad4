import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isInstall, isTest } from "../../src/workspace/commands/kinds.ts";
import { watchParts } from "../../src/workspace/commands/statuses.ts";

const SEED = 15;
const one = fc.constantFrom;

/** `pytest` and `build` print a line, and exit with their argument. */
function runBash(line) {
  const programs = 'pytest() { echo "test $1"; return $1; }; build() { echo "build $1"; return $1; }';
  const stdio = ["ignore", "pipe", "pipe", "ignore", "ignore", "ignore", "pipe"];
  const { status, output } = spawnSync("bash", ["--norc", "-c", `${programs}\n${line}`], { stdio, encoding: "utf8" });
  return { exit: status, stdout: output[1], stderr: output[2], reports: output[6] };
}

function watch(line, checks) {
  const { command, read } = watchParts(line, checks);
  const { reports, exit } = runBash(command);
  return read(reports, exit);
}

test("a watched line prints and exits as the plain one does", () => {
  const simple = one(
    "pytest 0",
    "pytest 1",
    "build 0",
    "build 2",
    "A=1 pytest 3 2>&1",
    "pytest 0 >/dev/null",
    "echo é $?",
  );
  const { line } = fc.letrec((tie) => ({
    line: fc.oneof(
      { maxDepth: 3 },
      simple,
      fc.tuple(tie("line"), one("; ", " && ", " || ", "\n", " # é\n"), simple).map((pieces) => pieces.join("")),
      fc
        .tuple(tie("line"), one(" | cat", " | tail -1", " | cat; echo ${PIPESTATUS[0]}"))
        .map((pieces) => pieces.join("")),
      fc
        .tuple(
          one("( @ )", "{ @; }", "if @; then echo yes; fi", "for n in 1 2; do @; done", "(set -e; @)", "! { @; }"),
          tie("line"),
        )
        .map(([shape, inner]) => shape.replace("@", () => inner)),
      fc.constant("{ pytest 1 <<EOF | cat\ntext\nEOF\n}"),
    ),
  }));
  let watched = 0;
  const property = fc.property(line, (text) => {
    const { command, reportsStatuses } = watchParts(text);
    if (reportsStatuses) watched++;
    expect({ ...runBash(command), reports: "" }).toEqual(runBash(text));
  });
  fc.assert(property, { seed: SEED, numRuns: 150 });
  expect(watched).toBeGreaterThan(50);
});

test("a test's exit code is known, whatever hides it", () => {
  const hiding = one("@ | tail -3", "@; echo done", "@ || true", "build 0 && @ | cat | cat", "(@) | cat");
  const property = fc.property(hiding, fc.integer({ min: 0, max: 125 }), (shape, exit) => {
    const part = { command: `pytest ${exit}`, exit };
    expect(watch(shape.replace("@", part.command))).toEqual({
      test: part,
      failedPart: exit ? part : undefined,
      endsWithTest: shape.includes("@ | ") || shape.endsWith("| cat") || undefined,
    });
  });
  fc.assert(property, { seed: SEED, numRuns: 40 });
});

test("a check counts as a test, and a search that finds nothing is no failure", () => {
  expect(watch("build 2; true", ["build 2"]).test).toEqual({ command: "build 2", exit: 2 });
  expect(watch("grep -s x /dev/null | cat")).toEqual({});
});

test("no text and no report makes it throw", () => {
  const text = fc.string({ unit: one(..."|&;(){}<>$`'\"\\\n 01", "pytest ", "if ", "<<") });
  const property = fc.property(text, text, (line, reports) => {
    expect(watchParts(line).read(reports, 1).failedPart).toBeUndefined();
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});

const KINDS = {
  install: [
    "pnpm remove left-pad",
    "npm ci",
    "pnpm --filter web add a",
    "yarn",
    "pip install -e .",
    "uv sync",
    "go mod tidy",
    "cargo fetch",
  ],
  test: [
    "npm run ci",
    "make ci",
    "npm test",
    "pnpm run test:unit",
    "pytest -q",
    "go test ./...",
    "cargo test",
    "make check",
    "run_tests.sh",
    "npm run e2e",
    "mise run //packages/web:test",
    "nx run web:test:ci",
    "gradlew :app:test",
    "pixi run -e dev test",
    "task acceptance-test -- ./acceptance",
  ],
  neither: [
    "npm run build",
    "npm testify",
    "make clean-test",
    "pip list",
    "echo npm test",
    "cat test.py",
    "pytest --version",
    "yarn build",
    "mise run //packages/web:check",
  ],
};

test("a command keeps its kind behind any runner, and under any path", () => {
  const commands = Object.entries(KINDS).flatMap(([kind, lines]) => lines.map((line) => [kind, line]));
  const runners = fc.array(
    one("CI=1 ", "pixi run -e dev python -m ", "timeout 60 ", "env ", "npx -y ", "uv run --with a ", "python3 -m "),
    {
      maxLength: 3,
    },
  );
  const property = fc.property(
    one(...commands),
    runners,
    one("", "./", ".venv/bin/"),
    ([kind, line], before, folder) => {
      const words = `${before.join("")}${folder}${line}`.split(" ");
      expect([isInstall(words), isTest(words)]).toEqual([kind === "install", kind === "test"]);
    },
  );
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});
