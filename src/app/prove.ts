// The gate, and the review if one is asked for, on a change that no run has made.
import { openChecker } from '../agent/trees.ts';
import { Baseline } from '../checks/baseline.ts';
import { chooseChecks } from '../checks/choose.ts';
import { filesOf } from '../checks/project-files.ts';
import type { Receipt } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { heldGrants, standingAccess } from '../policy/grants.ts';
import type { Change, ProofPolicy, Verdict } from '../proof/types.ts';
import { decide, findingsOf, withApproval } from '../proof/verdict.ts';
import { verify as verifyChange } from '../proof/verify.ts';
import type { Settings } from '../store/settings/schema.ts';
import { isWorthReviewing, withObjections } from '../team/challenger.ts';
import { messagesSince } from '../workspace/snapshot/base.ts';
import type { Workspace } from '../workspace/types.ts';
import type { SessionEnvironment } from './environment.ts';
import type { JudgeOptions } from './options.ts';
import { receiptOfVerdict } from './verdict-receipt.ts';

export interface OutsideChange extends Change, Pick<ProofPolicy, 'hidden'> {
  /** The checks that the user has named, if any. */
  given: Settings['checks'];
  /** The user's commits that it lies between. */
  commit?: string;
  head?: string;
}

/** A verdict, and the one that the user's yes would make of it. */
type Judged = Record<'verdict' | 'ifApproved', Verdict>;

export async function prove(
  environment: SessionEnvironment,
  workspace: Workspace,
  { base, final, given, hidden, commit, head }: OutsideChange,
  options: JudgeOptions,
): Promise<Receipt> {
  const { project, settings } = environment;
  const { signal = new AbortController().signal, onProgress = () => {} } = options;
  // What the user has installed is meant for the working tree, so nothing is installed, unless `setup` does it.
  const installAccess = settings.setup ? () => standingAccess(settings.allow, settings.deny) : undefined;
  const checker = await openChecker(environment, workspace, { onProgress, installAccess });
  try {
    const policy: ProofPolicy = {
      scope: 'whole',
      checks: await chooseChecks(given, await filesOf(workspace, base.commit)),
      areDetected: !given,
      allow: heldGrants(settings),
      deny: settings.deny,
      knownFailures: settings.knownFailures,
      hidden,
      ...(options.requireProof && { needs: 'red-to-green', whyRedToGreen: '--require-proof asks for that' }),
    };
    checker.startFrom(base);
    const judged = async (more?: Partial<ProofPolicy>): Promise<Judged> => {
      const verdict = await verifyChange({ base, final }, { ...policy, ...more }, { checker, signal });
      return { verdict, ifApproved: decide(verdict.evidence, withApproval(policy, verdict.evidence)) };
    };
    const receiptOf = ({ verdict, ifApproved }: Judged): Receipt =>
      receiptOfVerdict({ ...verdict, findings: findingsOf(verdict, ifApproved) }, environment);
    const first = await judged();
    options.onVerdict?.(first.verdict);
    if (!options.review || !isWorthReviewing(first.ifApproved)) return receiptOf(first);

    const task = options.task?.trim() || (await messagesSince(project, commit, head)) || prompt('team/no-task');
    const baseline = new Baseline(checker, base, signal, { mayRemember: true });
    const { challengeAlone } = await import('./review.ts');
    const { objections, challenges, stop, ...effort } = await challengeAlone(
      environment,
      { baseline, checks: policy.checks, ...final },
      { task, verdict: first.ifApproved, onProgress: (text) => onProgress(text, 'review') },
    );
    if (stop) return { ...receiptOf(first), ...stop, proof: null, awaitsApproval: false, ...effort };
    const { verdict, ifApproved } = challenges.length ? await judged({ challenges }) : first;
    const lowered = {
      verdict: withObjections(verdict, objections),
      ifApproved: withObjections(ifApproved, objections),
    };
    return { ...receiptOf(lowered), objections, ...effort };
  } finally {
    await checker.idle();
  }
}
