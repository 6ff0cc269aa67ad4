/** One state of a file, kept in the snapshot store. */
export interface FileVersion {
  /** A git blob id. */
  blob: string;
  /** As git writes it: 100644, 100755, or 120000 for a link. */
  mode: string;
}

/** A side is null where the file did not exist. */
export interface FileChange {
  /** Relative to the workspace; absolute for a file outside it. */
  path: string;
  before: FileVersion | null;
  after: FileVersion | null;
  /** The user or another session may have made it, so it is undone only by force. */
  unsure?: boolean;
  /** It changed during a long command that did not name it, with the user at hand. Undo treats it as `unsure`. */
  unnamed?: boolean;
  /** Git ignores it. Undo covers it, but it is no part of the work that a reviewer is shown. */
  ignored?: boolean;
  /** A pull, merge or switch brought it from another commit. Undo covers it, but the agent did not write it. */
  checkedOut?: boolean;
}

/** A change to a repository's HEAD, branches, tags, index, stash or objects. A side is null where there was none. */
export interface GitChange {
  /** Its root, relative to the workspace. Empty for the workspace itself. */
  repository: string;
  /** The ids of two states in the snapshot store. */
  before: string | null;
  after: string | null;
}

export interface GitRestored {
  /** What the restore itself changed, so that it can be undone in turn. */
  changes: GitChange[];
  /** For a person: "branch main", "the index". */
  restored: string[];
  skipped: { path: string; reason: string }[];
}

/** Stands in `uncovered` for work that ran without a snapshot, and so may have changed anything. */
export const WHOLE_WORKSPACE = "./";

/** What a person is told of one name in `uncovered`. */
export const describeUncovered = (name: string): string =>
  name === WHOLE_WORKSPACE
    ? "what commands changed: there was no snapshot of it"
    : `${name}: it changed, but is too large or could not be read`;

/** All that something did to the workspace. */
export interface Changes {
  changes?: FileChange[];
  git?: GitChange[];
  /** What it changed that snapshots do not hold. */
  uncovered?: string[];
}

export interface Skipped {
  path: string;
  reason: string;
  /** The system refused, as a full disk does, so another try may work. */
  retry?: boolean;
}

export interface Restored {
  /** What the restore itself changed, so that it can be undone in turn. */
  changes: FileChange[];
  skipped: Skipped[];
}

export interface Undone extends Restored {
  /** What it changed in repositories, and the same in words. */
  git?: GitChange[];
  gitRestored?: string[];
  /** What the undone work changed beyond snapshots. */
  uncovered?: string[];
  /** That work changed git's state too, which was left as it is. */
  gitLeft?: boolean;
  /** It was stopped, and this is what was found afterwards. */
  cutShort?: boolean;
}

export const sameVersion = (a: FileVersion | null, b: FileVersion | null): boolean =>
  a?.blob === b?.blob && a?.mode === b?.mode;

/** Restoring the reverse of a change makes the change. */
export const reverseChange = (files: FileChange[]): FileChange[] =>
  files.map(({ path, before, after }) => ({ path, before: after, after: before }));
