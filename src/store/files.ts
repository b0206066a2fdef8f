import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { codeOf, UsageError } from '../core/errors.ts';
import { encodingOf } from '../core/utf16.ts';

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');
}

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}

/** Replaces a file in one step. Without `mode` it gets what the user's umask gives. */
export function replaceFile(file: string, content: string | Uint8Array, mode?: number): void {
  const draft = `${file}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    writeFileSync(draft, content, { flag: 'wx', mode });
    if (mode !== undefined) chmodSync(draft, mode);
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Replaces a file in one step, readable by the user alone. */
export function writePrivateFile(file: string, content: string | Uint8Array): void {
  makePrivateDir(path.dirname(file));
  replaceFile(file, content, 0o600);
}

/** A folder that cannot be read counts as empty, as it does for git. */
export function readableEntries(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function readStart(file: string, mostBytes: number): Buffer {
  const content = Buffer.alloc(Math.min(statSync(file).size, mostBytes));
  const descriptor = openSync(file, 'r');
  try {
    return content.subarray(0, readSync(descriptor, content));
  } finally {
    closeSync(descriptor);
  }
}

/** A file's text without its byte order mark, or undefined if there is no such file. */
export function readTextIfPresent(file: string): string | undefined {
  try {
    const bytes = readFileSync(file);
    return new TextDecoder(encodingOf(bytes)).decode(bytes);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The text as it was saved, byte order mark included. An encoding that would have to be guessed is refused. */
export function exactText(bytes: Uint8Array, name: string): string {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true, ignoreBOM: true }).decode(bytes);
    if (!text.includes('\0')) return text;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  throw new UsageError(`${name} is not UTF-8 text. Save it as UTF-8.`);
}

/** What a person wrote for the model, with plain line ends. `trim` takes the byte order mark too. */
export function writtenText(bytes: Uint8Array, name: string): string {
  return exactText(bytes, name).replaceAll('\r\n', '\n').trim();
}
