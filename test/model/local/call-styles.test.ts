import { expect, test } from 'vitest';
import { prompt } from '../../../src/core/prompts.ts';
import { keepSpaces } from '../../../src/model/local/exact-text.ts';
import { valueRule } from '../../../src/model/local/grammar.ts';
import { native } from '../../../src/model/local/native.ts';
import { needsForce, plain } from '../../../src/model/local/plain.ts';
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

const named = (name) => ({ name, description: '', parameters: {} });
const read = (response, stopReason = 'eogToken') => plain.read({ response, metadata: { stopReason } });

/** The rule for a value has no recursion, so it reads as a regular expression. */
function admits(json, { parameters }) {
  const pattern = valueRule(parameters).replace(/"(?:\\.|[^"])*"|string| /g, (token) => {
    if (token === 'string') return '"[^"]*"';
    return token.trim() && `(?:${JSON.parse(token).replace(/[[\]{}]/g, '\\$&')})`;
  });
  return new RegExp(`^${pattern}$`).test(json);
}

test.each([
  [0, '{"status": "done"}', true],
  [0, '{"status": "blocked", "notes": ["a", "b"]}', true],
  [1, '{}', true],
  [1, '{"path": "a"}', true],
  [1, '{"pattern": "a", "path": "b"}', true],
  [0, '{"notes": []}', false],
  [0, '{"status": "maybe"}', false],
  [1, '{, "path": "a"}', false],
])('the grammar of tool %i on %s says %s', (index, json, isAdmitted) => {
  expect(admits(json, tools[index])).toBe(isAdmitted);
});

test.each([
  ['read: src/a.js\n', '', 'read', { path: 'src/a.js' }],
  ['It fails: look.\n\nshell: cd .. && ls', 'It fails: look.', 'shell', { command: 'cd .. && ls' }],
  ['change: a.js\n\n```js\nf(`a`);\n\n```\n\n', '', 'write', { path: 'a.js', content: 'f(`a`);\n\n', merge: true }],
  ['finish: Done.', '', 'finish', { summary: 'Done.', status: 'done' }],
  ['blocked: No ```js', '', 'finish', { summary: 'No ```js', status: 'blocked' }],
  ['verdict: {"tests": []}\n', '', 'verdict', { tests: [] }],
])('reads the plain reply %j', (response, text, name, given) => {
  const reply = read(response);
  expect([reply.text, reply.calls[0].name, JSON.parse(reply.calls[0].arguments)]).toEqual([text, name, given]);
});

test('a plain reply that is cut off is not repaired', () => {
  expect(read('shell: rm -r build', 'maxTokens').calls[0].arguments).toBe('{');
  expect(read('I think th', 'maxTokens').calls).toEqual([]);
});

test.each([
  [{}, ['finish', 'blocked', 'search', 'change', 'verdict'], 0.2],
  [{ mustChange: ['a.js'], misses: 1 }, ['change'], 0.7],
  [{ mustFinish: true, misses: 5 }, ['finish', 'verdict'], 1],
])('with the digest %j, a plain reply may be %j', (steering, words, temperature) => {
  const messages = [{ role: 'system', text: `Rules.\n\n${prompt('method')}` }, user('Old words')];
  const offered = [...tools, ...['write', 'edit', 'plan', 'verdict'].map(named)];
  const made = plain.prompt({ messages, tools: offered, digest: { text: 'Now', misses: 0, ...steering } });
  const [root] = made.grammar.split('\n');
  expect(root.match(/(?<=")\w+(?=: ")/g)).toEqual(words);
  expect(root.includes('("a.js") block')).toBe('mustChange' in steering);
  expect(made.temperature).toBe(temperature);
  expect(made.history).toEqual([
    { type: 'system', text: expect.stringContaining(`Rules.\n\n${prompt('local/method')}`) },
    { type: 'user', text: 'Now' },
  ]);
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
  const { history, functions } = native.prompt({ messages: [user('Go'), ...step('1'), ...step('2')], tools });
  const pieces = (result) => [thought, 'Look', { rawCall: 'as written', result, startsNewChunk: true }];
  expect(history).toMatchObject([{ text: 'Go' }, { response: [...pieces('result 1'), ...pieces('result 2')] }]);
  expect(functions.finish.params.properties).toEqual({
    status: { enum: ['done', 'blocked'] },
    notes: { oneOf: [{ type: 'null' }, { type: 'array', items: { type: 'string' } }] },
  });
});

test('a required call is held by the grammar, which stays for a model that never calls unforced', () => {
  const stepOf = ({ calls, carry }) => ({ role: 'assistant', text: '', calls, carry: { data: carry } });
  const forced = stepOf(read('search: total'));
  const own = stepOf(native.read({ fullResponse: [], functionCalls: [{ functionName: 'search', params: {} }] }));
  const prose = { role: 'assistant', text: 'Change the sign.', calls: [] };
  expect(needsForce({ messages: [] })).toBe(false);
  expect(needsForce({ messages: [own, prose], requireCall: true })).toBe(true);
  expect(needsForce({ messages: [prose, forced] })).toBe(true);
  expect(needsForce({ messages: [own, prose, forced] })).toBe(false);
});

test('tokens are spelled with their spaces, and special ones by the engine', () => {
  const tokens = ['cd', 'Ġ..', 'Ċĉ', 'Ã', '©', 'ÂŃ', '<end>'];
  const model = {
    fileInfo: { metadata: { tokenizer: { ggml: { model: 'gpt2', tokens } } } },
    getTokenAttributes: (token) => ({ normal: token < 6 }),
    detokenize: ([token], showsSpecial) => (showsSpecial ? tokens[token] : ''),
  };
  keepSpaces(model);
  expect(model.detokenize([0, 1, 2, 3, 4, 5, 6])).toBe('cd ..\n\té\u00ad');
  expect(model.detokenize([6], true)).toBe('<end>');
});
