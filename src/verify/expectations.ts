import { formerOf } from './baseline.ts';
import { keyOf } from './checker.ts';
import { isStatic } from './choose.ts';
import { type Comparison, causedIn, failingIn, idsOf, namesOf, testsRun, wholeOf } from './compare.ts';
import type { Subject } from './final-checks.ts';
import { compareSteadily } from './flaky.ts';
import { filesOf } from './project-files.ts';
import { lessRenamed } from './renames.ts';
import { type TestEdits, withOriginalTests } from './test-changes.ts';
import type { Check, CheckRun, Finding } from './types.ts';

/** The tests from the start that no longer run, or that fail as they were written. */
export async function changedExpectations(subject: Subject, all: Comparison[], edits: TestEdits): Promise<string[]> {
  const { workspace, baseline, checks, final } = subject;
  // What only an acceptance command runs, the user's own commands no longer do.
  const comparisons = all.filter(({ check }) => check.origin !== 'acceptance');
  const originals = await withOriginalTests(workspace.history, baseline.base, final, edits);
  const files = await filesOf(workspace, final.commit);
  const ranNow = idsOf(comparisons.flatMap(({ run }) => testsRun(run)));
  const failing: Finding[] = [];
  const vanished: Finding[] = [];

  for (const check of checks) {
    if (await baseline.isLeftOut(check)) continue;
    const now = comparisons.find((each) => keyOf(formerOf(each.check) ?? each.check) === keyOf(check));
    // A check that the final tree no longer has took its tests with it, unless another runs them.
    const orphans = testsOf(check, await baseline.of(check)).filter(({ id }) => !ranNow.has(id));
    vanished.push(...(now ? now.vanished : orphans));
    // New code may need new lint or compiler settings. They are bent only if they hide what was wrong at the start.
    if (!originals || (isStatic(check) && !(edits.settings.size && now?.fixed.length))) continue;

    const original = await compareSteadily(baseline, originals, check, files, { confirmFixes: false });
    const knownBad = idsOf(now ? badIn(now) : comparisons.flatMap(badIn).filter(({ kind }) => kind === 'test'));
    const red = isStatic(check) ? original.stillFailing : failingIn(original);
    failing.push(...red.filter(({ id }) => !knownBad.has(id)));
    // Tests that the task kept from loading are broken, not dropped.
    if (now && !causedIn(now).some(({ kind }) => kind === 'load')) {
      const stillRunnable = idsOf(testsRun(original.run));
      vanished.push(...now.notReached.filter(({ id }) => stillRunnable.has(id)));
    }
  }

  if (!vanished.length) return namesOf(failing);
  const patch = await workspace.history.patch(baseline.base.commit, final.commit, { context: 0 });
  const added = comparisons.flatMap((comparison) => comparison.added);
  return namesOf([...failing, ...lessRenamed(vanished, added, patch.toString())]);
}

function badIn(comparison: Comparison): Finding[] {
  return [...failingIn(comparison), ...comparison.flaky];
}

/** A test command that gives only an exit code counts as one test. */
function testsOf(check: Check, run: CheckRun): Finding[] {
  const isOneTest = check.kind === 'test' && run.status === 'passed' && !run.findings.length;
  return isOneTest ? [wholeOf(check, 'passed')] : testsRun(run);
}
