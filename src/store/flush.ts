// Makes what was written outlast a power cut.
import { spawn } from 'node:child_process';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { codeOf } from '../core/errors.ts';

/** Each file's flush waits for the disk, so with more than these it is quicker to flush their whole file system. */
const MOST_ONE_BY_ONE = 200;
const AT_ONCE = 16;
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

/** False where there is no `sync` that can. It is detached, so that Ctrl-C does not end it. */
function flushFileSystem(folder: string): Promise<boolean> {
  return new Promise((resolve) => {
    spawn('sync', ['-f', folder], { stdio: 'ignore', detached: true })
      .on('error', () => resolve(false))
      .on('close', (exitCode) => resolve(exitCode === 0));
  });
}

/** Flushes a folder and these paths below it. A file's name is safe only once its own folder is flushed too. */
export async function flush(folder: string, paths: (string | Buffer)[]): Promise<void> {
  if (paths.length > MOST_ONE_BY_ONE && (await flushFileSystem(folder))) return flushOne(folder);
  const { default: pMap } = await import('p-map');
  await pMap([...paths, folder], flushOne, { concurrency: AT_ONCE });
}
