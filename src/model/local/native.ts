import { parseJson } from '../../core/json.ts';
import type { Message } from '../types.ts';
import { fieldsOf, type Schema } from './grammar.ts';
import type { FunctionCall, HistoryItem, Piece } from './llama.ts';
import type { Style } from './style.ts';

interface Carry {
  /** The reply token for token, so that the next prompt starts with what is already evaluated. */
  pieces?: Piece[];
  rawCalls?: unknown[];
}

function resultsOf(messages: Message[]): Map<string, string> {
  return new Map(messages.flatMap((each) => (each.role === 'tool' ? [[each.callId, each.text]] : [])));
}

/** The engine's grammar has no optional argument, so null stands for one that is left out. */
function withNulls(schema: Schema): unknown {
  if (schema.enum) return { enum: schema.enum };
  if (schema.items) return { type: 'array', items: withNulls(schema.items) };
  if (schema.type !== 'object') return { type: schema.type };
  const properties = fieldsOf(schema).map(({ name, schema: field, isOptional }) => {
    return [name, isOptional ? { oneOf: [{ type: 'null' }, withNulls(field)] } : withNulls(field)];
  });
  return { type: 'object', properties: Object.fromEntries(properties) };
}

/** The engine keeps a call with its result, and all that the model does between two user messages in one item. */
function nativeHistory(messages: Message[]): HistoryItem[] {
  const results = resultsOf(messages);
  const history: HistoryItem[] = [];
  for (const message of messages) {
    if (message.role === 'tool') continue;
    if (message.role !== 'assistant') {
      history.push({ type: message.role, text: message.text });
      continue;
    }
    const carry = message.carry as Carry | undefined;
    const calls = message.calls.map(
      ({ id, name, arguments: json }, index): FunctionCall => ({
        type: 'functionCall',
        name,
        params: parseJson(json),
        result: results.get(id) ?? '',
        rawCall: carry?.rawCalls?.[index],
        startsNewChunk: index === 0,
      }),
    );
    const response = [...(carry?.pieces ?? [message.text].filter(Boolean)), ...calls];
    const last = history.at(-1);
    if (last?.type === 'model') last.response.push(...response);
    else history.push({ type: 'model', response });
  }
  return history;
}

/** For a model that was trained with tools: its own format, with a grammar from the moment that it opens a call. */
export const native: Style = {
  prompt: ({ messages, tools }) => ({
    temperature: 0.6,
    history: nativeHistory(messages),
    functions: Object.fromEntries(
      tools.map(({ name, description, parameters }) => [name, { description, params: withNulls(parameters) }]),
    ),
  }),
  read({ response, fullResponse, functionCalls = [] }) {
    const calls = functionCalls.map(({ functionName, params }) => {
      return { id: '', name: functionName, arguments: JSON.stringify(params, (_, value) => value ?? undefined) };
    });
    const carry: Carry = { pieces: fullResponse, rawCalls: functionCalls.map(({ raw }) => raw) };
    return { text: response, calls, carry };
  },
};
