// Makes what was written outlast a power cut.
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { codeOf } from '../core/errors.ts';

/** A file system commits the flushes that wait together, so many at once cost little more than one. */
const AT_ONCE = 32;
/** What is gone or a symlink has no content to flush, and some file systems cannot flush a folder. */
const HARMLESS = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES', 'EPERM', 'EINVAL', 'ENOTSUP', 'EBADF'];

async function flushOne(file: string | Buffer): Promise<void> {
  try {
    const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    if (!HARMLESS.includes(codeOf(error) ?? '')) throw error;
  }
}

/** A file's name is safe only once its folder is flushed too. */
export async function flush(paths: (string | Buffer)[]): Promise<void> {
  const { default: pMap } = await import('p-map');
  await pMap(paths, flushOne, { concurrency: AT_ONCE });
}
