// A file's change as one of git's binary patches. It names the old lines by their place, and so shows none of them.
import { deflateSync } from 'node:zlib';
import type { Project } from '../types.ts';
import { blobId } from './blobs.ts';

const BASE_85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const ROW_LENGTHS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const MOST_INSERTED = 127;
const MOST_COPIED = 0xffff;

function* pieces(content: Buffer, most: number): Iterable<Buffer> {
  for (let at = 0; at < content.length; at += most) yield content.subarray(at, at + most);
}

function encodedSize(size: number): number[] {
  return size < 128 ? [size] : [128 + (size % 128), ...encodedSize(Math.floor(size / 128))];
}

function* copyOf(start: number, length: number): Iterable<Buffer> {
  for (let done = 0; done < length; done += MOST_COPIED) {
    const instruction = Buffer.alloc(7, 0b1011_1111);
    instruction.writeUInt32LE(start + done, 1);
    instruction.writeUInt16LE(Math.min(length - done, MOST_COPIED), 5);
    yield instruction;
  }
}

function encodedRow(bytes: Buffer): string {
  const words = Array.from(pieces(bytes, 4), (piece) => Buffer.concat([piece], 4).readUInt32BE());
  const digits = words.flatMap((word) => [4, 3, 2, 1, 0].map((power) => BASE_85[Math.floor(word / 85 ** power) % 85]));
  return `${ROW_LENGTHS[bytes.length - 1]}${digits.join('')}\n`;
}

function deltaOf(before: Buffer, after: Buffer): { delta: Buffer; inserted: Buffer } {
  const linesOf = (content: Buffer) => content.toString('latin1').split(/(?<=\n)/);
  const places = new Map<string, number>();
  let offset = 0;
  for (const line of linesOf(before)) {
    places.set(line, offset);
    offset += line.length;
  }

  const delta: Buffer[] = [Buffer.from([before, after].flatMap(({ length }) => encodedSize(length)))];
  const inserted: Buffer[] = [];
  for (const line of linesOf(after)) {
    const place = places.get(line);
    if (place !== undefined) delta.push(...copyOf(place, line.length));
    else
      for (const piece of pieces(Buffer.from(line, 'latin1'), MOST_INSERTED)) {
        delta.push(Buffer.of(piece.length), piece);
        inserted.push(piece);
      }
  }
  return { delta: Buffer.concat(delta), inserted: Buffer.concat(inserted) };
}

/**
 * `diff` is git's for the one file, and gives the names and modes. `inserted` is all that the patch holds of the
 * file. It applies only to exactly `before`, and not in reverse.
 */
export function deltaPatch(project: Project, diff: string, before: Buffer | undefined, after: Buffer | undefined) {
  const [, header = '', mode = ''] = /^(.*?\n)index \S+([^\n]*)\n/s.exec(diff) ?? [];
  const ids = [before, after].map((content) => {
    const id = blobId(project, content ?? Buffer.alloc(0));
    return content ? id : '0'.repeat(id.length);
  });
  const empty = Buffer.alloc(0);
  // Git takes no delta whose result is empty.
  const { delta, inserted } = after?.length ? deltaOf(before ?? empty, after) : { delta: empty, inserted: empty };
  const rows = Array.from(pieces(deflateSync(delta), ROW_LENGTHS.length), encodedRow).join('');
  const body = `${delta.length ? 'delta' : 'literal'} ${delta.length}\n${rows}\n`;
  return { patch: `${header}index ${ids.join('..')}${mode}\nGIT binary patch\n${body}`, inserted };
}
