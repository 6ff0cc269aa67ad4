import { expect, test } from "vitest";
import { parseLoop } from "../../../src/apps/tui/commands/loop.ts";

test.each([
  ["5m check it", "check it", "5m", 300],
  ["1h30m /review", "/review", "1h30m", 5400],
  ["90 Seconds look\nagain", "look\nagain", "90s", 90],
  ["every hour look", "look", "1h", 3600],
  ["look every 1.5 days.", "look", "1.5d", 129_600],
  ["2m run it every 5m", "run it every 5m", "2m", 120],
  ["check every PR", "check every PR", "10m", 600],
  ["5 more tests", "5 more tests", "10m", 600],
])("/loop %j sends %j every %s", (args, text, every, seconds) => {
  expect(parseLoop(args)).toEqual({ text, every, ms: seconds * 1000 });
});

test.each([
  ["5m", "Say what to send"],
  ["0s look", "from 1s to 7d"],
  ["30d look", "from 1s to 7d"],
])("/loop %j is refused", (args, message) => {
  expect(() => parseLoop(args)).toThrow(message);
});
