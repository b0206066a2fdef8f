// Commits a change in the order files, index, HEAD. At no moment does HEAD hold something that the index or the files
// lack, so the user's next commit cannot revert it. `git commit` on an index of its own would move HEAD first, so its
// steps are taken one by one here, as `git gui` takes them.

import path from 'node:path';
import { ConflictError, messageOf, ServiceError, UsageError } from '../../core/errors.ts';
import { listSome, printable } from '../../core/text.ts';
import { editsOf } from '../edits.ts';
import { type Difference, differences, reversed } from '../git/entries.ts';
import { line, SignalError, unlessRefused, userGit } from '../git/git.ts';
import { assertNoStoppedOperation, type Head, isSamePlace, readHead } from '../git/head.ts';
import { editTree } from '../git/history.ts';
import {
  assertNoConflicts,
  copyIndex,
  gitOn,
  type IndexUpdate,
  ownIndex,
  waitForIndex,
  writeIndex,
} from '../git/index-file.ts';
import { toText } from '../git/names.ts';
import { assertComplete, protectFromGc } from '../git/refs.ts';
import { rawGit, withScratch } from '../git/store.ts';
import { isSameState, loadState } from '../state/state.ts';
import type { Applied, Project, TaskChange } from '../types.ts';
import { type ApplyOptions, applyChange, revertedFiles, stoppedEarly } from './apply.ts';
import { hookedMessage, hookRunner, isSet, porcelain } from './porcelain.ts';
import { assertRepository, onTopOfHead } from './publish.ts';
import { mergeIntoIndex } from './staging.ts';
import { isApplied } from './transaction.ts';
import { withCommitLock, withWriteLock } from './write-lock.ts';

export interface CommitOptions extends ApplyOptions {
  /** Called if the change had to be applied first. It stays applied, whatever becomes of the commit. */
  onApplied?(applied: Applied): void;
}

class TakenOutError extends ConflictError {}

interface Plan {
  head: Head;
  tree: string;
  /** The author, as the variables that git gives a commit's hooks. */
  author: Record<string, string>;
  isInFiles: boolean;
}

async function differencesFrom(project: Project, head: Head, tree: string): Promise<Difference[]> {
  return differences(rawGit(project), head.commit ?? (await editTree(project, undefined, new Map())), tree);
}

/** What the user's index needs in order to hold `tree` as well as what they have staged. */
async function planIndex(project: Project, head: Head, tree: string): Promise<IndexUpdate> {
  const change = await differencesFrom(project, head, tree);
  const { update, conflicts } = await mergeIntoIndex(project, ownIndex(project), change);
  if (!conflicts.length) return update;
  throw new ConflictError(
    `What you have staged in ${printable(listSome(conflicts))} overlaps this commit, so your next commit would ` +
      'revert it. Commit or unstage that first.',
  );
}

async function readAuthor(project: Project): Promise<Record<string, string>> {
  const identity = await unlessRefused(line(userGit(project.root)(['var', 'GIT_AUTHOR_IDENT'])));
  const [, name, email = '', date] = /^(.*) <(.*)> (.*)$/.exec(identity ?? '') ?? [];
  if (name) return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` };
  throw new UsageError('Git does not know who you are. Set `user.name` and `user.email` with `git config`.');
}

/** Finds every reason not to commit that can be known before a file is written. */
async function planCommit(project: Project, change: TaskChange): Promise<Plan> {
  assertNoStoppedOperation(project);
  await waitForIndex(ownIndex(project));
  const [head] = await Promise.all([readHead(project), assertNoConflicts(project, ownIndex(project))]);
  const { tree, isEmpty } = await onTopOfHead(project, change, head.commit);
  if (isEmpty) throw new UsageError(`HEAD already has the change of run ${change.run}. There is nothing to commit.`);
  const [author] = await Promise.all([readAuthor(project), planIndex(project, head, tree)]);
  return { head, tree, author, isInFiles: isApplied(project, change) && !revertedFiles(project, change).length };
}

/** Runs the hooks that come before a commit, and stores what they leave. No ref names it yet. */
function createCommit(project: Project, { head, tree, author }: Plan, message: string, signal?: AbortSignal) {
  return withScratch(project, async (scratch) => {
    const git = userGit(project.root);
    const env = { ...author, GIT_INDEX_FILE: path.join(scratch, 'index') };
    const onCopy = gitOn(project, env.GIT_INDEX_FILE);
    // A copy keeps the user's flags, and spares git reading every file.
    copyIndex(ownIndex(project), env.GIT_INDEX_FILE);
    await onCopy(['read-tree', '--reset', tree]);
    await onCopy(['update-index', '-q', '--refresh']);
    const runHook = await hookRunner(project.root, { env, signal });
    await runHook('pre-commit');
    const hooked = await line(onCopy(['write-tree']));
    if (!(await differencesFrom(project, head, hooked)).length) {
      throw new ServiceError('The pre-commit hook left nothing to commit.');
    }

    const messageFile = path.join(project.gitDir, 'COMMIT_EDITMSG');
    const text = await hookedMessage(git, runHook, messageFile, Buffer.from(`${message}\n`));
    const isSigned = await isSet(git, 'commit.gpgSign');
    const args = [hooked, '-F', messageFile, ...(head.commit ? ['-p', head.commit] : []), ...(isSigned ? ['-S'] : [])];
    const commit = await (await porcelain(project.root, { env, signal })).raw('commit-tree', ...args);
    return { commit: commit.trim(), subject: text.toString().split('\n')[0] ?? '' };
  });
}

/** While the hooks ran, the user may have undone, reset or stashed the change. */
async function assertStillInFiles(project: Project, change: TaskChange, head: Head, commit: string): Promise<void> {
  const reverted = new Set(revertedFiles(project, change));
  const committed = reverted.size ? await differencesFrom(project, head, commit) : [];
  if (isApplied(project, change) && !committed.some(({ name }) => reverted.has(toText(name)))) return;
  throw new TakenOutError('The change was taken out of your files while the hooks ran, so it was not committed.');
}

/** Stages the commit and then moves HEAD to it, in one process that finishes even if Belay is killed. */
async function advanceHead(project: Project, head: Head, commit: string, subject: string): Promise<void> {
  const update = await planIndex(project, head, commit);
  await Promise.all([assertComplete(project, commit), waitForIndex(update.file)]);
  assertNoStoppedOperation(project);
  if (!isSamePlace(head, await readHead(project))) throw new ServiceError('HEAD has moved meanwhile.');
  const reason = `commit${head.commit ? '' : ' (initial)'}: ${subject}`;
  try {
    await writeIndex(project, update, ['git', 'update-ref', '-m', reason, 'HEAD', commit, head.commit ?? '']);
  } catch (error) {
    const now = await readHead(project);
    if (now.commit === commit) return;
    // A commit of the user's that came in between holds what was staged, so then it must stay staged.
    if (isSamePlace(head, now))
      await writeIndex(project, { ...update, edits: update.edits.map(reversed) }).catch(() => {});
    throw error;
  }
}

function notCommitted(error: unknown, { run }: TaskChange, signal?: AbortSignal): ServiceError {
  const isStopped = signal?.aborted || error instanceof SignalError;
  const why = isStopped ? 'It was interrupted.' : printable(messageOf(error)).trim() || 'A hook failed or was stopped.';
  return new ServiceError(
    `The change is applied, but git did not commit it.\n${why}\n` +
      `\`belay apply ${run} --commit\` tries again, and \`belay undo ${run}\` takes the change out.`,
  );
}

/** Whether it does more to git than to stage, which a commit of the whole change makes pointless. */
function movesHistory(project: Project, { run, effects }: TaskChange): boolean {
  if (!effects) return false;
  const [from, to] = [loadState(project, run, effects.from), loadState(project, run, effects.to)];
  return !isSameState({ ...from, staged: to.staged }, to);
}

export function subjectOf({ root }: Project, commit: string): Promise<string> {
  return line(userGit(root)(['log', '-1', '--no-show-signature', '--format=%s', commit, '--']));
}

/** Commits the change alone, applying it first if need be, and gives the commit's id. */
export async function commitChange(project: Project, whole: TaskChange, message: string, options: CommitOptions = {}) {
  assertRepository(project);
  const { signal, onApplied } = options;
  const change = movesHistory(project, whole) ? editsOf(whole) : { ...whole, effects: undefined };
  if (movesHistory(project, whole)) {
    // The task's own commits come first, and what they leave of its edits gets a commit on top.
    if (!isApplied(project, whole)) onApplied?.(await applyChange(project, whole, options));
    const { commit } = await readHead(project);
    const hasRest = !(await onTopOfHead(project, change, commit)).isEmpty;
    if (commit && !hasRest) return commit;
  }

  async function applyAndCommit() {
    const plan = await planCommit(project, change);
    if (!plan.isInFiles) {
      const applied = await applyChange(project, change, options);
      onApplied?.(applied);
    }
    try {
      const { commit, subject } = await createCommit(project, plan, message, signal);
      const land = async () => {
        signal?.throwIfAborted();
        await assertStillInFiles(project, change, plan.head, commit);
        await advanceHead(project, plan.head, commit, subject);
      };
      await withWriteLock(project, land, signal);
      return { commit, author: plan.author };
    } catch (error) {
      throw error instanceof TakenOutError ? error : notCommitted(error, change, signal);
    }
  }

  const { commit, author } = await withCommitLock(project, applyAndCommit, signal).catch(stoppedEarly(signal));
  // The commit is made. As in git, nothing that happens to the post-commit hook changes that.
  const postCommit = async () => (await hookRunner(project.root, { env: author, signal }))('post-commit');
  await protectFromGc(project, commit).catch(() => {});
  await postCommit().catch(() => {});
  return commit;
}
