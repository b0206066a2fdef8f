import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ConflictError } from '../../src/core/errors.ts';
import { runDir } from '../../src/store/paths.ts';
import { applyChange, undoChange } from '../../src/workspace/apply/apply.ts';
import { commitChange } from '../../src/workspace/apply/commit.ts';
import { assertBranchFree, branchChange } from '../../src/workspace/apply/publish.ts';
import { isApplied } from '../../src/workspace/apply/transaction.ts';
import { makeProject } from '../support/project.ts';
import { tempDir } from '../support/temp.ts';
import { asUser, begin, changeBy, changeLike, listing, open, replaceIn, tenLines } from './support.ts';

test('merges with edits to other lines, leaves the index alone, and undoes around later edits', async () => {
  const user = makeProject({ 'a.txt': tenLines });
  const { project, change } = await changeLike(
    user,
    `${replaceIn('a.txt', 'one', 'ONE')}; echo {} > package-lock.json`,
  );
  user.write({ 'a.txt': tenLines.replace('ten', 'TEN') });
  const index = user.fingerprint()['.git/index'];

  expect(await applyChange(project, change)).toEqual({
    files: ['a.txt', 'package-lock.json'],
    merged: ['a.txt'],
    diverged: true,
    manifests: ['package-lock.json'],
  });
  expect(user.read('a.txt')).toBe(tenLines.replace('one', 'ONE').replace('ten', 'TEN'));
  await expect(applyChange(project, change)).rejects.toThrow('already applied');

  user.write({ 'a.txt': user.read('a.txt').replace('five', 'FIVE') });
  await undoChange(project, change);
  expect(user.read('a.txt')).toBe(tenLines.replace('five', 'FIVE').replace('ten', 'TEN'));
  expect(user.fingerprint()['.git/index']).toBe(index);
  await expect(undoChange(project, change)).rejects.toThrow('not applied');
});

test('says whether the checkout is the checked tree, whatever file differs', async () => {
  const user = makeProject({ 'a.txt': 'a\n', 'b.txt': 'b\n', '.gitignore': '*.log\n' });
  user.write({ '.env.local': 'TOKEN=dummy\n', 'notes.txt': 'untracked\n' });
  const { project, change } = await changeBy(user, 'echo new > a.txt');
  const divergesAfter = async (script) => {
    asUser(user, script);
    const { diverged } = await applyChange(project, change);
    await undoChange(project, change);
    return diverged;
  };
  expect(await divergesAfter('touch b.txt debug.log')).toBe(false);
  expect(await divergesAfter('echo c > b.txt')).toBe(true);
  expect(await divergesAfter('echo b > b.txt; touch extra.txt')).toBe(true);
  expect(await divergesAfter('rm extra.txt notes.txt')).toBe(true);
});

test('writes nothing when anything of the user’s is in the way', async () => {
  const user = makeProject({ 'a.txt': 'a\n', 'same.txt': tenLines, 'old.txt': 'old\n', 'lib/x.txt': 'x\n' });
  const script = `echo A > a.txt; ${replaceIn('same.txt', 'one', 'ONE')}; rm old.txt; echo new | tee new.txt lib/new.txt`;
  const { project, change } = await changeLike(user, script);
  const outside = tempDir();
  const obstacles = [
    ['same.txt', replaceIn('same.txt', 'one', 'uno')],
    ['same.txt', 'rm same.txt'],
    ['old.txt', 'echo edited > old.txt'],
    ['new.txt', 'echo untracked > new.txt'],
    ['new.txt', 'echo ignored > new.txt; echo new.txt > .gitignore'],
    ['new.txt', 'mkdir new.txt; touch new.txt/mine'],
    ['new.txt', 'ln -s nowhere new.txt'],
    ['lib/new.txt', `rm -r lib; ln -s ${outside} lib`],
  ];
  for (const [file, obstacle] of obstacles) {
    asUser(user, obstacle);
    const before = listing(user.root);
    const error = await applyChange(project, change).catch((failure) => failure);
    expect(error, obstacle).toBeInstanceOf(ConflictError);
    expect(error.message).toContain(file);
    expect(listing(user.root)).toEqual(before);
    asUser(user, 'git clean -fdxq; git checkout -q -- .');
  }
  expect(readdirSync(outside)).toEqual([]);

  await applyChange(project, change);
  user.write({ 'new.txt': 'edited since\n' });
  const applied = listing(user.root);
  await expect(undoChange(project, change)).rejects.toThrow(ConflictError);
  expect(listing(user.root)).toEqual(applied);
  expect(isApplied(project, change)).toBe(true);
});

test('undo deletes nothing when the backups or the checkpoints are missing', async () => {
  const user = makeProject({ 'a.txt': 'a\n' });
  const { project, change } = await changeLike(user, 'echo A > a.txt; echo new > new.txt');
  await applyChange(project, change);
  const applied = listing(user.root);

  rmSync(path.join(runDir(user.root, change.run), 'applied-1'), { recursive: true });
  await expect(undoChange(project, change)).rejects.toThrow(/backups .* are missing/);
  asUser(user, 'rm -r .git/refs/belay; git gc -q --prune=now');
  await expect(undoChange(project, change)).rejects.toThrow('no longer in the repository');
  expect(listing(user.root)).toEqual(applied);
});

test('renames, binaries, symlinks, modes and odd names survive diff, apply and undo', async () => {
  const user = makeProject({ 'old.txt': tenLines, 'run.sh': 'echo\n', 'dir/only.txt': 'x\n', file: 'f\n', own: 'o\n' });
  asUser(user, `printf '\\0\\1' > blob.bin; ln -s old.txt link; git add -A; git commit -qm More`);
  const names = ['with space', '-dash', 'line\\nfeed', 'quote"\\\\', '*', ':(top)', 'é漢字'];
  if (process.platform === 'linux') names.push('latin\\xe9');
  const script = `
    mv old.txt new.txt; chmod +x run.sh; printf '\\0\\2\\377' > blob.bin; ln -sfn run.sh link; echo more >> own
    rm -r dir; echo now a file > dir; rm file; mkdir file; echo inner > file/inner
    ${names.map((name) => `echo odd > ./$'${name}'`).join('\n')}`;
  const expected = { root: tempDir() };
  const patched = { root: tempDir() };
  for (const copy of [expected, patched]) asUser(user, `cp -Rp . ${copy.root}`);
  asUser(expected, script);
  const { project, history, change } = await changeBy(user, script);

  writeFileSync(
    path.join(patched.root, '.git/change.patch'),
    await history.patch(change.base, change.commit, { binary: true }),
  );
  asUser(patched, 'git apply .git/change.patch');
  expect(listing(patched.root)).toEqual(listing(expected.root));

  for (const { root } of [user, expected]) chmodSync(path.join(root, 'own'), 0o600);
  chmodSync(user.path('dir'), 0o700);
  const before = listing(user.root);
  await applyChange(project, change);
  expect(listing(user.root)).toEqual(listing(expected.root));
  await undoChange(project, change);
  expect(listing(user.root)).toEqual(before);
});

test('sees edits that git hides, and undo restores their raw bytes', async () => {
  const files = ['assumed.txt', 'skipped.txt', 'racy.txt', 'book.ipynb'];
  const user = makeProject({ ...Object.fromEntries(files.map((file) => [file, 'aaa\n'])) });
  const { workspace } = await open(user.root);
  asUser(
    user,
    `git config filter.strip.clean "grep -v output"; echo '*.ipynb filter=strip' > .gitattributes
     git update-index --assume-unchanged assumed.txt; git update-index --skip-worktree skipped.txt
     echo bbb > racy.txt; git add racy.txt`,
  );
  await workspace.snapshot();
  await workspace.close();
  user.write({ 'assumed.txt': 'one\n', 'skipped.txt': 'two\n', 'racy.txt': 'ccc\n', 'book.ipynb': 'aaa\noutput\n' });
  const before = user.fingerprint();

  const { project, sh, finish } = await begin(user.root);
  expect(await sh(`cat ${files.join(' ')}`)).toBe('one\ntwo\nccc\naaa\noutput\n');
  await sh(`echo more | tee -a ${files.join(' ')}`);
  const change = await finish();
  await applyChange(project, change);
  expect(user.read('book.ipynb')).toBe('aaa\noutput\nmore\n');
  await undoChange(project, change);
  expect(user.fingerprint()).toEqual(before);
});

test('refuses a change that reaches into .git', async () => {
  const user = makeProject({ 'a.txt': 'a\n' });
  const { project, run } = await open(user.root);
  const commit = asUser(
    user,
    `inner=$(printf '100644 blob %s\\tconfig\\n' $(echo x | git hash-object -w --stdin) | git mktree)
     git commit-tree -m Bad $(printf '040000 tree %s\\t.GIT\\n' $inner | git mktree)`,
  ).trim();
  const change = { run, task: 1, base: user.git('rev-parse', 'HEAD'), commit };
  await expect(applyChange(project, change)).rejects.toThrow("git's own");
  expect(user.read('a.txt')).toBe('a\n');
  expect(existsSync(user.path('.GIT/config'))).toBe(existsSync(user.path('.GIT')));
});

test('a write that fails midway puts everything back', async () => {
  const user = makeProject({ 'a.txt': 'a\n', 'gone/old.txt': 'old\n', 'z/z.txt': 'z\n' });
  const { project, history, workspace, run } = await open(user.root);
  const base = await workspace.snapshot();
  const edits = new Map([
    ['a.txt', Buffer.from('A\n')],
    ['gone/old.txt', { from: user.git('hash-object', '-t', 'tree', '/dev/null') }],
    [`z/made/${'long'.repeat(100)}`, Buffer.from('No file system takes this name.\n')],
  ]);
  const change = { run, task: 1, base: base.commit, commit: (await history.graft(base.commit, edits)).commit };
  const before = listing(user.root);
  await expect(applyChange(project, change)).rejects.toThrow('your files are as they were');
  expect(listing(user.root)).toEqual(before);
  expect(isApplied(project, change)).toBe(false);
});

test('apply gives the result, and undo then gives back what was there', async () => {
  const name = fc
    .array(fc.constantFrom('a', 'b', 'c d'), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join('/'));
  const content = fc.oneof(fc.constantFrom('', 'x\n', 'x\r\ny'), fc.uint8Array({ maxLength: 8 }));
  const file = fc.record({ name, content, kind: fc.constantFrom(0o644, 0o755, 0o600, 'symlink') });
  const state = fc.array(file, { maxLength: 6 });
  const user = makeProject();
  const { project, workspace, run } = await open(user.root);

  function become(files) {
    asUser(user, 'rm -rf ./*');
    const placed = [];
    for (const { name, content, kind } of files) {
      if (placed.some((other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`))) continue;
      placed.push(name);
      mkdirSync(path.dirname(user.path(name)), { recursive: true });
      if (kind === 'symlink') symlinkSync('a', user.path(name));
      else writeFileSync(user.path(name), content, { mode: kind });
    }
    return workspace.snapshot();
  }

  let task = 0;
  const holds = fc.asyncProperty(state, state, async (start, result) => {
    const wanted = await become(result);
    const base = await become(start);
    const before = listing(user.root);
    const change = { run, task: ++task, base: base.commit, commit: wanted.commit };
    expect((await applyChange(project, change)).diverged).toBe(false);
    expect((await workspace.snapshot()).tree).toBe(wanted.tree);
    await undoChange(project, change);
    expect(listing(user.root)).toEqual(before);
  });
  await fc.assert(holds, { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 8) });
});

test('files keep their dates: for the model, after a rollback, when moved, and when undo brings them back', async () => {
  const user = makeProject({ 'a.jpg': 'same', 'b.jpg': 'same', 'notes.txt': 'old' }, { git: false });
  asUser(user, 'touch -t 201906150000 a.jpg notes.txt; touch -t 202106150000 b.jpg; chmod 600 a.jpg');
  const yearOf = (file) => statSync(user.path(file)).mtime.getFullYear();
  const { project, base, tree, sh, finish } = await begin(user.root);
  await sh('rm b.jpg');
  await tree.restore(base.commit);
  await sh('for f in *.jpg; do y=$(date -r $f +%Y); mkdir -p $y; mv $f $y; done; echo new > notes.txt');
  const change = await finish();

  await applyChange(project, change);
  expect(['2019/a.jpg', '2021/b.jpg'].map(yearOf)).toEqual([2019, 2021]);
  expect(statSync(user.path('2019/a.jpg')).mode & 0o777).toBe(0o600);
  await undoChange(project, change);
  expect(['a.jpg', 'b.jpg'].map(yearOf)).toEqual([2019, 2021]);
  expect(yearOf('notes.txt')).toBeGreaterThan(2021);
});

describe('commits and branches', () => {
  const IDENTITY = 'git config user.name Committer; git config user.email committer@example.com';

  function halfStagedProject() {
    const user = makeProject({ 'a.txt': tenLines, 'b.txt': 'b\n', 'old.txt': 'old\n' });
    asUser(
      user,
      `${replaceIn('a.txt', 'five', 'staged')}; echo staged > b.txt; git add .
     ${replaceIn('a.txt', 'ten', 'unstaged')}; echo untracked > notes.txt`,
    );
    return user;
  }

  const editFirstLine = `${replaceIn('a.txt', 'one', 'ONE')}; echo new > new.txt; rm old.txt`;

  test('commits the change alone, with the user’s identity, hooks and signing', async () => {
    const user = halfStagedProject();
    user.write({
      '.git/hooks/commit-msg': '#!/bin/sh\necho Hooked >> "$1"\n',
      '.git/hooks/pre-commit': '#!/bin/sh\ntest -e .git/allowed\n',
      '.git/signer': '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo dummy-signature\n',
    });
    asUser(
      user,
      `${IDENTITY}; chmod +x .git/hooks/* .git/signer; git config commit.gpgSign true; git config gpg.program .git/signer`,
    );
    const { project, change } = await changeLike(user, editFirstLine);

    await expect(commitChange(project, change, 'Shout')).rejects.toThrow('applied, but git did not commit');
    expect(user.git('log', '--format=%s')).toBe('Start');
    user.write({ '.git/allowed': '' });
    expect(await commitChange(project, change, 'Shout')).toBe(user.git('rev-parse', 'HEAD'));

    expect(user.git('cat-file', 'commit', 'HEAD')).toMatch(/author Committer.*gpgsig dummy-signature.*Shout\nHooked/s);
    expect(user.git('show', '--format=', '--name-status')).toBe('M\ta.txt\nA\tnew.txt\nD\told.txt');
    const added = (...args) => user.git(...args).match(/^\+\w+/gm);
    expect(added('show', 'HEAD')).toEqual(['+ONE', '+new']);
    expect(added('diff', '--cached')).toEqual(['+staged', '+staged']);
    expect(added('diff')).toEqual(['+unstaged']);
    expect(user.git('status', '--short')).toBe('MM a.txt\nM  b.txt\n?? notes.txt');
  });

  test('makes the first commit, but none during a merge', async () => {
    const user = makeProject({}, { git: false });
    asUser(user, `git init -q; ${IDENTITY}; echo staged > staged.txt; git add .`);
    const { project, change } = await changeLike(user, 'echo new > new.txt');
    user.write({ '.git/MERGE_HEAD': '' });
    await expect(commitChange(project, change, 'First')).rejects.toThrow('A merge is in progress');
    asUser(user, 'rm .git/MERGE_HEAD');
    await commitChange(project, change, 'First');
    expect([user.git('ls-tree', '--name-only', 'HEAD'), user.git('status', '--short')]).toEqual([
      'new.txt',
      'A  staged.txt',
    ]);
  });

  test('a branch is HEAD and the change, in a shallow, detached clone with no identity', async () => {
    const user = halfStagedProject();
    asUser(user, 'git checkout -q --detach; git rev-parse HEAD > .git/shallow');
    const { project, change } = await changeLike(user, editFirstLine);
    const before = user.fingerprint();

    await branchChange(project, change, 'fix/shout', 'Shout');
    expect(user.git('log', '--format=%an: %s', 'fix/shout')).toBe('Belay: Shout\nTest: Start');
    expect(user.git('diff', 'HEAD', 'fix/shout').match(/^\+\w+/gm)).toEqual(['+ONE', '+new']);
    expect(user.fingerprint()).toMatchObject(before);

    for (const taken of ['main', 'fix', 'fix/shout/more']) {
      await expect(branchChange(project, change, taken, 'Again')).rejects.toThrow('already a branch');
    }
    for (const bad of ['two words', '-f', 'HEAD', '@{-1}', '']) {
      await expect(assertBranchFree(project, bad)).rejects.toThrow('does not take');
    }
  });

  test('a change that builds on uncommitted lines is neither committed nor branched', async () => {
    const user = halfStagedProject();
    const { project, change } = await changeLike(user, replaceIn('a.txt', 'unstaged', 'changed'));
    const before = user.fingerprint();
    await expect(commitChange(project, change, 'Change')).rejects.toThrow(ConflictError);
    await expect(branchChange(project, change, 'fix', 'Change')).rejects.toThrow('builds on uncommitted work');
    expect(user.fingerprint()).toEqual(before);
  });

  test('stores content as git add would', async () => {
    const user = makeProject({ 'was-crlf.txt': 'a\r\n', 'was-lf.txt': 'a\n', 'book.ipynb': 'cell\n' });
    asUser(
      user,
      `git config core.autocrlf true; git config filter.strip.clean "grep -v output"
     echo '*.ipynb filter=strip' > .git/info/attributes; rm was-lf.txt; git checkout -- .; echo output >> book.ipynb`,
    );
    const script = `printf 'b\\r\\n' | tee -a was-crlf.txt was-lf.txt new.txt; printf 'more\\noutput\\n' >> book.ipynb`;
    const { project, change } = await changeBy(user, script);
    await branchChange(project, change, 'fix', 'Change');

    asUser(user, `${script}; git add -A`);
    expect(user.git('rev-parse', 'fix^{tree}')).toBe(user.git('write-tree'));
    expect(user.git('show', 'fix:book.ipynb', 'fix:was-lf.txt')).toBe('cell\nmore\na\nb');
  });
});
