import { distance } from 'fastest-levenshtein';

const lettersOf = (word: string) => [...word].sort().join('');

/** The known word that `typed` misses by one letter, or by the order of its letters. */
export function meantWord(typed: string, known: string[]): string | undefined {
  return known.find((word) => distance(typed, word) <= 1 || lettersOf(typed) === lettersOf(word));
}
