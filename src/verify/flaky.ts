import type { Snapshot } from '../workspace/types.ts';
import type { Baseline } from './baseline.ts';
import type { Comparison } from './compare.ts';
import { canRunRelated } from './run-check.ts';
import { SLOW_SECONDS, WAIT_SECONDS } from './step-checks.ts';
import type { Check, Finding, ProjectFiles } from './types.ts';

/** How often the starting tree runs, at most, to show that a flaky test was flaky before. */
const RUNS_TO_EXCUSE = 5;

/** A check's comparison on the final tree, with what changed run again: one result could be luck. */
export async function compareSteadily(
  baseline: Baseline,
  final: Snapshot,
  check: Check,
  files: ProjectFiles,
  { confirmFixes = true } = {},
): Promise<Comparison> {
  const { checker, base, signal } = baseline;
  let comparison = await baseline.compare(final, check);
  const { seconds, status } = comparison.run;
  if (check.kind !== 'test' && check.kind !== 'other') return comparison;
  if (status === 'timeout' || status === 'missing') return comparison;

  async function repeat(tree: Snapshot, times: number, doubted: Finding[]): Promise<void> {
    if (!doubted.length || checker.runsOn(tree, check).length >= times) return;
    // With other dependencies installed, it would no longer be the starting state.
    if (tree === base && !checker.hasUsersDependencies) return;
    const paths = doubted.flatMap((finding) => (finding.kind === 'test' && finding.file) || []);
    const narrow = seconds > WAIT_SECONDS && paths.length === doubted.length && (await canRunRelated(check, files));
    const isRed = comparison.broken.length + comparison.newFailing.length > 0;
    // A very slow suite runs again to spare the model a false alarm, but not to confirm a pass.
    if (seconds > SLOW_SECONDS && !narrow && !isRed) return;
    await checker.run(tree, check, { signal, again: true, related: narrow ? [...new Set(paths)] : undefined });
    comparison = await baseline.compare(final, check);
  }

  const fixed = () => (confirmFixes ? comparison.fixed : []);
  await repeat(final, 2, [...comparison.broken, ...comparison.newFailing, ...fixed()]);
  await repeat(base, 2, fixed());
  for (let times = 2; times <= RUNS_TO_EXCUSE; times++) await repeat(base, times, comparison.newlyFlaky);
  return comparison;
}
