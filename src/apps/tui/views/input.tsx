import { Box, Text } from "ink";
import type { ReactNode } from "react";
import { layOut, type Row, rowText, toPoint } from "../editor/layout.ts";
import { markPlaceholders } from "../editor/pastes.ts";
import { cut, GUTTER, windowStart } from "../lines.ts";
import { style } from "../render/style.ts";
import { Caret, Lines } from "./frame.tsx";

interface InputProps {
  mark: string;
  text: string;
  caret: number;
  selection?: { from: number; to: number };
  /** Shown while there is no text. */
  hint: string;
  /** The room for the text, beside the mark. */
  width: number;
  height: number;
}

function paintRow(row: Row, selection: InputProps["selection"]): string {
  if (!selection) return rowText(row);
  const part = (from: number, to: number): Row => row.filter(({ at }) => from <= at && at < to);
  const { from, to } = selection;
  // A line end shows as a space, or a selected empty line could not be seen.
  const selected = part(from, to).map(({ shown }) => shown || " ");
  return rowText(part(0, from)) + style.inverse(selected.join("")) + rowText(part(to, Infinity));
}

/** Text being typed. When it is taller than `height`, it scrolls with the caret. */
export function Input({ mark, text, caret, selection, hint, width, height }: InputProps): ReactNode {
  const rows = layOut(text, width);
  const { x, y } = toPoint(rows, caret);
  const start = windowStart(y, rows.length, height);
  const lines = rows.slice(start, start + height).map((row) => markPlaceholders(paintRow(row, selection), style.code));
  return (
    <Box>
      <Box width={GUTTER} flexShrink={0} flexDirection="column" justifyContent="space-between">
        <Text>{start > 0 && height > 1 ? style.dim("↑") : mark}</Text>
        {start + height < rows.length && height > 1 && <Text dimColor>↓</Text>}
      </Box>
      <Caret at={{ x, y: y - start }}>
        <Box flexDirection="column">
          <Lines lines={text ? lines : [cut(style.dim(hint), width)]} />
        </Box>
      </Caret>
    </Box>
  );
}
