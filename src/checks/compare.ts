import { groupBy } from '../core/collections.ts';
import type { CheckReport, Failure } from '../core/events.ts';
import { isStatic, labelOf } from './choose.ts';
import { isTestFile } from './test-files.ts';
import type { Check, CheckRun, Finding } from './types.ts';

const FAILURES_SHOWN = 3;

/** A check's result on one tree. `run` covers it; `repeats` only tell what is flaky. */
export interface Observed {
  run: CheckRun;
  repeats: CheckRun[];
}

/** How a check's findings differ from those on the starting tree. */
export interface Comparison {
  check: Check;
  run: CheckRun;
  fixed: Finding[];
  broken: Finding[];
  stillFailing: Finding[];
  /** Tests that the starting tree lacks. */
  added: Finding[];
  newFailing: Finding[];
  /** Passed and failed on one tree: this one or the starting one. */
  flaky: Finding[];
  /** The flaky ones that the starting tree has not shown to be so. */
  newlyFlaky: Finding[];
  /** Ran at the start, and now absent from a run that failed, perhaps before it got to them. */
  notReached: Finding[];
  /** Ran at the start, and now skipped, or absent from a run that went to its end. */
  vanished: Finding[];
}

const WHOLE = '(the check as a whole)';

/** Stands for a check that names no results. Its id is the same in every check. */
export function wholeOf(check: Check, status: Finding['status']): Finding {
  return { id: WHOLE, name: labelOf(check), kind: 'load', status };
}

export function isWhole({ id }: Finding): boolean {
  return id === WHOLE;
}

/** A run's failures. One that names none stands as a single failure, so exit codes compare like tests do. */
export function failuresOf(check: Check, run: CheckRun): Finding[] {
  const named = run.findings.filter((finding) => finding.status === 'failed');
  if (named.length || run.status === 'passed' || run.status === 'empty') return named;
  // A few tests can all pass and still miss a threshold of coverage.
  if (run.partial && run.status === 'failed' && testsRun(run).length) return [];
  return [{ ...wholeOf(check, 'failed'), message: run.excerpt }];
}

export function testsRun(run: CheckRun): Finding[] {
  return run.findings.filter((finding) => finding.kind === 'test' && finding.status !== 'skipped');
}

/** Whether a run got no test to run. The command may then be the wrong one. */
export function loadsNoTest(run: CheckRun): boolean {
  return run.status !== 'passed' && run.status !== 'timeout' && !run.uninstalled && !testsRun(run).length;
}

export function idsOf(findings: Finding[]): Set<string> {
  return new Set(findings.map((finding) => finding.id));
}

function flakyIn(check: Check, { run, repeats }: Observed): Map<string, Finding> {
  const runs = [run, ...repeats];
  const passed = idsOf(runs.flatMap((each) => each.findings.filter((finding) => finding.status === 'passed')));
  const everPassedWhole = runs.some((each) => each.status === 'passed' && !each.partial);
  const failed = runs.flatMap((each) => failuresOf(check, each).filter(({ kind }) => kind === 'test' || !each.partial));
  const flaky = failed.filter(({ id, kind }) => (kind === 'test' ? passed.has(id) : everPassedWhole));
  return new Map(flaky.map((finding) => [finding.id, finding]));
}

/** Absence from a partial run says nothing. */
export function compare(check: Check, before: Observed, now: Observed): Comparison {
  const { run } = now;
  const { partial } = run;
  const flakyBefore = flakyIn(check, before);
  const flakyNow = flakyIn(check, now);
  const steady = ({ id }: Finding) => !flakyNow.has(id);

  const failedBefore = failuresOf(check, before.run).filter(({ id }) => !flakyBefore.has(id));
  const failing = failuresOf(check, run).filter(steady);
  const [failedBeforeIds, failingIds] = [idsOf(failedBefore), idsOf(failing)];
  const ranBefore = idsOf(testsRun(before.run));
  const passing = testsRun(run).filter((test) => test.status === 'passed' && steady(test));
  const passingIds = idsOf(passing);

  // Tests that a load failure hid at the start were red then, not missing.
  const fixedLoads = failedBefore.filter((old) => old.kind === 'load' && !failingIds.has(old.id) && steady(old));
  const isUnseen = ({ id, kind }: Finding) => kind === 'test' && !ranBefore.has(id);
  const filesThatLoaded = new Set(testsRun(before.run).flatMap(({ file }) => file ?? []));
  for (const { file } of fixedLoads) filesThatLoaded.delete(file ?? '');
  const wasHidden = (finding: Finding) =>
    fixedLoads.length > 0 && isUnseen(finding) && !filesThatLoaded.has(finding.file ?? '');
  // A test file written ahead of its code cannot even be loaded yet.
  const filesBefore = new Set(before.run.findings.map(({ file }) => file));
  const isNewTestFile = ({ kind, file }: Finding) =>
    kind === 'load' && !!file && isTestFile(file) && !filesBefore.has(file);
  const isAllNew = Boolean(check.isNew) && !check.replaces;
  const isAdded = (finding: Finding) =>
    isAllNew || (isUnseen(finding) && !wasHidden(finding)) || isNewTestFile(finding);
  const wasRed = (finding: Finding) => !run.uninstalled && (failedBeforeIds.has(finding.id) || wasHidden(finding));

  const crashed = failingIds.has(WHOLE);
  const isFixed = (old: Finding) => {
    if (old.kind === 'test') return passingIds.has(old.id);
    if (old.kind === 'diagnostic') return !crashed && !failingIds.has(old.id) && steady(old);
    return old.id === WHOLE && !partial && run.status === 'passed' && steady(old) && !passing.length;
  };

  const ranNow = idsOf(testsRun(run));
  const listedNow = idsOf(run.findings);
  const gone = testsRun(before.run).filter(({ id }) => !ranNow.has(id) && (!partial || listedNow.has(id)));
  const wentToEnd = run.status === 'passed' || run.status === 'empty';
  const hasVanished = ({ id }: Finding) => wentToEnd || listedNow.has(id);

  return {
    check,
    run,
    fixed: [...failedBefore.filter(isFixed), ...passing.filter(wasHidden)],
    broken: failing.filter((finding) => !wasRed(finding) && !isAdded(finding)),
    stillFailing: failing.filter(wasRed),
    added: testsRun(run).filter(isAdded),
    newFailing: failing.filter(isAdded),
    flaky: [...new Map([...flakyBefore, ...flakyNow]).values()].filter(({ id }) => !failingIds.has(id)),
    newlyFlaky: [...flakyNow.values()].filter(({ id }) => !flakyBefore.has(id)),
    notReached: gone.filter((test) => !hasVanished(test)),
    vanished: gone.filter(hasVanished),
  };
}

/** What passes now and did not at the start. */
function gainsOf({ fixed, added }: Comparison): Finding[] {
  return [...fixed, ...added.filter(({ status }) => status === 'passed')];
}

/** The ids of what a check had gained on some tree, from that tree's comparisons. */
export function passingAt(comparisons: Comparison[], { command, cwd }: Check): Set<string> {
  const own = comparisons.filter(({ check }) => check.command === command && check.cwd === cwd);
  return idsOf(own.flatMap(gainsOf));
}

/** The comparison as of an anchor: to lose what was `held` there is breakage, and new gains are named first. */
export function sinceAnchor(comparison: Comparison, held: Set<string>): Comparison {
  const { fixed, broken, stillFailing, newFailing } = comparison;
  const wasHeld = ({ id }: Finding) => held.has(id);
  const notHeld = (finding: Finding) => !wasHeld(finding);
  return {
    ...comparison,
    fixed: [...fixed.filter(notHeld), ...fixed.filter(wasHeld)],
    broken: [...broken, ...stillFailing.filter(wasHeld), ...newFailing.filter(wasHeld)],
    stillFailing: stillFailing.filter(notHeld),
    newFailing: newFailing.filter(notHeld),
  };
}

export function failingIn({ broken, newFailing, stillFailing }: Comparison): Finding[] {
  return [...broken, ...newFailing, ...stillFailing];
}

/** The failures that the task brought about. */
export function causedIn({ broken, newFailing }: Comparison): Finding[] {
  return [...broken, ...newFailing];
}

export function isGreen(comparison: Comparison): boolean {
  return !failingIn(comparison).length && comparison.run.status !== 'empty';
}

export function namesOf(findings: Finding[]): string[] {
  return findings.map((finding) => finding.name);
}

export function reportOf(comparison: Comparison): CheckReport {
  const { check, run } = comparison;
  const failure = ({ name, file, line, message }: Finding): Failure => ({
    name,
    file,
    line,
    message: message ?? run.excerpt,
  });
  return {
    command: labelOf(check),
    passed: isGreen(comparison),
    status: run.status,
    seconds: Math.round(run.seconds * 10) / 10,
    tests: run.status === 'empty' || run.findings.some(({ kind }) => kind === 'test') ? testsRun(run).length : null,
    skipped: run.findings.filter(({ status }) => status === 'skipped').length,
    fixed: namesOf(comparison.fixed),
    broken: namesOf(comparison.broken),
    stillFailing: namesOf(comparison.stillFailing),
    flaky: namesOf(comparison.flaky),
    newFailing: namesOf(comparison.newFailing),
    notReached: namesOf(comparison.notReached),
    failures: failingIn(comparison).slice(0, FAILURES_SHOWN).map(failure),
    hint: run.hint,
    byTally: run.byTally,
  };
}

/** The changed source files whose changed code a step's tests were seen not to run. It runs nothing. */
export function filesNotRun(results: Comparison[]): string[] {
  const tests = results.filter(({ check }) => !isStatic(check));
  // A run that is narrow, or stops early, says nothing about the tests that it left out.
  if (tests.some((result) => result.run.partial || causedIn(result).length)) return [];
  const records = tests.flatMap(({ run }) => Object.entries(run.executed ?? {}));
  return [...groupBy(records, ([path]) => path)].flatMap(([path, all]) =>
    all.some(([, { ran }]) => ran.length) ? [] : path,
  );
}
