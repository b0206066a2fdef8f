import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { KeyReader } from '../../src/ui/terminal/keys.ts';
import { keys } from '../support/terminal.js';

function read(...chunks) {
  const seen = [];
  const reader = new KeyReader((key) => seen.push(key));
  for (const chunk of chunks) reader.push(chunk);
  return seen;
}

test.each([
  ['\x01', 'ctrl+a'],
  ['\x1f', 'ctrl+_'],
  ['\n', 'ctrl+j'],
  ['\x08', 'backspace'],
  ['\x1bOA', 'up'],
  ['\x1b[1;5D', 'ctrl+left'],
  ['\x1b[1;3C', 'alt+right'],
  ['\x1b\x1b[D', 'alt+left'],
  ['\x1b[3~', 'delete'],
  ['\x1b[4~', 'end'],
  ['\x1bb', 'alt+b'],
  ['\x1b\x7f', 'alt+backspace'],
  ['\x1b\r', 'alt+enter'],
  ['\x1b[13;2u', 'shift+enter'],
  ['\x1b[27;2;13~', 'shift+enter'],
  ['\x1b[Z', 'shift+tab'],
  ['\x1b[I', 'unknown'],
])('%j is %s', (sequence, name) => {
  expect(read(sequence)).toEqual([{ name, text: '' }]);
});

test('Esc is a key only once no sequence follows it', () => {
  vi.useFakeTimers();
  const [alone, twice, arrow] = [read('\x1b'), read('\x1b\x1b'), read('\x1b', '[A')];
  expect(alone).toEqual([]);
  vi.runAllTimers();
  vi.useRealTimers();
  expect([alone, twice, arrow].map((seen) => seen.map(({ name }) => name))).toEqual([
    ['escape'],
    ['escape', 'escape'],
    ['up'],
  ]);
});

test('a paste is one key, whatever it holds and wherever it is cut (T2)', () => {
  const content = fc
    .array(fc.constantFrom('a', '\r', '\x03', '\x1b', '\x1b[201', '世', '\t'))
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(content, fc.nat(), fc.nat(), (text, a, b) => {
      const input = `${keys.paste(text)}\r`;
      const [first, second] = [a % input.length, b % input.length].sort((x, y) => x - y);
      expect(read(input.slice(0, first), input.slice(first, second), input.slice(second))).toEqual([
        { name: 'paste', text },
        { name: 'enter', text: '' },
      ]);
    }),
    { seed: 1 },
  );
});

test('lines that arrive at once are a paste even unmarked, but a line and Enter are not', () => {
  expect(read('one\rtwo\r')).toEqual([{ name: 'paste', text: 'one\rtwo\r' }]);
  expect(read('one\r').map(({ name }) => name)).toEqual(['text', 'enter']);
});
