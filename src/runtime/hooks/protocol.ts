// What a hook that was written for Claude Code is given, and what its answer means.
import type { ClaudeEvent } from "../../config/importers/claude-hooks.ts";
import type { Call } from "../../core/messages.ts";
import type { Usage } from "../../core/model.ts";
import type { Mode } from "../../core/permissions.ts";
import type { Effect } from "../../core/tool.ts";
import { isObject, jsonFields } from "../../lib/json.ts";
import { decodeDocument } from "../../lib/text/decode.ts";

export const CLAUDE_MODES: Record<Mode, string> = {
  plan: "plan",
  ask: "default",
  edit: "acceptEdits",
  auto: "auto",
  full: "bypassPermissions",
};

/** The topic of the notice that holds a Stop hook's refusal. */
export const STOP_TOPIC = "stop-hook";

export const toClaudeUsage = ({ input, output, cache_read, cache_write }: Usage): Record<string, number> => ({
  input_tokens: input,
  output_tokens: output,
  cache_creation_input_tokens: cache_write,
  cache_read_input_tokens: cache_read,
});

/** A call as Claude Code would have made it. */
export interface ClaudeCall {
  /** Its name there, then the others that a matcher may know it by. */
  names: [string, ...string[]];
  input: Record<string, unknown>;
}

const SAME_INPUT = new Map([
  ["grep", "Grep"],
  ["glob", "Glob"],
  ["web_fetch", "WebFetch"],
  ["web_search", "WebSearch"],
]);

/** A patch is a call for each of its files, so that a hook which guards or formats edits cannot be passed that way. */
export function toClaudeCalls(name: string, input: Call["input"], effect: Effect): ClaudeCall[] {
  if (effect.kind === "writes") {
    return effect.files.map(({ path: file_path, before, after }) => {
      const text = after ? decodeDocument(after) : "";
      return before
        ? {
            names: ["Edit", "MultiEdit", "Write"],
            input: { file_path, old_string: decodeDocument(before), new_string: text },
          }
        : { names: ["Write", "Edit"], input: { file_path, content: text } };
    });
  }
  const { path, ...rest } = input;
  const located = { file_path: "path" in effect ? effect.path : path, ...rest };
  switch (name) {
    case "read":
      return [{ names: ["Read"], input: located }];
    case "write":
      return [{ names: ["Write"], input: located }];
    case "edit": {
      const edits = Array.isArray(input.edits) ? input.edits.filter(isObject) : [input];
      const joined = (key: string): string => edits.map((edit) => edit[key]).join("\n");
      const texts = { old_string: joined("old_string"), new_string: joined("new_string") };
      return [{ names: ["Edit", "MultiEdit"], input: { ...located, ...texts } }];
    }
    case "bash": {
      const { command, timeout, background } = input;
      const timeoutMs = typeof timeout === "number" ? timeout * 1000 : undefined;
      return [{ names: ["Bash"], input: { command, timeout: timeoutMs, run_in_background: background ?? undefined } }];
    }
    case "delegate":
      return [{ names: ["Agent", "Task"], input: { prompt: input.task, subagent_type: input.agent ?? "explore" } }];
    case "skill":
      return [{ names: ["Skill"], input: { skill: input.name } }];
    case "plan": {
      const todos = (Array.isArray(input.steps) ? input.steps.filter(isObject) : []).map(({ title, status }) => ({
        content: title,
        activeForm: title,
        status: status === "done" ? "completed" : status === "active" ? "in_progress" : "pending",
      }));
      return [{ names: ["TodoWrite"], input: { todos } }];
    }
    case "ask_user":
      return [{ names: ["AskUserQuestion"], input: { questions: [input] } }];
    default:
      // What is typed into a running shell is a command too.
      if (effect.kind === "input") return [{ names: ["Bash"], input: { command: effect.text } }];
      return [{ names: [SAME_INPUT.get(name) ?? name], input }];
  }
}

export interface HookExit {
  exit: number | null;
  stdout: string;
  stderr: string;
}

export interface HookAnswer {
  /** It refuses the call, the prompt or the stop, or finds fault with a result, for this reason. */
  block?: string;
  permission?: "allow" | "ask";
  /** For the person who is asked. */
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** It ends the run, for this reason. */
  stop?: string;
  /** The arguments that it wants in place of the call's. */
  updatedInput?: Record<string, unknown>;
  /** It broke, which blocks nothing. */
  failed?: boolean;
}

export const NO_REASON = "It gave no reason.";
const text = (value: unknown): string | undefined => (typeof value === "string" && value.trim()) || undefined;
const fields = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});

/** Exit 2 always blocks. With any other code, a JSON object on standard output decides. */
export function readHookAnswer(event: ClaudeEvent, { exit, stdout, stderr }: HookExit): HookAnswer {
  if (exit === null) return { failed: true };
  const json = jsonFields(stdout);
  const isJson = Object.keys(json).length > 0 || stdout.trim() === "{}";
  const specific = fields(json.hookSpecificOutput);
  const request = fields(specific.decision);
  // `approve` and `block` at the top are the older form, which many hooks still use.
  const word = text(specific.permissionDecision ?? request.behavior ?? json.decision)?.toLowerCase();
  const reason = text(specific.permissionDecisionReason) ?? text(request.message) ?? text(json.reason);
  const denies = word === "deny" || word === "block";
  const updatedInput = specific.updatedInput ?? request.updatedInput;
  const printed = !isJson && exit === 0 && ["UserPromptSubmit", "SessionStart"].includes(event);
  return {
    block: denies || exit === 2 ? ((denies ? reason : undefined) ?? text(stderr) ?? NO_REASON) : undefined,
    permission:
      word === "ask" || word === "defer" ? "ask" : word === "allow" || word === "approve" ? "allow" : undefined,
    reason,
    context: printed ? text(stdout) : text(specific.additionalContext),
    message: text(json.systemMessage),
    stop:
      json.continue === false || request.interrupt === true
        ? (text(json.stopReason) ?? reason ?? NO_REASON)
        : undefined,
    updatedInput: isObject(updatedInput) ? updatedInput : undefined,
    failed: exit !== 0 && exit !== 2 && !isJson,
  };
}

/** Of several answers, a refusal beats a question, which beats an approval. */
export function combineAnswers(answers: HookAnswer[]): HookAnswer {
  const joined = (key: "block" | "context" | "stop"): string | undefined =>
    text([...new Set(answers.flatMap((answer) => answer[key] ?? []))].join("\n"));
  const deciding = ["ask", "allow"].map((word) => answers.find(({ permission }) => permission === word)).find(Boolean);
  return {
    block: joined("block"),
    context: joined("context"),
    stop: joined("stop"),
    permission: deciding?.permission,
    reason: deciding?.reason,
  };
}
