import type { Entry } from "../../core/entries.ts";
import { extractCalls, extractText, unwrapCall } from "../../core/messages.ts";
import type { Pending } from "../../core/permissions.ts";
import { isLimit, type Result } from "../../core/result.ts";
import type { Event } from "../../core/session.ts";
import { unmarkUntrusted } from "../../guardrails/untrusted.ts";
import { formatCost, formatDuration, plural } from "../../lib/text/format.ts";
import { bothEnds, oneLine } from "../../lib/text/strings.ts";
import { checklist } from "../../planning/plan.ts";
import { describeServer, describeTrial } from "../../runtime/receipt.ts";
import { indent, inform } from "./print.ts";

const SLOW_MS = 1000;
const CHECK_BYTES = 1000;
/** These get a line when they start, too. */
const SLOW_TOOLS = ["bash", "delegate", "milestone", "candidates"];

/** Gives a function that turns events into lines, remembering what it needs of earlier ones. */
export function eventDescriber(): (event: Event) => string | undefined {
  const calls = new Map<string, { name: string; target: string }>();
  const label = (id: string): string => {
    const { name, target } = calls.get(id) ?? { name: "call", target: "" };
    return `${name} ${oneLine(target, 120)}`.trim();
  };
  return (event) => {
    switch (event.type) {
      case "reply": {
        const made = extractCalls(event.blocks);
        calls.clear();
        for (const { id, name } of made.map(unwrapCall)) calls.set(id, { name, target: "" });
        return made.length ? extractText(event.blocks).trim() : undefined;
      }
      case "notice":
        return event.recalled?.map(({ text }) => `From memory: ${oneLine(text, 120)}`).join("\n");
      case "progress":
        return event.nested ? `  ${event.text.trimEnd()}` : undefined;
      case "plan":
        return event.by === "model"
          ? indent([event.reason && `Revised: ${event.reason}`, checklist(event.steps)].filter(Boolean).join("\n"))
          : undefined;
      case "task":
      case "inner":
        calls.set(event.call.id, { name: event.call.name, target: "" });
        return undefined;
      case "compaction":
        return `Compacted the context at ${event.tokens.toLocaleString("en")} tokens: ${event.cut ? "old steps summarised" : "old results cleared"}.`;
      case "decision":
        Object.assign(calls.get(event.call) ?? {}, { target: event.target });
        return undefined;
      case "start":
        return SLOW_TOOLS.includes(calls.get(event.call)?.name ?? "") ? `▸ ${label(event.call)}` : undefined;
      case "outcome": {
        const time = event.ms && event.ms >= SLOW_MS ? formatDuration(event.ms) : "";
        const detail = [oneLine(event.summary ?? (event.isError ? unmarkUntrusted(event.text) : ""), 160), time]
          .filter(Boolean)
          .join(", ");
        return `${event.isError ? "✗" : "✓"} ${label(event.call)}${detail && ` (${detail})`}${event.report ? `\n${indent(event.report)}` : ""}`;
      }
      case "fault":
        return (
          event.retry &&
          `${event.message} Trying again in ${formatDuration(event.retry.waitMs)} (${event.retry.of === undefined ? `try ${event.retry.attempt}` : `${event.retry.attempt} of ${event.retry.of}`}).`
        );
      case "hook":
        return event.running ? `▸ ${event.event} hook ${oneLine(event.command, 120)}` : undefined;
      case "checking":
        return `▸ check ${event.command}`;
      case "check": {
        if (event.passed) return `✓ check ${event.command}`;
        // A mistyped check would otherwise fail again and again with no cause in sight.
        const output = bothEnds(event.output.trim(), CHECK_BYTES);
        return `✗ check ${event.command}${output && `\n${indent(output)}`}`;
      }
      case "trial":
        return describeTrial(event);
      case "blocked":
        return `✗ ${label(event.call)} (needs ${event.hosts.join(", ")})`;
      case "server":
        return describeServer(event);
      case "verdict":
        if (event.goal === "met") return "✓ A second model finds the goal met.";
        return event.problem && "The answer was not accepted.";
      case "warning":
        return `Warning: ${event.text}`;
      default:
        return undefined;
    }
  };
}

/** Prints progress on stderr. `history` names the calls that a resumed run finds already made. */
export function progressReporter(history: readonly Entry[]): (event: Event) => void {
  const describe = eventDescriber();
  for (const entry of history.slice(history.findLastIndex(({ type }) => type === "reply"))) describe(entry);
  return (event) => {
    const line = describe(event);
    if (line) inform(line);
  };
}

export function describePending({ tool, target, risk, why, preview, format, question }: Pending): string {
  if (question)
    return [`Question: ${question.text}`, ...question.options.map((option, at) => `  ${at + 1}. ${option}`)].join("\n");
  return `${tool}${format === "diff" ? ` ${target}` : ""} [${risk}] ${why}\n${indent(preview)}`;
}

/** A script that goes on expects what it got the first time. */
const outputFlag = (output: string): string => (output === "text" ? "" : ` --output ${output}`);

/** The calls that wait, and the exact commands that answer them. */
export function describePause(session: string, pending: Pending[], output = "text"): string {
  const format = outputFlag(output);
  const named = pending.flatMap(({ id, question }) => (question ? [] : [` --call ${id}`])).join("");
  const calls = named && named + format;
  const commands = [
    pending.some(({ question }) => question) && `To answer:  agent run --resume ${session}${format} "<answer>"`,
    calls && `To allow:   agent approve ${session}${calls}`,
    pending.some(({ format }) => format === "plan") &&
      `To edit:    save the plan above in a file, then: agent approve ${session}${calls} --plan <file>`,
    calls && `To refuse:  agent deny ${session}${calls} "<reason>"`,
  ];
  return [...pending.map(describePending), commands.filter(Boolean).join("\n")].join("\n\n");
}

/** How the run ended, and the way on from there. */
export function closingWords(result: Result, output: string): string {
  const { session, status, reason, steps, cost_usd, changed_files } = result;
  const facts = [
    status,
    plural(steps, "step"),
    changed_files.length > 0 && `${plural(changed_files.length, "file")} changed`,
    cost_usd !== null && formatCost(cost_usd),
    `session ${session}`,
  ];
  const raise = isLimit(reason) ? ` --max-${reason} <more>` : "";
  const next =
    status === "paused"
      ? `\n${describePause(session, result.pending, output)}\n`
      : status !== "completed" && `To go on:  agent run --resume ${session}${raise}${outputFlag(output)}`;
  const jobs = (result.jobs ?? []).map(
    ({ command, pid, log }) => `Left running: ${oneLine(command, 100)} (process group ${pid}, output in ${log})`,
  );
  return [
    result.error && `Error: ${result.error}`,
    result.summary,
    result.receipt,
    ...jobs,
    next,
    facts.filter(Boolean).join(" · "),
  ]
    .filter(Boolean)
    .join("\n");
}
