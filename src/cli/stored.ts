import { foldEvents, type RunState, type TaskState } from '../agent/state.ts';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import { readJournal } from '../store/journal.ts';
import { findRun, listRuns } from '../store/runs.ts';
import type { Project } from '../workspace/types.ts';

export interface StoredRun extends RunState {
  events: RunEvent[];
}

export function loadRun({ root }: Project, id: string): StoredRun {
  const events = readJournal(root, id);
  return { ...foldEvents(events), run: id, events };
}

/** The run that `prefix` names or, with none, the latest that fits. `lack` says what is missing if none does. */
export function chooseRun(
  project: Project,
  prefix: string | undefined,
  fits: (run: StoredRun) => boolean,
  lack: string,
): StoredRun {
  if (prefix) return loadRun(project, findRun(project.root, prefix));
  for (const id of listRuns(project.root)) {
    const run = loadRun(project, id);
    if (fits(run)) return run;
  }
  throw new UsageError(`${lack} \`belay runs\` lists this project's runs.`);
}

/** The task that a run is known by: its latest with a change, or else its latest. */
export function mainTask({ tasks }: RunState): TaskState | undefined {
  return tasks.findLast(({ worked }) => worked) ?? tasks.at(-1);
}
