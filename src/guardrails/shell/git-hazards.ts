import { allKnown, byName, type Invocation } from "./effects.ts";
import { has, type Parsed, parseFlags } from "./flags.ts";
import { NETWORK, reaches } from "./hazards.ts";
import { remoteHost } from "./network.ts";
import { locate, tryStat } from "./place.ts";
import type { Hazard, WorkingFolders } from "./types.ts";

const DISCARDS: Hazard = {
  risk: "high",
  why: "discards uncommitted work",
  instead: "Put back single files with git restore, or set work aside with git stash",
};
const OVERWRITES: Hazard = { risk: "high", why: DISCARDS.why, destroys: "named" };
const ABANDONS: Hazard = { ...OVERWRITES, destroys: "any" };
const DROPS: Hazard = { risk: "high", why: "can drop commits that nothing else keeps" };
const PUSHES: Hazard = { ...NETWORK, why: "pushes to a remote", instead: "Leave the commits for the user to push" };
const FORCES: Hazard = { ...NETWORK, risk: "critical", why: "can overwrite or delete history on a remote" };
const LEASES: Hazard = { ...FORCES, why: "can overwrite history on a remote", routine: true };
const CONFIGURES: Hazard = {
  risk: "critical",
  why: "changes git's configuration",
  needs: "host",
  instead: "Give a setting to the one command that needs it, as in git -c user.name=… commit",
};
const REWIRES: Hazard = { risk: "critical", why: "rewrites git's own records" };
const CREDENTIALS: Hazard = { risk: "critical", why: "handles stored credentials", needs: "host" };

/** With none of `flags`, `verbs` and `when`, a row always applies. */
interface Row {
  hazard: Hazard;
  flags?: string;
  /** Matches the first operand. */
  verbs?: RegExp;
  when?: (parsed: Parsed, place: WorkingFolders) => boolean;
  /** Flags that make it harmless. */
  unless?: string;
}

/** The flags with values, which must not be mistaken for operands. */
const VALUES = byName<string>({
  "checkout switch": "-bBcC= --orphan= --create= --force-create=",
  restore: "-s= --source=",
  clean: "-e= --exclude=",
  "stash tag": "-m= --message=",
  config: "-f= --file= --type= --default=",
  push: "-uqvn -o= --set-upstream --tags --all --dry-run --quiet --verbose --no-verify --push-option=",
  "clone fetch pull ls-remote": "-qv -bo= --quiet --depth= --branch= --single-branch --filter= --tags --heads --bare",
});

const CONFIG_READS = "-l --get --get-all --get-regexp --list";

/** The first row that applies is the one reported. */
const ROWS = byName<Row[]>({
  reset: [{ hazard: DISCARDS, flags: "--hard --merge" }],
  checkout: [
    { hazard: DISCARDS, flags: "-fp --force --patch --pathspec-from-file" },
    { hazard: DROPS, flags: "-B" },
    { hazard: OVERWRITES, flags: "--ours --theirs", when: namesFiles },
  ],
  switch: [
    { hazard: DISCARDS, flags: "-f --force --discard-changes" },
    { hazard: DROPS, flags: "-C --force-create" },
  ],
  restore: [
    { hazard: OVERWRITES, flags: "-W --worktree" },
    { hazard: OVERWRITES, unless: "-S --staged" },
  ],
  clean: [{ hazard: { ...ABANDONS, why: "deletes untracked files" }, unless: "-n --dry-run" }],
  stash: [{ hazard: { risk: "high", why: "discards stashed work" }, verbs: /^(drop|clear)$/ }],
  "rm mv": [{ hazard: OVERWRITES, flags: "-f --force", unless: "--cached" }],
  "checkout-index worktree": [{ hazard: DISCARDS, flags: "-f --force", unless: "--cached" }],
  "read-tree": [{ hazard: DISCARDS, flags: "-u --reset" }],
  "merge rebase cherry-pick revert am": [{ hazard: ABANDONS, flags: "--abort --skip" }],
  branch: [{ hazard: DROPS, flags: "-DMCf --force" }],
  tag: [{ hazard: DROPS, flags: "-df --delete --force" }],
  reflog: [{ hazard: DROPS, verbs: /^(expire|delete|drop)$/ }],
  gc: [{ hazard: DROPS, flags: "--prune" }],
  prune: [{ hazard: DROPS }],
  "update-ref replace filter-branch filter-repo": [{ hazard: REWIRES }],
  "symbolic-ref": [{ hazard: REWIRES, flags: "-d --delete", when: ({ operands }) => operands.length > 1 }],
  config: [
    {
      hazard: CONFIGURES,
      flags: "-e --edit --unset --unset-all --add --replace-all --remove-section --rename-section",
      verbs: /^edit$/,
      when: (parsed) => parsed.operands.length > 1 && parsed.operands[0]?.value !== "get" && !has(parsed, CONFIG_READS),
    },
  ],
  remote: [
    { hazard: CONFIGURES, verbs: /^(add|remove|rm|rename|set-url|set-branches)$/ },
    { hazard: NETWORK, verbs: /^(update|prune|show|set-head)$/ },
  ],
  submodule: [
    { hazard: DISCARDS, flags: "-f --force" },
    { hazard: NETWORK, verbs: /^(add|update)$/ },
  ],
  maintenance: [{ hazard: CONFIGURES, verbs: /^(start|stop|register|unregister)$/ }],
  "credential credential-store credential-cache": [{ hazard: CREDENTIALS }],
  "push send-pack": [
    {
      hazard: FORCES,
      flags: "-fd --force --delete --mirror --prune",
      when: ({ operands }) => operands.some(({ value }) => /^(\+|:.)/.test(value)),
    },
    { hazard: LEASES, flags: "--force-with-lease --force-if-includes" },
    { hazard: PUSHES },
  ],
  "clone fetch pull ls-remote fetch-pack send-email": [{ hazard: NETWORK }],
  archive: [{ hazard: NETWORK, flags: "--remote" }],
  lfs: [{ hazard: NETWORK, verbs: /^(fetch|pull|push|clone)$/ }],
});

/** A computed operand of these is usually a commit, and their hazardous flags cannot be combined with one. */
const TAKES_COMMITS = /^(merge|rebase|cherry-pick|revert|am|archive)$/;

export function gitHazards({ name, args, place }: Invocation): Hazard[] {
  const rows = ROWS.get(name) ?? [];
  const declared = rows.map(({ flags = "", unless = "" }) => `${flags} ${unless}`).join(" ");
  const parsed = parseFlags(args, `${declared} ${VALUES.get(name) ?? ""}`);
  // A computed argument could be any flag.
  const unclear = args.filter((arg) => arg.value.startsWith("-") || parsed.operands.includes(arg));
  const isUnclear = !allKnown(unclear.filter((arg) => !parsed.afterDashes.includes(arg))) && !TAKES_COMMITS.test(name);
  const hazard = rows.find((row) => isUnclear || applies(row, parsed, place))?.hazard;
  if (hazard === OVERWRITES && !isUnclear && readsIndex(name, parsed)) return [{ ...hazard, destroys: "tracked" }];
  if (hazard?.needs !== "network") return hazard ? [hazard] : [];
  // Without a colon, what is cloned is a folder.
  if (name === "clone" && parsed.understood && !isUnclear && /^[^:]+$/.test(parsed.operands[0]?.value ?? "")) return [];
  // The address of a named remote is in git's configuration, so its host stays unknown.
  return [reaches(parsed.understood && !isUnclear ? parsed.operands.slice(0, 1).map(remoteHost) : [], hazard)];
}

/** Another commit may have files that are not tracked now. The index has none. */
function readsIndex(name: string, parsed: Parsed): boolean {
  const [first, ...others] = parsed.operands.filter((arg) => !parsed.afterDashes.includes(arg));
  if (name === "restore") return parsed.understood && !has(parsed, "-sS --source --staged");
  return name === "checkout" && (!first || (first.value === "." && others.length === 0));
}

function applies({ flags, verbs, when, unless }: Row, parsed: Parsed, place: WorkingFolders): boolean {
  const isUndone = parsed.flags.some(({ name }) => name.startsWith("--no-"));
  if (has(parsed, unless) && !isUndone) return false;
  if (!flags && !verbs && !when) return true;
  return Boolean(has(parsed, flags) || verbs?.test(parsed.operands[0]?.value ?? "") || when?.(parsed, place));
}

/** `git checkout x` switches branch, unless `x` is a file or a pattern, which it overwrites. */
function namesFiles({ operands, afterDashes }: Parsed, place: WorkingFolders): boolean {
  const isFile = (name: string): boolean => /^:|[*?[]/.test(name) || locate(place, name).some((file) => tryStat(file));
  return afterDashes.length > 0 || operands.length > 1 || operands.some(({ value }) => isFile(value));
}
