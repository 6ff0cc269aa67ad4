import type { Rule } from "../config/settings/rule.ts";
import type { Decision } from "../core/entries.ts";
import { type Mode, RISKS, type Risk } from "../core/permissions.ts";
import type { Action, Effect } from "../core/tool.ts";
import { findConcerns, networkConcern } from "./concerns.ts";
import { type Concern, LEAVES, type Policy } from "./policy.ts";
import { isBroad, matchesHost, rulesFor, ruleText } from "./rules.ts";

export interface Judgement {
  decision: Decision;
  /** The narrow rules that would spare the question. */
  suggestions: string[];
  /** Whether a command runs inside the sandbox. */
  sandboxed: boolean;
  /** It did not ask to leave the sandbox, but cannot work there, and whoever is asked is told so. */
  mustLeave?: boolean;
  /** The real paths that the call is known to use. */
  paths: string[];
  /** Those of them that a command changes. */
  written: string[];
  /** The rules that open hosts to a command: for the session if a person allows it, or else while it runs. */
  opens: string[];
  /** For one that asks: why, without what only a person who is asked needs to know. */
  reason?: string;
  /** For the model, should it be refused: what it can do instead. */
  instead?: string;
  /** It cannot run as written. That is the model's slip, and no permission is missing. */
  invalid?: boolean;
  /** It is `invalid` only until its commands are sent apart. */
  toSplit?: boolean;
  /** A rule may apply, so no hook can answer the question. */
  needsPerson?: boolean;
  /** A command that only reads and installs packages. */
  installsOnly?: boolean;
  /** A command that only reads, tests, builds and lints. */
  checksOnly?: boolean;
  /** For a command's environment. */
  variables?: Record<string, string>;
}

const RUNS_OUTSIDE = "It will run outside the sandbox.";

const READ_PLAINLY = "If it was only to read, use grep, glob or a command that names its files. Else go on without it";

export const riskAbove = (a: Risk, b: Risk): boolean => RISKS.indexOf(a) > RISKS.indexOf(b);

/** Decides whether a call runs, asks or is refused. It changes nothing. */
export async function judge(
  tool: string,
  action: Pick<Action, "effect" | "target">,
  given: Policy,
): Promise<Judgement> {
  const { effect } = action;
  // A rule for every command was not written with plan mode in mind.
  const isNarrow = (rule: Rule): boolean => !(isBroad(rule) && rulesFor([rule], "bash", "unsandboxed").length > 0);
  const policy = given.mode === "plan" ? { ...given, allow: given.allow.filter(isNarrow) } : given;
  if (effect.kind !== "command" && effect.kind !== "input")
    return decide(tool, effect, findConcerns(tool, effect, action.target, policy), false, policy);
  const { judgeCommand, inputConcerns } = await import("./command.ts");
  if (effect.kind === "input")
    return decide(tool, effect, inputConcerns(effect.text, effect.sandboxed, policy), effect.sandboxed, policy);
  const { concerns, sandboxed, obstacle, separable, ...rest } = await judgeCommand(effect, policy);
  const judgement = { ...decide(tool, effect, concerns, sandboxed, policy), ...rest };
  if (!obstacle || judgement.decision.verdict === "refuse") return judgement;
  const outside = await judge(tool, { ...action, effect: { ...effect, leaveSandbox: true } }, policy);
  const placed = choosePlace(judgement, outside, obstacle, policy);
  if (!separable || !policy.inTerminal || placed.decision.verdict !== "ask") return placed;
  // Sent apart, each command would run unasked.
  if (judgement.decision.verdict === "run") return askToSplit(judgement, separable.programs);
  if (!separable.runsOther) return placed;
  const restRuns = concerns.every((each) => each.needsHost || each.allowedBy || modeRuns(policy.mode, effect, each));
  // Whoever allows the push for good does not mean to let the build before it out of the sandbox for good.
  return restRuns ? askToSplit(judgement, separable.programs) : { ...placed, suggestions: judgement.suggestions };
}

/** Or the user would be asked to take a build or a test out of the sandbox, for the sake of the push after it. */
function askToSplit(judgement: Judgement, programs: string[]): Judgement {
  const named = programs.map((program) => `\`${program}\``).join(" and ");
  const why = `Only its ${named} must leave the sandbox, so send that apart from the rest. Where one depends on the other, wait for its result.`;
  return { ...judgement, decision: { ...judgement.decision, verdict: "refuse", why }, invalid: true, toSplit: true };
}

/** In the sandbox the command would fail, and be sent again with `sandbox: false`. So it is judged as that at once. */
function choosePlace(inside: Judgement, outside: Judgement, obstacle: string, { inTerminal }: Policy): Judgement {
  const { decision, suggestions } = outside;
  if (decision.verdict === "run") return inside.decision.verdict === "run" ? outside : inside;
  // A script that ran on must not come to pause.
  if (decision.verdict === "refuse" || !inTerminal) return inside;
  // It asks to leave already, but only these rules would let it next time.
  if (!inside.sandboxed) return { ...inside, suggestions };
  const reason = `It ${obstacle}.`;
  const others = decision.why.replace(`It ${LEAVES}.`, "").trim();
  const why = [others, reason, RUNS_OUTSIDE].filter(Boolean).join(" ");
  return { ...outside, decision: { ...decision, why }, reason, mustLeave: true };
}

/** Whether a fetch may follow a redirect to this address without anyone being asked. */
export function mayFetch(url: string, policy: Policy): boolean {
  const effect: Effect = { kind: "network", url };
  if (rulesFor(policy.ask ?? [], "web_fetch").some((rule) => matchesHost(rule, new URL(url)))) return false;
  return (
    decide("web_fetch", effect, [networkConcern("web_fetch", url, policy)], false, policy).decision.verdict === "run"
  );
}

function modeRuns(mode: Mode, effect: Effect, { risk, unseen }: Concern): boolean {
  if (unseen || effect.kind === "plan") return false;
  if (risk === "read" || mode === "full") return true;
  return (
    risk === "reversible" &&
    (mode === "auto" || (mode === "edit" && ["write", "writes", "patch", "memory"].includes(effect.kind)))
  );
}

const showsNoChange = ({ kind }: Effect, concerns: Concern[]): boolean =>
  ["read", "network", "mcp", "command"].includes(kind) &&
  concerns.every(({ risk, writes, changes }) => risk !== "critical" && !writes && !changes);

function decide(tool: string, effect: Effect, all: Concern[], sandboxed: boolean, policy: Policy): Judgement {
  const concerns = all.toSorted((a, b) => RISKS.indexOf(b.risk) - RISKS.indexOf(a.risk));
  const { risk = "read", why = "does nothing" } = concerns[0] ?? {};
  const paths = concerns.flatMap((concern) => concern.path ?? []);
  const written = concerns.flatMap(({ path, writes }) => (path && writes ? [path] : []));
  const opens = texts(concerns.map((concern) => concern.opens));
  const settled = (decision: Omit<Decision, "risk">): Judgement => ({
    decision: { ...decision, risk },
    suggestions: [],
    sandboxed,
    paths,
    written,
    opens,
  });

  const denied = concerns.find((concern) => concern.deniedBy)?.deniedBy;
  if (denied)
    return settled({
      verdict: "refuse",
      by: "rule",
      rules: [ruleText(denied)],
      why: `The rule ${ruleText(denied)} denies it.`,
    });
  const onlyReads = policy.mode === "plan" ? "plan mode only reads" : policy.onlyReads;
  const isAskable = policy.mode === "plan" && !policy.onlyReads && showsNoChange(effect, concerns);
  if (onlyReads && risk !== "read" && !(isAskable && policy.askInPlanMode)) {
    const hint = effect.kind === "mcp" ? ` With "trustHints": true in its entry, a server's read-only tools run.` : "";
    const refusal = { verdict: "refuse", by: "mode", why: `It ${why}, and ${onlyReads}.${hint}` } as const;
    const mayOnlyRead = effect.kind === "command" && showsNoChange(effect, concerns);
    if (!isAskable || policy.askInPlanMode === undefined)
      return { ...settled(refusal), instead: mayOnlyRead ? READ_PLAINLY : undefined };
    const instead = "Go on without it. If the plan depends on it, stop and say so, and the user can allow it";
    return { ...settled({ ...refusal, askable: true }), instead };
  }
  if (effect.kind === "question") return settled({ verdict: "ask", by: "mode", why: "The model has a question." });

  const beyondMode = concerns.filter((concern) => !modeRuns(policy.mode, effect, concern));
  const open = beyondMode.filter((concern) => !concern.allowedBy);
  if (beyondMode.length === 0) return settled({ verdict: "run", by: "mode", why: `It ${why}.` });
  if (open.length === 0)
    return settled({
      verdict: "run",
      by: "rule",
      rules: texts(beyondMode.map((concern) => concern.allowedBy)),
      why: `It ${why}.`,
    });

  const invalid = open.find((concern) => concern.invalid);
  if (invalid)
    return { ...settled({ verdict: "refuse", by: "mode", why: `It ${invalid.why}. Correct it.` }), invalid: true };

  // Approving what cannot work in the sandbox would only earn a second question, so this one asks for both.
  const leaves = sandboxed && open.some((concern) => concern.needsHost);
  const overridden = policy.tainted && risk !== "critical" && ["command", "network", "mcp"].includes(effect.kind);
  const broad = overridden ? rulesFor(policy.allow, tool).find(isBroad) : undefined;
  const reasons = [
    ...[
      ...new Set(open.filter((concern) => concern.risk === open[0]?.risk).map((concern) => `It ${concern.why}.`)),
    ].slice(0, 3),
    open.some((concern) => concern.unseen) && "A deny rule may apply to what cannot be seen.",
    open.find((concern) => concern.note && !concern.opens)?.note,
    broad &&
      `Content from outside is in the context, so the broad rule ${ruleText(broad)} no longer covers what could send data out.`,
  ];
  const reason = reasons.filter(Boolean).join(" ");
  const consequence = leaves ? RUNS_OUTSIDE : open.find((concern) => concern.opens)?.note;
  const isGrantable = (concern: Concern): boolean => concern.risk !== "critical" || concern.routine === true;
  const grantable = concerns.every(isGrantable) && open.every((concern) => concern.suggestion);
  return {
    decision: { verdict: "ask", by: "mode", risk, why: consequence ? `${reason} ${consequence}` : reason },
    reason,
    needsPerson: open.some((concern) => concern.unseen) || undefined,
    suggestions: grantable ? texts(open.map((concern) => concern.suggestion)) : [],
    sandboxed: sandboxed && !leaves,
    mustLeave: leaves,
    paths,
    written,
    opens: leaves ? [] : opens,
    instead: open.find((concern) => concern.instead)?.instead,
  };
}

const texts = (rules: (Rule | undefined)[]): string[] => [
  ...new Set(rules.flatMap((rule) => (rule ? [ruleText(rule)] : []))),
];
