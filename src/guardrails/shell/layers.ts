import path from "node:path";
import { spend } from "./budget.ts";
import { BUILTINS } from "./builtins.ts";
import type { Arg, CommandEffects, Program, Setting } from "./effects.ts";
import { find } from "./find.ts";
import { git } from "./git.ts";
import { findHazards, mayPublish } from "./hazards.ts";
import { NETWORK_PROGRAMS } from "./network.ts";
import { mentions } from "./place.ts";
import { READERS } from "./readers.ts";
import { RUNNERS } from "./runners.ts";
import { SCRIPTED } from "./scripted.ts";
import { SHELLS } from "./shells.ts";
import { isHarmless, readName } from "./variables.ts";
import { WRAPPERS } from "./wrappers.ts";
import { WRITERS } from "./writers.ts";

/** A command as one variable prefix, wrapper or program sees it. */
export interface Layer {
  words: Arg[];
  effects: CommandEffects;
}

const PROGRAMS = new Map<string, Program>([
  ...READERS,
  ...SCRIPTED,
  ...WRITERS,
  ...BUILTINS,
  ...WRAPPERS,
  ...RUNNERS,
  ...SHELLS,
  ...NETWORK_PROGRAMS,
  ["find", find],
  ["git", git],
]);

/** Whether its arguments can change how it is judged. */
export const isKnownProgram = (name: string): boolean => PROGRAMS.has(name) || mayPublish(name);

const SYSTEM_PROGRAM = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\/[^/]+$/;

const unknown: Program = ({ place, args }) => ({ uses: mentions(place, args) });

/** Peels a command from the outside in. The last layer is the program that does the work. */
export function splitLayers(variables: Arg[], words: Arg[], setting: Setting): Layer[] {
  const [variable, ...others] = variables;
  const all = [...variables, ...words];
  for (const word of all) spend(setting.budget, word.value);
  const effects = variable ? prefixEffects(variable, others, words) : programEffects(words, setting);
  const layer: Layer = { words: all, effects };
  if (!effects.wraps) return [layer];
  const { variables: next = [], words: inner, place = setting.place } = effects.wraps;
  return [layer, ...splitLayers(next, inner, { ...setting, place })];
}

function prefixEffects(variable: Arg, variables: Arg[], words: Arg[]): CommandEffects {
  const harmless = isHarmless(variable);
  return { readOnly: harmless, assigns: [readName(variable)], wraps: { variables, words, transparent: harmless } };
}

function programEffects([program, ...args]: Arg[], setting: Setting): CommandEffects {
  if (!program) return {};
  const name = path.basename(program.value);
  const invocation = { ...setting, name, args };
  const described = (PROGRAMS.get(name) ?? unknown)(invocation);
  const hazards = [...(described.hazards ?? []), ...findHazards(invocation)];
  // `docker --version` needs neither the host nor the network.
  const asksVersion = args.length === 1 && args[0]?.value === "--version";
  const effects = { ...described, hazards: hazards.filter(({ risk }) => !asksVersion || risk === "critical") };
  if (!program.known || program.matched !== undefined) {
    return { ...distrust(effects), opaque: "runs a program whose name is decided as it runs" };
  }
  // `./ls` may be anything, but it is still held to what `ls` would be known to do.
  return name === program.value || SYSTEM_PROGRAM.test(program.value) ? effects : distrust(effects);
}

function distrust(effects: CommandEffects): CommandEffects {
  return {
    ...effects,
    readOnly: false,
    editsOnly: false,
    wraps: effects.wraps && { ...effects.wraps, transparent: false },
  };
}
