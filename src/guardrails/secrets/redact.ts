import { regexFor } from "../../lib/text/strings.ts";
import { replaceKeys } from "./key-formats.ts";
import { replacePrivateKeys } from "./private-keys.ts";

const MARKER = /(\[redacted:[\w-]{1,100}\])/g;

const marker = (label: string): string => `[redacted:${label.replace(/[^\w-]/g, "_").slice(0, 100)}]`;

/** For text that goes into a file of the user's, where a marker must never stand. */
export const withoutMarkers = (text: string): string => text.replace(MARKER, "(a secret)");

export const countMarkers = (text: string): number => text.match(MARKER)?.length ?? 0;

/**
 * Gives a function that replaces keys of known formats, the values of secret-looking variables in `env`, and
 * `extraValues`, with markers. It keeps the number of lines, and changes nothing when applied again.
 */
export function createRedactor(env: NodeJS.ProcessEnv, extraValues: string[] = []): (text: string) => string {
  const secrets = knownSecrets(env, extraValues);
  const weak = secretVariables(env).filter(({ value }) => !isDistinct(value) && !NOT_A_SECRET.test(value));
  return (text: string): string => {
    const withoutValues = weak.reduce(replaceAssigned, secrets.reduce(replaceSecret, text));
    return replaceKeys(replacePrivateKeys(withoutValues, marker("private-key")), marker);
  };
}

interface Secret {
  label: string;
  value: string;
}

const MIN_LENGTH = 8;

const secretVariables = (env: NodeJS.ProcessEnv): Secret[] =>
  Object.entries(env)
    .map(([label, value = ""]) => ({ label, value: value.trim() }))
    .filter(({ label, value }) => isSecretName(label) && !isPath(value) && !PLACEHOLDER.test(value));

const isDistinct = (value: string): boolean =>
  value.length >= MIN_LENGTH && !TRIVIAL.some((pattern) => pattern.test(value));

/** Longest first, so that a value which holds another is hidden whole. */
function knownSecrets(env: NodeJS.ProcessEnv, extraValues: string[]): Secret[] {
  return [...secretVariables(env), ...extraValues.map((value) => ({ label: "secret", value: value.trim() }))]
    .filter(({ value }) => isDistinct(value))
    .flatMap(({ label, value }) => spellings(value).map((spelling) => ({ label, value: spelling })))
    .sort((a, b) => b.value.length - a.value.length);
}

/** As it is, inside a JSON string, and inside a URL. */
const spellings = (value: string): string[] => [
  ...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]),
];

function replaceSecret(text: string, { label, value }: Secret): string {
  if (!text.includes(value)) return text;
  const replacement = value.replace(/[^\r\n]+/g, marker(label));
  // The odd pieces are markers, which may happen to spell a value.
  return text
    .split(MARKER)
    .map((piece, index) => (index % 2 ? piece : piece.replaceAll(value, replacement)))
    .join("");
}

/** A weak password is a word that any text may hold, so it is hidden only after its name, as `env` prints it. */
function replaceAssigned(text: string, { label, value }: Secret): string {
  if (!text.includes(label)) return text;
  const assigned = new RegExp(String.raw`\b(${regexFor(label)}["']?(?:=|: ?)["']?)${regexFor(value)}(?![\w-])`, "g");
  return text.replace(assigned, (_: string, before: string) => before + marker(label));
}

/** A switch or a count, or what cannot be replaced within one line. */
const NOT_A_SECRET = /^(?:.{0,3}|true|false|none|null|(?:en|dis)abled|\d+)$|[\r\n]/i;

const SECRET_NAME =
  /(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(?:^|_|API|ACCESS|SECRET|PRIVATE)KEY)S?(?:_|\d*$)|_PWD$|(?:^|_)(?:SSHPASS|PASS|PAT|AUTH|AUTHORIZATION|COOKIE)$/i;
/** These say where a secret is or what kind it is, or name a key that is not a secret. */
const DESCRIBING_NAME =
  /_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|ID|NAME|USER|USERNAME|TYPE|PREFIX|HELPER|COMMAND|PROVIDER|BACKEND|STORE)$|(?:^|_)(?:PUBLIC|PUBLISHABLE|CACHE|SORT|PARTITION|PROJECT|GIT_CONFIG)_KEY/i;

const isSecretName = (name: string): boolean => SECRET_NAME.test(name) && !DESCRIBING_NAME.test(name);

/** One base64 key in 64 starts with a slash too. */
const isPath = (value: string): boolean =>
  /^(?:~|\.{1,2})?\//.test(value) && !/^(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{32,}=*$/.test(value);

/** What a template puts where the secret is to go. Code often looks for it by name. */
const PLACEHOLDER =
  /^[<_]*(?:(?:change|replace)[_ -](?:me|this|with)|(?:(?:insert|put|enter|add)[_ -])?your|placeholder)(?:[_ -][a-z]{1,14}){0,6}[>_]*$/i;

/** Values that ordinary text is full of: a word, a number, a stand-in. */
const TRIVIAL = [
  /^(?:[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|[\d.]{1,11}|[x*]+)$/,
  /^(?:test|dummy|fake|dev|no|not|your)[_-](?:api[_-])?(?:key|token|secret|password|needed)(?:[_-]here)?$/i,
];
