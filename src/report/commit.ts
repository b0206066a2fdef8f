// What the hook prints about a commit. It is read many times a day, so a commit that may go on gets one line.
import { redacted } from '../agent/recorder.ts';
import type { CommitCheck } from '../app/commit-check.ts';
import { labelOf } from '../checks/choose.ts';
import { LONGEST_SECONDS } from '../checks/commit-checks.ts';
import { namesOf, reportOf } from '../checks/compare.ts';
import { listSome, oneLine, withFullStop } from '../core/text.ts';
import type { CheckResult, SkippedCheck } from '../proof/types.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { checkLines, type Line, lines, NOTHING_TO_CHECK } from './lines.ts';

function warningOf({ check, run, stillFailing }: CheckResult, blocks: boolean, parent: string): string[] {
  const label = labelOf(check);
  if (run.status === 'empty' && !blocks && !check.related) return [`${label} found no tests.`];
  if (!stillFailing.length) return [];
  if (run.status === 'missing') return [`${label} did not run: its program is not installed, or not on the PATH.`];
  const names = namesOf(stillFailing).map((name) => oneLine(name, 100));
  const what =
    names[0] === label ? `${label} fails` : `${label}: ${listSome(names, 3)} ${names.length > 1 ? 'fail' : 'fails'}`;
  return [`${what} on ${parent} too, which does not stop the commit.${run.hint && !blocks ? ` ${run.hint}` : ''}`];
}

function whySkipped({ check, why }: SkippedCheck): string {
  const reason = why === 'slow' ? `it takes over ${LONGEST_SECONDS} s` : 'it is not installed';
  return `Left out ${labelOf(check)}: ${reason}.`;
}

function headline({ verdict, changes }: CommitCheck, redactor: Redactor): Line[] {
  if (verdict.outcome === 'failed') return lines('bad', `✗ Belay: ${redactor.redact(verdict.reason)}`);
  const { results, skipped } = verdict.evidence;
  const passing = results.filter(({ run }) => run.status === 'passed');
  if (passing.length) {
    const labels = passing.map(({ check }) => `${labelOf(check)}${check.related ? ' (related tests)' : ''}`);
    const verb = passing.every(({ isRemembered }) => isRemembered) ? 'has already passed' : 'passes';
    return lines('good', withFullStop(`✓ Belay: The staged tree ${verb} ${listSome(labels)}`));
  }
  if (!changes.length) return lines('dim', 'Belay: Nothing is staged.');
  if (!results.length && !skipped.length) return NOTHING_TO_CHECK;
  return lines(
    'dim',
    `Belay: ${results.some(({ run }) => run.status === 'failed') ? 'Nothing new fails.' : 'No test ran.'}`,
  );
}

export function commitLines(check: CommitCheck, redactor: Redactor): Line[] {
  const { verdict, blocking } = check;
  const { results, skipped, testChanges } = verdict.evidence;
  const warnings = [
    ...results.flatMap((result) =>
      warningOf(result, blocking.includes(result), check.merged.length ? 'one side of the merge' : 'HEAD'),
    ),
    ...(testChanges.length && !blocking.length
      ? [`This commit changes or drops tests: ${listSome(testChanges)}.`]
      : []),
    ...verdict.concerns.flatMap(({ request, outcome, reason }) => (request && outcome !== 'failed' ? reason : [])),
  ];
  // What HEAD has too does not stop the commit, and has its own warning.
  const failures = blocking.map((result) => redacted(reportOf({ ...result, stillFailing: [] }), redactor));
  return [
    ...warnings.flatMap((text) => lines('warn', `! ${redactor.redact(text)}`)),
    ...skipped.flatMap((each) => lines('dim', whySkipped(each))),
    ...(blocking.length ? failures.flatMap((report) => checkLines(report)) : headline(check, redactor)),
  ];
}
