import { UsageError } from '../core/errors.ts';
import { meantWord } from '../core/spelling.ts';
import { shellQuote } from '../core/text.ts';

/** Any words are a task, and a task costs money. So refuse those that look more like a command. */
export function refuseMistyped(words: string[], commands: string[]): void {
  const [first = ''] = words;
  if (!/^[a-z-]+$/.test(first) || words.length > 2) return;
  const meant = first === 'version' ? '--version' : meantWord(first, commands);
  if (!meant && words.length > 1) return;
  const advice = meant ? `Did you mean \`belay ${meant}\`?` : '`belay --help` lists them.';
  throw new UsageError(
    `There is no command "${first}". ${advice}\nIf it is a task: belay run ${shellQuote(words.join(' '))}`,
  );
}
