// What a terminal session does about settings that need trust, or that change while it is open.
import { agentHome, readEnvironment } from "../../config/home.ts";
import type { Guards, Settings } from "../../config/settings/settings.ts";
import { declineTrust, grantTrust, listNewSince, wasDeclined } from "../../config/trust/trust.ts";
import type { OpenSession } from "../../session/open-session.ts";
import { resolveOptions } from "../../session/options.ts";
import type { SettingsChange, TrustQuestion } from "../tui/host.ts";

type Resolved = Awaited<ReturnType<typeof resolveOptions>>;

export interface SettingsWatch {
  /** Each question is given once, unless `again`. */
  toTrustQuestion(found: Resolved, again?: boolean): TrustQuestion | undefined;
  /**
   * Hands the session the rules and hooks that are on disk now, as far as they are trusted. Without `ask`, only
   * new deny and ask rules. It says each thing once.
   */
  update(session: OpenSession, ask?: (question: TrustQuestion) => Promise<void>): Promise<SettingsChange>;
}

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

/** Without the allow rules, which an approval's "always" adds to while they already hold. */
const listNoteworthy = ({ deny, ask, hooks, claudeHooks }: Guards): unknown => [deny, ask, hooks, claudeHooks];

/** What the session's processes were started with. */
const listFixed = ({ mcpServers, env, sandbox }: Settings): unknown => [mcpServers, env, sandbox];

const pickGuards = ({ allow, ask, deny, commandRules, hooks, claudeHooks }: Settings): Guards => ({
  allow,
  ask,
  deny,
  commandRules,
  hooks,
  claudeHooks,
});

/** Drops nothing. Untrusted settings lack the project's hooks, which may be guards. */
const addLimits = (held: Settings, { deny, ask }: Settings): Guards => ({
  ...pickGuards(held),
  deny: [...new Set([...held.deny, ...deny])],
  ask: [...new Set([...held.ask, ...ask])],
});

/** A task's worktree has the settings, and so the trust, of the checkout that it came from. */
const findProject = ({ options }: Resolved): string => options.task?.origin ?? options.workspace;

const awaitsTrust = (found: Resolved): boolean =>
  found.untrusted !== undefined && !wasDeclined(agentHome(), findProject(found), found.untrusted.digest);

/** A file that is half written is reported when it is read in earnest. */
const readAgain = (session: OpenSession): Promise<Resolved | undefined> =>
  resolveOptions({}, readEnvironment(), session.options()).catch(() => undefined);

export function watchSettings(atStart: Resolved): SettingsWatch {
  const asked = new Set<string>();
  const warned = new Set(atStart.warnings);
  let noticed: unknown;

  const isUnasked = (found: Resolved): boolean =>
    awaitsTrust(found) && !asked.has(findProject(found) + found.untrusted?.digest);

  function toTrustQuestion(found: Resolved, again = false): TrustQuestion | undefined {
    if (!found.untrusted || !(again || isUnasked(found))) return undefined;
    const [project, { enables, digest }] = [findProject(found), found.untrusted];
    asked.add(project + digest);
    const added = listNewSince(agentHome(), project, enables);
    return {
      enables: added,
      unchanged: enables.length - added.length,
      decide: (trusted) =>
        trusted ? grantTrust(agentHome(), project, digest, enables) : declineTrust(agentHome(), project, digest),
    };
  }

  function findLeft(found: Resolved, held: Settings): SettingsChange["left"] {
    if (awaitsTrust(found)) return isUnasked(found) ? "trust" : undefined;
    return differ(listFixed(found.settings), listFixed(held)) ? "reload" : undefined;
  }

  async function update(
    session: OpenSession,
    ask?: (question: TrustQuestion) => Promise<void>,
  ): Promise<SettingsChange> {
    const found = await readAgain(session);
    if (!found) return { warnings: [] };
    const question = ask && toTrustQuestion(found);
    if (question) return ask(question).then(() => update(session, ask));

    const held = session.settings;
    // A switch of branches can take a rule away, so that waits for someone who reads the note.
    const guards = ask && !awaitsTrust(found) ? pickGuards(found.settings) : addLimits(held, found.settings);
    const lifted = [...held.deny, ...held.ask].filter((rule) => ![...guards.deny, ...guards.ask].includes(rule));
    const isTaken = differ(listNoteworthy(guards), listNoteworthy(held));
    if (differ(guards, pickGuards(held))) session.replaceGuards(guards);

    const left = findLeft(found, held);
    const before = noticed;
    noticed = left && [found.untrusted?.digest, listFixed(found.settings)];
    // The last one says to run `agent trust`, and here the user is asked.
    const warnings = (found.untrusted ? found.warnings.slice(0, -1) : found.warnings).filter(
      (text) => !warned.has(text),
    );
    for (const text of warnings) warned.add(text);
    return { isTaken, lifted, left: differ(noticed, before) ? left : undefined, warnings };
  }

  return { toTrustQuestion, update };
}
