// The model's copy follows the user's checkout in mid-task: after a command has run there, and when the user speaks.
import { labelOf } from '../checks/choose.ts';
import type { Checkpoint } from '../checks/step-checks.ts';
import { isRecord } from '../core/json.ts';
import { prompt } from '../core/prompts.ts';
import { listSome } from '../core/text.ts';
import { listChanges } from '../workspace/git/changes.ts';
import { describePlace } from '../workspace/git/head.ts';
import type { Workspace } from '../workspace/types.ts';
import type { Carried, Footing } from './footing.ts';
import type { LoopHooks } from './hooks.ts';
import type { Parts } from './parts.ts';
import type { Run } from './run.ts';
import { pendingTask, refOf } from './state/state.ts';
import type { Task } from './task.ts';
import type { TaskWorkspace } from './task-workspace.ts';

export async function presentFooting(parts: Parts<'run' | 'profile'>, workspace: Workspace): Promise<Footing> {
  const base = await workspace.snapshot();
  const { Footing } = await import('./footing.ts');
  return new Footing(parts, workspace.history, base, await workspace.state());
}

export async function recordStart(
  task: Task,
  workspace: Workspace,
  footing: Footing,
  { carried, checks }: { carried?: Carried; checks: string[] },
): Promise<void> {
  const { base, tracker } = footing;
  const { tree } = carried ?? base;
  const [{ commit }, change] = await Promise.all([
    workspace.keep(refOf(task.state), tree, base.commit),
    footing.describe(tree, carried?.position),
  ]);
  const staged = task.state.terms.commit && true;
  task.record({ type: 'start', base: base.commit, state: tracker?.from, commit, tree, ...change, checks, staged });
}

export function reportClashes(task: Task, { effects }: Checkpoint, { clashes }: Carried): void {
  if (!effects || !clashes.length) return;
  const why = listSome(clashes);
  task.notify(`What was done to git could not be kept, since ${why}. The edits are kept, and the model is told.`);
  task.outbox.push(() => task.tell('effects-dropped', { why, summary: effects.summary.join('\n') }));
}

/** Puts the task's work on top of `present`, and gives the files that the user's side has changed. */
async function follow(
  { run, task }: Parts<'run' | 'task'>,
  opened: TaskWorkspace,
  present: Footing,
): Promise<string[]> {
  const { workspace } = await run.open();
  const [{ start, head }, old] = [task, opened.footing.base.commit];
  const [carried, work] = await Promise.all([
    present.carry(old, start),
    present.carry(old, head, { marksConflicts: true }),
  ]);
  // The task's ref is about to name another chain.
  await workspace.keep(`earlier/${head.commit}`, head.tree, head.commit);
  await recordStart(task, workspace, present, { carried, checks: opened.checks.list.map(labelOf) });
  await opened.restart(present, work);

  const { files } = listChanges(await workspace.history.changes(old, present.base.commit));
  const changed = files.length
    ? ` These files changed: ${listSome(files, 20)}. Read them again before relying on them.`
    : '';
  task.tell('followed', { changed, place: placeOf(run) });
  if (work.conflicts.length)
    task.tell('followed-conflicts', { files: listSome(work.conflicts, 20), commit: head.commit });
  reportClashes(task, head, work);
  return files;
}

/** Starts the task anew from what the user has now, who has just been given all of its work. */
export async function startAfresh(parts: Parts<'run' | 'task' | 'profile' | 'workspace'>): Promise<void> {
  const [opened, { workspace }] = await Promise.all([parts.workspace, parts.run.open()]);
  const present = await presentFooting(parts, workspace);
  await recordStart(parts.task, workspace, present, { checks: opened.checks.list.map(labelOf) });
  await opened.restart(present, { ...present.base, conflicts: [], clashes: [] });
}

/** A resumed task keeps its footing, unless its work could no longer be applied. */
export async function followIfInTheWay(parts: Parts<'run' | 'task'>, opened: TaskWorkspace, present: Footing) {
  const { task } = parts;
  if (!opened.footing.tracker || present.isSame(opened.footing)) return;
  const { conflicts, clashes } = await present.carry(opened.footing.base.commit, task.head);
  if (!conflicts.length && !clashes.length) return;
  await follow(parts, opened, present);
  task.reconsider();
}

function placeOf({ environment: { project } }: Run): string {
  return project.isGit ? ` ${prompt('git-place', { place: describePlace(project) })}` : '';
}

function asksForHost({ name, input }: { name: string; input: unknown }): boolean {
  return name === 'shell' && isRecord(input) && Array.isArray(input.needs) && input.needs.includes('host');
}

export function followCheckout(parts: Parts<'run' | 'task' | 'profile' | 'workspace'>): LoopHooks {
  const { run, task } = parts;
  // Something else stands in for the checkout, as for a member of a team.
  if (run.options.startFrom) return {};

  async function catchUp(): Promise<string[]> {
    const opened = await parts.workspace;
    await opened.checkpoint();
    const { workspace } = await run.open();
    const tree = await opened.tree();
    const present = await presentFooting(parts, workspace);
    const isCurrent = present.isSame(opened.footing) && tree === (await workspace.modelTree());
    return isCurrent ? [] : follow(parts, opened, present);
  }

  /** Said as a run begins, and again when a later task finds the user elsewhere. */
  function tellPlace(): void {
    const { project } = run.environment;
    // Unapplied work may have taken the model's git elsewhere.
    if (!project.isGit || pendingTask(task.recorder.state)?.checkpoints.at(-1)?.effects) return;
    const place = describePlace(project);
    if (run.toldPlace === place) return;
    task.tell(run.toldPlace ? 'git-place' : 'git-shared', { place });
    run.toldPlace = place;
  }

  return {
    async beforeRequest() {
      if (!task.state.steps) tellPlace();
      else if (run.inbox.unheard.length) await catchUp();
    },
    async afterTool(call) {
      const files = asksForHost(call) ? await catchUp() : [];
      const why = 'changed in your checkout by a command, which undo does not take back';
      const items = files.map((path) => ({ path, why, inCheckout: true }));
      if (items.length) task.record({ type: 'left-behind', items });
    },
  };
}
