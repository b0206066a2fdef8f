import * as z from 'zod';
import { plural, shellQuote } from '../../core/text.ts';
import { fromUtf16 } from '../../core/utf16.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { examine, isImage, type Picture } from '../../store/images.ts';
import { defineTool, Refusal, type ToolContext, type ToolResult } from '../tool.ts';
import {
  fitting,
  hashOf,
  isBinary,
  isNotebook,
  MOST_BYTES,
  mostBytesOf,
  sizeOf,
  splitLines,
  textOf,
} from './file-text.ts';
import { numbered } from './line-numbers.ts';
import { explained, locate } from './locate.ts';
import { missingFile } from './nearest.ts';

const MOST_CHARACTERS = 24_000;
const LONGEST_SECRET_LINES = 300;
const LONGEST_LINE = 2000;

interface Loaded {
  /** All of the file, or as much as is ever loaded. */
  content: Buffer;
  size: number;
}

async function load(path: string, context: ToolContext): Promise<Loaded> {
  const { files } = context.tree.sandbox;
  const info = await explained(path, files.stat(path));
  if (!info) throw await missingFile(path, context);
  if (info.kind === 'directory')
    throw new Refusal(`${path} is a folder. \`search\` with this \`path\` lists its files.`);
  if (info.kind === 'other') throw new Refusal(`${path} is not a regular file.`);
  const content = await explained(path, files.read(path, { start: 0, length: Math.min(info.size, mostBytesOf(path)) }));
  return { content, size: info.size };
}

/** A secret file is there only for a command with that access. */
async function loadSecret(path: string, { tree, authorize, signal }: ToolContext): Promise<Loaded> {
  const access = await authorize({ kind: 'read-secret', path });
  const file = shellQuote(path);
  const command = `test -f ${file} && wc -c < ${file} && head -c ${MOST_BYTES} < ${file} | base64`;
  const options = { access, signal, timeoutSeconds: 30, keepBytes: 2 * MOST_BYTES };
  const { exitCode, output } = await tree.sandbox.run(command, options);
  if (exitCode !== 0) throw new Refusal(`${path} does not exist, or cannot be read.`);
  const [size, ...encoded] = output.split('\n');
  return { content: Buffer.from(encoded.join(''), 'base64'), size: Number(size) };
}

const ABOUT_CELLS =
  'A notebook, shown as cells. `edit` takes their text as it is here, less the outputs. A new line such as `# %% [code]` or `# %% [markdown]` starts a new cell.';

async function asCells(path: string, text: string, redactor: Redactor): Promise<string | undefined> {
  if (!isNotebook(path)) return undefined;
  const { cellsText, parseNotebook } = await import('./notebook.ts');
  const notebook = parseNotebook(text);
  return notebook && cellsText(notebook, (output) => redactor.redact(output));
}

/** Numbered lines of a file, from the `first`, as many as fit. */
export async function excerpt(
  path: string,
  loaded: Loaded,
  { first = 1, limit = Infinity, redactor }: { first?: number; limit?: number; redactor: Redactor },
): Promise<ToolResult> {
  const [content, size] = [fromUtf16(loaded.content), loaded.size];
  if (isBinary(content)) {
    const output = `${path} is a binary file of ${sizeOf(size)}. The shell can examine it: file, xxd, strings, or iconv for a wide encoding.`;
    return { ok: true, output, summary: 'binary' };
  }
  const cells = await asCells(path, textOf(content), redactor);
  const lines = splitLines(cells ?? textOf(content));
  if (lines.length === 0) return { ok: true, output: `${path} is empty.`, summary: 'empty' };
  const isWhole = size <= loaded.content.length;
  const total = isWhole ? `${lines.length}` : `a ${sizeOf(size)} file`;
  const beyond = `Past line ${lines.length}, use \`search\`, or tail or sed -n in the shell.`;
  if (first > lines.length) {
    throw new Refusal(isWhole ? `${path} has only ${plural(lines.length, 'line')}.` : `${path} is ${total}. ${beyond}`);
  }

  const wanted = lines.slice(first - 1, first - 1 + limit);
  const shown = fitting(wanted, MOST_CHARACTERS, LONGEST_LINE);
  const last = first - 1 + shown.length;
  const notes = [
    cells ? ABOUT_CELLS : '',
    shown.length < lines.length || !isWhole ? `Lines ${first}-${last} of ${total}.` : '',
    last < lines.length ? `Go on with offset ${last + 1}.` : '',
    isWhole ? '' : beyond,
    shown.some((line, index) => line !== wanted[index]) ? 'For the rest of a cut line, use cut -c in the shell.' : '',
  ].filter(Boolean);
  // The part of a secret that has lost its first line would not be recognised.
  const lead = lines.slice(Math.max(first - 1 - LONGEST_SECRET_LINES, 0), first - 1);
  const safe = numbered([...lead, ...shown], first - lead.length, redactor, (number) => number >= first);
  const output = [...safe, ...(notes.length ? [`[${notes.join(' ')}]`] : [])].join('\n');
  return { ok: true, output, summary: plural(shown.length, 'line') };
}

function pictured(picture: Picture): ToolResult {
  const { format, width, height, bytes } = examine(picture);
  const output = `${picture.name} is a ${format.toUpperCase()} image of ${width}×${height} pixels, ${sizeOf(bytes)}.`;
  return { ok: true, output, summary: `image, ${width}×${height}`, images: [picture] };
}

export const readTool = defineTool({
  name: 'read',
  schema: z.object({
    path: z.string(),
    offset: z.number().min(0).optional(),
    limit: z.number().min(1).optional(),
  }),
  readOnly: true,
  title: ({ path }) => path,
  async run({ path: given, offset, limit }, context) {
    const { path, names, respelled } = await locate(given, context);
    const isSecret = names.some((name) => context.isSecretFile(name));
    const loaded = await (isSecret ? loadSecret : load)(path, context);
    const isPicture = isImage(loaded.content);
    // Not even with the grant: a secret's text is redacted, and pixels cannot be.
    if (isPicture && isSecret) throw new Refusal(`${path} is a secret file, which is never sent as an image.`);
    const first = Math.floor(offset ?? 1) || 1;
    const result = isPicture
      ? pictured({ name: path, content: loaded.content })
      : await excerpt(path, loaded, { first, limit, redactor: context.redactor });
    context.seen.set(path, hashOf(loaded.content));
    return respelled ? { ...result, output: `[${respelled}]\n${result.output}` } : result;
  },
});
