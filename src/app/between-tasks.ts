// What the user does in a conversation with no model involved.

import { aborted } from 'node:util';
import { includeOutput } from '../agent/context/include.ts';
import { closeOpenCalls } from '../agent/phases/conclude.ts';
import type { Run } from '../agent/run.ts';
import { receiptOf } from '../agent/state/receipt.ts';
import { lastCheckpoint, pendingTask, refOf, type TaskState } from '../agent/state/state.ts';
import { chooseChecks } from '../checks/choose.ts';
import { reportOf } from '../checks/compare.ts';
import { filesOf } from '../checks/project-files.ts';
import { UsageError } from '../core/errors.ts';
import type { CheckReport } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { listSome } from '../core/text.ts';
import type { CommandResult } from '../sandbox/types.ts';
import { cancelMembers } from '../team/roster.ts';
import { changeOf } from './deliver.ts';

export async function checkNow(run: Run, signal: AbortSignal): Promise<CheckReport[]> {
  const { workspace, checker } = await run.open();
  await Promise.race([run.background.settled, aborted(signal, run)]);
  signal.throwIfAborted();
  const base = await workspace.snapshot();
  const task = pendingTask(run.recorder.state);
  const change = task && changeOf(run.id, task);
  const tree = change ? await workspace.history.rebase(change.base, change.commit, base.commit) : base;
  const checks = await chooseChecks(run.environment.settings.checks, await filesOf(workspace, base.commit));
  const { Baseline } = await import('../checks/baseline.ts');
  return (await Baseline.anew(checker, base, signal).resultsOn(tree, checks)).map(reportOf);
}

/** The model hears of it, and its output, with the next task. */
export async function runUsersCommand(run: Run, command: string, signal: AbortSignal): Promise<CommandResult> {
  const { runOnHost } = await import('../sandbox/host.ts');
  const { project, modelSecrets } = run.environment;
  const output = run.recorder.redactor.stream((text) => run.recorder.show({ type: 'output', text }));
  const options = { cwd: project.subfolder, signal, onOutput: output.write, withheld: modelSecrets.variables };
  const result = await runOnHost(command, project.root, options).finally(output.end);
  // The command may have made a secret file, and printed it.
  run.environment.secrets.scan();
  includeOutput(run, command, result);
  return result;
}

/** Only the journal moves: the next task starts its tree from there. */
export async function rewind(run: Run, to: number): Promise<void> {
  const task = run.recorder.state.tasks.findLast(({ worked }) => worked);
  const [target, head] = [task?.checkpoints[to], task && lastCheckpoint(task)];
  if (!task || task.fate || !target || !head) throw new UsageError(`The unapplied work has no checkpoint ${to}.`);

  run.background.stop(task.number);
  const { workspace } = await run.open();
  const kept = await workspace.keep(refOf(task), target.tree, head.commit);
  const touched = (await workspace.history.changes(head.commit, kept.commit)).map(({ path }) => path);
  run.recorder.record({
    type: 'checkpoint',
    task: task.number,
    ...target,
    ...kept,
    checkpoint: task.checkpoints.length,
    touched,
  });
  run.recorder.record({ type: 'rollback', to, abandoned: head.checkpoint, files: touched, lesson: '', by: 'user' });
}

/** The model forgets a task and all that came after it. Their unapplied work is dropped, and applied work stays. */
export function rewindConversation(run: Run, to: number): void {
  const { recorder } = run;
  if (!recorder.history.markedTasks.includes(to))
    throw new UsageError(`The conversation cannot go back to task ${to}.`);
  run.background.stop(to);
  run.background.news.length = 0;
  closeOpenCalls(recorder);
  cancelMembers(run);
  recorder.record({ type: 'rewound', to });
  run.toolMemory.seen.clear();
  run.toolMemory.told.clear();
  run.toldPlace = undefined;
  const applied = recorder.state.tasks.slice(to - 1).filter(({ fate }) => fate === 'applied');
  const files = [...new Set(applied.flatMap((task) => receiptOf(run.id, task).files))];
  if (!files.length) return;
  const text = prompt('rewound-applied', { files: listSome(files, 20) });
  recorder.record({ type: 'feedback', topic: 'rewound-applied', text });
}

/** Of the changes that are undone, the one that was undone last. */
export function lastUndone({ recorder }: Run): TaskState {
  let last: TaskState | undefined;
  for (const event of recorder.journal.events()) {
    const task = event.type === 'undone' ? recorder.state.tasks[event.task - 1] : undefined;
    if (task?.fate === 'undone') last = task;
  }
  if (!last) throw new UsageError('Nothing has been undone in this conversation.');
  return last;
}
