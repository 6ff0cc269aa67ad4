// A filter that matches nothing lets most test runners exit with 0.

/** A runner's total for the whole run. */
const NO_TOTAL = /^(# |ℹ )tests 0$|^Ran 0 tests|^No tests? (files )?found|^ *Tests:? +\d+ skipped( \(|, \d+ total)/m;
/** Go and Cargo report each package by itself. */
const NONE_IN_PART = /\[no (tests to run|test files)\]|^test result: ok\. 0 passed/m;
const SOME = /\b[1-9]\d* pass(ed|ing)\b|^(# |ℹ )pass [1-9]|^Ran [1-9]|^ok\s(?!.*\[no tests to run\])/m;

/** Whether a test command's output says that it ran none. `isWhole` is false where a pipe may have dropped lines. */
export const ranNoTests = (output: string, isWhole: boolean): boolean =>
  (NO_TOTAL.test(output) || (isWhole && NONE_IN_PART.test(output))) && !SOME.test(output);
