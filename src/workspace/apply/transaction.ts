import { existsSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ConflictError, messageOf, ServiceError, UsageError } from '../../core/errors.ts';
import { readTextIfPresent, writePrivateFile } from '../../store/files.ts';
import { flush } from '../../store/flush.ts';
import { runDir } from '../../store/paths.ts';
import { Blobs } from '../git/blobs.ts';
import { type Head, readHead } from '../git/head.ts';
import { type IndexUpdate, isStaged, writeIndex } from '../git/index-file.ts';
import { loadState, stateFile } from '../state/state.ts';
import type { Project, TaskChange } from '../types.ts';
import { carryOut, type FileStep, type Folders, flushWritten, foldersAbove, takeBack } from './checkout-files.ts';
import { writeState } from './state-writer.ts';
import { writingDir } from './write-lock.ts';

const VERSION = 1;

type Task = Pick<TaskChange, 'run' | 'task'>;

/** All that an apply or an undo will write. It is stored first, and a finished apply's is kept for undo. */
export interface Transaction extends Task {
  version: number;
  action: 'apply' | 'undo';
  steps: FileStep[];
  /** What an abandoned apply of the same task had written already. Only `undo` acts on these. */
  inherited?: FileStep[];
  /** What goes into an index, once the files are written. */
  index?: IndexUpdate;
  /** The stored states of the checkout before and after. That is written last, too. */
  states?: { from: string; to: string };
  /** Where the user was when it began. Earlier versions of Belay did not store it. */
  head?: Head;
  /** The folders that are there before it, and those that must be there after it. */
  foldersBefore: Folders;
  foldersAfter: Folders;
}

export function allSteps(transaction: Transaction | undefined): FileStep[] {
  return [...(transaction?.steps ?? []), ...(transaction?.inherited ?? [])];
}

/** Holds what each written file was before and after, as raw bytes. */
export function backupDir(project: Project, { run, task }: Task): string {
  return path.join(runDir(project.root, run), `applied-${task}`);
}

function recordFile(project: Project, task: Task): string {
  return `${backupDir(project, task)}.json`;
}

function abandonedFile(project: Project, task: Task): string {
  return `${backupDir(project, task)}.abandoned.json`;
}

export function pendingFile(project: Project): string {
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

export function isApplied(project: Project, task: Task): boolean {
  return existsSync(recordFile(project, task));
}

export function readRecord(project: Project, task: Task): Transaction | undefined {
  return readTransaction(recordFile(project, task));
}

/** The transaction that is under way, or that a killed process left. */
export function readPending(project: Project): Transaction | undefined {
  return readTransaction(pendingFile(project));
}

/** An apply of this task that was left half done. The next one takes over its backups. */
export function readAbandoned(project: Project, task: Task): Transaction | undefined {
  return readTransaction(abandonedFile(project, task));
}

/** Ends a transaction whose writes are all done. It needs no room on the disk. */
export function markDone(project: Project, transaction: Transaction): void {
  rmSync(abandonedFile(project, transaction), { force: true });
  if (transaction.action === 'apply') {
    renameSync(pendingFile(project), recordFile(project, transaction));
  } else {
    rmSync(recordFile(project, transaction), { force: true });
    rmSync(pendingFile(project));
  }
}

/** Ends a transaction where it stands. */
export function abandon(project: Project, transaction: Transaction): void {
  if (transaction.action === 'apply') renameSync(pendingFile(project), abandonedFile(project, transaction));
  else rmSync(pendingFile(project));
}

export function statesOf(project: Project, { run, states }: Transaction) {
  return states && { from: loadState(project, run, states.from), to: loadState(project, run, states.to) };
}

/** Puts back the files that a transaction wrote, and with `hasBegunState` the rest. An `index` is written in one step. */
export async function rollBack(project: Project, transaction: Transaction, hasBegunState = false): Promise<void> {
  const { steps, action, run, foldersBefore } = transaction;
  try {
    const states = hasBegunState && statesOf(project, transaction);
    if (states) await writeState(project, states.to, states.from, `belay: reverse the ${action} of run ${run}`);
    takeBack(project, steps, { blobs: new Blobs(project, backupDir(project, transaction)), folders: foldersBefore });
    await flushWritten(project, steps);
  } catch (cause) {
    throw new ServiceError(
      `The ${action} of run ${run} is half done, and can go neither on nor back: ${messageOf(cause)}\n` +
        `Mend that, then \`belay ${action} ${run}\`. Or delete ${pendingFile(project)} to keep your files as they are.`,
    );
  }
  rmSync(pendingFile(project));
}

/**
 * Goes all the way forward or, failing that, all the way back. Gives the failure, if there was one.
 * Files come before the index, so that no commit can hold a change that the files lack and `git commit -a` would revert.
 */
export async function rollForward(project: Project, transaction: Transaction): Promise<unknown> {
  const { steps, index, foldersAfter, action, run } = transaction;
  let hasFiles = false;
  try {
    carryOut(project, steps, { blobs: new Blobs(project, backupDir(project, transaction)), folders: foldersAfter });
    await flushWritten(project, steps);
    hasFiles = true;
    if (index) await writeIndex(project, index);
    const states = statesOf(project, transaction);
    if (states) await writeState(project, states.from, states.to, `belay: ${action} run ${run}`);
  } catch (error) {
    // Git may have been stopped just after its write.
    if (!hasFiles || !index || !(await isStaged(project, index).catch(() => false))) {
      // A conflict is found before the first write.
      await rollBack(project, transaction, hasFiles && !(error instanceof ConflictError));
      return error;
    }
  }
  markDone(project, transaction);
  return undefined;
}

type Plan = Omit<Transaction, 'version' | 'head' | 'foldersBefore'>;

/** Once a file is replaced, its backup may be the only copy of the user's latest edits. */
function flushBackups(project: Project, plan: Plan): Promise<void> {
  const dir = backupDir(project, plan);
  const ids = new Set(plan.steps.flatMap(({ before, after }) => [before?.id ?? [], after?.id ?? []].flat()));
  const states = Object.values(plan.states ?? {}).map((id) => stateFile(project, plan.run, id));
  const files = [...Array.from(ids, (id) => path.join(dir, id)), ...states];
  const run = runDir(project.root, plan.run);
  return flush(path.dirname(run), [...files, ...new Set(files.map((file) => path.dirname(file))), run]);
}

/** `signal` stops it only before its first write. From then on it runs to one end or the other. */
export async function transact(project: Project, plan: Plan, signal?: AbortSignal): Promise<void> {
  const [head] = await Promise.all([readHead(project), flushBackups(project, plan)]);
  const names = plan.steps.map(({ name }) => name);
  const foldersBefore = readAbandoned(project, plan)?.foldersBefore ?? foldersAbove(project, names);
  const transaction = { ...plan, version: VERSION, head, foldersBefore };
  const draft = `${pendingFile(project)}.draft`;
  writePrivateFile(draft, JSON.stringify(transaction));
  await flush(path.dirname(writingDir(project)), [draft]);
  signal?.throwIfAborted();
  renameSync(draft, pendingFile(project));
  await flush(writingDir(project), []);
  const failure = await rollForward(project, transaction);
  if (failure instanceof ConflictError) throw failure;
  if (failure)
    throw new ServiceError(`The ${plan.action} failed, and your files are as they were: ${messageOf(failure)}`);
}
