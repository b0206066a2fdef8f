// Finds and replaces text in a file of any ASCII-compatible encoding. Strings here hold one byte a character.
import { diffArrays } from 'diff';
import { reindenter } from './edit-indent.ts';

export type EditResult =
  | { kind: 'edited'; content: Buffer; lines: number[]; loose: boolean }
  | { kind: 'ambiguous'; lines: number[] }
  | { kind: 'missing' };

interface Line {
  text: string;
  ending: string;
  start: number;
}

/** A place in a text: an index into its lines, and one into that line. */
type Place = [line: number, column: number];

interface Match {
  line: number;
  start: number;
  end: number;
}

const bytesOf = (text: string) => Buffer.from(text).toString('latin1');
const BOM = bytesOf('\ufeff');
const LOOK_ALIKES = new Map(
  Object.entries({ "'": '‘’‚‛', '"': '“”„‟', '-': '‐‑‒–—−' }).flatMap(([plain, marks]) =>
    [...marks].map((mark) => [bytesOf(mark), plain]),
  ),
);
const BLANK = [...' \t\u00a0\u2009\u202f\u3000'].map(bytesOf).join('|');
const FOLDABLE = new RegExp(`(?:${BLANK})+|${[...LOOK_ALIKES.keys()].join('|')}`, 'g');

/** A line less its indentation, its trailing and repeated blanks, and its typographer's punctuation. */
function fold(line: string): string {
  return line.replace(FOLDABLE, (found) => LOOK_ALIKES.get(found) ?? ' ').replace(/^ | $/g, '');
}

/** Where a column of `fold(line)` is in `line`. */
function unfold(line: string, column: number): number {
  let raw = column;
  for (const { 0: found, index } of line.matchAll(FOLDABLE)) {
    const isIndent = index === 0 && !LOOK_ALIKES.has(found);
    if (isIndent) raw += found.length;
    else if (index < raw) raw += found.length - 1;
  }
  return raw;
}

function linesOf(text: string, start = 0): Line[] {
  const pieces = text.slice(start).split(/(\r?\n)/);
  const lines: Line[] = [];
  for (let index = 0, at = start; index < pieces.length; index += 2) {
    const line = { text: pieces[index] ?? '', ending: pieces[index + 1] ?? '', start: at };
    lines.push(line);
    at += line.text.length + line.ending.length;
  }
  return lines;
}

/** Where `wanted` occurs in `lines`, overlapping or not. */
function find(lines: string[], wanted: string[], overlapping: boolean): { from: Place; to: Place }[] {
  const [text, needle] = [lines.join('\n'), wanted.join('\n')];
  const lastLength = wanted.at(-1)?.length ?? 0;
  const found: { from: Place; to: Place }[] = [];
  let [line, lineStart] = [0, 0];
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + (overlapping ? 1 : needle.length))) {
    while (lineStart + (lines[line]?.length ?? 0) < at) lineStart += (lines[line++]?.length ?? 0) + 1;
    const column = at - lineStart;
    found.push({
      from: [line, column],
      to: [line + wanted.length - 1, wanted.length > 1 ? lastLength : column + lastLength],
    });
    if (overlapping && found.length > 1000) break;
  }
  return found;
}

function exactMatches(lines: Line[], old: string[], overlapping: boolean): Match[] {
  const offset = ([line, column]: Place) => (lines[line]?.start ?? 0) + column;
  const texts = lines.map((line) => line.text);
  return find(texts, old, overlapping).map(({ from, to }) => ({ line: from[0], start: offset(from), end: offset(to) }));
}

const isBlank = (character = '') => character === ' ' || character === '\t';

function looseMatches(file: string, lines: Line[], old: string[]): Match[] {
  const wanted = old.map(fold);
  if (!wanted.join('')) return [];
  const folded = lines.map((line) => fold(line.text));
  const [padsLeft, padsRight] = [isBlank(old[0]?.[0]), isBlank(old.at(-1)?.at(-1))];
  const offset = ([line, column]: Place) => (lines[line]?.start ?? 0) + unfold(lines[line]?.text ?? '', column);

  return find(folded, wanted, true).flatMap(({ from, to }) => {
    // A blank at either end of `old` stands for a gap: " x" is not in "max".
    if (padsLeft && wanted[0] && !isBlank(folded[from[0]]?.[from[1] - 1] ?? ' ')) return [];
    if (padsRight && wanted.at(-1) && !isBlank(folded[to[0]]?.[to[1]] ?? ' ')) return [];
    let start = offset(from);
    let end = to[1] === 0 ? (lines[to[0]]?.start ?? 0) : offset(to);
    while (padsLeft && isBlank(file[start - 1])) start--;
    while (padsRight && isBlank(file[end])) end++;
    return [{ line: from[0], start, end }];
  });
}

/** The new text for a span. Lines that the edit only repeats keep their own bytes; `adapt` is for the others. */
function rewrite(span: Line[], changes: Change[], ending: string, adapt: Adapter): string {
  const written: { text: string; ending: string }[] = [];
  let next = 0;
  for (const { value, added, removed } of changes) {
    for (const text of value) {
      const kept = added ? undefined : span[next++];
      if (!removed) written.push(kept ?? { text: adapt(text, written.length), ending });
    }
  }
  const last = written.length - 1;
  return written.map((line, index) => line.text + (index < last ? line.ending || ending : '')).join('');
}

type Change = { value: string[]; added?: boolean; removed?: boolean };
type Adapter = (line: string, index: number) => string;

/** Past this many changed lines, comparing them costs more than it saves. */
const MOST_CHANGES = 2000;

function changesBetween(old: string[], replacement: string[]): Change[] {
  const wholesale = [
    { value: old, removed: true },
    { value: replacement, added: true },
  ];
  return diffArrays(old, replacement, { maxEditLength: MOST_CHANGES }) ?? wholesale;
}

/** Replaces the one place that holds `oldText`, or with `all`, each place that holds it exactly. */
export function applyEdit(content: Buffer, oldText: string, newText: string, all = false): EditResult {
  const file = content.toString('latin1');
  const hasBom = file.startsWith(BOM);
  const split = (text: string) => bytesOf(hasBom ? text.replace(/^\ufeff/, '') : text).split(/\r?\n/);
  const [old, replacement] = [split(oldText), split(newText)];
  if (old.join('\n') === '') return { kind: 'missing' };

  const lines = linesOf(file, hasBom ? BOM.length : 0);
  const exact = exactMatches(lines, old, !all);
  const loose = exact.length === 0;
  const matches = loose ? looseMatches(file, lines, old) : exact;
  const numbers = matches.map(({ line }) => line + 1);
  if (matches.length === 0) return { kind: 'missing' };
  if (matches.length > 1 && (loose || !all)) return { kind: 'ambiguous', lines: numbers };

  const changes = changesBetween(old, replacement);
  let edited = '';
  let done = 0;
  for (const { line, start, end } of matches) {
    const span = linesOf(file.slice(start, end));
    const found = span.map(({ text }) => text);
    const adapt = loose ? reindenter({ file, old, found, replacement }) : (text: string) => text;
    if (!adapt) return { kind: 'missing' };
    const ending = lines[line]?.ending || lines[line - 1]?.ending || '\n';
    edited += file.slice(done, start) + rewrite(span, changes, ending, adapt);
    done = end;
  }
  return { kind: 'edited', content: Buffer.from(edited + file.slice(done), 'latin1'), lines: numbers, loose };
}
