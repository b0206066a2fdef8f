import { prompt } from '../core/assets.ts';
import type { EventOf, RunEvent } from '../core/events.ts';
import { listSome } from '../core/text.ts';
import type { Message } from '../model/types.ts';

/** One reply, its results, and all that was said before the next. Step 0 is what comes before the first reply. */
export interface Step {
  /** Counted over the whole run. */
  number: number;
  reply?: EventOf<'reply'>;
  begun: EventOf<'call'>[];
  results: EventOf<'tool'>[];
  said: { text: string; byUser: boolean }[];
  /** The estimated size of its messages. */
  tokens: number;
}

export function newStep(number: number, reply?: EventOf<'reply'>): Step {
  const step = { number, reply, begun: [], results: [], said: [], tokens: 0 };
  return reply ? { ...step, tokens: estimateTokens(messagesOf(step)) } : step;
}

/** Adds whatever the model sees of an event that follows the step's reply. */
export function addToStep(step: Step, event: RunEvent): void {
  const text = wordsOf(event);
  if (text) {
    step.said.push({ text, byUser: event.type === 'task' || event.type === 'message' });
    step.tokens += estimateTokens({ role: 'user', text });
  } else if (event.type === 'tool') {
    step.results.push(event);
    step.tokens += estimateTokens(resultMessage(event));
  } else if (event.type === 'call') {
    step.begun.push(event);
  }
}

function wordsOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case 'task':
      return event.kind === 'ask' ? prompt('question', { text: event.text }) : event.text;
    case 'message':
      return event.text;
    case 'feedback':
      return fromBelay(event.text);
    case 'violation':
      return fromBelay(event.message);
    case 'rollback':
      return event.by === 'user' ? fromBelay(prompt('user-rewound', { files: listSome(event.files) })) : undefined;
    case 'resume':
      return fromBelay(prompt('resumed'));
    case 'applied':
    case 'undone':
    case 'discarded':
      return fromBelay(prompt(`user-${event.type}`));
    default:
      return undefined;
  }
}

export function fromBelay(text: string): string {
  return `[Belay] ${text}`;
}

function resultMessage({ id, output }: EventOf<'tool'>): Message {
  return { role: 'tool', callId: id, text: output };
}

export function messagesOf({ reply, results, said }: Step): Message[] {
  const messages: Message[] = [];
  if (reply) messages.push({ role: 'assistant', text: reply.text, calls: reply.calls, carry: reply.carry });
  messages.push(...results.map(resultMessage));
  if (said.length) messages.push({ role: 'user', text: said.map(({ text }) => text).join('\n\n') });
  return messages;
}

/** Four characters a token is near enough for code and English. A server's refusal corrects the rest. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 4);
}

export function tokensOf(steps: readonly Step[]): number {
  return steps.reduce((sum, { tokens }) => sum + tokens, 0);
}
