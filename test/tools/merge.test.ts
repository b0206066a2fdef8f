import { expect, test } from 'vitest';
import { mergeCode } from '../../src/tools/files/merge/merge.ts';

const text = (lines) => `${lines.replaceAll('|', '\n')}\n`;
const merged = async (extension, file, code) => (await mergeCode(`f.${extension}`, text(file), text(code))).text;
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
  ['py', 'def one():|    a()|def b():|    pass', 'def six():|    a()|def b():|    pass'],
  ['py', 'def a():|    """Why."""|    one()', 'def a():|    six()'],
  ['py', '@mark(one)|@skip|def a():|    pass', '@mark(six)|def a():|    pass'],
  ['py', 'class A(one):|    n = 1', 'class A(six):|    pass'],
  ['py', 'class A(B):|    n = one', 'class A:|    n = six'],
  ['py', 'class A:|    def a(self):|        one("""x|y""")', 'def a(self):|    six("""x|y""")'],
  ['js', 'const a = one, b = 2;', 'const a = six;'],
  ['js', `${a}|export { a };`, 'export function a() { six(); }|export { a };'],
  ['js', 'export default function (n) { one(); }', 'export default function (n) { six(); }'],
  ['js', `export default ${a}`, 'function a() { six(); }|export default a;'],
  ['js', '/** one */|function a() {}', '/** six */|function a() {}'],
  ['js', '/** Why. */|function a() { one(); }', '// The fix:|function a() { six(); }'],
  ['js', 'module.exports = {|  a: { b: one, c: 2 },|  d() {},|};', 'module.exports = { a: { b: six } };'],
  ['js', 'function f() {|  return {|    a() { one(); },|  };|}', 'a() { six(); }'],
  ['js', "describe('A', () => {|  it('a', () => one());|  it('b', f);|});", "it('a', () => six());"],
  ['js', "app.get('/a', () => one());|app.get('/b', () => 2);", "app.get('/a', () => six());"],
  ['ts', 'type A = number;|const A = one;', 'const A = six;'],
  ['go', 'package p|var (|	// Why.|	a = one|	b = 2|)', 'var a = six'],
  ['rs', '#[cfg(unix)]|pub fn a() { one() }|#[cfg(windows)]|fn a() {}', '#[cfg(unix)]|fn a() { six() }'],
  ['rs', 'impl A {|    fn a() {}|}|impl A {|    fn b() { one() }|}', 'impl A {|    fn b() { six() }|}'],
  ['java', 'class A {|  int f;|  @Override|  public int f() { return one; }|}', 'int f() { return six; }'],
  ['java', 'class A {|  A(int n) { one(); }|  A() {}|}', 'A(int n) { six(); }'],
  [
    'go',
    'package p|import (|"fmt"|"os"|)|func (x A) M() {}|func (x B) M() { one() }',
    'import "fmt"|func (x B) M() { six() }',
  ],
  ['rs', 'struct A;|impl A {|    fn a() {}|    #[cfg(unix)]|    fn b() { one(); }|}', 'fn b() { six(); }'],
  ['java', 'class A {|  A() {}|  void f(int n) { one(); }|  void f(String s) {}|}', 'void f(int n) { six(); }'],
  ['java', 'class A {|  static { one(); }|}', 'class A {|  static { six(); }|}'],
  ['py', 'class A:|    class Meta:|        n = one|        m = 2', 'class Meta:|    n = six'],
  ['go', 'package p|// S is one.|//go:embed a|var S string', '// S is six.|var S string'],
  [
    'go',
    'package p|import (|	"fmt"|	"one"|)|func f() { one.A() }',
    'import (|	"fmt"|	"six"|)|func f() { six.A() }',
  ],
  ['rs', '/// one|///|/// Why.|fn a() {}', '/// six|///|/// Why.|fn a() {}'],
  ['ts', 'export function a(n: one): void;', 'export function a(n: six): void;'],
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
  ['py', 'MAX = 3', 'MOST = 3', 'MAX = 3|MOST = 3'],
  ['py', '"""Why."""|x = 1', 'import os', '"""Why."""|import os||x = 1'],
  ['py', 'from __future__ import a|x = 1', 'import os', 'from __future__ import a|import os|x = 1'],
  ['py', account, 'class A:|    def c(self):|        six()', `${account}||    def c(self):|        six()`],
  [
    'py',
    'class A(E): pass|class B(E): pass',
    'class C(E): pass',
    'class A(E): pass|class B(E): pass|||class C(E): pass',
  ],
  ['rs', '#[cfg(unix)]|fn a() {}', '#[test]|fn b() {}|fn a() {}', '#[cfg(unix)]|fn a() {}||#[test]|fn b() {}'],
  [
    'java',
    'class A {|  void f() {}|}',
    'class A {|  void f(int n) {}|}',
    'class A {|  void f() {}||  void f(int n) {}|}',
  ],
  ['py', 'A = 1|B = 2', 'B = 3|C = 1', 'A = 1|B = 3|C = 1'],
  [
    'py',
    'class A:|    text = 1',
    'class A:|    def f(self):|        self.text',
    'class A:|    text = 1||    def f(self):|        self.text',
  ],
  ['py', 'class A(E): pass', 'class A:|    n = 1', 'class A(E):|    n = 1'],
  ['py', 'class A:|    def f(self): pass', 'class A:|    n = 1', 'class A:|    n = 1||    def f(self): pass'],
  ['py', 'class A:|    n = 1', 'def f(self): pass', 'class A:|    n = 1||    def f(self): pass'],
  ['py', 'class A:|    def f(self): pass', 'def f(): pass', 'class A:|    def f(self): pass|||def f(): pass'],
  ['py', 'class A:|    def f(n): pass', 'def f(n): A.f(n)', 'class A:|    def f(n): pass|||def f(n): A.f(n)'],
  [
    'py',
    'class A:|    @staticmethod|    def f(): pass',
    '@classmethod|def f(cls): pass',
    'class A:|    @classmethod|    def f(cls): pass',
  ],
  ['py', 'import os|def f(n=1): pass', 'N = 2|def f(n=N): pass', 'import os||N = 2|def f(n=N): pass'],
  ['py', 'def f(): C()|class C: pass', 'c = C()|def f(): c.x', 'def f(): c.x|class C: pass|||c = C()'],
  ['js', 'export const a = f(1);', 'const ms = 5;|const a = f(ms);', 'const ms = 5;|export const a = f(ms);'],
  ['js', 'export const a = () => 1;', 'function a() {}', 'export function a() {}'],
  [
    'js',
    'function a() {|  function b() {}|}',
    'function b() {}|function a() { b(); }',
    'function b() {}||function a() { b(); }',
  ],
  ['js', 'class A {|  a() {}|}', 'class A {|  n = 1;|  a() {}|}', 'class A {|  n = 1;||  a() {}|}'],
  ['js', 'exports.o = {|  a: 1 // Why.|};', 'exports.o = { b: 2, c };', 'exports.o = {|  a: 1, // Why.|  b: 2,|  c|};'],
  ['js', 'module.exports = { a };', `${b}|module.exports = { b };`, `${b}||module.exports = { a, b };`],
  ['js', `${a}|export { a };`, `/** Why. */|${b}|export { b };`, `${a}||/** Why. */|${b}|export { a, b };`],
  [
    'js',
    "describe('A', () => {|  it('a', f);|});",
    "describe('A', () => {|  it.skip('b', f);|});",
    "describe('A', () => {|  it('a', f);||  it.skip('b', f);|});",
  ],
  ['go', 'package p|const (|	A = iota|	B|)', 'const (|	A = iota|	C|)', 'package p|const (|	A = iota|	B|	C|)'],
  ['go', 'package p|func (x *A) M() {}', 'func (x A) M() {}|func M() {}', 'package p|func (x A) M() {}||func M() {}'],
  [
    'rs',
    'impl Debug for A {|    fn fmt() {}|}',
    'impl Display for A {|    fn fmt() {}|}',
    'impl Debug for A {|    fn fmt() {}|}||impl Display for A {|    fn fmt() {}|}',
  ],
  [
    'rs',
    'impl A {|    fn a() {}|}|impl T for A {}',
    'fn b(&self) {}',
    'impl A {|    fn a() {}||    fn b(&self) {}|}|impl T for A {}',
  ],
  ['rs', 'fn a() {}|#[cfg(test)]|mod tests {}', 'fn b() {}', 'fn a() {}||fn b() {}|#[cfg(test)]|mod tests {}'],
  [
    'java',
    'class A {|  void f(int n) {}|}',
    'int n;|void f(final int n) {}',
    'class A {|  int n;||  void f(final int n) {}|}',
  ],
  [
    'java',
    'class A {|  void f(List<T> l, int[] n) {}|}',
    'void f(java.util.List<T> l, int... n) {}',
    'class A {|  void f(java.util.List<T> l, int... n) {}|}',
  ],
  ['py', 'class A:|    n = 1', 'class A:|    m = 2|def f(): pass', 'class A:|    n = 1|    m = 2|||def f(): pass'],
  [
    'py',
    'class A:|    a: int|    c: int = 0',
    'class A:|    a: int|    b: int|    c: int = 0',
    'class A:|    a: int|    b: int|    c: int = 0',
  ],
  [
    'go',
    'package p|const (|	A = iota|	B|)',
    'const (|	A = iota|	X|	B|)',
    'package p|const (|	A = iota|	X|	B|)',
  ],
  [
    'ts',
    'function a(n: 1): 1;|function a(n) {}',
    'function a(n: 2): 2;',
    'function a(n: 1): 1;||function a(n: 2): 2;|function a(n) {}',
  ],
])('adds to the %s file %s', async (extension, file, code, expected) => {
  expect(await merged(extension, file, code)).toBe(text(expected));
});

test.each([
  ['py', 'from m import one|x = one', 'from m import six', 'from m import one, six|x = one'],
  ['py', 'from m import b as b', 'from m import a as a', 'from m import a as a, b as b'],
  ['py', 'from m import *', 'from m import a', 'from m import *|from m import a'],
  ['py', 'from m import (|    a,|)', 'from m import b', 'from m import (|    a,|    b,|)'],
  ['py', 'import a|from m import b', 'import c', 'import a|import c|from m import b'],
  ['py', 'from m import a', 'from n import a', 'from n import a'],
  ['py', 'import a', 'if TYPE_CHECKING:|    import b', 'import a||if TYPE_CHECKING:|    import b'],
  ['js', "import m from 'm';", "import { a } from 'm';", "import m from 'm';|import { a } from 'm';"],
  ['js', "import m from 'node:m';", "const m = require('m');", "import m from 'node:m';"],
  ['js', "const { a } = require('m');", "const { b } = require('m');", "const { a, b } = require('m');"],
  ['js', "export * from 'a';", "export * from 'b';", "export * from 'a';|export * from 'b';"],
  ['ts', "import { a } from 'm';", "import type { B } from 'm';", "import { a } from 'm';|import type { B } from 'm';"],
  ['go', 'package p|import (|	"b"|	"c"|)', 'import (|	"a"|	"b"|)', 'package p|import (|	"a"|	"b"|	"c"|)'],
  ['go', 'package p||var (|	a = 1|)', 'import "m"', 'package p||import "m"||var (|	a = 1|)'],
  ['rs', 'use m::A;', 'use m::{A, B};', 'use m::{A, B};'],
  ['rs', 'use m::{self, A};', 'use m::{A, B};', 'use m::{self, A, B};'],
  ['java', 'package p;|import m.A;|class C {}', 'import m.B;', 'package p;|import m.A;|import m.B;|class C {}'],
  ['ts', "import type { A } from 'm';", "import { A } from 'm';", "import { A } from 'm';"],
])('joins an import with the %s file %s', async (extension, file, code, expected) => {
  expect(await merged(extension, file, code)).toBe(text(expected));
});

test('takes a long function that is split in two', async () => {
  const steps = Array.from({ length: 30 }, (_, n) => `|  step${n}();`).join('');
  const split = `function b() {${steps}|}||function a() { b(); }`;
  expect(await merged('js', `function a() {${steps}|}`, split)).toBe(text(split));
});

test('says which lines it has left out', async () => {
  const code = text('def a(x):|    six(x)|x = 5|result = a(x)|print(result)');
  expect(await mergeCode('f.py', text('def a(x):|    one(x)'), code)).toEqual({
    text: text('def a(x):|    six(x)'),
    leftOut: ['x = 5', 'result = a(x)', 'print(result)'],
  });
});

test.each([
  ['loose lines', 'js', a, 'for (const x of y) six();'],
  ['loose lines', 'js', 'use(1, { deep: true });', 'use(2, { deep: true });'],
  ['loose lines', 'js', 'let n = 0;', 'n = add(1, 2);'],
  ['has x twice', 'py', 'x = 1|x = 2', 'x = 3'],
  ['loose lines', 'js', a, 'let key = query.key;'],
  ['does not parse', 'js', a, 'function a( {'],
  ['gives a twice', 'js', a, `${a}|function a() { six(); }`],
  ['is a method', 'js', 'class A { a() {} }', a],
  ['lacks b', 'ts', 'type A = { a: 1; b: 2 };', 'type A = { a: 3 };'],
  ['leaves out most of a', 'js', `function a() {${'|one();'.repeat(30)}}`, a],
  ['has a twice', 'py', `${account}|${account.replace('A', 'B')}`, 'def a(self):|    six()'],
  ['imports a from ./m.js', 'js', "import { a } from './m.js';", a],
  ['another m', 'py', 'from m import m', 'import m'],
  ['lacks A', 'ts', 'enum E { A, B = 2 }', 'enum E { B = 3 }'],
  ['sets w, h together', 'py', 'w, h = 1, 2', 'w = 5'],
  ['unclear where b belongs', 'rs', 'impl T for A {|    fn a(&self) {}|}', 'fn a(&self) {}|fn b(&self) {}'],
  ['another a', 'py', 'from m import a, b', 'from n import a'],
  ['unclear where f belongs', 'py', 'class A: n = 1|class B: n = 1', 'def f(self): pass'],
  ['default export already', 'js', `export default ${a}`, `export default ${b}`],
  ['only a part', 'txt', 'one|two', 'one'],
  ['holds blocks of code', 'md', 'Run:|```|a|```', 'One|two|three|four|five'],
])('refuses with "%s"', async (reason, extension, file, code) => {
  await expect(merged(extension, file, code)).rejects.toThrow(reason);
});
