// `git gc --prune=now` deletes each object that no ref reaches yet, and git checks only a ref's commit, not its files.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { ServiceError } from '../../core/errors.ts';
import { commonDir } from '../project.ts';
import type { Project } from '../types.ts';
import { addFiles, indexEntries, putEntries } from './entries.ts';
import { ExitError, type Git, line, unlessRefused, userGit } from './git.ts';
import type { Name } from './names.ts';
import { rawGit, refsGit } from './store.ts';

/** A partial clone lacks some objects by design. */
const ALLOW_PROMISED = '--missing=allow-promisor';

export class PrunedError extends ServiceError {
  constructor() {
    super('`git gc` or `git prune` deleted objects that Belay had just stored. Try again once it has ended.');
  }
}

/** Fails unless the repository has all that a commit adds to its parent. */
export async function assertComplete(project: Project, commit: string): Promise<void> {
  const args = ['rev-list', '--objects', '--quiet', ALLOW_PROMISED, `${commit}^!`, '--'];
  if (!(await unlessRefused(userGit(project.root)(args)))) throw new PrunedError();
}

/**
 * For a commit that has just got its ref. A gc that starts later sees the ref. One that is running may have missed it,
 * but deletes no pack that is newer than its look at the refs.
 */
export async function protectFromGc(project: Project, commit: string): Promise<void> {
  if (!existsSync(path.join(commonDir(project), 'gc.pid'))) return assertComplete(project, commit);
  const git = userGit(project.root);
  const revisions = await unlessRefused(git(['rev-parse', `${commit}^!`]));
  const args = ['pack-objects', '--quiet', '--revs', ALLOW_PROMISED, path.join(project.objects, 'pack/pack')];
  if (!revisions || !(await unlessRefused(git(args, { input: revisions, detached: true })))) throw new PrunedError();
}

/** Points one of Belay's refs at a commit. If a part of the commit has been pruned, the ref stays as it was. */
export async function setRef(project: Project, ref: string, commit: string): Promise<void> {
  const git = refsGit(project);
  const update = (...args: string[]) =>
    git(['-c', 'core.logAllRefUpdates=false', 'update-ref', ...args], { detached: true });
  // Only Belay prunes a plain folder's objects, and never during a run.
  if (!project.isGit) return void (await update(ref, commit));
  const [old] = await Promise.all([
    unlessRefused(line(git(['rev-parse', '--verify', '--quiet', ref]))),
    assertComplete(project, commit),
  ]);
  await update(ref, commit);
  try {
    await protectFromGc(project, commit);
  } catch (error) {
    if (error instanceof PrunedError) await (old ? update(ref, old) : update('-d', ref));
    throw error;
  }
}

/** Keeps from `git gc` the commits and tags that only one of two states has: one side for `apply`, the other for `undo`. */
export async function keepTips(project: Project, run: string, before: string[], after: string[]): Promise<void> {
  const [old, next] = [new Set(before), new Set(after)];
  const tips = [...old, ...next].filter((id) => old.has(id) !== next.has(id));
  const input = Buffer.from(tips.map((id) => `update refs/belay/${run}/kept/${id} ${id}\n`).join(''));
  if (tips.length)
    await refsGit(project)(['-c', 'core.logAllRefUpdates=false', 'update-ref', '--stdin'], { input, detached: true });
}

/** Stores anew the files of one of Belay's indexes whose objects are gone. */
export async function restorePruned(project: Project, git: Git, isOnDisk: (name: Name) => boolean): Promise<void> {
  const entries = [...(await indexEntries(git))];
  const input = Buffer.from(entries.map(([, { id }]) => `${id}\n`).join(''));
  const answers = new Set((await line(rawGit(project)(['cat-file', '--batch-check'], { input }))).split('\n'));
  const pruned = entries.filter(([name, { id }]) => answers.has(`${id} missing`) && isOnDisk(name));
  // Setting an entry forgets its file's size and times, so git reads the file again.
  await putEntries(git, pruned, project.objectFormat);
  await addFiles(
    git,
    pruned.map(([name]) => name),
  );
}

/** Git has many ways to say that an object is gone, so any failure of its gets another try, after `restore`. */
export async function retryIfPruned<T>(work: () => Promise<T>, restore: () => Promise<void>, tries = 3): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (tries === 1 || !(error instanceof PrunedError || error instanceof ExitError)) throw error;
    await restore();
    return retryIfPruned(work, restore, tries - 1);
  }
}
