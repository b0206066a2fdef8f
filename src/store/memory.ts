import path from 'node:path';
import { UsageError } from '../core/errors.ts';
import { readTextIfPresent, writePrivateFile } from './files.ts';

const VERSION = 1;
const HEADER = `<!-- Belay's memory, version ${VERSION}. Each "- " line is a note. Edit them freely; they grant nothing. -->`;
export const LONGEST_NOTE = 300;
/** Limits on what runs have learned. The user's own notes stay until the user removes them. */
const MOST_LEARNED = 100;
const LIFE_MS = 180 * 24 * 3600 * 1000;

export interface Note {
  text: string;
  /** Set on a note from a verified run. `files` are those that it names. */
  learned?: { run: string; on: string; files: string[] };
}

function parseNote(line: string): Note | undefined {
  const [, item] = /^[-*+] +(\S.*)/.exec(line) ?? [];
  if (!item) return undefined;
  const [source, run = '', on = '', files] = / <!-- run (\w+), ([\d-]{10})(?:, about (.+?))? -->\s*$/.exec(item) ?? [];
  if (!source) return { text: item.trim() };
  return { text: item.slice(0, -source.length).trim(), learned: { run, on, files: files?.split(' ') ?? [] } };
}

function lineOf({ text, learned }: Note): string {
  if (!learned) return `- ${text}`;
  const about = learned.files.length ? `, about ${learned.files.join(' ')}` : '';
  return `- ${text} <!-- run ${learned.run}, ${learned.on}${about} -->`;
}

function isExpired({ learned }: Note): boolean {
  return learned !== undefined && Date.now() - Date.parse(learned.on) > LIFE_MS;
}

/** One line, which cannot pass for the comment that says where a note came from. */
export function asNoteText(text: string): string {
  return text
    .replaceAll('<!--', '<!-')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
}

/** Notes that outlast a run, in a Markdown file. Whatever else the user writes there is left as it is. */
export class Memory {
  readonly file: string;

  constructor(dir: string) {
    this.file = path.join(dir, 'memory.md');
  }

  /** The oldest first. */
  notes(): Note[] {
    return this.lines()
      .flatMap((line) => parseNote(line) ?? [])
      .filter((note) => !isExpired(note));
  }

  /** Learning a note again renews it. It never takes the place of the user's. */
  add(note: Note): void {
    const isSame = ({ text }: Note) => text.toLowerCase() === note.text.toLowerCase();
    if (note.learned && this.notes().some((old) => isSame(old) && !old.learned)) return;
    const learned = this.notes().filter((old) => old.learned && !isSame(old));
    const surplus = new Set(learned.slice(0, 1 - MOST_LEARNED).map(({ text }) => text));
    const goes = (old: Note) =>
      isSame(old) || isExpired(old) || Boolean(note.learned && old.learned && surplus.has(old.text));
    this.write([...this.linesWithout(goes), lineOf(note)]);
  }

  remove(goes: (note: Note) => boolean): void {
    if (this.notes().some(goes)) this.write(this.linesWithout(goes));
  }

  /** Makes sure that there is a file for an editor to open. */
  create(): void {
    if (readTextIfPresent(this.file) === undefined) this.write(this.lines());
  }

  private lines(): string[] {
    const text = readTextIfPresent(this.file)?.trimEnd() || HEADER;
    if (Number(/^<!-- Belay's memory, version (\d+)/.exec(text)?.[1]) > VERSION) {
      throw new UsageError(`${this.file} was written by a newer Belay. Upgrade, or remove that file.`);
    }
    return text.split(/\r?\n/);
  }

  private linesWithout(goes: (note: Note) => boolean): string[] {
    return this.lines().filter((line) => {
      const note = parseNote(line);
      return !note || !goes(note);
    });
  }

  private write(lines: string[]): void {
    writePrivateFile(this.file, `${lines.join('\n')}\n`);
  }
}
