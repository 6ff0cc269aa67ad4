// A hidden file makes a program go on with other content and say nothing, so the model has to be told.
import { isInside, shownPath } from "../../lib/paths.ts";
import { firstFew } from "../../lib/text/format.ts";
import { isSecretFile } from "../secrets/secrets.ts";
import { type Git, splitFields } from "./git.ts";

/** Their paths and messages often say "build" or "test". */
const GIT_COMMANDS = /\b(git|gh) ("[^"]*"|'[^']*'|[^;&|\n"'])*/g;
/** Loose, since a wrong guess costs only a note. */
const BUILDS_OR_TESTS = /\b(build|(py|vi)?test|jest|rspec)\b/;
const ENV_FILE = /(^|\/)\.env[^/]*$/i;
const MAX_LOOKED_UP = 200;

/** `exit` is null for a job that still runs. */
type Describe = (hidden: string[], command: string, exit: number | null) => string[];

/** Each note is given once, and that on env files once for each kind of command and each that names one. */
export function createHiddenNotes(git: Git, workspace: string): Describe {
  const told = new Set<string>();

  function once(key: string, note: string): string[] {
    if (told.has(key)) return [];
    told.add(key);
    return [note];
  }

  /** A server or a build goes on without its variables, and a test fails for what seems another reason. */
  function describeEnvFiles(names: string[], command: string, kind: string): string[] {
    if (names.length === 0) return [];
    return once(
      names.some((name) => command.includes(name)) ? command : kind,
      `In the sandbox ${firstFew(names, 3)} reads as empty, so this may go otherwise for the user. If it needs those variables, tell the user: it then has to run with sandbox: false, or they can allow read(${names[0]}).`,
    );
  }

  function describeKeys(names: string[]): string[] {
    if (names.length === 0) return [];
    return once(
      `keys ${names}`,
      `In the sandbox ${firstFew(names, 3)} holds only a stand-in, since it is named like a secret. If this failed for that, tell the user: they can allow read(${names[0]}).`,
    );
  }

  function describeUnadded(secrets: string[]): string[] {
    const inside = secrets.filter((file) => isInside(workspace, file)).slice(0, MAX_LOOKED_UP);
    if (inside.length === 0) return [];
    const names =
      splitFields(git(workspace, ["ls-files", "-z", "--others", "--exclude-standard", "--", ...inside])) ?? [];
    if (names.length === 0) return [];
    return once(
      `new ${names}`,
      `${firstFew(names, 3)} is new and named like a secret, so git in the sandbox neither shows nor adds it. If it belongs in the commit, tell the user: they can allow read(${names[0]}).`,
    );
  }

  return (hidden, command, exit) => {
    const kind = exit === null ? "job" : BUILDS_OR_TESTS.exec(command.replace(GIT_COMMANDS, ""))?.[0];
    const secrets = hidden.filter((file) => isSecretFile(file));
    const show = (files: string[], isEnv: boolean): string[] =>
      files.map((file) => shownPath(workspace, file)).filter((name) => ENV_FILE.test(name) === isEnv);
    return [
      ...(kind ? describeEnvFiles(show(hidden, true), command, kind) : []),
      ...(kind && exit ? describeKeys(show(secrets, false)) : []),
      ...(/\bgit (add|commit)\b/.test(command) ? describeUnadded(secrets) : []),
    ];
  };
}
