import { printable } from '../../core/text.ts';
import type { Line, Tone } from '../../report/lines.ts';
import { hang, style, wrap } from './style.ts';

export const paints: Record<Tone, (text: string) => string> = {
  plain: (text) => text,
  dim: style.dim,
  good: style.green,
  bad: style.red,
  warn: style.yellow,
};

/** Indentation, a field's label and a mark: what a wrapped line hangs from. */
const LEAD = /^( *(?:[A-Z][a-z]+ {2,})?)([✓✗•!↩?■] )?(.*)$/s;

/** Lines of a report, made safe and fitted to the window. Yellow text is hard to read on white, so only marks get it. */
export function tonedLines(lines: Line[], columns: number): string[] {
  return lines.flatMap(({ tone, text }) => {
    const [, label = '', mark = '', rest = ''] = LEAD.exec(printable(text)) ?? [];
    const indent = label.length < columns / 2 ? label : label.trimStart();
    const body = wrap(rest, columns - indent.length - mark.length).map((row) =>
      paints[tone === 'warn' ? 'plain' : tone](row),
    );
    return hang((indent.trim() ? style.dim(indent) : indent) + paints[tone](mark), body);
  });
}
