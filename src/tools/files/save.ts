// What `edit` and `write` share: loading a file to change it, and saving it unless that would damage it.
import { isUtf8 } from 'node:buffer';
import { parseJson } from '../../core/json.ts';
import { clip, oneLine, plural } from '../../core/text.ts';
import { encodedLike, fromUtf16 } from '../../core/utf16.ts';
import { PLACEHOLDER } from '../../secrets/redactor.ts';
import { Refusal, type ToolContext, type ToolResult } from '../tool.ts';
import { hashOf, isBinary, isNotebook, mostBytesOf, sizeOf, splitLines, textOf } from './file-text.ts';
import { explained } from './locate.ts';

// Spots a comment such as "... rest unchanged" that a model wrote in place of code.
/** Fewer lost lines than this are more likely a real change beside a real comment. */
const FEWEST_ELIDED = 5;
const LONGEST_COMMENT = 200;

/** A comment's text, or a line of prose after an ellipsis. `...rest` is code. */
const REMARK = /(?:(?:^|[\s{])(?:\/\/+|\/\*+|#+|<!--)|^(?:\* |-- |;+|%+|[[(]?(?=\.\.\. |…)))\s*(.*?)[\s*/}>)\]-]*$/;

const ELLIPSIS = /^[[(]?(?:\.\.\.|…)|(?:\.\.\.|…)$/;
const UNMISTAKABLE = /(\.\.\.|…)\W*(the )?(existing|rest of)\b|\b(existing|rest of the) code\b/i;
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
function elisionIn(before: string, after: string): string | undefined {
  const trimmed = (text: string) => splitLines(text).map((line) => line.trim());
  const [oldLines, newLines] = [trimmed(before), trimmed(after)];
  const [had, has] = [new Set(oldLines), new Set(newLines)];
  const lost = Math.max(oldLines.length - newLines.length, oldLines.filter((line) => !has.has(line)).length);
  if (lost <= 0) return undefined;
  const isElision = (line: string) => standsForCode(line) && (lost >= FEWEST_ELIDED || UNMISTAKABLE.test(line));
  return newLines.find((line) => !had.has(line) && line.length <= LONGEST_COMMENT && isElision(line));
}

export const AROUND_SECRETS =
  `${PLACEHOLDER} stands for a secret that you cannot see; the file holds the real value. ` +
  'Use `edit` on the text before or after it, and keep it out of both `old` and `new`.';

export interface TextFile {
  path: string;
  /** As it is on the disk. */
  stored: Buffer;
  /** The same, or for UTF-16 its text as UTF-8. */
  before: Buffer;
}

/** Undefined if there is no such file. */
export async function loadToChange(path: string, { tree }: ToolContext): Promise<TextFile | undefined> {
  const info = await explained(path, tree.sandbox.files.stat(path));
  if (!info) return undefined;
  if (info.kind !== 'file')
    throw new Refusal(`${path} is ${info.kind === 'other' ? 'not a regular file' : 'a folder'}.`);
  if (info.size > mostBytesOf(path)) {
    throw new Refusal(`${path} is ${sizeOf(info.size)}, and the limit is ${sizeOf(mostBytesOf(path))}. Use the shell.`);
  }
  const stored = await explained(path, tree.sandbox.files.read(path));
  const before = fromUtf16(stored);
  if (isBinary(before) || !encodedLike(stored, before).equals(stored)) {
    throw new Refusal(
      `${path} is a binary file, or text that this would damage. Change it in the shell, with iconv if it is in a ` +
        'wide encoding, or remove it first.',
    );
  }
  return { path, stored, before };
}

function countIn(content: Buffer, text: string): number {
  let count = 0;
  for (let at = content.indexOf(text); at >= 0; at = content.indexOf(text, at + 1)) count++;
  return count;
}

function assertUndamaged(path: string, before: Buffer, after: Buffer): void {
  const isJson = (content: Buffer) => parseJson(textOf(content)) !== undefined;
  if (isNotebook(path) && !isJson(after) && (!before.length || isJson(before))) {
    throw new Refusal('Nothing was written: a notebook must be valid JSON. `edit` takes the plain text of its cells.');
  }
  const adds = (text: string) => countIn(after, text) > countIn(before, text);
  if (adds(PLACEHOLDER)) throw new Refusal(`Nothing was written. ${AROUND_SECRETS}`);
  if (!isUtf8(before) && adds('\ufffd')) {
    throw new Refusal(
      'Nothing was written. The file is not UTF-8, and \ufffd stands for bytes in it. Edit around them.',
    );
  }
}

function assertNothingElided(before: Buffer, after: Buffer): void {
  const elision = elisionIn(textOf(before), textOf(after));
  if (elision) {
    throw new Refusal(
      `Nothing was written: "${oneLine(elision, 80)}" would replace the code that it stands for. ` +
        'Give the full text, or `edit` only the lines that change.',
    );
  }
}

async function diffOf(path: string, before: Buffer, after: Buffer): Promise<{ summary: string; diff?: string }> {
  const { structuredPatch, formatPatch, FILE_HEADERS_ONLY } = await import('diff');
  const [from, to] = [textOf(before), textOf(after)];
  const patch = structuredPatch(`a/${path}`, `b/${path}`, from, to, undefined, undefined, {
    context: 3,
    maxEditLength: 2000,
  });
  if (!patch) return { summary: plural(splitLines(to).length, 'line') };
  const lines = patch.hunks.flatMap((hunk) => hunk.lines);
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return { summary: `+${count('+')} -${count('-')}`, diff: clip(formatPatch(patch, FILE_HEADERS_ONLY), 100_000) };
}

interface Saving extends TextFile {
  after: Buffer;
  /** Opens the answer to the model, as in "Edited src/a.js". */
  did: string;
  /** The text before and after as the model saw it, where that is not as it is stored. */
  shown?: [Buffer, Buffer];
}

export async function save(
  { path, stored, before, after, did, shown = [before, after] }: Saving,
  { tree, seen }: ToolContext,
): Promise<ToolResult> {
  assertUndamaged(path, before, after);
  assertNothingElided(...shown);
  const content = encodedLike(stored, after);
  await explained(path, tree.sandbox.files.write(path, content));
  // A change shows the model no more of the file than it had seen.
  if (!stored.length || seen.get(path) === hashOf(stored)) seen.set(path, hashOf(content));
  const { summary, diff } = await diffOf(path, ...shown);
  const warning = tree.isProvided(path)
    ? ' Warning: git ignores this file, so the change is never applied and the checks do not see it. ' +
      'Make the real fix in the project’s own files.'
    : '';
  return { ok: true, output: `${did} (${summary}).${warning}`, summary, diff };
}
