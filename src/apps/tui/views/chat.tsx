import { Box, Text } from "ink";
import type { ReactNode } from "react";
import type { Overview } from "../../../core/session.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import type { Waiting } from "../conversation.ts";
import type { TextBuffer } from "../editor/buffer.ts";
import type { Completion } from "../editor/editor.ts";
import { findSelection, isAtRest, type Vim } from "../editor/vim/vim.ts";
import { cut, GUTTER, windowStart } from "../lines.ts";
import { style } from "../render/style.ts";
import type { Activity } from "../transcript/transcript.ts";
import { ActivityView } from "./activity.tsx";
import { Lines } from "./frame.tsx";
import { Input } from "./input.tsx";
import { Panel } from "./panel.tsx";
import { MODE_COLORS, Status } from "./status.tsx";

const MAX_SUGGESTIONS = 8;
const MAX_WAITING = 3;
/** A gap on each side of the editor, two rows of status and the row below the frame. */
const CHROME_ROWS = 5;

export interface ChatProps {
  /** Absent while nothing runs. */
  work: { activity: Activity; since: number; now: number } | undefined;
  waiting: Waiting[];
  buffer: TextBuffer;
  vim: Vim | undefined;
  completion: Completion | undefined;
  usage: string | undefined;
  overview: Overview;
  branch: string | undefined;
  /** Counts of what goes on in the background. */
  background: string[];
  /** What the user's own status command printed. */
  statusRows: string[];
  /** Takes the place of the status line. */
  notice: string | undefined;
  width: number;
  rows: number;
}

/** The columns for the draft's text, beside the panel's bar and the editor's mark. */
export const draftWidth = (width: number): number => width - 2 * GUTTER;

/** The live region. The activity is at its top, so that is what gives way on a small screen. */
export function ChatView(props: ChatProps): ReactNode {
  const { work, waiting, buffer, vim, overview, width, rows } = props;
  const statusRows = props.statusRows.slice(0, Math.floor(rows / 8));
  const room = rows - CHROME_ROWS - statusRows.length;
  const half = Math.max(1, Math.floor(room / 2));
  return (
    <Box flexDirection="column">
      {work && <ActivityView {...work} needsTwoEscapes={vim && !isAtRest(vim)} width={width} height={room - 1} />}
      <Lines lines={waitingLines(waiting, width)} />
      <Panel color={MODE_COLORS[overview.mode]}>
        <Input
          mark={buffer.text.startsWith("!") ? style.code("$") : style.bold("❯")}
          text={buffer.text}
          caret={buffer.caret}
          selection={vim && findSelection({ vim, buffer })}
          hint={work ? "Enter steers, Tab queues for later" : "Ask, or describe a change"}
          width={draftWidth(width)}
          height={half}
        />
        <Box flexDirection="column" marginTop={1}>
          <Footer {...props} statusRows={statusRows} rows={Math.min(MAX_SUGGESTIONS, half)} />
        </Box>
      </Panel>
    </Box>
  );
}

function Footer(props: ChatProps): ReactNode {
  const { notice, completion, usage, vim, overview, branch, background, statusRows, width, rows } = props;
  if (notice) return <Text color="yellow">{notice}</Text>;
  if (completion) return <Lines lines={suggestionLines(completion, rows, width - GUTTER)} />;
  if (usage) return <Lines lines={[cut(style.dim(escapeControls(oneLine(usage, width))), width - GUTTER)]} />;
  return (
    <>
      <Status vim={vim} overview={overview} branch={branch} background={background} />
      <Lines lines={statusRows.map((row) => cut(row, width - GUTTER))} />
    </>
  );
}

function waitingLines(waiting: Waiting[], width: number): string[] {
  if (!waiting.length) return [];
  const lines = waiting.slice(-MAX_WAITING).map(({ text, when }) => {
    const label = style.dim(when === "next step" ? "↳ next step" : "↳ queued   ");
    return cut(`${label}  ${escapeControls(oneLine(text, width))}`, width);
  });
  const more = waiting.length > MAX_WAITING ? `${waiting.length - MAX_WAITING} more · ` : "";
  return ["", ...lines, style.dim(`  ${more}↑ edits the last`)];
}

function suggestionLines({ suggestions, selected }: Completion, room: number, width: number): string[] {
  const start = windowStart(selected, suggestions.length, room);
  const column = Math.max(...suggestions.map(({ text, detail }) => (detail ? text.length : 0))) + 2;
  return suggestions.slice(start, start + room).map(({ text, detail = "" }, row) => {
    const name = escapeControls(text.padEnd(detail ? column : 0));
    const about = escapeControls(oneLine(detail, width));
    return cut(start + row === selected ? style.accent(`› ${name}`) + about : `  ${name}${style.dim(about)}`, width);
  });
}
