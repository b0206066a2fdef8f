import { describe, expect, test } from 'vitest';
import { canNarrow, narrowedTo } from '../../src/checks/narrow.ts';
import { checkedProject, goCache, named, summary } from '../support/checks.ts';
import { needs } from '../support/programs.ts';

const ADD = { 'add.js': 'module.exports = (a, b) => a - b;\n' };
const RUBY = { 'lib/add.rb': 'def add(a, b)\n  a - b\nend\n' };
const manifest = (script) => ({ 'package.json': JSON.stringify({ scripts: { test: script } }) });

const TAPE = `const test = require('tape'), add = require('../add.js');
test('adds', (t) => { t.equal(add(2, 0), 2);
  t.equal(add(2, 3), 5); t.end(); });
test('zero', (t) => { t.equal(add(1, 0), 1); t.end(); });
test('later', { skip: true }, (t) => t.end());\n`;

const AVA = `const test = require('ava'), add = require('../add.js');
test('adds', (t) => {
  t.is(add(2, 3), 5); });
test('zero', (t) => t.is(add(1, 0), 1));
test.skip('later', () => {});\n`;

const UVU = `const { test } = require('uvu'), assert = require('uvu/assert'), add = require('../add.js');
test('adds', () => {
  assert.is(add(2, 3), 5); });
test('zero', () => assert.is(add(1, 0), 1));
test.run();\n`;

const LIKE_JEST = `const add = require('../add.js');
test('adds', () => {
  expect(add(2, 3)).toBe(5); });
test('zero', () => expect(add(1, 0)).toBe(1));
test.skip('later', () => {});\n`;

const DENO = `import assert from 'node:assert'; import add from '../add.ts';
Deno.test('adds', () => {
  assert.equal(add(2, 3), 5); });
Deno.test('zero', () => assert.equal(add(1, 0), 1));
Deno.test.ignore('later', () => {});\n`;

const unitTest = (library, base, skip) => `require '${library}'; require 'add'
class AddTest < ${base}
  def test_adds; assert_equal 5, add(2, 3); end
  def test_zero; assert_equal 1, add(1, 0); end
  def test_later; ${skip}; end
end\n`;

const RSPEC = `require 'add'
RSpec.describe 'add' do
  it('adds') { expect(add(2, 3)).to eq 5 }
  it('zero') { expect(add(1, 0)).to eq 1 }
  xit('later') {}
end\n`;

const PHPUNIT = `<?php namespace Shop; require_once __DIR__ . '/../add.php';
class AddTest extends \\PHPUnit\\Framework\\TestCase {
  function testAdds() { $this->assertSame(5, add(2, 3)); }
  function testZero() { $this->assertSame(1, add(1, 0)); }
  function testLater() { $this->markTestSkipped(); }
}\n`;

const rake = "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n";
const plain = ['adds', 'zero', 'later'];
const inClass = ['AddTest > test_adds', 'AddTest > test_zero', 'AddTest > test_later'];

// Each file has a test that fails on its third line, one that passes, and one that is skipped.
const RUNNERS = [
  { runner: 'tape', more: { ...ADD, ...manifest('tape test/*.js') }, text: TAPE },
  {
    runner: 'tape',
    how: 'behind a formatter',
    more: { ...ADD, ...manifest('node test/add.test.js | wc -l') },
    text: TAPE,
  },
  // Through a linked node_modules, ava takes a line of its own for the failure's.
  { runner: 'ava', more: { ...ADD, ...manifest('ava') }, text: AVA, line: undefined },
  { runner: 'uvu', more: { ...ADD, ...manifest('uvu test') }, text: UVU, names: ['adds', 'zero'] },
  {
    runner: 'jest',
    how: 'started by another program',
    more: { ...ADD, ...manifest('node start.js'), 'start.js': "require('jest').run(['-i']);\n" },
    text: LIKE_JEST,
  },
  { runner: 'bun', needs: 'bun', command: 'bun run test', more: { ...ADD, ...manifest('bun test') }, text: LIKE_JEST },
  {
    runner: 'deno',
    needs: 'deno',
    command: 'deno test --no-check',
    more: { 'add.ts': 'export default (a: number, b: number) => a - b;\n' },
    file: 'test/add.test.ts',
    text: DENO,
  },
  {
    runner: 'minitest',
    needs: 'rake',
    command: 'env -u TEST rake test',
    more: { ...RUBY, Rakefile: rake },
    file: 'test/add_test.rb',
    text: unitTest('minitest/autorun', 'Minitest::Test', 'skip'),
    names: inClass,
  },
  {
    runner: 'test-unit',
    needs: 'rake',
    command: 'env -u TEST rake test',
    more: { ...RUBY, Rakefile: rake },
    file: 'test/add_test.rb',
    text: unitTest('test/unit', 'Test::Unit::TestCase', 'omit'),
    names: inClass,
  },
  {
    runner: 'RSpec',
    needs: 'rspec',
    command: 'rspec',
    more: RUBY,
    file: 'spec/add_spec.rb',
    text: RSPEC,
    names: plain.map((name) => `add > ${name}`),
  },
  {
    runner: 'PHPUnit',
    needs: 'phpunit',
    command: 'phpunit tests',
    more: { 'add.php': '<?php function add($a, $b) { return $a - $b; }\n' },
    file: 'tests/AddTest.php',
    text: PHPUNIT,
    names: ['AddTest > testAdds', 'AddTest > testZero', 'AddTest > testLater'],
  },
].map((each) => ({ how: '', line: 3, command: 'npm test', file: 'test/add.test.js', names: plain, ...each }));

describe.each(RUNNERS)('$runner $how', ({ runner, command, more, file, text, names, ...subject }) => {
  test('names each test, and places a failure', async (context) => {
    needs(context, subject.needs ?? 'node');
    const project = await checkedProject({ ...more, [file]: text });
    const run = await project.check(command);
    const [failed, passed, skipped] = names;
    expect(summary(run)).toEqual([
      `failed test ${failed}`,
      `passed test ${passed}`,
      ...(skipped ? [`skipped test ${skipped}`] : []),
    ]);
    expect(run).toMatchObject({ status: 'failed', runner });
    expect(named(run, failed)).toMatchObject({ file, line: subject.line, message: expect.stringMatching(/-1/) });
  });

  test('takes a file that does not load for no test', async (context) => {
    needs(context, subject.needs ?? 'node');
    const project = await checkedProject({ ...more, [file]: `${text})(\n` });
    const run = await project.check(command);
    expect(summary(run).filter((line) => line.includes(' test '))).toEqual([]);
    if (subject.how !== 'behind a formatter') expect(run.status).toBe('failed');
  });
});

test('TAP from any program is read by name, subtests and all', async () => {
  const tap = `TAP version 14
# Subtest: test/add.js
    # Subtest: adds
        ok 1 - should be equal
        not ok 2 - should be equal
          ---
          diff: five
          ...
        1..2
    not ok 1 - adds
    1..1
not ok 1 - test/add.js
ok 2 - plain
ok 3 - later # SKIP
1..4
`;
  const run = await (await checkedProject({ 'out.txt': tap })).check('cat out.txt');
  expect(summary(run)).toEqual(['failed load TAP', 'failed test adds', 'passed test plain', 'skipped test later']);
  expect(named(run, 'adds')).toMatchObject({ file: 'test/add.js', message: 'diff: five' });
});

test('assertions without a title are one test of their file, and a measured time is no part of a test’s id', async () => {
  const tap = (time) => `# Subtest: test/add.js
    ok 1 - should be equal
    not ok 2 - should be equal
      ---
      compare: ===
      diff: five
      ...
    ok 3 - is quick, ms=${time}
    1..3
not ok 1 - test/add.js
1..1
`;
  const project = await checkedProject({ 'first.txt': tap(0.25), 'second.txt': tap(7.631) });
  const [first, second] = [await project.check('cat first.txt'), await project.check('cat second.txt')];
  expect(summary(first)).toEqual(['failed test test/add.js', 'passed test is quick, ms=0.25']);
  expect(named(first, 'test/add.js').message).toBe('diff: five');
  expect(second.findings.map(({ id }) => id)).toEqual(first.findings.map(({ id }) => id));
});

// node-tap is too large to depend on, so this stands in its place and runs the files that it is given.
test('node-tap is given the files of the tests that are to run, unless its command names some', async () => {
  const project = await checkedProject({
    'add.js': '',
    'test/a.js': "require('tap');",
    'test/b.js': "require('tap');",
  });
  project.write({
    'node_modules/tap/bin/run.js': `const given = process.argv.slice(2), files = given.length ? given : ['test/a.js', 'test/b.js'];
files.forEach((file, n) => console.log(\`# Subtest: \${file}\n    ok 1 - works\n    1..1\nok \${n + 1} - \${file}\`));
console.log('1..' + files.length);\n`,
  });
  const command = 'node node_modules/tap/bin/run.js';
  const filesOf = ({ findings }) => findings.map(({ file }) => file);
  const whole = await project.check(command);
  const only = whole.findings.slice(1);
  expect(canNarrow({ command }, whole, only)).toBe(true);
  const { related } = narrowedTo(command, only);
  expect((await project.check(command, { related })).findings).toEqual(only);
  expect(filesOf(await project.check(`${command} test/a.js`, { related }))).toEqual(['test/a.js']);
  expect(filesOf(await project.check(command, { related: ['add.js'] }))).toEqual(['test/a.js', 'test/b.js']);
});

// The test frameworks of .NET come from NuGet, so this plays back the form that `dotnet test` 10 writes.
test('the TRX file of dotnet test names its tests, and its build names a file that does not compile', async () => {
  const trx = `\ufeff<?xml version="1.0" encoding="utf-8"?><TestRun><Results>
<UnitTestResult testName="Shop.Zero" outcome="Passed" /><UnitTestResult testName="Shop.Later" outcome="NotExecuted" />
<UnitTestResult testName="Shop.Adds" outcome="Failed"><Output><ErrorInfo><Message>expected 5</Message>
<StackTrace>   at Shop.Adds() in ROOT/Shop.cs:line 4</StackTrace></ErrorInfo></Output></UnitTestResult></Results></TestRun>`;
  const project = await checkedProject({ 'run.trx': trx, 'Shop.cs': '' });
  const run = await project.check('sed "s|ROOT|$PWD|" run.trx >"$VSTestResultsDirectory/a.trx"; false');
  expect(summary(run)).toEqual(['failed test Shop.Adds', 'passed test Shop.Zero', 'skipped test Shop.Later']);
  expect(named(run, 'Shop.Adds')).toMatchObject({ file: 'Shop.cs', line: 4, message: 'expected 5' });

  const build = await project.check('echo "$PWD/Shop.cs(3,9): error CS1002: ; expected [$PWD/Shop.csproj]"; false');
  expect(build.findings).toMatchObject([{ kind: 'load', file: 'Shop.cs', line: 3, message: 'CS1002: ; expected' }]);
});

test('CTest names its tests, with what a failed one printed', async (context) => {
  needs(context, 'cmake', 'make');
  const project = await checkedProject({
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.10)
project(x NONE)
enable_testing()
add_test(NAME zero COMMAND true)
add_test(NAME adds COMMAND sh -c "echo starting; echo expected 5, assertion failed; false")
add_test(NAME later COMMAND true)
set_tests_properties(later PROPERTIES DISABLED ON)\n`,
  });
  const run = await project.check('cmake -B build && make -C build test');
  expect(summary(run)).toEqual(['failed test adds', 'passed test zero', 'skipped test later']);
  expect(named(run, 'adds').message).toBe('expected 5, assertion failed');
});

test('CTest’s verdict may take several lines, and a log that speaks of errors is not the failure', async (context) => {
  needs(context, 'cmake', 'make');
  const project = await checkedProject({
    'out.txt': 'Parsing an error\n[fail] adds\n[pass] zero\nPass 1, Fail 1\n',
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.10)
project(x NONE)
enable_testing()
add_test(NAME all COMMAND cat ../out.txt)
add_test(NAME zero COMMAND true)
set_tests_properties(all PROPERTIES PASS_REGULAR_EXPRESSION "Fail 0;All passed")\n`,
  });
  const run = await project.check('cmake -B build && make -C build test');
  expect(summary(run)).toEqual(['failed test all', 'passed test zero']);
  expect(named(run, 'all').message).toBe('[fail] adds\nPass 1, Fail 1');
});

test('some of Go’s tests run alone, behind make too', async (context) => {
  needs(context, 'go', 'make');
  const project = await checkedProject({
    'go.mod': 'module x\n',
    Makefile: 'test:\n\tgo vet . && go test -v .\n',
    'x_test.go': 'package x\nimport "testing"\nfunc TestAdds(t *testing.T) {}\nfunc TestAddsMore(t *testing.T) {}\n',
  });
  const command = `GOCACHE=${goCache} make test`;
  const whole = await project.check(command);
  const only = [named(whole, 'TestAdds')];
  expect(canNarrow({ command }, whole, only)).toBe(true);
  expect(summary(await project.check(narrowedTo(command, only).command))).toEqual(['passed test TestAdds']);
});

test('a test that a panic of another has only paused did not fail', async (context) => {
  needs(context, 'go');
  const project = await checkedProject({
    'go.mod': 'module x\n',
    'x_test.go':
      'package x\nimport "testing"\nfunc TestWaits(t *testing.T) { t.Parallel() }\nfunc TestPanics(t *testing.T) { panic(1) }\n',
  });
  expect(summary(await project.check(`GOCACHE=${goCache} go test ./...`))).toEqual(['failed test TestPanics']);
});

test('a hang is cut off after its allowance, and a compiler at work is no hang', async () => {
  const project = await checkedProject({});
  expect(await project.check('sleep 600', { allowance: 1 })).toMatchObject({ status: 'timeout' });
  const compiling = 'cp "$(command -v bash)" rustc && ./rustc -c "sleep 7; true"';
  expect(await project.check(compiling, { allowance: 4 })).toMatchObject({ status: 'passed' });
});
