// What the pre-commit hook runs: `belay fix --staged`.
import type { CommitCheck } from '../../app/commit-check.ts';
import type { SessionEnvironment } from '../../app/environment.ts';
import { isUncheckedProse } from '../../app/prose-commit.ts';
import { receiptOfVerdict } from '../../app/verdict-receipt.ts';
import { UsageError } from '../../core/errors.ts';
import type { Receipt } from '../../core/events.ts';
import { exitCodes, letsCommitThrough, NO_CHECK_BEARS } from '../../core/outcome.ts';
import { findingsOf } from '../../proof/verdict.ts';
import { NOTHING_TO_CHECK } from '../../report/lines.ts';
import { print, printJson } from '../../report/print.ts';
import { readStaged } from '../../workspace/snapshot/staged.ts';
import { saveArtifacts } from '../cli/artifacts.ts';
import type { Flags } from '../cli/flags.ts';
import { canRedraw, redraw } from '../cli/heartbeat.ts';
import { environmentOf } from '../cli/project.ts';
import { stoppable } from '../cli/signals.ts';

/** The running check, on a line that is wiped when it ends. */
function showProgress(command: string | undefined): void {
  if (canRedraw(process.stderr)) redraw(process.stderr, command ? `Belay: ${command} …` : '');
}

/** There is no `check` if there was nothing to check, or that was interrupted. */
type Judged = { receipt: Receipt; check?: CommitCheck };

async function judgeStaged(environment: SessionEnvironment, flags: Flags, signal: AbortSignal): Promise<Judged> {
  const staged = await readStaged(environment.project);
  if (await isUncheckedProse(environment, staged)) {
    if (!flags.json) print(NOTHING_TO_CHECK);
    return { receipt: receiptOfVerdict({ outcome: 'unverified', reason: NO_CHECK_BEARS }, environment) };
  }
  const { checkCommit } = await import('../../app/commit-check.ts');
  const check = await checkCommit(environment, staged, signal, showProgress);
  signal.throwIfAborted();
  const { commitLines } = await import('../../report/commit.ts');
  if (!flags.json) print(commitLines(check, environment.secrets.redactor));
  const { verdict } = check;
  return { check, receipt: receiptOfVerdict({ ...verdict, findings: findingsOf(verdict, verdict) }, environment) };
}

/** Judges the commit in the making and says how it stands. */
async function judge(environment: SessionEnvironment, flags: Flags): Promise<Judged> {
  const stopper = new AbortController();
  try {
    const judged = await stoppable(
      () => stopper.abort(),
      () => judgeStaged(environment, flags, stopper.signal),
    );
    stopper.signal.throwIfAborted();
    return judged;
  } catch (error) {
    // Ctrl-C reaches git's own children too, so the error may be any.
    if (!stopper.signal.aborted) throw error;
    return { receipt: receiptOfVerdict({ outcome: 'interrupted', reason: 'Interrupted.' }, environment) };
  }
}

export async function fixStaged(flags: Flags): Promise<number> {
  if (flags.branch !== undefined || flags.log !== undefined) {
    throw new UsageError('--staged mends the commit in the making, so it goes with neither --branch nor --log.');
  }
  // In the middle of a commit, the files and the index must stay as git found them.
  const environment = await environmentOf({ ...flags, lazyModel: true }, { isReadOnly: true });
  let { receipt, check } = await judge(environment, flags);
  const isGreen = letsCommitThrough(receipt);
  if (check?.blocking.length && !isGreen) {
    const { fixCommit } = await import('./fix.ts');
    const judgeAgain = async () => (await judge(environment, flags)).receipt;
    receipt = await fixCommit({ check, environment, flags, judgeAgain });
  }
  receipt = { ...receipt, seconds: Math.round(process.uptime() * 10) / 10 };
  await saveArtifacts(environment.project, receipt, flags);
  if (flags.json) printJson(receipt);
  return isGreen ? 0 : exitCodes[receipt.outcome];
}
