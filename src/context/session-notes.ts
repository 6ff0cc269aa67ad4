import fs from "node:fs";
import { errorMessage } from "../core/errors.ts";
import type { Note } from "../core/outcome.ts";
import { isHidden, isWriteDenied } from "../guardrails/files.ts";
import type { Policy } from "../guardrails/policy.ts";
import type { Journal } from "../state/journal.ts";
import { correctNotes, NEW_FILE, notesFile, readNotes, renderNotes, writeNote } from "./notes.ts";

/** The notes of one agent. The journal holds them all, and NOTES.md those that may be written there. */
export interface Notes {
  /** Whether the mode, the rules and the settings let NOTES.md be written just now. */
  keepsFile(): boolean;
  /** What NOTES.md holds, unless a rule hides it. */
  saved(): string;
  /** That, with the notes that stayed in the session. */
  all(): string;
  /** Copies a summary's note, which the journal holds, into NOTES.md, where that is allowed. */
  keep(note: Note): Promise<void>;
  /** Passes each line that the agent wrote in NOTES.md through `mend`. Throws if it cannot. */
  correct(mend: (line: string) => string): Promise<void>;
}

/** Without `mayWrite`, the file is only read. */
export function openNotes(journal: Journal, policy: () => Policy, mayWrite: boolean): Notes {
  const { workspace } = journal.options;
  const saved = (): string => (isHidden(notesFile(workspace), policy()) ? "" : readNotes(workspace));
  function keepsFile(): boolean {
    const now = policy();
    return mayWrite && now.mode !== "plan" && !now.onlyReads && !isWriteDenied(notesFile(workspace), now);
  }
  return {
    keepsFile,
    saved,
    correct: (mend) => correctNotes({ workspace, agentHome: policy().agentHome }, mend),
    all() {
      const inFile = saved();
      const unsaved = listStandingNotes(journal.state.conversation.pinned.notes).filter(
        ({ text }) => !inFile.includes(text.trim().split("\n")[0] ?? ""),
      );
      return [inFile, renderNotes(unsaved)]
        .join("\n")
        .replace(/^<!-- \/?agent:notes.*\n?/gm, "")
        .trim();
    },
    async keep(note) {
      const isNew = !fs.existsSync(notesFile(workspace));
      // Nobody who compacts a conversation expects a new file in their repository.
      if (!keepsFile() || (isNew && policy().inTerminal)) return;
      const text = await writeNote({ workspace, agentHome: policy().agentHome }, note).then(
        () => isNew && NEW_FILE,
        (error: unknown) => `A note stays in the session, since NOTES.md cannot be written. ${errorMessage(error)}`,
      );
      if (text) journal.emit({ type: "warning", text });
    },
  };
}

/** The notes that no later `replace` has swept away. */
export const listStandingNotes = (notes: Note[]): Note[] =>
  notes.filter((note, at) => !notes.slice(at + 1).some(({ section, replace }) => replace && section === note.section));
