import { createHash, generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { countMarkers, createRedactor } from "../../src/guardrails/secrets/redact.ts";

// Keys are put together here, so that the repository holds nothing that looks like one.
const noise = (length) => "aB3dE6gH9".repeat(20).slice(0, length);
const base64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const KEYS = [
  ["anthropic-key", `sk-ant-api03-${noise(40)}_${noise(50)}`],
  ["openai-key", `sk-proj-${noise(80)}`],
  ["openai-key", `sk-${noise(48)}`],
  ["github-token", `ghp_${noise(36)}`],
  ["github-token", `github_pat_${noise(22)}_${noise(59)}`],
  ["gitlab-token", `glpat-${noise(20)}`],
  ["aws-key", `AKIA${noise(16).toUpperCase()}`],
  ["google-key", `AIza${noise(35)}`],
  ["slack-token", `xoxb-${"1234567890-".repeat(2)}${noise(24)}`],
  ["stripe-key", `sk_live_${noise(24)}`],
  ["npm-token", `npm_${noise(36)}`],
  ["pypi-token", `pypi-Ag${noise(70)}`],
  ["huggingface-token", `hf_${noise(34)}`],
  ["jwt", `${base64({ alg: "HS256" })}.${base64({ sub: "1" })}.${noise(43)}`],
];
const pem = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs8", format: "pem" });
const pemLines = pem.trim().split("\n");
const [BEGIN, END] = [pemLines[0], pemLines.at(-1)];
const redact = createRedactor({});

describe("known formats", () => {
  test.each(KEYS)("%s", (kind, key) => {
    for (const before of ["", "key=", "-", "+", "https://host/", "a\\n", "key%3D", "\x1b[1;31m"]) {
      expect(redact(`${before}${key}" end`)).toBe(`${before}[redacted:${kind}]" end`);
    }
  });

  test.each([
    [`aws_secret_access_key = ${noise(20)}/${noise(19)}`, "aws_secret_access_key = [redacted:credential]"],
    [`> Authorization: Bearer ${noise(30)}`, "> Authorization: Bearer [redacted:credential]"],
    [`postgres://app:${noise(7)}@db/app`, "postgres://app:[redacted:password]@db/app"],
    [`redis://:a@${noise(7)}@cache:6379`, "redis://:[redacted:password]@cache:6379"],
    [`https://ghp_${noise(36)}@github.com`, "https://[redacted:github-token]@github.com"],
  ])("by context: %#", (text, redacted) => expect(redact(text)).toBe(redacted));

  test.each([
    `ghp_${"x".repeat(36)}`,
    "sk-ant-api03-your-api-key-goes-here",
    ["AKIA", "IOSFODNN7", "EXAMPLE"].join(""),
    `disk-${createHash("md5").update("").digest("hex")}`,
    `sha512-${noise(20)}/AIza${noise(40)}==`,
    "const sessionToken = await.credentialsProvider.sessionToken;",
    "sessionToken: temporaryCredentialsFromSTS.SessionToken,",
    "Authorization: Bearer YOUR_PERSONAL_ACCESS_TOKEN",
    "postgres://user:password@host postgres://postgres:postgres@db https://${user}:${pass}@host amqp://%s:%s@host",
    "https://u:$TOKEN@host https://u:<token>@host http://localhost:3000/@vite http://host:80?to=a@b.c",
    `if (key.startsWith("${BEGIN}")) {\n  return parsePrivateKeyFromPkcs8;\n}\nconst end = "${END}";`,
    `${BEGIN}\n...\n${END}`,
    pem.replaceAll("PRIVATE", "PUBLIC"),
  ])("leaves ordinary text alone: %#", (text) => expect(redact(text)).toBe(text));

  test("leaves a lockfile alone", () => {
    const lockfile = fs.readFileSync(new URL("../../package-lock.json", import.meta.url), "utf8");
    expect(redact(lockfile)).toBe(lockfile);
  });
});

describe("private keys", () => {
  const each = (format) => pemLines.map(format).join("\n");

  test.each([
    ["plain", pem],
    ["with CRLF", pem.replaceAll("\n", "\r\n")],
    ["numbered", each((line, index) => `${String(index + 1).padStart(4)}\t${line}`)],
    ["found by grep", each((line, index) => `keys/a.txt${index ? "-" : ":"}${index + 1}${index ? "-" : ":"}${line}`)],
    ["in a diff", each((line) => `-${line}`)],
    ["in source", `const key = ${each((line) => `  "${line}\\n" +`)}`],
    ["in JSON", JSON.stringify({ private_key: pem })],
    ["on one line", pemLines.join(" ")],
    ["encrypted", pem.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n").slice(0, 400)],
    ["without its end", pem.slice(0, 310)],
    ["without its start", pemLines.slice(3).join("\n")],
  ])("%s", (_, text) => {
    const redacted = redact(text);
    expect(redacted).toContain("[redacted:private-key]");
    expect(redacted.split("\n")).toHaveLength(text.split("\n").length);
    for (const line of pemLines.slice(1, -1).filter((line) => line.length >= 8)) {
      expect(redacted).not.toContain(line.slice(0, 8));
    }
  });

  test("what follows a key that was cut off is kept", () => {
    expect(redact(`${BEGIN}\n${pemLines[1]}\nexit code 1`)).toBe(`${BEGIN}\n[redacted:private-key]\nexit code 1`);
  });
});

describe("environment variables", () => {
  test.each(["DB_PASSWORD", "PGPASSWORD", "MYSQL_PWD", "SECRET_KEY_BASE", "npm_config__authToken", "MY_APIKEY"])(
    "%s is hidden",
    (name) => {
      expect(createRedactor({ [name]: "correct-horse" })("a correct-horse b")).toBe(`a [redacted:${name}] b`);
    },
  );

  test.each([
    ["PWD", "my-project-1"],
    ["SSH_AUTH_SOCK", "agent-socket-1"],
    ["GIT_AUTHOR_NAME", "Ada Lovelace"],
    ["GIT_CONFIG_KEY_0", "safe.directory"],
    ["TOKEN_URL", "https://example.com/token"],
    ["GOOGLE_APPLICATION_CREDENTIALS", "/home/u/key.json"],
    ["USE_TOKEN", "true"],
    ["MAX_TOKENS", "10000000"],
    ["POSTGRES_PASSWORD", "postgres"],
    ["OPENAI_API_KEY", "not-needed"],
  ])("%s=%s is not", (name, value) => expect(createRedactor({ [name]: value })(value)).toBe(value));

  test("a weak value is hidden after its name, and nowhere else", () => {
    const hide = createRedactor({ DB_PASSWORD: "swordfish", A_SECRET: "a+b.1", USE_TOKEN: "true", MAX_TOKENS: "4096" });
    expect(hide(`DB_PASSWORD=swordfish\n{ DB_PASSWORD: 'swordfish' } A_SECRET="a+b.1"`)).toBe(
      `DB_PASSWORD=[redacted:DB_PASSWORD]\n{ DB_PASSWORD: '[redacted:DB_PASSWORD]' } A_SECRET="[redacted:A_SECRET]"`,
    );
    const ordinary = "a swordfish, DB_PASSWORD=swordfishes USE_TOKEN=true MAX_TOKENS=4096";
    expect(hide(ordinary)).toBe(ordinary);
  });

  test("a value is found when escaped, when it holds another, and when it starts like a path", () => {
    const [short, long, slash] = ['p"ss w0rd$&', 'p"ss w0rd$&-and-more', `/${noise(39)}`];
    const text = [JSON.stringify(short), encodeURIComponent(short), long, slash].join(" ");
    expect(createRedactor({ A_KEY: short, B_KEY: slash }, [long])(text)).toBe(
      '"[redacted:A_KEY]" [redacted:A_KEY] [redacted:secret] [redacted:B_KEY]',
    );
  });
});

test("markers are counted", () => {
  expect(countMarkers("[redacted:jwt] [redacted:MY_KEY] [redacted] [redacted:<kind>]")).toBe(2);
});

test("redaction keeps the number of lines, and is idempotent", () => {
  const env = { A_TOKEN: "github-token", B_SECRET: "two-lines-1\ntwo-lines-2" };
  const withValues = createRedactor(env);
  const joints = ["\n", " ", "://u:", "@h", "a", "-", "_authToken="];
  const piece = fc.oneof(
    fc.constantFrom(...joints),
    fc.constantFrom(...KEYS.map(([, key]) => key), ...Object.values(env)),
    fc.constantFrom(`${BEGIN}\n`, `${END}\n`, `${noise(64)}\n`, `${noise(20)}\n`),
  );
  fc.assert(
    fc.property(fc.string({ unit: piece }), (text) => {
      const once = withValues(text);
      expect(once.split("\n")).toHaveLength(text.split("\n").length);
      expect(withValues(once)).toBe(once);
    }),
    { numRuns: 2000 },
  );
});

test.each(["eyJ", "eyJ-", "eyJaaaaaaaaa.", "sk-", "://a:", "a", " ", `${BEGIN}\n`, END])(
  "megabytes of %j neither hang nor overflow",
  (unit) => {
    const text = `${BEGIN}\n${unit.repeat(4_000_000 / unit.length)}!\n${END}`;
    expect(redact(text)).toContain("!");
  },
);

test.each(["CHANGE_ME", "change-me-in-production", "<your token here>", "REPLACE_WITH_API_KEY", "placeholder"])(
  "the placeholder %s is no secret",
  (value) => {
    const text = `API_TOKEN=${value}\nif (id === "${value}") stop();`;
    expect(createRedactor({ API_TOKEN: value })(text)).toBe(text);
  },
);

test.each(["change-me-4f9a1c77e2", "changes-horse-battery", "yourfavouritehorse"])("%s is a secret", (value) => {
  expect(createRedactor({ API_TOKEN: value })(`is ${value}`)).toBe("is [redacted:API_TOKEN]");
});
