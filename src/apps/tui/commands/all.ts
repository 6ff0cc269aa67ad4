import { basename } from "node:path";
import { definitions } from "../lines.ts";
import { style } from "../render/style.ts";
import { addDir } from "./add-dir.ts";
import type { Command } from "./command.ts";
import { btw, compact, context, recap, retract } from "./context.ts";
import { diff } from "./diff.ts";
import { goal } from "./goal.ts";
import { jobs, mayLeaveJobs } from "./jobs.ts";
import { loop } from "./loop.ts";
import { mcp } from "./mcp.ts";
import { memory, reflect } from "./memory.ts";
import { model } from "./model.ts";
import { reload } from "./reload.ts";
import { cost, doctor, notes, permissions, skills, status } from "./reports.ts";
import { review } from "./review.ts";
import { branch, clear, goOn, rename, resume, rewind, undo } from "./sessions.ts";
import { effort, mode, plan, strategy } from "./settings.ts";
import { copy, exportConversation } from "./share.ts";
import { task, tasks } from "./tasks.ts";
import { vim } from "./vim.ts";

const KEYS: [string, string][] = [
  ["Enter", "Send; while the agent works, steer its next step"],
  ["Tab", "Complete; while the agent works, queue for later"],
  ["Ctrl+J", "New line (also Alt+Enter, or \\ and Enter)"],
  ["Esc", "Interrupt"],
  ["Esc Esc", "Rewind; with a draft, clear it"],
  ["Shift+Tab", "Next mode"],
  ["↑ ↓  Ctrl+R", "Earlier prompts, and a search of them"],
  ["Ctrl+O", "Expand output, reasoning or a long diff"],
  ["Ctrl+B", "Move a command or sub-agent to the background"],
  ["Ctrl+G", "Write the prompt in $EDITOR"],
  ["Ctrl+S", "Put the draft aside; again, bring it back"],
  ["Ctrl+V", "Attach the image on the clipboard"],
  ["Alt+P", "Choose the model"],
  ["@file", "Attach a file or an image; @file:10-20 for some lines"],
  ["@server:uri", "Attach a resource of an MCP server"],
  ["!command", "Run a command; the model sees its output"],
  ["Ctrl+C twice", "Leave"],
];

const OTHER_COMMANDS: [string, string][] = [
  ["/<skill>", "Use a skill, with any arguments after it"],
  ["/server:prompt", "Use a prompt of an MCP server"],
];

export const describeKeys = (width: number): string[] => [style.bold("Keys"), ...definitions(KEYS, width)];

const help: Command = {
  name: "help",
  description: "List the commands and keys",
  run({ host, show }) {
    const rows = listCommands(host.skills()).map(({ name, description }): [string, string] => [
      `/${name}`,
      description,
    ]);
    show((width) => [
      style.bold("Commands"),
      ...definitions([...rows, ...OTHER_COMMANDS], width),
      "",
      ...describeKeys(width),
    ]);
  },
};

const init: Command = {
  name: "init",
  description: "Draft an AGENTS.md for this project",
  waits: true,
  async run({ host, note, sendPrompt }) {
    const { path, created, message } = await host.init();
    if (created) return note("success", message);
    sendPrompt(
      `Check ${basename(path)} against the project as it is now. Propose changes for what is wrong, missing or needless, and wait for my answer before you edit it.`,
    );
  },
};

const exit: Command = {
  name: "exit",
  description: "Leave",
  async run(context) {
    if (await mayLeaveJobs(context)) context.quit();
  },
};

export const COMMANDS: Command[] = [
  help,
  mode,
  plan,
  goal,
  strategy,
  model,
  effort,
  clear,
  resume,
  rename,
  branch,
  addDir,
  reload,
  rewind,
  undo,
  diff,
  review,
  task,
  tasks,
  jobs,
  loop,
  copy,
  exportConversation,
  status,
  context,
  compact,
  btw,
  recap,
  goOn,
  retract,
  notes,
  memory,
  reflect,
  skills,
  mcp,
  cost,
  permissions,
  vim,
  doctor,
  init,
  exit,
];

/** Projects often have commands or skills of their own by these names, which then stay theirs. */
const GIVE_WAY = [
  branch,
  plan,
  goal,
  review,
  task,
  tasks,
  jobs,
  loop,
  copy,
  exportConversation,
  status,
  rename,
  effort,
  doctor,
  addDir,
  reload,
  btw,
  recap,
  reflect,
  notes,
  strategy,
  retract,
  vim,
];

export const listCommands = (skills: { name: string }[]): Command[] =>
  COMMANDS.filter((command) => !GIVE_WAY.includes(command) || !skills.some(({ name }) => name === command.name));
