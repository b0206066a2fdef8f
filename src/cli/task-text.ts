import { UsageError } from '../core/errors.ts';

const MOST_BYTES = 1 << 20;

/** The words on the command line, or standard input where they are `-` or absent. */
export async function taskText(words: string[], example: string): Promise<string> {
  const typed = words.join(' ');
  const isPiped = typed === '-' || (!words.length && !process.stdin.isTTY);
  const text = (isPiped ? await readInput() : typed).replaceAll('\r\n', '\n').trim();
  if (!text) throw new UsageError(`Say what you want, as in: ${example}`);
  if (text.includes('\0')) throw new UsageError('The text is binary or UTF-16. Save it as UTF-8.');
  return text;
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MOST_BYTES)
      throw new UsageError('The text is over 1 MB. Put it in a file in the project, and name the file.');
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
