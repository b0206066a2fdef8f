import path from 'node:path';
import { LRUCache } from 'lru-cache';
import type { FileChange, History, Project } from '../types.ts';
import { Blobs, blobReader, CONFLICT, storeBlob } from './blobs.ts';
import { changesOf } from './changes.ts';
import { type Difference, differences, type Entry, FILE, isSame, putEntries, treeEntries } from './entries.ts';
import { unlessRefused } from './git.ts';
import { type Name, parentsOf, toName, toText } from './names.ts';
import { commitTree, ensureStore, rawGit, withScratch, writeTree } from './store.ts';

/** A command holds only so many names. */
const MOST_PATHS = 1000;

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
export function mergeInto(
  project: Project,
  target: Map<Name, Entry>,
  change: Difference[],
  { marksConflicts = false } = {},
) {
  return withScratch(project, async (scratch) => {
    const blobs = new Blobs(project, scratch);
    const blocked = collisions(change, target);
    const edits: Edits = new Map();
    const conflicts: string[] = [];
    for (const { name, before, after } of change) {
      const ours = target.get(name);
      const sides = { base: before, ours, theirs: after };
      let merged = blocked.has(name) ? CONFLICT : await blobs.merge(sides);
      if (merged === CONFLICT) conflicts.push(toText(name));
      if (merged === CONFLICT && marksConflicts) merged = await blobs.mergeWithMarkers(sides);
      if (merged !== CONFLICT && !isSame(merged, ours)) {
        if (!isSame(merged, after)) await blobs.publish(merged);
        edits.set(name, merged);
      }
    }
    return { edits, conflicts };
  });
}

/** Keeps the latest answers to questions whose answer never changes. A failure is not kept. */
function remembering<Answer>(max: number) {
  const answers = new LRUCache<string, { answer: Answer }, () => Promise<Answer>>({
    max,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: ask }) => ({ answer: await ask() }),
  });
  return async (question: string, ask: () => Promise<Answer>) =>
    (await answers.forceFetch(question, { context: ask })).answer;
}

export async function openHistory(project: Project): Promise<History> {
  await ensureStore(project);
  const git = rawGit(project, { env: { GIT_LITERAL_PATHSPECS: '1' } });

  const list = async (commit: string) =>
    (await git(['ls-tree', '-r', '-z', '--name-only', commit])).toString().split('\0').slice(0, -1);
  // Every check, and each stage of a step, asks again about the same few trees.
  const listings = remembering<string[]>(3);
  const comparisons = remembering<FileChange[]>(8);
  const contents = remembering<Buffer | undefined>(16);
  const searches = remembering<Buffer | undefined>(1);
  const readBlob = blobReader(git);
  const trees = new Map<string, string>();
  const treeOf = (id: string) => trees.get(id) ?? id;

  return {
    note: ({ commit, tree }) => void trees.set(commit, tree),

    async changes(from, to) {
      if (treeOf(from) === treeOf(to)) return [];
      const compare = async () => changesOf(await differences(git, from, to));
      return comparisons(`${treeOf(from)} ${treeOf(to)}`, compare);
    },

    async patch(from, to, { paths, context = 3, binary = false, asText = false, renames = true } = {}) {
      if (paths?.length === 0) return Buffer.alloc(0);
      const format = [
        '--patch',
        renames ? '--find-renames' : '--no-renames',
        `--unified=${context}`,
        ...(binary ? ['--binary'] : []),
        ...(asText ? ['--text'] : []),
      ];
      return git(['diff-tree', '-r', ...format, from, to, '--', ...(paths ?? [])]);
    },

    listFiles: (commit) => listings(treeOf(commit), () => list(commit)),

    async search(commit, strings, paths = []) {
      const holders = new Map(strings.map((string) => [string, new Set<string>()]));
      const patterns = [...holders.keys()].flatMap((string) => ['-e', string]);
      const grep = [
        'grep',
        '-zIFo',
        '--no-color',
        ...patterns,
        commit,
        '--',
        ...(paths.length > MOST_PATHS ? [] : paths),
      ];
      // It fails when it finds nothing.
      const found = patterns.length && (await searches(grep.join('\0'), () => unlessRefused(git(grep))));
      for (const [, file = '', match = ''] of (found || '').toString().matchAll(/[^:]*:([^\0]*)\0(.*)\n/g)) {
        // Of two strings that overlap, git gives only the longer.
        for (const [string, files] of holders) if (match.includes(string)) files.add(file);
      }
      return holders;
    },

    readFile: (commit, file) => contents(`${treeOf(commit)}:${file}`, () => readBlob(`${commit}:${file}`)),

    async graft(commit, paths) {
      const entries = new Map<string, Map<Name, Entry>>();
      const entryIn = async (tree: string, name: Name) => {
        entries.set(tree, entries.get(tree) ?? (await treeEntries(git, tree)));
        return entries.get(tree)?.get(name);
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

    async rebase(base, commit, onto, options) {
      const [target, change] = await Promise.all([treeEntries(git, onto), differences(git, base, commit)]);
      const { edits, conflicts } = await mergeInto(project, target, change, options);
      const tree = await editTree(project, onto, edits);
      return { ...(await commitTree(project, tree, 'Carry over unapplied work', onto)), conflicts };
    },
  };
}
