import { describeFailure, describeHint, headlineOf } from '../checks/describe.ts';
import type { CheckReport, EventOf, LiveEvent, RunEvent } from '../core/events.ts';
import { listSome, oneLine } from '../core/text.ts';

export type Tone = 'plain' | 'dim' | 'good' | 'bad' | 'warn';

/** One line for a person, not yet made safe for a terminal. Its mark and words carry the meaning, not its tone. */
export interface Line {
  tone: Tone;
  text: string;
}

const FAILURE_LINES = 6;

export function lines(tone: Tone, text: string, indent = ''): Line[] {
  return text.split('\n').map((each) => ({ tone, text: indent + each }));
}

export function checkLines(report: CheckReport, { failures = 1 } = {}): Line[] {
  const isCaused = report.broken.length + report.newFailing.length > 0;
  const hint = describeHint(report);
  const details = report.failures.slice(0, failures).map((failure) => describeFailure(failure, report.command));
  return [
    {
      tone: report.passed ? 'good' : isCaused ? 'bad' : 'warn',
      text: `${report.passed ? '✓' : '✗'} ${headlineOf(report)}`,
    },
    ...details.flatMap((detail) => lines('dim', detail, '  ').slice(0, FAILURE_LINES)),
    ...(hint ? lines('warn', hint, '  ') : []),
  ];
}

function checksLines({ stage, checks }: EventOf<'checks'>): Line[] {
  if (stage === 'step')
    return checks.flatMap((report) => checkLines(report, { failures: report.broken.length ? 1 : 0 }));
  // The receipt is about to list them.
  if (!checks.length || (stage === 'gate' && checks.every(({ passed }) => passed))) return [];
  // The baseline runs in the background, so it may come in after the first edit.
  const heading = stage === 'baseline' ? 'Before this task:' : 'On the final tree:';
  // Under that heading, the one failure that is spelled out need not also be called "failing since the start".
  const isPlain = (report: CheckReport) => stage === 'baseline' && report.stillFailing.length === 1;
  const results = checks.flatMap((report) => checkLines(isPlain(report) ? { ...report, stillFailing: [] } : report));
  // Indented, so that a step's results that follow do not seem to fall under the heading.
  return [...lines('dim', heading), ...results.map((line) => ({ ...line, text: `  ${line.text}` }))];
}

function toolLines({ name, title, ok, summary }: EventOf<'tool'>): Line[] {
  // These have events of their own.
  if (ok && ['plan', 'rollback', 'finish'].includes(name)) return [];
  const call = [name, oneLine(title, 100)].filter(Boolean).join(' ');
  return [{ tone: ok ? 'plain' : 'warn', text: `• ${call}${summary ? `  (${oneLine(summary, 160)})` : ''}` }];
}

function approvalLines(event: EventOf<'approval'>): Line[] {
  const { grant, granted, by, always, further, action, reason, member } = event;
  const who = member ? ` (${member})` : '';
  // The grant is a pattern, and naming it would read as if it held from now on.
  if (granted && by === 'user' && !always && grant !== 'unconfined')
    return further ? [] : lines('dim', `Allowed once${who}: ${oneLine(action, 100)}`);
  if (granted) return lines('dim', `Granted${who}: ${grant}`);
  // These refusals end the task, and the receipt says why.
  if (grant === 'unconfined' || (by === 'nobody' && /^(test-changes$|doubt:)/.test(grant))) return [];
  return lines('warn', by === 'nobody' ? `! Needs the grant "${grant}"${who}. ${reason}` : `! Refused${who}: ${grant}`);
}

function memberLines({ member, role, status, result }: EventOf<'member'>): Line[] {
  const looks = { working: ['dim', '▸'], done: ['good', '✓'], failed: ['warn', '✗'], cancelled: ['dim', '–'] } as const;
  // That a review is done says nothing of the work.
  const [tone, mark] = role === 'reviewer' && status === 'done' ? (['plain', '•'] as const) : looks[status];
  return lines(tone, `${mark} ${member}: ${oneLine(result ?? status, 300)}`);
}

export function isStored(event: RunEvent | LiveEvent): event is RunEvent {
  return !['text', 'thinking', 'output', 'checking', 'doing'].includes(event.type);
}

/** What `--json` prints as a run goes. The system prompt and the tools would swamp a log, and the journal has them. */
export function isPublished(event: RunEvent | LiveEvent): event is RunEvent {
  return isStored(event) && event.type !== 'prefix';
}

/** These are recorded when they are ready, which may be during the first step. */
export function belongsToStart(event: RunEvent): boolean {
  return event.type === 'start' || (event.type === 'checks' && event.stage === 'baseline');
}

/** An event as a person reads it. The receipt has its own view. */
export function linesOf(event: RunEvent): Line[] {
  switch (event.type) {
    case 'start':
      return event.checks.length ? lines('dim', `Checks: ${event.checks.join(' · ')}`) : [];
    case 'message':
      return lines('plain', event.text, '> ');
    case 'attached':
      return event.images.flatMap(({ name, width, height }) => lines('dim', `Image: ${name} (${width}×${height})`));
    case 'included':
      return lines('dim', `Shown to the model: ${oneLine(event.name, 100)} (${event.summary})`);
    case 'reply':
      return event.calls.length && event.text.trim() ? lines('dim', event.text.trim()) : [];
    case 'tool':
      return toolLines(event);
    case 'plan':
      return event.plan.steps.length ? lines('plain', `Plan: ${event.plan.steps.join(' → ')}`) : [];
    case 'approval':
      return approvalLines(event);
    case 'violation':
      return lines('warn', `! ${event.message.split(/(?<=\.) /)[0]}`);
    case 'checks':
      return checksLines(event);
    case 'rollback': {
      const moved = event.files.length
        ? lines('warn', `↩ Back to checkpoint ${event.to}: ${listSome(event.files)}`)
        : [];
      return [...moved, ...(event.lesson ? lines('dim', `Lesson: ${event.lesson}`, '  ') : [])];
    }
    case 'turnback':
      if (event.cause === 'review') return lines('warn', '↩ The objections go back to the model.');
      if (event.cause === 'user') return [];
      return [
        ...lines('warn', '↩ Not proved. The evidence goes back to the model.'),
        ...(event.requests ?? []).flatMap((request) => lines('dim', request, '  ')),
      ];
    case 'approved':
      return lines('dim', 'You approved its changed expectations and doubts.');
    case 'member':
      return memberLines(event);
    case 'review':
      return [
        ...(event.challenge?.failures ?? []).map(
          (failure) => `The challenger's test fails: ${describeFailure(failure, '')}`,
        ),
        ...event.objections.map((objection) => `Objection: ${objection}`),
      ].flatMap((text) => lines('warn', oneLine(text, 500)));
    case 'notice':
      return lines('warn', `! ${event.text}`);
    case 'applied':
      return appliedNotes(event);
    default:
      return [];
  }
}

/** What the user should know once a change is in their checkout. */
export function appliedNotes(applied: Omit<EventOf<'applied'>, 'type' | 'task'>): Line[] {
  const { merged, diverged, manifests, onlyStaged, notStaged } = applied;
  const notes = [
    merged.length && `Merged with your own edits to ${listSome(merged)}.`,
    diverged && 'Your files changed meanwhile, so the merged tree is not the one that was checked.',
    onlyStaged?.length &&
      `Your unstaged edits to ${listSome(onlyStaged)} overlap the fix. It is staged, and the file stays as you have it.`,
    notStaged?.length &&
      `The fix to ${listSome(notStaged)} builds on edits that are not staged, so it is not staged either.`,
    manifests.length && `${listSome(manifests)} changed: reinstall your dependencies.`,
  ];
  return notes.flatMap((note) => (note ? lines('warn', `! ${note}`) : []));
}

export const NOTHING_TO_CHECK = lines('dim', 'Belay: No check bears on the staged files.');
