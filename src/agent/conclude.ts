import { prompt } from '../core/assets.ts';
import { ConflictError, messageOf } from '../core/errors.ts';
import type { EventOf, Receipt } from '../core/events.ts';
import { oneLine } from '../core/text.ts';
import { secure } from './checkpoint.ts';
import { applyTask, branchTask } from './deliver.ts';
import type { Run } from './run.ts';
import { headOf, type TaskState } from './state.ts';
import { Stop, type Task } from './task.ts';

export function endingFor(task: Task, error: unknown): EventOf<'end'> {
  // Whatever an abort made some call throw, its reason is the cause.
  const cause = task.signal.aborted ? task.signal.reason : error;
  task.stop(cause);
  return { type: 'end', outcome: cause instanceof Stop ? cause.outcome : 'error', reason: messageOf(cause) };
}

/** However a task ended: leaves nothing half done, keeps its work, delivers it if asked, and writes the receipt. */
export async function conclude(task: Task): Promise<Receipt> {
  closeOpenCalls(task.run);
  const ground = await task.ground.catch(() => undefined);
  task.stop(new Stop('interrupted', 'The task is over.'));
  await ground?.baseline.checker.idle();

  let branch: string | undefined;
  try {
    if (ground && !task.state.stepIsChecked) {
      await secure(task);
      task.record({ type: 'checked' });
    }
    branch = await deliver(task);
  } catch (error) {
    const outcome = error instanceof ConflictError ? 'conflict' : 'error';
    if (task.state.ending?.outcome === 'verified') task.record({ ...task.state.ending, outcome, reason: messageOf(error) });
    else task.notify(messageOf(error));
  }
  return task.record({ ...receiptOf(task.run.id, task.state), branch, seconds: Math.round((Date.now() - task.startedAt) / 100) / 10 });
}

/** Every call has exactly one result. One that may have run is reported, never run again. */
export function closeOpenCalls({ recorder }: Run): void {
  const { events } = recorder.journal;
  for (const { id, name } of recorder.state.tasks.at(-1)?.openCalls ?? []) {
    const began = events.findLast((event) => event.type === 'call' && event.id === id);
    const [output, summary] = began ? [prompt('call-interrupted'), 'interrupted'] : [prompt('call-not-run'), 'not run'];
    recorder.record({ type: 'tool', id, name, title: began?.type === 'call' ? began.title : '', ok: false, output, summary });
  }
}

async function deliver({ run, state }: Task): Promise<string | undefined> {
  const { apply, branch } = run.options.deliver ?? {};
  if (!headOf(state)?.files.length) return undefined;
  if (branch) await branchTask(run, state, branch);
  if (apply && state.ending?.outcome === 'verified') await applyTask(run, state);
  return branch;
}

/** A task's receipt as its journal stands, even if Belay was killed before it wrote one. */
export function receiptOf(run: string, task: TaskState): Receipt {
  const head = headOf(task);
  const { ending, claim } = task;
  const applied = task.fate === 'applied';
  if (task.receipt && task.receipt.commit === (head?.commit ?? null)) return { ...task.receipt, applied };
  const verdict = task.receipt ? { outcome: 'unverified' as const, reason: 'The tree was rewound after its checks ran.' } : ending;
  return {
    type: 'result',
    run,
    task: task.number,
    outcome: verdict?.outcome ?? 'interrupted',
    proof: (verdict === ending && ending?.proof) || null,
    reason: verdict?.reason ?? 'Belay was stopped before the task ended.',
    summary: ending?.summary ?? claim?.summary ?? '',
    base: task.base ?? null,
    commit: head?.commit ?? null,
    files: head?.files ?? [],
    applied,
    checks: task.checkedAt === head?.checkpoint ? task.checks : [],
    testChanges: ending?.testChanges ?? [],
    requirements: requirementsOf(task),
    dropped: task.dropped,
    steps: task.steps,
    seconds: 0,
    usage: task.usage,
  };
}

/** What the model gave evidence for, then what it set out to do and gave none for. */
function requirementsOf({ claim, plan, text, kind }: TaskState): Receipt['requirements'] {
  if (!claim) return [];
  const goal = plan?.goal ?? (kind === 'fix' ? undefined : oneLine(text));
  const stated = [...(goal && !claim.evidence.length ? [goal] : []), ...(plan?.constraints ?? [])];
  const normal = (words: string) => words.toLowerCase().replace(/\W+/g, ' ').trim();
  const isCovered = (item: string) => claim.evidence.some(({ requirement }) => normal(requirement).includes(normal(item)));
  return [...claim.evidence, ...stated.flatMap((requirement) => (isCovered(requirement) ? [] : { requirement, evidence: null }))];
}
