import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../core/errors.ts';
import { readableEntries } from '../store/files.ts';
import { followMove } from '../store/moved.ts';
import { projectDir, stateDir } from '../store/paths.ts';
import { BYTECODE_FOLDER, DEPENDENCY_FOLDERS } from './generated.ts';
import { ExitError, line, unlessRefused, userGit } from './git/git.ts';
import { HUGE_FILE_BYTES, isOverLimit, UNTRACKED_LIMIT } from './limits.ts';
import type { Project } from './types.ts';

/** Belay's own git folder for a checkout. A new repository at the same path may name its objects another way. */
export function storeDir({ root, objectFormat }: Pick<Project, 'root' | 'objectFormat'>): string {
  return path.join(projectDir(root), objectFormat === 'sha1' ? 'git' : `git-${objectFormat}`);
}

/** A folder whose commits are kept in Belay's own git folder. */
export function plainFolder(root: string): Project {
  const objectFormat = 'sha1';
  const gitDir = storeDir({ root, objectFormat });
  return { root, subfolder: '', isGit: false, gitDir, objects: path.join(gitDir, 'objects'), objectFormat };
}

export function folderTooLarge(root: string): UsageError {
  return new UsageError(
    `${root} is no git repository and holds more than ${UNTRACKED_LIMIT}, too much to copy for a safe undo. ` +
      'Start Belay in a smaller folder inside it, or run `git init` there and list what is large in .gitignore.',
  );
}

async function findRepository(dir: string): Promise<Project | undefined> {
  const question = ['rev-parse', '--show-toplevel', '--absolute-git-dir', '--show-object-format', '--git-path'];
  try {
    const [answer, shared] = await Promise.all([
      line(userGit(dir)([...question, 'objects'], { env: { LC_ALL: 'C' } })),
      unlessRefused(line(userGit(dir)(['config', 'core.sharedRepository']))),
    ]);
    const [top = '', gitDir = '', objectFormat = '', objects = ''] = answer.split('\n');
    const root = realpathSync(top);
    // A key with no value means true.
    const sharedRepository = shared === '' ? 'true' : shared;
    const subfolder = path.relative(root, dir);
    return {
      root,
      subfolder,
      isGit: true,
      gitDir,
      objectFormat,
      objects: realpathSync(path.resolve(dir, objects)),
      sharedRepository,
    };
  } catch (error) {
    if (!(error instanceof ExitError)) throw error;
    if (error.stderr.includes('not a git repository (or any')) return undefined;
    if (error.stderr.includes('must be run in a work tree')) {
      throw new UsageError(`${dir} is git's own folder, not a checkout. Start Belay among the project's files.`);
    }
    throw new UsageError(`Git cannot open the repository at ${dir}. ${error.message}`);
  }
}

/** Stops counting at the limit, so a huge folder is refused as quickly as one just over it. */
function assertSmall(root: string): void {
  const skipped = new Set([...DEPENDENCY_FOLDERS, BYTECODE_FOLDER]);
  const folders = [root];
  let files = 0;
  let bytes = 0;
  for (const folder of folders) {
    for (const entry of readableEntries(folder)) {
      const file = path.join(folder, entry.name);
      if (entry.isDirectory()) {
        if (!skipped.has(entry.name) && !existsSync(path.join(file, '.git'))) folders.push(file);
        continue;
      }
      files += 1;
      const size = lstatSync(file, { throwIfNoEntry: false })?.size ?? 0;
      bytes += size > HUGE_FILE_BYTES ? 0 : size;
      if (isOverLimit(files, bytes)) throw folderTooLarge(root);
    }
  }
}

function holdsState(root: string): boolean {
  return `${stateDir()}/`.startsWith(path.join(root, '/'));
}

export async function openProject(dir: string): Promise<Project> {
  if (!existsSync(dir) || !statSync(dir).isDirectory()) {
    throw new UsageError(`There is no folder ${path.resolve(dir)}. Check the path.`);
  }
  const root = realpathSync.native(dir);
  if (holdsState(root)) {
    throw new UsageError(
      `Belay cannot work on all of ${root}, since it keeps its runs in ${stateDir()}. ` +
        'Start it in a project folder, or point XDG_STATE_HOME outside this one.',
    );
  }
  const repository = await findRepository(root);
  // A home folder under git holds settings. The folders in it are projects of their own.
  const isRepository = repository && !holdsState(repository.root);
  followMove(isRepository ? repository.root : root);
  if (isRepository) return repository;

  const folder = plainFolder(root);
  // A folder that has grown since its last run must still take `undo`. The next snapshot refuses it.
  if (!existsSync(folder.gitDir)) assertSmall(root);
  return folder;
}

/** What the linked worktrees of a repository share. */
export function commonDir({ gitDir }: Project): string {
  const pointer = path.join(gitDir, 'commondir');
  return existsSync(pointer) ? path.resolve(gitDir, readFileSync(pointer, 'utf8').trim()) : gitDir;
}
