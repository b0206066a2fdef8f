import type { Session } from '../agent/session.ts';
import type { RunState } from '../agent/state.ts';
import { UsageError } from '../core/errors.ts';
import { exitCodes } from '../core/outcome.ts';
import { isLive, listRuns } from '../store/runs.ts';
import { type Flags, isAttended, resumedFlags } from './flags.ts';
import { projectOf } from './project.ts';
import { chooseRun } from './stored.ts';
import { unattended } from './unattended.ts';
import { wire } from './wire.ts';

function isUnfinished({ tasks }: RunState): boolean {
  const task = tasks.at(-1);
  const outcome = task?.receipt?.outcome;
  return task !== undefined && !task.fate && outcome !== 'verified' && outcome !== 'answered';
}

/** Whether the latest task can go on with nothing more said. */
function wasCutShort({ tasks }: RunState): boolean {
  return ['interrupted', 'error', 'budget'].includes(tasks.at(-1)?.receipt?.outcome ?? 'interrupted');
}

export async function resume(args: string[], given: Flags): Promise<number> {
  const isChat = isAttended(given);
  const project = await projectOf(given);
  // `belay resume "a message"` names no run.
  const [first = ''] = args;
  const namesRun =
    /^\w{1,6}$/.test(first) && (args.length === 1 || listRuns(project.root).some((id) => id.startsWith(first)));
  const message = args.slice(namesRun ? 1 : 0).join(' ');
  const fits = (run: RunState) =>
    !isLive(project.root, run.run) && (message || isChat ? run.tasks.length > 0 : isUnfinished(run));
  const stored = chooseRun(project, namesRun ? first : undefined, fits, 'There is no unfinished run to resume.');
  const flags = resumedFlags(stored.flags ?? {}, given);
  const options = await wire(flags, { needsModel: !isChat });
  if (isChat) {
    const opening = {
      run: stored.run,
      text: message,
      isUnfinished: isUnfinished(stored) && (Boolean(message) || wasCutShort(stored)),
    };
    return (await import('./chat.ts')).hold(options, flags, { kind: 'resume', ...opening });
  }
  if (!isUnfinished(stored) && !message) {
    throw new UsageError(`Run ${stored.run} is finished. Give it a new task: belay resume ${stored.run} "<task>"`);
  }

  const goOn = (session: Session) => (isUnfinished(stored) ? session.resume(message) : session.runTask(message));
  const { outcome } = await unattended({ ...options, resume: stored.run }, flags, goOn);
  return exitCodes[outcome];
}
