import { plural, printable } from '../../core/text.ts';

/** Long texts, by the label that stands for each in the editor. */
export type Pastes = Readonly<Record<string, string>>;

const MOST_LINES = 20;
const MOST_CHARACTERS = 2000;
const LABEL = /\[paste \d+: [\d,]+ \w+\]/g;

/** Outside text as the editor shows it: harmless, and as a label if it is long. */
export function fold(raw: string, pastes: Pastes): { shown: string; pastes: Pastes } {
  const text = printable(raw.replace(/\r\n?/g, '\n'));
  const lines = text.trimEnd().split('\n').length;
  if (lines <= MOST_LINES && text.length <= MOST_CHARACTERS) return { shown: text, pastes };
  const size = lines > 1 ? plural(lines, 'line') : plural(text.length, 'character');
  const label = `[paste ${Object.keys(pastes).length + 1}: ${size}]`;
  return { shown: label, pastes: { ...pastes, [label]: text } };
}

export function unfold(text: string, pastes: Pastes): string {
  return text.replace(LABEL, (label) => pastes[label] ?? label);
}

export function labelEnding(text: string, pastes: Pastes): string | undefined {
  return Object.keys(pastes).find((label) => text.endsWith(label));
}
