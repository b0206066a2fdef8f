import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf, ServiceError } from '../../core/errors.ts';
import { get, type HubFile } from './hub.ts';

type OnBytes = (bytes: number) => void;

const sizeOf = (file: string) => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

/** Named for its content, so that the rest of a changed file is never added to the start of the old one. */
const draftOf = (file: HubFile, dir: string) => path.join(dir, `${file.sha256}.part`);

export function bytesHeld(file: HubFile, dir: string): number {
  return sizeOf(path.join(dir, file.name)) || sizeOf(draftOf(file, dir));
}

async function fetchRest(file: HubFile, draft: string, signal: AbortSignal, onBytes: OnBytes): Promise<void> {
  const held = sizeOf(draft);
  const response = await get(file.url, signal, held ? { range: `bytes=${held}-` } : {});
  const isResumed = response.statusCode === 206;
  let bytes = isResumed ? held : 0;
  async function* counted(): AsyncIterable<Buffer> {
    try {
      for await (const chunk of response) {
        bytes += chunk.length;
        yield chunk;
        if (bytes > file.bytes) return;
        onBytes(bytes);
      }
    } catch (error) {
      // A cut connection ends the file in good order, so that what did arrive is written.
      if (codeOf(error) !== 'ECONNRESET') throw error;
    }
  }
  await pipeline(counted, createWriteStream(draft, { flags: isResumed ? 'a' : 'w' }), { signal }).catch((error) => {
    signal.throwIfAborted();
    throw new ServiceError(`Cannot write ${draft} (${codeOf(error)}).`);
  });
  signal.throwIfAborted();
}

/** Goes on from an earlier attempt. The file gets its name only once its SHA-256 is the hub's. */
export async function download(file: HubFile, dir: string, signal: AbortSignal, onBytes: OnBytes): Promise<void> {
  const [draft, final] = [draftOf(file, dir), path.join(dir, file.name)];
  if (existsSync(final)) return;
  // A connection that breaks is opened again for as long as each one brings something.
  for (let held = sizeOf(draft); held < file.bytes; held = sizeOf(draft)) {
    await fetchRest(file, draft, signal, onBytes);
    if (sizeOf(draft) <= held) throw new ServiceError('The download broke off. Try again: it goes on where it was.');
  }
  const hash = createHash('sha256');
  await pipeline(createReadStream(draft, { highWaterMark: 2 ** 20 }), hash, { signal });
  if (hash.digest('hex') === file.sha256) return renameSync(draft, final);
  rmSync(draft);
  throw new ServiceError(`${file.name} arrived damaged, and was removed. Try again.`);
}
