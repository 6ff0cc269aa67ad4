import path from "node:path";
import { type Arg, byName, type CommandEffects, type Invocation, literal, type Program } from "./effects.ts";
import { flagUses, has, listValues, parseFlags } from "./flags.ts";
import { WRITES_DEVICE } from "./hazards.ts";
import { enter, findUses, isFolder, mentions } from "./place.ts";
import type { Access, Use, WorkingFolders } from "./types.ts";

const COPYING = "-T -tS= --no-target-directory --target-directory= --suffix=";

/** A program that does the same to each operand, after `skip` of another kind. Only flags with values are declared. */
function each(access: Access, declaration = "", skip = 0): Program {
  return ({ place, args }) => {
    const parsed = parseFlags(args, declaration);
    // `--reference=file` and a mode such as `-x` take the place of the first operand.
    const files = parsed.operands.slice(has(parsed, "--reference -rwx") ? 0 : skip);
    // A glob's match that looks like a flag is a target all the same.
    const unclear = args.filter((arg) => !arg.known && arg.value.startsWith("-"));
    return { uses: [...findUses(place, [...files, ...unclear], access), ...flagUses(place, parsed)] };
  };
}

/** A deny rule for `rm -rf` means `rm -fr` and `rm -r --force` too. */
function rm(invocation: Invocation): CommandEffects {
  const parsed = parseFlags(invocation.args, "--recursive --force");
  const effects = each("delete")(invocation);
  if (!has(parsed, "-rR --recursive") || !has(parsed, "-f --force")) return effects;
  return { ...effects, spelling: [literal("rm"), literal("-rf"), ...parsed.operands] };
}

/** `cp`, `mv` and their kin: sources, then a file or a folder to put them in. */
export function copy(sourceAccesses: Access[], declaration = ""): Program {
  return ({ name, place, args }) => {
    const parsed = parseFlags(args, `${COPYING} ${declaration}`);
    const sources = [...parsed.operands];
    if (name === "install" && has(parsed, "-d")) return { uses: findUses(place, sources, "write") };
    const [folder] = listValues(parsed, "-t --target-directory");
    const target = folder ?? (sources.length > 1 ? sources.pop() : undefined) ?? literal(".");
    const written = findUses(place, [target], "write").flatMap((use) =>
      has(parsed, "-T --no-target-directory") ? [use] : destinations(use, sources),
    );
    // A hard link is one more name through which the source can be read and changed.
    const isHardLink = name === "ln" ? !has(parsed, "-s --symbolic") : has(parsed, "-l --link");
    const accesses: Access[] = isHardLink ? ["search", "write"] : sourceAccesses;
    return { uses: [...accesses.flatMap((access) => findUses(place, sources, access)), ...written] };
  };
}

function destinations(target: Use, sources: Arg[]): Use[] {
  if (!target.path || !isFolder(target.path)) return [target];
  return sources.map((source) =>
    source.known ? { ...target, path: `${target.path}/${path.basename(source.value)}` } : target,
  );
}

function dd({ place, args }: Invocation): CommandEffects {
  const named = (key: string): Arg[] =>
    args.filter((arg) => arg.value.startsWith(key)).map((arg) => ({ ...arg, value: arg.value.slice(key.length) }));
  const written = findUses(place, named("of="), "write");
  const hitsDevice = written.some((use) => use.path && path.resolve(use.path).startsWith("/dev/"));
  return { uses: [...findUses(place, named("if="), "read"), ...written], hazards: hitsDevice ? [WRITES_DEVICE] : [] };
}

function tar({ place, args }: Invocation): CommandEffects {
  // The first word may hold flags without a dash.
  const dashed = args.map((arg, index) => (index === 0 && /^\w+$/.test(arg.value) ? literal(`-${arg.value}`) : arg));
  const parsed = parseFlags(dashed, "-fC= -TX< --file= --directory= --exclude= --create --extract --remove-files");
  const archives = listValues(parsed, "-f --file").filter((arg) => arg.value !== "-");
  const inside = listValues(parsed, "-C --directory").reduce(enter, place);
  const packs = has(parsed, "-cru --create");
  const members = packs ? parsed.operands : [];
  return {
    uses: [
      ...flagUses(place, parsed),
      ...findUses(place, archives, packs ? "write" : "read"),
      ...findUses(inside, members, "search"),
      ...findUses(inside, has(parsed, "--remove-files") ? members : [], "delete"),
      ...findUses(inside, has(parsed, "-x --extract") ? [literal(".")] : [], "write"),
    ],
  };
}

function zip({ place, args }: Invocation): CommandEffects {
  const [archive, ...members] = parseFlags(args, "-xi=").operands;
  return { uses: [...findUses(place, archive ? [archive] : [], "write"), ...findUses(place, members, "search")] };
}

/** Reads what it mentions, and writes what `written` picks out. */
function writing(written: (args: Arg[], place: WorkingFolders) => Use[]): Program {
  return ({ place, args }) => ({ uses: [...mentions(place, args), ...written(args, place)] });
}

/** `perl -i` and `ruby -i` rewrite the files that they are given. */
const editedInPlace = (args: Arg[], place: WorkingFolders): Use[] =>
  args.some((arg) => /^-[0-9anplw]*i/.test(arg.value))
    ? mentions(place, args).map((use) => ({ ...use, access: "write" }))
    : [];

const editing =
  (program: Program): Program =>
  (invocation) => ({ ...program(invocation), editsOnly: true });

export const WRITERS = byName<Program>({
  rm: editing(rm),
  "rmdir unlink": editing(each("delete")),
  shred: each("delete", "-ns= --iterations= --size="),
  tee: editing(each("write")),
  touch: editing(each("write", "-dtr= --date= --reference=")),
  "mkdir mkfifo": editing(each("write", "-m= --mode=")),
  truncate: each("write", "-sr= --size= --reference="),
  "chmod chown chgrp": each("write", "--reference=", 1),
  cp: editing(copy(["search"])),
  mv: editing(copy(["delete"])),
  ln: copy([], "--symbolic"),
  install: copy(["read"], "-mog= --mode= --owner= --group="),
  unzip: writing((args, place) => flagUses(place, parseFlags(args, "-d>"))),
  "perl ruby": writing(editedInPlace),
  dd,
  tar,
  zip,
});
