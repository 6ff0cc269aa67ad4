import { withoutWindowSuffix } from "../../../core/model.ts";
import type { Choice } from "../dialog/dialog.ts";
import { askForKey, keylessAccount, modelChoice, modelList } from "../setup/models.ts";
import type { Command, CommandContext } from "./command.ts";

const asTyped = (text: string): Choice<string> | undefined =>
  /^[^\s/]+\/\S+$/.test(text) ? { label: text, detail: "as typed", value: text } : undefined;

function pickModel({ ask, host, session }: CommandContext): Promise<string | undefined> {
  const models = host.models();
  const accounts = models.accounts();
  const known = models.known();
  const ready = known.flatMap((listed) => (keylessAccount(accounts, listed.name) ? [] : modelChoice(listed)));
  const keyless = known.flatMap((listed) => (keylessAccount(accounts, listed.name) ? modelChoice(listed, true) : []));
  return ask({
    ...modelList(models, ready, models.unlisted(), keyless),
    title: "Model",
    initial: Math.max(
      0,
      ready.findIndex(({ value }) => value === session.overview().model),
    ),
    field: { hint: "Search, or type provider/id", other: asTyped },
  });
}

/** Claude Code's two choices that are no model open the list. */
const fromClaudeCode = (name: string): string => withoutWindowSuffix(name.replace(/^(default|opusplan)$/i, ""));

export const model: Command = {
  name: "model",
  description: "Choose the model",
  argumentHint: "[provider/id | save]",
  async run(context, args) {
    const { ask, host, session, note } = context;
    if (args === "save") return note("success", `New sessions start with ${await host.saveDefault("model")}.`);
    const chosen = fromClaudeCode(args) || (await pickModel(context));
    if (!chosen) return;
    const account = keylessAccount(host.models().accounts(), chosen);
    if (account && !(await askForKey(ask, host.models(), account))) return;
    await session.setModel(chosen);
    note("success", `Model: ${session.overview().model} · /model save keeps it for new sessions`);
  },
};
