// The files that a small model is shown, since it cannot find its own way to them.
import { dirname, join, parse } from 'node:path';
import { isStatic } from '../../checks/choose.ts';
import { isDeclaration, isSourceFile } from '../../checks/coverage/source-files.ts';
import { isTestFile } from '../../checks/test-files.ts';
import { groupBy } from '../../core/collections.ts';
import type { CheckReport, Failure } from '../../core/events.ts';
import { clip } from '../../core/text.ts';
import { sandboxHint } from '../../sandbox/hint.ts';
import { hashOf, isBinary, splitLines, textOf } from '../../tools/files/file-text.ts';
import { placesOf } from '../context/failure-source.ts';
import { defines, endOfDefinition, fileMeant, namesIn } from '../context/named.ts';
import type { Parts } from '../parts.ts';

/** A processor takes about a second to read 200 of these. */
export const MOST_CHARACTERS = { file: 4000, inAll: 8000 };
const MOST_FILES = { searched: 25, seen: 4, failing: 6 };
const LINES_AROUND_FAILURE = 6;
const IMPORT = /^\s*(import|from|use|using|#include|require\w*)\b.*|\b(require\(|from )['"].*/gm;
const ABOUT_A_FAULT = /\b(fail|fix|wrong|bug|error|crash|broke|pass)/i;

export interface View {
  /** Each as it is now: whole, or the parts that matter. */
  files: Map<string, string>;
  /** The checks that have reported on them. */
  current: CheckReport[];
  areTestsPending: boolean;
  /** The checks that fail on them, unless that is old and has nothing to do with the task. */
  failing: CheckReport[];
}

/** A relative import by its path. Any other by its words, where a name that several files have means the one beside it. */
export function importedBy(file: string, text: string, sources: string[]): string[] {
  const bare = (path: string) => path.replace(/\.[cm]?[jt]sx?$/, '').replace(/(^|\/)index$|\/$/, '') || '.';
  const lines = text.match(IMPORT) ?? [];
  const relative = lines.map((line) => /['"](\.\.?(?:\/[^'"]*)?)['"]/.exec(line)?.[1]);
  const paths = new Set(relative.flatMap((each) => (each ? bare(join(dirname(file), each)) : [])));
  const words = new Set(lines.flatMap((line, index) => (relative[index] ? [] : (line.match(/[\w-]+/g) ?? []))));
  const namesakes = groupBy(
    sources.filter((each) => words.has(parse(each).name)),
    (each) => parse(each).name,
  );
  return [
    ...sources.filter((each) => paths.has(bare(each))),
    ...[...namesakes.values()].flatMap((all) =>
      all.filter((each) => all.length === 1 || dirname(each) === dirname(file)),
    ),
  ];
}

function withOnly(checks: CheckReport[], matters: (failure: Failure, report: CheckReport) => boolean): CheckReport[] {
  return checks.flatMap((report) => {
    const failures = report.failures.filter((failure) => matters(failure, report));
    const stillFailing = report.stillFailing.filter((name) => failures.some((failure) => failure.name === name));
    return failures.length ? { ...report, failures, stillFailing, hint: undefined } : [];
  });
}

/** Those that the task caused. Or else the old ones of tests, and last those of linters, but none of the sandbox's. */
function failuresThatMatter(
  checks: CheckReport[],
  { known, testCommands, mayBeLint }: { known: string[]; testCommands: string[]; mayBeLint: boolean },
): CheckReport[] {
  const caused = withOnly(checks, ({ name }, { broken, newFailing }) => [...broken, ...newFailing].includes(name));
  const old = withOnly(
    checks,
    ({ name, message }, { hint }) => !known.includes(name) && !(hint && sandboxHint(message)),
  );
  const ofTests = old.filter(({ command }) => testCommands.includes(command));
  return [caused, ofTests, mayBeLint ? old : []].find((each) => each.length) ?? [];
}

/** Of a long file: the definitions of `symbols`, and what is around the lines that failed. */
function extractOf(text: string, symbols: string[], failed: number[]): string {
  const lines = splitLines(text);
  const parts = lines.flatMap((line, index) => {
    if (symbols.some((symbol) => defines(line, symbol))) return [lines.slice(index, endOfDefinition(lines, index + 1))];
    if (!failed.includes(index + 1)) return [];
    return [lines.slice(Math.max(index - LINES_AROUND_FAILURE, 0), index + LINES_AROUND_FAILURE + 1)];
  });
  return clip(parts.map((part) => part.join('\n')).join('\n\n'), MOST_CHARACTERS.file);
}

/** What the task names, what the model has read or changed, where the checks fail, and what those places import. */
export async function viewOf({ run, task, workspace }: Parts<'run' | 'task' | 'workspace'>): Promise<View> {
  const { project, secrets, settings } = run.environment;
  const { state, head } = task;
  const { history, checks } = await workspace;
  // The user's hook may refuse to let a file be read, so then only those that it has let through are shown.
  const isShowable = (file: string) =>
    !secrets.isSecretFile(file) && (!settings.hooks?.beforeTool?.length || run.toolMemory.seen.has(file));
  const listed = new Set((await history.listFiles(head.commit)).filter(isShowable));
  const sources = [...listed].filter((file) => isSourceFile(file) && !isTestFile(file) && !isDeclaration(file));
  const contentOf = async (file: string) =>
    (listed.has(file) && (await history.readFile(head.commit, file))) || undefined;

  const { paths, symbols } = namesIn(state.text);
  const named = paths.flatMap((given) => fileMeant(given, [...listed], project.subfolder) ?? []);
  for (const [symbol, holders] of await history.search(head.commit, symbols)) {
    for (const file of sources.filter((each) => holders.has(each)).slice(0, MOST_FILES.searched)) {
      const content = await contentOf(file);
      if (content && splitLines(textOf(content)).some((line) => defines(line, symbol))) named.push(file);
    }
  }

  const current = state.checkedAt === head.checkpoint ? state.checks : [];
  const testCommands = checks.list.flatMap((check) => (isStatic(check) ? [] : check.command));
  const areTestsPending = testCommands.length > 0 && !current.some(({ command }) => testCommands.includes(command));
  const red = failuresThatMatter(current, {
    known: settings.knownFailures,
    testCommands,
    mayBeLint: !named.length || /lint|type/i.test(state.text),
  });
  const places = red.flatMap(({ failures }) => failures.flatMap(placesOf));
  const behind = new Set(places.map(({ file }) => file));
  for (const file of behind) {
    const content = behind.size < MOST_FILES.failing && (await contentOf(file));
    if (content) for (const each of importedBy(file, textOf(content), sources)) behind.add(each);
  }
  const isOfTask =
    state.kind === 'fix' ||
    red.some(({ broken, newFailing }) => broken.length + newFailing.length) ||
    (named.length ? named.some((file) => behind.has(file)) : ABOUT_A_FAULT.test(state.text));

  const files = new Map<string, string>();
  const seen = [...run.toolMemory.seen.keys()].slice(-MOST_FILES.seen);
  let room = MOST_CHARACTERS.inAll;
  for (const file of new Set([...named, ...(isOfTask ? [...behind].slice(0, MOST_FILES.failing) : []), ...seen])) {
    const content = await contentOf(file);
    if (!content || isBinary(content)) continue;
    const whole = secrets.redactor.redact(textOf(content));
    const failed = places.flatMap((place) => (place.file === file ? place.line : []));
    const text = whole.length <= MOST_CHARACTERS.file ? whole : extractOf(whole, symbols, failed);
    if (!text || text.length > room) continue;
    room -= text.length;
    files.set(file, text);
    if (text === whole) run.toolMemory.seen.set(file, hashOf(content));
    // What a failing test calls is what to show of the files after it.
    if (failed.length && !named.length) symbols.push(...namesIn(extractOf(whole, [], failed)).symbols);
  }
  return { files, current, areTestsPending, failing: isOfTask ? red : [] };
}
