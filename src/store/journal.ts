import { randomInt } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import { tryLock } from './lock.ts';
import { runDir } from './paths.ts';

const JOURNAL_VERSION = 1;
const ID_LETTERS = 'abcdefghjkmnpqrstuvwxyz23456789';

export function journalFile(root: string, run: string): string {
  return path.join(runDir(root, run), 'journal.jsonl');
}

/** A line counts once its line feed is written. Anything after the last one is what a crash left. */
function wholeLines(file: string): Buffer {
  const bytes = readFileSync(file);
  return bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
}

export function readJournal(root: string, run: string): RunEvent[] {
  const file = journalFile(root, run);
  const lines = wholeLines(file).toString().split('\n').slice(0, -1);
  const events = lines.map((line, index): RunEvent => {
    try {
      return JSON.parse(line);
    } catch {
      throw new ServiceError(
        `Line ${index + 1} of ${file} is damaged. The run's work is still under refs/belay/${run}.`,
      );
    }
  });
  if (events[0]?.type === 'run' && events[0].version > JOURNAL_VERSION) {
    throw new UsageError(`Run ${run} was stored by a newer Belay. Upgrade to open it.`);
  }
  return events;
}

/** A run's append-only record. Holding one open is what makes the run live. */
export class Journal {
  private constructor(
    readonly run: string,
    readonly events: RunEvent[],
    private readonly file: string,
    readonly close: () => void,
  ) {}

  static create(root: string): Journal {
    const run = Array.from({ length: 6 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join('');
    const release = !existsSync(runDir(root, run)) && tryLock(runDir(root, run));
    if (!release) return Journal.create(root);
    const journal = new Journal(run, [], journalFile(root, run), release);
    journal.append({ type: 'run', version: JOURNAL_VERSION, run, root, startedAt: new Date().toISOString() });
    return journal;
  }

  static open(root: string, run: string): Journal {
    const release = tryLock(runDir(root, run));
    if (!release) throw new UsageError(`Run ${run} is still going in another process. Wait for it, or stop it first.`);
    const file = journalFile(root, run);
    const events = readJournal(root, run);
    truncateSync(file, wholeLines(file).length);
    return new Journal(run, events, file, release);
  }

  append(event: RunEvent): void {
    appendFileSync(this.file, `${JSON.stringify(event)}\n`, { mode: 0o600 });
    this.events.push(event);
  }
}
