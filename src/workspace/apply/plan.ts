import path from 'node:path';
import { messageOf, ServiceError } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { childrenOf, isStorable, look, obstacleAbove } from '../disk.ts';
import { type Blobs, CONFLICT } from '../git/blobs.ts';
import { EXECUTABLE, isRegular, isSame, SUBMODULE } from '../git/entries.ts';
import { type Name, toText } from '../git/names.ts';
import type { Project } from '../types.ts';
import { type FileStep, type FileVersion, versionOnDisk } from './checkout-files.ts';

/** Also as macOS reads a name: in any case, and with the characters that it skips. */
function isForbiddenPart(part: string): boolean {
  return ['', '.', '..', '.git'].includes(part.replace(/\p{Cf}/gu, '').toLowerCase());
}

function assertWritable({ name, before, after }: FileStep): void {
  if (toText(name).split('/').some(isForbiddenPart) || [before?.mode, after?.mode].includes(SUBMODULE)) {
    throw new ServiceError(`This change touches ${printable(toText(name))}, which is git's own. Nothing was written.`);
  }
}

/** Whether a folder holds only files that are about to go. */
function willVanish(root: string, name: Name, removed: Set<Name>): boolean {
  const children = childrenOf(root, name);
  return children.length ? children.every((child) => willVanish(root, child, removed)) : removed.has(name);
}

function isInTheWay(root: string, name: Name, removed: Set<Name>): boolean {
  const obstacle = obstacleAbove(root, name);
  if (obstacle) return !removed.has(obstacle);
  const stats = look(root, name);
  return stats !== undefined && !isStorable(stats) && !willVanish(root, name, removed);
}

/** The user's permissions stay, but for the right to run the file, which goes to whoever may read it. */
function permissionsFor(merged: FileVersion, current: FileVersion | undefined, wanted: FileStep): number | undefined {
  if (!isRegular(merged)) return undefined;
  if (current?.permissions !== undefined && merged.mode === current.mode) return current.permissions;
  if (wanted.after?.permissions !== undefined || current?.permissions === undefined) return wanted.after?.permissions;
  const { permissions } = current;
  return merged.mode === EXECUTABLE ? permissions | ((permissions & 0o444) >> 2) : permissions & ~0o111;
}

/** Where case does not count, a file renamed in case alone seems to be at its new name already. */
function isSameFile(root: string, name: Name, other: Name | undefined): boolean {
  return other !== undefined && look(root, name)?.ino === look(root, other)?.ino;
}

function backUp(project: Project, name: Name, blobs: Blobs): FileVersion | undefined {
  try {
    return versionOnDisk(project, name, blobs);
  } catch (error) {
    throw new ServiceError(`Nothing was written, since a file could not be backed up: ${printable(messageOf(error))}`);
  }
}

/** A file that only moves keeps its date and permissions, as with `mv`. Among identical files, its name tells which. */
function withMovesKept(steps: FileStep[]): FileStep[] {
  const keysOf = (name: Name, { mode, id }: FileVersion) => [`${mode} ${id} ${path.basename(name)}`, `${mode} ${id}`];
  const removed = new Map(
    steps.flatMap(({ name, before, after }) =>
      before && !after ? keysOf(name, before).map((key) => [key, before] as const) : [],
    ),
  );
  return steps.map((step) => {
    const { name, before, after } = step;
    if (before || !after || after.modified !== undefined) return step;
    const origins = keysOf(name, after).map((key) => removed.get(key));
    return { name, after: origins.find(Boolean) ?? after };
  });
}

/** Merges a change with the checkout as it is now. It only reads the checkout, and backs up what it reads. */
export async function planSteps(project: Project, change: FileStep[], blobs: Blobs) {
  for (const step of change) assertWritable(step);
  const removed = new Set(change.filter(({ after }) => !after).map(({ name }) => name));
  const removedByCase = new Map([...removed].map((name) => [toText(name).toLowerCase(), name]));
  const steps: FileStep[] = [];
  const merged: string[] = [];
  const conflicts: string[] = [];

  for (const wanted of change) {
    const { name, before, after } = wanted;
    const isRecased = !before && isSameFile(project.root, name, removedByCase.get(toText(name).toLowerCase()));
    const current = isRecased ? undefined : backUp(project, name, blobs);
    const result = await blobs.merge({ base: before, ours: current, theirs: after });
    if (result === CONFLICT || (result && isInTheWay(project.root, name, removed))) {
      conflicts.push(toText(name));
    } else if (!isSame(result, current)) {
      // New content under an old date would pass for already built, so only a file that returns has its date back.
      const modified = current ? undefined : after?.modified;
      const version = result && { ...result, permissions: permissionsFor(result, current, wanted), modified };
      steps.push({ name, before: current, after: version });
      if (!isSame(result, after)) merged.push(toText(name));
    }
  }
  return { steps: withMovesKept(steps), merged, conflicts };
}
