// A stash or the index may hold a secret that is in none of the user's files or commits.
import { LRUCache } from 'lru-cache';
import { fromUtf16 } from '../../core/utf16.ts';
import { LARGEST_FILE } from '../../secrets/contents.ts';
import type { Secrets } from '../../secrets/secrets.ts';
import { blobReader } from '../git/blobs.ts';
import { differences, isRegular } from '../git/entries.ts';
import { line } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { AS_BELAY, emptyTreeId, rawGit } from '../git/store.ts';
import type { Project } from '../types.ts';
import { type CheckoutState, entriesIn, headOf, operationIds } from './state.ts';

export const WITHHELD = ' (withheld: it holds a secret)';
/** Of more files than this, only settings are opened. */
const MOST_FILES = 500;

interface HeldFile {
  /** The stash, or the staged path. */
  owner: string;
  file: string;
  id: string;
  /** The name of what is committed there. */
  earlier: string;
}

async function ownersOfSecrets(project: Project, secrets: Secrets, all: HeldFile[]): Promise<Set<string>> {
  const git = rawGit(project);
  const wanted = all.filter(
    ({ file }) => !secrets.isExempt(file) && (all.length <= MOST_FILES || secrets.kindOf(file)),
  );
  if (!wanted.length) return new Set();
  const input = Buffer.from(wanted.map(({ id }) => `${id}\n`).join(''));
  const sizes = (await line(git(['cat-file', '--batch-check=%(objectsize)'], { input }))).split('\n');
  const read = blobReader(git);
  const owners = wanted.map(async ({ owner, file, id, earlier }, at) => {
    if (!(Number(sizes[at]) <= LARGEST_FILE)) return [];
    const blobs = await Promise.all([read(id), read(earlier)]);
    const [text = '', stored = ''] = blobs.map((blob) => blob && fromUtf16(blob).toString());
    const hasNewValues = secrets.addEdited(file, text, stored).length > 0;
    const isSecret = secrets.kindOf(file) === 'credentials' || (hasNewValues && secrets.hasSecretName(file));
    return isSecret || secrets.redactor.containsSecret(text, stored) ? owner : [];
  });
  return new Set((await Promise.all(owners)).flat());
}

/** A conversation asks at each task. An id fixes its stash's files in any repository, so all may share this. */
const stashVersions = new LRUCache<string, HeldFile[]>({
  maxSize: 100_000,
  sizeCalculation: (files) => files.length + 1,
});

async function versionsInStashes(project: Project, ids: string[]): Promise<HeldFile[]> {
  const git = rawGit(project);
  const known = new Map(ids.map((id) => [id, stashVersions.get(id)]));
  const unread = ids.filter((id) => !known.get(id));
  const listing = unread.length ? await line(git(['rev-list', '--no-walk', '--parents', ...unread])) : '';
  const list = async ([owner = '', head = '', index = owner, untracked]: string[]) => {
    const pairs = [[head, owner], [head, index], ...(untracked ? [[emptyTreeId(project), untracked]] : [])];
    const found: HeldFile[] = [];
    for (const [from = '', to = ''] of pairs) {
      for (const { name, after } of await differences(git, from, to))
        if (isRegular(after))
          found.push({ owner, file: toText(name), id: after.id, earlier: `${head}:${toText(name)}` });
    }
    known.set(owner, found);
    stashVersions.set(owner, found);
  };
  const { default: pMap } = await import('p-map');
  await pMap(listing.split('\n').filter(Boolean), (row) => list(row.split(' ')), { concurrency: 4 });
  return ids.flatMap((id) => known.get(id) ?? []);
}

/** An empty commit keeps a stash's place, so that `stash@{2}` means to the model what it means to the user. */
function standIn(project: Project, stash: string): Promise<string> {
  const date = '@1 +0000';
  const env = { ...AS_BELAY, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  const message = `A withheld stash, ${stash.slice(-4)}`;
  return line(rawGit(project)(['commit-tree', `${stash}^^{tree}`, '-p', `${stash}^`, '-m', message], { env }));
}

/** The state as the model gets it. What it is not shown is in neither side of its change, so `apply` leaves that alone. */
export async function withoutSecrets(project: Project, secrets: Secrets, state: CheckoutState): Promise<CheckoutState> {
  const autostashes = operationIds(state, /autostash$/i);
  // What an operation has staged comes from commits.
  const staged = [...(state.operation.size ? [] : state.staged)].flatMap(([owner, rows]) =>
    entriesIn(rows).map(({ id }) => ({ owner, file: toText(owner), id, earlier: `${headOf(state)}:${toText(owner)}` })),
  );
  const ids = [...state.stashes.keys(), ...autostashes];
  const versions = [...staged, ...(ids.length ? await versionsInStashes(project, ids) : [])];
  const withheld = await ownersOfSecrets(project, secrets, versions);

  const stashes = new Map<string, string>();
  for (const [id, message] of state.stashes) {
    const safe = secrets.redactor.redact(message);
    if (withheld.has(id)) stashes.set(await standIn(project, id), safe + WITHHELD);
    else stashes.set(id, message);
  }
  return {
    ...state,
    stashes,
    staged: new Map([...state.staged].filter(([name]) => !withheld.has(name))),
    operation: new Map([...state.operation].filter(([, text]) => !withheld.has(text.trim()))),
  };
}
