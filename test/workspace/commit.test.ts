import { chmodSync, readdirSync, statSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/sandbox/paths.ts';
import { applyChange } from '../../src/workspace/apply/apply.ts';
import { commitChange } from '../../src/workspace/apply/commit.ts';
import { branchChange } from '../../src/workspace/apply/publish.ts';
import { isApplied } from '../../src/workspace/apply/transaction.ts';
import { makeProject } from '../support/project.ts';
import { asUser, changeBy, changeLike, replaceIn, tenLines } from './support.ts';

async function withChange(files = {}) {
  const user = makeProject({ 'a.txt': tenLines, 'b.txt': 'b\n' });
  asUser(user, 'git config user.name Committer; git config user.email committer@example.com');
  const made = await changeLike(user, replaceIn('a.txt', 'one', 'ONE'));
  for (const [file, script] of Object.entries(files)) {
    user.write({ [file]: `#!/bin/sh\n${script}\n` });
    chmodSync(user.path(file), 0o755);
  }
  return { user, ...made };
}

const TWO_COMMITS = 'for n in 1 2; do echo $n > b.txt; git commit -qam $n; done';

test.for([
  ['rebase', `${TWO_COMMITS}; git rebase -q --exec false HEAD~2 || true`],
  ['`git am`', `${TWO_COMMITS}; git format-patch -2 --stdout | git am -q || true`],
  ['bisect', `${TWO_COMMITS}; git bisect start HEAD HEAD~2`],
  ['unresolved conflicts', `echo mine > b.txt; git stash -q; ${TWO_COMMITS}; git stash pop || true`],
  ['index.lock', 'touch .git/index.lock'],
  ['staged in a.txt', `${replaceIn('a.txt', 'one', 'uno')}; git add a.txt; git show HEAD:a.txt > a.txt`],
])('a commit that meets %s says so and writes nothing', async ([cause, script]) => {
  const { user, project, change } = await withChange();
  asUser(user, script);
  const before = user.fingerprint();
  await expect(commitChange(project, change, 'Shout')).rejects.toThrow(cause);
  expect(user.fingerprint()).toEqual(before);
});

test('a staged fix that meets index.lock writes no file', async () => {
  const { user, project, change } = await withChange();
  user.write({ '.git/index.lock': '' });
  await expect(applyChange(project, { ...change, staged: true })).rejects.toThrow('index.lock');
  expect([user.read('a.txt'), isApplied(project, change)]).toEqual([tenLines, false]);
});

test.for([
  ['is killed', 'pre-commit', 'kill -9 $$'],
  ['kills git', 'commit-msg', 'kill -9 $PPID'],
  ['leaves the index locked', 'commit-msg', 'touch .git/index.lock'],
  ['refuses the ref', 'reference-transaction', 'exit 1'],
])('a hook that %s leaves the change applied, and the index and HEAD as they were', async ([, hook, script]) => {
  const { user, project, change } = await withChange({ [`.git/hooks/${hook}`]: script });
  await expect(commitChange(project, change, 'Shout')).rejects.toThrow('applied, but git did not commit');
  expect([user.git('log', '--format=%s'), user.git('status', '--short')]).toEqual(['Start', ' M a.txt']);
});

test('a commit that the user makes while a hook runs is kept', async () => {
  const theirs = 'unset GIT_INDEX_FILE; echo mine > b.txt; git commit -qnm Mine b.txt';
  const { user, project, change } = await withChange({ '.git/hooks/pre-commit': theirs });
  await expect(commitChange(project, change, 'Shout')).rejects.toThrow('HEAD has moved');
  expect([user.git('log', '--format=%s'), user.git('status', '--short')]).toEqual(['Mine\nStart', ' M a.txt']);
});

test('a change that a reset has taken out of the files is not committed', async () => {
  const { user, project, change } = await withChange();
  await applyChange(project, change);
  user.git('reset', '--hard');
  await expect(commitChange(project, change, 'Shout')).rejects.toThrow('a.txt no longer holds');
});

test('a change that is taken out of the files while a hook runs is not committed', async () => {
  const { user, project, change } = await withChange({ '.git/hooks/commit-msg': 'git show HEAD:a.txt > a.txt' });
  await expect(commitChange(project, change, 'Shout')).rejects.toThrow('taken out of your files');
  expect([user.git('log', '--format=%s'), user.git('status', '--short')]).toEqual(['Start', '']);
});

test.for(['has', 'lacks'])('hooks run as in `git commit`, with a git that %s `git hook`', async (kind) => {
  const log = 'echo $(basename $0) $2 $GIT_EDITOR $GIT_AUTHOR_NAME $(git diff --cached --name-only) >> .git/ran';
  const hooks = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit'];
  const { user, project, change } = await withChange({
    ...Object.fromEntries(hooks.map((hook) => [`.git/hooks/${hook}`, log])),
    '.git/old/git': `case $1 in --list-cmds=*) echo commit;; hook) exit 1;; *) exec ${findProgram('git')} "$@";; esac`,
  });
  if (kind === 'lacks') vi.stubEnv('PATH', `${user.path('.git/old')}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const message = 'Shout  \n\n\n# Louder\n';
  await commitChange(project, change, message);
  const facts = () => [user.read('.git/ran'), user.git('log', '-g', '-1', '--format=%gs %an %T %B')];
  const ours = facts();
  asUser(user, `git reset -q --soft HEAD^; rm .git/ran; GIT_AUTHOR_NAME=Committer git commit -qm '${message}'`);
  expect(ours).toEqual(facts());
});

test('all that Belay adds to a shared repository is the group’s to use', async () => {
  const user = makeProject({ 'a.txt': 'a\n' });
  asUser(user, 'git config core.sharedRepository group; git config user.name A; git config user.email a@example.com');
  const entries = () =>
    readdirSync(user.path('.git'), { recursive: true }).filter((file) => /^(objects|refs)/.test(file));
  const earlier = new Set(entries());
  user.write({ 'untracked.txt': 'mine\n' });
  const umask = process.umask(0o077);
  onTestFinished(() => void process.umask(umask));
  const { project, change } = await changeBy(user, 'echo more >> a.txt');
  await branchChange(project, change, 'fix/more', 'More');
  await commitChange(project, change, 'More');

  const closed = [...entries().filter((file) => !earlier.has(file)), 'index'].filter((file) => {
    const stats = statSync(user.path(`.git/${file}`));
    const needed = stats.isDirectory() ? 0o070 : 0o040;
    return (stats.mode & needed) !== needed;
  });
  expect(closed).toEqual([]);
});
