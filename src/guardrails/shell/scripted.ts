// Filters that take a little program. Each is read-only when its program provably is.

import { type Arg, byName, type CommandEffects, type Invocation, type Program } from "./effects.ts";
import { has, listValues, parseFlags } from "./flags.ts";
import { findUses, mentions } from "./place.ts";
import type { Use, WorkingFolders } from "./types.ts";

const SED = `-nErsuz -e= -f= -iI? --quiet --silent --regexp-extended --separate --null-data --expression= --file=
  --in-place?`;

const JQ = `-acCejMnrRsS --raw-output --join-output --compact-output --exit-status --null-input --raw-input --slurp
  --sort-keys --ascii-output --color-output --monochrome-output --tab --indent= --arg== --argjson==`;

const MAX_SCRIPT = 5_000;

/** Versions of sed disagree about a delimiter inside brackets, so none is accepted there. */
function sedPattern(delimiter: string): string {
  const bracket = String.raw`\[(?!\^?\])(?:\[:\w+:\]|\\\w|[^\][\\\n${delimiter}])+\]`;
  return String.raw`(?:\\.|${bracket}|[^[\\\n${delimiter}])*`;
}

const sedSubstitution = (delimiter: string): string =>
  String.raw`s[${delimiter}]${sedPattern(delimiter)}[${delimiter}](?:\\.|[^\\\n${delimiter}])*[${delimiter}][gpiI\d]*`;

const SED_ADDRESS = String.raw`(?:\d+(?:~\d+)?|\+\d+|\$|/${sedPattern("/")}/I?)`;
const SED_ACTION = ["[pdqQnNPDgGhHxl=}]", ...[..."/|#,@!%"].map(sedSubstitution)].join("|");

/** One command that neither reads (`r`), writes (`w`) nor runs (`e`) anything. */
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${SED_ADDRESS}(?:,${SED_ADDRESS})? *)?(?:! *)?(?:\{|(?:${SED_ACTION}) *(?=[;\n}]|$))`,
  "gy",
);

const isHarmlessSed = (script: string): boolean => /^[\s;]*$/.test(script.replace(SED_COMMAND, ""));

/** `>` and `|` redirect only after `print`; before it they compare, or stand in a pattern. */
function isHarmlessAwk(program: string): boolean {
  const printing = /print.*/s.exec(program)?.[0] ?? "";
  return !/system|getline|extension|ENVIRON|ARG[VC]|SYMTAB|@|\\\r?\n/.test(program) && !/[>|]/.test(printing);
}

/** `env` and `$ENV` print the environment, and modules are files. */
const isHarmlessJq = (filter: string): boolean =>
  !/(?<![\w.])env\b|\bENV\b|\b(import|include|modulemeta)\b/.test(filter);

const proves = (isHarmless: (text: string) => boolean, script: Arg): boolean =>
  script.known && !script.matched && script.value.length <= MAX_SCRIPT && isHarmless(script.value);

function inputs(place: WorkingFolders, operands: Arg[]): Use[] {
  const files = operands.filter((arg) => arg.value !== "-");
  return findUses(place, files, "read");
}

function sed({ place, args }: Invocation): CommandEffects {
  const parsed = parseFlags(args, SED);
  const inPlace = has(parsed, "-iI --in-place");
  // On macOS, `-i` takes its backup suffix as a word of its own.
  const files = inPlace ? parsed.operands.filter((arg) => arg.value !== "") : [...parsed.operands];
  const scripts = has(parsed, "-ef --expression --file") ? listValues(parsed, "-e --expression") : files.splice(0, 1);
  const isProven =
    parsed.understood && !has(parsed, "-f --file") && scripts.every((script) => proves(isHarmlessSed, script));
  const named = isProven ? [] : scripts.flatMap((script) => sedFiles(script, place));
  const uses = [...inputs(place, files), ...mentions(place, listValues(parsed, "-f --file")), ...named];
  return {
    readOnly: isProven && !inPlace,
    editsOnly: isProven,
    uses: inPlace ? [...uses, ...findUses(place, files, "write")] : uses,
  };
}

/** The files of the `r` and `w` commands that can be made out. */
function sedFiles(script: Arg, place: WorkingFolders): Use[] {
  return [...script.value.matchAll(/(?:^|[\d$/;{])g?([rRwW]) +(\S+)$/gm)].flatMap(([, command = "", value = ""]) =>
    findUses(place, [{ ...script, value }], /r/i.test(command) ? "read" : "write"),
  );
}

function filter(declaration: string, isHarmless: (program: string) => boolean, inOrder: boolean): Program {
  return ({ place, args }) => {
    const parsed = parseFlags(args, declaration, inOrder);
    const [program, ...files] = parsed.operands;
    if (!parsed.understood) return { uses: mentions(place, args) };
    return { readOnly: !program || proves(isHarmless, program), uses: inputs(place, files) };
  };
}

export const SCRIPTED = byName<Program>({
  "sed gsed": sed,
  "awk gawk mawk": filter("-Fv=", isHarmlessAwk, true),
  jq: filter(JQ, isHarmlessJq, false),
});
