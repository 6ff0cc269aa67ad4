import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { look } from "./stamps.ts";

// These names count only for what git ignores: a `build` folder that is not ignored may well be source.
// A plain `.cache` is not among them, since a program may keep there what took hours to fetch.
const CACHES = new Set(
  `node_modules bower_components jspm_packages .pnpm-store .npm __pycache__ __pypackages__ .venv .eggs .pytest_cache
   .mypy_cache .ruff_cache .hypothesis .tox .nox .gradle .next .nuxt .svelte-kit .angular .astro .docusaurus .turbo
   .vite .parcel-cache .sass-cache .ccache .dart_tool .stack-work .zig-cache zig-cache`.split(/\s+/),
);
const CACHE_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
const OUTPUT_FOLDER =
  /^(dist|build|_build|\.build|target|out|obj|coverage|htmlcov|\.nyc_output|\.output|dist-newstyle|zig-out|DerivedData|cmake-build-.+|.+\.egg-info)$/;
const OUTPUT_FILE = /\.(o|pyc|pyo|class|tsbuildinfo)$|^\.(coverage|eslintcache)$/;

/** A repository may hold work of its own, whatever its folder is called. */
const isRepository = (folder: string): boolean => look(`${folder}/.git`) !== undefined;

const hasCacheMark = (folder: string): boolean => CACHE_MARKS.some((mark) => look(path.join(folder, mark)));

/** Whether this ignored folder holds installed packages or a tool's cache. */
export const isCache = (folder: string): boolean =>
  (CACHES.has(path.basename(folder)) || hasCacheMark(folder)) && !isRepository(folder);

const INSTALLED = /(?:^|\/)(?:node_modules|__pycache__|(\.?venv|target))(?=\/)/g;

/**
 * The folder of installed packages or compiled code that a path lies in, with its final slash. Many projects leave
 * these to each user's global ignore file.
 */
export function findInstall(workspace: string, name: string): string | undefined {
  for (const { 0: text, 1: needsMark, index } of name.matchAll(INSTALLED)) {
    const folder = name.slice(0, index + text.length + 1);
    const whole = `${workspace}/${folder}`;
    if ((!needsMark || hasCacheMark(whole)) && !isRepository(whole)) return folder;
  }
  return undefined;
}

/** Virtualenvs and some caches bring a .gitignore of their own, so git ignores all that is in them but not them. */
export const isSelfIgnoringCache = (folder: string): boolean =>
  isCache(folder) && /^\*\r?$/m.test(readRules(`${folder}/.gitignore`));

/** Whether this ignored path is what a build leaves. */
export const isOutput = (file: string, stats: fs.Stats): boolean =>
  stats.isDirectory()
    ? OUTPUT_FOLDER.test(path.basename(file)) && !isRepository(file)
    : OUTPUT_FILE.test(path.basename(file));

/** Empty unless it is a readable file. Opening a pipe would hang. */
export const readRules = (file: string): string =>
  (look(file) && attempt(() => (fs.statSync(file).isFile() ? fs.readFileSync(file, "latin1") : ""))) || "";
