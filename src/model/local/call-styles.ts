// The two ways in which a local model is told of tools and calls them.

import type { ToolCall } from '../../core/events.ts';
import { parseJson } from '../../core/json.ts';
import { prompt } from '../../core/prompts.ts';
import { clip } from '../../core/text.ts';
import type { RawReply } from '../protocol.ts';
import type { SealedCarry } from '../shape-messages.ts';
import type { Message, ToolSpec } from '../types.ts';
import { callGrammar, callOpening, fieldsOf, type Schema } from './grammar.ts';
import type { FunctionCall, Functions, Generated, HistoryItem, Piece } from './llama.ts';

export interface Prompt {
  history: HistoryItem[];
  functions?: Functions;
  grammar?: string;
}

export interface Style {
  prompt(messages: Message[], tools: ToolSpec[], checksFail?: boolean): Prompt;
  read(generated: Generated): Omit<RawReply, 'cutOff'>;
  temperature: number;
}

interface Carry {
  /** The reply token for token, so that the next prompt starts with what is already evaluated. */
  pieces?: Piece[];
  rawCalls?: unknown[];
  /** The grammar left the model no choice but this call. */
  wasForced?: true;
}

/** For how many steps a tool stays out of the grammar after a fruitless repeat. */
const RUT_STEPS = 2;
/** A model that must be forced to act only gets lost in Belay's other tools. */
const BEYOND_SMALL_MODELS = ['job', 'plan', 'rollback', 'ask', 'remember', 'recall', 'delegate', 'commit', 'fetch'];
const LONGEST_REMINDER = 400;
/** Starts a user message that the user did not write. */
const BELAY_MARK = '[Belay]';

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
  temperature: 0.6,
  prompt: (messages, tools) => ({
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

function signatureOf({ name, description, parameters }: ToolSpec): string {
  const fields = fieldsOf(parameters).map((field) => field.name + (field.isOptional ? '?' : ''));
  return `- ${name}(${fields.join(', ')}): ${description}`;
}

const written = ({ name, arguments: json }: ToolCall) => `${callOpening(name)}${json}}`;

function plainHistory(messages: Message[], tools: ToolSpec[]): HistoryItem[] {
  const manual = prompt('local-tools', { tools: tools.map(signatureOf).join('\n') });
  const system = messages.flatMap(({ role, text }) => (role === 'system' ? text : []));
  const history: HistoryItem[] = [{ type: 'system', text: [...system, manual].join('\n\n') }];
  let heard: string[] = [];
  let task = '';
  // A small model answers the last thing that it read, so each turn ends with the user's words.
  const endTurn = () => {
    const reminder = heard.at(-1) === task ? [] : prompt('local-task', { task: clip(task, LONGEST_REMINDER) });
    history.push({ type: 'user', text: heard.concat(reminder).join('\n\n') });
    heard = [];
  };
  for (const message of messages) {
    const { text } = message;
    if (message.role === 'assistant') {
      endTurn();
      history.push({ type: 'model', response: [[text, ...message.calls.map(written)].join('\n')] });
    }
    if (message.role === 'tool') heard.push(prompt('local-result', { text }));
    if (message.role === 'user') heard.push(text);
    if (message.role === 'user' && !text.startsWith(BELAY_MARK)) task = text;
  }
  endTurn();
  return history;
}

/** A small model that repeats a call, to the same result, does so for ever unless it cannot. */
function withoutRepeatedTools(tools: ToolSpec[], messages: Message[]): ToolSpec[] {
  const results = resultsOf(messages);
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const outcomes = calls.map((call) => written(call) + results.get(call.id));
  const isRecentRepeat = (index: number) =>
    index >= calls.length - RUT_STEPS && outcomes.indexOf(outcomes[index] ?? '') < index;
  const barred = calls.filter((_, index) => isRecentRepeat(index)).map(({ name }) => name);
  return tools.filter(({ name }) => name === 'finish' || !barred.includes(name));
}

/** Left free, a small model starts as it did last time, and goes on to copy the whole reply. */
function openingFor(messages: Message[]): string {
  return messages.some(({ role }) => role === 'tool') ? prompt('local-opening') : '';
}

/** It says "the checks pass" whatever it has just read. One look at the code lets it finish, as the failure may be old. */
function mustLookAgain(messages: Message[], checksFail = false): boolean {
  const last = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : [])).at(-1);
  return checksFail && ['edit', 'write', 'finish'].includes(last?.name ?? '');
}

/** The tools are described in words, and the whole reply must be a call. */
export const plain: Style = {
  temperature: 0.2,
  prompt(messages, all, checksFail) {
    const tools = all.filter(({ name }) => !BEYOND_SMALL_MODELS.includes(name));
    const usable = withoutRepeatedTools(tools, messages);
    const others = usable.filter(({ name }) => name !== 'finish');
    const grammar =
      others.length && mustLookAgain(messages, checksFail)
        ? callGrammar(others, prompt('local-opening-red'))
        : callGrammar(usable, openingFor(messages));
    return { history: plainHistory(messages, tools), grammar };
  },
  read({ response }) {
    const [text = '', call = ''] = response.split('\n');
    const name = call.match(/^{"name": "([^"]+)"/)?.[1];
    if (!name) return { text, calls: [] };
    const rest = call.slice(callOpening(name).length);
    return {
      text,
      calls: [{ id: '', name, arguments: parseJson(call) ? rest.slice(0, -1) : rest }],
      carry: { wasForced: true } satisfies Carry,
    };
  },
};

/**
 * Only the plain style can hold a whole reply to a call. A model that has never called a tool unless it was forced to
 * stays in that style: it would answer in prose again, and each change of style has the whole prompt evaluated anew.
 * No real model has been run through such a change of style.
 */
export function styleFor(
  knowsTools: boolean,
  { messages, requireCall }: { messages: Message[]; requireCall?: boolean },
): Style {
  const callers = messages.flatMap((message) => (message.role === 'assistant' && message.calls.length ? message : []));
  const wasForced = ({ carry }: { carry?: unknown }) =>
    ((carry as SealedCarry | undefined)?.data as Carry | undefined)?.wasForced;
  const needsForce = callers.length > 0 && callers.every(wasForced);
  return knowsTools && !requireCall && !needsForce ? native : plain;
}
