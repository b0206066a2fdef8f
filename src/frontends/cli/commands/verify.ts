import { verify as verifyCheckout } from '../../../app/verify.ts';
import type { Receipt } from '../../../core/events.ts';
import { exitCodes } from '../../../core/outcome.ts';
import { shellQuote } from '../../../core/text.ts';
import { grantFor } from '../../../proof/verdict.ts';
import { checkLines, type Line, lines } from '../../../report/lines.ts';
import { print, printJson, warn } from '../../../report/print.ts';
import { acceptOldFailures, type NextStep, nextLines, receiptLines } from '../../../report/receipt.ts';
import { grantIn } from '../../../sandbox/hint.ts';
import { assertArtifactsWritable, saveSummary } from '../artifacts.ts';
import type { Flags } from '../flags.ts';
import { Heartbeat } from '../heartbeat.ts';
import { commandFor } from '../receipt.ts';
import { stoppable } from '../signals.ts';

const STAGES = {
  base: 'Checking the base',
  change: 'Checking the change',
  evidence: 'Collecting evidence',
  review: 'The challenger',
};

interface VerifyFlags extends Flags {
  base?: string;
}

/** What would settle the verdict, if it is the user's to say. */
function nextStep(receipt: Receipt, flags: VerifyFlags): Line[] {
  const { outcome, doubts = [], awaitsApproval } = receipt;
  const belay = commandFor(flags);
  const again = (grants: string[]) => {
    const words = [
      ...(flags.base ? ['--base', flags.base] : []),
      ...(flags.check ?? []).flatMap((check) => ['--check', check]),
      ...(flags.requireProof ? ['--require-proof'] : []),
      ...(flags.trust ? ['--trust'] : []),
      ...[...new Set([...(flags.allow ?? []), ...grants])].flatMap((each) => ['--allow', each]),
    ];
    return `${belay} verify ${words.map(shellQuote).join(' ')}`;
  };
  const approvals = [...(outcome === 'blocked' ? ['test-changes'] : []), ...doubts.map(grantFor)];
  const lacking = receipt.checks.flatMap(({ hint }) => grantIn(hint) ?? []);
  const steps: NextStep[] = [];
  const isChallenged = doubts.some(({ kind }) => kind === 'challenged');
  if (isChallenged) steps.push([`${belay} apply ${receipt.run}`, 'put the challenger’s failing tests in your files']);
  else if (awaitsApproval) steps.push([again(approvals), 'if that is as you meant it']);
  else if (lacking.length && (outcome === 'unverified' || outcome === 'blocked'))
    steps.push([again(lacking), 'if the checks may have that']);
  steps.push(...acceptOldFailures(receipt, belay));
  return steps.length ? [...lines('plain', ''), ...nextLines(steps)] : [];
}

export async function verify(_: string[], flags: VerifyFlags): Promise<number> {
  assertArtifactsWritable(flags);
  let label = 'Preparing the checks';
  const heartbeat = new Heartbeat(() => label);
  const stopper = new AbortController();
  const judge = () =>
    verifyCheckout({
      ...flags,
      cwd: flags.C,
      signal: stopper.signal,
      onProgress(command, stage) {
        if (stage) label = `${STAGES[stage]}: ${command}`;
      },
      onNotice(text) {
        heartbeat.clear();
        warn(text);
      },
    });
  const receipt = await stoppable(() => stopper.abort(), judge).finally(() => heartbeat.stop());

  if (flags.json) {
    printJson(receipt);
  } else {
    const failures = receipt.checks.filter((report) => report.failures.length);
    const details = failures.flatMap((report) => [
      ...checkLines(report, { failures: Infinity }),
      ...lines('plain', ''),
    ]);
    print([...details, ...receiptLines(receipt), ...nextStep(receipt, flags)]);
  }
  await saveSummary(receipt, flags);
  return exitCodes[receipt.outcome];
}
