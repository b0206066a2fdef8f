import { describe, expect, test } from 'vitest';
import { borneBy } from '../../src/checks/choose.ts';
import { detectChecks } from '../../src/checks/detect/detect.ts';
import { inMemory } from '../support/checks.ts';

const detect = (entries) => detectChecks(inMemory(entries));
const lines = async (entries) =>
  (await detect(entries)).map(({ kind, command, cwd }) => `${kind}: ${command}${cwd && ` (${cwd})`}`);
const npx = 'npx --no --offline';

describe('package.json scripts', () => {
  test.each([
    ['a plain script stays whole', { test: 'node --test' }, ['test: npm test']],
    ['an unknown runner is a test too', { test: 'node run.js && node more.js' }, ['test: npm test']],
    ['the placeholder is none', { test: 'echo "Error: no test specified" && exit 1' }, []],
    ['lint cannot hide tests', { test: 'eslint . && vitest' }, [`lint: ${npx} eslint .`, `test: ${npx} vitest`]],
    [
      'nor can it from pretest',
      { pretest: 'npm run lint', lint: 'node lint.js', test: 'TZ=UTC mocha' },
      ['lint: npm run lint', `test: TZ=UTC ${npx} mocha`],
    ],
    ['a build and its tests stay together', { test: 'tsc && node --test' }, ['test: npm test']],
    [
      'a build stays in front of the tests',
      { test: 'run-s lint build unit', lint: 'xo', build: 'rollup -c', unit: 'ava' },
      ['lint: npm run lint', 'test: npm run build && npm run unit'],
    ],
    [
      'a lint script is split as well',
      { lint: 'biome ci . && tsc && node imports.js' },
      [`lint: ${npx} biome ci .`, 'lint: node imports.js', `types: ${npx} tsc`],
    ],
    ['shared shell state is not split', { test: 'cd app && eslint . && jest' }, ['test: npm test']],
    ['quoted && is not split', { test: 'sh -c "eslint . && jest"' }, ['test: npm test']],
    ['watching is switched off', { test: 'jest --watchAll' }, [`test: ${npx} jest`]],
    ['a watcher gives way', { test: 'nodemon -x mocha', 'test:ci': 'mocha' }, ['test: npm run test:ci']],
    ['nothing is published', { test: 'jest', posttest: 'npm publish' }, [`test: ${npx} jest`]],
    ['nothing is installed', { pretest: 'npm ci', test: 'jest' }, [`test: ${npx} jest`]],
    ['nor audited', { test: 'jest', posttest: "npx npm@'>=10' audit --production" }, [`test: ${npx} jest`]],
    [
      'nor installed around a script that runs whole',
      { pretest: 'lerna bootstrap', test: 'tape a.js | tap-spec' },
      ['test: npm test --ignore-scripts'],
    ],
    [
      'a sample that must be installed first is left alone',
      { test: 'jest && npm run test:node', 'test:node': 'npm install --prefix sample && node sample/a.js' },
      [`test: ${npx} jest`],
    ],
    [
      'a linter behind a build step runs once',
      { pretest: 'node gen.js && npm run lint', lint: 'eslint .', test: 'jest' },
      ['lint: node gen.js && npm run lint', `test: node gen.js && ${npx} jest`],
    ],
    [
      'a path is no script’s name',
      { test: 'eslint . && npm run test:imports', 'test:imports': 'bun run test/imports.ts' },
      [`lint: ${npx} eslint .`, 'test: npm run test:imports'],
    ],
    ['a linter only reports', { lint: 'eslint --fix src', format: 'prettier --write .' }, [`lint: ${npx} eslint src`]],
    [
      'each script that an expression names runs once',
      { test: 'pnpm run /^test:/', 'test:lint': 'eslint .', 'test:unit': 'node run.js', 'test:size': 'size-limit' },
      ['lint: npm run test:lint', 'lint: npm run test:size', 'test: npm run test:unit'],
    ],
    [
      'so does each that a glob names',
      { test: 'run-p test:*', 'test:a': 'jest', 'test:a:watch': 'jest --watch' },
      ['test: npm test'],
    ],
    [
      'the compiler is no test',
      { test: 'tsc -p types/jest && tsc -p types/vitest' },
      [`types: ${npx} tsc -p types/jest`, `types: ${npx} tsc -p types/vitest`],
    ],
    ['a script that calls itself ends', { test: 'npm test' }, ['test: npm test']],
  ])('%s', async (_name, scripts, expected) => {
    expect(await lines({ 'package.json': { scripts } })).toEqual(expected);
  });

  test.each([
    ['pnpm-lock.yaml', 'pnpm test'],
    ['yarn.lock', 'yarn test'],
    ['bun.lock', 'bun run test'],
  ])('%s chooses the package manager', async (lock, command) => {
    expect(await lines({ [lock]: '', 'package.json': { scripts: { test: 'vitest' } } })).toEqual([`test: ${command}`]);
  });

  test('members of a workspace supply what its root lacks, and fixtures nothing', async () => {
    const member = { scripts: { test: 'vitest', lint: 'eslint .' } };
    const root = { packageManager: 'pnpm@9.0.0', scripts: { lint: 'eslint .' } };
    const entries = { 'pnpm-workspace.yaml': '', 'package.json': root, 'packages/a/package.json': member };
    expect(await lines({ ...entries, 'packages/a/fixtures/b/package.json': member })).toEqual([
      'lint: pnpm run lint',
      'test: pnpm test (packages/a)',
    ]);
  });

  test('a formatter mends, and prose bears on it but on no test', async () => {
    const [format, tests] = await detect({ 'package.json': { scripts: { test: 'prettier --check . && jest' } } });
    expect(format.fix).toBe(`${npx} prettier --write --ignore-unknown {files}`);
    const changed = ['README.md', 'docs/a.md', 'src/a.js', '.babelrc', 'test/sample.md'];
    expect(borneBy(format, changed)).toEqual(changed);
    expect(borneBy(tests, changed)).toEqual(['src/a.js', '.babelrc', 'test/sample.md']);
  });
});

test.each([
  ['nothing', { 'README.md': '', 'package.json': '{ broken' }, []],
  ['node:test with no manifest', { 'a.test.js': "import 'node:test'" }, ['test: node --test']],
  [
    'a virtual environment',
    { 'pyproject.toml': '[tool.ruff]\n[tool.mypy]\n[tool.pytest.ini_options]', 'src/a.py': '', '.venv/': '' },
    ['lint: .venv/bin/ruff check --no-fix .', 'types: .venv/bin/mypy src', 'test: .venv/bin/python -m pytest'],
  ],
  ['bare pytest files', { 'test_a.py': 'def test_a(): pass' }, ['test: python3 -m pytest']],
  ['unittest', { 'tests/test_a.py': 'import unittest' }, ['test: python3 -m unittest discover -s tests']],
  [
    'two languages',
    {
      'api/setup.py': '',
      'api/test_a.py': 'import pytest',
      'venv/': '',
      'web/package.json': { scripts: { test: 'jest' } },
    },
    ['test: npm test (web)', 'test: ../venv/bin/python -m pytest (api)'],
  ],
  [
    'Go modules',
    { 'go.mod': '', 'cli/go.mod': '', 'testdata/go.mod': '', Makefile: 'test:\n\tgo vet ./...\n' },
    ['lint: go vet ./...', 'lint: go vet ./... (cli)', 'test: go test ./...', 'test: go test ./... (cli)'],
  ],
  [
    'a Cargo workspace',
    { 'Cargo.toml': '[workspace]', 'a/Cargo.toml': '', 'rustfmt.toml': '' },
    ['format: cargo fmt --all --check', 'test: cargo test --workspace --no-fail-fast'],
  ],
  ['Maven modules', { 'pom.xml': '', 'a/pom.xml': '' }, ['test: mvn --batch-mode --fail-at-end test']],
  ['Gradle', { 'settings.gradle': '', 'a/build.gradle': '', gradlew: '' }, ['test: ./gradlew test --continue']],
  [
    'Make',
    { Makefile: 'test := 1\r\ncheck: all\r\n\t./run\r\nlint:\r\n\tshellcheck *.sh\r\n' },
    ['lint: make lint', 'test: make check'],
  ],
  ['a Make target that publishes', { Makefile: 'test: ship\nship:\n\tnpm publish\n' }, []],
])('finds the checks of %s', async (_name, entries, expected) => {
  expect(await lines(entries)).toEqual(expected);
});

const workflow = (job, rest = '') => ({ '.github/workflows/ci.yml': `on: [push]\n${rest}jobs:\n${job}` });
const steps = (...runs) => workflow(`  test:\n    steps:\n${runs.map((run) => `      - run: ${run}\n`).join('')}`);
const PYTHON = { 'pyproject.toml': '', 'tests/test_a.py': 'import pytest' };
const CRATE = { 'Cargo.toml': '' };

describe('the project’s own word', () => {
  test.each([
    [
      'a Make target',
      { ...PYTHON, Makefile: 'PY ?= python3\ntest:\n\t$(PY) runtests.py\n', 'runtests.py': '' },
      ['test: make test'],
    ],
    [
      'a target that only runs the runner',
      { ...PYTHON, Makefile: 'test:\n\t@uv run --frozen pytest -vv --cov=a -m "not slow"\n' },
      ['test: python3 -m pytest -m "not slow"'],
    ],
    [
      'a target that installs and lints first',
      {
        ...PYTHON,
        Makefile: 'test: deps lint data\n\tpytest\ndeps:\n\tpip install -e .\nlint:\n\tflake8 a\ndata:\n\t./unpack\n',
      },
      ['lint: flake8 a', 'test: make -o deps -o lint test'],
    ],
    [
      'a target for several projects',
      {
        'api/go.mod': '',
        'web/package.json': { scripts: { test: 'jest' } },
        Makefile: 'test:\n\tcd api && go test -v -tags db ./...\n\tcd web && npm test\n',
      },
      ['test: npm test (web)', 'test: go test -tags db ./... (api)'],
    ],
    [
      'a linter inside the tests',
      { ...PYTHON, 'ruff.toml': '', Makefile: 'test:\n\t./unpack\n\truff check .\n\tpytest\n' },
      ['test: make test'],
    ],
    [
      'just',
      { 'run.sh': '', justfile: 'test *args: build\n  ./run.sh {{args}}\nbuild:\n  ./build\n' },
      ['test: just test'],
    ],
    [
      'Task',
      {
        'go.mod': '',
        'Taskfile.yml':
          'tasks:\n  test:\n    env: { MODE: test }\n    cmds:\n      - go test -race {{.CLI_ARGS}} ./...\n',
      },
      ['test: MODE=test go test -race ./...'],
    ],
    [
      'tox',
      {
        ...PYTHON,
        '.venv/': '',
        'tox.ini':
          '[testenv]\r\nsetenv =\r\n  APP_MODE = test\r\ncommands =\r\n  coverage run -p -m pytest {posargs:tests}\r\n  old: pytest legacy\r\n[testenv:lint]\r\ncommands =\r\n  mypy --python-version=3.13 a\r\n  mypy --python-version=3.12 a\r\n  black a\r\n',
      },
      ['types: .venv/bin/mypy a', 'test: APP_MODE=test .venv/bin/python -m pytest tests'],
    ],
    [
      'tox in pyproject.toml',
      {
        ...PYTHON,
        'pyproject.toml':
          '[tool.tox.env_run_base]\ncommands = [["pytest", "--basetemp={env_tmp_dir}", "-W", "error", {replace = "posargs", default = [], extend = true}]]',
      },
      ['test: python3 -m pytest -W error'],
    ],
    [
      'nox',
      {
        ...PYTHON,
        'noxfile.py':
          '@nox.session\ndef tests(session):\n    session.run("pytest", "--maxfail=2", "tests", *session.posargs, env={"APP": "1"})\n',
      },
      ['test: APP=1 python3 -m pytest tests'],
    ],
    [
      'a workflow’s folder and plain variables',
      {
        'api/setup.py': '',
        'api/check_test.py': 'import pytest',
        ...workflow(
          `  unit:\n    defaults: { run: { working-directory: ./api } }\n    steps:\n      - run: pip install pytest\n      - run: pytest\n        env: { APP: on, KEY: "\${{ secrets.KEY }}", DB: "pg://db/x" }\n`,
          'env: { TZ: UTC, PYTHON_VERSION: 3 }\n',
        ),
      },
      ['test: TZ=UTC APP=on python3 -m pytest (api)'],
    ],
    [
      'one folder after another',
      { ...PYTHON, 'it/test_b.py': '', ...steps('pytest tests', 'pytest it') },
      ['test: python3 -m pytest tests', 'test: python3 -m pytest it'],
    ],
    [
      'the same tests in several ways',
      { ...CRATE, ...steps('cargo test --no-default-features', 'cargo test -v --all-features', 'cargo test') },
      ['test: cargo test --no-fail-fast --all-features'],
    ],
    [
      'variables for a package’s script',
      {
        'package.json': { scripts: { test: 'jest', validate: 'kit validate' } },
        ...steps('FORCE=1 true', 'npm run validate\n        env: { FORCE_COLOR: true }'),
      },
      ['test: FORCE_COLOR=true npm test'],
    ],
    [
      'a script of its own',
      { 'ci/run-tests.sh': 'bats t', '.gitlab-ci.yml': 'unit:\n  script:\n    - sh ci/run-tests.sh\n' },
      ['test: sh ci/run-tests.sh'],
    ],
    [
      'a command that needs the CI service',
      { ...PYTHON, ...steps(`pytest --group \${{ matrix.group }}`) },
      ['test: python3 -m pytest'],
    ],
    ['a script that publishes', { 'test.sh': 'bats t\ntwine upload dist/*', ...steps('./test.sh') }, []],
    ['a job that deploys', { 'test.sh': '', ...workflow('  deploy:\n    steps:\n      - run: ./test.sh\n') }, []],
    [
      'a workflow for tags',
      {
        'test.sh': '',
        '.github/workflows/a.yml': 'on: { push: { tags: [v*] } }\njobs: { a: { steps: [{ run: ./test.sh }] } }',
      },
      [],
    ],
    [
      'a workflow that is not YAML',
      { ...CRATE, '.github/workflows/ci.yml': '\ufeffjobs: [' },
      ['test: cargo test --no-fail-fast'],
    ],
    [
      'Composer',
      { 'phpunit.xml': '', 'composer.json': { scripts: { test: 'phpunit --testsuite unit --coverage-text' } } },
      ['test: vendor/bin/phpunit --testsuite unit'],
    ],
    ['Deno', { 'a_test.ts': '', 'deno.jsonc': '{ "tasks": { "test": "deno test -R", }, }' }, ['test: deno test -R']],
  ])('%s', async (_name, entries, expected) => {
    expect(await lines(entries)).toEqual(expected);
  });

  test('says where a check came from, and keeps the guess to fall back on', async () => {
    expect(await detect({ ...PYTHON, 'runtests.py': '', Makefile: 'test:\n\tpython3 runtests.py\n' })).toMatchObject([
      { source: 'Makefile', alternatives: [{ command: 'python3 runtests.py' }, { command: 'python3 -m pytest' }] },
    ]);
  });
});

test.each([
  ['RSpec', { Gemfile: '', '.rspec': '', 'spec/a_spec.rb': '' }, ['test: bundle exec rspec']],
  [
    'a .NET solution, and the test project that it leaves out',
    {
      'All.sln': 'Project("{1}") = "A", "tests\\A.Tests\\A.Tests.csproj", "{2}"\r\n',
      'src/A/A.csproj': '',
      'tests/A.Tests/A.Tests.csproj': '',
      'more/Specs.csproj': '<PackageReference Include="xunit" />',
    },
    ['test: dotnet test All.sln', 'test: dotnet test more/Specs.csproj'],
  ],
  ['Rake', { Rakefile: 'Rake::TestTask.new', 'test/a_test.rb': '' }, ['test: rake test']],
  [
    'CTest, and not the demo beside it',
    {
      'CMakeLists.txt': 'option(X_BUILD_TESTS "" OFF)\nenable_testing()',
      'build/': '',
      Makefile: 'test:\n\tcc demo.c && ./a.out\n',
    },
    ['test: cmake -B build -DX_BUILD_TESTS=ON && cmake --build build && ctest --test-dir build'],
  ],
  [
    'a root script that only runs the members’',
    {
      'package.json': { workspaces: ['*'], scripts: { test: 'npm test --workspaces' } },
      'a/package.json': { scripts: { test: 'jest' } },
    },
    ['test: npm test (a)'],
  ],
  [
    'the members’ own scripts, and not a guess at the root',
    {
      'package.json': { workspaces: ['*'], devDependencies: { vitest: '1' } },
      'a/package.json': { scripts: { test: 'kit test' } },
    },
    ['test: npm test (a)'],
  ],
  [
    'a guess at the root for tests that are in no member',
    {
      'package.json': { workspaces: ['a'], devDependencies: { vitest: '1' } },
      'a/package.json': { scripts: { test: 'kit test' } },
      'test/whole.test.js': '',
    },
    ['test: npx --no --offline vitest run', 'test: npm test (a)'],
  ],
  [
    'a guess at the root for a member that has no script',
    {
      'package.json': { workspaces: ['*'], devDependencies: { vitest: '1' } },
      'a/package.json': { scripts: { test: 'kit test' } },
      'b/package.json': {},
    },
    ['test: npx --no --offline vitest run', 'test: npm test (a)'],
  ],
])('finds %s', async (_name, entries, expected) => {
  expect(await lines(entries)).toEqual(expected);
});
