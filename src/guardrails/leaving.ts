// Which lines have to leave the sandbox, and what may go out with them.
import type { Concern, Policy } from "./policy.ts";
import { isBroad, matchesText } from "./rules.ts";
import type { CommandPart } from "./shell/types.ts";

/** A line of which only some commands need a login. */
export interface Separable {
  /** Those commands, as in `git push`. */
  programs: string[];
  /** Among the rest is a program other than git, such as a build. */
  runsOther: boolean;
}

export async function findObstacle(
  parts: CommandPart[],
  concerns: Concern[],
  policy: Policy,
): Promise<string | undefined> {
  if (parts.some((part) => isExcluded(part, policy))) return "is among the sandbox's excluded_commands";
  const usesGit = parts.some(
    ({ spellings, readOnly }) => !readOnly && spellings.some((text) => text.startsWith("git ")),
  );
  // Git would run the repository's hooks out there, so in a script that takes a rule which names each command.
  const isBroadlyAllowed = concerns.some(({ allowedBy }) => allowedBy && isBroad(allowedBy));
  const mayLeave =
    policy.inTerminal ||
    !isBroadlyAllowed ||
    (!usesGit && parts.every((part) => logsIn(part) || isHarmlessOutside(part)));
  if (mayLeave && parts.some(logsIn) && concerns.some(({ needsHost }) => needsHost))
    return "needs your login, which is hidden from the sandbox";
  return policy.inTerminal && usesGit ? (await import("./git-limits.ts")).findGitObstacle(parts, policy) : undefined;
}

export const isExcluded = ({ text }: CommandPart, { sandbox }: Policy): boolean =>
  text !== "" && (sandbox.excludedCommands ?? []).some((pattern) => matchesText({ tool: "bash", pattern }, text));

export const logsIn = ({ text }: CommandPart): boolean => /^(gh|glab|git (push|pull|fetch))( |$)/.test(text);

export function findSeparable(parts: CommandPart[]): Separable | undefined {
  const programs = [...new Set(parts.filter(logsIn).map(({ text }) => text.split(" ", 2).join(" ")))];
  const rest = parts.filter((part) => part.text && !logsIn(part) && !isHarmlessOutside(part));
  const runsOther = rest.some(({ readOnly, text }) => !readOnly && !text.startsWith("git "));
  return programs.length > 0 && rest.length > 0 ? { programs, runsOther } : undefined;
}

/** Such as the `tail` after a `git push`. Git obeys a repository's own config, and a search would meet hidden files. */
export const isHarmlessOutside = ({ readOnly, spellings, paths }: CommandPart): boolean =>
  readOnly &&
  !spellings.some((spelling) => /^git\b/.test(spelling)) &&
  paths.every(({ access }) => access !== "search");
