/** Without these, a package manager takes a minute or more to find that there is no network. */
const OFFLINE = { npm_config_fetch_retries: "0", PIP_RETRIES: "0", CARGO_NET_RETRY: "0" };

/** A registry may yet be opened while the command runs, and then one dropped connection must not end the install. */
const QUICK_RETRIES = {
  ...OFFLINE,
  npm_config_fetch_retries: "2",
  npm_config_fetch_retry_mintimeout: "100",
  npm_config_fetch_retry_maxtimeout: "300",
  PIP_RETRIES: "2",
};

const PROXY_VARIABLE = /^(npm_config_|yarn_|pip_|cargo_)?((https?|all|no)_?)?proxy$/i;

export interface EnvironmentOptions {
  /** The private temp folder as commands see it. */
  tmp: string;
  command: string;
  proxyUrl?: string;
  /** Whether any host is allowed so far. */
  hasHosts: boolean;
  /** Settings for git, as `GIT_CONFIG_PARAMETERS` holds them. */
  gitSettings?: string;
}

/** The first commands in a fresh checkout, at which corepack downloads the package manager. */
const MAY_FETCH_MANAGER =
  /\bcorepack\b|\b(pnpm|yarn)(\s*($|[;&|]|\d?>|--[fi][rm])|\s([^;&|]{0,200}\s)?(i|install|add|dlx|create|-v|--version)\b)/m;

/** The environment in which ordinary builds work inside the sandbox. */
export function sandboxEnvironment(env: NodeJS.ProcessEnv, around: EnvironmentOptions): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !PROXY_VARIABLE.test(name))),
    ...(!around.hasHosts && (around.proxyUrl === undefined ? OFFLINE : QUICK_RETRIES)),
    ...(around.proxyUrl !== undefined && proxyVariables(around.proxyUrl, env, around.command)),
    ...(around.gitSettings && {
      GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} ${around.gitSettings}`.trim(),
    }),
    npm_config_update_notifier: "false",
    // Many programs on npm would keep their update check in ~/.config, and advise sudo when they cannot.
    NO_UPDATE_NOTIFIER: "1",
    // No link can cross from the cache to the workspace, and uv would warn of that at each install.
    UV_LINK_MODE: "copy",
    // Go then skips its telemetry, whose folder is read-only here and would be an error in each command's output.
    GO_TELEMETRY_CHILD: "2",
    // As root, tar restores owners, and fails since nobody may give a file away here.
    TAR_OPTIONS: env.TAR_OPTIONS ?? "--no-same-owner",
    TMPDIR: around.tmp,
    TMP: around.tmp,
    TEMP: around.tmp,
    // The user's own is hidden, since it holds the sockets of their session.
    ...(env.XDG_RUNTIME_DIR && { XDG_RUNTIME_DIR: around.tmp }),
    AGENT_SANDBOX: "1",
  };
}

function proxyVariables(url: string, env: NodeJS.ProcessEnv, command: string): NodeJS.ProcessEnv {
  const direct = "localhost,127.0.0.1,::1,0.0.0.0";
  const { hostname, port } = new URL(url);
  // Java ignores the usual variables. JAVA_TOOL_OPTIONS would reach every JVM, but each would print a line about it.
  const java = ["http", "https"]
    .map((scheme) => `-D${scheme}.proxyHost=${hostname} -D${scheme}.proxyPort=${port}`)
    .join(" ");
  return {
    ...{ HTTP_PROXY: url, http_proxy: url, HTTPS_PROXY: url, https_proxy: url, NO_PROXY: direct, no_proxy: direct },
    // Yarn 2 and later read only their own.
    ...{ YARN_HTTP_PROXY: url, YARN_HTTPS_PROXY: url },
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${java} -Daether.connector.http.useSystemProperties=true`.trim(),
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${java}`.trim(),
    // Newer releases of corepack leave the proxy to Node, which may warn of this variable in each process of a build.
    ...(MAY_FETCH_MANAGER.test(command) && { NODE_USE_ENV_PROXY: "1" }),
  };
}
