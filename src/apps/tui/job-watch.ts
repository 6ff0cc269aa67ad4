import type { BackgroundJob } from "../../core/session.ts";
import { oneLine } from "../../lib/text/strings.ts";
import type { Transcript } from "./transcript/transcript.ts";

export interface JobWatch {
  /** Says, once for each, which jobs have ended by themselves. Call it whenever that or `isIdle` may have changed. */
  follow(): void;
  /** For another session, whose jobs are numbered anew. */
  reset(): void;
}

export interface JobHooks {
  jobs(): BackgroundJob[];
  note: Transcript["note"];
  isIdle(): boolean;
  /** Called at the first idle moment after a job has ended. */
  onEnded(): void;
}

export function watchJobs({ jobs, note, isIdle, onEnded }: JobHooks): JobWatch {
  const reported = new Set<number>();
  let hasEnded = false;
  return {
    follow() {
      for (const { id, command, exit, hidesFailure } of jobs()) {
        if (typeof exit !== "number" || reported.has(id)) continue;
        reported.add(id);
        const how = `exit ${exit}${hidesFailure ? ", though a part of it failed" : ""}`;
        note(
          exit || hidesFailure ? "warning" : "success",
          `Job ${id} ended with ${how}: ${oneLine(command, 60)} · see /jobs`,
        );
        hasEnded = true;
      }
      if (!hasEnded || !isIdle()) return;
      hasEnded = false;
      onEnded();
    },
    reset() {
      reported.clear();
      hasEnded = false;
    },
  };
}
