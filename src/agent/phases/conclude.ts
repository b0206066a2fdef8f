// How a task ends, and how one that was cut short is taken up again.

import { ConflictError, explained } from '../../core/errors.ts';
import type { EventOf, Receipt } from '../../core/events.ts';
import { prompt } from '../../core/prompts.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import type { Recorder } from '../recorder.ts';
import { byFolder, receiptOf } from '../state/receipt.ts';
import { Stop, type Task } from '../task.ts';

export function endingFor(task: Task, error: unknown): EventOf<'end'> {
  // Whatever an abort made some call throw, its reason is the cause.
  const cause = task.signal.aborted ? task.signal.reason : error;
  task.stop(cause);
  return { type: 'end', outcome: cause instanceof Stop ? cause.outcome : 'error', reason: explained(cause) };
}

/** However a task ended: leaves nothing half done, keeps its work, and writes the receipt. */
export async function conclude(
  { run, task, workspace: opening }: Parts<'run' | 'task' | 'workspace'>,
  hooks: Pick<Required<LoopHooks>, 'afterTask'>,
): Promise<Receipt> {
  closeOpenCalls(task.recorder);
  const workspace = await opening.catch(() => undefined);
  task.stop(new Stop('interrupted', 'The task is over.'));
  // A parent's checker is busy with others, as is one that finishes a gate in the background.
  if (!run.parent && !run.background.tasks.length) await workspace?.checks.baseline.checker.idle();

  let additions: Partial<Receipt> | undefined;
  try {
    if (workspace && !task.state.stepIsChecked) {
      await workspace.checkpoint();
      task.record({ type: 'checked' });
    }
    const items = byFolder((await workspace?.leftBehind()) ?? []);
    const { findExtras } = await import('../extras.ts');
    const extras = workspace && (await findExtras({ run, task }, workspace));
    if (items.length || extras) task.record({ type: 'left-behind', items, extras });
    task.recorder.journal.flush();
    additions = await hooks.afterTask();
  } catch (error) {
    const outcome = error instanceof ConflictError ? 'conflict' : 'error';
    if (task.state.ending?.outcome === 'verified')
      task.record({ ...task.state.ending, outcome, reason: explained(error) });
    else if (explained(error) !== task.state.ending?.reason) task.notify(explained(error));
  }
  const seconds = Math.round((Date.now() - task.startedAt) / 100) / 10;
  return task.record({ ...receiptOf(run.id, task.state), ...additions, seconds });
}

/** Lets the latest task go on from where it stopped. */
export function reopen(recorder: Recorder, attempts?: number): void {
  closeOpenCalls(recorder);
  recorder.record({ type: 'resume', attempts });
  reportUnsaved(recorder);
}

/** Every call has exactly one result. One that may have run is reported, never run again. */
export function closeOpenCalls(recorder: Recorder): void {
  for (const { id, name } of recorder.state.tasks.at(-1)?.openCalls ?? []) {
    const began = recorder.history.latest.begun.find((call) => call.id === id);
    const [output, summary] = began ? [prompt('call-interrupted'), 'interrupted'] : [prompt('call-not-run'), 'not run'];
    recorder.record({ type: 'tool', id, name, title: began?.title ?? '', ok: false, output, summary });
  }
}

/** After a crash the tree is back at its last checkpoint, which the model would not guess from its calls' results. */
export function reportUnsaved(recorder: Recorder): void {
  const calls = recorder.state.tasks.at(-1)?.unsaved.map(({ name, title }) => `${name} ${oneLine(title, 60)}`) ?? [];
  if (!calls.length) return;
  recorder.record({ type: 'feedback', topic: 'unsaved', text: prompt('unsaved', { calls: listSome(calls, 20) }) });
}
