import { existsSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { makePrivateDir } from '../../store/files.ts';
import { changesOf } from '../git/changes.ts';
import { addFiles, differences, isRegular, treeEntries } from '../git/entries.ts';
import { ExitError, headCommit, line, userGit } from '../git/git.ts';
import { editTree } from '../git/history.ts';
import { committingIndex, gitOn, gitOnCopy } from '../git/index-file.ts';
import { joinRecords, type Name, records, toName } from '../git/names.ts';
import { commitTree, ensureStore, rawGit, withScratch, writeTree } from '../git/store.ts';
import { commonDir } from '../project.ts';
import type { FileChange, Project, Snapshot } from '../types.ts';

/** What git is about to commit. */
export interface Staged {
  /** As git stores it: after clean filters and line-ending rules. */
  tree: string;
  /** Undefined before the first commit. */
  head?: string;
  changes: FileChange[];
}

/** Where lefthook and lint-staged keep the unstaged hunks that they have taken out of the user's files. */
const SET_ASIDE = ['info/lefthook-unstaged.patch', 'lint-staged_unstaged.patch'];

/** The files that a checkout rewrites. LFS files are left out: every tree is given the user's own. */
const REWRITTEN = [
  '!filter !ident !working-tree-encoding !eol',
  '!filter !ident !working-tree-encoding eol=lf',
  'filter=lfs',
].map((attributes) => `:(exclude,attr:${attributes})`);

/** Whether this is `git commit FILE`, whose index is thrown away afterwards. */
export function isPartialCommit(project: Project): boolean {
  return !/^index(\.lock)?$/.test(path.basename(committingIndex(project)));
}

/** Whether a hook manager may have hidden unstaged work, which it could not put back over a fix. */
export function isWorkSetAside(project: Project): boolean {
  const patches = [project.gitDir, commonDir(project)].flatMap((dir) => SET_ASIDE.map((file) => path.join(dir, file)));
  return process.env.PRE_COMMIT === '1' || patches.some((file) => existsSync(file));
}

async function stagedTree(project: Project): Promise<string> {
  try {
    return await writeTree(gitOnCopy(project, committingIndex(project)));
  } catch (error) {
    if (!(error instanceof ExitError && error.stderr.includes('unmerged'))) throw error;
    throw new UsageError('Some files have unresolved conflicts. Resolve them and `git add` them first.');
  }
}

export async function readStaged(project: Project): Promise<Staged> {
  if (!project.isGit)
    throw new UsageError(`${project.root} is no git repository, so nothing is staged. Use \`belay fix\`.`);
  const [tree, head] = await Promise.all([
    stagedTree(project),
    headCommit(userGit(project.root)),
    ensureStore(project),
  ]);
  const found = await differences(rawGit(project), head ?? (await editTree(project, undefined, new Map())), tree);
  return { tree, head, changes: changesOf(found) };
}

/** Belay's trees hold files as they lie on a disk, so what git has cleaned is turned back. */
export async function asCheckedOut(project: Project, tree: string, rewritten: Name[]): Promise<string> {
  if (!rewritten.length) return tree;
  return withScratch(project, async (scratch) => {
    const place = { index: path.join(scratch, 'index'), workTree: path.join(scratch, 'files') };
    makePrivateDir(place.workTree);
    const git = rawGit(project, place);
    const [entries] = await Promise.all([treeEntries(git, tree), git(['read-tree', tree])]);
    const names = rewritten.filter((name) => isRegular(entries.get(name)));
    await userGit(project.root)(['checkout-index', '-z', '--stdin', `--prefix=${place.workTree}/`], {
      input: joinRecords(names),
      env: { GIT_INDEX_FILE: place.index },
    });
    await addFiles(git, names);
    return writeTree(git);
  });
}

/** The files that git has cleaned, but for the secret ones. */
export async function rewrittenFiles(project: Project, secretFiles: Promise<string[]>): Promise<Name[]> {
  const listing = records(gitOn(project, committingIndex(project))(['ls-files', '-z', '--', ...REWRITTEN]));
  const [listed, secrets] = await Promise.all([listing, secretFiles]);
  const secret = new Set(secrets.map(toName));
  return listed.filter((name) => !secret.has(name));
}

/** A commit as a checkout would write it. With none, as before the first commit, an empty tree. */
export async function snapshotOfCommit(
  project: Project,
  head: string | undefined,
  rewritten: Promise<Name[]>,
): Promise<Snapshot> {
  const [stored, names] = await Promise.all([
    head ? line(rawGit(project)(['rev-parse', `${head}^{tree}`])) : editTree(project, undefined, new Map()),
    rewritten,
  ]);
  if (!head) return commitTree(project, stored, 'No commit yet');
  const tree = await asCheckedOut(project, stored, names);
  return tree === stored ? { commit: head, tree } : commitTree(project, tree, 'HEAD as checked out', head);
}
