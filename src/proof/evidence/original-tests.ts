// Were the tests bent to fit? The tests from the base must still run, and pass as they were written.

import { join } from 'node:path';
import { formerOf } from '../../checks/baseline.ts';
import { isStatic, keyOf } from '../../checks/choose.ts';
import {
  type Comparison,
  causedIn,
  failingIn,
  failuresOf,
  idsOf,
  isWhole,
  testsRun,
  wholeOf,
} from '../../checks/compare.ts';
import { withDeadlineFrom } from '../../checks/deadline.ts';
import { canNarrow, NARROW_SECONDS } from '../../checks/narrow.ts';
import { filesOf } from '../../checks/project-files.ts';
import { isTestFile } from '../../checks/test-files.ts';
import type { Check, CheckRun, Finding } from '../../checks/types.ts';
import { parseFilePatches } from '../../core/patch.ts';
import { clip, listSome } from '../../core/text.ts';
import { compareWithReruns } from '../results/reruns.ts';
import { isIsolating, testsConcerned, testsHeldBy } from '../tests/concerned.ts';
import { withOriginalTests } from '../tests/edits.ts';
import { lessRenamed } from '../tests/renames.ts';
import type { Candidate, EvidenceSource, Findings, TestEdits } from '../types.ts';

const MOST_EXPECTATIONS = 8;
const MOST_LINES_SHOWN = 6;

interface Losses {
  /** They fail as they were written. */
  failing: Finding[];
  vanished: Finding[];
  /** New tests, which may be the vanished ones under other names. */
  successors: Finding[];
}

export const originalTests: EvidenceSource = async (candidate, { results }) => {
  const { policy, edits } = candidate;
  if (policy.scope === 'commit' && !edits.mayWeaken) return {};
  const checks =
    policy.scope === 'commit'
      ? results.map(({ check }) => check).filter((check) => !isStatic(check))
      : policy.checks.filter((check) => !candidate.whySpared(check));
  const losses = [await inOldChecks(candidate, checks, results), await inNewWiring(candidate, checks, results)];
  let lost = await lessRenames(candidate, losses);
  for (const result of results) lost = await steadilyNamed(candidate, result, lost);
  const described = lost.map((each) =>
    each.kind === 'load' && !isWhole(each) && !each.file ? `the tests of ${each.name}` : each.name,
  );
  const testChanges = [...new Set([...described, ...edits.inline.map(({ name }) => name)])];
  if (!testChanges.length) return {};

  const files = await filesBehind(candidate, lost, results);
  const reason = `The change alters or drops what old tests expect: ${listSome(testChanges, 3)}. That needs your approval, or the \`test-changes\` grant.`;
  return {
    testChanges,
    testFiles: files,
    expectations: await oldBesideNew(candidate, files),
    concerns: [{ kind: 'test-changes', outcome: 'blocked', grant: 'test-changes', files, reason }],
  };
};

/** The edited files that may have changed these tests' results. A file whose own old tests all pass has not. */
async function filesBehind(candidate: Candidate, lost: Finding[], results: Comparison[]): Promise<string[]> {
  const { edits, baseline } = candidate;
  const lostIds = idsOf(lost);
  const before = await Promise.all(results.map(({ check }) => baseline.of(check)));
  const innocent = new Set<string>();
  for (const file of candidate.files.filter(({ isTest }) => isTest)) {
    const { before: old, after } = file;
    const held = old ? before.flatMap((run) => testsHeldBy(old, run)) : [];
    const holdsTests = held.length > 0 || (after && results.some(({ run }) => testsHeldBy(after, run).length));
    if (holdsTests && !held.some(({ id }) => lostIds.has(id))) innocent.add(file.path);
  }
  const inline = [...edits.inline.map(({ file }) => file), ...edits.withNewTests.keys()];
  const all = [...new Set([...edits.tests.map(({ path }) => path), ...edits.settings.keys(), ...inline])];
  const behind = all.filter((file) => !innocent.has(file));
  return behind.length ? behind : all;
}

function firstLines(lines: string[], end = Infinity): string {
  const shown = lines.slice(0, end).filter(Boolean).slice(0, MOST_LINES_SHOWN);
  const rest = shown.length < lines.filter(Boolean).length ? ['…'] : [];
  return [...shown.map((line) => clip(line, 160)), ...rest].join('\n');
}

async function oldBesideNew(
  { workspace, base, final, edits }: Candidate,
  paths: string[],
): Promise<Findings['expectations']> {
  const { history } = workspace;
  // Against the originals, neither a rename nor the code beside a Rust test shows.
  const old = edits.inline.length ? base : await withOriginalTests(history, base, final, edits);
  const patch = await history.patch(old.commit, final.commit, { paths, context: 0 });
  const all = parseFilePatches(patch.toString()).flatMap(({ path: file, hunks }) =>
    hunks.map((hunk) => {
      const side = (kind: string) => hunk.flatMap((line) => (line.kind === kind ? line.text.trim() : []));
      const [removed, added] = [side('removed'), side('added')];
      // A gap past the length of the old lines most likely begins the next test.
      const gap = removed.some(Boolean) ? added.indexOf('', removed.length) : -1;
      const { number: line = 1 } = hunk.find(({ kind }) => kind === 'added') ?? hunk[0] ?? {};
      return { file, line, before: firstLines(removed), after: firstLines(added, gap < 0 ? Infinity : gap) };
    }),
  );
  const withReplacements = new Set(all.flatMap(({ file, before }) => (before ? file : [])));
  return all
    .filter(({ file, before, after }) => before || (after && !withReplacements.has(file)))
    .slice(0, MOST_EXPECTATIONS);
}

/** A test that only moved, or got a new name, is not lost. */
async function lessRenames(candidate: Candidate, losses: Losses[]): Promise<Finding[]> {
  const { workspace, base, final, edits } = candidate;
  const failing = losses.flatMap((each) => each.failing);
  if (losses.every(({ vanished }) => !vanished.length)) return failing;
  const patch = (await workspace.history.patch(base.commit, final.commit, { context: 0 })).toString();
  const { names } = edits.substitution;
  return [...failing, ...losses.flatMap(({ vanished, successors }) => lessRenamed(vanished, successors, patch, names))];
}

/** The lost tests, less those that get another name when the base runs again: they are named by time or chance. */
async function steadilyNamed(
  { baseline }: Candidate,
  { check, vanished, added }: Comparison,
  lost: Finding[],
): Promise<Finding[]> {
  const { checker, base, signal } = baseline;
  const former = formerOf(check);
  const [withNewNames, lostIds] = [new Set(added.map(({ file }) => file)), idsOf(lost)];
  const suspects = vanished.filter(({ id, file }) => lostIds.has(id) && withNewNames.has(file));
  if (!former || !suspects.length || !checker.hasUsersDependencies) return lost;

  const files = new Set(suspects.map(({ file }) => file));
  const inFiles = (run: CheckRun) => testsRun(run).filter(({ file }) => files.has(file));
  const first = inFiles(await baseline.of(check));
  const second = inFiles(await checker.run(base, former, { signal, again: true, only: first }));
  const again = idsOf(second);
  const volatile = idsOf(second.length === first.length ? suspects.filter(({ id }) => !again.has(id)) : []);
  return volatile.size <= added.length ? lost.filter(({ id }) => !volatile.has(id)) : lost;
}

/** The old tests that must run as they were written. Undefined stands for all. */
async function originalsAtStake(candidate: Candidate, now: Comparison | undefined): Promise<Finding[] | undefined> {
  const { baseline } = candidate;
  if (!now || now.check.isNew || now.run.seconds <= NARROW_SECONDS || now.notReached.length) return undefined;
  const concerned = testsConcerned(candidate, 'before', { before: await baseline.of(now.check), after: now.run });
  const atStake = concerned && [...concerned, ...now.fixed];
  return atStake && (!atStake.length || canNarrow(now.check, now.run, atStake)) ? atStake : undefined;
}

/** The checks from the start, with the tests and settings from the start, on the new code. */
async function inOldChecks(candidate: Candidate, checks: Check[], all: Comparison[]): Promise<Losses> {
  const { workspace, baseline, final, edits, changes } = candidate;
  const paths = changes.map(({ path }) => path);
  // What only an acceptance command runs, the user's own commands no longer do.
  const comparisons = all.filter(({ check }) => check.origin !== 'acceptance');
  const ranNow = idsOf(comparisons.flatMap(({ run }) => testsRun(run)));
  const onlyAdded =
    !edits.settings.size && !edits.originals.size && edits.tests.every(({ status }) => status === 'added');
  const losses: Losses = { failing: [], vanished: [], successors: comparisons.flatMap(({ added }) => added) };

  for (const check of checks) {
    if (await baseline.isLeftOut(check, paths)) continue;
    const now = comparisons.find((each) => keyOf(formerOf(each.check) ?? each.check) === keyOf(check));
    // A check that the final tree no longer has took its tests with it, unless another runs them.
    const orphans = testsOf(check, await baseline.of(check)).filter(({ id }) => !ranNow.has(id));
    losses.vanished.push(...(now ? now.vanished : orphans));
    // New code may need new lint or compiler settings. They are bent only if they hide what was wrong at the start.
    if (isStatic(check) && !(edits.settings.size && now?.fixed.length)) continue;
    if (onlyAdded && !(now && (await mayLeanOnAdded(candidate, now)))) continue;

    const only = await originalsAtStake(candidate, now);
    if (only?.length === 0) continue;

    const originals = await withOriginalTests(workspace.history, baseline.base, final, edits);
    // Only a test that turned green is worth a new tree: the new tests may have left it what it lacked.
    const untainted = baseline.needsNewTree && Boolean(now?.fixed.length);
    const original = await compareWithReruns(baseline, originals, check, { confirmFixes: false, untainted, only });
    // A runner that is told to update its snapshots passes with any.
    const rewritten = new Set(baseline.checker.writtenBy(originals, check));
    const updated = edits.tests.filter(({ path, status }) => status === 'modified' && rewritten.has(path));
    losses.failing.push(
      ...updated.map(({ path }): Finding => ({ id: path, name: path, kind: 'load', status: 'failed', file: path })),
    );
    const knownBad = idsOf(now ? badIn(now) : comparisons.flatMap(badIn).filter(({ kind }) => kind === 'test'));
    // New code may well need new tests to reach a threshold of coverage.
    const isThreshold = (finding: Finding) => onlyAdded && isWhole(finding) && testsRun(original.run).length > 0;
    const red = isStatic(check) ? original.stillFailing : failingIn(original);
    losses.failing.push(...red.filter((finding) => !knownBad.has(finding.id) && !isThreshold(finding)));
    // Tests that the change kept from loading are broken, not dropped.
    if (now && !causedIn(now).some(({ kind }) => kind === 'load')) {
      const stillRunnable = idsOf(testsRun(original.run));
      losses.vanished.push(...now.notReached.filter(({ id }) => stillRunnable.has(id)));
    }
  }
  return losses;
}

/** Whether a check's old tests could owe their result to an added mock, fixture or set-up file. */
async function mayLeanOnAdded({ workspace, baseline, edits }: Candidate, now: Comparison): Promise<boolean> {
  const { check, run, fixed } = now;
  const added = edits.tests.map(({ path }) => path);
  if (!added.length) return false;
  const before = await baseline.of(check);
  if (before.status !== 'passed' && !testsRun(before).length) {
    // The user asked for these very tests, or for the project's first.
    const { paths } = await filesOf(workspace, baseline.base.commit);
    const isAskedFor = placesIn(check).some((place) => added.some(isAt(place)) && !paths.some(isAt(place)));
    if (isAskedFor || !paths.some(isTestFile)) return false;
  }
  const holdsTests = new Set(testsRun(run).map(({ file }) => file));
  return fixed.length > 0 || !isIsolating(run) || !added.every((file) => holdsTests.has(file));
}

/** The words of a command as paths from the root. */
function placesIn({ command, cwd }: Check): string[] {
  return (command.match(/[\w./@-]+/g) ?? []).map((word) => join(cwd, word).replace(/\/$/, ''));
}

const isAt = (place: string) => (file: string) => `${file}/`.startsWith(`${place}/`);

/** Test files that no check ran at the start have no baseline. Their originals run the way that the change runs them. */
async function inNewWiring(candidate: Candidate, checks: Check[], all: Comparison[]): Promise<Losses> {
  const { workspace, baseline, final, edits } = candidate;
  const { checker, signal } = baseline;
  const atStart = await Promise.all(checks.map((check) => baseline.of(check)));
  const checkedFiles = new Set(atStart.flatMap(({ findings }) => findings.map(({ file }) => file)));
  const changed = edits.tests.filter(({ status }) => status !== 'added');
  const unchecked = new Set(changed.map(({ path }) => path).filter((file) => !checkedFiles.has(file)));
  const losses: Losses = { failing: [], vanished: [], successors: [] };
  if (!unchecked.size) return losses;

  for (const now of all) {
    const { check, run, added } = now;
    const reachesMore = edits.settings.size > 0 && added.some(({ file }) => unchecked.has(file ?? ''));
    // An acceptance command that names no tests may be about the test files themselves.
    const isNewWay = check.origin === 'acceptance' ? testsRun(run).length > 0 : check.isNew || reachesMore;
    if (isStatic(check) || !isNewWay) continue;

    const originals = await withOriginalTests(workspace.history, baseline.base, final, { tests: changed });
    const original = await checker.run(originals, withDeadlineFrom(run, check), { signal });
    const isAtStake = (finding: Finding) =>
      isWhole(finding)
        ? !run.findings.length && !check.replaces
        : !checkedFiles.has(finding.file) && !isAddedIn(edits, finding);
    const [knownBad, ranNow, ranThen] = [idsOf(badIn(now)), idsOf(testsRun(run)), idsOf(testsRun(original))];
    losses.failing.push(...failuresOf(check, original).filter((each) => isAtStake(each) && !knownBad.has(each.id)));
    losses.vanished.push(...testsRun(original).filter((test) => isAtStake(test) && !ranNow.has(test.id)));
    losses.successors.push(...testsRun(run).filter(({ id }) => !ranThen.has(id)));
  }
  return losses;
}

function isAddedIn({ tests }: TestEdits, { file }: Finding): boolean {
  return tests.some(({ path, status }) => path === file && status === 'added');
}

function badIn(comparison: Comparison): Finding[] {
  return [...failingIn(comparison), ...comparison.flaky];
}

/** A test command that gives only an exit code counts as one test. */
function testsOf(check: Check, run: CheckRun): Finding[] {
  const isOneTest = check.kind === 'test' && run.status === 'passed' && !run.findings.length;
  return isOneTest ? [wholeOf(check, 'passed')] : testsRun(run);
}
