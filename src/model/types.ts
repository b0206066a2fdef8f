import type { StoredImage, ToolCall, Usage } from '../core/events.ts';

export interface Image extends StoredImage {
  /** Read only as a request leaves, so that a history holds no image's content. */
  base64?: string;
}

export type Message =
  | { role: 'system' | 'user'; text: string; images?: Image[] }
  | { role: 'assistant'; text: string; calls: ToolCall[]; carry?: unknown }
  | { role: 'tool'; callId: string; text: string; images?: Image[] };

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

/** Where the task stands. */
export interface Digest {
  /** The files that bear on it as they are now, the latest results, and the user's words. */
  text: string;
  /** Its next call must change one of these files. */
  mustChange?: string[];
  mustFinish?: boolean;
  /** How many of its calls in a row have led nowhere. */
  misses: number;
}

export interface ModelRequest {
  messages: Message[];
  tools: ToolSpec[];
  /** The reply must call a tool. That holds where the provider can enforce it. */
  requireCall?: boolean;
  /** Asked for only by a model that is too small to follow `messages`. */
  digest?(): Promise<Digest>;
  readImage?(image: StoredImage): Buffer | undefined;
  signal: AbortSignal;
  onText(text: string): void;
  /** The model's thinking, or the provider's summary of it. */
  onThinking?(text: string): void;
  /** Tells the user of a retry or a dropped parameter. Text streamed so far no longer counts. */
  onNotice(text: string): void;
}

export interface ModelReply {
  text: string;
  /** Each has an id that is unique in the conversation. */
  calls: ToolCall[];
  /** Estimated where the server reports none. */
  usage: Usage;
  /** JSON that the provider wants back with this reply in later requests. */
  carry?: unknown;
  /** The output limit ended it before the model was done. */
  cutOff?: boolean;
}

export interface Model {
  /** As the user named it. */
  readonly name: string;
  /** In tokens, where known. */
  readonly contextWindow: number | undefined;
  /** What a prompt of that many tokens would cost, where the price is known by now. */
  priceOf?(input: number): number | undefined;
  /** The price of a cached token, as a part of the price of one that is new to the cache. */
  readonly cachedShare?: number;
  /** Rejects with a `ServiceError` that names the remedy, or with the signal's reason. */
  reply(request: ModelRequest): Promise<ModelReply>;
}
