import { listCommands } from "./commands/all.ts";
import { listPaths } from "./editor/completion.ts";
import { createEditor, type Editor } from "./editor/editor.ts";
import { editExternally } from "./editor/external.ts";
import { type History, openHistory } from "./editor/history.ts";
import { createPastes, type Pastes } from "./editor/pastes.ts";
import type { Host } from "./host.ts";
import { promptCommands, resourceMentions } from "./mcp.ts";
import type { Stage } from "./stage.tsx";
import { draftWidth } from "./views/chat.tsx";

/** The editor, with what it completes from and the other ways to fill it. It outlasts a change of session. */
export interface Draft {
  editor: Editor;
  history: History;
  pastes: Pastes;
  hasText(): boolean;
  /** Says whether Vim's keys are on now. */
  toggleVim(): boolean;
  /** Puts these before what has been typed. */
  add(texts: string[]): void;
  searchHistory(): Promise<void>;
  editExternally(): Promise<void>;
  pasteImage(): Promise<void>;
}

export function openDraft(host: Host, stage: Stage, cwd: () => string): Draft {
  const history = openHistory(host.home, host.redact);
  const pastes = createPastes();
  /** What `/vim` chose, which beats the settings. */
  let choseVim: boolean | undefined;
  const usesVim = (): boolean => choseVim ?? host.prefersVim();
  const editor = createEditor({
    history,
    pastes,
    cwd,
    commands: () => [...listCommands(host.skills()), ...host.skills(), ...promptCommands(host.mcp())],
    skills: host.skills,
    usesVim,
    reloadCommands: host.reloadSkills,
    mentions: () => [
      host.files().then(listPaths),
      resourceMentions(host.mcp()),
      Promise.resolve(
        host.subAgents().map(({ name, description }) => ({ name: `agent-${name}`, detail: description })),
      ),
    ],
    width: () => draftWidth(stage.width()),
    onChange: stage.redraw,
  });

  return {
    editor,
    history,
    pastes,
    hasText: () => editor.buffer().text !== "",
    toggleVim() {
      choseVim = !usesVim();
      return choseVim;
    },
    add(texts) {
      if (texts.length) editor.setText([...texts, editor.buffer().text].filter(Boolean).join("\n"));
    },
    async searchHistory() {
      const choices = history.prompts().map((text) => ({ label: text, value: text }));
      const found = await stage.ask({ title: "Earlier prompts", field: { hint: "Search" }, choices });
      if (found) editor.setText(found);
    },
    async editExternally() {
      editor.setText(await stage.handOver(() => editExternally(pastes.unfold(editor.buffer().text))));
    },
    async pasteImage() {
      const { saveClipboardImage } = await import("./terminal/clipboard-image.ts");
      editor.press({ name: "paste", text: await saveClipboardImage(process.env) });
    },
  };
}
