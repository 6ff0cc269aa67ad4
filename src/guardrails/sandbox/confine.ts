import fs from "node:fs";
import path from "node:path";
import { attempt } from "../../lib/files.ts";
import { isInside } from "../../lib/paths.ts";
import type { Launch } from "../../workspace/commands/process.ts";
import type { Confined, Sandbox } from "../../workspace/commands/sandbox.ts";
import type { Backend, CommandProfile } from "./backend.ts";
import { mendBranchConfig } from "./branch-config.ts";
import {
  applyUpdate,
  type CheckoutWatcher,
  createCheckoutWatcher,
  describeHiddenEdits,
  describeStuck,
  removeFile,
} from "./checkouts.ts";
import { sandboxEnvironment } from "./environment.ts";
import { resolved, tryStat } from "./files.ts";
import { fewFrozen } from "./frozen.ts";
import { createGateway } from "./gateway.ts";
import { createGit, type Git } from "./git.ts";
import { createHiddenNotes } from "./hidden-notes.ts";
import { hintsFor } from "./hints.ts";
import { describeMissingHooks } from "./husky.ts";
import type { SandboxOptions } from "./options.ts";
import { OWN_BRANCH_SETTINGS } from "./own-branch.ts";
import { buildPolicy, type Policy, privateTmp, workspaceRoots, writableRoots } from "./policy.ts";
import { watchName } from "./protected-paths.ts";
import { createRepositoryReader, findCommonDir } from "./repositories.ts";
import { createSurvey, type Findings } from "./survey.ts";
import { createCaches, readToolchains } from "./toolchains.ts";

export type Opened = Pick<Sandbox, "confine" | "close"> & Pick<CheckoutWatcher, "watchFetch">;

/** Each one costs a few mounts a command. */
const MAX_NESTED_REPOSITORIES = 32;

export async function openSandbox(options: SandboxOptions, backend: Backend): Promise<Opened> {
  const gateway = createGateway(options, backend);
  const [roots, tmp] = [workspaceRoots(options), privateTmp(options)];
  const skipped = ["/dev", "/proc", "/sys", resolved(options.agentHome), resolved(options.tempDir)];
  const surveys = roots.map((root) => createSurvey(root, options.hidden, skipped, options.frozen));
  const git = createGit(options.environment.variables, writableRoots(options));
  const policyFor = createPolicyMaker(options, git);
  const { watchCheckouts, watchFetch } = createCheckoutWatcher(git);
  const asideDir = path.join(options.tempDir, "set-aside");
  /** Kept up while jobs run. The user may well create the other guarded names meanwhile, but never this one. */
  const redirections = new Map<string, () => string[]>();
  const undoRedirections = (): string[] => [...redirections.values()].flatMap((undo) => undo());
  const caches = createCaches(options, backend);
  /** A command may have failed for want of something that the user, or a command outside, has since put in a cache. */
  let hasFailed = false;

  const describeHidden = createHiddenNotes(git, options.workspace);

  /** Looks at the workspace as it is just before a command. `review` is for what that command does. */
  async function prepare(launch: Launch): Promise<CommandProfile & Pick<Confined, "review">> {
    fs.mkdirSync(tmp, { recursive: true, mode: 0o700 });
    const notes = undoRedirections();
    const [hosts, command] = [options.hosts(), launch.argv.at(-1) ?? ""];
    const toolchains = await readToolchains(launch.env, options);
    const opening = gateway.open(hosts, { env: launch.env, logins: toolchains.logins });
    // Its failure is thrown below, where it is awaited.
    opening.catch(() => {});
    const looks = await Promise.all(surveys.map(({ look }) => look(options.describeRules?.())));
    const few = roots.map((root, index) => fewFrozen(root, looks[index]?.frozen ?? []));
    const hidden = looks.flatMap((found) => found.hidden).filter((name) => !options.exempt?.(name));
    const repositories = looks.flatMap((found) => found.repositories);
    const policy = policyFor(
      { hidden, repositories, frozen: few.flatMap(({ paths }) => paths) },
      // Without a stand-in, hiding a tool's settings would hide its registry too.
      { writable: [caches.own()], credentialPaths: backend.layers ? toolchains.secretive : [] },
    );
    if (launch.readOnly) {
      const scratch = [tmp, resolved(caches.own())];
      for (const rule of policy.rules)
        if (rule.access === "write" && !scratch.includes(rule.path)) rule.access = "read";
    }
    const refresh = hasFailed;
    hasFailed = false;
    const [proxyUrl, cached] = await Promise.all([
      opening,
      caches.forCommand(launch, toolchains, policy.rules, refresh),
    ]);
    const hasHosts = hosts.length > 0;
    const circumstances = {
      command,
      hasHosts,
      hasLogins: toolchains.logins.length > 0,
      hidden,
      widened: few.flatMap(({ widened }) => widened),
    };
    for (const name of policy.repositories.map(({ commonDir }) => `${commonDir}/commondir`)) {
      if (!redirections.has(name)) redirections.set(name, watchName(name, asideDir));
    }
    const watches = policy.guarded.map((name) => watchName(name, asideDir));
    const findUpdates = watchCheckouts(policy.repositories.filter(({ root }) => roots.includes(root)));
    const gitSettings = policy.lockFolder && OWN_BRANCH_SETTINGS;
    return {
      policy,
      env: sandboxEnvironment(
        { ...launch.env, ...cached.env },
        { tmp: backend.tmp, command, proxyUrl, hasHosts, gitSettings },
      ),
      layers: cached.layers,
      harmless: toolchains.harmless,
      review(output, exit): string[] {
        hasFailed ||= Boolean(exit);
        const redirected = undoRedirections();
        const updates = findUpdates().filter(({ file }) => !options.hidden(file) && !options.frozen?.(file));
        // Or what git made would be set aside, along with whatever else was planted beside it.
        for (const { file, isNew } of updates) if (isNew) attempt(() => removeFile(file));
        const undone = watches.splice(0).flatMap((undo) => undo());
        const mayConfigure = !options.ownBranch && !launch.readOnly;
        const explained = [
          ...updates.map(applyUpdate),
          ...describeStuck(git, options.workspace, output, updates),
          ...(mayConfigure ? mendBranchConfig(git, options.workspace, command, output) : []),
          ...(mayConfigure ? describeMissingHooks(git, options.workspace, output) : []),
          // A job is looked at many times, and has no exit code until the last.
          ...((exit !== null && backend.describeMissed?.(command, output)) || []),
        ];
        return [
          ...notes.splice(0),
          ...undone,
          ...describeHidden(hidden, command, exit),
          ...(exit === null ? [] : describeHiddenEdits(git, options.workspace, command, hidden)),
          ...redirected,
          ...(explained.length > 0 ? explained : hintsFor(output, exit, circumstances)),
        ];
      },
    };
  }

  return {
    watchFetch,
    async confine(plain: Launch): Promise<Confined> {
      let prepared: Pick<Confined, "review"> | undefined;
      const launch = await backend.wrap(plain, async () => {
        const terms = await prepare(plain);
        prepared = terms;
        return terms;
      });
      return {
        launch,
        review: (output, exit) => prepared?.review(output, exit) ?? [],
        isFalseStart: (output) => backend.isFalseStart?.(plain, output) === true,
        refusedHosts: gateway.takeRefused,
      };
    },
    async close(): Promise<void> {
      undoRedirections();
      for (const survey of surveys) survey.close();
      gateway.close();
    },
  };
}

type MorePaths = Pick<SandboxOptions, "writable" | "credentialPaths">;

/** Gives a function that turns the latest look at the workspace into a policy. */
function createPolicyMaker(options: SandboxOptions, git: Git): (found: Findings, more: MorePaths) => Policy {
  const roots = workspaceRoots(options);
  const repositoryAt = createRepositoryReader(git, roots, options.environment.home);
  let nested: string[] | undefined;

  return (found: Findings, more: MorePaths): Policy => {
    // A nested repository that appears later is the commands' own, and theirs to configure or delete.
    nested ??= found.repositories.filter((root) => !roots.includes(root)).slice(0, MAX_NESTED_REPOSITORIES);
    const known = [...roots, ...nested].flatMap((root) => repositoryAt(root) ?? []);
    // But in a new worktree of one of these, git must not record a stand-in either.
    const worktrees = found.repositories
      .filter((root) => !known.some((each) => each.root === root) && found.hidden.some((name) => isInside(root, name)))
      .filter((root) => known.some(({ commonDir }) => commonDir === findCommonDir(root, roots)))
      .flatMap((root) => repositoryAt(root) ?? []);
    const repositories = [...known, ...worktrees.map((worktree) => ({ ...worktree, guarded: [] }))];
    // A link named like a secret hides the file that it leads to, but never a whole folder.
    const hidden = found.hidden.filter((name) => tryStat(name)?.isDirectory() || tryStat(resolved(name))?.isFile());
    const writable = [...options.writable, ...more.writable];
    const credentialPaths = [...options.credentialPaths, ...more.credentialPaths];
    return buildPolicy({ ...options, writable, credentialPaths }, hidden, repositories, found.frozen);
  };
}
