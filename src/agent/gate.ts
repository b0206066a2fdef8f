import { listSome } from '../core/text.ts';
import { decide } from '../policy/decide.ts';
import { type Comparison, reportOf } from '../verify/compare.ts';
import { describeChecks } from '../verify/describe.ts';
import { type Evidence, runFinalChecks, weigh } from '../verify/evidence.ts';
import { rulesOf, settle } from './approvals.ts';
import { pointOutIgnoredSource, secure } from './checkpoint.ts';
import { mendStyle, restyle } from './mend-style.ts';
import type { Task } from './task.ts';
import { isInherited, isOwed, judge, type Terms } from './verdict.ts';

/** How often work goes back for what the task owes, and for other failures from the start. */
const MOST_TURNBACKS = { owed: 3, inherited: 1 };

/** `fix` begins at the gate: where nothing is red, no model is needed. */
export async function survey(task: Task): Promise<void> {
  const comparisons = await (await task.ground).survey;
  const terms = termsOf(task);
  const owed = comparisons.filter((comparison) => isOwed(comparison, terms));
  if (owed.length) return restyleStaged(task, owed);
  if (terms.changed) return;
  task.record({ type: 'end', ...judge({ comparisons, testChanges: [], testFiles: [], redToGreen: [] }, terms) });
}

/** A commit's slips of style are for its formatters. Where that mends everything, no model is asked. */
async function restyleStaged(task: Task, owed: Comparison[]): Promise<void> {
  const { staged } = task.run.options;
  const checkpoint = staged && (await restyle(task, owed, staged.files));
  if (!checkpoint) return;
  const { workspace, baseline, checks } = await task.ground;
  const comparisons = await runFinalChecks({ workspace, baseline, checks, areDetected: false, final: checkpoint }, []);
  if (comparisons.some((comparison) => isOwed(comparison, termsOf(task)))) {
    const checks = describeChecks(comparisons.map(reportOf));
    task.outbox.push(() => task.tell('checks', { checkpoint: checkpoint.checkpoint, checks }));
  } else {
    task.record({
      type: 'finish',
      summary: `Formatted ${listSome(checkpoint.touched)}.`,
      evidence: [],
      implied: false,
    });
  }
}

/** The model says that it is done. Belay's own run of the checks, on the exact final tree, decides. */
export async function gate(task: Task): Promise<void> {
  const { workspace, baseline, checks, survey, stepChecks } = await task.ground;
  if (task.run.inbox.length) return void task.record({ type: 'turnback', cause: 'user' });
  await secure(task);
  if (task.run.options.person && !task.state.worked && task.state.kind !== 'fix') {
    return void task.record({ type: 'end', outcome: 'answered', reason: 'Nothing was changed.' });
  }

  stepChecks.yieldTo(task.head);
  await survey;
  // Style first, so that the tests run once, on the tree that is really final.
  await mendStyle(
    task,
    await Promise.all(checks.flatMap((check) => (check.fix ? baseline.compare(task.head, check) : []))),
  );
  const subject = { workspace, baseline, checks, areDetected: !task.run.options.settings.checks, final: task.head };
  const comparisons = await runFinalChecks(subject, task.state.plan?.accept ?? []);
  task.record({ type: 'checks', stage: 'gate', checkpoint: task.head.checkpoint, checks: comparisons.map(reportOf) });
  if (await turnBack(task, comparisons)) return;

  const evidence = await weigh(subject, comparisons);
  if (evidence.testChanges.length && !(await approveTestChanges(task, evidence))) return;
  task.record({ type: 'end', ...judge(evidence, termsOf(task)), testChanges: evidence.testChanges });
}

function termsOf(task: Task): Terms {
  const { requireProof, person, staged, failedElsewhere } = task.run.options;
  const { allow, deny } = rulesOf(task);
  // A model that only fell silent may have said "I could not".
  const isDoubtful = task.state.claim?.implied && !person;
  return {
    isFix: task.state.kind === 'fix',
    changed: task.head.files.length > 0,
    knownFailures: allow.includes('known-failures') && !deny.includes('known-failures'),
    isExcused: staged?.isExcused,
    failedElsewhere,
    proofRequired: requireProof
      ? '--require-proof asks for that'
      : isDoubtful
        ? 'the model never said that it was done'
        : undefined,
  };
}

async function turnBack(task: Task, comparisons: Comparison[]): Promise<boolean> {
  const terms = termsOf(task);
  // The model can do nothing about what the sandbox has withheld from the start.
  const mendable = comparisons.filter(({ run, broken, newFailing }) => !run.hint || broken.length || newFailing.length);
  const owed = mendable.filter((comparison) => isOwed(comparison, terms));
  const inherited = mendable.filter((comparison) => isInherited(comparison, terms));
  const [cause, red] = owed.length ? (['owed', owed] as const) : (['inherited', inherited] as const);
  if (!red.length || task.state.turnbacks[cause] >= MOST_TURNBACKS[cause]) return false;

  await pointOutIgnoredSource(task);
  task.record({ type: 'turnback', cause });
  task.tell(`turnback-${cause}`, { checks: describeChecks(red.map(reportOf)) });
  return true;
}

/** A changed expectation may well be right, but that is for the user to say. */
async function approveTestChanges(task: Task, { testChanges, testFiles }: Evidence): Promise<boolean> {
  const { workspace, baseline } = await task.ground;
  const decision = await decide({ kind: 'test-changes', tests: testChanges }, rulesOf(task));
  const patch = await workspace.history.patch(baseline.base.commit, task.head.commit, { paths: testFiles });
  const approval = await settle(task, decision, task.run.recorder.redactor.redact(patch.toString()));
  if (approval.granted) return true;

  const tests = listSome(testChanges);
  if (approval.message) {
    task.record({ type: 'turnback', cause: 'user' });
    task.tell('turnback-tests', { tests, message: approval.message });
  } else {
    const reason = `Tests from the start no longer run, or no longer pass as they were written: ${tests}. If that is intended, it needs the \`test-changes\` grant.`;
    task.record({ type: 'end', outcome: 'blocked', reason, testChanges });
  }
  return false;
}
