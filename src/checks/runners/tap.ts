// The Test Anything Protocol: tape, ava, node-tap, bats, and whatever else prints it.

import pMap from 'p-map';
import type { FinalResults, Parser, Result as Point } from 'tap-parser';
import { groupBy } from '../../core/collections.ts';
import { printable } from '../../core/text.ts';
import { isInside } from '../detect/ecosystem.ts';
import { FILES_AT_ONCE } from '../project-files.ts';
import { isTestFile } from '../test-files.ts';
import type { ProjectFiles } from '../types.ts';
import { ENDED_EARLY, logsIn, type Report, type Result, type RunOutput } from './runner.ts';

const LOOKS_LIKE_TAP = /^(TAP version 1[34]|1\.\.\d+)\r?$/m;
const POINT = /^(not )?ok \d+\b/m;
const TITLE = /(?:\(|@test )\s*(['"`])((?:(?!\1).){1,300})\1\s*[,{]/g;
/** How ava and node-tap name a file that failed outside its tests. */
const CRASH =
  /^(?:Uncaught exception|Unhandled rejection|No tests found) in ([^\s,]+)|^(?:file:\/\/)?(\S+\.[cm]?[jt]sx?)(?::\d+$| exited |$)/;
/** What node-tap calls an assertion that was given no title. */
const UNTITLED =
  /^(should (not )?(be (equal|equivalent( strictly)?)|match pattern( provided)?)|expect (truthy|falsey) value|expected to (not )?throw|must match snapshot)$/;
/** What a runner prints after its last test. */
const SUMMARY = /^(tests|pass|fail|skip|todo|ok|time=|\{ total)\b.*\d|^ok$/;

export async function readTap(left: RunOutput): Promise<Report[]> {
  const { output, firstError, written } = left;
  // Node's processes keep a copy of their own, since a formatter such as tap-spec may come between.
  const kept = await logsIn(left, '.tap');
  // Another runner's tests may print TAP of their own.
  const isKnown = written.some((name) => /\.(jsonl|log|xml)$/.test(name)) || output.includes('\nTest project ');
  const isPrinted = !isKnown && LOOKS_LIKE_TAP.test(output) && POINT.test(output);
  const printed = isPrinted ? output.split(/^(?=TAP version 1)/m).filter((text) => POINT.test(text)) : [];
  const logs = kept.length ? kept : printed.map((text) => ({ runner: 'TAP', text }));
  if (!logs.length) return [];
  const { Parser } = await import('tap-parser');
  const holders = await holdersOfTitles(left.files, left.check.cwd);
  return logs.map(({ runner, text }) => {
    const parser = new Parser();
    const results: Result[] = [];
    (runner === 'tape' ? collectGroups : collectPoints)(parser, results);
    parser.on('complete', ({ plan, bailout, count }: FinalResults) => {
      const isCutShort = bailout || plan.start === null || count < (plan.end ?? 0);
      if (isCutShort) results.push({ kind: 'load', status: 'failed', name: runner, error: firstError ?? ENDED_EARLY });
    });
    parser.end(printable(text));
    return { runner, results: results.map((result) => withFile(result, runner, holders)) };
  });
}

/** For each string in the test files, the files that hold it. */
async function holdersOfTitles(files: ProjectFiles, cwd: string): Promise<Map<string, [string, string][]>> {
  const tests = files.paths.filter(
    (file) => isInside(file, cwd) && isTestFile(file) && /\.([cm]?[jt]sx?|bats)$/.test(file),
  );
  const titlesIn = async (file: string) =>
    [...((await files.read(file)) ?? '').matchAll(TITLE)].map(([, , title = '']): [string, string] => [title, file]);
  return groupBy((await pMap(tests, titlesIn, { concurrency: FILES_AT_ONCE })).flat(), ([title]) => title);
}

/** Tape and ava name no file, so it is found by the test's title. With several files, ava puts a part of its path first. */
function withFile(result: Result, runner: string, holders: Map<string, [string, string][]>): Result {
  if (result.file || result.kind !== 'test') return result;
  const parts = runner === 'ava' ? (result.name ?? '').split(' › ') : [result.name];
  const name = parts.pop() ?? '';
  const all = new Set(holders.get(name.split(' > ').at(-1) ?? '')?.map(([, file]) => file));
  const [file, other] = [...all].filter((each) => parts.every((part) => part && each.includes(part)));
  // Its id must not change when another file comes to hold the same title.
  return other || !file
    ? { ...result, scope: '' }
    : { ...result, name, file, scope: runner === 'ava' ? undefined : '' };
}

function statusOf({ ok, skip, todo }: Point): Result['status'] {
  return skip || todo ? 'skipped' : ok ? 'passed' : 'failed';
}

function errorOf({ name, diag }: Point): string {
  // These are the same for most failures, and would fill the one line that is always shown.
  const { source, name: kind, compare, ...details } = diag ?? {};
  const lines = Object.entries<Record<string, unknown> | string>(details).map(([key, value]) => {
    if (key === 'at' && value && typeof value === 'object')
      return `    at ${value.fileName ?? value.file}:${value.lineNumber ?? value.line}`;
    if (key === 'details' && typeof value === 'object') return Object.entries(value).flat().join('\n');
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return key === 'at' || key === 'stack' ? text.replace(/^ *(at )?/gm, '    at ') : `${key}: ${text}`;
  });
  return lines.join('\n') || name;
}

/** Each point is a test, unless it is inside a subtest or has no title. Then it is an assertion of that one, or of its file. */
function collectPoints(parser: Parser, results: Result[], titles: string[] = []): void {
  const isFile = (title = '') => /^\S+\.[cm]?[jt]sx?$/.test(title);
  const [file] = titles.filter(isFile);
  const inner = titles.filter((title) => title !== file);
  let child: { from: number } | undefined;
  let own: Result | undefined;
  parser.on('child', (subtest: Parser) => {
    child = { from: results.length };
    collectPoints(subtest, results, [...titles, subtest.name]);
  });
  parser.on('assert', (point: Point) => {
    const status = statusOf(point);
    const closed = child && results.slice(child.from);
    child = undefined;
    // This line closes a subtest, which has reported itself unless it crashed or was empty.
    if (closed?.length && (point.ok || closed.some((each) => each.status === 'failed'))) return;
    const error = status === 'failed' ? errorOf(point) : undefined;
    const crashed = point.ok ? undefined : point.name.match(CRASH)?.slice(1).find(Boolean);
    const isAssertion = inner.length > 0 || (file !== undefined && UNTITLED.test(point.name));
    if (crashed) {
      results.push({ kind: 'load', status, file: crashed, error });
    } else if (closed || !isAssertion || status === 'skipped') {
      results.push({ kind: 'test', status, name: [...inner, point.name].join(' > '), file, error });
    } else if (own) {
      if (status === 'failed' && own.status !== 'failed') Object.assign(own, { status, error });
    } else {
      own = { kind: 'test', status, name: inner.join(' > ') || file, file, error };
      results.push(own);
    }
  });
}

/** Tape prints a test's title as a comment, and then one point for each assertion. */
function collectGroups(parser: Parser, results: Result[]): void {
  let title = '';
  let current: Result | undefined;
  parser.on('comment', (comment: string) => {
    title = comment.replace(/^# */, '').trim();
    current = undefined;
    if (title.startsWith('SKIP ')) results.push({ kind: 'test', status: 'skipped', name: title.slice('SKIP '.length) });
  });
  parser.on('assert', (point: Point) => {
    const status = statusOf(point);
    if (!current) {
      current = { kind: 'test', status: 'skipped', name: title && !SUMMARY.test(title) ? title : point.name };
      results.push(current);
    }
    if (status === 'skipped' || current.status === 'failed') return;
    Object.assign(current, { status, error: status === 'failed' ? `${point.name}\n${errorOf(point)}` : undefined });
  });
}
