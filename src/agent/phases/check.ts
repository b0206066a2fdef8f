import { labelOf } from '../../checks/choose.ts';
import { filesNotRun, namesOf, reportOf } from '../../checks/compare.ts';
import { isProse } from '../../checks/coverage/source-files.ts';
import { describeChecks } from '../../checks/describe.ts';
import type { Checkpoint, StepResult } from '../../checks/step-checks.ts';
import { isTestFile } from '../../checks/test-files.ts';
import type { EventOf } from '../../core/events.ts';
import { listSome } from '../../core/text.ts';
import { fixBrokenStyle } from '../fix-style.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import { lastAnchor, rollBackIfStuck } from '../rollback.ts';
import { digestOfStep, watchProgress } from '../stall.ts';
import type { TaskState } from '../state/state.ts';
import type { Task } from '../task.ts';
import type { TaskWorkspace } from '../task-workspace.ts';

/** After a step: check the diff, checkpoint, run the checks, then anchor or recover. */
export async function check(
  { run, task, profile, workspace: opening }: Parts<'run' | 'task' | 'profile' | 'workspace'>,
  hooks: Pick<Required<LoopHooks>, 'tools' | 'afterStep'>,
): Promise<void> {
  const workspace = await opening;
  const readers = hooks.tools().flatMap((tool) => (tool.readOnly ? tool.name : []));
  const tools = task.recorder.history.latest.results.map(({ name }) => name);
  const knownReverts = workspace.reverts.size;
  const checkpoint = tools.some((name) => !readers.includes(name)) ? await workspace.checkpoint() : undefined;
  if (workspace.reverts.size > knownReverts) task.reconsider();
  await hooks.afterStep({ checkpoint, tools });
  // With a claim, the gate is about to run everything. But it sends work back only a few times, so after the first
  // a repair that comes with a claim is checked as any other step is.
  if (checkpoint && (!task.state.claim || task.state.turnbacks.owed)) {
    await runStepChecks(task, workspace, checkpoint);
    if (task.head.checkpoint !== checkpoint.checkpoint || hasCausedFailure(task.state)) task.reconsider();
  }
  task.record({ type: 'checked', digest: digestOfStep(task, run.toolMemory.jobs) });
  if (!task.state.claim) watchProgress(task, (profile.callable ?? profile.tools).includes('plan'));
}

function hasCausedFailure({ checks, checkedAt, checkpoints }: TaskState): boolean {
  const isOfLatest = checkedAt === checkpoints.at(-1)?.checkpoint;
  return isOfLatest && checks.some(({ broken, newFailing }) => broken.length + newFailing.length > 0);
}

export async function runStepChecks(task: Task, workspace: TaskWorkspace, checkpoint: Checkpoint): Promise<void> {
  const atSteps = workspace.checks.startFor(checkpoint.files);
  if (!atSteps) return;
  await atSteps.check(checkpoint, lastAnchor(task));
  let result = atSteps.take();
  const formatted = result && (await fixBrokenStyle(task, workspace, result.comparisons));
  if (formatted) {
    await atSteps.check(formatted, lastAnchor(task));
    result = atSteps.take();
  }
  if (result) await onResult(task, workspace, result);
  if (!result?.complete && !task.signal.aborted && task.isNews('checks-pending')) task.tell('checks-pending');
}

/** Passes on what ended in the background since the last request: the baseline, slow checks and jobs. */
export async function deliverNews({
  run,
  task,
  workspace: opening,
}: Parts<'run' | 'task' | 'workspace'>): Promise<void> {
  const workspace = await opening;
  const result = workspace.checks.atSteps?.take();
  if (result) await onResult(task, workspace, result);
  for (const say of task.outbox.splice(0)) say();
  for (const text of run.parent ? [] : run.background.news.splice(0))
    task.record({ type: 'feedback', topic: 'late-verdict', text });
  for (const text of run.toolMemory.jobs.takeNews()) task.record({ type: 'feedback', topic: 'job', text });
}

async function onResult(task: Task, workspace: TaskWorkspace, result: StepResult): Promise<void> {
  const { checkpoint, comparisons, complete, deferred } = result;
  const reports = comparisons.map(reportOf);
  const vanished = namesOf(comparisons.flatMap((comparison) => comparison.vanished));
  const isBroken = comparisons.some(({ broken }) => broken.length);
  if (reports.length) {
    task.record({ type: 'checks', stage: 'step', checkpoint, checks: reports });
    // A failure that the model caused is spelled out each time: it is what the next step is about.
    task.tell('checks', { checkpoint, checks: describeChecks(reports, isBroken ? undefined : task.told) });
  }
  if (vanished.length && task.isNews(vanished.join())) task.tell('tests-vanished', { tests: listSome(vanished) });
  if (deferred.length && task.isNews('checks-deferred'))
    task.tell('checks-deferred', { checks: listSome(deferred.map(labelOf)) });
  const notRun =
    complete && !deferred.length ? filesNotRun(comparisons).filter((file) => task.isNews(`not run ${file}`)) : [];
  if (notRun.length) task.tell('not-run', { files: listSome(notRun) });
  if (isBroken) await rollBackIfStuck(task, workspace);
  else if (complete && reports.length) task.record({ type: 'anchor', checkpoint });
}

/** What the model had better hear now than at the gate. */
export function earlyWarnings({ task, workspace: opening }: Parts<'task' | 'workspace'>): LoopHooks {
  return {
    async afterStep({ checkpoint, tools }) {
      if (task.state.claim) return;
      const workspace = await opening;
      if (checkpoint || tools.includes('write')) await workspace.pointOutIgnoredSource();
      if (checkpoint) await pointOutTestEdits(task, workspace, checkpoint.touched);
    },
  };
}

export async function pointOutTestEdits(task: Task, workspace: TaskWorkspace, touched: string[]): Promise<void> {
  if (task.told.has('tests-edited') || !touched.some(isTestFile)) return;
  const changes = await workspace.history.changes(workspace.base.commit, task.head.commit);
  const isEdited = changes.some(({ path, status }) => status !== 'added' && touched.includes(path) && isTestFile(path));
  if (isEdited && workspace.checks.list.length && task.isNews('tests-edited')) task.tell('tests-edited');
}

const NO_SIGN_OF_CODE = ['search', 'fetch', 'skill', 'recall', 'remember', 'ask', 'finish'];

/**
 * Starts the checks at the first sign that code will change, so that the baseline runs while the model works. In a
 * conversation any task may turn out to be a question, so there only a plan or a change is such a sign.
 */
export function startChecksInTime({ task, profile, workspace }: Parts<'task' | 'profile' | 'workspace'>): LoopHooks {
  return {
    async afterStep({ checkpoint, tools }) {
      const { checks } = await workspace;
      if (checkpoint) return void checks.startFor(checkpoint.files);
      const isAboutCode = ({ name, title }: EventOf<'tool'>) => !NO_SIGN_OF_CODE.includes(name) && !isProse(title);
      if (profile.mayAnswer ? tools.includes('plan') : task.recorder.history.latest.results.some(isAboutCode))
        checks.start();
    },
  };
}
