import path from 'node:path';
import { readCache, writeCache } from '../../store/disk-cache.ts';
import { projectDir } from '../../store/paths.ts';
import { isStorable, look } from '../disk.ts';
import { copyIndex } from '../git/index-file.ts';
import { records, toText } from '../git/names.ts';
import { rawGit, withScratch } from '../git/store.ts';
import { poolDir, snapshotIndex } from '../trees/pool.ts';
import type { Project } from '../types.ts';
import { scanCheckout } from './scan.ts';

function secretNamesFile(project: Project): string {
  return path.join(projectDir(project.root), 'secret-names.json');
}

/** No tree holds these files as the user has them, so they make no difference. */
export function rememberSecretNames(project: Project, names: string[]): void {
  writeCache(secretNamesFile(project), names);
}

/** Whether a snapshot taken now would differ from `commit`. It stores nothing. */
export function differsFromCheckout(project: Project, commit: string): Promise<boolean> {
  const secrets = new Set(readCache<string[]>(secretNamesFile(project)));
  return withScratch(project, async (scratch) => {
    const index = path.join(scratch, 'index');
    // A snapshot's index spares reading the files that have not been touched since.
    copyIndex(snapshotIndex(path.join(poolDir(project), '0')), index);
    const git = rawGit(project, { workTree: project.root, index });
    await git(['read-tree', '--reset', commit]);
    const [scan, names, modified] = await Promise.all([
      scanCheckout(project, (file) => secrets.has(file)),
      records(git(['ls-files', '-z'])),
      records(git(['ls-files', '-z', '--modified'])),
    ]);
    const checked = new Set(names);
    const extra = [...scan.tracked, ...scan.untracked].filter((name) => !checked.has(name));
    return (
      modified.some((name) => !scan.unmanagedEntries.has(name) && !secrets.has(toText(name))) ||
      extra.some((name) => isStorable(look(project.root, name)))
    );
  });
}
