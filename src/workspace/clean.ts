import { existsSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { isDiskFull, readableEntries } from '../store/files.ts';
import { isLocked, tryLock } from '../store/lock.ts';
import { projectsDir, runDir } from '../store/paths.ts';
import { isLive, listRuns } from '../store/runs.ts';
import { readPending } from './apply/transaction.ts';
import { isAnyoneWriting, withWriteLock } from './apply/write-lock.ts';
import { unlessRefused } from './git/git.ts';
import { ensureStore, plainRefsDir, refsGit, scratchRoot } from './git/store.ts';
import { plainFolder } from './project.ts';
import { discard, discardOrphans, emptyTrashNow, POOL_FOLDER, poolDir, ROLES } from './trees/pool.ts';
import type { Project } from './types.ts';

const DAY_MS = 24 * 60 * 60 * 1000;
/** A checkout that is deleted or moved leaves trees that no command of its own can reach. */
const OTHERS_TREES_DAYS = 14;

function foldersIn(dir: string): string[] {
  return readableEntries(dir).map(({ name }) => path.join(dir, name));
}

function isUnusedFor(days: number, dir: string): boolean {
  const changedAt = statSync(dir, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  return Date.now() - changedAt > days * DAY_MS;
}

async function deleteRefs(project: Project, run: string): Promise<true> {
  const git = refsGit(project);
  const commands = await git(['for-each-ref', '--format=delete %(refname)', `refs/belay/${run}/`]);
  await git(['update-ref', '--stdin'], { input: commands, detached: true });
  rmSync(plainRefsDir(project, run), { recursive: true, force: true });
  return true;
}

/** Takes a folder in order to remove it. Where the disk has no room for a lock, nobody else can take one either. */
function claim(dir: string): boolean {
  try {
    return Boolean(tryLock(dir));
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    return !isLocked(dir);
  }
}

async function removeRun(project: Project, run: string): Promise<boolean> {
  // A half-done apply or undo needs its backups.
  if (readPending(project)?.run === run || !claim(runDir(project.root, run))) return false;
  const hasNoRefs = await unlessRefused(deleteRefs(project, run));
  discard(project, runDir(project.root, run));
  emptyTrashNow(project);
  // Git needs room to delete a ref, which on a full disk there is only now.
  if (!hasNoRefs) await deleteRefs(project, run);
  return true;
}

/** Removes runs with their refs and backups, and gives those that it removed. It writes none of the user's files. */
export async function removeRuns(project: Project, runs: string[]): Promise<string[]> {
  if (!runs.length) return [];
  await ensureStore(project);
  const removed: string[] = [];
  const removeAll = async () => {
    for (const run of runs) if (await removeRun(project, run)) removed.push(run);
  };
  // An apply in another process needs its backups too.
  await withWriteLock(project, removeAll).catch((error) => {
    if (!isDiskFull(error) || isAnyoneWriting(project)) throw error;
    return removeAll();
  });
  // The user's own repository is for their `git gc` to tidy.
  const isIdle = !listRuns(project.root).some((run) => isLive(project.root, run));
  const hasOwnCommits = !project.isGit || existsSync(plainRefsDir(project));
  if (hasOwnCommits && isIdle) await refsGit(plainFolder(project.root))(['prune']);
  return removed;
}

/** Removes the trees that no run is using, and what killed processes left. Gives the number of trees. */
export function removeIdleTrees(project: Project): number {
  let trees = 0;
  discardOrphans(project);
  const everySlot = foldersIn(projectsDir()).flatMap((dir) => foldersIn(path.join(dir, POOL_FOLDER)));
  const forgotten = everySlot.filter((slot) => isUnusedFor(OTHERS_TREES_DAYS, slot));
  for (const slot of new Set([...foldersIn(poolDir(project)), ...forgotten])) {
    if (!claim(slot)) continue;
    trees += ROLES.filter((role) => existsSync(path.join(slot, role))).length;
    discard(project, slot);
  }
  for (const scratch of foldersIn(scratchRoot(project))) if (isUnusedFor(1, scratch)) discard(project, scratch);
  emptyTrashNow(project);
  return trees;
}
