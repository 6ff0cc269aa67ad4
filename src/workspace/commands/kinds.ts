// What a simple command is for, going by its words.

import path from "node:path";

/** What runs the rest of its words from the project's environment. */
const RUNNER =
  /^(\w+=\S* |(timeout( -\S+)* \S+|time|env|nice|nohup|xvfb-run|corepack|npx|bunx|pnpx|(npm|pnpm|yarn) (exec|dlx)|(uv|poetry|pdm|pipenv|hatch) run|pixi run(?=.* (pytest|python)\b)|bundle exec|coverage run|(python|pypy)[\d.]*(?= .*-m )|c8|nyc)( (--(with|extra|group|python|package|filter|environment) \S+|-[WXe] \S+|-\S+))* )+/;

const NODE_MANAGER = String.raw`(npm|pnpm|yarn|bun)( (--(filter|prefix|dir|cwd|workspace)|-[CFw]|workspace) \S+| -\S+)*`;

const INSTALL = new RegExp(
  [
    `${NODE_MANAGER} (i|install|ci|add|update|up|upgrade|remove|rm|uninstall|fetch)`,
    "yarn$|(prepare|install)(?= [a-z]+@)",
    String.raw`pip[\d.]* (install|download)|venv|virtualenv`,
    "uv (sync|add|remove|lock|venv|pip (install|sync))|(poetry|pdm|pipenv) (install|add|remove|lock|sync)",
    "go (get|mod (tidy|download))|cargo (add|fetch|update)|bundle install|mvnw? dependency:\\S+",
  ]
    .map((form) => `^(${form})( |$)`)
    .join("|"),
);

const TEST = new RegExp(
  [
    `${NODE_MANAGER} (run |run-script )?(t|(test|e2e)([:_-]\\S+)?|vitest|jest|mocha)`,
    `${NODE_MANAGER} (run|run-script) (ci|verify|validate)`,
    "vitest|jest|mocha|ava|tap|jasmine|karma start|playwright test|cypress run|(node|tsx)( -\\S+)* --test",
    "py\\.?test|unittest|nose2|tox|nox|(\\S+ )?(manage\\.py|django) test",
    "go test|gotestsum|cargo( \\+\\S+)? (test|nextest)|(deno|dotnet|swift|mix|dart|flutter|zig build|bazel) test",
    // In a monorepo the task follows its package, as in `//web:test`. There `check` is as often a linter.
    "(make|just|rake|task|mise|turbo|nx|moon|poe|pixi run|lefthook run)( \\S+)* (checks?([_-]\\S+)?|ci|verify|(\\S*[:#]|(unit|integration|acceptance|functional|smoke|run)[_-])?(tests?|specs?|e2e)([:_-]\\S+)?)",
    "(mvnw?|gradlew?)( \\S+)* ((\\S*:)?test|verify|check)|ctest|rspec|phpunit|bats|prove",
    // A script that is named for testing, alone or behind its interpreter.
    "((bash|sh|node|tsx|ruby|python[\\d.]*) (\\S*/)?)?((run[_-]?)?tests?([_-]\\S+)?|\\S+[._-](test|spec))\\.(sh|py|rb|[cm]?[jt]s)",
  ]
    .map((form) => `^(${form})( |$)`)
    .join("|"),
);

const BUILD_OR_LINT = new RegExp(
  [
    `${NODE_MANAGER} (run |run-script )?(build|lint|check|type-?check)([:_-]\\S+)?`,
    "tsc|eslint|mypy|pyright|(ruff|biome) check|golangci-lint run|(vite|next) build",
    "(go|cargo|dotnet|swift|make|just) (build|vet|check|clippy|lint)",
  ]
    .map((form) => `^(${form})( |$)`)
    .join("|"),
);

/** The start of a command, by its program's base name and past what only runs it. */
function plainText([program = "", ...args]: string[]): string {
  const text = [/^\w+=/.test(program) ? program : path.basename(program), ...args.slice(0, 20)].join(" ").slice(0, 400);
  return text.replace(RUNNER, "").replace(/^\S*\//, "");
}

/** Whether it fetches dependencies, or makes the place for them. Running such a command twice does no harm. */
export const isInstall = (words: string[]): boolean => INSTALL.test(plainText(words));

/** Without `run` these are the manager's own, even where a script has the name. So are all of npm's. */
const OWN_SUBCOMMANDS =
  / (audit|pack|publish|outdated|link|prune|rebuild|version|why)$|^(yarn check|bun build|pnpm (deploy|setup))$/;

/** The scripts of this folder's package.json that it would run. */
export function listScriptNames(words: string[]): string[] {
  const text = plainText(words);
  const several = /^(run-[sp]|npm-run-all2?) (.*)/.exec(text)?.[2]?.split(" ");
  if (several) return several;
  const [, manager, run, name] =
    /^(npm|pnpm|yarn|bun)(?: -s| --silent)?( run| run-script)?(?: -s| --silent)? (\w\S*)/.exec(text) ?? [];
  const isOwn = manager === "npm" || INSTALL.test(text) || OWN_SUBCOMMANDS.test(`${manager} ${name}`);
  return name && (run || !isOwn) ? [name] : [];
}

/** Whether it tests, builds or lints, and so is unlikely to rewrite a source file. */
export const isCheck = (words: string[]): boolean =>
  (isTest(words) || BUILD_OR_LINT.test(plainText(words))) &&
  !words.some((word) => /^-u$|^--?(fix|write|update|snapshot-update)|:(fix|write|update)$/.test(word));

export const isTest = (words: string[]): boolean =>
  TEST.test(plainText(words)) && !words.some((word) => /^--(version|help|collect-only|no-run|list\w*)$/.test(word));
