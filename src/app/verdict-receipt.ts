import type { Environment } from '../agent/environment.ts';
import { redacted } from '../agent/recorder.ts';
import { NO_FINDINGS } from '../agent/state/receipt.ts';
import { reportOf } from '../checks/compare.ts';
import type { Receipt, ReceiptFindings } from '../core/events.ts';
import type { Verdict } from '../proof/types.ts';

type Ending = Pick<Receipt, 'outcome' | 'reason'> &
  Partial<Pick<Verdict, 'proof' | 'evidence'>> & { findings?: ReceiptFindings };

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
