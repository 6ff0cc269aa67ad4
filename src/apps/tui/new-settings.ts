import { firstFew } from "../../lib/text/format.ts";
import type { Host } from "./host.ts";
import { askForTrust } from "./setup/welcome.ts";
import type { Stage } from "./stage.tsx";
import type { Transcript } from "./transcript/transcript.ts";

const LEFT = {
  trust: "The project's settings have changed, and wait for your trust. Your next prompt asks, and so does /reload.",
  reload: "Servers, variables or sandbox settings have changed, and this session has the old ones. /reload reads them.",
};

/** Takes up what has changed on disk, and says what it could not. Without `ask`, nobody is held up by a question. */
export async function takeNewSettings(host: Host, note: Transcript["note"], ask?: Stage["ask"]): Promise<void> {
  const {
    isTaken,
    lifted = [],
    left,
    warnings,
  } = await host.updateSettings(ask && ((question) => askForTrust(ask, question)));
  for (const text of warnings) note("warning", text);
  if (isTaken) note("accent", "Rules or hooks have changed on disk, and the new ones hold from now.");
  if (lifted.length > 0) note("warning", `No longer denied or asked about: ${firstFew(lifted, 10)}`);
  if (left) note("warning", LEFT[left]);
}
