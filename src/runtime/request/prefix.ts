import * as z from "zod/mini";
import { describeToolchains } from "../../context/environment.ts";
import { systemPrompt, today } from "../../context/system-prompt.ts";
import type { ToolDefinition } from "../../core/model.ts";
import type { Tool } from "../../core/tool.ts";
import { describeLimits } from "../../guardrails/limits.ts";
import { memoize } from "../../lib/async.ts";
import { sha256 } from "../../lib/files.ts";
import { describeCommitting } from "../../workspace/commit-style.ts";
import { describeWorkspace } from "../../workspace/overview.ts";
import type { Agent } from "../agent.ts";
import { chooseProfile, describeLeftOut, offeredTools } from "./offered-tools.ts";

/**
 * Records the start of every request. Changing it costs the cache and the signed thinking, so it is recorded again only
 * when the model would otherwise lack something: a tool that is new or has changed, or a profile that fits its window.
 * With `tidy`, tools that are no longer on offer are withdrawn too.
 */
export async function recordPrefix(agent: Agent, tidy = false): Promise<void> {
  const { journal } = agent;
  const { prefix } = journal.state.ledger;
  const profile = chooseProfile(agent.window);
  const instructions = agent.journal.options.instructions?.join("\n\n");
  const isCurrent = prefix?.profile === profile && prefix.instructions === (instructions && sha256(instructions));
  // Git answers in another process, while this one goes on with the rest.
  const { cwd, workspace } = journal.options;
  const overview = isCurrent
    ? undefined
    : describeWorkspace(cwd, workspace, agent.guard.policy().environment.variables);
  const tools = offeredTools(agent).map(toDefinition);
  const sent = new Set(prefix?.tools.map(toJson));
  const stale =
    tidy && sent.size !== tools.length && agent.tools.mcp.servers().every(({ state }) => state !== "connecting");
  if (isCurrent && !stale && tools.every((tool) => sent.has(toJson(tool)))) return;

  const leftOut =
    profile === "small" && prefix?.profile !== profile && agent.role.depth === 0 && describeLeftOut(agent);
  if (leftOut) journal.emit({ type: "warning", text: leftOut });
  const system = isCurrent
    ? prefix.system
    : agent.redact(systemPrompt(profile, today(), await surroundings(agent, overview, instructions)));
  journal.append({ type: "prefix", profile, system, tools, instructions: instructions && sha256(instructions) });
}

async function surroundings(
  { role, journal, guard }: Pick<Agent, "role" | "journal" | "guard">,
  overview: Promise<string> | undefined,
  instructions: string | undefined,
): Promise<string> {
  const { cwd, workspace } = journal.options;
  const policy = guard.policy();
  // An unattended run can do little without a sandbox, so it finds out at once.
  const problem =
    policy.unattended && policy.mode !== "full" && !policy.sandbox.external && (await policy.sandbox.problem());
  if (problem && role.depth === 0)
    journal.emit({
      type: "warning",
      text: `There is no sandbox, so commands that change things will be refused. ${problem}`,
    });
  const toolchains = describeToolchains(cwd, workspace, policy.environment.variables);
  const { task } = journal.options;
  // In any other mode a commit would be refused. A task's review is such a session.
  const commits = task && policy.unattended && role.depth === 0 && !problem && ["auto", "full"].includes(policy.mode);
  const committing = commits && (await describeCommitting(task.origin, policy.environment.variables));
  const here = [await overview, toolchains, describeLimits(policy), committing];
  return [here.filter(Boolean).join("\n"), role.prompt, instructions && `# From the user\n${instructions}`]
    .filter(Boolean)
    .join("\n\n");
}

/** That a count is not negative, or a text not empty, is checked but not worth saying in every request. */
function dropObviousBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum !== undefined) return;
  for (const bound of ["minimum", "exclusiveMinimum", "minLength"] as const)
    if (jsonSchema[bound] === 0 || jsonSchema[bound] === 1) delete jsonSchema[bound];
}

const toDefinition = memoize(({ name, description, schema, jsonSchema, unlisted }: Tool): ToolDefinition => {
  const { $schema: _draft, ...json } =
    jsonSchema ?? z.toJSONSchema(schema, { io: "input", override: dropObviousBounds });
  if (!unlisted) return { name, description, schema: json };
  const listed = Object.entries(json.properties ?? {}).filter(([key]) => !unlisted.includes(key));
  return { name, description, schema: { ...json, properties: Object.fromEntries(listed) } };
});

const toJson = memoize((definition: ToolDefinition): string => JSON.stringify(definition));
