import fc from 'fast-check';
import { expect, test } from 'vitest';
import { writtenCalls } from '../../src/model/written-calls.ts';
import { tools } from './server.ts';

const json = '{"name": "read", "arguments": {"path": "a"}}';
const fenced = `\`\`\`json\n${json}\n\`\`\``;
const tagged = `<tool_call>\n${json}\n</tool_call>`;
const forms = [
  json,
  fenced,
  tagged,
  `<think>I should read it.</think>\n\n${tagged}\n`,
  `[TOOL_CALLS][${json}]`,
  '<|python_tag|>{"name": "read", "parameters": {"path": "a"}}',
  '{"type": "function", "function": {"name": "read", "arguments": "{\\"path\\":\\"a\\"}"}}',
  '<function=read>{"path":"a"}</function>',
  '<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>',
];
const read = (text) => writtenCalls(text, tools).map((call) => [call.name, JSON.parse(call.arguments)]);

test.each(forms)('recovers a reply that is nothing but a call: %j (M3)', (text) => {
  expect(read(text)).toEqual([['read', { path: 'a' }]]);
});

test('recovers several calls, and types bare values by the schema', () => {
  expect(read(`${tagged}\n${tagged}`)).toHaveLength(2);
  const text = '<function=read><parameter=path>5</parameter><parameter=limit>5</parameter></function>';
  expect(read(text)).toEqual([['read', { path: '5', limit: 5 }]]);
});

test.each([
  `${tagged} or perhaps ${tagged}`,
  `${fenced}\nor\n${fenced}`,
  `<think>${tagged}</think>`,
  '{"name": "deploy", "arguments": {}}',
  '{"name": "read", "version": "1.0.0"}',
  JSON.stringify(tools[0]),
  '<tool_call>{"name": "read", "arguments": {"path": "a"',
  '<function=read><parameter=path>a</function>',
  '',
])('finds no call in %j', (text) => {
  expect(read(text)).toEqual([]);
});

test('never runs an example inside prose (M3)', () => {
  const property = fc.property(fc.constantFrom(...forms), fc.lorem(), (form, prose) => {
    expect([...read(`${prose}\n${form}`), ...read(`${form}\n${prose}`)]).toEqual([]);
  });
  fc.assert(property, { seed: 3 });
});
