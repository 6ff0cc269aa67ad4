import fs from "node:fs";
import * as z from "zod/mini";
import type { NotesPlace } from "../../context/notes.ts";
import { currentNotes, NEW_FILE, notesFile, renderNotes, writeNote } from "../../context/notes.ts";
import { errorMessage, ToolError } from "../../core/errors.ts";
import { NOTE_SECTIONS, type Note, type Outcome } from "../../core/outcome.ts";
import { defineTool, type Tool } from "../../core/tool.ts";
import { withoutMarkers } from "../../guardrails/secrets/redact.ts";
import { realPath } from "../../lib/paths.ts";
import { plural } from "../../lib/text/format.ts";

export interface NotesOptions extends NotesPlace {
  /** Whether the mode, the rules and the settings let NOTES.md be written just now. */
  keepsFile(): boolean;
  redact(text: string): string;
}

const MAX_LENGTH = 8000;

export function notesTool({ workspace, agentHome, keepsFile, redact }: NotesOptions): Tool {
  // What was there at the start, what this session wrote, and what it read. Any other note is another session's news.
  const seen = new Set<string>();
  const see = (text = ""): void => {
    for (const line of text.split("\n")) seen.add(line.trimEnd());
  };
  see(currentNotes(workspace)?.text);

  async function keep(note: Note, lastRead: string | undefined): Promise<Outcome> {
    const inSession = (why: string): Outcome => ({
      text: `Noted. The note stays in this session, and NOTES.md is left alone. ${why}`,
      summary: "kept in the session",
      note,
    });
    if (!keepsFile()) return inSession("The mode or the settings rule out writing it.");
    try {
      const isNew = !fs.existsSync(notesFile(workspace));
      const now = currentNotes(workspace);
      if (now?.hash === lastRead) see(now?.text);
      see(renderNotes([note]));
      const { kept, unseen } = await writeNote({ workspace, agentHome }, note, seen);
      const remarks = [
        isNew && "The file is new: leave it out of commits unless the user wants it there.",
        kept && `${plural(kept, "line")} of the user's own stayed in that section.`,
        unseen &&
          `${plural(unseen, "line")} that you have not seen, from another session, stayed in that section. ` +
            "To replace those too, read NOTES.md first.",
      ];
      const text = ["Noted in NOTES.md.", ...remarks].filter(Boolean).join(" ");
      return { text, summary: "saved in NOTES.md", report: isNew ? NEW_FILE : undefined, note };
    } catch (error) {
      return inSession(errorMessage(error));
    }
  }

  return defineTool({
    name: "notes",
    rootOnly: true,
    description: "Add a short note to NOTES.md for later sessions. replace rewrites the section.",
    schema: z.object({ section: z.enum(NOTE_SECTIONS), text: z.string(), replace: z.optional(z.boolean()) }),
    prepare(note, context) {
      if (!note.text.trim() && !note.replace) {
        throw new ToolError("The note is empty. Give its text, or set replace to clear the section.");
      }
      if (note.text.length > MAX_LENGTH) {
        throw new ToolError(`A note holds at most ${MAX_LENGTH} characters. Keep what a later session needs.`);
      }
      return {
        effect: { kind: "none" },
        target: note.section,
        writesUntracked: notesFile(workspace),
        repeatable: true,
        timeoutMs: 10_000,
        run: () =>
          keep({ ...note, text: withoutMarkers(redact(note.text)) }, context.seen(realPath(notesFile(workspace)))),
      };
    },
  });
}
