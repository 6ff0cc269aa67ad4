import { escapeControls } from "../../../lib/text/strings.ts";
import type { Host, TrustQuestion } from "../host.ts";
import { homeRelative, marked } from "../lines.ts";
import { style } from "../render/style.ts";
import { wrap } from "../render/wrap.ts";
import type { Stage } from "../stage.tsx";

export function banner({ version, cwd }: Pick<Host, "version" | "cwd">, width: number): string[] {
  return [
    "",
    ...marked(
      style.accent("◆"),
      `${style.bold("agent")} ${style.dim(version)}  ${escapeControls(homeRelative(cwd))}`,
      width,
    ),
    ...marked(" ", style.dim("/ commands · @ files · ! shell"), width),
  ];
}

/** Esc decides nothing: the settings stay off, and the question comes again next time. */
export async function askForTrust(ask: Stage["ask"], { enables, unchanged, decide }: TrustQuestion): Promise<void> {
  const trusted = await ask({
    title: "Trust this project's settings?",
    tone: "warning",
    body: (width) => [
      ...wrap(style.dim("They came with the project, and stay off until you trust them:"), width),
      "",
      ...enables.flatMap((line) => marked(style.dim("•"), escapeControls(line), width)),
      ...(unchanged > 0
        ? marked(
            " ",
            style.dim(`${enables.length ? "and" : "Nothing new, only"} ${unchanged} that you have trusted before`),
            width,
          )
        : []),
    ],
    choices: [
      { hotkey: "y", label: "Trust them", detail: "until they change", value: true },
      { hotkey: "n", label: "Go on without them", value: false },
    ],
    initial: 1,
    guarded: true,
    escape: "not now",
  });
  if (trusted !== undefined) decide(trusted);
}
