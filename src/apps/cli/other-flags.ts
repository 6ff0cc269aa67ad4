/** What to do here, for the flags of other agents that people type from habit. */
const INSTEAD: [flags: string[], advice: string][] = [
  [["-p", "--print"], 'Use: agent run "<prompt>"'],
  [["--permission-mode"], "Use --mode with plan, ask (for default), edit (for acceptEdits), auto or full."],
  [
    ["--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox", "--yolo"],
    "Use --unattended, which never asks and keeps the sandbox, or --mode full, which drops it.",
  ],
  [["--allow-dangerously-skip-permissions"], "Type /mode full when you want it."],
  [["--full-auto", "--enable-auto-mode"], "Use --mode auto."],
  [["--allowedTools", "--allowed-tools"], "Use --allow once for each rule, as in --allow 'bash(npm test *)'."],
  [["--disallowedTools", "--disallowed-tools", "--tools"], "Use --deny once for each rule, as in --deny web_fetch."],
  [["--output-format", "--json"], "Use --output json, or --output jsonl for a stream of events."],
  [["--verbose", "--debug"], 'Use --output jsonl with "agent run", or "agent trace <id>" afterwards.'],
  [["--json-schema", "--output-schema"], "Use --schema <file>."],
  [["--max-turns"], "Use --max-steps."],
  [["--max-budget-usd"], "Use --max-cost."],
  [
    ["--append-system-prompt", "--append-system-prompt-file", "--system-prompt", "--system-prompt-file"],
    "Use --instructions <text>, which adds to the system prompt.",
  ],
  [["--mcp-config"], 'Put the servers in .mcp.json, or use "agent mcp add".'],
  [["--fallback-model"], 'Set "fallback_model" in the settings.'],
  [["--bg", "--background"], 'Use: agent task start "<prompt>"'],
  [["-n", "--name"], "Type /rename in the session."],
  [["-m"], "Use --model."],
  [["--agent"], "Name it in the prompt as @agent-<name>, or add its text with --instructions."],
  [["--fork-session"], "Resume the session, and type /branch."],
  [["--from-pr"], 'Use "agent resume <words>", which searches all that was said.'],
  [["--ide"], 'An editor connects through "agent acp".'],
  [["--plugin-dir"], "Install the plugin with Claude Code, and it is read where it lies."],
];

/** Commander's error, with our own flag in place of its guess by spelling. */
export function adviseOnFlag(error: string): string {
  const [line, flag = ""] = /^error: unknown option '([^'=]+).*/.exec(error) ?? [];
  const [, advice] = INSTEAD.find(([flags]) => flags.includes(flag)) ?? [];
  return advice ? `${line}\n${advice}\n` : error;
}
