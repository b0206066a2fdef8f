import path from 'node:path';
import { parsePatch, type StructuredPatch } from 'diff';
import { clip, printable, revealed } from '../../core/text.ts';
import { highlight } from './highlight.ts';
import { chop, style } from './style.ts';

export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  /** What the lines do not show, such as "binary". */
  note?: string;
  hunks: StructuredPatch['hunks'];
}

/** A minified file is one line. */
const LONGEST_LINE = 2000;

function noteOf(patch: StructuredPatch): string | undefined {
  if (patch.isBinary) return 'binary';
  if (patch.newFileName === '/dev/null') return 'deleted';
  if (patch.oldFileName === '/dev/null') return 'new';
  return patch.oldMode && patch.newMode && patch.oldMode !== patch.newMode
    ? `mode ${patch.newMode.slice(-3)}`
    : undefined;
}

export function parseDiff(diff: string): FileDiff[] {
  const patches = parsePatch(diff).filter((patch) => patch.hunks.length || patch.newFileName);
  return patches.map((patch) => {
    const name = (patch.newFileName === '/dev/null' ? patch.oldFileName : patch.newFileName) ?? '';
    const count = (sign: string) => patch.hunks.flatMap((hunk) => hunk.lines).filter((line) => line[0] === sign).length;
    return {
      path: name.replace(/^[ab]\//, ''),
      added: count('+'),
      removed: count('-'),
      note: noteOf(patch),
      hunks: patch.hunks,
    };
  });
}

export function diffTitle({ path, added, removed, note }: FileDiff): string {
  const facts = [added && style.green(`+${added}`), removed && style.red(`-${removed}`), note && style.dim(note)];
  return `${style.bold(revealed(path).replaceAll('\n', '\\n'))}  ${facts.filter(Boolean).join(' ')}`;
}

interface Row {
  number: number | undefined;
  sign: string;
  code: string;
}

function rowsOf({ hunks }: FileDiff): Row[] {
  return hunks.flatMap((hunk, index) => {
    let [before, after] = [hunk.oldStart, hunk.newStart];
    const rows = hunk.lines.map((line): Row => {
      const sign = line[0] ?? ' ';
      if (sign === '\\') return { number: undefined, sign: ' ', code: printable(line) };
      const number = sign === '-' ? before : after;
      if (sign !== '+') before++;
      if (sign !== '-') after++;
      return { number, sign, code: revealed(clip(line.slice(1).replace(/\r$/, ''), LONGEST_LINE)) };
    });
    return index ? [{ number: undefined, sign: '⋮', code: '' }, ...rows] : rows;
  });
}

/** The first `most` lines of a file's change, numbered, and how many more there are. */
export function diffLines(file: FileDiff, columns: number, most = Infinity): { lines: string[]; more: number } {
  const all = rowsOf(file);
  const rows = all.slice(0, most);
  const digits = String(rows.reduce((highest, row) => Math.max(highest, row.number ?? 0), 0)).length;
  const highlighted = highlight(rows.map((row) => row.code).join('\n'), path.extname(file.path).slice(1));
  const lines = rows.flatMap(({ number, sign, code }, index) => {
    const paint = { '+': style.green, '-': style.red }[sign];
    const text = paint?.(code) ?? (number === undefined ? style.dim(code) : (highlighted[index] ?? code));
    return chop(text, columns - digits - 3).map((part, row) => {
      const gutter = String(row ? '' : (number ?? '')).padStart(digits);
      return `${style.dim(gutter)} ${paint?.(sign) ?? style.dim(sign)} ${part}`;
    });
  });
  return { lines, more: all.length - rows.length };
}
