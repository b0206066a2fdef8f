import { isUtf8 } from 'node:buffer';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { codeOf, UsageError } from '../core/errors.ts';

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}

/** Replaces a file in one step, readable by the user alone. */
export function writePrivateFile(file: string, content: string | Uint8Array): void {
  makePrivateDir(path.dirname(file));
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, file);
}

/** A file's text without its byte order mark, or undefined if there is no such file. */
export function readTextIfPresent(file: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** What a person wrote for the model, with plain line ends. Any other encoding would reach it garbled. */
export function writtenText(bytes: Uint8Array, name: string): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UsageError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes).replaceAll('\r\n', '\n').trim();
}
