// The agent's settings are read-only in the sandbox, so git cannot change them when it moves to another commit.
// The agent does that for it afterwards, but only to a version that no command of this process could have written.
import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { isInside } from "../../lib/paths.ts";
import { firstFew, shellWord } from "../../lib/text/format.ts";
import { resolved, tryStat } from "./files.ts";
import { type Git, isBlob, splitFields } from "./git.ts";
import { HALF_WAY } from "./hints.ts";
import { ancestors, SETTINGS } from "./policy.ts";
import type { Repository } from "./repositories.ts";

/** By name, the mode and blob that the index has for each settings file. */
type Versions = Map<string, { mode: string; blob: string }>;

const LIST_SETTINGS = ["ls-files", "--stage", "-z", "--", ...SETTINGS];
const STOPPED = /^(fatal: Could not reset index|error: could not (detach HEAD|apply)|Could not apply)/im;
const MAX_COMPARED = 20;

export interface Update {
  file: string;
  /** Undefined for a file that is to go. */
  content?: Buffer;
  isExecutable: boolean;
  /** Git could make it, since there was nothing to protect. */
  isNew: boolean;
}

export interface CheckoutWatcher {
  /** Call it before a command. What it gives says afterwards which settings files git was kept from changing. */
  watchCheckouts(repositories: Repository[]): () => Update[];
  /** The same around a command outside the sandbox. What that fetches counts as having been there from the start. */
  watchFetch(): () => void;
}

export function createCheckoutWatcher(git: Git): CheckoutWatcher {
  const known = new Map<string, { stamp: string; versions?: Versions }>();
  /** By repository, the commits that its refs named before the first command. One that a command makes has none. */
  let tips: Map<string, string> | undefined;
  let commands = 0;
  const lines = (root: string, args: string[], input?: string): string | undefined =>
    git(root, args, input)?.toString().trim();

  function readVersions({ root, gitDir }: Repository): Versions | undefined {
    const index = tryStat(`${gitDir}/index`);
    const stamp = `${index?.ino} ${index?.ctimeMs}`;
    if (known.get(root)?.stamp !== stamp) {
      const rows = splitFields(git(root, LIST_SETTINGS));
      known.set(root, { stamp, versions: rows && parseVersions(rows) });
    }
    return known.get(root)?.versions;
  }

  /** Whether HEAD has this version of a file, from a commit that was there before the first command. */
  function isOld(root: string, name: string, blob: string | undefined): boolean {
    if (lines(root, ["rev-parse", "--quiet", "--verify", `HEAD:${name}`]) !== blob) return false;
    // If no commit ever touched the file, its absence is as old as the history's first commit.
    const source =
      lines(root, ["rev-list", "-1", "HEAD", "--", name]) || lines(root, ["rev-list", "--max-parents=0", "HEAD"]);
    return (
      Boolean(source) && lines(root, ["rev-list", "-1", "--stdin"], `${source}\n${tips?.get(root) ?? ""}\n`) === ""
    );
  }

  function watch(repository: Repository): () => Update[] {
    const { root } = repository;
    const before = readVersions(repository);
    return () => {
      const after = readVersions(repository);
      if (!before || !after || before === after) return [];
      return [...new Set([...before.keys(), ...after.keys()])].flatMap((name): Update[] => {
        const [file, from, to] = [path.join(root, name), before.get(name), after.get(name)];
        const isPlain = [from, to].every((version) => !version || version.mode.startsWith("100"));
        if (from?.blob === to?.blob || !isPlain || resolved(file) !== file) return [];
        // Anything else there is someone's uncommitted work.
        const isUntouched = holds(file, from?.blob) || (!from && holds(file, to?.blob));
        if (!isUntouched || !isOld(root, name, to?.blob)) return [];
        const content = to && git(root, ["cat-file", "blob", to.blob]);
        if (to && !(content && isBlob(content, to.blob))) return [];
        return [{ file, content, isExecutable: to?.mode === "100755", isNew: !from }];
      });
    };
  }

  const listRemoteTips = (root: string): string[] =>
    lines(root, ["rev-parse", "--not", "--remotes"])?.split("\n") ?? [];

  return {
    watchCheckouts(repositories) {
      commands++;
      tips ??= new Map(
        repositories.map(({ root }) => [root, lines(root, ["rev-parse", "--not", "--all", "HEAD"]) ?? ""]),
      );
      const watches = repositories.map(watch);
      // A later look is at a job, and by then a change could as well be the user's.
      return () => watches.splice(0).flatMap((findUpdates) => findUpdates());
    },
    watchFetch() {
      const commandsBefore = commands;
      // A command inside can write a remote's refs too, so only those that appear now count.
      const before = [...(tips?.keys() ?? [])].map((root) => ({ root, old: new Set(listRemoteTips(root)) }));
      return () => {
        for (const { root, old } of commands === commandsBefore ? before : []) {
          const fetched = listRemoteTips(root).filter((tip) => !old.has(tip));
          tips?.set(root, [tips.get(root), ...fetched].filter(Boolean).join("\n"));
        }
      };
    },
  };
}

/** For the protected files that git could not replace, and that the agent has left alone too. */
export function describeStuck(git: Git, root: string, output: string, updates: Update[]): string[] {
  const names = [...output.matchAll(/unable to unlink (?:old )?'([^'\n]+)': (?:Device or resource busy|Read-only)/g)]
    .map(([, name = ""]) => name)
    .filter((name) => !updates.some(({ file }) => file.endsWith(`/${name}`)));
  if (names.length === 0) return [];
  const isAsIn = (commit: string, name: string): boolean => {
    const blob = git(root, ["rev-parse", "--quiet", "--verify", `${commit}:${name}`])
      ?.toString()
      .trim();
    return blob !== undefined && holds(path.join(root, name), blob);
  };
  // Restoring any other content would discard someone's uncommitted work.
  const isStale = (name: string): boolean =>
    !isAsIn("HEAD", name) && [1, 2, 3].some((back) => isAsIn(`HEAD@{${back}}`, name));
  if (STOPPED.test(output) || !names.slice(0, MAX_COMPARED).every(isStale))
    return [
      `${HALF_WAY}, since it cannot change ${names[0]} in the sandbox. Other files may have changed already, so look at git status and git stash list before you go on, and discard none of the user's work. This command needs sandbox: false.`,
    ];
  const mend = `git restore -- ${[...new Set(names)].slice(0, MAX_COMPARED).map(shellWord).join(" ")}`;
  return [
    `Git cannot change protected files in the sandbox, so they keep their old content and show as modified. Do not commit that. Bring them in line with \`${mend}\`, which asks the user.`,
  ];
}

/** Git in the sandbox takes a hidden file for unchanged, and so would let the model believe that all is committed. */
export function describeHiddenEdits(git: Git, root: string, command: string, hidden: string[]): string[] {
  if (hidden.length === 0 || !/\bgit (status|add|commit|diff|stash|rebase|merge)\b/.test(command)) return [];
  const names = hidden.filter((file) => isInside(root, file)).slice(0, MAX_COMPARED);
  const edited = names.length > 0 ? listEdited(git, root, () => true, names) : [];
  if (edited.length === 0) return [];
  return [
    `${firstFew(edited, 3)} has uncommitted changes, which git in the sandbox neither shows nor records. If the user wants them committed or stashed, that needs sandbox: false, or their rule read(${edited[0]}).`,
  ];
}

/** The tracked files among `wanted` that differ from the index. Not by `git status`, which could run the repository's filters. */
export function listEdited(git: Git, root: string, wanted: (name: string) => boolean, among: string[] = []): string[] {
  const versions = parseVersions(splitFields(git(root, ["ls-files", "--stage", "-z", "--", ...among])) ?? []);
  return [...versions].flatMap(([name, { mode, blob }]) =>
    mode.startsWith("100") && wanted(name) && !holds(path.join(root, name), blob) ? name : [],
  );
}

/** A file in conflict has rows at later stages, and is left out of the index's own. */
function parseVersions(rows: string[]): Versions {
  const matches = rows.map((row) => /^(\d+) (\w+) 0\t(.*)$/s.exec(row)).filter((match) => match !== null);
  return new Map(matches.map(([, mode = "", blob = "", name = ""]) => [name, { mode, blob }]));
}

function holds(file: string, blob: string | undefined): boolean {
  const stat = tryStat(file);
  if (!stat || !blob) return !stat && !blob;
  return stat.isFile() && attempt(() => isBlob(fs.readFileSync(file), blob)) === true;
}

/** Removes a file, and the folders that this leaves empty, as git does. */
export function removeFile(file: string): void {
  fs.rmSync(file, { force: true });
  for (const folder of ancestors(file)) if (!attempt(() => fs.rmdirSync(folder) ?? true)) return;
}

/** Gives what to tell the model. */
export function applyUpdate({ file, content, isExecutable }: Update): string {
  try {
    if (resolved(file) !== file) throw new Error("It has become a link.");
    if (content) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      // In place, so that the mount which protects it from a running job stays.
      fs.writeFileSync(file, content, { mode: isExecutable ? 0o777 : 0o666 });
    } else removeFile(file);
    return `Git cannot change ${file} in the sandbox, so the agent has now brought it in line with the new commit. Changed settings need the user's trust again.`;
  } catch {
    return `${file} could not be brought in line with the new commit. Tell the user.`;
  }
}
