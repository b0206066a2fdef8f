import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkCommit } from '../../src/app/commit-check.ts';
import { bearingIn } from '../../src/checks/bearing.ts';
import { quickForm } from '../../src/checks/commit-checks.ts';
import { CODE } from '../../src/checks/detect/ecosystem.ts';
import { failsAlike } from '../../src/proof/results/waivers.ts';
import { Secrets } from '../../src/secrets/secrets.ts';
import { DiskCache } from '../../src/store/disk-cache.ts';
import { loadSettings } from '../../src/store/settings/load.ts';
import { openHistory } from '../../src/workspace/git/history.ts';
import { openProject } from '../../src/workspace/project.ts';
import { readStaged } from '../../src/workspace/snapshot/staged.ts';
import { inMemory } from '../support/checks.ts';
import { makeProject } from '../support/project.ts';
import { tempDir } from '../support/temp.ts';

const files = inMemory({ 'package.json': { scripts: { test: 'vitest run', spell: 'cspell .' } } });
const checkOf = (command, more) => ({ command, cwd: '', kind: 'other', origin: 'configured', ...more });

async function bearingAfter(entries, paths) {
  const repo = makeProject(entries);
  const history = await openHistory(await openProject(repo.root));
  return bearingIn({ history, tree: repo.git('rev-parse', 'HEAD^{tree}'), files, paths });
}

test('prose bears on no test, but on a check of unknown nature, and as a test’s data', async () => {
  const borne = await bearingAfter({ 'a.js': '' }, ['README.md', 'test/data.md', 'a.js']);
  for (const command of ['npm test', 'python -m pytest', 'go test ./...']) {
    expect(await borne(checkOf(command))).toEqual(['test/data.md', 'a.js']);
  }
  expect(await borne(checkOf('npm run spell'))).toHaveLength(3);
  expect(await borne(checkOf('npm test', { files: ['*.py'] }))).toEqual([]);
  expect(await borne(checkOf('npm test', { when: 'gate' }))).toEqual([]);
});

test.for([
  ['README.md', { 'a.js': '// See README.md for more.' }, false],
  ['README.md', { 'setup.py': "open('README.md')" }, false],
  ['README.md', { 'test/readme.test.js': "readFileSync('README.md')" }, true],
  ['README.md', { 'src/lib.rs': '#![doc = include_str!("../README.md")]' }, true],
  ['docs/guide.md', { 'tests/test_docs.py': 'Path("docs").glob("*.md")' }, true],
  ['src/prompts/system.md', { 'a.js': '' }, true],
])('a commit of %s beside %j runs the tests: %s', async ([file, entries, isTested]) => {
  const borne = await bearingAfter(entries, [file]);
  const usual = (kind) => checkOf('check', { kind, files: [...CODE] });
  for (const check of [checkOf('npm test'), usual('test')]) expect(await borne(check)).toEqual(isTested ? [file] : []);
  for (const check of [usual('types'), checkOf('npm test', { files: ['*.js'] })])
    expect(await borne(check)).toEqual([]);
});

test('a slow check is narrowed to related tests or left out, unless the user insists', async () => {
  const form = (check, whole, related) =>
    quickForm(check, ['a.js'], files, { secondsOf: (each) => (each.related ? related : whole) });
  expect(await form(checkOf('npm test'), 2)).toEqual(checkOf('npm test', { timeout: 30 }));
  expect(await form(checkOf('npm test'), 120)).toMatchObject({ related: ['a.js'] });
  expect(await form(checkOf('npm test'), 120, 40)).toBeUndefined();
  expect(await form(checkOf('make test'), 20)).toEqual(checkOf('make test', { timeout: 60 }));
  expect(await form(checkOf('make test'), 120)).toBeUndefined();
  expect(await form(checkOf('make test', { when: 'step' }), 120)).toEqual(checkOf('make test', { when: 'step' }));
});

test('a check with only an exit code is waived by HEAD, unless the commit is newly to blame', () => {
  const run = (excerpt, status = 'failed') => ({ status, excerpt, findings: [] });
  const isWaived = (now, onHead, command = 'lint') =>
    failsAlike(checkOf(command), now, onHead, [{ path: 'new.js', status: 'added' }]);
  expect(isWaived(run('old.js is bad (0.2 s)'), run('old.js is bad (0.3 s)'))).toBe(true);
  expect(isWaived(run('new.js and old.js are bad'), run('old.js is bad'))).toBe(false);
  expect(isWaived(run('wrong'), run('no such file'), 'node new.js')).toBe(false);
  expect(isWaived(run('', 'timeout'), run('old.js is bad'))).toBe(false);
  expect(isWaived(run('bad'), run('', 'passed'))).toBe(false);
});

// Two seconds stand for the half minute that a commit may wait.
vi.mock('../../src/checks/commit-checks.ts', async (original) => {
  const real = await original();
  const quickForm = async (check, ...rest) => {
    const form = await real.quickForm(check, ...rest);
    return form && check.command.includes('sleep') ? { ...form, timeout: 2 } : form;
  };
  return { ...real, quickForm };
});

test('a check that is slow on HEAD too is left out from then on; one that the commit hangs stops it', async () => {
  const checks = ['sleep 60', 'if [ -e hang ]; then sleep 60; fi'];
  const repo = makeProject({ '.agentrc': JSON.stringify({ checks }) });
  repo.write({ hang: '' });
  repo.git('add', 'hang');
  const project = await openProject(repo.root);
  const options = {
    project,
    secrets: new Secrets(project),
    settings: loadSettings(repo.root, {}),
    confinement: { kind: 'none', overlays: false },
    modelSecrets: { variables: [], values: [] },
  };
  const started = [];
  const judge = async () =>
    checkCommit(options, await readStaged(options.project), new AbortController().signal, (command) =>
      started.push(command),
    );

  const { verdict, blocking } = await judge();
  expect(verdict.evidence.skipped).toMatchObject([{ check: { command: checks[0] }, why: 'slow' }]);
  expect(blocking).toMatchObject([{ run: { status: 'timeout' } }]);
  repo.git('mv', 'hang', 'other');
  started.length = 0;
  expect(await judge()).toMatchObject({ blocking: [], verdict: { outcome: 'verified' } });
  expect(started.filter(Boolean)).toEqual([checks[1]]);
});

test('memos are bounded and expire, and a damaged or newer file only forgets', () => {
  const file = path.join(tempDir(), 'memos.json');
  const memos = new DiskCache(file);
  for (let key = 0; key <= 400; key += 1) memos.set(key, key);
  expect([memos.get(0), memos.get(1), memos.get(400)]).toEqual([undefined, 1, 400]);

  vi.setSystemTime(Date.now() + 15 * 24 * 3600 * 1000);
  onTestFinished(() => vi.useRealTimers());
  expect(memos.get(400)).toBeUndefined();
  for (const text of ['{"version": 1, "entr', 'null', '{"version": 2, "entries": []}']) {
    writeFileSync(file, text);
    memos.set('key', 1);
    expect(memos.get('key')).toBe(1);
  }
});
