import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ConflictError, ServiceError, UsageError } from '../../core/errors.ts';
import { prompt } from '../../core/prompts.ts';
import { listSome, printable } from '../../core/text.ts';
import { makePrivateDir } from '../../store/files.ts';
import { Blobs } from '../git/blobs.ts';
import { type Difference, differences, reversed } from '../git/entries.ts';
import { SignalError, unlessRefused } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { keepTips } from '../git/refs.ts';
import { adoptRun, ensureStore, rawGit } from '../git/store.ts';
import { differsFromCheckout } from '../snapshot/drift.ts';
import { type CheckoutState, headOf, isSameState, saveState, tipsOf } from '../state/state.ts';
import type { Applied, Project, TaskChange } from '../types.ts';
import { type FileStep, foldersAbove, isDone } from './checkout-files.ts';
import { type GitOptions, type GitPlan, prepareGit, withGitsChanges } from './git-plan.ts';
import { usersHooks } from './hook-checkout.ts';
import { ignoredSteps } from './ignored.ts';
import { planSteps } from './plan.ts';
import { hookRunner } from './porcelain.ts';
import { settlePending } from './recovery.ts';
import { planStaging, withUsersLineEndings } from './staging.ts';
import { planState, StateConflict } from './state-writer.ts';
import { allSteps, backupDir, isApplied, readAbandoned, readRecord, statesOf, transact } from './transaction.ts';
import { withWriteLock } from './write-lock.ts';

export interface WriteOptions {
  /** Stops a write that has not begun. One that has is finished or reversed. */
  signal?: AbortSignal;
}

export interface ApplyOptions extends WriteOptions, GitOptions {
  /** Also delivers the new files that git ignores. */
  ignored?: boolean;
}

const MANIFEST =
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|.*\.lock|requirements.*\.txt|pyproject\.toml|Pipfile|Gemfile|composer\.json|go\.(mod|sum))$/;

export async function differencesOf(project: Project, { run, base, commit }: TaskChange): Promise<Difference[]> {
  await ensureStore(project);
  await adoptRun(project, run);
  const found = await unlessRefused(differences(rawGit(project), base, commit));
  if (found) return found;
  throw new ServiceError(
    `The checkpoints of run ${run} are no longer in the repository (refs/belay/${run}). Nothing was changed.`,
  );
}

/** The files that an apply wrote and that are as before it again, as after `git reset --hard`. */
export function revertedFiles(project: Project, change: TaskChange): string[] {
  const steps = allSteps(readRecord(project, change));
  return steps.filter((step) => isDone(project, reversed(step))).map(({ name }) => toText(name));
}

/** Words an interrupt that came before the first write. Later ones have a message of their own. */
export function stoppedEarly(signal: AbortSignal | undefined) {
  return (error: unknown): never => {
    const isStop = error instanceof SignalError || (signal?.aborted && error === signal.reason);
    throw isStop ? new ServiceError('Interrupted. Nothing was written.') : error;
  };
}

/** What an apply that was left half done had written. The next one carries it, so that `undo` takes out the whole. */
function inheritedSteps(project: Project, change: TaskChange, own: FileStep[]): FileStep[] {
  const names = new Set(own.map(({ name }) => name));
  return allSteps(readAbandoned(project, change)).filter((step) => !names.has(step.name) && isDone(project, step));
}

/** A kill may have left a copy half written, so only those that an abandoned apply had finished are kept. */
function openBackups(project: Project, change: TaskChange): Blobs {
  const dir = backupDir(project, change);
  const steps = allSteps(readAbandoned(project, change));
  const kept = new Set(steps.flatMap(({ before, after }) => [before?.id, after?.id]));
  makePrivateDir(dir);
  for (const id of readdirSync(dir)) if (!kept.has(id)) rmSync(path.join(dir, id));
  return new Blobs(project, dir);
}

function assertNotApplied(project: Project, change: TaskChange): void {
  if (!isApplied(project, change)) return;
  const { run } = change;
  const reverted = revertedFiles(project, change);
  if (!reverted.length)
    throw new UsageError(`Run ${run} is already applied. \`belay undo ${run}\` takes it out again.`);
  throw new UsageError(
    `Run ${run} was applied, but ${printable(listSome(reverted))} no longer ${reverted.length > 1 ? 'hold' : 'holds'} ` +
      `its change. Run \`belay undo ${run}\` first, and then apply it anew.`,
  );
}

/** A state's part in a transaction. Undefined if the user has it all already. */
async function planStates(project: Project, run: string, from: CheckoutState, to: CheckoutState) {
  const { now, target } = await planState(project, from, to);
  if (isSameState(now, target)) return undefined;
  if (project.isGit) await keepTips(project, run, tipsOf(now), tipsOf(target));
  return { from: saveState(project, run, now), to: saveState(project, run, target) };
}

function howToMerge(run: string): string {
  return `\`belay resume ${run} "${prompt('merge-wanted')}"\` has the model merge the two.`;
}

async function writeChange(project: Project, change: TaskChange, git: GitPlan | undefined, options: ApplyOptions) {
  const { run, task } = change;
  const edits = await differencesOf(project, change);
  await settlePending(project);
  assertNotApplied(project, change);
  const blobs = openBackups(project, change);
  const states = git && (await planStates(project, run, git.from, git.state));
  const wanted = [
    ...(git ? await withGitsChanges(project, change, git, edits, blobs) : edits),
    ...(options.ignored ? ignoredSteps(project, change, blobs) : []),
  ];
  await blobs.fetch(wanted.map(({ after }) => after));
  const staging = change.staged ? await planStaging(project, wanted) : undefined;
  const forFiles = staging ? await withUsersLineEndings(project, wanted, blobs) : wanted;
  const { steps, merged, conflicts: inFiles } = await planSteps(project, forFiles, blobs);
  // A staged fix that overlaps unstaged edits can still go into the index alone.
  const conflicts = inFiles.filter((file) => staging?.conflicts.includes(file) ?? true);
  if (conflicts.length) {
    throw new ConflictError(
      `Applying would overwrite your own changes to ${printable(listSome(conflicts))}. Nothing was written, and the ` +
        `result is kept: see it with \`belay diff ${run}\`, set your changes aside, then \`belay apply ${run}\`. ` +
        howToMerge(run),
    );
  }
  const inherited = inheritedSteps(project, change, steps);
  const foldersAfter = foldersAbove(
    project,
    Array.from(git?.state.folders.keys() ?? [], (name) => `${name}/`),
  );
  const plan = { run, task, steps, inherited, index: staging?.update, states, foldersAfter };
  await transact(project, { action: 'apply', ...plan }, options.signal);
  const files = wanted.map(({ name }) => toText(name));
  return { files, merged, ...(staging && { onlyStaged: inFiles, notStaged: staging.conflicts }) };
}

export async function applyChange(project: Project, change: TaskChange, options: ApplyOptions = {}): Promise<Applied> {
  const { signal } = options;
  async function write() {
    if (change.effects) {
      await withWriteLock(project, () => settlePending(project), signal);
      assertNotApplied(project, change);
    }
    const git = await prepareGit(project, change, options);
    const written = await withWriteLock(project, () => writeChange(project, change, git, options), signal);
    // As in git, nothing that happens to this hook changes the commits.
    if (git && change.effects?.commits?.includes(headOf(git.drafted) ?? ''))
      await postCommit(project, signal).catch(() => {});
    return written;
  }
  const withRemedy = (error: unknown): never => {
    throw error instanceof StateConflict ? new ConflictError(`${error.message} ${howToMerge(change.run)}`) : error;
  };
  return withNotes(project, change, await write().catch(withRemedy).catch(stoppedEarly(signal)));
}

async function postCommit(project: Project, signal: AbortSignal | undefined): Promise<void> {
  if ((await usersHooks(project, ['post-commit'])).length)
    await (await hookRunner(project.root, { signal }))('post-commit');
}

/** What `applyChange` gives, for an apply that recovery has completed. */
export function describeApplied(project: Project, change: TaskChange): Promise<Applied> {
  const files = allSteps(readRecord(project, change)).map(({ name }) => toText(name));
  return withNotes(project, change, { files, merged: [] });
}

async function withNotes(
  project: Project,
  change: TaskChange,
  written: Omit<Applied, 'diverged' | 'manifests'>,
): Promise<Applied> {
  const { files, merged, ...staging } = written;
  const manifests = files.filter((file) => MANIFEST.test(path.basename(file)));
  // What was checked is the index, which unstaged edits do not reach.
  if (change.staged) return { files, merged: [], diverged: false, manifests, ...staging };
  // The change is in. Ctrl-C may end the first comparison, and a checkout that cannot be compared may differ.
  const differs = () => differsFromCheckout(project, change.commit);
  const diverged =
    merged.length > 0 ||
    (await differs()
      .catch(differs)
      .catch(() => true));
  return { files, merged, diverged, manifests };
}

function undoWouldLose(error: unknown): never {
  if (!(error instanceof StateConflict)) throw error;
  throw new ConflictError(
    `${error.message} Undo would lose that. Go back to where the apply left you, or use \`git revert\`.`,
  );
}

export function undoChange(
  project: Project,
  change: TaskChange,
  { signal }: WriteOptions = {},
): Promise<{ files: string[] }> {
  const { run, task } = change;
  const write = async () => {
    // Without the checkpoints, the files that undo removes would be the only copy of the work.
    const applied = await differencesOf(project, change);
    await settlePending(project);
    const record = readRecord(project, change);
    if (!record) throw new UsageError(`Run ${run} is not applied, so there is nothing to undo.`);
    const written = allSteps(record);
    const blobs = new Blobs(project, backupDir(project, change));
    if (written.some(({ before }) => before && !blobs.has(before.id))) {
      throw new ServiceError(`The backups in ${backupDir(project, change)} are missing. Nothing was changed.`);
    }
    const git = statesOf(project, record);
    const states = git && (await planStates(project, run, git.to, git.from).catch(undoWouldLose));
    const { steps, conflicts } = await planSteps(project, written.map(reversed), blobs);
    if (conflicts.length) {
      throw new ConflictError(
        `Undoing would overwrite what you have since changed in ${printable(listSome(conflicts))}. Nothing was ` +
          `written. Set those changes aside, then \`belay undo ${run}\`.`,
      );
    }
    const index = change.staged ? (await planStaging(project, applied.map(reversed))).update : undefined;
    await transact(
      project,
      { action: 'undo', run, task, steps, index, states, foldersAfter: record.foldersBefore },
      signal,
    );
    return { files: steps.map(({ name }) => toText(name)) };
  };
  return withWriteLock(project, write, signal).catch(stoppedEarly(signal));
}
