// What `apply` offers beside a task's change: its new ignored files, and the install that the user's checkout needs.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { folderOf, has, type Install } from '../checks/detect/ecosystem.ts';
import { packageManagerOf } from '../checks/detect/package-manager.ts';
import { dependencyKey } from '../checks/installer.ts';
import { filesOf, readText } from '../checks/project-files.ts';
import type { ProjectFiles } from '../checks/types.ts';
import type { Extras } from '../core/delivery.ts';
import { shellQuote } from '../core/text.ts';
import { generatedKind } from '../workspace/generated.ts';
import type { Parts } from './parts.ts';
import { byFolder } from './state/receipt.ts';
import type { TaskWorkspace } from './task-workspace.ts';

/** More than this is data or a build's output, and is only named. */
const MOST = { files: 2000, bytes: 100_000_000 };
const ENVIRONMENTS = ['.venv', 'venv'];
/** The manifests that fill each folder of dependencies. */
const FILLED_BY = new Map([
  ['node_modules', ['package.json']],
  ['vendor', ['composer.json', 'Gemfile']],
  ...ENVIRONMENTS.map((name): [string, string[]] => [
    name,
    ['requirements.txt', 'requirements-dev.txt', 'pyproject.toml'],
  ]),
]);

/** Git names a folder that ignores itself, as uv's environments do, only by what is in it. */
function dependencyFolderOf(ignored: string): string[] {
  const parts = ignored.split('/');
  const at = parts.findIndex((part) => FILLED_BY.has(part));
  return at < 0 ? [] : [parts.slice(0, at + 1).join('/')];
}

async function pythonInstall(files: ProjectFiles, manifest: string, made: string[]): Promise<string | undefined> {
  const [cwd, name] = [folderOf(manifest), path.basename(manifest)];
  if (has(files, cwd, 'uv.lock')) return 'uv sync';
  if (has(files, cwd, 'poetry.lock')) return 'poetry install';
  const isNew = (folder: string) => made.includes(path.join(cwd, folder));
  const environment = ENVIRONMENTS.find(
    (folder) => isNew(folder) || files.paths.some((file) => file.startsWith(path.join(cwd, folder, '/'))),
  );
  const isPackage = name === 'pyproject.toml' && /^\[project\]/m.test((await files.read(manifest)) ?? '');
  if (!environment || !(isPackage || name.endsWith('.txt'))) return undefined;
  const install = `${environment}/bin/pip install ${isPackage ? '-e .' : `-r ${shellQuote(name)}`}`;
  return isNew(environment) ? `python3 -m venv ${environment} && ${install}` : install;
}

/** As the user would type it. Go, Cargo and Maven fetch what they need by themselves. */
async function installFor(files: ProjectFiles, manifest: string, made: string[]): Promise<Install | undefined> {
  const [cwd, name] = [folderOf(manifest), path.basename(manifest)];
  if (/^(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/.test(name)) {
    const { name: manager, root } = await packageManagerOf(files, cwd);
    return has(files, root, 'package.json') ? { command: `${manager} install`, cwd: root } : undefined;
  }
  if (/^Gemfile(\.lock)?$/.test(name)) return { command: 'bundle install', cwd };
  if (/^composer\.(json|lock)$/.test(name)) return { command: 'composer install', cwd };
  const command =
    /^(requirements.*\.txt|pyproject\.toml|(uv|poetry)\.lock)$/.test(name) &&
    (await pythonInstall(files, manifest, made));
  return command ? { command, cwd } : undefined;
}

/** `made` are the folders of dependencies that the task has made, and the user lacks. */
async function installsFor({ run, task }: Parts<'run' | 'task'>, { history, footing }: TaskWorkspace, made: string[]) {
  const { commit } = task.head;
  const keyAt = async (id: string, file: string) => dependencyKey(file, (await readText(history, id, file)) ?? '');
  const manifests: string[] = [];
  for (const { path: file, status } of await history.changes(footing.base.commit, commit)) {
    const isKnown = dependencyKey(file, '') !== undefined;
    const isChanged = isKnown
      ? (await keyAt(footing.base.commit, file)) !== (await keyAt(commit, file))
      : /^(Gemfile|composer\.)/.test(path.basename(file));
    if (isChanged && status !== 'deleted') manifests.push(file);
  }
  if (!manifests.length && !made.length) return [];
  const files = await filesOf((await run.open()).workspace, commit);
  const fillers = made.flatMap(
    (folder) => FILLED_BY.get(path.basename(folder))?.map((name) => path.join(folderOf(folder), name)) ?? [],
  );
  const wanted = [...manifests, ...fillers.filter((file) => files.paths.includes(file))];
  const installs = await Promise.all(wanted.map((file) => installFor(files, file, made)));
  return [
    ...new Map(installs.flatMap((each) => (each ? [[`${each.cwd}\0${each.command}`, each] as const] : []))).values(),
  ];
}

/** Undefined if there is nothing to offer. */
export async function findExtras(parts: Parts<'run' | 'task'>, workspace: TaskWorkspace): Promise<Extras | undefined> {
  const { run, task } = parts;
  const { project } = run.environment;
  const tree = await workspace.usedTree();
  if (!tree || !workspace.footing.tracker) return undefined;
  const folders = new Set((await tree.newIgnored()).flatMap(dependencyFolderOf));
  const made = [...folders].filter((name) => !existsSync(path.join(project.root, name)));
  const installs = await installsFor(parts, workspace, made);

  const found = await tree.newIgnoredFiles();
  const hasOwnFile = found.some((file) => !generatedKind(file.path));
  // Output is worth having where it is the point of the task. After edits, it may be that of an earlier step.
  const wantsOutput = !task.head.files.length && (hasOwnFile || made.length > 0);
  const wanted = found.filter((file) => wantsOutput || !generatedKind(file.path));
  const fits = (files: typeof found) =>
    files.length <= MOST.files && files.reduce((sum, { size }) => sum + size, 0) <= MOST.bytes;
  const files = [wanted, wanted.filter((file) => !generatedKind(file.path))].find(fits) ?? [];

  const previous = task.recorder.state.tasks.slice(0, -1).findLast(({ worked }) => worked);
  const earlier = previous?.extras && !previous.fate ? { run: run.id, task: previous.number } : undefined;
  // A task that only carries an earlier one's work leaves the offer with that one.
  const isNews = files.length > 0 || (installs.length > 0 && !(earlier && !task.state.worked));
  if (!isNews && !(earlier && task.state.worked)) return undefined;
  const { keepIgnored } = await import('../workspace/apply/ignored.ts');
  const names = keepIgnored(project, { run: run.id, task: task.state.number }, files, earlier);
  return { ignored: byFolder(names.map((name) => ({ path: name, why: '' }))).map((item) => item.path), installs };
}
