import fs from "node:fs";
import path from "node:path";
import type { Rule } from "../../config/settings/rule.ts";
import type { NewEntry } from "../../core/entries.ts";
import { errorMessage, ToolError } from "../../core/errors.ts";
import type { Call } from "../../core/messages.ts";
import type { Pending } from "../../core/permissions.ts";
import type { Action, Effect, FileWrite, Tool } from "../../core/tool.ts";
import { judgeWithAskRules } from "../../guardrails/ask-rules.ts";
import { locateInCaches } from "../../guardrails/files.ts";
import type { Judgement } from "../../guardrails/judge.ts";
import type { Policy } from "../../guardrails/policy.ts";
import { allowsPath, isBroad, rulesFor } from "../../guardrails/rules.ts";
import { countMarkers } from "../../guardrails/secrets/redact.ts";
import { sha256 } from "../../lib/files.ts";
import { absolute, realPath } from "../../lib/paths.ts";
import { decodeDocument } from "../../lib/text/decode.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Journal } from "../../state/journal.ts";
import { inSessionTmp } from "../../workspace/commands/tmp.ts";
import type { Agent, Toolbox } from "../agent.ts";

export interface Ready {
  action: Action;
  judgement: Judgement;
  /** Lines to add to its result. */
  remarks: string[];
}

/** A call, described and judged; or for the model, why it cannot be. */
export type PreparedCall = Ready | { error: string };

/** Validates, prepares and judges a call. Nothing is changed or recorded, so it can be done again at any time. */
export async function prepareCall(
  agent: Pick<Agent, "settings" | "journal" | "tools" | "guard">,
  call: Call,
  planned?: ReadonlyMap<string, Buffer>,
): Promise<PreparedCall> {
  if (call.fault) return { error: call.fault };
  const tool = agent.tools.find(call.name) ?? (await lateTool(agent, call.name));
  if (!tool || (tool.internal && !agent.journal.state.conversation.open.get(call.id)?.own))
    return { error: unknownTool(agent.journal, call.name) };
  const { cwd, workspace } = agent.journal.options;
  const { seen, readUpTo, open } = agent.journal.state.conversation;
  const policy = agent.guard.policy();
  try {
    const input = callInput(agent.tools, call);
    const context = {
      cwd,
      workspace,
      home: policy.environment.home,
      locate: await locator(policy, input),
      seen: (file: string) => seen.get(file),
      isPartlyRead: (file: string) => readUpTo.has(file),
      planned: (file: string) => planned?.get(file),
    };
    const unknown = unknownArguments(tool, input);
    const action = await tool.prepare(validated(tool, input, unknown), context);
    const { effect } = action;
    if (effect.kind === "command") effect.hosts = [...(effect.hosts ?? []), ...(open.get(call.id)?.hosts ?? [])];
    const judgement = await judgeWithAskRules(tool.name, action, policy);
    if (judgement.decision.risk !== "read") refuseMarkers(effect, input);
    const setsUp = policy.inTerminal && writtenFiles(effect).some(({ path }) => SETTINGS_FILE.test(path));
    return { action, judgement, remarks: [unknown, setsUp && NOT_YET].flatMap((text) => (text ? `[${text}]` : [])) };
  } catch (error) {
    return { error: errorMessage(error) };
  }
}

const SETTINGS_FILE = /\/\.(claude\/settings(\.local)?|agent\/config)\.json$/;
const NOT_YET = "New rules and hooks hold from the user's next prompt, so you cannot try them before that.";

/** A call's arguments under their own names. Hooks get these too, so that no other spelling can slip past one. */
export const callInput = (tools: Toolbox, { name, input }: Call): Call["input"] =>
  tools.builtIn.find((tool) => tool.name === name)?.normalize?.(input) ?? input;

/** Whether there is a sandbox takes a moment to learn, so it is asked only for a call that may name /tmp. */
async function locator(policy: Policy, input: Call["input"]): Promise<(name: string) => string> {
  const { cwd, workspace, sandbox, environment } = policy;
  const mayName = Object.values(input).some((value) => typeof value === "string" && value.includes("/tmp"));
  if (!mayName || process.platform !== "linux" || policy.mode === "full" || (await sandbox.problem()))
    return (name) => locateInCaches(absolute(cwd, name, environment.home), policy);
  const shared = [workspace, ...policy.addedDirs, ...policy.readable, ...sandbox.writable, policy.agentHome];
  // A rule that names a place in /tmp means the user's own. One for reading must not send a new file there.
  const named = (file: string): Rule[] =>
    rulesFor(policy.allow, "edit", "write", ...(fs.existsSync(file) ? ["read"] : [])).filter(
      (rule) => !isBroad(rule) && /^\/+tmp/.test(rule.pattern ?? ""),
    );
  return (name) => {
    const file = locateInCaches(absolute(cwd, name, environment.home), policy);
    return named(file).some((rule) => allowsPath(rule, { workspace, home: environment.home }, path.resolve(file)))
      ? file
      : inSessionTmp(file, sandbox.tmp, shared);
  };
}

/** A sentence that names the arguments which a tool does not have. */
function unknownArguments({ name, schema, jsonSchema, unlisted = [] }: Tool, input: Call["input"]): string | undefined {
  const known = Object.keys((schema as { shape?: object }).shape ?? input);
  const unknown = jsonSchema ? [] : Object.keys(input).filter((key) => !known.includes(key) && input[key] !== null);
  if (unknown.length === 0) return undefined;
  const listed = known.filter((key) => !unlisted.includes(key)).join(", ");
  return `Ignored: ${oneLine(unknown.join(", "), 200)}. The arguments of ${name} are ${listed}.`;
}

/** The session does not wait for slow servers, but a call that names one's tool does. */
async function lateTool(
  { settings, tools }: Pick<Agent, "settings" | "tools">,
  name: string,
): Promise<Tool | undefined> {
  if (name.startsWith("mcp__")) await tools.mcp.ready(settings.mcpWait * 1000, new AbortController().signal);
  return tools.find(name);
}

function unknownTool(journal: Journal, name: string): string {
  const sent = journal.state.ledger.prefix?.tools.map((tool) => tool.name).filter((other) => other !== name) ?? [];
  const advice = sent.includes("search_tools") ? " Find others with search_tools." : "";
  return `There is no tool "${name}". The tools are: ${oneLine(sent.join(", "), 2000)}.${advice}`;
}

function validated(tool: Tool, input: Call["input"], unknown = ""): unknown {
  if (tool.jsonSchema) return input;
  // Some models write null for an argument that they mean to leave out.
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  const parsed = tool.schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    const name = issue.path.join(".");
    if (issue.path.length === 1 && !(name in given)) return `${name} is required`;
    if (issue.code === "invalid_type") return `${name} must be of type ${issue.expected}`;
    if (issue.code === "invalid_value") return `${name} must be one of ${issue.values.join(", ")}`;
    if (issue.code === "too_small") return `${name} is too small or short (minimum ${issue.minimum})`;
    if (issue.code === "too_big") return `${name} is too big or long (maximum ${issue.maximum})`;
    return `${name}: ${issue.message}`;
  });
  throw new ToolError(
    `Invalid arguments for ${tool.name}: ${problems.join("; ")}. Correct them and call it again. ${unknown}`.trim(),
  );
}

/** The model sees markers in place of secrets. Written back, one would destroy the secret it stands for. */
function refuseMarkers(effect: Effect, input: Call["input"]): void {
  const count = (bytes: Buffer | undefined): number => (bytes ? countMarkers(decodeDocument(bytes)) : 0);
  const adds =
    writtenFiles(effect).some(({ before, after }) => count(after) > count(before)) ||
    (["command", "input", "mcp"].includes(effect.kind) && countMarkers(JSON.stringify(input)) > 0);
  if (!adds) return;
  throw new ToolError(
    "Not run: this holds a redaction marker, which stands for a secret that you were not shown. " +
      "Use edit to change the text around the secret, or ask the user to change the secret itself.",
  );
}

export const writtenFiles = (effect: Effect): FileWrite[] =>
  effect.kind === "write" ? [effect] : effect.kind === "writes" ? effect.files : [];

const FORMATS: Partial<Record<Effect["kind"], Pending["format"]>> = {
  write: "diff",
  writes: "diff",
  patch: "diff",
  command: "command",
  plan: "plan",
};

/** What a person is shown about a call, with a fingerprint of exactly what they would be approving. */
export function questionFor(
  { journal, redact, tools }: Pick<Agent, "journal" | "redact" | "tools">,
  call: Call,
  { action, judgement }: Ready,
): Extract<NewEntry, { type: "pending" }> {
  const { effect } = action;
  const { cwd, workspace } = journal.options;
  const question =
    effect.kind === "question" ? { text: effect.text, options: effect.options, multiple: effect.multiple } : undefined;
  const preview = question?.text ?? action.preview ?? action.target;
  // Relative, so that it still holds in another checkout of the project.
  const place = path.relative(workspace, "path" in effect ? realPath(effect.path) : cwd);
  const versions = writtenFiles(effect).flatMap(({ before, after }) =>
    [before, after].map((bytes) => bytes && sha256(bytes)),
  );
  return {
    type: "pending",
    fingerprint: sha256(
      JSON.stringify([
        call.name,
        "path" in effect ? { ...callInput(tools, call), path: "" } : call.input,
        place,
        versions,
        ...(effect.kind === "mcp" ? [effect.address] : []),
      ]),
    ),
    pending: {
      id: call.id,
      tool: call.name,
      input: call.input,
      risk: judgement.decision.risk,
      target: redact(action.target),
      // A command is the model's own text, and redacting it could hide a part that will run.
      preview: effect.kind === "command" ? preview : redact(preview),
      format: FORMATS[effect.kind] ?? "text",
      why: judgement.decision.why,
      rules: judgement.suggestions,
      question,
    },
  };
}
