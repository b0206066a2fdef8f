import { rmSync } from 'node:fs';
import path from 'node:path';
import { makePrivateDir, readTextIfPresent, writePrivateFile } from '../store/files.ts';
import { blobId } from './blobs.ts';
import { addFiles, differences, type Entry, FILE, putEntries, removalsOf } from './entries.ts';
import { type Git, headOf, line, unlessRefused, userGit } from './git.ts';
import { DEPENDENCY_FOLDERS } from './limits.ts';
import { type Name, records } from './names.ts';
import { noteTouched, type Slot, snapshotIndex } from './pool.ts';
import { commitTree, rawGit, writeTree } from './store.ts';
import type { Survey } from './survey.ts';
import type { Project, Snapshot } from './types.ts';

/** The index is only a cache of what each file held. It is good while `git gc` has left the tree that it last gave. */
async function openIndex(git: Git, index: string, lastTreeFile: string): Promise<Set<Name>> {
  const lastTree = readTextIfPresent(lastTreeFile);
  rmSync(lastTreeFile, { force: true });
  const readNames = async () => {
    const [names] = await Promise.all([records(git(['ls-files', '-z'])), git(['cat-file', '-e', `${lastTree}`])]);
    return names;
  };
  const names = lastTree && (await unlessRefused(readNames()));
  if (!names) {
    rmSync(path.dirname(index), { recursive: true, force: true });
    makePrivateDir(path.dirname(index));
  }
  return new Set(names);
}

/** The indexed files whose times, size or mode are not as recorded: to be read again, or gone. */
async function staleFiles(git: Git, survey: Survey) {
  const fields = await records(git(['diff-files', '-z', '--name-status', '--ignore-submodules=dirty']));
  const stale = { changed: [] as Name[], gone: [] as Name[] };
  for (let at = 0; at < fields.length; at += 2) {
    const [status, name = ''] = fields.slice(at, at + 2);
    if (!survey.pinnedEntries.has(name)) (status === 'D' ? stale.gone : stale.changed).push(name);
  }
  return stale;
}

async function snapshotTree(project: Project, slot: Slot, surveying: Promise<Survey>): Promise<string> {
  const index = snapshotIndex(slot.dir);
  const lastTreeFile = path.join(path.dirname(index), 'tree');
  const git = rawGit(project, { workTree: project.root, index });
  const [known, survey] = await Promise.all([openIndex(git, index, lastTreeFile), surveying]);

  // Whatever is still in `known` after this, the user no longer has.
  const newlyTracked = survey.tracked.filter((name) => !known.delete(name));
  const newlyUntracked = survey.untracked.filter((name) => !known.delete(name));
  for (const name of survey.pinnedEntries.keys()) known.delete(name);
  const placeholder = { mode: FILE, id: blobId(project, new Uint8Array()) };
  const placeholders = newlyTracked.map((name): [Name, Entry] => [name, placeholder]);
  await putEntries(git, [...removalsOf([...known]), ...placeholders, ...survey.pinnedEntries], project.objectFormat);

  const { changed, gone } = await staleFiles(git, survey);
  noteTouched(slot, [...changed, ...newlyUntracked]);
  await putEntries(git, removalsOf(gone), project.objectFormat);
  // A deleted file's placeholder may have pushed out untracked files in a folder of its name.
  await addFiles(git, [...changed, ...(gone.length ? survey.untracked : newlyUntracked)]);

  const tree = await writeTree(git);
  writePrivateFile(lastTreeFile, tree);
  return tree;
}

async function currentHead(project: Project): Promise<Snapshot | undefined> {
  const commit = project.isGit ? await headOf(userGit(project.root)) : undefined;
  return commit ? { commit, tree: await line(rawGit(project)(['rev-parse', `${commit}^{tree}`])) } : undefined;
}

/**
 * The user's files as they are on disk. The user's index only says which paths count, so neither its flags nor its
 * idea of what is unchanged can hide an edit.
 */
export async function takeSnapshot(project: Project, slot: Slot, survey: Promise<Survey>): Promise<Snapshot> {
  const [tree, head] = await Promise.all([snapshotTree(project, slot, survey), currentHead(project)]);
  return tree === head?.tree ? head : commitTree(project, tree, 'Uncommitted work', head?.commit);
}

/**
 * Takes `base` in place of the user's files. Their build folders were made from those files, so where the two differ,
 * each tree must hold the newer file, or make and cargo would test the user's last build.
 */
export async function standIn(project: Project, slot: Slot, survey: Promise<Survey>, base: Promise<Snapshot>) {
  const [snapshot, { provided }] = await Promise.all([base, survey]);
  if (provided.every((entry) => DEPENDENCY_FOLDERS.includes(path.basename(entry)))) return snapshot;
  const unstaged = await differences(rawGit(project), snapshot.tree, await snapshotTree(project, slot, survey));
  noteTouched(
    slot,
    unstaged.map(({ name }) => name),
  );
  return snapshot;
}
