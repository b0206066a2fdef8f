// The install that `apply` offers. It runs in the user's checkout, as they would run it.
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { type Extras, installCommand, type UndoneInstall } from '../core/delivery.ts';
import { ServiceError } from '../core/errors.ts';
import type { CommandResult } from '../sandbox/types.ts';
import { readCache, writeCache } from '../store/disk-cache.ts';
import { runDir } from '../store/paths.ts';
import { look, walk } from '../workspace/disk.ts';
import { DEPENDENCY_FOLDERS } from '../workspace/generated.ts';
import { toName } from '../workspace/git/names.ts';
import type { Project, TaskChange } from '../workspace/types.ts';

type Task = Pick<TaskChange, 'run' | 'task'>;

/** Each folder that the install made, with the digest of what it put there. */
type Made = Record<string, string>;

/** What merely running the installed code leaves. */
const CACHE = /\/__pycache__\/[^/]*\.pyc$|(^|\/)node_modules\/\.(cache|vite)\//;

/** It exists once the task's install has run. */
function madeFile({ root }: Project, { run, task }: Task): string {
  return path.join(runDir(root, run), `installed-${task}.json`);
}

/** Changes as soon as a file in the folder is added, edited or removed. */
function digestOf({ root }: Project, folder: string): string {
  const files = [...walk(root, toName(folder))].filter(([name]) => !CACHE.test(name));
  const rows = files.map(([name, { size, mtimeMs }]) => `${name}\0${size}\0${mtimeMs}`);
  return createHash('sha256').update(rows.sort().join('\0')).digest('hex');
}

/** `execute` runs a command in the checkout's root. */
export async function install(
  project: Project,
  task: Task,
  installs: Extras['installs'],
  execute: (command: string) => Promise<CommandResult>,
): Promise<void> {
  const folders = installs.flatMap(({ cwd }) => DEPENDENCY_FOLDERS.map((name) => path.join(cwd, name)));
  const absent = folders.filter((folder) => !look(project.root, toName(folder)));
  const command = installCommand(installs);
  const { ending, exitCode } = await execute(command);
  const made = absent.filter((folder) => look(project.root, toName(folder)));
  writeCache(madeFile(project, task), {
    ...readCache<Made>(madeFile(project, task)),
    ...Object.fromEntries(made.map((folder) => [folder, digestOf(project, folder)])),
  });
  if (ending !== 'exited' || exitCode)
    throw new ServiceError(`The change is applied, but \`${command}\` did not succeed. Run it again yourself.`);
}

/** Removes the folders that the install made and that are still as it left them. Undefined if it never ran. */
export function undoInstall(project: Project, task: Task, installs: Extras['installs']): UndoneInstall | undefined {
  const made = readCache<Made>(madeFile(project, task));
  if (!made) return undefined;
  const [removed, kept]: [string[], string[]] = [[], []];
  for (const [folder, digest] of Object.entries(made)) {
    if (!look(project.root, toName(folder))) continue;
    const isUntouched = digestOf(project, folder) === digest;
    if (isUntouched) rmSync(path.join(project.root, folder), { recursive: true, force: true });
    (isUntouched ? removed : kept).push(`${folder}/`);
  }
  rmSync(madeFile(project, task), { force: true });
  const isStale = kept.length > 0 || !Object.keys(made).length;
  return { removed, kept, reinstall: isStale ? installCommand(installs) : undefined };
}
