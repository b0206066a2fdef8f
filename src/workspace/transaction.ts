import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BelayError, messageOf, ServiceError, UsageError } from '../core/errors.ts';
import { readTextIfPresent, writePrivateFile } from '../store/files.ts';
import { tryLock } from '../store/lock.ts';
import { projectDir, runDir } from '../store/paths.ts';
import { Blobs } from './blobs.ts';
import { carryOut, type Folders, foldersAbove, type Step, takeBack } from './checkout-files.ts';
import type { Change, Project } from './types.ts';

const VERSION = 1;
const LOCK_WAIT_MS = 30_000;

type Task = Pick<Change, 'run' | 'task'>;

/** All that an apply or an undo will write. It is stored first, and a finished apply's is kept for undo. */
export interface Transaction extends Task {
  version: number;
  action: 'apply' | 'undo';
  steps: Step[];
  /** The folders that are there before it, and those that must be there after it. */
  foldersBefore: Folders;
  foldersAfter: Folders;
}

function recordFile(project: Project, { run, task }: Task): string {
  return path.join(runDir(project.root, run), `applied-${task}.json`);
}

/** Holds what each written file was before and after, as raw bytes. */
export function backupDir(project: Project, { run, task }: Task): string {
  return path.join(runDir(project.root, run), `applied-${task}`);
}

function writingDir(project: Project): string {
  return path.join(projectDir(project.root), 'writing');
}

function pendingFile(project: Project): string {
  return path.join(writingDir(project), 'pending.json');
}

function readTransaction(file: string): Transaction | undefined {
  const text = readTextIfPresent(file);
  if (text === undefined) return undefined;
  let transaction: Transaction;
  try {
    transaction = JSON.parse(text);
  } catch {
    throw new ServiceError(`${file} is damaged, so Belay cannot tell what it wrote. Check your files, then delete it.`);
  }
  if (transaction.version > VERSION) throw new UsageError(`${file} was stored by a newer Belay. Upgrade to use it.`);
  return transaction;
}

export function hasRecord(project: Project, task: Task): boolean {
  return existsSync(recordFile(project, task));
}

export function readRecord(project: Project, task: Task): Transaction | undefined {
  return readTransaction(recordFile(project, task));
}

export function hasPending(project: Project): boolean {
  return existsSync(pendingFile(project));
}

/** Goes all the way forward or, failing that, all the way back. Gives the failure, if there was one. */
function settle(project: Project, transaction: Transaction): unknown {
  const { steps, action, foldersBefore, foldersAfter } = transaction;
  const blobs = new Blobs(project, backupDir(project, transaction));
  let failure: unknown;
  try {
    carryOut(project, steps, { blobs, folders: foldersAfter });
    if (action === 'apply') writePrivateFile(recordFile(project, transaction), JSON.stringify(transaction));
    else rmSync(recordFile(project, transaction), { force: true });
  } catch (error) {
    failure = error;
    try {
      takeBack(project, steps, { blobs, folders: foldersBefore });
    } catch (cause) {
      throw new ServiceError(
        `The ${action} of run ${transaction.run} is half done, and can go neither on nor back: ${messageOf(cause)}\n` +
          `Mend that, and the next command finishes it. Or delete ${pendingFile(project)} to keep your files as they are.`,
      );
    }
  }
  rmSync(pendingFile(project));
  return failure;
}

export function transact(project: Project, plan: Omit<Transaction, 'version' | 'foldersBefore'>): void {
  const names = plan.steps.map(({ name }) => name);
  const transaction = { ...plan, version: VERSION, foldersBefore: foldersAbove(project, names) };
  writePrivateFile(pendingFile(project), JSON.stringify(transaction));
  const failure = settle(project, transaction);
  if (failure instanceof BelayError) throw failure;
  if (failure)
    throw new ServiceError(`The ${plan.action} failed, and your files are as they were: ${messageOf(failure)}`);
}

/** Settles what a killed process left half done, and says how. */
export function settlePending(project: Project): string | undefined {
  const transaction = readTransaction(pendingFile(project));
  if (!transaction) return undefined;
  const { action, run } = transaction;
  return settle(project, transaction)
    ? `Reversed the interrupted ${action} of run ${run}, which could not be completed. Try \`belay ${action} ${run}\` again.`
    : `Completed the interrupted ${action} of run ${run}.`;
}

/** One process at a time writes to a checkout. */
export async function withWriteLock<T>(project: Project, work: () => Promise<T> | T): Promise<T> {
  const deadline = Date.now() + LOCK_WAIT_MS;
  let release = tryLock(writingDir(project));
  while (!release) {
    if (Date.now() > deadline)
      throw new ServiceError('Another Belay is writing to this checkout. Try again when it ends.');
    // Two that ask at the same moment both stand back, so they must not return together.
    await sleep(20 + Math.random() * 60);
    release = tryLock(writingDir(project));
  }
  try {
    return await work();
  } finally {
    release();
  }
}
