// New files that git ignores, such as a local settings file. They are kept with the run and not in git's objects, since
// some hold secrets, and `apply` delivers them on request.
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runDir } from '../../store/paths.ts';
import { look, walk } from '../disk.ts';
import type { Blobs } from '../git/blobs.ts';
import { toText } from '../git/names.ts';
import type { IgnoredFile, Project, TaskChange } from '../types.ts';
import { type FileStep, versionOnDisk } from './checkout-files.ts';

type Task = Pick<TaskChange, 'run' | 'task'>;

function keptDir({ root }: Project, { run, task }: Task): string {
  return path.join(runDir(root, run), `ignored-${task}`);
}

/** Keeps these beside those of an `earlier` task that is not applied yet. Gives the names of all. */
export function keepIgnored(project: Project, task: Task, files: IgnoredFile[], earlier?: Task): string[] {
  const dir = keptDir(project, task);
  if (earlier && existsSync(keptDir(project, earlier))) cpSync(keptDir(project, earlier), dir, { recursive: true });
  for (const file of files) {
    const copy = path.join(dir, file.path);
    mkdirSync(path.dirname(copy), { recursive: true, mode: 0o700 });
    rmSync(copy, { force: true });
    writeFileSync(copy, file.read(), { mode: file.mode & 0o777 });
  }
  return Array.from(walk(dir, ''), ([name]) => toText(name));
}

/** One that the user has made meanwhile stays theirs. */
export function ignoredSteps(project: Project, task: Task, blobs: Blobs): FileStep[] {
  const root = keptDir(project, task);
  const names = Array.from(walk(root, ''), ([name]) => name).filter((name) => !look(project.root, name));
  return names.map((name) => ({ name, after: versionOnDisk({ ...project, root }, name, blobs) }));
}
