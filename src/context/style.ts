// How the user wants the model to write, by Claude Code's `language`, `outputStyle` and `attribution`.
import path from "node:path";
import { checkLink, findInPlace, MARKDOWN, readDocument } from "../config/document.ts";
import { looseText, splitLoosely } from "../config/front-matter.ts";
import { claudeHome, foldersDownTo, type Locations } from "../config/home.ts";
import type { Settings } from "../config/settings/settings.ts";
import { folded } from "../config/settings/spelling.ts";
import { errorMessage } from "../core/errors.ts";

export type StyleSettings = Pick<Settings, "language" | "outputStyle" | "attribution" | "plugins">;

const MAX_BYTES = 40 * 1024;

const BUILT_IN = new Map([
  ["default", ""],
  ["concise", "Start with the result, and do not narrate. Keep errors and warnings whole, and explain when asked."],
  ["proactive", "Act at once. Settle routine choices yourself, and say what you assumed, in place of asking."],
  [
    "explanatory",
    'As you work, teach: add short notes headed "Insight" on why you chose as you did, and on the patterns of this code.',
  ],
  [
    "learning",
    'As you work, teach: add short notes headed "Insight" on why you chose as you did. Leave one small piece that holds a real decision to the user. Mark its place with TODO(human), say what it must do, and stop until they have written it.',
  ],
]);

/** What to tell the model, if anything, and what kept the output style from being used. */
export function describeStyle(settings: StyleSettings, locations: Locations): { text: string; warnings: string[] } {
  const { language, outputStyle, attribution } = settings;
  const warnings: string[] = [];
  const style = outputStyle && findStyle(outputStyle, settings, locations, warnings);
  const ending = (what: string, text: string | undefined): string | undefined =>
    text === "" ? `Add no attribution, such as Co-Authored-By, to ${what}.` : text && `End ${what} with:\n${text}`;
  const lines = [
    language && `Write to the user in this language: ${language}. Code and names stay as the project has them.`,
    ending("commit messages", attribution.commit),
    ending("pull request descriptions", attribution.pr),
    style && `The user has chosen this style. For tone and form it outranks your own rules:\n${style}`,
  ];
  return { text: lines.filter(Boolean).join("\n"), warnings };
}

function findStyle(wanted: string, { plugins }: StyleSettings, locations: Locations, warnings: string[]): string {
  const { workspace, cwd } = locations;
  const list = (place: string): string[] => findInPlace(place, MARKDOWN);
  const project = foldersDownTo(workspace, cwd)
    .reverse()
    .flatMap((folder) => list(path.join(folder, ".claude/output-styles")));
  const others = [path.join(claudeHome(locations), "output-styles"), ...plugins.flatMap((each) => each.outputStyles)];
  // A plugin's is chosen as `plugin:name`.
  const names = [wanted, wanted.replace(/^[^:]*:/, "")].map(folded);
  for (const file of [...project, ...others.flatMap(list)]) {
    try {
      if (project.includes(file)) checkLink(workspace, file, MARKDOWN);
      const { fields, body } = splitLoosely(readDocument(file, MAX_BYTES).text);
      if ([looseText(fields.get("name")), path.parse(file).name].some((name) => names.includes(folded(name))))
        return body;
    } catch (error) {
      warnings.push(`Skipped an output style: ${errorMessage(error)}`);
    }
  }
  const builtIn = BUILT_IN.get(folded(wanted));
  if (builtIn === undefined)
    warnings.push(`There is no output style "${wanted}". Add it to .claude/output-styles, or change "outputStyle".`);
  return builtIn ?? "";
}
