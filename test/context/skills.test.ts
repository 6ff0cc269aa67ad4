import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { buildCatalogue } from "../../src/context/skills/catalogue.ts";
import {
  discoverSkills,
  findInvocation,
  loadSkill,
  showPieces,
  validateSkill,
} from "../../src/context/skills/skills.ts";
import { at, place, utf16 } from "../config/place.ts";

const skillCatalogue = (skills) => buildCatalogue(skills, 200_000).text.replace("Skills:\n", "");
const load = async (skill, args) => showPieces(await loadSkill(skill, { args, workspace: "/", session: "s" }));

const BUNDLED = path.resolve(import.meta.dirname, "../../skills");

const skill = (name, more = "", body = "Body.") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n${body}`;
const discover = ({ root, workspace }) => discoverSkills(at(workspace), `${root}/bundled`);

test("the bundled skills are valid, and cheap to list", async () => {
  const { skills, skipped } = await discoverSkills(at(place().workspace), BUNDLED);
  expect([skills.map(({ name }) => name), skipped]).toEqual([
    [
      "agent-help",
      "commit",
      "debug-test",
      "deep-research",
      "review-diff",
      "security-review",
      "simplify",
      "write-skill",
    ],
    [],
  ]);
  for (const { dir } of skills) expect(await validateSkill(dir)).toEqual([]);
  expect(skillCatalogue(skills).length).toBeLessThan(320);
});

test("every folder is searched, and the project wins", async () => {
  const here = place({
    "project/.agents/skills/a/SKILL.md": skill("a"),
    "project/skills/group/b/SKILL.md": skill("b"),
    "project/skills/group/b/examples/z/SKILL.md": skill("z"),
    "project/skills/node_modules/y/SKILL.md": skill("y"),
    "project/.claude/skills/c/skill.md": utf16(skill("c").replaceAll("\n", "\r\n")),
    "home/.agents/skills/a/SKILL.md": skill("a"),
    "home/.claude/skills/d/SKILL.md": skill("d"),
    "bundled/e/SKILL.md": skill("e", "disable-model-invocation: true\n"),
  });
  const { skills, skipped } = await discover(here);
  expect(skills.map(({ name, source }) => `${name} ${source}`).join()).toBe(
    "a project,b project,c project,d user,e bundled",
  );
  expect(skipped).toEqual([
    { path: `${here.home}/.agents/skills/a/SKILL.md`, reason: expect.stringMatching(/shadowed/) },
  ]);
  expect(skillCatalogue(skills)).toBe("- a: About a.\n- b: About b.\n- c: About c.\n- d: About d.");
  expect(skillCatalogue([])).toBe("");
  expect((await discoverSkills(at(here.home), "/nowhere")).skills.map(({ source }) => source)).toEqual([
    "user",
    "user",
  ]);
});

test("of equal copies with Claude Code's fields, the one in .claude wins", async () => {
  const fields = "allowed-tools: Bash\n";
  const here = place({
    "project/.agents/skills/equal/SKILL.md": skill("equal", fields),
    "project/.claude/skills/equal/SKILL.md": skill("equal", fields),
    "project/.agents/skills/other/SKILL.md": skill("other", fields),
    "project/.claude/skills/other/SKILL.md": skill("other", fields, "For Claude."),
    "project/skills/shipped/SKILL.md": skill("shipped", fields),
    "home/.claude/skills/shipped/SKILL.md": skill("shipped", fields),
  });
  expect((await discover(here)).skills.map(({ file }) => path.relative(here.workspace, file))).toEqual([
    ".claude/skills/equal/SKILL.md",
    ".agents/skills/other/SKILL.md",
    "../home/.claude/skills/shipped/SKILL.md",
  ]);
});

test("a loose file among the skills is named", async () => {
  const here = place({ "project/.claude/skills/ship.md": skill("ship"), "project/.claude/skills/README.md": "" });
  expect((await discover(here)).skipped).toEqual([
    { path: `${here.workspace}/.claude/skills/ship.md`, reason: expect.stringMatching(/as SKILL\.md/), harmless: true },
  ]);
});

test("a skill with slips loads with warnings", async () => {
  const { skills } = await discover(
    place({
      "project/skills/bare/SKILL.md": "\n---\nDescription: Use when: shipping\n---",
      "project/skills/long/SKILL.md": `---\nname: My Skill\ndescription: ${"x".repeat(2000)}\n---`,
    }),
  );
  expect(skills).toMatchObject([
    { name: "My-Skill", description: "x".repeat(2000), warnings: { length: 3 } },
    { name: "bare", description: "Use when: shipping", warnings: { length: 3 } },
  ]);
});

test("links are followed once, without cycles", async () => {
  const here = place({ "store/a/SKILL.md": skill("a"), "project/skills/x": "", "project/.claude/x": "" });
  fs.symlinkSync(`${here.root}/store/a`, `${here.workspace}/skills/a`);
  fs.symlinkSync(".", `${here.workspace}/skills/loop`);
  fs.symlinkSync("x", `${here.workspace}/skills/file`);
  fs.symlinkSync("../skills", `${here.workspace}/.claude/skills`);
  expect(await discover(here)).toMatchObject({ skills: [{ dir: `${here.root}/store/a` }], skipped: [] });
});

const inFolder = (make) => (dir) => {
  fs.mkdirSync(dir);
  make(`${dir}/SKILL.md`);
};

test.each([
  ["no description", inFolder((file) => fs.writeFileSync(file, "---\nname: a\n---")), /no description/],
  ["a pipe", inFolder((file) => execFileSync("mkfifo", [file])), /not a regular file/],
  ["a file that is a link to .env", inFolder((file) => fs.symlinkSync("../../.env", file)), /another kind of file/],
  ["a link to nothing", (dir) => fs.symlinkSync("gone", dir), /link to nothing/],
  ...["../../home", "..", "../..", "/"].map((target) => [
    `a link to ${target}`,
    (dir) => fs.symlinkSync(target, dir),
    /far more than a skill/,
  ]),
])("a skill with %s is skipped", async (_name, make, reason) => {
  const bait = ["SKILL.md", "home/SKILL.md", "project/SKILL.md", "project/.env", "project/skills/README.md"];
  const here = place(Object.fromEntries(bait.map((name) => [name, skill("a")])));
  make(`${here.workspace}/skills/a`);
  expect(await discover(here)).toMatchObject({ skills: [], skipped: [{ reason: expect.stringMatching(reason) }] });
});

test("a search that is cut short says so", async () => {
  const here = place();
  for (let n = 0; n < 2001; n++) fs.mkdirSync(`${here.workspace}/skills/${n}`, { recursive: true });
  expect((await discover(here)).skipped).toMatchObject([{ reason: expect.stringMatching(/first 2000 folders/) }]);
});

test("loading gives the body, the folder and a bounded list of files", async () => {
  const many = Array.from({ length: 80 }, (_, n) => [`project/skills/b/${n}.txt`, ""]);
  const here = place({
    "project/skills/a/SKILL.md": skill("a", "", "Fix $ARGUMENTS now."),
    "project/skills/a/references/steps.md": "level three",
    "project/skills/b/SKILL.md": skill("b", "", "line\n".repeat(20_000)),
    ...Object.fromEntries(many),
  });
  const [a, b] = (await discover(here)).skills;
  expect((await load(a, "$& 12")).split("\n\n")).toEqual([
    expect.stringContaining(`${here.workspace}/skills/a`),
    expect.stringMatching(/: references\/steps.md$/),
    "Fix $& 12 now.",
  ]);
  const long = await load(b, "quickly");
  expect(long).toMatch(/and more\n.*left out.*\n\nArguments: quickly$/s);
  expect(long.length).toBeLessThan(45_000);
});

test.each([
  [skill("a", "license: MIT\nmetadata:\n  version: 1.0\nallowed-tools: read grep\n"), []],
  [skill("A--b"), [/lower-case/, /folder's/]],
  [skill("a".repeat(65)), [/at most 64/, /folder's/]],
  ["---\nname: a\n---", [/description must be/]],
  ["---\nname: a\ndescription: Use when: x\n---", [/Line 3/]],
  [skill("a", "version: 1\nmetadata: [x]\nallowed-tools: [read]\n"), [/"version"/, /metadata/, /allowed-tools/]],
  [skill("a", `compatibility: ${"x".repeat(501)}\n`), [/1 to 500/]],
])("validates strictly, case %#", async (content, problems) => {
  const { root } = place({ "a/SKILL.md": content });
  const expected = problems.map((problem) => expect.stringMatching(problem));
  expect([await validateSkill(`${root}/a/`), await validateSkill(`${root}/a/SKILL.md`)]).toEqual([expected, expected]);
});

test("validating what is no skill says so", async () => {
  const { root } = place();
  expect((await validateSkill(root))[0]).toMatch(/holds no SKILL.md/);
  expect((await validateSkill(`${root}/gone`))[0]).toMatch(/does not exist/);
});

test("a file that Notepad named is skipped with the reason", async () => {
  const here = place({ "project/skills/a/SKILL.md.txt": skill("a") });
  expect(await discover(here)).toEqual({
    skills: [],
    skipped: [{ path: `${here.workspace}/skills/a/SKILL.md.txt`, reason: "Rename it to SKILL.md." }],
  });
});

test.each(["disableModelInvocation: true", "disable-model-invocation: “true”"])("%s hides a skill", async (line) => {
  const { skills } = await discover(place({ "project/skills/a/SKILL.md": skill("a", `${line}\n`) }));
  expect(skills).toMatchObject([{ name: "a", hidden: true }]);
});

test("every folder down to the working directory has its say, and the nearest wins", async () => {
  const { workspace } = place({
    "project/.agents/skills/a/SKILL.md": skill("a"),
    "project/.claude/commands/web/test.md": "# Test the site\nGo.",
    "project/apps/.claude/skills/b/SKILL.md": "No front matter.",
    "project/apps/web/.agents/skills/a/SKILL.md": skill("a"),
    "project/apps/api/.agents/skills/c/SKILL.md": skill("c"),
    "home/.codex/prompts/ship.md": "---\ndescription: Ships\nargument-hint: [tag] [notes]\n---\nShip $1.",
  });
  const { skills } = await discoverSkills(at(workspace, { cwd: `${workspace}/apps/web` }), "/nowhere");
  expect(skills).toMatchObject([
    { name: "a", dir: `${workspace}/apps/web/.agents/skills/a` },
    { name: "b", description: "No front matter." },
    { name: "ship", argumentHint: "[tag] [notes]", hidden: false },
    { name: "web:test", description: "Test the site", hidden: true },
  ]);
  expect(findInvocation(skills, "/test now\nplease")).toMatchObject({
    skill: { name: "web:test" },
    args: "now\nplease",
  });
  expect([findInvocation(skills, "/a/b is full"), findInvocation(skills, "use /a")]).toEqual([undefined, undefined]);
});

test.each([
  [42, 200_000, "whole"],
  [42, 32_000, "shortened"],
  [100, 200_000, "shortened"],
  [500, 200_000, "none"],
])("%i skills in a window of %i have descriptions that are %s", (count, window, descriptions) => {
  const skills = Array.from({ length: count }, (_, n) => ({ name: `skill-${n}`, description: "word ".repeat(80) }));
  const catalogue = buildCatalogue(skills, window);
  expect(catalogue.descriptions).toBe(descriptions);
  expect(Buffer.byteLength(catalogue.text)).toBeLessThan(Math.max(6100, Math.min(24_100, window * 0.13)));
});

test("a plugin with hundreds of skills leaves the project's own described, and is listed by name", () => {
  const many = Array.from({ length: 300 }, (_, n) => ({
    name: `big:skill-${n}`,
    description: "word ".repeat(80),
    plugin: { name: "big" },
  }));
  const { text } = buildCatalogue([...many, { name: "workflows", description: "Adding endpoints." }], 200_000);
  expect(text).toMatch(/^Skills:\n- workflows: Adding endpoints\.\n.*\n- big \(300 skills\): skill-0, .*skill-299$/);
});

test("the cache of a large folder follows each change, and is made anew when it is damaged", async () => {
  const here = place(
    Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`project/skills/s${n}/SKILL.md`, skill(`s${n}`)])),
  );
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  const first = await discover(here);
  const [file] = fs
    .readdirSync(`${here.agentHome}/skills-cache`)
    .map((name) => `${here.agentHome}/skills-cache/${name}`);
  const whole = fs.readFileSync(file, "utf8");
  for (const content of [whole, "", whole.slice(0, 500), whole.replace("About s1", "Other s1"), `2${whole.slice(1)}`]) {
    fs.writeFileSync(file, content);
    expect([await discover(here), fs.readFileSync(file, "utf8")]).toEqual([first, whole]);
  }
  here.write({ "project/skills/s0/SKILL.md": skill("s0").replace("About", "Now about") });
  fs.rmSync(`${here.workspace}/skills/s1`, { recursive: true });
  expect((await discover(here)).skills.slice(0, 2).map(({ description }) => description)).toEqual([
    "Now about s0.",
    "About s10.",
  ]);
});
