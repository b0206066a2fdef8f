import path from 'node:path';
import { shellQuote } from '../../core/text.ts';
import type { ProjectFiles } from '../types.ts';
import {
  type Candidate,
  CODE,
  type Ecosystem,
  folderOf,
  foldersWith,
  has,
  isInside,
  outermost,
  readAll,
} from './ecosystem.ts';

const USES_CTEST =
  /^[^#\n]*\b(enable_testing|add_test|include *\( *CTest|gtest_discover_tests|catch_discover_tests)\b/im;
const TEST_OPTION =
  /^\s*(?:cmake_dependent_)?option *\(\s*((?:\w+_)?(?:BUILD_|ENABLE_|WITH_|UNIT_?)?TEST(?:S|ING)?)\s/gim;
const BUILD_FOLDERS = ['build', '_build', 'cmake-build-debug', 'out'];
const MOST_LISTS = 30;

function command(folder: string, options: string[]): string {
  const configure = ['cmake -B', folder, ...options].join(' ');
  return `${configure} && cmake --build ${folder} && ctest --test-dir ${folder}`;
}

function listsIn(files: ProjectFiles, cwd: string): string[] {
  return files.paths
    .filter((file) => file.endsWith('CMakeLists.txt'))
    .filter((file) => isInside(file, cwd) && /^([^/]+\/)?CMakeLists\.txt$/.test(path.relative(cwd, file)))
    .slice(0, MOST_LISTS);
}

/** The arguments of each call of these commands. */
function callsOf(names: string, text: string): string[][] {
  const calls = text.replace(/#.*/g, '').matchAll(new RegExp(`\\b(?:${names})\\s*\\(([^)]*)`, 'gi'));
  return [...calls].map(([, words = '']) => words.match(/[^\s"]+/g) ?? []);
}

/** Sources such as `xmltest.cpp`, of programs that CTest runs. A test may run the product too, but that is installed. */
export async function testSourcesIn(files: ProjectFiles, cwd: string): Promise<string[]> {
  const sources = listsIn(files, cwd).map(async (list) => {
    const text = await readAll(files, '', list);
    const run = callsOf('add_test|\\w+_discover_tests', text).flat();
    const installed = callsOf('install', text).flat();
    return callsOf('add_executable', text)
      .flatMap(([program = '', ...words]) => (run.includes(program) && !installed.includes(program) ? words : []))
      .filter((word) => /^test|tests?$/i.test(path.parse(word).name))
      .map((word) => path.join(folderOf(list), word));
  });
  return (await Promise.all(sources)).flat();
}

async function checkIn(files: ProjectFiles, cwd: string): Promise<Candidate[]> {
  if (!USES_CTEST.test(await readAll(files, '', ...listsIn(files, cwd)))) return [];
  const options = [...(await readAll(files, cwd, 'CMakeLists.txt')).matchAll(TEST_OPTION)].map(
    ([, name]) => `-D${name}=ON`,
  );
  // The user's own build has their options and their downloaded dependencies, and is warm.
  const own = BUILD_FOLDERS.filter((folder) => has(files, cwd, `${folder}/`, `${folder}/CMakeCache.txt`)).slice(0, 1);
  const fresh = `"$TMPDIR"/${shellQuote(path.join('cmake', cwd))}`;
  const source = path.join(cwd, 'CMakeLists.txt');
  const [first, ...alternatives] = [...own, fresh].map(
    (folder): Candidate => ({ command: command(folder, options), cwd, kind: 'test', source }),
  );
  return first ? [{ ...first, files: CODE, alternatives }] : [];
}

export const cmake: Ecosystem = {
  toolchain: 'c',
  manifests: ['CMakeLists.txt'],

  async detect(files) {
    // Another language's package builds its own native parts.
    const isPart = (cwd: string) =>
      cwd !== '' && has(files, '', 'Cargo.toml', 'pyproject.toml', 'setup.py', 'package.json');
    const roots = outermost(foldersWith(files, 'CMakeLists.txt')).filter((cwd) => !isPart(cwd));
    return (await Promise.all(roots.map((cwd) => checkIn(files, cwd)))).flat();
  },

  // It runs only what other steps have built.
  restate: (stated, { program }) => (program ? undefined : stated),
};
