import { randomBytes } from 'node:crypto';
import type { ToolCall } from '../core/events.ts';
import { isRecord, parseJson } from './json.ts';
import type { Message } from './types.ts';

/** Reasoning means something only to the model that wrote it. */
export interface SealedCarry {
  version: 1;
  from: string;
  data: unknown;
}

/** What a server has turned out to need of the history. */
export interface HistoryShape {
  /** Whose carried reasoning is sent back. */
  carryFrom: string | undefined;
  /** Its chat template refuses a `user` message straight after a `tool` message. */
  alternates: boolean;
  hasSystemRole: boolean;
}

/** Mistral's chat templates take nothing but nine letters and digits. */
export const newCallId = (): string => randomBytes(5).toString('hex').slice(1);

/** Servers parse the arguments of earlier calls, and would refuse every later request over a malformed one. */
function wellFormed(call: ToolCall): ToolCall {
  return {
    ...call,
    name: call.name || 'unnamed',
    arguments: isRecord(parseJson(call.arguments)) ? call.arguments : '{}',
  };
}

function tidied(message: Message, previous: Message | undefined, shape: HistoryShape): Message {
  if (message.role === 'system') {
    const leads = !previous || previous.role === 'system';
    return leads && shape.hasSystemRole ? message : { role: 'user', text: message.text };
  }
  if (message.role === 'tool') return { ...message, text: message.text || '(no output)' };
  if (message.role !== 'assistant') return message;
  const sealed = message.carry as SealedCarry | undefined;
  return {
    role: 'assistant',
    text: message.text.trim() || message.calls.length ? message.text : '(no reply)',
    calls: message.calls.map(wellFormed),
    carry: sealed?.version === 1 && sealed.from === shape.carryFrom ? sealed.data : undefined,
  };
}

/** The history in a form that strict servers and chat templates accept. */
export function shapeHistory(messages: Message[], shape: HistoryShape): Message[] {
  const shaped: Message[] = [];
  for (const original of messages) {
    const previous = shaped.at(-1);
    const message = tidied(original, previous, shape);
    if (previous?.role === message.role && (message.role === 'user' || message.role === 'system')) {
      shaped[shaped.length - 1] = { role: message.role, text: `${previous.text}\n\n${message.text}` };
      continue;
    }
    // Folding the text into the tool's result instead would turn the user's words into data.
    if (shape.alternates && previous?.role === 'tool' && message.role === 'user') {
      shaped.push({ role: 'assistant', text: 'Noted.', calls: [] });
    }
    shaped.push(message);
  }
  return shaped;
}
