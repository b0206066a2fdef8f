import chalk from 'chalk';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';

// The terminal's own sixteen colours suit light and dark themes alike. Ink draws with the same `chalk`.
chalk.level = process.env.NO_COLOR ? 0 : 1;

export const style = chalk;

export function wrap(text: string, columns: number): string[] {
  const lines = text.replaceAll('\t', '    ').split('\n');
  return lines.flatMap((line) => {
    if (stringWidth(line) <= columns) return [line];
    const indent = ' '.repeat(Math.min(line.length - line.trimStart().length, Math.floor(columns / 2)));
    const rows = wrapAnsi(line, Math.max(columns - indent.length, 2), { hard: true }).split('\n');
    return rows.map((row) => indent + row);
  });
}

/** Cuts at the column, keeping every space: for code, where white space has meaning. */
export function chop(text: string, columns: number): string[] {
  const line = text.replaceAll('\t', '    ');
  if (stringWidth(line) <= columns) return [line];
  return wrapAnsi(line, Math.max(columns, 2), { hard: true, wordWrap: false, trim: false }).split('\n');
}

export function truncate(text: string, columns: number): string {
  return stringWidth(text) <= columns ? text : `${chop(text, columns - 1)[0]}…`;
}

/** Puts `mark` before the first line, and lines the others up under it. */
export function hang(mark: string, lines: string[]): string[] {
  const indent = ' '.repeat(stringWidth(mark));
  return lines.map((line, index) => (index === 0 ? mark + line : line && indent + line));
}

export function item(mark: string, text: string, columns: number): string[] {
  return hang(mark, wrap(text, columns - stringWidth(mark)));
}
