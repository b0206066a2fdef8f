import { UsageError } from '../core/errors.ts';
import { writtenText } from '../store/files.ts';

const MOST_BYTES = 1 << 20;

/** The words on the command line, or standard input where they are `-` or absent. */
export async function taskText(words: string[], example: string): Promise<string> {
  const typed = words.join(' ');
  const isPiped = typed === '-' || (!words.length && !process.stdin.isTTY);
  const text = writtenText(isPiped ? await readInput() : Buffer.from(typed), 'The input');
  if (!text) throw new UsageError(`Say what you want, as in: ${example}`);
  return text;
}

async function readInput(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MOST_BYTES)
      throw new UsageError('The text is over 1 MB. Put it in a file in the project, and name the file.');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
