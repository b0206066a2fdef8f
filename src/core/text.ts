import { stripVTControlCharacters } from 'node:util';

export function plural(count: number, noun: string, many = `${noun}s`): string {
  // Not `toLocaleString`: loading a locale takes 10 ms, and every run would pay for it.
  const digits = String(count).replace(/(?<!\.\d*)\B(?=(\d{3})+\b)/g, ',');
  return `${digits} ${count === 1 ? noun : many}`;
}

/** "a, b, c and 4 more" */
export function listSome(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function clip(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

export function oneLine(text: string, most = 200): string {
  return clip(text.trim().replace(/\s+/g, ' '), most);
}

/** Control characters, less tab and line feed, and the marks that reorder text. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Outside text made harmless for a terminal or a log. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}

/** Like `printable`, but spells out what it would remove: for text that a person must judge. */
export function revealed(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/** CI systems obey a line that starts with `::` or holds `##[` or `##vso[`. A zero-width space keeps it text. */
export function defused(text: string): string {
  return text.replace(/^(\s*:)(?=:)/gm, '$1\u200b').replace(/##(?=(vso)?\[)/g, '#\u200b#');
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
