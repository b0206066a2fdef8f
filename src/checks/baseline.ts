import type { Snapshot } from '../workspace/types.ts';
import type { Checker } from './checker.ts';
import { keyOf } from './choose.ts';
import { type Comparison, compare, idsOf, loadsNoTest } from './compare.ts';
import { withDeadlineFrom } from './deadline.ts';
import { isInside } from './detect/ecosystem.ts';
import { canNarrow } from './narrow.ts';
import type { Check, CheckRun, Finding } from './types.ts';

const NO_RUN: CheckRun = { status: 'empty', seconds: 0, findings: [], excerpt: '' };
/** Go and Cargo keep dependencies outside the checkout, so only a run shows that they are not there. */
const NOT_DOWNLOADED = /@v\S+: Get "https?:|module lookup disabled by GOPROXY=off|failed to download from `https?:/;

/** What a check was on the starting tree. One that the task added was neither red nor green there. */
export function formerOf(check: Check): Check | undefined {
  return check.isNew ? check.replaces : check;
}

function mayBeLeftOut({ origin, kind, cwd }: Check, changed: string[]): boolean {
  return origin === 'detected' && (kind !== 'test' || (cwd !== '' && !changed.some((file) => isInside(file, cwd))));
}

/**
 * A linter that was merely detected, and is not installed, is no check of this project's. Nor are the tests of a package
 * that is not installed, unless `changed` files are in it.
 */
export function isNotInstalled(check: Check, run: CheckRun, changed: string[]): boolean {
  const lacksDependencies = check.lacksDependencies || NOT_DOWNLOADED.test(run.excerpt);
  const isMissing = run.status === 'missing' || (lacksDependencies && run.status === 'failed' && loadsNoTest(run));
  return mayBeLeftOut(check, changed) && isMissing;
}

/** The checks' results on the starting tree, and the way to compare another tree with them. */
export class Baseline {
  /** Whether its results are final, so that they must not come from a tree that another version of the change has run in. */
  readonly needsNewTree: boolean;
  private readonly mayRemember: boolean;
  /** Runs from an earlier command, by check. One of this command's own takes the place of each. */
  private readonly remembered = new Map<string, Promise<CheckRun | undefined>>();

  constructor(
    readonly checker: Checker,
    readonly base: Snapshot,
    readonly signal: AbortSignal,
    { needsNewTree = false, mayRemember = false } = {},
  ) {
    this.needsNewTree = needsNewTree;
    this.mayRemember = mayRemember;
  }

  /** Of the user's tree as a task finds it. */
  static anew(checker: Checker, base: Snapshot, signal: AbortSignal, { mayRemember = false } = {}): Baseline {
    checker.startFrom(base);
    return new Baseline(checker, base, signal, { needsNewTree: true, mayRemember });
  }

  async of(check: Check, untainted = false): Promise<CheckRun> {
    const former = formerOf(check);
    if (!former) return NO_RUN;
    return (await this.remember(former)) ?? this.checker.run(this.base, former, { signal: this.signal, untainted });
  }

  private async remember(check: Check): Promise<CheckRun | undefined> {
    if (!this.mayRemember || this.checker.hasRun(this.base, check)) return undefined;
    const key = keyOf(check);
    this.remembered.set(key, this.remembered.get(key) ?? this.checker.cache.runOn(this.base.tree, check));
    return this.remembered.get(key);
  }

  /** The clock or the machine may have changed since. So before a change is blamed, the base shows that it still passes. */
  private async isStale(check: Check, { broken, vanished }: Comparison): Promise<boolean> {
    const { checker, base, signal } = this;
    const former = formerOf(check);
    const lost = [...broken, ...vanished];
    const remembered = former && lost.length > 0 && (await this.remember(former));
    if (!remembered) return false;
    if (canNarrow(former, remembered, lost)) {
      const { findings } = await checker.run(base, former, { signal, only: lost });
      const passed = idsOf(findings.filter(({ status }) => status === 'passed'));
      if (lost.every(({ id }) => passed.has(id))) return false;
    }
    await checker.run(base, former, { signal, untainted: true });
    return checker.hasRun(base, former);
  }

  /** The first of a check's commands that loads a test on the starting tree. The one that worked last time is tried first. */
  async choose(check: Check): Promise<Check> {
    if (!check.alternatives || check.lacksDependencies) return check;
    const { cache } = this.checker;
    const [first = check, ...others] = cache.candidatesFor(check);
    const atFirst = await this.of(first, this.needsNewTree);
    if (!loadsNoTest(atFirst)) return first;
    for (const other of others) {
      const run = await this.of(other, this.needsNewTree);
      // That a command exits with 0 does not show that it runs the tests which the first could not load.
      const isBetter = run.findings.length
        ? !loadsNoTest(run)
        : run.status === 'passed' && atFirst.status === 'missing';
      if (!isBetter) continue;
      cache.noteWorking(check, other);
      return other;
    }
    return first;
  }

  /** Several may fall back on one command. */
  async chooseAll(checks: Check[], isDue: (check: Check) => boolean = () => true): Promise<Check[]> {
    const chosen = await Promise.all(checks.map((check) => (isDue(check) ? this.choose(check) : check)));
    return [...new Map(chosen.map((check) => [keyOf(check), check])).values()];
  }

  async isLeftOut(check: Check, changed: string[] = []): Promise<boolean> {
    return mayBeLeftOut(check, changed) && isNotInstalled(check, await this.of(check), changed);
  }

  async compare(
    snapshot: Snapshot,
    check: Check,
    options: { signal?: AbortSignal; related?: string[]; only?: Finding[]; untainted?: boolean } = {},
  ): Promise<Comparison> {
    const before = await this.of(check);
    const now =
      snapshot.tree === this.base.tree && (await this.remember(check))
        ? before
        : await this.checker.run(snapshot, withDeadlineFrom(before, check), { signal: this.signal, ...options });
    const former = formerOf(check);
    const comparison = compare(
      check,
      { run: before, repeats: former ? this.checker.runsOn(this.base, former) : [] },
      { run: now, repeats: this.checker.runsOn(snapshot, check) },
    );
    return (await this.isStale(check, comparison)) ? this.compare(snapshot, check, options) : comparison;
  }

  /** Every check on the starting tree, or on one with unapplied work on top, less those left out. */
  async resultsOn(tree: Snapshot, due: Check[]): Promise<Comparison[]> {
    // Queued all at once, so that they run before any other tree's install can change the dependencies.
    const checks = await this.chooseAll(due);
    await Promise.all(checks.map((check) => this.of(check, this.needsNewTree)));
    const comparisons: Comparison[] = [];
    for (const check of checks) if (!(await this.isLeftOut(check))) comparisons.push(await this.compare(tree, check));
    return comparisons;
  }
}
