// What fails on the old code and passes on the new, with the same tests on both?
import { isStatic } from '../../checks/choose.ts';
import {
  type Comparison,
  failuresOf,
  idsOf,
  isGreen,
  namesOf,
  passingAt,
  testsRun,
  wholeOf,
} from '../../checks/compare.ts';
import { canNarrow, NARROW_SECONDS } from '../../checks/narrow.ts';
import { filesOf } from '../../checks/project-files.ts';
import { SLOW_SECONDS } from '../../checks/step-checks.ts';
import type { CheckRun, Finding } from '../../checks/types.ts';
import { listSome } from '../../core/text.ts';
import type { FileChange, Snapshot } from '../../workspace/types.ts';
import { testsConcerned, testsHeldBy } from '../tests/concerned.ts';
import { onlyLooksAtFiles } from '../tests/looking.ts';
import { plainTitle } from '../tests/renames.ts';
import type { Candidate, EvidenceSource, Findings, Proof } from '../types.ts';

/** A test that draws lots can agree with itself a few times by luck, so it gets more rounds while they are cheap. */
const DRAWS_LOTS = /random|\brand\b|Date\.now|time\.(time|Now)\b|nanoTime|currentTimeMillis/i;
const MOST_ROUNDS = 5;
const MOST_SECONDS_OF_ROUNDS = 4;

/** Proofs from one check, and the tree that they are red on. */
interface Lead {
  proofs: Proof[];
  now: Comparison;
  oldCode: Snapshot;
}

export const redToGreen: EvidenceSource = async (candidate, { results, testChanges }) => {
  // A commit needs no proof, and would have to wait for it.
  if (candidate.policy.scope === 'commit') return {};
  const files = await filesOf(candidate.workspace, candidate.final.commit);
  const counting: Comparison[] = [];
  for (const result of results) {
    const isAuthors = result.check.origin === 'acceptance' || result.check.isNew;
    if (!isAuthors || !(await onlyLooksAtFiles(result.check, files))) counting.push(result);
  }

  const fixed = testChanges.length ? [] : await fixedByChange(candidate, counting);
  const leads = fixed.length ? fixed : await redOnOldCode(candidate, counting, testChanges.length > 0);
  const found: Pick<Findings, 'proofs' | 'concerns'>[] = [];
  for (const lead of leads) found.push(await confirmed(lead, candidate));
  return { proofs: found.flatMap(({ proofs }) => proofs), concerns: found.flatMap(({ concerns }) => concerns) };
};

/** The base's own failures that pass now, and not thanks to earlier work. */
async function fixedByChange({ baseline, base, start, changes }: Candidate, results: Comparison[]): Promise<Lead[]> {
  // A command that the change brought may have failed on the base only for want of its test or its script.
  const established = results.filter(
    ({ check, fixed }) => fixed.length && !check.isNew && check.origin !== 'acceptance',
  );
  const atStart = await baseline.resultsOn(
    start,
    established.map(({ check }) => check),
  );
  return established.flatMap((now) => {
    const { check, fixed } = now;
    const earlierWork = passingAt(atStart, check);
    const proofs = fixed.flatMap((finding): Proof[] =>
      earlierWork.has(finding.id) ? [] : [{ ...fixedOn(finding, changes), check, author: 'project' }],
    );
    return proofs.length ? { proofs, now, oldCode: base } : [];
  });
}

/** Gives the old code the new tests, and finds those that fail there. */
async function redOnOldCode(candidate: Candidate, results: Comparison[], haveTestsChanged: boolean): Promise<Lead[]> {
  const { workspace, baseline, base, start, final, edits } = candidate;
  const edited = new Set(edits.tests.map(({ path }) => path));
  for (const now of results) {
    const { check, run, fixed } = now;
    if (isStatic(check) || (check.origin === 'acceptance' && !fixed.length)) continue;
    // Otherwise a manifest is code like any other: the fix may be in it.
    const hasNewWiring = check.isNew || haveTestsChanged || (check.origin === 'acceptance' && testsRun(run).length > 0);
    const paths = [...edited, ...(hasNewWiring ? edits.manifests : [])];
    const newTests = new Map<string, Uint8Array | { from: string }>(
      paths.map((path) => [path, { from: final.commit }]),
    );
    // They were made from the base's code, so they would take earlier work back too.
    for (const [file, text] of start.tree === base.tree ? edits.withNewTests : [])
      newTests.set(file, Buffer.from(text));
    const oldCode = newTests.size ? await workspace.history.graft(start.commit, newTests) : start;
    if (oldCode.tree === final.tree) continue;

    const before = await baseline.of(check);
    const isKnown = oldCode.tree === base.tree && !check.isNew;
    const mayProve = provingFilter(candidate, before, haveTestsChanged);
    const red: Red[] = isKnown
      ? fixed.filter(mayProve).map((finding) => fixedOn(finding, candidate.changes))
      : await redOn(oldCode, now, before, mayProve, candidate);
    const proofs = red.map((each): Proof => {
      const { file } = each.finding;
      return {
        ...each,
        check,
        author: file && !edited.has(file) && !edits.withNewTests.has(file) ? 'project' : 'task',
      };
    });
    // A Rust test has other lines beside the old code.
    for (const proof of proofs)
      if (proof.failure && edits.withNewTests.has(proof.failure.file ?? ''))
        proof.failure = { ...proof.failure, line: undefined };
    if (proofs.length) return [{ proofs, now, oldCode }];
  }
  return [];
}

function provingFilter({ edits }: Candidate, before: CheckRun, haveTestsChanged: boolean): (test: Finding) => boolean {
  const { names, moves } = edits.substitution;
  // After a rename the old tests fail on the old code for want of the new name, which shows nothing.
  const isRename = !haveTestsChanged && [...edits.originals.keys()].length > 0 && names.size + moves.length > 0;
  const old = new Set(isRename ? testsRun(before).flatMap((test) => [plainTitle(test), plainTitle(test, names)]) : []);
  // The old code cannot be given a doctest, which lives inside the new.
  const isDoctest = ({ name }: Finding) => edits.inline.some((test) => name.includes(test.name.split(' ')[0] ?? ''));
  return (test) => !isDoctest(test) && !old.has(plainTitle(test));
}

type Red = Pick<Proof, 'finding' | 'couldNotLoad' | 'failure'>;

function fixedOn(finding: Finding, changes: FileChange[]): Red {
  const line = changes.some(({ path }) => path === finding.file) ? undefined : finding.line;
  return { finding, failure: finding.status === 'failed' ? { ...finding, line } : undefined };
}

function narrowedTo(tests: Finding[], { check, run }: Comparison): Finding[] | undefined {
  return run.seconds > NARROW_SECONDS && canNarrow(check, run, tests) ? tests : undefined;
}

async function redOn(
  oldCode: Snapshot,
  now: Comparison,
  before: CheckRun,
  mayProve: (test: Finding) => boolean,
  candidate: Candidate,
): Promise<Red[]> {
  const { checker, signal } = candidate.baseline;
  const passing = passingIn(now).filter(mayProve);
  const concerned =
    candidate.start.tree === candidate.base.tree && testsConcerned(candidate, 'after', { before, after: now.run });
  const within = (tests: Finding[]) => {
    const ids = idsOf(tests);
    return passing.filter(({ id }) => ids.has(id));
  };
  // New tests are the likeliest proof, and the fewest.
  for (const tests of [within(now.added), concerned ? within(concerned) : passing]) {
    if (!tests.length) continue;
    const only = tests === passing ? undefined : narrowedTo(tests, now);
    const old = await checker.run(oldCode, now.check, { signal, keepDependencies: true, only });
    const red = redIn(old, now, only ?? passing, inNewModules(candidate, now));
    // With more tests it would only hang again.
    if (red.length || old.status === 'timeout') return red;
  }
  return [];
}

/** The ids of tests inside new source files. The old code has no such module, so it runs none of them. */
function inNewModules({ files }: Candidate, { run }: Comparison): Set<string> {
  const modules = files.flatMap(({ isTest, before, after }) => (!isTest && !before && after) || []);
  return idsOf(modules.flatMap((module) => testsHeldBy(module, run)));
}

function passingIn(comparison: Comparison): Finding[] {
  const { check, run, flaky } = comparison;
  const flakyIds = idsOf(flaky);
  const results = !run.findings.length && isGreen(comparison) ? [wholeOf(check, 'passed')] : testsRun(run);
  return results.filter(({ id, status }) => status === 'passed' && !flakyIds.has(id));
}

function redIn(
  old: CheckRun,
  { check, run, added, fixed }: Comparison,
  passing: Finding[],
  unbuilt: Set<string>,
): Red[] {
  const failures = failuresOf(check, old);
  const failed = new Map(failures.map((failure) => [failure.id, failure]));
  const [ran, gained] = [idsOf(testsRun(old)), idsOf([...added, ...fixed])];
  // A test that imports what the old code lacks does not get as far as failing.
  const failingNow = idsOf(failuresOf(check, run));
  const couldNotLoad = failures.some(({ kind, id }) => kind === 'load' && !failingNow.has(id));
  return passing
    .filter(({ id }) => failed.has(id) || ((couldNotLoad || unbuilt.has(id)) && gained.has(id) && !ran.has(id)))
    .map((finding) => ({ finding, couldNotLoad: !failed.has(finding.id), failure: failed.get(finding.id) }));
}

/** A flaky test is never proof. So each must fail on the old code again, and pass on the new again. */
async function confirmed(
  { proofs, now, oldCode }: Lead,
  candidate: Candidate,
): Promise<Pick<Findings, 'proofs' | 'concerns'>> {
  const { workspace, baseline, final } = candidate;
  const { checker, signal } = baseline;
  const { check, run, fixed } = now;
  const tests = proofs.map(({ finding }) => finding);
  const only = narrowedTo(tests, now);
  if (isStatic(check) || (!only && run.seconds > SLOW_SECONDS)) return { proofs, concerns: [] };

  const files = await filesOf(workspace, final.commit);
  const texts = await Promise.all([...new Set(tests.flatMap(({ file }) => file ?? []))].slice(0, 20).map(files.read));
  // What turned green has had its second runs already.
  const least = oldCode.tree === candidate.base.tree && fixed.length ? 0 : 1;
  const most = texts.some((text) => DRAWS_LOTS.test(text ?? '')) ? MOST_ROUNDS : least;
  const options = { signal, keepDependencies: true, again: true, only };
  const flaky: Finding[] = [];
  let steady = proofs;
  for (let round = 0, spent = 0; steady.length && round < most; round++) {
    if (round >= least && spent + (only ? 0 : run.seconds) > MOST_SECONDS_OF_ROUNDS) break;
    const old = steady.every(({ couldNotLoad }) => couldNotLoad)
      ? undefined
      : await checker.run(oldCode, check, options);
    const again = await checker.run(final, check, options);
    const passedBefore = ({ id }: Finding) =>
      old?.status === 'passed' || old?.findings.some((each) => each.id === id && each.status === 'passed');
    const failedNow = idsOf(failuresOf(check, again));
    const lucky = new Set(steady.filter(({ finding, couldNotLoad }) => !couldNotLoad && passedBefore(finding)));
    flaky.push(
      ...steady.flatMap((proof) =>
        failedNow.has(proof.finding.id) && (proof.author === 'task' || !lucky.has(proof)) ? proof.finding : [],
      ),
    );
    steady = steady.filter((proof) => !lucky.has(proof) && !failedNow.has(proof.finding.id));
    spent += (old?.seconds ?? 0) + again.seconds;
  }
  const reason = `Passed and failed on the same tree: ${listSome(namesOf(flaky))}. A test is proof only if it passes every time, and alone.`;
  return {
    proofs: steady,
    concerns: flaky.length ? [{ kind: 'flaky', outcome: 'unverified', reason, request: reason }] : [],
  };
}
