import fc from "fast-check";
import { expect, test } from "vitest";
import { createEditor } from "../../../src/apps/tui/editor/editor.ts";
import { createPastes, placeholderAround } from "../../../src/apps/tui/editor/pastes.ts";
import { decodeKeys } from "../../../src/apps/tui/terminal/keys.ts";

const ESC = "\x1b";
const PASTE = "[Pasted #1: 40 lines]";

function open(earlier = []) {
  const editor = createEditor({
    history: { prompts: () => earlier, add() {} },
    pastes: createPastes(),
    commands: () => [{ name: "help", description: "" }],
    skills: () => [],
    cwd: () => "/",
    usesVim: () => true,
    mentions: () => [],
    width: () => 40,
    onChange() {},
  });
  const press = (...chunks) => chunks.flatMap(decodeKeys).map(editor.press).at(-1);
  const shown = () => {
    const { text, caret } = editor.buffer();
    return `${text.slice(0, caret)}|${text.slice(caret)}`;
  };
  return { editor, press, shown, type: (keys) => press(...keys) };
}

/** In normal mode, with the cursor on the character after `|`. */
function openOn(start) {
  const opened = open();
  const [head] = start.split("|");
  opened.editor.setText(start.replace("|", ""));
  opened.type(`${ESC}gg0${"j".repeat(head.split("\n").length - 1)}`);
  while (opened.editor.buffer().caret < head.length) opened.type("l");
  return opened;
}

test.each([
  ["|one two.three", "2w", "one two|.three"],
  ["|one two.three x", "2W", "one two.three |x"],
  ["|one\n\ntwo", "w", "one\n|\ntwo"],
  ["|one two", "ee", "one tw|o"],
  ["one tw|o", "bb", "|one two"],
  ["  one t|wo", "^", "  |one two"],
  ["|one", "9l", "on|e"],
  ["|one", "  ", "on|e"],
  ["lon|ger\na\nlonger", "jj", "longer\na\nlon|ger"],
  ["|a\nlonger", "$j", "a\nlonge|r"],
  ["|a\nb\n  c", "G", "a\nb\n  |c"],
  ["a\nb\n|c", "2gg", "a\n|b\nc"],
  ["|a,b,c,d", "f,;;,", "a,b|,c,d"],
  ["|ab,cd,e", "t,;", "ab,c|d,e"],
  ["a,b,c|d", "2T,", "a,|b,cd"],
  ["|a\nz", "dfz", "|a\nz"],
  ["|a b c d e f g", "2d3w", "|g"],
  ["one |two\nthree", "dw", "one| \nthree"],
  ["|one two", `cwx${ESC}`, "|x two"],
  ["one |two three", "D", "one| "],
  ["one\n|two", "dd", "|one"],
  ["|a\nb\nc", "djp", "c\n|a\nb"],
  ["|ab", "xp", "b|a"],
  ["|one two", "yw2P", "one one| one two"],
  ["|a\nb", `Sx${ESC}j.`, "x\n|x"],
  ["|a\nb", "2>>j<<", "  a\n|b"],
  ["|a\n  b\nc", "3J", "a b| c"],
  ["|abc", "2rx", "x|xc"],
  ["|aBc", "2~", "Ab|c"],
  ["|a", `2ob${ESC}`, "a\nb\n|b"],
  ["  a|b", `Ix${ESC}Ay${ESC}Oz${ESC}`, "|z\n  xaby"],
  ["one t|wo three", "daw", "one |three"],
  ["one t|wo", "daw", "on|e"],
  ["a b.|c d", "diW", "a | d"],
  ['|say "a \\" b" now', `ci"x${ESC}`, 'say "|x" now'],
  ["say 'a|b' now", "da'", "say |now"],
  ["f(a, (|b), c)", "d2i(", "f(|)"],
  ["x [a|] y", "da[", "x | y"],
  ["{\n  |a\n  b\n}", "di{", "{\n|}"],
  ["o|ne two", "vey$p", "one twon|e"],
  ["one t|wo x", "viwU", "one |TWO x"],
  ["ab|cd", "vlohd", "|a"],
  ["a\n|b\nc", "Vkd", "|c"],
  ["|a\nb\nc", "vjVJ", "a| b\nc"],
  ["|one two", "yiwwvep", "one on|e"],
  ["|ab\ncd", "vjrx", "|xx\nxd"],
  ["|abcde", "vld.", "|e"],
  ["a|b\nlonger\nc", "v$d.", "a|c"],
  ["|a b c d", "dw2.", "|d"],
  ["|one two", `cwx y${ESC}w.`, "x y x |y"],
  ["|one two", `cwx y z${ESC}u`, "|one two"],
  ["|abc", "xxx2u", "|bc"],
  ["|abc", `d${ESC}l`, "a|bc"],
  ["|abc", "dzx", "|bc"],
  ["|👨‍👩‍👧e\u0301x", "2x", "|x"],
  ["|cafe\u0301 x", "dfé", "| x"],
  [`|a ${PASTE} b`, "wx", "a | b"],
  [`|a ${PASTE}`, "VU", `|A ${PASTE}`],
  [`|${"long ".repeat(20)}`, "yy999p", `|${"long ".repeat(20)}`],
])("%j after %j is %j", (start, keys, end) => {
  const { type, shown } = openOn(start);
  type(keys);
  expect(shown()).toBe(end);
});

test("keys that arrive together mean what they would apart, even behind an Esc", () => {
  const { press, shown } = open();
  press("one two", `${ESC}b`, "cwthree");
  expect(shown()).toBe("one three|");
});

test("a paste is never taken for commands", () => {
  const { press, shown } = openOn("|x");
  press("\x1b[200~dd\x1b[201~");
  expect(shown()).toBe("dd|x");
});

test("k and j go through earlier prompts, and the next prompt starts in insert mode", () => {
  const { editor, type, shown } = open(["earlier"]);
  type(`draft${ESC}k`);
  expect(shown()).toBe("earlie|r");
  type("j");
  expect(editor.take()).toBe("draft");
  expect(editor.vim().mode).toBe("insert");
});

test("Esc closes the suggestions, and Enter is left to send", () => {
  const { editor, type } = open();
  type(`/he${ESC}`);
  expect(editor.completion()).toBeUndefined();
  expect(openOn("a\\|b").type("\r")).toBe(false);
});

const PIECES = ["a", "word", " ", "\n", "\t", ...`.()"{}ß修😀`, "👨‍👩‍👧", "🇯🇵", "e\u0301", "\u0301", PASTE];
const MOVES = [..."hjklwebWEB0^$G;,23", "gg", "fa", "T ", "iw", "aw", 'i"', "a(", "i{"];
const CHANGES = [..."dcy<>xXsSDCYpPJ~.iIaAoOvVU", "r😀", "r\u0301"];
const OTHERS = [ESC, "u", "\x7f", "\n", "\x17", "\x1b[A", "\x1b[D", "\x1b[3~", "🇯"];

const start = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 20 });
const keys = fc.array(fc.constantFrom(...MOVES, ...CHANGES, ...OTHERS), { maxLength: 30, size: "max" });

test("the cursor stays in the text, between characters, and in normal mode on one", () => {
  fc.assert(
    fc.property(start, keys, (first, pressed) => {
      const { editor, press } = openOn(`|${first}`);
      for (const key of pressed) {
        press(key);
        const { text, caret } = editor.buffer();
        expect(caret === text.length || new Intl.Segmenter().segment(text).containing(caret).index === caret).toBe(
          true,
        );
        expect(placeholderAround(text, caret)?.from ?? caret).toBe(caret);
        expect(text.isWellFormed()).toBe(true);
        const isPastText = (text[caret] ?? "\n") === "\n" && (text[caret - 1] ?? "\n") !== "\n";
        expect(editor.vim().mode === "normal" && isPastText).toBe(false);
      }
    }),
    { numRuns: 300 },
  );
});

test("one u takes back any one change, with all that was typed in it", () => {
  const move = fc.constantFrom(...MOVES);
  const change = fc.oneof(
    fc.tuple(fc.constantFrom(..."dc<>"), move).filter(([, target]) => !/[23]/.test(target)),
    fc.tuple(fc.constantFrom("", "3", "vl", "Vj"), fc.constantFrom(..."xsdpPJ~", "rz")),
    fc.tuple(fc.constantFrom("", "2"), fc.constantFrom(..."iIaAoOSCD.")),
  );
  fc.assert(
    fc.property(start, keys, change, (first, earlier, command) => {
      const { editor, press } = openOn(`|${first}`);
      press(...earlier, ESC, ESC);
      const before = editor.buffer().text;
      press(...command);
      if (editor.vim().mode === "insert") press("two words");
      press(ESC);
      fc.pre(editor.buffer().text !== before);
      press("u");
      expect(editor.buffer().text).toBe(before);
    }),
    { numRuns: 300 },
  );
});
