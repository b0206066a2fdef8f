// The loop's side of proof: when to ask for a verdict, and what to do with one. `proof/` decides what it is.

import { causedIn, reportOf } from '../../checks/compare.ts';
import { describeChecks } from '../../checks/describe.ts';
import { explained } from '../../core/errors.ts';
import type { EventOf, Receipt } from '../../core/events.ts';
import { NOTHING_CHANGED } from '../../core/outcome.ts';
import { prompt } from '../../core/prompts.ts';
import { listSome } from '../../core/text.ts';
import { heldGrants } from '../../policy/grants.ts';
import type { CheckResult, ProofPolicy, Verdict } from '../../proof/types.ts';
import { decide, findingsOf, isPreexisting, mustFix, withApproval } from '../../proof/verdict.ts';
import type { VerifyOptions } from '../../proof/verify.ts';
import { sandboxHint } from '../../sandbox/hint.ts';
import { fixStyle } from '../fix-style.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import { receiptOf } from '../state/receipt.ts';
import type { Task } from '../task.ts';
import type { TaskWorkspace } from '../task-workspace.ts';
import { earlierWork, withUsersAnswers } from './ask-approval.ts';

type GateParts = Parts<'run' | 'task' | 'profile' | 'approvals' | 'workspace'>;

/** How often work goes back for what it must fix, for other failures that the base has too, and for new concerns. */
const MOST_TURNBACKS = { owed: 3, inherited: 1, concerns: 3 };
const MOST_REQUESTS = 10;

/** `fix` begins here: where nothing is red, no model is needed. */
export async function precheck(parts: GateParts): Promise<void> {
  const { task } = parts;
  const workspace = await parts.workspace;
  await workspace.checks.baselineResults;
  const policy = await policyOf(parts);
  const redIn = ({ evidence }: Verdict) => evidence.results.filter((result) => mustFix(result, policy));
  const look = () => verifyHead(task, workspace, { ...policy, isProvisional: true }, () => true);

  const verdict = await look();
  if (!redIn(verdict).length) {
    if (!task.head.files.length) task.record(endOf(verdict));
    return;
  }
  // No model can mend what the sandbox withholds.
  if (verdict.outcome === 'blocked' && redIn(verdict).every(isAllWithheld)) return void task.record(endOf(verdict));
  // A commit's slips of style are for its formatters. Where that mends everything, no model is asked.
  const { formatsSince } = parts.profile;
  const formatted = formatsSince && (await fixStyle(task, workspace, redIn(verdict), formatsSince));
  if (!formatted) return;
  const after = await look();
  if (redIn(after).length) {
    const checks = describeChecks(after.evidence.results.map(reportOf));
    task.outbox.push(() => task.tell('checks', { checkpoint: formatted.checkpoint, checks }));
  } else {
    task.record({ type: 'finish', summary: `Formatted ${listSome(formatted.touched)}.`, evidence: [], implied: false });
  }
}

function isAllWithheld({ stillFailing }: CheckResult): boolean {
  return stillFailing.length === 1 || stillFailing.every(({ message = '' }) => sandboxHint(message));
}

/** The model says that it is done. Belay's own run of the checks, on the exact final tree, decides. */
export async function gate(
  parts: GateParts,
  hooks: Pick<Required<LoopHooks>, 'beforeFinish' | 'afterVerdict'>,
): Promise<void> {
  const { run, task, profile } = parts;
  const workspace = await parts.workspace;
  if (run.inbox.unheard.length) return void task.record({ type: 'turnback', cause: 'user' });
  await workspace.checkpoint();
  if (profile.mayAnswer && !task.state.worked)
    return void task.record({ type: 'end', outcome: 'answered', reason: NOTHING_CHANGED });

  workspace.checks.atSteps?.yieldTo(task.head);
  await hooks.beforeFinish();
  if (!task.state.claim) return;
  const policy = await policyOf(parts);
  const verifying = verifyHead(
    task,
    workspace,
    policy,
    (results) => !task.isHurried && turnBack(task, results, policy),
  );
  const found = await task.unlessHurried(verifying);
  if (task.isHurried && task.state.claim) return finishInBackground(parts, hooks, verifying, policy);
  if (!found || !task.state.claim) return workspace.pointOutIgnoredSource();
  if (askToSettle(task, found)) return;

  // The user is asked last, once nothing else can send the work back.
  const { evidence } = found;
  const ifApproved = hooks.afterVerdict(decide(evidence, withApproval(policy, evidence)));
  const answered = ifApproved && (await withUsersAnswers(parts, found, policy, ifApproved));
  if (!answered) return;
  const verdict = hooks.afterVerdict(decide(evidence, answered)) ?? found;
  const end = { ...endOf(verdict, ifApproved), accepted: answered.accepted };
  const isIdle = task.head.tree === task.start.tree && task.head.effects?.to === task.start.effects?.to;
  const isEarlierWork = evidence.isChanged && isIdle && !task.state.team.wantsReview;
  task.record(
    isEarlierWork ? { ...end, reason: `This task changed nothing. Of the earlier work: ${end.reason}` } : end,
  );
}

/** Ends the task unproved, and lets its checks go on. Their verdict is final: nothing goes back to the model for repair. */
function finishInBackground(
  { run, task }: GateParts,
  hooks: Pick<Required<LoopHooks>, 'afterVerdict'>,
  verifying: Promise<Verdict>,
  policy: ProofPolicy,
): void {
  const { accepted } = policy;
  const concluded = new Promise<Receipt>((resolve) => {
    const unsubscribe = task.recorder.subscribe((event) => {
      if (event.type !== 'result' || event.task !== task.state.number) return;
      unsubscribe();
      resolve(event);
    });
  });

  function record(verdict: Verdict, { seconds }: Receipt): void {
    const { evidence } = verdict;
    const [final, ifApproved] = [verdict, decide(evidence, withApproval(policy, evidence))].map(hooks.afterVerdict);
    if (!final) return;
    const end = endOf(final, ifApproved);
    const checks = evidence.results.map(reportOf);
    task.record({ ...end, accepted, type: 'judged', task: task.state.number, checks });
    task.record({ ...receiptOf(run.id, task.state), seconds });
    if (verdict.outcome === 'verified') return;
    const red = describeChecks(checks.filter(({ passed }) => !passed));
    run.background.news.push(prompt('late-verdict', { outcome: end.outcome, reason: end.reason, checks: red }));
  }

  const judged = Promise.all([verifying, concluded]).then(
    ([verdict, receipt]) =>
      () =>
        record(verdict, receipt),
    (error) => () => task.notify(`The checks of task ${task.state.number} could not finish. ${explained(error)}`),
  );
  run.background.adopt(task, judged);
  task.record({ type: 'end', outcome: 'unverified', reason: 'Its checks have not finished.', accepted });
}

async function policyOf({ run, task, profile, approvals, workspace }: GateParts): Promise<ProofPolicy> {
  const { list, areDetected } = (await workspace).checks;
  const { hasEffects, needsChecks } = await (await workspace).candidate();
  const { plan, claim, text, checkpoints, ownFailures, droppedCommands, team } = task.state;
  const challenged = new Set(team.challenges.flatMap(({ failures }) => failures.map(({ name }) => name)));
  const tests = Object.entries(ownFailures)
    .filter(([name]) => !challenged.has(name))
    .map(([name, at]) => ({
      name,
      commit: (checkpoints[at] ?? task.head).commit,
    }));
  const inherited = await profile.inheritedChecks?.();
  // A model that only fell silent may have said "I could not", and nobody has read that.
  const isUnclaimed = claim?.implied && !profile.endsInProse && profile.policy.scope === 'whole';
  return {
    ...profile.policy,
    checks: inherited ?? list.filter(({ origin }) => needsChecks || origin === 'flag'),
    areDetected: areDetected && !inherited && needsChecks,
    hasEffects,
    accept: [...(profile.policy.accept ?? []), ...(plan?.accept ?? [])],
    allow: heldGrants(approvals.rules),
    deny: approvals.rules.deny,
    // A task that names a failing test is about it.
    knownFailures: run.environment.settings.knownFailures.filter((name) => !text.includes(name)),
    accepted: earlierWork(task)?.accepted,
    challenges: team.challenges,
    abandoned: { tests, commands: droppedCommands },
    ...(isUnclaimed && {
      needs: 'red-to-green',
      whyRedToGreen: profile.policy.whyRedToGreen ?? 'the model never said that it was done',
    }),
  };
}

async function verifyHead(
  task: Task,
  workspace: TaskWorkspace,
  policy: ProofPolicy,
  onResults: VerifyOptions['onResults'],
): Promise<Verdict> {
  // The sources of evidence are large, and the first request need not wait for them.
  const { verify } = await import('../../proof/verify.ts');
  const { change } = await workspace.candidate();
  await workspace.checks.turn;
  return verify(change, policy, { checker: workspace.checks.baseline.checker, signal: task.checksSignal, onResults });
}

function endOf(verdict: Verdict, approved = verdict): EventOf<'end'> {
  const { outcome, reason, proof, concerns, evidence } = verdict;
  const findings = findingsOf(verdict, approved);
  const isWaiting = concerns.some(({ grant }) => grant);
  const ifApproved = isWaiting
    ? { outcome: approved.outcome, reason: approved.reason, proof: approved.proof }
    : undefined;
  return { type: 'end', outcome, reason, proof, testChanges: evidence.testChanges, findings, ifApproved };
}

/** Records the final tree's results, and sends the work back if they call for that. */
function turnBack(task: Task, results: CheckResult[], policy: ProofPolicy): boolean {
  // The gate has been here already, on its way to the review.
  if (task.state.team.isReviewed) return false;
  task.record({ type: 'checks', stage: 'gate', checkpoint: task.head.checkpoint, checks: results.map(reportOf) });
  // The model can do nothing about what the sandbox has withheld from the start.
  const fixable = results.filter((result) => !result.run.hint || causedIn(result).length);
  const required = fixable.filter((result) => mustFix(result, policy));
  const [cause, red] = required.length
    ? (['owed', required] as const)
    : (['inherited', fixable.filter(mayBeTheTasks)] as const);
  if (!red.length || task.state.turnbacks[cause] >= MOST_TURNBACKS[cause]) return false;

  task.record({ type: 'turnback', cause });
  task.tell(`turnback-${cause}`, { checks: describeChecks(red.map(reportOf)) });
  return true;
}

/** An old failure may be what the task is about, unless a program is missing or a linter faults other files. */
function mayBeTheTasks(result: CheckResult): boolean {
  return isPreexisting(result) && result.run.status !== 'missing' && !result.isElsewhere;
}

/** A concern is first a request. The model hears each one once, and what still stands then counts. */
function askToSettle(task: Task, { concerns }: Verdict): boolean {
  const { turnbacks, requests: heard, team } = task.state;
  const requests = concerns.flatMap(({ request }) => request ?? []);
  // Lines move as the model works.
  const gist = (request: string) => request.replace(/:\d+:/g, '');
  const isNews = requests.some((request) => !heard.some((each) => gist(each) === gist(request)));
  if (!isNews || team.isReviewed || turnbacks.concerns >= MOST_TURNBACKS.concerns) return false;
  task.record({ type: 'turnback', cause: 'concerns', requests });
  task.tell('turnback-concerns', {
    requests: requests
      .slice(0, MOST_REQUESTS)
      .map((each) => `- ${each}`)
      .join('\n'),
  });
  return true;
}
