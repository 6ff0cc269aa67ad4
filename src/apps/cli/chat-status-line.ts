// Runs the `statusLine` command of Claude Code's settings, with the input that it expects.
import { spawn } from "node:child_process";
import { version } from "../../../package.json";
import type { Usage } from "../../core/model.ts";
import type { Event } from "../../core/session.ts";
import { withoutProviderKeys } from "../../guardrails/secrets/secrets.ts";
import { attempt } from "../../lib/files.ts";
import { oneLine } from "../../lib/text/strings.ts";
import { toClaudeUsage } from "../../runtime/hooks/protocol.ts";
import type { OpenSession } from "../../session/open-session.ts";
import { keyVariables } from "../../session/provider.ts";
import { diffStat, readDiff } from "../tui/render/diff.ts";

const TIMEOUT_MS = 10_000;
const MAX_CHARACTERS = 10_000;

interface Totals {
  added: number;
  removed: number;
  requestMs: number;
  lastUsage?: Usage;
}

const counted = new WeakMap<OpenSession, Totals>();

/** The history is read once. From then on the totals follow the session's events. */
function countTotals(session: OpenSession): Totals {
  const known = counted.get(session);
  if (known) return known;
  const totals: Totals = { added: 0, removed: 0, requestMs: 0 };
  function count(event: Event): void {
    if (event.type === "reply") {
      totals.requestMs += event.ms;
      totals.lastUsage = event.usage;
    } else if (event.type === "outcome" && event.diff) {
      const { added, removed } = diffStat(readDiff(event.diff));
      totals.added += added;
      totals.removed += removed;
    }
  }
  session.history().forEach(count);
  session.subscribe(count);
  counted.set(session, totals);
  return totals;
}

function describeSession(session: OpenSession, transcript: string): object {
  const { added, removed, requestMs, lastUsage } = countTotals(session);
  const { model, effort, cwd, workspace, context, cost, elapsedMs, usage } = session.overview();
  const id = model.slice(model.indexOf("/") + 1);
  const [, initial, family, release = ""] = /claude-([a-z])([a-z]+)-(\d+(?:-\d\b)?)/.exec(id) ?? [];
  const used = Math.min(100, Math.round((100 * context.used) / context.window));
  return {
    version,
    cwd,
    session_id: session.id,
    transcript_path: transcript,
    model: { id, display_name: initial ? `${initial.toUpperCase()}${family} ${release.replace("-", ".")}` : id },
    workspace: { current_dir: cwd, project_dir: workspace, added_dirs: session.options().addedDirs ?? [] },
    output_style: { name: session.settings.outputStyle ?? "default" },
    effort: effort && { level: effort },
    cost: {
      total_cost_usd: cost ?? 0,
      total_duration_ms: Math.round(elapsedMs),
      total_api_duration_ms: Math.round(requestMs),
      total_lines_added: added,
      total_lines_removed: removed,
    },
    context_window: {
      total_input_tokens: context.used,
      total_output_tokens: usage.output,
      context_window_size: context.window,
      used_percentage: used,
      remaining_percentage: 100 - used,
      current_usage: lastUsage ? toClaudeUsage(lastUsage) : null,
    },
    exceeds_200k_tokens: context.used > 200_000,
  };
}

/** Gives what it prints, or else why it printed nothing. */
export async function runStatusLine(session: OpenSession, signal: AbortSignal): Promise<string> {
  const transcript = await session.updateTranscript();
  signal.throwIfAborted();
  const { settings } = session;
  const { cwd, workspace } = session.options();
  const env = {
    ...withoutProviderKeys({ ...settings.environment.variables, ...settings.env }, keyVariables(settings)),
    CLAUDE_PROJECT_DIR: workspace,
    COLUMNS: String(process.stdout.columns),
    LINES: String(process.stdout.rows),
  };
  // In a group of its own, so that it cannot write to the terminal and all of it can be ended.
  const child = spawn("bash", ["--norc", "-c", settings.statusLine?.command ?? ""], { cwd, env, detached: true });
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const)
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      if (printed[stream].length < MAX_CHARACTERS) printed[stream] += text;
    });
  child.stdin.on("error", () => {}).end(`${JSON.stringify(describeSession(session, transcript))}\n`);

  return new Promise((resolve) => {
    const timer = setTimeout(stop, TIMEOUT_MS);
    function finish(problem?: string): void {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      const failure = problem ? `Your statusLine command failed: ${oneLine(problem, 200)}` : "";
      resolve(session.redact(printed.stdout.trim() ? printed.stdout : failure).slice(0, MAX_CHARACTERS));
    }
    function stop(): void {
      attempt(() => child.pid && process.kill(-child.pid, "SIGKILL"));
      finish(`it took more than ${TIMEOUT_MS / 1000} s`);
    }
    signal.addEventListener("abort", stop);
    child.on("error", ({ message }) => finish(message));
    child.on("close", (exit) => finish(exit === 0 ? undefined : session.redact(printed.stderr) || `exit ${exit}`));
  });
}
