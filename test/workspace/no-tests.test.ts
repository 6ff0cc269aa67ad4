import { expect, test } from "vitest";
import { ranNoTests } from "../../src/workspace/commands/no-tests.ts";

const [GO_NONE, GO_SOME] = ["ok  \tx/a\t0.005s [no tests to run]\n", "ok  \tx/b\t0.1s\n"];
const [CARGO_NONE, CARGO_SOME] = [0, 3].map((count) => `test result: ok. ${count} passed; 0 failed\n`);

test.each([
  ["# tests 0\n# pass 0\n", false, true],
  ["# tests 10\n# pass 10\n", true, false],
  ["Ran 0 tests in 0.000s\n\nOK\n", false, true],
  [" Test Files  1 skipped (1)\n      Tests  7 skipped (7)\n", false, true],
  ["      Tests  1 passed | 6 skipped (7)\n", true, false],
  ["Tests:       4 skipped, 4 total\n", true, true],
  ["No test files found, exiting with code 0\n Tests  2 passed (2)\n", true, false],
  [GO_NONE, true, true],
  [GO_NONE, false, false],
  [GO_SOME + GO_NONE, true, false],
  [CARGO_NONE, true, true],
  [CARGO_SOME + CARGO_NONE, true, false],
  ["", true, false],
])("%j, whole: %s, ran none: %s", (output, isWhole, none) => expect(ranNoTests(output, isWhole)).toBe(none));
