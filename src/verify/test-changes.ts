import path from 'node:path';
import type { FileChange, History, Snapshot } from '../workspace/types.ts';
import { readText } from './project-files.ts';
import { changedInlineTests, isTestFile, mayHoldSettings, originalSettings } from './test-files.ts';
import type { Check, Finding } from './types.ts';

/** Files that may hold tests beside the code that they test. */
const MAY_HOLD_TESTS = /\.(rs|py)$/;

/** What a task did to the tests and their settings. */
export interface TestEdits {
  /** Test files that it added, changed or removed. */
  tests: FileChange[];
  /** For each settings file that it changed, the content with the original settings; undefined removes the file. */
  settings: Map<string, string | undefined>;
  /** Tests inside source files that it changed or removed. They cannot be restored apart from the code. */
  inline: { name: string; file: string }[];
}

/** Whether a check runs this very file, as `sh check.sh` does. */
function isRunBy({ command, cwd, origin }: Check, file: string): boolean {
  const runs = /(?:^|[;&|]\s*)(?:(?:node|sh|bash|python3?|ruby|perl|tsx|bun)\s+(?:-\S+\s+)*)?([\w./-]+)/g;
  const scripts = [...command.matchAll(runs)].map(([, script = '']) => path.posix.join(cwd, script));
  return origin !== 'acceptance' && scripts.includes(file) && /check|verify|test|spec|lint|\bci\b/i.test(file);
}

export async function findTestEdits(
  history: History,
  base: Snapshot,
  final: Snapshot,
  checks: Check[],
): Promise<TestEdits> {
  const edits: TestEdits = { tests: [], settings: new Map(), inline: [] };
  for (const change of await history.changes(base.commit, final.commit)) {
    const file = change.path;
    const isTest = isTestFile(file) || checks.some((check) => isRunBy(check, file));
    const needsText = mayHoldSettings(file) || (!isTest && MAY_HOLD_TESTS.test(file));
    const textIn = ({ commit }: Snapshot) => (needsText ? readText(history, commit, file) : undefined);
    const [before, after] = await Promise.all([textIn(base), textIn(final)]);
    const original = originalSettings(file, before, after);
    if (original) edits.settings.set(file, original.text);
    else if (isTest) edits.tests.push(change);
    else if (before !== undefined && MAY_HOLD_TESTS.test(file)) {
      edits.inline.push(...changedInlineTests(file, before, after ?? '').map((name) => ({ name, file })));
    }
  }
  return edits;
}

/** The new code with the original tests and settings, or undefined if none of those changed. */
export async function withOriginalTests(
  history: History,
  base: Snapshot,
  final: Snapshot,
  { tests, settings }: TestEdits,
): Promise<Snapshot | undefined> {
  if (!settings.size && tests.every(({ status }) => status === 'added')) return undefined;
  const paths = new Map<string, Uint8Array | { from: string }>(tests.map((test) => [test.path, { from: base.commit }]));
  for (const [file, text] of settings) paths.set(file, text === undefined ? { from: base.commit } : Buffer.from(text));
  return history.graft(final.commit, paths);
}

function titleOf({ name }: Finding): string {
  return name.split(/ > |::/).at(-1) ?? name;
}

/** Runners number the cases of a table, as in `test_sum[args3-7]`, so one new case renames all that follow it. */
function unnumbered(test: Finding): string {
  return titleOf(test).replace(/(?<=[[-][a-z_]+|#|\bcase[ _]?)\d+/gi, '');
}

/** Of tests that no longer run, those that did not merely move or get a new name. */
export function lessRenamed(vanished: Finding[], added: Finding[], patch: string): Finding[] {
  const lines = (sign: string) =>
    patch.split('\n').flatMap((line) => (line.startsWith(sign) ? line.slice(1).trim() : []));
  const [removedLines, addedLines] = [lines('-'), new Set(lines('+'))];
  const unclaimed = new Set(added.filter((test) => test.status === 'passed'));
  return vanished.filter((old) => {
    const declarations = removedLines.filter((line) => line.includes(titleOf(old)));
    const isHeir = (test: Finding) =>
      titleOf(test) === titleOf(old) ||
      (test.file === old.file && unnumbered(test) === unnumbered(old)) ||
      declarations.some((line) => addedLines.has(line.replace(titleOf(old), () => titleOf(test))));
    const heir = [...unclaimed].find(isHeir);
    return !(heir && unclaimed.delete(heir));
  });
}
