import { plural } from '../core/text.ts';

/** Keeps the head and the tail of a stream in constant memory. */
export class OutputBuffer {
  totalBytes = 0;
  private readonly half: number;
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;

  constructor(keepBytes: number) {
    this.half = Math.ceil(keepBytes / 2);
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.half - this.totalBytes);
    this.totalBytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    while (this.tailBytes - (this.tail[0]?.length ?? 0) >= this.half) this.tailBytes -= this.tail.shift()?.length ?? 0;
  }

  text(): string {
    if (this.totalBytes <= 2 * this.half) return Buffer.concat([...this.head, ...this.tail]).toString();
    // Half a line misleads, and half a secret would not be recognised as one.
    const head = Buffer.concat(this.head);
    const tail = Buffer.concat(this.tail).subarray(-this.half);
    const first = head.subarray(0, head.lastIndexOf('\n') + 1 || undefined);
    const last = tail.subarray(tail.subarray(0, -1).indexOf('\n') + 1);
    const missing = plural(this.totalBytes - first.length - last.length, 'byte');
    return `${first.toString().replace(/\n$/, '')}\n[… ${missing} left out …]\n${last}`;
  }
}
