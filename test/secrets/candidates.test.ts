import { existsSync, renameSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listCandidates } from '../../src/secrets/candidates.ts';
import { projectDir } from '../../src/store/paths.ts';
import { makeProject } from '../support/project.ts';

test('kept listings of folders hide no file that comes, goes or moves, and none that the user lists later', () => {
  const project = makeProject(Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`src/${n}/a.js`, ''])));
  const list = (listed = []) => listCandidates(project.root, { skipped: ['.git'], listed }).sort();
  project.write({ 'src/1/.env': '', 'src/2/.env': '' });
  // Listings are kept only of folders that changed a while ago.
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect(list()).toEqual(['src/1/.env', 'src/2/.env']);
  expect(existsSync(`${projectDir(project.root)}/folders.json`)).toBe(true);

  project.write({ 'src/3/.env': '', 'src/4/deep/.env': '' });
  rmSync(project.path('src/1/.env'));
  renameSync(project.path('src/2'), project.path('src/two'));
  expect(list()).toEqual(['src/3/.env', 'src/4/deep/.env', 'src/two/.env']);
  expect(list(['src/9/a.js'])).toContain('src/9/a.js');
});
