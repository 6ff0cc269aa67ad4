import type { Settings } from "../config/settings/settings.ts";
import { errorMessage, UsageError } from "../core/errors.ts";
import { type Model, withoutWindowSuffix } from "../core/model.ts";
import type { Options } from "../core/options.ts";
import { parseModelName } from "../model/catalogue.ts";
import { findNewest, isAlias } from "../model/listings.ts";
import type { AgentModels, ModelUser } from "../runtime/agent.ts";
import type { Journal } from "../state/journal.ts";
import { checkProvider, modelFor, withModel } from "./provider.ts";

/** Gives an agent its models, and the source for those of its sub-agents. */
export type ModelSource = (journal: Journal) => { models: AgentModels; forChildren: ModelSource };

/** The models that the options and the settings name. Connections are shared. */
export function configuredModels(settings: Settings): ModelSource {
  const connected = new Map<string, Model>();
  function connect(chosen: Options): Model {
    const key = JSON.stringify([chosen.model, chosen.baseUrl, chosen.contextWindow]);
    const model = connected.get(key) ?? modelFor(chosen, settings);
    connected.set(key, model);
    return model;
  }

  return function source(journal) {
    const options = (): Options => journal.options;
    const warn = (text: string): void => journal.emit({ type: "warning", text });

    /** A second model that cannot be used is passed over, since the run can go on without it. */
    function another(name: string | undefined, source: string, check = (_: Options): void => {}): Options | undefined {
      if (name === undefined) return undefined;
      try {
        const chosen = withModel(options(), name);
        check(chosen);
        checkProvider(chosen, settings);
        return chosen.model === options().model ? undefined : chosen;
      } catch (error) {
        warn(`${source} is passed over. ${errorMessage(error)}`);
        return undefined;
      }
    }

    function optionsFor(user: ModelUser): Partial<Options> {
      const { name, model, source } = user;
      const isCommand = "format" in user;
      const whoMay = isCommand ? "Only a command in your home folder" : "Only an agent in ~/.agents/agents";
      // A project's files load without trust, so they must not send the user's code to another provider.
      return choose(
        model,
        `The model of ${isCommand ? "/" : "the agent "}${name}`,
        source === "project" ? whoMay : undefined,
      );
    }

    /** With `whoMay`, the model has to be of the session's provider, and the warning says who is free of that. */
    function choose(model: string | undefined, label: string, whoMay: string | undefined): Partial<Options> {
      // An alias means nothing to a provider that does not serve Claude.
      const id = model && withoutWindowSuffix(model);
      if (id && isAlias(id) && !findNewest(parseModelName(options().model).provider, id)) return {};
      const chosen = another(id, label, (wanted) => {
        const elsewhere = parseModelName(wanted.model).provider !== parseModelName(options().model).provider;
        if (elsewhere && whoMay) throw new UsageError(`${whoMay} may name another provider.`);
      });
      return chosen ? { model: chosen.model, baseUrl: chosen.baseUrl, contextWindow: chosen.contextWindow } : {};
    }

    const models: AgentModels = {
      optionsFor,
      // As in Claude Code, a quick model decides unless the hook names one.
      forHook: (model = "haiku") => connect({ ...options(), ...choose(model, "The model of a hook", "No hook") }),
      current: () => connect(options()),
      summariser: () => connect(another(settings.summaryModel, "The setting summary_model") ?? options()),
      fallback() {
        const chosen = another(settings.fallbackModel, "The setting fallback_model");
        return chosen && { model: connect(chosen), options: chosen };
      },
    };
    return { models, forChildren: source };
  };
}
