// Which of a project's files are worth opening in search of secrets.
import { extname } from 'node:path';
import { readableEntries } from '../store/files.ts';
import { hasSuggestiveName, sieveFor } from './files.ts';

/** More files of one type in one folder are data, not settings. */
const MOST_ALIKE = 50;
const CROWDED = 1000;

/** The files that are listed or may hold a secret, from the root and shallowest first. It opens none of them. */
export function listCandidates(root: string, skipped: Set<string>, isListed?: (path: string) => boolean): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    const entries = readableEntries(`${root}/${folder}`);
    const isCandidate = sieveFor(folder, entries.length > CROWDED);
    for (const entry of entries) {
      const { name } = entry;
      if (entry.isDirectory()) {
        if (!skipped.has(name)) folders.push(`${folder}${name}/`);
      } else if (isCandidate(name) || isListed?.(folder + name)) files.push(folder + name);
    }
  }
  return files;
}

/** At `most` so many of the files, those first whose name suggests settings or a key. */
export function worthOpening(files: string[], most: number): string[] {
  if (files.length <= most) return [...new Set([...files.filter(hasSuggestiveName), ...files])];
  const alike = new Map<string, string[]>();
  const likely: string[] = [];
  for (const file of files) {
    const key = file.slice(0, file.lastIndexOf('/') + 1) + extname(file);
    const group = alike.get(key);
    if (!group) alike.set(key, [file]);
    else if (group.length <= MOST_ALIKE) group.push(file);
    if (likely.length < most / 2 && hasSuggestiveName(file)) likely.push(file);
  }
  const others = [...alike.values()].filter((group) => group.length <= MOST_ALIKE).flat();
  return [...new Set([...likely, ...others.slice(0, most)])].slice(0, most);
}
