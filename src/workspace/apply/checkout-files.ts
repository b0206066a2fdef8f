import fs, { type Stats } from 'node:fs';
import path from 'node:path';
import { ConflictError } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { flush } from '../../store/flush.ts';
import { isStorable, look, obstacleAbove } from '../disk.ts';
import { type Blobs, blobId } from '../git/blobs.ts';
import { type Entry, EXECUTABLE, FILE, isSame, SYMLINK } from '../git/entries.ts';
import { type Name, onDisk, parentsOf, toName, toText } from '../git/names.ts';
import type { Project } from '../types.ts';

/** A file of the user's. Without `permissions` it is new, and gets what their umask gives. */
export interface FileVersion extends Entry {
  permissions?: number;
  /** When it was last changed, in milliseconds. Without it, the file gets the time of writing. */
  modified?: number;
}

/** One path's part in an apply or an undo. */
export interface FileStep {
  name: Name;
  before?: FileVersion;
  after?: FileVersion;
}

/** The permissions of the folders above a set of paths. */
export type Folders = [Name, number][];

/**
 * A file is drafted beside its place, to get that folder's file system, group and access lists. Git never adds a path
 * named `.git`, so a draft that a kill leaves cannot get into a commit.
 */
const DRAFT_FOLDER = '.belay-draft';
const DRAFT_FILE = `${DRAFT_FOLDER}/.git`;

function contentOf(file: Buffer, stats: Stats): Buffer {
  return stats.isSymbolicLink() ? fs.readlinkSync(file, 'buffer') : fs.readFileSync(file);
}

/** The file at a name now. With `backup`, a copy of it is kept there. */
export function versionOnDisk(project: Project, name: Name, backup?: Blobs): FileVersion | undefined {
  const stats = look(project.root, name);
  if (!isStorable(stats)) return undefined;
  const content = contentOf(onDisk(project.root, name), stats);
  const id = backup ? backup.add(content) : blobId(project, content);
  if (stats.isSymbolicLink()) return { mode: SYMLINK, id };
  const mode = stats.mode & 0o100 ? EXECUTABLE : FILE;
  return { mode, id, permissions: stats.mode & 0o7777, modified: stats.mtimeMs };
}

export function foldersAbove(project: Project, names: Name[]): Folders {
  return [...new Set(names.flatMap(parentsOf))].flatMap((folder): Folders => {
    const stats = look(project.root, folder);
    return stats?.isDirectory() ? [[folder, stats.mode & 0o7777]] : [];
  });
}

export function isDone(project: Project, { name, after }: FileStep): boolean {
  return isSame(versionOnDisk(project, name), after);
}

/** Removals come first, since a file may take the place of a folder. */
export function inWritingOrder(steps: FileStep[]): FileStep[] {
  return steps.toSorted((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)));
}

function beside(name: Name, other: Name): Name {
  return path.posix.join(path.posix.dirname(name), other);
}

export function removeDrafts(project: Project, steps: FileStep[]): void {
  for (const draft of new Set(steps.map(({ name }) => beside(name, DRAFT_FOLDER)))) {
    if (look(project.root, draft)) fs.rmSync(onDisk(project.root, draft), { recursive: true });
  }
}

function makeFolders(project: Project, name: Name, known: Map<Name, number>): void {
  for (const folder of parentsOf(name).filter((parent) => !look(project.root, parent))) {
    const permissions = known.get(folder);
    fs.mkdirSync(onDisk(project.root, folder), { mode: permissions });
    if (permissions !== undefined) fs.chmodSync(onDisk(project.root, folder), permissions);
  }
}

function removeEmptyFolders(project: Project, name: Name, kept: Map<Name, number>): void {
  for (const folder of parentsOf(name).reverse()) {
    // The user's shell is in the subfolder.
    if (kept.has(folder) || folder === toName(project.subfolder)) return;
    if (!look(project.root, folder)?.isDirectory()) continue;
    // Listing the folder after each removal would take the square of its size.
    try {
      fs.rmdirSync(onDisk(project.root, folder));
    } catch {
      // It holds something, or is not the user's to remove. Either way it is no part of the change.
      return;
    }
  }
}

/** The file takes its name in one move, so it is never seen half written. */
function writeVersion(project: Project, name: Name, version: FileVersion, content: Buffer): void {
  const folder = onDisk(project.root, beside(name, DRAFT_FOLDER));
  const draft = onDisk(project.root, beside(name, DRAFT_FILE));
  fs.mkdirSync(folder);
  if (version.mode === SYMLINK) {
    fs.symlinkSync(content, draft);
  } else {
    const fresh = version.mode === EXECUTABLE ? 0o777 : 0o666;
    fs.writeFileSync(draft, content, { flag: 'wx', mode: version.permissions ?? fresh });
    if (version.permissions !== undefined) fs.chmodSync(draft, version.permissions);
    if (version.modified !== undefined) fs.utimesSync(draft, new Date(), new Date(Math.floor(version.modified)));
  }
  // Root in a container would otherwise take over the files of whoever mounted the checkout.
  const old = look(project.root, name);
  if (old && old.uid !== 0 && process.getuid?.() === 0) fs.lchownSync(draft, old.uid, old.gid);
  fs.renameSync(draft, onDisk(project.root, name));
  fs.rmdirSync(folder);
}

interface Writing {
  blobs: Blobs;
  /** Folders to keep even when empty, and to make again as they were. */
  folders: Folders;
}

/** Does the steps that are not yet done, so it may be repeated. Each file is compared just before it is written. */
export function carryOut(project: Project, steps: FileStep[], { blobs, folders }: Writing): void {
  const known = new Map(folders);
  removeDrafts(project, steps);
  for (const { name, before, after } of inWritingOrder(steps)) {
    const current = versionOnDisk(project, name);
    if (!isSame(current, after)) {
      if (!isSame(current, before) || obstacleAbove(project.root, name)) {
        throw new ConflictError(`${printable(toText(name))} changed while Belay was writing, so all was put back.`);
      }
      if (after) {
        makeFolders(project, name, known);
        writeVersion(project, name, after, blobs.read(after.id));
      } else {
        fs.unlinkSync(onDisk(project.root, name));
      }
    }
    if (!after) removeEmptyFolders(project, name, known);
  }
}

/** All at once, after the writes: one flush before each rename would make a large apply crawl. */
export function flushWritten({ root }: Project, steps: FileStep[]): Promise<void> {
  const names = new Set(steps.flatMap(({ name }) => [name, ...parentsOf(name)]));
  return flush(
    root,
    Array.from(names, (name) => onDisk(root, name)),
  );
}

/** Takes back the steps that were done. A file that the user has edited since stays as it is. */
export function takeBack(project: Project, steps: FileStep[], writing: Writing): void {
  const emptyId = blobId(project, Buffer.alloc(0));
  const reversed = steps.map(({ name, before, after }): FileStep => {
    const current = versionOnDisk(project, name);
    // A power cut can leave a written file with its name, and without its content.
    const isWritten = isSame(current, after) || (after && current?.id === emptyId);
    return { name, before: current, after: isWritten ? before : current };
  });
  carryOut(project, reversed, writing);
}
