// How a check is made to run some of its tests. Where that cannot be said, it runs them all.
import path from 'node:path';
import { shellQuote } from '../core/text.ts';
import { splitVariables } from './detect/commands.ts';
import type { Check, CheckRun, Finding } from './types.ts';

/** More would strain a command line, and save little. */
const MOST_NAMES = 200;
const MOST_CHARACTERS = 20_000;

/** A quicker suite runs whole: starting it takes most of its time. */
export const NARROW_SECONDS = 1;

const NARROWED_BY_REPORTERS = /^(vitest|jest|mocha|node --test|tap|pytest|unittest)$/;

const distinct = (items: string[]) => [...new Set(items)];

function goPattern(tests: Finding[]): string {
  return `^(${distinct(tests.map(({ name }) => name.split('/')[0] ?? name)).join('|')})$`;
}

/** Its id holds its package, and only a failure gives it a file. */
function isGoTest({ id, file = '.go' }: Finding): boolean {
  return file.endsWith('.go') && /^test:[^:]+:(Test|Example|Fuzz)\w*(\/|#|$)/.test(id);
}

function cargoArguments(tests: Finding[]): string[] {
  // Filters are split at spaces, so a doctest is picked by its file.
  return ['--', ...distinct(tests.map(({ name }) => name.split(' ')[0] ?? name))];
}

function classesOf(tests: Finding[]): string[] {
  return distinct(tests.map(({ file = '*' }) => path.parse(file).name));
}

/** Commands that take the tests' names as further arguments. */
const BY_ARGUMENTS: [command: RegExp, (tests: Finding[]) => string[]][] = [
  [/^cargo test( --(features|exclude) [\w,/-]+| --[\w=,-]+)*$/, cargoArguments],
  [
    /^(mvn|\.\/mvnw)( -[\w=,./-]+)* test$/,
    (tests) => [
      `-Dtest=${classesOf(tests).map((name) => `${name},${name}$*`)}`,
      '-Dsurefire.failIfNoSpecifiedTests=false',
    ],
  ],
];

export interface Narrowed {
  command: string;
  /** For the runners that Belay's reporters narrow: the tests' files. */
  related?: string[];
  /** Within those files, the classes and top-level functions that hold the tests. Python's runners go by these. */
  groups?: string[];
}

export function narrowedTo(command: string, tests: Finding[]): Narrowed {
  if (!tests.length || tests.some(({ kind }) => kind !== 'test')) return { command };
  if (tests.every(isGoTest)) {
    // The shim hands it to each `go test`, so it holds behind make or a script too.
    const pattern = goPattern(tests);
    const isShort = pattern.length <= MOST_CHARACTERS;
    return { command: isShort ? `export BELAY_GO_RUN=${shellQuote(pattern)}; ${command}` : command };
  }
  const added = BY_ARGUMENTS.find(([pattern]) => pattern.test(splitVariables(command)[1]))?.[1](tests);
  if (added) {
    const isShort = added.length <= MOST_NAMES && added.join('').length <= MOST_CHARACTERS;
    return { command: isShort ? [command, ...added.map(shellQuote)].join(' ') : command };
  }
  const files = tests.flatMap(({ file }) => file ?? []);
  if (files.length < tests.length) return { command };
  const isPython = files.every((file) => file.endsWith('.py'));
  const groups = isPython ? distinct(tests.map(({ name }) => name.split(/[:.[]/)[0] ?? name)) : undefined;
  return { command, related: distinct(files), groups };
}

/** Whether the runner that gave `run` can be made to run just these tests. */
export function canNarrow({ command, junit }: Check, run: CheckRun, tests: Finding[]): boolean {
  if (tests.some(isGoTest) && !run.runner?.includes('go test')) return false;
  const narrowed = narrowedTo(command, tests);
  return narrowed.command !== command || (!!narrowed.related && !junit && NARROWED_BY_REPORTERS.test(run.runner ?? ''));
}
