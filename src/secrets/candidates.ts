// Which of a project's files are worth opening in search of secrets.
import { statSync } from 'node:fs';
import path from 'node:path';
import { pathMatcher } from '../core/globs.ts';
import { readCache, writeCacheIfPossible } from '../store/disk-cache.ts';
import { readableEntries } from '../store/files.ts';
import { projectDir } from '../store/paths.ts';
import { hasSuggestiveName, sieveFor } from './files.ts';

/** More files of one type in one folder are data, not settings. */
const MOST_ALIKE = 50;
const CROWDED = 1000;
/** Fewer folders than this are listed faster than their listings are stored. */
const WORTH_KEEPING = 200;
/** On some file systems, a folder that changes twice within this time shows it only once. */
const COARSEST_TIME_MS = 2000;

/** When a folder last changed, its folders, and those of its files that may hold a secret. */
type Listing = [changedAt: number, folders: string[], files: string[]];

export interface Sieve {
  /** The names of folders that are not entered. */
  skipped: string[];
  /** The globs of the user's `secrets`. */
  listed: string[];
}

function changeTimeOf(folder: string): number {
  try {
    return statSync(folder).ctimeMs;
  } catch {
    return Number.NaN;
  }
}

/** The files that are listed or may hold a secret, from the root and shallowest first. It opens none of them. */
export function listCandidates(root: string, sieve: Sieve): string[] {
  const isListed = pathMatcher(sieve.listed);
  function read(folder: string, changedAt: number): Listing {
    const entries = readableEntries(`${root}/${folder}`);
    const isCandidate = sieveFor(folder, entries.length > CROWDED);
    const listing: Listing = [changedAt, [], []];
    for (const entry of entries) {
      const { name } = entry;
      if (entry.isDirectory()) {
        if (!sieve.skipped.includes(name)) listing[1].push(name);
      } else if (isCandidate(name) || (sieve.listed.length && isListed(folder + name))) listing[2].push(name);
    }
    return listing;
  }

  // A folder whose time has not moved has the same names in it, and its time costs far less than its names.
  const file = path.join(projectDir(root), 'folders.json');
  // The bundle's file names change with its code, and so with its patterns.
  const key = JSON.stringify([import.meta.url, sieve]);
  const stored = readCache<{ key: string; listings: Record<string, Listing> }>(file);
  const known = stored?.key === key ? stored.listings : {};
  const listings: Record<string, Listing> = {};
  const settledBy = Date.now() - COARSEST_TIME_MS;
  const [files, folders] = [[] as string[], ['']];
  let missed = 0;
  for (const folder of folders) {
    const changedAt = changeTimeOf(`${root}/${folder}`);
    const listing = known[folder]?.[0] === changedAt ? known[folder] : read(folder, changedAt);
    if (listing !== known[folder]) missed += 1;
    if (changedAt < settledBy) listings[folder] = listing;
    for (const name of listing[1]) folders.push(`${folder}${name}/`);
    for (const name of listing[2]) files.push(folder + name);
  }
  if (missed > WORTH_KEEPING) writeCacheIfPossible(file, { key, listings });
  return files;
}

/** At `most` so many of the files, those first whose name suggests settings or a key. */
export function worthOpening(files: string[], most: number): string[] {
  if (files.length <= most) return [...new Set([...files.filter(hasSuggestiveName), ...files])];
  const alike = new Map<string, string[]>();
  const likely: string[] = [];
  for (const file of files) {
    const key = file.slice(0, file.lastIndexOf('/') + 1) + path.extname(file);
    const group = alike.get(key);
    if (!group) alike.set(key, [file]);
    else if (group.length <= MOST_ALIKE) group.push(file);
    if (likely.length < most / 2 && hasSuggestiveName(file)) likely.push(file);
  }
  const others = [...alike.values()].filter((group) => group.length <= MOST_ALIKE).flat();
  return [...new Set([...likely, ...others.slice(0, most)])].slice(0, most);
}
