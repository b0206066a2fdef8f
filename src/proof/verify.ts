// The one judge. The gate, `fix`, workers, merges, the pre-commit hook and `belay verify` all ask it.
import { Baseline } from '../checks/baseline.ts';
import type { Checker } from '../checks/checker.ts';
import { testsRun } from '../checks/compare.ts';
import { isSourceFile } from '../checks/coverage/source-files.ts';
import { whyInstead, whyLeftOut } from '../checks/describe.ts';
import type { Check } from '../checks/types.ts';
import { readChangedFiles } from './changed-files.ts';
import { canary } from './evidence/canary.ts';
import { challenges } from './evidence/challenges.ts';
import { doubts, prepareDoubts } from './evidence/doubts.ts';
import { droppedTests } from './evidence/dropped-tests.ts';
import { hiddenEdits } from './evidence/hidden-edits.ts';
import { originalTests } from './evidence/original-tests.ts';
import { reach } from './evidence/reach.ts';
import { redToGreen } from './evidence/red-to-green.ts';
import { stillParses } from './evidence/still-parses.ts';
import { surroundings } from './evidence/surroundings.ts';
import { weakened } from './evidence/weakened.ts';
import { runAllChecks } from './results/all-checks.ts';
import { checksFor } from './results/due-checks.ts';
import { runQuickChecks } from './results/quick-checks.ts';
import { findTestEdits, findTestFiles } from './tests/edits.ts';
import type {
  Candidate,
  Change,
  CheckResult,
  Evidence,
  EvidenceSource,
  Findings,
  ProofPolicy,
  Verdict,
} from './types.ts';
import { decide, noFindings } from './verdict.ts';

/** They run in this order, after the checks. The first three each build on what the one before has found. */
const SOURCES: EvidenceSource[] = [
  originalTests,
  redToGreen,
  canary,
  reach,
  stillParses,
  doubts,
  weakened,
  droppedTests,
  surroundings,
  hiddenEdits,
  challenges,
];

/** A larger commit, such as a merge, would wait too long for its syntax trees. */
const MOST_FILES_AT_COMMIT = 200;

export interface VerifyOptions {
  checker: Checker;
  signal: AbortSignal;
  /** Hears the checks' results as soon as they are in. If it returns true, no further evidence is collected. */
  onResults?(results: CheckResult[]): boolean | undefined;
}

/** Runs the checks on a change, collects the evidence behind their results, and decides what that earns. */
export async function verify(change: Change, policy: ProofPolicy, options: VerifyOptions): Promise<Verdict> {
  const candidate = await candidateOf(change, policy, options);
  if (policy.scope !== 'part') prepareDoubts(candidate);
  const { results, skipped } = await (policy.scope === 'commit' ? runQuickChecks : runAllChecks)(candidate);
  const gaps = [
    ...results.flatMap(({ check }) => (check.insteadOf ? whyInstead(check) : [])),
    ...skipped.flatMap(({ check, why }) => (why === 'missing' ? whyLeftOut(check) : [])),
  ];
  const isChanged = candidate.changes.length > 0 && (policy.judgesEarlierWork || !isIdle(change));
  const editsNoCode = !candidate.files.some(
    ({ path, before, after }) => isSourceFile(path) && (before?.changedLines.size || after?.changedLines.size),
  );
  const evidence: Evidence = { isChanged, editsNoCode, results, skipped, ...noFindings(), gaps };

  const isOnlyProse = !results.length && skipped.some(({ why }) => why === 'prose');
  const isSettled = options.onResults?.(results) || policy.scope === 'part' || isOnlyProse;
  const isTooLarge =
    policy.scope === 'commit' && candidate.files.filter(({ language }) => language).length > MOST_FILES_AT_COMMIT;
  if (isTooLarge) gaps.push(`Over ${MOST_FILES_AT_COMMIT} source files changed, so only the checks were run.`);
  for (const source of isSettled ? [] : isTooLarge ? [originalTests] : SOURCES)
    addTo(evidence, await source(candidate, evidence));
  return decide(evidence, policy);
}

function addTo(all: Findings, more: Partial<Findings>): void {
  for (const [key, items = []] of Object.entries(more))
    Object.assign(all, { [key]: [...all[key as keyof Findings], ...items] });
  all.proofs = all.proofs.filter((proof) => !all.refuted.includes(proof));
}

function isIdle({ base, start = base, final }: Change): boolean {
  return final.tree === start.tree;
}

async function candidateOf(change: Change, asked: ProofPolicy, { checker, signal }: VerifyOptions): Promise<Candidate> {
  const { base, final, resolved = [] } = change;
  const { workspace } = checker;
  const changes = await workspace.history.changes(base.commit, final.commit);
  // A change that only checks the earlier work again, or takes all of it back, is judged against the base alone.
  const start = change.start && !isIdle(change) && changes.length ? change.start : base;
  const needsNewTree = asked.scope === 'whole' && !asked.isProvisional;
  const isCommit = asked.scope === 'commit';
  // An unchanged tree is the one that is judged, and must really run.
  const baseline = new Baseline(checker, base, signal, { needsNewTree, mayRemember: !isCommit && changes.length > 0 });
  const { checks, whySpared } = await checksFor({ policy: asked, workspace, base, final, changes });
  const isDue = (check: Check) => !whySpared(check);
  const policy = { ...asked, checks: isCommit ? checks : await baseline.chooseAll(checks, isDue) };
  const hasCode = !isCommit && changes.some(({ path }) => isSourceFile(path));
  const atStart = hasCode ? await baseline.resultsOn(base, policy.checks.filter(isDue)) : [];
  const holders = new Set(atStart.flatMap(({ run }) => testsRun(run)).map(({ file }) => file));
  const testFiles = await findTestFiles(workspace, change, policy, holders);
  const files = await readChangedFiles(workspace.history, change, (path) => testFiles.has(path));
  const edits = await findTestEdits(changes, files, testFiles);
  return { base, start, final, resolved, policy, workspace, baseline, changes, files, edits, whySpared };
}
