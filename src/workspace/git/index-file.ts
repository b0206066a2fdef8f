// The user's index. A read never writes it. A write is one step, which no signal to Belay's process group can cut short.
import { closeSync, cpSync, existsSync, ftruncateSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConflictError, codeOf, ServiceError, UsageError } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import type { Project } from '../types.ts';
import { type Difference, type Entry, indexEntries, indexInfo, isSame } from './entries.ts';
import { type Git, launch, userEnvironment, userGit } from './git.ts';
import { type Name, toText } from './names.ts';
import { withScratch } from './store.ts';

/** An editor's `git status` holds the index's lock for a moment. Anything longer is for the user to look into. */
const LOCK_WAIT_MS = 2_000;

const UPDATE_INDEX = 'git -c core.hooksPath=/dev/null -c core.fsmonitor=false update-index -z --index-info';

/** Saving a split copy could expire the shared file that the user's own index needs. */
const UNSPLIT = ['-c', 'core.splitIndex=false'];

export interface IndexUpdate {
  file: string;
  edits: Difference[];
}

export function ownIndex({ gitDir }: Project): string {
  return path.join(gitDir, 'index');
}

/** `git commit -a` and `git commit FILE` each hand their hooks an index of their own. */
export function committingIndex(project: Project): string {
  return path.resolve(project.root, process.env.GIT_INDEX_FILE || ownIndex(project));
}

export function isOwnIndex(project: Project, file: string): boolean {
  return file === ownIndex(project);
}

function assertStillCommitting(file: string): void {
  if (file.endsWith('.lock') && !existsSync(file)) throw new ServiceError('Git has given up this commit.');
}

/** To read an index, or to work on a copy of one. */
export function gitOn(project: Project, file: string): Git {
  return async (args, options) => {
    const output = await userGit(project.root)([...UNSPLIT, ...args], { ...options, env: { GIT_INDEX_FILE: file } });
    // Git takes an index that has gone for an empty one.
    assertStillCommitting(file);
    return output;
  };
}

/** A repository has no index until something is staged. */
export function copyIndex(file: string, copy: string): void {
  try {
    cpSync(file, copy, { preserveTimestamps: true });
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
  assertStillCommitting(file);
}

/**
 * For `write-tree` and `diff`, which save the index that they read. A kill would leave its lock behind. And the index
 * of `git commit -a` is itself a lock, which they would bring back after a stopped git has deleted it.
 */
export function gitOnCopy(project: Project, file: string): Git {
  return (args, options) =>
    withScratch(project, (scratch) => {
      const copy = path.join(scratch, 'index');
      copyIndex(file, copy);
      return gitOn(project, copy)(args, options);
    });
}

export function readIndex(project: Project, file: string): Promise<Map<Name, Entry>> {
  return indexEntries(gitOn(project, file));
}

export async function waitForIndex(file: string): Promise<void> {
  const deadline = Date.now() + LOCK_WAIT_MS;
  while (existsSync(`${file}.lock`)) {
    if (Date.now() > deadline) {
      throw new ServiceError(
        `Another git command holds ${file}.lock. Let it end or, if none is running, delete that file. Then try again.`,
      );
    }
    await sleep(50);
  }
}

/** Staging a path would mark its conflict as resolved. */
export async function assertNoConflicts(project: Project, file: string): Promise<void> {
  if (!(await gitOn(project, file)(['ls-files', '--unmerged'])).length) return;
  throw new UsageError('Some files have unresolved conflicts. Resolve them and `git add` them first.');
}

export async function isStaged(project: Project, { file, edits }: IndexUpdate): Promise<boolean> {
  if (!existsSync(file)) return false;
  const entries = await readIndex(project, file);
  return edits.every(({ name, after }) => isSame(entries.get(name), after));
}

/** The rows come from a file, since a pipe would end early if Belay were killed, and git would stage half of them. */
function updateIndex(project: Project, { file, edits }: IndexUpdate, next: string[]): Promise<unknown> {
  return withScratch(project, (scratch) => {
    const rows = path.join(scratch, 'rows');
    const entries = edits.map(({ name, after }): [Name, Entry | undefined] => [name, after]);
    writeFileSync(rows, indexInfo(entries, project.objectFormat));
    const env = { ...userEnvironment(), GIT_INDEX_FILE: file };
    const script = `${UPDATE_INDEX} < "$0" && "$@"`;
    return launch('sh', ['-c', script, rows, ...next], { cwd: project.root, env, detached: true, name: 'git' });
  });
}

/**
 * The index of `git commit -a` is git's lock file, which git deletes when it is stopped. A new file under that name
 * would block every later command, so the bytes go into the file that is there.
 */
function updateLockFile(project: Project, { file, edits }: IndexUpdate): Promise<void> {
  return withScratch(project, async (scratch) => {
    const copy = path.join(scratch, 'index');
    copyIndex(file, copy);
    const descriptor = openSync(file, 'r+');
    try {
      await updateIndex(project, { file: copy, edits }, []);
      const bytes = readFileSync(copy);
      writeFileSync(descriptor, bytes);
      ftruncateSync(descriptor, bytes.length);
    } finally {
      closeSync(descriptor);
    }
    assertStillCommitting(file);
  });
}

/** Sets all the entries or none. The command `next` then runs in the same process, so it too outlives Belay. */
export async function writeIndex(project: Project, update: IndexUpdate, next: string[] = []): Promise<void> {
  const { file, edits } = update;
  await waitForIndex(file);
  const entries = await readIndex(project, file);
  const changed = edits.find(({ name, before, after }) => ![before, after].some((v) => isSame(v, entries.get(name))));
  if (changed) {
    throw new ConflictError(`${printable(toText(changed.name))} was staged anew while Belay was writing. Try again.`);
  }
  await (file.endsWith('.lock') ? updateLockFile(project, update) : updateIndex(project, update, next));
}
