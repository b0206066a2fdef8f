import type { Snapshot } from '../workspace/types.ts';
import type { Checker } from './checker.ts';
import { type Comparison, compare, type Observed } from './compare.ts';
import { withDeadlineFrom } from './run-check.ts';
import type { Check, CheckRun } from './types.ts';

/** The checks' results on the starting tree, and the way to compare another tree with them. */
export class Baseline {
  constructor(
    readonly checker: Checker,
    readonly base: Snapshot,
    readonly signal: AbortSignal,
  ) {
    checker.startFrom(base);
  }

  of(check: Check): Promise<CheckRun> {
    return this.checker.run(this.base, check, { signal: this.signal });
  }

  /** A linter that was merely detected, and is not installed, is no check of this project's. */
  async isLeftOut(check: Check): Promise<boolean> {
    return check.origin === 'detected' && check.kind !== 'test' && (await this.of(check)).status === 'missing';
  }

  async compare(
    snapshot: Snapshot,
    check: Check,
    { signal = this.signal, related }: { signal?: AbortSignal; related?: string[] } = {},
  ): Promise<Comparison> {
    const before = await this.of(check);
    const now = await this.checker.run(snapshot, withDeadlineFrom(before, check), { signal, related });
    const observed = (tree: Snapshot, run: CheckRun): Observed => ({ run, repeats: this.checker.runsOn(tree, check) });
    return compare(check, observed(this.base, before), observed(snapshot, now), related !== undefined);
  }

  /** Every check on the starting tree, less those left out. */
  async survey(checks: Check[]): Promise<Comparison[]> {
    // Queued all at once, so that they run before any other tree's install can change the dependencies.
    await Promise.all(checks.map((check) => this.of(check)));
    const comparisons: Comparison[] = [];
    for (const check of checks)
      if (!(await this.isLeftOut(check))) comparisons.push(await this.compare(this.base, check));
    return comparisons;
  }
}
