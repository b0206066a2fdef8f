// Changes to a file's text, and where a new member goes beside an old one.
import type { Member } from '../../../syntax/members.ts';
import { Refusal } from '../../tool.ts';

export interface Splice {
  from: number;
  to: number;
  text: string;
}

const STRINGS = ['string', 'template_string', 'string_literal', 'raw_string_literal'];

export const refusal = (why: string) => new Refusal(`Nothing was written: ${why}`);
export const insertion = (at: number, text: string): Splice => ({ from: at, to: at, text });
export const wordsOf = (text: string): string[] => text.match(/[\w$]+/g) ?? [];

export function indentAt(source: string, index: number): string {
  return /^[ \t]*/.exec(source.slice(source.lastIndexOf('\n', index - 1) + 1, index))?.[0] ?? '';
}

/** Past any comment on that line. */
export function endOfLine(source: string, index: number): number {
  const rest = source.slice(index).search(/\r?\n/);
  return rest < 0 ? source.length : index + rest;
}

/** A part of a member's text, moved to another indentation. The lines of a string stay, but for a docstring's. */
export function moved({ source, node, at }: Member, from: number, to: number, indent: string): string {
  const strings = node.descendantsOfType(STRINGS).filter(({ parent }) => parent?.type !== 'expression_statement');
  return source
    .slice(from, to)
    .replace(new RegExp(`\n${indentAt(source, at.marks)}(?![\r\n])`, 'g'), (lineStart, offset: number) =>
      strings.some(({ startIndex, endIndex }) => startIndex < from + offset && from + offset < endIndex)
        ? lineStart
        : `\n${indent}`,
    );
}

export function spliced(file: string, splices: Splice[]): string {
  const inOrder = splices.toSorted((a, b) => a.from - b.from || a.to - b.to);
  if (inOrder.some(({ from }, index) => from < (inOrder[index - 1]?.to ?? 0)))
    throw refusal('the code gives one thing twice. Give only its new version.');
  return inOrder.reduceRight((text, splice) => text.slice(0, splice.from) + splice.text + text.slice(splice.to), file);
}
