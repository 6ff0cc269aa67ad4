import path from "node:path";
import { UsageError } from "../../../core/errors.ts";
import { formatCost } from "../../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import type { Scope } from "../../../tasks/review/change.ts";
import type { Finding, Severity } from "../../../tasks/review/findings.ts";
import { waitFor } from "../dialog/wait.ts";
import { indent } from "../lines.ts";
import { type Paint, style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Command } from "./command.ts";

const PAINTS: Record<Severity, Paint> = { high: style.danger, medium: style.warning, low: style.dim };

function parseScope(args: string): Scope {
  if (/^(--)?uncommitted$/.test(args)) return {};
  if (/^(--)?staged$/.test(args)) return { staged: true };
  const base = args.replace(/^--base\s+/, "");
  if (/^-|\s/.test(base))
    throw new UsageError("After /review, give uncommitted, staged, a branch to compare with, or a PR's number.");
  return base ? { base, uncommitted: true } : {};
}

const describe = ({ path, line, severity, title, detail }: Finding, width: number): string[] => [
  ...wrap(`${escapeControls(path)}:${line} ${PAINTS[severity](severity)} ${style.bold(escapeControls(title))}`, width),
  ...indent(wrap(escapeControls(detail), width - 2)),
];

export const review: Command = {
  name: "review",
  description: "Review the work that is not pushed yet, or against a branch",
  argumentHint: "[uncommitted | staged | branch | number]",
  waits: true,
  async run({ ask, host, session, note, show, setDraft, sendPrompt }, args) {
    const [, pull, focus] = /^(#?\d{1,6}|https:\/\/\S+\/pull\/\d+\S*)(?:\s+(.*))?$/s.exec(args) ?? [];
    // Its change is not in this checkout, so the model fetches it, through the gate.
    if (pull)
      return sendPrompt(
        `Review pull request ${pull}. Read it with gh, and report only real defects. ${focus ?? ""}`.trim(),
      );
    const scope = parseScope(args);
    const tasks = await host.tasks();
    let doing = "Reading the change";
    const result = await waitFor(
      ask,
      { title: "Reviewing", body: (width) => wrap(style.dim(escapeControls(doing)), width) },
      (signal) =>
        tasks.review({
          ...scope,
          signal,
          onBase: args
            ? undefined
            : (base, hasUncommitted) =>
                note(
                  "accent",
                  `This reviews the commits since ${base}${hasUncommitted ? ", and what is uncommitted" : ""}.`,
                ),
          onEvent(event) {
            if (event.type === "decision") doing = oneLine(`${event.tool} ${event.target}`, 200);
            else if (event.type === "fault") doing = oneLine(event.message, 200);
          },
        }),
    );
    if (!result || result.status === "interrupted") return note("warning", "Interrupted");
    const { cwd, workspace } = session.overview();
    const findings = result.findings.map((each) => ({
      ...each,
      path: path.relative(cwd, path.join(workspace, each.path)),
    }));
    for (const finding of findings) show((width) => describe(finding, width));
    const cost = result.cost_usd ? ` It cost ${formatCost(result.cost_usd)}.` : "";
    note(result.status === "completed" ? "success" : "warning", result.summary + cost);
    if (!findings.length) return;
    const listed = findings.map(({ path, line, title, detail }) => `- ${path}:${line} ${title}. ${detail}`);
    const mends = await ask({
      title: "Have the agent mend these?",
      choices: [
        { hotkey: "y", label: "Put them in a draft", value: true },
        { hotkey: "n", label: "No", detail: "the model hears of them with your next prompt", value: false },
      ],
      guarded: true,
    });
    // The review had a context of its own, so this session's model has not seen them.
    if (!mends) return host.reportReview(listed);
    setDraft({ text: ["A review found these. Check each, and mend those that hold:", ...listed].join("\n") });
  },
};
