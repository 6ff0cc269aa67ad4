import { readSavedRules, saveAllowRules } from "../config/settings/saved-rules.ts";
import type { Settings } from "../config/settings/settings.ts";
import type { Extensions } from "../context/extensions.ts";
import { openNotes } from "../context/session-notes.ts";
import { openWindow } from "../context/window.ts";
import type { Environment } from "../core/environment.ts";
import { errorMessage } from "../core/errors.ts";
import type { Role } from "../core/role.ts";
import type { Tool } from "../core/tool.ts";
import type { Policy } from "../guardrails/policy.ts";
import { memoize } from "../lib/async.ts";
import { realPath } from "../lib/paths.ts";
import type { Agent, Guard, Hooks, OpenAgent } from "../runtime/agent.ts";
import { hashFile } from "../runtime/calls/grants.ts";
import { childAuthority, mayUse, rootAuthority } from "../runtime/subagents/authority.ts";
import type { Journal } from "../state/journal.ts";
import { withLanguageServers } from "../tools/lsp/tools.ts";
import type { McpTool } from "../tools/mcp/host.ts";
import { startMcp } from "../tools/mcp/host.ts";
import { mcpTool } from "../tools/mcp/tools.ts";
import { selectHooks } from "./hooks.ts";
import { memoriesFor } from "./memories.ts";
import type { ModelSource } from "./model-choices.ts";
import { builtInTools } from "./tools.ts";
import { type OpenWorkspace, openWorkspace, type Secrets } from "./workspace.ts";

export interface Parts {
  /** It holds the session's options. */
  journal: Journal;
  settings: Settings;
  environment: Environment;
  secrets: Secrets;
  models: ModelSource;
  extensions: Extensions;
  /** Those that an embedding program brought. */
  customTools: Tool[];
  /** How long the first run waits for MCP servers. */
  mcpWaitMs: number;
  inTerminal?: boolean;
  afterClear?: boolean;
  loops?: Agent["loops"];
}

interface Parent {
  guard: Guard;
  workspace: OpenWorkspace;
  /** From the session's own down to the parent's. */
  journals: Journal[];
}

/** Builds a session's agent, and with the same parts, each sub-agent that it comes to need. */
export function buildAgent(parts: Parts): OpenAgent {
  const { journal: root, settings, environment, secrets, extensions } = parts;
  const { skills, kinds } = extensions.atStart;
  const { redact } = secrets;
  const agentHome = realPath(environment.agentHome);
  const { cwd, workspace: folder } = root.options;
  const warn = (text: string): void => root.emit({ type: "warning", text });
  const mcp = startMcp({ servers: settings.mcpServers, cwd, workspace: folder, environment, ...secrets, warn });
  const memories = memoriesFor(folder, settings, environment, redact, warn);
  let mcpWait: Promise<void> | undefined;
  const ready = (signal: AbortSignal): Promise<void> => (mcpWait ??= mcp.ready(parts.mcpWaitMs, signal));

  const hookState: Pick<Hooks, "spent" | "late"> = { spent: new Set(), late: [] };

  async function readNewRules(): Promise<boolean> {
    const saved = await readSavedRules({ ...environment, cwd, workspace: folder });
    const added = saved.filter((rule) => !settings.allow.includes(rule));
    if (added.length > 0) settings.allow = [...settings.allow, ...added];
    return added.length > 0;
  }

  function build(journal: Journal, role: Role, modelSource: ModelSource, parent?: Parent): OpenAgent {
    const journals = [...(parent?.journals ?? []), journal];
    const guard = createGuard(root, journal, environment, readNewRules, () => ({
      ...workspace.bounds,
      inTerminal: parts.inTerminal && !root.options.unattended,
      ...(parent ? childAuthority(parent.guard.policy(), journal, role) : rootAuthority(journal, settings)),
    }));
    const shared = parent?.workspace.bounds.workspace === journal.options.workspace ? parent.workspace : undefined;
    const store = parent ? journal.dir : agentHome;
    const workspace: OpenWorkspace =
      shared ??
      openWorkspace({ journal, settings, environment, skills, kinds, store, policy: guard.policy, ...secrets });
    const { models, forChildren } = modelSource(journal);
    const window = openWindow(journal, models, settings.compactAt);
    // The notes of several tasks would conflict when they are merged.
    const notes = openNotes(journal, guard.policy, settings.notes && role.depth === 0 && !journal.options.task);
    const loops = (!parent && parts.loops) || (() => []);
    const pieces = { role, settings, journal, redact, models, window, notes, memories, workspace, guard, loops };

    const allowed = (tools: Tool[]): Tool[] => tools.filter((tool) => mayUse(role, tool));
    const own = builtInTools({ ...parts, ...pieces, mcp }, () => agent);
    const { tools, reportLateErrors } = withLanguageServers(own, workspace.languageServers, journal.options.cwd);
    const builtIn = allowed([...tools, ...parts.customTools]);
    const wrapMcp = memoize((tools: readonly McpTool[]) => allowed(tools.map((tool) => mcpTool(mcp, tool))));
    const fromMcp = (): Tool[] => wrapMcp(mcp.tools());
    const find = (name: string): Tool | undefined =>
      builtIn.find((tool) => tool.name === name) ?? fromMcp().find((tool) => tool.name === name);

    const agent: Agent = {
      ...pieces,
      tools: { builtIn, extensions, mcp, fromMcp, find, ready, reportLateErrors },
      hooks: {
        ...hookState,
        session: root.id,
        afterClear: parts.afterClear,
        list: () =>
          selectHooks(settings.claudeHooks, extensions, role, journals).filter((hook) => !hookState.spent.has(hook)),
        investigate: async (signal, question) =>
          (await import("../runtime/subagents/hook-agent.ts")).investigate(agent, signal, question),
      },
      spawn: (own, part) => build(own, part, forChildren, { guard, workspace, journals }),
    };
    const owned = [...(shared ? [] : [workspace]), ...(parent ? [] : [mcp, memories])];
    return { agent, close: async () => void (await Promise.allSettled(owned.map((each) => each.close()))) };
  }

  return build(root, { purpose: "turn", depth: 0 }, parts.models);
}

/** `limits` gives the part of the policy that depends on the place and on who is acting. */
function createGuard(
  root: Journal,
  journal: Journal,
  environment: Environment,
  readNewRules: Guard["readNewRules"],
  limits: () => Omit<Policy, "cwd" | "unattended" | "remotes" | "isGenerated">,
): Guard {
  function isGenerated(file: string): boolean {
    const hash = root.state.ledger.generated.get(file);
    return hash !== undefined && hash === hashFile(file);
  }
  return {
    policy() {
      const { cwd, unattended = false, atStart } = journal.options;
      return { ...limits(), cwd, unattended, remotes: atStart?.remotes ?? {}, isGenerated };
    },
    grant: (granted) => root.append({ type: "grant", ...granted }),
    readNewRules,
    saveRules: (rules) =>
      saveAllowRules(environment, journal.options.workspace, rules).catch((error: unknown) =>
        journal.emit({ type: "warning", text: `The rule holds for this session only. ${errorMessage(error)}` }),
      ),
  };
}
