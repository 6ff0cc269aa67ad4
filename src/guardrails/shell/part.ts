import path from "node:path";
import { type Arg, allKnown, literal, UNSEEN } from "./effects.ts";
import type { Layer } from "./layers.ts";
import { findUses, pathUses } from "./place.ts";
import type { Redirected } from "./redirects.ts";
import { exactRule, ruleForJob, ruleForTool } from "./rule.ts";
import type { CommandPart, Hazard, Use, WorkingFolders } from "./types.ts";

const BLIND_DELETION: Hazard = {
  risk: "high",
  why: "deletes files that are chosen as it runs",
  destroys: "any",
  instead: "Name the files to delete",
};

/** Sums up the layers of one command. */
export function toPart(layers: Layer[], place: WorkingFolders, redirected?: Redirected): CommandPart {
  const allEffects = layers.map((layer) => layer.effects);
  const words = layers.find(({ effects }) => !effects.wraps?.transparent)?.words ?? [];
  const uses = allEffects.flatMap((effects) => effects.uses ?? []);
  const hazards = [
    ...allEffects
      .flatMap((effects) => effects.hazards ?? [])
      .map(isRerouted(layers) ? withoutHosts : (hazard) => hazard),
    ...(redirected?.hazards ?? []),
    ...(uses.some((use) => use.access === "delete" && !use.path) ? [BLIND_DELETION] : []),
  ];
  const text = asWritten(words);
  const isClear = allEffects.every((effects) => !effects.opaque);
  const isPlain = isClear && layers.every((layer) => allKnown(layer.words));
  const jobRule = isClear && ruleForJob(words, hazards);
  const rule = jobRule || (isPlain && exactRule(text, hazards));
  const wideRule = isClear && !jobRule && hazards.length === 0 && ruleForTool(words);
  const isSeen = uses.every((use) => use.path) && hazards.length === 0;
  const readOnly = isSeen && allEffects.every((effects) => effects.readOnly);
  return {
    text,
    spellings: [...new Set(layers.flatMap(listSpellings))],
    argvs: layers.map((layer) => (layer.effects.spelling ?? layer.words).map((word) => word.value)),
    readOnly,
    ...(isSeen && !readOnly && allEffects.every((each) => each.readOnly || each.editsOnly) && { editsOnly: true }),
    paths: [...pathUses([...uses, ...listed(words, uses, place)], false), ...pathUses(redirected?.uses ?? [], true)],
    hazards,
    ...(isPlain && { words: words.map((word) => word.value) }),
    ...(!place.lost && { folders: place.folders }),
    webHosts: redirected?.hazards.length ? undefined : allEffects.at(-1)?.webHosts,
    ...(rule && { rule }),
    ...(wideRule && { wideRule }),
  };
}

/** A glob shows names even to a program that opens nothing, such as `echo`. */
function listed(words: Arg[], uses: Use[], place: WorkingFolders): Use[] {
  const used = new Set(uses.map((use) => use.path));
  const matches = words.filter((word) => word.matched);
  return findUses(place, matches, "list").filter((use) => !used.has(use.path));
}

/** A variable such as `https_proxy` can send a program to a host that its arguments do not name. */
const isRerouted = (layers: Layer[]): boolean => layers.some(({ effects }) => effects.wraps?.transparent === false);

const withoutHosts = ({ hosts: _, ...hazard }: Hazard): Hazard => hazard;

const asWritten = (words: Arg[]): string => words.flatMap((word) => word.written ?? []).join(" ");

const asExpanded = (words: Arg[]): string => words.flatMap((word) => (word === UNSEEN ? [] : word.value)).join(" ");

function listSpellings({ words, effects }: Layer): string[] {
  const [program, ...args] = words;
  const forms = [words, effects.spelling ?? words];
  if (program && !/^\w+=/.test(program.value)) forms.push([literal(path.basename(program.value)), ...args]);
  return forms.flatMap((form) => [asWritten(form), asExpanded(form)]);
}
