import { stripVTControlCharacters } from "node:util";
import { plural } from "../../lib/text/format.ts";
import { oneLine } from "../../lib/text/strings.ts";

const SHOWN_CHARACTERS = 300;
const SHOWN_LINES = 6;

/** As compilers and linters start a finding: `a.go:12` or `a.ts(12,`. */
const PLACE = /^[\w./-]+\.\w+[:(]\d/;
const FAULT = /\b(errors?|fail(ed|ure)?)\b|[×✗✖]/i;

/** The few lines of a hook's output that a person needs. A task runner says much before the fault. */
export function excerptFault(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split("\n")
    .filter((line) => line.trim());
  const fault = [PLACE, FAULT].map((sign) => lines.findIndex((line) => sign.test(line))).find((at) => at >= 0) ?? 0;
  const from = Math.max(0, Math.min(fault - 2, lines.length - SHOWN_LINES));
  const shown = lines.slice(from, from + SHOWN_LINES).map((line) => oneLine(line, SHOWN_CHARACTERS));
  const rest = lines.length > SHOWN_LINES ? [`… and ${plural(lines.length - SHOWN_LINES, "other line")}`] : [];
  return [...shown, ...rest].join("\n");
}
