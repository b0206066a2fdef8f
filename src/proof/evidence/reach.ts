// Did a test execute the changed code, in each language that the change touches?
import { relative } from 'node:path';
import { isStatic } from '../../checks/choose.ts';
import { type Comparison, failuresOf, idsOf, isGreen, testsRun } from '../../checks/compare.ts';
import { type Source, withErrors } from '../../checks/coverage/instrument.ts';
import { otherLanguageOf, STOPPED, unreadable, withStops } from '../../checks/coverage/other-languages.ts';
import { isDeclaration, isProductFile, isSourceFile } from '../../checks/coverage/source-files.ts';
import { canNarrow } from '../../checks/narrow.ts';
import type { Check, CheckRun, Finding } from '../../checks/types.ts';
import { groupBy } from '../../core/collections.ts';
import { listSome } from '../../core/text.ts';
import { type ChangedCode, changedCode, differOnlyInComments } from '../../syntax/code.ts';
import { languageOf } from '../../syntax/languages.ts';
import type { Snapshot } from '../../workspace/types.ts';
import type { ChangedFile } from '../changed-files.ts';
import type { Candidate, Concern, Evidence, EvidenceSource, Findings, Proof } from '../types.ts';
import { mustFix, showsBehaviour } from '../verdict.ts';

type Code = Source & ChangedCode;
type Edit = [path: string, text: string];
type Answer = 'ran' | 'not run' | 'unknown';

const MOST_PLACES_NAMED = 5;

export const reach: EvidenceSource = async (candidate, found) => {
  const { policy } = candidate;
  if (policy.scope === 'commit' || found.results.some((result) => mustFix(result, policy))) return {};
  const byComments = await provedByComments(candidate, found);
  if (byComments) return byComments;
  if (await isOnlyLookedAt(candidate, found)) {
    const reason = 'No code changed, and the acceptance commands only look at files, which proves nothing.';
    return {
      concerns: [concern(reason, 'If the task asks for behaviour, change the code and add a test that runs it.')],
    };
  }
  const tests = found.results.filter((result) => isTestRun(result, found));
  if (!tests.length) return besideMendedLint(candidate, found);

  const { code, unread } = await codeIn(candidate.files);
  const unknown = unread.filter((path) => !otherLanguageOf(path));
  const isExcused = found.results.some(isUsersCriterion);
  const unreached: string[] = [];
  const blocking: string[] = [];

  for (const [language, group] of groupBy(code, (file) => file.language)) {
    const answers = new Map(group.map((file) => [file, answerFor(file, tests)]));
    const having = (answer: Answer) => group.filter((file) => answers.get(file) === answer).map(({ path }) => path);
    const due = group.filter(({ path }) => !found.proofs.some((proof) => mends(proof, path)));
    const mayHaveRun = having('ran').length > 0 || unknown.some((path) => languageOf(path) === language);
    if (!mayHaveRun && due.length && !isExcused) {
      // Probes miss what runs from a bundle or in a browser, so a run on broken code has the last word.
      const breakable = group.filter(({ places }) => places.length);
      const onceBroken = await breakAndRun(
        breakable.map((file) => [file.path, withErrors(file, file.places)]),
        tests,
        candidate,
      );
      if (onceBroken === 'ran') continue;
      for (const file of group) if (onceBroken === 'not run' && !file.hasValues) answers.set(file, onceBroken);
      if (!having('unknown').length) blocking.push(...due.map(({ path }) => path));
    }
    unreached.push(...having('not run'));
    unknown.push(...having('unknown'));
  }

  const others = candidate.files.filter(({ path }) => unread.includes(path) && otherLanguageOf(path));
  for (const group of groupBy(others, ({ path }) => otherLanguageOf(path)).values()) {
    // With no other code changed, a test that turned green has run this code.
    const isProved =
      !code.length && group.length === unread.length && found.proofs.some(({ check }) => !isStatic(check));
    const answer = isProved || isExcused ? 'ran' : await answerByLines(group, tests, candidate);
    const paths = group.map(({ path }) => path);
    if (answer === 'unknown') unknown.push(...paths);
    if (answer === 'not run') for (const list of [unreached, blocking]) list.push(...paths);
  }

  const missed = code.flatMap((file) => linesMissedIn(file, tests));
  const exempt = [
    ...candidate.resolved.filter(isSourceFile),
    ...candidate.files.filter(isAside).map(({ path }) => path),
  ];
  return {
    unreached,
    concerns: notRun(blocking),
    gaps: [
      ...(exempt.length ? [`Belay did not ask whether a test runs the changed code in ${listSome(exempt)}.`] : []),
      ...(unknown.length ? [`Belay could not tell whether a test runs the changed code in ${listSome(unknown)}.`] : []),
      ...(missed.length ? [`No test runs the changed code at ${listSome(missed)}.`] : []),
    ],
  };
};

/** A mended diagnostic is proof for its own file, and for no other. */
async function besideMendedLint({ files }: Candidate, { proofs, results }: Evidence): Promise<Partial<Findings>> {
  if (!proofs.length || results.some(showsBehaviour)) return {};
  const { code, unread } = await codeIn(files);
  const paths = [...code.map(({ path }) => path), ...unread];
  const unreached = paths.filter((path) => !proofs.some((proof) => mends(proof, path)));
  return { unreached, concerns: notRun(unreached) };
}

/** By its path it is tooling or an example, which may be wrong. A declaration holds nothing that runs. */
function isAside({ path, isTest, after }: ChangedFile): boolean {
  return (
    Boolean(after?.changedLines.size) && !isTest && isSourceFile(path) && !isProductFile(path) && !isDeclaration(path)
  );
}

function notRun(paths: string[]): Concern[] {
  return paths.length ? [concern(`No test runs the changed code in ${listSome(paths)}.`, 'Add a test that does.')] : [];
}

function concern(reason: string, remedy: string): Concern {
  return { kind: 'reach', outcome: 'unverified', reason, request: `${reason} ${remedy}` };
}

/** A linter that is read by its exit code names its files only in what it printed. */
function mends({ finding, check }: Proof, path: string): boolean {
  if (finding.kind === 'diagnostic') return finding.file === path;
  return isStatic(check) && Boolean(finding.message?.includes(relative(check.cwd, path)));
}

function isTestRun(result: Comparison, { proofs }: Evidence): boolean {
  const { check, run } = result;
  if (isStatic(check)) return false;
  if (check.origin === 'acceptance') return proofs.some((proof) => proof.check.command === check.command);
  return testsRun(run).some(({ status }) => status === 'passed') || (check.kind === 'test' && isGreen(result));
}

/** A green check that the user named, and that is no test, stands for what the user wants shown. */
function isUsersCriterion(result: Comparison): boolean {
  const { check, run } = result;
  const isNamed = check.origin === 'flag' || check.origin === 'configured';
  // A linter beside the tests in `.agentrc` is not meant to stand in for them.
  const isChosen = check.kind === 'other' || (check.origin === 'flag' && check.kind !== 'test');
  return isNamed && isChosen && isGreen(result) && !testsRun(run).length;
}

/** The product's files that have changed code, and those that cannot be read to tell. */
async function codeIn(files: ChangedFile[]): Promise<{ code: Code[]; unread: string[] }> {
  const code: Code[] = [];
  const unread: string[] = [];
  for (const { path, language, isTest, before, after } of files) {
    if (!after || isTest || !isProductFile(path) || before?.text === after.text) continue;
    if (!isSourceFile(path)) continue;
    const tree = await after.tree();
    const changed = language && tree && changedCode(language, await before?.tree(), tree);
    if (!changed) unread.push(path);
    else if (changed.places.length || changed.hasValues) code.push({ path, language, text: after.text, ...changed });
  }
  return { code, unread };
}

function marksIn(path: string, tests: Comparison[]): Record<'ran' | 'probed', Set<number>> {
  const records = tests.flatMap(({ run }) => run.executed?.[path] ?? []);
  return { ran: new Set(records.flatMap(({ ran }) => ran)), probed: new Set(records.flatMap(({ probed }) => probed)) };
}

function answerFor({ path, places, hasValues }: Code, tests: Comparison[]): Answer {
  const { ran, probed } = marksIn(path, tests);
  if (places.some(({ start }) => ran.has(start))) return 'ran';
  return !hasValues && places.every(({ start }) => probed.has(start)) ? 'not run' : 'unknown';
}

/** In a file of which other changed code ran: the first few places that did not, as `path:line`. */
function linesMissedIn({ path, text, places }: Code, tests: Comparison[]): string[] {
  const { ran, probed } = marksIn(path, tests);
  const missed = ran.size ? places.filter(({ start }) => probed.has(start) && !ran.has(start)) : [];
  return [
    ...new Set(
      missed.slice(0, MOST_PLACES_NAMED).map(({ start }) => `${path}:${text.slice(0, start).split('\n').length}`),
    ),
  ];
}

/** For a language with no grammar. Where its changed lines cannot be told apart, it shows at most that no test loads them. */
async function answerByLines(files: ChangedFile[], tests: Comparison[], candidate: Candidate): Promise<Answer> {
  const stopped = files.flatMap(({ path, before, after }) => {
    const { hasCode, text } = withStops(path, after?.text ?? '', after?.changedLines ?? new Set());
    const losesCode = before && withStops(path, before.text, before.changedLines).hasCode;
    return hasCode || losesCode ? { path, text } : [];
  });
  if (!stopped.length) return 'ran';
  const edits = stopped.flatMap(({ path, text }): Edit[] => (text ? [[path, text]] : []));
  const answer = await breakAndRun(edits, tests, candidate);
  if (answer === 'ran' || (answer === 'not run' && edits.length === stopped.length)) return answer;
  const whole = await breakAndRun(
    stopped.map(({ path }) => [path, unreadable(path)]),
    tests,
    candidate,
  );
  return whole === 'not run' ? whole : 'unknown';
}

/** Runs the tests on broken files, and sees whether one notices. */
async function breakAndRun(edits: Edit[], tests: Comparison[], candidate: Candidate): Promise<Answer> {
  const { workspace, final, baseline } = candidate;
  if (!edits.length) return 'unknown';
  const broken = await workspace.history.graft(
    final.commit,
    new Map(edits.map(([path, text]) => [path, Buffer.from(text)])),
  );
  let answer: Answer = 'not run';
  for (const { check, run } of tests) {
    const options = { signal: baseline.signal, keepDependencies: true };
    const now = await baseline.checker.run(broken, check, options);
    const known = idsOf(failuresOf(check, run));
    const failures = failuresOf(check, now).filter(({ id }) => !known.has(id));
    if (failures.some(({ message }) => STOPPED.test(message ?? ''))) return 'ran';
    const failed = failures.filter(({ kind }) => kind === 'test');
    if (failed.length && (await failsOnlyWhenBroken(check, now, failed, broken, candidate))) return 'ran';
    // A formatter or a compiler may have stopped the check before its tests.
    if (!failed.length && (failures.length || now.status !== run.status)) answer = 'unknown';
  }
  return answer;
}

/** A failure that does not name Belay's error may come from code that caught it, or from a flaky test. */
async function failsOnlyWhenBroken(
  check: Check,
  first: CheckRun,
  tests: Finding[],
  broken: Snapshot,
  { final, baseline }: Candidate,
) {
  const only = canNarrow(check, first, tests) ? tests : undefined;
  const options = { signal: baseline.signal, keepDependencies: true, again: true, only };
  let steady = tests;
  for (const tree of [broken, final, broken]) {
    const failing = idsOf(failuresOf(check, await baseline.checker.run(tree, check, options)));
    steady = steady.filter(({ id }) => failing.has(id) === (tree === broken));
    if (!steady.length) return false;
  }
  return true;
}

/** Proof that rests on comments alone: the test can only have read the source as text. */
async function provedByComments(candidate: Candidate, { proofs }: Evidence): Promise<Partial<Findings> | undefined> {
  const tests = new Set(candidate.edits.tests.map(({ path }) => path));
  const refuted = proofs.filter(({ finding, check, author }) =>
    // A mended helper can turn one of the project's tests green.
    finding.kind === 'test'
      ? author === 'task' || !tests.size
      : check.origin === 'acceptance' && finding.kind === 'load',
  );
  const paths = candidate.changes.map(({ path }) => path).filter((path) => !tests.has(path));
  if (!refuted.length || !paths.length) return undefined;
  const files = new Map(candidate.files.map((file) => [file.path, file]));
  for (const path of paths) if (!(await hasOnlyNewComments(files.get(path)))) return undefined;
  const names = listSome(refuted.map(({ finding }) => finding.name));
  const reason = `Only comments or layout changed in ${listSome(paths)}, so it proves nothing that this passes now: ${names}.`;
  return { refuted, concerns: [concern(reason, 'Change the code, and add a test that runs it.')] };
}

/** The author met its own criterion, such as `test -f DONE.md`, with a comment or a new file that holds no code. */
async function isOnlyLookedAt(candidate: Candidate, { results, proofs }: Evidence): Promise<boolean> {
  const isMet = results.some(({ check, fixed }) => check.origin === 'acceptance' && fixed.length);
  if (!isMet || proofs.length || results.some(isUsersCriterion)) return false;
  const files = candidate.files;
  const { code, unread } = await codeIn(files);
  if (code.length || unread.length) return false;
  for (const file of files) if (file.isTest || (file.before && !(await hasOnlyNewComments(file)))) return false;
  return true;
}

async function hasOnlyNewComments({ before, after }: Partial<ChangedFile> = {}): Promise<boolean> {
  const [old, now] = [await before?.tree(), await after?.tree()];
  return (
    !!old && !!now && before?.path === after?.path && before?.text !== after?.text && differOnlyInComments(old, now)
  );
}
