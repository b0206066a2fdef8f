// Shapes of real repositories, with no settings.
import { hash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { needsConfinement, withFailing } from '../sandbox/support.ts';
import { needs } from '../support/programs.ts';
import { makeProject } from '../support/project.ts';
import { done, edit, shell } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';
import { unconfined, verifyAfter } from '../support/verify.ts';

const manifest = (scripts, more) => JSON.stringify({ scripts, ...more });
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([file, text]) => [`${folder}/${file}`, text]));
const adder = (sign, more) => ({
  'package.json': manifest({ test: 'node --test' }, more),
  'add.js': `exports.add = (a, b) => a ${sign} b;\n`,
  'add.test.js':
    "require('node:test')('adds', () => require('node:assert').equal(require('./add.js').add(2, 3), 5));\n",
});
const [FIX, BREAK] = [
  ['a - b', 'a + b'],
  ['a + b', 'a - b'],
];
const commandsOf = ({ checks }) => checks.map(({ command }) => command);

function program(file, script) {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, `#!/bin/sh\n${script}\n`);
  chmodSync(file, 0o755);
}

describe('a command that loads no test', () => {
  const files = {
    'pyproject.toml': '',
    Makefile: 'test:\n\tpython3 -m unittest elsewhere\n',
    'add.py': 'def add(a, b):\n    return a - b\n',
    'test_add.py':
      'import unittest, add\nclass T(unittest.TestCase):\n    def test_adds(self):\n        self.assertEqual(add.add(2, 3), 5)\n',
  };

  test('gives way to the next, in a task and in the hook', async (context) => {
    needs(context, 'python3');
    const project = makeProject(files);
    const { receipt, events } = await project.run([[edit('add.py', ...FIX), done()]]);
    expect(receipt).toMatchObject({ outcome: 'verified', proof: 'red-to-green' });
    expect(commandsOf(receipt)).toEqual(['python3 -m unittest']);
    expect(receipt.gaps.join()).toContain('`python3 -m unittest elsewhere` loaded no test');
    expect(events.filter(({ type }) => type === 'checks').flatMap(commandsOf)).not.toContain(
      'python3 -m unittest elsewhere',
    );

    const other = makeProject({ ...files, 'add.py': files['add.py'].replace(...FIX) });
    other.write({ 'add.py': files['add.py'] });
    other.git('add', '-A');
    const { exitCode, stdout } = await other.belay(['fix', '--staged', ...unconfined]);
    expect([exitCode === 0, stdout]).toEqual([false, expect.stringContaining('T.test_adds')]);
  });

  test('is not replaced by one that only exits with 0', async () => {
    const project = makeProject({
      ...adder('+'),
      'add.test.js': "require('node:test'); )(\n",
      'notes.js': '',
      Makefile: 'test:\n\ttrue\n',
    });
    const receipt = await verifyAfter(project, { 'notes.js': 'exports.a = 1;\n' });
    expect(receipt).toMatchObject({
      outcome: 'unverified',
      reason: expect.stringContaining('may be the wrong command'),
    });
    expect(commandsOf(receipt)).toEqual(['npm test']);
  });
});

describe('packages', () => {
  const user =
    "require('node:test')('totals', () => require('node:assert').equal(require('../sum/add.js').add(1, 1), 2));\n";
  const files = {
    'package.json': manifest({ test: 'npm test --workspaces' }, { workspaces: ['packages/*'] }),
    ...under('packages/sum', adder('+', { name: '@shop/sum' })),
    ...under('packages/cart', {
      'package.json': manifest({ test: 'node --test' }, { name: '@shop/cart' }),
      'a.test.js': user,
    }),
    ...under('packages/till', adder('+', { name: '@shop/till', dependencies: { '@shop/cart': '*' } })),
    ...under('packages/blog', adder('-', { name: '@shop/blog' })),
  };
  const inPackages = (...names) => names.map((name) => `npm test (in packages/${name})`);

  test('that use a changed one are checked, by path or by name, and no other', async () => {
    const receipt = await verifyAfter(makeProject(files), { 'packages/sum/add.js': BREAK });
    expect(commandsOf(receipt)).toEqual(inPackages('cart', 'sum', 'till'));
    expect(receipt.checks.flatMap(({ broken }) => broken)).toEqual(['totals', 'adds']);
  });

  test('that a task leaves alone never run', async () => {
    const { receipt, events } = await makeProject(files).run([edit('packages/blog/add.js', ...FIX), done()]);
    expect(receipt).toMatchObject({ outcome: 'verified', proof: 'red-to-green' });
    expect([...new Set(events.filter(({ type }) => type === 'checks').flatMap(commandsOf))]).toEqual(
      inPackages('blog'),
    );
  });

  test('of a Cargo workspace are left out in the same way', async (context) => {
    needs(context, 'cargo');
    const crate = (name, body, uses = '') =>
      under(name, {
        'Cargo.toml': `[package]\nname = "${name}"\nversion = "0.1.0"\n[dependencies]\n${uses}`,
        'src/lib.rs': `pub fn add(a: i32, b: i32) -> i32 { ${body} }\n#[test]\nfn ${name}_adds() { assert_eq!(add(2, 3), 5); }\n`,
      });
    const project = makeProject({
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml':
        '[workspace]\nmembers = ["sum", "cart", "blog"]\n[workspace.dependencies]\nsum = { path = "sum" }\n',
      ...crate('sum', 'a - b'),
      ...crate('cart', 'sum::add(a, b)', 'sum.workspace = true\n'),
      ...crate('blog', 'a - b'),
    });
    expect(await verifyAfter(project, { 'sum/src/lib.rs': FIX })).toMatchObject({
      outcome: 'verified',
      checks: [{ command: 'cargo test --workspace --no-fail-fast --exclude blog', fixed: ['cart_adds', 'sum_adds'] }],
    });
  });

  test('that are not installed are left out with a note, unless the change is in them', async () => {
    const bare = {
      'package.json': manifest({ test: 'node --test' }, { dependencies: { gone: '1' } }),
      'b.js': '',
      'b.test.js': "require('gone');\n",
    };
    const project = () => makeProject({ ...under('a', adder('-')), ...under('b', bare), 'limits.json': '1' });
    expect(await verifyAfter(project(), { 'a/add.js': FIX, 'limits.json': '2' })).toMatchObject({
      outcome: 'verified',
      gaps: ['Left out `npm test (in b)`: its package is not installed.'],
    });
    expect(await verifyAfter(project(), { 'b/b.js': 'exports.b = 1;\n' })).toMatchObject({
      outcome: 'unverified',
      reason: expect.stringContaining('Install its package’s dependencies first.'),
    });
  });

  test('of Go are left out too if their modules were never downloaded, and samples are no packages', async (context) => {
    needs(context, 'go');
    const undownloaded = {
      'go.mod': 'module extra\n\ngo 1.16\n\nrequire example.invalid/gone v1.0.0\n',
      'go.sum': `example.invalid/gone v1.0.0/go.mod h1:${'A'.repeat(43)}=\n`,
      'extra.go': 'package extra\n\nimport _ "example.invalid/gone"\n',
    };
    const project = makeProject({
      'go.mod': 'module sum\n\ngo 1.16\n',
      'add.go': 'package sum\n\nfunc Add(a, b int) int { return a - b }\n',
      'add_test.go':
        'package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
      ...under('contrib', undownloaded),
      ...under('_examples/rest', undownloaded),
    });
    expect(await verifyAfter(project, { 'add.go': FIX }, [], { env: { GOPROXY: 'off' } })).toMatchObject({
      outcome: 'verified',
      gaps: ['Left out `go test ./... (in contrib)`: its package is not installed.'],
    });
  });
});

describe('a contributor’s environment', () => {
  const expects = (word) => ({ '.agentrc': JSON.stringify({ checks: [`test "$(tool)" = ${word}`] }), 'a.txt': '' });
  const passes = async (project, env) => (await verifyAfter(project, { 'a.txt': 'a' }, [], { env })).checks[0].passed;

  test.for([
    ['nvm', { '.nvmrc': '\ufeffv18\r\n' }, '.nvm/versions/node/v18.10.0', '.nvm/versions/node/v18.9.0'],
    [
      'nvm’s aliases',
      { '.nvmrc': 'lts/iron', '../home/.nvm/alias/lts/iron': 'v20.1.0\n' },
      '.nvm/versions/node/v20.1.0',
      '.nvm/versions/node/v20.10.0',
    ],
    [
      'asdf',
      { '.tool-versions': '# pinned\nnodejs 18.1.0 system\n' },
      '.asdf/installs/nodejs/18.1.0',
      '.asdf/installs/nodejs/19.0.0',
    ],
    [
      'mise',
      { 'mise.toml': '[tools]\nzig = { version = "0.1" }\n' },
      '.local/share/mise/installs/zig/0.1.2',
      '.local/share/mise/installs/zig/0.12.0',
    ],
    ['rbenv', { '.ruby-version': 'ruby-3.2.1\n' }, '.rbenv/versions/3.2.1', '.rbenv/versions/3.3.0'],
  ])('has the version that it pins for %s', async ([, files, right, wrong]) => {
    const project = makeProject({ ...expects('right'), ...files });
    program(path.join(project.home, right, 'bin/tool'), 'echo right');
    program(path.join(project.home, wrong, 'bin/tool'), 'echo wrong');
    expect(await passes(project)).toBe(true);
  });

  test('has its conda environment', async () => {
    const project = makeProject({ ...expects('right'), 'environment.yml': 'name: shop\n' });
    const environment = path.join(project.home, '.conda/envs/shop');
    program(path.join(environment, 'bin/tool'), 'echo right');
    project.write({ '../home/.conda/environments.txt': `${environment}\n` });
    expect(await passes(project)).toBe(true);
  });

  test('has a copy of Poetry’s environment to write to, where nothing can be mounted', async (context) => {
    needsConfinement(context, 'unmounted');
    const project = makeProject({ ...expects('installed'), 'pyproject.toml': '' });
    const name = `shop-${hash('sha256', project.root, 'base64url').slice(0, 8)}-py3.11`;
    const environment = path.join(project.home, 'environments', name);
    program(path.join(environment, 'bin/tool'), 'touch "$VIRTUAL_ENV/six.py" && echo installed');
    writeFileSync(path.join(environment, 'pyvenv.cfg'), '');
    const env = { ...withFailing('bwrap'), POETRY_VIRTUALENVS_PATH: path.dirname(environment) };
    const { events } = await project.run([shell('tool'), done()], undefined, { env });
    expect(events.find(({ type }) => type === 'tool').output).toContain('installed');
    expect(await passes(project, env)).toBe(true);
    expect(readdirSync(environment)).toEqual(['bin', 'pyvenv.cfg']);
  });

  test('has its virtual environment, for the model’s commands too', async () => {
    const project = makeProject({ ...expects('right'), '.gitignore': '.venv\n' });
    program(project.path('.venv/bin/tool'), 'echo right');
    const { events } = await project.run([shell('tool'), done()]);
    expect(events.find(({ type }) => type === 'tool').output).toContain('right');
    expect(await passes(project)).toBe(true);
  });

  test.for([
    ['node', { 'package.json': JSON.stringify({ bin: { tool: 'cli.js' } }), 'cli.js': "console.log('own');\n" }],
    [
      'python3',
      {
        'pyproject.toml': '[project.scripts]\ntool = "shop.cli:main"\n',
        'src/shop/cli.py': 'def main():\n    print("own")\n',
      },
    ],
  ])('has its own %s program before a global copy', async ([name, files], context) => {
    needs(context, name);
    const folder = tempDir();
    program(path.join(folder, 'tool'), 'echo global');
    expect(await passes(makeProject({ ...expects('own'), ...files }), { PATH: `${folder}:${process.env.PATH}` })).toBe(
      true,
    );
  });
});

describe.for([
  {
    needed: ['ruby'],
    file: 'lib/calc.rb',
    files: {
      'lib/calc.rb': 'def add(a, b)\n  a + b\nend\n\ndef twice(n)\n  n * 2\nend\n',
      'test/calc_test.rb':
        "require 'minitest/autorun'\nrequire 'calc'\nclass T < Minitest::Test\n  def test_adds; assert_equal 5, add(2, 3); end\nend\n",
    },
  },
  {
    needed: ['phpunit'],
    file: 'calc.php',
    files: {
      'phpunit.xml':
        '<phpunit bootstrap="calc.php"><testsuite name="all"><directory>tests</directory></testsuite></phpunit>',
      'calc.php':
        '<?php\nfunction add($a, $b) {\n    return $a + $b;\n}\nfunction twice($n) {\n    return $n * 2;\n}\n',
      'tests/CalcTest.php':
        '<?php class CalcTest extends PHPUnit\\Framework\\TestCase { function testAdds() { $this->assertSame(5, add(2, 3)); } }\n',
    },
  },
  {
    needed: ['cmake', 'cc'],
    file: 'calc.c',
    files: {
      'CMakeLists.txt':
        'cmake_minimum_required(VERSION 3.10)\nproject(x C)\nenable_testing()\nadd_executable(t calc.c tests/t.c)\nadd_test(NAME adds COMMAND t)\n',
      'calc.c': 'int add(int a, int b) {\n  return a + b;\n}\nint twice(int n) {\n  return n * 2;\n}\n',
      'tests/t.c': 'int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n',
    },
  },
])('$file', ({ needed, file, files }) => {
  test.for([
    [
      'a tested line is reached',
      [/(\$?a) \+ (\$?b)/g, '$2 + $1'],
      { outcome: 'verified', gaps: expect.not.arrayContaining([expect.stringContaining(file)]) },
    ],
    ['an untested line is not', ['* 2', '* 3'], { outcome: 'unverified', unreached: [file] }],
    ['a break is named', [' + ', ' - '], { outcome: 'failed', reason: expect.stringMatching(/broken: .*adds/i) }],
  ])('%s', async ([, replacement, expected], context) => {
    needs(context, ...needed);
    expect(await verifyAfter(makeProject(files), { [file]: replacement })).toMatchObject(expected);
  });
});

test('another language’s tests do not vouch for one that has none', async () => {
  const project = makeProject({ ...adder('+'), 'app/Calc.swift': '// Sums.\nlet sum = 1 + 2\n' });
  expect(await verifyAfter(project, { 'app/Calc.swift': ['Sums', 'Adds'] })).toMatchObject({ outcome: 'verified' });
  expect(await verifyAfter(project, { 'app/Calc.swift': ['+', '-'] })).toMatchObject({
    outcome: 'unverified',
    unreached: ['app/Calc.swift'],
  });
  expect((await project.belay(['doctor'])).stdout).toMatch(
    /npm test {2}\(from package\.json\)\s+No test command covers 1 source file: app\/Calc\.swift/,
  );
});

test('any linter’s old finding in a changed file takes no proof away, and a new one counts', async () => {
  const files = {
    ...adder('-'),
    'package.json': manifest({
      test: 'node --test',
      lint: '! grep -Hn TODO add.js | sed "s/:\\/\\//: W100/" | grep .',
    }),
    'add.js': '// TODO old\nexports.add = (a, b) => a - b;\n',
  };
  const fixed = '\n// TODO old\nexports.add = (a, b) => a + b;\n';
  expect(await verifyAfter(makeProject(files), { 'add.js': fixed })).toMatchObject({
    outcome: 'verified',
    proof: 'red-to-green',
  });
  const { outcome, checks } = await verifyAfter(makeProject(files), { 'add.js': `${fixed}// TODO new\n` });
  expect([outcome, checks[0].broken]).toEqual(['failed', ['W100 in add.js']]);
});

describe('the hook', () => {
  const judge = (project) => project.belay(['fix', '--staged', ...unconfined]);

  test('holds against a merge only what neither parent fails', async () => {
    const project = makeProject({
      ...adder('+'),
      'zero.js': 'exports.zero = 0;\n',
      'zero.test.js':
        "require('node:test')('zero', () => require('node:assert').equal(require('./zero.js').zero, 0));\n",
    });
    project.git('switch', '-qc', 'other');
    project.write(adder('-'));
    project.git('commit', '-qam', 'Subtract');
    project.git('switch', '-q', '-');
    project.git('merge', '-q', '--no-ff', '--no-commit', 'other');
    expect(await judge(project)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('adds fails on one side of the merge too'),
    });
    project.write({ 'zero.js': 'exports.zero = 1;\n' });
    project.git('add', '-A');
    const { exitCode, stdout } = await judge(project);
    expect([exitCode === 0, stdout]).toEqual([false, expect.stringContaining('broken: zero\n')]);
  });

  test('stops a commit whose tests the sandbox kept from running', async () => {
    const project = makeProject({
      ...adder('+'),
      '.gitignore': '.env\n',
      'package.json': manifest({ test: 'node --env-file=.env --test' }),
    });
    project.write({ '.env': 'SHOP_PASSWORD=made-up-7f3a9c2e5b\n', 'add.js': adder('-')['add.js'] });
    project.git('add', '-A');
    const { exitCode, stdout } = await judge(project);
    expect([exitCode === 0, stdout]).toEqual([false, expect.stringContaining('`secrets` grant')]);
  });
});

test('the source of a program that CTest runs is a test, unless the program is installed', async (context) => {
  needs(context, 'cmake', 'make', 'cc');
  const files = (more) => ({
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.10)
project(x C)
enable_testing()
add_executable(addtest addtest.c add.c)
add_test(NAME adds COMMAND addtest)\n${more}`,
    'add.c': 'int add(int a, int b) {\n  return a - b;\n}\n',
    'addtest.c': 'int add(int, int);\nint main(void) {\n  if (add(2, 0) != 2) return 1;\n  return 0;\n}\n',
  });
  const fix = { 'add.c': FIX, 'addtest.c': ['return 0', 'return add(2, 3) != 5'] };
  expect(await verifyAfter(makeProject(files('')), fix)).toMatchObject({ outcome: 'verified', proof: 'red-to-green' });
  const installed = makeProject(files('install(TARGETS addtest DESTINATION bin)\n'));
  expect((await verifyAfter(installed, fix)).proof).toBe('no-regression');
});

test('a test program that counts failures has failed, though it exits with 0', async (context) => {
  needs(context, 'make');
  const project = makeProject({
    Makefile: 'test:\n\tsh run-tests.sh\n',
    'add.sh': 'add() { a=$1 b=$2; echo $((a + b)); }\n',
    'run-tests.sh': `. ./add.sh
if [ $(add 2 3) = 5 ]; then printf 'PASSED: 1\\nFAILED: 0\\n'; else printf 'FAILED: adds\\nPASSED: 0\\nFAILED: 1\\n'; fi\n`,
  });
  const { outcome, reason, checks } = await verifyAfter(project, { 'add.sh': BREAK });
  expect([outcome, reason]).toEqual(['failed', expect.stringContaining('make test fails (by its own count)')]);
  expect(checks[0].failures[0].message).toContain('FAILED: adds');
});
