// What the merged files and the message must get past before they reach the user's branch.
import type { Environment } from "../core/environment.ts";
import { firstFew } from "../lib/text/format.ts";
import { type Task, updateTask } from "../state/tasks.ts";
import { type CommitHook, type Hooks, type Proposal, runHooks } from "./merge-hooks.ts";
import { addChecks } from "./merge-message.ts";
import type { Target } from "./merge-target.ts";
import { listSetup, runAll, withChecker } from "./prepare.ts";
import { gitIn } from "./worktree.ts";

export const MAX_NAMED = 10;

export interface Trial extends Proposal, Target {
  hooks?: Hooks;
  /** Whether the user's branch has brought anything. */
  isUpToDate: boolean;
  signal: AbortSignal;
  progress?(text: string): void;
}

export type TrialResult = (Proposal & { checks: string[]; remark?: string }) | { failure: string; hook?: CommitHook };

/** The hooks come before the checks, since they are quicker, and a formatter among them may change the files. */
export function tryMerged(task: Task, environment: Environment, trial: Trial): Promise<TrialResult> {
  const { hooks, branch, head, progress } = trial;
  return withChecker(task, environment, trial.signal, async (session) => {
    const checks = session.checks().map(({ command }) => command);
    const message = `${task.message ?? addChecks(trial.message, checks)}\n`;
    let passed = { merged: trial.merged, message, checks };
    let remark: string | undefined;
    // The other side may have brought new dependencies.
    const needsSetup = (checks.length > 0 || hooks !== undefined) && !trial.isUpToDate;
    const unready = await runAll(session, needsSetup ? listSetup(session) : []);
    if (unready) return { failure: unready };
    if (hooks) {
      progress?.(`Running the git hooks: ${hooks.names.join(", ")}`);
      const verdict = await runHooks(session, task, environment, hooks, { ...passed, branch, head });
      if ("rewritten" in verdict) {
        passed = { merged: verdict.merged, message: verdict.message, checks };
        if (verdict.rewritten.length > 0)
          remark = `The pre-commit hook changed ${firstFew(verdict.rewritten, MAX_NAMED)}.`;
      } else if (verdict.hook)
        return { hook: verdict.hook, failure: `the ${verdict.hook} hook refused:\n${verdict.output}` };
      else remark = `The git hooks could not be started: ${verdict.output}`;
    }
    if (passed.merged !== trial.merged) {
      updateTask(environment.agentHome, task.id, {
        merging: task.merging && { ...task.merging, commit: passed.merged },
      });
      await gitIn(task, environment).run(["reset", "--hard", "--quiet", passed.merged]);
    }
    if (checks.length > 0) progress?.(`Checking the merged tree: ${checks.join(", ")}`);
    const failure = await runAll(session, session.checks());
    return failure ? { failure } : { ...passed, remark };
  });
}
