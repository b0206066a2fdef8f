// Turns what runners report into findings: stable ids, places in the project's own code, and short messages.
import path from 'node:path';
import { clip, endOf, printable, startOf } from '../core/text.ts';
import type { Result } from './runners/runner.ts';
import type { Finding } from './types.ts';

interface Place {
  file: string;
  line: number;
}

export interface Tree {
  /** As commands see it. */
  root: string;
  /** The check's folder, from the root. */
  cwd: string;
  paths: string[];
}

const MESSAGE_LENGTH = 400;
/** Errors can hold whole documents; their places are at either end. */
const ERROR_END_LENGTH = 10_000;
const PLACE = /File "(.+?)", line (\d+)|(?<![^\s('"`])([^\s('"`]+?\.\w+)(?:\?[^\s:]*)?:(\d+)/g;
const FRAME = /^\s+(at |\.\.\. \d+ (more|lines))|^(Traceback \(most recent|goroutine \d+ \[|\t\/)/;
const PYTHON_FRAME = /^ {2}File ".*", line \d+.*(\n {4}.*)*\n/gm;
/** Temporary paths, addresses and measured times differ on every run. */
const VOLATILE =
  /(\/private)?\/(tmp|var\/folders)\/[^\s'"\])]+|\b0x[\da-f]{6,}|\b(ms|took|elapsed)[=: ]+\d+\.\d+|\b\d+\.\d{4,} ?ms\b/g;

export function findingsOf(results: Result[], tree: Tree): Finding[] {
  const resolve = pathResolver(tree);
  const counts = new Map<string, number>();
  return results.map((result) => {
    const { kind, status } = result;
    const ownFile = result.file ? (resolve(result.file) ?? relativeText(result.file, tree.root)) : undefined;
    const title = relativeText(result.name ?? ownFile ?? 'tests', tree.root);
    const error = status === 'failed' ? relativeText(bothEnds(result.error ?? ''), tree.root) : '';

    const identity = [kind, result.scope ?? ownFile ?? '', title, ...(kind === 'diagnostic' ? [error] : [])];
    const key = identity.join(':').replace(VOLATILE, '…');
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    const id = count === 1 ? key : `${key}#${count}`;

    const name = kind === 'diagnostic' ? `${title} in ${ownFile}` : title;
    if (status !== 'failed') return { id, name, kind, status, file: ownFile };
    const places = kind === 'diagnostic' ? [] : placesIn(error, resolve);
    const file = ownFile ?? (places.find((place) => /_test\.go$/.test(place.file)) ?? places[0])?.file;
    const line = places.find((place) => place.file === file)?.line ?? result.line;
    const [origin] = places;
    const elsewhere = origin && origin.file !== file ? `${origin.file}:${origin.line}` : '';
    const text = shortMessage(error).replace(`${file}:${line}: `, '').replace(`${file}:${line}\n`, '');
    const message = text.includes(elsewhere) ? text : `${text} (at ${elsewhere})`;
    return { id, name, kind, status, file, line, message };
  });
}

/** Outside text made printable, with the tree's paths given from its root. */
export function relativeText(text: string, root: string): string {
  const url = `file://${encodeURI(root)}/`;
  return printable(text).replaceAll(url, '').replaceAll(`${root}/`, '');
}

function bothEnds(text: string): string {
  if (text.length <= 2 * ERROR_END_LENGTH) return text;
  return `${startOf(text, ERROR_END_LENGTH)}\n${endOf(text, ERROR_END_LENGTH)}`;
}

/** Finds the project's file that a printed path means. Tools print them from the root, or from a folder of their own. */
function pathResolver({ root, cwd, paths }: Tree): (printed: string) => string | undefined {
  const known = new Set(paths);
  const resolved = new Map<string, string | undefined>();
  function search(printed: string): string | undefined {
    const file = path.normalize(printed);
    if (path.isAbsolute(file)) return known.has(path.relative(root, file)) ? path.relative(root, file) : undefined;
    const exact = [path.join(cwd, file), file].find((candidate) => known.has(candidate));
    if (exact) return exact;
    const matches = paths.filter((candidate) => candidate.endsWith(`/${file}`));
    return matches.length === 1 ? matches[0] : undefined;
  }
  return (printed) => {
    if (!resolved.has(printed)) resolved.set(printed, search(printed));
    return resolved.get(printed);
  };
}

/** The places in the project's own files that an error names, innermost first. */
function placesIn(error: string, resolve: (printed: string) => string | undefined): Place[] {
  const places = [...error.matchAll(PLACE)].flatMap(([, pythonFile, pythonLine, other, line]) => {
    const file = resolve(pythonFile ?? other ?? '');
    return file ? [{ file, line: Number(pythonLine ?? line) }] : [];
  });
  return error.includes('Traceback (most recent call last)') ? places.reverse() : places;
}

function shortMessage(error: string): string {
  const lines = error
    .replace(PYTHON_FRAME, '')
    .split(/^(?:goroutine \d+ \[|stack backtrace:)/m, 1)
    .join('')
    .split('\n')
    .filter((line) => line.trim() && !FRAME.test(line));
  return clip(withoutRepeats(lines).join('\n').trim(), MESSAGE_LENGTH);
}

/** An assertion in a loop says the same thing each time round, which would crowd out the other failures. */
function withoutRepeats(lines: string[]): string[] {
  const isRepeat = (index: number) => index > 0 && lines[index]?.trim() === lines[index - 1]?.trim();
  return lines.flatMap((line, index) => {
    if (!isRepeat(index)) return line;
    if (isRepeat(index - 1)) return [];
    return isRepeat(index + 1) ? '(repeated)' : line;
  });
}
