import type { RawReply } from '../protocol.ts';
import type { Digest, Message, ToolSpec } from '../types.ts';
import type { Functions, Generated, HistoryItem } from './llama.ts';

export interface Prompt {
  history: HistoryItem[];
  functions?: Functions;
  grammar?: string;
  temperature: number;
}

/** How a local model is told of tools, and calls them. */
export interface Style {
  prompt(request: { messages: Message[]; tools: ToolSpec[]; digest?: Digest }): Prompt;
  read(generated: Generated): Omit<RawReply, 'cutOff'>;
}
