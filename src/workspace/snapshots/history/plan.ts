import { describeLabel, isSetting, isTrace } from "./layout.ts";
import { samePlace } from "./place.ts";
import { changedParts, type GitState } from "./state.ts";

/** One change, with its states read. */
export interface Step {
  before: GitState | null;
  after: GitState | null;
}

/** What some steps did to one ref or file. A side is undefined where it did not exist. */
export interface Move {
  name: string;
  before: string | undefined;
  after: string | undefined;
  /** Someone else changed it between two of the steps. */
  interleaved: boolean;
}

/** One thing as a person sees it, such as a branch with its log: what to put back, or why not. */
export interface RestoreStep {
  label: string;
  moves: Move[];
  obstacle?: string;
}

/** The parts that a state has in the git folder of `target`. One that lives elsewhere has none there. */
export const partsIn = (target: GitState, state: GitState | null): GitState["parts"] =>
  state && samePlace(target, state) ? state.parts : {};

export function netMoves(target: GitState, steps: Step[]): Move[] {
  const moves = new Map<string, Move>();
  for (const step of steps) {
    const [before, after] = [partsIn(target, step.before), partsIn(target, step.after)];
    for (const name of changedParts(before, after)) {
      // A setting comes back as it was before all the steps, never as one of them wrote it.
      const first = isSetting(name) ? target.parts[name] : before[name];
      const move = moves.get(name) ?? { name, before: first, after: before[name], interleaved: false };
      moves.set(name, { ...move, after: after[name], interleaved: move.interleaved || move.after !== before[name] });
    }
  }
  return [...moves.values()];
}

/** Decides what to put back, given the parts that the repository has now. */
export function planRestoreSteps(moves: Move[], now: GitState["parts"], force: boolean): RestoreStep[] {
  const groups = new Map<string, Move[]>();
  for (const move of moves) {
    if (now[move.name] === move.before) continue;
    // Steps that cancel out leave nothing to undo, whatever has happened since.
    if (move.before === move.after && !move.interleaved) continue;
    if (isSetting(move.name) && now[move.name] !== undefined) continue;
    // It says where the remote is, and a push or fetch cannot be taken back.
    if (move.name.startsWith("refs/remotes/") && now[move.name] !== undefined) continue;
    const label = isSetting(move.name) ? settingLabel(move.name) : describeLabel(move.name);
    groups.set(label, [...(groups.get(label) ?? []), move]);
  }
  const isAsLeft = ({ name, after, interleaved }: Move): boolean =>
    isSetting(name) || (now[name] === after && !interleaved);
  return Array.from(groups, ([label, group]): RestoreStep => {
    if (force) return { label, moves: group };
    const blocked = group.find((move) => !isTrace(move.name) && !isAsLeft(move));
    if (!blocked) return { label, moves: group.filter(isAsLeft) };
    const obstacle = blocked.interleaved
      ? "someone else changed it between two of the agent's changes"
      : `it has been ${now[blocked.name] === undefined ? "deleted" : "changed"} since`;
    return { label, moves: [], obstacle };
  });
}

const settingLabel = (name: string): string => (name.startsWith("hooks/") ? "the hooks" : "the settings");
