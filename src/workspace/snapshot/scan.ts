import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { configDir } from '../../store/paths.ts';
import { isStorable, look } from '../disk.ts';
import { BYTECODE_FOLDER, DEPENDENCY_FOLDERS } from '../generated.ts';
import { type Entry, SUBMODULE } from '../git/entries.ts';
import { type Git, line, unlessRefused, userGit } from '../git/git.ts';
import { coveredBy, type Name, onDisk, parentsOf, records, toName, toText, withoutSlash } from '../git/names.ts';
import { rawGit } from '../git/store.ts';
import { HUGE_FILE_BYTES, isOverLimit, largestCopied, UNTRACKED_LIMIT } from '../limits.ts';
import { commonDir, folderTooLarge } from '../project.ts';
import type { Project } from '../types.ts';
import { findDataFolders } from './data-folders.ts';
import { collapseUnmanaged, type UnmanagedKind } from './unmanaged.ts';

export type IsSecretFile = (path: string) => boolean;

/** The user's checkout, sorted by how each path gets into a tree. */
export interface CheckoutScan {
  /** Read from the disk. A tracked file may be gone from it. */
  tracked: Name[];
  untracked: Name[];
  /** Tracked files whose edits git has been told to overlook. */
  unwatched: Name[];
  /** What the user's index has for a file. */
  entryOf(name: Name): Entry | undefined;
  /** Put into a snapshot as they stand, and not read from the disk. */
  unmanagedEntries: Map<Name, Entry>;
  /** Files, and whole folders, that no run can change. */
  unmanaged: Map<Name, UnmanagedKind>;
  /** Ignored files and folders. */
  provided: string[];
  /** Folders that are provided as a whole, but for these files in them. */
  dataFolders: Map<Name, Name[]>;
  /** Secret files that git does not track. */
  secrets: string[];
}

const PLAIN_FOLDER_EXCLUDES = [...DEPENDENCY_FOLDERS, BYTECODE_FOLDER].map((folder) => `${folder}/`);

/** The folder of a file that only an installer writes. */
const INSTALLED = /^.*\/(?=pyvenv\.cfg$)|^(.*?\/)??node_modules\/(?=\.(package-lock\.json|modules\.yaml|yarn-|bin\/))/;

/** The ignore rules that apply beside the .gitignore files, weakest first. */
export async function outerExcludes(project: Project): Promise<Name[]> {
  if (!project.isGit) return PLAIN_FOLDER_EXCLUDES;
  const configured = await unlessRefused(line(userGit(project.root)(['config', '--path', 'core.excludesFile'])));
  const global = path.resolve(project.root, configured ?? path.join(configDir(), '../git/ignore'));
  const files = [global, path.join(commonDir(project), 'info/exclude')].filter((file) => existsSync(file));
  return files.map((file) => readFileSync(file, 'latin1').replace(/^\xef\xbb\xbf/, ''));
}

async function lfsFiles(git: Git, root: string, tracked: Name[]): Promise<Name[]> {
  const rules = tracked.filter((name) => name.endsWith('.gitattributes') && look(root, name)?.isFile());
  // Asking git for every file's attributes is slow, so it is spared where no rule names LFS.
  if (!rules.some((name) => readFileSync(onDisk(root, name)).includes('filter=lfs'))) return [];
  return records(git(['ls-files', '-z', '--', ':(attr:filter=lfs)']));
}

function entryIn(row: string): Entry {
  const [, mode = '', id = ''] = row.split(' ');
  return { mode, id };
}

async function scanIndex(git: Git, root: string) {
  const rows = await records(git(['ls-files', '--stage', '-v', '-z']));
  const names = rows.map((row) => row.slice(row.indexOf('\t') + 1));
  const lfs = new Set(await lfsFiles(git, root, names));
  const tracked: Name[] = [];
  const unwatched: Name[] = [];
  const unmanagedEntries = new Map<Name, Entry>();
  const unmanaged = new Map<Name, UnmanagedKind>();
  const kindOf = (row: string, name: Name): UnmanagedKind | undefined => {
    // A skip-worktree file that is on the disk holds the user's hidden edits.
    if (/^s/i.test(row) && !existsSync(onDisk(root, name))) return 'sparse';
    if (row.startsWith(SUBMODULE, 2)) return 'submodule';
    return lfs.has(name) ? 'lfs' : undefined;
  };
  for (const [at, name] of names.entries()) {
    // A file in conflict has up to three rows.
    if (name === names[at - 1]) continue;
    const row = rows[at] ?? '';
    const why = kindOf(row, name);
    if (why) {
      unmanagedEntries.set(name, entryIn(row));
      unmanaged.set(name, why);
    } else {
      tracked.push(name);
      if (!row.startsWith('H')) unwatched.push(name);
    }
  }
  let positions: Map<Name, number> | undefined;
  function entryOf(name: Name): Entry | undefined {
    positions ??= new Map(names.map((each, at) => [each, at]));
    const row = rows[positions.get(name) ?? -1];
    return row ? entryIn(row) : undefined;
  }
  return { tracked, unwatched, entryOf, unmanagedEntries, unmanaged };
}

function isReadable(file: Buffer): boolean {
  try {
    accessSync(file, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function scanUntracked(project: Project, others: Name[], isSecretFile: IsSecretFile) {
  const untracked: Name[] = [];
  const secrets: string[] = [];
  const unmanaged = new Map<Name, UnmanagedKind>();
  const huge: [Name, number][] = [];
  let bytes = 0;
  for (const name of others) {
    const stats = look(project.root, withoutSlash(name));
    if (stats?.isDirectory()) unmanaged.set(withoutSlash(name), 'repository');
    else if (!isStorable(stats)) continue;
    else if (isSecretFile(toText(name))) secrets.push(toText(name));
    else if (stats.isFile() && !isReadable(onDisk(project.root, name))) unmanaged.set(name, 'unreadable');
    else if (stats.size > HUGE_FILE_BYTES) huge.push([name, stats.size]);
    else {
      untracked.push(name);
      bytes += stats.size;
    }
    if (!isOverLimit(untracked.length, bytes)) continue;
    if (!project.isGit) throw folderTooLarge(project.root);
    throw new UsageError(
      `More than ${UNTRACKED_LIMIT} in ${project.root} are neither tracked nor ignored, too much to copy for a run. ` +
        'List what is large in .gitignore; commands can still read it.',
    );
  }
  // As many of them as there is room for. The others can be read, and stay where they are.
  for (const [name, size] of huge.sort((a, b) => a[1] - b[1])) {
    bytes += size;
    if (size > largestCopied(project) || isOverLimit(untracked.length, bytes)) unmanaged.set(name, 'huge');
    else untracked.push(name);
  }
  return { untracked, secrets, unmanaged };
}

/** Git also lists a folder that merely holds nothing but ignored files. A new source file there would count. */
function withoutMereHolders(ignored: Name[]): Name[] {
  return ignored.sort().filter((name, at) => !(name.endsWith('/') && ignored[at + 1]?.startsWith(name)));
}

/** Installed dependencies count as ignored even where no rule says so. Without them, the staged files could not be tested. */
function installedFolders(untracked: Name[], tracked: Name[]): Name[] {
  const folders = new Set(untracked.flatMap((name) => INSTALLED.exec(name)?.[0] ?? []));
  const outermost = [...folders].filter(
    (folder) => !parentsOf(withoutSlash(folder)).some((above) => folders.has(`${above}/`)),
  );
  return outermost.filter((folder) => !tracked.some((name) => name.startsWith(folder)));
}

export async function scanCheckout(project: Project, isSecretFile: IsSecretFile): Promise<CheckoutScan> {
  const { root, isGit } = project;
  const git = isGit ? userGit(root) : rawGit(project, { workTree: root });
  const excludes = isGit ? [] : PLAIN_FOLDER_EXCLUDES.map((pattern) => `--exclude=${pattern}`);
  const listOthers = ['ls-files', '-z', '--others', '--exclude-standard', ...excludes];
  const [index, unlisted, listed] = await Promise.all([
    scanIndex(git, root),
    records(git(listOthers)),
    records(git([...listOthers, '--ignored', '--directory'])),
  ]);
  const installed = installedFolders(unlisted, index.tracked);
  const isOutside = (name: Name) => !installed.some((folder) => name.startsWith(folder));
  const others = unlisted.filter(isOutside);
  const { untracked, secrets, unmanaged } = scanUntracked(project, others, isSecretFile);

  const ignored = [...withoutMereHolders(listed).filter(isOutside), ...installed].filter(
    (name) => path.basename(name) !== BYTECODE_FOLDER,
  );
  const loose = ignored.filter((name) => !name.endsWith('/'));
  const dataFolders = findDataFolders(
    root,
    loose,
    [...index.tracked, ...untracked],
    [...index.unmanaged.keys(), ...unmanaged.keys()],
  );
  const provided: string[] = [];
  for (const file of ignored.map(toText)) {
    if (!file.endsWith('/') && isSecretFile(file)) secrets.push(file);
    else if (!coveredBy(dataFolders, toName(file))) provided.push(withoutSlash(file));
  }

  return {
    ...index,
    untracked,
    unmanaged: collapseUnmanaged(new Map([...index.unmanaged, ...unmanaged]), [
      ...index.tracked,
      ...others,
      ...ignored,
    ]),
    provided,
    dataFolders,
    secrets,
  };
}

/** The ignored entries, each folder with a final slash. */
export function providedIn({ root }: Project, { provided }: CheckoutScan): string[] {
  return provided.map((entry) => (existsSync(path.join(root, entry, '/')) ? `${entry}/` : entry));
}
