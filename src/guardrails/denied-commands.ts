// How a deny rule reads a command. Whoever denies `kubectl delete *` means `kubectl -n prod delete` too.

import type { Rule } from "../config/settings/rule.ts";
import { matchesText, wildcard } from "./rules.ts";
import type { CommandPart } from "./shell/types.ts";

/** The short forms of the flags that people most often deny. */
const GIT_SHORT_FLAGS: Record<string, string> = {
  "push --force": "-f",
  "push --delete": "-d",
  "clean --force": "-f",
  "commit --no-verify": "-n",
  "add --all": "-A",
};

/** How far a command that starts inside another is read, so that a long one takes time in step with its length. */
const MAX_ARGUMENTS = 200;

/** Whether a deny rule covers a line, or any command in it. */
export function deniesCommand(rule: Rule, line: string, parts: CommandPart[]): boolean {
  if ([line.trim(), ...parts.flatMap((part) => part.spellings)].some((text) => matchesText(rule, text))) return true;
  const wanted = rule.pattern?.replace(/ \*$/, "").split(/\s+/) ?? [];
  // Without a subcommand too little is known: `python -c *` is not meant for `python -m pytest -c file`.
  if (!rule.pattern?.endsWith("*") || !/^\w/.test(wanted[1] ?? "")) return false;
  return parts.some(({ argvs = [], readOnly }) =>
    argvs.some((argv) =>
      // A program that is not known to only read may be a wrapper, so the command can start at any word.
      argv.some(
        (word, at) =>
          (at === 0 || !readOnly) &&
          // That is uv's own installer, to which a rule against pip is meant to lead.
          !(word === "pip" && argv[at - 1] === "uv") &&
          wildcard(wanted[0] ?? "", word.slice(word.lastIndexOf("/") + 1)) &&
          hasArguments(wanted, argv.slice(at + 1, at === 0 ? undefined : at + MAX_ARGUMENTS)),
      ),
    ),
  );
}

const isFlag = (word: string): boolean => word.startsWith("-");

/** Whether `args` start with the rule's operands, flags aside, and have its flags anywhere. */
function hasArguments([program, ...wanted]: string[], args: string[]): boolean {
  const operands = wanted.filter((word) => !isFlag(word));
  let found = 0;
  for (const [at, word] of args.entries()) {
    const next = operands[found];
    if (next === undefined) break;
    if (isFlag(word)) continue;
    if (wildcard(next, word)) found++;
    // Any other word has to be the value of the flag before it.
    else if (!/^-[^=]+$/.test(args[at - 1] ?? "")) return false;
  }
  if (found < operands.length) return false;

  const spell = (flag: string): string[] => (program === "git" ? spellGitFlag(operands[0], flag) : [flag]);
  const written = args.slice(0, args.indexOf("--") + 1 || undefined).filter(isFlag);
  const given = [...written, ...written.flatMap(spell)];
  const isGiven = (flag: string): boolean => given.some((each) => wildcard(flag, each));
  return wanted.filter(isFlag).every((flag) => isGiven(flag) || spell(flag).every(isGiven));
}

/** As single short flags where it can be, so that `-fd` equals `-d --force`. */
function spellGitFlag(subcommand: string | undefined, flag: string): string[] {
  const bare = flag.replace(/\*$/, "");
  if (/^-[a-z]+$/i.test(bare)) return [...bare.slice(1)].map((letter) => `-${letter}`);
  return [GIT_SHORT_FLAGS[`${subcommand} ${bare}`] ?? flag];
}
