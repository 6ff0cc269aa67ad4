// Finds out what a command changed, and whether it was this session that changed it.

import fs from "node:fs";
import path from "node:path";
import { type Changes, type FileChange, sameVersion, WHOLE_WORKSPACE } from "../../core/changes.ts";
import { isInside, realPath, shownPath } from "../../lib/paths.ts";
import { attributeChange, type Intent, type Span } from "../../state/activity.ts";
import { changedFiles } from "../../state/changes.ts";
import { type Journal, journalFile } from "../../state/journal.ts";
import type { Shell } from "../../workspace/commands/shell-types.ts";
import { MAX_EDITABLE_BYTES } from "../../workspace/files/files.ts";
import type { Agent, Run, Workspace } from "../agent.ts";

const MAX_KEPT_FILES = 20;
const MAX_MENTIONS = 200;
const WORD = /[\w./@+-]{1,200}/g;
const MKDIR = /\bmkdir\s[^;&|>\n]*/g;
const CHECKS_OUT = /\b(git|gh pr) (pull|switch|checkout|merge|rebase)\b/;
const LOCKFILE = /[.-]lock(\.json|\.yaml)?$|\/go\.sum$/;
const MANIFEST = /\/(package\.json|Cargo\.toml|pyproject\.toml|go\.mod|Gemfile|composer\.json)$/;
const FORMATS = /\b(format|fmt|gofmt|rustfmt|prettier|black|fix)\b|--write\b/;
const BUILT = /(^|\/)dist\//;
const COMMITS = /\b(commit|cherry-pick|revert|am)\b/;

export type TrackedChanges = Changes & { changes: FileChange[] };

/** `written` and `read` are the real paths that the gate saw it use. */
export function toIntent(command: string, cwd: string, written: string[] = [], read: string[] = []): Intent {
  const words = [...new Set(command.match(WORD))].slice(0, MAX_MENTIONS);
  const resolveAll = (text: string): string[] => (text.match(WORD) ?? []).map((word) => path.resolve(cwd, word));
  const made = resolveAll(command.match(MKDIR)?.join(" ") ?? "");
  const rest = new Set(made.length > 0 ? resolveAll(command.replace(MKDIR, "")) : []);
  const onlyMade = new Set(made.filter((folder) => !rest.has(folder)));
  return {
    // `git restore .` and `mkdir -p src` say nothing about any one file.
    writes: written.filter((file) => file !== cwd && !onlyMade.has(file)),
    mentions: words.map((word) => path.resolve(cwd, word)).filter((file) => !read.includes(file)),
    usesGit: words.includes("git"),
    checksOut: CHECKS_OUT.test(command),
    commits: COMMITS.test(command),
  };
}

/** What this session has changed since a snapshot, during `mine`. Throws a `StorageError` if that cannot be told. */
export async function changesSince(
  { journal, workspace }: Pick<Agent, "journal" | "workspace">,
  snapshot: string | undefined,
  mine: Intent & Pick<Span, "since">,
): Promise<TrackedChanges> {
  const now = snapshot && (await workspace.snapshots.take());
  if (!snapshot || !now) return { changes: [], ...(!mine.only && { uncovered: [WHOLE_WORKSPACE] }) };
  if (now === snapshot) return { changes: [] };
  const files = await workspace.snapshots.changes(snapshot, now);
  const git = await workspace.snapshots.gitChanges(snapshot, now);
  const commitsSince = mine.commits ? mine.since : undefined;
  const seen =
    mine.checksOut && files.length > 0 ? await workspace.snapshots.markCheckedOut(files, git, commitsSince) : files;
  const uncovered = await workspace.snapshots.uncovered(snapshot, now);
  const others = workspace.activity.others(mine.since);
  const changes = seen.flatMap((change) => {
    const file = path.resolve(journal.options.workspace, change.path);
    const author = attributeChange(change, file, mine, others);
    // What a command names is part of its work, even where git ignores it.
    const named = mine.writes.includes(file) ? { ...change, ignored: undefined } : change;
    return author === "theirs" ? [] : [author === "unsure" ? { ...named, unsure: true } : named];
  });
  const isOthersGit = !mine.usesGit && others.some(({ usesGit }) => usesGit);
  return { changes, ...(git.length > 0 && !isOthersGit && { git }), ...(uncovered.length > 0 && { uncovered }) };
}

/** In less time than this, a person is unlikely to have saved a file. */
const LONG_MS = 3000;

/** The files that the agent has changed since the last prompt, if this command may well reformat them. */
export function listReformatted({ ledger }: Journal["state"], command: string): string[] {
  return FORMATS.test(command) ? changedFiles(ledger, ledger.lastPrompt?.seq) : [];
}

/** Marks what a user who is at hand may have saved meanwhile. A test, a build or an edit's hook seldom writes source. */
export function markUsersEdits(
  changes: FileChange[],
  workspace: string,
  { writes, mentions = [], since }: Span,
  writesLittle: boolean,
  reformatted: string[],
): FileChange[] {
  if (!writesLittle && Date.now() - since < LONG_MS) return changes;
  const hasLocked = changes.some((change) => LOCKFILE.test(`/${change.path}`));
  return changes.map((change) => {
    const file = path.resolve(workspace, change.path);
    const isNamed = mentions.includes(file) || writes.some((name) => isInside(name, file));
    const isInstalls = LOCKFILE.test(file) || (hasLocked && MANIFEST.test(file));
    const isToolsWork = isInstalls || BUILT.test(change.path) || reformatted.includes(change.path);
    if (isNamed || change.ignored || change.checkedOut || isToolsWork) return change;
    return { ...change, ...(writesLittle ? { unsure: true } : { unnamed: true }) };
  });
}

/** As `changesSince`, found later. A file that was touched after `until`, when the work had ended, may hold the user's own. */
export async function lateChanges(
  agent: Pick<Agent, "journal" | "workspace">,
  snapshot: string | undefined,
  since: number,
  until = 0,
): Promise<TrackedChanges> {
  const found = await changesSince(agent, snapshot, { writes: [], since });
  const changes = found.changes.map((change) => {
    // Bringing back a deleted file overwrites nothing, so there is no harm in being wrong about one.
    const file = path.resolve(agent.journal.options.workspace, change.path);
    const touched = fs.lstatSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0;
    return Math.floor(touched) > until ? { ...change, unsure: true } : change;
  });
  return { ...found, changes };
}

/** Runs work that is no call of the model's, such as a check. The caller must record what comes back. */
export async function trackChanges<Value>(
  agent: Pick<Agent, "journal" | "workspace">,
  intent: Intent,
  work: () => Promise<Value>,
): Promise<[Value, TrackedChanges]> {
  const { journal } = agent;
  const span = agent.workspace.activity.begin(intent);
  let found: TrackedChanges | undefined;
  try {
    const snapshot = await agent.workspace.snapshots.take();
    if (snapshot) journal.timeAnyCrash();
    if (snapshot) journal.append({ type: "tracking", snapshot });
    const value = await work();
    found = await changesSince(agent, snapshot, span);
    return [value, found];
  } finally {
    agent.workspace.activity.end(span, found?.changes);
  }
}

/** Putting a stale one back would only stop git again. */
const GIT_LOCK = /\/\.git\/.*\.lock$/;

/** Files that a command names and snapshots leave out, such as large ones, are kept one by one. */
export async function keepUncovered(
  { journal, workspace }: Pick<Agent, "journal" | "workspace">,
  files: string[],
): Promise<() => Promise<FileChange[]>> {
  const kept: Omit<FileChange, "after">[] = [];
  const version = async (file: string): Promise<FileChange["before"]> =>
    isKeepable(file) ? workspace.snapshots.keep(file, fs.readFileSync(file)) : null;
  // Putting the journal back would drop the record of all that came after, the undo included.
  const ownJournal = realPath(journalFile(journal.dir));
  const wanted = files.filter((each) => each !== ownJournal && !GIT_LOCK.test(each) && isKeepable(each));
  for (const file of wanted.slice(0, MAX_KEPT_FILES)) {
    if (!(await workspace.snapshots.records(file)))
      kept.push({ path: shownPath(journal.options.workspace, file), before: await version(file) });
  }
  return async () => {
    const changes: FileChange[] = [];
    for (const { path: name, before } of kept) {
      const [file, now] = [path.resolve(journal.options.workspace, name), await workspace.snapshots.current(name)];
      if (!sameVersion(before, now)) changes.push({ path: name, before, after: (await version(file)) ?? now });
    }
    return changes;
  };
}

function isKeepable(file: string): boolean {
  try {
    const stats = fs.lstatSync(file);
    fs.accessSync(file, fs.constants.R_OK);
    return stats.isFile() && stats.size <= MAX_EDITABLE_BYTES;
  } catch {
    return false;
  }
}

/** By shell, the snapshot since which only a background job can have changed files. */
const watches = new WeakMap<Shell, { snapshot: string | undefined; since: number }>();

/** Call it after a step that may have changed files. */
export async function watchJobs(workspace: Workspace): Promise<void> {
  if (workspace.shell.hasJobs())
    watches.set(workspace.shell, {
      since: Date.now(),
      snapshot: await workspace.snapshots.take().catch(() => undefined),
    });
}

/** For a command that ran through others' turns: its own snapshot is older than their watch, and covers the same changes. */
export const dropWatch = (workspace: Workspace): boolean => watches.delete(workspace.shell);

/** Records what jobs have changed since `watchJobs`. A person who is present may have edited files meanwhile too. */
export async function collectFromJobs(
  agent: Pick<Agent, "journal" | "workspace">,
  { approver }: Pick<Run, "approver">,
): Promise<void> {
  const watch = watches.get(agent.workspace.shell);
  if (!watch) return;
  const found = await changesSince(agent, watch.snapshot, { writes: [], since: watch.since });
  // Another agent has recorded them in the meantime.
  if (watches.get(agent.workspace.shell) !== watch) return;
  dropWatch(agent.workspace);
  const changes = found.changes.map((change) => (approver ? { ...change, unsure: true } : change));
  if (changes.length > 0) agent.journal.append({ type: "background", changes, git: approver ? undefined : found.git });
}
