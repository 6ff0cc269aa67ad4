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
]);

const INSTEAD: [names: string[], advice: string][] = [
  [["agents", "hooks"], "/doctor lists the sub-agents and hooks, and the files to edit."],
  [["config", "settings"], "The settings are in ~/.agent/config.json, and /status shows the main ones."],
  [["login", "logout"], "This agent uses API keys. /model asks for one where the provider has none."],
  [["statusline"], 'The "statusLine" command in ~/.claude/settings.json is run, and shown under the status line.'],
  [["sandbox"], "The sandbox is on in every mode but full. /permissions shows it."],
  [["security-review", "ultrareview", "simplify"], "/review looks at your change in a fresh context."],
  [["background", "fork", "batch"], "/task <prompt> hands work to a worktree of its own."],
  [["branch"], "Ask as usual, and /rewind takes it out of the conversation afterwards."],
  [["plugin", "plugins"], "Copy a plugin's skills to ~/.agents/skills, and add its servers with agent mcp add."],
  [["reload-skills"], "New skills and commands are found as you type."],
  [["output-style"], "Say how to write in AGENTS.md or CLAUDE.md."],
  [["theme", "color"], "The colours are those of your terminal's theme."],
  [["terminal-setup", "keybindings"], "Ctrl+J starts a new line in any terminal, and /help lists the keys."],
  [["ide"], 'An editor connects through "agent acp".'],
  [["fast"], "Use /effort low, or /model."],
  [["autocompact"], 'Set "compact_at" in ~/.agent/config.json.'],
  [["cd"], "Use /add-dir, or leave and resume with -C <dir>."],
];

export const findAdvice = (name: string): string | undefined => INSTEAD.find(([names]) => names.includes(name))?.[1];

export const describeUnknown = (name: string): string =>
  `There is no /${name}. ${findAdvice(name) ?? "Type / for the list, or a space first to send this as text."}`;
