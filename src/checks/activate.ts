// Gives a check what a contributor's shell has in the project: its versions of tools, its virtual environment, and its
// own programs and modules before any copy that is installed for the whole machine.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { shellQuote } from '../core/text.ts';
import { readIfAllowed, realPathOf } from '../sandbox/paths.ts';
import { expand } from '../sandbox/toolchains.ts';
import type { Sandbox } from '../sandbox/types.ts';
import { readableEntries } from '../store/files.ts';
import { entriesOf, has, isInside, parseTable, readAll, upwards, valueAt } from './detect/ecosystem.ts';
import { environmentOf } from './detect/python.ts';
import type { ProjectFiles } from './types.ts';

/** Files that name the version of one tool. */
const VERSION_FILES = {
  '.nvmrc': 'node',
  '.node-version': 'node',
  '.python-version': 'python',
  '.ruby-version': 'ruby',
};
const ASDF_NAMES: Record<string, string> = { node: 'nodejs', go: 'golang' };
/** Where version managers keep one folder for each version. asdf and mise do so for any tool. */
const INSTALLATIONS: Record<string, string[]> = {
  node: ['$NVM_DIR/versions/node', '$FNM_DIR/node-versions'],
  python: ['$PYENV_ROOT/versions', '$XDG_DATA_HOME/uv/python'],
  ruby: ['$RBENV_ROOT/versions', '~/.rubies'],
};

const foldersIn = (template: string) => {
  const parent = expand(template);
  return parent ? readableEntries(parent).map(({ name }) => path.join(parent, name)) : [];
};

/** The version that the project asks for of each tool. The nearest file counts. */
async function pinnedVersions(files: ProjectFiles, cwd: string): Promise<Map<string, string>> {
  const pins = new Map<string, string>();
  for (const folder of upwards(cwd).reverse()) {
    for (const [name, tool] of Object.entries(VERSION_FILES)) {
      const version = (await readAll(files, folder, name)).match(/^[ \t]*([^\s#]+)/m)?.[1];
      if (version) pins.set(tool, version);
    }
    const listed = (await readAll(files, folder, '.tool-versions')).matchAll(/^([\w-]+)[ \t]+([^\s#]+)/gm);
    for (const [, name = '', version = ''] of listed)
      pins.set(Object.keys(ASDF_NAMES).find((tool) => ASDF_NAMES[tool] === name) ?? name, version);
    for (const name of ['.mise.toml', 'mise.toml'].filter((each) => has(files, folder, each)))
      for (const [tool, value] of entriesOf(valueAt(parseTable(await readAll(files, folder, name), 'toml'), 'tools')))
        if (/^[\w-]+$/.test(tool)) pins.set(tool, String([valueAt(value, 'version') ?? value].flat()[0]));
  }
  return pins;
}

/** The programs of the newest installed version that fits. Without one, the user's own stays. */
function programsOf(tool: string, pinned: string): string | undefined {
  let wanted = pinned;
  // nvm keeps what `lts/iron` and `lts/*` stand for in files.
  while (/^lts\/[\w*]+$/.test(wanted)) {
    const next = readIfAllowed(expand(`$NVM_DIR/alias/${wanted}`) ?? '')?.trim();
    wanted = next && next !== wanted ? next : '';
  }
  const plain = (version: string) => version.replace(/^(v|ruby-|cpython-)/, '');
  const versionOf = (folder: string) => plain(path.basename(folder));
  const homes = [`$MISE_DATA_DIR/installs/${tool}`, `$ASDF_DATA_DIR/installs/${ASDF_NAMES[tool] ?? tool}`];
  return [...(INSTALLATIONS[tool] ?? []), ...homes]
    .flatMap(foldersIn)
    .filter((folder) =>
      [`${versionOf(folder)}.`, versionOf(folder).replace('-', '.')].some((each) =>
        each.startsWith(`${plain(wanted)}.`),
      ),
    )
    .sort((a, b) => versionOf(b).localeCompare(versionOf(a), 'en', { numeric: true }))
    .flatMap((folder) => ['bin', 'installation/bin', 'go/bin'].map((bin) => path.join(folder, bin)))
    .find(existsSync);
}

/** The environment that Poetry, Pipenv or conda keeps outside the project. */
async function outsideEnvironment(files: ProjectFiles, folder: string, checkout: string): Promise<string | undefined> {
  const project = realPathOf(path.join(checkout, folder)) ?? '';
  if (has(files, folder, 'pyproject.toml')) {
    // Poetry names it by a hash of the project's path.
    const mark = `-${hash('sha256', project, 'base64url').slice(0, 8)}-py`;
    const homes = [
      '$POETRY_VIRTUALENVS_PATH',
      '$XDG_CACHE_HOME/pypoetry/virtualenvs',
      '~/Library/Caches/pypoetry/virtualenvs',
    ];
    const found = homes.flatMap(foldersIn).findLast((each) => each.includes(mark));
    if (found) return found;
  }
  if (has(files, folder, 'Pipfile')) {
    const all = ['$WORKON_HOME', '$XDG_DATA_HOME/virtualenvs'].flatMap(foldersIn);
    return all.find((each) => readIfAllowed(path.join(each, '.project'))?.trim() === project);
  }
  const name = (await readAll(files, folder, 'environment.yml', 'environment.yaml')).match(
    /^name: *['"]?([\w.-]+)/m,
  )?.[1];
  const known = name ? readIfAllowed(expand('~/.conda/environments.txt') ?? '') : '';
  return known?.split(/\r?\n/).find((each) => each.endsWith(`/envs/${name}`) && existsSync(each));
}

/** The project's own programs, each with the command that runs it from source. */
async function ownPrograms(files: ProjectFiles, cwd: string, root: string): Promise<[string, string][]> {
  const manifest = parseTable(await readAll(files, cwd, 'package.json'), 'json');
  const bin =
    typeof manifest?.bin === 'string' ? { [path.basename(String(manifest.name))]: manifest.bin } : manifest?.bin;
  const pyproject = parseTable(await readAll(files, cwd, 'pyproject.toml'), 'toml');
  const entryPoints = ['project.scripts', 'tool.poetry.scripts'].flatMap((key) => entriesOf(valueAt(pyproject, key)));
  const programs = [
    ...entriesOf(bin).map(([name, file]) => {
      const program = shellQuote(path.join(root, cwd, String(file)));
      return [name, /\.[cm]?js$/.test(String(file)) ? `node ${program}` : program];
    }),
    ...entryPoints.map(([name, entry]) => {
      const [, module, call] = String(entry).match(/^([\w.]+):([\w.]+)/) ?? [];
      return [
        name,
        call && `python3 -c 'import sys, ${module}; sys.argv[0] = "${name}"; sys.exit(${module}.${call}())'`,
      ];
    }),
  ];
  return programs.flatMap(([name = '', command]) => (command && /^\w[\w.-]*$/.test(name) ? [[name, command]] : []));
}

/** Where a Python project's modules are. One with parts to compile works only as it was installed. */
function modulesOf(files: ProjectFiles, cwd: string): string | undefined {
  const own = files.paths.filter((file) => isInside(file, cwd));
  if (
    !has(files, cwd, 'pyproject.toml', 'setup.py', 'setup.cfg') ||
    own.some((file) => /\.(c|cc|cpp|pyx|rs)$/.test(file))
  )
    return undefined;
  const source = path.join(cwd, 'src');
  const hasSource =
    own.some((file) => file.endsWith('.py') && isInside(file, source)) && !has(files, source, '__init__.py');
  return hasSource ? source : cwd;
}

type Place = Pick<Sandbox, 'root' | 'spec' | 'pathInside'>;

const prepend = (variable: string, folder: string) =>
  `export ${variable}=${shellQuote(folder)}"\${${variable}:+:$${variable}}"`;

async function withPinnedVersions(files: ProjectFiles, cwd: string): Promise<string[]> {
  const folders = [...(await pinnedVersions(files, cwd))].flatMap(([tool, version]) => programsOf(tool, version) ?? []);
  return folders.map((folder) => prepend('PATH', folder));
}

async function withEnvironment(files: ProjectFiles, cwd: string, place: Place): Promise<string[]> {
  const inside = environmentOf(files, cwd);
  const outside = inside
    ? []
    : await Promise.all(upwards(cwd).map((each) => outsideEnvironment(files, each, place.spec.checkout)));
  const found = outside.find(Boolean);
  const environment = inside ? path.join(place.root, cwd, inside) : found && place.pathInside(found);
  if (!environment) return [];
  const variable = existsSync(path.join(environment, 'conda-meta')) ? 'CONDA_PREFIX' : 'VIRTUAL_ENV';
  return [`export ${variable}=${shellQuote(environment)}`, prepend('PATH', path.join(environment, 'bin'))];
}

/** Shell commands that prepare a check in `cwd`. The project's own programs are put into the folder `programs`. */
export async function activation(files: ProjectFiles, cwd: string, place: Place, programs: string): Promise<string[]> {
  // Only a program that would otherwise be found elsewhere needs a stand-in.
  const standIns = (await ownPrograms(files, cwd, place.root)).map(([name, command]) => {
    const file = shellQuote(path.join(programs, name));
    const write = `mkdir -p ${shellQuote(programs)} && echo ${shellQuote(`#!/bin/sh\nexec ${command} "$@"`)} >${file}`;
    return `if command -v ${name} >/dev/null; then ${write} && chmod +x ${file} && ${prepend('PATH', programs)}; fi`;
  });
  const modules = modulesOf(files, cwd);
  return [
    ...(await withPinnedVersions(files, cwd)),
    ...standIns,
    ...(await withEnvironment(files, cwd, place)),
    ...(modules === undefined ? [] : [prepend('PYTHONPATH', path.join(place.root, modules))]),
  ];
}

/** A command of the model's, with the versions and the environment that the root of the user's checkout has. */
export async function activated(command: string, place: Place): Promise<string> {
  const inCheckout = (name: string) => path.join(place.spec.checkout, name);
  const paths = readableEntries(place.spec.checkout).map(({ name }) =>
    /^\.?v?env$/.test(name) && existsSync(inCheckout(`${name}/bin`)) ? `${name}/` : name,
  );
  const files = { paths, read: async (name: string) => readIfAllowed(inCheckout(name))?.replace(/^\ufeff/, '') };
  const lines = [...(await withPinnedVersions(files, '')), ...(await withEnvironment(files, '', place))];
  // On one line, so that the shell's errors still name the command's own.
  return [...lines, command].join('; ');
}
