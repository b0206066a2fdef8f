import { truncateSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { trimStoredRuns } from '../../src/cli/keep.ts';
import { Journal, journalFile } from '../../src/store/journal.ts';
import { runDir } from '../../src/store/paths.ts';
import { listRuns } from '../../src/store/runs.ts';
import { openProject } from '../../src/workspace/project.ts';
import { makeProject } from '../support/project.ts';

test('past the size cap the oldest runs go, but never unapplied work or a live run', async () => {
  const project = await openProject(makeProject().root);
  let age = 100;
  function store(megabytes, { files = [], isLive = false } = {}) {
    const journal = Journal.create(project.root);
    journal.append({ type: 'task', task: 1, kind: 'change', text: 'Task' });
    journal.append({ type: 'checkpoint', task: 1, checkpoint: 0, touched: files, files });
    if (!isLive) journal.close();
    const bulk = path.join(runDir(project.root, journal.run), 'bulk');
    writeFileSync(bulk, '');
    truncateSync(bulk, megabytes * 1e6);
    const writtenAt = new Date(Date.now() - age-- * 86_400_000);
    utimesSync(journalFile(project.root, journal.run), writtenAt, writtenAt);
    return journal.run;
  }
  const [unapplied, live] = [store(50, { files: ['a.txt'] }), store(50, { isLive: true })];
  const [, , newer, newest] = [store(40), store(40), store(40), store(40)];

  await trimStoredRuns(project);
  expect(listRuns(project.root)).toEqual([newest, newer, live, unapplied]);
});
