import path from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { readTextIfPresent, writePrivateFile } from './files.ts';
import { stateDir } from './paths.ts';

const keysFile = z.object({ version: z.literal(1), keys: z.record(z.string(), z.string()) });

/** Not beside the settings, which people commit with their dotfiles. */
export function keysPath(): string {
  return path.join(stateDir(), 'keys.json');
}

function readKeys(): Map<string, string> {
  const text = readTextIfPresent(keysPath());
  try {
    return new Map(text === undefined ? [] : Object.entries(keysFile.parse(JSON.parse(text)).keys));
  } catch {
    throw new UsageError(`${keysPath()} is damaged, or from a newer Belay. Delete it and enter your key again.`);
  }
}

const ownerName = (owner: string) => (URL.canParse(owner) ? new URL(owner).href.replace(/\/+$/, '') : owner);

/** Stores a key for its owner alone: a preset's id, such as `openai`, or a custom base URL. */
export function saveKey(owner: string, key: string): void {
  const keys = Object.fromEntries(readKeys().set(ownerName(owner), key.trim()));
  writePrivateFile(keysPath(), `${JSON.stringify({ version: 1, keys }, null, 2)}\n`);
}

export function readKey(owner: string): string | undefined {
  return readKeys().get(ownerName(owner));
}

export function storedKeys(): string[] {
  return [...readKeys().values()];
}
