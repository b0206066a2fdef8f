import * as z from 'zod';
import { listSome, oneLine } from '../../core/text.ts';
import { languageOf } from '../../syntax/languages.ts';
import { defineTool, Refusal } from '../tool.ts';
import { hashOf, textOf } from './file-text.ts';
import { hasStrayNumbers, STRAY_NUMBERS } from './line-numbers.ts';
import { locateWritable } from './locate.ts';
import { loadToChange, save } from './save.ts';

/** `read` shows neither a byte order mark nor line endings, so the model cannot be asked to keep them. */
function inStyleOf(before: Buffer, content: string): Buffer {
  const old = before.toString();
  const usesCrlf = old.includes('\r\n') && !/(?<!\r)\n/.test(old);
  const text = usesCrlf ? content.replace(/\r?\n/g, '\r\n') : content;
  return Buffer.from(old.startsWith('\ufeff') ? text.replace(/^\ufeff?/, '\ufeff') : text);
}

export const writeTool = defineTool({
  name: 'write',
  // `merge` is set for a small model, whose code is as often a part of the file as all of it.
  schema: z.object({ path: z.string(), content: z.string(), merge: z.boolean().optional().meta({ unlisted: true }) }),
  readOnly: false,
  title: ({ path }) => path,
  async run({ path: given, content, merge }, context) {
    const { path } = await locateWritable(given, context);
    if (given.endsWith('/')) throw new Refusal(`${given} names a folder. Writing a file makes its folders.`);
    const existing = await loadToChange(path, context);
    const { stored, before } = existing ?? { stored: Buffer.alloc(0), before: Buffer.alloc(0) };
    // Like an edit, code that is merged by name leaves the rest of the file alone.
    if (before.length > 0 && !(merge && languageOf(path)) && context.seen.get(path) !== hashOf(stored)) {
      const why = context.seen.has(path) ? 'has changed since you last saw it' : 'exists, and you have not read it';
      throw new Refusal(`Nothing was written: ${path} ${why}. Read it first, or use \`edit\`.`);
    }

    if (before.length && hasStrayNumbers(before.toString(), content, 1)) throw new Refusal(STRAY_NUMBERS);

    const merging = merge && before.length > 0 && (await import('./merge/merge.ts'));
    const { text, leftOut } = merging
      ? await merging.mergeCode(path, textOf(before), content)
      : { text: content, leftOut: [] };
    const after = inStyleOf(before, text);
    const lines = listSome(leftOut.map((code) => `\`${oneLine(code, 60)}\``));
    const note = lines && ` These loose lines were left out: ${lines}. If they belong in the file, use the shell.`;
    if (existing?.before.equals(after))
      throw new Refusal(`Nothing changed: ${path} already holds exactly that.${note}`);
    const saved = await save(
      { path, stored, before, after, did: `${existing ? 'Rewrote' : 'Created'} ${path}` },
      context,
    );
    return { ...saved, output: saved.output + note };
  },
});
