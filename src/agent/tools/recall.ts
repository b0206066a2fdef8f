import * as z from 'zod';
import { defineTool, Refusal } from '../../tools/tool.ts';
import { stepsOf } from '../history.ts';
import type { StepContext } from './context.ts';

export const recallTool = defineTool({
  name: 'recall',
  schema: z.object({ step: z.int().min(1) }),
  readOnly: true,
  title: ({ step }) => `step ${step}`,

  async run({ step }, { task }: StepContext) {
    const steps = stepsOf(task.run.recorder.journal.events);
    const results = steps[step]?.results;
    if (!results) throw new Refusal(`There is no step ${step}. The latest is ${steps.length - 1}.`);
    const output = results.map(({ name, title, output }) => `${name} ${title}\n${output}`).join('\n\n');
    return { ok: true, output: output || 'That step called no tool.', summary: '' };
  },
});
