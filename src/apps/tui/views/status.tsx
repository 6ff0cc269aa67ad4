import { Box, Text } from "ink";
import type { ReactNode } from "react";
import type { Mode } from "../../../core/permissions.ts";
import type { Overview } from "../../../core/session.ts";
import { formatCost, formatDuration } from "../../../lib/text/format.ts";
import { escapeControls, oneLine } from "../../../lib/text/strings.ts";
import type { Vim } from "../editor/vim/vim.ts";
import { dotted } from "../lines.ts";

export const MODE_COLORS: Record<Mode, string> = {
  plan: "blueBright",
  ask: "cyan",
  edit: "green",
  auto: "yellow",
  full: "red",
};

const LONGEST_BRANCH = 24;
const CROWDED_PERCENT = 80;

interface StatusProps {
  vim: Vim | undefined;
  overview: Overview;
  branch: string | undefined;
  background: string[];
}

/** One row where it fits, and more where it does not. */
export function Status({ vim, overview, branch, background }: StatusProps): ReactNode {
  const { mode, strategy, model, effort, context, cost, elapsedMs } = overview;
  // Compaction can come long before the window is full, and it is what the user will notice.
  const percent = Math.min(100, Math.round((100 * context.used) / context.compactAt));
  const isCrowded = percent >= CROWDED_PERCENT;
  const setting = dotted([
    strategy !== "react" && `${strategy} strategy`,
    model.replace(/^anthropic\//, ""),
    effort,
    branch && oneLine(branch, LONGEST_BRANCH),
  ]);
  return (
    <Box flexWrap="wrap" columnGap={3}>
      {vim && (
        <Text wrap="truncate" bold={vim.mode !== "insert"} dimColor={vim.mode === "insert"}>
          {`${vim.mode.toUpperCase()} ${vim.pending}`.trim()}
        </Text>
      )}
      <Text wrap="truncate">
        <Text color={MODE_COLORS[mode]}>{mode}</Text>
        <Text dimColor> · {escapeControls(setting)}</Text>
      </Text>
      <Text wrap="truncate" dimColor={!isCrowded} color={isCrowded ? "yellow" : undefined}>
        {dotted([
          `${percent}% context${isCrowded ? ", compacts soon" : ""}`,
          cost !== null && formatCost(cost),
          formatSeconds(elapsedMs),
        ])}
      </Text>
      {dotted(background) && (
        <Text wrap="truncate" color="cyan">
          {dotted(background)}
        </Text>
      )}
    </Box>
  );
}

/** For a clock that is running, where tenths would only flicker. */
export const formatSeconds = (ms: number): string => (ms < 10_000 ? `${Math.floor(ms / 1000)}s` : formatDuration(ms));
