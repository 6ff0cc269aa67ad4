import { type Arg, type CommandEffects, type Invocation, literal } from "./effects.ts";
import { flagUses, has, listValues, type Parsed, parseFlags } from "./flags.ts";
import { gitHazards } from "./git-hazards.ts";
import { gitReading } from "./git-reading.ts";
import { enter, findUses, locate, lost, mentions, tryStat } from "./place.ts";
import { joined } from "./shells.ts";
import type { Use } from "./types.ts";
import { copy } from "./writers.ts";

const HARMLESS = "-P -Cc= --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects";
const OTHER = `-pvh --paginate --bare --version --help --git-dir= --work-tree= --namespace= --exec-path? --config-env=
  --glob-pathspecs --noglob-pathspecs --icase-pathspecs`;

/** Most other settings can name a program to run, or define an alias. */
const INERT_SETTING =
  /^((user|color|advice|log|status)\.|(init\.defaultbranch|commit\.gpgsign|core\.(quotepath|autocrlf|filemode))=|core\.(pager=cat|editor=true)$)/i;

/** These change only how output looks. */
const DISPLAY_SETTING = /^((color\.[\w.]+|core\.quotepath)=\w+|core\.pager=cat)$/i;

export function git(invocation: Invocation): CommandEffects {
  const globals = parseFlags(invocation.args, `${HARMLESS} ${OTHER}`, true);
  const [subcommand, ...args] = globals.operands;
  if (!subcommand) return { readOnly: invocation.args.length === 1 && invocation.args[0]?.value === "--version" };
  const place = listValues(globals, "-C").reduce(enter, invocation.place);
  const call: Invocation = { ...invocation, name: subcommand.value, args, place };
  const reading = gitReading(call);
  const effects = reading ?? changing(call);
  const trees = listValues(globals, "--git-dir --work-tree");
  const onlyDisplays = listValues(globals, "-c").every(({ value }) => DISPLAY_SETTING.test(value));
  return {
    ...effects,
    readOnly: effects.readOnly && globals.understood && !has(globals, OTHER) && onlyDisplays,
    uses: [...findUses(place, [literal("."), ...trees], "list"), ...(effects.uses ?? [])],
    hazards: reading?.readOnly ? [] : gitHazards(call),
    spelling: [literal("git"), ...globals.operands],
    opaque: findDoubt(globals, subcommand),
  };
}

function findDoubt(globals: Parsed, subcommand: Arg): string | undefined {
  if (!globals.understood || !subcommand.known || subcommand.matched)
    return "runs a git command that cannot be made out";
  const isInert = listValues(globals, "-c --config-env").every((setting) => INERT_SETTING.test(setting.value));
  return isInert ? undefined : "gives git a setting that can make it run something else";
}

/** The files and commands named by a subcommand that is not known to read. */
function changing(call: Invocation): CommandEffects {
  const { name, args, place } = call;
  const parsed = parseFlags(args, "-mx= --message= --exec= --cached");
  const [verb, ...rest] = args.filter((arg, index) => index > 0 || !arg.value.startsWith("-"));
  const [text] = listValues(parsed, "-x --exec");
  if (name === "mv") return copy(["delete"])(call);
  if (name === "rm") return { uses: findUses(place, parsed.operands, has(parsed, "--cached") ? "list" : "delete") };
  if (name === "checkout" || name === "restore") return { uses: restored(call) };
  if (name === "worktree" && /^(add|remove)$/.test(verb?.value ?? ""))
    return { uses: findUses(place, parseFlags(rest, "-bB= --reason=").operands.slice(0, 1), "write") };
  if (name === "rebase" && text) return { script: { text: everyExec(parsed), place: lost(place) } };
  if (name === "bisect" && verb?.value === "run") return { commands: [{ words: rest, place }] };
  if (name === "submodule" && verb?.value === "foreach") {
    return { script: { text: joined(parseFlags(rest, "", true).operands), place: lost(place) } };
  }
  return { uses: mentions(place, [...parsed.operands, ...args.filter((arg) => arg.value.startsWith("--"))]) };
}

/** The files that `checkout` or `restore` overwrites. To `checkout`, a name that is not on disk is a branch. */
function restored({ name, args, place }: Invocation): Use[] {
  const parsed = parseFlags(args, "-SW -bBs= --staged --worktree --source= --orphan= --pathspec-from-file<");
  const onlyIndex = has(parsed, "-S --staged") && !has(parsed, "-W --worktree");
  const isOnDisk = (arg: Arg): boolean => locate(place, arg.value).some((file) => tryStat(file));
  const named = name === "restore" ? parsed.operands : parsed.afterDashes;
  const files = named.length > 0 ? named : parsed.operands.filter(isOnDisk);
  return [...flagUses(place, parsed), ...findUses(place, files, onlyIndex ? "list" : "write")];
}

const everyExec = (parsed: Parsed): Arg =>
  joined(listValues(parsed, "-x --exec").flatMap((text) => [text, literal("\n")]));
