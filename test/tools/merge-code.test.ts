import { expect, test } from 'vitest';
import { mergeCode } from '../../src/tools/files/merge-code.ts';

const text = (lines) => `${lines.replaceAll('|', '\n')}\n`;
const merged = (extension, file, code) => mergeCode(`f.${extension}`, text(file), text(code));
const [a, b] = ['function a() { one(); }', 'function b() { two(); }'];
const account =
  'class A:|    """Why."""|    n = 1||    @property|    def a(self):|        one()||    def b(self):|        two()';

test.each([
  ['js', `// Why.|export ${a}|${b}`, 'function a() { six(); }'],
  ['js', `${a}|export default a;`, 'function a() { six(); }|console.log(a());'],
  ['js', `${a}|${b}`, '7\tfunction a() { six(); }'],
  ['js', 'export const a = () => one(), c = 2;', 'const a = () => six();'],
  ['js', 'export const a = one;', 'const a = six;'],
  ['js', "test('a', () => one());|test('b', () => 2);", "test('a', () => six());"],
  ['js', 'class A {|  static N = 5;|  a() { one(); }|}', 'class A {|  a() { six(); }|}'],
  ['ts', 'class A {|  get a() { two(); }|  set a(n) { one(); }|}', 'set a(n) { six(); }'],
  ['py', account, 'def a(self):|    six()'],
  ['py', account, '    @property|    def a(self):|        six()'],
  ['py', account, 'class A:|    def a(self):|        six()'],
  ['py', '@cache|def a():|    one()|if __name__ == "__main__":|    a()', 'def a():|    six()|print(a())'],
  ['py', 'from os.path import join, dirname|def a():|    one()', 'from os.path import join|def a():|    six()'],
  ['py', 'from m import one|def a():|    one()', 'from m import six|def a():|    six()'],
  ['py', 'Aone = 3|MIN = 1', 'Asix = 3|MIN = 1'],
  [
    'go',
    'package p|import (|"fmt"|"os"|)|func (x A) M() {}|func (x B) M() { one() }',
    'import "fmt"|func (x B) M() { six() }',
  ],
  ['rs', 'struct A;|impl A {|    fn a() {}|    #[cfg(unix)]|    fn b() { one(); }|}', 'fn b() { six(); }'],
  ['java', 'class A {|  A() {}|  void f(int n) { one(); }|  void f(String s) {}|}', 'void f(int n) { six(); }'],
  ['txt', 'one|two', 'six|two'],
])('changes only what is named in the %s file %s', async (extension, file, code) => {
  expect(await merged(extension, file, code)).toBe(text(file.replaceAll('one', 'six')));
});

test.each([
  ['js', `${a} // Why.|run();`, b, `${a} // Why.||${b}|run();`],
  ['js', `${a}|${b}`, 'function c() { one(); }', `${a}|${b}||function c() { one(); }`],
  ['js', a, `export ${a}`, `export ${a}`],
  ['js', `#!/bin/node|${a}`, "import x from 'x';|const K = 1;", `#!/bin/node|import x from 'x';||${a}||const K = 1;`],
  ['js', "import { x } from 'x';|x();", "import { x, y } from 'x';", "import { x, y } from 'x';|x();"],
  ['js', 'class A {|  get a() {}|}', 'class A {|  set a(n) {}|}', 'class A {|  get a() {}||  set a(n) {}|}'],
  ['py', 'MAX = 3', 'MOST = 3', 'MAX = 3||MOST = 3'],
  ['py', '"""Why."""|x = 1', 'import os', '"""Why."""|import os|x = 1'],
  ['py', 'from __future__ import a|x = 1', 'import os', 'from __future__ import a|import os|x = 1'],
  ['py', account, 'class A:|    def c(self):|        six()', `${account}||    def c(self):|        six()`],
  [
    'py',
    'class A(E): pass|class B(E): pass',
    'class C(E): pass',
    'class A(E): pass|class B(E): pass||class C(E): pass',
  ],
  ['rs', '#[cfg(unix)]|fn a() {}', '#[test]|fn b() {}|fn a() {}', '#[cfg(unix)]|fn a() {}||#[test]|fn b() {}'],
  [
    'java',
    'class A {|  void f() {}|}',
    'class A {|  void f(int n) {}|}',
    'class A {|  void f() {}||  void f(int n) {}|}',
  ],
])('adds to the %s file %s', async (extension, file, code, expected) => {
  expect(await merged(extension, file, code)).toBe(text(expected));
});

test.each([
  ['loose lines', 'js', a, 'for (const x of y) six();'],
  ['loose lines', 'js', "describe('A', () => { it('a', f); });", "describe('A', () => { it('b', f); });"],
  ['loose lines', 'js', 'use(1, { deep: true });', 'use(2, { deep: true });'],
  ['has x twice', 'py', 'x = 1|x = 2', 'x = 3'],
  ['loose lines', 'js', a, 'let key = query.key;'],
  ['does not parse', 'js', a, 'function a( {'],
  ['one thing twice', 'js', a, `${a}|function a() { six(); }`],
  ['keep its form', 'js', 'class A { a() {} }', a],
  ['lacks b', 'js', 'const a = 1, b = 2;', 'const a = 3;'],
  ['leaves out most of a', 'js', `function a() {${'|one();'.repeat(30)}}`, a],
  ['has a twice', 'py', `${account}|${account.replace('A', 'B')}`, 'def a(self):|    six()'],
  ['still uses one', 'py', 'from m import one|x = one', 'from m import six'],
  ['only a part', 'txt', 'one|two', 'one'],
  ['holds blocks of code', 'md', 'Run:|```|a|```', 'One|two|three|four|five'],
])('refuses with "%s"', async (reason, extension, file, code) => {
  await expect(merged(extension, file, code)).rejects.toThrow(reason);
});
