import { needs } from "./scratch.ts";
import { world } from "./world.ts";

/** A repository with one commit, for a test that needs the sandbox. */
export function committed(context, files = {}) {
  needs(context, "bwrap");
  const w = world({ "a.txt": "a", ...files });
  w.git("add", ".");
  w.git("commit", "-qm", "start");
  return w;
}
