// The versions of the languages that a project uses, which a model would otherwise ask for, or guess.
import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { findProgram, isWithin, realPathOf, searchPath } from '../../sandbox/paths.ts';
import { DiskCache } from '../../store/disk-cache.ts';
import { readStart } from '../../store/files.ts';
import { projectDir } from '../../store/paths.ts';
import { launch } from '../../workspace/git/git.ts';

interface Toolchain {
  program: string;
  flag?: string;
  manifests: string[];
  /** With one of these, a version manager may choose another version in the project than outside it. */
  pins?: string[];
}

const TOOLCHAINS: Toolchain[] = [
  { program: 'node', manifests: ['package.json'] },
  {
    program: 'python3',
    manifests: ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt'],
    pins: ['.python-version', 'poetry.lock', 'Pipfile', 'environment.yml'],
  },
  { program: 'uv', manifests: ['uv.lock'] },
  { program: 'go', flag: 'version', manifests: ['go.mod'] },
  { program: 'rustc', manifests: ['Cargo.toml'], pins: ['rust-toolchain', 'rust-toolchain.toml'] },
  { program: 'java', manifests: ['pom.xml', 'build.gradle', 'build.gradle.kts'], pins: ['.java-version'] },
  { program: 'ruby', manifests: ['Gemfile'], pins: ['.ruby-version'] },
  { program: 'php', manifests: ['composer.json'] },
];
const PINS_OF_ALL = ['.tool-versions', 'mise.toml', '.mise.toml'];
const VERSION = /\d+\.\d+(\.\d+)?/;
const MOST_WAIT_MS = 2000;

function versionInVirtualEnvironment(root: string): string | undefined {
  const file = ['.venv', 'venv']
    .map((folder) => path.join(root, folder, 'pyvenv.cfg'))
    .find((each) => statSync(each, { throwIfNoEntry: false })?.isFile());
  return file && /^version\w* *= *(\d+\.\d+(?:\.\d+)?)/m.exec(readStart(file, 4096).toString())?.[1];
}

/** This runs outside the sandbox, so it starts no program of the project's, and starts none in the project. */
async function versionOf({ program, flag = '--version', pins = [] }: Toolchain, root: string) {
  const own = program === 'python3' && versionInVirtualEnvironment(root);
  if (own) return own;
  const file = findProgram(program);
  if (file === realPathOf(process.execPath)) return process.versions.node;
  if (!file || isWithin(file, root) || [...pins, ...PINS_OF_ALL].some((pin) => existsSync(path.join(root, pin))))
    return undefined;

  const cache = new DiskCache<string>(path.join(projectDir(root), 'toolchains.json'));
  // A version manager's shim stays the same when its choice changes.
  const key = [file, program, statSync(file).mtimeMs, new Date().toDateString()];
  const known = cache.get(key);
  if (known) return known;
  const env = {
    ...process.env,
    PATH: searchPath()
      .filter((folder) => !isWithin(folder, root))
      .join(':'),
  };
  const output = await launch(program, [flag], { cwd: '/', env, signal: AbortSignal.timeout(MOST_WAIT_MS) });
  const version = VERSION.exec(output.toString())?.[0];
  cache.set(key, version);
  return version;
}

/** Such as "node 20.19.0". One that cannot be told is left out. */
export async function toolchainsOf(root: string): Promise<string[]> {
  const used = TOOLCHAINS.filter(({ manifests }) => manifests.some((file) => existsSync(path.join(root, file))));
  const versions = await Promise.all(used.map((toolchain) => versionOf(toolchain, root).catch(() => undefined)));
  return used.flatMap(({ program }, index) => (versions[index] ? `${program} ${versions[index]}` : []));
}
