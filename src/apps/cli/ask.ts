import fs from "node:fs";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import tty from "node:tty";
import {
  type Answer,
  type ApprovalHandler,
  needsConfirmation,
  type Pending,
  readTypedAnswer,
} from "../../core/permissions.ts";
import { escapeControls } from "../../lib/text/strings.ts";
import { describePending } from "./progress.ts";

const TERMINAL = "/dev/tty";
/** Keys that come this soon after a prompt were typed before anyone could read it. */
const TYPE_AHEAD_MS = 150;

/** Asks on the controlling terminal, which is there even when standard input is a pipe. */
export function terminalApprover(): ApprovalHandler | undefined {
  if (!tty.isatty(0) && !tty.isatty(2)) return undefined;
  try {
    fs.closeSync(fs.openSync(TERMINAL, "r+"));
  } catch {
    return undefined;
  }
  return (pending, signal) =>
    withTerminal(signal, (terminal) => {
      terminal.output.write(`\n${escapeControls(describePending(pending))}\n`);
      return converse(pending, terminal);
    });
}

/** Asks a question that one of `keys` answers. */
export function askForKey(question: string, keys: string): Promise<string> {
  return withTerminal(new AbortController().signal, async (terminal) => {
    terminal.output.write(question);
    const key = await readKey(terminal, keys);
    terminal.output.write(`${key}\n`);
    return key;
  });
}

async function withTerminal<Value>(signal: AbortSignal, ask: (terminal: Terminal) => Promise<Value>): Promise<Value> {
  const input = new tty.ReadStream(fs.openSync(TERMINAL, "r"));
  const output = new tty.WriteStream(fs.openSync(TERMINAL, "w"));
  try {
    input.setRawMode(true).resume();
    await sleep(TYPE_AHEAD_MS, undefined, { signal });
    return await ask({ input, output, signal });
  } finally {
    input.setRawMode(false).destroy();
    output.end();
  }
}

interface Terminal {
  input: tty.ReadStream;
  output: tty.WriteStream;
  signal: AbortSignal;
}

async function converse(pending: Pending, terminal: Terminal): Promise<Answer> {
  const { question, rules: offered, format } = pending;
  if (question) {
    const wanted = question.multiple ? "answers, as in 1 3" : "answer";
    const text = await readLine(terminal, `Your ${wanted}, or nothing to decline: `);
    return text ? { kind: "reply", text: readTypedAnswer(question, text) } : { kind: "refuse" };
  }
  if (needsConfirmation(pending)) {
    const confirmed = (await readLine(terminal, 'Type "yes" to allow it: ')).toLowerCase() === "yes";
    return confirmed ? { kind: "allow", scope: "once" } : { kind: "refuse" };
  }
  // A host is always allowed for the session.
  const rules = format === "host" ? [] : offered;
  const lasting = rules.length ? `, s: allow ${escapeControls(rules.join(" and "))} for this session` : "";
  terminal.output.write(`Allow ${format === "host" ? "this host" : "it"}? y: yes, n: no${lasting} `);
  const key = await readKey(terminal, rules.length ? "yns" : "yn");
  terminal.output.write(`${key}\n`);
  return key === "n" ? { kind: "refuse" } : { kind: "allow", scope: key === "s" ? "session" : "once" };
}

/** Raw mode turns Ctrl+C into a key, so it is turned back into the signal. */
const interrupt = (): void => void process.kill(process.pid, "SIGINT");

function readKey({ input, signal }: Terminal, keys: string): Promise<string> {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    input.on("data", (chunk: Buffer) => {
      const typed = chunk
        .toString()
        .trim()
        .toLowerCase()
        .replace(/^(y)es$|^(n)o$/, "$1$2");
      if (/[\x03\x04]/.test(typed)) interrupt();
      else if (typed.length === 1 && keys.includes(typed)) resolve(typed);
    });
  });
}

async function readLine({ input, output, signal }: Terminal, prompt: string): Promise<string> {
  const editor = readline.promises.createInterface({ input, output }).on("SIGINT", interrupt).on("close", interrupt);
  try {
    return (await editor.question(prompt, { signal })).trim();
  } finally {
    editor.off("close", interrupt).close();
  }
}
