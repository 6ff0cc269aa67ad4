import fs from "node:fs";
import os from "node:os";
import { findSkill } from "../../context/skills/skills.ts";
import type { Prompt } from "../../core/entries.ts";
import { UsageError } from "../../core/errors.ts";
import type { Part } from "../../core/messages.ts";
import { isSecretFile } from "../../guardrails/secrets/secrets.ts";
import { absolute, realPath } from "../../lib/paths.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import type { McpPrompt } from "../../tools/mcp/host.ts";
import { findMentions } from "../mentions.ts";
import { COMMANDS } from "./commands/all.ts";
import type { Command } from "./commands/command.ts";
import { ALIASES, findAdvice } from "./commands/other-names.ts";
import type { Host } from "./host.ts";
import { attachPrompt, attachResource, findResources, type PromptCommand } from "./mcp.ts";
import { wrap } from "./render/wrap.ts";
import type { Stage } from "./stage.tsx";

/** What the text in the editor asks for. */
export type Intent =
  | { kind: "shell"; command: string }
  | { kind: "command"; command: Command; args: string }
  | { kind: "served"; prompt: McpPrompt; args: string }
  | { kind: "unknown"; name: string }
  | { kind: "prompt" };

export function toIntent(
  text: string,
  commands: Command[],
  skills: { name: string }[],
  prompts: PromptCommand[],
): Intent {
  if (text.startsWith("!") && text.slice(1).trim()) return { kind: "shell", command: text.slice(1).trim() };
  const line = text.trimEnd().replace(/^(exit|quit|:q|:wq)$/, "/exit");
  const [, name, args = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(line) ?? [];
  if (!name) return { kind: "prompt" };
  const command = commands.find((known) => known.name === name);
  if (command) return { kind: "command", command, args };
  // The session itself expands it.
  if (findSkill(skills, name)) return { kind: "prompt" };
  const served = prompts.find((known) => known.name === name);
  if (served) return { kind: "served", prompt: served.prompt, args };
  // Also where a project's command has taken its own name.
  const ours = COMMANDS.find((known) => known.name === ALIASES.get(name));
  if (ours) return { kind: "command", command: ours, args };
  // `/run` is a folder too, but nobody sends its name alone.
  if (!args && findAdvice(name)) return { kind: "unknown", name };
  // `/tmp is full` and `/** a comment */` are no attempts at a command.
  const isAttempt = /^[\w-]+(:[\w-]+)?$/.test(name) && !fs.existsSync(`/${name}`);
  return isAttempt ? { kind: "unknown", name } : { kind: "prompt" };
}

export interface PromptSources {
  host: Pick<Host, "attach" | "mcp" | "reloadSkills">;
  /** The session's own, which after a resume need not be where the program started. */
  cwd: string;
  ask: Stage["ask"];
  /** Unfolds big pastes. */
  expand(text: string): string;
  /** The attachments that a rewind gave back. */
  held(text: string): Part[];
  signal: AbortSignal;
}

/** `typed` still has its big pastes folded, so that an `@` in a pasted log attaches nothing. */
export async function buildPrompt(typed: string, intent: Intent, sources: PromptSources): Promise<Prompt> {
  const { host, cwd, expand, signal } = sources;
  await host.reloadSkills();
  const servers = host
    .mcp()
    .servers()
    .map(({ id }) => id);
  const { files, folders, others } = findMentions(typed, cwd);
  const resources = findResources(others, servers);

  const attachments = await commandParts(intent, sources);
  attachments.push(...sources.held(typed));
  for (const file of [...files, ...folders])
    if (await mayAttach(file.name, sources)) attachments.push(...(await host.attach(file)));
  for (const resource of resources) attachments.push(...(await attachResource(host.mcp(), resource, signal)));

  const text = expand(typed);
  if (intent.kind === "served" || resources.length) return { text, attachments, outside: true };
  return attachments.length ? { text, attachments } : { text };
}

async function commandParts(intent: Intent, { host, expand, signal }: PromptSources): Promise<Part[]> {
  return intent.kind === "served" ? attachPrompt(host.mcp(), intent.prompt, expand(intent.args), signal) : [];
}

/** Completion makes a secret file one slip of a key away, and what has been sent cannot be called back. */
async function mayAttach(name: string, { cwd, ask, signal }: PromptSources): Promise<boolean> {
  const file = absolute(cwd, name, os.homedir());
  if (![file, realPath(file)].some((name) => isSecretFile(name, os.homedir()))) return true;
  const warning = `${escapeControls(name)} may hold secrets. It would go to the model, and be stored with the session.`;
  const attaches = await ask(
    {
      title: "Attach a secret file?",
      tone: "danger",
      body: (width) => wrap(warning, width),
      choices: [
        { hotkey: "y", label: "Attach it", value: true },
        { hotkey: "n", label: "Send without it", value: false },
      ],
      initial: 1,
      guarded: true,
      escape: "edit",
    },
    signal,
  );
  if (attaches === undefined) throw new UsageError("Not sent.");
  return attaches;
}
