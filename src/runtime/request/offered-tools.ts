import { searchedSkills } from "../../context/skills/catalogue.ts";
import type { Skill } from "../../context/skills/skills.ts";
import type { Profile } from "../../context/system-prompt.ts";
import type { ContextWindow } from "../../context/window.ts";
import type { ToolLoading } from "../../core/options.ts";
import type { OfferContext, Tool } from "../../core/tool.ts";
import { textTokens } from "../../model/estimate.ts";
import { chooseStrategy } from "../../planning/strategy.ts";
import type { Agent } from "../agent.ts";

/** A window of this size or less gets the small profile. */
const SMALL_WINDOW = 32_768;
/** Up to these, `auto` sends MCP tools whole. Beyond them a model chooses worse, and each request costs more. */
const FEW = { tools: 30, tokens: 8000, shareOfWindow: 0.1 };

export const chooseProfile = (window: ContextWindow): Profile => (window.size() <= SMALL_WINDOW ? "small" : "full");

/** A small model is spared the bundled skills, but not the ones that the user has installed. */
export const offeredSkills = ({ window, tools }: Pick<Agent, "window" | "tools">): Skill[] =>
  tools.extensions
    .skills()
    .filter(
      ({ hidden, source }) =>
        !hidden && (source !== "bundled" || chooseProfile(window) === "full") && tools.find("skill"),
    );

export function chooseLoading(
  agent: Pick<Agent, "settings" | "journal" | "window" | "tools">,
): Exclude<ToolLoading, "auto"> {
  const chosen = agent.journal.options.toolLoading ?? agent.settings.toolLoading;
  if (chosen !== "auto") return chosen;
  const tools = agent.tools.mcp.tools();
  const most = Math.min(FEW.tokens, agent.window.size() * FEW.shareOfWindow);
  return tools.length <= FEW.tools && textTokens(JSON.stringify(tools)) <= most ? "all" : "code";
}

/** The tools whose definitions are sent. A tool is offered only when there is a use for it. */
export function offeredTools(agent: Agent, profile = chooseProfile(agent.window)): Tool[] {
  const loading = chooseLoading(agent);
  const skills = offeredSkills(agent);
  const situation: OfferContext = {
    model: agent.models.current().name,
    isSmall: profile === "small",
    unattended: agent.journal.options.unattended === true,
    strategy: chooseStrategy(agent.journal.options),
    loading,
    searchesTools: loading !== "all" && agent.tools.mcp.servers().length > 0,
    skills: skills.length === 0 ? "none" : searchedSkills(skills, agent.window.size()).length > 0 ? "many" : "few",
    remembers: agent.settings.memory.enabled,
    inTerminal: agent.guard.policy().inTerminal === true,
  };
  const builtIn = agent.tools.builtIn.filter(
    ({ internal, essential, isUseful }) => !internal && (isUseful?.(situation) ?? (essential || !situation.isSmall)),
  );
  return loading === "all" ? [...builtIn, ...agent.tools.fromMcp()] : builtIn;
}

/** For the user: the tools that a small window leaves out. Undefined when there are none. */
export function describeLeftOut(agent: Agent): string | undefined {
  const offered = offeredTools(agent);
  const names = offeredTools(agent, "full").flatMap((tool) =>
    offered.some(({ name }) => name === tool.name) ? [] : tool.name,
  );
  if (names.length === 0) return undefined;
  return `The window of ${agent.window.size()} tokens is small, so these tools are not offered: ${names.join(", ")}. One of more than ${SMALL_WINDOW} has room for them (--context-window).`;
}
