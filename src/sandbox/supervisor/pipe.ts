import { execFileSync } from 'node:child_process';
import { constants, mkdirSync, mkdtempSync, openSync, readSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';

const BATCH = 12;
const CHUNK_BYTES = 64 * 1024;
/** Enough for the largest pipe that Linux allows by default. */
const MOST_WAITING_CHUNKS = 16;

/** Every read lands here. A new buffer for each would pile up faster than V8 collects them. */
const scratch = Buffer.alloc(CHUNK_BYTES);
const spare: { readEnd: number; writeEnd: number }[] = [];

/** Node's own "pipes" are sockets, on which `> /dev/stderr` fails. Real ones cost a spawn, so they come in batches. */
function makePipes(): void {
  // A command may have removed it.
  mkdirSync(tmpdir(), { recursive: true });
  const folder = mkdtempSync(path.join(tmpdir(), 'belay-pipes-'));
  try {
    const names = Array.from({ length: BATCH }, (_, index) => path.join(folder, String(index)));
    execFileSync('mkfifo', names, { stdio: 'ignore' });
    for (const name of names) {
      const readEnd = openSync(name, constants.O_RDONLY | constants.O_NONBLOCK);
      spare.push({ readEnd, writeEnd: openSync(name, constants.O_WRONLY) });
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

interface Pipe {
  writeEnd: number;
  /** Takes what has been written so far, with no wait for writers that live on. What they write later is dropped. */
  finish(): void;
}

/** A chunk is good only until `onData` returns. */
export function openPipe(onData: (chunk: Buffer) => void): Pipe {
  const ends = spare.pop();
  if (!ends) {
    makePipes();
    return openPipe(onData);
  }
  let isFinished = false;
  function callback(size: number): boolean {
    if (!isFinished) onData(scratch.subarray(0, size));
    return true;
  }
  const options = { fd: ends.readEnd, readable: true, writable: false, onread: { buffer: scratch, callback } };
  const stream = new Socket(options).on('error', () => {}).resume();

  function finish(): void {
    for (let count = 0; count < MOST_WAITING_CHUNKS && ends && !stream.destroyed; count++) {
      const size = readWaiting(ends.readEnd);
      if (size === 0) break;
      callback(size);
    }
    isFinished = true;
  }
  return { writeEnd: ends.writeEnd, finish };
}

function readWaiting(descriptor: number): number {
  try {
    return readSync(descriptor, scratch);
  } catch {
    return 0;
  }
}
