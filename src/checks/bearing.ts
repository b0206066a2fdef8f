// Which changed files a check bears on.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { pathMatcher } from '../core/globs.ts';
import { languageOf } from '../syntax/languages.ts';
import type { History } from '../workspace/types.ts';
import { borneBy } from './choose.ts';
import { isProse } from './coverage/source-files.ts';
import { CODE, readAll } from './detect/ecosystem.ts';
import { kindOf, readManifest } from './detect/scripts.ts';
import { isTestFile } from './test-files.ts';
import type { Check, ProjectFiles } from './types.ts';

const TEST_COMMAND = /\b(pytest|unittest|(go|cargo|mvnw?|gradlew?|make) test)\b/;
/** These read a README to describe a package, and test nothing. */
const PACKAGING = /(^|\/)(setup|conf)\.py$/;
const TESTS_PROSE = /doctest-glob|--(markdown|md)\b|\b(sybil|mktestdocs)\b/;
const MOST_FILES = 200;

export interface ChangedTree {
  history: History;
  tree: string;
  files: ProjectFiles;
  /** The files that have changed. */
  paths: string[];
}

/** Whether only prose has changed, and no code names it. */
export async function isUnreadProse({ history, tree, paths, files }: ChangedTree): Promise<boolean> {
  if (!paths.length || paths.length > MOST_FILES || !paths.every(isProse)) return false;
  if (TESTS_PROSE.test(await readAll(files, '', 'pyproject.toml', 'setup.cfg', 'pytest.ini', 'tox.ini'))) return false;
  // At the end of a string, since comments name these files all the time.
  const spellings = paths.flatMap((file) => {
    const { base, ext, dir } = path.parse(file);
    const folders = dir.split('/').filter(Boolean);
    const endings = [
      base,
      ...(ext ? [`*${ext}`, `}${ext}`, `'${ext}`, `"${ext}`] : []),
      ...folders.flatMap((folder) => [`/${folder}`, `'${folder}`, `"${folder}`, `${folder}/`]),
    ];
    return [...endings.flatMap((end) => [`${end}'`, `${end}"`, `${end}\``]), `embed ${dir || base}`, `embed *${ext}`];
  });
  const holders = await history.search(tree, spellings);
  const reads = (file: string) =>
    isTestFile(file) || (languageOf(file) && !PACKAGING.test(file) && !/\.config\.\w+$/.test(file));
  return [...holders.values()].every((holding) => ![...holding].some(reads));
}

async function natureOf(check: Check, files: ProjectFiles): Promise<Check['kind'] | undefined> {
  if (TEST_COMMAND.test(check.command)) return 'test';
  return check.kind === 'other' ? kindOf(check.command, (await readManifest(files, check.cwd)).scripts) : check.kind;
}

export async function readsOnlyCode(check: Check, files: ProjectFiles): Promise<boolean> {
  const kind = await natureOf(check, files);
  return kind === 'test' || kind === 'types';
}

/** Gives those of a commit's files that a check bears on. Markdown bears on a test only if code may read it. */
export function bearingIn(change: ChangedTree): (check: Check) => Promise<string[]> {
  const { paths, files } = change;
  const code = paths.filter(pathMatcher(CODE));
  let isUnread: Promise<boolean> | undefined;
  return async (check) => {
    if (check.when === 'gate') return [];
    // `belay init` writes the usual globs down. Any others are the user's own word.
    if (check.files && !isDeepStrictEqual(check.files, CODE)) return borneBy(check, paths);
    if (!code.length && (await natureOf(check, files)) === 'test') {
      isUnread ??= isUnreadProse(change);
      return (await isUnread) ? [] : paths;
    }
    return check.files || code.length === paths.length || (await readsOnlyCode(check, files)) ? code : paths;
  };
}
