// Git itself says what is right: a task's commands, once applied, must leave what they leave when the user runs them.
import { expect, test } from 'vitest';
import { checkoutWith, exactState, inCheckout, shapeOf, taskThatRuns } from '../workspace/git-support.ts';

const settle = (file) => `echo both > ${file}; git add ${file}`;
const DIRTY = 'echo staged >> c.txt; git add c.txt; echo unstaged >> c.txt; echo mine > mine.txt';
const MERGING = 'git merge feat || :';
const REBASING = 'git switch -q feat; git rebase main || :';
const NEW = 'echo new > new.txt; git add new.txt; git commit -qm New new.txt';
const FINISH_REBASE = [`${settle('a.txt')}; git rebase --continue || :`, `${settle('b.txt')}; git rebase --continue`];

/** What the user has done, and the model's steps. */
const CASES = {
  'a commit beside the user’s work': [DIRTY, NEW],
  'the user’s work in two commits': [DIRTY, 'git commit -qm Staged', 'git add -A; git commit -qm Rest'],
  'a switch that takes unstaged work along': [DIRTY, 'git switch -q feat'],
  'a switch to a remote’s branch': ['git branch -qD feat', 'git switch -q feat', NEW],
  'a finished merge': [MERGING, `${settle('a.txt')}; ${settle('b.txt')}`, 'git commit -q --no-edit'],
  'a merge that keeps our side': [MERGING, 'git checkout --ours .; git commit -qa --no-edit'],
  'a merge that is half resolved': [MERGING, settle('a.txt')],
  'an aborted merge': [`echo mine >> c.txt; ${MERGING}`, 'git merge --abort'],
  'a merge that is left in conflict': ['', MERGING],
  'a merge with its autostash': [
    'echo mine >> c.txt; git merge --autostash feat || :',
    `${settle('a.txt')}; ${settle('b.txt')}; git commit -q --no-edit`,
  ],
  'a squashed merge': ['', 'git merge --squash side'],
  'a finished rebase': [REBASING, ...FINISH_REBASE],
  'a finished rebase that applies patches': ['git switch -q feat; git rebase --apply main || :', ...FINISH_REBASE],
  'a rebase with its autostash': [
    'git switch -q feat; echo mine >> c.txt; git rebase --autostash main || :',
    ...FINISH_REBASE,
  ],
  'a rebase that stops again': [REBASING, FINISH_REBASE[0]],
  'a rebase whose commits are skipped': [REBASING, 'git rebase --skip || git rebase --skip'],
  'an aborted rebase': [REBASING, 'git rebase --abort'],
  'a whole rebase': ['git switch -qc topic feat', 'git rebase main || :', ...FINISH_REBASE],
  'a finished cherry-pick of two': [
    'git cherry-pick ..feat || :',
    `${settle('a.txt')}; git cherry-pick --continue || :`,
    `${settle('b.txt')}; git cherry-pick --continue`,
  ],
  'a cherry-pick of two that stops again': [
    'git cherry-pick -x ..feat || :',
    `${settle('a.txt')}; git cherry-pick --continue || :`,
  ],
  'a finished revert': [
    'echo later > b.txt; git commit -qam Later; git revert HEAD~ || :',
    `${settle('b.txt')}; git revert --continue`,
  ],
  'a finished `git am`': [
    'git format-patch -1 --stdout feat | git am -3 || :',
    `${settle('b.txt')}; git am --continue`,
  ],
  'an amended commit': [NEW, 'echo more >> new.txt; git commit -qa --amend -m Newer'],
  'a soft reset': [NEW, 'git reset -q --soft HEAD~'],
  'a hard reset': [NEW, 'git reset -q --hard HEAD~'],
  'a commit on a detached HEAD': ['git switch -q --detach', NEW],
  'a branch for a detached HEAD': [`git switch -q --detach; ${NEW}`, 'git switch -qc kept'],
  'the first commit of a branch': ['git checkout -q --orphan fresh', 'git commit -qm First'],
  'the first commit of a repository': [
    'rm -rf .git; git init -qb main; git config user.name Robin; git config user.email robin@example.com',
    'git add -A; git commit -qm First',
  ],
  'a renamed and a deleted branch': ['', 'git branch -m trunk; git branch -qD feat; git branch feat/two side'],
  tags: ['git tag old; git tag -am Moved moved', `${NEW}; git tag -am One v1; git tag -d old; git tag -f moved`],
  'a stash': [DIRTY, 'git stash -qu'],
  'a popped stash from under another': [
    'echo 1 > a.txt; git stash -q; echo 2 > b.txt; git stash -q',
    'git stash pop -q stash@{1}',
  ],
  'a stash, a switch and a commit': [DIRTY, 'git stash -q; git switch -q feat', NEW],
  'an intent to add': ['echo 1 > one.txt; git add -N one.txt', 'echo 2 > two.txt; git add -N two.txt; git add one.txt'],
  'a file that becomes a folder': [
    '',
    'git rm -q c.txt; mkdir c.txt; echo in > c.txt/in; git add .; git commit -qm In',
  ],
};

test.for(Object.keys(CASES))('%s arrives as git makes it, and is undone', async (name) => {
  const [setup, ...commands] = CASES[name];
  const [project, twin] = [checkoutWith(setup), checkoutWith(setup)];
  for (const command of commands) inCheckout(twin, command);
  const before = exactState(project);

  const { eventsOf, receipt } = await taskThatRuns(project, commands);
  expect(eventsOf('violation').filter(({ reverted }) => reverted)).toEqual([]);
  expect(receipt.effects?.summary.length).toBeGreaterThan(0);
  expect(exactState(project)).toBe(before);
  for (const [command, read, expected] of [
    ['apply', shapeOf, shapeOf(twin)],
    ['undo', exactState, before],
  ]) {
    expect(await project.belay([command])).toMatchObject({ exitCode: 0, stderr: '' });
    expect(read(project), command).toBe(expected);
  }
});

test('a rebase warns of no conflict that git made, and counts the new base apart', async () => {
  const { eventsOf, receipt } = await taskThatRuns(checkoutWith(REBASING), FINISH_REBASE);
  expect(eventsOf('violation')).toEqual([]);
  expect(receipt.effects.summary).toContain('Rewrites feat: drops 2 commits and adds 2, on top of 2 others');
});

test.for([
  ['git checkout -- .', 'c.txt'],
  ['git restore --source HEAD c.txt', 'c.txt'],
  ['git reset -q --hard', 'c.txt'],
  ['git clean -fdq', 'mine.txt'],
  ['git stash -qu && git stash drop -q', 'c.txt, mine.txt'],
  ['git switch -qf side', 'c.txt'],
])('`%s` discards the user’s work only when the model insists', async ([command, files]) => {
  const [project, twin] = [checkoutWith(DIRTY), checkoutWith(DIRTY)];
  const before = exactState(project);
  const once = await taskThatRuns(project, [command, 'cat c.txt mine.txt']);
  expect(once.told[1]).toContain(`uncommitted work in ${files}.`);
  expect(once.told[2]).toContain('c\nstaged\nunstaged\nmine');
  await project.belay(['apply']);
  expect(exactState(project)).toBe(before);

  const { receipt } = await taskThatRuns(project, [command, command]);
  expect(receipt.leftBehind ?? []).toEqual([]);
  await project.belay(['apply']);
  inCheckout(twin, command);
  expect(shapeOf(project)).toBe(shapeOf(twin));
});
