import { storeKey } from "../../config/credentials.ts";
import { agentHome, readEnvironment } from "../../config/home.ts";
import type { Settings } from "../../config/settings/settings.ts";
import { saveSetting } from "../../config/user-file.ts";
import { UsageError } from "../../core/errors.ts";
import type { Options } from "../../core/options.ts";
import {
  chooseEffort,
  DEFAULT_MODEL,
  isKnown,
  listedModels,
  modelInfo,
  parseModelName,
} from "../../model/catalogue.ts";
import { modelsAt } from "../../model/connect.ts";
import { allProviders, type Provider } from "../../model/providers.ts";
import { configuredModel, resolveOptions } from "../../session/options.ts";
import { checkServer, missingKey, serverFor, withModel } from "../../session/provider.ts";
import type { FirstRun, ListedModel, Models } from "../tui/host.ts";
import { knownModels, toInfo } from "./models.ts";

const LIST_TIMEOUT_MS = 5000;

const readProvider = (model: string): string => parseModelName(model).provider;

/** What the terminal session can say about models, from where `options` stand. */
export function modelsFor(options: Options, settings: Settings): Models {
  const current = readProvider(options.model);
  const providers = allProviders(settings.providers);
  const hasKey = ({ name }: Provider): boolean => !missingKey(`${name}/any`, settings);

  function listed(name: string): ListedModel {
    if (readProvider(name) !== "local" && !isKnown(name, settings)) return { name };
    const { window, price } = toInfo(name, settings);
    return { name, window, price };
  }

  /** A preset that the user has done nothing about is not asked, so that nothing is probed unbidden. */
  function isUnlisted(provider: Provider): boolean {
    const { name, needsKey, urlEnv } = provider;
    if (!hasKey(provider)) return false;
    if (Object.keys(settings.providers).some((own) => own.toLowerCase() === name)) return true;
    if (listedModels().some((model) => readProvider(model) === name)) return false;
    return name === current || needsKey || Boolean(urlEnv && process.env[urlEnv]);
  }

  return {
    known: () => [...new Set([...knownModels(settings), options.model])].map(listed),
    unlisted: () => providers.filter(isUnlisted).map(({ name }) => name),
    async served(provider) {
      const server = serverFor(provider, settings, provider === current ? options.baseUrl : undefined);
      checkServer(server);
      return (await modelsAt({ ...server, stallMs: LIST_TIMEOUT_MS })).map((id) => listed(`${provider}/${id}`));
    },
    chooseEffort: (wanted) => chooseEffort(modelInfo(options.model, settings), wanted),
    accounts: () =>
      providers.flatMap((provider) => {
        const { name, needsKey, keyEnv } = provider;
        return needsKey && keyEnv ? [{ provider: name, variable: keyEnv, hasKey: hasKey(provider) }] : [];
      }),
    saveKey: (provider, key) => storeKey(agentHome(), provider, key),
  };
}

/** The setting base_url goes with the setting model, and must not come to receive another provider's key. */
const movesAddress = (model: string, settings: Settings): boolean =>
  Boolean(settings.baseUrl) && readProvider(settings.model ?? DEFAULT_MODEL) !== readProvider(model);

/** Writes the session's model or effort to the user's settings, and gives it. */
export async function saveDefault(name: "model" | "effort", options: Options, settings: Settings): Promise<string> {
  const value = options[name] ?? settings[name];
  if (!value) throw new UsageError("No effort has been chosen yet. Choose one with /effort.");
  if (name === "model" && movesAddress(value, settings))
    throw new UsageError("Your setting base_url is for another provider. Change it and the setting model together.");
  await saveSetting(agentHome(), name, value);
  const next = (await resolveOptions({ cwd: options.cwd }, readEnvironment(), undefined)).settings[name];
  if (
    next !== value ||
    (name === "model" && configuredModel({ ...settings, model: next }, readEnvironment()) !== value)
  )
    throw new UsageError(
      `Saved, but this project's settings or the environment name another ${name}, which wins here.`,
    );
  return value;
}

/** Nothing when `options.model` has its key or needs none. `use` takes the options for the model chosen instead. */
export function firstRun(options: Options, settings: Settings, use: (chosen: Options) => void): FirstRun | undefined {
  const missing = missingKey(options.model, settings);
  if (!missing) return undefined;
  // A key that is missing only for this once must not cost the user a setting that works.
  const hasOwnModel = !missingKey(configuredModel(settings, readEnvironment()), settings);
  const localPresets = allProviders({}).filter(({ selfHosted, baseUrl }) => selfHosted && baseUrl);

  return {
    wanted: { model: options.model, variable: missing.variable },
    models: modelsFor(options, settings),
    localAddresses: () => Object.fromEntries(localPresets.map(({ name }) => [name, serverFor(name, settings).baseUrl])),
    async choose(model) {
      if (model !== options.model) use(withModel(options, model));
      if (hasOwnModel || movesAddress(model, settings)) return false;
      await saveSetting(agentHome(), "model", model);
      return true;
    },
  };
}
