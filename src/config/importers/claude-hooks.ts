import { errorMessage } from "../../core/errors.ts";
import { attempt } from "../../lib/files.ts";
import { shellWord } from "../../lib/text/format.ts";
import { type Field, invalid, items, members, remark } from "../json.ts";
import { readFields } from "../servers.ts";
import { list, number, table, text, url } from "../settings/readers.ts";
import { folded } from "../settings/spelling.ts";
import { translateRule } from "./claude-permissions.ts";

const EVENTS = [
  "PreToolUse",
  "PermissionRequest",
  "PostToolUse",
  "PostToolUseFailure",
  "UserPromptSubmit",
  "SessionStart",
  "SessionEnd",
  "PreCompact",
  "PostCompact",
  "SubagentStart",
  "Stop",
  "SubagentStop",
  "Notification",
] as const;
export type ClaudeEvent = (typeof EVENTS)[number];

/** The events on which a model's objection changes something. */
const PROMPT_EVENTS: ClaudeEvent[] = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "UserPromptSubmit",
  "Stop",
  "SubagentStop",
];

interface HookTerms {
  event: ClaudeEvent;
  /** Names, or a regular expression. Absent means always. */
  matcher?: string;
  /** A rule in our spelling, which a call must match. */
  condition?: string;
  /** Seconds. */
  timeout: number;
  /** Shown while it runs. */
  message?: string;
  /** Its answer decides nothing. */
  async?: true;
  /** The file of the skill or sub-agent that has to be in use. A project's is named from the workspace. */
  owner?: string;
  once?: true;
}

export interface CommandHook extends HookTerms {
  command: string;
  /** Those of its plugin. */
  variables?: Record<string, string>;
}

export interface HttpHook extends HookTerms {
  url: string;
  headers?: Record<string, string>;
  /** The only ones that a header may name. */
  allowedVariables?: string[];
}

export interface McpHook extends HookTerms {
  server: string;
  tool: string;
  input?: Record<string, unknown>;
}

export interface PromptHook extends HookTerms {
  prompt: string;
  model?: string;
  /** An objection to a call goes to the model, and does not end the run. */
  continuesOnBlock?: true;
  /** A sub-agent decides, and may look around first. */
  usesTools?: true;
}

/** A hook that speaks Claude Code's protocol. */
export type ClaudeHook = CommandHook | PromptHook | HttpHook | McpHook;

export function hookText(hook: ClaudeHook): string {
  if ("command" in hook) return hook.command;
  if ("prompt" in hook) return hook.prompt;
  return "url" in hook ? hook.url : `${hook.server} ${hook.tool}`;
}

const DEFAULT_TIMEOUT = 600;
const MODEL_TIMEOUTS = { prompt: 30, agent: 60 };
/** Someone is waiting for these. */
const SHORTER_TIMEOUTS: Partial<Record<ClaudeEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 1.5 };
const MAX_TIMEOUT = 86_400;
const NAMES = /^[\w\s,|-]+$/;

/** Whether a hook's matcher takes any of these names. */
export function matchesHook({ matcher }: ClaudeHook, names: string[]): boolean {
  if (matcher === undefined) return true;
  if (NAMES.test(matcher)) return matcher.split(/[|,]/).some((name) => names.includes(name.trim()));
  return names.some((name) => new RegExp(matcher).test(name));
}

/** Claude Code's `hooks` block. A bad entry costs only itself, and is a warning where it was meant to guard calls. */
export function importHooks(block: Field, anchor: string, ignored: string[], inSkill = false): ClaudeHook[] {
  return members(block).flatMap(([written, groups]) => {
    if (groups.node.type === "null" || groups.node.children?.length === 0) return [];
    const event = EVENTS.find((name) => folded(name) === folded(written));
    if (!event) ignored.push(remark(groups, "is an event for which no hooks are run."));
    if (!event) return [];
    const faults = event === "PreToolUse" ? block.source.warnings : ignored;
    const orReport = (read: () => ClaudeHook[]): ClaudeHook[] => {
      try {
        return read();
      } catch (error) {
        faults.push(`${errorMessage(error)} The hook is not run.`);
        return [];
      }
    };
    return items(groups).flatMap((group) =>
      orReport(() => {
        const fields = fieldsIn(group);
        const matcher = readMatcher(fields.get("matcher"), faults);
        const entries = items(fields.get("hooks") ?? group);
        return entries.flatMap((entry) => orReport(() => [{ ...readHook(entry, event, anchor, inSkill), matcher }]));
      }),
    );
  });
}

const fieldsIn = (entry: Field): Map<string, Field> =>
  new Map(members(entry).flatMap(([key, field]) => (field.node.type === "null" ? [] : [[folded(key), field]])));

function readMatcher(field: Field | undefined, faults: string[]): string | undefined {
  if (!field || ["", "*"].includes(field.node.value)) return undefined;
  const matcher = text(field);
  // Its hook stays in the list, since stored trust covers it.
  if (/^(Bash|Edit|Write|Read)\([^|]*[ */][^|]*\)$/.test(matcher))
    faults.push(
      remark(
        field,
        `is a rule, and so matches no tool's name. Name the tool here, and give the hook "if": "${matcher}".`,
      ),
    );
  try {
    new RegExp(matcher);
    return matcher;
  } catch {
    throw invalid(field, "must be tool names, such as Edit|Write, or a regular expression.");
  }
}

function readHook(entry: Field, event: ClaudeEvent, anchor: string, inSkill: boolean): ClaudeHook {
  const fields = fieldsIn(entry);
  const [type, timeout, condition, message] = ["type", "timeout", "if", "statusmessage"].map((key) => fields.get(key));
  const seconds = timeout && number("a number of seconds, above 0", (value) => value > 0)(timeout);
  const isSet = (key: string): true | undefined => fields.get(key)?.node.value === true || undefined;
  const optional = <Value>(key: string, read: (field: Field) => Value): Value | undefined => {
    const field = fields.get(key);
    return field && read(field);
  };
  const required = (key: string, read = text): string => {
    const value = optional(key, read);
    if (value === undefined) throw invalid(entry, `has no "${key}". Add one.`);
    return value;
  };
  const terms = (usualTimeout = SHORTER_TIMEOUTS[event] ?? DEFAULT_TIMEOUT): HookTerms => ({
    event,
    condition: condition && readCondition(condition, anchor),
    timeout: Math.min(seconds ?? usualTimeout, MAX_TIMEOUT),
    // An empty or odd one must not cost the hook itself.
    message: (typeof message?.node.value === "string" && message.node.value) || undefined,
    once: inSkill ? isSet("once") : undefined,
  });
  const kind = type ? folded(text(type)) : "command";
  if (kind === "command") {
    const [shell, command, args] = [fields.get("shell"), required("command"), fields.get("args")];
    if (shell && folded(text(shell)) !== "bash")
      throw invalid(shell, `is ${text(shell)}, and only bash is known here.`);
    return {
      ...terms(),
      command: args ? [command, ...list(({ node }) => String(node.value))(args)].map(quote).join(" ") : command,
      async: isSet("async") ?? isSet("asyncrewake"),
    };
  }
  if (kind === "prompt" || kind === "agent") {
    if (!PROMPT_EVENTS.includes(event))
      throw invalid(type ?? entry, `is ${kind}, which can decide nothing on ${event}.`);
    const usesTools = kind === "agent" || undefined;
    const [prompt, model] = [required("prompt"), optional("model", text)];
    const continuesOnBlock = usesTools ?? isSet("continueonblock");
    return { ...terms(MODEL_TIMEOUTS[kind]), prompt, model, continuesOnBlock, usesTools };
  }
  if (kind === "http") {
    const [headers, allowedVariables] = [optional("headers", table(text)), optional("allowedenvvars", list(text))];
    return { ...terms(), url: required("url", url), headers, allowedVariables };
  }
  if (kind === "mcptool")
    return { ...terms(), server: required("server"), tool: required("tool"), input: optional("input", readFields) };
  throw invalid(type ?? entry, "must be command, prompt, agent, http or mcp_tool.");
}

/** With `args` there is no shell, so each word is text, apart from the folders that Claude Code fills in. */
const quote = (word: string): string =>
  word === ""
    ? "''"
    : word
        .split(/\$\{(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))\}/)
        .map((piece, at) => (at % 2 === 1 ? `"$${piece}"` : piece && shellWord(piece)))
        .join("");

function readCondition(field: Field, anchor: string): string {
  const rule = attempt(() => translateRule(text(field), "allow", anchor));
  if (rule === undefined) throw invalid(field, "must be one rule for a tool that this agent has, such as Bash(git *).");
  return rule;
}
