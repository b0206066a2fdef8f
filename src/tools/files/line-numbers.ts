// `read` puts a number and a tab before each line, and models copy those into their edits.
import { hasPlaceholder, type Redactor } from '../../secrets/redactor.ts';
import { splitLines } from './file-text.ts';

const NUMBER = /^ *(\d+)(?:\t|→|\r?$)/;

/** All lines are redacted first: in part, or with numbers inside it, a secret of several lines would not be recognised. */
export function numbered(
  lines: string[],
  first: number,
  redactor: Redactor,
  isShown: (number: number) => boolean = () => true,
): string[] {
  const safe = redactor.redact(lines.join('\n')).split('\n');
  let hidden = 0;
  return safe.flatMap((line, index) => {
    const mayFollowSecret = () => hidden < lines.length - safe.length && !hasPlaceholder(line);
    while (mayFollowSecret() && lines[index + hidden] !== line) hidden++;
    const number = first + index + hidden;
    return isShown(number) ? `${number}\t${line}` : [];
  });
}

/** Where the text starts, if its lines carry numbers in a row. A copy may begin after the first of them. */
export function firstNumberIn(text: string): number | undefined {
  const lines = splitLines(text);
  const numbers = lines.map((line) => Number(NUMBER.exec(line)?.[1]));
  const first = (numbers.at(-1) ?? Number.NaN) - lines.length + 1;
  const isInRow = numbers.every((number, index) => number === first + index || (!index && Number.isNaN(number)));
  return first > 0 && isInRow && /\d[\t→]/.test(text) ? first : undefined;
}

export function withoutNumbers(text: string): string {
  return text
    .split('\n')
    .map((line) => line.replace(NUMBER, ''))
    .join('\n');
}

/** Whether `text` has gained the numbers of `read`, starting at this line, in a file whose own lines have none. */
export function hasStrayNumbers(file: string, text: string, line: number): boolean {
  return firstNumberIn(text) === line && NUMBER.test(text) && !/^ *\d+[\t→]/m.test(file);
}

export const STRAY_NUMBERS =
  'Nothing was written: the line numbers that `read` shows are not in the file. Leave them out.';
