import { randomInt } from 'node:crypto';
import { appendFileSync, closeSync, existsSync, openSync, readSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { messageOf, ServiceError, UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import { tryLock } from './lock.ts';
import { runDir, stateDir } from './paths.ts';

const JOURNAL_VERSION = 1;
const CHUNK_BYTES = 256 * 1024;
const ID_LETTERS = 'abcdefghjkmnpqrstuvwxyz23456789';

export function journalFile(root: string, run: string): string {
  return path.join(runDir(root, run), 'journal.jsonl');
}

/** A line counts once its line feed is written. Anything after the last one is what a crash left. */
function* wholeLines(file: string): Generator<Buffer> {
  const descriptor = openSync(file, 'r');
  try {
    const chunk = Buffer.alloc(CHUNK_BYTES);
    let rest = Buffer.alloc(0);
    for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk)) {
      rest = Buffer.concat([rest, chunk.subarray(0, size)]);
      for (let end = rest.indexOf('\n'); end >= 0; end = rest.indexOf('\n')) {
        yield rest.subarray(0, end + 1);
        rest = rest.subarray(end + 1);
      }
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A run's events, one at a time: a long run's journal is never in memory whole. */
export function* readJournal(root: string, run: string): Generator<RunEvent> {
  const file = journalFile(root, run);
  let number = 0;
  for (const line of wholeLines(file)) {
    number += 1;
    let event: RunEvent;
    try {
      event = JSON.parse(line.toString());
    } catch {
      throw new ServiceError(`Line ${number} of ${file} is damaged. The run's work is still under refs/belay/${run}.`);
    }
    if (event.type === 'run' && event.version > JOURNAL_VERSION) {
      throw new UsageError(`Run ${run} was stored by a newer Belay. Upgrade to open it.`);
    }
    yield event;
  }
}

/** A run's append-only record. Holding one open is what makes the run live. */
export class Journal {
  private readonly file: string;
  /** What a full disk has not taken yet. It goes first when there is room, so the file never has a gap. */
  private readonly backlog: RunEvent[] = [];

  private constructor(
    private readonly root: string,
    readonly run: string,
    /** The length of the file's whole lines. */
    private size: number,
    readonly close: () => void,
  ) {
    this.file = journalFile(root, run);
  }

  static create(root: string): Journal {
    const run = Array.from({ length: 6 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join('');
    const release = !existsSync(runDir(root, run)) && tryLock(runDir(root, run));
    if (!release) return Journal.create(root);
    const journal = new Journal(root, run, 0, release);
    journal.append({ type: 'run', version: JOURNAL_VERSION, run, root, startedAt: new Date().toISOString() });
    return journal;
  }

  static open(root: string, run: string): Journal {
    const release = tryLock(runDir(root, run));
    if (!release) throw new UsageError(`Run ${run} is still going in another process. Wait for it, or stop it first.`);
    try {
      // Nothing is cut from a journal that this version cannot read.
      const [header] = readJournal(root, run);
      if (!header) throw new UsageError(`Run ${run} was stopped before it began. Start it anew.`);
      let size = 0;
      for (const line of wholeLines(journalFile(root, run))) size += line.length;
      truncateSync(journalFile(root, run), size);
      return new Journal(root, run, size, release);
    } catch (error) {
      release();
      throw error;
    }
  }

  *events(): Generator<RunEvent> {
    yield* readJournal(this.root, this.run);
    yield* this.backlog;
  }

  /** Throws if the disk does not take the event, which then waits for the next `append` or `flush`. */
  append(event: RunEvent): void {
    this.backlog.push(event);
    this.flush();
  }

  flush(): void {
    const lines = Buffer.from(this.backlog.map((event) => `${JSON.stringify(event)}\n`).join(''));
    try {
      appendFileSync(this.file, lines, { mode: 0o600 });
    } catch (error) {
      // Half a line would spoil the next one.
      if (existsSync(this.file)) truncateSync(this.file, this.size);
      throw new ServiceError(
        `Run ${this.run} cannot be stored (${messageOf(error)}). Make room for ${stateDir()}, and try again.`,
      );
    }
    this.size += lines.length;
    this.backlog.length = 0;
  }
}
