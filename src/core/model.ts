import type { Block, Message } from "./messages.ts";

export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

/** All that was sent, cached or not. For one request, that is the size of its context. */
export const inputTokens = (usage: Usage): number => usage.input + usage.cache_read + usage.cache_write;

/** USD a million tokens. */
export type Price = Usage;

export interface ModelInfo {
  window: number;
  maxOutput: number;
  thinking: "adaptive" | "budget" | "none";
  price?: Price;
  /** Every price is multiplied by `factor` for a request with more than `above` input tokens. */
  surcharge?: { above: number; factor: number };
  /** Each reply says what it cost, so a cost budget can be kept without a price. */
  reportsCost?: boolean;
}

export interface ToolDefinition {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

export const EFFORTS = ["none", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export type Purpose = "turn" | "summary" | "delegate" | "candidate" | "judge" | "memory";

export interface ModelRequest {
  purpose: Purpose;
  system: string;
  tools: ToolDefinition[];
  messages: readonly Message[];
  maxTokens: number;
  /** Absent for the model's own default. */
  effort?: Effort;
  /** The last reply only wrote a call out as text. A provider that can force a real one does. */
  requireCall?: boolean;
  /** The provider may search the web, once. Only Anthropic's format has this. */
  searchesWeb?: boolean;
  /** The same for all requests of a session, so that a provider routes them to one cache. */
  cacheKey?: string;
}

/** `cut`: the output limit ended it. `full`: the window did. `pause`: the provider wants to be asked again. */
export type Stop = "end" | "cut" | "full" | "pause" | "refusal";

export interface Reply {
  blocks: Block[];
  stop: Stop;
  /** The provider's own reason for a refusal. */
  stopReason?: string;
  usage: Usage;
  /** In USD, where the provider says what it charged. That wins over the price list. */
  cost?: number;
  /** What the provider's support asks for. */
  requestId?: string;
  /** For the user, such as that the server seems to cut prompts short. */
  warning?: string;
}

export interface Delta {
  /** For `call`, the text is the name of the tool whose arguments have begun to arrive. */
  kind: "text" | "thinking" | "call";
  text: string;
}

export interface Model {
  /** `provider/id`. */
  name: string;
  info: ModelInfo;
  /** The window that a server on this machine really gives the model, where it tells. Never throws. */
  realWindow?(signal: AbortSignal): Promise<number | undefined>;
  /** Corrects `info` from the provider's own list of models. Called before the first request. Never throws. */
  loadInfo?(signal: AbortSignal): Promise<void>;
  /** One attempt. Gives a whole reply or throws a `ModelError`. */
  complete(request: ModelRequest, signal: AbortSignal, onDelta: (delta: Delta) => void): Promise<Reply>;
}

/** The models of one agent. Which they are can change while it runs. */
export interface Models {
  current(): Model;
  summariser(): Model;
}

/**
 * `transient` is worth a retry. `quota` lasts until a spend cap is raised or a quota is renewed. `thinking` and
 * `images` mean that the provider refuses that part of the history, and `overflow` that there is too much of it.
 */
export type ModelErrorKind = "transient" | "quota" | "thinking" | "images" | "overflow" | "fatal";

export interface ModelErrorDetails {
  /** The HTTP status. */
  status?: number;
  requestId?: string;
  /** How long the provider asks to wait, or for `quota` how long until it is renewed. */
  retryAfterMs?: number;
  /** What a broken stream had already been billed for. */
  usage?: Usage;
  unreachable?: boolean;
  /** The limit that an overflow names. */
  window?: number;
}

export class ModelError extends Error {
  constructor(
    readonly kind: ModelErrorKind,
    message: string,
    readonly details: ModelErrorDetails = {},
  ) {
    super(message);
  }
}

/** Claude Code asks for a larger window with `[1m]` after a name, of which that is no part. */
export const withoutWindowSuffix = (name: string): string => name.replace(/\[1m\]$/i, "");
