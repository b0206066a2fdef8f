import type { Snapshot, Workspace } from '../workspace/types.ts';
import type { Baseline } from './baseline.ts';
import { keyOf } from './checker.ts';
import { type Comparison, failingIn, failuresOf, idsOf, namesOf, testsRun } from './compare.ts';
import { detectChecks } from './detect.ts';
import { compareSteadily } from './flaky.ts';
import { filesOf } from './project-files.ts';
import { findTestEdits, lessRenamed, type TestEdits, withOriginalTests } from './test-changes.ts';
import type { Check, Finding, ProjectFiles } from './types.ts';

/** What Belay's own runs show about a final tree. */
export interface Evidence {
  comparisons: Comparison[];
  /** Tests whose expectations changed, or that no longer run. */
  testChanges: string[];
  /** The files that hold those changes. */
  testFiles: string[];
  /** What failed on the old code and passes now. */
  redToGreen: string[];
}

interface Subject {
  workspace: Workspace;
  baseline: Baseline;
  /** As chosen on the starting tree. */
  checks: Check[];
  /** The user gave none, not even an empty list. */
  areDetected: boolean;
  final: Snapshot;
}

/** Runs every check and acceptance command on the final tree. */
export async function runFinalChecks(
  { workspace, baseline, checks, areDetected, final }: Subject,
  accept: string[],
): Promise<Comparison[]> {
  const files = await filesOf(workspace, final.commit);
  const due = areDetected ? await detectAgain(checks, files) : checks;
  const acceptance = accept.map((command): Check => ({ command, cwd: '', kind: 'other', origin: 'acceptance' }));

  const unique = new Map<string, Check>();
  for (const check of [...due, ...acceptance]) {
    const twin = unique.get(keyOf(check));
    unique.set(keyOf(check), twin ? { ...twin, accepted: check.origin === 'acceptance' } : check);
  }
  const comparisons: Comparison[] = [];
  for (const check of unique.values()) {
    if (!(await baseline.isLeftOut(check))) comparisons.push(await compareSteadily(baseline, final, check, files));
  }
  return comparisons;
}

/** The final tree's own manifests say how it is tested, since that is what the user will run. */
async function detectAgain(checks: Check[], files: ProjectFiles): Promise<Check[]> {
  // Belay's guess at a runner must not cover for a test script that was emptied.
  const replacesScript = ({ kind, cwd, implied }: Check) =>
    implied && kind === 'test' && checks.some((old) => old.kind === 'test' && old.cwd === cwd && !old.implied);
  const detected = (await detectChecks(files)).filter((check) => !replacesScript(check));
  return [...checks.filter(({ kind }) => kind !== 'test'), ...detected];
}

/** Looks behind the final tree's results: were the tests bent to fit, and did anything go from red to green? */
export async function weigh(subject: Subject, comparisons: Comparison[]): Promise<Evidence> {
  const { workspace, baseline, checks, final } = subject;
  const edits = await findTestEdits(workspace.history, baseline.base, final, checks);
  const testChanges = [
    ...(await changedExpectations(subject, comparisons, edits)),
    ...edits.inline.map(({ name }) => name),
  ];
  const fixed = comparisons.flatMap((comparison) => comparison.fixed);
  return {
    comparisons,
    testChanges: [...new Set(testChanges)],
    testFiles: [
      ...edits.tests.map(({ path }) => path),
      ...edits.settings.keys(),
      ...edits.inline.map(({ file }) => file),
    ],
    redToGreen: namesOf(fixed.length ? fixed : await redOnOldCode(subject, comparisons, edits)),
  };
}

async function changedExpectations(subject: Subject, comparisons: Comparison[], edits: TestEdits): Promise<string[]> {
  const { workspace, baseline, checks, final } = subject;
  const originals = await withOriginalTests(workspace.history, baseline.base, final, edits);
  const files = await filesOf(workspace, final.commit);
  const testsNow = comparisons.flatMap(({ run }) => testsRun(run));
  const ranNow = idsOf(testsNow);
  const knownBad = idsOf(comparisons.flatMap((comparison) => [...failingIn(comparison), ...comparison.flaky]));
  const failing: Finding[] = [];
  const vanished: Finding[] = [];

  for (const check of checks) {
    if (await baseline.isLeftOut(check)) continue;
    const now = comparisons.find((comparison) => keyOf(comparison.check) === keyOf(check));
    const before = await baseline.of(check);
    // A check that the final tree no longer has took its tests with it, unless another runs them.
    vanished.push(...(now ? now.vanished : testsRun(before).filter(({ id }) => !ranNow.has(id))));
    // New code may need new lint or compiler settings. They are bent only if they hide what was wrong at the start.
    const isStatic = check.kind !== 'test' && check.kind !== 'other';
    if (!originals || (isStatic && !(edits.settings.size && now?.fixed.length))) continue;

    const original = await compareSteadily(baseline, originals, check, files, { confirmFixes: false });
    failing.push(...(isStatic ? original.stillFailing : failingIn(original)).filter(({ id }) => !knownBad.has(id)));
    if (now && !failingIn(now).some(({ kind }) => kind === 'load')) {
      const stillRunnable = idsOf(testsRun(original.run));
      vanished.push(...now.notReached.filter(({ id }) => stillRunnable.has(id)));
    }
  }
  if (!vanished.length) return namesOf(failing);
  const patch = await workspace.history.patch(baseline.base.commit, final.commit, { context: 0 });
  const added = comparisons.flatMap((comparison) => comparison.added);
  return namesOf([...failing, ...lessRenamed(vanished, added, patch.toString())]);
}

/** New tests that pass now and fail on the old code. */
async function redOnOldCode(
  { workspace, baseline, final }: Subject,
  comparisons: Comparison[],
  edits: TestEdits,
): Promise<Finding[]> {
  if (!edits.tests.length) return [];
  const paths = new Map(edits.tests.map(({ path }) => [path, { from: final.commit }]));
  const oldCode = await workspace.history.graft(baseline.base.commit, paths);
  if (oldCode.tree === final.tree) return [];

  for (const { check, run, added, flaky } of comparisons) {
    const flakyIds = idsOf(flaky);
    const passing = testsRun(run).filter(({ id, status }) => status === 'passed' && !flakyIds.has(id));
    if (check.origin === 'acceptance' || !passing.length) continue;
    const old = await baseline.checker.run(oldCode, check, { signal: baseline.signal, keepDependencies: true });
    const failures = failuresOf(check, old);
    const [failed, ran, isNew] = [idsOf(failures), idsOf(testsRun(old)), idsOf(added)];
    // A test that imports what the old code lacks does not get as far as failing.
    const couldNotLoad = run.status === 'passed' && failures.some(({ kind }) => kind === 'load');
    const red = passing.filter(({ id }) => failed.has(id) || (couldNotLoad && isNew.has(id) && !ran.has(id)));
    if (red.length) return red;
  }
  return [];
}
