import path from 'node:path';
import { readTextIfPresent } from '../store/files.ts';
import { realPathOf } from './paths.ts';

/** An object store, and every store that it borrows from. */
export function objectStores(objects: string): string[] {
  const stores = new Set([realPathOf(objects) ?? objects]);
  for (const store of stores) {
    const lines = readTextIfPresent(path.join(store, 'info/alternates'))?.split('\n') ?? [];
    for (const line of lines.filter((text) => text && !text.startsWith('#'))) {
      const borrowed = realPathOf(path.resolve(store, line));
      if (borrowed) stores.add(borrowed);
    }
  }
  return [...stores];
}
