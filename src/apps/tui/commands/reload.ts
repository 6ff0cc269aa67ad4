import { askForTrust } from "../setup/welcome.ts";
import type { Command } from "./command.ts";
import { mayRestartJobs } from "./jobs.ts";

export const reload: Command = {
  name: "reload",
  description: "Read the settings again, and keep the conversation",
  waits: true,
  async run(context) {
    const { host, reopen, ask, note } = context;
    if (!(await mayRestartJobs(context))) return;
    const { trust, open } = await host.withNewSettings();
    if (trust) await askForTrust(ask, trust);
    await reopen(open);
    await host.restartJobs();
    note("success", "The settings were read again.");
  },
};
