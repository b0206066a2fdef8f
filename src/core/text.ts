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

/** No character, with all its marks and joiners, is longer. */
const LONGEST_CHARACTER = 64;

/** Where the character that a reader sees at `index` begins and ends. */
function characterAt(text: string, index: number): [start: number, end: number] {
  // Segmenting loads locale data, which plain text need not pay for.
  if (text.charCodeAt(index - 1) < 0x300 && text.charCodeAt(index) < 0x300) return [index, index + 1];
  // Flags pair up from the first one in a row.
  let from = Math.max(0, index - LONGEST_CHARACTER);
  while (from > 0 && (text[from] === '\ud83c' || /[\udc00-\udfff]/.test(text[from] ?? ''))) from--;
  const found = new Intl.Segmenter().segment(text.slice(from, index + LONGEST_CHARACTER)).containing(index - from);
  return found ? [from + found.index, from + found.index + found.segment.length] : [index, index + 1];
}

/** At most that many code units from the start, with no character cut in two. */
export function startOf(text: string, most: number): string {
  return text.length > most ? text.slice(0, characterAt(text, Math.max(most, 0))[0]) : text;
}

/** Like `startOf`, from the end. */
export function endOf(text: string, most: number): string {
  if (text.length <= most) return text;
  const index = text.length - most;
  const [start, end] = characterAt(text, index);
  return text.slice(start === index ? index : end);
}

export function clip(text: string, most: number): string {
  return text.length > most ? `${startOf(text, most - 1)}…` : text;
}

/** A name as it would be typed: composed, with plain spaces, quotes and dashes, and nothing invisible. */
function asTyped(name: string): string {
  return name
    .normalize('NFKC')
    .replace(/\p{Cf}|\ufe0f/gu, '')
    .replace(/[‘’‚‛ʼ]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[‐‑‒–—−]/g, '-');
}

/** The one of `names` that looks like `typed`, if only one does. */
export function lookAlikeOf(typed: string, names: string[]): string | undefined {
  const [match, ...others] = names.filter((name) => asTyped(name) === asTyped(typed));
  return others.length ? undefined : match;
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

/** A sentence may end in a command such as `go test ./...`, which one more dot would spoil. */
export function withFullStop(text: string): string {
  return text.endsWith('.') ? text : `${text}.`;
}
