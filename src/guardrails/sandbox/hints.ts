interface Sign {
  /** Wording that counts even after exit code 0, which a pipe into `tail` gives to any failure. */
  sure?: RegExp;
  likely: RegExp;
  /** Programs that can be told to fail without a word, with the exit code that gives the cause away. */
  silent?: [program: RegExp, exit: number][];
  cause: string;
}

export interface HintContext {
  command?: string;
  /** Whether some hosts can be reached. */
  hasHosts?: boolean;
  /** Whether the user's settings hold a credential for a registry. */
  hasLogins?: boolean;
  /** What is hidden in the workspace. */
  hidden?: string[];
  /** Folders that are read-only because they hold too many files that have to be. */
  widened?: string[];
}

const OPENING = "The sandbox may be the cause: ";

const READ_ONLY: Sign = {
  // The second is all that git says of a push to a folder elsewhere.
  sure: /read-only file system|unable to create temporary object directory/i,
  // Node reports a folder that it could not make there as missing.
  likely:
    /EROFS|SQLITE_(CANTOPEN|READONLY)|unable to open database file|readonly database|Operation not permitted|n[o']t writable|ENOENT.{0,40}mkdir '(\/usr|\/opt|[^'\n]{0,200}\/(\.config|\.local|lib\/node_modules))\//,
  cause:
    "only the workspace, the temp folder and caches are writable, less denied paths, hooks, git's config and the agent's settings",
};

/** A dotenv loader reads a stand-in without complaint, and the program fails later. */
const UNSET_VARIABLE: Sign = {
  likely:
    /\b[A-Z][A-Z\d]*_[A-Z\d_]{1,60}\b.{0,40}(not (set|defined|found)|missing|required|must be set|unbound)|([Mm]issing|KeyError).{0,40}\b[A-Z]+_[A-Z]|[Ee]nvironment variable/,
  cause: "secret env files read as empty, so their variables are not set",
};

const NO_NETWORK: Sign = {
  sure: /could not resolve host|temporary failure in name resolution|network is unreachable|getaddrinfo E[A-Z]/i,
  likely:
    /ENOTFOUND|EAI_AGAIN|ENETUNREACH|fetch failed|dial (tcp|udp)|n[o']t resolve|UnknownHost|No matching distribution/,
  silent: [
    [/\bcurl\b/, 6],
    [/\bwget\b/, 4],
  ],
  cause: "there is no network",
};

const HIDDEN_LOGIN: Sign = {
  likely: /\bE40[13]\b|ENEEDAUTH|FETCH_40[13]|YN0041|\b401\b|Unauthorized|User for \S+:/,
  cause:
    "the user's registry credentials are hidden, and are added only to downloads over plain HTTP. For an HTTPS registry " +
    "the user can put the token in an environment variable that the tool's settings name",
};

const ASKS_ABOUT_LOGIN = /(^|[;&|] *)(?!gh |glab )[\w-]+ (auth (status|list)|whoami)\b/;
const TELLS_TO_LOG_IN = /\b[Rr]un:? +[`'"]?(?!gh |glab )[\w-]+ (auth )?login\b/;

/** A program that finds no keyring says that nobody is logged in, often with exit code 0. */
const NO_LOGIN: Sign = {
  sure: /\b(not (set|logged|signed|authenticated)|no (token|credentials))\b/i,
  likely: /./,
  cause:
    "the user's keyring and logins are hidden from it, so do not log in again. The user can list a program in the setting sandbox.excluded_commands",
};

const NO_VIRTUAL_ENVIRONMENT: Sign = {
  sure: /(Could not install packages|[Ff]ailed to (install|create)).*Read-only file system/s,
  likely: /externally.managed|Read-only file system/,
  cause:
    "Python's own packages are read-only. Make a virtual environment in the workspace (python3 -m venv .venv) and install with .venv/bin/pip",
};

const SOME_NETWORK = "only the allowed hosts can be reached, and only by programs that use HTTP_PROXY";

/** A port is opened to the user by itself. */
const OWN_SOCKET =
  "If this job listens on a Unix socket in /tmp or $XDG_RUNTIME_DIR, only commands in the sandbox can reach it. For the user to, it needs sandbox: false.";

const SIGNS: Sign[] = [
  READ_ONLY,
  NO_NETWORK,
  {
    // With an SSH key, git only says that there is no such file.
    sure: /^error: (Couldn't load public key|gpg failed to sign)/m,
    likely: /failed to sign/,
    cause: "the user signs commits, and their key is hidden from it. Do not turn the signing off unasked",
  },
  {
    sure: /^(To get started with GitHub CLI|You are not logged into any GitHub hosts)/m,
    likely: /\b(gh|glab) auth login\b/,
    cause: "the user's logins are hidden from it",
  },
  {
    likely: /Failed to create (a unique|headless) user data directory/,
    cause: "the browser cannot keep its profile in the home folder. Give it --user-data-dir=/tmp/browser",
  },
  {
    // Git does not say why it could not.
    sure: /cannot lock ref .*: unable to create directory|^Cannot save the current status$/m,
    likely: /cannot lock ref .*Read-only/,
    cause: "in a task's worktree, git can change only the task's own branch, and no other branch, tag or stash",
  },
  {
    likely:
      /ECONNREFUSED|connection refused|(cannot|could not|couldn't|failed to) connect|(connect|dial|no such|unable|fail|error|not found).{0,200}\.sock\b|\.sock\b.{0,80}(no such|not found|not exist|running)/i,
    silent: [
      [/\bcurl\b/, 7],
      [/\bwget\b/, 4],
      [/\bnc +-\w*z/, 1],
    ],
    cause: "servers and sockets that were started outside it cannot be reached",
  },
  {
    // A search that happens to match a stand-in puts a name or number before it, and has not failed.
    sure: /(?<![:-])# Hidden by the sandbox\.$|: Permission denied$/m,
    // A JSON parser quotes ten characters.
    likely: /"# Hidden b|EACCES|permission denied/i,
    cause: "secret files, credentials and denied paths cannot be read",
  },
  {
    // An install that fails to set up husky's hooks has otherwise worked.
    sure: /^(?!.*\bhusky\b).*Device or resource busy/s,
    likely: /EBUSY|^(?!.*\bhusky\b).*could not write config file/s,
    cause:
      "git's config, the agent's settings, secret files, denied paths and the folders above them cannot be replaced or moved",
  },
];

/** Tells the model when output suggests that the sandbox is why something failed. */
export function hintsFor(output: string, exit: number | null, circumstances: HintContext): string[] {
  const { command = "", hasHosts = false, hasLogins = false, hidden = [], widened = [] } = circumstances;
  const shows = ({ sure, likely, silent = [] }: Sign): boolean =>
    sure?.test(output) ||
    (exit !== 0 && likely.test(output)) ||
    silent.some(([program, code]) => exit === code && program.test(command));
  const hidesVariables = hidden.some((name) => /\.env[^/]*$/i.test(name));
  const signs = [
    ...SIGNS,
    ...(ASKS_ABOUT_LOGIN.test(command) || TELLS_TO_LOG_IN.test(output) ? [NO_LOGIN] : []),
    ...(hidesVariables ? [UNSET_VARIABLE] : []),
    ...(hasLogins && /\b(p?np[mx]|yarn|pip[\d.]*|uvx?|mvnw?|go|cargo)\b/.test(command) ? [HIDDEN_LOGIN] : []),
    ...(/\bpip[\d.]* +install\b/.test(command) ? [NO_VIRTUAL_ENVIRONMENT] : []),
  ].filter(shows);
  const causes = signs.map((sign) => (sign === NO_NETWORK && hasHosts ? SOME_NETWORK : sign.cause));
  if (signs.includes(READ_ONLY) && widened.length > 0) {
    causes.push(`deny rules match so many files that whole folders are read-only, such as ${widened[0]}`);
  }
  if (signs.includes(READ_ONLY) && /\/\.(config|local)\/|database/.test(output))
    causes.push("the user can add a tool's own folder to the setting sandbox.writable");
  if (causes.length === 0) return exit === null && /\.sock\b/.test(output) ? [OWN_SOCKET] : [];
  return [`${OPENING}${causes.join("; ")}.`];
}

/** Whether a note from `review` is a hint, to which the caller adds the advice that fits the mode. */
export const isHint = (note: string): boolean => note.startsWith(OPENING);

/** How a note from `review` starts when git has left some files changed and others not. */
export const HALF_WAY = "Git stopped half-way";

/** How one starts when the agent has written what git could not. */
export const CONFIG_MENDED = "Git cannot write its config in the sandbox";

export const LEAVE_ADVICE = "If the task needs this, run it with sandbox: false.";
