import { prompt } from '../core/assets.ts';
import type { EventOf, RunEvent } from '../core/events.ts';
import { listSome } from '../core/text.ts';
import type { Message } from '../model/types.ts';

/** One reply, its results, and all that was said before the next. Step 0 is what comes before the first reply. */
export interface Step {
  reply?: EventOf<'reply'>;
  results: EventOf<'tool'>[];
  said: { text: string; byUser: boolean }[];
}

/** The conversation as the model sees it, counted over the whole run. */
export function stepsOf(events: readonly RunEvent[]): Step[] {
  let step: Step = { results: [], said: [] };
  const steps = [step];
  for (const event of events) {
    if (event.type === 'reply') {
      step = { reply: event, results: [], said: [] };
      steps.push(step);
    } else if (event.type === 'tool') {
      step.results.push(event);
    } else {
      const text = wordsOf(event);
      if (text) step.said.push({ text, byUser: event.type === 'task' || event.type === 'message' });
    }
  }
  return steps;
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

export function messagesOf({ reply, results, said }: Step): Message[] {
  const messages: Message[] = [];
  if (reply) messages.push({ role: 'assistant', text: reply.text, calls: reply.calls, carry: reply.carry });
  for (const { id, output } of results) messages.push({ role: 'tool', callId: id, text: output });
  if (said.length) messages.push({ role: 'user', text: said.map(({ text }) => text).join('\n\n') });
  return messages;
}

/** Four characters a token is near enough for code and English. A server's refusal corrects the rest. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 4);
}
