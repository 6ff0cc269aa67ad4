import { fairShare } from "../../lib/text/fit.ts";
import { plural } from "../../lib/text/format.ts";
import { head, oneLine } from "../../lib/text/strings.ts";
import type { Skill } from "./skills.ts";

/** The catalogue's room, in bytes for each token of the window: about 4% of it. */
const ROOM = { share: 0.12, least: 6000, most: 24_000 };
/** A shorter line is too little to choose by, so then the catalogue is left to `search_tools`. */
const LEAST_LINE_BYTES = 120;
/** Among more than these a search serves better than a list that every request pays for. */
const MANY = 100;
const NAMES_BYTES = 2000;
const SERVER_BYTES = 3000;

export interface Catalogue {
  text: string;
  /** How much it gives of the descriptions. `own` leaves out the plugins'. `search_tools` finds the rest. */
  descriptions: "whole" | "shortened" | "own" | "none";
}

/** The list from which the model chooses a skill, as full as a window of this many tokens has room for. */
export function buildCatalogue(skills: Skill[], window: number): Catalogue {
  const listed = skills.filter(({ hidden }) => !hidden);
  const lines = listed.map(({ name, description }) => `- ${name}: ${description}`);
  const most = listed.length > MANY ? ROOM.least : ROOM.most;
  const room = Math.max(ROOM.least, Math.min(most, window * ROOM.share));
  const share = fairShare(
    lines.map((line) => Buffer.byteLength(line) + 1),
    room,
  );
  if (share === Infinity) return { text: lines.length ? `Skills:\n${lines.join("\n")}` : "", descriptions: "whole" };
  if (share >= LEAST_LINE_BYTES) {
    const fitted = lines.map((line) => (Buffer.byteLength(line) < share ? line : `${head(line, share - 4)}…`));
    return { text: `Skills. search_tools gives a description whole:\n${fitted.join("\n")}`, descriptions: "shortened" };
  }
  // A plugin may bring hundreds, which must not crowd out those that were written for this project.
  const own = listed.filter(({ plugin }) => !plugin);
  const ofOwn = own.length < listed.length ? buildCatalogue(own, window) : undefined;
  if (ofOwn && ofOwn.descriptions !== "none")
    return { text: [ofOwn.text, listPlugins(listed, room)].filter(Boolean).join("\n"), descriptions: "own" };
  const names = oneLine(
    [...own, ...listed.filter(({ plugin }) => plugin)].map(({ name }) => name).join(", "),
    NAMES_BYTES,
  );
  const text = `There are ${plural(listed.length, "skill")}. Before a task, look for one that fits with search_tools. Names: ${names}`;
  return { text, descriptions: "none" };
}

function listPlugins(skills: Skill[], room: number): string {
  const plugins = [...new Set(skills.flatMap(({ plugin }) => plugin?.name ?? []))];
  const lines = plugins.map((plugin) => {
    const names = skills.flatMap((skill) => (skill.plugin?.name === plugin ? skill.name.slice(plugin.length + 1) : []));
    return `- ${plugin} (${plural(names.length, "skill")}): ${names.join(", ")}`;
  });
  const share = fairShare(
    lines.map((line) => line.length + 1),
    room,
  );
  const fitted = lines.map((line) => oneLine(line, Math.max(LEAST_LINE_BYTES, Math.min(share, line.length))));
  return `Plugins' skills, named plugin:skill. search_tools describes them:\n${fitted.join("\n")}`;
}

/** The skills that `search_tools` has to find, since the catalogue does not describe them whole. */
export const searchedSkills = (skills: Skill[], window: number): Skill[] =>
  buildCatalogue(skills, window).descriptions === "whole" ? [] : skills;

/** A line for each server whose tools are not sent up front. */
export function serverIndex(servers: { id: string; tools: string[]; about?: string }[]): string {
  const useful = servers.filter(({ tools }) => tools.length > 0);
  const room = Math.min(400, Math.floor(SERVER_BYTES / useful.length));
  const lines = useful.map(({ id, tools, about }) => {
    const names = tools.map((name) => name.split("__").slice(2).join("__")).join(", ");
    return oneLine(
      `- ${id} (${plural(tools.length, "tool")}): ${about ? `${oneLine(about, room / 2)}; ` : ""}${names}`,
      Math.max(60, room),
    );
  });
  return lines.length ? `MCP servers. Find their tools with search_tools:\n${lines.join("\n")}` : "";
}
