import path from "node:path";
import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../../../core/errors.ts";
import { plural } from "../../../lib/text/format.ts";
import { formatStat, readDiff, renderFiles } from "../render/diff.ts";
import type { FileDiff } from "../render/patch.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Command, CommandContext } from "./command.ts";

/** More would push the conversation out of the terminal's scrollback. */
const MAX_PRINTED_ROWS = 200;

const titleOf = (files: FileDiff[]): string =>
  files.length > 1 ? plural(files.length, "file") : (files[0]?.name ?? "");

export const describeDiff = (files: FileDiff[], width: number): string[] => [
  ...wrap(`${style.bold(titleOf(files))} ${formatStat(files)}`, width),
  "",
  ...renderFiles(files, width),
];

/** Lists the files, and shows the chosen one a page at a time. */
async function browse(ask: CommandContext["ask"], files: FileDiff[]): Promise<void> {
  const view = (file: FileDiff): Promise<unknown> =>
    ask({ title: file.name, body: (width) => renderFiles([file], width), escape: files.length > 1 ? "back" : "close" });
  if (files.length === 1 && files[0]) return void (await view(files[0]));
  for (let file: FileDiff | undefined; ; await view(file)) {
    file = await ask<FileDiff>({
      title: titleOf(files),
      choices: files.map((each) => ({
        label: each.name,
        detail: stripVTControlCharacters(formatStat([each])),
        value: each,
      })),
      field: { hint: "Search" },
      initial: file ? files.indexOf(file) : 0,
      enter: "show",
      escape: "close",
    });
    if (!file) return;
  }
}

export const diff: Command = {
  name: "diff",
  description: "Show all that the agent has changed, its last turn's changes, or what is uncommitted",
  argumentHint: "[last | uncommitted] [path]",
  async run({ host, session, note, show, ask }, args) {
    const [, scope = "", named = ""] = /^(?:(last|uncommitted)(?:\s+|$))?@?(.*)$/s.exec(args) ?? [];
    const all = readDiff(
      scope === "uncommitted"
        ? host.redact(await host.diffUncommitted())
        : await session.diff(scope === "last" ? "last" : "written"),
    );
    const wanted = path.normalize(named);
    const files = wanted === "." ? all : all.filter(({ name }) => name.includes(wanted));
    if (named && files.length === 0)
      throw new UsageError(`No changed file has "${named}" in its path. Use /diff ${diff.argumentHint}.`);
    if (files.length === 0)
      note("accent", scope === "uncommitted" ? "Nothing is uncommitted." : "The agent has changed nothing.");
    else if (files.flatMap(({ rows }) => rows).length > MAX_PRINTED_ROWS) return browse(ask, files);
    else show((width) => describeDiff(files, width));
    if (!args && host.branch())
      note(
        "accent",
        "That covers the whole session, less what git pulled in. See also /diff last and /diff uncommitted.",
      );
  },
};
