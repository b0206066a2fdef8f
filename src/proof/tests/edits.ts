import path from 'node:path';
import { isStatic } from '../../checks/choose.ts';
import { detectAgain } from '../../checks/detect/again.ts';
import { testSourcesIn } from '../../checks/detect/cmake.ts';
import { folderOf, readAll } from '../../checks/detect/ecosystem.ts';
import { expandScripts, readManifest } from '../../checks/detect/scripts.ts';
import { filesOf, readText } from '../../checks/project-files.ts';
import { mayHoldSettings, originalSettings } from '../../checks/runner-settings.ts';
import { isTestFile } from '../../checks/test-files.ts';
import type { Check, ProjectFiles } from '../../checks/types.ts';
import { splitRustTests } from '../../syntax/outline.ts';
import type { FileChange, History, Snapshot, Workspace } from '../../workspace/types.ts';
import type { ChangedFile } from '../changed-files.ts';
import type { Change, ProofPolicy, TestEdits } from '../types.ts';
import { changedInlineTests } from './inline.ts';
import { findSubstitution, substituted, withNewNames, withNewNamesInCode } from './substitution.ts';
import { preloadedBy, usedOnlyByTests, withoutExtension } from './used.ts';

/** A path after an interpreter and its options, or one that is itself the command. */
const INTERPRETED =
  /\b(?:node|sh|bash|python[\d.]*|ruby|perl|php|tsx|ts-node|bun|(?:uv|deno) run) +(?:-\S+ +)*['"]?([\w./-]+)/g;
const EXECUTED = /(?:^|[;&|])\s*@?(?:\w+=\S* +)*['"]?([\w./-]+)/gm;
/** A check may also run the product itself, which is the task's to change. The name tells them apart. */
const CHECKING_NAME = /(?<![a-z])(run)?(checks?|verify|validate|assert|smoke|tests?|specs?|lint|ci)(?![a-z])/;
const PRODUCT_FOLDER = /(^|\/)(src|lib)\//;

/** The project's own scripts that do a check's work, as in `sh check.sh`, also behind a package script or `make`. */
export async function scriptsOf({ command, cwd }: Check, files: ProjectFiles): Promise<string[]> {
  const commands = expandScripts(command, (await readManifest(files, cwd)).scripts);
  const recipes = /\bmake\b/.test(commands) ? await readAll(files, cwd, 'Makefile') : '';
  return [INTERPRETED, EXECUTED]
    .flatMap((pattern) => [...`${commands}\n${recipes}`.matchAll(pattern)])
    .map(([, script = '']) => script)
    .filter((script) => CHECKING_NAME.test(script.replace(/\B[A-Z][a-z]/g, '-$&').toLowerCase()))
    .filter((script) => !PRODUCT_FOLDER.test(script))
    .map((script) => path.posix.join(cwd, script));
}

/** Files that may hold tests beside the code that they test. */
const MAY_HOLD_TESTS = /\.(rs|py)$/;

const RUNNER_SETTINGS = /^((vitest|vite|jest|ava)\.config\.\w+|\.mocharc(\.\w+)?|bunfig\.toml)$/;
const BEGINS_TEST =
  /^\s*((async |public )?(def|fn|func|class|void|it|test|describe|import|from|use)\b|[@#/])|require\(/;
/** An added line that may keep a test from running. */
const MAY_SKIP = /skip|ignore|\.only|xfail|todo|disabled|\breturn\b/i;

/** The checks from the start, and those that the change brought, each with the files of its tree. */
async function checksWithFiles(workspace: Workspace, { base, final }: Change, policy: ProofPolicy) {
  const [before, after] = await Promise.all([filesOf(workspace, base.commit), filesOf(workspace, final.commit)]);
  const { found } = policy.areDetected ? await detectAgain(policy.checks, after) : { found: [] };
  return [
    ...policy.checks.map((check) => ({ check, files: before })),
    ...found.flatMap((check) => (check.isNew ? { check, files: after } : [])),
  ];
}

async function preloadsOf({ command, cwd }: Check, files: ProjectFiles): Promise<string[]> {
  const { scripts, fields } = await readManifest(files, cwd);
  const settings = files.paths.filter((file) => folderOf(file) === cwd && RUNNER_SETTINGS.test(path.basename(file)));
  const texts = [
    expandScripts(command, scripts),
    JSON.stringify([fields.jest, fields.mocha, fields.ava]),
    await readAll(files, '', ...settings),
  ];
  return preloadedBy(texts.join('\n'), cwd);
}

/** The changed files that are tests, or that only tests use. `holders` are files that runners found tests in. */
export async function findTestFiles(
  workspace: Workspace,
  change: Change,
  policy: ProofPolicy,
  holders: Set<string | undefined>,
): Promise<Set<string>> {
  const { history } = workspace;
  const { base, final } = change;
  const paths = (await history.changes(base.commit, final.commit)).map((each) => each.path);
  const others = paths.filter((file) => !isTestFile(file));
  const checks = await checksWithFiles(workspace, change, policy);
  const [scripts, sources, preloads, used] = await Promise.all([
    Promise.all(checks.map(({ check, files }) => scriptsOf(check, files))),
    Promise.all(checks.map(({ check, files }) => testSourcesIn(files, check.cwd))),
    Promise.all(checks.map(({ check, files }) => (isStatic(check) ? [] : preloadsOf(check, files)))),
    usedOnlyByTests(history, final.commit, others),
  ]);
  const [named, preloaded] = [new Set([...scripts.flat(), ...sources.flat(), ...used]), new Set(preloads.flat())];
  // Source may hold tests beside the code.
  const holdsOnlyTests = async (file: string) =>
    holders.has(file) &&
    !file.endsWith('.rs') &&
    !/>>> |import\.meta\.vitest/.test((await readText(history, base.commit, file)) ?? '');
  const tests = new Set(paths.filter(isTestFile));
  for (const file of others) {
    const isPreloaded = preloaded.has(withoutExtension(file)) && !PRODUCT_FOLDER.test(file);
    if (named.has(file) || isPreloaded || (await holdsOnlyTests(file))) tests.add(file);
  }
  return tests;
}

/** Whether an edit to a test file seems to do more than add tests. */
function mayWeaken({ before, after }: ChangedFile): boolean {
  if (!before) return false;
  if (!after || before.path !== after.path || before.changedLines.size > 0) return true;
  const lines = after.text.split('\n');
  const isAdded = (row: number) => after.changedLines.has(row) && Boolean(lines[row - 1]?.trim());
  const follows = (row: number): boolean => isAdded(row - 1) || (after.changedLines.has(row - 1) && follows(row - 1));
  const firstLines = [...after.changedLines].filter((row) => isAdded(row) && !follows(row));
  return MAY_SKIP.test(after.changedText()) || firstLines.some((row) => !BEGINS_TEST.test(lines[row - 1] ?? ''));
}

/** Tests that live in source files. Rust's can be set beside other code, and doctests are compared as text. */
async function addInlineTests(edits: TestEdits, sources: ChangedFile[]): Promise<void> {
  const holding = sources.filter((file) => MAY_HOLD_TESTS.test(file.path));
  let everywhere: string | undefined;
  for (const { path: file, before, after } of holding) {
    if (!before) continue;
    // Python's doctests are code inside strings.
    const old = (file.endsWith('.py') ? withNewNames : withNewNamesInCode)(before.text, edits.substitution, file);
    let restored = after?.text ?? '';
    const [oldRoot, newRoot] = file.endsWith('.rs') ? await Promise.all([before.tree(), after?.tree()]) : [];
    const [was, is] =
      oldRoot && newRoot ? [splitRustTests(oldRoot, before.text), splitRustTests(newRoot, restored)] : [];
    const isSplit = was && is && was.tests !== is.tests && before.path === file;
    if (isSplit) edits.withNewTests.set(file, was.code + is.tests);
    if (changedInlineTests(file, old, restored).length) {
      everywhere ??= holding.map((each) => each.after?.text).join('\n');
      // They only moved to another file.
      if (!changedInlineTests(file, old, everywhere).length) continue;
    }
    if (isSplit && was.tests) {
      restored = is.code + withNewNamesInCode(was.tests, edits.substitution, file);
      edits.originals.set(file, restored);
    }
    edits.inline.push(...changedInlineTests(file, old, restored).map((name) => ({ name, file })));
  }
}

export async function findTestEdits(
  changes: FileChange[],
  files: ChangedFile[],
  testFiles: Set<string>,
): Promise<TestEdits> {
  const settings: TestEdits['settings'] = new Map();
  for (const { path: file, before, after } of files) {
    const versions =
      before && before.path !== file
        ? [
            [before.path, before.text],
            [file, undefined, after?.text],
          ]
        : [[file, before?.text, after?.text]];
    for (const [name = '', old, text] of versions) {
      const original = originalSettings(name, old, text);
      if (original) settings.set(name, original.text);
    }
  }
  const tests = changes.filter((change) => testFiles.has(change.path) && !settings.has(change.path));
  const manifests = changes.flatMap((change) => (mayHoldSettings(change.path) ? change.path : []));
  const edited = files.filter((file) => file.isTest && mayWeaken(file));
  const sources = files.filter((file) => file.language && !file.isTest);
  const hasInlineTests = sources.some(({ before }) => /#\[test\]|>>> |\/\/[/!] ```/.test(before?.text ?? ''));
  const substitution =
    edited.length || hasInlineTests ? await findSubstitution(sources) : { names: new Map(), moves: [] };

  const edits: TestEdits = {
    tests,
    settings,
    manifests,
    substitution,
    inline: [],
    originals: new Map(),
    withNewTests: new Map(),
    mayWeaken: false,
  };
  for (const { before, after } of substitution.names.size || substitution.moves.length ? edited : []) {
    if (!before || !after || settings.has(after.path)) continue;
    edits.originals.set(before.path, undefined).set(after.path, await substituted(before, after, substitution));
  }
  await addInlineTests(edits, sources);
  const texts = new Set(files.map((file) => file.path));
  const hasBinary = tests.some((change) => change.status === 'modified' && !texts.has(change.path));
  return {
    ...edits,
    mayWeaken: hasBinary || edited.length + settings.size + edits.inline.length + edits.originals.size > 0,
  };
}

/** The new code with these test files and settings as they were at the start. */
export function withOriginalTests(
  history: History,
  base: Snapshot,
  final: Snapshot,
  { tests, settings, originals }: Pick<TestEdits, 'tests'> & Partial<TestEdits>,
): Promise<Snapshot> {
  const paths = new Map<string, Uint8Array | { from: string }>(tests.map((test) => [test.path, { from: base.commit }]));
  for (const [file, text] of settings ?? [])
    paths.set(file, text === undefined ? { from: base.commit } : Buffer.from(text));
  // A test that moved with its code is restored in its new place.
  for (const [file, text] of originals ?? [])
    paths.set(file, text === undefined ? { from: final.commit } : Buffer.from(text));
  return history.graft(final.commit, paths);
}
