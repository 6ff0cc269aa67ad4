import { isLimit, type Result } from "../../../core/result.ts";
import { describeReceipt } from "./messages.ts";
import type { Transcript } from "./transcript.ts";

/** Gives a function that prints what follows a run's answer: what is left, the receipt and the way on. */
export function createEndingPrinter({ note, show }: Pick<Transcript, "note" | "show">): (result: Result) => void {
  let lastSummary = "";
  return ({ status, reason, summary, receipt }) => {
    // That earlier changes are still unchecked need not be said after every answer.
    if (summary && (status !== "completed" || summary !== lastSummary)) note("accent", summary);
    if (receipt) show((width) => describeReceipt(receipt, width));
    if (isLimit(reason))
      note("accent", `To go on, leave and resume with a higher --max-${reason}. /clear starts afresh.`);
    lastSummary = summary;
  };
}
