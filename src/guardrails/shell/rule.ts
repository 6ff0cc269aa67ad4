import path from "node:path";
import { type Arg, splitWords } from "./effects.ts";
import { isKnownProgram } from "./layers.ts";
import type { Hazard } from "./types.ts";

/** Commands that stay the same job whatever follows. `_` stands for a name, such as a script's. */
const OPEN_ENDED = toSteps([
  "npm|pnpm|yarn|bun test|install|ci|add|ls|outdated|audit",
  "npm|pnpm|yarn|bun run _",
  "pnpm|yarn build|lint|typecheck|check|format|dev|start",
  "npx|bunx tsc|vitest|jest|eslint|prettier|biome",
  "git add|commit|merge|cherry-pick|revert|mv",
  "git checkout -b",
  "git switch -c",
  "cargo build|test|check|clippy|fmt|doc|bench|add|tree",
  "go build|test|vet|fmt|get|list",
  "go mod tidy|download",
  "pip|pip3 install|list|show|freeze",
  "python|python3 -m pytest|unittest|mypy|ruff",
  "uv|poetry run pytest|mypy|ruff",
  "dotnet|swift|deno|mix build|test|check|lint|fmt|format|compile",
  "make|just|mvn|gradle|./gradlew|./mvnw _",
  "pytest|mypy|ruff|black|tsc|vitest|jest|eslint|prettier|biome|gofmt|rspec|rubocop|mkdir|touch",
]);

/** The same, among those that use the network. */
const OPEN_ENDED_ONLINE = toSteps([
  "gh pr view|list|diff|checks|status|create|comment|edit|ready|merge",
  "gh issue view|list|status|create|comment|edit",
  "gh run view|list|watch",
  "git fetch origin|upstream",
  "git push -u origin",
]);

function toSteps(rows: string[]): string[][][] {
  return rows.map((row) => splitWords(row).map((choices) => choices.split("|")));
}

/** An interpreter that is given no script takes its program from its input, which a rule does not see. */
const READS_ITS_PROGRAM =
  /(^|[ /])(python[\d.]*|node|deno|bun|tsx|ruby|irb|perl|php|lua|Rscript|(ba|da|z|k|fi)?sh)( run)?( -\S*)*( (-|\/dev\/stdin)( .*)?)?$/;

/** The pattern for a command's job with any arguments. Those may be computed, as a commit's message often is. */
export function ruleForJob(words: Arg[], hazards: Hazard[]): string | undefined {
  const values = words.map((word) => (word.known && word.written) || "");
  const isOnline = hazards.every(({ needs, risk }) => needs === "network" && risk === "high");
  const rows = hazards.length === 0 ? OPEN_ENDED : isOnline ? OPEN_ENDED_ONLINE : [];
  const row = rows.find((steps) => steps.every((choices, index) => fits(choices, values[index] ?? "")));
  return row && `${values.slice(0, row.length).join(" ")} *`;
}

const RUNNER = /^(npx|bunx|(npm|pnpm|yarn) exec|(uv|poetry|pdm|pipenv) run|bundle exec) /;
const RUNS_PROJECT = /^((node|tsx|bun|python[\d.]*|ruby|go run) [\w.][\w./-]*[./][\w-]+|cargo run)(?= |$)/;
const SUBCOMMAND = /^(?!(run|exec|eval|shell|x)$)[a-z][a-z\d:-]*$/;

/** The pattern for a script, or for a subcommand of a tool that the analysis does not know, with any arguments. */
export function ruleForTool(words: Arg[]): string | undefined {
  // A word that is computed or needs quotes ends what a rule can name.
  const text = words
    .map(({ known, written = "" }) => (known && /^[\w@./:-]+$/.test(written) ? written : "?"))
    .join(" ");
  const [runner = ""] = RUNNER.exec(text) ?? [];
  const rest = text.slice(runner.length);
  const [program = "", next = ""] = rest.split(" ");
  const isTool = /^[\w@.]/.test(program) && !isKnownProgram(path.basename(program));
  const named =
    RUNS_PROJECT.exec(rest)?.[0] ??
    (isTool && (SUBCOMMAND.test(next) ? `${program} ${next}` : program.endsWith(".sh") && program));
  return named ? `${runner}${named} *` : undefined;
}

/** The pattern for just this command, if its text says all that it does. */
export function exactRule(text: string, hazards: Hazard[]): string | undefined {
  if (hazards.some(({ risk, routine }) => risk === "critical" && !routine)) return undefined;
  if (READS_ITS_PROGRAM.test(text.replace(/ (-v|-V|--version|--test|--help)$/, " flag"))) return undefined;
  return /[*\n]/.test(text) ? undefined : text;
}

const fits = (choices: string[], word: string): boolean =>
  choices[0] === "_" ? /^\w[\w:.-]*$/.test(word) : choices.includes(word);
