// Spots a comment such as "... rest unchanged" that a model wrote in place of code.
import { splitLines } from './file-text.ts';

/** Fewer lost lines than this are more likely a real change beside a real comment. */
const FEWEST_ELIDED = 5;
const LONGEST_COMMENT = 200;

/** A comment's text, or a line of prose after an ellipsis. `...rest` is code. */
const REMARK = /(?:(?:^|[\s{])(?:\/\/+|\/\*+|#+|<!--)|^(?:\* |-- |;+|%+|[[(]?(?=\.\.\. |…)))\s*(.*?)[\s*/}>)\]-]*$/;

const ELLIPSIS = /^[[(]?(?:\.\.\.|…)|(?:\.\.\.|…)$/;
const THE_REST = /\b(?:rest|remaining|existing|previous|other|unchanged|same|omitted)\b/i;
const WITHOUT_ELLIPSIS = [
  /^(?:the |all )?(?:rest|remainder|remaining|everything else|other)\b.*\b(?:unchanged|same|as before|as is|omitted|goes here)\W*$/i,
  /^(?:the |keep )?(?:rest of (?:the )?|existing )(?:code|file|function|class|method|implementation)(?: here| unchanged)?\W*$/i,
  /^(?:(?:code )?unchanged|same as before)\W*$|\bomitted for brevity\b/i,
];

function standsForCode(line: string): boolean {
  const remark = REMARK.exec(line)?.[1] ?? '';
  return (ELLIPSIS.test(remark) && THE_REST.test(remark)) || WITHOUT_ELLIPSIS.some((phrase) => phrase.test(remark));
}

/** The new line that stands in for lines which a change drops, if there is one. */
export function elisionIn(before: string, after: string): string | undefined {
  const trimmed = (text: string) => splitLines(text).map((line) => line.trim());
  const [oldLines, newLines] = [trimmed(before), trimmed(after)];
  const [had, has] = [new Set(oldLines), new Set(newLines)];
  const lost = Math.max(oldLines.length - newLines.length, oldLines.filter((line) => !has.has(line)).length);
  if (lost < FEWEST_ELIDED) return undefined;
  return newLines.find((line) => !had.has(line) && line.length <= LONGEST_COMMENT && standsForCode(line));
}
