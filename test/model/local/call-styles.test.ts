import { expect, test } from 'vitest';
import { native, plain, styleFor } from '../../../src/model/local/call-styles.ts';
import { callGrammar } from '../../../src/model/local/grammar.ts';
import { user } from '../server.ts';

const text = { type: 'string' };
const tools = [
  {
    name: 'finish',
    description: 'End it.',
    parameters: {
      type: 'object',
      properties: { notes: { type: 'array', items: text }, status: { type: 'string', enum: ['done', 'blocked'] } },
      required: ['status'],
    },
  },
  { name: 'search', description: 'Find.', parameters: { type: 'object', properties: { pattern: text, path: text } } },
];

/** The rule for a call has no recursion, so it reads as a regular expression. */
function admits(reply, grammar = callGrammar(tools, '')) {
  const root = grammar.match(/^root ::= .* sentence (.*)/)[1];
  const pattern = root.replace(/"(?:\\.|[^"])*"|string| /g, (token) => {
    if (token === 'string') return '"[^"]*"';
    return token.trim() && `(?:${JSON.parse(token).replace(/[[\]{}]/g, '\\$&')})`;
  });
  return new RegExp(`^${pattern}$`).test(reply);
}

test.each([
  ['finish', '{"status": "done"}', true],
  ['finish', '{"status": "blocked", "notes": ["a", "b"]}', true],
  ['search', '{}', true],
  ['search', '{"path": "a"}', true],
  ['search', '{"pattern": "a", "path": "b"}', true],
  ['finish', '{"notes": []}', false],
  ['finish', '{"status": "maybe"}', false],
  ['search', '{, "path": "a"}', false],
  ['delete', '{}', false],
])('the grammar on %s %s says %s', (name, json, isAdmitted) => {
  expect(admits(`{"name": "${name}", "arguments": ${json}}`)).toBe(isAdmitted);
});

test('a plain reply goes back as it was written, and one that is cut off is not repaired', () => {
  const response = 'I will look.\n{"name": "search", "arguments": {"path": "a"}}';
  const { text, calls } = plain.read({ response });
  const messages = [
    user('Go'),
    { role: 'assistant', text, calls },
    { role: 'tool', text: 'found' },
    user('[Belay] News'),
  ];
  expect(plain.prompt(messages, tools).history).toEqual([
    { type: 'system', text: expect.stringContaining('finish(status, notes?): End it.') },
    { type: 'user', text: 'Go' },
    { type: 'model', response: [response] },
    { type: 'user', text: expect.stringMatching(/found.*News.*Task: Go/s) },
  ]);
  expect(plain.read({ response: response.slice(0, -3) }).calls[0].arguments).toBe('{"path": "a');
});

test('a plain model that repeats itself must use another tool, though it may finish again', () => {
  const search = '{"name": "search", "arguments": {}}';
  const grammarAfter = (name, ...results) => {
    const steps = results.flatMap((text, id) => [
      { role: 'assistant', text: '', calls: [{ id, name, arguments: '{}' }] },
      { role: 'tool', callId: id, text },
    ]);
    return plain.prompt([user('Go'), ...steps], tools).grammar;
  };
  expect(admits(search, grammarAfter('search', 'one', 'two'))).toBe(true);
  expect(admits(search, grammarAfter('search', 'same', 'same'))).toBe(false);
  expect(grammarAfter('finish', 'same', 'same')).toContain('finish');
});

test('a native reply goes back token for token, with its thoughts and each call’s result', () => {
  const thought = { type: 'segment', raw: 'a thought' };
  const functionCalls = [{ functionName: 'search', params: { pattern: null, path: 'a' }, raw: 'as written' }];
  const { text, calls, carry } = native.read({ response: 'Look', fullResponse: [thought, 'Look'], functionCalls });
  expect(calls[0].arguments).toBe('{"path":"a"}');

  const step = (id) => [
    { role: 'assistant', text, calls: [{ ...calls[0], id }], carry },
    { role: 'tool', callId: id, text: `result ${id}` },
  ];
  const { history, functions } = native.prompt([user('Go'), ...step('1'), ...step('2')], tools);
  const pieces = (result) => [thought, 'Look', { rawCall: 'as written', result, startsNewChunk: true }];
  expect(history).toMatchObject([{ text: 'Go' }, { response: [...pieces('result 1'), ...pieces('result 2')] }]);
  expect(functions.finish.params.properties).toEqual({
    status: { enum: ['done', 'blocked'] },
    notes: { oneOf: [{ type: 'null' }, { type: 'array', items: { type: 'string' } }] },
  });
});

test('a required call is held by the grammar, which stays for a model that never calls unforced', () => {
  const stepOf = ({ calls, carry }) => ({ role: 'assistant', text: '', calls, carry: { data: carry } });
  const forced = stepOf(plain.read({ response: 'Look.\n{"name": "search", "arguments": {}}' }));
  const own = stepOf(native.read({ fullResponse: [], functionCalls: [{ functionName: 'search', params: {} }] }));
  const prose = { role: 'assistant', text: 'Change the sign.', calls: [] };
  const isForced = (messages, requireCall) =>
    'grammar' in styleFor(true, { messages, requireCall }).prompt([user('Go')], tools);
  expect(isForced([])).toBe(false);
  expect(isForced([own, prose], true)).toBe(true);
  expect(isForced([prose, forced])).toBe(true);
  expect(isForced([own, prose, forced])).toBe(false);
  expect(styleFor(false, { messages: [] })).toBe(plain);
});

test.for([
  ['edit', true, false],
  ['finish', true, false],
  ['search', true, true],
  ['edit', false, true],
])('after `%s`, with a failing check: %s, a plain model may finish: %s', ([name, checksFail, mayFinish]) => {
  const step = [
    { role: 'assistant', text: '', calls: [{ id: '1', name, arguments: '{}' }] },
    { role: 'tool', callId: '1', text: 'Done.' },
  ];
  const { grammar } = plain.prompt([user('Go'), ...step], tools, checksFail);
  expect(admits('{"name": "finish", "arguments": {"status": "done"}}', grammar)).toBe(mayFinish);
});
