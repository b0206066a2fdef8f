import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/sandbox/paths.ts';
import { CHECK, mend, nextCommands, repository, state } from '../hook/support.ts';
import { launcher } from '../support/project.ts';
import { calculator } from '../support/samples.ts';
import { done, edit, write } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

function isStored({ home }, entry) {
  const projects = path.join(home, '.local/state/belay/projects');
  return readdirSync(projects).some((project) => existsSync(path.join(projects, project, entry)));
}

test('judges the staged tree alone, stashes nothing and stores no run', async () => {
  const repo = repository();
  await repo.install();
  repo.stage({ 'state.txt': state('ok staged') });
  repo.write({ 'state.txt': state('bad') });
  const good = await repo.sh('git commit -qm good');
  expect(good.all).toBe(`✓ Belay: The staged tree passes ${CHECK}.`);
  expect(repo.committed('state.txt')).toBe(state('ok staged'));
  expect(repo.read('state.txt')).toBe(state('bad'));

  repo.git('add', 'state.txt');
  repo.write({ 'state.txt': state('ok unstaged') });
  const bad = await repo.sh('git commit -qm bad');
  expect(bad.all).toMatch(/✗ grep.* fails[\s\S]*stopped the commit[\s\S]*No model is configured/);
  expect(repo.commits()).toBe(2);
  expect(repo.read('state.txt')).toBe(state('ok unstaged'));
  expect(repo.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(isStored(repo, 'runs')).toBe(false);
});

test('a fix joins a half-staged file, and the unstaged hunk stays unstaged and whole', async () => {
  const repo = repository();
  await repo.install({ apply: true });
  const model = await repo.useModel(mend);
  repo.stage({ 'state.txt': state('bad'), 'other.txt': 'staged\n' });
  repo.write({ 'state.txt': state('bad', 'unstaged'), 'untracked.txt': 'mine\n' });

  const { all } = await repo.sh('git commit -qm work');
  expect(all).toContain('+ok mended');
  expect(all).toContain('has already passed');
  expect(repo.committed('state.txt')).toBe(state('ok mended'));
  expect(repo.committed('other.txt')).toBe('staged\n');
  expect(repo.read('state.txt')).toBe(state('ok mended', 'unstaged'));
  expect(repo.git('status', '--short')).toBe(' M state.txt\n?? untracked.txt');
  const asked = JSON.stringify(model.requests);
  expect(asked).toContain('+staged');
  expect(asked).not.toContain('unstaged');
});

test('with no terminal and a bare PATH the commit stops, and the commands that it names lead on', async () => {
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [`node --version && ${CHECK}`] }) });
  await repo.install();
  const model = await repo.useModel(mend);
  repo.stage({ 'state.txt': state('bad') });
  repo.write({ 'state.txt': state('bad, and edited again') });

  // Standard input stays open, as a graphical client may leave it.
  const bin = tempDir();
  symlinkSync(findProgram('git'), path.join(bin, 'git'));
  const bare = { cwd: repo.root, env: { ...model.env, HOME: repo.home, PATH: bin }, extendEnv: false, detached: true };
  const stopped = await execa('git', ['commit', '-qm', 'work'], { ...bare, reject: false, all: true });
  expect(repo.commits()).toBe(1);
  expect(repo.git('show', ':state.txt')).toMatch(/^bad\n/);
  const [apply, again] = nextCommands(stopped.all);
  expect(apply).toMatch(/belay apply \w+$/);

  expect((await repo.sh(apply)).all).toContain('overlap the fix');
  await repo.sh(apply.replace(' apply ', ' undo '));
  expect(repo.git('show', ':state.txt')).toMatch(/^bad\n/);
  await repo.sh(`${apply} && ${again} -qm work`);
  expect(repo.committed('state.txt')).toBe(state('ok mended'));
  expect(repo.read('state.txt')).toBe(state('bad, and edited again'));
  expect(model.requests).toHaveLength(1);
});

test('`git commit -a` takes a fix, a new file included, into a checkout with CRLF and a filter', async () => {
  // The check passes only if the filtered file is as a checkout writes it.
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [`${CHECK} && grep -q ^plain coded.txt`] }) });
  const crlf = (text) => text.replaceAll('\n', '\r\n');
  repo.git('config', 'filter.short.clean', 'sed s/plain/pl/');
  repo.git('config', 'filter.short.smudge', 'sed s/^pl/plain/');
  repo.write({
    '.gitattributes': 'coded.txt filter=short\nlf.txt filter=short\n',
    'coded.txt': 'plain old\r\n',
    'lf.txt': 'old\n',
  });
  repo.git('config', 'core.autocrlf', 'true');
  repo.commit();
  await repo.install({ apply: true });
  await repo.useModel([
    [write('new.txt', 'new\n'), edit('coded.txt', 'old', 'new'), edit('lf.txt', 'old', 'new'), ...mend[0]],
  ]);
  repo.write({ 'state.txt': crlf(state('bad', 'mine')) });

  await repo.sh('git commit -qam work');
  expect(repo.committed('state.txt')).toBe(state('ok mended', 'mine'));
  expect(repo.committed('new.txt')).toBe('new\n');
  expect(repo.committed('coded.txt')).toBe('pl new\n');
  expect([repo.read('coded.txt'), repo.read('lf.txt')]).toEqual(['plain new\r\n', 'new\n']);
  expect(repo.read('state.txt')).toBe(crlf(state('ok mended', 'mine')));
  expect(repo.git('status', '--short')).toBe('');
});

test('`git commit FILE` is judged by that file, and says what to type where git cannot take the fix', async () => {
  const repo = repository({ 'docs/keep.txt': '' });
  await repo.install({ apply: true });
  await repo.useModel([[write('new *.txt', 'new\n'), ...mend[0]]]);
  repo.stage({ 'later.txt': 'for another commit\n' });
  repo.write({ 'state.txt': state('bad') });

  const inSubfolder = { cwd: repo.path('docs') };
  const { all } = await repo.sh('git commit -qm work ../state.txt', inSubfolder);
  expect(all).toContain('Git cannot add to a commit of named files');
  expect(repo.read('state.txt')).toBe(state('bad'));
  await repo.sh(`${nextCommands(all).join(' && ')} -qm work`, inSubfolder);
  expect(repo.committed('state.txt')).toBe(state('ok mended'));
  expect(repo.committed('new *.txt')).toBe('new\n');
  expect(repo.git('status', '--short')).toBe('A  later.txt');
});

test('judges a first commit, an amended one, and one in a linked worktree', async () => {
  const repo = repository({ 'state.txt': state('bad') }, { first: true });
  await repo.install({ apply: true });
  await repo.useModel(mend);
  await repo.sh('git add -A && git commit -qm first');
  expect(repo.committed('state.txt')).toBe(state('ok mended'));

  const noModel = { env: { BELAY_MODEL: '' } };
  repo.stage({ 'state.txt': state('bad') });
  expect((await repo.sh('git commit -q --amend --no-edit', noModel)).all).toContain('stopped the commit');

  repo.git('worktree', 'add', '-q', '../linked');
  repo.write({ '../linked/state.txt': state('bad', 'linked') });
  await repo.sh('git -C ../linked commit -qam linked');
  expect(`${repo.git('show', 'linked:state.txt')}\n`).toBe(state('ok mended', 'linked'));
  expect(repo.git('-C', '../linked', 'status', '--short')).toBe('');
  expect(repo.git('status', '--short')).toBe('M  state.txt');
});

test('a formatter’s own fix comes before any model, and touches only the commit’s files', async () => {
  const tidy = { command: "! grep -l ' $' *.txt", fix: "sed -i.old 's/ *$//' {files} && rm *.old", kind: 'format' };
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [tidy] }), 'old.txt': 'untidy on HEAD \n' });
  await repo.install({ apply: true });
  const model = await repo.useModel([done()]);
  repo.stage({ 'new.txt': 'a slip \n' });

  const { all } = await repo.sh('git commit -qm work');
  expect(repo.committed('new.txt'), all).toBe('a slip\n');
  expect(repo.read('old.txt')).toBe('untidy on HEAD \n');
  expect(model.requests).toEqual([]);
});

test('a test that fails on HEAD warns; one that the commit breaks is mended; Markdown opens no tree', async () => {
  const repo = repository({ ...calculator, 'src/calc.js': calculator['src/calc.js'].replace('n * 2', 'n * 3') });
  repo.write({ '.agentrc': '{"checks": ["node --test"]}' });
  repo.commit();
  await repo.install({ apply: true });
  repo.stage({ 'README.md': 'Words\n' });
  expect((await repo.sh('git commit -qm docs')).all).toBe('Belay: No check bears on the staged files.');
  expect(isStored(repo, 'pool-1/0/checker')).toBe(false);

  const model = await repo.useModel([[edit('src/calc.js', 'a - b', 'b + a'), done()]]);
  repo.stage({ 'src/calc.js': repo.read('src/calc.js').replace('a + b', 'a - b') });
  const { all } = await repo.sh('git commit -qm work');
  expect(isStored(repo, 'pool-1/0/checker') && isStored(repo, 'runs')).toBe(true);
  expect(all).toContain('doubles fails on HEAD too');
  expect(all).toContain('broken: adds');
  expect(repo.committed('src/calc.js')).toMatch(/b \+ a[\s\S]*n \* 3/);
  expect(JSON.stringify(model.requests)).toContain('so leave them: doubles');
});

test('a commit of a README is stopped if it breaks the test that reads it', async () => {
  const repo = repository({
    '.agentrc': '{}',
    'package.json': '{"type": "module", "scripts": {"test": "node --test"}}',
    'README.md': 'Run npm ci.\n',
    'test/readme.test.js': `import assert from 'node:assert';
      import { readFileSync } from 'node:fs';
      import test from 'node:test';
      test('says how to install', () => assert.match(readFileSync('README.md', 'utf8'), /npm ci/));`,
  });
  await repo.install();
  repo.stage({ 'README.md': 'Just run it.\n' });
  expect((await repo.sh('git commit -qm docs')).all).toContain('broken: says how to install');
  expect(repo.commits()).toBe(1);
  repo.stage({ 'README.md': 'First, run npm ci.\n' });
  expect((await repo.sh('git commit -qm docs')).all).toContain('The staged tree passes');
});

test.for([
  ['.venv', 'pyvenv.cfg'],
  ['web/node_modules', '.package-lock.json'],
])('checks get an installed %s that git neither tracks nor ignores', async ([folder, marker]) => {
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [`sh ${folder}/runner`] }) });
  repo.write({ [`${folder}/${marker}`]: '', [`${folder}/runner`]: CHECK });
  await repo.install();
  repo.stage({ 'state.txt': state('bad') });
  expect((await repo.sh('git commit -qm work')).exitCode).toBe(1);
  repo.stage({ 'state.txt': state('ok again') });
  expect(JSON.parse((await repo.belay(['verify', '--json'])).stdout).files).toEqual(['state.txt']);
  expect((await repo.sh('git commit -qm work')).all).toContain('has already passed');
});

test('a tree that passed is believed until its checks or its dependencies change', async () => {
  const repo = repository({ '.gitignore': 'node_modules\n', 'node_modules/.package-lock.json': '{}' });
  repo.stage({ 'state.txt': state('ok then') });
  const reason = async (...flags) => (await repo.belay(['fix', '--staged', ...flags])).stdout;
  expect(await reason()).toContain('tree passes');
  expect(await reason()).toContain('has already passed');
  expect(await reason('--check', 'true')).toContain('tree passes');
  repo.write({ 'node_modules/.package-lock.json': '{"new": 1}' });
  expect(await reason()).toContain('tree passes');
});

test('with the model out of reach it fails like any hook; a fix that undoes the whole commit is never taken', async () => {
  const repo = repository();
  repo.stage({ 'state.txt': state('bad') });
  const model = await repo.useModel([
    (_, response) => void response.writeHead(401).end('{}'),
    [edit('state.txt', 'bad', 'ok'), done()],
  ]);
  const fix = () => repo.belay(['fix', '--staged', '--apply', '--allow', 'known-failures'], { env: model.env });

  const refused = await fix();
  expect(refused.exitCode).toBe(1);
  expect(refused.all).toMatch(/✗ grep.* fails/);
  const undone = await fix();
  expect(undone.exitCode).toBe(4);
  expect(undone.all).toContain('It undoes all that you staged');
  expect(repo.git('status', '--short')).toBe('M  state.txt');
});

test.for(['SIGINT', 'SIGKILL'])('%s in the middle of a repair loses nothing', async (signal) => {
  const repo = repository();
  await repo.install({ apply: true });
  await repo.useModel([edit('state.txt', 'bad', 'ok mended'), () => void process.kill(-commit.pid, signal)]);
  repo.stage({ 'state.txt': state('bad') });
  repo.write({ 'state.txt': state('bad', 'unstaged') });

  const commit = repo.sh('exec git commit -qm work', { detached: true });
  await commit;
  expect(repo.commits()).toBe(1);
  expect(`${repo.git('show', ':state.txt')}\n`).toBe(state('bad'));
  expect(repo.read('state.txt')).toBe(state('bad', 'unstaged'));
  expect(existsSync(repo.path('.git/index.lock'))).toBe(false);
  repo.stage({ 'state.txt': state('ok by hand') });
  expect((await repo.sh('git commit -qm work')).exitCode).toBe(0);
});

test('where git alone is stopped during a repair, no lock is left and nothing is applied', async () => {
  const repo = repository();
  await repo.install({ apply: true });
  const stopGit = async () => {
    commit.kill('SIGTERM');
    await once(commit, 'exit');
    return [write('new.txt', 'new\n'), ...mend[0]];
  };
  await repo.useModel([stopGit]);
  repo.write({ 'state.txt': state('bad', 'mine') });

  const commit = repo.sh('exec git commit -qam work');
  expect((await commit).all).toContain('Git has given up this commit');
  expect(existsSync(repo.path('.git/index.lock'))).toBe(false);
  expect(repo.git('status', '--short')).toBe(' M state.txt');
});

test('wherever `git commit -a` is stopped among the hook’s uses of an index, no lock is left', async () => {
  const check = { command: CHECK, fix: "perl -pi -e 's/^bad/ok/' state.txt", kind: 'format' };
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [check] }) });
  const [bin, uses, lock] = [tempDir(), path.join(tempDir(), 'uses'), repo.path('.git/index.lock')];
  // Just before Belay's own git runs, so that Belay has seen the file and its git has not.
  const stopsCommit = `#!/bin/sh
    if [ -n "$GIT_INDEX_FILE" ] && [ -n "$STOP_AT" ] && echo >> '${uses}' && [ $(wc -l < '${uses}') -ge $STOP_AT ]; then
      kill $COMMIT 2>/dev/null && for try in $(seq 100); do [ -e '${lock}' ] && sleep 0.01; done
    fi
    exec '${findProgram('git')}' "$@"`;
  writeFileSync(path.join(bin, 'git'), stopsCommit, { mode: 0o755 });
  const belay = `'${process.execPath}' '${launcher}'`;
  repo.script('.git/hooks/pre-commit', `#!/bin/sh\nPATH=${bin}:$PATH COMMIT=$PPID exec ${belay} fix --staged --apply`);

  let stops = 0;
  for (;;) {
    writeFileSync(uses, '');
    repo.write({ 'state.txt': state('bad', `mine ${stops}`) });
    const { exitCode, all } = await repo.sh('exec git commit -qam work', { env: { STOP_AT: String(stops + 1) } });
    expect(existsSync(lock), all).toBe(false);
    expect(repo.read('state.txt')).toContain(`mine ${stops}`);
    if (exitCode === 0) break;
    expect(repo.git('status', '--short')).toBe(' M state.txt');
    expect(all).toContain('Git has given up this commit');
    stops += 1;
  }
  expect(stops).toBeGreaterThan(3);
}, 180_000);

test('a build folder made from unstaged work is never taken for fresh', async () => {
  const check = 'if [ state.txt -nt out/built ]; then cp state.txt out/built; fi; grep -q ^ok out/built';
  const repo = repository({ '.agentrc': JSON.stringify({ checks: [check] }), '.gitignore': 'out\n', 'out/built': '' });
  repo.stage({ 'state.txt': state('bad') });
  // The first call leaves the staged file in the pooled tree, older than the build that follows.
  await repo.belay(['fix', '--staged', '--check', 'true']);
  repo.write({ 'state.txt': state('ok unstaged'), 'out/built': state('ok unstaged') });
  expect((await repo.belay(['fix', '--staged'])).exitCode).toBe(1);
});
