// The files and functions that a task names. With these in its first request, the model need not spend steps finding them.
import { parse } from 'node:path';
import { isProductFile, isSourceFile } from '../../checks/coverage/source-files.ts';
import { isTestFile } from '../../checks/test-files.ts';
import { prompt } from '../../core/prompts.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { fitting, hashOf, isBinary, splitLines, textOf } from '../../tools/files/file-text.ts';
import { numbered } from '../../tools/files/line-numbers.ts';
import { excerpt } from '../../tools/files/read.ts';
import type { Parts } from '../parts.ts';
import { mentionsIn } from './mentions.ts';

/** A step costs about as much as a thousand tokens. A file that may not be needed must cost less. */
const MOST_BYTES = { named: 12_000, related: 3000, part: 4000, inAll: 24_000 };
const MOST_NAMES = 8;
/** A name that is in more files than this, or defined in more places, points nowhere. */
const MOST_FILES_A_NAME = 25;
const MOST_DEFINITIONS = 3;
const MOST_TEST_FILES = 3;
const LONGEST_LINE = 300;
/** Of a test file that is too long to show: its imports, and the lines around one use. */
const TEST_LINES = { head: 15, around: 12 };

const PATH = /(?<![\w@./-])(?:\.\/)?((?:[\w@.-]+\/)*[\w.-]*\w\w\.[a-z]\w{0,7}|(?:[\w@.-]+\/)+[\w.-]*\w)(?![\w/])/gi;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]{2,79}(?![\w$])/g;

/** What looks like a file's path, and like a name in code: one in backquotes, a call, or snake or camel case. */
export function namesIn(text: string): { paths: string[]; symbols: string[] } {
  const words = text.replace(/\bhttps?:\/\/\S+/g, '');
  const quoted = new Set([...words.matchAll(/`([\w$.]+)`/g)].flatMap(([, code = '']) => code.split('.')));
  const symbols = [...words.matchAll(WORD)].flatMap(({ 0: word, index }) =>
    quoted.has(word) || words[index + word.length] === '(' || /[a-z\d][A-Z]|[a-z\d]_[a-z]/.test(word) ? word : [],
  );
  const paths = [...words.matchAll(PATH)].map(([, file = '']) => file);
  return { paths: [...new Set(paths)], symbols: [...new Set(symbols)].slice(0, MOST_NAMES) };
}

/** By the look of one line, in the common languages. A miss costs only the step that a hit would save. */
export function defines(line: string, symbol: string): boolean {
  if (line.length > LONGEST_LINE || !line.includes(symbol) || /^\s*(\/\/|\/?\*|#)/.test(line)) return false;
  const name = `${symbol.replaceAll('$', '\\$')}(?![\\w$])`;
  const forms = [
    String.raw`\b(def|function\*?|func|fn|fun|class|struct|enum|trait|interface|type|module)\s+(\([^)]*\)\s*|self\.)?${name}`,
    String.raw`(?<![\w$])${name}\s*[:=]\s*(async\s*)?(function\b|(\([^)]*\)|\w+)[^=;]*=>)`,
    String.raw`^(export\s+)?(const|let|var)\s+${name}(?!.*\brequire\()`,
    String.raw`^(?!\s*(if|for|while|switch|return|else|catch|new)\b)[\w\s<>[\],*&:?]*(?<![\w$])${name}\([^;()]*\)[^;=()]*\{\s*$`,
  ];
  return new RegExp(forms.join('|')).test(line);
}

/** The last line of the definition that starts on line `first`, by indentation. Both count from 1. */
export function endOfDefinition(lines: string[], first: number): number {
  const depthOf = (line = '') => line.search(/\S/);
  const depth = depthOf(lines[first - 1]);
  let last = first;
  for (let number = first + 1; number <= lines.length; number++) {
    const line = lines[number - 1] ?? '';
    if (!line.trim()) continue;
    if (depthOf(line) <= depth && !/^\s*([)\]{]|where\b)/.test(line)) return /^\s*(}|end\b)/.test(line) ? number : last;
    last = number;
  }
  return last;
}

/** From the root, from the folder where the user started, or as the end of just one path. */
export function fileMeant(given: string, files: string[], subfolder: string): string | undefined {
  const ends = files.filter((file) => file.endsWith(`/${given}`));
  const exact = [`${subfolder}/${given}`, given].find((each) => files.includes(each));
  return exact ?? (ends.length === 1 ? ends[0] : undefined);
}

interface Located {
  symbol: string;
  definitions: { file: string; line: number }[];
  /** Those that use it, the likeliest first. */
  tests: string[];
}

async function locate(symbol: string, holders: string[], read: (file: string) => Promise<string>): Promise<Located[]> {
  const sources = holders.filter(isSourceFile);
  if (sources.length > MOST_FILES_A_NAME) return [];
  const definitions: Located['definitions'] = [];
  const uses = new Map<string, number>();
  for (const file of sources) {
    const text = await read(file);
    if (isTestFile(file)) uses.set(file, text.split(symbol).length);
    if (!isProductFile(file)) continue;
    for (const [index, line] of splitLines(text).entries())
      if (defines(line, symbol)) definitions.push({ file, line: index + 1 });
  }
  if (!definitions.length || definitions.length > MOST_DEFINITIONS) return [];
  // A test file that is named after the source file is where a new test belongs.
  const isNamesake = (test: string) => definitions.some(({ file }) => parse(test).name.includes(parse(file).name));
  const tests = [...uses]
    .sort(([one, a], [other, b]) => Number(isNamesake(other)) - Number(isNamesake(one)) || b - a)
    .map(([file]) => file);
  return [{ symbol, definitions, tests: tests.slice(0, MOST_TEST_FILES) }];
}

function describe({ symbol, definitions, tests }: Located): string {
  const places = definitions.map(({ file, line }) => `${file}:${line}`).join(', ');
  return `- ${symbol}: ${places}${tests.length ? `; used in ${tests.join(', ')}` : ''}`;
}

type Span = [first: number, last: number];

/** The lines of a long file that bear on a name: where it is defined, or how a test uses it. */
function spansIn(file: string, lines: string[], { symbol, definitions, tests }: Located): Span[] {
  const starts = definitions.flatMap((each) => (each.file === file ? each.line : []));
  if (file !== tests[0]) return starts.map((line) => [line, endOfDefinition(lines, line)]);
  const use = lines.findLastIndex((line) => line.includes(symbol)) + 1;
  return [
    [1, TEST_LINES.head],
    [use - TEST_LINES.around, use + TEST_LINES.around],
  ];
}

function partsOf(file: string, content: Buffer, located: Located[], redactor: Redactor): string {
  const lines = splitLines(textOf(content));
  const spans = located.flatMap((each) => spansIn(file, lines, each));
  const isShown = (number: number) => spans.some(([first, last]) => number >= first && number <= last);
  return fitting(numbered(lines, 1, redactor, isShown), MOST_BYTES.part, LONGEST_LINE).join('\n');
}

/** All is read from the task's snapshot, which holds no ignored file and has been searched for secrets. */
export async function showNamed({ run, task, workspace }: Parts<'run' | 'task' | 'workspace'>): Promise<void> {
  const { project, secrets } = run.environment;
  const words = mentionsIn(task.state.text).reduce((text, each) => text.replaceAll(`@${each}`, ''), task.state.text);
  const { paths, symbols } = namesIn(words);
  if (!paths.length && !symbols.length) return;

  const { history } = await workspace;
  const { commit } = task.head;
  const isShowable = (file: string) => !secrets.isSecretFile(file) && !/\p{Cc}/u.test(file);
  const contentOf = async (file: string) => (await history.readFile(commit, file)) ?? Buffer.alloc(0);
  const files = paths.length ? (await history.listFiles(commit)).filter(isShowable) : [];
  const named = paths.flatMap((given) => fileMeant(given, files, project.subfolder) ?? []);

  const located: Located[] = [];
  for (const [symbol, holders] of symbols.length ? await history.search(commit, symbols) : []) {
    const read = async (file: string) => textOf(await contentOf(file));
    located.push(...(await locate(symbol, [...holders].filter(isShowable), read)));
  }
  const related = located.flatMap(({ definitions, tests }) => [
    ...definitions.map(({ file }) => file),
    ...tests.slice(0, 1),
  ]);

  let room = MOST_BYTES.inAll;
  const shown = new Set<string>();
  for (const name of new Set([...named.slice(0, MOST_NAMES), ...related])) {
    const content = await contentOf(name);
    const most = Math.min(room, named.includes(name) ? MOST_BYTES.named : MOST_BYTES.related);
    if (!content.length || isBinary(content)) continue;
    if (content.length > most) {
      const text = room >= MOST_BYTES.part && partsOf(name, content, located, secrets.redactor);
      if (!text) continue;
      room -= text.length;
      task.record({ type: 'included', name, summary: 'in part', text: prompt('named-lines', { name, text }) });
      continue;
    }
    shown.add(name);
    if (run.toolMemory.seen.get(name) === hashOf(content)) continue;
    room -= content.length;
    const { output, summary } = await excerpt(name, { content, size: content.length }, { redactor: secrets.redactor });
    run.toolMemory.seen.set(name, hashOf(content));
    task.record({ type: 'included', name, summary, text: prompt('named-file', { name, text: output }) });
  }
  const elsewhere = located.filter(({ definitions, tests }) =>
    [...definitions.map(({ file }) => file), ...tests].some((file) => !shown.has(file)),
  );
  if (elsewhere.length) task.tell('named-places', { places: elsewhere.map(describe).join('\n') });
}
