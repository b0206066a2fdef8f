import { chmodSync, readFileSync, realpathSync, renameSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { applyChange } from '../../src/workspace/apply/apply.ts';
import { recoverInterrupted } from '../../src/workspace/apply/recovery.ts';
import { backupDir, isApplied, pendingFile } from '../../src/workspace/apply/transaction.ts';
import { buggyAdder, makeProject } from '../support/project.ts';
import { fixAdder } from '../support/samples.ts';
import { done } from '../support/scripted-server.js';
import { changeLike, listing, replaceIn, tenLines } from './support.ts';

/** Loaded into the real process, it notes each flush that has ended and each rename, in order. */
const WATCHER = `
const fs = require('node:fs');
const note = (text) => fs.appendFileSync(process.env.WRITES, text + '\\n');
const { renameSync, promises: { open } } = fs;
fs.renameSync = (from, to) => (renameSync(from, to), note('rename ' + to));
fs.promises.open = async (file, ...rest) => {
  const handle = await open(file, ...rest);
  const sync = handle.sync.bind(handle);
  return Object.assign(handle, { sync: () => sync().then(() => note('flush ' + file)) });
};
require('node:module').syncBuiltinESMExports();
`;

test('the backups and the plan are on the disk before a file is replaced, and the file before the record', async () => {
  const project = makeProject(buggyAdder);
  await project.run([[fixAdder, done()]]);
  project.write({ '../watcher.cjs': WATCHER });
  const env = { NODE_OPTIONS: `--require ${project.path('../watcher.cjs')}`, WRITES: project.path('../writes') };
  const backup = project.git('hash-object', 'src/add.js');
  expect((await project.belay(['apply'], { env })).exitCode).toBe(0);

  const writes = readFileSync(env.WRITES, 'utf8').split('\n');
  const file = realpathSync(project.path('src/add.js'));
  const order = [
    ['flush', `applied-1/${backup}`],
    ['flush', 'pending.json.draft'],
    ['rename', 'pending.json'],
    ['flush', '/writing'],
    ['rename', file],
    ['flush', file],
    ['rename', 'applied-1.json'],
  ].map(([verb, end]) => writes.findIndex((line) => line.startsWith(verb) && line.endsWith(end)));
  expect(order).not.toContain(-1);
  expect(order).toEqual(order.toSorted((a, b) => a - b));
});

test('an apply of many files flushes each file system once, and not each file', async () => {
  const user = makeProject({ 'a.txt': '' });
  const { project, change } = await changeLike(user, 'for n in $(seq 300); do echo $n > $n.txt; done');
  user.write({ '../bin/sync': `#!/bin/sh\necho "$@" $(ls '${user.root}' | wc -l) >> '${user.path('../syncs')}'\n` });
  chmodSync(user.path('../bin/sync'), 0o755);
  vi.stubEnv('PATH', `${user.path('../bin')}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  await applyChange(project, change);
  const runs = path.dirname(path.dirname(backupDir(project, change)));
  expect(user.read('../syncs')).toBe(`-f ${runs} 1\n-f ${project.root} 301\n`);
});

test('files that a power cut has left empty come back as the user had them', async () => {
  const user = makeProject({ 'a.txt': tenLines, 'b.txt': 'old\n' });
  const { project, change } = await changeLike(user, `${replaceIn('a.txt', 'one', 'ONE')}; echo new | tee b.txt c.txt`);
  user.write({ 'a.txt': `${tenLines}only here\n` });
  const before = listing(user.root);
  await applyChange(project, change);
  renameSync(`${backupDir(project, change)}.json`, pendingFile(project));
  user.write({ 'a.txt': '', 'c.txt': '' });

  expect((await recoverInterrupted(project)).result).toBe('reversed');
  expect([listing(user.root), isApplied(project, change)]).toEqual([before, false]);
});
