// Belay's gate on anyone's change. Without a review it needs no model, and stores no run.
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../agent/environment.ts';
import { redacted } from '../agent/recorder.ts';
import { NO_FINDINGS } from '../agent/state/receipt.ts';
import { openTrees } from '../agent/trees.ts';
import { Baseline } from '../checks/baseline.ts';
import type { Stage } from '../checks/checker.ts';
import { chooseChecks } from '../checks/choose.ts';
import { reportOf } from '../checks/compare.ts';
import { filesOf, readText } from '../checks/project-files.ts';
import { BelayError, explained, UsageError } from '../core/errors.ts';
import type { Receipt, ReceiptFindings } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { heldGrants, isGranted, standingAccess, whyUnconfined } from '../policy/grants.ts';
import type { Change, ProofPolicy, Verdict } from '../proof/types.ts';
import { decide, findingsOf, withApproval } from '../proof/verdict.ts';
import { verify as verifyChange } from '../proof/verify.ts';
import { parseSettings, readSettings, userSettingsPath } from '../store/settings/file.ts';
import { checksIn } from '../store/settings/load.ts';
import type { Settings } from '../store/settings/schema.ts';
import { isWorthReviewing, withObjections } from '../team/challenger.ts';
import { listChanges } from '../workspace/git/history.ts';
import { findBase, findCommit, isTracked, messagesSince, snapshotOfBase } from '../workspace/snapshot/base.ts';
import type { History, Snapshot } from '../workspace/types.ts';
import { openEnvironment, type SessionEnvironment } from './environment.ts';
import type { ProjectOptions, SessionOptions } from './options.ts';
import { openProved } from './proved.ts';

export interface VerifyOptions
  extends ProjectOptions,
    Pick<SessionOptions, 'model' | 'baseUrl' | 'reviewerModel' | 'maxSteps' | 'maxTokens' | 'maxCost' | 'timeout'> {
  /** The revision to judge the working tree against. The default is `HEAD`. A branch stands for the merge base. */
  base?: string;
  /** A revision to judge in place of the working tree. */
  head?: string;
  /** Runs the checks even if this very change was proved within the hour. */
  rerun?: boolean;
  /** Has a model challenge the change with tests of its own. */
  review?: boolean;
  /** What the change is meant to do, for the challenger. The default is the messages of its commits. */
  task?: string;
  /** Aborting it ends the checks, and gives a receipt whose outcome is `interrupted`. */
  signal?: AbortSignal;
  /** Hears the command of each check as it starts, and `undefined` as it ends. */
  onProgress?(command: string | undefined, stage?: Stage | 'review'): void;
  /** Hears what the user should know, such as settings that were ignored. */
  onNotice?(text: string): void;
}

/** The settings by which a change could pick its checks, or hide a file from them. */
export type Terms = Pick<Settings, 'checks' | 'secrets'>;

/** For another agent's stop hook, which judges what changed since it began, and tells it what would settle each concern. */
export interface JudgeOptions extends VerifyOptions {
  /** The user's files and settings at an earlier time, in place of `base`. */
  since?: { base: Snapshot; terms?: Terms };
  onVerdict?(verdict: Verdict): void;
}

type Ending = Pick<Receipt, 'outcome' | 'reason'> &
  Partial<Pick<Verdict, 'proof' | 'evidence'>> & { findings?: ReceiptFindings };

/** A verdict, and the one that the user's yes would make of it. */
type Judged = Record<'verdict' | 'ifApproved', Verdict>;

/** The receipt of a change that was only judged. No run stands behind it. */
export function receiptOfVerdict(
  { outcome, reason, proof = null, evidence, findings }: Ending,
  { secrets }: Environment,
): Receipt {
  const receipt: Receipt = {
    type: 'result',
    run: '',
    task: 1,
    outcome,
    proof,
    reason,
    summary: '',
    base: null,
    commit: null,
    files: [],
    deleted: [],
    leftBehind: [],
    applied: false,
    checks: evidence?.results.map(reportOf) ?? [],
    testChanges: evidence?.testChanges ?? [],
    ...NO_FINDINGS,
    ...findings,
    requirements: [],
    dropped: [],
    steps: 0,
    seconds: 0,
    usage: { input: 0, cached: 0, output: 0, cost: 0 },
  };
  return redacted(receipt, secrets.redactor);
}

/** Judges the working tree against a revision. It resolves to the receipt, and rejects only for wrong usage. */
export async function verify(options: VerifyOptions = {}): Promise<Receipt> {
  const startedAt = Date.now();
  if (options.task !== undefined && !options.review)
    throw new UsageError('--task is for the challenger. Add --review.');
  const environment = await openEnvironment({ ...options, lazyModel: !options.review }, { isReadOnly: true });
  if (options.review) environment.secrets.scan();
  for (const notice of environment.notices) options.onNotice?.(notice);
  const receipt = await judge(environment, options).catch((error) => {
    // Ctrl-C reaches git's own children too, so the error may be any.
    if (options.signal?.aborted)
      return receiptOfVerdict({ outcome: 'interrupted', reason: 'Interrupted.' }, environment);
    if (error instanceof UsageError || !(error instanceof BelayError)) throw error;
    return receiptOfVerdict({ outcome: 'error', reason: explained(error) }, environment);
  });
  return { ...receipt, seconds: Math.round((Date.now() - startedAt) / 100) / 10 };
}

export async function judge(environment: SessionEnvironment, options: JudgeOptions): Promise<Receipt> {
  const { project, settings, confinement } = environment;
  const { base: revision, signal = new AbortController().signal, onProgress = () => {} } = options;
  const head = options.head && (await findCommit(project, options.head));
  const commit = await findBase(project, revision ?? (head && 'HEAD'), head);
  if (confinement.kind === 'none' && !isGranted('unconfined', settings)) {
    const reason = `${whyUnconfined(confinement)} Or go on without it: --allow unconfined.`;
    return receiptOfVerdict({ outcome: 'blocked', reason }, environment);
  }

  // What the user has installed is meant for the working tree, so nothing is installed, unless `setup` does it.
  const installAccess = settings.setup ? () => standingAccess(settings.allow, settings.deny) : undefined;
  const { workspace, checker } = await openTrees(environment, { onProgress, installAccess });
  try {
    const { history } = workspace;
    const present = await workspace.snapshot();
    const final = head ? await snapshotOfBase(project, workspace, head, present) : present;
    const base = options.since?.base ?? (await snapshotOfBase(project, workspace, commit, present));
    const changes = await history.changes(base.commit, final.commit);
    const about = { base: base.commit, commit: final.commit, ...listChanges(changes) };
    if (!changes.length) {
      const hint = revision ? '' : ' To judge commits, name the branch that they started from: --base <branch>.';
      const reason = `Nothing was changed since ${revision ?? 'HEAD'}.${hint}`;
      return { ...receiptOfVerdict({ outcome: 'unverified', reason }, environment), ...about };
    }

    const terms = await termsBefore(environment, history, { base, final }, options);
    const given = settings.checks?.origin === 'flag' ? settings.checks : terms.checks;
    if (!isDeepStrictEqual(given, settings.checks))
      options.onNotice?.('The change edits .agentrc. Its checks are those from before the change.');
    const hidden = {
      files: head ? [] : await workspace.hiddenEdits(),
      isByChange: settings.secrets.some((each) => !terms.secrets.includes(each)),
    };
    const proved = await openProved(environment, workspace, [
      base.tree,
      final.tree,
      given,
      hidden,
      Boolean(options.requireProof),
    ]);
    if (proved.receipt && !options.rerun && !options.review) return { ...proved.receipt, ...about };

    const policy: ProofPolicy = {
      scope: 'whole',
      checks: await chooseChecks(given, await filesOf(workspace, base.commit)),
      areDetected: !given,
      allow: heldGrants(settings),
      knownFailures: settings.knownFailures,
      hidden,
      ...(options.requireProof && { needs: 'red-to-green', whyRedToGreen: '--require-proof asks for that' }),
    };
    checker.startFrom(base);
    const judged = async (more?: Partial<ProofPolicy>): Promise<Judged> => {
      const verdict = await verifyChange({ base, final }, { ...policy, ...more }, { checker, signal });
      return { verdict, ifApproved: decide(verdict.evidence, withApproval(policy, verdict.evidence)) };
    };
    const receiptOf = ({ verdict, ifApproved }: Judged): Receipt => ({
      ...receiptOfVerdict({ ...verdict, findings: findingsOf(verdict, ifApproved) }, environment),
      ...about,
    });
    const first = await judged();
    options.onVerdict?.(first.verdict);
    proved.note(receiptOf(first));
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
    await workspace.close();
  }
}

/** A change must not choose the terms that judge it. An `.agentrc` that git does not track is the user's own. */
async function termsBefore(
  { project, settings }: Environment,
  history: History,
  { base, final }: Change,
  { since }: JudgeOptions,
): Promise<Terms> {
  const change = (await history.changes(base.commit, final.commit)).find(({ path }) => path === '.agentrc');
  // What git ignores is in no snapshot.
  if (!change) return (since?.terms && !(await history.readFile(final.commit, '.agentrc')) && since.terms) || settings;
  if (!since && change.status === 'added' && !(await isTracked(project, change.path))) return settings;
  const text = (await readText(history, base.commit, change.path)) ?? '';
  const layers = [readSettings(userSettingsPath()), parseSettings(`.agentrc of ${base.commit.slice(0, 8)}`, text)];
  return { checks: checksIn(layers), secrets: layers.flatMap(({ secrets = [] }) => secrets) };
}
