import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { secretsByShape } from '../../../secrets/redactor.ts';
import { isDiskFull, makePrivateDir, readTextIfPresent, writePrivateFile } from '../../../store/files.ts';
import { projectDir } from '../../../store/paths.ts';
import { type InputLine, looksLikeCommand } from './line.ts';

const VERSION = 1;
const MOST_ENTRIES = 500;
const LONGEST_STORED = 20_000;

/** A line that is damaged, or from a newer Belay, is passed over. */
function entryOf(line: string): InputLine[] {
  try {
    const { version, text, isMessage } = JSON.parse(line);
    return version === VERSION && typeof text === 'string'
      ? [{ text, isCommand: looksLikeCommand(text) && !isMessage }]
      : [];
  } catch {
    return [];
  }
}

/** What the user has typed in one project. It is stored a line an entry, so that two conversations can both add to it. */
export class InputHistory {
  /** Oldest first. */
  readonly entries: InputLine[];
  private readonly file: string;

  constructor(
    root: string,
    private readonly mayHoldSecret = (text: string) => secretsByShape(text).length > 0,
  ) {
    this.file = path.join(projectDir(root), 'history.jsonl');
    const lines = (readTextIfPresent(this.file) ?? '').split('\n').filter(Boolean);
    const recent = lines.slice(-MOST_ENTRIES);
    if (lines.length > 2 * MOST_ENTRIES) writePrivateFile(this.file, `${recent.join('\n')}\n`);
    this.entries = recent.flatMap(entryOf);
  }

  add({ text, isCommand }: InputLine): void {
    const last = this.entries.at(-1);
    if (text === last?.text && isCommand === last.isCommand) return;
    this.entries.push({ text, isCommand });
    if (text.length > LONGEST_STORED || this.mayHoldSecret(text)) return;
    const isMessage = (looksLikeCommand(text) && !isCommand) || undefined;
    try {
      makePrivateDir(path.dirname(this.file));
      appendFileSync(this.file, `${JSON.stringify({ version: VERSION, text, isMessage })}\n`, { mode: 0o600 });
    } catch (error) {
      // The line must still be sent: it may be the command that makes room.
      if (!isDiskFull(error)) throw error;
    }
  }
}
