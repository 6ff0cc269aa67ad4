import { Argument, Command, Option } from "commander";
import { version } from "../../../package.json";
import { UsageError } from "../../core/errors.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import { withEvalFlags } from "./eval-flags.ts";
import {
  callOption,
  count,
  cwdOption,
  messageOption,
  outputOption,
  withReviewFlags,
  withRunFlags,
  withSessionFlags,
} from "./flags.ts";
import { adviseOnFlag } from "./other-flags.ts";

/** A command's code is loaded only when it is chosen. It gives the exit code. */
function load<Args extends unknown[]>(
  command: () => Promise<(...args: Args) => Promise<number> | number>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.exitCode = await (await command())(...args);
  };
}

/** `first` is the first argument. If that is `run`, the other commands are left out, since making them takes time. */
export function program(first?: string): Command {
  const agent = new Command("agent")
    .description("A coding agent for the terminal that can be left alone.")
    .version(version, "-v, --version")
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(escapeControls(adviseOnFlag(text))) })
    .showHelpAfterError("Add --help for usage. Text that starts with a dash goes after --.")
    .exitOverride();

  withSessionFlags(agent.argument("[prompt...]", "the first prompt of an interactive session"))
    .option("-r, --resume [id]", "go on with a session; without an id, choose one")
    .addOption(
      new Option("-w, --worktree", "work in a worktree: a task's, or with a name, that branch's").conflicts([
        "resume",
        "continue",
      ]),
    )
    .action(load(async () => (await import("./chat.ts")).chat));

  withSessionFlags(
    agent.command("run [prompt...]").description("run one task: the answer on stdout, progress on stderr"),
  )
    .option("-r, --resume <id>", "go on with a session, with or without a new prompt")
    .action(load(async () => (await import("./run.ts")).run));
  if (first === "run") return agent;

  withRunFlags(
    agent
      .command("resume [search...]")
      .description("choose an earlier session, or give its id or name, and go on with it"),
  ).action(load(async () => (await import("./chat.ts")).resume));

  withRunFlags(agent.command("approve <id>").description("allow a paused run's pending calls, and go on with it"))
    .addOption(callOption())
    .option("--plan <file>", "approve a pending plan as this file has it")
    .action(load(async () => (await import("./approve.ts")).approve));

  withRunFlags(
    agent.command("deny <id> [reason...]").description("refuse a paused run's pending calls, and go on with it"),
  )
    .addOption(callOption())
    .action(load(async () => (await import("./approve.ts")).deny));

  withRunFlags(agent.command("acp").description("serve an editor over the Agent Client Protocol, on stdio")).action(
    load(async () => (await import("./acp.ts")).acp),
  );

  const data = (parent: Command, usage: string, description: string): Command =>
    parent.command(usage).description(description).addOption(outputOption("text", "json"));

  data(agent, "undo <id>", "put back the files that a session's last prompt changed; again, to undo that")
    .option("--to <step>", "go back to how the files were after this step; 0 is the start", count(0))
    .addOption(
      new Option("--before <entry>", "go back to how they were before this journal entry")
        .argParser(count(1))
        .conflicts("to"),
    )
    .option("--force", "also put back files that someone else has changed since")
    .option("--git", "also put back HEAD, branches, tags, the index and the stash")
    .option("-C, --cwd <dir>", "where the workspace is now, if it was moved")
    .action(load(async () => (await import("./undo.ts")).undo));

  const task = agent.command("task").description("hand off work to a worktree of its own, and merge what is proven");
  const prompted = (usage: string, description: string): Command =>
    withRunFlags(task.command(usage).description(description), ["text", "json"]).option(
      "--no-stdin",
      "do not read standard input",
    );
  prompted("start [prompt...]", "start a task in the background")
    .option("--base <ref>", "the commit to start from (default: HEAD)")
    .option("--review", "have its change reviewed, and serious findings sent back once")
    .action(load(async () => (await import("./task.ts")).start));
  data(task, "list", "list this repository's tasks")
    .addOption(cwdOption())
    .action(load(async () => (await import("./task-list.ts")).list));
  data(task, "wait [id...]", "wait for these tasks, or all; exit as the first that did not complete")
    .addOption(cwdOption())
    .action(load(async () => (await import("./task.ts")).wait));
  data(task, "diff <id>", "show a task's change").action(load(async () => (await import("./task.ts")).diff));
  task
    .command("attach <id>")
    .description("watch and steer a running task, or open any other as a session")
    .action(load(async () => (await import("./task-attach.ts")).attach));
  prompted("send <id> [prompt...]", "steer a task, or go on with it").action(
    load(async () => (await import("./task.ts")).send),
  );
  data(task, "stop <id>", "interrupt a task").action(load(async () => (await import("./task.ts")).stop));
  data(task, "merge <id>", "bring a task's change into this branch, if the checks pass on the merged tree")
    .addOption(cwdOption())
    .option("--force", "also merge a task that did not complete")
    .addOption(messageOption())
    .option("--hooks", "run the repository's commit hooks too")
    .action(load(async () => (await import("./task.ts")).merge));
  data(task, "drop <id>", "remove a task's worktree and branch")
    .option("--force", "also lose work that is not merged")
    .action(load(async () => (await import("./task.ts")).drop));
  task.command("run <id>", { hidden: true }).action(load(async () => (await import("./task.ts")).run));

  withReviewFlags(
    agent.command("review").description("review the uncommitted change, or a branch, and change nothing"),
  ).action(load(async () => (await import("./review.ts")).review));

  const permissions = agent.command("permissions").description("ask the gate about commands");
  withRunFlags(
    permissions
      .command("check [command...]")
      .description("say whether a command would run, ask or be refused; without one, read JSON strings from stdin"),
  ).action(load(async () => (await import("./permissions.ts")).check));

  withEvalFlags(agent.command("eval <dir>").description("run a suite of tasks, and score each try")).action(
    load(async () => (await import("./eval.ts")).evaluate),
  );

  const sessions = agent.command("sessions").description("list, show, move and remove stored sessions");
  data(sessions, "list", "list sessions, the newest first").action(
    load(async () => (await import("./sessions.ts")).list),
  );
  data(sessions, "show <id>", "show a session step by step").action(
    load(async () => (await import("./sessions.ts")).show),
  );
  data(sessions, "export <id> [file]", "write a session as JSON, to a file or stdout").action(
    load(async () => (await import("./transfer.ts")).exportSession),
  );
  data(sessions, "import <file>", "bring an exported session into this checkout; - is stdin")
    .addOption(cwdOption())
    .action(load(async () => (await import("./transfer.ts")).importSession));
  data(sessions, "remove <id...>", "delete sessions").action(load(async () => (await import("./sessions.ts")).remove));
  data(sessions, "prune", "delete old sessions, except those that are running or paused")
    .option("--older-than <days>", "days since the last use", count(0), 30)
    .option("--dry-run", "only list them")
    .action(load(async () => (await import("./sessions.ts")).prune));

  agent
    .command("trace <id>")
    .description("show a session's requests, calls and sub-agents, with their time and cost")
    .addOption(outputOption("text", "json", "html", "otlp"))
    .option("--content", "put prompts, replies, arguments and results in otlp")
    .addOption(new Option("--run-ended <time>").argParser(count(0)).hideHelp())
    .action(load(async () => (await import("./trace.ts")).trace));
  data(agent, "stats", "sum up all runs: statuses, latency, cost, and each tool's errors and refusals")
    .option("--since <time>", "only what started then or later")
    .option("--until <time>", "only what started then or earlier")
    .option("--model <provider/id>", "only this model's work")
    .option("--project <dir>", "only the sessions of this folder's workspace")
    .action(load(async () => (await import("./stats.ts")).stats));

  const skills = agent.command("skills").description("list, show and validate skills");
  const local = (parent: Command, usage: string, description: string): Command =>
    data(parent, usage, description).addOption(cwdOption());
  local(skills, "list", "list the skills found here, and why any were skipped").action(
    load(async () => (await import("./skills.ts")).list),
  );
  local(skills, "show <name>", "show a skill as the model gets it").action(
    load(async () => (await import("./skills.ts")).show),
  );
  local(skills, "validate [skill...]", "check skills, by name or path, against the format").action(
    load(async () => (await import("./skills.ts")).validate),
  );

  const models = agent.command("models").description("list and download models");
  local(models, "list [provider]", "list models with their windows and prices; with a provider, ask its server").action(
    load(async () => (await import("./models.ts")).list),
  );
  data(models, "pull [name]", "download a local model: owner/repo/file.gguf, owner/repo:QUANT, or the default")
    .option("--runtime-only", "only install what runs local models, for a GGUF file that you have")
    .action(load(async () => (await import("./pull.ts")).pullModel));

  const mcp = agent.command("mcp").description("list, add and remove MCP servers, and log in to them");
  const scope = (description: string): Option =>
    new Option("--scope <scope>", description).choices(["user", "project"]);
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  local(mcp, "list", "start the servers, and show each one's state, tools and last error").action(
    load(async () => (await import("./mcp.ts")).list),
  );
  local(mcp, "search <query...>", "show what search_tools would find, the best first")
    .option("--limit <n>", "how many", count(1), 5)
    .action(load(async () => (await import("./mcp.ts")).search));
  local(mcp, "add <name> <url-or-command...>", "add a server; put -- before a command")
    .addOption(scope("your settings (the default), or the project's .mcp.json"))
    .addOption(new Option("--transport <type>", "how to reach it").choices(["stdio", "http", "sse"]))
    .option("-e, --env <NAME=value>", "a variable for its command (repeatable)", collect)
    .option("-H, --header <Name: value>", "a header for its URL (repeatable)", collect)
    .option("--trust-hints", "run the tools that it calls read-only without asking")
    .action(load(async () => (await import("./mcp.ts")).add));
  local(mcp, "remove <name>", "remove a server")
    .addOption(scope("which one, if both you and the project have it"))
    .action(load(async () => (await import("./mcp.ts")).remove));
  local(mcp, "login <name>", "log in to a server with OAuth")
    .option("--no-browser", "only print the address to open")
    .action(load(async () => (await import("./mcp.ts")).login));
  local(mcp, "logout <name>", "forget a server's login").action(load(async () => (await import("./mcp.ts")).logout));

  const memory = agent.command("memory").description("add, search and forget what lasts across sessions");
  const described = (usage: string, description: string): Command =>
    local(memory, usage, description)
      .addOption(
        new Option("--kind <kind>", "a fact, an experience or a procedure").choices([
          "semantic",
          "episodic",
          "procedural",
        ]),
      )
      .addOption(scope("all your projects, or this one"))
      .option("--importance <n>", "from 0 to 1")
      .option("--entity <name>", "a file, package or service that it is about (repeatable)", collect)
      .option("--evidence <text>", "how it is known")
      .option("--expires <time>", "when it stops being true, or never");
  const filtered = (usage: string, description: string): Command =>
    local(memory, usage, description)
      .option("--entity <name>", "only those about this file, package or service")
      .option("--since <time>", "only those made then or later")
      .option("--until <time>", "only those made then or earlier");
  described("add <text...>", "remember something")
    .option("--replaces <id>", "a memory that it makes untrue (repeatable)", collect)
    .option("--supersede", "replace every memory that it may contradict")
    .action(load(async () => (await import("./memory.ts")).add));
  filtered("search <query...>", "search memories, the best first")
    // A query may start with a hyphen.
    .allowUnknownOption()
    .option("--limit <n>", "how many", count(1), 10)
    .option("--file <path>", "a file of the task at hand (repeatable)", collect)
    .option("--explain", "show the parts of each score, and their weights")
    .action(load(async () => (await import("./memory.ts")).search));
  filtered("list", "list memories, the latest first")
    .option("--all", "also those that have expired or been superseded")
    .action(load(async () => (await import("./memory.ts")).list));
  local(memory, "show <id>", "show a memory in full").action(load(async () => (await import("./memory.ts")).show));
  described("edit <id> [text...]", "change a memory").action(load(async () => (await import("./memory.ts")).edit));
  local(memory, "forget <id...>", "erase memories").action(load(async () => (await import("./memory.ts")).forget));
  local(memory, "export [file]", "write memories as JSON Lines, to a file or stdout").action(
    load(async () => (await import("./memory.ts")).exportMemories),
  );
  local(memory, "import <file>", "add the memories in a JSON Lines file, all or none; - is stdin")
    .option("--supersede", "where two may contradict, let the later one win")
    .action(load(async () => (await import("./memory.ts")).importMemories));
  local(memory, "skill <id>", "turn a procedure into a skill under .agents/skills")
    .option("--name <name>", "the skill's name")
    .action(load(async () => (await import("./memory.ts")).skill));

  local(agent, "trust", "let this project's settings run code and widen permissions")
    .option("--revoke", "withdraw the trust")
    .action(load(async () => (await import("./trust.ts")).trust));
  local(agent, "init", "draft an AGENTS.md from what the repository holds").action(
    load(async () => (await import("./init.ts")).init),
  );
  local(agent, "doctor", "check the set-up, and say how to mend each fault")
    .option("--model <provider/id>", "check this model, not the one in the settings")
    .option("--live", "also try a tool call, caching, an image and a long write with your key, and say what it cost")
    .action(load(async () => (await import("./doctor.ts")).doctor));

  agent
    .command("completions")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .description("print a script that completes commands and flags")
    .action(load(async () => (await import("./completions.ts")).completions));

  // Commander would take a flag before the command's name for the interactive session's, and drop it.
  agent.hook("preSubcommand", (_, chosen) => {
    const stray = agent.options.find((option) => agent.getOptionValueSource(option.attributeName()) === "cli");
    if (stray) throw new UsageError(`Put ${stray.long} after the command: agent ${chosen.name()} ${stray.long} …`);
  });
  return agent;
}
