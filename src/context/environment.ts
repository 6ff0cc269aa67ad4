import fs from "node:fs";
import path from "node:path";
import type { Variables } from "../core/environment.ts";
import type { Check } from "../core/options.ts";
import { memoize } from "../lib/async.ts";
import { listEntries } from "../lib/files.ts";
import { isInside } from "../lib/paths.ts";
import { withCorepackShims } from "../workspace/commands/environment.ts";
import { readManifests, type TopLevel, topLevel } from "./manifests.ts";

const PROGRAMS =
  "node npm pnpm yarn bun corepack python3 python pip uv poetry pixi go cargo java mvn gradle ruby gcc make cmake gh".split(
    " ",
  );
const NODE_MANAGERS = ["pnpm", "yarn"];

const installedPrograms = memoize((variables: Variables): string[] => {
  const folders = withCorepackShims(variables.PATH ?? "")
    .split(":")
    .filter((folder) => path.isAbsolute(folder));
  return PROGRAMS.filter((name) => folders.some((folder) => fs.existsSync(`${folder}/${name}`)));
});

/** A package manager that is not installed may still be had through corepack. */
function runnable(command: string, installed: string[]): string {
  const [program = ""] = command.split(" ");
  const needsCorepack =
    NODE_MANAGERS.includes(program) && !installed.includes(program) && installed.includes("corepack");
  return needsCorepack ? `corepack ${command}` : command;
}

/** The folders from the working directory up to the workspace. */
const upward = (cwd: string, workspace: string): string[] =>
  cwd === workspace || !isInside(workspace, cwd) ? [cwd] : [cwd, ...upward(path.dirname(cwd), workspace)];

/** The usual test command of the nearest project that has one. */
export function usualTest(cwd: string, workspace: string, variables: Variables): Check | undefined {
  const installed = installedPrograms(variables);
  const folders = upward(cwd, workspace);
  // In a monorepo only the root says which package manager it is.
  const manager = folders.flatMap((folder) => readManifests(topLevel(folder))[0]?.packageManager ?? [])[0] ?? "npm";
  for (const folder of folders) {
    const top = topLevel(folder);
    const commands = readManifests(top).flatMap((manifest) => manifest.commands);
    const command =
      (commands.some(([line]) => /^(npm|pnpm|yarn|bun) run test$/.test(line)) &&
        `${manager} ${manager === "bun" ? "run " : ""}test`) ||
      pythonTest(folder, top, installed) ||
      commands.find(
        ([line, meaning]) => (meaning === "tests" && !line.endsWith("pytest")) || line === "make test",
      )?.[0];
    if (command) return { command: runnable(command, installed), folder: path.relative(workspace, folder) };
  }
  return undefined;
}

function pythonTest(folder: string, top: TopLevel, installed: string[]): string | undefined {
  const manager = ["uv", "poetry", "pdm", "pixi"].find((name) => top.has(`${name}.lock`) && installed.includes(name));
  const python = manager ? `${manager} run python` : "python3";
  const tests = ["tests", "test", "."].flatMap((name) =>
    listEntries(path.join(folder, name)).flatMap((entry) =>
      /^test.*\.py$|_test\.py$/.test(entry.name) ? [{ folder: name, file: `${name}/${entry.name}` }] : [],
    ),
  );
  const settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"].map(top.read);
  // A Rust or Go project may keep a few Python helpers among its tests.
  if ((top.has("Cargo.toml") || top.has("go.mod")) && !settings[0]) return undefined;
  if (["pytest.ini", "conftest.py"].some(top.has) || settings.some((text) => /\bpytest\b/.test(text)))
    return `${python} -m pytest`;
  if (top.has("tests/runtests.py")) return `${python} tests/runtests.py`;
  if (top.has("manage.py")) return `${python} manage.py test`;
  const [first] = tests;
  if (!first) return undefined;
  if (!/\bunittest\b/.test(top.read(first.file))) return `${python} -m pytest`;
  return `${python} -m unittest${first.folder === "." || top.has(`${first.folder}/__init__.py`) ? "" : ` discover -s ${first.folder}`}`;
}

/** A few lines for the system prompt on what there is to build and test with. */
export function describeToolchains(cwd: string, workspace: string, variables: Variables): string {
  const installed = installedPrograms(variables);
  const folders = upward(cwd, workspace);
  const managers = folders.flatMap((folder) =>
    readManifests(topLevel(folder)).flatMap(({ packageManager }) => packageManager ?? []),
  );
  const test = usualTest(cwd, workspace, variables);
  const root = topLevel(path.resolve(workspace, test?.folder ?? cwd));
  const venv = [".venv", "venv", "env"].find((name) => root.has(`${name}/pyvenv.cfg`));
  const needsPackages =
    root.has("package.json") &&
    /"(devD|d)ependencies"/.test(root.read("package.json")) &&
    !folders.some((folder) => fs.existsSync(`${folder}/node_modules`));
  const project = [
    managers.length > 0 && `uses ${[...new Set(managers)].map((name) => runnable(name, installed)).join(" and ")}`,
    needsPackages && "has no node_modules yet",
    test?.command.startsWith("python3") &&
      (venv ? `has its Python in ${venv}/bin` : "has no virtual environment yet (make it in .venv)"),
    test &&
      `is tested with \`${test.command}\`${path.resolve(workspace, test.folder ?? "") === cwd ? "" : ` in ${test.folder || "the workspace root"}`}`,
  ].filter(Boolean);
  return [
    installed.length > 0 && `Installed: ${installed.join(" ")}`,
    project.length > 0 && `The project ${project.join(", ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}
