import path from 'node:path';
import { Blobs, CONFLICT, storeBlob } from './blobs.ts';
import { type Difference, differences, type Entry, FILE, isSame, putEntries, treeEntries } from './entries.ts';
import { unlessRefused } from './git.ts';
import { type Name, parentsOf, toName, toText } from './names.ts';
import { commitTree, ensureStore, rawGit, withScratch, writeTree } from './store.ts';
import type { FileChange, History, Project } from './types.ts';

export type Edits = Map<Name, Entry | undefined>;

/** The tree of `commit`, or an empty one, with some entries replaced. */
export function editTree(project: Project, commit: string | undefined, edits: Edits): Promise<string> {
  return withScratch(project, async (scratch) => {
    const git = rawGit(project, { index: path.join(scratch, 'index') });
    await git(['read-tree', commit ?? '--empty']);
    await putEntries(git, edits, project.objectFormat);
    return writeTree(git);
  });
}

/** The names that a change adds where `target` has a folder, or below one of its files. */
function collisions(change: Difference[], target: Map<Name, Entry>): Set<Name> {
  const removed = change.filter(({ name, before, after }) => !after && isSame(before, target.get(name)));
  const files = new Set(target.keys());
  for (const { name } of removed) files.delete(name);
  const folders = new Set([...files].flatMap(parentsOf));
  const added = change.filter(({ before }) => !before).map(({ name }) => name);
  return new Set(added.filter((name) => folders.has(name) || parentsOf(name).some((parent) => files.has(parent))));
}

/** What `target` must become to hold a change. Paths that do not merge are left out and named. */
export function mergeInto(project: Project, target: Map<Name, Entry>, change: Difference[]) {
  return withScratch(project, async (scratch) => {
    const blobs = new Blobs(project, scratch);
    const blocked = collisions(change, target);
    const edits: Edits = new Map();
    const conflicts: string[] = [];
    for (const { name, before, after } of change) {
      const ours = target.get(name);
      const merged = blocked.has(name) ? CONFLICT : await blobs.merge({ base: before, ours, theirs: after });
      if (merged === CONFLICT) {
        conflicts.push(toText(name));
      } else if (!isSame(merged, ours)) {
        if (!isSame(merged, after)) await blobs.publish(merged);
        edits.set(name, merged);
      }
    }
    return { edits, conflicts };
  });
}

export function describe({ name, before, after }: Difference): FileChange {
  if (!before) return { path: toText(name), status: 'added' };
  return { path: toText(name), status: after ? 'modified' : 'deleted' };
}

export async function openHistory(project: Project): Promise<History> {
  await ensureStore(project);
  const git = rawGit(project, { env: { GIT_LITERAL_PATHSPECS: '1' } });

  const list = async (commit: string) =>
    (await git(['ls-tree', '-r', '-z', '--name-only', commit])).toString().split('\0').slice(0, -1);
  let listed: { commit: string; files: Promise<string[]> } | undefined;

  return {
    changes: async (from, to) => (await differences(git, from, to)).map(describe),

    async patch(from, to, { paths, context = 3, binary = false, renames = true } = {}) {
      if (paths?.length === 0) return Buffer.alloc(0);
      const format = [
        '--patch',
        renames ? '--find-renames' : '--no-renames',
        `--unified=${context}`,
        ...(binary ? ['--binary'] : []),
      ];
      return git(['diff-tree', '-r', ...format, from, to, '--', ...(paths ?? [])]);
    },

    // Each check asks for the same tree's files again.
    listFiles(commit) {
      if (listed?.commit !== commit) listed = { commit, files: list(commit) };
      return listed.files;
    },

    readFile: (commit, file) => unlessRefused(git(['cat-file', 'blob', `${commit}:${file}`])),

    async graft(commit, paths) {
      const trees = new Map<string, Map<Name, Entry>>();
      const entryIn = async (tree: string, name: Name) => {
        trees.set(tree, trees.get(tree) ?? (await treeEntries(git, tree)));
        return trees.get(tree)?.get(name);
      };
      const edits: Edits = new Map();
      for (const [file, source] of paths) {
        const name = toName(file);
        if ('from' in source) {
          edits.set(name, await entryIn(source.from, name));
        } else {
          const mode = (await entryIn(commit, name))?.mode ?? FILE;
          edits.set(name, { mode, id: await storeBlob(project, source) });
        }
      }
      return commitTree(project, await editTree(project, commit, edits), 'Replace files', commit);
    },

    async rebase(base, commit, onto) {
      const [target, change] = await Promise.all([treeEntries(git, onto), differences(git, base, commit)]);
      const { edits, conflicts } = await mergeInto(project, target, change);
      const tree = await editTree(project, onto, edits);
      return { ...(await commitTree(project, tree, 'Carry over unapplied work', onto)), conflicts };
    },
  };
}
