import type { RunState } from '../../../agent/state/state.ts';
import { changeOf, undoTask } from '../../../app/deliver.ts';
import { chooseRun, mainTask, noteInJournal } from '../../../app/stored-runs.ts';
import { undoWarnings } from '../../../core/delivery.ts';
import { UsageError } from '../../../core/errors.ts';
import type { RunEvent } from '../../../core/events.ts';
import { lines } from '../../../report/lines.ts';
import { print, printJson } from '../../../report/print.ts';
import { describeUndone } from '../../../report/receipt.ts';
import type { Flags } from '../flags.ts';
import { type Writing, writing } from '../project.ts';
import { commandFor } from '../receipt.ts';

function lastApplied({ tasks }: RunState) {
  return tasks.findLast(({ fate }) => fate === 'applied');
}

async function takeOut(prefix: string | undefined, flags: Flags, { project, signal, recovery }: Writing) {
  // An interrupted write is the latest, so with no id it is the one that is meant.
  const named = prefix ?? recovery?.run;
  const stored = chooseRun(project, named, (each) => Boolean(lastApplied(each)), 'Nothing here has been applied.');
  const { run } = stored;
  const record = (event: RunEvent) => {
    noteInJournal(project, run, event);
    if (flags.json) printJson(event);
  };
  // An earlier task of the run must not be taken out in place of an apply that never completed.
  if (recovery?.run === run && recovery.action === 'apply' && recovery.result !== 'completed') {
    if (recovery.result === 'reversed') return;
    throw new UsageError(`Run ${run} is not applied in full, so it cannot be undone. Apply it first.`);
  }
  const isRecovered = recovery?.run === run && recovery.action === 'undo' && recovery.result === 'completed';
  const task = isRecovered ? stored.tasks[recovery.task - 1] : lastApplied(stored);
  if (!task) throw new UsageError(`Run ${run} is not applied, so there is nothing to undo.`);

  const { files, install } = await undoTask({ project, run, record, recovery }, task, { signal });
  if (flags.json) return;
  const what = stored.tasks.length > 1 ? `task ${task.number} of run ${run}` : `run ${run}`;
  const undone = describeUndone([...files, ...(install?.removed ?? [])], changeOf(run, task));
  if (!isRecovered) print(lines('plain', `Undid ${what}: ${undone || 'your files were already as before'}`));
  print(undoWarnings(install).flatMap((text) => lines('warn', `! ${text}`)));
  if (task === mainTask(stored)) print(lines('dim', `${commandFor(flags)} apply ${run}  # put it back`));
}

export function undo([prefix]: string[], flags: Flags): Promise<number> {
  return writing(flags, (context) => takeOut(prefix, flags, context));
}
