import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputBuffer } from '../../src/sandbox/output.ts';

test('however output is cut into chunks, it keeps a true head and tail and counts the rest', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '\n'), maxLength: 40 });
  const property = fc.property(fc.array(text), fc.integer({ min: 1, max: 50 }), (chunks, half) => {
    const buffer = new OutputBuffer(2 * half);
    for (const chunk of chunks) buffer.add(Buffer.from(chunk));
    const whole = chunks.join('');
    expect(buffer.totalBytes).toBe(whole.length);
    if (whole.length <= 2 * half) return void expect(buffer.text()).toBe(whole);
    const [head, missing, tail] = buffer.text().split(/\[… (\d+) bytes? left out …\]\n/);
    expect(whole.startsWith(head.slice(0, -1)) && whole.endsWith(tail)).toBe(true);
    expect([0, 1]).toContain(head.length + Number(missing) + tail.length - whole.length);
    expect(head.length + tail.length).toBeLessThanOrEqual(2 * half + 1);
  });
  fc.assert(property, { seed: 1 });
});
