import { readGoal } from "../../../runtime/goal.ts";
import type { Command } from "./command.ts";

export const goal: Command = {
  name: "goal",
  description: "Keep working until a condition holds",
  argumentHint: "[condition | clear]",
  run({ session, note, sendPrompt, whenIdle, interrupt }, args) {
    const [current, wanted] = [session.overview().goal, readGoal(`/goal ${args}`)];
    if (wanted) return sendPrompt(`/goal ${wanted}`);
    if (!current) return note("accent", "There is no goal. Set one with /goal <condition>, such as: npm test passes.");
    if (wanted === undefined) return note("accent", `The goal, until it is met or /goal clear: ${current}`);
    // The goal is what keeps the run going, so waiting for its end could take for ever.
    interrupt();
    whenIdle("/goal clear", async () => {
      session.clearGoal();
      note("success", "The goal was cleared.");
    });
  },
};
