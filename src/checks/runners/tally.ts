// A home-made test program may count its failures, print the count, and exit with 0 all the same.

/** The count comes last, but for what make and the like print after it. */
const LAST_LINES = 8;
const MOST_LINES_QUOTED = 6;
/** A line that holds nothing but counts, so that a log which speaks of failures is not taken for one. */
const COUNTS = /^(?:[\s\d:=,.;|()[\]-]|\b(?:tests?|total|run|pass(?:ed|es)?|fail(?:ed|ures?)?|skipped|ignored)\b)+$/i;

/** The number that goes with a word, as in `FAILED: 5` or in `5 failed`. */
function countOf(word: string, lines: string[]): number | undefined {
  const counts = lines.flatMap((line) => {
    const isNumberFirst = /\d +[a-z]+\W*$/i.test(line);
    return line.match(new RegExp(isNumberFirst ? `(\\d+) +${word}` : `${word}[a-z]*[:= ]+(\\d+)`, 'i'))?.[1] ?? [];
  });
  return counts.length ? Number(counts.at(-1)) : undefined;
}

/** If the output ends with a count of passes and of some failures: what it says of those. */
export function failuresTallied(output: string): string | undefined {
  const lines = output.split('\n').filter((line) => line.trim());
  const counts = lines.slice(-LAST_LINES).filter((line) => COUNTS.test(line));
  if (!countOf('fail', counts) || countOf('pass', counts) === undefined) return undefined;
  const named = lines.filter((line) => /^\W*fail/i.test(line) && !counts.includes(line));
  return [...named.slice(0, MOST_LINES_QUOTED), ...counts].join('\n');
}
