import { createHash } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { readTextIfPresent, writePrivateFile } from './files.ts';

// Files that are safe to lose. One that is missing, damaged or of another version reads as undefined.
const VERSION = 1;

export function readCache<Entries>(file: string): Entries | undefined {
  try {
    const { version, entries } = JSON.parse(readTextIfPresent(file) ?? '{}');
    return version === VERSION ? entries : undefined;
  } catch {
    return undefined;
  }
}

export function writeCache(file: string, entries: unknown): void {
  writePrivateFile(file, JSON.stringify({ version: VERSION, entries }));
}

/** For a cache that a command can do without: a full disk must not stop it. */
export function writeCacheIfPossible(file: string, entries: unknown): void {
  try {
    writeCache(file, entries);
  } catch {
    // The next command works it out again.
  }
}

const MOST_ENTRIES = 400;
const LIFE_MS = 14 * 24 * 3600 * 1000;

type Entries<Value> = Record<string, { at: number; value: Value }>;

/** Facts that are slow to find out and safe to forget, in one small file. A damaged file, or a race, only forgets. */
export class DiskCache<Value> {
  constructor(private readonly file: string) {}

  get(key: unknown): Value | undefined {
    const entry = this.read()[digestOf(key)];
    return entry && Date.now() - entry.at < LIFE_MS ? entry.value : undefined;
  }

  /** Undefined forgets the key. */
  set(key: unknown, value: Value | undefined): void {
    const id = digestOf(key);
    const { [id]: old, ...others } = this.read();
    if (!old && value === undefined) return;
    const all = Object.entries(value === undefined ? others : { ...others, [id]: { at: Date.now(), value } });
    writeCache(this.file, Object.fromEntries(all.slice(-MOST_ENTRIES)));
  }

  private read(): Entries<Value> {
    return readCache(this.file) ?? {};
  }
}

const MOST_FILES = 40;

/** The same for large values, each in a file of its own. */
export class FolderCache<Value> {
  constructor(private readonly folder: string) {}

  get(key: unknown): Value | undefined {
    const file = this.fileOf(key);
    return Date.now() - writtenAt(file) < LIFE_MS ? readCache(file) : undefined;
  }

  set(key: unknown, value: Value | undefined): void {
    rmSync(this.fileOf(key), { force: true });
    if (value === undefined) return;
    writeCache(this.fileOf(key), value);
    const files = readdirSync(this.folder).map((name) => path.join(this.folder, name));
    if (files.length <= MOST_FILES) return;
    const ages = new Map(files.map((file) => [file, writtenAt(file)]));
    for (const [file] of [...ages].sort((a, b) => b[1] - a[1]).slice(MOST_FILES)) rmSync(file, { force: true });
  }

  private fileOf(key: unknown): string {
    return path.join(this.folder, `${digestOf(key)}.json`);
  }
}

function writtenAt(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function digestOf(key: unknown): string {
  return createHash('sha256').update(JSON.stringify(key)).digest('base64url');
}
