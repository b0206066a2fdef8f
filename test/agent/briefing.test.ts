import { chmodSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defines, endOfDefinition, namesIn } from '../../src/agent/context/named.ts';
import { buggyAdder, makeProject } from '../support/project.ts';
import { calculator, switchboard } from '../support/samples.ts';
import { call, done, edit, write } from '../support/scripted-server.js';

test.each([
  ['Fix src/a.js, and ./lib/b_c.py.', ['src/a.js', 'lib/b_c.py'], ['b_c']],
  ['`total` and parse() in util.go, e.g. maxAge', ['util.go'], ['total', 'parse', 'maxAge']],
  ['See https://example.com/someThing.html. Then tidy up.', [], []],
])('finds the names in "%s"', (text, paths, symbols) => {
  expect(namesIn(text)).toEqual({ paths, symbols });
});

test.each([
  ['    async def total(self, items):', true],
  ['export function total(items) {', true],
  ['cart.total = (items) => {', true],
  ['func (c *Cart) total() int {', true],
  ['    pub fn total<T>(&self) -> T {', true],
  ['  public static int total(List<Item> items) {', true],
  ['def totals(items):', false],
  ['  if (total(items)) {', false],
  ['  const total = sum(items);', false],
  ["const total = require('./total');", false],
  ['// The function total adds.', false],
])('whether "%s" defines total', (line, expected) => {
  expect(defines(line, 'total')).toBe(expected);
});

test.each([
  ['function f() {|  a;||  b;|}|next();', 5],
  ['def f(|    a,|) -> int:|    return a|||def g():', 4],
  ['  def f|    a|  end|end', 3],
  ['fn f<T>(a: T)|where|    T: Copy,|{|    a|}', 6],
  ['const f = () => 1;|const g = 2;', 1],
])('the definition in "%s" ends on line %i', (text, last) => {
  expect(endOfDefinition(text.split('|'), 1)).toBe(last);
});

test('the first request holds small named files, places of names and versions, and nothing secret or ignored', async () => {
  const project = makeProject({
    ...switchboard(),
    'package.json': '{}',
    '.gitignore': 'local.txt\n',
    'docs/notes.txt': 'The notes.\n',
    'src/big.js': `${'// Filler.\n'.repeat(2000)}function sumAll() {}\n`,
    'test/other.test.js': 'sumAll(sumAll());\n',
    'test/big.test.js': `${'// Filler.\n'.repeat(2000)}sumAll();\n`,
  });
  project.write({ '.env': 'A=hidden-value\n', 'local.txt': 'Ignored words.\n' });
  const task = 'See notes.txt, src/big.js, ./.env, local.txt and sumAll.';
  const { told } = await project.run([write('docs/notes.txt', 'New.\n'), done()], ['run', task]);
  expect(told[0]).toContain('1\tThe notes.');
  expect(told[0]).toContain('sumAll: src/big.js:2001; used in test/big.test.js');
  expect(told[0]).toContain(`node ${process.versions.node}`);
  expect(told[0]).toMatch(/lines of src\/big.js.*\n2001\tfunction sumAll.*lines of test\/big.test.js.*\n2001\tsumAll/s);
  expect(told[0].match(/Filler/g).length).toBeLessThan(30);
  expect(told[0]).not.toMatch(/hidden-value|Ignored words/);
  expect(told[1]).not.toMatch(/read/i);
});

test('no program of the project is asked for its version', async () => {
  const project = makeProject({ 'go.mod': 'module a\n', 'bin/go': '#!/bin/sh\ntouch "$0.ran"; echo go1.2.3\n' });
  chmodSync(project.path('bin/go'), 0o755);
  const env = { PATH: `${project.path('bin')}:${process.env.PATH}` };
  const { told } = await project.run(['Nothing.'], ['ask', 'What is here?'], { env });
  expect([told[0].includes('1.2.3'), existsSync(project.path('bin/go.ran'))]).toEqual([false, false]);
});

test('a failure comes with its source, and the next run knows of it from the start', async () => {
  const project = makeProject({ ...buggyAdder, 'src/add.js': '// Adds.\nexport const add = (a) => a.b.c;\n' });
  const giveUp = call('finish', { status: 'blocked', summary: 'No.' });
  const first = await project.run([edit('src/add.js', 'Adds', 'Sums'), giveUp]);
  expect(first.told[1]).toMatch(
    /src\/add\.js\n1\t\/\/ Sums\.\n2\texport const add.*test\/add\.test\.js\n.*5\ttest\('adds'/s,
  );

  const second = await project.run([giveUp]);
  expect(second.told[0]).toContain('Known to fail before this task: adds.');
});

test('repairs that each come with finish do not use up the gate’s patience', async () => {
  const tries = ['bad 1', 'bad 2', 'bad 3', 'bad 4', 'ok now'];
  const replies = tries.map((state) => [call('shell', { command: `echo ${state} > state.txt` }), done()]);
  const { receipt } = await makeProject(switchboard()).run(replies);
  expect([receipt.outcome, receipt.steps]).toEqual(['verified', 5]);
});

test('the first request in a small repository stays small', async () => {
  const { requests } = await makeProject(calculator).run([call('finish', { status: 'blocked', summary: 'No.' })]);
  // `bench/peers.js` counts tokens. This many characters are about 1,600 of them.
  expect(JSON.stringify([requests[0].messages, requests[0].tools]).length).toBeLessThan(7000);
});
