import { parseRule } from "../config/settings/rule.ts";
import { type AgentKind, worksBesideOthers } from "../context/agents.ts";
import type { Extensions } from "../context/extensions.ts";
import { retract } from "../context/retract.ts";
import { searchedSkills } from "../context/skills/catalogue.ts";
import type { Environment } from "../core/environment.ts";
import type { Outcome } from "../core/outcome.ts";
import type { Tool } from "../core/tool.ts";
import { mayFetch } from "../guardrails/judge.ts";
import { parseModelName } from "../model/catalogue.ts";
import { candidatesTool } from "../planning/candidates.ts";
import { milestoneTool } from "../planning/milestone.ts";
import type { Planner } from "../planning/planner.ts";
import { chooseStrategy } from "../planning/strategy.ts";
import type { Agent } from "../runtime/agent.ts";
import { givenChecks } from "../runtime/checks/run.ts";
import { delegateInBackground, delegateInForeground } from "../runtime/subagents/placement.ts";
import { createPlanner } from "../runtime/subagents/planner.ts";
import { askUserTool } from "../tools/ask-user.ts";
import { delegateTool } from "../tools/delegate.ts";
import { applyTool } from "../tools/files/apply.ts";
import { applyPatchTool } from "../tools/files/apply-patch.ts";
import { editTool } from "../tools/files/edit.ts";
import { globTool } from "../tools/files/glob.ts";
import { grepTool } from "../tools/files/grep.ts";
import { readTool } from "../tools/files/read.ts";
import { writeTool } from "../tools/files/write.ts";
import type { McpHost } from "../tools/mcp/host.ts";
import { mcpResourcesTool } from "../tools/mcp/tools.ts";
import { historyTool } from "../tools/memory/history.ts";
import { notesTool } from "../tools/memory/notes.ts";
import { recallTool } from "../tools/memory/recall.ts";
import { rememberTool } from "../tools/memory/remember.ts";
import { retractTool } from "../tools/memory/retract.ts";
import { planTool } from "../tools/plan.ts";
import { runCodeTool } from "../tools/script/run-code.ts";
import { callTool, catalogueSearch, searchToolsTool } from "../tools/search-tools.ts";
import { bashTool } from "../tools/shell/bash.ts";
import { jobTool } from "../tools/shell/job.ts";
import { expandCommandTool, skillTool } from "../tools/skill.ts";
import { webFetchTool } from "../tools/web/web-fetch.ts";
import { providerSearchTool, webSearchTool } from "../tools/web/web-search.ts";
import { embedderFor } from "./memories.ts";

export interface ToolParts extends Omit<Agent, "tools" | "spawn" | "hooks"> {
  environment: Environment;
  extensions: Extensions;
  mcp: McpHost;
  inTerminal?: boolean;
}

/** The provider's search is paid for, so it is offered only where a person is asked, or a rule names it. */
function chooseSearch({ settings, environment, journal, inTerminal }: ToolParts, agent: () => Agent): Tool[] {
  const { webSearch } = settings;
  const { variables } = environment;
  if (webSearch)
    return [webSearchTool({ ...webSearch, key: webSearch.keyEnv && variables[webSearch.keyEnv] }, variables)];
  const { model, allow, baseUrl } = journal.options;
  const isNamed = [...allow, ...settings.allow].some((rule) => parseRule(rule).tool === "web_search");
  if (parseModelName(model).provider !== "anthropic" || !(inTerminal || isNamed)) return [];
  const url = [baseUrl, variables.ANTHROPIC_BASE_URL].find((each) => each && URL.canParse(each));
  const search = async (query: string, signal: AbortSignal): Promise<Outcome> =>
    (await import("../runtime/request/web-search.ts")).searchWithModel(agent(), query, signal);
  return [providerSearchTool(url ?? "https://api.anthropic.com", search)];
}

/** Every built-in tool, in the order that their definitions are sent. Those that start sub-agents get `agent` when called. */
export function builtInTools(parts: ToolParts, agent: () => Agent): Tool[] {
  const { journal, settings, environment, mcp, notes, memories, guard, redact } = parts;
  const { skills } = parts.extensions;
  const { shell, snapshots } = parts.workspace;
  const { variables } = environment;
  const planner = (): Planner => createPlanner(agent());
  const sideBySide = (kind: AgentKind): boolean =>
    parts.role.depth === 0 && (worksBesideOthers(kind) || guard.policy().mode === "plan");
  // A sub-agent has a context of its own already.
  const mayFork = parts.role.depth === 0;
  return [
    readTool,
    writeTool,
    editTool,
    applyPatchTool,
    grepTool,
    globTool,
    bashTool(shell, () => givenChecks(parts)),
    jobTool(shell, parts.loops),
    skillTool(skills, journal.id, mayFork),
    expandCommandTool(skills, journal.id),
    notesTool({
      workspace: journal.options.workspace,
      agentHome: environment.agentHome,
      keepsFile: notes.keepsFile,
      redact,
    }),
    planTool(journal, () => chooseStrategy(journal.options) === "plan"),
    askUserTool,
    delegateTool(parts.extensions, sideBySide, (delegation, context, inBackground) =>
      (inBackground ? delegateInBackground : delegateInForeground)(agent(), delegation, context),
    ),
    retractTool((claim, correction) => retract(parts, notes, { claim, correction, by: "model" })),
    historyTool(journal),
    rememberTool(memories, () => {
      const { lastPrompt } = journal.state.ledger;
      const { tainted, inTerminal } = guard.policy();
      return {
        session: journal.id,
        outside: tainted,
        prompt: inTerminal && !lastPrompt?.outside ? lastPrompt?.text : undefined,
      };
    }),
    recallTool(memories),
    webFetchTool({ mayFollow: (url) => mayFetch(url, guard.policy()), variables }),
    ...chooseSearch(parts, agent),
    searchToolsTool(
      catalogueSearch(
        mcp.tools,
        () => searchedSkills(skills(), parts.window.size()),
        embedderFor(settings, environment),
        (text) => journal.emit({ type: "warning", text }),
      ),
    ),
    callTool,
    runCodeTool,
    mcpResourcesTool(mcp),
    milestoneTool(planner),
    candidatesTool(planner),
    applyTool(journal, snapshots),
  ];
}
