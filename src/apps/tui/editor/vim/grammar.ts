/** A whole command of normal or visual mode, such as `2d3w`. */
export interface Command {
  /** An operator, or a key that acts by itself. Empty for a bare motion. */
  verb: string;
  /** A motion (`w`, `fx`), a text object (`iw`), `_` for whole lines, or the character after `r`. */
  target: string;
  /** The counts before the verb and before the target, multiplied. */
  count?: number;
}

const LARGEST_COUNT = 999;

const COUNT = /^([1-9]\d*)?(.*)$/s;
const MOTION = /^([hjklwebWEB0^$G;, _]|gg|[fFtT].+)$/s;
const OBJECT = /^[ia][wW"'`()b[\]{}B]$/;

const SHORT_FORMS: Record<string, string> = { x: "dl", X: "dh", D: "d$", C: "c$", s: "cl", S: "c_", Y: "y_" };
const VISUAL_FORMS: Record<string, string> = { x: "d", s: "c" };

function splitCount(keys: string): [count: number | undefined, rest: string] {
  const [, digits, rest = ""] = COUNT.exec(keys) ?? [];
  return [digits ? Math.min(Number(digits), LARGEST_COUNT) : undefined, rest];
}

export const isTextObject = (target: string): boolean => OBJECT.test(target);

function withTarget(command: Command, takesObject: boolean): Command | "unfinished" | undefined {
  const { target } = command;
  if (MOTION.test(target) || (takesObject && isTextObject(target))) return command;
  return /^[gfFtT]?$/.test(target) || (takesObject && /^[ia]$/.test(target)) ? "unfinished" : undefined;
}

/** Gives nothing for keys that no command starts with. */
export function parseCommand(keys: string, isVisual: boolean): Command | "unfinished" | undefined {
  const [count, typed] = splitCount(keys);
  const rest = (isVisual ? VISUAL_FORMS : SHORT_FORMS)[typed] ?? typed;
  const [verb, after] = [rest.charAt(0), rest.slice(1)];
  if (verb === "r") return after ? { verb, target: after, count } : "unfinished";
  if ((isVisual ? /^[dcy<>pP~uUJovV]$/ : /^[iIaAoOpP~uJ.vV]$/).test(rest)) return { verb, target: "", count };
  if (!/^[dcy<>]$/.test(verb)) return withTarget({ verb: "", target: rest, count }, isVisual);
  const [second, target] = splitCount(after);
  const both = count && second ? Math.min(count * second, LARGEST_COUNT) : (count ?? second);
  return withTarget({ verb, target: target === verb ? "_" : target, count: both }, true);
}
