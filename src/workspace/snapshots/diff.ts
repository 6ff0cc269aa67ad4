import type { FileChange } from "../../core/changes.ts";
import type { Snapshots } from "./snapshots.ts";

/** Changes whose versions are in the store, as one unified diff. */
export async function buildDiff(snapshots: Snapshots, changes: FileChange[]): Promise<string> {
  const { unifiedDiff } = await import("../files/diff.ts");
  const diffs: string[] = [];
  for (const { path, before, after } of changes) {
    const [old, fresh] = await Promise.all(
      [before, after].map((version) => (version ? snapshots.content(version) : undefined)),
    );
    const special =
      after && after.mode !== (before?.mode ?? "100644")
        ? `${path}: mode ${before?.mode ?? "none"} → ${after.mode}`
        : "";
    // A blank line of context is a space, without which a hunk would run on into the next file.
    diffs.push(unifiedDiff(path, old, fresh).replace(/\n$/, ""), special);
  }
  return diffs.filter(Boolean).join("\n");
}
