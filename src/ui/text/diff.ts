import path from 'node:path';
import { parsePatch, type StructuredPatch } from 'diff';
import { clip, revealed } from '../../core/text.ts';
import { highlight } from './highlight.ts';
import { chop, style } from './style.ts';

interface Row {
  number: number | undefined;
  sign: string;
  code: string;
}

export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  /** What the lines do not show, such as "binary". */
  note?: string;
  rows: Row[];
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

/** It trusts no count in a hunk's header: a diff may have been cut short, or have had a secret taken out. */
function rowsOf(hunks: string): Row[] {
  let [before, after] = [0, 0];
  return hunks.split('\n').flatMap((line, index): Row | Row[] => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const sign = line[0];
    if (header) [before, after] = [Number(header[1]), Number(header[2])];
    if (header || !sign) return header && index ? { number: undefined, sign: '⋮', code: '' } : [];
    if (!' +-'.includes(sign)) return { number: undefined, sign: ' ', code: line };
    const number = sign === '-' ? before : after;
    if (sign !== '+') before++;
    if (sign !== '-') after++;
    return { number, sign, code: line.slice(1).replace(/\r$/, '') };
  });
}

export function parseDiff(diff: string): FileDiff[] {
  return diff.split(/(?<=\n)(?=diff --git )/).flatMap((text) => {
    const hunksAt = text.indexOf('\n@@ ') + 1 || text.length;
    const [header] = parsePatch(text.slice(0, hunksAt));
    const name = header?.newFileName === '/dev/null' ? header.oldFileName : header?.newFileName;
    if (!header || !name) return [];
    const rows = rowsOf(text.slice(hunksAt));
    const count = (sign: string) => rows.filter((row) => row.sign === sign).length;
    return { path: name.replace(/^[ab]\//, ''), added: count('+'), removed: count('-'), note: noteOf(header), rows };
  });
}

export function diffTitle({ path, added, removed, note }: FileDiff): string {
  const facts = [added && style.green(`+${added}`), removed && style.red(`-${removed}`), note && style.dim(note)];
  return `${style.bold(revealed(path).replaceAll('\n', '\\n'))}  ${facts.filter(Boolean).join(' ')}`;
}

/** The first `most` lines of a file's change, numbered, and how many more there are. */
export function diffLines(file: FileDiff, columns: number, most = Infinity): { lines: string[]; more: number } {
  const rows = file.rows.slice(0, most).map((row) => ({ ...row, code: revealed(clip(row.code, LONGEST_LINE)) }));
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
  return { lines, more: file.rows.length - rows.length };
}
