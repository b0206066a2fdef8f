// From evidence to an outcome. Nothing here runs anything.

import { isStatic, labelOf } from '../checks/choose.ts';
import { causedIn, failingIn, isGreen, loadsNoTest, namesOf, reportOf, testsRun } from '../checks/compare.ts';
import { describeHint, headlineOf } from '../checks/describe.ts';
import type { Check } from '../checks/types.ts';
import { groupBy } from '../core/collections.ts';
import { UNCHECKED_CHORE } from '../core/delivery.ts';
import type { Doubt, ReceiptFindings } from '../core/events.ts';
import { NO_CHECK_BEARS, NOTHING_CHANGED } from '../core/outcome.ts';
import { listSome, oneLine, plural, withFullStop } from '../core/text.ts';
import { denialOfTestChanges, grantsForTestChanges } from '../policy/grants.ts';
import type { CheckResult, Concern, Evidence, Findings, ProofPolicy, Verdict } from './types.ts';

export function noFindings(): Findings {
  return {
    proofs: [],
    refuted: [],
    met: [],
    concerns: [],
    doubts: [],
    unreached: [],
    gaps: [],
    testChanges: [],
    testFiles: [],
    expectations: [],
  };
}

/** Red in a way that the change must mend: it broke the check, or was asked to make it pass. */
export function mustFix(result: CheckResult, policy: ProofPolicy): boolean {
  const { check, run, vanished, isWaived } = result;
  if (causedIn(result).length) return true;
  if (isGreen(result)) return false;
  if (check.accepted || isKeptFromCommit(result, policy)) return true;
  if (run.status !== 'empty') return (Boolean(policy.isFix) || check.origin === 'flag') && !isWaived;
  // Whoever commits may drop some tests, but a runner that finds none at all is broken.
  return check.origin === 'flag' || (policy.scope === 'commit' && !check.related && vanished.length > 0);
}

/** A test that the sandbox keeps from running fails on HEAD too, and would hide whatever the commit does to it. */
function isKeptFromCommit(
  { check, run, stillFailing }: CheckResult,
  { scope, knownFailures = [] }: ProofPolicy,
): boolean {
  const isUnknown = stillFailing.some(({ name }) => !knownFailures.includes(name.trim()));
  return scope === 'commit' && !isStatic(check) && Boolean(run.hint) && isUnknown;
}

/** Red on the base too, and not waived. */
export function isPreexisting({ stillFailing, isWaived }: CheckResult): boolean {
  return stillFailing.length > 0 && !isWaived;
}

/**
 * The old failures that count. A linter's findings in other files do not beside red-to-green proof, or if Belay only
 * learnt of that linter. Nor does any that is known by name, beside a proving test.
 */
function preexistingIn({ results, proofs }: Evidence): CheckResult[] {
  const hasProvingTest = proofs.some(({ check }) => !isStatic(check));
  const isExcused = ({ check, isElsewhere, stillFailing }: CheckResult) =>
    (isElsewhere && (proofs.length > 0 || isFromAutomation(check))) ||
    (hasProvingTest && stillFailing.every(({ kind }) => kind === 'diagnostic') && check.origin === 'detected');
  return results.filter((result) => isPreexisting(result) && !isExcused(result));
}

/** Its version on this machine may well differ from the one that CI or tox installs. */
function isFromAutomation({ source }: Check): boolean {
  return source !== undefined && !source.endsWith('package.json');
}

/** Red only because the sandbox withholds something that the check needed on the base, or that its install needs now. */
function needsGrant(result: CheckResult): boolean {
  const { hint, uninstalled } = result.run;
  return Boolean(hint) && (uninstalled || !causedIn(result).length);
}

/** Whether a check says anything about behaviour, or is one that the user chose to stand for it. */
export function showsBehaviour(result: CheckResult): boolean {
  const { check, run, fixed } = result;
  if (check.origin === 'acceptance') return fixed.some(({ kind }) => kind === 'test');
  if (testsRun(run).some(({ status }) => status === 'passed')) return true;
  return isGreen(result) && (check.kind === 'test' || check.origin !== 'detected');
}

/** Whether nothing but green checks is asked for: of a part of the work, or of a `fix` that finds nothing to fix. */
function needsNoTest({ isChanged, results, proofs }: Evidence, { needs, hasEffects }: ProofPolicy): boolean {
  const isOnlyEffects = Boolean(hasEffects) && !results.length && needs !== 'red-to-green';
  return needs === 'nothing-broke' || proofs.length > 0 || (!isChanged && (results.some(isGreen) || isOnlyEffects));
}

function isOnlyProse({ skipped }: Evidence): boolean {
  return skipped.some(({ check, why }) => why === 'prose' && !isStatic(check));
}

function adviceOn(result: CheckResult): string | undefined {
  const { check, run } = result;
  if (check.origin !== 'detected' || isStatic(check) || !loadsNoTest(run) || causedIn(result).length) return undefined;
  if (check.lacksDependencies) return 'Install its package’s dependencies first.';
  if (run.status === 'missing' || !run.runner) return undefined;
  return 'No test loaded at the start either, so this may be the wrong command. Name the right one with --check.';
}

function describe(results: CheckResult[]): string {
  return results
    .map((result) => {
      const report = reportOf(result);
      return [`${headlineOf(report)}.`, describeHint(report) ?? adviceOn(result)].filter(Boolean).join(' ');
    })
    .join(' ');
}

function whyNoTestRan({ results, skipped, editsNoCode }: Evidence, { scope, checks }: ProofPolicy): string {
  // The model's own look at its chore is no check of it.
  const isUnchecked = results.every(({ check, run }) => check.origin === 'acceptance' && run.status === 'passed');
  if (editsNoCode && isUnchecked && scope === 'whole') return UNCHECKED_CHORE;
  const empty = results.filter(({ run }) => run.status === 'empty');
  if (results.length) return `No test ran. ${describe(empty.length ? empty : results)}`;
  if (skipped.some(({ why }) => why === 'unaffected'))
    return 'No test ran: the changed packages have none, and no package with tests uses them.';
  if (scope !== 'commit' || !checks.length)
    return 'No test ran: no checks were found. Name one with --check, or in .agentrc.';
  return skipped.length ? 'No test ran: no check that could run bears on the staged files.' : NO_CHECK_BEARS;
}

interface Rule extends Omit<Concern, 'reason'> {
  /** Gives the reason if the rule applies. */
  reason(evidence: Evidence, policy: ProofPolicy): string | false | undefined;
}

/** What the checks' results alone can say against a change. Among rules with the same outcome, the first is shown. */
const RULES: Rule[] = [
  {
    kind: 'sandbox',
    outcome: 'blocked',
    reason({ results }, policy) {
      const red = results.filter((result) => mustFix(result, policy));
      return red.every(needsGrant) && describe(red);
    },
  },
  {
    kind: 'must-fix',
    outcome: 'failed',
    reason({ results }, policy) {
      const red = results.filter((result) => mustFix(result, policy));
      return !red.every(needsGrant) && describe(red);
    },
  },
  {
    kind: 'no-change',
    outcome: 'unverified',
    reason: ({ isChanged, results }, { isFix, needs, hasEffects }) =>
      !isChanged &&
      !isFix &&
      !hasEffects &&
      needs !== 'nothing-broke' &&
      `${NOTHING_CHANGED} ${describe(results.filter(isPreexisting))}`,
  },
  {
    kind: 'preexisting',
    outcome: 'unverified',
    reason: (evidence) => describe(preexistingIn(evidence)),
  },
  {
    kind: 'not-reached',
    outcome: 'unverified',
    reason: ({ results }) => describe(results.filter(({ notReached, isWaived }) => notReached.length && !isWaived)),
  },
  {
    kind: 'flaky',
    outcome: 'unverified',
    reason({ results }) {
      const names = listSome(namesOf(results.flatMap(({ newlyFlaky }) => newlyFlaky)));
      return names && `Passed and failed on the same tree, which the starting tree did not show: ${names}.`;
    },
  },
  {
    kind: 'not-reproduced',
    outcome: 'unverified',
    reason: ({ isChanged, results }, { failedElsewhere }) =>
      failedElsewhere &&
      !isChanged &&
      results.length > 0 &&
      'Could not reproduce the failure: the checks pass here. Name the command that failed with --check.',
  },
  {
    kind: 'no-test',
    outcome: 'unverified',
    reason: (evidence, policy) =>
      !needsNoTest(evidence, policy) &&
      !isOnlyProse(evidence) &&
      !evidence.results.some(showsBehaviour) &&
      whyNoTestRan(evidence, policy),
  },
  {
    kind: 'no-proof',
    outcome: 'unverified',
    reason: (evidence, policy) =>
      policy.needs === 'red-to-green' &&
      !needsNoTest(evidence, policy) &&
      `Nothing failed on the old code and passes now, and ${policy.whyRedToGreen ?? 'that is required'}.`,
  },
];

export function describeDoubt({ file, line, message }: Doubt): string {
  return file ? `${file}:${line}: ${message}` : message;
}

export function grantFor({ kind }: Doubt): string {
  return `doubt:${kind}`;
}

function concernOf(doubt: Doubt): Concern {
  const reason = describeDoubt(doubt);
  // Its author has heard of a challenger's test, and has disputed it.
  const request = doubt.kind === 'challenged' ? undefined : reason;
  return { kind: 'doubt', outcome: 'unverified', grant: grantFor(doubt), reason, request };
}

function isGranted({ grant, files }: Concern, { allow = [], deny = [] }: ProofPolicy): boolean {
  if (files && denialOfTestChanges(files, deny)) return false;
  return files ? grantsForTestChanges(files, allow).length > 0 : grant !== undefined && allow.includes(grant);
}

/** A yes answers for one doubt, though its line may have moved since. Those on their old lines have the first claim. */
function unaccepted(doubts: Doubt[], accepted: Doubt[]): Doubt[] {
  const keyOf = ({ file, message }: Doubt) => `${file}\0${message}`;
  const answers = groupBy(accepted, keyOf);
  const answered = new Set(
    [...groupBy(doubts, keyOf)].flatMap(([key, alike]) => {
      const given = answers.get(key) ?? [];
      const lines = new Set(given.map(({ line }) => line));
      return alike.toSorted((a, b) => Number(lines.has(b.line)) - Number(lines.has(a.line))).slice(0, given.length);
    }),
  );
  return doubts.filter((doubt) => !answered.has(doubt));
}

const GRAVEST_FIRST: Concern['outcome'][] = ['failed', 'blocked', 'unverified'];

/** The gravest concern that no grant covers gives the outcome. With none, the change is `verified`. */
export function decide(evidence: Evidence, policy: ProofPolicy): Verdict {
  const fromRules = RULES.flatMap(({ reason: reasonFor, ...rule }) => {
    const reason = reasonFor(evidence, policy);
    return reason ? { ...rule, reason: reason.trim() } : [];
  });
  const doubts = unaccepted(evidence.doubts, policy.accepted ?? []).filter(
    (doubt) => !isGranted(concernOf(doubt), policy),
  );
  const concerns = [...evidence.concerns, ...doubts.map(concernOf), ...fromRules]
    .filter((concern) => !isGranted(concern, policy))
    .sort((a, b) => GRAVEST_FIRST.indexOf(a.outcome) - GRAVEST_FIRST.indexOf(b.outcome));
  const [gravest] = concerns;
  if (gravest) return { outcome: gravest.outcome, reason: gravest.reason, proof: null, concerns, doubts, evidence };
  const proof = evidence.proofs.length ? 'red-to-green' : 'no-regression';
  return { outcome: 'verified', reason: whyVerified(evidence, policy), proof, concerns, doubts, evidence };
}

/** The policy as it is once the user has said yes to the change's test changes and doubts. */
export function withApproval(policy: ProofPolicy, { doubts }: Evidence): ProofPolicy {
  return { ...policy, allow: [...(policy.allow ?? []), 'test-changes'], accepted: doubts };
}

const MOST_PROOFS_LISTED = 50;

/** A verdict as the receipt has it. `approved` is the same with the user's yes. */
export function findingsOf({ outcome, doubts, evidence }: Verdict, approved: Verdict): ReceiptFindings {
  const { proofs, met, unreached, gaps, expectations } = evidence;
  const provedBy = [
    ...met.map((name) => ({ name, author: 'challenger' as const })),
    ...proofs.flatMap(({ finding: { name }, author }) => (met.includes(name) ? [] : { name, author })),
  ].slice(0, MOST_PROOFS_LISTED);
  const awaitsApproval = outcome !== 'verified' && approved.outcome === 'verified';
  return { provedBy, unreached, doubts, gaps: [...new Set(gaps)], expectations, awaitsApproval };
}

function whyVerified(evidence: Evidence, { hasEffects }: ProofPolicy): string {
  const { isChanged, results, proofs } = evidence;
  const names = proofs.map(({ finding }) => oneLine(finding.name, 100));
  if (names.length) return `Failed on the old code, and passes now: ${listSome(names, 3)}.`;
  if (isOnlyProse(evidence)) return 'Only prose changed, so no test was needed.';
  if (hasEffects && !results.length) return 'No file was edited, so there was nothing to test.';
  const known = results.flatMap(failingIn).length;
  if (known) return `Nothing broke. ${plural(known, 'known failure')} left as at the start.`;
  const passing = listSome(results.filter(isGreen).map(({ check }) => labelOf(check)));
  return withFullStop(`${isChanged || hasEffects ? 'Nothing broke' : 'Nothing to fix'}. Passing: ${passing}`);
}
