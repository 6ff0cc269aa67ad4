// The slash commands of other agents that people type from habit.

/** Ours, by its name elsewhere. A skill of that name wins. */
export const ALIASES = new Map([
  ["quit", "exit"],
  ["new", "clear"],
  ["reset", "clear"],
  ["usage", "cost"],
  ["stats", "cost"],
  ["bashes", "jobs"],
  ["ps", "jobs"],
  ["approvals", "mode"],
  ["checkpoint", "rewind"],
  ["allowed-tools", "permissions"],
  ["code-review", "review"],
  ["checkup", "doctor"],
  ["proactive", "loop"],
]);

const INSTEAD: [names: string[], advice: string][] = [
  [["agents", "list-agents", "hooks"], "/doctor lists the sub-agents and hooks, and the files to edit."],
  [["config", "settings"], "The settings are in ~/.agent/config.json, and /status shows the main ones."],
  [["login", "logout"], "This agent uses API keys. /model asks for one where the provider has none."],
  [["statusline"], 'The "statusLine" command in ~/.claude/settings.json is run, and shown under the status line.'],
  [["sandbox"], "The sandbox is on in every mode but full. /permissions shows it."],
  [["ultrareview"], "/review looks at your change in a fresh context."],
  [["background", "bg", "fork", "batch"], "/task <prompt> hands work to a worktree of its own."],
  [["plugin", "plugins"], "The plugins that Claude Code has installed are used here, and /doctor lists them."],
  [["reload-skills"], "New skills and commands are found as you type."],
  [["output-style"], 'Set "outputStyle" in .claude/settings.local.json, then /reload.'],
  [["theme", "color"], "The colours are those of your terminal's theme."],
  [["terminal-setup", "keybindings"], "Ctrl+J starts a new line in any terminal, and /help lists the keys."],
  [["ide"], 'An editor connects through "agent acp".'],
  [["fast"], "Use /effort low, or /model."],
  [["autocompact"], 'Set "compact_at" in ~/.agent/config.json.'],
  [["cd"], "Use /add-dir, or leave and resume with -C <dir>."],
  [
    ["schedule", "routines"],
    '/loop repeats a prompt while this session is open. For set times, put "agent run" in cron.',
  ],
  [["autofix-pr"], "/loop 10m followed by what to check and fix watches a pull request from here."],
  [["pr-comments"], "Ask for the comments. The model can read them with gh, if that is installed."],
  [["run", "verify"], 'Ask the model to start the app and try it. The setting "verify" names checks that must pass.'],
  [["run-skill-generator"], "Ask for a skill that says how to start the app, and /skills will list it."],
  [["subtask"], "Ask for a sub-agent, or name one with @agent-<name>. /task <prompt> works in the background."],
  [["workflows"], "Ask for sub-agents side by side, or hand work off with /task. /jobs and /tasks show those."],
  [["stop"], "Esc interrupts. /jobs, /tasks and /loop each stop what they list."],
  [["todos"], "The model's checklist is shown above the editor while it works."],
  [["ultraplan"], "/plan <prompt> plans without changing anything."],
  [["advisor"], "/review gives a second opinion on your change, and /model changes the model."],
  [["fewer-permission-prompts"], "Press a at an approval to always allow its rule, or use /mode auto."],
  [["debug"], '/doctor checks the set-up, and "agent trace <id>" shows a session\'s requests and calls.'],
  [["insights"], '"agent stats" sums up all your runs.'],
  [["bug", "feedback", "share"], "/export writes the conversation to a file, which you can pass on."],
  [["import"], "The files of Claude Code, Codex and Cursor are read where they lie. /doctor lists them."],
  [["focus", "tui", "scroll-speed"], "Output goes to your terminal's own scrollback. Ctrl+O shows what was folded."],
  [["setup-bedrock"], "Set AWS_REGION and your AWS credentials, and start with --model bedrock/sonnet."],
  [["setup-vertex"], "Set CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, and start with --model vertex/sonnet."],
  [["install-github-app"], 'In a CI job, use "agent run --unattended" or "agent review".'],
  [["chrome"], 'Add an MCP server for your browser with "agent mcp add".'],
  [
    ["remote-control", "rc", "teleport", "tp", "desktop", "mobile"],
    'Sessions stay on this machine. "agent sessions export" and "agent sessions import" move one.',
  ],
  [["upgrade", "usage-credits"], "Your provider bills your API key. /cost shows what this session has spent."],
  [["release-notes"], '"agent --version" gives the version. To upgrade, install again.'],
  [["voice"], "There is no dictation built in. Your system's own can type into the editor."],
  [["powerup"], "/help lists the slash commands and keys."],
];

export const findAdvice = (name: string): string | undefined => INSTEAD.find(([names]) => names.includes(name))?.[1];

export const describeUnknown = (name: string): string =>
  `There is no /${name}. ${findAdvice(name) ?? "Type / for the list, or a space first to send this as text."}`;
