// How a task begins: what the user has now, any unapplied work on top, and the checks.
import { chooseChecks, labelOf } from '../checks/choose.ts';
import { filesOf } from '../checks/project-files.ts';
import { pathMatcher } from '../core/globs.ts';
import { prompt } from '../core/prompts.ts';
import { listSome } from '../core/text.ts';
import { listChanges } from '../workspace/git/changes.ts';
import { loadState } from '../workspace/state/state.ts';
import type { Snapshot, Workspace } from '../workspace/types.ts';
import { followIfInTheWay, presentFooting, recordStart, reportClashes } from './follow.ts';
import { Footing } from './footing.ts';
import type { Parts } from './parts.ts';
import { lastCheckpoint, pendingTask, refOf } from './state/state.ts';
import type { Task } from './task.ts';
import { TaskChecks } from './task-checks.ts';
import { TaskWorkspace } from './task-workspace.ts';

/** Takes in what the user has now, and finds the checks. */
export async function prepareWorkspace(parts: Parts<'run' | 'task' | 'profile' | 'approvals'>): Promise<TaskWorkspace> {
  const { run, task, profile, approvals } = parts;
  const { workspace, checker } = await run.open();
  const present = await presentFooting(parts, workspace);
  // The tree is made while the checks are found. A failure surfaces below, where it is awaited.
  if (!profile.startsWithChecks) workspace.modelTree().catch(() => {});
  const isResumed = task.state.base !== undefined;
  const footing = isResumed ? await storedFooting(parts, workspace) : present;

  const given = profile.checks ?? run.environment.settings.checks;
  async function choose(base: Snapshot) {
    const files = await filesOf(workspace, base.commit);
    return { checker, base, files, list: await chooseChecks(given, files), areDetected: !given };
  }
  const chosen = await choose(footing.base);
  if (!isResumed) await startFrom(task, workspace, footing, chosen.list.map(labelOf));

  // `setup` and the baseline are commands too. Only `fix` was told outright to run the checks.
  if (!profile.startsWithChecks) await approvals.ensureConfinement();
  const opened = new TaskWorkspace(task, workspace, {
    footing,
    reference: { base: footing.base, start: task.start, checks: new TaskChecks(parts, chosen) },
    rules: {
      secrets: run.environment.secrets,
      isReadOnly: Boolean(profile.isReadOnly),
      protection: () => protectionOf(parts),
    },
    referenceFor: async (base, start) => ({
      base,
      start,
      checks: new TaskChecks(parts, { ...(await choose(base)), start }),
    }),
    openTree: (base) =>
      run.modelTree(base.commit, task.head.tree === base.tree ? undefined : task.head.commit, task.signal),
  });
  await opened.followOrigin();
  if (isResumed) await followIfInTheWay(parts, opened, present);
  if (!profile.startsWithChecks) await opened.tree();
  return opened;
}

/** What the user had when the task began. */
async function storedFooting(parts: Parts<'run' | 'task' | 'profile'>, { history }: Workspace): Promise<Footing> {
  const { run, task } = parts;
  const { base: commit = '', baseState } = task.state;
  const { tree } = await history.graft(commit, new Map());
  // An attempt has the lead's events, and only the lead follows git.
  const state = baseState && !run.parent ? loadState(run.environment.project, run.id, baseState) : undefined;
  return new Footing(parts, history, { commit, tree }, state);
}

export function protectionOf({ run, task, profile }: Parts<'run' | 'task' | 'profile'>): (path: string) => boolean {
  const lists = [run.environment.settings.protect, task.recorder.state.flags?.protect, task.state.plan?.protect];
  const isListed = pathMatcher(lists.flatMap((globs) => globs ?? []));
  const isAlso = profile.protection?.();
  const challenged = new Set(task.state.team.challenges.flatMap(({ files }) => files));
  return (path) => isListed(path) || challenged.has(path) || Boolean(isAlso?.(path));
}

/** The task starts from the user's tree, with any work that they have not applied yet. */
async function startFrom(task: Task, workspace: Workspace, footing: Footing, checks: string[]): Promise<void> {
  const { state } = task.recorder;
  const pending = pendingTask(state);
  const unapplied = pending && lastCheckpoint(pending);
  // These words are what a conflict offers. Any other task finds the user's files as they have them.
  const marksConflicts = task.state.text === prompt('merge-wanted');
  const carried =
    pending?.base && unapplied ? await footing.carry(pending.base, unapplied, { marksConflicts }) : undefined;
  await recordStart(task, workspace, footing, { carried, checks });

  const previous = state.tasks
    .slice(0, -1)
    .findLast(({ isRewound }) => !isRewound)
    ?.checkpoints.at(-1);
  const { files: edited } = listChanges(
    previous ? await workspace.history.changes(previous.commit, task.start.commit) : [],
  );
  if (edited.length) task.outbox.push(() => task.tell('changed-meanwhile', { files: listSome(edited, 20) }));
  if (!pending || !unapplied || !carried) return;
  const files = listSome(carried.conflicts);
  if (files && marksConflicts) {
    task.outbox.push(() => task.tell('followed-conflicts', { files, commit: unapplied.commit }));
  } else if (files) {
    const where = `refs/belay/${state.run}/${refOf(pending)}`;
    task.notify(`Your edits to ${files} clash with unapplied work. Yours stand; the other is in ${where}.`);
    const from = unapplied.effects?.origin ?? pending.base ?? '';
    task.outbox.push(() => task.tell('work-dropped', { files, from, to: unapplied.commit }));
  }
  reportClashes(task, unapplied, carried);
}
