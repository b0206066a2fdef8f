import type { Session } from '../agent/session.ts';
import type { RunState } from '../agent/state.ts';
import { UsageError } from '../core/errors.ts';
import { exitCodes } from '../core/outcome.ts';
import { isLive, listRuns } from '../store/runs.ts';
import type { Flags } from './flags.ts';
import { chooseRun } from './stored.ts';
import { unattended } from './unattended.ts';
import { wire } from './wire.ts';

function isUnfinished({ tasks }: RunState): boolean {
  const task = tasks.at(-1);
  const outcome = task?.receipt?.outcome;
  return task !== undefined && !task.fate && outcome !== 'verified' && outcome !== 'answered';
}

export async function resume(args: string[], flags: Flags): Promise<number> {
  const options = await wire(flags);
  const { project } = options;
  // `belay resume "a message"` names no run.
  const [first = ''] = args;
  const namesRun =
    /^\w{1,6}$/.test(first) && (args.length === 1 || listRuns(project.root).some((id) => id.startsWith(first)));
  const message = args.slice(namesRun ? 1 : 0).join(' ');
  const fits = (run: RunState) =>
    !isLive(project.root, run.run) && (message ? run.tasks.length > 0 : isUnfinished(run));
  const stored = chooseRun(project, namesRun ? first : undefined, fits, 'There is no unfinished run to resume.');
  if (!isUnfinished(stored) && !message) {
    throw new UsageError(`Run ${stored.run} is finished. Give it a new task: belay resume ${stored.run} "<task>"`);
  }

  const goOn = (session: Session) => (isUnfinished(stored) ? session.resume(message) : session.runTask(message));
  const { outcome } = await unattended({ ...options, resume: stored.run }, flags, goOn);
  return exitCodes[outcome];
}
