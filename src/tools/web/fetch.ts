import * as z from 'zod';
import { prompt } from '../../core/prompts.ts';
import { plural } from '../../core/text.ts';
import { heldGrants, hostOf, portOf } from '../../policy/grants.ts';
import { sizeOf } from '../files/file-text.ts';
import { asData, partsOf } from '../outside.ts';
import type { Page } from '../tool.ts';
import { defineTool, Refusal, type ToolContext } from '../tool.ts';

const PAGES_KEPT = 4;

async function load(given: string, context: ToolContext): Promise<Page> {
  const [{ download }, { textOfPage }] = await Promise.all([import('./download.ts'), import('./page-text.ts')]);
  const { redactor, pages } = context;
  const answer = await download(given, context);
  const { url, status, body, isCut } = answer;
  const page = {
    given,
    source: status < 300 ? url.href : `${url.href}, which answered with status ${status}`,
    status,
    parts: partsOf(redactor.redact(textOfPage(answer)).trim() || '(no text; scripts are not run)'),
    cut: isCut ? prompt('fetch-cut', { size: sizeOf(body.length) }) : '',
  };
  pages.unshift(page);
  pages.splice(PAGES_KEPT);
  return page;
}

/** Where no page could be allowed, its schema would be a cost and nothing else. */
export function mayFetch({ allow, deny }: { allow: string[]; deny: string[] }, canAsk: boolean): boolean {
  const reachable = heldGrants({ allow: [...allow, ...(canAsk ? ['network'] : [])], deny });
  return reachable.some((grant) => grant === 'network' || portOf(grant) || hostOf(grant));
}

export const fetchTool = defineTool({
  name: 'fetch',
  schema: z.object({ url: z.string(), part: z.int().min(1).optional() }),
  // Side by side, two calls would put two questions to the user at once.
  readOnly: false,
  title: ({ url }) => url,

  async run({ url, part = 1 }, context) {
    const kept = part > 1 ? context.pages.find(({ given }) => given === url) : undefined;
    const { source, status, parts, cut } = kept ?? (await load(url, context));
    const text = parts[part - 1];
    if (text === undefined) throw new Refusal(`The page has only ${plural(parts.length, 'part')}.`);
    const place = parts.length > 1 ? prompt('fetch-part', { part, parts: parts.length }) : '';
    const output = [asData(source, text), place, part === parts.length && cut].filter(Boolean).join('\n');
    const size = parts.length > 1 ? `part ${part} of ${parts.length}` : plural(text.split('\n').length, 'line');
    return { ok: status < 300, output, summary: status < 300 ? size : `status ${status}` };
  },
});
