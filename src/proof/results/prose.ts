// A change to prose runs no test, unless something reads that prose.

import path from 'node:path';
import { readsOnlyCode } from '../../checks/bearing.ts';
import { borneBy, keyOf } from '../../checks/choose.ts';
import { isProse } from '../../checks/coverage/source-files.ts';
import { readAll } from '../../checks/detect/ecosystem.ts';
import { filesOf } from '../../checks/project-files.ts';
import { isTestFile } from '../../checks/test-files.ts';
import type { ProjectFiles } from '../../checks/types.ts';
import { languageOf } from '../../syntax/languages.ts';
import type { Candidate } from '../types.ts';

/** These read a README to describe a package, and test nothing. */
const PACKAGING = /(^|\/)(setup|conf)\.py$/;
const TESTS_PROSE = /doctest-glob|--(markdown|md)\b|\b(sybil|mktestdocs)\b/;
const MOST_FILES = 200;

export type Subject = Pick<Candidate, 'policy' | 'workspace' | 'base' | 'final' | 'changes'>;

async function isUnreadProse({ workspace, final, changes }: Subject, files: ProjectFiles): Promise<boolean> {
  const paths = changes.map((change) => change.path);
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
  const holders = await workspace.history.search(final.commit, spellings);
  const reads = (file: string) =>
    isTestFile(file) || (languageOf(file) && !PACKAGING.test(file) && !/\.config\.\w+$/.test(file));
  return [...holders.values()].every((holding) => ![...holding].some(reads));
}

/** The keys of the checks that a change of nothing but prose does not need. */
export async function sparedByProse(subject: Subject): Promise<Set<string>> {
  const { policy, changes, workspace, final } = subject;
  const files = await filesOf(workspace, final.commit);
  const spared = new Set<string>();
  // A commit has a quicker look of its own.
  if (policy.scope === 'commit' || !(await isUnreadProse(subject, files))) return spared;
  const paths = changes.map((change) => change.path);
  for (const check of policy.checks) {
    const isUnmoved = check.files ? !borneBy(check, paths).length : await readsOnlyCode(check, files);
    if (isUnmoved && check.origin !== 'flag') spared.add(keyOf(check));
  }
  return spared;
}
