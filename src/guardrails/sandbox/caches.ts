import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { attempt } from "../../lib/files.ts";
import { isInside } from "../../lib/paths.ts";
import { resolved, tryStat } from "./files.ts";
import { isAllowed, readPort } from "./hosts.ts";
import { registriesIn } from "./registries.ts";
import {
  elementsIn,
  expanded,
  type Format,
  npmVariable,
  type SettingsFile,
  settingIn,
  urlsIn,
} from "./tool-settings.ts";

/** The user as package managers see them. */
export interface User {
  env: NodeJS.ProcessEnv;
  home: string;
  files: SettingsFile[];
}

/** Where the user's tools keep their caches. */
export interface CacheFolders {
  /** The caches that can simply start afresh elsewhere, by the variable that moves each. */
  movable: Record<string, string>;
  general: string;
  npm: string;
  pnpm: string;
  yarn1: string;
  goPath: string;
  goModules: string;
  cargo: string;
  maven: string;
}

/** Programs and models, which are too large to fetch again, and come from no registry. */
const DOWNLOADS = ["ms-playwright", "Cypress", "puppeteer", "huggingface", "torch"];

const goSetting = ({ env, files }: User, name: string): string | undefined => env[name] || settingIn(files, "go", name);

export function findPlaces(user: User): CacheFolders {
  const { env, home, files } = user;
  const isMac = process.platform === "darwin";
  const at = (name: string | undefined, usual: string): string =>
    path.resolve(home, expanded((name || usual).replace(/^(~|\$\{user\.home\})(?=\/)/, home), env));
  const npmSetting = (name: string): string | undefined =>
    npmVariable(env, name.replace("-", "_")) ?? settingIn(files, "npm", name);
  const general = at(env.XDG_CACHE_HOME, ".cache");
  const native = isMac ? `${home}/Library/Caches` : general;
  const pnpmHome = env.PNPM_HOME || `${env.XDG_DATA_HOME || (isMac ? "Library" : ".local/share")}/pnpm`;
  const goPath = at(goSetting(user, "GOPATH")?.split(":")[0], "go");
  const wrangler = `${env.XDG_CONFIG_HOME || (isMac ? "Library/Preferences" : ".config")}/.wrangler`;
  const usual = {
    BUN_INSTALL_CACHE_DIR: ".bun/install/cache",
    COREPACK_HOME: `${general}/node/corepack`,
    YARN_GLOBAL_FOLDER: env.XDG_DATA_HOME ? `${env.XDG_DATA_HOME}/yarn/berry` : ".yarn/berry",
    PIP_CACHE_DIR: `${native}/pip`,
    UV_CACHE_DIR: `${general}/uv`,
    UV_TOOL_DIR: `${env.XDG_DATA_HOME || ".local/share"}/uv/tools`,
    GOCACHE: goSetting(user, "GOCACHE") ?? `${native}/go-build`,
    GOLANGCI_LINT_CACHE: `${native}/golangci-lint`,
    STATICCHECK_CACHE: `${native}/staticcheck`,
    CCACHE_DIR: `${native}/ccache`,
    GRADLE_USER_HOME: ".gradle",
    MAVEN_USER_HOME: ".m2",
    // Cloudflare's tools write these on every build, beside the user's login.
    WRANGLER_REGISTRY_PATH: `${wrangler}/registry`,
    MINIFLARE_REGISTRY_PATH: `${wrangler}/registry`,
    WRANGLER_LOG_PATH: `${wrangler}/logs`,
  };
  return {
    movable: Object.fromEntries(Object.entries(usual).map(([name, place]) => [name, at(env[name], place)])),
    general,
    npm: at(npmSetting("cache"), ".npm"),
    pnpm: at(npmSetting("store-dir"), `${pnpmHome}/store`),
    yarn1: at(
      env.YARN_CACHE_FOLDER,
      !isMac && process.getuid?.() === 0 ? "/usr/local/share/.cache/yarn" : `${native}/${isMac ? "Yarn" : "yarn"}`,
    ),
    goPath,
    goModules: at(goSetting(user, "GOMODCACHE"), `${goPath}/pkg/mod`),
    cargo: at(env.CARGO_HOME, ".cargo"),
    maven: at(
      elementsIn(files.find(({ format }) => format === "maven")?.text ?? "", "localRepository")[0],
      ".m2/repository",
    ),
  };
}

/**
 * The real folders that should get a layer, none of them inside another. Two are made if they are missing, since no
 * variable can stand in for them: scripts spell out `~/.cache`, and pnpm writes its store's path into `node_modules`.
 */
export function foldersToLayer(
  places: CacheFolders,
  home: string,
  usesPnpm: boolean,
  isFit: (folder: string) => boolean,
): string[] {
  // Yarn 2 and later load packages from their global folder, so that moves to a place which the user's Yarn sees too.
  const { YARN_GLOBAL_FOLDER: _, ...movable } = places.movable;
  const { general, npm, pnpm, yarn1, goPath, goModules, cargo, maven } = places;
  for (const folder of [general, ...(usesPnpm ? [pnpm] : [])]) {
    if (tryStat(folder) || !tryStat(home) || !isFit(resolved(folder)) || !isFit(folder)) continue;
    attempt(() => fs.mkdirSync(folder, { recursive: true, mode: 0o700 }));
  }
  const named = [
    `${home}/.cache`,
    general,
    npm,
    pnpm,
    yarn1,
    `${goPath}/pkg`,
    `${goPath}/bin`,
    goModules,
    cargo,
    maven,
  ];
  const real = [...new Set([...named, ...Object.values(movable)].filter(tryStat).map(resolved))];
  const fit = real.filter((folder) => tryStat(folder)?.isDirectory() && isFit(folder));
  return fit.filter((folder) => !fit.some((other) => other !== folder && isInside(other, folder)));
}

export interface CacheTerms {
  user: User;
  places: CacheFolders;
  /** The project's own folder for caches that have to move. */
  own: string;
  hosts: string[];
  usesPnpm: boolean;
  usesYarn1: boolean;
  /** Whether commands can write there, if only to a layer. */
  isWritable(name: string): boolean;
}

/** The variables that move each cache that commands cannot write. */
export function cacheVariables(terms: CacheTerms): NodeJS.ProcessEnv {
  const { places, own, isWritable } = terms;
  const moved = Object.entries(places.movable).filter(([, place]) => !isWritable(place));
  const store = isWritable(places.pnpm) ? places.pnpm : `${own}/pnpm`;
  return {
    ...Object.fromEntries(moved.map(([name]) => [name, `${own}/${name.toLowerCase()}`])),
    ...(!isWritable(places.general) && { XDG_CACHE_HOME: generalCache(terms) }),
    ...(!isWritable(places.npm) && { npm_config_cache: `${own}/npm`, NPM_CONFIG_CACHE: undefined }),
    // Unable to link from its store, pnpm would start one in the workspace. npm warns of the variable, so it is rationed.
    ...(terms.usesPnpm && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
    // To later releases of Yarn this variable names the project's own cache.
    ...((terms.usesYarn1 || terms.user.env.YARN_CACHE_FOLDER) &&
      !isWritable(places.yarn1) && { YARN_CACHE_FOLDER: `${own}/yarn` }),
    ...goVariables(terms),
    ...cargoVariables(terms),
    ...mavenVariables(terms),
  };
}

/** Makes a folder with links in it. Once it exists it is the commands', and nothing more is written there from outside. */
function folderWithLinks(folder: string, targets: string[]): string {
  if (tryStat(folder) || !attempt(() => fs.mkdirSync(folder) ?? true)) return folder;
  for (const target of targets.filter(tryStat))
    attempt(() => fs.symlinkSync(target, `${folder}/${path.basename(target)}`));
  return folder;
}

const generalCache = ({ own, places }: CacheTerms): string =>
  folderWithLinks(
    `${own}/cache`,
    DOWNLOADS.map((name) => `${places.general}/${name}`),
  );

/** Go, Cargo and Maven build from read-only downloads, so theirs move only when there are none or more can be fetched. */
function mustMove({ user, hosts, isWritable }: CacheTerms, place: string, format: Format, usual: string): boolean {
  if (isWritable(place)) return false;
  const own = user.files.filter((file) => file.format === format).flatMap((file) => registriesIn(file, user.env));
  return !tryStat(place) || [...urlsIn(usual), ...own].some((url) => isAllowed(hosts, url.hostname, readPort(url)));
}

function goVariables(terms: CacheTerms): NodeJS.ProcessEnv {
  const { user, places, own } = terms;
  const proxies = goSetting(user, "GOPROXY") ?? "https://proxy.golang.org,direct";
  // The state of the checksum database lies under GOPATH, wherever the modules are.
  const GOPATH = `${own}/go`;
  if (terms.isWritable(places.goModules))
    return terms.isWritable(`${places.goPath}/pkg`) ? {} : { GOPATH, GOMODCACHE: places.goModules };
  if (!mustMove(terms, places.goModules, "go", proxies)) return {};
  const downloads = `${places.goModules}/cache/download`;
  // What the user already has, private modules above all, serves when the first proxy does not.
  const GOPROXY = proxies.replace(/^[^,|]+/, (first) => `${first}|${pathToFileURL(downloads)}`);
  return { GOPATH, GOMODCACHE: `${GOPATH}/pkg/mod`, ...(tryStat(downloads) && { GOPROXY }) };
}

function cargoVariables(terms: CacheTerms): NodeJS.ProcessEnv {
  const { cargo } = terms.places;
  if (!mustMove(terms, cargo, "cargo", "https://index.crates.io")) return {};
  const CARGO_HOME = folderWithLinks(`${terms.own}/cargo`, [`${cargo}/config.toml`, `${cargo}/config`]);
  return { CARGO_HOME, ...(tryStat(`${cargo}/bin`) && { PATH: `${terms.user.env.PATH}:${cargo}/bin` }) };
}

function mavenVariables(terms: CacheTerms): NodeJS.ProcessEnv {
  if (!mustMove(terms, terms.places.maven, "maven", "https://repo.maven.apache.org")) return {};
  const options = `-Dmaven.repo.local=${terms.own}/maven -Dmaven.repo.local.tail=${terms.places.maven}`;
  // Maven's script splits the variable at spaces.
  return options.split(/\s/).length > 2 ? {} : { MAVEN_OPTS: `${terms.user.env.MAVEN_OPTS ?? ""} ${options}`.trim() };
}
