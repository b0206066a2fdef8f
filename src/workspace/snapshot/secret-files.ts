// Keeps out of the project's objects the secrets that git does not have already.
import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { encodedLike, fromUtf16 } from '../../core/utf16.ts';
import type { Sandbox } from '../../sandbox/types.ts';
import { worthOpening } from '../../secrets/candidates.ts';
import { LARGEST_FILE, readText } from '../../secrets/contents.ts';
import type { Secrets } from '../../secrets/secrets.ts';
import { look } from '../disk.ts';
import { storeBlob } from '../git/blobs.ts';
import { type Entry, EXECUTABLE, FILE } from '../git/entries.ts';
import { filteredFiles } from '../git/filters.ts';
import { unlessRefused, userGit } from '../git/git.ts';
import { coveredBy, type Name, onDisk, records, toName, toText } from '../git/names.ts';
import type { Tree } from '../trees/tree.ts';
import type { ModelTree, Project } from '../types.ts';
import { type CheckoutScan, scanCheckout } from './scan.ts';

export interface ScanWithSecrets extends CheckoutScan {
  /** Commands see these as the user has them, read-only. A snapshot has what git has. */
  shown: Name[];
  /** A snapshot, and so the sandbox, has these without their secrets. */
  masked: Name[];
  /** The clean filters that only tidy, and their files that the user has not edited. */
  cleaned: { filters: string[]; names: Name[] };
}

/** More files than this with new dates were copied or touched, and not all edited. */
const MOST_EDITED = 200;
/** Each snapshot reads these anew. */
const MOST_UNTRACKED = 2000;

async function editedFiles({ root }: Project): Promise<Name[]> {
  const stale = await records(userGit(root)(['diff-files', '-z', '--name-only', '--ignore-submodules']));
  return stale.length > MOST_EDITED ? records(userGit(root)(['ls-files', '-z', '--modified'])) : stale;
}

/** A file's bytes with placeholders for its secrets, but for those in `earlier`. Undefined if it has none. */
function withoutSecrets(content: Buffer, { redactor }: Secrets, earlier = ''): Buffer | undefined {
  const narrow = fromUtf16(content);
  const encoding = isUtf8(narrow) ? 'utf8' : 'latin1';
  const text = narrow.toString(encoding);
  const safe = redactor.redactNew(text, earlier);
  return safe === text ? undefined : encodedLike(content, Buffer.from(safe, encoding));
}

/** What a snapshot takes in place of each file that holds a secret which git has not stored. */
async function findStandIns(project: Project, scan: CheckoutScan, names: Name[], secrets: Secrets) {
  const { root } = project;
  const suspects = [];
  for (const name of names) {
    const file = toText(name);
    const stats = look(root, name);
    const text = stats?.isFile() ? readText(path.join(root, file)) : undefined;
    const entry = scan.entryOf(name);
    const isCredentials = entry && secrets.kindOf(file) === 'credentials';
    if (!stats || (text === undefined && !isCredentials)) continue;
    if (!isCredentials && !secrets.mayHoldSecret(file, text ?? '')) continue;
    const blob = entry && (await unlessRefused(userGit(root)(['cat-file', 'blob', entry.id])));
    const stored = blob ? fromUtf16(blob).toString() : '';
    const hasNewValues = secrets.addEdited(file, text ?? '', stored).length > 0;
    const isKept = secrets.hasSecretName(file) && (isCredentials ? text !== stored : hasNewValues);
    suspects.push({ name, stored, kept: isKept ? entry : undefined, mode: stats.mode & 0o100 ? EXECUTABLE : FILE });
  }
  const standIns = new Map<Name, Entry>();
  for (const { name, stored, kept, mode } of suspects) {
    const content = kept ? undefined : withoutSecrets(readFileSync(onDisk(root, name)), secrets, stored);
    const entry = content ? { mode, id: await storeBlob(project, content) } : kept;
    if (entry) standIns.set(name, entry);
  }
  return standIns;
}

/** The checkout's scan, with every secret accounted for. With `isGranted`, commands get the user's local settings. */
export async function scanWithSecrets(project: Project, secrets: Secrets, isGranted = false): Promise<ScanWithSecrets> {
  const found = secrets.findFiles();
  const [scan, edited] = await Promise.all([
    scanCheckout(project, secrets.isSecretFile),
    project.isGit ? editedFiles(project) : [],
  ]);
  // Git lists no file inside an ignored folder or another repository.
  const listed = new Set(scan.secrets);
  const hidden = [...listed, ...found.filter((file) => !listed.has(file) && !scan.entryOf(toName(file)))];
  // The commits of a folder without git are in Belay's own private folder.
  if (!project.isGit) return { ...scan, secrets: hidden, shown: [], masked: [], cleaned: { filters: [], names: [] } };

  const { entryOf, unmanagedEntries, unmanaged } = scan;
  const local = new Set([...edited, ...scan.unwatched]);
  const sources = {
    names: [...scan.tracked, ...scan.untracked],
    entryOf,
    isEdited: (name: Name) => local.has(name),
  };
  const filters = await filteredFiles(project.root, sources);
  const { filtered } = filters;
  const encrypted = filters.encrypted.filter((name) => !secrets.isExempt(toText(name)));

  const shown = new Set(encrypted.filter((name) => look(project.root, name)?.size));
  for (const name of shown) secrets.addEncrypted(toText(name));
  const untracked = worthOpening(scan.untracked.map(toText), MOST_UNTRACKED).map(toName);
  const names = [...new Set([...local, ...filtered, ...untracked])].filter(
    (name) => !shown.has(name) && !coveredBy(unmanaged, name) && !secrets.isExempt(toText(name)),
  );
  // The hook must not decrypt a file that is staged and gone from the disk either.
  const masked = encrypted.filter((name) => !look(project.root, name));
  for (const [name, standIn] of await findStandIns(project, scan, names, secrets)) {
    if (isGranted && entryOf(name) && (secrets.kindOf(toText(name)) ?? 'source') !== 'source') shown.add(name);
    else masked.push(name);
    unmanagedEntries.set(name, standIn);
  }
  for (const name of shown) {
    const entry = unmanagedEntries.get(name) ?? entryOf(name);
    if (entry) unmanagedEntries.set(name, entry);
    unmanaged.set(name, 'secret');
  }

  const isRead = (name: Name) => !shown.has(name) && !unmanagedEntries.has(name);
  return {
    ...scan,
    tracked: scan.tracked.filter(isRead),
    untracked: scan.untracked.filter(isRead),
    secrets: hidden,
    shown: [...shown],
    masked,
    cleaned: {
      filters: filters.tidying,
      names: filtered.filter((name) => entryOf(name) && !local.has(name) && !shown.has(name)),
    },
  };
}

/**
 * A command can copy a file that it is shown, and capturing the tree would store the copy. So its secrets become
 * placeholders first, for which the step's diff rule then reverts it.
 */
export function maskingCopies(model: ModelTree, tree: Tree, { files }: Sandbox, secrets: Secrets): ModelTree {
  async function mask(): Promise<void> {
    for (const name of await tree.use(() => tree.status(/[^ D]/))) {
      const stats = look(tree.root, name);
      if (!stats?.isFile() || stats.size > LARGEST_FILE || secrets.isExempt(toText(name))) continue;
      const content = await files.read(toText(name)).catch(() => undefined);
      const safe = content && withoutSecrets(content, secrets);
      if (safe) await files.write(toText(name), safe).catch(() => tree.remove([name]));
    }
  }
  return {
    ...model,
    capture: (...args) => mask().then(() => model.capture(...args)),
    restore: (...args) => mask().then(() => model.restore(...args)),
    start: (...args) => mask().then(() => model.start(...args)),
  };
}
