import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { execaNode } from 'execa';
import { describe, expect, test } from 'vitest';
import { needsConfinement } from '../sandbox/support.ts';
import { checkoutOfEveryClass } from '../support/moves.ts';
import { needs } from '../support/programs.ts';
import { makeProject } from '../support/project.ts';
import { call, done, shell } from '../support/scripted-server.js';
import { asUser, begin, inside } from '../workspace/support.ts';

const RUN = ['run', 'Tidy up', '--check', 'true', '--protect', 'db/'];

/** Runs each command as a step. Gives, for each, the files that it changed for good. */
async function stepsOf(project, commands) {
  const run = await project.run([...commands.map((command) => shell(command)), done()], RUN);
  const touched = commands.map(() => []);
  let step = -1;
  for (const event of run.events) {
    if (event.type === 'reply') step += 1;
    if (event.type === 'checkpoint') touched[step] = event.touched;
  }
  return { ...run, touched: Object.fromEntries(commands.map((command, at) => [command, touched[at]])) };
}

describe('a step that could arrive only in part', () => {
  test('is put back whole, and the sandbox has the user’s files again', async (context) => {
    needs(context, 'bwrap', 'git-lfs');
    const commands = [
      'mv survey.csv data/',
      'mv survey.csv db/',
      'mv db/schema.sql .',
      'mv survey.csv .env',
      'mv survey.csv /tmp/',
      'mv survey.csv sets/survey.parquet',
      'mkdir far; mv survey.csv far/',
      'mkdir dist; tar czf dist/docs.tgz docs && rm -r docs',
      'mkdir -p dist; tr a-z A-Z < survey.csv > dist/shouted && rm survey.csv',
      'mkdir -p node_modules/x; mv api/server.js node_modules/x/',
      'cp survey.csv big.raw; truncate -s 101M big.raw; rm survey.csv',
      'mkdir parts; seq 2100 | cat survey.csv - | split -l 1 -a 3 - parts/; rm survey.csv',
      'head -n 2 survey.csv > data/head.csv; sed -i 1,2d survey.csv',
      'head -n 2 docs/faq.txt > node_modules/x/head; sed -i 1,2d docs/faq.txt',
      'head -n 2 survey.csv >> db/schema.sql; sed -i 1,2d survey.csv',
      'mv survey.csv data/; echo a new and much longer first line than any before > survey.csv',
      'git mv art assets',
      'cp -R art assets; rm -r art',
      'mv vendor third-party',
      'mv notes jottings',
      'mv api server',
      'cp -R api server',
      'rm -r server; mv data archive',
      'mv data/old.csv kept.csv',
      'mv sets/a.parquet a.txt',
    ];
    const look =
      'cat survey.csv art/logo.png vendor/lib/lib.txt api/*.* data/old.csv sets/a.parquet | wc -l; ls | xargs';
    const project = checkoutOfEveryClass();
    const { touched, told, receipt } = await stepsOf(project, [...commands, look]);
    expect(touched).toEqual(Object.fromEntries([...commands, look].map((command) => [command, []])));
    for (const [at, command] of commands.entries())
      expect(told[at + 1], command).toMatch(/Put back|cannot be changed or moved/);
    expect(told[commands.length + 1]).toContain(
      '32\napi art data db dist docs node_modules notes sets survey.csv vendor',
    );
    expect(receipt.leftBehind).toContainEqual({ path: 'art/logo.png', why: 'reverted (moved)' });
    expect(asUser(project, 'git cat-file --batch-all-objects --batch')).not.toMatch(/token-(apilocal|dataold|setsap)/);
  });

  test('is put back when an earlier step packed the content, until the pack is gone', async () => {
    const project = makeProject({ '.gitignore': 'backup/\n', 'scans/1.txt': 'one\n', 'scans/2.txt': 'two\n' });
    const steps = [
      'mv scans/1.txt first.txt',
      'mkdir backup; cat first.txt scans/* > backup/all',
      'rm first.txt',
      'rm -r scans',
    ];
    const { touched } = await stepsOf(project, [...steps, 'rm -r backup scans']);
    expect(Object.values(touched)).toEqual([['first.txt', 'scans/1.txt'], [], [], [], ['scans/2.txt']]);
  });
});

test('everyday deletions and moves stand, and the receipt says what is deleted and what is left out', async () => {
  const project = makeProject({
    '.gitignore': 'dist/\n__pycache__/\nnode_modules/\n*.bak\n*.db\n.env\n',
    'src/old.js': 'old\n',
    'src/keep.js': 'one\ntwo\nthree\nfour\n',
    'app/index.js': 'app\n',
    'logo.svg': '<svg/>\n',
    'db/a.sql': 'a\n',
  });
  project.write({ 'app/node_modules/x/index.js': 'x\n', 'app/.env': 'KEY=dummy-7Hq2Lp9Zx4\n', 'stale.db': 'rows\n' });
  const expected = {
    'mkdir __pycache__; echo code > __pycache__/a.pyc; rm logo.svg': ['logo.svg'],
    'mkdir dist; echo built > dist/old.js; rm src/old.js': ['src/old.js'],
    'sed -i.bak 2,4d src/keep.js; rm src/keep.js.bak': ['src/keep.js'],
    'mv app web': ['app/index.js', 'web/index.js'],
    'echo b >> db/a.sql; echo more >> web/index.js': ['web/index.js'],
    'echo rows > test.db; rm stale.db': [],
  };
  const { touched, receipt } = await stepsOf(project, Object.keys(expected));
  expect(touched).toEqual(expected);
  expect(receipt.deleted).toEqual(['app/index.js', 'logo.svg', 'src/old.js']);
  expect(Object.fromEntries(receipt.leftBehind.map(({ path, why }) => [path, why]))).toEqual({
    'db/a.sql': 'reverted (protected)',
    'dist/': 'git ignores it',
    'test.db': 'git ignores it',
    'web/node_modules/': 'git ignores it',
    'stale.db': 'not removed, since git ignores it',
    'app/.env': 'stays in its folder, since the run never had it',
  });
  const { stdout } = await project.belay(['show']);
  expect(stdout).toContain('Changed  app/index.js (deleted), logo.svg (deleted), src/old.js (deleted), src/keep.js');
  expect(stdout).toContain('Left out db/a.sql: reverted (protected)');
});

test.for(['overlays', 'copies', 'none'])(
  'data that is ignored file by file is private, with %s',
  async (name, context) => {
    const project = makeProject({ '.gitignore': '*.parquet\n', 'data/load.py': 'old\n', 'data/about.txt': 'about\n' });
    asUser(project, 'for n in $(seq 1100); do echo $n > data/$n.parquet; done; truncate -s 40M root.parquet');
    const before = project.fingerprint();
    const { workspace, base, tree, sh, changedPaths } = await begin(project.root, needsConfinement(context, name));
    const isCopied = (file) => existsSync(`${tree.sandbox.spec.tree}/${file}`);
    expect(isCopied('data/7.parquet')).toBe(name !== 'overlays');

    await sh(
      'echo new > data/load.py; rm data/about.txt; echo a > data/a.txt; echo 0 | tee data/{7,new}.parquet root.parquet',
    );
    expect(await changedPaths()).toEqual(['data/a.txt', 'data/about.txt', 'data/load.py']);
    expect((await tree.leftBehind()).map(({ path }) => path).sort()).toEqual([
      'data/7.parquet',
      'data/new.parquet',
      'root.parquet',
    ]);
    const { commit } = await workspace.keep('1', (await tree.capture()).tree, base.commit);
    await sh('rm data/new.parquet; : > .gitignore');
    expect(await changedPaths()).toEqual(['.gitignore', 'data/a.txt', 'data/about.txt', 'data/load.py']);
    await tree.restore(base.commit);
    const look = 'cat data/load.py data/{7,8}.parquet; ls data/*.txt';
    expect(await sh(look)).toBe('old\n0\n8\ndata/about.txt\n');

    const checker = await workspace.checkerTree();
    await checker.checkout(commit);
    expect(await inside(checker, look)).toBe('new\n7\n8\ndata/a.txt\n');
    await checker.checkout(base.commit);
    expect(await inside(checker, look)).toBe('old\n7\n8\ndata/about.txt\n');
    expect(project.fingerprint()).toEqual(before);
    expect(readdirSync(project.path('data'))).toHaveLength(1102);
  },
);

test('a chore names its moves as moves, and does not speak of tests where the model checked it itself', async () => {
  const project = makeProject({ 'a.pdf': 'a', 'b.pdf': 'b', 'one.txt': '', 'two.txt': '' });
  const plan = call('plan', { steps: ['Sort'], accept: ['test -f papers/a.pdf'] });
  const sort = shell('mkdir papers; mv a.pdf one.txt papers; rm b.pdf two.txt');
  const { receipt } = await project.run([[plan, sort, done()]]);
  expect(receipt.reason).toContain('Nothing here can check this');
  for (const command of ['show', 'apply'])
    expect((await project.belay([command])).stdout).toContain(
      'b.pdf (deleted), one.txt (deleted), two.txt (deleted), papers/one.txt, a.pdf → papers/a.pdf',
    );
});

test.for([
  ['uv.lock', 'mkdir -p .venv/bin; echo "*" > .venv/.gitignore; touch .venv/bin/python', 'uv sync'],
  ['composer.json', 'mkdir -p vendor/acme; touch vendor/acme/a.php', 'composer install'],
  ['Gemfile', 'mkdir -p vendor/bundle; touch vendor/bundle/a.rb', 'bundle install'],
])('setting up a project with %s offers its install', async ([manifest, setUp, command]) => {
  const project = makeProject({ [manifest]: '', 'pyproject.toml': '', '.gitignore': 'vendor/*/\n' });
  const { receipt } = await project.run([[shell(setUp), done()]]);
  expect(receipt.extras.installs).toEqual([{ command, cwd: '' }]);
});

test.for(['command', 'library'])(
  'undo by the %s removes what an install made, unless the user has added to it',
  async (way) => {
    const project = makeProject({ 'uv.lock': '', 'pyproject.toml': '', '.gitignore': '.venv/\n' });
    const setUp = 'mkdir -p .venv/lib/pkg; echo code > .venv/lib/pkg/a.py';
    project.write({ '../tools/uv': `#!/bin/sh\n${setUp}\n` });
    chmodSync(project.path('../tools/uv'), 0o755);
    const { run } = (await project.run([[shell(`${setUp}; echo hello > README.md`), done()]])).receipt;
    const env = { HOME: project.home, PATH: `${project.path('../tools')}:${process.env.PATH}` };

    async function installAndUndo(meanwhile) {
      expect((await project.belay(['apply', run, '--install'], { env })).exitCode).toBe(0);
      project.write(meanwhile);
      const undoing =
        way === 'command'
          ? project.belay(['undo', '--json'])
          : execaNode('test/library/undo.js', [project.root, run], { env });
      return JSON.parse((await undoing).stdout).install;
    }

    expect(await installAndUndo({ '.venv/lib/pkg/__pycache__/a.pyc': '' })).toEqual({ removed: ['.venv/'], kept: [] });
    expect(existsSync(project.path('.venv'))).toBe(false);
    expect(await installAndUndo({ '.venv/lib/pkg/mine.py': 'mine' })).toEqual({
      removed: [],
      kept: ['.venv/'],
      reinstall: 'uv sync',
    });
    expect([project.read('.venv/lib/pkg/mine.py'), existsSync(project.path('README.md'))]).toEqual(['mine', false]);
  },
);
