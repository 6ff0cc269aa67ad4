import { UsageError } from "../../../core/errors.ts";
import type { Command } from "./command.ts";
import { mayRestartJobs } from "./jobs.ts";

export const addDir: Command = {
  name: "add-dir",
  description: "Let another folder count as workspace",
  argumentHint: "<folder>",
  waits: true,
  async run(context, name) {
    const { host, reopen, note } = context;
    if (!name) throw new UsageError("Name the folder, as in /add-dir ../shared.");
    if (!(await mayRestartJobs(context))) return;
    const { folder, open } = await host.withFolder(name.replace(/^(["'])(.*)\1$/, "$2"));
    await reopen(open);
    await host.restartJobs();
    note("success", `${folder} counts as workspace in this session.`);
  },
};
