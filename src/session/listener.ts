import { errorMessage } from "../core/errors.ts";

/** A listener only watches, so its failure must not become the run's. Its first one is reported. */
export function guardListener<Seen>(
  listener: (event: Seen) => unknown,
  warn: (text: string) => void,
): (event: Seen) => void {
  let hasFailed = false;
  function report(error: unknown): void {
    if (hasFailed) return;
    hasFailed = true;
    warn(`A listener for the session's events failed, and the run goes on: ${errorMessage(error)}`);
  }
  return (event) => {
    try {
      const returned = listener(event);
      if (returned instanceof Promise) returned.catch(report);
    } catch (error) {
      report(error);
    }
  };
}
