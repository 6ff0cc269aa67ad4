// `git commit && git push` needs the sandbox for one command and the user's login for the other. Such a line runs a
// command at a time. Each passes the gate after the one before it has run, as if the model had sent them apart.

import path from "node:path";
import { parse, type SyntaxNode } from "unbash";
import type { Decision } from "../../core/entries.ts";
import { ToolError } from "../../core/errors.ts";
import type { Outcome } from "../../core/outcome.ts";
import type { Action } from "../../core/tool.ts";
import { plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { OpenCall } from "../../state/calls.ts";
import type { Agent } from "../agent.ts";
import { callInput, type Ready } from "./prepare.ts";

export interface Step {
  /** What joins it to the one before. */
  after: "&&" | "||" | ";";
  command: string;
  /** Where a `cd` before it has led, from the line's own folder. */
  folder?: string;
}

/** Bash's own commands that leave something in the shell for the next one, or end it. */
const KEEPS_STATE =
  /^(\.|:|alias|builtin|cd|command|declare|enable|eval|exec|exit|export|getopts|hash|let|local|mapfile|popd|printf|pushd|read|readarray|readonly|return|set|shift|shopt|source|trap|typeset|ulimit|umask|unalias|unset)$/;
const SHARES_STATE = /\$([?_$[]|\{|\(\(|PIPESTATUS)/;
const CHANGES_FOLDER = /^cd +([\w./][\w./@-]*)$/;
const MAX_STEPS = 12;

/** Undefined for a line that would not mean the same in separate shells. */
export function splitSteps(line: string): Step[] | undefined {
  const script = parse(line);
  if (script.errors?.length || SHARES_STATE.test(line)) return undefined;
  const nodes = script.commands.flatMap(({ command }): readonly SyntaxNode[] =>
    command.type === "AndOr" ? command.commands : [command],
  );
  const steps: Step[] = [];
  let end = 0;
  let folder: string | undefined;
  for (const node of nodes) {
    // Anything else between two commands, such as `&` or a here-document, belongs to one of them.
    const gap = /^\s*(&&|\|\||;)?\s*$/.exec(line.slice(end, node.pos).replaceAll("\\\n", ""));
    const command = line.slice(node.pos, node.end);
    // Only with `&&` throughout has a `cd` worked wherever a later command runs.
    const [, target] = (script.commands.length === 1 && !line.includes("||") && CHANGES_FOLDER.exec(command)) || [];
    if (!gap || !(target || standsAlone(node)) || parse(command).errors?.length) return undefined;
    if (target) folder = path.isAbsolute(target) ? target : path.join(folder ?? ".", target);
    else steps.push({ after: (gap[1] ?? ";") as Step["after"], command, folder });
    end = node.end;
  }
  return /^[\s;]*$/.test(line.slice(end)) && steps.length > 1 && steps.length <= MAX_STEPS ? steps : undefined;
}

function standsAlone(node: SyntaxNode): boolean {
  if (node.type === "Pipeline") return node.commands.every(standsAlone);
  const name = node.type === "Command" ? (node.name?.text ?? "") : "";
  return /^[\w./-]+$/.test(name) && !KEEPS_STATE.test(name);
}

/** A `bash` call as one that does nothing but make a call for each step. Undefined if it cannot be split. */
export function prepareSteps(
  { tools }: Pick<Agent, "tools">,
  open: OpenCall,
  { action: { effect }, remarks }: Ready,
): Ready | undefined {
  const input = callInput(tools, open.call);
  if (effect.kind !== "command" || input.background || input.tty) return undefined;
  const steps = splitSteps(effect.command);
  if (!steps) return undefined;
  const decision: Decision = {
    verdict: "run",
    by: "mode",
    risk: "read",
    why: "Each of its commands is judged by itself.",
  };
  return {
    action: toAction(open, input, effect, steps),
    judgement: { decision, suggestions: [], sandboxed: false, paths: [], written: [], opens: [] },
    remarks,
  };
}

function toAction(
  { call, inner }: OpenCall,
  input: object,
  line: { command: string; cwd?: string },
  steps: Step[],
): Action {
  return {
    effect: { kind: "none" },
    target: line.command,
    repeatable: true,
    timeoutMs: null,
    hasSteps: true,
    async run(context): Promise<Outcome> {
      const texts: string[] = [];
      let [count, exit]: [number, number | null] = [0, 0];
      for (const { after, command, folder } of steps) {
        const named = oneLine(command, 80);
        // One that was refused, or has not ended, has no status to go by.
        if (exit === null || (after === "&&" && exit !== 0) || (after === "||" && exit === 0)) {
          texts.push(`[Not run: ${named}]`);
          continue;
        }
        const place = folder && { cwd: path.resolve(line.cwd ?? ".", folder) };
        await context.call(call.name, { ...input, command, ...place }).catch((error: unknown) => {
          if (!(error instanceof ToolError)) throw error;
        });
        const outcome = [...inner.values()][count++]?.outcome;
        exit = outcome?.command?.exit ?? null;
        texts.push(`$ ${named}\n${outcome?.text ?? ""}`);
      }
      return { text: texts.join("\n"), summary: `as ${plural(count, "command")}`, isError: exit !== 0 };
    },
  };
}
