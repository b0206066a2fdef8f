// Secrets that are recognised by their shape alone, in any text.

import { createRequire } from 'node:module';
import { assetPath } from '../core/assets.ts';
import { isPlaceholder, isSampleWording, isWorthHiding, looksGenerated } from './values.ts';

/** The rules are slow to load and seldom needed. They are a file of their own, since redaction cannot await an import. */
function tokenRules(): typeof import('./token-rules.ts') {
  return createRequire(import.meta.url)(assetPath('dist', 'token-rules.cjs'));
}

export interface Span {
  start: number;
  end: number;
  /** It may well be a sample. Hiding it costs little, but it is no reason to revert an edit. */
  isDoubtful?: boolean;
}

/** Not the middle of a word, though it may follow a diff's minus, an escaped line break or a colour code. */
const WORD_START = /(?:(?<![\w-])|(?<=(?:^|\n)-|\\[nrt]|\[[\d;]{0,12}m))/.source;

/** The commonest formats, more loosely than secretlint has them, and those that it lacks: a prefix, and the rest. */
const TOKEN_SHAPES: [prefix: RegExp, rest: RegExp][] = [
  [/sk-/, /[\w-]{32,}/],
  [/(?:[sr]k_(?:live|test)|whsec)_/, /[A-Za-z0-9]{20,}/],
  [/gh[pousr]_/, /[A-Za-z0-9]{30,}/],
  [/github_pat_/, /\w{40,}/],
  [/gl(?:pat|dt|rt|ptt)-/, /[\w-]{20,}/],
  [/A[KS]IA/, /[A-Z0-9]{16}\b/],
  [/AIza/, /[\w-]{35}/],
  [/ya29\./, /[\w-]{40,}/],
  [/GOCSPX-/, /[\w-]{28}/],
  [/x(?:ox[abeprs]|app)-\d/, /[A-Za-z0-9-]{18,}/],
  [/npm_/, /[A-Za-z0-9]{36}/],
  [/pypi-AgE/, /[\w-]{50,}/],
  [/(?:hf_|gsk_|xai-)/, /[A-Za-z0-9]{34,}/],
  [/SG\./, /[\w-]{22}\.[\w-]{43}/],
  [/AGE-SECRET-KEY-1/, /[A-Z0-9]{58}/],
  [/eyJ/, /[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}/],
];
/** A token that `clip` has cut ends in an ellipsis. */
const anyShape = TOKEN_SHAPES.map(([prefix, rest]) => `${prefix.source}(?:${rest.source}|[\\w.-]{8,400}(?=…))`);
const TOKEN = new RegExp(`${WORD_START}(?:${anyShape.join('|')})`, 'g');
const LONG_WORD = /[\w+/=.:-]{24,}/g;
const LONGEST_TOKEN = 2000;

/** The password in a URL, or a user name long enough to be a token, and the host. */
const URL_CREDENTIAL = /:\/\/(?:[^\s:/?#"'`\\]{0,256}:([^\s/?#"'`\\]{1,512})|([\w-]{24,512}))@([\w.-]*)/dg;
const SAMPLE_HOST = /^[^.]*$|^127\.|^0\.0\.0\.0$|(?:^|\.)(?:example(?:\.\w+)?|test|invalid|local|localhost)$/i;

/** As JDBC, ADO.NET, ODBC, libpq and Azure spell it: after another `name=value`, or in a URL's query. */
const CONNECTION_PASSWORD =
  /(?:password|pwd|(?:account|sharedaccess)key)=(?<=(?:=[^=;\n]{1,200}; ?|[?&]|\b(?:host|user|dbname|port)=\S{1,200} )\w+=)([^\s;&"'`\\(),]{1,512})(?![^\s;&"'`\\])/dgi;

/** A registry's credentials in an .npmrc. */
const NPMRC_CREDENTIAL = /:_(?:authToken|auth|password)=([\w+/=.-]+)/dg;

/** A key cut short has no last line, so a block also ends after the length of the longest real key. */
const KEY_BLOCK = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----END )[\s\S]){0,16384}/g;
/** The lines above a key's last, for a key that has lost its first. */
const KEY_TAIL =
  /-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?<=(?<![^\n])((?:[A-Za-z0-9+/=]{4,80}\r?\n){2,200})-----END .{0,31})/dg;
/** Escapes are matched too, so that the `n` of `\n` is never taken for part of a key. */
const ESCAPE_OR_BASE64 = /\\.|[A-Za-z0-9+/]+={0,2}/g;
const KEY_LINE_LENGTH = 40;

/** "John Doe", in the JSON Web Token that tutorials and tests pass around. */
const SAMPLE_CLAIM = 'IkpvaG4gRG9lI';

function isRandomToken(token: string): boolean {
  const isWords = token.split(/[_-]/).every((word) => /^(?:[a-z]+\d{0,3}|\d{0,4})$/.test(word));
  return !isWords && !token.includes(SAMPLE_CLAIM) && !isPlaceholder(token);
}

function* tokenSpans(text: string): Iterable<Span> {
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (isRandomToken(token)) yield { start: index, end: index + token.length };
  }
  // Most text has no word that could be a token, and is spared the rules.
  for (const { 0: word, index } of text.matchAll(LONG_WORD)) {
    if (word.length > LONGEST_TOKEN || !/[_.].*\d/.test(word) || !looksGenerated(word.slice(-24))) continue;
    for (const [start, end] of tokenRules().tokenRanges(word)) {
      if (isRandomToken(word.slice(start, end))) yield { start: index + start, end: index + end };
    }
  }
}

function* credentialSpans(text: string): Iterable<Span> {
  for (const pattern of [URL_CREDENTIAL, CONNECTION_PASSWORD, NPMRC_CREDENTIAL]) {
    for (const { 3: host = '', indices } of text.matchAll(pattern)) {
      const [start, end] = indices?.[1] ?? indices?.[2] ?? [0, 0];
      const value = text.slice(start, end);
      if (!isWorthHiding(value) || isSampleWording(value)) continue;
      yield { start, end, isDoubtful: !looksGenerated(value) && SAMPLE_HOST.test(host) };
    }
  }
}

/** Only a key's own lines: what is between them may be line numbers, or the quotes of a program. */
function* keyLines(block: string, offset: number, isClosed: boolean): Iterable<Span> {
  const runs = [...block.matchAll(ESCAPE_OR_BASE64)].filter(([run]) => /^[^\\]{4}/.test(run) && /\D/.test(run));
  for (const [position, { 0: run, index }] of runs.entries()) {
    const followsLine = (runs[position - 1]?.[0].length ?? 0) >= KEY_LINE_LENGTH;
    if (run.length < KEY_LINE_LENGTH && !(isClosed && followsLine)) continue;
    yield { start: offset + index, end: offset + index + run.length };
  }
}

function* keySpans(text: string): Iterable<Span> {
  for (const { 0: block, index } of text.matchAll(KEY_BLOCK)) {
    yield* keyLines(block, index, text.startsWith('-----END ', index + block.length));
  }
  for (const { 1: block = '', indices } of text.matchAll(KEY_TAIL))
    yield* keyLines(block, indices?.[1]?.[0] ?? 0, true);
}

/** Where a private key begins that the text does not yet end. Its lines are known for a key's only by the first. */
export function startOfOpenKey(text: string): number | undefined {
  return [...text.matchAll(KEY_BLOCK)].find(({ 0: block, index }) => index + block.length === text.length)?.index;
}

export function shapeSpans(text: string): Span[] {
  return [...tokenSpans(text), ...credentialSpans(text), ...keySpans(text)];
}

export function secretsByShape(text: string): string[] {
  return [...new Set(shapeSpans(text).map(({ start, end }) => text.slice(start, end)))];
}
