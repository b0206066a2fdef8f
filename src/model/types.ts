import type { ToolCall, Usage } from '../core/events.ts';

export type Message =
  | { role: 'system' | 'user'; text: string }
  | { role: 'assistant'; text: string; calls: ToolCall[]; carry?: unknown }
  | { role: 'tool'; callId: string; text: string };

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  messages: Message[];
  tools: ToolSpec[];
  signal: AbortSignal;
  onText(text: string): void;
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
}

export interface Model {
  /** As the user named it. */
  readonly name: string;
  /** In tokens, where known. */
  readonly contextWindow: number | undefined;
  /** Rejects with a `ServiceError` that names the remedy, or with the signal's reason. */
  reply(request: ModelRequest): Promise<ModelReply>;
}
