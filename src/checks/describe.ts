import type { CheckReport, Failure } from '../core/events.ts';
import { clip, listSome, oneLine, plural } from '../core/text.ts';
import { labelOf } from './choose.ts';
import type { Check } from './types.ts';

/** About 400 tokens, however long the log. */
const MOST_CHARACTERS = 1600;

const troubles = { timeout: 'timed out', missing: 'needs a program that is not installed', empty: 'found no tests' };

/** What a check gave, in one line, for people and for the model alike. */
export function headlineOf(report: CheckReport): string {
  const named = (label: string, names: string[]) => {
    if (!names.length) return [];
    const shown = names.map((name) => oneLine(name, 100));
    return names[0] === report.command ? [label] : [`${label}: ${listSome(shown, 3)}`];
  };
  const unnamed = report.byTally ? 'by its own count' : 'by exit code';
  const ran = report.tests === null ? unnamed : `${plural(report.tests, 'test')}${report.passed ? '' : ' ran'}`;
  const count = report.skipped ? `${ran}, ${report.skipped} skipped` : ran;
  const trouble = report.status === 'passed' || report.status === 'failed' ? undefined : troubles[report.status];
  return [
    `${report.command} ${trouble ?? `${report.passed ? 'passes' : 'fails'} (${count})`}`,
    ...named('broken', report.broken),
    ...named('new and failing', report.newFailing),
    ...named('fixed', report.fixed),
    ...named('failing since the start', report.stillFailing),
    ...named('flaky', report.flaky),
    ...(report.notReached.length ? [`${plural(report.notReached.length, 'test')} not reached`] : []),
  ].join('; ');
}

export function describeFailure({ name, file, line, message }: Failure, command: string): string {
  const place = file && [file, line].filter(Boolean).join(':');
  const subject = [place, name === command || name === file ? '' : oneLine(name, 100)].filter(Boolean).join(' ');
  return subject ? `${subject}: ${message.trim()}` : message.trim();
}

function isMixed({ broken, newFailing, stillFailing }: CheckReport): boolean {
  return stillFailing.length > 0 && broken.length + newFailing.length > 0;
}

/** For people. An old failure's hint must not seem to explain what the change broke. */
export function describeHint(report: CheckReport): string | undefined {
  return report.hint && isMixed(report) ? `The sandbox explains only part of this. ${report.hint}` : report.hint;
}

function hintOf(report: CheckReport): string[] {
  if (!report.hint) return [];
  return [`${isMixed(report) ? 'Part of this' : 'This'} is the sandbox's doing, not a bug to fix. ${report.hint}`];
}

/** For the model: each check's headline, then as many of its failures as fit. Those in `told` are not repeated. */
export function describeChecks(reports: CheckReport[], told = new Set<string>()): string {
  let room = MOST_CHARACTERS - reports.map(headlineOf).join('').length;
  const detailsOf = (report: CheckReport) =>
    report.failures.flatMap((failure) => {
      const text = describeFailure(failure, report.command);
      if (told.has(text) || room < 100) return [];
      told.add(text);
      const shown = clip(text, room);
      room -= shown.length;
      return [shown];
    });
  // What the task caused has first claim on the room.
  const caused = (report: CheckReport) => Number(report.broken.length + report.newFailing.length > 0);
  return reports
    .toSorted((a, b) => caused(b) - caused(a))
    .flatMap((report) => [headlineOf(report), ...detailsOf(report), ...hintOf(report)])
    .join('\n');
}

export function whyInstead({ command, insteadOf }: Check): string {
  return `\`${insteadOf}\` loaded no test, so it may be the wrong command. Belay uses \`${command}\` in its place.`;
}

export function whyLeftOut(check: Check): string {
  return `Left out \`${labelOf(check)}\`: ${check.lacksDependencies || check.kind === 'test' ? 'its package' : 'it'} is not installed.`;
}
