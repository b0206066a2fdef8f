import { UsageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import type { Applied, Change } from '../workspace/types.ts';
import type { Run } from './run.ts';
import { headOf, type TaskState } from './state.ts';

export function changeOf(run: string, task: TaskState): Change {
  const head = headOf(task);
  if (!task.base || !head?.files.length) throw new UsageError(`Run ${run} changed nothing.`);
  return { run, task: task.number, base: task.base, commit: head.commit, staged: task.staged };
}

/** The first sentence of the model's summary as the subject, and the whole of it as the body if there is more. */
export function commitMessageOf(task: TaskState): string {
  const summary = (task.receipt?.summary || task.claim?.summary || task.text).trim();
  const subject = oneLine(summary.split(/\n|(?<=\.) /)[0] ?? '', 72).replace(/\.$/, '');
  return summary.replace(/\.$/, '') === subject ? subject : `${subject}\n\n${summary}`;
}

export async function applyTask(run: Run, task: TaskState): Promise<Applied> {
  const { applyChange } = await import('../workspace/apply.ts');
  const applied = await applyChange(run.options.project, changeOf(run.id, task));
  const { files: _, ...notes } = applied;
  run.recorder.record({ type: 'applied', task: task.number, ...notes });
  return applied;
}

/** Commits a task's change alone, applying it first if need be. Gives the commit's id. */
export async function commitTask(run: Run, task: TaskState, message: string): Promise<string> {
  const { assertCommittable, commitChange } = await import('../workspace/publish.ts');
  const change = changeOf(run.id, task);
  await assertCommittable(run.options.project, change);
  if (task.fate !== 'applied') await applyTask(run, task);
  return commitChange(run.options.project, change, message);
}

export async function branchTask(run: Run, task: TaskState, name: string): Promise<void> {
  const { branchChange } = await import('../workspace/publish.ts');
  await branchChange(run.options.project, changeOf(run.id, task), name, commitMessageOf(task));
}
