import { revealed } from '../core/text.ts';
import type { Line, Tone } from './lines.ts';

const TONES: Record<string, Tone> = { '+': 'good', '-': 'bad', '@': 'dim', '\\': 'dim' };

/** Control characters are spelled out, so that nothing in a file can hide a line from its reviewer. */
export function linesOfPatch(patch: string): Line[] {
  let isHeader = true;
  return patch
    .split('\n')
    .slice(0, -1)
    .map((text) => {
      if (text.startsWith('diff ')) isHeader = true;
      if (text.startsWith('@@')) isHeader = false;
      return { tone: isHeader ? 'warn' : (TONES[text.charAt(0)] ?? 'plain'), text: revealed(text) };
    });
}
