import path from "node:path";
import { listAgents } from "../../context/agents.ts";
import { describeMemory, findProjectMemory } from "../../context/claude-memory.ts";
import { findInstructions } from "../../context/instructions.ts";
import { buildCatalogue, serverIndex } from "../../context/skills/catalogue.ts";
import { today } from "../../context/system-prompt.ts";
import { extractText } from "../../core/messages.ts";
import { isHidden } from "../../guardrails/files.ts";
import { describeLimits } from "../../guardrails/limits.ts";
import { shownPath } from "../../lib/paths.ts";
import { firstFew } from "../../lib/text/format.ts";
import { chooseStrategy, STRATEGY_NOTICES } from "../../planning/strategy.ts";
import { amendNotice, updateNotice } from "../../state/notices.ts";
import { unifiedDiff } from "../../workspace/files/diff.ts";
import type { Agent, Run } from "../agent.ts";
import { runStartHooks } from "../hooks/events.ts";
import { chooseLoading, offeredSkills } from "./offered-tools.ts";

const INSTRUCTIONS = "instructions:";
const PACKAGE = "package:";

/** The files or folders that the model has been told of under a kind of topic, and that still apply. */
const listAnnounced = ({ journal }: Agent, kind: string): string[] =>
  [...journal.state.conversation.pinned.notices].flatMap(([topic, { digest }]) =>
    digest && topic.startsWith(kind) ? path.resolve(journal.options.workspace, topic.slice(kind.length)) : [],
  );

/** After a resume, takes in again the packages whose skills and sub-agents the model knows of. */
export async function revisitPackages(agent: Agent): Promise<void> {
  await agent.tools.extensions.visit(listAnnounced(agent, PACKAGE));
}

/** What the model should know before it reads a prompt: where it is, and the project's rules, skills and notes. */
export async function addOpeningNotices(agent: Agent, run: Run): Promise<void> {
  const { ledger, conversation } = agent.journal.state;
  const { notices } = conversation.pinned;
  const { cwd, workspace } = agent.journal.options;
  const unlessKnown = (topic: string, known: string, text: string): boolean =>
    updateNotice(agent, topic, ledger.prefix?.system.includes(known) && !notices.has(topic) ? "" : text);
  unlessKnown("date", `Date: ${today()}`, `Today is ${today()}.`);
  unlessKnown("directory", `Working directory: ${cwd}\n`, `The working directory is now ${cwd}.`);

  const known = listAnnounced(agent, INSTRUCTIONS);
  const current = addInstructions(agent, run, known);
  for (const file of known.filter((each) => !current.includes(each))) {
    const name = shownPath(workspace, file);
    updateNotice(agent, INSTRUCTIONS + name, "", `${name} is gone, and its instructions no longer apply.`);
  }
  await addStyle(agent);
  const memory = agent.role.depth === 0 && findProjectMemory(agent.settings, workspace);
  updateNotice(agent, "claude-memory", memory ? describeMemory(memory, workspace) : "");
  addCatalogue(agent);
  await runStartHooks(agent, run);
  // Later prompts need no copy: the model wrote the new notes itself.
  if (!conversation.compacted && conversation.messages.every(({ role }) => role === "user")) {
    const notes = agent.notes.saved();
    updateNotice(agent, "notes", notes && `NOTES.md, from earlier work. It may be out of date:\n${notes}`);
  }
  addRunTerms(agent);
}

async function addStyle(agent: Agent): Promise<void> {
  const { settings, journal, role } = agent;
  const { language, outputStyle, attribution, environment } = settings;
  const isSet = role.depth === 0 && (language || outputStyle || Object.keys(attribution).length > 0);
  const { cwd, workspace } = journal.options;
  const { text, warnings } = isSet
    ? (await import("../../context/style.ts")).describeStyle(settings, { ...environment, cwd, workspace })
    : { text: "", warnings: [] };
  if (!journal.state.ledger.lastPrompt)
    for (const warning of warnings) journal.emit({ type: "warning", text: warning });
  updateNotice(agent, "style", text, "The user's settings no longer choose a language, style or attribution.");
}

function addCatalogue(agent: Agent): void {
  const { atStart } = agent.tools.extensions;
  const skills = offeredSkills(agent).filter((skill) => atStart.skills.includes(skill));
  const { text, descriptions } = buildCatalogue(skills, agent.window.size());
  const spoke = updateNotice(agent, "skills", text, "No skills are available any longer.");
  // Nobody can thin out a plugin, so there is nothing to advise about one.
  if (!spoke || descriptions === "whole" || descriptions === "own" || agent.role.depth > 0) return;
  const how = descriptions === "none" ? "only as many names as fit" : "shortened descriptions";
  const advice = "Remove those that you do not use, or give them disable-model-invocation: true.";
  agent.journal.emit({
    type: "warning",
    text: `There are too many skills (${skills.length}) to list whole, so the model sees ${how} and searches for the rest. ${advice}`,
  });
}

/** What the folders that calls have just used hold for the model: skills, sub-agents and instructions. */
export async function addTouchedNotices(agent: Agent, run: Run): Promise<void> {
  for (const { folder, skills, kinds, warnings } of await agent.tools.extensions.visit([...run.touched])) {
    const name = shownPath(agent.journal.options.workspace, folder);
    const lines = [
      agent.tools.find("skill") && buildCatalogue(skills, 0).text,
      agent.tools.find("delegate") && kinds.length > 0 && `Agents for delegate: ${listAgents(kinds)}`,
    ].filter(Boolean);
    if (lines.length > 0)
      updateNotice(agent, PACKAGE + name, `For work in ${name} there is more.\n${lines.join("\n")}`);
    for (const text of warnings.splice(0)) agent.journal.emit({ type: "warning", text });
  }
  addInstructions(agent, run);
}

/** Gives each instruction file that applies and is new or changed. Returns the paths of all that apply. */
export function addInstructions(agent: Agent, run: Run, known: string[] = []): string[] {
  const { cwd, workspace } = agent.journal.options;
  const { otherAgents, outsideImports } = agent.settings;
  const policy = agent.guard.policy();
  const search = { ...policy.environment, agentHome: policy.agentHome, workspace, cwd, otherAgents, outsideImports };
  const { given } = findInstructions(
    { ...search, isHidden: (file) => isHidden(file, policy) },
    [...run.touched],
    known,
  );
  run.touched.clear();
  return given.map(({ path: file, text, warning }) => {
    const name = shownPath(workspace, file);
    const spoke = amendNotice(
      agent,
      INSTRUCTIONS + name,
      `Instructions from ${name}, in place of any earlier version:\n${text}`,
      (before, after) =>
        `The instructions from ${name} have changed in these lines:\n${diffLines(name, before, after)}`,
    );
    if (warning && spoke) agent.journal.emit({ type: "warning", text: warning });
    return file;
  });
}

/** Without the names, the numbers and the tags, since the texts are not the file itself. */
const diffLines = (name: string, before: string, after: string): string =>
  unifiedDiff(name, Buffer.from(before), Buffer.from(after))
    .replace(/^.*\n.*\n/, "")
    .replace(/^@@.*/gm, "@@")
    .replace(/^( <\/?runtime>|\\ No newline.*)\n/gm, "")
    .trimEnd();

const reported = new WeakSet<object>();

/** After a compaction, tells the user of the instructions that the model no longer has whole. Once for each text. */
export function warnOfCutInstructions({ journal, window }: Pick<Agent, "journal" | "window">): void {
  const { messages, pinned } = journal.state.conversation;
  const sent = messages.map((turn) => (turn.role === "user" ? extractText(turn.parts) : "")).join("\n");
  const cut = [...pinned.notices].filter(
    ([topic, notice]) =>
      topic.startsWith(INSTRUCTIONS) &&
      notice.digest &&
      !reported.has(notice) &&
      !messages.some(({ seq }) => seq === notice.seq) &&
      !sent.includes(notice.text.replace(/^<runtime>\n|\n<\/runtime>$/g, "")),
  );
  if (cut.length === 0) return;
  for (const [, notice] of cut) reported.add(notice);
  const names = firstFew(
    cut.map(([topic]) => topic.slice(INSTRUCTIONS.length)),
    10,
  );
  journal.emit({
    type: "warning",
    text: `There is no room for all of the instructions in a window of ${window.size()} tokens, so parts of ${names} were left out. Shorten them, move rules to the folders that they are for, or use a larger window (--context-window).`,
  });
}

/** The terms of the run: what the model may do and use, and what its answer is held to. */
export function addRunTerms(agent: Agent): void {
  const { mode, verify = agent.settings.verify, schema, unattended, atStart, askInPlanMode } = agent.journal.options;
  const allowed = askInPlanMode
    ? "change nothing. You may fetch, and run commands that only look or test: the user is asked about those"
    : "only reads will run";
  const planning =
    schema === undefined
      ? `Plan mode is on: ${allowed}. Investigate, then answer with a plan for the user to approve.`
      : "Only reads will run.";
  updateNotice(
    agent,
    "mode",
    mode === "plan" && agent.role.depth === 0 ? planning : "",
    "Plan mode is off. You may change things.",
  );
  const limits = describeLimits(agent.guard.policy());
  const isKnown =
    agent.journal.state.ledger.prefix?.system.includes(limits) &&
    !agent.journal.state.conversation.pinned.notices.has("limits");
  updateNotice(agent, "limits", isKnown ? "" : limits);
  updateNotice(
    agent,
    "strategy",
    STRATEGY_NOTICES[chooseStrategy(agent.journal.options)],
    "A plan is no longer needed before you act.",
  );

  const commands = verify.map((command) => `\n- ${command}`).join("");
  const usual = unattended && agent.role.depth === 0 && atStart?.test?.command;
  const checks = commands
    ? `When you answer, these checks are run, and each must exit 0:${commands}`
    : usual
      ? `If you change files, \`${usual}\` is run when you answer. It must pass, also with the tests as they are now.`
      : "";
  updateNotice(agent, "verify", checks, "No checks are run on your answer any longer.");

  const shape = `Your final answer must be only JSON that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  updateNotice(agent, "schema", schema === undefined ? "" : shape);
  updateNotice(agent, "servers", chooseLoading(agent) === "all" ? "" : serverIndex(agent.tools.mcp.servers()));
}
