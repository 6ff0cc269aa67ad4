import fs from "node:fs";
import path from "node:path";
import { agentHome } from "../../config/home.ts";
import { parseRule } from "../../config/settings/rule.ts";
import { UsageError } from "../../core/errors.ts";
import type { Options } from "../../core/options.ts";
import { STRATEGIES } from "../../core/plan.ts";
import { writeAtomic } from "../../lib/files.ts";
import { isInside, realPath } from "../../lib/paths.ts";
import { findProjectPaths, isDirectory, type ProjectPaths } from "../../session/paths.ts";
import { waitingCalls } from "../../state/calls.ts";
import { changedFiles } from "../../state/changes.ts";
import { childFolders, findSession, newSessionDir, readSession, sessionDir } from "../../state/sessions.ts";
import { summarise } from "../../state/summaries.ts";
import { buildExport, MAX_EXPORT_BYTES, readExport, relocate, storeCopy } from "../../state/transfer.ts";
import type { DataFlags } from "./flags.ts";
import { inform, print, printJson } from "./print.ts";
import { describePause } from "./progress.ts";
import { readNamed } from "./stdin.ts";

export function exportSession(id: string, file: string | undefined, flags: DataFlags): number {
  const dir = findSession(agentHome(), id);
  const exported = buildExport(
    readSession(dir).entries,
    Object.fromEntries(childFolders(dir).map((folder) => [folder, readSession(path.join(dir, folder)).entries])),
  );
  if (file === undefined || file === "-") {
    printJson(exported);
    return 0;
  }
  writeAtomic(path.resolve(file), `${JSON.stringify(exported)}\n`, 0o600);
  return print(flags, { id: path.basename(dir), file: path.resolve(file) }, () => `Exported to ${file}.`);
}

export async function importSession(file: string, flags: DataFlags): Promise<number> {
  const bytes = await readNamed(file, MAX_EXPORT_BYTES);
  if (!bytes) throw new UsageError(`There is no file ${file}. Make one with "agent sessions export <id> ${file}".`);
  const { session, children } = readExport(bytes, file === "-" ? "Standard input" : file);
  const { entries, state } = session;
  const [header] = entries;
  const old = state.ledger.options as Options;
  for (const rule of old.deny) parseRule(rule);

  const wanted = sessionDir(agentHome(), header?.type === "session" ? header.id : "");
  const dir = fs.existsSync(wanted) ? newSessionDir(agentHome()) : wanted;
  const id = path.basename(dir);
  // Only what restricts the run carries over. The rest could run code, widen permissions or redirect requests.
  const options: Options = {
    ...samePlace(old, findProjectPaths(flags.cwd)),
    model: old.model,
    mode: "ask",
    allow: [],
    deny: old.deny,
    budget: old.budget,
    schema: old.schema,
    strategy: STRATEGIES.find((name) => name === old.strategy),
  };
  for (const [folder, child] of children)
    storeCopy(path.join(dir, folder), relocate(child.entries, old.workspace, options.workspace), options);
  storeCopy(dir, relocate(entries, old.workspace, options.workspace), options);

  const changed = changedFiles(state.ledger);
  if (dir !== wanted)
    inform(`A session ${path.basename(wanted)} is here already, so this copy is ${id}. Go on with only one of them.`);
  if (changed.length)
    inform(
      `The run had changed ${changed.join(", ")}. An export holds no files, so bring those changes over yourself.`,
    );
  if (old.verify?.length)
    inform(`Its checks were not imported. To keep them, pass --verify again: ${old.verify.join("; ")}`);
  const pending = waitingCalls(readSession(dir).state.conversation.open).map((entry) => entry.pending);
  const next = pending.length ? describePause(id, pending) : `To go on:  agent run --resume ${id}`;
  return print(
    flags,
    { ...summarise(dir), pending },
    () => `Imported session ${id} into ${options.cwd}, in ask mode.\n\n${next}`,
  );
}

/** The folder of this checkout that corresponds to the one the run worked in. */
function samePlace(old: ProjectPaths, { cwd, workspace }: ProjectPaths): ProjectPaths {
  const same = realPath(path.resolve(workspace, path.relative(old.workspace, old.cwd)));
  return { workspace, cwd: isInside(workspace, same) && isDirectory(same) ? same : cwd };
}
