// Left to choose, a small model gives up on a failing check, edits its test, or goes on changing what works.
import { basename } from 'node:path';
import { isTestFile } from '../../checks/test-files.ts';
import type { EventOf } from '../../core/events.ts';
import type { Digest } from '../../model/types.ts';

/** After so many calls it may look around, or give up. */
const MOST_FORCED_CHANGES = 8;
const MOST_REPEATS = 2;
/** No change is forced on a user who asks a question, or says to leave something alone. */
const HOLDS_BACK = /^\s*(why|what|where|which|how|explain)\b|\b(not|don['’]t|never|without) (chang|edit|touch|modif)/i;

export interface Standing {
  /** The user's, in this task. */
  words: string;
  /** The files in view that may be written. */
  files: string[];
  /** This task's, in order. */
  results: Pick<EventOf<'tool'>, 'name' | 'title' | 'ok'>[];
  /** The files that failures point to. Undefined if nothing fails. */
  failedIn?: string[];
  isChanged: boolean;
  /** A check that failed now passes, or is so slow that only the gate will tell. */
  mayBeMended: boolean;
  /** Steps in a row that gave nothing new. */
  repeats: number;
}

export function steer({
  words,
  files,
  results,
  failedIn,
  isChanged,
  mayBeMended,
  repeats,
}: Standing): Omit<Digest, 'text'> {
  const last = results.at(-1);
  const refused = results.slice(results.findLastIndex(({ ok }) => ok) + 1);
  if (!failedIn) {
    const isDone = last?.name === 'write' && isChanged && (mayBeMended || !last.ok);
    return { misses: Math.max(refused.length, repeats), mustFinish: isDone || repeats >= MOST_REPEATS };
  }
  if (HOLDS_BACK.test(words)) return { misses: results.length };
  const own = files.filter((file) => !isTestFile(file) || words.includes(basename(file)));
  const untried = own.filter((file) => !refused.some(({ title }) => title === file));
  // A change that breaks another file, as a renaming does, is to be followed there.
  const broken = last?.ok ? untried.filter((file) => file !== last.title && failedIn.includes(file)) : [];
  const mustChange = [broken, untried, own].find((each) => each.length);
  return { misses: results.length, mustChange: results.length < MOST_FORCED_CHANGES ? mustChange : undefined };
}
