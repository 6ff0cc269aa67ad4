// The skills, commands and sub-agents that a session has. A package of a monorepo adds its own once it is touched.
import path from "node:path";
import { listFolder } from "../config/document.ts";
import { foldersDownTo } from "../config/home.ts";
import { findNestedWorktree } from "../config/main-checkout.ts";
import { type AgentKind, discoverAgents, discoverFolderAgents } from "./agents.ts";
import {
  discoverFolderSkills,
  discoverSkills,
  type FoundSkills,
  findSkill,
  type Skill,
  type SkillSearch,
} from "./skills/skills.ts";

export interface FoundExtensions {
  skills: Skill[];
  kinds: AgentKind[];
  warnings: string[];
}

export interface Package extends FoundExtensions {
  folder: string;
}

export interface Extensions {
  /** What the working directory and the folders above it have, with the user's own and the bundled ones. */
  atStart: FoundExtensions;
  skills(): Skill[];
  kinds(): AgentKind[];
  /** Looks again for the skills and commands of `atStart`, which the user or the model may have added to. */
  reload(): Promise<void>;
  /** The kind of this name. One that is not known is looked for, since it may just have been written. */
  findKind(name: string): Promise<AgentKind | undefined>;
  /** Takes in the packages on the way to these real paths, and gives those that have anything. */
  visit(paths: string[]): Promise<Package[]>;
}

const HOLDERS = [".agents", ".claude", ".codex", ".cursor", ".github"];

const describeSkipped = ({ skipped }: FoundSkills): string[] =>
  skipped.filter(({ harmless }) => !harmless).map((each) => `Skipped the skill at ${each.path}: ${each.reason}`);

export async function discoverExtensions(search: SkillSearch, bundledDir: string): Promise<Extensions> {
  const [found, agents] = [await discoverSkills(search, bundledDir), await discoverAgents(search)];
  const atStart = {
    skills: found.skills,
    kinds: agents.kinds,
    warnings: [...describeSkipped(found), ...agents.warnings],
  };
  let { skills, kinds } = atStart;
  const above = foldersDownTo(search.workspace, search.cwd);
  const packages = new Map<string, Promise<Package>>();

  async function readPackage(folder: string): Promise<Package> {
    const [own, ownAgents] = [await discoverFolderSkills(folder, search), await discoverFolderAgents(folder, search)];
    const prefix = path.relative(search.workspace, folder).replace(/[/\s]/g, ":").toLowerCase();
    // A name that the model has been given keeps its meaning.
    const added = <Named extends Skill | AgentKind>(all: Named[], more: Named[]): Named[] =>
      more
        .filter(({ source, file }) => source === "project" && !all.some((other) => other.file === file))
        .map((each) =>
          all.some(({ name }) => name.toLowerCase() === each.name.toLowerCase())
            ? { ...each, name: `${prefix}:${each.name}` }
            : each,
        );
    const fresh = { skills: added(skills, own.skills), kinds: added(kinds, ownAgents.kinds) };
    [skills, kinds] = [
      [...skills, ...fresh.skills],
      [...kinds, ...fresh.kinds],
    ];
    return { folder, ...fresh, warnings: [...describeSkipped(own), ...ownAgents.warnings] };
  }

  return {
    atStart,
    skills: () => skills,
    kinds: () => kinds,
    async reload() {
      const { skills: now } = await discoverSkills(search, bundledDir);
      const isTaken = ({ name }: Skill): boolean => now.some((each) => each.name.toLowerCase() === name.toLowerCase());
      skills = [...now, ...skills.filter((skill) => !atStart.skills.includes(skill) && !isTaken(skill))];
      atStart.skills = now;
    },
    async findKind(name) {
      const isNamed = (kind: AgentKind): boolean => kind.name === name;
      const found = kinds.find(isNamed) ?? (await discoverAgents(search)).kinds.find(isNamed);
      if (found && !kinds.some(isNamed)) kinds = [...kinds, found];
      // A plugin's own commands name its agents without its name.
      return found ?? findSkill(kinds, name);
    },
    async visit(paths) {
      const visited: Package[] = [];
      for (const folder of new Set(paths.flatMap((end) => foldersDownTo(search.workspace, end)))) {
        // An installed package's skills are a stranger's words.
        if (above.includes(folder) || path.relative(search.workspace, folder).split("/").includes("node_modules"))
          continue;
        if (!listFolder(folder).some(({ name }) => HOLDERS.includes(name))) continue;
        // It holds copies of those that the model has already.
        if (findNestedWorktree(search.workspace, folder)) continue;
        const reading = packages.get(folder) ?? readPackage(folder);
        packages.set(folder, reading);
        visited.push(await reading);
      }
      return visited;
    },
  };
}
