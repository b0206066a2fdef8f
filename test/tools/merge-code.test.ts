import { expect, test } from 'vitest';
import { mergeCode } from '../../src/tools/files/merge-code.ts';

const text = (lines) => `${lines.replaceAll('|', '\n')}\n`;
const merged = (path, file, code) => mergeCode(path, text(file), text(code));
const [a, b] = ['function a() { one(); }', 'function b() { two(); }'];
const account = 'class A:|    def a(self):|        one()||    def b(self):|        two()';

test.each([
  ['a function', 'f.js', `// Why.|${a}|${b}`, 'function a() { six(); }', `// Why.|function a() { six(); }|${b}`],
  ['a new one', 'f.js', a, b, `${a}||${b}`],
  ['a renamed one', 'f.js', `${a}|${b}`, 'function c() { one(); }', `function c() { one(); }|${b}`],
  ['the whole file', 'f.js', `${a}|run(1);`, `${a}|run(2);`, `${a}|run(2);`],
  ['an example of use', 'f.js', `${a}|${b}`, 'function b() {}|console.log(b());', `${a}|function b() {}`],
  [
    'a helper and an import',
    'f.js',
    `${a}|${b}`,
    `import x from 'x';|const k = 1;|${b}`,
    `import x from 'x';||${a}||const k = 1;|${b}`,
  ],
  [
    'a wider import',
    'f.js',
    `import { x } from 'x';|${a}`,
    "import { x, y } from 'x';",
    `import { x, y } from 'x';|${a}`,
  ],
  [
    'a test',
    'f.test.js',
    "test('a', () => 1);|test('b', () => 2);",
    "test('b', () => 3);",
    "test('a', () => 1);|test('b', () => 3);",
  ],
  ['a renamed constant', 'f.py', 'MAX = 3|MIN = 1', 'MOST = 3', 'MOST = 3|MIN = 1'],
  ['another constant', 'f.py', 'MAX = 3', 'MIN = 1', 'MAX = 3||MIN = 1'],
  ['a method alone', 'f.py', account, 'def a(self):|    six()', account.replace('one', 'six')],
  ['an indented method', 'f.py', account, '    def b(self):|        six()', account.replace('two', 'six')],
  [
    'a part of a class',
    'f.py',
    account,
    'class A:|    def c(self):|        six()',
    `${account}||    def c(self):|        six()`,
  ],
  [
    'a part of a class',
    'f.ts',
    'class A {|  n = 1;|  a() { one(); }|  b() {}|}',
    'class A {|  b() { six(); }|}',
    'class A {|  n = 1;|  a() { one(); }|  b() { six(); }|}',
  ],
  [
    'a method',
    'f.go',
    'package p|func (x A) M() {}|func (x B) M() {}',
    'func (x B) M() { six() }',
    'package p|func (x A) M() {}|func (x B) M() { six() }',
  ],
  [
    'a function',
    'f.rs',
    'struct A;|impl A {|    fn a() {}|    fn b() {}|}',
    'fn b() { six(); }',
    'struct A;|impl A {|    fn a() {}|    fn b() { six(); }|}',
  ],
  ['all the text', 'f.txt', 'one|two', 'one|six', 'one|six'],
])('merges %s into %s', async (_, path, file, code, expected) => {
  expect(await merged(path, file, code)).toBe(text(expected));
});

test.each([
  ['f.js', `${a}|${b}`, 'for (const x of y) six();', 'loose lines'],
  ['f.js', `${a}|${b}`, 'function a( {', 'does not parse'],
  ['f.js', `${a}|${b}`, `${a}|function a() { six(); }`, 'one function twice'],
  ['f.py', `${account}|${account.replace('A', 'B')}`, 'def a(self):|    six()', 'has a twice'],
  ['f.txt', 'one|two', 'one', 'only a part'],
  ['f.md', 'Run:|```|a|```', 'One|two|three|four|five', 'holds blocks of code'],
])('refuses for %s: %s with %s', async (path, file, code, reason) => {
  await expect(merged(path, file, code)).rejects.toThrow(reason);
});
