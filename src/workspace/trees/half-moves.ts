// A step may move, pack, split or convert a file into something that `apply` will not deliver. To deliver the rest
// would delete the user's content and bring nothing in its place. Packed content cannot be recognised, so whatever
// might hold it counts, except for what tools are known to make.
import pMap from 'p-map';
import type { Generated } from '../generated.ts';
import { blobId } from '../git/blobs.ts';
import { type Difference, differences, type Entry, isRegular } from '../git/entries.ts';
import { line } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { rawGit } from '../git/store.ts';
import { HUGE_FILE_BYTES } from '../limits.ts';
import type { HalfMove, Project, StepChange } from '../types.ts';
import type { UnsavedFile } from './unsaved.ts';

export interface StepSurroundings {
  /** Commands wrote these during the task. With `skipsTools`, caches and dependencies are left out. */
  unsaved(options: { skipsTools: boolean }): Promise<UnsavedFile[]>;
  isFromStep(file: UnsavedFile): boolean;
  isCommitted(path: string): boolean;
}

/** A file's content before the step, which no file has after it. */
interface Loss {
  path: string;
  before: Entry;
  after?: Entry;
  size: number;
  sizeAfter: number;
}

/** A file that the step wrote and that will not be delivered. */
interface Written {
  path: string;
  kind?: Generated;
  size: number;
  read(): Buffer | Promise<Buffer>;
}

const ARCHIVE = /\.(tar|t[gbx]z|zip|gz|bz2|xz|zst|lz4|7z|rar|cpio|gpg|age|enc)$/i;
const BACKUP = /(\.(bak|orig|old)|~)$/;
const SOURCE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|php|cs|swift|c|cc|cpp|h|hpp|sh|vue|svelte|s?css|md)$/;

async function lossesIn(project: Project, kept: Difference[]): Promise<Loss[]> {
  const stillHeld = new Set(kept.map(({ after }) => after?.id));
  const lost = kept.flatMap(({ name, before, after }) =>
    isRegular(before) && !stillHeld.has(before.id) ? { path: toText(name), before, after } : [],
  );
  if (!lost.length) return [];
  const ids = lost.flatMap(({ before, after }) => [before.id, (after ?? before).id]);
  const input = Buffer.from(`${ids.join('\n')}\n`);
  const sizes = (await line(rawGit(project)(['cat-file', '--batch-check=%(objectsize)'], { input }))).split('\n');
  return lost
    .map((each, at) => ({
      ...each,
      size: Number(sizes[2 * at]),
      sizeAfter: each.after ? Number(sizes[2 * at + 1]) : 0,
    }))
    .filter(({ size }) => size > 0);
}

function stemOf(path: string): string {
  return path.replace(/^.*\//, '').replace(/(?<=.)\..*/, '');
}

function linesOf(content: Buffer): Set<string> {
  const lines = content.toString('latin1').split('\n');
  return new Set(lines.map((text) => text.trim()).filter(Boolean));
}

/** The lines that a step cut out of a file. To rewrite some lines is no cut. */
async function linesCut(project: Project, { before, after = before, size, sizeAfter }: Loss): Promise<Set<string>> {
  const read = async ({ id }: Entry) => linesOf(await rawGit(project)(['cat-file', 'blob', id]));
  const [old, now] = await Promise.all([read(before), read(after)]);
  const gone = [...old].filter((text) => !now.has(text));
  return new Set(2 * (size - sizeAfter) >= gone.join('').length ? gone : []);
}

/** Those of the files that a step wrote in vain that hold what it took out of the edited ones. */
async function holdersOfEdited(project: Project, edited: Loss[], written: Written[]): Promise<string[]> {
  const largest = edited.reduce((most, { size }) => Math.max(most, size), 0);
  const candidates = written.filter(({ path, kind, size }) => !BACKUP.test(path) && (!kind || size <= largest));
  if (!edited.length || !candidates.length) return [];
  const shrunk = edited.filter(({ size, sizeAfter }) => sizeAfter < size);
  const cuts = await pMap(shrunk, (loss) => linesCut(project, loss), { concurrency: 4 });
  const isHalved = shrunk.some(({ size, sizeAfter }) => 2 * sizeAfter < size);
  const ids = new Set(edited.map(({ before }) => before.id));

  async function isHolder({ path, kind, size, read }: Written): Promise<boolean> {
    if (isHalved && ARCHIVE.test(path)) return true;
    if (size > HUGE_FILE_BYTES) return shrunk.length > 0;
    const content = await read();
    if (!kind && ids.has(blobId(project, content))) return true;
    const lines = linesOf(content);
    // A build copies much of the source, so its output counts only if it holds little else.
    const least = (cut: Set<string>) => (kind ? Math.max(cut.size, lines.size) : cut.size) / 2;
    return cuts.some((cut) => [...cut].filter((text) => lines.has(text)).length > least(cut));
  }
  const holders: string[] = [];
  for (const file of candidates) if (await isHolder(file)) holders.push(file.path);
  return holders;
}

/** Those of the unsaved files that may hold the content of one of the deleted ones. */
function holdersOfDeleted(project: Project, deleted: Loss[], unsaved: UnsavedFile[], around: StepSurroundings) {
  const [ids, sizes] = [new Set(deleted.map(({ before }) => before.id)), new Set(deleted.map(({ size }) => size))];
  // To build a project and to delete some of its code is everyday work, and git still has that code.
  const isOnlyCode = deleted.every(({ path }) => SOURCE.test(path) && around.isCommitted(path));
  const stems = new Set(isOnlyCode ? [] : deleted.map(({ path }) => stemOf(path)));
  return unsaved.filter(({ path, kind, stats, read }) => {
    if (!stats.size) return false;
    if (!kind || (kind === 'build' && !isOnlyCode)) return true;
    if (kind !== 'dependency' && (ARCHIVE.test(path) || stems.has(stemOf(path)))) return true;
    return sizes.has(stats.size) && ids.has(blobId(project, read()));
  });
}

/** Undefined if all that the step removes may be removed. */
export async function findHalfMove(
  project: Project,
  { base, from, to, reverted }: StepChange,
  around: StepSurroundings,
): Promise<HalfMove | undefined> {
  const git = rawGit(project);
  const changes = await differences(git, from, to);
  const takenBack = new Set(reverted);
  const kept = changes.filter(({ name }) => !takenBack.has(toText(name)));
  const dropped = changes.filter(({ name }) => takenBack.has(toText(name)));
  const undeleted = dropped.flatMap(({ name, after }) => (after ? [] : toText(name)));
  if (undeleted.length && kept.some(({ before }) => !before)) return { destinations: undeleted, made: [] };

  const losses = await lossesIn(project, kept);
  const deleted = losses.filter(({ sizeAfter }) => !sizeAfter);
  const edited = losses.filter(({ sizeAfter }) => sizeAfter);
  const restored = new Set(undeleted);
  const unwritten = reverted.filter((path) => !restored.has(path));
  if (deleted.length && unwritten.length) return { destinations: unwritten, made: [] };
  if (!losses.length) return undefined;

  const unsaved = await around.unsaved({ skipsTools: losses.every(({ size, sizeAfter }) => sizeAfter >= size) });
  const fresh = unsaved.filter((file) => around.isFromStep(file));
  const destinations = await holdersOfEdited(project, edited, [
    ...fresh.map((file) => ({ ...file, size: file.stats.size })),
    ...dropped.flatMap(({ name, after }) =>
      after ? { path: toText(name), size: 0, read: () => git(['cat-file', 'blob', after.id]) } : [],
    ),
  ]);

  const holders = deleted.length ? holdersOfDeleted(project, deleted, unsaved, around) : [];
  // A file that the task made itself may go, unless the user's content may have passed through it.
  if (holders.length && (await removesUsersFile(project, base, to, deleted))) {
    destinations.push(...holders.map(({ path }) => path));
  }
  if (!destinations.length) return undefined;
  const blamed = new Set(destinations);
  const made = fresh.filter(({ path, isNew }) => isNew && blamed.has(path)).map(({ path }) => path);
  return { destinations: [...blamed], made };
}

async function removesUsersFile(project: Project, base: string, to: string, deleted: Loss[]): Promise<boolean> {
  const paths = new Set(deleted.map(({ path }) => path));
  const losses = await lossesIn(project, await differences(rawGit(project), base, to));
  return losses.some(({ path, size, sizeAfter }) => paths.has(path) || 2 * sizeAfter < size);
}
