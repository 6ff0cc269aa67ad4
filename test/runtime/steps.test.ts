import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitSteps } from "../../src/runtime/calls/steps.ts";

test.each([
  "cd a; git add .; git push",
  "cd a || git add . && git push",
  "cd ~/a && git add . && git push",
  "export A=1 && git push",
  "source .venv/bin/activate && pytest && git push",
  "for a in b; do git add $a; done; git push",
  "git add . & git push",
  "git add .; git push &",
  "x=1; git push",
  "git add .; echo $?",
  "(git add . && git push); ls",
  "git commit -F - <<EOF && git push\nmessage\nEOF",
  "git add . # && git push\ngit status",
  "git push",
])("%j is not split", (line) => {
  expect(splitSteps(line)).toBeUndefined();
});

test("steps print what the whole line prints", () => {
  const command = fc.constantFrom(
    "echo a",
    "echo 'b && c; d'",
    "echo e | grep f",
    "echo g 2>&1 | cat",
    "echo \"$(cat <<'EOF'\nh && i\nEOF\n)\"",
  );
  const joint = fc.constantFrom(" && ", "; ", " || ", "\n", " &&\n", " \\\n && ");
  const run = (line) => execFileSync("bash", ["-c", `${line}\necho $?`], { encoding: "utf8" }).split(/(?=\d+\n$)/);
  const property = fc.property(
    command,
    fc.array(fc.tuple(joint, command), { minLength: 1, maxLength: 3 }),
    (first, rest) => {
      const line = first + rest.flat().join("");
      let [printed, exit] = ["", 0];
      for (const { after, command } of splitSteps(line)) {
        if (after !== ";" && (after === "&&") !== (exit === 0)) continue;
        const parts = run(command);
        exit = Number(parts.pop());
        printed += parts.join("");
      }
      expect(`${printed}${exit}\n`).toBe(run(line).join(""));
    },
  );
  fc.assert(property, { seed: 7, numRuns: 40 });
});
