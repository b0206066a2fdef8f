import { constants } from 'node:fs';
import * as fs from 'node:fs/promises';
import path from 'node:path';
import { codeOf } from '../../core/errors.ts';
import type { FileInfo } from '../types.ts';

const MOST_READ_BYTES = 256 * 1024 * 1024;

function isAbsent(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
}

function systemError(code: string, message: string): Error {
  return Object.assign(new Error(`${code}: ${message}`), { code });
}

function linkTarget(file: string): Promise<string | undefined> {
  return fs.readlink(file).catch(() => undefined);
}

export async function stat(file: string): Promise<FileInfo | undefined> {
  try {
    const realPath = await fs.realpath(file);
    const stats = await fs.stat(realPath);
    const kind = stats.isDirectory() ? 'directory' : 'other';
    return { kind: stats.isFile() ? 'file' : kind, size: stats.size, realPath };
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

export async function resolve(file: string): Promise<string> {
  try {
    return await fs.realpath(file);
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
  const parent = await resolve(path.dirname(file));
  const here = path.join(parent, path.basename(file));
  // A write through a dangling symlink lands at its target.
  const target = await linkTarget(file);
  if (target === undefined) return here;
  return resolve(path.isAbsolute(target) ? target : `${parent}/${target}`);
}

export async function read(file: string, range?: { start: number; length: number }): Promise<Uint8Array> {
  // Opening a named pipe would otherwise wait for ever.
  const handle = await fs.open(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = await handle.stat();
    if (!stats.isFile()) throw systemError(stats.isDirectory() ? 'EISDIR' : 'EINVAL', `${file} is not a regular file`);
    const { start, length } = range ?? { start: 0, length: stats.size };
    const size = Math.max(0, Math.min(length, stats.size - start));
    if (size > MOST_READ_BYTES) throw systemError('EFBIG', `${file} is too large to read at once`);
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(size), 0, size, start);
    return buffer.subarray(0, bytesRead);
  } finally {
    await handle.close();
  }
}

export async function write(file: string, content: Uint8Array): Promise<void> {
  await fs.mkdir(path.dirname(file), { recursive: true });
  const { O_WRONLY, O_CREAT, O_TRUNC, O_NONBLOCK } = constants;
  await fs.writeFile(file, content, { flag: O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK });
}

export function list(folder: string): Promise<string[]> {
  return fs.readdir(folder).catch(() => []);
}

export function remove(file: string): Promise<void> {
  return fs.rm(file, { recursive: true, force: true });
}

export async function date(dates: [string, number][]): Promise<void> {
  await Promise.allSettled(dates.map(([file, modified]) => fs.lutimes(file, new Date(), new Date(modified))));
}

export async function link(links: [string, string][]): Promise<void> {
  await Promise.allSettled(
    links.map(async ([file, target]) => {
      await fs.mkdir(path.dirname(file), { recursive: true });
      await fs.symlink(target, file);
    }),
  );
}

export async function unlink(links: [string, string][]): Promise<void> {
  for (const [file, target] of links) {
    if ((await linkTarget(file)) === target) await fs.rm(file, { force: true });
  }
}
