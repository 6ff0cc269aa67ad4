// Hooks and status lines read `transcript_path` to see what was said and edited, and understand only Claude Code's form.
import fs from "node:fs";
import path from "node:path";
import type { Entry } from "../../core/entries.ts";
import type { Block, Call } from "../../core/messages.ts";
import { attempt } from "../../lib/files.ts";
import type { Journal } from "../../state/journal.ts";
import { STOP_TOPIC, toClaudeCalls, toClaudeUsage } from "./protocol.ts";

interface Progress {
  /** The last entry that the file has. */
  seq: number;
  /** The lists of the plan calls that have no result yet. */
  todos: Map<string, unknown>;
}

const written = new WeakMap<Journal, Progress>();

/** Brings the file up to date with the journal, and gives its path. A hook still runs if it cannot be written. */
export function updateTranscript(journal: Journal): string {
  const file = path.join(journal.dir, "transcript.jsonl");
  const before = written.get(journal);
  // After a write that failed half way, the next one starts afresh.
  written.delete(journal);
  attempt(() => {
    const goesOn = before && journal.state.ledger.rewound.every(({ to }) => to <= before.seq);
    const todos = goesOn ? before.todos : new Map<string, unknown>();
    const { cwd } = journal.options;
    const lines = journal.entries(goesOn ? before.seq + 1 : 1).flatMap((entry) => {
      const fields = toFields(entry, cwd, todos);
      const stamp = { uuid: `${journal.id}-${entry.seq}`, timestamp: new Date(entry.at).toISOString() };
      return fields
        ? `${JSON.stringify({ ...fields, ...stamp, sessionId: journal.id, cwd, isSidechain: false })}\n`
        : [];
    });
    fs.writeFileSync(file, lines.join(""), { flag: goesOn ? "a" : "w", mode: 0o600 });
    written.set(journal, { seq: journal.state.seq, todos });
  });
  return file;
}

const fromUser = (content: unknown): object => ({ type: "user", message: { role: "user", content } });

function toFields(entry: Entry, cwd: string, todos: Progress["todos"]): object | undefined {
  switch (entry.type) {
    case "prompt":
      return fromUser(entry.text);
    case "notice":
      // A Stop hook looks for its own words, so as not to say them twice.
      return entry.topic === STOP_TOPIC ? { ...fromUser(entry.text), isMeta: true } : undefined;
    case "reply": {
      const { seq, model, blocks, usage } = entry;
      const message = {
        id: entry.requestId ?? `reply-${seq}-${entry.at}`,
        role: "assistant",
        model: model.slice(model.indexOf("/") + 1),
        content: blocks.flatMap((block) => toContent(block, cwd, todos)),
        usage: toClaudeUsage(usage),
      };
      return { type: "assistant", message };
    }
    case "outcome": {
      const { call, text, isError = false } = entry;
      const newTodos = isError ? undefined : todos.get(call);
      todos.delete(call);
      const result = { type: "tool_result", tool_use_id: call, content: text, is_error: isError };
      return { ...fromUser([result]), toolUseResult: { newTodos } };
    }
    default:
      return undefined;
  }
}

function toContent(block: Block, cwd: string, todos: Progress["todos"]): object[] {
  if (block.type === "text") return [{ type: "text", text: block.text }];
  if (block.type !== "call") return [];
  return toClaudeCalls(block.name, withWholePath(block.input, cwd), { kind: "none" }).map(
    ({ names: [name], input }) => {
      if (name === "TodoWrite") todos.set(block.id, input.todos);
      return { type: "tool_use", id: block.id, name, input };
    },
  );
}

const withWholePath = (input: Call["input"], cwd: string): Call["input"] =>
  typeof input.path === "string" ? { ...input, path: path.resolve(cwd, input.path) } : input;
