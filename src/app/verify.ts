// Belay's gate on anyone's change. Without a review it needs no model, and stores no run.
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../agent/environment.ts';
import { workspaceIn } from '../agent/trees.ts';
import { readText } from '../checks/project-files.ts';
import { BelayError, explained, UsageError } from '../core/errors.ts';
import type { Receipt } from '../core/events.ts';
import { isGranted, whyUnconfined } from '../policy/grants.ts';
import type { Change } from '../proof/types.ts';
import { parseSettings, readSettings, userSettingsPath } from '../store/settings/file.ts';
import { checksIn } from '../store/settings/load.ts';
import { listChanges } from '../workspace/git/changes.ts';
import { findBase, findCommit, isTracked, snapshotOfBase } from '../workspace/snapshot/base.ts';
import type { History } from '../workspace/types.ts';
import { openEnvironment, type SessionEnvironment } from './environment.ts';
import type { JudgeOptions, Terms, VerifyOptions } from './options.ts';
import { openProved } from './proved.ts';
import { receiptOfVerdict } from './verdict-receipt.ts';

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
  const { base: revision } = options;
  const head = options.head && (await findCommit(project, options.head));
  const commit = await findBase(project, revision ?? (head && 'HEAD'), head);
  if (confinement.kind === 'none' && !isGranted('unconfined', settings)) {
    const reason = `${whyUnconfined(confinement)} Or go on without it: --allow unconfined.`;
    return receiptOfVerdict({ outcome: 'blocked', reason }, environment);
  }

  const workspace = await workspaceIn(environment);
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

    const { prove } = await import('./prove.ts');
    const receipt = await prove(environment, workspace, { base, final, given, hidden, commit, head }, options);
    if (!options.review) proved.note(receipt);
    return { ...receipt, ...about };
  } finally {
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
