import * as z from 'zod';
import { prompt } from '../../core/assets.ts';
import { NEEDS_ANSWER } from '../../core/outcome.ts';
import { defineTool } from '../../tools/tool.ts';
import type { StepContext } from './context.ts';

export const askTool = defineTool({
  name: 'ask',
  schema: z.object({ question: z.string().min(1), options: z.array(z.string()).optional() }),
  readOnly: false,
  title: ({ question }) => question,

  async run({ question, options = [] }, { task, signal }: StepContext) {
    const answer = await task.run.options.person?.answer(question, options, signal);
    if (answer !== undefined) return { ok: true, output: answer, summary: answer };
    const choices = options.length ? ` (${options.join(' / ')})` : '';
    task.record({ type: 'end', outcome: 'blocked', reason: `${NEEDS_ANSWER} ${question}${choices}` });
    return { ok: false, output: prompt('nobody-to-ask'), summary: 'nobody to ask' };
  },
});
