import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { abandonedTrees } from '../../sandbox/backends/unmounted/place.ts';
import { readCache, writeCache } from '../../store/disk-cache.ts';
import { isDiskFull, makePrivateDir, readableEntries } from '../../store/files.ts';
import { isAlive, tryLock } from '../../store/lock.ts';
import { projectDir } from '../../store/paths.ts';
import type { Name } from '../git/names.ts';
import type { Project } from '../types.ts';

export const ROLES = ['model', 'checker'] as const;
export type TreeRole = (typeof ROLES)[number];

/** A folder that one run at a time has to itself: the snapshot's index and both trees. The next run reuses it. */
export interface Slot {
  dir: string;
  /** It is removed when released. */
  isTemporary?: boolean;
  release(): void;
}

/** The number is the version of a slot's layout. */
export const POOL_FOLDER = 'pool-1';

export function poolDir(project: Project): string {
  return path.join(projectDir(project.root), POOL_FOLDER);
}

export function snapshotIndex(slotDir: string): string {
  return path.join(slotDir, 'snapshot/index');
}

function temporaryDir(project: Project): string {
  return path.join(projectDir(project.root), 'temporary');
}

/** For one of many trees, which would fill the pool with copies that a plain run never uses. */
export function takeTemporarySlot(project: Project): Slot {
  const dir = path.join(temporaryDir(project), `${process.pid}.${randomUUID()}`);
  makePrivateDir(dir);
  return { dir, isTemporary: true, release: () => discard(project, dir) };
}

/** Removes the temporary slots of processes that were killed. */
export function discardOrphans(project: Project): void {
  for (const { name } of readableEntries(temporaryDir(project)))
    if (!isAlive(Number.parseInt(name, 10))) discard(project, path.join(temporaryDir(project), name));
}

export function takeSlot(project: Project): Slot {
  discardOrphans(project);
  for (let number = 0; ; number += 1) {
    const dir = path.join(poolDir(project), String(number));
    const release = tryLock(dir);
    if (release) return { dir, release };
  }
}

function touchedFile(slot: Slot, role: TreeRole): string {
  return path.join(slot.dir, `${role}.touched`);
}

function readTouched(slot: Slot, role: TreeRole): Name[] {
  return readCache(touchedFile(slot, role)) ?? [];
}

/**
 * Notes files that the user has written. A pooled copy may have the same bytes and an older time than the user's
 * last build, which make and cargo would then take for fresh, so each tree gives these a new time.
 */
export function noteTouched(slot: Slot, names: Name[]): void {
  for (const role of ROLES) {
    if (!names.length || !existsSync(path.join(slot.dir, role))) continue;
    writeCache(touchedFile(slot, role), [...new Set([...readTouched(slot, role), ...names])]);
  }
}

export async function handleTouched(slot: Slot, role: TreeRole, touch: (names: Name[]) => Promise<void>) {
  await touch(readTouched(slot, role));
  rmSync(touchedFile(slot, role), { force: true });
}

function trashDir(project: Project): string {
  return path.join(projectDir(project.root), 'trash');
}

/** Overlay work folders and Go's module cache are unwritable. Unlike chmod itself, find follows no symlink it is given. */
const REMOVE = 'rm -rf -- "$@" || { find "$@" -type d -prune -exec chmod -R u+rwx {} +; rm -rf -- "$@"; }';

function removeNow(targets: string[]): void {
  if (targets.length) spawnSync('sh', ['-c', REMOVE, 'sh', ...targets], { stdio: 'ignore' });
}

/** Takes a file or folder away at once. `emptyTrash` does the slow part, unless the trash is full or on another disk. */
export function discard(project: Project, target: string): void {
  try {
    makePrivateDir(trashDir(project));
    renameSync(target, path.join(trashDir(project), randomUUID()));
  } catch (error) {
    if (isDiskFull(error) || codeOf(error) === 'EXDEV') removeNow([target]);
    else if (codeOf(error) !== 'ENOENT') throw error;
  }
}

/** Returns at once: a process of its own does the removing, and outlives Belay if need be. */
export function emptyTrash(project: Project): void {
  for (const folder of abandonedTrees()) discard(project, folder);
  const cwd = trashDir(project);
  const items = existsSync(cwd) ? readdirSync(cwd) : [];
  if (!items.length) return;
  const remover = spawn('nice', ['sh', '-c', REMOVE, 'sh', ...items], { cwd, detached: true, stdio: 'ignore' });
  // What is left now goes the next time.
  remover.on('error', () => {}).unref();
}

/** Returns once the room is free. */
export function emptyTrashNow(project: Project): void {
  removeNow(readableEntries(trashDir(project)).map(({ name }) => path.join(trashDir(project), name)));
}
